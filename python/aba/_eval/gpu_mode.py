"""GPU MODE: a reference.py beside the files that task.yml lists, and solutions that define `custom_kernel`."""

import importlib
import inspect
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .._importing import import_file
from .problem import Arguments, Case, CheckResult, Function, Problem, get_definition


class GpuModeProblem(Problem):
    draws_on_default_device = False

    def __init__(self, path: str, device: str, settings: dict[str, Any]) -> None:
        super().__init__(path, device, settings)
        # Solutions import `task`, `utils` and `reference` too.
        sys.path.insert(0, str(self.path.parent))

    def _get_function(self, name: str) -> Function:
        return get_definition(importlib.import_module(self.path.stem), name)

    def create_arguments(self, case: Case, seed: int) -> Arguments:
        return {"data": self._get_function("generate_input")(**(case | {"seed": seed} if "seed" in case else case))}

    def create_reference(self) -> Function:
        return self._get_function("ref_kernel")

    def has_unique_result(self) -> bool:
        """A check that does not use the reference tests properties, as those of a factorisation do."""
        check = inspect.unwrap(self._get_function("check_implementation"))
        captured = [cell.cell_contents for cell in getattr(check, "__closure__", None) or ()]
        names = getattr(getattr(check, "__code__", None), "co_names", ["ref_kernel"])
        return "ref_kernel" in names or any(value is self.create_reference() for value in captured)

    def check_result(
        self, case: Case, result: Any, copy_arguments: Callable[[], Arguments], get_expected: Callable[[], Any]
    ) -> CheckResult:
        verdict = self._get_function("check_implementation")(copy_arguments()["data"], result)
        # Older problems return only a message, which is empty for a correct result.
        passed, message = verdict if isinstance(verdict, tuple) else (not verdict, verdict)
        return {"passed": True} if passed else {"passed": False, "message": str(message)}

    def import_solution(self, path: Path) -> Any:
        return get_definition(import_file(path, "submission"), self.settings.get("entry", "custom_kernel"))

    def create_solution(self, imported: Any, constants: Any, outputs: Sequence[Mapping[str, Any]]) -> Function:
        function: Function = imported
        return function
