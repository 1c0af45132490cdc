"""`aba.tune`: builds a function for each configuration. The Node.js program searches them and proves its choice."""

import functools
import inspect
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn

from ._binding import remove_recompile_limit
from ._compare import CandidateSearch, compare
from ._compare_arguments import Function
from ._compare_host import LiveHost
from ._compare_sources import get_callable_name
from ._errors import ArmError, UsageError, ValidationError
from ._result import Result
from ._triton_kernels import is_triton_kernel
from ._tune_space import Config, Space, read_space
from ._tune_triton import Rejection, compile_candidates, format_exception

# The causes that say nothing of a candidate's output.
_ARM_ERROR_CAUSES = ("where", "declined", "build", "setup", "memory")


class TunedResult(Result):
    """The chosen configuration, and its comparison with the control. No sample of the search is in the figures."""

    def __init__(self, result: Result, function: Function, candidates: list[dict[str, Any]]) -> None:
        super().__init__(result._report, result._run)
        self.config: Config = next(item["config"] for item in candidates if item["status"] == "chosen")
        """The keyword arguments of `make_kernel`."""
        self.function = function
        """What `make_kernel` returned for `config`."""
        self.candidates = candidates
        """In the order of the space, each with `config`, `status`, `time_us`, `cause` and `reason`."""

    def __repr__(self) -> str:
        counts = Counter(item["status"] for item in self.candidates if item["status"] != "chosen")
        others = "".join(f", {count} {status.replace('_', ' ')}" for status, count in counts.most_common())
        return f"Chose {self.config}, of {len(self.candidates)} configurations{others}.\n{super().__repr__()}"


def _create_function(make_kernel: Function, config: Config, where: Callable[..., bool] | None) -> Function | Rejection:
    try:
        inspect.signature(make_kernel).bind(**config)
    except TypeError as error:
        raise UsageError(f"make_kernel must take {config} as keyword arguments, and need no other: {error}.") from None
    if where and not where(**config):
        return Rejection("where", "where returned False")
    try:
        function = make_kernel(**config)
    except Exception as error:
        return Rejection("declined" if isinstance(error, NotImplementedError) else "setup", format_exception(error))
    if not callable(function) or is_triton_kernel(function):
        raise UsageError(
            f"make_kernel returned an object of type {type(function).__name__}. "
            "Return a function that takes the control's arguments, and launches the kernel."
        )
    return function  # type: ignore[no-any-return]


def _raise_no_choice(candidates: list[dict[str, Any]]) -> NoReturn:
    lines = [f"none of the {len(candidates)} configurations passed."]
    counts = Counter(item["cause"] for item in candidates)
    for cause, count in counts.most_common():
        example = next(item for item in candidates if item["cause"] == cause)
        lines.append(f"  {count} with the cause {cause}, such as {example['config']}: {example['reason']}")
    raise (ArmError if counts.keys() <= set(_ARM_ERROR_CAUSES) else ValidationError)("\n".join(lines))


class _SpaceSearch(CandidateSearch):
    def __init__(self, make_kernel: Function, space: Space, where: Callable[..., bool] | None) -> None:
        name = get_callable_name(make_kernel).removeprefix("make_") or "tuned"
        self._space = space
        # The names by which the Node.js program refers to the functions, and which a fatal error shows.
        self.entries = [f"{name}({label})" for label in space.labels]
        self._rejections: dict[str, Rejection] = {}
        self.candidates: list[dict[str, Any]] = []
        functions = {}
        for entry, config in zip(self.entries, space.configs, strict=True):
            outcome = _create_function(make_kernel, config, where)
            if isinstance(outcome, Rejection):
                self._rejections[entry] = outcome
            else:
                functions[entry] = outcome
        if not functions:
            pairs = zip(space.configs, self._rejections.values(), strict=True)
            _raise_no_choice([{"config": config, **rejection._asdict()} for config, rejection in pairs])
        super().__init__(name, make_kernel, functions)

    def _call_candidate(self, host: LiveHost, entry: str) -> None:
        case, functions = host.cases["default"]
        with host.run_directly(entry):
            remove_recompile_limit()
            try:
                functions[entry](case.clone_inputs(host.device))
            except Exception as error:
                cause = "declined" if isinstance(error, NotImplementedError) else "setup"
                self._rejections[entry] = Rejection(cause, format_exception(error))
            # Raises if the call corrupted the CUDA context.
            host.device.synchronize()

    def run_search(self, host: LiveHost, params: dict[str, Any]) -> Any:
        start_s = time.perf_counter()
        calls = {entry: functools.partial(self._call_candidate, host, entry) for entry in self.functions}
        compile_rejections = compile_candidates(calls)
        rejections = {entry: item._asdict() for entry, item in (self._rejections | compile_rejections).items()}
        search_params = {
            "dimensions": self._space.dimensions,
            "candidates": [{"entry": entry, **rejections.get(entry, {})} for entry in self.entries],
            "compile_s": time.perf_counter() - start_s,
        }
        reply = host.call_method("tune", params | search_params)
        pairs = zip(self._space.configs, reply["candidates"], strict=True)
        self.candidates = [{"config": config, **candidate} for config, candidate in pairs]
        if "run" not in reply:
            _raise_no_choice(self.candidates)
        return reply


def tune(
    make_kernel: Callable[..., Function],
    space: Mapping[str, Iterable[Any]] | Iterable[Any],
    *,
    control: Function,
    inputs: Any = (),
    where: Callable[..., bool] | None = None,
    **options: Any,
) -> TunedResult:
    """Finds the fastest configuration whose outputs are valid, then compares it with `control` in a separate run.

    Args:
        make_kernel: Takes a configuration as keyword arguments, and returns a function with the control's arguments.
        space: A dict of lists, whose combinations are the configurations. Or a list of dicts or of `triton.Config`.
        control: The function to beat. Without a `reference`, it also gives the expected values.
        inputs: As for `aba.compare`.
        where: Takes a configuration as keyword arguments, and returns whether to try it.
        options: Any other keyword argument of `aba.compare`, except `cases`.

    Raises:
        ValidationError: No configuration passed and one had wrong outputs, or the choice failed in the comparison.
        ArmError: No configuration could be compiled and called.
        FatalCudaError: A configuration corrupted the CUDA context.
        UsageError: An argument is invalid.
    """
    if "cases" in options:
        raise UsageError("aba.tune takes no cases, since each has its own best configuration. Call it once for each.")
    if not callable(make_kernel) or is_triton_kernel(make_kernel):
        raise UsageError(
            f"make_kernel has the type {type(make_kernel).__name__}. "
            "Pass a function that takes a configuration, and returns a function that launches the kernel with it."
        )
    search = _SpaceSearch(make_kernel, read_space(space, make_kernel), where)
    result = compare(control, search, inputs, **options)
    chosen_index = [item["status"] for item in search.candidates].index("chosen")
    return TunedResult(result, search.functions[search.entries[chosen_index]], search.candidates)
