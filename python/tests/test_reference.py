"""References and predicates, on CPU tensors."""

import ctypes
from collections.abc import Callable
from typing import Any

import pytest
import torch
import torch.nn.functional as functional
from support import CpuTorchAdapter, make_tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from aba._abi import Call, Tensor
from aba._binding import FunctionBinding
from aba._reference import compute_reference
from aba._reference_predicates import check_selection, evaluate_predicate

DTYPE_NAMES = {torch.bfloat16: "bf16", torch.float32: "fp32", torch.float64: "fp64", torch.complex64: "complex64"}
X = torch.randn(8, 32, generator=torch.Generator().manual_seed(1)).bfloat16()


def create_call(inputs: dict[str, Any], outputs: dict[str, Any]) -> Call:
    tensors = []
    for name, value in (inputs | outputs).items():
        tensor = make_tensor(DTYPE_NAMES[value.dtype], list(value.shape), list(value.stride()), value)
        tensor.name, tensor.is_output = name.encode(), name in outputs
        tensors.append(tensor)
    return Call(None, None, ctypes.cast((Tensor * len(tensors))(*tensors), ctypes.POINTER(Tensor)), len(tensors))


def run_reference(function: Callable[..., Any], precision: str = "fp64") -> Any:
    """The expected values of y, or the reason that there are none."""
    x, y, expected = X.clone(), torch.zeros_like(X), torch.zeros(X.shape, dtype=torch.float64)
    call = create_call({"x": x}, {"y": y})
    binding = FunctionBinding(function, CpuTorchAdapter(), call, is_factory=False)
    return compute_reference(binding, call, create_call({}, {"y": expected}), precision) or expected


def assert_fp64_equal(actual: Any, expected: Any) -> None:
    assert not isinstance(actual, str), actual
    torch.testing.assert_close(actual, expected, rtol=1e-13, atol=1e-13)


def test_promotes_complex_broadcast_and_scalar_tensors_beside_an_empty_output() -> None:
    z, scale = torch.tensor([1 + 2j, 3j]), torch.tensor(2.0)
    call = create_call({"z": z, "scale": scale}, {"empty": torch.zeros(0, 2), "y": torch.zeros(3, 2) + 0j})
    call.tensors[0].rank, call.tensors[0].shape[:2], call.tensors[0].strides[:2] = 2, [3, 2], [0, 1]
    binding = FunctionBinding(lambda z, scale: (z.real[:0], z * scale / 3), CpuTorchAdapter(), call, is_factory=False)
    expected = torch.zeros(3, 2, 2, dtype=torch.float64)
    assert compute_reference(binding, call, create_call({}, {"y": expected}), "fp64") is None
    assert_fp64_equal(torch.view_as_complex(expected), z.cdouble().expand(3, 2) * 2 / 3)


def test_promotes_casts_and_factories() -> None:
    def normalize(x: Any) -> Any:
        wide = x.float() + torch.arange(32) / 3 + torch.ones(32, dtype=torch.half) / 7
        return (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True))).to(torch.bfloat16).softmax(-1, torch.float32)

    wide = X.double() + torch.arange(32).double() / 3 + 1 / 7
    assert_fp64_equal(run_reference(normalize), (wide * torch.rsqrt(wide.pow(2).mean(-1, keepdim=True))).softmax(-1))
    assert torch.get_default_dtype() == torch.float32


def test_promotes_a_module_without_changing_it() -> None:
    module = torch.nn.Sequential(torch.nn.Linear(32, 32), torch.nn.BatchNorm1d(32), torch.nn.GELU()).bfloat16()
    expected = run_reference(lambda x: module(x))
    assert module.get_parameter("0.weight").dtype == torch.bfloat16
    assert not module.get_buffer("1.running_mean").any()
    assert_fp64_equal(expected, module.double()(X.double()).detach())


def test_reads_an_output_argument_and_a_workspace() -> None:
    workspace = torch.zeros(2, 8, 32, dtype=torch.bfloat16)

    def divide(x: Any, y: Any) -> None:
        torch.div(x, 3, out=workspace[1])
        y.copy_(workspace.sum(0))

    assert_fp64_equal(run_reference(divide), X.double() / 3)
    assert not workspace.any()


def test_promotes_a_backward_pass() -> None:
    def compute_gradient(x: Any) -> Any:
        x = x.detach().requires_grad_()
        return torch.autograd.grad(functional.silu(x).square().sum(), x)[0]

    assert_fp64_equal(run_reference(compute_gradient), compute_gradient(X.double()))


def test_promotes_the_gradient_of_a_weight_without_accumulating_it() -> None:
    module = torch.nn.Conv1d(32, 8, 1).bfloat16()

    def compute_gradient(x: Any) -> Any:
        module(x.T).square().sum().backward()
        return module.weight.grad

    expected = run_reference(compute_gradient)
    assert module.weight.grad is None
    module.double()
    assert_fp64_equal(expected, compute_gradient(X.double()).squeeze())


