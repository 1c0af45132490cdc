"""Adds aba/_bundle to the wheel: the Node.js program, Node.js and the prebuilt harness."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py

CHECKOUT_DIRECTORY = Path(__file__).resolve().parent.parent
BUILD_DIRECTORY = Path("build")
STAGING_SCRIPT = CHECKOUT_DIRECTORY / "scripts" / "stage-wheel.ts"


def stage_bundle(bundle_directory: Path) -> None:
    if not STAGING_SCRIPT.is_file():
        raise SystemExit(f"{STAGING_SCRIPT} does not exist. Build the wheel in a git checkout of aba.")
    if shutil.which("node") is None or shutil.which("npm") is None:
        raise SystemExit("node or npm is not on PATH. Building the wheel needs Node.js 26.8 or later, and nvcc.")
    if not (CHECKOUT_DIRECTORY / "node_modules" / "commander").is_dir():
        subprocess.run(["npm", "ci", "--include=dev", "--ignore-scripts"], cwd=CHECKOUT_DIRECTORY, check=True)
    exit_code = subprocess.run(["node", STAGING_SCRIPT, bundle_directory], check=False).returncode
    if exit_code != 0:
        raise SystemExit(exit_code)


class BuildWithBundle(build_py):
    def run(self) -> None:
        package_directory = Path(self.build_lib, "aba").resolve()
        # setuptools would include the files of an earlier build.
        shutil.rmtree(package_directory, ignore_errors=True)
        super().run()
        # An editable installation runs the checkout's program and harness.
        if not self.editable_mode:
            stage_bundle(package_directory / "_bundle")


BUILD_DIRECTORY.mkdir(exist_ok=True)
setup(
    cmdclass={"build_py": BuildWithBundle},
    # No one form of this key in pyproject.toml suits setuptools both before and after version 77.
    license="Apache-2.0",
    options={
        # In python/, the metadata would make the checkout look installed to everything that has it on sys.path.
        "egg_info": {"egg_base": str(BUILD_DIRECTORY)},
        "bdist_wheel": {
            "plat_name": sysconfig.get_platform(),
            "compression": os.environ.get("ABA_WHEEL_COMPRESSION", "deflated"),
        },
    },
)
