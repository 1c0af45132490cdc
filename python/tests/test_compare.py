"""`aba.compare`, through the real Node.js program, against the simulated harness."""

import gc
import importlib
import json
import linecache
import os
import random
import signal
import subprocess
import sys
import time
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
import torch
from simulated_gpu import CpuDevice, SimulatedLibrary
from support import PYTHON_DIRECTORY

import aba
from aba import _closure_state, _compare, _compare_host, _runtime, _session

# The smallest run that has a verdict.
QUICK = {"blocks": 6, "cache": "warm"}


@pytest.fixture(scope="module")
def shared_library() -> Iterator[SimulatedLibrary]:
    # A running program would count on the arena of an earlier module's library.
    _session._end_session()
    library = SimulatedLibrary()
    yield library
    library.close()


@pytest.fixture
def library(shared_library: SimulatedLibrary, monkeypatch: pytest.MonkeyPatch) -> SimulatedLibrary:
    monkeypatch.setattr(_compare, "find_device", lambda _: CpuDevice(0))
    monkeypatch.setattr(_compare_host, "_host", _compare_host.LiveHost(shared_library, CpuDevice(0)))
    shared_library.commands.clear()
    return shared_library


def read_plan(result: aba.Result) -> dict[str, Any]:
    return json.loads(json.loads(result._run)["files"]["plan.json"])


def get_roles(result: aba.Result) -> dict[str, str]:
    return {tensor["name"]: tensor["role"] for tensor in read_plan(result)["cases"][0]["tensors"]}


def scale(x: torch.Tensor, factor: float = 2) -> torch.Tensor:
    return x * factor


def fast_scale(x: torch.Tensor, factor: float = 2) -> torch.Tensor:
    return factor * x


