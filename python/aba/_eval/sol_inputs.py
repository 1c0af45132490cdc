"""The random inputs of SOL-ExecBench, which chooses a tensor's distribution by its name and description."""

import math
import re
from collections.abc import Callable

import torch

NORM_PREFIX = r"(norm|.*(_norm|layernorm)|.*norm\d*)"
INTEGER_LIMITS = {torch.bool: (0, 2), torch.int8: (-128, 128)}
DECAY_LIMITS = {"A": (-1.0, -0.001), "A_log": (-5.0, -1.0), "g": (-5.0, 0.0), "A_cumsum": (-0.1, 0.0)}
BINARY_MASK_NAMES = ("x_mask", "text_mask", "aspect_ratio_mask", "drop_mask", "attention_mask")
BINARY_MASK_PHRASES = ("binary", "{0, 1}", "0 or 1", "1.0 for valid", "0.0 for masked")


def _draw_by_name(name: str, description: str, shape: list[int], dtype: torch.dtype) -> torch.Tensor:
    """The first rule that matches applies."""
    matches: Callable[[str], object] = lambda pattern: re.fullmatch(pattern, name)  # noqa: E731
    mentions: Callable[..., bool] = lambda *phrases: all(phrase in description for phrase in phrases)  # noqa: E731
    if matches(f"{NORM_PREFIX}_weight"):
        return torch.ones(shape)
    if matches(f"{NORM_PREFIX}_bias"):
        return torch.zeros(shape)
    is_square = len(shape) >= 2 and shape[-1] == shape[-2]
    if is_square and (matches("(attention|causal)_mask") or mentions("attention mask", "causal")):
        return torch.full(shape, torch.finfo(dtype).min, dtype=dtype).triu(1)
    if name in BINARY_MASK_NAMES or (name.endswith("_mask") and any(map(mentions, BINARY_MASK_PHRASES))):
        return torch.randint(0, 2, shape)
    if matches("(cos|sin)(_cached)?|rope_(cos|sin)"):
        angles = torch.randn(shape).clamp(-math.pi, math.pi)
        return angles.cos() if "cos" in name else angles.sin()
    if matches(r"(.*_)?(rstd|std|var|variance)\d*"):
        return torch.randn(shape).abs() + 0.1
    if name in DECAY_LIMITS:
        decays = torch.empty(shape).uniform_(*DECAY_LIMITS[name])
        return decays.cumsum(-1) if name == "A_cumsum" else decays
    if matches("(attn|attention|routing)_weights") or mentions("softmax", "output"):
        return torch.randn(shape).softmax(-1)
    if len(shape) >= 2 and matches(r"(weight|.*_(weights?|projs?|weight_matrix))\d*"):
        return torch.randn(shape, dtype=dtype) / math.sqrt(shape[-1])
    return torch.randn(shape, dtype=dtype)


def draw_tensor(name: str, description: str, shape: list[int], dtype_name: str) -> torch.Tensor:
    if dtype_name.startswith("float4"):
        raise NotImplementedError(f"{name} is a random {dtype_name} tensor, which is not supported")
    dtype: torch.dtype = getattr(torch, dtype_name)
    if not dtype.is_floating_point:
        low, high = INTEGER_LIMITS.get(dtype, (-1024, 1024))
        return torch.randint(low, high, shape, dtype=dtype)
    if dtype.itemsize == 1:
        return torch.randn(shape).clamp(-2, 2).to(dtype)
    return _draw_by_name(name, description.lower(), shape, dtype).to(dtype)
