"""Calls a case's input function, and copies the tensors that it returns into the harness's input set."""

import random
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any

from ._abi import Call
from ._binding import select_arguments
from ._frameworks import FrameworkAdapter

# Above this, PyTorch's allocator returns the function's memory, which the harness's own allocations may need.
MAX_CACHED_BYTES = 2**28


def _seed_generators(seed: int) -> None:
    random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
    for name in ("numpy", "cupy"):
        if module := sys.modules.get(name):
            module.random.seed(seed % 2**32)


def _match_names(result: Any, names: list[str]) -> list[Any]:
    """The returned values in the order of `names`."""
    if isinstance(result, Mapping):
        if set(result) != set(names):
            raise TypeError(f"it returned {', '.join(map(str, result))}; expected {', '.join(names)}")
        return [result[name] for name in names]
    values = list(result) if isinstance(result, (tuple, list)) else [result]
    if len(values) != len(names):
        raise TypeError(f"it returned {len(values)} value(s) for {', '.join(names)}. Return each input with no `fill:`")
    return values


def _describe_array(array: Any) -> str:
    return f"{str(array.dtype).removeprefix('torch.')} {list(array.shape)}"


def _copy_value(name: str, value: Any, destination: Any, strides: list[int], convert: Callable[[Any], Any]) -> None:
    if not hasattr(value, "shape"):
        raise TypeError(f"it returned a value of type {type(value).__name__} for {name}; expected a tensor")
    value = convert(value)
    sizes, expected_sizes = ([size for size in array.shape if size != 1] for array in (value, destination))
    if value.dtype != destination.dtype or sizes != expected_sizes:
        raise TypeError(
            f"it returned {_describe_array(value)} for {name}, which is declared as {_describe_array(destination)}"
        )
    # A broadcast axis stores one element.
    stored = tuple(slice(1 if stride == 0 else None) for stride in strides[: destination.ndim])
    destination[stored] = value.reshape(destination.shape)[stored]


def fill_inputs(function: Callable[..., Any], adapter: FrameworkAdapter, call: Call, seed: int) -> None:
    """The tensors of `call` are the destinations. `function` takes the parameters of `call` and `seed`, by name."""
    framework: Any = adapter
    torch = getattr(framework, "torch", None)
    tensors = call.get_tensors()
    available = {"seed": seed, **call.get_params()}
    arguments = {name: available[name] for name in select_arguments(function, list(available))}
    adapter.set_stream(call.stream)
    destinations = [adapter.wrap_tensor(tensor) for tensor in tensors]
    _seed_generators(seed)
    with ExitStack() as stack:
        if torch:
            stack.enter_context(torch.device(framework.device_type))
        values = _match_names(function(**arguments), [tensor.get_name() for tensor in tensors])
    convert = (lambda value: torch.as_tensor(value).detach()) if torch else framework.cupy.asarray
    for tensor, destination in zip(tensors, destinations, strict=True):
        _copy_value(tensor.get_name(), values.pop(0), destination, tensor.get_strides(), convert)
    if torch and sum(tensor.bytes for tensor in tensors) > MAX_CACHED_BYTES:
        torch.cuda.empty_cache()
