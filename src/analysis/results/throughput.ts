/** The work of a case's call, and the rates that follow from its time. */
import type { Device } from "../../format/schema/environment.ts";
import type { Case, Plan, Tensor } from "../../format/schema/plan.ts";
import type { ArmResult } from "../../format/schema/results.ts";
import type { Comparison } from "../../format/schema/summary.ts";
import {
  countColumns,
  countElements,
  getDataBytes,
  getStorageBytes,
  isInput,
  isOutput,
} from "../../numerics/tensors.ts";
import {
  type ComputeLimit,
  findComputeLimit,
  getPeakBytesPerS,
  getPeakCacheBytesPerS,
  listComputeLimits,
} from "./device-limits.ts";

/** For a clock above the one that the driver reports. */
const LIMIT_MARGIN = 1.1;

/** What one call does, which is taken to be the same for every arm. 0 is an unknown amount. */
export interface Work {
  bytes: number;
  /** `bytes` is the size of the case's tensors, and the control points into more memory than that of its own. */
  isBytesLowerBound: boolean;
  written_bytes: number;
  /** The distinct bytes that a call touches. */
  footprint_bytes: number;
  flops: number;
  isFlopsCounted: boolean;
  computeLimit: ComputeLimit | null;
}

/** Null is a figure that the records cannot supply. */
export interface Throughput {
  gb_per_s: number | null;
  tflop_per_s: number | null;
  /** Of the device's peak memory bandwidth. It can exceed 1 where L2 serves the data. */
  bandwidth_fraction: number | null;
  /** Of `Work.computeLimit`. */
  compute_fraction: number | null;
  /** The data fits in L2 when warm, or is moved faster than memory alone allows. */
  isCacheResident: boolean;
  /** The counts that the device cannot do in this time, so that the arm does less. Their rates are null. */
  impossibleCounts: { name: "bytes" | "flops"; fraction: number }[];
}

export const sumTensorBytes = (tensors: Tensor[]): number =>
  tensors.reduce((bytes, tensor) => bytes + Math.min(getDataBytes(tensor), getStorageBytes(tensor)), 0);

/** Undefined unless the oracle is the built-in `matmul`. */
export function findMatmulOperands(plan: Plan, { tensors, oracle = plan.oracle }: Case) {
  if (oracle.kind !== "builtin" || oracle.name !== "matmul") return undefined;
  const [a, b] = [oracle.bind.a, oracle.bind.b].map((name) => tensors.find((tensor) => tensor.name === name));
  return a && b && { operands: [a, b], flops: 2 * countElements(a) * countColumns(b) };
}

/** What the case declares; or else what PyTorch counted of the control, and one pass over each input and output. */
export function describeWork(plan: Plan, benchmarkCase: Case, device: Device | null, control?: ArmResult): Work {
  const { tensors, bytes, flops = findMatmulOperands(plan, benchmarkCase)?.flops } = benchmarkCase;
  const { usage = {}, pilot } = control ?? {};
  const { weight_bytes = 0, unread_bytes = 0 } = usage;
  const inputs = tensors.filter(isInput);
  const read_bytes = Math.max(sumTensorBytes(inputs) - unread_bytes, 0) + weight_bytes;
  const outputs = tensors.filter((tensor) => isOutput(tensor) && !tensor.variable);
  const written_bytes = sumTensorBytes(outputs);
  const footprint_bytes = read_bytes + sumTensorBytes(outputs.filter(({ role }) => role === "out"));
  const external_bytes = typeof pilot?.external_bytes === "number" ? pilot.external_bytes : 0;
  // Where PyTorch saw the operands, any other memory is a library's workspace.
  const hasUnseenMemory = !weight_bytes && !usage.flops && external_bytes > read_bytes + written_bytes;
  const [largestInput] = inputs.sort((a, b) => getDataBytes(b) - getDataBytes(a));
  return {
    bytes: bytes ?? read_bytes + written_bytes,
    isBytesLowerBound: bytes === undefined && hasUnseenMemory,
    written_bytes,
    footprint_bytes: hasUnseenMemory ? Math.max(footprint_bytes, bytes ?? external_bytes) : footprint_bytes,
    flops: flops ?? usage.flops ?? 0,
    isFlopsCounted: flops === undefined && usage.flops !== undefined,
    computeLimit: findComputeLimit(listComputeLimits(device), usage.flop_dtype ?? largestInput?.dtype),
  };
}

/** L2 may hold its size in inputs when a warm call starts, and as much in unwritten outputs when any call ends. */
function canMoveBytes(work: Work, device: Device, isWarm: boolean, time_s: number): boolean {
  const cached_bytes = (isWarm ? device.l2_bytes : 0) + Math.min(work.written_bytes, device.l2_bytes);
  const memory_s = (work.bytes - cached_bytes) / (getPeakBytesPerS(device) ?? Number.POSITIVE_INFINITY);
  const isMemoryBypassed = isWarm && work.footprint_bytes <= device.l2_bytes;
  return LIMIT_MARGIN * time_s >= Math.max(isMemoryBypassed ? 0 : memory_s, work.bytes / getPeakCacheBytesPerS(device));
}

export function computeThroughput(
  work: Work,
  device: Device | null,
  { method, cache, served_by }: Pick<Comparison, "method" | "cache" | "served_by">,
  time_us: number,
): Throughput {
  // A `-submit` method times the host's enqueue, which excludes the work.
  const isWorkTimed = time_us > 0 && !method.endsWith("-submit");
  const isWarm = (served_by ?? cache) === "warm";
  const computeRate = (amount: number, unit: number | null = null) =>
    isWorkTimed && amount > 0 && unit ? (1e6 * amount) / time_us / unit : null;
  const bandwidth_fraction = computeRate(work.bytes, getPeakBytesPerS(device));
  const compute_fraction = computeRate(work.flops, work.computeLimit?.flop_per_s);
  const exceedsBandwidth = bandwidth_fraction !== null && !canMoveBytes(work, device!, isWarm, time_us / 1e6);
  const exceedsCompute = compute_fraction !== null && compute_fraction > LIMIT_MARGIN;
  const fitsInL2 = isWarm && device !== null && work.footprint_bytes <= device.l2_bytes;
  return {
    gb_per_s: exceedsBandwidth ? null : computeRate(work.bytes, 1e9),
    tflop_per_s: exceedsCompute ? null : computeRate(work.flops, 1e12),
    bandwidth_fraction: exceedsBandwidth ? null : bandwidth_fraction,
    compute_fraction: exceedsCompute ? null : compute_fraction,
    isCacheResident: !exceedsBandwidth && (fitsInL2 || (bandwidth_fraction ?? 0) > 1),
    impossibleCounts: [
      ...(exceedsBandwidth ? [{ name: "bytes", fraction: bandwidth_fraction } as const] : []),
      ...(exceedsCompute ? [{ name: "flops", fraction: compute_fraction } as const] : []),
    ],
  };
}

/** The limit that leaves the least headroom. Null where a count is impossible, as the other limit alone would mislead. */
export function getBindingLimit({ bandwidth_fraction, compute_fraction, impossibleCounts }: Throughput) {
  if (impossibleCounts.length > 0 || (bandwidth_fraction === null && compute_fraction === null)) return null;
  return (compute_fraction ?? 0) > (bandwidth_fraction ?? 0)
    ? ({ kind: "compute", fraction: compute_fraction! } as const)
    : ({ kind: "memory", fraction: bandwidth_fraction! } as const);
}
