"""What a direct call of a PyTorch subject uses. The call is not timed, and a figure that cannot be had is omitted."""

import sys
import traceback
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from ._abi import Call
from ._work_counter import WorkCounter


def measure_allocated_bytes(torch: Any, run_call: Callable[[], Any], device_type: str) -> dict[str, Any]:
    """The peak of the call's live allocations, including those that it returns.

    The legacy profiler reports each allocation without CUPTI. `max_memory_allocated` would need a reset of the user's
    own peak counter.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        config = torch.autograd.profiler_legacy.profile(profile_memory=True).config()
    torch.autograd._enable_profiler_legacy(config)
    try:
        run_call()
    finally:
        events_by_thread = torch.autograd._disable_profiler_legacy()
    events = [event for events in events_by_thread for event in events if event.kind() == "memory_alloc"]
    live_bytes = peak_bytes = 0
    for event in sorted(events, key=lambda event: event.start_us()):
        live_bytes += getattr(event, f"{device_type}_memory_usage")()
        peak_bytes = max(peak_bytes, live_bytes)
    return {"allocated_bytes": peak_bytes}


def count_work(torch: Any, run_call: Callable[[], Any], call: Call, device_type: str) -> dict[str, Any]:
    # Dynamo marks a frame that it first meets under a dispatch mode as never to be compiled.
    stance = torch.compiler.set_stance("force_eager") if "torch._dynamo" in sys.modules else nullcontext()
    counter = WorkCounter(torch, device_type)
    with stance, counter.dispatch_mode:
        run_call()
    return counter.get_totals({tensor.data for tensor in call.get_tensors()})


def measure_usage(
    run_call: Callable[[], Any],
    call: Call,
    counts_work: bool,
    device_type: str,
    report_error: Callable[[Exception], None] = traceback.print_exception,
) -> dict[str, Any]:
    """The fields of the `measure_usage` response."""
    torch = sys.modules["torch"]
    steps: list[Callable[[], dict[str, Any]]] = [lambda: measure_allocated_bytes(torch, run_call, device_type)]
    if counts_work:
        steps.append(lambda: count_work(torch, run_call, call, device_type))
    usage: dict[str, Any] = {}
    for run_step in steps:
        try:
            usage.update(run_step())
        except Exception as error:
            # For example, the user's profiler is running, or a higher-order operator rejects the dispatch mode.
            report_error(error)
    return usage
