"""`backward=True`: each call runs the forward pass, then computes the gradients, and both are validated."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ._compare_case import CaseFunction, LiveCase
from ._compare_device import Device
from ._errors import UsageError
from ._reachability import ReachableObjects
from ._storage import get_storage_id
from ._trees import flatten_tree

_GRADIENT_SEED = 0


def name_parameters(functions: Sequence[Callable[..., Any]]) -> list[dict[str, Any]]:
    """The parameters that each function uses. Equal names mean the same tensor, or the same name in a module."""
    names_by_id: dict[int, str] = {}
    for function in functions:
        if isinstance(function, sys.modules["torch"].nn.Module):
            for name, parameter in function.named_parameters():
                names_by_id.setdefault(id(parameter), name.replace("_orig_mod.", "").replace(".", "_"))
    return [
        {
            names_by_id.setdefault(id(parameter), f"parameter{len(names_by_id)}"): parameter
            for parameter in ReachableObjects(function).tensors
            if parameter.requires_grad and parameter.is_leaf
        }
        for function in functions
    ]


class BackwardPass:
    def __init__(self, case: LiveCase, device: Device, control: CaseFunction, parameters: list[dict[str, Any]]) -> None:
        """Runs the control's forward pass, and adds a random gradient of each output to the case's inputs."""
        torch = self._torch = sys.modules["torch"]
        self._case = case
        if not case.requires_grad and not parameters[0]:
            case.requires_grad += [name for name, array in case.inputs.items() if array.is_floating_point()]
        # A parameter that not every arm has is differentiated and timed, but not validated.
        self._shared_names = [
            name
            for name, parameter in parameters[0].items()
            if all(name in others and others[name].shape == parameter.shape for others in parameters)
        ]
        with torch.enable_grad():
            outputs = self._list_tensors(control(case.clone_inputs(device)))
        # By the index of an output.
        self._gradient_names: dict[int, str] = {}
        for index, output in enumerate(outputs):
            if output.requires_grad:
                generator = torch.Generator(output.device).manual_seed(_GRADIENT_SEED + index)
                gradient = torch.empty_like(output).normal_(generator=generator)
                self._gradient_names[index] = case.add_input("grad_output", gradient)
        if not self._gradient_names:
            raise UsageError("backward is True, but no output of the control requires a gradient. Check requires_grad.")

    def _list_tensors(self, result: Any) -> list[Any]:
        return [leaf for leaf in flatten_tree(result, "result").values() if self._torch.is_tensor(leaf)]

    def bind_function(self, forward: CaseFunction, parameters: dict[str, Any]) -> CaseFunction:
        torch = self._torch
        input_names = self._case.requires_grad
        names = [*input_names, *(f"module_{name}" for name in parameters)]
        returned_names = [*input_names, *(f"module_{name}" for name in self._shared_names)]

        def call_function(tensors: Mapping[str, Any]) -> Any:
            output_gradients = [tensors[name] for name in self._gradient_names.values()]
            # On this thread, so that the pass is part of the same capture. No `.grad` is touched.
            with torch.enable_grad(), torch.autograd.set_multithreading_enabled(False):
                outputs = self._list_tensors(forward(tensors))
                gradients = torch.autograd.grad(
                    [outputs[index] for index in self._gradient_names],
                    [*(tensors[name] for name in input_names), *parameters.values()],
                    output_gradients,
                    materialize_grads=True,
                )
            gradients_by_name = dict(zip(names, gradients, strict=True))
            result = {f"output_{index}": output.detach() for index, output in enumerate(outputs)}
            input_storages = {get_storage_id(gradient) for gradient in output_gradients}
            for name in returned_names:
                gradient = gradients_by_name[name]
                # An addition passes its gradient through. `backward()` would copy it too.
                is_input = get_storage_id(gradient) in input_storages
                result[f"grad_{name}"] = gradient.clone() if is_input else gradient
            return result

        return call_function
