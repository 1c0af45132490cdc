/**
 * Compares each published time with two sources other than the timer: the trace's durations and the device's limits.
 * The margins are wide, because a valid run must never fail. They detect a timer that missed the work, or an arm that
 * was slowed several times; they do not detect a few percent.
 */
import { computePeakBytesPerS, listComputeLimits } from "../../src/analysis/results/device-limits.ts";
import { findMatmulOperands, sumTensorBytes } from "../../src/analysis/results/throughput.ts";
import { FILES } from "../../src/format/constants.ts";
import { getArmSize, getCallTimesNs, type TimedBatch } from "../../src/format/records.ts";
import type { Device } from "../../src/format/schema/environment.ts";
import type { Plan, Tensor } from "../../src/format/schema/plan.ts";
import type { Summary } from "../../src/format/schema/summary.ts";
import { BUILTIN_ORACLES } from "../../src/numerics/oracles.ts";
import { formatFigure } from "../../src/render/text.ts";
import { expectEqual, type Report } from "../findings.ts";
import type { CollectedExperiment, Rule } from "../packet.ts";
import { type AuditedArm, getAuditedCases } from "./audited.ts";

/** What tracing may add to a kernel: a traced empty kernel lasts longer than a whole call in a batch. */
const TRACING_NS = 1500;
/** The trace may have shared the device, or run at lower clocks. */
const MAX_SPEEDUP = 3;
/** The timing may have shared the device, or been throttled. */
const MAX_SLOWDOWN = 8;
/** What a node, and the launch of a batch, may cost beyond the kernels themselves. */
const NODE_NS = 5000;
const BATCH_NS = 100_000;
/** For a memory clock above the one that the driver reports, and for lines that outlive an eviction. */
const BANDWIDTH_MARGIN = 1.5;
/** For a higher SM clock, a few levels of Strassen's algorithm, and a narrower type than the limits list. */
const COMPUTE_MARGIN = 4;

const formatMicroseconds = (ns: number): string => `${formatFigure(ns / 1000)} µs`;

interface TimedArm {
  arm: AuditedArm;
  timed: TimedBatch;
  label: string;
  call_ns: number;
}

/** The longest chain of kernels that wait for each other. Without a graph, the longest kernel. */
function getMinCallNs({ trace, graph }: AuditedArm): number {
  const ends = new Float64Array(graph?.nodes.length ?? 0);
  let longest = 0;
  for (const { node, duration_ns } of trace?.kernels ?? []) {
    const net = Math.max(duration_ns - TRACING_NS, 0);
    longest = Math.max(longest, net);
    if (node !== null) ends[node] = net;
  }
  const durations = ends.slice();
  // Edges run forwards, so in this order each starts from a node whose end is final.
  for (const { from, to, kind } of graph?.edges.toSorted((a, b) => a.to - b.to) ?? []) {
    if (kind !== "full" || from >= to || to >= ends.length) continue;
    ends[to] = Math.max(ends[to]!, ends[from]! + durations[to]!);
    longest = Math.max(longest, ends[to]!);
  }
  return longest / MAX_SPEEDUP;
}

function checkAgainstTrace({ samples }: CollectedExperiment, { arm, timed, label, call_ns }: TimedArm, report: Report) {
  const min_ns = getMinCallNs(arm);
  if (call_ns < min_ns) {
    const values = { expected: `at least ${formatMicroseconds(min_ns)}`, actual: formatMicroseconds(call_ns) };
    report("trace-timing", FILES.samples, `${label} took less time than its traced kernels allow`, values);
  }
  // Copies and fills have no traced duration, and other methods and a cold cache add costs of their own.
  const { trace, graph } = arm;
  if (!trace || timed.method !== "graph-event" || timed.batch.cache !== "warm") return;
  if (!graph?.nodes.every(({ type }) => type === "kernel") || trace.kernels.length !== graph.nodes.length) return;
  const traced = trace.kernels.reduce((total, { duration_ns }) => total + duration_ns + NODE_NS, 0);
  const max_ns = MAX_SLOWDOWN * traced + BATCH_NS / (getArmSize(timed, arm.planned.arm)?.calls ?? 1);
  if (call_ns <= max_ns) return;
  // Under another process's load, one undisturbed sample is enough.
  const measurements = timed.measurementsByArm.get(arm.planned.arm) ?? [];
  if (measurements.some((measurement) => getCallTimesNs(samples, measurement).some((time) => time <= max_ns))) return;
  const values = { expected: `at most ${formatMicroseconds(max_ns)}`, actual: formatMicroseconds(call_ns) };
  report("trace-timing", FILES.samples, `${label} took far longer than its traced kernels in every sample`, values);
}

const isRandom = ({ fill }: Tensor) => fill?.kind === "fixture" && Object.keys(fill).length === 1;

/**
 * The bytes of one call that must cross the memory bus. Every output is written, since it was poisoned. An input is
 * known to be read in full only where a built-in oracle's result depends on all of it.
 */
