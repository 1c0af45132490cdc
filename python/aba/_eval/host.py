"""The Python host of an evaluation, whose subjects come from a problem's adapter."""

import ctypes
from collections.abc import Callable
from typing import Any

import torch

from .._binding import FunctionBinding
from .._host import HarnessHost
from .problem import Function

# Below this, allocating a graph's memory again for each capture costs more time than the memory is worth.
MIN_RELEASED_BYTES = 2**32


class EvaluationHost(HarnessHost):
    def __init__(self, library: ctypes.CDLL, get_function: Callable[[str, str], Function]) -> None:
        """`get_function` takes a subject's path and entry."""
        super().__init__(library)
        self._get_function = get_function

    def _load_function(self, path: str, tree: str, entry: str) -> Function:
        self._subject_paths.add(path)
        return self._arm_states.load_file(path, tree, lambda: self._get_function(path, entry))

    def _list_modules(self, binding: FunctionBinding) -> list[Any]:
        """A solution's buffers are never reset, so one that depends on its earlier calls fails."""
        return []

    def _release_graphs(self) -> None:
        """The processes share one device, and none can make another's allocator free its cache."""
        super()._release_graphs()
        self._live_results.clear()
        if self._capture and torch.cuda.memory_reserved() - torch.cuda.memory_allocated() >= MIN_RELEASED_BYTES:
            self._capture.release_pool()
