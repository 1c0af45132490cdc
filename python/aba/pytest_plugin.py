"""The `aba_compare` fixture, its summary table and `--aba-pack`. pytest loads this in every run, so it does no work
until a test requests the fixture. docs/python.md describes it."""

from __future__ import annotations

import ctypes
import functools
import hashlib
import re
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any, cast

import pytest

import aba

from ._errors import AbaError, NoGpuError, ValidationError
from ._result import Result, format_interval, pack_results

_MAX_NAME_STEM_LENGTH = 100
_SUMMARY_COLUMNS = ("Test", "Verdict", "Speed-up", "Interval", "Control µs", "Candidate µs", "Worst comparison")
_REPORTER_NAME = "aba-reporter"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("aba", "GPU comparisons (aba)")
    group.addoption(
        "--aba-pack", metavar="PATH", help="write one packet of every aba_compare result; PATH may be a .zip"
    )
    group.addoption("--aba-force", action="store_true", help="replace an existing packet at --aba-pack")
    group.addoption(
        "--aba-require-gpu", action="store_true", help="without a GPU, fail aba_compare tests, not skip them"
    )


def pytest_configure(config: pytest.Config) -> None:
    option = config.getoption("aba_pack")
    packet_path = config.invocation_params.dir / option if option else None
    if packet_path and packet_path.exists() and not config.getoption("aba_force"):
        raise pytest.UsageError(f"--aba-pack: {packet_path} exists. Choose another path, or add --aba-force.")
    config.pluginmanager.register(_ResultReporter(packet_path), _REPORTER_NAME)


@functools.cache
def _count_gpus() -> int:
    device_count = ctypes.c_int(0)
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    if driver.cuInit(0) != 0 or driver.cuDeviceGetCount(ctypes.byref(device_count)) != 0:
        return 0
    return device_count.value


def _skip_or_fail(config: pytest.Config, reason: str) -> None:
    __tracebackhide__ = True
    if config.getoption("aba_require_gpu"):
        pytest.fail(f"--aba-require-gpu: {reason}", pytrace=False)
    pytest.skip(reason)


def _create_experiment_name(item: pytest.Item, call_index: int) -> str:
    """The digest distinguishes tests whose names are equal, or differ only in characters that a name cannot have."""
    stem = re.sub(r"[^A-Za-z0-9_.=+]+", "-", item.name)[:_MAX_NAME_STEM_LENGTH].strip("-.")
    digest = hashlib.sha256(item.nodeid.encode()).hexdigest()[:6]
    return f"{stem}-{digest}" + (f"-{call_index + 1}" if call_index else "")


@pytest.fixture
def aba_compare(request: pytest.FixtureRequest) -> Callable[..., Result]:
    """`aba.compare`, with its result in the summary and in the packet of --aba-pack. Skips the test without a GPU."""
    # Before the test's body, which would fail when it creates its tensors.
    if _count_gpus() == 0:
        _skip_or_fail(request.config, "aba_compare needs an NVIDIA GPU, and the driver reports none")
    reporter = cast(_ResultReporter, request.config.pluginmanager.get_plugin(_REPORTER_NAME))
    results = reporter.pending_results.setdefault(request.node.nodeid, [])

    def compare(*arguments: Any, **options: Any) -> Result:
        __tracebackhide__ = True
        options.setdefault("name", _create_experiment_name(request.node, len(results)))
        try:
            result = aba.compare(*arguments, **options)
        except NoGpuError as error:
            _skip_or_fail(request.config, str(error))
            raise
        except ValidationError as error:
            # A packet shows failures too.
            if error.result is not None:
                results.append(error.result)
            raise
        results.append(result)
        return result

    return compare


def _list_summary_cells(test_id: str, result: Result) -> tuple[str, ...]:
    if not result.comparisons:
        return (test_id, result.verdict, *[""] * (len(_SUMMARY_COLUMNS) - 2))
    worst = min(result.comparisons, key=lambda comparison: comparison.speedup)
    return (
        *(test_id, result.verdict, f"{worst.speedup:.3f}×", format_interval(worst.speedup_interval)),
        *(f"{worst.control_us:.2f}", f"{worst.candidate_us:.2f}", f"{worst.candidate}, {worst.case}, {worst.cache}"),
    )


class _ResultReporter:
    """Results travel on the teardown report, as plain data, so that pytest-xdist sends them to its controller."""

    def __init__(self, packet_path: Path | None) -> None:
        self._packet_path = packet_path
        self.pending_results: dict[str, list[Result]] = {}
        self._results: list[tuple[str, Result]] = []
        self._packet_message = ""

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        outcome = yield
        if call.when == "teardown" and item.nodeid in self.pending_results:
            keeps_runs = self._packet_path is not None
            results = self.pending_results.pop(item.nodeid)
            outcome.get_result().aba_results = [(each._report, each._run if keeps_runs else "") for each in results]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._results += [(report.nodeid, Result(*fields)) for fields in getattr(report, "aba_results", ())]

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if self._packet_path is None or hasattr(session.config, "workerinput"):
            return
        if exitstatus == pytest.ExitCode.INTERRUPTED or not self._results:
            cause = "the run was interrupted" if self._results else "no test produced a result"
            self._packet_message = f"No packet was written: {cause}."
            return
        try:
            path = pack_results(
                [result for _, result in self._results],
                self._packet_path,
                zip=self._packet_path.suffix == ".zip",
                force=session.config.getoption("aba_force"),
            )
            self._packet_message = f"Wrote {path}"
        except AbaError as error:
            self._packet_message = f"No packet was written: {error}"
            session.exitstatus = exitstatus or pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        lines = []
        if self._results:
            rows = [_SUMMARY_COLUMNS, *(_list_summary_cells(*entry) for entry in self._results)]
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        if self._packet_message:
            lines.append(self._packet_message)
        if lines:
            terminalreporter.section("aba")
            terminalreporter.write_line("\n".join(lines))
