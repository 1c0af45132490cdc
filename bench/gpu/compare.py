"""Measures `aba.compare` on a GPU, beside `do_bench`, and runs it on everyday tasks.

Usage: compare.py [SECTION...]    The sections are speed, tasks, errors, state, cupy and leaks. Default: all.
With ABA_PROFILE=1, `speed` also prints the harness's time by command.
"""

import os
import statistics
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from compare_kernels import fused_axpy, fused_quantise, fused_rope, fused_swiglu, tiled_matmul
from triton.testing import do_bench

import aba
from aba import _session

LEAK_CALL_COUNT = 200
LEAK_TIMEOUT_S = 30
MIB = 2**20


def draw(*shape: int, dtype: torch.dtype = torch.float16) -> torch.Tensor:
    return torch.randn(*shape, device="cuda", dtype=dtype)


def time_call(function: Callable[[], Any]) -> tuple[float, Any]:
    start_s = time.perf_counter()
    result = function()
    return time.perf_counter() - start_s, result


def run_guarded(label: str, function: Callable[[], None]) -> None:
    try:
        function()
    except Exception as error:
        print(f"FAILED {label}", flush=True)
        traceback.print_exception(error, limit=-4, file=sys.stdout)


def format_result(result: aba.Result) -> str:
    timings = [
        f"{item.cache} {item.control_us:.1f}/{item.candidate_us:.1f} us x{item.blocks}"
        + (" direct" if "fallback_from" in item else "")
        for item in result.comparisons
    ]
    return f"{result.verdict} {result.speedup or 0:.2f}x ({', '.join(timings)})"


def print_durations(result: aba.Result) -> None:
    print("  ms:", *(f"{stage}={seconds * 1000:.0f}" for stage, seconds in result.stage_durations.items()))
    commands = sorted(result._report.get("command_durations", {}).items(), key=lambda item: -item[1]["duration_s"])
    if commands:
        total_ms = sum(entry["duration_s"] for _, entry in commands) * 1000
        entries = [f"{name}={entry['duration_s'] * 1000:.1f}/{entry['count']}" for name, entry in commands[:12]]
        print(f"  harness {total_ms:.0f} ms:", *entries)


