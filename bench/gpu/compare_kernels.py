"""The Triton kernels that compare.py measures, each with its launcher."""

import torch
import triton
import triton.language as tl

BLOCK = 1024


@triton.jit
def swiglu_kernel(gate, up, out, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(gate + index, index < count).to(tl.float32)
    tl.store(out + index, value * tl.sigmoid(value) * tl.load(up + index, index < count).to(tl.float32), index < count)


def fused_swiglu(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(gate)
    swiglu_kernel[(triton.cdiv(gate.numel(), BLOCK),)](gate, up, out, gate.numel(), BLOCK)
    return out


@triton.jit
def rope_kernel(x, cos, sin, out, head_count, HALF: tl.constexpr):
    row, column = tl.program_id(0), tl.arange(0, HALF)
    angle = row // head_count * HALF + column
    cosine, sine = tl.load(cos + angle), tl.load(sin + angle)
    index = row * 2 * HALF + column
    first, second = tl.load(x + index).to(tl.float32), tl.load(x + index + HALF).to(tl.float32)
    tl.store(out + index, first * cosine - second * sine)
    tl.store(out + index + HALF, second * cosine + first * sine)


def fused_rope(x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    token_count, head_count, width = x.shape
    out = torch.empty_like(x)
    rope_kernel[(token_count * head_count,)](x, cos, sin, out, head_count, width // 2, num_warps=1)
    return out


@triton.jit
def matmul_kernel(a, b, out, n, k, TILE: tl.constexpr, STEP: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, k, STEP):
        inner = start + tl.arange(0, STEP)
        left = tl.load(a + rows[:, None] * k + inner[None, :])
        total = tl.dot(left, tl.load(b + inner[:, None] * n + columns[None, :]), total)
    tl.store(out + rows[:, None] * n + columns[None, :], total)


def tiled_matmul(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """Every size must be a multiple of 128."""
    (m, k), n = a.shape, b.shape[1]
    out = a.new_empty(m, n)
    matmul_kernel[(m // 128, n // 128)](a, b, out, n, k, 128, 64, num_warps=8, num_stages=3)
    return out


@triton.jit
def quantise_kernel(x, out, scales, WIDTH: tl.constexpr):
    index = tl.program_id(0) * WIDTH + tl.arange(0, WIDTH)
    value = tl.load(x + index).to(tl.float32)
    scale = tl.max(tl.abs(value)) / 448
    tl.store(out + index, (value / scale).to(tl.float8e4nv))
    tl.store(scales + tl.program_id(0), scale)


def fused_quantise(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    out, scales = torch.empty_like(x, dtype=torch.float8_e4m3fn), x.new_empty(len(x), 1, dtype=torch.float32)
    quantise_kernel[(len(x),)](x, out, scales, x.shape[1])
    return out, scales


@triton.jit
def axpy_kernel(y, x, alpha, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + index, tl.load(y + index, index < count) + alpha * tl.load(x + index, index < count), index < count)


def fused_axpy(y: torch.Tensor, x: torch.Tensor, alpha: float) -> None:
    axpy_kernel[(triton.cdiv(y.numel(), BLOCK),)](y, x, alpha, y.numel(), BLOCK)
