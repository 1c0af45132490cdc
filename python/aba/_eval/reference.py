"""Runs a problem's own code: its inputs, its reference and its check. A solution's process uses none of this."""

import functools
import math
import random
import sys
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from .._torch_capture import CALL_SEED
from .._trees import flatten_tree, map_tree
from .layout import (
    CaseLayout,
    TensorDescription,
    describe_tensor,
    join_structure,
    list_result_tensors,
    list_stored_inputs,
    split_structure,
    to_stored,
)
from .problem import Arguments, Case, CheckResult, Problem

EMPTY_FACTORIES = ("empty", "empty_like", "new_empty", "empty_strided")
EMPTY_MARKER = "_aba_is_empty"


class _EmptyMarkingMode(TorchFunctionMode):
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        if getattr(function, "__name__", "") in EMPTY_FACTORIES:
            setattr(result, EMPTY_MARKER, True)
        return result


def _is_uninitialised(tensor: torch.Tensor) -> bool:
    return hasattr(tensor, EMPTY_MARKER) and tensor._version == 0


def _is_all_zeros(tensor: torch.Tensor) -> bool:
    stored = to_stored(tensor)
    return not (stored.view(torch.uint8) if stored.dtype.itemsize == 1 else stored).any()


class Trial:
    """One draw of a case's inputs, on which any number of solutions are checked."""

    def __init__(self, runner: "ReferenceRunner", case: Case, seed: int, writes_inputs: bool) -> None:
        self._runner = runner
        self._case = case
        self._writes_inputs = writes_inputs
        self._arguments = runner.create_arguments(case, seed)
        self._pickled, self.tensors = split_structure(self._arguments)

    def _copy_arguments(self) -> Arguments:
        tensors = [
            to_stored(tensor).clone().view(tensor.dtype) if self._writes_inputs else tensor for tensor in self.tensors
        ]
        arguments: Arguments = join_structure(self._pickled, tensors)
        return arguments

    @functools.cached_property
    def _expected(self) -> Any:
        return self._runner.call_reference(self._copy_arguments())

    def check_result(self, result: Any) -> CheckResult:
        with torch.no_grad():
            return self._runner.problem.check_result(self._case, result, self._copy_arguments, lambda: self._expected)


class ReferenceRunner:
    def __init__(self, problem: Problem) -> None:
        """Imports the problem, and constructs its weights."""
        self.problem = problem
        self.reference = problem.create_reference()

    def create_arguments(self, case: Case, seed: int) -> Arguments:
        """On the device: drawing gigabytes on the CPU would take longer than everything else together."""
        random.seed(seed)
        torch.manual_seed(seed)
        if numpy := sys.modules.get("numpy"):
            numpy.random.seed(seed)
        uses_device = self.problem.draws_on_default_device or self.problem.device.type == "meta"
        with self.problem.device if uses_device else torch.device("cpu"), _EmptyMarkingMode(), torch.no_grad():
            return self.problem.create_arguments(case, seed)

    def call_reference(self, arguments: Arguments) -> Any:
        """With the random numbers that the Python host gives to each call of a solution."""
        torch.manual_seed(CALL_SEED)
        with torch.no_grad():
            return self.reference(*arguments.values())

    def describe_case(self, case: Case, seed: int) -> tuple[CaseLayout, Any]:
        """Runs the reference once. Returns the case's layout and the reference's result."""
        arguments = self.create_arguments(case, seed)
        pickled_arguments, tensors = split_structure(arguments)
        names = {id(leaf): name for name, leaf in flatten_tree(arguments).items()}
        inputs = [
            describe_tensor(
                names.get(id(tensor), f"tensor_{index}"), "buffer" if _is_uninitialised(tensor) else "in", tensor
            )
            for index, tensor in enumerate(tensors)
        ]
        versions = [tensor._version for tensor in tensors]
        result = self.call_reference(arguments)
        written: dict[int, TensorDescription] = {}
        for description, tensor, version in zip(inputs, tensors, versions, strict=True):
            if description["role"] == "in" and tensor._version != version:
                description["role"] = "clobbered"
                written[id(tensor)] = description

        outputs = []
        values = list_result_tensors(result)
        for index, value in enumerate(values):
            if source := written.pop(id(value), None):
                source["role"] = "inout"
            outputs.append(source or describe_tensor("result" if len(values) == 1 else f"result_{index}", "out", value))
        # A tensor that is returned twice is two outputs.
        pickled_result, _ = split_structure(map_tree(lambda _, leaf: leaf if leaf is None else leaf.detach(), result))
        return {"inputs": inputs, "outputs": outputs, "arguments": pickled_arguments, "result": pickled_result}, result

    def inspect_case(self, case: Case, seed: int) -> dict[str, Any]:
        """The layout, and what only real values show."""
        is_on_gpu = self.problem.device.type == "cuda"
        if is_on_gpu:
            torch.cuda.reset_peak_memory_stats()
        layout, result = self.describe_case(case, seed)
        input_bytes = sum(
            math.prod(item["shape"]) * getattr(torch, item["torch_dtype"]).itemsize
            for item in list_stored_inputs(layout)
        )
        reference_bytes = max(torch.cuda.max_memory_allocated() - input_bytes, 0) if is_on_gpu else 0
        is_all_zeros = all(map(_is_all_zeros, list_result_tensors(result)))
        zeros = map_tree(
            lambda _, leaf: leaf if leaf is None else torch.zeros_like(to_stored(leaf)).view(leaf.dtype), result
        )
        del result
        try:
            accepts_zeros = self.create_trial(case, seed, layout).check_result(zeros)["passed"]
        except RuntimeError:
            # A check may factorise or invert the result.
            accepts_zeros = False
        return {
            "layout": layout,
            "is_all_zeros": is_all_zeros,
            "accepts_zeros": accepts_zeros,
            "reference_bytes": reference_bytes,
        }

    def create_trial(self, case: Case, seed: int, layout: CaseLayout) -> Trial:
        return Trial(self, case, seed, any(description["role"] != "in" for description in layout["inputs"]))
