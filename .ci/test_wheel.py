"""Tests the installed wheel. .ci/wheel runs this outside the checkout, with only the virtual environment on PATH."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

import aba
from aba import _abi, _compare, _compare_host, _runtime

CHECKOUT_DIRECTORY = Path(os.environ["ABA_CHECKOUT"])
BUNDLE_DIRECTORY = Path(aba.__file__).parent / "_bundle"
# No device has this index, so the tests give the same results on a machine that has a GPU.
WITHOUT_GPU = {"CUDA_VISIBLE_DEVICES": "99"}
EXPERIMENT = """
tensors: { x: { role: in, shape: [8] }, y: { role: out, shape: [8] } }
oracle: { source: oracle.ts, function: expected }
control: { name: product, source: arms.py, function: multiply }
candidates: { sum: { source: arms.py, function: add } }
"""


def run_command(*command, exit_code=0, **variables):
    process = subprocess.run(command, capture_output=True, text=True, env=os.environ | WITHOUT_GPU | variables)
    assert process.returncode == exit_code, process.stdout + process.stderr
    return process.stdout + process.stderr


@pytest.fixture(autouse=True)
def enter_project_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_wheel_is_self_contained_typed_and_licensed():
    assert BUNDLE_DIRECTORY.is_relative_to(sys.prefix)
    assert not any(map(shutil.which, ["node", "npm", "nvcc"]))
    assert run_command("aba", "--version").strip() == aba.__version__ == metadata.version("aba-evidence")
    for file in ["../py.typed", "LICENSE", "node/LICENSE", "dist/lib/LICENSES.txt", "prebuilt/NOTICE"]:
        assert (BUNDLE_DIRECTORY / file).is_file()


def test_the_import_takes_under_50_ms():
    script = "import time; start_s = time.process_time(); import aba; print(time.process_time() - start_s)"
    assert min(float(run_command("python", "-c", script)) for _ in range(3)) < 0.05


def test_the_prebuilt_harness_loads_without_a_cuda_runtime():
    library_path = _runtime.find_harness_library()
    assert Path(library_path).is_relative_to(BUNDLE_DIRECTORY)
    assert _abi.load_library(library_path).aba_execute_request
    assert "libcudart" not in Path("/proc/self/maps").read_text()


def test_a_python_experiment_builds_and_collect_reaches_the_harness(tmp_path):
    Path("experiment.yaml").write_text(EXPERIMENT)
    Path("arms.py").write_text("def multiply(x):\n    return 2 * x\n\n\ndef add(x):\n    return x + x\n")
    Path("oracle.ts").write_text("export const expected = ({ x }: any) => ({ y: x.map((v: number) => 2 * v) });\n")
    assert "with the prebuilt harness" in run_command("aba", "build", "--arch", "sm_90")

    Path("nvidia-smi").write_text("#!/bin/sh\necho 9.0\n")
    Path("nvidia-smi").chmod(0o755)
    output = run_command("aba", "collect", exit_code=1, PATH=f"{os.environ['PATH']}:{tmp_path}")
    # These messages come from the CUDA runtime in the harness.
    assert re.search("Python host did not start: .*(driver version is insufficient|no CUDA-capable device)", output)


def test_a_cuda_source_asks_for_nvcc():
    run_command("aba", "init")
    assert "nvcc is neither on PATH" in run_command("aba", "build", "--arch", "sm_90", exit_code=2)


def test_a_comparison_renders_packs_replays_checks_and_reports(monkeypatch):
    monkeypatch.syspath_prepend(CHECKOUT_DIRECTORY / "python/tests")
    # After the harness library, as in the Python host of `aba collect`.
    import torch
    from simulated_gpu import CpuDevice, SimulatedLibrary

    with monkeypatch.context() as patch:
        # Only the simulated harness finds node on PATH.
        patch.setenv("PATH", str(BUNDLE_DIRECTORY / "node"))
        library = SimulatedLibrary()
    monkeypatch.setattr(_compare, "find_device", lambda _: CpuDevice(0))
    monkeypatch.setattr(_compare_host, "_host", _compare_host.LiveHost(library, CpuDevice(0)))
    # The simulated harness gives an arm named fast half the control's time.
    result = aba.compare(torch.neg, {"fast": lambda x: -x}, torch.randn(64), blocks=8)
    library.close()

    result.assert_faster(1.5)
    assert re.search(r"× faster.*<svg.*</p></div>$", result._repr_html_(), re.DOTALL)
    assert [record["speedup"] for record in result.to_records()] == [each.speedup for each in result.comparisons]
    packet_path = result.pack("packets/negation")
    assert str(result.speedup) in json.dumps(json.loads(run_command("aba", "replay", "--json", packet_path)))
    run_command("aba", "check")
    run_command("aba", "report", packet_path, "--out", "report.html")
    assert "<svg" in Path("report.html").read_text()


def test_pytest_finds_the_plugin_and_skips_without_a_gpu():
    Path("test_kernel.py").write_text("def test_kernel(aba_compare):\n    raise AssertionError\n")
    assert "1 skipped" in run_command("python", "-m", "pytest", "-Werror")
