"""Adapters that present the harness's memory to PyTorch or CuPy as their own tensors, and locate returned ones."""

import importlib
import os
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, Protocol

from ._abi import Tensor
from ._dtypes import FRAMEWORK_DTYPE_NAMES


def get_framework_dtype_name(tensor: Tensor) -> str:
    name: str = tensor.dtype.decode()
    return FRAMEWORK_DTYPE_NAMES.get(name, name)


def expose_bytes(tensor: Tensor) -> SimpleNamespace:
    """The tensor's storage as a flat array of bytes, since the CUDA array interface has no bf16 or fp8."""
    interface = {"shape": (tensor.bytes,), "typestr": "|u1", "data": (tensor.data, False), "version": 2}
    return SimpleNamespace(__cuda_array_interface__=interface)


def align_strides(tensor: Tensor, dtype_name: str, shape: list[int], strides: list[int]) -> list[int]:
    """The strides of a returned value, one for each axis of `tensor`. The two may differ in axes of size 1."""
    expected_dtype_name, expected_shape = get_framework_dtype_name(tensor), tensor.get_shape()
    axes = [(size, stride) for size, stride in zip(shape, strides, strict=True) if size != 1]
    if dtype_name != expected_dtype_name or [size for size, _ in axes] != [
        size for size in expected_shape if size != 1
    ]:
        raise TypeError(
            f"it returned {dtype_name} {shape} for {tensor.get_name()}, "
            f"which is declared as {expected_dtype_name} {expected_shape}"
        )
    return [1 if size == 1 else axes.pop(0)[1] for size in expected_shape]


class FrameworkAdapter(Protocol):
    # Whether PyTorch has to begin and end its captures.
    captures_through_torch: bool

    def set_stream(self, stream: int) -> None:
        """Makes the framework enqueue its work on this CUDA stream."""

    def wrap_tensor(self, tensor: Tensor) -> Any:
        """A framework tensor on the harness's memory."""

    def locate_output(self, value: Any, tensor: Tensor) -> tuple[int, list[int]]:
        """The address and the strides, in elements, of a value that a subject returned for `tensor`."""


class TorchAdapter:
    """Also serves Triton, whose kernels take PyTorch's tensors and run on its current stream."""

    device_type = "cuda"
    captures_through_torch = True

    def __init__(self) -> None:
        self.torch = importlib.import_module("torch")
        self.stream: int | None = None

    def set_stream(self, stream: int) -> None:
        if self.stream != stream:
            self.torch.cuda.set_stream(self.torch.cuda.ExternalStream(stream))
            self.stream = stream

    def wrap_tensor(self, tensor: Tensor) -> Any:
        result = self.torch.empty(
            0, dtype=getattr(self.torch, get_framework_dtype_name(tensor)), device=self.device_type
        )
        # Unlike the CUDA array interface, this makes no driver call, which each copy of each tensor would pay for.
        storage = self.torch._C._construct_storage_from_data_pointer(tensor.data, result.device, tensor.bytes)
        # Not a view: torch.compile would guard on the base, and autograd would track it.
        return result.set_(storage, 0, tensor.get_shape(), tensor.get_strides())

    def locate_output(self, value: Any, tensor: Tensor) -> tuple[int, list[int]]:
        is_tensor = isinstance(value, self.torch.Tensor)
        if not is_tensor or value.device.type != self.device_type:
            actual = f"a tensor on {value.device}" if is_tensor else f"a value of type {type(value).__name__}"
            raise TypeError(f"it returned {actual} for {tensor.get_name()}; expected a tensor on the GPU")
        dtype_name = str(value.dtype).removeprefix("torch.")
        if dtype_name.startswith("complex") and value.is_conj():
            raise TypeError(f"it returned a lazy conjugate for {tensor.get_name()}. Call resolve_conj() on it")
        return value.data_ptr(), align_strides(tensor, dtype_name, list(value.shape), list(value.stride()))


class CuPyAdapter:
    captures_through_torch = False

    def __init__(self) -> None:
        self.cupy = importlib.import_module("cupy")
        self.stream: Any = None
        # Under memcheck, which cannot see an overrun inside the memory pool.
        if os.environ.get("ABA_EXACT_ALLOCATIONS"):
            self.cupy.cuda.set_allocator(None)

    def set_stream(self, stream: int) -> None:
        if self.stream is None:
            self.stream = self.cupy.cuda.ExternalStream(stream).use()

    def wrap_tensor(self, tensor: Tensor) -> Any:
        dtype = self.cupy.dtype(get_framework_dtype_name(tensor))
        byte_strides = [stride * dtype.itemsize for stride in tensor.get_strides()]
        return self.cupy.ndarray(tensor.get_shape(), dtype, self.cupy.asarray(expose_bytes(tensor)).data, byte_strides)

    def locate_output(self, value: Any, tensor: Tensor) -> tuple[int, list[int]]:
        if not isinstance(value, self.cupy.ndarray):
            raise TypeError(
                f"it returned a value of type {type(value).__name__} for {tensor.get_name()}; expected a CuPy array"
            )
        strides = [stride // value.itemsize for stride in value.strides]
        return value.data.ptr, align_strides(tensor, value.dtype.name, list(value.shape), strides)


def create_adapter(function: Callable[..., Any]) -> FrameworkAdapter:
    """CuPy's for a function whose file imports it and not PyTorch; PyTorch's otherwise."""
    module = sys.modules.get(getattr(function, "__module__", ""))
    imported_names = {getattr(value, "__name__", None) for value in vars(module).values()} if module else set()
    return CuPyAdapter() if "cupy" in imported_names and "torch" not in imported_names else TorchAdapter()
