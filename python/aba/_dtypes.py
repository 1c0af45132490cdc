"""Translates dtype names between aba and the frameworks."""

from typing import Any

# PyTorch's names, which NumPy and CuPy share where they have the type.
FRAMEWORK_DTYPE_NAMES = {
    "fp64": "float64",
    "fp32": "float32",
    "fp16": "float16",
    "bf16": "bfloat16",
    "fp8e4m3": "float8_e4m3fn",
    "fp8e5m2": "float8_e5m2",
    "bytes": "uint8",
}
COMMON_DTYPE_NAMES = ["bool", "complex64", "complex128"] + [
    f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)
]
_DTYPE_NAMES = {framework_name: name for name, framework_name in FRAMEWORK_DTYPE_NAMES.items()}
_DTYPE_NAMES |= {name: name for name in COMMON_DTYPE_NAMES}


def get_dtype_name(framework_dtype: Any) -> str:
    """aba's name for a dtype of PyTorch, CuPy or NumPy."""
    name = str(framework_dtype).removeprefix("torch.")
    if name not in _DTYPE_NAMES:
        raise TypeError(f"the dtype {name} is not supported. View the tensor as one of: {', '.join(_DTYPE_NAMES)}")
    return _DTYPE_NAMES[name]
