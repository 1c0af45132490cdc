"""The adapters of `aba eval`, on the CPU, and the client behind `aba.evaluate`."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import PYTHON_DIRECTORY, write_files

import aba
from aba import _evaluate

torch = pytest.importorskip("torch")

from aba._eval.solution_process import SolutionLoader, compile_solution  # noqa: E402
from aba._eval.trusted_process import TrustedSession  # noqa: E402
from aba._reference_promotion import Promotion  # noqa: E402

FIXTURES = PYTHON_DIRECTORY.parent / "fixtures" / "eval"

MODEL = """
import torch
class {name}(torch.nn.Module):
    def __init__(self, size):
        super().__init__()
        self.linear = torch.nn.Linear(size, size)
    def forward(self, x, index, scale):
        return {expression}
def get_inputs(): return [torch.rand(4, 8), torch.randint(0, 4, (3,)), {scale}]
def get_init_inputs(): return [8]
"""
EXPRESSION = "self.linear(x)[index] * scale"


def open_session(format_name, path, cases):
    problem = {"format": format_name, "path": str(path), "settings": {"precision": "fp32"}}
    session = TrustedSession(problem, cases, "cpu")
    inspection = json.loads(json.dumps(session.inspect_problem(1)))
    session.layouts = inspection["layouts"]
    return session, inspection, SolutionLoader(problem, session.layouts, inspection["constants"], "cpu")


def open_kernelbench(directory: Path, expression=EXPRESSION, scale=0.5):
    write_files(directory, {"model.py": MODEL.format(name="Model", expression=expression, scale=scale)})
    return open_session("kernelbench", directory / "model.py", [{}])


def run_trial(session, loader, solution_path):
    """What the collector does, with a dictionary for the arena."""
    arena = {name: torch.zeros_like(value) for name, value in session.get_function("", "inputs")(0, 5).items()}
    session.get_function("", "arena")(**arena)
    session.write_trial_inputs(0, 7)
    outputs = loader.get_function(str(solution_path), "")(0)(**arena)
    session.get_function("", "arena")(**arena, **outputs)
    return session.check_trial_outputs(0, 7)


@pytest.mark.parametrize(
    ("expression", "passed"), [("scale * self.linear(x[index])", True), (f"{EXPRESSION} + 0.001", False)]
)
def test_a_kernelbench_solution_has_the_reference_weights(tmp_path, expression, passed):
    session, inspection, loader = open_kernelbench(tmp_path)
    assert [(item["name"], item["dtype"]) for item in session.layouts[0]["inputs"]] == [
        ("input_0", "fp32"),
        ("input_1", "int64"),
    ]
    assert not inspection["accepts_zeros"]
    write_files(tmp_path, {"new.py": MODEL.format(name="ModelNew", expression=expression, scale=0)})
    assert run_trial(session, loader, tmp_path / "new.py")["passed"] is passed


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("x[index].as_subclass(type('Lazy', (torch.Tensor,), {}))", "expected a plain torch.Tensor"),
        ("x[index][None]", r"the shape \[1, 3, 8\] for result; the reference returns \[3, 8\]"),
        ("x, x", "2 tensor"),
    ],
)
def test_a_result_of_another_form_is_rejected(tmp_path, expression, message):
    session, _, loader = open_kernelbench(tmp_path)
    write_files(tmp_path, {"new.py": MODEL.format(name="ModelNew", expression=expression, scale=0)})
    with pytest.raises(TypeError, match=message):
        run_trial(session, loader, tmp_path / "new.py")


@pytest.mark.parametrize(("scale", "is_all_zeros"), [(1e-6, False), (0, True)])
def test_inspection_finds_a_check_that_accepts_zeros(tmp_path, scale, is_all_zeros):
    inspection = open_kernelbench(tmp_path, scale=scale)[1]
    assert (inspection["accepts_zeros"], inspection["is_all_zeros"]) == (True, is_all_zeros)


@pytest.mark.parametrize(("expression", "role"), [("x.mul_(scale)", "inout"), ("x.mul_(scale)[:2]", "clobbered")])
def test_a_reference_may_write_its_input(tmp_path, expression, role):
    session, _, loader = open_kernelbench(tmp_path, expression)
    assert session.layouts[0]["inputs"][0]["role"] == role
    out_of_place = expression.replace("mul_", "mul")
    write_files(tmp_path, {"new.py": MODEL.format(name="ModelNew", expression=out_of_place, scale=0)})
    assert run_trial(session, loader, tmp_path / "new.py") == {"passed": True}


def test_the_reference_can_be_promoted(tmp_path):
    session = open_kernelbench(tmp_path)[0]
    promotion = Promotion(torch, torch.float64)
    inputs = {name: promotion.promote_value(value) for name, value in session.get_function("", "inputs")(0, 5).items()}
    reference = session.get_function("", "reference")(0)
    with promotion.activate_modes():
        assert reference(**inputs)["result"].dtype == torch.float64


def test_gpu_mode_data_keeps_its_classes_strides_and_buffers(tmp_path):
    directory = FIXTURES / "gpu-mode" / "row_scale"
    write_files(tmp_path, {"reference.py": (directory / "reference.py").read_text()})
    session, inspection, loader = open_session(
        "gpu-mode", tmp_path / "reference.py", [{"rows": 3, "columns": 5, "seed": 1}]
    )
    assert [(item["name"], item["role"], item["strides"]) for item in session.layouts[0]["inputs"]] == [
        ("data_0", "in", [1, 3]),
        ("data_1_factors", "in", [1, 1]),
        ("data_2", "buffer", [5, 1]),
    ]
    assert inspection["has_unique_result"]
    assert run_trial(session, loader, directory / "submission.py") == {"passed": True}
    inputs = session.get_function("", "inputs")(0, 5)
    assert session.get_function("", "check")(0, **inputs, result=torch.ones(3, 5)) == "the rows are not scaled"


def test_a_sol_execbench_solution_writes_its_destination(tmp_path, monkeypatch):
    directory = FIXTURES / "sol-execbench" / "bias_add"
    monkeypatch.setenv("TORCH_EXTENSIONS_DIR", str(tmp_path / "extensions"))
    definition = (directory / "definition.json").read_text()
    write_files(tmp_path, {"definition.json": definition, "reference.py": json.loads(definition)["reference"]})
    workload = json.loads((directory / "workload.jsonl").read_text().splitlines()[0])
    session, _, loader = open_session("sol-execbench", tmp_path / "reference.py", [workload])
    assert session.layouts[0]["outputs"][0]["shape"] == [4, 64]
    check = run_trial(session, loader, directory / "solution.json")
    assert check["passed"] and check["max_absolute_error"] < 1e-6

    # It tolerates 1% of wrong elements: 2 of 256.
    inputs = session.get_function("", "inputs")(0, 5)
    result = inputs["x"] + 2 * inputs["bias"]
    result[0, :2] += 9
    assert session.get_function("", "check")(0, **inputs, result=result) is True
    result[1, 0] += 9
    assert "3 of 256 elements" in session.get_function("", "check")(0, **inputs, result=result)


def test_a_syntax_error_is_a_build_failure(tmp_path, monkeypatch):
    monkeypatch.setattr("os.nice", lambda _: 0)
    monkeypatch.setattr("aba._eval.solution_process._prefer_for_oom_kill", lambda: None)
    write_files(tmp_path, {"new.py": "def f(:\n"})
    problem = {"format": "kernelbench", "path": "", "settings": {}}
    assert compile_solution(problem, str(tmp_path / "new.py")).startswith("SyntaxError")


# Answers two jobs in the reverse order, then rejects one, and then exits.
SERVER = """
import json, sys
for job in reversed([json.loads(input()), json.loads(input())]):
    result = dict.fromkeys(sys.argv[1:]) | {"solution": job["solutions"][0]["source"]}
    print(json.dumps({"id": job["id"], "results": [result]}), flush=True)
print(json.dumps({"id": json.loads(input())["id"], "error": {"code": "invalid-job", "message": "no"}}), flush=True)
input()
sys.exit("aba: no NVIDIA GPU was found")
"""


def test_evaluate_shares_one_program_between_threads_and_raises_its_errors(monkeypatch):
    fields = aba.Evaluation.__dataclass_fields__
    monkeypatch.setattr(_evaluate, "get_program_command", lambda *_: [sys.executable, "-c", SERVER, *fields])
    with ThreadPoolExecutor() as executor:
        results = executor.map(lambda source: aba.evaluate("problem.py", source), ["a\n", "b\n"])
        assert [result.solution for result in results] == ["a\n", "b\n"]
    with pytest.raises(aba.UsageError):
        aba.evaluate("problem.py", ["a\n"], precision="fp4")
    with pytest.raises(aba.NoGpuError):
        aba.evaluate("problem.py", "a\n")
