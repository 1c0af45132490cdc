"""Resets the buffers of PyTorch modules whose outputs depend on earlier calls, so that every call is the first."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ._storage import get_storage_id, get_version_counter
from ._trees import flatten_tree, map_tree
from ._views import copy_into

# A reset is timed with its call, so a larger buffer, such as a KV cache, is never reset.
MAX_BUFFER_BYTES = 2**20
# A difference that exceeds that of two identical calls by this factor is not caused by the order of atomics.
NOISE_FACTOR = 4
# For a scalar output, that order exceeds the factor in up to a quarter of the trials, so all of them must agree.
TRIAL_COUNT = 6
# Gives other inputs of the same signs. With 0.5, a call counter could cancel it.
INPUT_FACTOR = 0.7

# Calls an arm with these keyword arguments.
ArmFunction = Callable[[Mapping[str, Any]], Any]


def _read_bytes(tensor: Any) -> Any:
    return tensor.detach().flatten().contiguous().view(sys.modules["torch"].uint8)


def _is_resettable(buffer: Any) -> bool:
    torch = sys.modules["torch"]
    is_plain = type(buffer) is torch.Tensor and buffer.layout == torch.strided
    return is_plain and not (buffer.is_meta or buffer.is_quantized) and 0 < buffer.nbytes <= MAX_BUFFER_BYTES


def get_numeric_attributes(module: Any) -> dict[str, Any]:
    """They are restored with the buffers, which they may describe: a cached length, or a flag."""
    return {name: value for name, value in vars(module).items() if isinstance(value, (int, float))}


class BufferSnapshot:
    """The buffers and numeric attributes of `modules`."""

    def __init__(self, modules: Iterable[Any]) -> None:
        # Each is a module, with its buffers and its numeric attributes by name.
        self._modules: list[tuple[Any, dict[str, Any], dict[str, Any]]] = []
        # By identity: a buffer, its values and its version counter.
        self._entries: dict[int, tuple[Any, Any, int]] = {}
        # By device and dtype: the buffers that were written in place, and their values.
        self._written: dict[tuple[Any, Any], tuple[list[Any], list[Any]]] = {}
        for module in modules:
            # Batch and instance norms read their running statistics only in the mode that does not write them.
            if isinstance(module, sys.modules["torch"].nn.modules.batchnorm._NormBase):
                continue
            # A TorchScript module keeps its state in C++.
            if not isinstance(module._buffers, dict):
                continue
            buffers = {name: buffer for name, buffer in module._buffers.items() if buffer is not None}
            if not any(map(_is_resettable, buffers.values())):
                continue
            self._modules.append((module, buffers, get_numeric_attributes(module)))
            for buffer in filter(_is_resettable, buffers.values()):
                self._entries[id(buffer)] = (buffer, buffer.detach().clone(), get_version_counter(buffer))

    def find_writes(self) -> bool:
        """Whether a buffer has been written or replaced. A custom kernel does not increment the version counter."""
        for key, (buffer, values, version) in list(self._entries.items()):
            if buffer.shape != values.shape:
                continue
            if get_version_counter(buffer) != version or not _read_bytes(buffer).equal(_read_bytes(values)):
                destinations, sources = self._written.setdefault((buffer.device, buffer.dtype), ([], []))
                destinations.append(buffer.data)
                sources.append(values)
                del self._entries[key]
        return bool(self._written) or any(
            module._buffers.get(name) is not buffer
            for module, buffers, _ in self._modules
            for name, buffer in buffers.items()
        )

    def restore_buffers(self) -> None:
        """Undoes the writes that `find_writes` has found. It can be captured."""
        torch = sys.modules["torch"]
        for module, buffers, numbers in self._modules:
            module._buffers.update(buffers)
            vars(module).update(numbers)
        with torch.inference_mode():
            for destinations, sources in self._written.values():
                torch._foreach_copy_(destinations, sources)

    def finish_call(self, result: Any) -> Any:
        """Restores the buffers, and returns `result` with copies of any that it contains."""
        torch = sys.modules["torch"]
        storages = {get_storage_id(buffer) for buffers, _ in self._written.values() for buffer in buffers}

        def is_buffer(leaf: Any) -> bool:
            return torch.is_tensor(leaf) and leaf.layout == torch.strided and get_storage_id(leaf) in storages

        if any(map(is_buffer, flatten_tree(result).values())):
            result = map_tree(lambda _, leaf: leaf.clone() if is_buffer(leaf) else leaf, result)
        self.restore_buffers()
        return result


@contextmanager
def preserve_buffers(modules: Iterable[Any]) -> Iterator[None]:
    snapshot = BufferSnapshot(modules)
    try:
        yield
    finally:
        if snapshot.find_writes():
            snapshot.restore_buffers()


def _call_on_copies(function: ArmFunction, arguments: Mapping[str, Any], factor: float) -> list[Any]:
    """Multiplies the floating-point arguments by `factor`. Returns all that the call may have written."""
    torch = sys.modules["torch"]

    def copy_argument(value: Any) -> Any:
        if not torch.is_tensor(value):
            return value
        copy = torch.empty_strided(value.shape, value.stride(), dtype=value.dtype, device=value.device)
        copy_into(copy, value.detach() * factor if value.is_floating_point() and value.itemsize > 1 else value.detach())
        return copy

    copies = {name: copy_argument(value) for name, value in arguments.items()}
    leaves = [*flatten_tree(function(copies)).values(), *copies.values()]
    return [leaf.detach().clone() for leaf in leaves if torch.is_tensor(leaf)]


def _compute_distance(first: Any, second: Any) -> float:
    if first.shape != second.shape:
        return float("inf")
    if first.itemsize == 1 or not (first.is_floating_point() or first.is_complex()):
        return float((_read_bytes(first) != _read_bytes(second)).sum())
    return float((first - second).abs().nan_to_num(posinf=0).float().sum())


def _detect_dependence(snapshot: BufferSnapshot, function: ArmFunction, arguments: Mapping[str, Any]) -> bool:
    def run_calls(*factors: float) -> list[list[Any]]:
        outputs = [_call_on_copies(function, arguments, factor) for factor in factors]
        snapshot.find_writes()
        snapshot.restore_buffers()
        return outputs

    # The earlier call has the larger inputs, so that it also changes a running maximum.
    outputs = zip(*run_calls(INPUT_FACTOR), *run_calls(INPUT_FACTOR), *run_calls(1, INPUT_FACTOR), strict=False)
    # An output that equals the earlier call's is a cached result, which the audit reports as such.
    return any(
        _compute_distance(first, later) > NOISE_FACTOR * _compute_distance(first, repeated)
        and _compute_distance(earlier, later) > 0
        for first, repeated, earlier, later in outputs
    )


def depends_on_earlier_calls(snapshot: BufferSnapshot, function: ArmFunction, arguments: Mapping[str, Any]) -> bool:
    """Whether an earlier call on other inputs changes the outputs. The buffers start and end as in `snapshot`."""
    return all(_detect_dependence(snapshot, function, arguments) for _ in range(TRIAL_COUNT))
