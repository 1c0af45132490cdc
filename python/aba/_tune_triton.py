"""Compiles the Triton kernels of many candidates in parallel.

A kernel's signature is known only at its launch. So each pass calls every candidate up to its first new launch, starts
that compilation and abandons the call. No code ever runs on the outputs of a launch that was skipped.
"""

import contextvars
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

from . import _session
from ._triton_kernels import get_ptx_path

# A candidate's further kernels compile one at a time, in the search.
_MAX_PASS_COUNT = 8
# Triton generates its IR in Python, so further threads would only wait for the interpreter's lock.
_MAX_THREAD_COUNT = 32


class Rejection(NamedTuple):
    cause: str
    reason: str


class _Launch(NamedTuple):
    # A CompiledKernel, or a FutureKernel.
    kernel: Any
    grid: tuple[int, ...]


class _LaunchIntercepted(BaseException):
    """No Exception, so that a candidate's own handlers let it pass."""

    def __init__(self, launch: _Launch) -> None:
        self.launch = launch


def format_exception(error: BaseException) -> str:
    """Triton's message starts with an excerpt of the source, and ends with the error."""
    while not str(error).strip() and error.__cause__:
        error = error.__cause__
    message = getattr(error, "error_message", None) or str(error.__cause__ or error)
    return f"{type(error).__name__}: {message.strip()}".removesuffix(": ")


def _resolve_grid(function: Any, grid: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[int, ...]:
    if callable(grid):
        defaults = {name: parameter.default for name, parameter in function.signature.parameters.items()}
        grid = grid({**defaults, **dict(zip(function.arg_names, args, strict=False)), **kwargs})
    return tuple(int(size) for size in grid)


@contextmanager
def _intercept_launches(triton: Any, checked_launches: set[tuple[str, tuple[int, ...]]]) -> Iterator[None]:
    """`checked_launches` holds the kernel's hash and the grid of each launch that may proceed."""
    run_kernel = triton.JITFunction.run

    def run_if_checked(function: Any, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
        kernel = run_kernel(function, *args, grid=grid, warmup=True, **kwargs)
        if kernel is None:
            return None
        launch = _Launch(kernel, () if warmup else _resolve_grid(function, grid, args, kwargs))
        if isinstance(kernel, triton.FutureKernel) or (kernel.hash, launch.grid) not in checked_launches:
            raise _LaunchIntercepted(launch)
        return run_kernel(function, *args, grid=grid, warmup=warmup, **kwargs)

    triton.JITFunction.run = run_if_checked
    try:
        yield
    finally:
        triton.JITFunction.run = run_kernel


def _run_pass(triton: Any, executor: Executor, calls: Mapping[str, Callable[[], None]]) -> dict[str, _Launch]:
    """Returns when all compilations have ended. A call that returned has no entry."""
    launches = {}
    with triton.AsyncCompileMode(executor, ignore_errors=True):
        for entry, call in calls.items():
            try:
                call()
            except _LaunchIntercepted as interception:
                launches[entry] = interception.launch
    return launches


def _describe_launch(kernel: Any, grid: tuple[int, ...]) -> dict[str, Any] | None:
    """A PtxFileLaunch of src/build/captured-barriers.ts. Triton's grid counts clusters."""
    path, cluster_size = get_ptx_path(kernel), kernel.metadata.num_ctas
    if not path or not grid or min(grid) < 1:
        return None
    x, y, z = (*grid, 1, 1)[:3]
    shape = {"grid": [x * cluster_size, y, z], "block": [32 * kernel.metadata.num_warps, 1, 1]}
    return {"path": path, "name": kernel.name, **shape, "cluster": [cluster_size, 1, 1]}


def compile_candidates(calls: Mapping[str, Callable[[], None]]) -> dict[str, Rejection]:
    """Returns the candidates with a kernel that does not compile, or that has a divergent barrier, by entry."""
    triton: Any = sys.modules.get("triton")
    rejections: dict[str, Rejection] = {}
    if not hasattr(triton, "AsyncCompileMode"):
        return rejections
    checked_launches: set[tuple[str, tuple[int, ...]]] = set()
    executor = ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), _MAX_THREAD_COUNT))
    try:
        for _ in range(_MAX_PASS_COUNT):
            if not calls:
                break
            with _intercept_launches(triton, checked_launches):
                # After Ctrl-C the mode stays active in its context, so that must not be the caller's.
                launches = contextvars.copy_context().run(_run_pass, triton, executor, calls)
            compiled: dict[str, _Launch] = {}
            for entry, (kernel, grid) in launches.items():
                try:
                    compiled[entry] = _Launch(
                        kernel.result() if isinstance(kernel, triton.FutureKernel) else kernel, grid
                    )
                except Exception as error:
                    # Another error may come from the threads, so the search compiles that kernel again.
                    if isinstance(error, triton.TritonError):
                        rejections[entry] = Rejection("build", format_exception(error))
            descriptions = {entry: item for entry, launch in compiled.items() if (item := _describe_launch(*launch))}
            reasons = _session.call_method("find_divergent_barriers", {"launches": descriptions})
            rejections |= {entry: Rejection("barrier-divergence", reason) for entry, reason in reasons.items()}
            checked_launches |= {
                (kernel.hash, grid) for entry, (kernel, grid) in compiled.items() if entry not in reasons
            }
            calls = {entry: calls[entry] for entry in compiled if entry not in reasons}
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
    return rejections
