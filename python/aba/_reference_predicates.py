"""Evaluates a PyTorch predicate on the GPU, and defines those that aba ships for indices with ties."""

import math
import sys
from collections.abc import Callable
from typing import Any

from ._abi import Call
from ._binding import select_arguments
from ._frameworks import FrameworkAdapter
from ._views import SHAPE_SUFFIX

# By name: the defaults of `largest`. src/experiment/oracle.ts lists the same names.
SELECTS_LARGEST = {"topk": True, "argmax": True, "argmin": False, "sort": False}


def check_selection(keys: Any, indices: Any, values: Any, dim: int, largest: bool, is_sorted: bool) -> str | None:
    """Why `indices` are not those of the largest or smallest keys along `dim`. Equal keys are interchangeable."""
    torch = sys.modules["torch"]
    if indices.dim() < keys.dim():
        indices = indices.unsqueeze(dim)
    indices = indices.long()
    size = keys.shape[dim]
    if out_of_range_count := int(((indices < 0) | (indices >= size)).sum()):
        return f"{out_of_range_count} indices are outside [0, {size})"
    if repeated_count := int((indices.sort(dim).values.diff(dim=dim) == 0).sum()):
        return f"{repeated_count} indices are repeated"

    def count_differences(actual: Any, expected: Any) -> int:
        return int(((actual != expected) & ~(actual.isnan() & expected.isnan())).sum())

    selected = keys.gather(dim, indices)
    if values is not None and (count := count_differences(values.reshape(selected.shape), selected)):
        return f"{count} values differ from the keys at their indices"
    ordered = selected if is_sorted else selected.sort(dim, descending=largest).values
    if count := count_differences(ordered, torch.topk(keys, indices.shape[dim], dim, largest).values):
        return f"{count} indices select other keys than the {'largest' if largest else 'smallest'}, in order"
    return None


def _wrap_tensors(adapter: FrameworkAdapter, call: Call) -> dict[str, Any]:
    adapter.set_stream(call.stream)
    tensors = {tensor.get_name(): adapter.wrap_tensor(tensor) for tensor in call.get_tensors()}
    for name in [name for name in tensors if name + SHAPE_SUFFIX in tensors]:
        shape = tensors.pop(name + SHAPE_SUFFIX).tolist()
        tensors[name] = tensors[name].flatten()[: math.prod(shape)].reshape(shape)
    return tensors


def evaluate_shipped_predicate(name: str, adapter: FrameworkAdapter, call: Call) -> str | None:
    """The call's parameters are the predicate's options, and the names of its `keys`, `indices` and `values`."""
    tensors, params = _wrap_tensors(adapter, call), call.get_params()
    keys, indices, values = (tensors.get(str(params.get(role, ""))) for role in ("keys", "indices", "values"))
    largest = bool(params.get("largest", SELECTS_LARGEST[name]))
    return check_selection(keys, indices, values, int(params.get("dim", -1)), largest, bool(params.get("sorted", 1)))


def evaluate_predicate(function: Callable[..., Any], adapter: FrameworkAdapter, call: Call) -> str | None:
    """The reason that `function` rejects the outputs in `call`, or None."""
    available = _wrap_tensors(adapter, call) | call.get_params()
    try:
        result = function(**{name: available[name] for name in select_arguments(function, list(available))})
    except AssertionError as error:
        return " ".join(str(error).split()) or "an assertion failed"
    if isinstance(result, str):
        return result or "it returned an empty string"
    if isinstance(result, bool):
        return None if result else "it returned False"
    if str(getattr(result, "dtype", "")).endswith("bool"):
        false_count = int((~result).sum())
        return f"it returned False for {false_count} element(s)" if false_count else None
    raise TypeError(
        "a predicate returns True, a bool tensor, or a string that describes the error, "
        f"but this one returned a value of type {type(result).__name__}"
    )
