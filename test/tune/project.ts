/** A small project with a space, searched on the simulated harness. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { computePointId, enumerateCombinations } from "../../src/analysis/points.ts";
import { loadExperiment } from "../../src/experiment/load.ts";
import type { Params } from "../../src/format/schema/common.ts";
import type { Search, SearchRecord } from "../../src/format/schema/search.ts";
import { Compiler } from "../../src/tune/compiler.ts";
import { runSearch, type SearchOptions } from "../../src/tune/search.ts";
import { ARCH, createProject } from "../build/project.ts";
import { createSimulatedHarness, type Simulation } from "../support/simulated-harness/index.ts";

export const PROBLEM = `tensors:
  x: { role: in, shape: [rows, 8] }
  y: { role: out, shape: [rows, 8] }
oracle: copy
`;

/** Python arms need no compiler. 40 points, of which the 4 with tile 10 fail `where`. */
export const createExperimentYaml = (tune = "", cases = "{ rows: 1 }"): string => `${PROBLEM}cases: ${cases}
common: { source: arms.py, function: run }
control: { name: baseline }
candidates:
  tuned:
    tune: { options: { tile: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10], depth: [1, 2, 3, 4] }, where: tile < 10, ${tune} }
`;

export const createTunableProject = (yaml = createExperimentYaml(), files: Record<string, string> = {}): string =>
  createProject({ "arms.py": "def run(x, y, **options): ...\n", "experiment.yaml": yaml, ...files });

/** Fastest at tile 6 and depth 2. */
export const computeCallNs = ({ tile, depth }: Params): number =>
  2000 + 100 * Math.abs(Number(tile) - 6) + 30 * Math.abs(Number(depth) - 2.1);

/** The callbacks receive the candidate's point together with the case's parameters. */
export interface PointSimulation extends Omit<Simulation, "getCallNs" | "getDefect"> {
  getPointNs?(point: Params, isCold: boolean): number;
  getPointDefect?(point: Params, captureCount: number): "wrong" | "crash" | "declined" | undefined | false;
}

export async function tuneProject(root: string, pointSimulation: PointSimulation = {}, options: SearchOptions = {}) {
  const { getPointNs = computeCallNs, getPointDefect, ...simulation } = pointSimulation;
  const experiment = loadExperiment(join(root, "experiment.yaml"), { root });
  const harness = createSimulatedHarness({
    ...simulation,
    getCallNs: ({ params }, isCold) => getPointNs(params, isCold),
    getDefect({ params, captureCount }) {
      const kind = getPointDefect?.(params, captureCount);
      return kind && { kind };
    },
  });
  const machine = {
    arch: ARCH,
    compiler: new Compiler(root, ARCH),
    sanitize: harness.sanitizeArms,
    buildConnector: async () => harness.createConnector(Date.now()),
  };
  return { ...harness, outcome: await runSearch(experiment, machine, options) };
}

export async function searchProject(...args: Parameters<typeof tuneProject>) {
  const { outcome, ...harness } = await tuneProject(...args);
  assert.ok("search" in outcome);
  const searchRecord: SearchRecord = JSON.parse(JSON.stringify(outcome.search));
  return { ...harness, searchRecord, search: searchRecord.searches[0]! };
}

export const addPoints = ({ dimensions, candidates }: Search) =>
  enumerateCombinations(Object.entries(dimensions)).map((point, index) => ({ ...candidates[index]!, point }));

export const findCandidate = (search: Search, point: Params) =>
  search.candidates.find(({ id }) => id === computePointId(point))!;

export const countStatus = ({ candidates }: Search, status: string): number =>
  candidates.filter((candidate) => candidate.status === status).length;
