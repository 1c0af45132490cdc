/** One case: its pilot and audit, then its timed batches. */

import { getLooks, listServedCaches } from "../analysis/comparison.ts";
import { canInterleave, type PlannedBatch, sizeBatches } from "../analysis/sizing.ts";
import type { Conditions } from "../format/schema/environment.ts";
import type { Footprint } from "../harness/binding.ts";
import { hashCounter } from "../numerics/fixtures.ts";
import { type ArmState, type CaseState, forEachActiveArm, getActiveArms } from "./arm-state.ts";
import { getConditionWarnings, readConditions } from "./device.ts";
import { createSizedBatch, getArmFootprint, type SizedBatch } from "./timing/batch.ts";
import { type MeasuredBlock, prepareArms, ScheduleFault } from "./timing/block.ts";
import { type TimingContext, timeBatch } from "./timing/looks.ts";
import { runPilot } from "./timing/pilot.ts";
import type { PowerControl } from "./timing/power.ts";
import { auditArm } from "./validation/audit.ts";

export interface CaseContext extends TimingContext {
  power: PowerControl;
}

export interface CaseTiming {
  planned: PlannedBatch;
  /** Absent if the timing has no samples of its own. */
  batch?: SizedBatch;
  blocks: MeasuredBlock[];
}

export interface AuditedCaseState extends CaseState {
  /** One for each of the case's timings, unless its control failed before the pilot. */
  timings: CaseTiming[];
  idle_clock_mhz?: number;
}

const UNTIMED_AUDIT_FOOTPRINT = { calls: 4, copies: 1 };

const getSizedBatches = (timings: CaseTiming[]): SizedBatch[] => timings.flatMap(({ batch }) => batch ?? []);

/** The audit uses the arm's longest batch that will be timed. */
export function getAuditFootprint(timings: CaseTiming[], armState: ArmState): Footprint {
  const footprints = getSizedBatches(timings).map((batch) => getArmFootprint(batch, armState));
  return footprints.sort((a, b) => b.calls - a.calls)[0] ?? UNTIMED_AUDIT_FOOTPRINT;
}

async function sizeTimings(
  { plan: { protocol }, pool, device }: CaseContext,
  caseState: CaseState,
): Promise<CaseTiming[]> {
  const { benchmarkCase } = caseState.data;
  for (const armState of caseState.armStates) armState.resetMeasurements();
  if (benchmarkCase.timings.length === 0) return [];
  await forEachActiveArm(pool, caseState, async (armState) => {
    armState.pilot = await runPilot(pool, armState.binding, caseState.captured);
  });
  const piloted = caseState.armStates.filter(({ pilot }) => pilot);
  if (getActiveArms(caseState).length === 0) return [];

  const sizing = {
    benchmarkCase,
    protocol,
    device,
    captured: caseState.captured,
    pilots: piloted.map(({ pilot }) => pilot!),
  };
  const sharesProcess = new Set(piloted.map(({ binding }) => pool.getHostLabel(binding))).size === 1;
  return sizeBatches(sizing).map((planned) => {
    if (planned.timed_as === null) return { planned, blocks: [] };
    const getSize = (armState: ArmState) => ({
      ...planned.sizes![piloted.indexOf(armState)]!,
      call_ns: armState.pilot!.call_ns,
    });
    const batch = createSizedBatch(planned, protocol, getSize);
    if (!caseState.hasScheduleFault) {
      batch.relocation = "allowed";
      if (sharesProcess && canInterleave(sizing, planned.timed_as)) batch.order = "interleaved";
    }
    return { planned, batch, blocks: [] };
  });
}

/** Repeats until a pass needs no restart, because the processes that are timed must be those that were audited. */
export async function auditCase(context: CaseContext, caseState: CaseState): Promise<AuditedCaseState> {
  const { plan, pool, stageTimer, progress } = context;
  const { data, armStates } = caseState;
  progress.startStep(`checking ${data.benchmarkCase.name}`);
  stageTimer.enterStage("inputs");
  if (stageTimer.remaining_s > 0 && getActiveArms(caseState).length > 0) await data.prepareAllSets();
  stageTimer.enterStage("audit");
  for (;;) {
    const { restartCount } = pool;
    if (stageTimer.remaining_s <= 0) for (const armState of armStates) armState.stopForBudget(stageTimer);
    const timings = await sizeTimings(context, caseState);
    await forEachActiveArm(pool, caseState, (armState) => {
      armState.resetAudit();
      return auditArm(pool, caseState, armState, getAuditFootprint(timings, armState), plan.protocol.soak_replays);
    });
    if (pool.restartCount === restartCount) return { ...caseState, timings };
  }
}

