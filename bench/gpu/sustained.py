"""The kernels of sustained.yaml. As a script, it runs each alone for two seconds, and prints the time of a call."""

import time
from collections.abc import Callable

import torch
import triton
import triton.language as tl

SIZE = 4096
DURATION_S = 2
BATCH_CALLS = 50


@triton.jit
def multiply_tile(a: tl.tensor, b: tl.tensor, c: tl.tensor, n: tl.constexpr) -> None:
    rows = tl.program_id(0) * 128 + tl.arange(0, 128)[:, None]
    columns = tl.program_id(1) * 256 + tl.arange(0, 256)[None, :]
    inner = tl.arange(0, 64)
    total = tl.zeros((128, 256), tl.float32)
    for k in range(0, n, 64):
        total = tl.dot(
            tl.load(a + rows * n + k + inner[None, :]), tl.load(b + (k + inner[:, None]) * n + columns), total
        )
    tl.store(c + rows * n + columns, total.to(tl.bfloat16))


def multiply_with_cublas(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return a @ b


def multiply_with_triton(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    c, n = torch.empty_like(a), len(a)
    multiply_tile[(n // 128, n // 256)](a, b, c, n, num_warps=8, num_stages=3)
    return c


def time_alone_us(multiply: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]) -> float:
    """The mean over the later half of the run, when the clock has settled."""
    a, b = torch.randn(2, SIZE, SIZE, device="cuda", dtype=torch.bfloat16)
    multiply(a, b)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(BATCH_CALLS):
            multiply(a, b)
    ends_s = [time.perf_counter()]
    while ends_s[-1] - ends_s[0] < DURATION_S:
        graph.replay()
        torch.cuda.synchronize()
        ends_s.append(time.perf_counter())
    settled_s = ends_s[len(ends_s) // 2 :]
    return 1e6 * (settled_s[-1] - settled_s[0]) / (len(settled_s) - 1) / BATCH_CALLS


if __name__ == "__main__":
    cublas_us, triton_us = time_alone_us(multiply_with_cublas), time_alone_us(multiply_with_triton)
    print(f"each alone: cuBLAS {cublas_us:.1f} µs, Triton {triton_us:.1f} µs, ratio {triton_us / cublas_us:.4f}")
