"""Computes expected values with a PyTorch function, in the widest precision that it allows."""

import sys
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

from ._abi import Call
from ._binding import FunctionBinding
from ._frameworks import TorchAdapter
from ._reference_promotion import NotPromotable, Promotion
from ._trees import map_tree
from ._views import SHAPE_SUFFIX, convert_outputs

# `native` runs the function as it is.
PROMOTED_DTYPE_NAMES = {"fp64": "float64", "fp32": "float32"}
# Below this, returning cached blocks to the driver costs more time than the memory is worth.
MIN_RELEASED_BYTES = 2**30


def _store_output(name: str, value: Any, destination: Any) -> None:
    if value.squeeze().shape != destination.squeeze().shape:
        raise TypeError(f"it returned the shape {list(value.shape)} for {name}; expected {list(destination.shape)}")
    destination.copy_(value.detach().reshape(destination.shape))


def _evaluate_function(binding: FunctionBinding, call: Call, destinations: Mapping[str, Any], precision: str) -> None:
    torch = sys.modules["torch"]
    dtype_name = PROMOTED_DTYPE_NAMES.get(precision)
    promotion = Promotion(torch, getattr(torch, dtype_name)) if dtype_name else None
    promote: Callable[[Any], Any] = promotion.promote_value if promotion else lambda value: value
    arguments = {name: promote(value) for name, value in binding.get_arguments(call).items()}
    with promotion.activate_modes() if promotion else nullcontext():
        result = binding.function(**arguments)

    # An empty output has no destination, but keeps its position in the result.
    outputs = [tensor for tensor in call.get_tensors() if tensor.is_output or tensor.get_name() in destinations]
    # As for an arm, an `out` tensor that it does not take is one that it returns.
    returned = [
        tensor
        for tensor in outputs
        if tensor.get_name().endswith(SHAPE_SUFFIX) or (tensor.is_output and tensor.get_name() not in arguments)
    ]
    written = [tensor for tensor in outputs if tensor not in returned]
    device = next(iter(destinations.values())).device
    values: dict[str, Any] = {}
    if returned:
        result = map_tree(lambda _, leaf: promote(leaf), result)
        values |= convert_outputs(torch, result, returned, device, list(arguments.values()))
    for tensor in written:
        name = tensor.get_name()
        value = arguments[name] if name in arguments else binding.adapter.wrap_tensor(tensor)
        values |= convert_outputs(torch, value, [tensor], device)
    for name, destination in destinations.items():
        _store_output(name, values[name], destination)


def compute_reference(binding: FunctionBinding, call: Call, expected: Call, precision: str) -> str | None:
    """Writes the tensors of `expected`. Returns the reason that the function cannot be promoted to `precision`."""
    if not isinstance(binding.adapter, TorchAdapter):
        if precision in PROMOTED_DTYPE_NAMES:
            return "it is not a PyTorch function"
        raise TypeError("its file imports CuPy, but `framework: torch` needs a PyTorch function")
    destinations = {tensor.get_name(): binding.adapter.wrap_tensor(tensor) for tensor in expected.get_tensors()}
    try:
        _evaluate_function(binding, call, destinations, precision)
    except (NotPromotable, Exception) as error:
        if precision not in PROMOTED_DTYPE_NAMES:
            raise
        return f"{type(error).__name__}: {error}"
    return None


def release_cached_memory() -> None:
    """A promoted call leaves large blocks in PyTorch's cache, which neither graphs nor the harness can use."""
    torch = sys.modules.get("torch")
    if not torch or not torch.cuda.is_initialized():
        return
    if torch.cuda.memory_reserved() - torch.cuda.memory_allocated() >= MIN_RELEASED_BYTES:
        torch.cuda.empty_cache()
