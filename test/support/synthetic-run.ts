/** Writes a raw run whose records all agree, as the collector's do. Its numbers are invented: it serves tests only. */
import { join } from "node:path";
import {
  createBatchSamples,
  findFinalLook,
  getLooks,
  listServedCaches,
  toColumns,
} from "../../src/analysis/comparison.ts";
import { sizeBatches } from "../../src/analysis/sizing.ts";
import { FILES, getExperimentDirectory, RECHECK, SOURCES_DIRECTORY } from "../../src/format/constants.ts";
import { computeJsonDigest, computeTimingsDigest, sha256 } from "../../src/format/digest.ts";
import { computePlacement } from "../../src/format/placement.ts";
import type { Run } from "../../src/format/schema/bag.ts";
import type { Builds } from "../../src/format/schema/builds.ts";
import type { Conditions, Device, DeviceReading, Environment } from "../../src/format/schema/environment.ts";
import type { Graphs } from "../../src/format/schema/graphs.ts";
import type { Case, Plan } from "../../src/format/schema/plan.ts";
import type { ArmResult, Batch, CaseResult, Results } from "../../src/format/schema/results.ts";
import type { ArmAudit, CaseAudit } from "../../src/format/schema/validation.ts";
import {
  formatCsv,
  GRAPH_PREFIX,
  MEASUREMENT_COLUMNS,
  type Measurement,
  SAMPLE_COLUMNS,
  type Sample,
} from "../../src/format/timeline.ts";
import { hashCounter } from "../../src/numerics/fixtures.ts";
import { finishRun, formatJson, writeAtomically } from "../../src/support/run-directory.ts";
import { createTemporaryDirectory } from "./cli.ts";
import { createSyntheticChecks, createSyntheticGraph, createSyntheticTrace } from "./synthetic-audit.ts";
import { createSyntheticBuilds, createSyntheticPlan, DEFAULT_CANDIDATES, type PlanOptions } from "./synthetic-plan.ts";

export interface SyntheticOptions extends PlanOptions {
  seed?: number;
  /** A call of the control: 4 µs for each node. */
  controlUs?: number;
  /** The recheck's true time over the control's: 1. */
  drift?: number;
  /** Each measurement's time is off by up to this fraction: 0.001. */
  noise?: number;
  /** Arms that are not measured; without `case`, in every case. By default `failed` for a wrong output. */
  failed?: (Partial<ArmResult> & { arm: string; case?: string })[];
  /** False when an arm cannot be captured, so that all are called directly. */
  captured?: boolean;
  /** By arm, the device memory that it holds outside the case's tensors: 0. */
  externalBytes?: Record<string, number>;
  /** By arm, its cold time over its warm time: 1. */
  coldFactors?: Record<string, number>;
  repeats?: number;
  shards?: number;
  /** Writes only this shard, from 1, as one of several machines would. */
  shard?: number;
  /** A new temporary directory. */
  out?: string;
  /** SYNTHETIC_MACHINE. */
  private?: Partial<Run["private"]>;
}

export const SYNTHETIC_MACHINE: Run["private"] = {
  repo: "/home/ada/kernels",
  temp: "/tmp",
  home: "/home/ada",
  user: "ada",
  host: "gpu-box-17",
  device_ids: [],
};

const DEVICE: Device = {
  name: "Synthetic GPU",
  digest: "0123456789abcdef",
  compute_capability: "9.0",
  multiprocessors: 132,
  memory_bytes: 80 * 2 ** 30,
  l2_bytes: 50 * 2 ** 20,
  peak_bytes_per_s: 3.35e12,
  timer_tick_ns: 32,
  probed_tick_ns: 32,
  sm_clock_mhz: 1980,
};
const FROZEN_AT = Date.parse("2026-01-01T00:00:00.000Z");

/** The true time of one call. */
function getTrueCallNs(options: SyntheticOptions, benchmarkCase: Case, arm: string): number {
  const { candidates = DEFAULT_CANDIDATES, drift, reference, controlUs = 4 * (options.nodes ?? 1) } = options;
  const ratios: Record<string, number | number[] | undefined> = { copy: reference, [RECHECK]: drift, ...candidates };
  const ratio = ratios[arm] ?? 1;
  return (
    1000 *
    controlUs *
    (typeof ratio === "number" ? ratio : ratio[(Number(benchmarkCase.params.rows ?? 1) - 1) % ratio.length]!)
  );
}

