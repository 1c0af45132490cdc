/** The phrases for throughput, the device's limits and memory. */
import type { Device } from "../../format/schema/environment.ts";
import { getPeakBytesPerS } from "./device-limits.ts";
import type { CandidateResult, TimingResult } from "./model.ts";
import { getBindingLimit } from "./throughput.ts";
import { formatPair, formatRate, formatShare } from "./wording.ts";

const BYTE_UNITS = ["B", "KiB", "MiB", "GiB"];

/** A call this long is not bound by its launch, so one below this share of the DRAM peak may be bound by arithmetic. */
const MIN_COMPUTE_BOUND_US = 30;
const MAX_COMPUTE_BOUND_SHARE = 0.3;

const mayLackFlops = ({ work }: CandidateResult, { comparison, control, candidate }: TimingResult): boolean =>
  work.flops === 0 &&
  Math.min(comparison.control_us, comparison.candidate_us) > MIN_COMPUTE_BOUND_US &&
  Math.max(control.bandwidth_fraction ?? 1, candidate.bandwidth_fraction ?? 1) < MAX_COMPUTE_BOUND_SHARE;

const getBoundSign = ({ work }: CandidateResult): string => (work.isBytesLowerBound ? "≥" : "");

export const formatBandwidths = (result: CandidateResult, { control, candidate }: TimingResult): string =>
  formatPair(control.gb_per_s, candidate.gb_per_s, (rate) => getBoundSign(result) + formatRate(rate));

/** The candidate's share of the limit that binds it, such as `72% of bf16 peak`. */
export function formatLimitShare(result: CandidateResult, { candidate }: TimingResult): string {
  const limit = getBindingLimit(candidate);
  if (!limit) return "";
  const isNegligible = limit.fraction < 0.01;
  const share = isNegligible ? "<1%" : formatShare(limit.fraction);
  if (limit.kind === "compute") return `${share} of ${result.work.computeLimit!.precision} peak`;
  if (result.work.isBytesLowerBound) return "";
  return `${share} of DRAM peak${candidate.isCacheResident && !isNegligible ? " (L2)" : ""}`;
}

/** Both arms' peak memory, in one unit. */
export function formatMemory({ control, candidate }: CandidateResult): string {
  const max_bytes = Math.max(control.memory_bytes ?? 0, candidate.memory_bytes ?? 0);
  if (max_bytes === 0) return "";
  const exponent = Math.min(Math.floor(Math.log2(max_bytes) / 10), BYTE_UNITS.length - 1);
  const formatBytes = (bytes: number) => String(Number(formatRate(bytes / 1024 ** exponent)));
  return `${formatPair(control.memory_bytes, candidate.memory_bytes, formatBytes)} ${BYTE_UNITS[exponent]}`;
}

function describePeaks(device: Device, results: CandidateResult[]): string[] {
  const usesBandwidth = results.some((result) =>
    result.timings.some((timing) => formatLimitShare(result, timing).includes("DRAM")),
  );
  const limits = results.flatMap(({ work }) => (work.flops > 0 && work.computeLimit) || []);
  const memory = device.memory_interface;
  const memoryFactors = memory
    ? `${memory.clock_khz / 1000} MHz × ${memory.bus_bits} bits`
    : "memory clock × bus width";
  return [
    ...(usesBandwidth
      ? [`DRAM peak: ${formatRate(getPeakBytesPerS(device)! / 1e9)} GB/s = ${memoryFactors} × 2.`]
      : []),
    ...limits.map(
      ({ precision, flop_per_s, flops_per_sm_clock }) =>
        `${precision} peak: ${formatRate(flop_per_s / 1e12)} TFLOP/s = ${device.multiprocessors} SMs × ${device.sm_clock_mhz} MHz × ` +
        `${flops_per_sm_clock}${precision === "tf32" ? ", for fp32 operands on tensor cores" : ""}.`,
    ),
  ];
}

/** Short sentences, one for each limit and each mark that the results show. */
export function listLimitNotes(results: CandidateResult[], getDevice: (experiment: string) => Device | null): string[] {
  const peaks = [...Map.groupBy(results, ({ experiment }) => experiment)].flatMap(([experiment, group]) => {
    const device = getDevice(experiment);
    return device ? describePeaks(device, group) : [];
  });
  const hasTiming = (predicate: (result: CandidateResult, timing: TimingResult) => boolean) =>
    results.some((result) => result.timings.some((timing) => predicate(result, timing)));
  const notes = [
    ...new Set(peaks),
    hasTiming((result, timing) => formatLimitShare(result, timing).endsWith("(L2)")) &&
      "(L2): the cache holds some or all of the data, so the DRAM peak is no bound.",
    hasTiming(mayLackFlops) &&
      "No FLOP count is known. If arithmetic is the limit, set flops: to compare with its peak.",
    hasTiming(({ work }, { candidate }) => work.isFlopsCounted && candidate.tflop_per_s !== null) &&
      "TFLOP/s counts the control's matrix products, convolutions and attention in PyTorch.",
    hasTiming(({ work }, { candidate }) => work.isBytesLowerBound && candidate.gb_per_s !== null) &&
      "≥: only the case's tensors are counted, and the control holds more memory itself. Set bytes:.",
    hasTiming((_, { control, candidate }) => control.impossibleCounts.length + candidate.impossibleCounts.length > 0) &&
      "A rate above the device's peak is omitted: that arm does less than the case's bytes or flops.",
  ];
  return notes.filter((note) => typeof note === "string");
}
