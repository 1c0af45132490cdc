/** Changes that affect a kernel or its experiment through a file that neither names, or in preparation for a later change. */
import { rmSync, symlinkSync } from "node:fs";
import { test } from "node:test";
import { KERNEL, NEW, OLD } from "./project.ts";
import {
  ARM,
  createProject,
  createPullRequest,
  DEFAULT_TIMINGS,
  EXPERIMENT,
  editBaseBranch,
  expectFailures,
  expectPass,
  formatExperiment,
  measure,
  POLICY_FILE,
} from "./pull-request.ts";

const MODULE = "kernels/norm.py";
const PYTHON = { source: `../${MODULE}`, function: "run" };
const PREDICATE = { oracle: { source: "check.py", predicate: "accept" } };
const OWN_FILE = "bench/own.yaml";

test("an edited experiment has to remain a base experiment, with its build command's sources", () => {
  const formatBuild = (...sources: string[]) =>
    formatExperiment({ control: { source: "../build/softmax.so", build: { command: "make", sources } } });
  const project = createProject({
    "bench/escaped.yaml": formatExperiment(),
    "bench/build.yaml": formatBuild(`../${KERNEL}`, "../Makefile"),
    Makefile: "all:\n",
  });
  project.writeFiles({
    [EXPERIMENT]: "extends: settings.txt\n",
    "bench/settings.txt": formatExperiment(),
    "bench/escaped.yaml": formatExperiment().replace("tensors:", '"\\x74ensors":'),
    "bench/build.yaml": formatBuild(`../${KERNEL}`),
  });
  expectFailures(
    project,
    ["experiment-weakened"],
    /softmax\.yaml would not load/,
    /escaped\.yaml would not load/,
    /build\.sources no longer match Makefile/,
  );
});

test("an experiment file and an oracle cannot be edited through links", { skip: process.platform === "win32" }, () => {
  const files = { [EXPERIMENT]: null, "bench/a.md": formatExperiment(PREDICATE), "bench/b.md": "# strict\n" };
  const project = createProject(files, (main) => {
    symlinkSync("a.md", main.resolvePath(EXPERIMENT));
    symlinkSync("b.md", main.resolvePath("bench/check.py"));
  });
  project.writeFiles({ "bench/a.md": formatExperiment({ ...PREDICATE, cases: { rows: 1 } }), "bench/b.md": "# lax\n" });
  expectFailures(project, ["experiment-weakened"], /2 of 3 cases are missing/, /check\.py, which its oracle/);
});

test("a function that only an untimed case runs is validated, and its experiment cannot be deleted", () => {
  const cases = [{ rows: 2 }, { rows: 9, timed: false }];
  const experiment = formatExperiment({ cases, control: { ...ARM, when: [{ if: "rows == 9", kernel: "tail" }] } });
  const untimed = formatExperiment({ cases: { rows: 9, timed: false }, control: { ...ARM, kernel: "tail" } });
  const project = createPullRequest({ [EXPERIMENT]: experiment, "bench/untimed.yaml": untimed });
  expectPass(measure(project));
  rmSync(project.resolvePath("bench/untimed.yaml"));
  measure(project.writeFiles({ [OWN_FILE]: formatExperiment({ cases: { rows: 2 } }) }), { file: OWN_FILE });
  expectFailures(project, ["experiment-weakened", "packet-required"], /the file is deleted/, /change to tail in/);
});

test("a file that the compiler or Python loads implicitly is required", () => {
  const module = "package/kernels/norm.py";
  const project = createProject({
    [POLICY_FILE]: "require_packet_for: [kernels, package/kernels]\n",
    [EXPERIMENT]: formatExperiment({ control: { ...ARM, include: "../lib" } }),
    "bench/norm.yaml": formatExperiment({ control: { source: "wrapper.py", function: "run" } }),
    "bench/wrapper.py": "import package.kernels.norm\n",
    [module]: 'mark = "#"; import tiles\n',
    "package/__init__.py": "",
    "package/kernels/__init__.py": "",
  });
  const added = ["lib/cuda_runtime.h", "lib/unrelated.h", "tiles.abi3.so", "bench/__pycache__/tiles.cpython-312.pyc"];
  expectFailures(
    project.writeFiles(Object.fromEntries([...added, "package/__init__.py"].map((path) => [path, NEW]))),
    ["packet-required"],
    /change to bench\/__pycache__\/\S+, lib\/cuda_runtime\.h, package\/__init__\.py, tiles\.abi3\.so, /,
  );
});

test("another kernel's packet does not cover a file that this kernel's packet lacks", () => {
  const project = createProject({
    [EXPERIMENT]: formatExperiment({ control: PYTHON }),
    [MODULE]: 'load("softmax.cu")\n',
  });
  measure(project, { ratio: 1 }).writeFiles({ [KERNEL]: NEW, [OWN_FILE]: formatExperiment(DEFAULT_TIMINGS) });
  measure(project, { file: OWN_FILE, packet: "packets/own" });
  expectFailures(project, ["source-unrecorded"], /may depend on kernels\/softmax\.cu/);
});

test("a change cannot add a source that the check cannot trace, or predate an oracle's edit", () => {
  const project = createProject({ [EXPERIMENT]: formatExperiment(PREDICATE), "bench/check.py": "# lax\n" });
  measure(project.writeFiles({ [KERNEL]: `#include "../lib/a>b.h"\n${NEW}`, "lib/a>b.h": OLD })).commit();
  editBaseBranch(project, { "bench/check.py": "# strict\n" });
  expectFailures(project, ["base-outdated", "source-untraceable"], /built from lib\/a>b\.h/);
});

test("a parameter cannot be added for a function with **kwargs", () => {
  const project = createProject({
    [EXPERIMENT]: formatExperiment({ control: PYTHON }),
    [MODULE]: "def run(x, y, **config): kernel[1](x, y, **config)\n",
  });
  project.writeFiles({ [EXPERIMENT]: formatExperiment({ control: PYTHON, params: { columns: 64, num_warps: 1 } }) });
  expectFailures(project, ["experiment-weakened"], /params\.num_warps is added/);
});