function createArmResults({ failed = [] }: SyntheticOptions, benchmarkCase: Case): ArmResult[] {
  const findFailure = (arm: string) =>
    failed.find((result) => result.arm === arm && (result.case ?? benchmarkCase.name) === benchmarkCase.name);
  return benchmarkCase.arms.map(({ arm }): ArmResult => {
    const found = findFailure(arm);
    if (found) {
      const { status = "failed", cause = "wrong-output", reason = "3 elements of y are beyond their bound" } = found;
      return { arm, status, cause, reason };
    }
    return findFailure(benchmarkCase.arms[0]!.arm)
      ? { arm, status: "unavailable", cause: "no-control", reason: "the control is not measured" }
      : { arm, status: "measured" };
  });
}

/** Adds the case's graphs to `graphs`. */
function auditCase(
  options: SyntheticOptions,
  plan: Plan,
  builds: Builds,
  graphs: Graphs,
  benchmarkCase: Case,
): [CaseResult, CaseAudit] {
  const armResults = createArmResults(options, benchmarkCase);
  const measured = benchmarkCase.arms.filter((_, i) => armResults[i]!.status === "measured");
  if (measured.length === 0)
    return [
      { case: benchmarkCase.name, arms: armResults, batches: [] },
      { case: benchmarkCase.name, input_sets: [], arms: [] },
    ];

  const captureGraphs = (sizes: Batch["sizes"]): string[] =>
    measured.map((plannedArm, armIndex) => {
      const graph = createSyntheticGraph(
        benchmarkCase,
        plannedArm,
        builds.subjects[plannedArm.subject]!,
        options.nodes ?? 1,
        sizes?.[armIndex]?.calls ?? 2,
      );
      const digest = computeJsonDigest(graph);
      graphs[digest] = graph;
      return digest;
    });
  const measuredResults = armResults.filter(({ status }) => status === "measured");
  if (benchmarkCase.timings.length > 0)
    for (const result of measuredResults)
      result.pilot = {
        call_ns: Math.round(getTrueCallNs(options, benchmarkCase, result.arm)),
        external_bytes: options.externalBytes?.[result.arm] ?? 0,
      };
  const { captured = true } = options;
  const pilots = measuredResults.map(({ pilot }) => pilot!);
  const batches = sizeBatches({ benchmarkCase, protocol: plan.protocol, device: DEVICE, captured, pilots }).map(
    (batch): Batch => (batch.timed_as ? { ...batch, order: "sequential", gap_ratio: 0 } : batch),
  );
  for (const batch of batches) if (batch.timed_as?.startsWith("graph-")) batch.graphs = captureGraphs(batch.sizes);
  const validated = captured ? (batches.find((batch) => batch.graphs)?.graphs ?? captureGraphs(undefined)) : [];

  const { input_sets, checks } = createSyntheticChecks(plan, benchmarkCase);
  const { soak_replays: replays } = plan.protocol;
  const audits = measured.map(({ arm }, i): ArmAudit => {
    const graph = validated[i] ?? null;
    const trace = graph
      ? createSyntheticTrace(graphs[graph]!, getTrueCallNs(options, benchmarkCase, arm))
      : { unavailable: "CUPTI is not installed" };
    if (plan.arms.find(({ name }) => name === arm)!.role === "reference")
      return { arm, graph, checks: [], each_call: null, trace };
    const soaked = replays && benchmarkCase.timings.length > 0 && plan.oracle.kind !== "predicate";
    const soak = soaked ? { replays, passed: replays, negative_control_mismatch_count: 64 } : undefined;
    const reuse = batches.some(({ timed_as }) => timed_as)
      ? { pairs: [{ first_ns: 9024, repeat_ns: 8992 }], timed_input_ns: [8960] }
      : undefined;
    return { arm, graph, checks, each_call: { calls: 4, passed: 4 }, soak, reuse, trace };
  });
  return [
    { case: benchmarkCase.name, arms: armResults, batches },
    { case: benchmarkCase.name, input_sets, arms: audits },
  ];
}

