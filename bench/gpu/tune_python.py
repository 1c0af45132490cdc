"""Measures `aba.tune` beside `triton.autotune`, on a GEMM and a row kernel.

Usage: tune_python.py [--tuner-only] [WORKLOAD...]    The workloads are gemm and softmax. Default: both.
Each tuner runs in a process of its own, with an empty Triton cache. `aba.compare` then compares their choices.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl

import aba

Function = Callable[..., torch.Tensor]


@triton.jit
def gemm_kernel(a, b, c, m, n, k, BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr):
    rows = tl.program_id(1) * BLOCK_M + tl.arange(0, BLOCK_M)
    columns = tl.program_id(0) * BLOCK_N + tl.arange(0, BLOCK_N)
    steps = tl.arange(0, BLOCK_K)
    a_tile = a + rows[:, None] * k + steps[None, :]
    b_tile = b + steps[:, None] * n + columns[None, :]
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for _ in range(0, k, BLOCK_K):
        total = tl.dot(tl.load(a_tile), tl.load(b_tile), total)
        a_tile += BLOCK_K
        b_tile += BLOCK_K * n
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(tl.float16))


@triton.jit
def softmax_kernel(x, y, column_count, ROWS: tl.constexpr, BLOCK: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    offsets = rows[:, None] * column_count + tl.arange(0, BLOCK)[None, :]
    maximum = tl.full((ROWS,), float("-inf"), tl.float32)
    total = tl.zeros((ROWS,), tl.float32)
    for start in range(0, column_count, BLOCK):
        values = tl.load(x + offsets + start).to(tl.float32)
        new_maximum = tl.maximum(maximum, tl.max(values, 1))
        total = total * tl.exp(maximum - new_maximum) + tl.sum(tl.exp(values - new_maximum[:, None]), 1)
        maximum = new_maximum
    for start in range(0, column_count, BLOCK):
        values = tl.load(x + offsets + start).to(tl.float32)
        tl.store(y + offsets + start, (tl.exp(values - maximum[:, None]) / total[:, None]).to(tl.float16))


def make_gemm(kernel: Any = gemm_kernel, **config: int) -> Function:
    """Every size must be a multiple of its block."""

    def gemm(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        (m, k), n = a.shape, b.shape[1]
        c = a.new_empty(m, n)
        kernel[lambda meta: (n // meta["BLOCK_N"], m // meta["BLOCK_M"])](a, b, c, m, n, k, **config)
        return c

    return gemm


def make_softmax(kernel: Any = softmax_kernel, **config: int) -> Function:
    """Every size must be a multiple of its block."""

    def softmax(x: torch.Tensor) -> torch.Tensor:
        y = torch.empty_like(x)
        kernel[lambda meta: (x.shape[0] // meta["ROWS"],)](x, y, x.shape[1], **config)
        return y

    return softmax


def list_configs(warp_counts: list[int], stage_counts: list[int], **blocks: list[int]) -> list[triton.Config]:
    return [
        triton.Config(dict(zip(blocks, sizes, strict=True)), num_warps=warp_count, num_stages=stage_count)
        for warp_count, stage_count, *sizes in itertools.product(warp_counts, stage_counts, *blocks.values())
    ]


class Workload(NamedTuple):
    kernel: Any
    make_kernel: Callable[..., Function]
    control: Function
    shapes: list[tuple[int, int]]
    configs: list[triton.Config]

    def draw_inputs(self) -> tuple[torch.Tensor, ...]:
        return tuple(torch.randn(shape, device="cuda", dtype=torch.float16) for shape in self.shapes)


WORKLOADS = {
    "gemm": Workload(
        gemm_kernel,
        make_gemm,
        torch.matmul,
        [(2048, 2048)] * 2,
        list_configs([4, 8], [2, 3, 4], BLOCK_M=[32, 64, 128], BLOCK_N=[64, 128, 256], BLOCK_K=[32, 64]),
    ),
    "softmax": Workload(
        softmax_kernel,
        make_softmax,
        lambda x: torch.softmax(x, 1),
        [(2048, 4096)],
        list_configs([1, 2, 4, 8, 16], [1], ROWS=[1, 2, 4, 8], BLOCK=[128, 256, 512, 1024, 2048]),
    ),
}


def run_tuner(name: str, tuner: str) -> dict[str, Any]:
    """The duration excludes the imports and CUDA's initialisation, and includes starting aba's Node.js program."""
    workload = WORKLOADS[name]
    inputs = workload.draw_inputs()
    workload.control(*inputs)
    torch.cuda.synchronize()
    start_s = time.perf_counter()
    if tuner == "autotune":
        kernel = triton.autotune(workload.configs, key=[])(workload.kernel)
        workload.make_kernel(kernel)(*inputs)
        torch.cuda.synchronize()
        return {"duration_s": time.perf_counter() - start_s, "config": kernel.best_config.all_kwargs()}
    best = aba.tune(workload.make_kernel, workload.configs, control=workload.control, inputs=inputs)
    duration_s = time.perf_counter() - start_s
    stages = [f"{stage}={seconds:.1f}" for stage, seconds in best.stage_durations.items() if seconds >= 0.05]
    counts = Counter(item["cause"] or item["status"] for item in best.candidates)
    reasons = {item["cause"]: item["reason"][:150] for item in best.candidates if item["cause"]}
    details = [f"s: {' '.join(stages)}", f"{dict(counts)}", f"against PyTorch: {best.verdict} {best.speedup:.2f}x"]
    return {"duration_s": duration_s, "config": best.config, "details": [*details, *reasons.values()]}


def run_in_new_process(name: str, tuner: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as cache_directory:
        command = [sys.executable, __file__, "--child", tuner, name]
        output = subprocess.check_output(command, env={**os.environ, "TRITON_CACHE_DIR": cache_directory}, text=True)
    outcome: dict[str, Any] = json.loads(output.splitlines()[-1])
    config = " ".join(f"{key}={value}" for key, value in outcome["config"].items())
    print(f"  {tuner}: {outcome['duration_s']:.1f} s, {config}", *outcome.get("details", []), sep="\n    ", flush=True)
    return outcome


def compare_tuners(name: str, runs_autotune: bool) -> None:
    workload = WORKLOADS[name]
    print(f"{name}: {len(workload.configs)} configurations, {len(os.sched_getaffinity(0))} cores", flush=True)
    tuned = run_in_new_process(name, "aba.tune")
    if not runs_autotune:
        return
    autotuned = run_in_new_process(name, "autotune")
    print(f"  time, aba.tune / autotune: {tuned['duration_s'] / autotuned['duration_s']:.2f} (target: at most 0.5)")
    if tuned["config"] == autotuned["config"]:
        print("  the choices are equal")
        return
    functions = [workload.make_kernel(**outcome["config"]) for outcome in (autotuned, tuned)]
    result = aba.compare(*functions, workload.draw_inputs(), reference=workload.control)
    timings = [f"{item.cache} {item.verdict} {item.speedup:.3f}x" for item in result.comparisons]
    print(f"  aba.tune's choice against autotune's: {', '.join(timings)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*")
    parser.add_argument("--tuner-only", action="store_true", help="skip triton.autotune, which takes minutes")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    for name in arguments.workloads or WORKLOADS:
        if arguments.child:
            print(json.dumps(run_tuner(name, arguments.child)))
            continue
        try:
            compare_tuners(name, not arguments.tuner_only)
        except (subprocess.CalledProcessError, aba.AbaError) as error:
            print(f"FAILED {name}: {error}", flush=True)


if __name__ == "__main__":
    main()
