"""Helpers that several test modules share."""

import ctypes
import subprocess
import textwrap
from pathlib import Path
from typing import Any

from aba._abi import MAX_RANK, Tensor
from aba._frameworks import TorchAdapter

PYTHON_DIRECTORY = Path(__file__).resolve().parent.parent
NATIVE_DIRECTORY = PYTHON_DIRECTORY / "tests/native"


def compile_native(source_name: str, output: Path, *flags: str) -> Path:
    directories = [NATIVE_DIRECTORY, PYTHON_DIRECTORY.parent / "harness", PYTHON_DIRECTORY.parent / "kernels/include"]
    includes = [f"-I{directory}" for directory in directories]
    subprocess.run(["g++", "-std=c++17", *flags, *includes, NATIVE_DIRECTORY / source_name, "-o", output], check=True)
    return output


def write_files(root: Path, files: dict[str, str]) -> None:
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(textwrap.dedent(content))


def make_tensor(dtype: str, shape: list[int], strides: list[int], storage: Any = None) -> Tensor:
    """A tensor named y, on the memory of the PyTorch tensor `storage`."""
    extents = ctypes.c_int64 * MAX_RANK
    address, byte_count = (None, 0) if storage is None else (storage.data_ptr(), storage.nbytes)
    return Tensor(b"y", dtype.encode(), address, byte_count, len(shape), extents(*shape), extents(*strides), True)


class CpuTorchAdapter(TorchAdapter):
    """Replaces only the operations that need a GPU."""

    device_type = "cpu"
    captures_through_torch = False

    def set_stream(self, stream: int) -> None:
        self.stream = stream
