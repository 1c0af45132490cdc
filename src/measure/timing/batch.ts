/** A batch that will be measured, and the steps that take its samples. */
import { isPrimed, type PlannedBatch } from "../../analysis/sizing.ts";
import type { Method } from "../../format/constants.ts";
import type { Protocol, Timing } from "../../format/schema/plan.ts";
import type { Batch, BatchSize } from "../../format/schema/results.ts";
import type { Footprint } from "../../harness/binding.ts";
import type { HarnessRequest } from "../../harness/protocol/index.ts";
import type { ArmState } from "../arm-state.ts";

export type TimeRequest = HarnessRequest<"time_samples">;
export type Step = TimeRequest["steps"][number];

/** The host needs about this long to submit a sample. The device is kept busy meanwhile, so that it is not timed. */
export const SUBMISSION_NS = 50_000;
/** The power controller averages over less than this, so a longer gap does not raise the next call's clock. */
export const MAX_GAP_NS = 2e7;

/** Its own footprint fits every arm's. */
export interface SizedBatch extends Footprint {
  timing: Timing;
  timed_as: Method;
  captured: boolean;
  isSustained: boolean;
  samples: number;
  evict_bytes: number;
  order: NonNullable<Batch["order"]>;
  gap_ratio: number;
  /** Whether blocks may reuse an arm's capture with its pointers moved, and whether one has. */
  relocation: "forbidden" | "allowed" | "used";
  /** `call_ns` is the pilot's estimate. */
  getSize(armState: ArmState): BatchSize & { call_ns: number };
}

/** Sequential and without gaps, until the caller schedules it otherwise. */
export function createSizedBatch(
  planned: PlannedBatch,
  { power_mode }: Protocol,
  getSize: SizedBatch["getSize"],
): SizedBatch {
  const { method, cache, timed_as, sizes, samples, copies, evict_bytes } = planned as Required<PlannedBatch>;
  return {
    timing: { method, cache },
    timed_as: timed_as as Method,
    captured: timed_as!.startsWith("graph-"),
    isSustained: power_mode === "sustained",
    calls: Math.max(...sizes.map(({ calls }) => calls)),
    ...{ copies, samples, evict_bytes, getSize },
    order: "sequential",
    gap_ratio: 0,
    relocation: "forbidden",
  };
}

export const getArmFootprint = (batch: SizedBatch, armState: ArmState): Footprint => ({
  calls: batch.getSize(armState).calls,
  copies: batch.copies,
});

/** `isFirst`: the graph has not run yet, and its first launch costs more. */
export function createBurstStep(batch: SizedBatch, armState: ArmState, batch_index: number, isFirst: boolean): Step {
  const { calls, replays, call_ns } = batch.getSize(armState);
  const { evict_bytes, timed_as } = batch;
  // Another arm's sample has displaced this arm's own buffers from L2.
  const needsRewarming = batch.order === "interleaved" && batch.timing.cache === "warm";
  const primer_count = isPrimed(call_ns) && (isFirst || needsRewarming) ? 1 : 0;
  const sample_ns = calls * replays * call_ns;
  const needsLead =
    timed_as === "graph-event" && evict_bytes === 0 && (sample_ns < SUBMISSION_NS || !isPrimed(call_ns));
  const gap_ns = Math.min(batch.gap_ratio * (sample_ns + primer_count * calls * call_ns), MAX_GAP_NS);
  return {
    batch_index,
    gap_ns: Math.round(Math.max(gap_ns, needsLead ? SUBMISSION_NS : 0)),
    primer_count,
    evict_bytes,
    replay_count: replays,
  };
}

/** Keeps the device busy with the live batch for about `duration_ns`, and ends with one sample. */
export function createContinuousStep(batch: SizedBatch, armState: ArmState, duration_ns: number): Step {
  const { calls, replays, call_ns } = batch.getSize(armState);
  const primer_count = Math.max(0, Math.round(duration_ns / (calls * call_ns)) - replays);
  return { batch_index: 0, gap_ns: 0, primer_count, evict_bytes: 0, replay_count: replays };
}

function getClock(method: Method): TimeRequest["clock"] {
  if (method.endsWith("-event")) return "event";
  return method.endsWith("-submit") ? "submit" : "sync";
}

export const createTimeRequest = (batch: SizedBatch, steps: Step[]): TimeRequest => ({
  command: "time_samples",
  clock: getClock(batch.timed_as),
  is_cold: batch.timing.cache === "cold",
  measure_power: batch.isSustained,
  steps,
});

/** For uncounted samples that only read the SM clock, which only the event clock reports. */
export const createProbeRequest = (batch: SizedBatch, steps: Step[]): TimeRequest => ({
  ...createTimeRequest(batch, steps),
  clock: "event",
  measure_power: false,
});
