/** Writes the wheel under dist/. docs/installing.md lists the variables that it reads. */
import { spawnSync } from "node:child_process";
import { getPythonProgram } from "../src/build/toolchain.ts";
import { ROOT } from "./compile.ts";

const python = getPythonProgram();
// An isolated build downloads setuptools, which an offline machine cannot.
const hasSetuptools = spawnSync(python, ["-c", "import setuptools.command.bdist_wheel"]).status === 0;
const options = ["--no-deps", "--disable-pip-version-check", "--wheel-dir=dist"];
if (hasSetuptools) options.push("--no-build-isolation");
const { status, error } = spawnSync(python, ["-m", "pip", "wheel", ...options, "./python"], {
  cwd: ROOT,
  stdio: "inherit",
});
if (error) console.error(`${python} did not start: ${error.message}. Set ABA_PYTHON to a Python that has pip.`);
process.exitCode = status ?? 2;
