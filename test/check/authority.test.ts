/** The base branch decides what passes, not the author. */
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { test } from "node:test";
import { runAba } from "../support/cli.ts";
import { KERNEL, NEW, OLD, type Project } from "./project.ts";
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
  type MeasureOptions,
  measure,
  POLICY,
  POLICY_FILE,
  X,
  Y,
} from "./pull-request.ts";

const NO_EXPERIMENT = { [EXPERIMENT]: null };
const skip = process.platform === "win32" && "the command needs sh";
const LOOSE = { tensors: { x: X, y: { ...Y, tolerance: { rtol: 0.5 } } } };

const measureEdited = (project: Project, settings: object, options?: MeasureOptions): Project =>
  measure(project.writeFiles({ [EXPERIMENT]: formatExperiment(settings) }), options);

const formatAcceptance = (id?: string): Record<string, string> => ({
  [POLICY_FILE]: `${POLICY}accepted:\n  ${id}: rare shape\n`,
});

test("the plan's threshold does not hide a loss", () => {
  const protocol = { cache: "warm", threshold: 0.1 };
  expectFailures(measureEdited(createPullRequest(), { protocol }, { ratio: 1.08 }), ["slowdown"], /is slower/);
  const strict = createPullRequest({ [POLICY_FILE]: `${POLICY}fail: [slower]` });
  expectFailures(measureEdited(strict, { protocol }, { ratio: 1.02 }), ["slower"], /threshold is 0\.5%/);
});

test("the plan's drift limit does not hide a drift, and the policy's can allow one", () => {
  const project = measureEdited(createPullRequest(), { protocol: { cache: "warm", drift_limit: 0.5 } }, { drift: 1.4 });
  const [problem] = expectFailures(project, ["drifted"], /drift_limit is 5%/);
  assert.equal(problem!.acceptance_id, undefined);
  editBaseBranch(project, { [POLICY_FILE]: `${POLICY}drift_limit: 50%` });
  expectPass(project);
});

test("a loose tolerance fails, unless the base branch's experiment has it", () => {
  expectFailures(
    measureEdited(createPullRequest(NO_EXPERIMENT), { ...LOOSE, ...DEFAULT_TIMINGS }),
    ["tolerance"],
    /rtol is 0\.5, and the limit for fp32 is 0\.001/,
  );
  const project = measure(createPullRequest({ [EXPERIMENT]: formatExperiment(LOOSE) }));
  expectPass(project);
  assert.equal(project.runCheck().status, 0);
});

test("a narrower dtype does not buy a looser tolerance", () => {
  const tensors = { x: X, y: { ...Y, dtype: "bf16" } };
  expectFailures(
    measureEdited(createPullRequest(), { tensors }),
    ["experiment-weakened"],
    /tensors\.y\.dtype is "bf16"/,
  );
});

test("an author cannot accept a loss, in the experiment file or in the change's policy", () => {
  const accepted = [{ case: "rows=1", candidate: "working-tree", reason: "unimportant" }];
  const project = measureEdited(createPullRequest(), { base: "main", accepted }, { ratio: [3, 0.8, 0.8] });
  const [problem] = expectFailures(project, ["slowdown"], /unimportant.*a maintainer adds/);
  expectFailures(project.writeFiles(formatAcceptance(problem!.acceptance_id)), ["slowdown"]);
});

