"""Library operations at sizes that take the card to its power cap."""

import torch
from torch.nn import functional


def multiply(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return a @ b


def convolve(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return functional.conv2d(a, b, padding=1)


def attend(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return functional.scaled_dot_product_attention(a, b, b)


def make_padded_operands(n: int) -> tuple[torch.Tensor, torch.Tensor]:
    a = functional.pad(torch.randn(n, 12800, dtype=torch.bfloat16), (0, 128))
    return a, torch.randn(12928, n, dtype=torch.bfloat16)


def multiply_prefix(a: torch.Tensor, b: torch.Tensor, k: int) -> torch.Tensor:
    return a[:, :k] @ b[:k]
