"""Keeps the user's process as `aba.compare` found it: its tensors, generators and compiler state."""

import random
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from types import CodeType
from typing import Any

from ._module_buffers import get_numeric_attributes
from ._storage import get_storage_id
from ._trees import flatten_tree
from ._views import copy_into


def _copy_tensors(tensors: Iterable[Any]) -> list[tuple[Any, Any]]:
    """Each tensor with a copy of its values."""
    return [
        (tensor, tensor.detach().clone())
        for tensor in tensors
        if tensor is not None and tensor.layout == sys.modules["torch"].strided
    ]


def _restore_tensors(copies: list[tuple[Any, Any]]) -> None:
    # The earliest copy of a tensor is written last.
    for tensor, values in reversed(copies):
        # Through `data`, the write does not invalidate an autograd graph that saved the tensor.
        with sys.modules["torch"].inference_mode(tensor.is_inference()):
            copy_into(tensor.data, values)


class TensorSnapshot:
    """The values of the user's PyTorch tensors that a measurement changes, although they are no inputs."""

    def __init__(self, modules: Iterable[Any], reachable_tensors: Sequence[Any]) -> None:
        """Records the buffers of `modules`, such as a batch norm's running statistics."""
        self._buffers_by_module = {module: dict(module._buffers.items()) for module in modules}
        self.modules = list(self._buffers_by_module)
        self._reachable_tensors = reachable_tensors
        self._numbers_by_module = {module: get_numeric_attributes(module) for module in self.modules if module._buffers}
        self._buffer_copies = _copy_tensors(item for module in self.modules for item in module._buffers.values())
        self._returned_copies: list[tuple[Any, Any]] = []

    def add_returned_tensors(self, result: Any) -> None:
        """The audit poisons what an arm returns, which may be a weight or a cached value of the user's."""
        if not self._reachable_tensors:
            return
        torch = sys.modules["torch"]
        storages = {get_storage_id(item) for item in self._reachable_tensors if item.layout == torch.strided}
        for leaf in flatten_tree(result).values():
            if torch.is_tensor(leaf) and get_storage_id(leaf) in storages:
                self._returned_copies += _copy_tensors([leaf])

    def restore_returned_tensors(self) -> None:
        _restore_tensors(self._returned_copies)

    def restore_values(self) -> None:
        """An arm then rebuilds any cache in its modules, which it must not do in a capture."""
        for module, numbers in self._numbers_by_module.items():
            # A TorchScript module's `_buffers` has no `update`.
            for name, buffer in self._buffers_by_module[module].items():
                module._buffers[name] = buffer
            vars(module).update(numbers)
        _restore_tensors([*self._buffer_copies, *self._returned_copies])


@contextmanager
def preserve_host_state() -> Iterator[None]:
    """Restores the CPU's random number generators."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        if numpy_random := sys.modules.get("numpy.random"):
            stack.callback(numpy_random.set_state, numpy_random.get_state(legacy=False))
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
        yield


def clear_autocast_cache() -> None:
    """Autocast would reuse its cast of a tensor after the harness has refilled that tensor."""
    if torch := sys.modules.get("torch"):
        torch.clear_autocast_cache()


def is_profiler_active() -> bool:
    torch = sys.modules.get("torch")
    return bool(torch and torch.autograd.profiler._is_profiler_enabled)


def has_dynamic_shapes(codes: Iterable[CodeType]) -> bool:
    """Whether torch.compile has seen one of these functions with several sizes, and so compiled it for any size."""
    profile: Any = sys.modules.get("torch._dynamo.pgo")
    locations = {(code.co_filename, code.co_firstlineno) for code in codes}
    return any(
        isinstance(entry.size, tuple) and profile.auto_dynamic in entry.size
        for code_id, state in (getattr(profile, "_CODE_STATE", None) or {}).items()
        if (code_id.filename, code_id.firstlineno) in locations
        for entry in state.automatic_dynamic.values()
    )
