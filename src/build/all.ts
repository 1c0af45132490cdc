import { availableParallelism } from "node:os";
import { loadExperiment } from "../experiment/load.ts";
import type { Plan } from "../format/schema/plan.ts";
import { formatCount } from "../render/text.ts";
import { detectArch } from "./arch.ts";
import type { BuiltExperiment } from "./built.ts";
import { type BuildOptions, buildExperiment } from "./experiment.ts";
import { checkFunctions } from "./function-checks.ts";
import { buildHarness } from "./harness.ts";
import { readPrebuiltManifest } from "./prebuilt-harness.ts";
import { findDefaultTargets } from "./targets.ts";
import { findOptionalNvcc, findToolchain, requireArch } from "./toolchain.ts";

const ARCH_WITHOUT_GPU = "sm_90";

interface Options {
  root: string;
  arch?: string;
  base?: string;
  log: (progress: string) => void;
  /** Throws for a plan that cannot be measured. It is called before anything is compiled. */
  validatePlan: (plan: Plan) => void;
}

export interface CheckedExperiment extends BuiltExperiment {
  /** Of oracles, predicates and generators. An error in a Python arm's function is its subject's `reason`. */
  callbackErrors: string[];
}

async function checkExperiment(built: BuiltExperiment, log: Options["log"]): Promise<CheckedExperiment> {
  const { subjectErrors, callbackErrors, warnings } = await checkFunctions(built);
  for (const warning of warnings) log(warning);
  const subjects = { ...built.builds.subjects };
  for (const [name, reason] of subjectErrors) subjects[name] = { ...subjects[name]!, status: "failed", reason };
  return { ...built, builds: { ...built.builds, subjects }, callbackErrors };
}

/** Builds the harness and the experiments at `paths`, or the default ones, concurrently. */
export async function buildAll(
  paths: string[],
  { root, base, log, validatePlan, ...options }: Options,
): Promise<CheckedExperiment[]> {
  const files = paths.length > 0 ? paths : await findDefaultTargets(root);
  const experiments = files.map((file) => loadExperiment(file, { root, base }));
  for (const { plan } of experiments) validatePlan(plan);
  // With a prebuilt harness, a missing nvcc is an error only for a subject that has to be compiled.
  const toolchain = readPrebuiltManifest() && !findOptionalNvcc() ? undefined : await findToolchain(root);
  const requestedArch = options.arch ?? detectArch();
  if (requestedArch === null)
    log(`There is no GPU here, so this build is for ${ARCH_WITHOUT_GPU}. --arch selects another.`);
  const arch = requestedArch ?? ARCH_WITHOUT_GPU;
  if (toolchain) requireArch(toolchain, arch);

  const subjectCount = experiments.reduce((sum, { plan }) => sum + Object.keys(plan.subjects).length, 0);
  const cores = formatCount(availableParallelism(), "core");
  const subjects = formatCount(subjectCount, "subject");
  if (toolchain) log(`Building the harness and ${subjects} with nvcc ${toolchain.version} on ${cores}`);
  else log(`Checking ${subjects}, with the prebuilt harness`);
  let doneCount = 0;
  const onProgress: BuildOptions["onProgress"] = ({ subject, built }) => {
    doneCount++;
    if (!built.cached) log(`[${doneCount}/${subjectCount}] ${subject}: ${built.build.status}`);
  };
  const building = Promise.all(experiments.map((experiment) => buildExperiment(experiment, { arch, onProgress })));
  const plans = experiments.map(({ plan }) => plan);
  const [built] = await Promise.all([building, buildHarness({ root, arch, plans })]);
  return Promise.all(built.map((experiment) => checkExperiment(experiment, log)));
}
