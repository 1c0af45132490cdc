"""The source text and the name of a live callable, for the plan."""

import functools
import linecache
import os
from typing import Any


@functools.lru_cache(maxsize=256)
def _read_file(path: str, _modified_ns: int) -> str:
    with open(path, encoding="utf-8", errors="replace", newline="") as file:
        return file.read()


def read_source(filename: str) -> dict[str, Any] | None:
    """A source's `content`, and its absolute `path` unless it is a notebook cell. None if Python kept no text."""
    # Notebooks and the interactive interpreter register their cells without a modification time.
    entry: tuple[Any, ...] = linecache.cache.get(filename, ())
    if len(entry) == 4 and entry[1] is None:
        return {"path": None, "content": "".join(entry[2])}
    try:
        return {"path": os.path.abspath(filename), "content": _read_file(filename, os.stat(filename).st_mtime_ns)}
    except OSError:
        return None


def get_callable_name(function: Any) -> str:
    """Empty for a lambda."""
    while isinstance(function, functools.partial):
        function = function.func
    name = str(getattr(function, "__name__", type(getattr(function, "_orig_mod", function)).__name__))
    return "" if name == "<lambda>" else name
