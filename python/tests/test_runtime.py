import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import PYTHON_DIRECTORY

import aba
from aba import _runtime


def test_python_m_aba_runs_the_checkouts_command_without_the_users_node_options() -> None:
    environment = os.environ | {"NODE_OPTIONS": "--require=./absent.js"}
    command = [sys.executable, "-m", "aba", "--version"]
    assert subprocess.check_output(command, cwd=PYTHON_DIRECTORY, env=environment, text=True).strip() == aba.__version__


def test_without_node_the_error_recommends_the_wheel(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(aba.SetupError, match="node is not on PATH.*install the wheel"):
        _runtime.get_program_command()


def test_without_nvcc_a_checkout_has_no_harness(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    (tmp_path / "node").symlink_to(_runtime.get_program_command()[0])
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_HOME", raising=False)
    with pytest.raises(aba.SetupError, match="^nvcc is neither on PATH"):
        _runtime.find_harness_library("sm_90")
