"""Validates a GPU kernel, times it against another, and packs the evidence. Start with `aba.compare`.

Importing any module of this package has no side effect, and imports no framework.

PYTEST_DONT_REWRITE: pytest would otherwise warn where this package is imported before its plugin loads.
"""

import importlib
from typing import TYPE_CHECKING, Any

from ._errors import (
    AbaError,
    ArmError,
    FatalCudaError,
    NoGpuError,
    NotFasterError,
    SetupError,
    UsageError,
    ValidationError,
)

if TYPE_CHECKING:
    from ._compare import compare
    from ._evaluate import Evaluation, evaluate
    from ._result import Comparison, Result, pack_results
    from ._tune import TunedResult, tune

__version__ = "0.2.0"
__all__ = [
    "AbaError",
    "ArmError",
    "Comparison",
    "Evaluation",
    "FatalCudaError",
    "NoGpuError",
    "NotFasterError",
    "Result",
    "SetupError",
    "TunedResult",
    "UsageError",
    "ValidationError",
    "compare",
    "evaluate",
    "pack_results",
    "tune",
]

# These are imported at their first use, which keeps `import aba` fast.
_MODULES_BY_NAME = {
    "evaluate": "_evaluate",
    "Evaluation": "_evaluate",
    "compare": "_compare",
    "Comparison": "_result",
    "Result": "_result",
    "pack_results": "_result",
    "TunedResult": "_tune",
    "tune": "_tune",
}


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES_BY_NAME:
            raise AttributeError(f"module 'aba' has no attribute {name!r}")
        return getattr(importlib.import_module(f".{_MODULES_BY_NAME[name]}", __name__), name)
