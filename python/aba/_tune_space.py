"""The `space` of `aba.tune`: its configurations, and the dimensions by which a packet records them."""

import inspect
import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from ._errors import UsageError

Config = dict[str, Any]
Param = int | float | str

# Each configuration has a function, and usually a kernel, in this process.
_MAX_CONFIG_COUNT = 100_000


class Space(NamedTuple):
    # The combinations of these values, with the last dimension varying fastest, correspond to `configs`.
    dimensions: list[tuple[str, list[Param]]]
    configs: list[Config]
    # One for each configuration, and distinct.
    labels: list[str]


def _to_param(value: Any) -> Param:
    """A function or a class is recorded by its name, since its representation holds an address."""
    if type(value) is str or (type(value) in (int, float) and abs(value) < 2**53):
        return value  # type: ignore[no-any-return]
    return str(getattr(value, "__name__", value))


def _format_config(config: Mapping[str, Any]) -> str:
    return " ".join(f"{key}={_to_param(value)}" for key, value in config.items())


def _read_product(space: Mapping[str, Any]) -> Space:
    values_by_key: dict[str, list[Any]] = {}
    dimensions = []
    for key, given in space.items():
        if not isinstance(key, str) or not key.isidentifier():
            raise UsageError(f"space has the key {key!r}, but each key must be a keyword argument of make_kernel.")
        is_list = isinstance(given, Iterable) and not isinstance(given, str)
        values = values_by_key[key] = list(given) if is_list else []
        if not values:
            raise UsageError(f"space[{key!r}] is {given!r}. Give a list of at least one value.")
        params = [_to_param(value) for value in values]
        if len(set(params)) < len(params) or len(set(map(str, params))) < len(params):
            raise UsageError(f"space[{key!r}] has two values that are equal or have one name: {params}. Remove one.")
        dimensions.append((key, params))
    _check_config_count(math.prod(map(len, values_by_key.values())) if space else 0)
    configs = [dict(zip(space, values, strict=True)) for values in itertools.product(*values_by_key.values())]
    return Space(dimensions, configs, [_format_config(config) for config in configs])


def _check_config_count(count: int) -> None:
    if not 1 <= count <= _MAX_CONFIG_COUNT:
        raise UsageError(f"space has {count} configurations, but must have between 1 and {_MAX_CONFIG_COUNT}.")


def _takes_keyword(function: Callable[..., Any], name: str) -> bool:
    parameters = inspect.signature(function).parameters
    return name in parameters or any(item.kind is item.VAR_KEYWORD for item in parameters.values())


def _read_config(item: Any, make_kernel: Callable[..., Any]) -> Config:
    if isinstance(item, Mapping):
        return dict(item)
    if not hasattr(item, "all_kwargs"):
        raise UsageError(f"space has an item of type {type(item).__name__}. List dicts or triton.Config objects.")
    if item.pre_hook:
        raise UsageError("a triton.Config in space has a pre_hook. Do its work in the function from make_kernel.")
    # Every Config has num_ctas and the like, which make_kernel need not take while they are at their defaults.
    defaults = type(item)({}).all_kwargs()
    return {
        key: value
        for key, value in item.all_kwargs().items()
        if key not in defaults or value != defaults[key] or _takes_keyword(make_kernel, key)
    }


def read_space(space: Mapping[str, Iterable[Any]] | Iterable[Any], make_kernel: Callable[..., Any]) -> Space:
    if isinstance(space, Mapping):
        return _read_product(space)
    if not isinstance(space, Iterable):
        raise UsageError(f"space has the type {type(space).__name__}. Give a dict of lists, or a list of configs.")
    configs: dict[str, Config] = {}
    for item in space:
        config = _read_config(item, make_kernel)
        label = _format_config(config)
        if label in configs and configs[label] != config:
            raise UsageError(f"space has two different configurations that are both written {label}. Name the values.")
        configs[label] = config
    _check_config_count(len(configs))
    return Space([("config", list(configs))], list(configs.values()), list(configs))
