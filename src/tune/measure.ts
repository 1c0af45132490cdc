/** Runs the searches' stages in one long-lived harness process. */

import type { Connect } from "../harness/channel.ts";
import { rethrowAsHarnessError } from "../harness/errors.ts";
import { HarnessPool } from "../harness/pool.ts";
import { describeDevice, getConditionWarnings, readConditions } from "../measure/device.ts";
import { hasInputFunction } from "../measure/inputs/input-function.ts";
import { hasTorchOracle } from "../measure/validation/oracle-requests.ts";
import { withTemporaryDirectory } from "../support/cleanup.ts";
import { CaseTuner, type Gpu } from "./case-tuner.ts";
import type { SearchState } from "./enumerate.ts";
import type { Session } from "./session.ts";
import { isWaiting, Stages } from "./stages.ts";

export interface MeasureOptions extends Pick<Gpu, "sanitize"> {
  connect: Promise<Connect>;
  /** The shard to screen, from 0. Absent: all have been screened, and only the final is left. */
  shard?: number;
}

const CPU_STAGES = ["enumerate", "prune", "compile"];

/** An equal share of the remaining budget, so that later searches inherit what an earlier one did not use. */
function computeBudget({ searches, checkpoint }: Session, search: SearchState) {
  const total_s = checkpoint.total_s ?? Number.POSITIVE_INFINITY;
  const gpuDurations = checkpoint.stageTimer.durations.filter(({ stage }) => !CPU_STAGES.includes(stage));
  const remaining_s = gpuDurations.reduce(
    (remaining_s, { duration_s }) => remaining_s - duration_s,
    total_s + search.gpu_s,
  );
  const caseCount = searches.filter(({ space }) => space === search.space).length;
  const space_s = (search.space.budget_s ?? Number.POSITIVE_INFINITY) / caseCount;
  const share_s = Math.min(remaining_s / (searches.length - searches.indexOf(search)), space_s);
  return Number.isFinite(share_s) ? Math.max(Math.round(share_s * 1000) / 1000, 0) : null;
}

function queueBuilds({ searches, compiler }: Session, firstSearchIndex: number, shard: number): void {
  const waiting = searches.slice(firstSearchIndex).flatMap(({ shardLists }) => shardLists[shard]!.filter(isWaiting));
  compiler.setQueue(waiting.map(({ resolved }) => resolved!));
}

/** `shard` is as in MeasureOptions. */
export async function runSearches(session: Session, gpu: Gpu, shard?: number): Promise<void> {
  const { searches, checkpoint } = session;
  let caseTuner: CaseTuner | undefined;
  for (const [index, search] of searches.entries()) {
    if (caseTuner?.benchmarkCase !== search.benchmarkCase) {
      checkpoint.stageTimer.enterStage("inputs");
      await caseTuner?.releaseCase();
      caseTuner = new CaseTuner(session, gpu, search.benchmarkCase);
      await caseTuner.prepareCase();
    }
    const stages = new Stages(session, caseTuner, search);
    if (shard !== undefined) {
      if (search.shardLists[shard]!.some(isWaiting)) search.rules.budget_s = computeBudget(session, search);
      checkpoint.stageTimer.enterStage("compile");
      queueBuilds(session, index, shard);
      await stages.runScreen(shard);
      await stages.runRefinement(shard);
      await stages.runSanitizers(shard);
    }
    if (shard === undefined || search.shardLists.length === 1) await stages.runFinal();
  }
}

export async function measureSearches(session: Session, options: MeasureOptions): Promise<void> {
  const { experiment, searches, checkpoint, progress } = session;
  const { subjects, protocol } = experiment.plan;
  checkpoint.stageTimer.enterStage("compile");
  progress.startStep("compiling");
  if (options.shard !== undefined) queueBuilds(session, 0, options.shard);
  const candidateSubjects = searches.flatMap(({ candidates }) =>
    candidates.flatMap(({ resolved }) => resolved?.subject ?? []),
  );
  const controls = searches.map(({ benchmarkCase }) => subjects[benchmarkCase.arms[0]!.subject]!);
  // The protocol's `cpus` would pin the compilers too.
  const poolOptions = {
    connect: await options.connect,
    protocol: { timeout_s: protocol.timeout_s },
    subjects: [...candidateSubjects, ...controls],
    alwaysPython: experiment.plan.cases.some(hasInputFunction) || hasTorchOracle(experiment.plan),
  };
  await withTemporaryDirectory(async (temporaryDirectory) => {
    await using pool = new HarnessPool(poolOptions);
    checkpoint.stageTimer.enterStage("start");
    const device = await describeDevice(pool);
    checkpoint.recordDevice(device);
    for (const warning of getConditionWarnings(await readConditions(pool))) progress.addWarning(warning);
    await runSearches(session, { pool, device, temporaryDirectory, sanitize: options.sanitize }, options.shard);
  }).catch(rethrowAsHarnessError);
}
