/** Converts the command's options into plans that are built and ready to freeze. */

import { relative, resolve } from "node:path";
import { detectArch } from "../build/arch.ts";
import type { BuiltExperiment, BuiltHarness } from "../build/built.ts";
import { buildExperiment } from "../build/experiment.ts";
import { buildHarness } from "../build/harness.ts";
import { readPrebuiltManifest } from "../build/prebuilt-harness.ts";
import { findNvcc } from "../build/toolchain.ts";
import type { Experiment } from "../experiment/experiment.ts";
import { findDefaultExperiment, loadExperiment } from "../experiment/load.ts";
import type { Commits } from "../experiment/project.ts";
import { assignSeeds, drawSeed } from "../experiment/seeds.ts";
import { getExperimentDirectory } from "../format/constants.ts";
import type { Plan } from "../format/schema/plan.ts";
import { formatCount, truncateText } from "../render/text.ts";
import { EXIT, UserError } from "../support/errors.ts";
import { assertTensorLimits } from "./limits.ts";
import { assertChoiceIsCurrent, loadTunedExperiment } from "./tuned-experiment.ts";

/** The options that determine the plans. An unfinished run stores them, so that `--resume` rebuilds the same plans. */
export interface CollectRequest {
  /** Relative to the project's root. */
  files: string[];
  base?: string;
  /** Filled when the files are first read, so that a branch may advance while the run is unfinished. */
  commits?: Commits;
  /** The names of the cases to measure. Default: all. */
  case?: string[];
  repeat?: number;
  shard?: { index: number; count: number };
  blocks?: number;
  threshold?: number;
  budget?: number;
  /** Fixes the inputs, as `protocol.seed` does. */
  seed?: number;
  sanitize?: boolean;
  profile?: boolean;
  /** Ignores the choices of `aba tune`. */
  untuned?: boolean;
}

const MAX_LIST_LENGTH = 300;
const NO_GPU_ADVICE =
  "Without one, `aba build --arch sm_90` compiles, and pack, replay, check, report and import all work.";

export const resolveExperimentFiles = (root: string, files: string[]): string[] =>
  (files.length > 0 ? files : [findDefaultExperiment(root, process.cwd())]).map((file) =>
    relative(root, resolve(file)),
  );

/** Makes this the only GPU that any child process sees. `device` counts the visible ones, as CUDA does. */
export function selectDevice(device: number, advice = NO_GPU_ADVICE): string {
  if (!readPrebuiltManifest()) findNvcc();
  const arch = detectArch(device);
  if (!arch) {
    const problem = device === 0 ? "no NVIDIA GPU was found" : `there is no GPU number ${device}`;
    throw new UserError(`${problem} (see nvidia-smi), and aba never measures on a CPU. ${advice}`, EXIT.failure);
  }
  process.env.CUDA_VISIBLE_DEVICES = process.env.CUDA_VISIBLE_DEVICES?.split(",")[device] ?? String(device);
  return arch;
}

/** A hypothesis on an omitted case stays in the plan, and is not met. */
function selectCases(plan: Plan, names: string[] | undefined): Plan {
  if (!names) return plan;
  const cases = plan.cases.filter(({ name }) => names.includes(name));
  const omitted_cases = plan.cases.map(({ name }) => name).filter((name) => !names.includes(name));
  if (cases.length === 0)
    throw new UserError(
      `--case selects no case of ${plan.file}. Its cases are ${truncateText(omitted_cases.join(", "), MAX_LIST_LENGTH)}.`,
    );
  return omitted_cases.length > 0 ? { ...plan, cases, omitted_cases } : plan;
}

function applyOverrides(
  plan: Plan,
  { shard, blocks, threshold, budget: budget_s, seed, sanitize, profile }: CollectRequest,
): Plan {
  const overrides = Object.entries({ blocks, threshold, budget_s, seed, sanitize, profile }).filter(
    ([, value]) => value !== undefined,
  );
  const protocol = { ...plan.protocol, ...Object.fromEntries(overrides) };
  if (blocks !== undefined) delete protocol.stopping;
  if (!shard || shard.count === 1) return { ...plan, protocol };
  if (shard.count > plan.cases.length) {
    throw new UserError(
      `${plan.file} has ${formatCount(plan.cases.length, "case")}, too few for ${shard.count} shards.`,
    );
  }
  const cases = plan.cases.filter((_, index) => index % shard.count === shard.index - 1);
  return { ...plan, protocol, cases, shard: { ...shard, cases: plan.cases.map(({ name }) => name) } };
}

export function loadExperiments(root: string, request: CollectRequest): Experiment[] {
  const experiments = request.files.map((file) => {
    const experiment = (request.untuned ? loadExperiment : loadTunedExperiment)(resolve(root, file), {
      root,
      base: request.base,
      commits: request.commits,
    });
    assertTensorLimits(experiment.plan);
    return { ...experiment, plan: applyOverrides(selectCases(experiment.plan, request.case), request) };
  });
  const caseNames = experiments.flatMap(({ plan }) => [
    ...(plan.shard.cases ?? plan.cases.map(({ name }) => name)),
    ...(plan.omitted_cases ?? []),
  ]);
  const unknownCase = request.case?.find((name) => !caseNames.includes(name));
  if (unknownCase !== undefined)
    throw new UserError(
      `--case is ${JSON.stringify(unknownCase)}, expected one of ${truncateText(caseNames.join(", "), MAX_LIST_LENGTH)}.`,
    );
  const directories = experiments.map(({ plan }) => getExperimentDirectory(plan).toLowerCase());
  const duplicateIndex = directories.findIndex((directory, index) => directories.indexOf(directory) !== index);
  if (duplicateIndex >= 0)
    throw new UserError(
      `two experiments are named ${experiments[duplicateIndex]!.plan.name}. Change the \`name:\` of one.`,
    );
  return experiments;
}

/** One plan for each repeat of each experiment, with input seeds that follow from `drawnSeed`. */
export async function buildPlans(
  root: string,
  experiments: Experiment[],
  arch: string,
  repeats = 1,
  drawnSeed = drawSeed(),
): Promise<{ harness: BuiltHarness; plans: BuiltExperiment[] }> {
  const onProgress: Parameters<typeof buildExperiment>[1]["onProgress"] = ({ subject, built, done, total }) => {
    if (!built.cached) console.error(`${built.build.status} ${subject} (${done} of ${total})`);
  };
  const [harness, ...built] = await Promise.all([
    buildHarness({ root, arch, plans: experiments.map(({ plan }) => plan) }),
    ...experiments.map((experiment) => buildExperiment(experiment, { arch, onProgress })),
  ]);
  built.forEach(assertChoiceIsCurrent);
  const plans = Array.from({ length: repeats }, (_, index) =>
    built.map((experiment) => ({
      ...experiment,
      plan: assignSeeds({ ...experiment.plan, repeat: { index: index + 1, count: repeats } }, drawnSeed),
    })),
  );
  return { harness, plans: plans.flat() };
}
