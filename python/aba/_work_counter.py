"""Counts a call's FLOPs, and the bytes that it reads, from the PyTorch operators that it dispatches.

FlopCounterMode is not used: it imports Dynamo and Triton, which takes seconds, and counts causal attention in full.
"""

import importlib
import re
from collections import Counter
from typing import Any

from ._dtypes import get_dtype_name

# By operator: the index of the left operand, whose last axis is summed over.
LEFT_OPERAND_INDICES = {
    **dict.fromkeys(("mm", "bmm", "mv", "dot", "_int_mm", "_scaled_mm", "_scaled_mm_v2"), 0),
    **dict.fromkeys(("addmm", "addmm_", "baddbmm", "baddbmm_", "addmv", "addmv_", "_addmm_activation"), 1),
}
# Of an operator that has no formula here and may dominate, so that a total without it would mislead.
UNCOUNTED_NAME = re.compile(
    r"mm(_|$)|matmul|(^|_)q?linear|conv(?!ert)|attention|transformer|rnn|lstm|gru|fft|linalg(?!_vector)"
)
# These read about as much of their first argument as they return.
GATHER_NAMES = ("embedding", "index", "index_select", "gather", "take")
METADATA_NAME = re.compile(r"^new_|_like$|^sym_|^is_|^record_stream$")


def count_attention_flops(arguments: dict[str, Any]) -> int:
    query, key, value = arguments["query"], arguments["key"], arguments["value"]
    query_count, key_count = query.shape[-2], key.shape[-2]
    score_count = query_count * key_count
    if arguments.get("is_causal"):
        diagonal_length = min(query_count, key_count)
        score_count = diagonal_length * (diagonal_length + 1) // 2 + (query_count - diagonal_length) * key_count
    return int(2 * query.shape[:-2].numel() * score_count * (query.shape[-1] + value.shape[-1]))


def count_convolution_flops(arguments: dict[str, Any], output: Any) -> int:
    positions = arguments["input"] if arguments["transposed"] else output
    return int(2 * positions.numel() * arguments["weight"].shape[1:].numel())


def count_flops(name: str, arguments: dict[str, Any], result: Any) -> tuple[int, Any] | None:
    """An operator's FLOPs and the dtype of its operands, or None if it has no formula."""
    if name in LEFT_OPERAND_INDICES:
        left = list(arguments.values())[LEFT_OPERAND_INDICES[name]]
        return 2 * result.numel() * left.shape[-1], left.dtype
    if name in ("convolution", "_convolution"):
        return count_convolution_flops(arguments, result), arguments["input"].dtype
    if name == "convolution_backward":
        gradient_count = sum(arguments["output_mask"][:2])
        return gradient_count * count_convolution_flops(arguments, arguments["grad_output"]), arguments["input"].dtype
    if name.startswith("_scaled_dot_product_"):
        # The backward pass has five matrix products, and the forward pass two.
        product_count = 5 if name.endswith("_backward") else 2
        return product_count * count_attention_flops(arguments) // 2, arguments["query"].dtype
    return None


def _create_dispatch_mode(counter: "WorkCounter") -> Any:
    base: Any = importlib.import_module("torch.utils._python_dispatch").TorchDispatchMode

    class DispatchMode(base):  # type: ignore[misc]
        @classmethod
        def _should_skip_dynamo(cls) -> bool:
            """True makes the first dispatch import Dynamo."""
            return False

        def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            return counter.dispatch_operator(func, args, kwargs or {})

    return DispatchMode()


class WorkCounter:
    """Sees no kernel that bypasses the dispatcher, such as a Triton kernel that is launched directly."""

    def __init__(self, torch: Any, device_type: str) -> None:
        self.dispatch_mode = _create_dispatch_mode(self)
        self._torch = torch
        self._device_type = device_type
        self._flops_by_dtype: Counter[Any] = Counter()
        self._has_uncounted_operator = False
        # By storage address. Only storages that existed before the call have sizes.
        self._created_addresses: set[int] = set()
        self._storage_bytes: dict[int, int] = {}
        self._operand_bytes: dict[int, dict[int, int]] = {}
        self._gathered_bytes: Counter[int] = Counter()

    def dispatch_operator(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        # In inference mode, composite operators such as `linear` arrive undecomposed.
        with self.dispatch_mode:
            if func.namespace == "aten" and (result := func.decompose(*args, **kwargs)) is not NotImplemented:
                return result
        result = func(*args, **kwargs)
        name = func.overloadpacket.__name__
        if func.namespace not in ("aten", "prim", "profiler"):
            self._has_uncounted_operator = True
        else:
            self._record_flops(func, name, args, kwargs, result)
        if not func.is_view and not METADATA_NAME.search(name):
            self._record_reads(name, (args, kwargs), result)
        for tensor in self._select_device_tensors(result):
            address = tensor.untyped_storage().data_ptr()
            if not func.is_view and address not in self._storage_bytes:
                self._created_addresses.add(address)
        return result

    def _record_flops(self, func: Any, name: str, args: Any, kwargs: dict[str, Any], result: Any) -> None:
        names = (argument.name for argument in func._schema.arguments)
        if counted := count_flops(name, {**dict(zip(names, args, strict=False)), **kwargs}, result):
            self._flops_by_dtype[counted[1]] += counted[0]
        elif UNCOUNTED_NAME.search(name):
            self._has_uncounted_operator = True

    def _select_device_tensors(self, tree: Any) -> list[Any]:
        leaves = self._torch.utils._pytree.tree_leaves(tree)
        return [leaf for leaf in leaves if self._torch.is_tensor(leaf) and leaf.device.type == self._device_type]

    def _record_reads(self, name: str, arguments: Any, result: Any) -> None:
        for index, tensor in enumerate(self._select_device_tensors(arguments)):
            storage = tensor.untyped_storage()
            address = storage.data_ptr()
            if address in self._created_addresses:
                continue
            self._storage_bytes[address] = storage.nbytes()
            if index == 0 and name in GATHER_NAMES:
                self._gathered_bytes[address] += result.nbytes
            else:
                sizes = self._operand_bytes.setdefault(address, {})
                sizes[tensor.data_ptr()] = max(sizes.get(tensor.data_ptr(), 0), tensor.nbytes)

    def get_totals(self, case_addresses: set[int]) -> dict[str, Any]:
        """`case_addresses` are those of the case's tensors. Any other storage that predates the call is a weight."""
        totals: dict[str, Any] = {"weight_bytes": 0, "unread_bytes": 0}
        for address, size in self._storage_bytes.items():
            read_bytes = min(size, self._gathered_bytes[address] + sum(self._operand_bytes.get(address, {}).values()))
            if address not in case_addresses:
                totals["weight_bytes"] += read_bytes
            elif self._gathered_bytes[address]:
                totals["unread_bytes"] += size - read_bytes
        if self._flops_by_dtype.total() and not self._has_uncounted_operator:
            [(dtype, _)] = self._flops_by_dtype.most_common(1)
            totals.update(flops=self._flops_by_dtype.total(), flop_dtype=get_dtype_name(dtype))
        return totals
