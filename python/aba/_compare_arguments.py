"""Converts the arguments of `aba.compare` into named arms and cases."""

import numbers
import re
from collections.abc import Callable, Mapping
from typing import Any

from ._compare_case import LiveCase, create_unique_name, list_positional_names
from ._compare_sources import get_callable_name
from ._errors import UsageError
from ._triton_kernels import is_triton_kernel

Function = Callable[..., Any]


def to_plan_name(label: object) -> str:
    """As toName in src/experiment/names.ts, with room for a suffix."""
    return re.sub(r"[^\w.=+-]+", "-", str(label), flags=re.ASCII).lstrip(".=+-")[:120]


def name_arms(control: Function, candidate: Function | Mapping[str, Function]) -> dict[str, Function]:
    """The control comes first."""
    candidates = dict(candidate) if isinstance(candidate, Mapping) else {get_callable_name(candidate): candidate}
    if not candidates:
        raise UsageError("candidate is an empty dict. Give at least one function.")
    control_name = get_callable_name(control)
    if control_name in candidates:
        control_name = ""
        candidates = candidates if isinstance(candidate, Mapping) else {"": candidate}
    arms: dict[str, Function] = {}
    for label, function in ((control_name, control), *candidates.items()):
        role = "candidate" if arms else "control"
        if not callable(function):
            raise UsageError(f"{role} has the type {type(function).__name__}. Pass the function, not its result.")
        if is_triton_kernel(function):
            raise UsageError(f"{role} is a Triton kernel. Pass a function that launches it, as kernel[grid](...).")
        arms[create_unique_name(to_plan_name(label) or role, {*arms, "recheck"}, "-")] = function
    return arms


def _to_param(value: Any) -> float | str:
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        return int(value)
    return value if isinstance(value, float) and abs(value) < float("inf") else str(value).removeprefix("torch.")


def create_cases(inputs: Any, kwargs: Mapping[str, Any], cases: Any, arg_names: list[str]) -> list[LiveCase]:
    def create_case(name: str, params: dict[str, Any], values: Any) -> LiveCase:
        if isinstance(values, Mapping):
            return LiveCase(name, params, (), {**values, **kwargs}, arg_names)
        args = tuple(values) if isinstance(values, (tuple, list)) else (values,)
        return LiveCase(name, params, args, dict(kwargs), arg_names)

    if cases is None:
        return [create_case("default", {}, inputs() if callable(inputs) else inputs)]
    if not callable(inputs):
        raise UsageError("with cases, inputs must be a function that returns the arguments of one case.")
    live_cases: dict[str, LiveCase] = {}
    for label, case in cases.items() if isinstance(cases, Mapping) else (("", case) for case in cases):
        if isinstance(case, Mapping):
            given, values = case, inputs(**case)
        else:
            names = list_positional_names(inputs)
            args = case if isinstance(case, tuple) and len(names) > 1 else (case,)
            given, values = dict(zip(names or ["case"], args, strict=False)), inputs(*args)
        params = {key: _to_param(value) for key, value in given.items()}
        name = to_plan_name(label) or to_plan_name("-".join(f"{key}={value}" for key, value in params.items()))
        name = create_unique_name(name or "default", live_cases, "-")
        live_cases[name] = create_case(name, params, values)
    if not live_cases:
        raise UsageError("cases is empty. Give at least one case.")
    return list(live_cases.values())
