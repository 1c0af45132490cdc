"""Locates the Node.js program and the harness library.

A wheel has the npm package, Node.js and a prebuilt harness in aba/_bundle; scripts/stage-wheel.ts writes that layout.
In a checkout or an npm package, this package is python/aba, Node.js is on PATH, and nvcc builds the harness.
"""

import contextlib
import ctypes
import functools
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from ._errors import AbaError, SetupError

_MODULE_DIRECTORY = Path(__file__).resolve().parent
_BUNDLE_DIRECTORY = _MODULE_DIRECTORY / "_bundle"
_PACKAGE_DIRECTORY = _BUNDLE_DIRECTORY if _BUNDLE_DIRECTORY.is_dir() else _MODULE_DIRECTORY.parent.parent
_NODE_DIRECTORY = _PACKAGE_DIRECTORY / "node"
_PREBUILT_DIRECTORY = _PACKAGE_DIRECTORY / "prebuilt"


def _find_node() -> str:
    if (_NODE_DIRECTORY / "node").is_file():
        return str(_NODE_DIRECTORY / "node")
    node = shutil.which("node")
    if node is None:
        raise SetupError(
            f"node is not on PATH, and the aba in {_MODULE_DIRECTORY} is not from a wheel. "
            "Install Node.js 26.8 or later, or install the wheel, which includes it."
        )
    return node


def get_program_command(*arguments: str) -> list[str]:
    """The command line of `aba ARGUMENTS`. Run it in the environment of `get_program_environment`."""
    # Only a checkout has the first, which compiles the second when a source has changed.
    for script in ("scripts/aba.js", "dist/aba.js"):
        if (_PACKAGE_DIRECTORY / script).is_file():
            return [_find_node(), str(_PACKAGE_DIRECTORY / script), *arguments]
    raise SetupError(f"{_PACKAGE_DIRECTORY / 'dist/aba.js'} does not exist. Reinstall aba-evidence.")


def get_program_environment() -> dict[str, str]:
    environment = {"ABA_PYTHON": sys.executable, **os.environ}
    # The first triples the start-up time of Node.js, and aba makes no request. The second is meant for other programs.
    for name in ("NODE_EXTRA_CA_CERTS", "NODE_OPTIONS"):
        environment.pop(name, None)
    if (_NODE_DIRECTORY / "lib").is_dir():
        directories = [environment.get("LD_LIBRARY_PATH"), str(_NODE_DIRECTORY / "lib")]
        environment["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, directories))
    return environment


def run_program(*arguments: str, error_type: type[AbaError] = AbaError) -> str:
    """Runs `aba ARGUMENTS` and returns its standard output. Raises `error_type` if the exit code is not 0."""
    process = subprocess.run(
        get_program_command(*arguments),
        env=get_program_environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if process.returncode != 0:
        message = process.stderr.strip().removeprefix("aba: ")
        raise error_type(message or f"`aba {arguments[0]}` exited with code {process.returncode}")
    return process.stdout


def _load_cupti(cuda_major_version: str) -> None:
    """The harness opens CUPTI by its soname, which resolves to a library that the process has already loaded."""
    soname = f"libcupti.so.{cuda_major_version}"
    with contextlib.suppress(OSError):
        ctypes.CDLL(soname, mode=os.RTLD_NOLOAD)
        return
    spec = importlib.util.find_spec("nvidia")
    directories = [Path(directory) for directory in (spec and spec.submodule_search_locations) or []]
    paths = [path for directory in directories for path in sorted(directory.glob(f"*/lib/{soname}"))]
    for path in [*paths, Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "lib64", soname)]:
        with contextlib.suppress(OSError):
            ctypes.CDLL(str(path))
            return


@functools.cache
def find_harness_library(arch: str | None = None) -> str:
    """The path of the prebuilt library, or of one that nvcc builds for `arch`, such as "sm_90" (default: the GPU's)."""
    manifest_path = _PREBUILT_DIRECTORY / "harness.json"
    if manifest_path.is_file() and os.environ.get("ABA_HARNESS") != "nvcc":
        _load_cupti(json.loads(manifest_path.read_text())["tools"]["nvcc"].partition(".")[0])
        return str(_PREBUILT_DIRECTORY / "libaba_harness.so")
    return run_program("build-harness", *(["--arch", arch] if arch else []), error_type=SetupError).strip()
