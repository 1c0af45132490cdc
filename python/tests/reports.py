"""Synthetic reports, in the form of src/service/report.ts."""

from typing import Any

from aba._result import Result


def make_comparison(cache: str, speedup: float, verdict: str = "faster") -> dict[str, Any]:
    return {
        **{"case": "n=8", "method": "graph-event", "cache": cache, "control": "eager", "candidate": "fused"},
        **{"blocks": 8, "power_mode": "burst", "control_us": 10 * speedup, "candidate_us": 10.0, "speedup": speedup},
        **{"speedup_interval": [speedup - 0.05, speedup + 0.05], "verdict": verdict, "overall_verdict": verdict},
    }


def make_result(**overrides: Any) -> Result:
    report = {
        **{"name": "fused", "device": "a device", "text": "the table", "verdict": "faster"},
        **{"speedup": 1.5, "speedup_interval": [1.45, 1.55], "params": {"n=8": {"n": 8, "blocks": 2}}},
        **{"comparisons": [make_comparison("warm", 2.0), make_comparison("cold", 1.5)]},
        **{"failures": [], "stage_durations": {}},
    } | overrides
    return Result(report, f"the run of {report['name']}")
