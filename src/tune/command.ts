/** `aba tune`: a search on this machine's compilers and GPU. */

import { join, relative, resolve } from "node:path";
import { detectArch } from "../build/arch.ts";
import { buildHarness } from "../build/harness.ts";
import { dropWaitingJobs, lowerJobPriority } from "../build/jobs.ts";
import { loadExperiment } from "../experiment/load.ts";
import { createConnector } from "../harness/process.ts";
import { resolveExperimentFiles, selectDevice } from "../measure/plans.ts";
import { sanitizeArms } from "../measure/profilers/sanitize.ts";
import { getSearchDirectory, getSearchedExperiment } from "../measure/tuned-experiment.ts";
import { exitOnSignal } from "../support/cleanup.ts";
import { UserError } from "../support/errors.ts";
import { findProjectRoot } from "../support/git.ts";
import { quoteShellWord } from "../support/paths.ts";
import { ignoreDirectory } from "../support/run-directory.ts";
import { Compiler } from "./compiler.ts";
import { runSearch, type SearchOptions } from "./search.ts";

export interface TuneOptions extends SearchOptions {
  arch?: string;
  device?: number;
}

function resolveArch({ until, arch, device = 0 }: TuneOptions): string {
  if (!until) return selectDevice(device, "Without one, `aba tune --until compile --arch sm_90` prunes and compiles.");
  const resolvedArch = arch ?? detectArch(device);
  if (!resolvedArch)
    throw new UserError("no GPU was found, so the architecture is unknown. Name one, such as --arch sm_90.");
  if (!/^sm_\d{2,3}[af]?$/.test(resolvedArch))
    throw new UserError(`--arch takes a name such as sm_90, not ${resolvedArch}.`);
  return resolvedArch;
}

export async function runTune(file: string | undefined, options: TuneOptions) {
  const root = findProjectRoot();
  const experimentPath = resolve(root, resolveExperimentFiles(root, file === undefined ? [] : [file])[0]!);
  const experiment = getSearchedExperiment(loadExperiment(experimentPath, { root }));
  const arch = resolveArch(options);
  const log = join(getSearchDirectory(experiment), `harness${options.shard?.index ?? ""}.log`);
  // The log and the checkpoints are private, like a run.
  ignoreDirectory(getSearchDirectory(experiment));
  if (!options.until) lowerJobPriority();
  // A join saves nothing.
  exitOnSignal(options.join ? undefined : "\nThe results so far are kept. To continue, add --resume.");
  const buildConnector = async () =>
    createConnector({
      harness: await buildHarness({ root, arch, plans: [experiment.plan] }),
      frozen_ms: Date.now(),
      log,
    });
  const machine = { arch, compiler: new Compiler(root, arch), sanitize: sanitizeArms, buildConnector };
  const outcome = await runSearch(experiment, machine, options).finally(dropWaitingJobs);
  return {
    outcome,
    name: experiment.plan.name,
    file: quoteShellWord(relative(".", experimentPath) || "."),
    log: relative(".", log),
  };
}
