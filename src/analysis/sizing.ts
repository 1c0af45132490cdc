/** Sizes a case's batches from its pilot. The collector measures by these sizes, and replay computes them again. */
import { COLD_L2_MULTIPLE } from "../format/constants.ts";
import type { Device } from "../format/schema/environment.ts";
import type { Case, Protocol, Tensor, Timing } from "../format/schema/plan.ts";
import type { Batch, BatchSize, Pilot } from "../format/schema/results.ts";
import { getStorageBytes, getWorkingSetBytes } from "../numerics/tensors.ts";

/** A sample holds enough calls to amortise the graph's own launch, and is short enough to stay under the power cap. */
const TARGET_CALLS = 24;
const SAMPLE_NS = { min: 100_000, max: 250_000 };
/** A kernel that takes longer over 4 × L2 is not limited by bandwidth, so further copies would not change its time. */
const MAX_ROTATION_NS = 200_000;
const MIN_TICKS = 1024;
const MAX_CALLS = 4096;
const MIN_EVICT_BYTES = 256 * 2 ** 20;
/** Arms within this factor of the control take its sizes, so that close arms carry the same launch cost. */
const SHARED_SIZE_FACTOR = 2;
/** Memory that rotation cannot copy may stay warm if it is at most this fraction of the working set. */
const MAX_UNROTATED_FRACTION = 0.01;

const MIN_MEASUREMENT_NS = 300_000;
const SAMPLE_COUNT = { min: 3, max: 16, sustained: 4 };
/** Samples this long, or of this many calls, differ far less than two executable graphs do, so one is a measurement. */
const STEADY_SAMPLE = { ns: 5e6, calls: 4 };
export const SUSTAINED_SAMPLE_NS = 1e8;

/** A call this long is not run untimed first: its launch cost and the cache's state are negligible. */
export const isPrimed = (call_ns: number): boolean => call_ns < 1e7;

export interface Sizing {
  benchmarkCase: Case;
  protocol: Protocol;
  device: Device;
  /** Whether every arm can be captured as a graph. */
  captured: boolean;
  /** Of each arm that reached the pilot, the control first. */
  pilots: Pilot[];
}

/** A batch without its graphs and schedule. `sizes` has one entry for each pilot. */
export type PlannedBatch = Omit<Batch, "graphs" | "order" | "gap_ratio">;

const clamp = (value: number, min: number, max: number): number => Math.max(min, Math.min(value, max));

const sumBytes = ({ tensors }: Case, role: Tensor["role"]): number =>
  tensors.reduce((bytes, tensor) => bytes + (tensor.role === role ? getStorageBytes(tensor) : 0), 0);

const getColdBytes = ({ l2_bytes }: Device): number => COLD_L2_MULTIPLE * l2_bytes;
export const getEvictBytes = (device: Device): number => Math.max(MIN_EVICT_BYTES, getColdBytes(device));

/** `bytesPerCall` is the memory that each further call needs. */
function limitCalls(calls: number, { memory_bytes }: Device, bytesPerCall: number): number {
  return Math.max(1, Math.floor(Math.min(calls, MAX_CALLS, memory_bytes / 8 / bytesPerCall)));
}

function countWarmCalls({ device }: Sizing, call_ns: number): number {
  const sample_ns = clamp(TARGET_CALLS * call_ns, SAMPLE_NS.min, SAMPLE_NS.max);
  return Math.max(1, Math.round(Math.max(sample_ns, MIN_TICKS * device.probed_tick_ns!) / call_ns));
}

/** Rotation cannot copy `state` tensors, nor memory that a subject holds itself, such as a module's weights. */
function canRotate({ benchmarkCase, protocol, pilots }: Sizing): boolean {
  const max_bytes = MAX_UNROTATED_FRACTION * getWorkingSetBytes(benchmarkCase) - sumBytes(benchmarkCase, "state");
  return (
    protocol.cold === "rotate" &&
    pilots.every(({ external_bytes }) => external_bytes !== "unknown" && external_bytes <= max_bytes)
  );
}

function countReplays({ benchmarkCase, protocol }: Sizing, batch_ns: number): number {
  if (sumBytes(benchmarkCase, "inout") > 0) return 1;
  const sample_ns = protocol.sample_ms
    ? protocol.sample_ms * 1e6
    : protocol.power_mode === "sustained"
      ? SUSTAINED_SAMPLE_NS
      : 0;
  return benchmarkCase.replays ?? Math.max(1, Math.round(sample_ns / batch_ns));
}

interface CacheDesign {
  sizeArm(call_ns: number): BatchSize;
  /** Calls rotate over copies of the tensors. With this many, a copy has left L2 before its next use. */
  maxCopies: number;
  evict_bytes: number;
}

function designWarmBatch(sizing: Sizing, isSingleCall: boolean): CacheDesign | string {
  const { benchmarkCase, device } = sizing;
  const inout_bytes = sumBytes(benchmarkCase, "inout");
  if (!isSingleCall && (benchmarkCase.replays ?? 1) > 1 && inout_bytes > 0)
    return "a batch cannot be replayed within a sample, as each call needs its own copy of an inout tensor";
  const sizeArm = (call_ns: number): BatchSize => {
    if (isSingleCall) return { calls: 1, replays: 1 };
    const calls = benchmarkCase.calls ?? limitCalls(countWarmCalls(sizing, call_ns), device, inout_bytes);
    return { calls, replays: countReplays(sizing, calls * call_ns) };
  };
  return { sizeArm, maxCopies: 1, evict_bytes: 0 };
}

