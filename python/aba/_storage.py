"""Identifies the memory of a tensor, and detects writes to it."""

import sys
from collections.abc import Mapping
from typing import Any

from ._trees import is_torch_tensor


def get_storage_id(tensor: Any) -> int:
    """Of a PyTorch tensor. Not its address: a function that takes one cannot be promoted to FP64."""
    return int(tensor.untyped_storage()._cdata)


def _copy_bytes(array: Any) -> Any:
    """Bytes are compared, since NaN differs from itself and some dtypes have no comparison."""
    if not is_torch_tensor(array):
        return array.flatten().view("uint8")
    flat = array.detach().new_empty(array.numel())
    flat.view(array.shape).copy_(array.detach())
    return flat.view(sys.modules["torch"].uint8)


def get_version_counter(array: Any) -> int:
    """PyTorch counts in-place operations, including those that leave the values unchanged. Triton does not."""
    return int(array._version) if is_torch_tensor(array) and not array.is_inference() else 0


class WriteDetector:
    """Finds the arrays that are written after its creation. It holds a copy of each."""

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self._snapshots = {
            name: (array, get_version_counter(array), _copy_bytes(array)) for name, array in arrays.items()
        }

    def list_written(self) -> list[str]:
        return [
            name
            for name, (array, version, content) in self._snapshots.items()
            if get_version_counter(array) != version or bool((_copy_bytes(array) != content).any())
        ]
