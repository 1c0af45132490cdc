"""What a solution's processes run. They are given no seed and no expected value."""

import functools
import os
import pickle
import re
import tempfile
from base64 import b64decode
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from .._abi import load_library
from .._worker import CLOCK_ORIGIN_VARIABLE
from .formats import ProblemDescription, create_problem
from .host import EvaluationHost
from .layout import CaseLayout, create_subject
from .problem import Function

BUILDS_EXTENSION = re.compile(r"cpp_extension|\.(cu|cpp|cc|cxx|c)::")
BUILD_ERROR_PREFIX = "Error building extension"
LOWEST_PRIORITY = 19
MAX_OUTPUT_BYTES = 2**20


def _prefer_for_oom_kill() -> None:
    """If the host runs out of memory, the kernel ends this process and not the evaluator."""
    try:
        Path("/proc/self/oom_score_adj").write_text("1000")
    except OSError:
        pass


@contextmanager
def _copy_output() -> Iterator[Callable[[], str]]:
    """With `verbose=True`, the compiler's messages go to standard output instead of into the exception."""
    with tempfile.TemporaryFile() as file:

        def read_output() -> str:
            return os.pread(file.fileno(), MAX_OUTPUT_BYTES, 0).decode(errors="replace")

        os.dup2(file.fileno(), 1)
        try:
            yield read_output
        finally:
            os.dup2(2, 1)
            print(read_output(), end="", flush=True)


def _summarise_build_error(message: str) -> str:
    error_lines = [line for line in message.splitlines() if re.search(r"\berror\b.*:|undefined reference", line)]
    return "\n".join(re.sub(r"^\S*/", "", line) for line in error_lines[:10]) or message[-1000:]


def compile_solution(problem: ProblemDescription, path: str) -> str | None:
    """Builds the solution's extensions, in a process that sees no GPU. Returns the reason that it does not compile."""
    _prefer_for_oom_kill()
    os.nice(LOWEST_PRIORITY)
    source = Path(path).read_text()
    try:
        if path.endswith(".py"):
            compile(source, Path(path).name, "exec")
    except (SyntaxError, ValueError) as error:
        return f"{type(error).__name__}: {error}"
    if not BUILDS_EXTENSION.search(source):
        return None
    # A build that was killed leaves its lock, on which PyTorch would wait forever.
    for lock in Path(os.environ["TORCH_EXTENSIONS_DIR"]).glob("*/lock"):
        lock.unlink()
    with _copy_output() as read_output:
        try:
            create_problem(problem, "cpu").import_solution(Path(path))
        except Exception as error:
            # Any other error may be due to the missing GPU, and recurs there if it is not.
            if str(error).startswith(BUILD_ERROR_PREFIX):
                return _summarise_build_error(f"{error}\n{read_output()}")
    return None


class SolutionLoader:
    def __init__(self, problem: ProblemDescription, layouts: list[CaseLayout], constants: str, device: str) -> None:
        self._problem = create_problem(problem, device)
        self._layouts = layouts
        self._constants = constants
        self._import_solution = functools.cache(self._problem.import_solution)

    def get_function(self, path: str, entry: str) -> Function:
        imported = self._import_solution(Path(path))

        def create_function(case_index: int) -> Function:
            layout = self._layouts[case_index]
            constants = pickle.loads(b64decode(self._constants))
            function = self._problem.create_solution(imported, constants, layout["outputs"])
            return create_subject(function, layout, self._problem.device)

        return create_function


def create_context() -> None:
    """Called while the problem is inspected, which hides its duration."""
    torch.cuda.synchronize()


def start_host(
    library: str, frozen_ms: int, problem: ProblemDescription, layouts: list[CaseLayout], constants: str
) -> EvaluationHost:
    _prefer_for_oom_kill()
    os.environ[CLOCK_ORIGIN_VARIABLE] = str(frozen_ms)
    return EvaluationHost(load_library(library), SolutionLoader(problem, layouts, constants, "cuda").get_function)
