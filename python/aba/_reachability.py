"""Finds what a callable refers to: the user's code, PyTorch modules and tensors."""

import functools
import sys
import sysconfig
from collections.abc import Iterator
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

# Where torch.compile, functools.wraps, Triton's decorators and torch.library.custom_op keep the wrapped function.
_WRAPPED_ATTRIBUTES = ("_torchdynamo_orig_callable", "__wrapped__", "fn", "_init_fn")
_MAX_CONTAINER_ITEMS = 64
# Of a longer container, such as a cache for each layer, only tensors and tuples are visited.
_MAX_TENSOR_CONTAINER_ITEMS = 1024


@functools.lru_cache(maxsize=4096)
def _is_user_file(filename: str) -> bool:
    is_installed = "/site-packages/" in filename or "/dist-packages/" in filename
    return not is_installed and not filename.startswith((sysconfig.get_path("stdlib") + "/", "<frozen "))


def _iterate_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iterate_names(constant)


def _iterate_function_references(function: FunctionType) -> Iterator[Any]:
    names = dict.fromkeys(_iterate_names(function.__code__))
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    for cell in function.__closure__ or ():
        try:
            values.append(cell.cell_contents)
        except ValueError:  # The variable is not assigned yet.
            continue
    values += [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    seen_modules = set()
    for value in values:
        if not isinstance(value, ModuleType):
            yield value
        elif value not in seen_modules and _is_user_file(vars(value).get("__file__") or "<frozen >"):
            seen_modules.add(value)
            values += [vars(value)[name] for name in names if name in vars(value)]


class ReachableObjects:
    """What is reachable from `roots` by name, through the user's own code. Nothing is called."""

    def __init__(self, *roots: Any) -> None:
        # Of the user's functions. The first is the callable's own, if it has one.
        self.codes: list[CodeType] = []
        self.modules: list[Any] = []
        self.tensors: list[Any] = []
        # Those that a reachable optimizer updates.
        self.optimized_tensors: list[Any] = []
        self.cupy_arrays: list[Any] = []
        self.uses_torch_compile = False
        self._cupy: Any = sys.modules.get("cupy")
        self._torch: Any = sys.modules.get("torch")
        # By id. It holds the objects, so that no id is reused.
        visited: dict[int, Any] = {}
        queue = list(roots)
        for value in queue:
            if id(value) not in visited:
                visited[id(value)] = value
                queue += self._visit_value(value)

    def _visit_value(self, value: Any) -> list[Any]:
        """Records `value`, and returns what it refers to."""
        torch = self._torch
        if torch and isinstance(value, torch.Tensor):
            self.tensors.append(value)
            return []
        if self._cupy and isinstance(value, self._cupy.ndarray):
            self.cupy_arrays.append(value)
            return []
        if torch and isinstance(value, torch.optim.Optimizer):
            parameters = [item for group in value.param_groups for item in group["params"]]
            states = [item for state in value.state.values() for item in state.values() if torch.is_tensor(item)]
            self.optimized_tensors += [*parameters, *states]
            return [type(value)]
        if torch and isinstance(value, torch.nn.Module):
            self.modules.append(value)
            members = [item for item in vars(value).values() if callable(item) or torch.is_tensor(item)]
            containers = [item for name, item in vars(value).items() if _is_user_container(name, item)]
            members += [item for item in _iterate_items(containers) if torch.is_tensor(item)]
            return [type(value), *value._modules.values(), *value._parameters.values(), *members]
        if isinstance(value, (tuple, list, dict)):
            items = value.values() if isinstance(value, dict) else value
            if len(items) <= _MAX_CONTAINER_ITEMS:
                return list(items)
            is_searched = torch and len(items) <= _MAX_TENSOR_CONTAINER_ITEMS
            return [item for item in items if isinstance(item, (torch.Tensor, tuple))] if is_searched else []
        if isinstance(value, SimpleNamespace):
            return list(vars(value).values())
        if isinstance(value, functools.partial):
            return [value.func, value.args, value.keywords]
        if isinstance(value, MethodType):
            return [value.__func__, value.__self__]
        if isinstance(value, (staticmethod, classmethod)):
            return [value.__func__]
        if isinstance(value, type):
            return [*vars(value).values(), *value.__bases__] if _is_user_class(value) else []
        attributes = getattr(value, "__dict__", {})
        self.uses_torch_compile |= "_torchdynamo_orig_callable" in attributes
        wrapped = [attributes[name] for name in _WRAPPED_ATTRIBUTES if name in attributes]
        if isinstance(value, FunctionType) and _is_user_file(value.__code__.co_filename):
            self.codes.append(value.__code__)
            return [*wrapped, *_iterate_function_references(value)]
        return [type(value), *attributes.values()] if _is_user_class(type(value)) else wrapped

    @property
    def filenames(self) -> list[str]:
        return list(dict.fromkeys(code.co_filename for code in self.codes))


def _iterate_items(value: Any, depth: int = 4) -> Iterator[Any]:
    if not isinstance(value, (tuple, list, dict)):
        yield value
    elif depth > 0 and len(value) <= _MAX_TENSOR_CONTAINER_ITEMS:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _iterate_items(item, depth - 1)


def _is_user_container(name: str, value: Any) -> bool:
    """For an attribute of a module. PyTorch's own hold hooks, submodules, parameters and buffers."""
    is_container = isinstance(value, (tuple, list, dict)) and len(value) > 0
    return is_container and name not in ("_modules", "_parameters", "_buffers") and "hook" not in name


def _is_user_class(value: type) -> bool:
    filename = getattr(sys.modules.get(value.__module__), "__file__", None)
    return _is_user_file(filename) if filename else value.__module__ == "__main__"
