from pathlib import Path
from typing import Any

import pytest
from reports import make_result

import aba
from aba import pytest_plugin
from aba._errors import AbaError, ValidationError
from aba._result import Result

pytest_plugins = ["pytester"]

TESTS = """
import pytest

@pytest.mark.parametrize("shape", ["8 8", "8/8"])
def test_fused(aba_compare, shape):
    aba_compare(abs, abs, inputs=(shape,)).assert_faster(1.2)

def test_wrong(aba_compare):
    aba_compare(abs, abs, inputs=(1,))
    aba_compare(abs, None, inputs=(1,))

def test_other():
    pass
"""


def run_tests(pytester: pytest.Pytester, *options: str) -> pytest.RunResult:
    pytester.makepyfile(test_kernels=TESTS)
    return pytester.runpytest("-p", "no:aba", "-Werror", *options, plugins=[pytest_plugin])


@pytest.fixture
def packed_results(monkeypatch: pytest.MonkeyPatch) -> list[Result]:
    """Replaces the GPU and the Node.js program."""
    packed: list[Result] = []

    def compare(control: Any, candidate: Any, inputs: Any, name: str) -> Result:
        if candidate is None:
            raise ValidationError("wrong output", make_result(name=name, verdict="failed", comparisons=[]))
        return make_result(name=name)

    def pack_results(results: list[Result], path: Path, **options: Any) -> Path:
        if path.name == "private":
            raise AbaError("a source has a secret")
        packed.extend(results)
        return path

    monkeypatch.setattr(aba, "compare", compare, raising=False)
    monkeypatch.setattr(pytest_plugin, "pack_results", pack_results)
    monkeypatch.setattr(pytest_plugin, "_count_gpus", lambda: 1)
    return packed


def test_the_summary_and_the_packet_have_every_result(pytester: pytest.Pytester, packed_results: list[Result]) -> None:
    outcome = run_tests(pytester, "--aba-pack=packet")
    outcome.assert_outcomes(passed=3, failed=1)
    outcome.stdout.re_match_lines(
        [
            r"test_kernels.py::test_fused\[8 8\] +faster +1.500× +1.450 to 1.550 +15.00 +10.00 +fused, n=8, cold",
            r"test_kernels.py::test_wrong +failed$",
            r"Wrote .*/packet$",
        ]
    )
    assert len({result.name for result in packed_results}) == 4
    assert packed_results[0].name.startswith("test_fused-8-8-")
    assert packed_results[3]._run == f"the run of {packed_results[2].name}-2"


def test_a_packet_that_is_not_written_fails_the_run(pytester: pytest.Pytester, packed_results: list[Result]) -> None:
    outcome = run_tests(pytester, "--aba-pack=private", "-k", "fused")
    assert outcome.ret == pytest.ExitCode.TESTS_FAILED
    outcome.stdout.fnmatch_lines(["No packet was written: a source has a secret"])


def test_an_existing_packet_is_reported_before_any_test_runs(pytester: pytest.Pytester) -> None:
    pytester.mkdir("packet")
    outcome = run_tests(pytester, "--aba-pack=packet")
    assert outcome.ret == pytest.ExitCode.USAGE_ERROR
    outcome.stderr.fnmatch_lines(["*packet exists*--aba-force*"])


def test_without_a_gpu_tests_skip_unless_one_is_required(
    pytester: pytest.Pytester, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(pytest_plugin, "_count_gpus", lambda: 0)
    run_tests(pytester).assert_outcomes(passed=1, skipped=3)
    run_tests(pytester, "--aba-require-gpu").assert_outcomes(passed=1, errors=3)


def test_a_run_without_the_fixture_neither_queries_the_driver_nor_prints(
    pytester: pytest.Pytester, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.delattr(pytest_plugin, "_count_gpus")
    outcome = run_tests(pytester, "-k", "other")
    outcome.assert_outcomes(passed=1)
    outcome.stdout.no_fnmatch_line("*= aba =*")
