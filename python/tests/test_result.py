import json
import math
import pickle

import pytest
from reports import make_comparison, make_result

from aba._errors import NotFasterError, UsageError

FAILURE = {"arm": "tiled", "status": "unavailable", "cause": "declined", "reason": "needs sm_100", "cases": ["n=8"]}


def test_a_result_prints_its_table_and_survives_pickling() -> None:
    result = pickle.loads(pickle.dumps(make_result()))
    assert str(result) == repr(result) == "the table"
    assert (result.verdict, result.speedup, result.speedup_interval) == ("faster", 1.5, (1.45, 1.55))
    assert result.comparisons[1].cache == result.comparisons[1]["cache"] == "cold"
    assert json.loads(json.dumps(result.comparisons))[0] == make_comparison("warm", 2.0)
    with pytest.raises(AttributeError, match="no field 'time'; it has: case"):
        _ = result.comparisons[0].time


def test_records_are_flat_and_a_failure_has_a_row_without_figures() -> None:
    warm, cold, failed = make_result(failures=[FAILURE]).to_records()
    assert list(warm) == list(cold) == list(failed)
    assert (cold["cache"], cold["speedup"], cold["speedup_low"], cold["speedup_high"]) == ("cold", 1.5, 1.45, 1.55)
    assert (warm["n"], warm["blocks"], warm["param_blocks"]) == (8, 8, 2)
    assert (failed["candidate"], failed["verdict"], failed["speedup"]) == ("tiled", "unavailable", None)


def test_assert_faster_compares_the_lower_bound_of_the_worst_timing() -> None:
    make_result().assert_faster()
    make_result().assert_faster(1.45)
    with pytest.raises(NotFasterError) as raised:
        make_result().assert_faster(1.48)
    assert str(raised.value).splitlines() == [
        "fused: expected faster, with every interval at or above 1.48×; the verdict is faster",
        "  fused in n=8, cold: faster, 1.500× (1.450 to 1.550)",
    ]


def test_assert_faster_rejects_a_high_speedup_under_another_verdict() -> None:
    with pytest.raises(AssertionError, match="cold: drifted"):
        make_result(verdict="drifted", comparisons=[make_comparison("cold", 3.0, "drifted")]).assert_faster()
    with pytest.raises(AssertionError, match="tiled: unavailable, needs sm_100"):
        make_result(verdict="unavailable", failures=[FAILURE]).assert_faster()


@pytest.mark.parametrize("minimum_speedup", [0.2, math.nan])
def test_assert_faster_rejects_a_minimum_below_1(minimum_speedup: float) -> None:
    with pytest.raises(UsageError, match="must be at least 1"):
        make_result().assert_faster(minimum_speedup)
