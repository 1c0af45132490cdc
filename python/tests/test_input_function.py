"""An input function, called from C++ through its hook. The stub's destinations are y and z."""

from pathlib import Path

import pytest
from support import write_files
from test_host import DOUBLED, HookError, StubHarness, X

PRELUDE = "import random, numpy, torch\nx = torch.arange(1.0, 7.0).view(2, 3)\n"


@pytest.fixture
def harness(stub_library_path: Path, tmp_path: Path) -> StubHarness:
    return StubHarness(stub_library_path, tmp_path)


def fill_inputs(harness: StubHarness, source: str, seed: int = 1) -> list[list[list[float]]]:
    write_files(harness.directory, {"inputs.py": PRELUDE + source})
    path = harness.directory / "inputs.py"
    harness.check_status(harness.library.stub_fill_inputs(bytes(path), bytes(harness.directory), seed))
    return [harness.read_tensor(name) for name in "yz"]


@pytest.mark.parametrize(
    "source",
    [
        "def make(scale): return x / scale, x",
        "def make(seed): return {'z': x * seed, 'y': 2 * x}",
        "def make(): return [(2 * x).T.contiguous().T, x.numpy()[None]]",
        "def make(): return torch.nn.Parameter(2 * x), x",
    ],
)
def test_returned_tensors_are_copied_by_name_or_position(harness: StubHarness, source: str) -> None:
    assert fill_inputs(harness, source) == [DOUBLED, X]


@pytest.mark.parametrize("draw", ["torch.rand(()).item()", "numpy.random.rand()", "random.random()"])
def test_the_seed_determines_each_default_generator(harness: StubHarness, draw: str) -> None:
    first, other, repeated = (fill_inputs(harness, f"def make(): return x * {draw}, x", seed) for seed in (5, 6, 5))
    assert first == repeated != other


def test_its_framework_settings_do_not_reach_an_arm(harness: StubHarness) -> None:
    harness.bind_source("import torch\ndef run(y, z): y.fill_(torch.backends.cudnn.benchmark)")
    fill_inputs(harness, "def make():\n  torch.backends.cudnn.benchmark = True\n  return x, x")
    harness.launch_call()
    assert harness.read_tensor("y")[0][0] == 0


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def make(): return x", "it returned 1 value(s) for y, z."),
        ("def make(): return {'y': x, 'w': x}", "it returned y, w; expected y, z"),
        ("def make(): return x, x.half()", "it returned float16 [2, 3] for z, which is declared as float32 [2, 3]"),
        ("def make(): return x.T, x", "it returned float32 [3, 2] for y"),
        ("def make(): return x, 3", "it returned a value of type int for z"),
        ("def make(rows): pass", "it takes rows, but the case offers only: seed, n, scale, mode"),
        ("def make(): 1 / 0", "ZeroDivisionError (line 3)"),
    ],
)
def test_an_error_names_the_tensor_and_the_cause(harness: StubHarness, source: str, expected: str) -> None:
    with pytest.raises(HookError) as error:
        fill_inputs(harness, source)
    assert expected in str(error.value)