function simulateTimings(
  options: SyntheticOptions,
  plan: Plan,
  results: Results,
): { measurements: Measurement[]; samples: Sample[]; endNs: number } {
  const { seed = 1, noise = 0.001 } = options;
  const [measurements, samples]: [Measurement[], Sample[]] = [[], []];
  const planSha256 = sha256(formatJson(plan));
  let draws = 0;
  const drawInteger = () => hashCounter(draws++, seed + 1000 * plan.repeat.index);
  const drawFactor = (size: number) => 1 + size * (drawInteger() / 2 ** 31 - 1);
  let now = 300_000_000;

  const timeBlock = (benchmarkCase: Case, arms: string[], batch: Batch, block: number, stopped: string[]): void => {
    const { method, cache } = batch;
    const placement = computePlacement(
      planSha256,
      { case: benchmarkCase.name, method, cache, block },
      String(drawInteger()),
    );
    const byEvents = method.endsWith("-event");
    const tick = byEvents ? DEVICE.timer_tick_ns : 1;
    const blockFactor = drawFactor(0.005);
    for (const [armIndex, arm] of [...arms, RECHECK].entries()) {
      if (stopped.includes(arm)) continue;
      const size = batch.sizes![armIndex % arms.length]!;
      const calls = size.calls * size.replays;
      const [measurement, start_ns] = [measurements.length, now];
      const cacheFactor = cache === "cold" ? (options.coldFactors?.[arm] ?? 1) : 1;
      const trueNs = cacheFactor * calls * getTrueCallNs(options, benchmarkCase, arm) * blockFactor * drawFactor(noise);
      now += Math.round(trueNs / size.replays); // the untimed batch
      for (let i = 0; i < batch.samples!; i++) {
        const span_ns = Math.round((trueNs * drawFactor(noise / 2)) / tick) * tick;
        const [host_min_ns, host_max_ns] = byEvents
          ? [Math.max(span_ns - 500 - (drawInteger() % 1000), 0), span_ns + 500 + (drawInteger() % 1000)]
          : [null, null];
        const markers = byEvents && { marker_span_ns: span_ns + 4096, sm_clock_mhz: DEVICE.sm_clock_mhz };
        samples.push({ measurement, calls, span_ns, host_min_ns, host_max_ns, start_ns: now, ...markers });
        now += span_ns + 20_000;
      }
      const graph = batch.graphs?.[armIndex % arms.length]?.slice(0, GRAPH_PREFIX) ?? null;
      measurements.push({
        measurement,
        case: benchmarkCase.name,
        method,
        cache,
        block,
        arm,
        graph,
        placement,
        start_ns,
        end_ns: now,
      });
      now += 100_000;
    }
  };

  /** The samples of the batch whose first sample has this index. */
  const collectSamples = (method: string, firstSample: number) => {
    const groups = Map.groupBy(samples.slice(firstSample), ({ measurement }) => measurements[measurement]!);
    const columns = toColumns([...groups].map(([{ arm }, group]) => ({ arm, calls: group[0]!.calls, samples: group })));
    return createBatchSamples(plan, DEVICE, method, columns);
  };
  for (const [i, benchmarkCase] of plan.cases.entries()) {
    const { arms: armResults, batches } = results[i]!;
    const arms = armResults.filter(({ status }) => status === "measured").map(({ arm }) => arm);
    const candidates = plan.arms
      .filter(({ name, role }) => role === "candidate" && arms.includes(name))
      .map(({ name }) => name);
    for (const batch of batches.filter(({ timed_as }) => timed_as)) {
      const key = { case: benchmarkCase.name, method: batch.method, caches: listServedCaches(batch, batches) };
      const firstSample = samples.length;
      let [block, stopped] = [0, [] as string[]];
      for (const look of getLooks(plan)) {
        for (; block < look; block++) timeBlock(benchmarkCase, arms, batch, block, stopped);
        if (!plan.protocol.stopping) break;
        const batchSamples = collectSamples(batch.method, firstSample);
        stopped = candidates.filter((arm) => findFinalLook(plan, key, batchSamples, arm) <= look);
        if (stopped.length === candidates.length) break;
      }
    }
  }
  return { measurements, samples, endNs: now };
}

