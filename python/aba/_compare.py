"""`aba.compare`: describes a call to the Node.js program, and answers its harness requests."""

import os
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Literal, NoReturn

from . import _session
from ._closure_state import ClosureSnapshot
from ._compare_arguments import Function, create_cases, name_arms, to_plan_name
from ._compare_backward import BackwardPass, name_parameters
from ._compare_case import LiveCase, list_positional_names
from ._compare_device import TorchDevice, find_device
from ._compare_host import REFERENCE_ENTRY, BoundCase, LiveHost, check_context_is_usable, get_host
from ._compare_sources import read_source
from ._compare_state import TensorSnapshot, has_dynamic_shapes, is_profiler_active, preserve_host_state
from ._errors import ArmError, UsageError, ValidationError
from ._reachability import ReachableObjects
from ._result import Result

Cache = Literal["warm", "cold"]

# The causes of failure that say nothing of an arm's output.
_ARM_ERROR_CAUSES = ("setup", "memory")

# By default name: how many calls have used it. A packet's experiments need distinct names.
_name_counts: dict[str, int] = {}


class CandidateSearch(dict[str, Function]):
    """A candidate that is chosen among `functions` before it is measured. As a dict, it names that one arm."""

    def __init__(self, name: str, make_kernel: Function, functions: dict[str, Function]) -> None:
        super().__init__({name: next(iter(functions.values()))})
        self.make_kernel = make_kernel
        # By entry.
        self.functions = functions

    def run_search(self, host: LiveHost, params: dict[str, Any]) -> Any:
        """Replaces the method `compare`, and returns the same reply."""
        raise NotImplementedError


def _bind_case(
    host: LiveHost, case: LiveCase, functions: dict[str, Function], closures: ClosureSnapshot, backward: bool
) -> BoundCase:
    """Runs the control, which is the first of `functions`, to infer the outputs."""
    case.find_inputs(host.device, backward)
    bound = {entry: closures.watch_function(case.bind_function(function)) for entry, function in functions.items()}
    control_name = next(iter(bound))
    with host.run_directly(control_name):
        if backward:
            parameters = name_parameters(list(functions.values()))
            backward_pass = BackwardPass(case, host.device, bound[control_name], parameters)
            bound = {
                entry: backward_pass.bind_function(function, used)
                for (entry, function), used in zip(bound.items(), parameters, strict=True)
            }
        case.infer_outputs(host.device, bound[control_name])
    return BoundCase(case, bound)


def _describe_functions(
    functions: dict[str, Function], reachable_by_entry: dict[str, ReachableObjects]
) -> dict[str, Any]:
    filenames = {filename for found in reachable_by_entry.values() for filename in found.filenames}
    sources = {filename: source for filename in filenames if (source := read_source(filename))}
    descriptions = [
        {
            "entry": entry,
            "callable": getattr(function, "__qualname__", type(function).__qualname__),
            "module": getattr(function, "__module__", None),
            "line": reachable_by_entry[entry].codes[0].co_firstlineno if reachable_by_entry[entry].codes else None,
            "sources": [filename for filename in reachable_by_entry[entry].filenames if filename in sources],
        }
        for entry, function in functions.items()
    ]
    reference = descriptions.pop() if REFERENCE_ENTRY in functions else None
    return {"arms": descriptions, "reference": reference, "sources": sources}


def _get_default_name(arms: dict[str, Function]) -> str:
    name = list(arms)[1] if len(arms) == 2 else next(iter(arms))
    count = _name_counts[name] = _name_counts.get(name, 0) + 1
    return name if count == 1 else f"{name}-{count}"


def _count_work(count: float | Callable[..., float] | None, case: LiveCase) -> float | None:
    value = count(**case.params) if callable(count) else count
    return None if value is None else float(value)


def _raise_failure(failures: list[dict[str, Any]], errors: Mapping[str, BaseException], result: Result) -> NoReturn:
    def format_failure(failure: dict[str, Any]) -> str:
        cases = "" if failure["cases"] == ["default"] else f" in {', '.join(failure['cases'])}"
        return f"{failure['arm']} failed{cases} ({failure['cause']}): {failure['reason']}"

    message = "\n".join(map(format_failure, failures))
    if any(failure["cause"] not in _ARM_ERROR_CAUSES for failure in failures):
        raise ValidationError(message, result)
    raise ArmError(message) from errors.get(failures[0]["arm"])


def _list_warnings(cases: list[LiveCase], reachable_by_entry: dict[str, ReachableObjects]) -> list[str]:
    messages = [
        f"torch.compile has seen {entry} with several sizes, so it may run dynamic-shape kernels. "
        "For kernels that are specific to each size, compile it with dynamic=False."
        for entry, found in reachable_by_entry.items()
        if entry != REFERENCE_ENTRY and found.uses_torch_compile and has_dynamic_shapes(found.codes)
    ]
    if not all(case.inputs for case in cases):
        messages.append(
            "inputs has no tensor, so the outputs were validated on one set of values only. "
            "Pass the tensors in inputs instead of closing over them."
        )
    return messages