function getMinTrafficBytes(plan: Plan, { l2_bytes }: Device, { arm, timed }: TimedArm): number {
  const { benchmarkCase, batch } = timed;
  const oracle = benchmarkCase.oracle ?? plan.oracle;
  const oracleInputs =
    oracle.kind === "builtin" ? BUILTIN_ORACLES[oracle.name].inputs.map((name) => oracle.bind[name]) : [];
  const read = sumTensorBytes(
    benchmarkCase.tensors.filter((tensor) => oracleInputs.includes(tensor.name) && isRandom(tensor)),
  );
  const written = sumTensorBytes(
    benchmarkCase.tensors.filter(({ role, discarded, variable }) => role === "out" && !discarded && !variable),
  );
  const copies = Math.min(batch.copies ?? 1, getArmSize(timed, arm.planned.arm)?.calls ?? 1);
  // L2 may hold its size in data at the start of a pass, and as much in unwritten lines at the end.
  return Math.max(read + written - (2 * l2_bytes) / copies, batch.evict_bytes ? read : 0);
}

function checkBandwidth({ plan, environment }: CollectedExperiment, timedArm: TimedArm, report: Report): void {
  const { device } = environment;
  if (!device || device.peak_bytes_per_s === "unknown" || timedArm.arm.isReference) return;
  const bytes = getMinTrafficBytes(plan, device, timedArm);
  const min_ns = (1e9 * bytes) / (BANDWIDTH_MARGIN * device.peak_bytes_per_s);
  if (timedArm.call_ns >= min_ns) return;
  const message = `${timedArm.label} must move ${Math.round(bytes)} bytes, which the device's memory cannot do in that time`;
  report("bandwidth-exceeded", FILES.samples, message, {
    expected: `at least ${formatMicroseconds(min_ns)}`,
    actual: formatMicroseconds(timedArm.call_ns),
  });
}

/** Only the built-in product of random matrices has FLOPs that no arm can skip. An arm may use any precision. */
function checkCompute(
  { plan, environment }: CollectedExperiment,
  { arm, timed, label, call_ns }: TimedArm,
  report: Report,
): void {
  const matmul = findMatmulOperands(plan, timed.benchmarkCase);
  const limits = listComputeLimits(environment.device);
  if (!matmul?.operands.every(isRandom) || limits.length === 0 || arm.isReference) return;
  const { flops } = matmul;
  const min_ns = (1e9 * flops) / (COMPUTE_MARGIN * Math.max(...limits.map(({ flop_per_s }) => flop_per_s)));
  if (call_ns >= min_ns) return;
  report(
    "compute-exceeded",
    FILES.samples,
    `${label} must do ${flops} FLOPs, which the device cannot do in that time`,
    {
      expected: `at least ${formatMicroseconds(min_ns)}`,
      actual: formatMicroseconds(call_ns),
    },
  );
}

function checkPeakBandwidth({ memory_interface, peak_bytes_per_s }: Device, report: Report): void {
  if (!memory_interface) return;
  const message = "device.peak_bytes_per_s does not follow from device.memory_interface";
  const expected = computePeakBytesPerS(memory_interface);
  expectEqual(report, ["environment-mismatch", FILES.environment, message], expected, peak_bytes_per_s);
}

function getPublishedTimesUs({ comparisons, references }: Summary): Map<string, number> {
  const times = new Map<string, number>();
  const addTime = (timing: { case: string; method: string; cache: string }, arm: string, time_us: number) =>
    times.set(`${arm} in ${timing.case} (${timing.method}, ${timing.cache})`, time_us);
  for (const comparison of comparisons) {
    addTime(comparison, comparison.control, comparison.control_us);
    addTime(comparison, comparison.candidate, comparison.candidate_us);
  }
  for (const reference of references) addTime(reference, reference.arm, reference.time_us);
  return times;
}

export const checkPlausibility: Rule<CollectedExperiment> = (experiment, report) => {
  if (experiment.environment.device) checkPeakBandwidth(experiment.environment.device, report);
  if (!experiment.summary) return;
  const times = getPublishedTimesUs(experiment.summary);
  const cases = new Map(getAuditedCases(experiment).map(({ benchmarkCase, arms }) => [benchmarkCase, arms]));
  for (const timed of experiment.timed) {
    // The time to submit work says nothing of the work.
    if (timed.method.endsWith("-submit")) continue;
    for (const arm of cases.get(timed.benchmarkCase) ?? []) {
      const label = `${arm.label} (${timed.method}, ${timed.batch.cache})`;
      const time_us = times.get(label);
      if (time_us === undefined) continue;
      const timedArm = { arm, timed, label, call_ns: 1000 * time_us };
      checkAgainstTrace(experiment, timedArm, report);
      checkBandwidth(experiment, timedArm, report);
      checkCompute(experiment, timedArm, report);
    }
  }
};
