"""The exceptions of the public API."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._result import Result


class AbaError(Exception):
    """The base class of every exception that aba raises."""


class SetupError(AbaError):
    """Node.js, the harness or the driver is missing or does not work."""


class NoGpuError(SetupError):
    """This process has no usable NVIDIA GPU."""


class UsageError(AbaError, ValueError):
    """An argument is invalid."""


class ArmError(AbaError):
    """An arm raised an exception, or could not be captured in a CUDA graph."""


class FatalCudaError(ArmError):
    """An arm corrupted the CUDA context, so Python must be restarted."""


class ValidationError(AbaError, AssertionError):
    """An arm's output is outside the tolerance. `result` has the comparisons, if the run finished."""

    def __init__(self, message: str, result: "Result | None" = None) -> None:
        super().__init__(message)
        self.result = result


class NotFasterError(AbaError, AssertionError):
    """`Result.assert_faster` failed."""