/** The least time that the case's first looks can take. */
function estimateTimingSeconds({ plan, power }: CaseContext, batches: SizedBatch[], armStates: ArmState[]): number {
  let block_ns = 0;
  for (const batch of batches) {
    for (const armState of [...armStates, armStates[0]!]) {
      const { calls, replays, call_ns } = batch.getSize(armState);
      block_ns += calls * (replays * batch.samples + 1) * call_ns;
    }
  }
  return (getLooks(plan)[0]! * block_ns) / 1e9 + (power.needsWarmUp ? plan.protocol.warmup_ms / 1000 : 0);
}

/** Warms the clocks, and sets each batch's gaps. */
async function preparePower({ plan, pool, power }: CaseContext, caseState: AuditedCaseState): Promise<void> {
  const { warmup_ms, warm_each_arm } = plan.protocol;
  const batches = getSizedBatches(caseState.timings);
  const first = batches[0]!;
  const { needsWarmUp } = power;
  await power.waitForIdleClock();
  await forEachActiveArm(pool, caseState, async (armState) => {
    if (warm_each_arm || (needsWarmUp && armState.arm.role === "control"))
      await power.warmUpArm(first, armState, warmup_ms);
    await power.probeArm(first, armState, warmup_ms);
  });
  const getProbeClock = ({ probe_clock_mhz }: ArmState) => probe_clock_mhz ?? Number.MAX_SAFE_INTEGER;
  const [slowestClockArm] = getActiveArms(caseState).sort((a, b) => getProbeClock(a) - getProbeClock(b));
  if (!first.isSustained && slowestClockArm) {
    const gap_ratio =
      (await slowestClockArm.runStep(pool, () => power.findGapRatio(first, slowestClockArm, warmup_ms))) ?? 0;
    // Arms that alternate without gaps would share a clock that neither has alone, if the probe missed a slow cap.
    for (const batch of batches) batch.gap_ratio = Math.max(gap_ratio, batch.order === "interleaved" ? 1 : 0);
  }
  await power.waitForIdleClock();
  caseState.idle_clock_mhz = power.idle_mhz;
}

/** False if the pool was restarted. */
async function timeBatches(context: CaseContext, caseState: AuditedCaseState): Promise<boolean> {
  const { plan } = context;
  const { benchmarkCase } = caseState.data;
  const plannedBatches = caseState.timings.map(({ planned }) => planned);
  const timings = caseState.timings.filter(({ batch }) => batch);
  for (const [index, timing] of timings.entries()) {
    const batch = timing.batch!;
    const blocks = await timeBatch(context, {
      caseState,
      batch,
      key: {
        case: benchmarkCase.name,
        method: batch.timed_as,
        caches: listServedCaches(timing.planned, plannedBatches),
      },
      seed: hashCounter(index, hashCounter(plan.cases.indexOf(benchmarkCase), plan.repeat.index)),
      checksAfter: index === timings.length - 1,
    });
    if (!blocks) return false;
    timing.blocks = blocks;
  }
  return true;
}

/** Null if the pool was restarted: the caller then repeats the case, without the arm that faulted. */
export async function timeCase(
  context: CaseContext,
  caseState: AuditedCaseState,
): Promise<Conditions["case_groups"] | null> {
  const { pool, stageTimer, progress } = context;
  const batches = getSizedBatches(caseState.timings);
  const isTimed = () => batches.length > 0 && getActiveArms(caseState).length > 0;
  if (isTimed() && estimateTimingSeconds(context, batches, getActiveArms(caseState)) > stageTimer.remaining_s)
    for (const armState of caseState.armStates) armState.stopForBudget(stageTimer);
  if (!isTimed()) return [];

  const { restartCount } = pool;
  for (const batch of batches) if (!(await prepareArms(pool, batch, getActiveArms(caseState)))) return null;
  stageTimer.enterStage("warm-up");
  await preparePower(context, caseState);
  if (pool.restartCount !== restartCount) return null;
  const before = await readConditions(pool);
  stageTimer.enterStage("timing");
  if (!(await timeBatches(context, caseState))) return null;
  stageTimer.enterStage("records");
  const after = await readConditions(pool);
  for (const warning of [before, after].flatMap(getConditionWarnings)) progress.addWarning(warning);
  return isTimed() ? [{ cases: [caseState.data.benchmarkCase.name], before, after }] : [];
}

/** The case is timed again one arm at a time, with a new capture for each measurement, which attributes the fault. */
export async function recoverFromScheduleFault(
  { pool, progress }: CaseContext,
  caseState: CaseState,
  error: unknown,
): Promise<null> {
  if (!(error instanceof ScheduleFault)) throw error;
  progress.addWarning(
    `${caseState.data.benchmarkCase.name} was timed again one arm at a time, after this fault: ${error.message}.`,
  );
  caseState.hasScheduleFault = true;
  await pool.restart();
  return null;
}
