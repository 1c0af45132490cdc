"""KernelBench: a file with `Model`, `get_inputs` and `get_init_inputs`, and solutions that define `ModelNew`."""

import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

from .._importing import import_file
from .._trees import flatten_tree
from .problem import Arguments, Case, CheckResult, Function, Problem, get_definition, split_chunks

# Both models are constructed on the CPU after this seed, which gives them equal weights.
WEIGHT_SEED = 42
DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
TOLERANCES = {"fp32": 1e-4, "fp16": 1e-2, "bf16": 1e-2}


class KernelBenchProblem(Problem):
    @functools.cached_property
    def _module(self) -> ModuleType:
        # Its top level may draw tensors.
        torch.manual_seed(WEIGHT_SEED)
        return import_file(self.path, "kernelbench_problem")

    def _convert_value(self, value: Any) -> Any:
        """KernelBench converts integers too, with which its own evaluator cannot run a problem that takes indices."""
        if not isinstance(value, torch.Tensor):
            return value
        is_converted = value.is_floating_point() or value.dtype == torch.bool
        return value.to(self.device, DTYPES[self.settings["precision"]] if is_converted else value.dtype)

    def _construct_model(self, model_class: Function, init_inputs: list[Any]) -> Function:
        with torch.no_grad():
            converted = [self._convert_value(value) for value in init_inputs]
            torch.manual_seed(WEIGHT_SEED)
            model: Function = model_class(*converted).to(device=self.device, dtype=DTYPES[self.settings["precision"]])
        return model

    def get_constants(self) -> Any:
        get_init_inputs = get_definition(self._module, "get_init_inputs")
        torch.manual_seed(WEIGHT_SEED)
        return list(get_init_inputs())

    def create_arguments(self, case: Case, seed: int) -> Arguments:
        values = get_definition(self._module, "get_inputs")()
        return {f"input_{index}": self._convert_value(value) for index, value in enumerate(values)}

    def create_reference(self) -> Function:
        return self._construct_model(get_definition(self._module, "Model"), self.get_constants())

    def check_result(
        self, case: Case, result: Any, copy_arguments: Callable[[], Arguments], get_expected: Callable[[], Any]
    ) -> CheckResult:
        tolerance = TOLERANCES[self.settings["precision"]]
        pairs = zip(flatten_tree(result).values(), flatten_tree(get_expected()).values(), strict=True)
        chunks = [chunk for pair in pairs if pair[1] is not None for chunk in split_chunks(*pair)]
        # The bound is relative to the solution's value, as in KernelBench.
        if all(torch.allclose(expected, actual, atol=tolerance, rtol=tolerance) for actual, expected in chunks):
            return {"passed": True}
        error = torch.stack([(actual.double() - expected).abs().max() for actual, expected in chunks]).max().item()
        return {"passed": False, "message": f"the largest error is {error:.3g}, beyond atol and rtol {tolerance:g}"}

    def import_solution(self, path: Path) -> Any:
        return get_definition(import_file(path, "kernelbench_solution"), self.settings.get("entry", "ModelNew"))

    def create_solution(self, imported: Any, constants: Any, outputs: Sequence[Mapping[str, Any]]) -> Function:
        return self._construct_model(imported, constants)