def test_promotes_a_module_in_inference_mode() -> None:
    module = torch.nn.TransformerEncoderLayer(32, 4, 64).bfloat16().eval()
    expected = run_reference(torch.inference_mode()(lambda x: module(x)))
    assert_fp64_equal(expected, module.double()(X.double()).detach())


def test_replaces_an_attention_backend_that_lacks_fp64() -> None:
    def attend(x: Any, backend: SDPBackend = SDPBackend.CUDNN_ATTENTION) -> Any:
        with sdpa_kernel(backend):
            return functional.scaled_dot_product_attention(*[x[None, None]] * 3, is_causal=True)

    assert_fp64_equal(run_reference(attend), attend(X.double(), SDPBackend.MATH)[0, 0])


def test_bypasses_compilation() -> None:
    compiled = torch.compile(lambda x: x.bfloat16() / 3, backend=lambda *_: pytest.fail("it was compiled"))
    assert_fp64_equal(run_reference(lambda x: compiled(x)), X.double() / 3)


def test_promotes_attention_on_a_cache_and_a_mask_that_it_closes_over() -> None:
    def attend(x: Any, cache: Any, mask: Any) -> Any:
        return functional.scaled_dot_product_attention(x[None], cache, cache, attn_mask=mask)[0]

    cache, mask = X.flip(0)[None], X[:, :8]
    expected = attend(X.double(), cache.double(), mask.double())
    assert_fp64_equal(run_reference(lambda x: attend(x, cache, mask)), expected)


def test_keeps_a_quantising_cast() -> None:
    expected = run_reference(lambda x: x.to(torch.float8_e4m3fn).to(x.dtype) / 3)
    assert_fp64_equal(expected, X.to(torch.float8_e4m3fn).double() / 3)


def take_address(x: Any) -> Any:
    try:
        ctypes.memset(x.data_ptr(), 0, 2)
    except Exception:
        pytest.fail("the rejection must not be catchable as an Exception")
    return x


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (take_address, "data_ptr"),
        (lambda x: torch.from_dlpack(x), "exports a tensor"),
        (lambda x: x.view(torch.int16).view(torch.bfloat16), "reinterprets the bits"),
        (lambda x: functional.dropout(x), "draws other numbers"),
        (lambda x: torch.ops.quantized.add(x, x, 1.0, 0), "custom operator"),
    ],
)
def test_declines_code_that_depends_on_the_dtype(function: Callable[..., Any], reason: str) -> None:
    assert reason in run_reference(function)


def test_never_passes_a_promoted_tensor_to_an_extension() -> None:
    received: list[Any] = []
    extension_function = received.append
    extension_function.__module__ = "my_extension"

    def launch(x: Any) -> Any:
        extension_function(x)
        return x

    assert "compiled function append" in run_reference(launch)
    assert received == []
    assert_fp64_equal(run_reference(launch, "native"), X.double())


def test_reports_a_wrong_shape() -> None:
    with pytest.raises(TypeError, match=r"shape \[32, 8\] for y; expected \[8, 32\]"):
        run_reference(lambda x: x.T, "native")


def assert_close(x: Any, y: Any) -> bool:
    torch.testing.assert_close(x, y)
    return True


@pytest.mark.parametrize(
    ("predicate", "failure"),
    [
        (lambda y: bool((y == 0).all()), None),
        (lambda y: y == 0, None),
        (lambda x, y: x == y, "False for 256 element(s)"),
        (lambda: "too small", "too small"),
        (assert_close, "not close"),
    ],
)
def test_evaluates_a_predicate(predicate: Callable[..., Any], failure: str | None) -> None:
    y = torch.zeros_like(X)
    actual = evaluate_predicate(predicate, CpuTorchAdapter(), create_call({"x": X}, {"y": y}))
    assert actual is None if failure is None else failure in str(actual)


@pytest.mark.parametrize(
    ("indices", "values", "is_sorted", "failure"),
    [
        ([1, 2, 0], [7, 7, 5], True, None),
        ([2, 1, 4], [7, 7, 5], True, None),
        ([4, 1, 2], [5, 7, 7], False, None),
        ([4, 1, 2], [5, 7, 7], True, "2 indices select other keys than the largest, in order"),
        ([1, 2, 3], [7, 7, 1], True, "1 indices select other keys than the largest, in order"),
        ([1, 1, 0], [7, 7, 5], True, "1 indices are repeated"),
        ([1, 2, 5], [7, 7, 5], True, "1 indices are outside [0, 5)"),
        ([1, 2, 0], [7, 7, 4], True, "1 values differ from the keys at their indices"),
    ],
)
def test_accepts_any_order_of_ties(indices: list[int], values: list[int], is_sorted: bool, failure: str | None) -> None:
    keys = torch.tensor([[5.0, 7, 7, 1, 5]])
    assert check_selection(keys, torch.tensor([indices]), torch.tensor([values]), -1, True, is_sorted) == failure


def test_accepts_an_argmin_without_its_axis() -> None:
    assert check_selection(torch.tensor([[2, 1, 1], [0, 3, 0]]), torch.tensor([2, 0]), None, -1, False, True) is None
