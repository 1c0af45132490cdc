"""Converts between the values that user code sees and the real tensors that the harness stores.

src/numerics/views.ts defines the stored form.
"""

import ctypes
import math
from collections.abc import Collection, Sequence
from typing import Any

from ._abi import Tensor
from ._trees import match_outputs

# An output whose shape depends on the data has a second tensor, which holds that shape.
SHAPE_SUFFIX = ".shape"

# The type of each part of a number: a complex one has two.
SCALAR_TYPES: dict[bytes, Any] = {
    b"bool": ctypes.c_bool,
    b"int32": ctypes.c_int32,
    b"int64": ctypes.c_int64,
    b"fp32": ctypes.c_float,
    b"fp64": ctypes.c_double,
    b"complex64": ctypes.c_float,
    b"complex128": ctypes.c_double,
}


def encode_scalar(value: Any, tensor: Tensor) -> bytes:
    """A Python number as the one element of `tensor`."""
    message = f"it returned {value!r} for {tensor.get_name()}, which is {tensor.dtype.decode()} {tensor.get_shape()}"
    if tensor.dtype not in SCALAR_TYPES or math.prod(tensor.get_shape()) != 1:
        raise TypeError(message)
    parts = [value.real, value.imag] if tensor.dtype.startswith(b"complex") else [value]
    try:
        encoded = (SCALAR_TYPES[tensor.dtype] * len(parts))(*parts)
    except TypeError:
        raise TypeError(message) from None
    # ctypes wraps an integer that is out of range, and converts any number to a bool.
    if isinstance(encoded[0], int) and encoded[0] != value:
        raise TypeError(message)
    return bytes(encoded)


def check_variable_shape(tensor: Tensor, shape: list[int]) -> None:
    """`tensor` has the output's `max_shape`."""
    max_shape = tensor.get_shape()
    if len(shape) != len(max_shape) or any(size > limit for size, limit in zip(shape, max_shape, strict=True)):
        raise TypeError(f"it returned the shape {shape} for {tensor.get_name()}, whose max_shape is {max_shape}")


def convert_outputs(
    torch: Any, result: Any, tensors: Sequence[Tensor], device: Any, arguments: Collection[Any] = ()
) -> dict[str, Any]:
    """The outputs `tensors` of `result` as real PyTorch tensors, in their stored order. Precision is unchanged."""
    by_name = {tensor.get_name(): tensor for tensor in tensors}
    names = [name for name in by_name if not name.endswith(SHAPE_SUFFIX)]
    stored = {}
    for name, leaf in zip(names, match_outputs(result, names, arguments), strict=True):
        dtype = {float: torch.float64, complex: torch.complex128}.get(type(leaf))
        value = torch.as_tensor(leaf, dtype=dtype, device=device)
        if name + SHAPE_SUFFIX in by_name:
            check_variable_shape(by_name[name], list(value.shape))
            stored[name + SHAPE_SUFFIX] = torch.tensor(value.shape, device=device)
            padded = value.new_zeros(math.prod(by_name[name].get_shape()))
            padded[: value.numel()] = value.flatten()
            value = padded
        stored[name] = torch.view_as_real(value.resolve_conj()) if value.is_complex() else torch.atleast_1d(value)
    return stored


def copy_into(destination: Any, value: Any) -> None:
    """Like `destination.copy_(value)`, which rejects a broadcast destination. That takes index 0 of such an axis."""
    value = value.expand(destination.shape)
    for axis, (size, stride) in enumerate(zip(destination.shape, destination.stride(), strict=True)):
        if size > 1 and stride == 0:
            destination, value = destination.narrow(axis, 0, 1), value.narrow(axis, 0, 1)
    destination.copy_(value)