const createReading = (at_ns: number): DeviceReading => ({
  at_ns,
  sm_clock_mhz: 1980,
  memory_clock_mhz: 2619,
  temperature_c: 40,
  utilization_percent: 0,
  throttle_reasons: [],
  other_processes: 0,
  host_load: 0.5,
});

function writeExperiment(
  run: string,
  options: SyntheticOptions,
  repeat: Plan["repeat"],
  shard: Plan["repeat"],
): string {
  const { plan, texts } = createSyntheticPlan(options, repeat, shard);
  const builds = createSyntheticBuilds(plan);
  const graphs: Graphs = {};
  const audited = plan.cases.map((benchmarkCase) => auditCase(options, plan, builds, graphs, benchmarkCase));
  const results = audited.map(([caseResult]) => caseResult);
  const validation = audited.map(([, audit]) => audit);
  const { measurements, samples, endNs } = simulateTimings(options, plan, results);

  const [timelineCsv, samplesCsv] = [formatCsv(MEASUREMENT_COLUMNS, measurements), formatCsv(SAMPLE_COLUMNS, samples)];

  const frozenAt = FROZEN_AT + 3_600_000 * ((repeat.index - 1) * shard.count + shard.index - 1);
  const environment: Environment = {
    plan_sha256: sha256(formatJson(plan)),
    timings_sha256: computeTimingsDigest(timelineCsv, samplesCsv),
    frozen_at: new Date(frozenAt).toISOString(),
    finished_at: new Date(frozenAt + endNs / 1e6 + 100).toISOString(),
    command: ["aba", "collect", plan.file!],
    git: { commit: sha256("commit").slice(0, 40), dirty: false },
    tools: { aba: "0.1.0", node: "26.0.0", nvcc: "13.0.88", driver: "580.95.05", cuda: "13.0", cupti: "13.0" },
    platform: "linux-x64",
    cpu: "Synthetic CPU",
    cpu_affinity: "0-15",
    device: DEVICE,
  };
  const timed = results.filter(({ batches }) => batches.length > 0).map((caseResult) => caseResult.case);
  const conditions: Conditions = {
    case_groups:
      timed.length > 0 ? [{ cases: timed, before: createReading(50_000_000), after: createReading(endNs) }] : [],
    stage_durations: [
      { stage: "audit", duration_s: 0.05 },
      { stage: "timing", duration_s: (endNs - 50_000_000) / 1e9 },
    ],
    restarts: 0,
    resumes: 0,
  };

  const writeRecord = (file: string, text: string) =>
    writeAtomically(join(run, getExperimentDirectory(plan), file), text);
  const records = { plan, environment, builds, graphs, results, validation, conditions };
  for (const [name, record] of Object.entries(records))
    writeRecord(FILES[name as keyof typeof records], formatJson(record));
  writeRecord(FILES.timeline, timelineCsv);
  writeRecord(FILES.samples, samplesCsv);
  for (const [file, text] of texts) writeRecord(join(SOURCES_DIRECTORY, file), text);
  return getExperimentDirectory(plan);
}

const listParts = (count = 1) => Array.from({ length: count }, (_, i) => ({ index: i + 1, count }));

/** Returns the run's directory. Each argument is one experiment; the first also gives the run's name, directory and machine. */
export function createSyntheticRun(first: SyntheticOptions = {}, ...others: SyntheticOptions[]): string {
  const run = first.out ?? createTemporaryDirectory();
  const experiments = [first, ...others].flatMap((options) =>
    listParts(options.repeats).flatMap((repeat) =>
      listParts(options.shards)
        .filter(({ index }) => index === (options.shard ?? index))
        .map((shard) => writeExperiment(run, options, repeat, shard)),
    ),
  );
  finishRun(run, { name: first.name ?? "synthetic", experiments, private: { ...SYNTHETIC_MACHINE, ...first.private } });
  return run;
}
