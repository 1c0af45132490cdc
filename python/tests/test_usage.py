"""The memory and the work of a call."""

import ctypes
import json
import subprocess
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pytest
import torch
from support import PYTHON_DIRECTORY, make_tensor
from test_host import StubHarness
from torch.nn import functional
from torch.utils.flop_counter import FlopCounterMode

from aba._abi import Call, Tensor
from aba._usage import measure_usage

X = torch.ones(8, 16)
WEIGHT = torch.ones(32, 16)
IMAGES = torch.ones(2, 4, 8, 8, requires_grad=True)
FILTERS = torch.ones(4, 2, 3, 3, requires_grad=True)
HEADS = torch.ones(1, 2, 64, 8)
INDICES = torch.tensor([1, 2])


def measure(run_call: Callable[[], Any], *case_tensors: Any) -> dict[str, Any]:
    tensors = (Tensor * len(case_tensors))(*(make_tensor("bytes", [1], [1], tensor) for tensor in case_tensors))
    return measure_usage(run_call, Call(tensors=tensors, tensor_count=len(tensors)), True, "cpu")


def test_the_host_reports_a_call_through_its_hook(stub_library_path: Path, tmp_path: Path) -> None:
    harness = StubHarness(stub_library_path, tmp_path)
    harness.bind_source("import torch\nweight = torch.ones(3, 3)\ndef run(x, z): return x @ weight")
    buffer = ctypes.create_string_buffer(1024)
    harness.check_status(harness.library.stub_measure_usage(buffer, len(buffer)))
    expected = {"allocated_bytes": 24, "flops": 36, "flop_dtype": "fp32", "weight_bytes": 36, "unread_bytes": 0}
    assert json.loads(buffer.value) == expected


def test_the_peak_excludes_memory_that_was_freed_before_it() -> None:
    assert measure(lambda: X.exp().sin().cos().tan())["allocated_bytes"] == 2 * X.nbytes


@pytest.mark.parametrize(
    "run_call",
    [
        lambda: functional.linear(X, WEIGHT, WEIGHT[:, 0]).relu(),
        lambda: torch.einsum("bhqd,bhkd->bhqk", HEADS, HEADS),
        lambda: torch.mm(X, WEIGHT.T, out=torch.empty(8, 32)),
        lambda: functional.conv2d(IMAGES, FILTERS, stride=2, groups=2),
        lambda: torch.autograd.grad(functional.conv_transpose2d(IMAGES, FILTERS).sum(), (IMAGES, FILTERS)),
    ],
)
def test_flops_agree_with_pytorchs_counter(run_call: Callable[[], Any]) -> None:
    with FlopCounterMode(display=False) as counter:
        run_call()
    assert measure(run_call)["flops"] == counter.get_total_flops()


@pytest.mark.parametrize(("is_causal", "score_count"), [(False, 64 * 64), (True, 64 * 65 // 2)])
def test_attention_counts_only_unmasked_scores(is_causal: bool, score_count: int) -> None:
    usage = measure(lambda: functional.scaled_dot_product_attention(HEADS, HEADS, HEADS, is_causal=is_causal))
    assert usage["flops"] == 4 * 2 * score_count * 8


@pytest.mark.parametrize("create_context", [nullcontext, torch.inference_mode])
def test_a_weight_counts_once_and_a_temporary_never(create_context: Callable[[], Any]) -> None:
    with create_context():
        usage = measure(lambda: functional.linear(X.exp(), WEIGHT) @ WEIGHT, X)
    assert (usage["flops"], usage["weight_bytes"]) == (4 * 8 * 16 * 32, WEIGHT.nbytes)


def test_a_gather_reads_only_what_it_returns() -> None:
    gathered_bytes = 2 * WEIGHT[0].nbytes
    assert measure(lambda: WEIGHT[INDICES], INDICES)["weight_bytes"] == gathered_bytes
    usage = measure(lambda: functional.embedding(INDICES, WEIGHT), INDICES, WEIGHT)
    assert (usage["weight_bytes"], usage["unread_bytes"]) == (0, WEIGHT.nbytes - gathered_bytes)


def test_an_operator_without_a_formula_leaves_flops_unknown() -> None:
    assert "flops" not in measure(lambda: torch.fft.fft(X @ WEIGHT.T))


def test_a_failure_omits_only_its_own_figure() -> None:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]):
        usage = measure(lambda: X @ WEIGHT.T)
    assert "allocated_bytes" not in usage and usage["flops"] == 2 * 8 * 16 * 32


def test_a_compiled_function_is_counted_and_stays_compiled() -> None:
    compiled_calls = []

    def compile_graph(graph: Any, _: Any) -> Callable[..., Any]:
        def run_graph(*inputs: Any) -> Any:
            compiled_calls.append(graph)
            return graph(*inputs)

        return run_graph

    multiply = torch.compile(lambda x: x @ WEIGHT.T, backend=compile_graph)
    multiply(X)
    assert measure(lambda: multiply(X))["flops"] == 2 * 8 * 16 * 32
    multiply(X)
    assert compiled_calls == 3 * compiled_calls[:1]


def test_counting_imports_no_compiler() -> None:
    script = """
import sys, torch
from aba._abi import Call
from aba._usage import measure_usage
x = torch.ones(2, 2)
print(measure_usage(lambda: x @ x, Call(), True, "cpu")["flops"], "torch._dynamo" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-Bc", script], cwd=PYTHON_DIRECTORY, text=True) == "16 False\n"