test("maintainers accept one case of one packet after it is measured", () => {
  const project = measure(createPullRequest(), { ratio: [0.5, 1 / 0.94, 0.5] });
  const [problem] = expectFailures(project, ["slowdown"]);
  editBaseBranch(project, formatAcceptance(problem!.acceptance_id));
  assert.match(expectPass(project)[0]!.message, /rows=2.*The maintainers' reason: rare shape/);
  project.runGit("merge", "--quiet", "--no-edit", "main");
  assert.equal(project.runCheck().status, 0);
  expectFailures(measure(project, { ratio: [0.5, 3, 0.5] }), ["slowdown"]);
});

test("an accepted edit without a packet does not cover a further edit", () => {
  const project = createPullRequest();
  editBaseBranch(project, formatAcceptance(expectFailures(project, ["packet-required"])[0]!.acceptance_id));
  expectPass(project);
  expectFailures(project.writeFiles({ [KERNEL]: `${NEW}// slowed\n` }), ["packet-required"]);
});

test("a change cannot weaken the base branch's experiment, even with no kernel and no packet", () => {
  const protocol = { cache: ["warm", "cold"], fixtures: "dominant", sanitize: true };
  const project = createProject({ [EXPERIMENT]: formatExperiment({ protocol }), "bench/fast.cu": OLD });
  const edits: [object, RegExp][] = [
    [{ cases: [{ rows: 1 }, { rows: 2, timed: false }] }, /missing: rows=3; the case is not timed \(rows=2\)/],
    [{ params: { columns: 2 }, oracle: "control" }, /tensors\.x\.shape is \[1,2\].*oracle\.kind is "control"/],
    [
      { tensors: { ...LOOSE.tensors, x: { ...X, fill: { fixture: "zero" } } } },
      /fill\.fixture is "zero".*rtol is 0\.5/,
    ],
    [{ protocol: { cache: "warm", calls: 1 } }, /cold is missing.*calls is 1.*dominant is missing.*sanitize is false/],
    [
      { tensors: { x: { ...X, domain: [0, 1] }, y: Y }, protocol: { ...protocol, stress: false, seed: 1 } },
      /x\.domain is narrowed from unset to \[0, 1\].*seed is fixed at 1.*row_scales is missing.*large_scale is missing/,
    ],
    [{ control: { ...ARM, defines: { BENCHMARK: 1 } } }, /candidate\.defines\.BENCHMARK is "1"/],
    [{ control: { ...ARM, source: "fast.cu" } }, /the candidate is "softmax in bench\/fast\.cu"/],
  ];
  for (const [settings, expected] of edits) {
    project.writeFiles({ [EXPERIMENT]: formatExperiment({ protocol, ...settings }) });
    expectFailures(project, ["experiment-weakened"], expected);
  }
  rmSync(project.resolvePath(EXPERIMENT));
  expectFailures(project, ["experiment-weakened"], /the file is deleted/);
});

test("a change cannot weaken an experiment through a file that it extends", () => {
  const project = createPullRequest({
    "bench/problem.yaml": formatExperiment(),
    [EXPERIMENT]: "extends: problem.yaml\n",
  });
  project.writeFiles({ "bench/problem.yaml": formatExperiment({ cases: { rows: 1 } }) });
  expectFailures(measure(project), ["experiment-weakened", "packet-required"]);
});

test("an edited oracle fails, whether the edit is committed or restored", () => {
  const experiment = formatExperiment({ oracle: { source: "oracle.py", function: "softmax" } });
  const project = createPullRequest({ [EXPERIMENT]: experiment, "bench/oracle.py": "# exact\n" });
  expectFailures(
    measure(project.writeFiles({ "bench/oracle.py": "# wrong\n" })),
    ["experiment-weakened"],
    /oracle\.py/,
  );
  expectFailures(
    project.writeFiles({ "bench/oracle.py": "# exact\n" }),
    ["experiment-differs"],
    /oracle\.py has other contents/,
  );
});

test("a predicate in the kernel's own file cannot be edited with it", () => {
  const control = { source: "../kernels/norm.py", function: "norm" };
  const experiment = formatExperiment({ control, oracle: { source: control.source, predicate: "accept" } });
  const project = createProject({ [EXPERIMENT]: experiment, "kernels/norm.py": "# strict\n" });
  expectFailures(project.writeFiles({ "kernels/norm.py": "# lax\n" }), ["packet-required", "experiment-weakened"]);
});

test("a base experiment that does not load is reported", () => {
  const project = createPullRequest({ "bench/broken.yaml": formatExperiment({ oracle: "unknown" }) });
  assert.deepEqual(
    expectPass(measure(project)).map(({ code, file }) => [code, file]),
    [["experiment-invalid", "bench/broken.yaml"]],
  );
});

test("a stray packet manifest does not hide the base branch's experiment", () => {
  const project = createPullRequest({ "bench/tagmanifest-sha256.txt": "" });
  expectFailures(measureEdited(project, { cases: { rows: 1 } }), ["experiment-weakened"]);
});

test("a kernel's first experiment cannot rest on the author's predicate, or time only submission", () => {
  const createFirst = (policy = POLICY) =>
    createPullRequest({ ...NO_EXPERIMENT, [POLICY_FILE]: policy, "bench/yes.py": "" });
  const oracle = { source: "yes.py", predicate: "accept" };
  expectFailures(measureEdited(createFirst(), { oracle }), ["not-validated"], /predicate/);
  expectPass(measureEdited(createFirst(`${POLICY}require_validation: false`), { oracle }));
  const protocol = { cache: "warm", methods: "graph-submit" };
  expectFailures(measureEdited(createFirst(), { protocol }), ["not-validated"], /only submission is timed/);
});

test("a command's times meet a requirement only if the policy allows it and no base experiment exists", {
  skip,
}, () => {
  const script = `grep -q new ${KERNEL} && time=8 || time=10\nprintf 'case,time_us\\na,%s\\n' $time\n`;
  const project = createPullRequest({ ...NO_EXPERIMENT, "bench/run.sh": script, ".gitignore": "run\n.aba\n" });
  const options = [
    "--format",
    "csv",
    "--base",
    "main",
    "--command",
    "sh bench/run.sh",
    "--blocks",
    "6",
    "--out",
    "run",
  ];
  for (const args of [
    ["collect", ...options],
    ["pack", "run", "--out", "packets/new"],
  ]) {
    const { status, stderr } = runAba(args, { cwd: project.root });
    assert.equal(status, 0, stderr);
  }
  expectFailures(project, ["not-validated"], /no output is validated/);
  editBaseBranch(project, { [POLICY_FILE]: `${POLICY}require_validation: false` });
  expectPass(project);
  editBaseBranch(project, { [EXPERIMENT]: formatExperiment() });
  project.runGit("merge", "--quiet", "--no-edit", "main");
  expectFailures(project, ["packet-required"]);
});

test("a smoke test does not replace another base experiment, unless the policy's experiments exclude that", () => {
  const file = "bench/smoke.yaml";
  const project = measure(createPullRequest({ [file]: formatExperiment({ cases: { rows: 1 } }) }), { file });
  expectFailures(project, ["packet-required"], /in the cases of bench\/softmax\.yaml/);
  editBaseBranch(project, { [POLICY_FILE]: `${POLICY}experiments: ${EXPERIMENT}` });
  expectFailures(project, ["base-experiment-differs"]);
  editBaseBranch(project, { [POLICY_FILE]: `${POLICY}experiments: ${file}` });
  expectPass(project);
});
