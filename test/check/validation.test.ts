/** An author cannot weaken the audit through the settings from which the collector derives it. */
import { test } from "node:test";
import type { Defect } from "../support/simulated-harness/index.ts";
import { type CollectOptions, collect } from "./collection.ts";
import { KERNEL, NEW } from "./project.ts";
import { ARM, createProject, EXPERIMENT, expectFailures, expectPass, formatExperiment, X, Y } from "./pull-request.ts";

const MODULE = "kernels/norm.py";
const PYTHON = { source: `../${MODULE}`, function: "run" };
const LARGE_SCALE_SET = 3;

const formatOneCase = (settings: object) => formatExperiment({ cases: { rows: 2 }, protocol: {}, ...settings });
const createTolerance = (tolerance: object) => ({ tensors: { x: X, y: { ...Y, tolerance } } });
const createError = (relativeError: number, sets?: number[]): Defect => ({ kind: "inexact", relativeError, sets });

/** The control is slightly off on one stress set, and the candidate is wrong there. */
const STRESS_ERRORS: CollectOptions = {
  controlDefect: createError(5e-5, [LARGE_SCALE_SET]),
  candidateDefect: createError(1, [LARGE_SCALE_SET]),
};

/** Edits the kernel that the experiment measures. `before` is null where the base branch has no experiment. */
function createEdit(before: object | null, after: object, files: Record<string, string> = {}) {
  const path = "control" in after ? MODULE : KERNEL;
  return createProject({ [EXPERIMENT]: before && formatOneCase(before), [MODULE]: "# old\n", ...files }).writeFiles({
    [EXPERIMENT]: formatOneCase(after),
    [path]: path === MODULE ? "# new\n" : NEW,
  });
}

test("a neutral refactoring passes with drawn seeds, a variable output and direct calls", async () => {
  const tensors = { x: X, y: { role: "out", dtype: "int64", max_shape: [2] } };
  const settings = { control: PYTHON, oracle: "control", tensors };
  expectPass(await collect(createEdit(settings, settings), { ratio: 1, getDefect: () => ({ kind: "uncapturable" }) }));
});

test("a tighter tolerance needs a packet in which no stress set is skipped", async () => {
  const loose = createTolerance({ rtol: 1e-4 });
  const project = createEdit(loose, createTolerance({ rtol: 1e-5, atol: 1e-9 }));
  expectFailures(project, ["experiment-weakened", "packet-required"], /no packet validates the merge base's kernel/);
  await collect(project, STRESS_ERRORS);
  project.writeFiles({ [EXPERIMENT]: formatOneCase(loose) });
  expectFailures(project, ["base-experiment-differs"], /the stress set large_scale is skipped/);
});

test("an explicit tolerance may not exceed the derived one that it replaces, and a domain may not widen", async () => {
  const project = createEdit({ tensors: { x: { ...X, domain: [-4, 4] }, y: Y } }, createTolerance({ rtol: 9e-4 }));
  expectFailures(
    await collect(project),
    ["base-experiment-differs", "experiment-weakened"],
    /the tolerance of y is up to 4\.\d+ times/,
    /x\.domain is widened from \[-4, 4\] to unset/,
  );
});

test("an explicit tolerance cannot be removed, even where it equals the dtype's default", async () => {
  const project = await collect(createEdit(createTolerance({ atol: 1e-6, rtol: 1e-4 }), {}));
  expectFailures(project, ["base-experiment-differs"], /the derived tolerance of y may be looser/);
});

test("an edit of an oracle in the kernel's file may not widen the derived tolerance", async () => {
  const settings = { control: PYTHON, oracle: { source: PYTHON.source, function: "reference", framework: "torch" } };
  const errors = { controlDefect: createError(1e-3), candidateDefect: createError(2e-3) };
  expectFailures(
    await collect(createEdit(settings, settings), errors),
    ["base-experiment-differs"],
    /norm\.py, which the oracle runs, is edited, and the tolerance of y is up to/,
  );
});

test("a change cannot reach a predicate through its imports or a parameter, or add an input function", () => {
  const settings = { control: PYTHON, oracle: { source: "check.py", predicate: "accept", framework: "torch" } };
  const additions = {
    params: { columns: 64, atol: 1 },
    inputs: { source: "check.py", function: "create_inputs" },
  };
  const files = { "bench/check.py": "from kernels.norm import LIMIT\ndef accept(x, y, atol=1e-5): pass\n" };
  expectFailures(
    createEdit(settings, { ...settings, ...additions }, files),
    ["experiment-weakened", "packet-required"],
    /norm\.py, which its oracle or a generator runs/,
    /params\.atol is added/,
    /the input function in bench\/check\.py is added/,
  );
});

test("a first experiment cannot restrict its inputs, exempt an output, or lose a check", async () => {
  const x = { ...X, fill: { fixture: "constant" }, domain: [0, 4] };
  const tensors = { x, y: Y, sum: { ...X, role: "scratch" }, mean: { ...x, role: "clobbered" } };
  const settings = {
    tensors,
    oracle: { builtin: "softmax", bind: { x: "x" } },
    protocol: { methods: ["graph-event", "direct-event"] },
  };
  const project = await collect(createEdit(null, settings), {
    controlDefect: createError(6e-3),
    interceptRequest: ({ request }) =>
      request.command === "attach_tracer" ? { error: "declined", message: "CUPTI is absent" } : undefined,
  });
  expectFailures(
    project,
    ["incomplete", "not-validated"],
    /direct calls have no CUPTI trace/,
    /the stress set row_scales is skipped/,
    /the tolerance of y \S+ times its floor/,
    /the inputs never change/,
    /x\.fill is .*x\.domain is .*sum\.role is "scratch".*mean\.role is "clobbered"/,
  );
});

test("a replacement names a stress set that it skips", async () => {
  const settings = { ...createTolerance({ rtol: 1e-5, atol: 1e-9 }), candidates: { tuned: ARM } };
  const project = createProject({ [EXPERIMENT]: formatOneCase(settings) });
  (await collect(project, { base: undefined })).commit().runGit("branch", "--force", "main");
  await collect(project.commit("Replaces-Packet: packets/new"), { ...STRESS_ERRORS, base: undefined });
  expectFailures(project, ["replacement-weaker"], /the stress set large_scale is skipped/);
});