def compare(
    control: Function,
    candidate: Function | Mapping[str, Function],
    inputs: Any = (),
    *,
    kwargs: Mapping[str, Any] | None = None,
    cases: Iterable[Any] | Mapping[str, Any] | None = None,
    reference: Function | None = None,
    backward: bool = False,
    atol: float | None = None,
    rtol: float | None = None,
    stress: bool = True,
    name: str | None = None,
    flops: float | Callable[..., float] | None = None,
    bytes: float | Callable[..., float] | None = None,
    cache: Cache | Sequence[Cache] | None = None,
    blocks: int | None = None,
    power_mode: Literal["burst", "sustained"] = "burst",
    threshold: float | None = None,
    trace: bool = True,
) -> Result:
    """Validates `candidate` and times it against `control`, on copies of `inputs`.

    Args:
        control: The function to beat. Its first call determines the outputs and the in-place arguments.
        candidate: A function with the same arguments and results, or a dict of them by name.
        inputs: A tuple of positional arguments, one tensor, or a dict of keyword arguments. Tensors may be nested.
            With `cases`, a function that returns one of those.
        kwargs: Keyword arguments for every call.
        cases: The arguments of `inputs` for each case: dicts, tuples or single values. A dict of them names the cases.
        reference: Computes the expected values, in FP64 where it can. Default: the control.
        backward: Each call also computes the gradients of the inputs and parameters that require them.
        atol: An absolute tolerance. Without `atol` and `rtol`, the tolerance is derived from the control's error.
        rtol: A relative tolerance.
        stress: Whether validation also scales the floating-point inputs by row, and by a large factor.
        name: The experiment's name in a packet. Default: the candidate's.
        flops: The operations of one call, or a function of a case's parameters that returns them.
        bytes: Likewise, the memory traffic. Default: the tensors' sizes.
        cache: The cache states to time. Default: warm and cold.
        blocks: A fixed number of blocks. Default: until the verdict is clear.
        power_mode: "sustained" runs each arm until its clock settles.
        threshold: A smaller relative difference counts as the same.
        trace: Whether CUPTI records which kernels a graph runs. Arms that cannot be captured are traced anyway.
            Nothing is traced while PyTorch's profiler is active.

    Raises:
        ValidationError: An arm's output is wrong, or it failed another check.
        ArmError: A candidate raised an exception.
        FatalCudaError: An arm corrupted the CUDA context.
        UsageError: An argument is invalid.
        NoGpuError: There is no GPU.
    """
    start_s = time.perf_counter()
    check_context_is_usable()
    arms = name_arms(control, candidate)
    if reference is not None and not callable(reference):
        raise UsageError(f"reference has the type {type(reference).__name__}. Pass the function, not its result.")
    functions = {**arms, **({} if reference is None else {REFERENCE_ENTRY: reference})}
    live_cases = create_cases(inputs, kwargs or {}, cases, list_positional_names(control))
    leaves = [leaf for case in live_cases for _, leaf in case.leaves]
    device = find_device(leaves)
    if (backward or reference is not None) and not isinstance(device, TorchDevice):
        option = "backward" if backward else "reference"
        raise UsageError(f"{option} needs PyTorch tensors, but inputs has CuPy arrays. Convert them, or omit it.")
    callable_leaves = [leaf for leaf in leaves if callable(leaf)]
    reachable_by_entry = {entry: ReachableObjects(function, *callable_leaves) for entry, function in functions.items()}
    search = candidate if isinstance(candidate, CandidateSearch) else None
    if search:
        reachable_by_entry[list(arms)[1]] = ReachableObjects(
            search.make_kernel, *search.functions.values(), *callable_leaves
        )
    caches = cache if cache is None or isinstance(cache, str) else list(cache)
    protocol = {"cache": caches, "blocks": blocks, "power_mode": power_mode, "threshold": threshold, "stress": stress}

    with _session.call_lock, ExitStack() as stack:
        # The program loads while the library does and the control runs.
        _session.start_session()
        stack.enter_context(preserve_host_state())
        stack.enter_context(device.activate())
        if backward:
            stack.enter_context(sys.modules["torch"].inference_mode(False))
        host = get_host(device)
        host.command_durations = {} if os.environ.get("ABA_PROFILE") == "1" else None
        modules = [module for found in reachable_by_entry.values() for module in found.modules]
        tensors = [tensor for found in reachable_by_entry.values() for tensor in found.tensors]
        closures = ClosureSnapshot(list(reachable_by_entry.values()))
        stack.enter_context(host.attach(device, TensorSnapshot(modules, tensors), closures))
        bound_functions = functions | search.functions if search else functions
        host.cases = {case.name: _bind_case(host, case, bound_functions, closures, backward) for case in live_cases}
        params = {
            "name": to_plan_name(name or "") or _get_default_name(arms),
            "working_directory": os.getcwd(),
            "arch": device.get_arch(),
            **_describe_functions(functions, reachable_by_entry),
            "cases": [
                {**case.describe(), "flops": _count_work(flops, case), "bytes": _count_work(bytes, case)}
                for case in live_cases
            ],
            "backward": backward,
            "tolerance": {key: value for key, value in (("atol", atol), ("rtol", rtol)) if value is not None},
            "protocol": {key: value for key, value in protocol.items() if value is not None},
            "tracing": "never" if is_profiler_active() else "always" if trace else "direct-calls",
        }
        described_s = time.perf_counter()
        reply = search.run_search(host, params) if search else host.call_method("compare", params)
        errors, command_durations = host.errors, host.command_durations

    report = reply["report"]
    stage_durations = {"describe": described_s - start_s, **report["stage_durations"]}
    other_s = time.perf_counter() - start_s - sum(stage_durations.values())
    report["stage_durations"] = {**stage_durations, "other": other_s}
    if command_durations is not None:
        report["command_durations"] = command_durations
    report["warnings"] += _list_warnings(live_cases, reachable_by_entry)
    for message in report["warnings"]:
        warnings.warn(message, stacklevel=3 if search else 2)
    result = Result(report, reply["run"])
    if failures := [failure for failure in report["failures"] if failure["status"] == "failed"]:
        _raise_failure(failures, errors, result)
    return result