def test_a_shape_that_depends_on_the_data_is_bounded_and_compared_exactly(library: SimulatedLibrary) -> None:
    def select(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return x[x > 90], -x

    result = aba.compare(select, lambda x: select(x), torch.arange(100.0), rtol=0.1, stress=False, **QUICK)
    _, shape, selected, negated = read_plan(result)["cases"][0]["tensors"]
    assert (selected["shape"], selected["variable"], negated["shape"]) == ([512], True, [100])
    assert (shape["name"], shape.get("tolerance", {}).get("rtol", 0)) == ("result_0.shape", 0)


def test_results_pack_with_their_files_and_cells_and_replay(library: SimulatedLibrary, tmp_path: Path) -> None:
    cell = "def fast_cell(x):\n    return scale(x)\n"
    linecache.cache["<cell-1>"] = (len(cell), None, cell.splitlines(keepends=True), "<cell-1>")
    namespace = {"scale": scale}
    exec(compile(cell, "<cell-1>", "exec"), namespace)
    first = aba.compare(torch.neg, namespace["fast_cell"], torch.randn(64, 64))
    assert (first.verdict, round(first.speedup)) == ("faster", 2)
    library.commands.clear()
    second = aba.compare(scale, fast_scale, (torch.randn(8),), reference=scale, name="second call", **QUICK)
    assert not {"open_device", "probe_timer", "allocate_arena"} & set(library.commands)

    _session.pack_runs([first._run, second._run], tmp_path / "packet")
    output = _runtime.run_program("replay", str(tmp_path / "packet"))
    assert "VERIFIED" in output
    assert "only by their checksum" in " ".join(output.split())
    sources = {path.read_text() for path in (tmp_path / "packet/data/fast_cell/sources").rglob("*.py")}
    assert sources == {cell, Path(__file__).read_text()}
    assert (tmp_path / "packet/data/second-call").is_dir()


def test_arms_receive_copies_with_the_same_values_strides_nesting_and_aliasing(library: SimulatedLibrary) -> None:
    x = torch.randn(4, 6).t().requires_grad_()
    bias, index = torch.randn(4).expand(6, 4), torch.tensor(3)
    observations = set()

    def record(pair: Any, options: Any, *, same: Any, mode: str) -> Any:
        is_copy = pair[0].data_ptr() != x.data_ptr()
        is_equal = torch.equal(pair[0], x) and torch.equal(pair[1], bias) and torch.equal(options["index"], index)
        observations.add(
            (is_copy, is_equal, same is pair[0], same.requires_grad, same.stride(), pair[1].stride(), mode)
        )
        return {"sum": pair[0] + pair[1], "nothing": None}

    result = aba.compare(scale_pair, record, ([x, bias], {"index": index}), kwargs={"same": x, "mode": "a"}, **QUICK)
    assert observations == {(True, True, True, True, (1, 6), (0, 1), "a")}
    assert get_roles(result) == {"pair_0": "in", "pair_1": "in", "options_index": "in", "result_sum": "out"}


def scale_pair(pair: Any, options: Any, **_: Any) -> Any:
    return {"sum": 2 * pair[0]}


def test_a_write_is_inferred_and_reaches_overlapping_arguments_but_not_the_callers(library: SimulatedLibrary) -> None:
    base, seen_values = torch.zeros(8), set()

    def increment(low: Any, high: Any, step: Any) -> None:
        low.add_(step)
        seen_values.add(tuple(high.tolist()))

    result = aba.compare(increment, increment, (base[1:5], base[3:7], torch.ones(4)), **QUICK)
    assert get_roles(result) == {"step": "in", "low_high": "inout"}
    assert (1, 1, 0, 0) in seen_values
    assert not base.any()


def test_each_case_is_measured_for_each_candidate(library: SimulatedLibrary) -> None:
    candidates = {"fast one": fast_scale, "other": scale}
    result = aba.compare(scale, candidates, lambda n: torch.randn(n), cases=[8, 16], flops=lambda n: n, **QUICK)
    assert [(item["case"], item["candidate"], item["verdict"]) for item in result.comparisons] == [
        (case, *outcome) for case in ("n=8", "n=16") for outcome in (("fast-one", "faster"), ("other", "same"))
    ]
    assert [case["flops"] for case in read_plan(result)["cases"]] == [8, 16]


def test_backward_validates_gradients_of_inputs_and_parameters(library: SimulatedLibrary) -> None:
    layer, x = torch.nn.Linear(4, 4), torch.randn(2, 4, requires_grad=True)
    with torch.no_grad():
        result = aba.compare(layer, lambda x: x @ layer.weight.t() + layer.bias, x, backward=True, **QUICK)
    outputs = [name for name, role in get_roles(result).items() if role == "out"]
    assert outputs == [
        f"result_{name}" for name in ("output_0", "grad_input", "grad_module_weight", "grad_module_bias")
    ]
    assert x.grad is None and layer.weight.grad is None


def test_backward_computes_expected_gradients_in_fp64(library: SimulatedLibrary) -> None:
    aba.compare(lambda x: x / 3, scale, torch.randn(8), backward=True, **QUICK)
    gradient = torch.empty(8).normal_(generator=torch.Generator().manual_seed(0))
    assert library.promotion_failure.value == b""
    assert torch.equal(library.expected["result_grad_x"], gradient.double() / 3)


def test_the_reference_runs_in_fp64_on_the_callers_values(library: SimulatedLibrary) -> None:
    x = torch.randn(8)
    aba.compare(scale, fast_scale, x, reference=lambda x: x / 3, **QUICK)
    assert torch.equal(library.expected["result"], x.double() / 3)


def test_the_process_is_left_as_it_was_found(library: SimulatedLibrary, capfd: pytest.CaptureFixture[str]) -> None:
    config = importlib.import_module("torch._dynamo.config")
    norm, x = torch.nn.BatchNorm1d(4), torch.randn(8, 4)
    control_flags = set()

    def control(x: Any) -> Any:
        control_flags.add(torch.backends.cudnn.benchmark)
        return norm(x)

    def intrusive(x: Any) -> Any:
        torch.backends.cudnn.benchmark = config.verbose = True
        return norm(x) + torch.rand(()) * random.random()

    def read_state() -> list[Any]:
        settings = [torch.backends.cudnn.benchmark, config.verbose, config.cache_size_limit, type(config).__setattr__]
        generators = [torch.get_rng_state().tolist(), random.getstate()]
        return [*settings, *generators, signal.getsignal(signal.SIGINT), [item.tolist() for item in norm.buffers()]]

    expected, references = read_state(), [weakref.ref(x), weakref.ref(intrusive)]
    result = aba.compare(control, intrusive, x, **QUICK)
    assert read_state() == expected
    assert control_flags == {False}
    assert capfd.readouterr() == ("", "")
    del x, intrusive
    gc.collect()
    assert [reference() for reference in references] == [None, None]
    assert result.verdict == "same"


def test_a_buffer_that_the_output_reads_is_reset_for_every_arm(library: SimulatedLibrary) -> None:
    counter, counts = torch.nn.Module(), set()
    counter.register_buffer("count", torch.zeros(()))

    def count_calls(x: Any) -> Any:
        return x * counter.count.add_(1)

    def record_count(x: Any) -> Any:
        counts.add(int(counter.count))
        return x * (counter.count + 1)

    aba.compare(count_calls, record_count, torch.randn(8), **QUICK)
    assert counts == {0}


def test_a_module_keeps_the_cache_that_its_first_call_builds(library: SimulatedLibrary) -> None:
    table, build_commands = torch.nn.Module(), []
    table.register_buffer("positions", torch.arange(2.0))
    table.length = 2

    def add_positions(x: Any) -> Any:
        if table.length < len(x):
            table.positions, table.length = torch.arange(float(len(x))), len(x)
            build_commands.extend(library.commands[-1:])
        return x + table.positions

    aba.compare(add_positions, fast_scale, torch.randn(8), **QUICK)
    assert build_commands and "capture_batch" not in build_commands
    assert (table.length, len(table.positions)) == (2, 2)


def test_a_returned_tensor_of_the_callers_is_restored(library: SimulatedLibrary) -> None:
    cached, call_count = torch.ones(8), 0

    def return_cached(x: Any) -> Any:
        nonlocal call_count
        call_count += 1
        # As the audit's poison does, after the first call.
        return cached if call_count == 1 else cached.fill_(float("nan"))

    aba.compare(scale, return_cached, torch.randn(8), **QUICK)
    assert call_count > 1
    assert cached.tolist() == [1] * 8


def test_closed_over_tensors_that_an_arm_writes_are_restored(library: SimulatedLibrary) -> None:
    total, raw, layer = torch.zeros(8), torch.zeros(8), torch.nn.Linear(8, 8)
    layer.caches = [torch.zeros(2) for _ in range(80)]
    layer(torch.ones(8)).sum().backward()
    optimizer = torch.optim.SGD(layer.parameters(), lr=0.1, momentum=0.9)
    optimizer.step()

    def write_state(x: Any) -> Any:
        total.add_(x)
        # Like a custom kernel, this increments no version counter.
        raw.numpy()[:] += 1
        layer.caches[70].add_(1)
        layer.bias.grad.add_(1)
        optimizer.step()
        return x * 2

    tensors = [total, raw, layer.caches[70], layer.weight, layer.bias.grad, *optimizer.state[layer.bias].values()]
    expected = [tensor.tolist() for tensor in tensors]
    aba.compare(write_state, fast_scale, torch.randn(8), **QUICK)
    assert [tensor.tolist() for tensor in tensors] == expected
    with pytest.raises(aba.UsageError, match="returned no new tensor"):
        aba.compare(lambda x: write_state(x) is None or None, fast_scale, torch.randn(8), **QUICK)
    assert [tensor.tolist() for tensor in tensors] == expected


def test_a_tensor_that_the_first_call_initialises_keeps_its_values(library: SimulatedLibrary) -> None:
    factors, is_initialised = torch.zeros(8), False

    def scale_lazily(x: Any) -> Any:
        nonlocal is_initialised
        if not is_initialised:
            factors.fill_(2)
            is_initialised = True
        return x * factors

    aba.compare(scale, scale_lazily, torch.randn(8), **QUICK)
    assert scale_lazily(torch.ones(8)).tolist() == [2] * 8


def test_a_large_weight_is_copied_only_if_written(library: SimulatedLibrary, monkeypatch: pytest.MonkeyPatch) -> None:
    read, written = (torch.nn.Parameter(torch.ones(size), requires_grad=False) for size in (2**23, 2**23 + 1))
    copied_sizes, graphs, save_values = [], [], _closure_state._Storage.save_values
    compiled = torch.compile(lambda x: x * read[:8], backend=lambda graph, _: graphs.append(graph) or graph)

    def record_copy(storage: Any) -> None:
        copied_sizes.append(storage.size_bytes)
        save_values(storage)

    def write_weight(x: Any) -> Any:
        written.data[:8].add_(1)
        return x * read[:8]

    monkeypatch.setattr(_closure_state._Storage, "save_values", record_copy)
    aba.compare(compiled, write_weight, torch.randn(8), **QUICK)
    assert (copied_sizes, written[:8].tolist(), len(graphs)) == ([written.nbytes], [1] * 8, 1)


def test_compiled_code_is_kept_and_dynamic_shapes_are_reported(library: SimulatedLibrary) -> None:
    graphs = []
    compiled = torch.compile(fast_scale, backend=lambda graph, _: graphs.append(graph) or graph)
    compiled(torch.randn(8))
    aba.compare(scale, compiled, torch.randn(8), **QUICK)
    assert len(graphs) == 1
    with pytest.warns(UserWarning, match="fast_scale with several sizes"):
        aba.compare(scale, compiled, torch.randn(16), **QUICK)


def test_a_wrong_candidate_raises_with_the_element_and_the_other_results(library: SimulatedLibrary) -> None:
    with pytest.raises(aba.ValidationError, match=r"wrong failed \(wrong-output\): .*result\[\d+\]") as caught:
        aba.compare(scale, {"wrong": scale, "fast": fast_scale}, torch.randn(8), **QUICK)
    assert caught.value.result.verdict == "failed"
    assert [item["candidate"] for item in caught.value.result.comparisons] == ["fast"]


def test_a_candidates_exception_is_the_cause(library: SimulatedLibrary) -> None:
    with pytest.raises(aba.ArmError, match=r"candidate failed \(setup\): ZeroDivisionError") as caught:
        aba.compare(scale, lambda x: 1 / 0, torch.randn(8), **QUICK)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_an_uncapturable_candidate_makes_all_arms_direct_and_traced(library: SimulatedLibrary) -> None:
    aba.compare(scale, scale, torch.randn(8), trace=False, **QUICK)
    assert "attach_tracer" not in library.commands
    result = aba.compare(scale, {"uncapturable": scale}, torch.randn(8), trace=False, **QUICK)
    assert library.commands.count("trace_batch") == 2
    assert {item["fallback_from"] for item in result.comparisons} == {"graph-event"}


def test_invalid_arguments_are_named(library: SimulatedLibrary) -> None:
    x = torch.randn(8)
    with pytest.raises(aba.UsageError, match="blocks: expected .*, got 0"):
        aba.compare(scale, scale, x, blocks=0)
    with pytest.raises(aba.UsageError, match="candidate has the type Tensor"):
        aba.compare(scale, scale(x), x)
    with pytest.raises(aba.UsageError, match="x overlaps itself"):
        aba.compare(scale, scale, x.unfold(0, 4, 2))
    with pytest.raises(aba.UsageError, match="nothing can be validated"):
        aba.compare(lambda x: None, scale, x)


def test_ctrl_c_in_a_subject_ends_the_call_and_the_next_one_works(
    library: SimulatedLibrary, request: pytest.FixtureRequest
) -> None:
    # A shell starts a background job with SIGINT ignored, and Python then installs no handler.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous_handler))

    def interrupted(x: Any) -> None:
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(60)

    with pytest.raises(KeyboardInterrupt):
        aba.compare(scale, interrupted, torch.randn(8), **QUICK)
    assert library.bindings == {}
    assert aba.compare(scale, fast_scale, torch.randn(8), **QUICK).verdict == "faster"


def test_a_fatal_error_names_the_arm_in_this_call_and_in_later_ones(library: SimulatedLibrary) -> None:
    """It comes last among the simulated tests, since the simulated context stays corrupt."""
    for candidate in ({"crashing": scale}, fast_scale):
        with pytest.raises(aba.FatalCudaError, match="while crashing ran: an illegal memory access.*restart Python"):
            aba.compare(scale, candidate, torch.randn(8), **QUICK)


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")
def test_without_a_gpu_the_error_says_so() -> None:
    with pytest.raises(aba.NoGpuError):
        aba.compare(scale, fast_scale, torch.randn(8))


def test_the_program_ends_when_python_is_killed_although_a_forked_child_lives() -> None:
    script = """
import os, select, signal, sys
from aba import _session
print(_session.start_session()._process.pid, flush=True)
if os.fork() == 0:
    select.select([0], [], [])
    os._exit(0)
os.kill(os.getpid(), signal.SIGKILL)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], cwd=PYTHON_DIRECTORY, **pipes) as process:
        status_path = Path(f"/proc/{int(process.stdout.readline())}/cmdline")
        deadline_s = time.monotonic() + 30
        # A zombie has an empty command line.
        while subprocess.run(["grep", "-qs", "serve", status_path], check=False).returncode == 0:
            assert time.monotonic() < deadline_s
            time.sleep(0.02)
