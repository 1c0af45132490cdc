"""Recognises Triton kernels, and finds the PTX of those that a call launches, for the barrier check."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any


def is_triton_kernel(value: Any) -> bool:
    """Whether `value` is a JIT function or an autotuner, which is launched as `value[grid](...)`."""
    return type(value).__module__.startswith("triton.runtime")


def get_ptx_path(kernel: Any) -> str | None:
    """Of a CompiledKernel, in Triton's cache."""
    paths = getattr(kernel, "metadata_group", {}).values()
    return next((str(path) for path in paths if str(path).endswith(".ptx")), None)


@contextmanager
def record_launches(kernels: list[Any]) -> Iterator[None]:
    """Appends the CompiledKernel of each launch. Triton's own launch hook is told only the kernel's name."""
    kernel_class: Any = getattr(sys.modules.get("triton.compiler.compiler"), "CompiledKernel", None)
    describe_launch = getattr(kernel_class, "launch_metadata", None)
    if describe_launch is None:
        yield
        return

    def record_and_describe(kernel: Any, *arguments: Any) -> Any:
        kernels.append(kernel)
        return describe_launch(kernel, *arguments)

    kernel_class.launch_metadata = record_and_describe
    try:
        yield
    finally:
        kernel_class.launch_metadata = describe_launch


def list_ptx_files(kernels: Iterable[Any]) -> dict[str, str]:
    """By kernel name. A graph does not tell two variants of one kernel apart, so their name is left out."""
    paths: dict[str, str | None] = {}
    for kernel in kernels:
        path = get_ptx_path(kernel)
        if paths.setdefault(kernel.name, path) != path:
            paths[kernel.name] = None
    return {name: path for name, path in paths.items() if path}
