"""Binds a Python callable to one case: which tensors and parameters it takes, and which outputs it returns."""

import inspect
import struct
import sys
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from ._abi import Call, Tensor
from ._frameworks import FrameworkAdapter
from ._module_buffers import BufferSnapshot
from ._trees import OutputDescription, describe_output, describe_outputs, is_array, match_outputs
from ._triton_kernels import is_triton_kernel
from ._views import SHAPE_SUFFIX, check_variable_shape, encode_scalar


class ReturnedOutput(NamedTuple):
    tensor_index: int
    # A tensor's address, or the bytes of a value on the host.
    location: int | bytes
    strides: list[int]


def select_arguments(
    function: Callable[..., Any], available_names: list[str], explicit_names: Collection[str] = ()
) -> list[str]:
    """The names among `available_names` that `function`, or its `forward` method, takes.

    `**kwargs` takes all but `explicit_names`.
    """
    parameters = inspect.signature(getattr(function, "forward", function)).parameters.values()
    named = {p.name: p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    missing_names = [name for name, p in named.items() if p.default is p.empty and name not in available_names]
    if missing_names:
        raise TypeError(f"it takes {', '.join(missing_names)}, but the case offers only: {', '.join(available_names)}")
    takes_any_keyword = any(p.kind is p.VAR_KEYWORD for p in parameters)
    return [name for name in available_names if name in named or (takes_any_keyword and name not in explicit_names)]


def declare_parameters(function: Callable[..., Any], names: Iterable[str]) -> Callable[..., Any]:
    """Sets the signature of `function`, so that `select_arguments` selects exactly `names`."""
    parameters = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in names]
    vars(function)["__signature__"] = inspect.Signature(parameters)
    return function


def check_entry(function: Callable[..., Any], entry: str) -> None:
    """Raises for a callable that cannot be a subject."""
    if isinstance(function, type):
        raise TypeError(f"{entry} is a class. Name an instance, or a `setup:` function that returns one")
    if is_triton_kernel(function):
        raise TypeError(f"{entry} is a Triton kernel. Name a function that launches it, as {entry}[grid](...)")


def remove_recompile_limit() -> None:
    """Many arms may share one function, and past its limit torch.compile would silently fall back to eager."""
    if dynamo := sys.modules.get("torch._dynamo"):
        dynamo.config.cache_size_limit = dynamo.config.accumulated_cache_size_limit = sys.maxsize


class FunctionBinding:
    """One callable, ready for one case."""

    def __init__(self, function: Callable[..., Any], adapter: FrameworkAdapter, call: Call, is_factory: bool) -> None:
        self.adapter = adapter
        self.captures_through_torch = adapter.captures_through_torch
        # None for another framework.
        self.torch_device_type: str | None = getattr(adapter, "device_type", None)
        # None until its first call.
        self.draws_random_numbers: bool | None = None
        self.is_first_call = True
        # What each call restores. None unless its outputs depend on buffers that earlier calls wrote.
        self.buffer_snapshot: BufferSnapshot | None = None
        self.launch_count = 0
        # The Triton kernels of its second launch. The first may also run an autotuner's other configurations.
        self.triton_kernels: list[Any] = []
        adapter.set_stream(call.stream)
        params = call.get_params()
        if is_factory:
            function = function(**{name: params[name] for name in select_arguments(function, list(params))})
        self.function = function
        remove_recompile_limit()
        tensors = call.get_tensors()
        indices = {tensor.get_name(): index for index, tensor in enumerate(tensors)}
        # By the name of an output whose shape depends on the data, which can only be returned.
        self._shape_indices = {
            name: indices.pop(name + SHAPE_SUFFIX) for name in list(indices) if name + SHAPE_SUFFIX in indices
        }
        offered_names = [name for name in indices if name not in self._shape_indices]
        inferred_names = [name for name, index in indices.items() if tensors[index].is_inferred]
        argument_names = select_arguments(function, [*offered_names, *params], inferred_names)
        self._params = {name: value for name, value in params.items() if name in argument_names}
        self._argument_indices = {name: index for name, index in indices.items() if name in argument_names}
        # An output that the callable does not take is one that it returns.
        self._returned_indices = {
            name: index for name, index in indices.items() if tensors[index].is_output and name not in argument_names
        }
        self._returned_names = list(self._returned_indices)
        # By tensor index and address.
        self._wrapped_tensors: dict[tuple[int, int], Any] = {}

    @property
    def returns_outputs(self) -> bool:
        return bool(self._returned_indices)

    def get_arguments(self, call: Call) -> dict[str, Any]:
        self.adapter.set_stream(call.stream)
        arguments: dict[str, Any] = dict(self._params)
        for name, index in self._argument_indices.items():
            tensor = call.tensors[index]
            if (index, tensor.data) not in self._wrapped_tensors:
                self._wrapped_tensors[index, tensor.data] = self.adapter.wrap_tensor(tensor)
            arguments[name] = self._wrapped_tensors[index, tensor.data]
        return arguments

    def check_returned(self, names: list[str]) -> None:
        """Raises if the callable takes one of these outputs, which have no shape yet."""
        if taken_names := [name for name in names if name not in self._returned_indices]:
            raise TypeError(f"it takes {', '.join(taken_names)}. Return an output that has no `shape:`, or declare one")

    def describe_result(self, result: Any, names: list[str]) -> list[OutputDescription]:
        """The outputs `names` of `result`. Without names, all of its tensors and numbers."""
        arguments = self._wrapped_tensors.values()
        if not names:
            return describe_outputs(result, arguments)
        values = dict(zip(self._returned_names, match_outputs(result, self._returned_names, arguments), strict=True))
        return [describe_output(name, values[name]) for name in names]

    def locate_outputs(self, result: Any, call: Call) -> list[ReturnedOutput]:
        """Where the outputs in `result` are, so that the harness reads them without a copy."""
        values = match_outputs(result, self._returned_names, self._wrapped_tensors.values())
        outputs = []
        for (name, index), value in zip(self._returned_indices.items(), values, strict=True):
            tensor = call.tensors[index]
            if isinstance(value, (int, float, complex)):
                outputs.append(ReturnedOutput(index, encode_scalar(value, tensor), []))
                continue
            if name in self._shape_indices and is_array(value):
                shape = list(value.shape)
                check_variable_shape(tensor, shape)
                outputs.append(ReturnedOutput(self._shape_indices[name], struct.pack(f"{len(shape)}q", *shape), []))
                tensor = Tensor.from_buffer_copy(tensor)
                tensor.shape[: len(shape)] = shape
            outputs.append(ReturnedOutput(index, *self.adapter.locate_output(value, tensor)))
        return outputs