def swiglu(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    return F.silu(gate) * up


def compare_with_do_bench(label: str, control: Any, candidate: Any, inputs: tuple[torch.Tensor, ...]) -> None:
    def run_do_bench() -> list[float]:
        torch.testing.assert_close(candidate(*inputs), control(*inputs), atol=0.1, rtol=0.01)
        return [do_bench(partial(function, *inputs)) * 1000 for function in (control, candidate)]

    run_do_bench()
    do_bench_s, times_us = time_call(run_do_bench)
    print(f"{label}: do_bench {do_bench_s * 1000:.0f} ms ({times_us[0]:.1f}/{times_us[1]:.1f} us)")
    for trace in (True, False):
        runs = [time_call(partial(aba.compare, control, candidate, inputs, trace=trace)) for _ in range(4)]
        median_s, result = statistics.median(seconds for seconds, _ in runs[1:]), runs[-1][1]
        summary = f"first {runs[0][0] * 1000:.0f} ms, then {median_s * 1000:.0f} ms = {median_s / do_bench_s:.2f}"
        print(f" trace={trace}: {summary} of do_bench; {format_result(result)}")
        print_durations(result)


def measure_speed() -> None:
    inputs = (draw(256, 1024), draw(256, 1024))
    for function in (swiglu, fused_swiglu):
        function(*inputs)
    first_s, result = time_call(lambda: aba.compare(swiglu, fused_swiglu, inputs))
    second_s, _ = time_call(lambda: aba.compare(swiglu, fused_swiglu, inputs))
    print(f"first call {first_s:.2f} s, second {second_s:.2f} s")
    print_durations(result)
    print(result)
    compare_with_do_bench("small", swiglu, fused_swiglu, inputs)
    compare_with_do_bench("medium", swiglu, fused_swiglu, (draw(4096, 4096), draw(4096, 4096)))
    compare_with_do_bench("gemm", torch.matmul, tiled_matmul, (draw(4096, 4096), draw(4096, 4096)))


def compare_swiglu() -> aba.Result:
    return aba.compare(swiglu, fused_swiglu, lambda rows: (draw(rows, 4096), draw(rows, 4096)), cases=[16, 1024])


def compare_rope() -> aba.Result:
    def rope(x, cos, sin):
        (first, second), cos, sin = x.chunk(2, -1), cos[:, None], sin[:, None]
        return torch.cat([first * cos - second * sin, second * cos + first * sin], -1).to(x.dtype)

    angles = draw(512, 64, dtype=torch.float32)
    return aba.compare(rope, fused_rope, (draw(512, 16, 128, dtype=torch.bfloat16), angles.cos(), angles.sin()))


def compare_gemm() -> aba.Result:
    return aba.compare(torch.matmul, tiled_matmul, (draw(1024, 1024), draw(1024, 1024)), flops=2 * 1024**3)


def attend(query, key, value, attn_mask):
    scores = query @ key.transpose(-1, -2) * query.shape[-1] ** -0.5
    return scores.masked_fill(~attn_mask, float("-inf")).softmax(-1) @ value


def compare_masked_attention() -> aba.Result:
    inputs = tuple(draw(2, 512, 8, 64).transpose(1, 2) for _ in range(3))
    mask = torch.ones(512, 512, dtype=torch.bool, device="cuda").tril()
    return aba.compare(attend, F.scaled_dot_product_attention, inputs, kwargs={"attn_mask": mask})


def compare_paged_attention() -> aba.Result:
    def attend_pages(attention, query, cache, page_table, lengths):
        key, value = (pages[page_table].flatten(1, 2).transpose(1, 2) for pages in cache)
        mask = torch.arange(key.shape[2], device=query.device) < lengths[:, None, None, None]
        return attention(query, key, value, attn_mask=mask)

    page_table, lengths = torch.randperm(256, device="cuda").view(8, 32), torch.randint(1, 512, (8,), device="cuda")
    inputs = (draw(8, 8, 1, 64), (draw(256, 16, 8, 64), draw(256, 16, 8, 64)), page_table, lengths)
    control, fused = partial(attend_pages, attend), partial(attend_pages, F.scaled_dot_product_attention)
    return aba.compare(control, {"fused": fused}, inputs, name="paged-attention")


def compare_fp8_quantisation() -> aba.Result:
    def quantise(x):
        scales = x.float().abs().amax(-1, keepdim=True) / 448
        return (x / scales).to(torch.float8_e4m3fn), scales

    return aba.compare(quantise, fused_quantise, draw(1024, 4096, dtype=torch.bfloat16))


def compare_in_place() -> aba.Result:
    y, x = draw(2**20, dtype=torch.float32), draw(2**20, dtype=torch.float32)
    return aba.compare(lambda y, x, alpha: y.add_(alpha * x), fused_axpy, (y, x, 0.5))


def compare_top_k() -> aba.Result:
    def sort_rows(x, k):
        values, indices = x.sort(descending=True)
        return values[:, :k], indices[:, :k]

    return aba.compare(sort_rows, torch.topk, (draw(256, 4096, dtype=torch.float32), 8))


def compare_module() -> aba.Result:
    model = torch.nn.Sequential(torch.nn.Linear(1024, 4096), torch.nn.GELU(), torch.nn.Linear(4096, 1024))
    model.to("cuda", torch.bfloat16)
    with torch.no_grad():
        return aba.compare(model, {"compiled": torch.compile(model)}, draw(256, 1024, dtype=torch.bfloat16))


def compare_backward() -> aba.Result:
    def rms_norm(x, weight):
        return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6) * weight

    inputs = (draw(1024, 1024, dtype=torch.float32).requires_grad_(), draw(1024, dtype=torch.float32).requires_grad_())
    return aba.compare(rms_norm, lambda x, weight: F.rms_norm(x, weight.shape, weight, 1e-6), inputs, backward=True)


TASKS = (
    *(compare_swiglu, compare_rope, compare_gemm, compare_masked_attention, compare_paged_attention),
    *(compare_fp8_quantisation, compare_in_place, compare_top_k, compare_module, compare_backward),
)


def run_tasks() -> None:
    """With $OUT set, the packets are kept there."""

    def run_task(task: Callable[[], aba.Result], directory: str) -> None:
        seconds, result = time_call(task)
        print(f"{task.__name__}: {seconds:.2f} s, {format_result(result)}", flush=True)
        result.pack(Path(directory, f"{task.__name__}.zip"), force=True)

    with tempfile.TemporaryDirectory() as directory:
        for task in TASKS:
            run_guarded(task.__name__, partial(run_task, task, os.environ.get("OUT", directory)))


