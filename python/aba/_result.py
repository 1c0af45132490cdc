"""The result of `aba.compare`. The Node.js program computes every figure and verdict; this module presents them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from ._errors import NotFasterError, UsageError

Verdict = Literal["faster", "slower", "same", "mixed", "unresolved", "drifted", "unreplicated", "failed", "unavailable"]

# The fields that `Result.to_records` copies. Others, such as the ratio and its interval, restate these.
_RECORD_FIELDS = ("control", "method", "cache", "power_mode", "blocks", "control_us", "candidate_us", "speedup")


class Comparison(dict[str, Any]):
    """One timing of one candidate in one case, as in `aba replay --json`. Each key is also an attribute."""

    case: str
    control: str
    candidate: str
    method: str
    cache: str
    power_mode: str
    blocks: int
    control_us: float
    candidate_us: float
    speedup: float
    speedup_interval: Sequence[float] | None
    verdict: Verdict
    overall_verdict: Verdict

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"a comparison has no field {name!r}; it has: {', '.join(self)}") from None


def format_interval(interval: Sequence[float] | None) -> str:
    return f"{interval[0]:.3f} to {interval[1]:.3f}" if interval else "no interval"


def _format_comparison(comparison: Comparison) -> str:
    return (
        f"{comparison.candidate} in {comparison.case}, {comparison.cache}: {comparison.verdict}, "
        f"{comparison.speedup:.3f}× ({format_interval(comparison.speedup_interval)})"
    )


def _meets_speedup(comparison: Comparison, minimum_speedup: float) -> bool:
    interval = comparison.speedup_interval
    return comparison.verdict == "faster" and interval is not None and interval[0] >= minimum_speedup


class Result:
    """The comparisons of one call of `aba.compare`. It holds no tensor and no process, and can be pickled."""

    def __init__(self, report: dict[str, Any], run: str) -> None:
        """`report` is that of src/service/report.ts, and `run` has the records that the program packs and draws."""
        self._report = report
        self._run = run
        interval = report["speedup_interval"]

        self.name: str = report["name"]
        self.device: str = report["device"]
        self.verdict: Verdict = report["verdict"]
        """Combines every timing, case and candidate: `faster` only if all are."""
        self.speedup: float | None = report["speedup"]
        """The control's time over the candidate's, in the worst comparison. None if nothing was timed."""
        self.speedup_interval: tuple[float, float] | None = (interval[0], interval[1]) if interval else None
        self.comparisons = [Comparison(comparison) for comparison in report["comparisons"]]
        self.failures: list[dict[str, Any]] = report["failures"]
        """The arms that have no figures, each with `arm`, `status`, `cause`, `reason` and `cases`."""
        self.stage_durations: dict[str, float] = report["stage_durations"]
        """The call's duration in seconds, by stage."""

    def __repr__(self) -> str:
        return str(self._report["text"])

    def _repr_html_(self) -> str:
        from ._session import render_html

        return render_html(self._run)

    def to_records(self) -> list[dict[str, Any]]:
        """Flat rows for `pandas.DataFrame`: one for each comparison, and one without figures for each failure."""
        records = []
        for comparison in self.comparisons:
            low, high = comparison.speedup_interval or (None, None)
            records.append(
                {"case": comparison.case, "candidate": comparison.candidate}
                | {field: comparison[field] for field in _RECORD_FIELDS}
                | {"speedup_low": low, "speedup_high": high}
                | {"verdict": comparison.verdict, "overall_verdict": comparison.overall_verdict, "reason": None}
            )
        for failure in self.failures:
            records.extend(
                {"case": case, "candidate": failure["arm"]}
                | dict.fromkeys((*_RECORD_FIELDS, "speedup_low", "speedup_high"))
                | {"verdict": failure["status"], "overall_verdict": failure["status"], "reason": failure["reason"]}
                for case in failure["cases"]
            )
        return [self._add_case_params({"name": self.name, "device": self.device} | record) for record in records]

    def _add_case_params(self, record: dict[str, Any]) -> dict[str, Any]:
        params = self._report["params"].get(record["case"], {})
        return record | {f"param_{name}" if name in record else name: value for name, value in params.items()}

    def assert_faster(self, minimum_speedup: float = 1.0) -> None:
        """Raises `NotFasterError` unless the verdict is `faster` and no interval extends below `minimum_speedup`."""
        __tracebackhide__ = True
        if not minimum_speedup >= 1:
            raise UsageError(f"minimum_speedup is {minimum_speedup}, but must be at least 1, such as 1.2 for 1.2×")
        problems = [_format_comparison(item) for item in self.comparisons if not _meets_speedup(item, minimum_speedup)]
        if self.verdict == "faster" and not problems:
            return
        problems += [f"{failure['arm']}: {failure['status']}, {failure['reason']}" for failure in self.failures]
        expected = f"faster, with every interval at or above {minimum_speedup:g}×" if minimum_speedup > 1 else "faster"
        raise NotFasterError(
            "\n  ".join([f"{self.name}: expected {expected}; the verdict is {self.verdict}", *problems])
        )

    def pack(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        zip: bool = False,
        sign: str | os.PathLike[str] | None = None,
        force: bool = False,
        allow: Sequence[str] = (),
    ) -> Path:
        """Writes and verifies a packet, and returns its path (default: packets/NAME). The options are `aba pack`'s."""
        return pack_results([self], path, zip=zip, sign=sign, force=force, allow=allow)


def pack_results(
    results: Sequence[Result],
    path: str | os.PathLike[str] | None = None,
    *,
    zip: bool = False,
    sign: str | os.PathLike[str] | None = None,
    force: bool = False,
    allow: Sequence[str] = (),
) -> Path:
    """Writes one packet of `results`, which must have distinct names, and returns its path."""
    from ._session import pack_runs

    if not results:
        raise UsageError("results is empty, but a packet needs at least one result")
    key_path = None if sign is None else os.fspath(sign)
    packed = pack_runs([result._run for result in results], path, zip=zip, sign=key_path, force=force, allow=allow)
    return Path(packed["path"])
