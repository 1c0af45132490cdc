"""Selects a format's adapter."""

from typing import Any, TypedDict

from .gpu_mode import GpuModeProblem
from .kernelbench import KernelBenchProblem
from .problem import Problem
from .sol_execbench import SolExecBenchProblem

PROBLEM_CLASSES: dict[str, type[Problem]] = {
    "kernelbench": KernelBenchProblem,
    "gpu-mode": GpuModeProblem,
    "sol-execbench": SolExecBenchProblem,
}


class ProblemDescription(TypedDict):
    format: str
    # The Python file that has the reference.
    path: str
    settings: dict[str, Any]


def create_problem(description: ProblemDescription, device: str) -> Problem:
    return PROBLEM_CLASSES[description["format"]](description["path"], device, description["settings"])
