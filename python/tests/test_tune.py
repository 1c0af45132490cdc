"""`aba.tune`, through the real Node.js program, against the simulated harness."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
import torch
from simulated_gpu import SimulatedLibrary
from test_compare import library, read_plan, scale, shared_library  # noqa: F401

import aba

Function = Callable[[torch.Tensor], torch.Tensor]
X = torch.arange(64.0)

pytestmark = pytest.mark.usefixtures("library")


def make_scale(call_ns: int = 1000, defect: str = "", **_: Any) -> Function:
    """The simulated harness takes a candidate's times and its defect from these options."""

    def scale_or_raise(x: torch.Tensor) -> torch.Tensor:
        if defect == "raises":
            raise RuntimeError("out of shared memory")
        return 2 * x

    return scale_or_raise


def test_the_fastest_valid_configuration_is_proved_and_packed(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    space = {"call_ns": [500, 1000, 1100, 4000], "defect": ["", "wrong", "raises"]}
    best = aba.tune(make_scale, space, control=scale, inputs=X, where=lambda call_ns, defect: call_ns > 500, blocks=6)
    assert best.config == {"call_ns": 1000, "defect": ""}
    assert torch.equal(best.function(X), 2 * X)
    assert (best.verdict, best.speedup) == ("faster", pytest.approx(2, rel=0.02))
    outcomes = [item["cause"] or item["status"] for item in best.candidates]
    assert outcomes[::3] == ["where", "chosen", "finalist", "screened_out"]
    assert outcomes[4:6] == ["wrong-output", "setup"]
    assert "out of shared memory" in best.candidates[5]["reason"]
    assert best.candidates[3]["time_us"] == pytest.approx(1, rel=0.02)
    assert repr(best).startswith("Chose {'call_ns': 1000, 'defect': ''}, of 12 configurations, 6 failed")

    (search_path,) = best.pack().rglob("search.json")
    assert json.loads(search_path.read_text())["searches"][0]["choice"]["point"] == best.config


class Config:
    """The interface of triton.Config."""

    def __init__(self, kwargs: dict[str, Any], num_warps: int = 4, pre_hook: Any = None) -> None:
        self.pre_hook = pre_hook
        self.all_kwargs = lambda: {**kwargs, "num_warps": num_warps, "num_ctas": 1}


def test_a_list_of_configurations_keeps_its_values() -> None:
    received = []

    def make_kernel(dtype: torch.dtype, num_warps: int) -> Function:
        received.append((dtype, num_warps))
        return make_scale()

    space = [Config({"dtype": torch.float16}), Config({"dtype": torch.float16}), {"dtype": None, "num_warps": 8}]
    best = aba.tune(make_kernel, space, control=scale, inputs=X, blocks=6, cache="warm")
    assert received == [(torch.float16, 4), (None, 8)]
    assert tuple(best.config.values()) in received
    assert read_plan(best)["cases"][0]["arms"][1]["options"]["config"].startswith("dtype=")


def test_when_nothing_passes_the_error_has_an_example_of_each_cause() -> None:
    with pytest.raises(aba.ValidationError, match=r"(?s)none of the 2 .*1 with the cause wrong-output.*shared memory"):
        aba.tune(make_scale, {"defect": ["wrong", "raises"]}, control=scale, inputs=X)
    with pytest.raises(aba.ArmError, match="1 with the cause setup, such as {'size': 0}: ZeroDivisionError"):
        aba.tune(lambda size: 1 / size, {"size": [0]}, control=scale, inputs=X)


@pytest.mark.parametrize(
    ("make_kernel", "space", "message"),
    [
        (make_scale, {}, "space has 0 configurations"),
        (make_scale, {"call_ns": 5}, "Give a list of at least one value"),
        (make_scale, {"call_ns": [1, 1.0]}, "two values that are equal"),
        (make_scale, [5], "an item of type int"),
        (make_scale, [Config({}, pre_hook=print)], "has a pre_hook"),
        (scale, {"factor": [2]}, "make_kernel must take {'factor': 2} as keyword arguments"),
        (lambda size: size, {"size": [2]}, "make_kernel returned an object of type int"),
    ],
)
def test_invalid_arguments_are_rejected(library: SimulatedLibrary, make_kernel: Any, space: Any, message: str) -> None:  # noqa: F811
    with pytest.raises(aba.UsageError, match=message):
        aba.tune(make_kernel, space, control=scale, inputs=X)
    assert library.commands == []
