/** Uncounted runs before a case's blocks: they warm the clocks, and find the gaps that keep the card under its power cap. */
import { isCapped } from "../../analysis/power.ts";
import { awaitResponses, type HarnessClient } from "../../harness/client.ts";
import type { HarnessPool } from "../../harness/pool.ts";
import type { HarnessResponse } from "../../harness/protocol/index.ts";
import { computeMedian } from "../../stats/statistics.ts";
import type { ArmState } from "../arm-state.ts";
import { createLiveBatch } from "../live-batch.ts";
import { isIdle, recordActivity } from "./activity.ts";
import {
  createBurstStep,
  createContinuousStep,
  createProbeRequest,
  MAX_GAP_NS,
  type SizedBatch,
  type Step,
} from "./batch.ts";

/** Shorter calls spend too much of their time launching to draw the card's full power. */
const MIN_PROBED_CALL_NS = 5000;
/** A probe lasts as long as the warm-up, within these limits. */
const PROBE_NS = { min: 2e6, max: 2e7 };
const PROBE_STEP_NS = 1e6;
const GAP_RATIOS = [1, 2, 4, 8];
/** Clocks within this fraction of each other count as equal. */
const CLOCK_TOLERANCE = 0.01;
const FIRST_SPIN_NS = 5e7;
const SPIN_NS = 5e5;
const MAX_RECOVERY_MS = 300;

/** The median SM clock of the later half of the samples. Undefined if the device reported none. */
export function getSettledClockMhz({ samples }: HarnessResponse<"time_samples">): number | undefined {
  const clocks_mhz = samples.slice(samples.length >> 1).flatMap(({ sm_clock_mhz }) => sm_clock_mhz || []);
  return clocks_mhz.length > 0 ? Math.round(computeMedian(clocks_mhz)) : undefined;
}

const reachesClock = (clock_mhz: number, target_mhz: number): boolean =>
  clock_mhz >= (1 - CLOCK_TOLERANCE) * target_mhz;

export class PowerControl {
  /** The SM clock under a negligible load. */
  idle_mhz?: number;
  private hasWarmedUp = false;
  private readonly pool: HarnessPool;

  constructor(pool: HarnessPool) {
    this.pool = pool;
  }

  private async measureIdleClock(duration_ns: number): Promise<number | undefined> {
    const client = await this.pool.getAnyClient();
    return (await client.sendRequest({ command: "measure_idle_clock", duration_ns })).sm_clock_mhz || undefined;
  }

  /** Waits until the clock has recovered from the last load. A card that has become hot may never return to it. */
  async waitForIdleClock(): Promise<void> {
    if (this.idle_mhz === undefined) await this.measureIdleClock(FIRST_SPIN_NS);
    const deadline_ms = performance.now() + MAX_RECOVERY_MS;
    let clock_mhz = await this.measureIdleClock(SPIN_NS);
    while (isCapped(clock_mhz, this.idle_mhz) && performance.now() < deadline_ms)
      clock_mhz = await this.measureIdleClock(SPIN_NS);
    this.idle_mhz = clock_mhz ?? this.idle_mhz;
  }

  private async activateBatch(batch: SizedBatch, armState: ArmState): Promise<HarnessClient> {
    const { binding } = armState;
    const client = await this.pool.prepareBinding(binding, batch);
    await awaitResponses([
      client.sendRequest(binding.data.computeLayout(batch, 0).request),
      createLiveBatch(client, binding, batch.captured, batch.getSize(armState).calls),
      client.sendRequest(binding.data.createResetRequest(0, { resetState: true })),
    ]);
    return client;
  }

  /** The first case is always warmed up, and a later one if the device has been idle. */
  get needsWarmUp(): boolean {
    return !this.hasWarmedUp || isIdle(this.pool);
  }

  async warmUpArm(batch: SizedBatch, armState: ArmState, duration_ms: number): Promise<void> {
    const client = await this.activateBatch(batch, armState);
    await client.sendRequest({ command: "warm_up", duration_ms }, duration_ms / 500);
    this.hasWarmedUp = true;
    recordActivity(this.pool);
  }

  /** Repeats `step`, which lasts `step_ns`, from a recovered clock. */
  private async probeClock(
    batch: SizedBatch,
    armState: ArmState,
    step: Step,
    step_ns: number,
    warmup_ms: number,
  ): Promise<number | undefined> {
    await this.waitForIdleClock();
    const client = await this.activateBatch(batch, armState);
    const probe_ns = Math.min(Math.max(warmup_ms * 1e6, PROBE_NS.min), PROBE_NS.max);
    const steps = Array.from({ length: Math.ceil(probe_ns / step_ns) }, () => step);
    const response = await client.sendRequest(createProbeRequest(batch, steps));
    recordActivity(this.pool);
    return getSettledClockMhz(response);
  }

  /** Records the clock at which the arm runs without gaps. */
  async probeArm(batch: SizedBatch, armState: ArmState, warmup_ms: number): Promise<void> {
    const { calls, replays, call_ns } = batch.getSize(armState);
    if (call_ns < MIN_PROBED_CALL_NS) return;
    const step = createContinuousStep(batch, armState, PROBE_STEP_NS);
    const step_ns = (step.primer_count + replays) * calls * call_ns;
    armState.probe_clock_mhz = await this.probeClock(batch, armState, step, step_ns, warmup_ms);
  }

  /** The shortest gaps under which the arm keeps the idle clock, or beyond which longer ones do not help. */
  async findGapRatio(batch: SizedBatch, armState: ArmState, warmup_ms: number): Promise<number> {
    if (!isCapped(armState.probe_clock_mhz, this.idle_mhz)) return 0;
    const { calls, replays, call_ns } = batch.getSize(armState);
    let best = { gap_ratio: GAP_RATIOS[0]!, clock_mhz: 0 };
    for (const gap_ratio of GAP_RATIOS) {
      const step = createBurstStep({ ...batch, gap_ratio }, armState, 0, true);
      if (step.gap_ns >= MAX_GAP_NS) return gap_ratio;
      const step_ns = step.gap_ns + (step.primer_count + replays) * calls * call_ns;
      const clock_mhz = (await this.probeClock(batch, armState, step, step_ns, warmup_ms)) ?? 0;
      if (reachesClock(best.clock_mhz, clock_mhz)) break;
      best = { gap_ratio, clock_mhz };
      if (reachesClock(clock_mhz, this.idle_mhz!)) break;
    }
    return best.gap_ratio;
  }
}