function designColdBatch(sizing: Sizing, isSingleCall: boolean): CacheDesign | string {
  const { benchmarkCase, protocol, device } = sizing;
  const working_set_bytes = getWorkingSetBytes(benchmarkCase);
  const roundCalls = Math.ceil(getColdBytes(device) / working_set_bytes);
  const rotates = !isSingleCall && canRotate(sizing);

  // Nothing can be evicted between the replays of a sample, so those need whole rounds of copies that exceed L2.
  const isSustained = protocol.power_mode === "sustained";
  const isReplayed = isSustained || protocol.sample_ms !== undefined || (benchmarkCase.replays ?? 1) > 1;
  const calls = Math.max(2, roundCalls);
  const maxCopies = rotates ? calls : 1;
  if (isReplayed && rotates && calls <= MAX_CALLS && sumBytes(benchmarkCase, "inout") === 0) {
    const sizeArm = (call_ns: number): BatchSize => {
      // `replays` was chosen for the warm batch, so a sample keeps about that many calls.
      const warmCalls = benchmarkCase.calls ?? countWarmCalls(sizing, call_ns);
      const scale = benchmarkCase.replays ? warmCalls / calls : 1;
      return { calls, replays: Math.max(1, Math.round(scale * countReplays(sizing, calls * call_ns))) };
    };
    return { sizeArm, maxCopies, evict_bytes: 0 };
  }
  if (isSustained)
    return "its calls cannot be made cold by rotation alone, and an eviction would interrupt a sustained load";

  const sizeArm = (call_ns: number): BatchSize => {
    if (!rotates) return { calls: 1, replays: 1 };
    const calls =
      benchmarkCase.calls ?? Math.max(countWarmCalls(sizing, call_ns), Math.min(roundCalls, MAX_ROTATION_NS / call_ns));
    return { calls: limitCalls(calls, device, working_set_bytes), replays: 1 };
  };
  return { sizeArm, maxCopies, evict_bytes: getEvictBytes(device) };
}

function countSamples({ protocol, pilots }: Sizing, sizes: BatchSize[]): number {
  if (protocol.samples !== "auto") return protocol.samples!;
  if (protocol.power_mode === "sustained") return SAMPLE_COUNT.sustained;
  const spans_ns = sizes.map(({ calls, replays }, index) => calls * replays * pilots[index]!.call_ns);
  if (Math.max(...spans_ns) >= STEADY_SAMPLE.ns) return 1;
  if (sizes.every(({ calls }) => calls >= STEADY_SAMPLE.calls)) return 1;
  return clamp(Math.round(MIN_MEASUREMENT_NS / Math.min(...spans_ns)), SAMPLE_COUNT.min, SAMPLE_COUNT.max);
}

/** The batch for one timing, or the reason that there is none. */
export function sizeBatch(sizing: Sizing, timing: Timing): PlannedBatch {
  const { benchmarkCase, captured, pilots } = sizing;
  const { method, cache } = timing;
  const fallsBackToDirect = method.startsWith("graph-") && !captured;
  const isDirectPlanned = benchmarkCase.timings.some(
    (other) => other.method === "direct-event" && other.cache === cache,
  );
  if (fallsBackToDirect && (method !== "graph-event" || isDirectPlanned))
    return { ...timing, timed_as: null, reason: "an arm cannot be captured as a graph" };

  const design = (cache === "cold" ? designColdBatch : designWarmBatch)(sizing, method === "single-call");
  if (typeof design === "string") return { ...timing, timed_as: null, reason: design };
  const control_ns = pilots[0]!.call_ns;
  const isNearControl = (call_ns: number) => Math.max(call_ns / control_ns, control_ns / call_ns) <= SHARED_SIZE_FACTOR;
  const sizes = pilots.map(({ call_ns }) => design.sizeArm(isNearControl(call_ns) ? control_ns : call_ns));
  const copies = Math.min(design.maxCopies, Math.max(...sizes.map(({ calls }) => calls)));
  return {
    ...timing,
    timed_as: fallsBackToDirect ? "direct-event" : method,
    sizes,
    samples: countSamples(sizing, sizes),
    copies,
    evict_bytes: design.evict_bytes,
    working_set_bytes: getWorkingSetBytes(benchmarkCase),
  };
}

/** One for each of the case's timings. Tensors that far exceed L2 are never warm, so their cold timing serves for both. */
export function sizeBatches(sizing: Sizing): PlannedBatch[] {
  const { benchmarkCase, device } = sizing;
  const batches = benchmarkCase.timings.map((timing) => sizeBatch(sizing, timing));
  if (getWorkingSetBytes(benchmarkCase) < getColdBytes(device)) return batches;
  const hasColdBatch = (method: string) =>
    batches.some((batch) => batch.method === method && batch.cache === "cold" && batch.timed_as);
  return batches.map((batch) => {
    const { method, cache } = batch;
    return cache === "warm" && hasColdBatch(method) ? { method, cache, timed_as: null, served_by: "cold" } : batch;
  });
}

/**
 * Whether the arms' samples may alternate. Several live graphs disturb the shortest kernels, a sustained load must be
 * one arm's own, and `state` tensors carry over from one call to the next.
 */
export function canInterleave({ benchmarkCase, protocol, pilots }: Sizing, method: string): boolean {
  const min_ns = 1000 * (protocol.interleave_above_us ?? Number.POSITIVE_INFINITY);
  return (
    protocol.power_mode === "burst" &&
    method.endsWith("-event") &&
    sumBytes(benchmarkCase, "state") === 0 &&
    pilots.every(({ call_ns }) => call_ns >= min_ns)
  );
}
