/** A required packet times the code, the launch and the inputs that the base experiment keeps, by the planned method. */
import { test } from "node:test";
import { collect } from "./collection.ts";
import { KERNEL, NEW, OLD, type Project } from "./project.ts";
import {
  ARM,
  createProject,
  createPullRequest,
  DEFAULT_TIMINGS,
  EXPERIMENT,
  expectFailures,
  expectPass,
  formatExperiment,
  type MeasureOptions,
  measure,
  X,
  Y,
} from "./pull-request.ts";

const OWN_FILE = "bench/own.yaml";
const LAUNCHER = { source: ARM.source };
const MODULE = "kernels/norm.py";
const PYTHON = { source: `../${MODULE}`, function: "run" };

/** Edits the kernel, and applies `settings` to its base experiment. */
const measureEdit = (settings: object, options: MeasureOptions): Project =>
  measure(
    createPullRequest({ [EXPERIMENT]: formatExperiment(DEFAULT_TIMINGS) }).writeFiles({
      [EXPERIMENT]: formatExperiment({ ...DEFAULT_TIMINGS, ...settings }),
    }),
    options,
  );

const createPythonEdit = (control: object = PYTHON): Project =>
  createProject({
    [EXPERIMENT]: formatExperiment({ control }),
    [MODULE]: "def run(x, y, unroll=4): pass\n",
  }).writeFiles({
    [MODULE]: "def run(x, y, unroll=8): pass\n",
  });

test("a fallback to direct calls fails, and planned direct calls pass", async () => {
  const options = { ratio: 1, candidateDefect: { kind: "uncapturable" } } as const;
  expectFailures(await collect(createPullRequest(), options), ["timing-substituted"], /replaced graph-event/);
  const direct = formatExperiment({ protocol: { methods: "direct-event", cache: "warm" } });
  expectPass(await collect(createPullRequest({ [EXPERIMENT]: direct }), options));
});

test("an eviction that another arm forces fails, unless the candidate is faster", () => {
  const [settings, externalBytes] = [{ references: { library: LAUNCHER } }, { library: 1e6 }];
  expectFailures(measureEdit(settings, { ratio: 1.01, externalBytes }), ["timing-substituted"], /replaced rotation/);
  expectPass(measureEdit(settings, { externalBytes }));
  expectPass(measureEdit({}, { ratio: 1, externalBytes: { base: 1e6, "working-tree": 1e6 } }));
});

test("a mixed verdict fails for its cold loss, and a warm timing that the cold one serves is complete", () => {
  expectFailures(measureEdit({}, { coldFactors: { "working-tree": 1.5 } }), ["slowdown"], /cold\) is slower/);
  const large = formatExperiment({ ...DEFAULT_TIMINGS, cases: { rows: 8192 }, params: { columns: 4096 } });
  expectPass(measure(createPullRequest({ [EXPERIMENT]: large }), { controlUs: 200 }));
});

test("the first experiment of an edited kernel needs the default timings and conditions", () => {
  const protocol = { cache: "warm", methods: "single-call", calls: 1, interleave_above_us: 0, warmup_ms: 0 };
  const project = createPullRequest({ [EXPERIMENT]: null }).writeFiles({
    [EXPERIMENT]: formatExperiment({ protocol }),
  });
  expectFailures(
    measure(project),
    ["not-validated"],
    /graph-event warm is missing/,
    /graph-event cold is missing/,
    /calls is 1/,
    /interleave_above_us is 0/,
    /warmup_ms is 0/,
  );
});

test("an edit of a Python kernel passes, with or without a host in its base experiment", () => {
  expectPass(measure(createPythonEdit()));
  expectPass(measure(createPythonEdit({ ...PYTHON, host: "torch" })));
});

test("a candidate cannot share a process with another revision", () => {
  const control = { ...PYTHON, ref: "main" };
  const project = createPythonEdit();
  const controlHost = `revision-${project.runGit("rev-parse", "main").slice(0, 12)}`;
  for (const [host, reference] of [
    ["shared", { ...control, host: "shared" }],
    [controlHost, PYTHON],
  ]) {
    const experiment = formatExperiment({
      control,
      candidates: { next: { ...PYTHON, host } },
      references: { reference },
    });
    expectFailures(measure(project.writeFiles({ [OWN_FILE]: experiment }), { file: OWN_FILE }), ["host-shared"]);
  }
  const first = formatExperiment({ ...DEFAULT_TIMINGS, control: { ...PYTHON, host: "shared" } });
  const withoutBase = createProject({ [MODULE]: "# old\n" }).writeFiles({ [MODULE]: "# new\n", [OWN_FILE]: first });
  expectFailures(measure(withoutBase, { file: OWN_FILE }), ["host-shared"]);
});

test("the launch that the base experiment keeps has to be measured with the edited kernel", () => {
  const wider = { ...ARM, kernel: "softmax<4>", block: 512 };
  const experiment = formatExperiment({ control: { ...ARM, ref: "main" }, candidates: { wider } });
  const project = measure(createPullRequest().writeFiles({ [OWN_FILE]: experiment }), { file: OWN_FILE });
  expectFailures(project, ["base-experiment-differs"], /keeps its launch/);
  expectPass(project.writeFiles({ [EXPERIMENT]: formatExperiment({ control: wider }) }));
});

test("a parameter or a workspace that the control reads cannot change, and one that only the candidate reads can", () => {
  const formatLauncher = (size: number, params: object) =>
    formatExperiment({
      control: LAUNCHER,
      params: { columns: 64, ...params },
      tensors: { x: X, y: Y, workspace: { role: "scratch", shape: [size] } },
    });
  const reads = '// call.has_param("debug"), call.tensor("workspace")\n';
  const measureLauncher = (old: string) =>
    measure(
      createProject({ [KERNEL]: old, [EXPERIMENT]: formatLauncher(4096, {}) }).writeFiles({
        [KERNEL]: NEW + reads,
        [EXPERIMENT]: formatLauncher(1, { debug: 1 }),
      }),
    );
  expectFailures(
    measureLauncher(OLD + reads),
    ["base-experiment-differs", "experiment-weakened"],
    /params\.debug is added/,
    /tensors\.workspace differs/,
  );
  expectPass(measureLauncher(OLD));
  const python = formatExperiment({ control: PYTHON, params: { columns: 64, unroll: 1 } });
  const project = createPythonEdit().writeFiles({ [OWN_FILE]: python });
  expectFailures(measure(project, { file: OWN_FILE }), ["base-experiment-differs"], /params\.unroll is added/);
});

test("a merged tolerance applies to its own kernel, also through extends, and to no other", () => {
  const loose = { ...DEFAULT_TIMINGS, tensors: { x: X, y: { ...Y, tolerance: { rtol: 0.5 } } } };
  const other = formatExperiment({ ...loose, control: { ...ARM, source: "../lib/other.cu" } });
  const project = createPullRequest({ [EXPERIMENT]: other, "lib/other.cu": OLD });
  expectFailures(measure(project.writeFiles({ [EXPERIMENT]: formatExperiment(loose) })), ["tolerance"]);
  const extended = createPullRequest({ [EXPERIMENT]: formatExperiment(loose) });
  expectPass(measure(extended.writeFiles({ [OWN_FILE]: "extends: softmax.yaml\n" }), { file: OWN_FILE }));
});
