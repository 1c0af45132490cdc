/** Packets that the real collector measures on the simulated harness, so that their audit follows from the arms' behaviour. */
import { computeDataDigests } from "../../src/check/data-files.ts";
import { drawSeed } from "../../src/experiment/seeds.ts";
import { packRuns } from "../../src/pack/pack.ts";
import { type CollectionOptions, collectSimulated } from "../support/simulated-harness/collection.ts";
import type { Defect, SimulatedArm } from "../support/simulated-harness/index.ts";
import type { Project } from "./project.ts";
import { EXPERIMENT } from "./pull-request.ts";

export interface CollectOptions extends CollectionOptions {
  file?: string;
  /** The candidate's time over the control's: 0.8. */
  ratio?: number;
  controlDefect?: Defect;
  candidateDefect?: Defect;
}

const CONTROL_NS = 10_000;

const isControl = ({ id }: SimulatedArm): boolean => /\/(base|control)$/.test(id);

/** As `aba collect FILE --base main` and `aba pack` would. */
export async function collect(project: Project, options: CollectOptions = {}): Promise<Project> {
  const { file = EXPERIMENT, ratio = 0.8, controlDefect, candidateDefect, ...collection } = options;
  const { path } = await collectSimulated(project.resolvePath(file), {
    ...{ root: project.root, base: "main", drawnSeed: drawSeed(), noise: 0.001, computeDataDigests },
    getCallNs: (arm) => CONTROL_NS * (isControl(arm) ? 1 : ratio),
    getDefect: (arm) => (isControl(arm) ? controlDefect : candidateDefect),
    ...collection,
  });
  packRuns([path], { out: project.resolvePath("packets/new"), force: true });
  return project;
}
