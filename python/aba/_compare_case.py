"""One set of live arguments: its tensors, how to call a function on other copies of them, and what a call writes."""

import inspect
import keyword
import re
import sys
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Any

from ._compare_device import Device, count_spanned_elements
from ._errors import UsageError
from ._storage import WriteDetector
from ._trees import OutputDescription, describe_outputs, describe_value, flatten_tree, is_array, map_tree
from ._variable_shapes import list_other_shapes

# Calls an arm on the case's tensors, given by name.
CaseFunction = Callable[[Mapping[str, Any]], Any]


def create_unique_name(name: str, used_names: Container[str], separator: str = "_") -> str:
    number = 1
    unique_name = name
    while unique_name in used_names:
        number += 1
        unique_name = f"{name}{separator}{number}"
    return unique_name


def list_positional_names(function: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    except (TypeError, ValueError):  # A built-in function may have no signature.
        return []
    return [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]


def _format_argument(value: Any) -> str:
    """Another type's representation may be long, or hold addresses."""
    is_plain = value is None or isinstance(value, (int, float, complex, str)) or type(value).__name__ == "dtype"
    return repr(value) if is_plain else f"<{type(value).__name__}>"


class LiveCase:
    def __init__(
        self, name: str, params: dict[str, Any], args: tuple[Any, ...], kwargs: dict[str, Any], arg_names: Sequence[str]
    ) -> None:
        self.name = name
        self.params = params
        self._args, self._kwargs = args, kwargs
        labels = [arg_names[index] if index < len(arg_names) else f"arg{index}" for index in range(len(args))]
        # Every value in the arguments, with a label such as `cache_0`.
        self.leaves = [
            item
            for label, value in (*zip(labels, args, strict=True), *kwargs.items())
            for item in flatten_tree(value, label).items()
        ]
        # The plan's input tensors, by name.
        self.inputs: dict[str, Any] = {}
        self.requires_grad: list[str] = []
        self._written_names: list[str] = []
        self._outputs: list[OutputDescription] = []
        self._other_shapes: dict[str, list[list[int]]] = {}
        # By the id of an argument: the input that replaces it.
        self._names_by_id: dict[int, str] = {}
        # By the id of an argument that is only part of its input: the shape, strides and offset.
        self._views_by_id: dict[int, tuple[Any, Any, int]] = {}
        self._is_nested = False

    def add_input(self, label: str, array: Any) -> str:
        # A result's outputs are named result, result_0 and so on.
        identifier = re.sub(r"^(?=\d|result)", "input_", re.sub(r"\W", "_", label, flags=re.ASCII))[:100]
        identifier += "_" if keyword.iskeyword(identifier) else ""
        name = create_unique_name(identifier or "input", {*self.inputs, *self.params})
        self.inputs[name] = array
        return name

    def find_inputs(self, device: Device, backward: bool) -> None:
        """Arguments that are the same view of the same memory share one input."""
        names_by_view: dict[str, str] = {}
        for label, leaf in self.leaves:
            if not device.holds_array(leaf):
                continue
            description = describe_value(leaf)
            if any(stride < 0 for stride in description["strides"]):
                raise UsageError(f"{label} has negative strides. Pass a contiguous copy.")
            # Without a backward pass, an intermediate result of the user's graph is plain data.
            requires_grad = getattr(leaf, "requires_grad", False) and (backward or leaf.is_leaf)
            view = f"{device.get_address(leaf)} {description} {requires_grad}"
            if view not in names_by_view:
                names_by_view[view] = self.add_input(label, leaf)
                self.requires_grad += [names_by_view[view]] if requires_grad else []
            self._names_by_id[id(leaf)] = names_by_view[view]
        top_level_ids = {id(value) for value in (*self._args, *self._kwargs.values())}
        array_count = sum(id(leaf) in self._names_by_id for _, leaf in self.leaves)
        self._is_nested = array_count > len(top_level_ids & self._names_by_id.keys())

    def bind_function(self, function: Callable[..., Any]) -> CaseFunction:
        def call_function(tensors: Mapping[str, Any]) -> Any:
            for name in self.requires_grad:
                if not tensors[name].requires_grad:
                    tensors[name].requires_grad_()

            def replace_leaf(_: str, leaf: Any) -> Any:
                name = self._names_by_id.get(id(leaf))
                if name is None:
                    return leaf
                view = self._views_by_id.get(id(leaf))
                return tensors[name] if view is None else tensors[name].as_strided(*view)

            if self._is_nested:
                args, kwargs = map_tree(replace_leaf, (self._args, self._kwargs))
                return function(*args, **kwargs)
            kwargs = {key: replace_leaf(key, value) for key, value in self._kwargs.items()}
            return function(*[replace_leaf("", value) for value in self._args], **kwargs)

        return call_function

    def clone_inputs(self, device: Device) -> dict[str, Any]:
        return {name: device.clone_array(array) for name, array in self.inputs.items()}

    def infer_outputs(self, device: Device, control: CaseFunction) -> None:
        """Runs the control on clones."""
        clones = self.clone_inputs(device)
        detector = WriteDetector(clones)
        result = control(clones)
        device.synchronize()
        self._written_names = detector.list_written()
        self._outputs = describe_outputs(result, list(clones.values()))
        leaves = flatten_tree(result, "result")
        if cpu_names := [name for name, leaf in leaves.items() if is_array(leaf) and not device.holds_array(leaf)]:
            raise UsageError(f"the control returned {cpu_names[0]} on the CPU. Return it on the GPU.")
        if not self._outputs and not self._written_names:
            raise UsageError(
                "the control returned no new tensor and changed none in inputs, so nothing can be validated. "
                "Return its outputs, or pass the tensors that it writes in inputs."
            )
        del clones, detector, result, leaves
        self._other_shapes = list_other_shapes(device, control, self.inputs, self._outputs)
        for name in list(self._written_names):
            if name in self.inputs:
                self._merge_overlapping_inputs(device, name)

    def _merge_overlapping_inputs(self, device: Device, written_name: str) -> None:
        """A write must be visible through every argument that shares its memory, so they become views of one input."""
        ranges = {}
        for name, array in self.inputs.items():
            description, start = describe_value(array), device.get_address(array)
            element_count = count_spanned_elements(description["shape"], description["strides"])
            ranges[name] = (start, start + element_count * array.itemsize)
        names = [written_name]
        for name in names:
            start, end = ranges[name]
            names += [other for other, (a, b) in ranges.items() if other not in names and max(a, start) < min(b, end)]
        if len(names) == 1:
            return
        names.sort(key=lambda name: ranges[name])
        arrays = [self.inputs.pop(name) for name in names]
        torch: Any = sys.modules.get("torch")
        is_mergeable = torch and all(torch.is_tensor(array) and array.dtype == arrays[0].dtype for array in arrays)
        if not is_mergeable or set(names) & set(self.requires_grad):
            raise UsageError(
                f"{' and '.join(names)} overlap in memory, and the control writes {written_name}. "
                "Pass their common base, and take the views inside the functions."
            )
        start, end, item_bytes = ranges[names[0]][0], max(ranges[name][1] for name in names), arrays[0].itemsize
        base_name = self.add_input("_".join(names), arrays[0].detach().as_strided(((end - start) // item_bytes,), (1,)))
        self._written_names = [*(name for name in self._written_names if name not in names), base_name]
        for _, leaf in self.leaves:
            if self._names_by_id.get(id(leaf)) in names:
                offset = (device.get_address(leaf) - start) // item_bytes
                self._names_by_id[id(leaf)] = base_name
                self._views_by_id[id(leaf)] = (leaf.shape, leaf.stride(), offset)

    def describe(self) -> dict[str, Any]:
        """A CaseDescription of src/service/compare-plan.ts."""
        inputs = [
            {"name": name, "role": "inout" if name in self._written_names else "in", **describe_value(array)}
            for name, array in self.inputs.items()
        ]
        return {
            "name": self.name,
            "params": self.params,
            "tensors": [*inputs, *({**output, "role": "out"} for output in self._outputs)],
            "other_shapes": self._other_shapes,
            "arguments": {
                label: self._names_by_id.get(id(leaf)) or _format_argument(leaf) for label, leaf in self.leaves
            },
            "requires_grad": self.requires_grad,
        }
