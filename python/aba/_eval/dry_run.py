"""Describes a problem's cases with no GPU and no memory for their tensors."""

import os
import re
from typing import Any

from .formats import ProblemDescription, create_problem
from .meta_device import redirect_to_meta
from .problem import Case
from .reference import ReferenceRunner


def _needs_values(error: Exception) -> bool:
    return isinstance(error, NotImplementedError) or any(word in str(error).lower() for word in ("meta", "cuda"))


def describe_problem(problem: ProblemDescription, cases: list[Case]) -> dict[str, Any]:
    """`layouts`, or `deferred`: the reason that only a real run can plan it."""
    os.environ["HF_HUB_OFFLINE"] = "1"
    try:
        with redirect_to_meta():
            runner = ReferenceRunner(create_problem(problem, "meta"))
            layouts = [runner.describe_case(case, 0)[0] for case in cases]
            return {"layouts": layouts, "has_unique_result": runner.problem.has_unique_result()}
    except ModuleNotFoundError as error:
        return {"deferred": f"it needs the package {error.name}"}
    except Exception as error:
        first_line = re.split(r"\n|(?<=[a-z])\. ", str(error))[0]
        if isinstance(error, OSError):
            return {"deferred": f"it needs a file or a download: {first_line}"}
        if _needs_values(error):
            return {"deferred": f"its shapes depend on values, or on a GPU: {first_line}"}
        raise
