"""The harness library's C interface: the structures of kernels/include/aba.h and the functions of
harness/python_subject.h."""

import ctypes
import math
import re
import sys
from pathlib import Path
from typing import Any

MAX_RANK = 8

ParamValue = int | float | str


class Tensor(ctypes.Structure):
    """aba::Tensor."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("dtype", ctypes.c_char_p),
        ("data", ctypes.c_void_p),
        ("bytes", ctypes.c_int64),
        ("rank", ctypes.c_int64),
        ("shape", ctypes.c_int64 * MAX_RANK),
        ("strides", ctypes.c_int64 * MAX_RANK),
        ("is_output", ctypes.c_bool),
        ("is_inferred", ctypes.c_bool),
    )

    def get_name(self) -> str:
        return str(self.name.decode())

    def get_shape(self) -> list[int]:
        return list(self.shape[: self.rank])

    def get_strides(self) -> list[int]:
        """In elements."""
        return list(self.strides[: self.rank])


class Param(ctypes.Structure):
    """aba::Param."""

    _fields_ = (("name", ctypes.c_char_p), ("text", ctypes.c_char_p), ("number", ctypes.c_double))

    def get_value(self) -> ParamValue:
        number: float = self.number
        if math.isnan(number):
            return str(self.text.decode())
        return int(number) if number.is_integer() else number


class Call(ctypes.Structure):
    """aba::Call."""

    _fields_ = (
        ("stream", ctypes.c_void_p),
        ("context", ctypes.c_void_p),
        ("tensors", ctypes.POINTER(Tensor)),
        ("tensor_count", ctypes.c_int64),
        ("params", ctypes.POINTER(Param)),
        ("param_count", ctypes.c_int64),
    )

    def get_tensors(self) -> list[Tensor]:
        return list(self.tensors[: self.tensor_count])

    def get_params(self) -> dict[str, ParamValue]:
        return {param.name.decode(): param.get_value() for param in self.params[: self.param_count]}


def _define_hook(*argument_types: Any) -> Any:
    return ctypes.CFUNCTYPE(ctypes.c_int, *argument_types)


_Text = ctypes.c_char_p
_Result = ctypes.POINTER(ctypes.c_uint64)
HOOK_TYPES = {
    "bind": _define_hook(_Text, _Text, _Text, _Text, ctypes.c_int, ctypes.POINTER(Call)),
    "fill_inputs": _define_hook(_Text, _Text, _Text, ctypes.c_uint64, ctypes.POINTER(Call)),
    "run_reference": _define_hook(
        _Text, _Text, ctypes.POINTER(Call), ctypes.POINTER(Call), ctypes.c_void_p, ctypes.c_int64
    ),
    "run_predicate": _define_hook(_Text, _Text, _Text, ctypes.POINTER(Call), ctypes.c_void_p, ctypes.c_int64),
    "release_cached_memory": _define_hook(),
    "unbind": _define_hook(_Text),
    "launch": _define_hook(_Text, ctypes.POINTER(Call), ctypes.c_int64),
    "write_versions": _define_hook(ctypes.c_void_p, ctypes.c_int64),
    "begin_capture": _define_hook(_Text, ctypes.c_int64, _Result),
    "end_capture": _define_hook(_Result),
    "release_graphs": _define_hook(),
    "is_temporary": _define_hook(ctypes.c_uint64, _Result),
    "measure_usage": _define_hook(_Text, ctypes.POINTER(Call), ctypes.c_int, ctypes.c_void_p, ctypes.c_int64),
    "describe_outputs": _define_hook(_Text, ctypes.POINTER(Call), _Text, ctypes.c_void_p, ctypes.c_int64),
    "write_ptx_files": _define_hook(_Text, ctypes.c_void_p, ctypes.c_int64),
}


class Hooks(ctypes.Structure):
    """AbaPythonHooks in harness/python_subject.h."""

    _fields_ = tuple(HOOK_TYPES.items())


def _load_environment_libstdcxx(library_path: str) -> None:
    """A process keeps the first libstdc++ that it loads, and conda's PyTorch needs conda's, not the system's."""
    path = Path(sys.base_prefix, "lib", "libstdc++.so.6")
    if not path.is_file():
        return
    required, provided = ({*re.findall(rb"GLIBCXX_[\d.]+", file.read_bytes())} for file in (Path(library_path), path))
    if required <= provided:
        ctypes.CDLL(str(path))


def load_library(path: str) -> ctypes.CDLL:
    _load_environment_libstdcxx(path)
    library = ctypes.CDLL(path)
    library.aba_execute_request.argtypes = [ctypes.c_char_p]
    library.aba_execute_request.restype = ctypes.c_char_p
    library.aba_python_set_hooks.argtypes = [ctypes.POINTER(Hooks)]
    library.aba_python_set_error.argtypes = [ctypes.c_char_p, ctypes.c_int]
    library.aba_python_report_output.argtypes = [ctypes.c_int64, ctypes.c_void_p, ctypes.POINTER(ctypes.c_int64)]
    library.aba_python_report_values.argtypes = [ctypes.c_int64, ctypes.c_char_p]
    return library
