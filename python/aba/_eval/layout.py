"""Converts between a problem's nested arguments and results, and the flat tensors of a plan.

A structure is pickled without its tensors, so it may hold any class of the problem's, such as a module. Only the
problem's process makes such a pickle.
"""

import base64
import io
import pickle
from collections.abc import Callable
from typing import Any, TypedDict

import torch

from .._binding import declare_parameters
from .._dtypes import get_dtype_name
from .._storage import get_storage_id
from .._trees import flatten_tree
from .problem import Function


class TensorDescription(TypedDict):
    name: str
    # An input is `in`, `inout`, `clobbered`, or `buffer`: uninitialised, and so allocated anew for each call.
    # An output is `out`, or `inout` if it is the input of the same name.
    role: str
    dtype: str
    torch_dtype: str
    shape: list[int]
    strides: list[int]


class CaseLayout(TypedDict):
    inputs: list[TensorDescription]
    outputs: list[TensorDescription]
    # Pickles, in Base64.
    arguments: str
    result: str


def split_structure(structure: Any) -> tuple[str, list[torch.Tensor]]:
    """The pickle of `structure`, and its distinct tensors."""
    tensors: dict[int, torch.Tensor] = {}

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            if not isinstance(value, torch.Tensor):
                return None
            tensors[id(value)] = value
            return list(tensors).index(id(value))

    stream = io.BytesIO()
    Pickler(stream).dump(structure)
    return base64.b64encode(stream.getvalue()).decode(), list(tensors.values())


def join_structure(pickled: str, tensors: list[torch.Tensor]) -> Any:
    unpickler = _Unpickler(io.BytesIO(base64.b64decode(pickled)))
    unpickler.tensors = tensors
    return unpickler.load()


class _Unpickler(pickle.Unpickler):
    tensors: list[torch.Tensor]

    def persistent_load(self, index: Any) -> torch.Tensor:
        return self.tensors[int(index)]


def to_stored(tensor: torch.Tensor) -> torch.Tensor:
    """A one-byte dtype that the harness lacks, such as packed fp4, is stored as uint8."""
    try:
        get_dtype_name(tensor.dtype)
    except TypeError:
        if tensor.dtype.itemsize != 1:
            raise
        return tensor.view(torch.uint8)
    return tensor


def from_stored(tensor: torch.Tensor, description: TensorDescription) -> torch.Tensor:
    is_packed = description["dtype"] == "uint8" and description["torch_dtype"] != "uint8"
    return tensor.view(getattr(torch, description["torch_dtype"])) if is_packed else tensor


def describe_tensor(name: str, role: str, tensor: torch.Tensor) -> TensorDescription:
    return {
        "name": name,
        "role": role,
        "dtype": get_dtype_name(to_stored(tensor).dtype),
        "torch_dtype": str(tensor.dtype).removeprefix("torch."),
        "shape": list(tensor.shape),
        "strides": list(tensor.stride()),
    }


def list_stored_inputs(layout: CaseLayout) -> list[TensorDescription]:
    return [description for description in layout["inputs"] if description["role"] != "buffer"]


def build_arguments(layout: CaseLayout, tensors: dict[str, torch.Tensor], device: torch.device) -> dict[str, Any]:
    def get_tensor(description: TensorDescription) -> torch.Tensor:
        if description["role"] != "buffer":
            return from_stored(tensors[description["name"]], description)
        dtype = getattr(torch, description["torch_dtype"])
        return torch.empty_strided(description["shape"], description["strides"], dtype=dtype, device=device)

    arguments: dict[str, Any] = join_structure(layout["arguments"], [get_tensor(item) for item in layout["inputs"]])
    return arguments


def build_result(layout: CaseLayout, tensors: dict[str, torch.Tensor]) -> Any:
    return join_structure(layout["result"], [from_stored(tensors[item["name"]], item) for item in layout["outputs"]])


def list_result_tensors(result: Any) -> list[torch.Tensor]:
    """A subclass could defer its work until it is read."""
    leaves = [leaf for leaf in flatten_tree(result).values() if leaf is not None]
    for leaf in leaves:
        if type(leaf) not in (torch.Tensor, torch.nn.Parameter):
            raise TypeError(f"it returned a value of type {type(leaf).__name__}; expected a plain torch.Tensor")
    return leaves


def _collect_outputs(layout: CaseLayout, result: Any, inputs: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    values = list_result_tensors(result)
    if len(values) != len(layout["outputs"]):
        raise TypeError(f"it returned {len(values)} tensor(s); the reference returns {len(layout['outputs'])}")
    input_storages = {get_storage_id(tensor) for tensor in inputs.values()}
    outputs = {}
    for description, value in zip(layout["outputs"], values, strict=True):
        name, shape = description["name"], description["shape"]
        if list(value.shape) != shape:
            raise TypeError(f"it returned the shape {list(value.shape)} for {name}; the reference returns {shape}")
        stored = to_stored(value)
        if description["role"] == "out":
            # The harness cannot poison an output that is part of an input.
            outputs[name] = stored.clone() if get_storage_id(stored) in input_storages else stored
        elif get_storage_id(stored) != get_storage_id(inputs[name]):
            inputs[name].copy_(stored)
    return outputs


def create_subject(function: Function, layout: CaseLayout, device: torch.device) -> Callable[..., Any]:
    """`function` as a subject of the Python host, which takes its inputs by name and returns its outputs by name."""

    def call_function(**inputs: torch.Tensor) -> dict[str, torch.Tensor]:
        with torch.no_grad():
            return _collect_outputs(layout, function(*build_arguments(layout, inputs, device).values()), inputs)

    return declare_parameters(call_function, [description["name"] for description in list_stored_inputs(layout)])
