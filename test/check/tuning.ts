/** Pull requests on a tuned Python kernel. The real search, build and collector run on the simulated harness. */
import { buildExperiment } from "../../src/build/experiment.ts";
import { computeDataDigests } from "../../src/check/data-files.ts";
import { loadExperiment } from "../../src/experiment/load.ts";
import { assignSeeds, drawSeed } from "../../src/experiment/seeds.ts";
import { type CollectRequest, loadExperiments } from "../../src/measure/plans.ts";
import { collectRun } from "../../src/measure/run.ts";
import { assertChoiceIsCurrent } from "../../src/measure/tuned-experiment.ts";
import { packRuns } from "../../src/pack/pack.ts";
import { Compiler } from "../../src/tune/compiler.ts";
import { runSearch, type SearchOptions } from "../../src/tune/search.ts";
import { ARCH } from "../build/project.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import { createSimulatedHarness, type Simulation } from "../support/simulated-harness/index.ts";
import type { Project } from "./project.ts";
import { createProject, EXPERIMENT, formatExperiment } from "./pull-request.ts";

export const MODULE = "kernels/norm.py";
export const PYTHON_ARM = { source: `../${MODULE}`, function: "run" };
export const SHORT_PROTOCOL = { cache: "warm", blocks: 6, samples: 3, calls: 4, warmup_ms: 0, stress: false };
export const formatModule = (version: string): string => `def run(x, y, tile=1): ...  # ${version}\n`;

export const formatTunedExperiment = (tune: object = {}, settings: object = {}): string =>
  formatExperiment({
    cases: { rows: 1 },
    protocol: SHORT_PROTOCOL,
    control: PYTHON_ARM,
    candidates: { tuned: { ...PYTHON_ARM, tune: { options: { tile: [1, 2, 3] }, finalists: 1, calls: 4, ...tune } } },
    ...settings,
  });

export const createTunedProject = (): Project =>
  createProject({
    ".gitignore": "/.aba/\n",
    [MODULE]: formatModule("old"),
    [EXPERIMENT]: formatTunedExperiment(),
  });

/** A call's time in µs, by `tile`. */
export type TileTimes = Record<number, number>;
export const OLD_TIMES: TileTimes = { 1: 30, 2: 10, 3: 20, 4: 90 };

const createHarness = (times: TileTimes, simulation: Simulation = {}) =>
  createSimulatedHarness({
    noise: 0.001,
    // A revision is exported under .aba.
    getCallNs: ({ subject, params }) =>
      1000 * (JSON.stringify(subject).includes("/.aba/") ? OLD_TIMES : times)[Number(params.tile ?? 1)]!,
    ...simulation,
  });

/** As `aba tune` would. */
export async function tune({ root, resolvePath }: Project, times: TileTimes, options: SearchOptions = {}) {
  const harness = createHarness(times);
  const machine = {
    arch: ARCH,
    compiler: new Compiler(root, ARCH),
    sanitize: harness.sanitizeArms,
    buildConnector: async () => harness.createConnector(Date.now()),
  };
  await runSearch(loadExperiment(resolvePath(EXPERIMENT), { root }), machine, options);
}

interface BuiltCollectOptions extends Partial<CollectRequest> {
  packet?: string;
  simulation?: Simulation;
}

/** As `aba collect --base main` and `aba pack` would. */
export async function collectBuilt(project: Project, times: TileTimes, options: BuiltCollectOptions = {}) {
  const { packet = "packets/new", simulation, ...request } = options;
  const [experiment] = loadExperiments(project.root, { files: [EXPERIMENT], base: "main", ...request });
  const built = await buildExperiment(experiment!, { arch: ARCH });
  assertChoiceIsCurrent(built);
  const [path, plans] = [createTemporaryDirectory(), [{ ...built, plan: assignSeeds(built.plan, drawSeed()) }]];
  const connect = createHarness(times, simulation).createConnector;
  await collectRun({ path, name: built.plan.name, plans, tools: { nvcc: "simulated" }, connect, computeDataDigests });
  packRuns([path], { out: project.resolvePath(packet), force: true });
  return project;
}
