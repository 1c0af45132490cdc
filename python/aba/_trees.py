"""Flattens nested arguments and results into named leaves, and describes the tensors among them.

It imports no framework, so it recognises only the tensors of one that the caller has imported.
"""

import copy
import dataclasses
import re
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, TypedDict

from ._dtypes import get_dtype_name

# An inferred output is named by this prefix and its path in the result.
RESULT_PREFIX = "result"
# A Python float usually comes from `item()` on a tensor that is no more precise than fp32.
SCALAR_DTYPES = {bool: "bool", int: "int64", float: "fp32", complex: "complex64"}


class ValueDescription(TypedDict):
    dtype: str
    shape: list[int]
    # In elements.
    strides: list[int]


class OutputDescription(TypedDict):
    name: str
    dtype: str
    shape: list[int]


def _is_instance(value: Any, module_name: str, class_name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module_name), class_name, ()))


def is_torch_tensor(value: Any) -> bool:
    return _is_instance(value, "torch", "Tensor")


def is_array(value: Any) -> bool:
    """Whether `value` is a PyTorch tensor or a CuPy array."""
    return is_torch_tensor(value) or _is_instance(value, "cupy", "ndarray")


def get_scalar_dtype(value: Any) -> str | None:
    """The dtype that holds a Python number. None for any other value."""
    return next((dtype for kind, dtype in SCALAR_DTYPES.items() if isinstance(value, kind)), None)


def _get_children(node: Any) -> list[tuple[Any, Any]] | None:
    """The keys and values of a container. None for a leaf."""
    if isinstance(node, (tuple, list)):
        # Named tuples and PyTorch's return types both have `__match_args__`.
        field_names = getattr(node, "__match_args__", ())
        return list(zip(field_names, node, strict=True) if len(field_names) == len(node) else enumerate(node))
    if isinstance(node, Mapping):
        return list(node.items())
    if dataclasses.is_dataclass(node) and not isinstance(node, type):
        return [(field.name, getattr(node, field.name)) for field in dataclasses.fields(node)]
    return None


def _replace_children(node: Any, children: list[tuple[Any, Any]]) -> Any:
    if isinstance(node, (tuple, list)):
        return getattr(node, "_make", type(node))([child for _, child in children])
    if isinstance(node, Mapping) and not isinstance(node, dict):
        return dict(children)
    result = copy.copy(node)
    for key, child in children:
        if isinstance(result, dict):
            result[key] = child
        else:
            # A dataclass may be frozen.
            object.__setattr__(result, key, child)
    return result


def _join_name(prefix: str, key: Any) -> str:
    part = str(key) if isinstance(key, int) and key >= 0 else re.sub(r"\W", "_", str(key), flags=re.ASCII)
    return f"{prefix}_{part}" if prefix else part


def _add_leaf(leaves: dict[str, Any], name: str, leaf: Any) -> str:
    """Different paths, such as `a.b` and `a_b`, may give one name."""
    while name in leaves:
        name += "_"
    leaves[name] = leaf
    return name


def _collect_leaves(leaves: dict[str, Any], name: str, node: Any) -> None:
    children = _get_children(node)
    if children is None:
        _add_leaf(leaves, name, node)
    for key, child in children or ():
        _collect_leaves(leaves, _join_name(name, key), child)


def flatten_tree(tree: Any, prefix: str = "") -> dict[str, Any]:
    """Every leaf, depth first, named by `prefix` and its keys, which are joined with underscores."""
    leaves: dict[str, Any] = {}
    _collect_leaves(leaves, prefix, tree)
    return leaves


def map_tree(function: Callable[[str, Any], Any], tree: Any, prefix: str = "") -> Any:
    """A copy of `tree` in which each leaf is `function(name, leaf)`. The names are those of `flatten_tree`."""
    leaves: dict[str, Any] = {}

    def map_node(name: str, node: Any) -> Any:
        children = _get_children(node)
        if children is None:
            return function(_add_leaf(leaves, name, node), node)
        return _replace_children(node, [(key, map_node(_join_name(name, key), child)) for key, child in children])

    return map_node(prefix, tree)


def describe_value(value: Any) -> ValueDescription:
    """Of a tensor, or of a Python number, which has no dimensions."""
    if dtype := get_scalar_dtype(value):
        return {"dtype": dtype, "shape": [], "strides": []}
    if not is_array(value):
        raise TypeError(f"expected a tensor or a number, got a value of type {type(value).__name__}")
    strides = value.stride() if hasattr(value, "stride") else [stride // value.itemsize for stride in value.strides]
    return {"dtype": get_dtype_name(value.dtype), "shape": list(value.shape), "strides": list(strides)}


def _list_outputs(result: Any) -> dict[str, Any]:
    if callable(result) and not is_array(result):
        raise TypeError("it returned a function. Name it under `setup:`, not `function:`")
    return {name: leaf for name, leaf in flatten_tree(result).items() if not (leaf is None or isinstance(leaf, str))}


def _get_result_name(path: str) -> str:
    return f"{RESULT_PREFIX}_{path}" if path else RESULT_PREFIX


def _remove_arguments(leaves: dict[str, Any], arguments: Iterable[Any]) -> dict[str, Any]:
    """An argument that is returned is validated as an argument."""
    argument_ids = {id(argument) for argument in arguments if is_array(argument)}
    return {name: leaf for name, leaf in leaves.items() if id(leaf) not in argument_ids}


def describe_output(name: str, value: Any) -> OutputDescription:
    if not is_array(value) and not get_scalar_dtype(value):
        raise TypeError(
            f"{name} has the type {type(value).__name__}, which cannot be compared. "
            "Return tensors and numbers, in tuples, lists, dictionaries or dataclasses"
        )
    description = describe_value(value)
    return {"name": name, "dtype": description["dtype"], "shape": description["shape"]}


def describe_outputs(result: Any, arguments: Iterable[Any] = ()) -> list[OutputDescription]:
    """The tensors and numbers in `result`, other than `arguments`. Raises for an object that may hide one."""
    leaves = _remove_arguments(_list_outputs(result), arguments)
    return [describe_output(_get_result_name(path), leaf) for path, leaf in leaves.items()]


def match_outputs(result: Any, names: Sequence[str], arguments: Collection[Any] = ()) -> list[Any]:
    """The leaf of `result` for each of `names`: by name or, unless `result` is a dictionary, by position."""
    if len(names) == 1 and is_array(result):
        return [result]
    if type(result) is tuple and len(result) == len(names) and all(map(is_array, result)):
        return list(result)
    leaves = _list_outputs(result)
    by_name = {_get_result_name(path): leaf for path, leaf in leaves.items()} | leaves
    if all(name in by_name for name in names):
        return [by_name[name] for name in names]
    if len(leaves) > len(names):
        leaves = _remove_arguments(leaves, arguments)
    if len(leaves) == len(names) and not isinstance(result, Mapping):
        return list(leaves.values())
    keys = f" Its keys are {', '.join(leaves)}." if isinstance(result, Mapping) else ""
    raise TypeError(f"it returned {len(leaves)} value(s) for {', '.join(names)}.{keys} Return each output, or take it")
