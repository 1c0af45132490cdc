"""Runs a problem on the meta device, where a tensor has a shape and no memory, whichever device its code names."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

import torch
from torch.overrides import TorchFunctionMode

META = torch.device("meta")
# These read a tensor's values, which a meta tensor lacks. They are answered as if it held ones.
VALUE_READERS = ("item", "tolist", "__int__", "__float__", "__index__")


def _replace_device(value: Any) -> Any:
    is_device = isinstance(value, torch.device) or (isinstance(value, str) and value.startswith(("cuda", "cpu")))
    return META if is_device else value


class _MetaDeviceMode(TorchFunctionMode):
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(function, "__name__", "")
        keywords = {key: value for key, value in (kwargs or {}).items() if key != "generator" or value is None}
        if name in ("cuda", "cpu", "pin_memory"):
            return args[0].to(META)
        if name == "__bool__" and args[0].is_meta:
            return False
        if name in VALUE_READERS and args[0].is_meta:
            return function(torch.ones(args[0].shape, dtype=args[0].dtype, device="cpu"))
        if name in ("to", "_parse_to"):
            args = [_replace_device(value) for value in args]
        if "device" in keywords:
            keywords["device"] = META
        return function(*args, **keywords)


class _Generator(torch.Generator):
    def __new__(cls, device: Any = None) -> Any:
        return super().__new__(cls)


@contextmanager
def redirect_to_meta() -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(mock.patch.object(torch, "Generator", _Generator))
        stack.enter_context(mock.patch.object(torch.cuda, "synchronize", lambda *_: None))
        stack.enter_context(mock.patch.object(torch.distributions.Distribution, "_validate_args", False))
        stack.enter_context(META)
        stack.enter_context(_MetaDeviceMode())
        yield