def check_errors() -> None:
    def wrong(gate, up):
        out = fused_swiglu(gate, up)
        out[3, 5:6] += 0.25
        return out

    def synchronising(gate, up):
        return swiglu(gate, up) if gate[0, 0].item() < float("inf") else gate

    inputs = (draw(256, 1024), draw(256, 1024))
    try:
        aba.compare(swiglu, wrong, inputs)
        print("FAILED: the wrong kernel passed")
    except aba.ValidationError as error:
        print(error)
    print("uncapturable:", format_result(aba.compare(swiglu, synchronising, inputs)))
    print("afterwards:", format_result(aba.compare(swiglu, fused_swiglu, (draw(8, 1024), draw(8, 1024)))))
    print("reference:", format_result(aba.compare(fused_swiglu, swiglu, inputs, reference=swiglu)))
    with torch.inference_mode():
        print("inference mode:", format_result(aba.compare(swiglu, fused_swiglu, inputs)))
    print("closures:", format_result(aba.compare(partial(swiglu, *inputs), partial(fused_swiglu, *inputs))))


def check_state() -> None:
    norm, x, stream = torch.nn.BatchNorm1d(256).cuda(), draw(64, 256, dtype=torch.float32), torch.cuda.Stream()

    def intrusive(x):
        torch.backends.cudnn.benchmark = True
        return F.dropout(norm(x))

    def read_state() -> dict[str, Any]:
        return {
            "input": x.tolist(),
            "buffers": [buffer.tolist() for buffer in norm.buffers()],
            "generators": (torch.get_rng_state().tolist(), torch.cuda.get_rng_state().tolist()),
            "stream": torch.cuda.current_stream(),
            "flags": (torch.backends.cudnn.benchmark, torch.is_grad_enabled()),
        }

    def count_profiled_kernels(function: Callable[[], Any]) -> int:
        with torch.profiler.profile() as profile:
            function()
            x.sum().item()
        return sum(event.device_type.name == "CUDA" for event in profile.events())

    with torch.cuda.stream(stream):
        before = read_state()
        result = aba.compare(lambda x: F.dropout(norm(x)), intrusive, x)
        changed = [name for name, value in read_state().items() if value != before[name]]
    print(f"dropout: {format_result(result)}; changed state: {changed or 'none'}")
    compare_sums = partial(aba.compare, torch.sum, lambda x: x.sum(), x, blocks=6, cache="warm")
    print("profiled kernels after a call:", count_profiled_kernels(lambda: None), flush=True)
    print("profiled kernels around a call:", count_profiled_kernels(compare_sums), flush=True)
    print("after the profiler:", format_result(compare_sums()))


def check_cupy() -> None:
    import cupy

    fused = cupy.ElementwiseKernel("T x, T y", "T z", "z = x * y + x", "fused")
    x, y = (cupy.random.standard_normal(2**20, dtype=cupy.float32) for _ in range(2))
    print("cupy:", format_result(aba.compare(lambda x, y: x * y + x, fused, (x, y))))


def read_memory_mib() -> dict[str, float]:
    def read_resident_bytes(process_id: int) -> int:
        return int(Path(f"/proc/{process_id}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    free_bytes, total_bytes = torch.cuda.mem_get_info()
    return {
        "python": read_resident_bytes(os.getpid()) / MIB,
        "node": read_resident_bytes(_session.start_session()._process.pid) / MIB,
        "device": (total_bytes - free_bytes) / MIB,
        "tensors": torch.cuda.memory_allocated() / MIB,
    }


def measure_leaks() -> None:
    start_s = time.perf_counter()
    for index in range(1, LEAK_CALL_COUNT + 1):
        aba.compare(swiglu, fused_swiglu, (draw(256, 1024), draw(256, 1024)))
        has_timed_out = time.perf_counter() - start_s > LEAK_TIMEOUT_S
        if has_timed_out or index in (10, LEAK_CALL_COUNT // 2, LEAK_CALL_COUNT):
            memory = [f"{name}={mib:.0f}" for name, mib in read_memory_mib().items()]
            print(f"after {index} calls, {time.perf_counter() - start_s:.1f} s, MiB:", *memory, flush=True)
        if has_timed_out:
            return


# `state` is last, since PyTorch's profiler keeps CUPTI once it has run.
SECTIONS = {
    "speed": measure_speed,
    "tasks": run_tasks,
    "cupy": check_cupy,
    "errors": check_errors,
    "leaks": measure_leaks,
    "state": check_state,
}

if __name__ == "__main__":
    warnings.showwarning = lambda message, *_: print(f"warning: {str(message)[:160]}")
    for section in sys.argv[1:] or SECTIONS:
        print(f"== {section}", flush=True)
        run_guarded(section, SECTIONS[section])
