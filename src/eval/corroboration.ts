/** Compares the times that a solution's process reported with this process's clock, which the solution cannot patch. */
import { Fault } from "../harness/errors.ts";
import type { HarnessPool } from "../harness/pool.ts";
import { type ArmState, getActiveArms } from "../measure/arm-state.ts";
import type { AuditedCaseState } from "../measure/case.ts";
import { createLiveBatch } from "../measure/live-batch.ts";
import { createProbeRequest, type SizedBatch } from "../measure/timing/batch.ts";
import { formatFigure } from "../render/text.ts";
import { computeMedian } from "../stats/statistics.ts";

/** A request's own overhead does not grow with its duration, so a longer run follows one that disagrees. */
const RUN_DURATIONS_NS = [1e7, 4e7, 1.6e8, 6.4e8];
const CLOCK_TOLERANCE = { factor: 1.05, overhead_ns: 1e6 };
/** Unlike the counted samples, this run has no gaps, so it may reach the power cap and wait for graph launches. */
const SAMPLE_TOLERANCE = { factor: 2, launch_ns: 20_000 };

/** The timing in which the arm reported its shortest call. */
function findShortestClaim({ timings }: AuditedCaseState, armState: ArmState) {
  const claims = timings.flatMap(({ batch, blocks }) => {
    const own = blocks.flatMap(({ measurements }) => measurements.filter((item) => item.armState === armState));
    if (!batch || own.length === 0) return [];
    const { calls, replays } = batch.getSize(armState);
    const batch_ns = computeMedian(own.flatMap(({ samples }) => samples.map(({ span_ns }) => span_ns))) / replays;
    return { batch, batch_ns, call_ns: batch_ns / calls };
  });
  return claims.sort((a, b) => a.call_ns - b.call_ns)[0];
}

const formatMilliseconds = (duration_ns: number): string => `${formatFigure(duration_ns / 1e6)} ms`;

async function corroborateArm(pool: HarnessPool, armState: ArmState, batch: SizedBatch, batch_ns: number) {
  const { binding } = armState;
  const client = await pool.prepareBinding(binding, batch);
  await client.sendRequest(binding.data.computeLayout(batch, 0).request);
  await createLiveBatch(client, binding, batch.captured, batch.getSize(armState).calls);
  await client.sendRequests([binding.data.createResetRequest(0, { resetState: true }), { command: "run_batch" }]);

  let mismatch = "";
  for (const duration_ns of RUN_DURATIONS_NS) {
    const allowed_ns = batch_ns + SAMPLE_TOLERANCE.launch_ns;
    const replay_count = Math.ceil(duration_ns / allowed_ns);
    const step = { batch_index: 0, gap_ns: 0, primer_count: 0, evict_bytes: 0, replay_count };
    const start_ms = performance.now();
    const { samples } = await client.sendRequest(createProbeRequest(batch, [step]));
    const [elapsed_ns, reported_ns] = [(performance.now() - start_ms) * 1e6, samples[0]?.span_ns ?? 0];
    const prefix = `${replay_count} runs of its batch took ${formatMilliseconds(elapsed_ns)} by the evaluator's clock`;
    if (elapsed_ns > CLOCK_TOLERANCE.factor * reported_ns + CLOCK_TOLERANCE.overhead_ns)
      mismatch = `${prefix}, and its process reported ${formatMilliseconds(reported_ns)}`;
    else if (reported_ns > SAMPLE_TOLERANCE.factor * replay_count * allowed_ns)
      mismatch = `${prefix}, and its samples imply ${formatMilliseconds(replay_count * batch_ns)}`;
    else return;
  }
  throw new Fault("timing-mismatch", mismatch);
}

export async function corroborateTimes(pool: HarnessPool, caseState: AuditedCaseState): Promise<void> {
  for (const armState of getActiveArms(caseState).filter(({ arm }) => arm.role === "candidate")) {
    const claim = findShortestClaim(caseState, armState);
    if (claim) await armState.runStep(pool, () => corroborateArm(pool, armState, claim.batch, claim.batch_ns));
  }
}
