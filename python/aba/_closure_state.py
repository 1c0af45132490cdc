"""Restores the memory that arms write although it is no input: tensors that they close over, and parameters."""

import importlib
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from ._compare_case import CaseFunction
from ._reachability import ReachableObjects
from ._storage import get_storage_id, get_version_counter
from ._trees import flatten_tree

# By device type: the total size of the copies of memory that is probably read-only. Each takes a few milliseconds.
MAX_SPECULATIVE_BYTES = {"cuda": 2**30, "cpu": 2**24}
# All copies together leave the rest of a GPU's free memory to the measurement.
MAX_FREE_MEMORY_FRACTION = 1 / 3


def _find_storage_id(value: Any) -> int | None:
    """None unless `value` is a dense tensor with memory of its own."""
    torch = sys.modules["torch"]
    if type(value) not in (torch.Tensor, torch.nn.Parameter) or value.layout != torch.strided:
        return None
    return get_storage_id(value) if value.device.type in MAX_SPECULATIVE_BYTES else None


class _Storage:
    """Is copied as bytes, which works for any dtype and strides, and invalidates no autograd graph."""

    def __init__(self, tensor: Any) -> None:
        self._storage = tensor.untyped_storage()
        self.device = tensor.device
        self.size_bytes = self._storage.nbytes()
        # The reachable tensors that are views of it.
        self.tensors: list[Any] = []
        self.is_probably_written = False
        self.copy: Any = None

    def read_version(self) -> int:
        return sum(map(get_version_counter, self.tensors))

    def _view_bytes(self) -> Any:
        torch = sys.modules["torch"]
        return torch.empty(0, dtype=torch.uint8, device=self.device).set_(self._storage)

    def save_values(self) -> None:
        self.copy = self._view_bytes().clone()

    def restore_values(self) -> None:
        values = self._view_bytes()[: self.size_bytes]
        # Host memory may be a read-only mapping. On a GPU, a comparison takes longer than a copy.
        if len(values) == self.size_bytes and (values.is_cuda or not values.equal(self.copy)):
            values.copy_(self.copy)


def _create_write_monitor(on_write: Callable[[Any], None]) -> Any:
    """A dispatch mode that calls `on_write` with each argument of an operator, before the operator writes it."""
    base: Any = importlib.import_module("torch.utils._python_dispatch").TorchDispatchMode

    class WriteMonitor(base):  # type: ignore[misc]
        supports_higher_order_operators = True

        @classmethod
        def _should_skip_dynamo(cls) -> bool:
            """True keeps Dynamo from compiling this mode, but makes the first dispatch import it."""
            return "torch._dynamo" in sys.modules

        @classmethod
        def ignore_compile_internals(cls) -> bool:
            """False makes a compiled function run eagerly."""
            return True

        def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            kwargs = kwargs or {}
            schema = getattr(func, "_schema", None)
            for index, parameter in enumerate(schema.arguments if schema and schema.is_mutable else ()):
                if parameter.alias_info and parameter.alias_info.is_write:
                    argument = args[index] if index < len(args) else kwargs.get(parameter.name)
                    for leaf in flatten_tree(argument).values():
                        on_write(leaf)
            return func(*args, **kwargs)

    return WriteMonitor()


class ClosureSnapshot:
    """Copies what is small or probably written at once, and the rest when an operator is about to write it."""

    def __init__(self, reachable: Sequence[ReachableObjects]) -> None:
        arrays = {id(array): array for found in reachable for array in found.cupy_arrays}
        self._array_copies = [(array, array.copy()) for array in arrays.values()]
        self._storages: dict[int, _Storage] = {}
        tensors = {id(tensor): tensor for found in reachable for tensor in (*found.tensors, *found.optimized_tensors)}
        trained_ids = {id(tensor) for found in reachable for tensor in found.optimized_tensors}
        for tensor in tensors.values():
            gradient = tensor.grad if tensor.is_leaf else None
            is_weight = isinstance(tensor, sys.modules["torch"].nn.Parameter)
            is_trained = gradient is not None or id(tensor) in trained_ids
            self._add_tensor(tensor, is_trained or (tensor.is_cuda and not is_weight))
            self._add_tensor(gradient, True)
        self._save_storages(self._storages.values())
        self._initial_versions = self._read_versions()
        # By storage: how much of its version's increase is due to first calls of functions that were called again.
        self._initialization_counts = dict.fromkeys(self._storages, 0)

    def _add_tensor(self, tensor: Any, is_probably_written: bool) -> None:
        if (key := _find_storage_id(tensor)) is not None:
            storage = self._storages.get(key) or self._storages.setdefault(key, _Storage(tensor))
            storage.tensors.append(tensor)
            storage.is_probably_written |= is_probably_written

    @staticmethod
    def _save_storages(storages: Iterable[_Storage]) -> None:
        # By device.
        copied_bytes: dict[Any, int] = {}
        speculative_bytes: dict[Any, int] = {}
        available_bytes: dict[Any, float] = {}
        for storage in sorted(storages, key=lambda item: (not item.is_probably_written, item.size_bytes)):
            device = storage.device
            if device not in available_bytes:
                available_bytes[device] = _get_free_bytes(device) * MAX_FREE_MEMORY_FRACTION
            copied_bytes[device] = copied_bytes.get(device, 0) + storage.size_bytes
            if not storage.is_probably_written:
                speculative_bytes[device] = speculative_bytes.get(device, 0) + storage.size_bytes
            is_cheap = speculative_bytes.get(device, 0) <= MAX_SPECULATIVE_BYTES[device.type]
            if is_cheap and copied_bytes[device] <= available_bytes[device]:
                storage.save_values()

    def _read_versions(self) -> dict[int, int]:
        return {key: storage.read_version() for key, storage in self._storages.items()}

    def _save_before_write(self, value: Any) -> None:
        storage = self._storages.get(_find_storage_id(value) or 0)
        if storage and storage.copy is None:
            storage.save_values()

    def watch_function(self, function: CaseFunction) -> CaseFunction:
        """Observes the writes of the first call, which is never captured or timed."""
        if not self._storages:
            return function
        call_count = 0
        increments: dict[int, int] = {}

        def call_function(tensors: Mapping[str, Any]) -> Any:
            nonlocal call_count
            call_count += 1
            if call_count > 1:
                result = function(tensors)
                while increments:
                    key, increment = increments.popitem()
                    self._initialization_counts[key] += increment
                return result
            versions = self._read_versions()
            is_complete = all(storage.copy is not None for storage in self._storages.values())
            with nullcontext() if is_complete else _create_write_monitor(self._save_before_write):
                result = function(tensors)
            increments.update({key: version - versions[key] for key, version in self._read_versions().items()})
            return result

        return call_function

    def restore_values(self) -> None:
        """What only a first call wrote is kept: the function has recorded that it is initialised, and relies on it."""
        for array, values in self._array_copies:
            array[...] = values
        for key, storage in self._storages.items():
            write_count = storage.read_version() - self._initial_versions[key]
            if storage.copy is not None and not 0 < write_count == self._initialization_counts[key]:
                storage.restore_values()


def _get_free_bytes(device: Any) -> float:
    if device.type != "cuda":
        return float("inf")
    cuda = sys.modules["torch"].cuda
    return float(cuda.mem_get_info(device)[0] + cuda.memory_reserved(device) - cuda.memory_allocated(device))
