"""The operations of `aba.compare` on the user's GPU, for PyTorch and for CuPy."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, Protocol

from ._errors import NoGpuError, UsageError
from ._frameworks import CuPyAdapter, FrameworkAdapter, TorchAdapter
from ._views import copy_into


class Device(Protocol):
    index: int

    def get_arch(self) -> str:
        """Such as "sm_90"."""

    def create_adapter(self) -> FrameworkAdapter: ...

    def holds_array(self, value: Any) -> bool:
        """Whether `value` is one of the framework's arrays, on this device."""

    def get_address(self, array: Any) -> int: ...

    def clone_array(self, array: Any) -> Any: ...

    def copy_array(self, destination: Any, source: Any) -> None: ...

    def get_reserved_bytes(self) -> int:
        """What PyTorch's allocator holds."""

    def release_cached_memory(self) -> None:
        """Returns the framework's free blocks to the driver, from which the harness allocates."""

    def synchronize(self) -> None: ...

    def activate(self) -> AbstractContextManager[None]:
        """Makes the device current. Afterwards the current device, stream and generator state are as before."""


def count_spanned_elements(shape: Sequence[int], strides: Sequence[int]) -> int:
    return 0 if 0 in shape else 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))


class TorchDevice:
    def __init__(self, index: int) -> None:
        self.torch: Any = sys.modules["torch"]
        self.index = index

    def get_arch(self) -> str:
        return "sm_{}{}".format(*self.torch.cuda.get_device_capability(self.index))

    def create_adapter(self) -> FrameworkAdapter:
        return TorchAdapter()

    def holds_array(self, value: Any) -> bool:
        return isinstance(value, self.torch.Tensor) and value.is_cuda

    def get_address(self, array: Any) -> int:
        return int(array.data_ptr())

    def clone_array(self, array: Any) -> Any:
        """With the same strides. Like the harness's tensors it is no view, so torch.compile compiles once for both."""
        shape, strides = array.shape, array.stride()
        flat = array.detach().as_strided((count_spanned_elements(shape, strides),), (1,)).clone()
        return flat.new_empty(0).set_(flat.untyped_storage(), 0, shape, strides)

    def copy_array(self, destination: Any, source: Any) -> None:
        copy_into(destination, source.detach())

    def get_reserved_bytes(self) -> int:
        return int(self.torch.cuda.memory_stats_as_nested_dict(self.index)["reserved_bytes"]["all"]["current"])

    def release_cached_memory(self) -> None:
        self.torch.cuda.empty_cache()

    def synchronize(self) -> None:
        self.torch.cuda.synchronize(self.index)

    @contextmanager
    def activate(self) -> Iterator[None]:
        cuda = self.torch.cuda
        with cuda.device(self.index), ExitStack() as stack:
            if cuda.is_current_stream_capturing():
                raise UsageError("aba.compare was called during a CUDA graph capture. Call it outside the capture.")
            # The harness's stream does not wait for the user's. This also makes the context current for the harness.
            self.synchronize()
            stack.callback(cuda.set_stream, cuda.current_stream())
            generator = cuda.default_generators[self.index]
            stack.callback(generator.set_state, generator.get_state())
            yield


class CuPyDevice:
    def __init__(self, index: int) -> None:
        self.cupy: Any = sys.modules["cupy"]
        self.index = index

    def get_arch(self) -> str:
        return f"sm_{self.cupy.cuda.Device(self.index).compute_capability}"

    def create_adapter(self) -> FrameworkAdapter:
        return CuPyAdapter()

    def holds_array(self, value: Any) -> bool:
        return isinstance(value, self.cupy.ndarray)

    def get_address(self, array: Any) -> int:
        return int(array.data.ptr)

    def clone_array(self, array: Any) -> Any:
        return array.copy(order="K")

    def copy_array(self, destination: Any, source: Any) -> None:
        destination[...] = source

    def get_reserved_bytes(self) -> int:
        return 0

    def release_cached_memory(self) -> None:
        self.cupy.get_default_memory_pool().free_all_blocks()

    def synchronize(self) -> None:
        self.cupy.cuda.Device(self.index).synchronize()

    @contextmanager
    def activate(self) -> Iterator[None]:
        with self.cupy.cuda.Device(self.index), ExitStack() as stack:
            self.synchronize()
            stack.callback(self.cupy.cuda.get_current_stream().use)
            yield


def find_device(values: Sequence[Any]) -> Device:
    """The device of the GPU arrays among `values`, or the current one if there are none."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    tensors = [value for value in values if torch and isinstance(value, torch.Tensor)]
    torch_indices = {tensor.device.index for tensor in tensors if tensor.is_cuda}
    cupy_indices = {value.device.id for value in values if cupy and isinstance(value, cupy.ndarray)}
    if torch_indices and cupy_indices:
        raise UsageError("inputs has both PyTorch tensors and CuPy arrays. Convert them to one of the two.")
    if len(indices := torch_indices | cupy_indices) > 1:
        raise UsageError(f"inputs has arrays on the GPUs {sorted(indices)}. Move them to one GPU.")
    if indices:
        return (TorchDevice if torch_indices else CuPyDevice)(indices.pop())
    if torch and torch.cuda.is_available():
        if tensors:
            raise UsageError("every tensor in inputs is on the CPU. Move them to the GPU, as with x.cuda().")
        return TorchDevice(torch.cuda.current_device())
    if cupy and cupy.cuda.is_available():
        return CuPyDevice(cupy.cuda.get_device_id())
    raise NoGpuError(
        "aba.compare needs an NVIDIA GPU, and neither PyTorch nor CuPy is imported and finds one. "
        "Check nvidia-smi and torch.cuda.is_available()."
    )
