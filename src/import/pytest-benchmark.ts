/** Reads pytest-benchmark's JSON. Each round is a sample, stored in seconds per iteration. */
import { median } from "simple-statistics";
import { type Static, Type } from "typebox";
import { UserError } from "../support/errors.ts";
import { readInput } from "../support/text.ts";
import { readToolJson } from "./json.ts";
import {
  computeInputDigest,
  type ImportedMeasurement,
  type ImportedMeasurements,
  isSpan,
  makeLabelDistinct,
  markUnavailable,
  type ResultFile,
  toNanoseconds,
} from "./results.ts";

const Benchmark = Type.Object({
  name: Type.String(),
  fullname: Type.Optional(Type.String()),
  options: Type.Optional(Type.Object({ timer: Type.Optional(Type.String()) })),
  extra_info: Type.Optional(Type.Object({ gpu_name: Type.Optional(Type.String()) })),
  stats: Type.Object({
    median: Type.Number(),
    rounds: Type.Integer({ minimum: 1 }),
    iterations: Type.Integer({ minimum: 1 }),
    data: Type.Optional(Type.Array(Type.Number())),
  }),
});
type Benchmark = Static<typeof Benchmark>;
const Report = Type.Object({
  machine_info: Type.Object({ node: Type.Optional(Type.String()) }),
  benchmarks: Type.Array(Benchmark),
  version: Type.Optional(Type.String()),
});

const EXPECTED = "Expected pytest-benchmark's output, from --benchmark-json=FILE.";
const MEDIAN_TOLERANCE = 1e-6;

function assertConsistentStats(path: string, { name, stats: { data, rounds, median: expected } }: Benchmark): void {
  const createError = (problem: string) => new UserError(`${path}: ${name}: ${problem}. Run the benchmark again.`);
  if (!data) return;
  if (data.length !== rounds) throw createError(`stats.data has ${data.length} samples, but stats.rounds is ${rounds}`);
  const actual = median(data);
  if (Math.abs(actual - expected) > MEDIAN_TOLERANCE * expected)
    throw createError(`the median of stats.data is ${actual} s, but stats.median is ${expected} s`);
}

function toMeasurement({ stats, options, extra_info }: Benchmark): ImportedMeasurement {
  const conditions = { device: extra_info?.gpu_name, timer: options?.timer };
  // --benchmark-save omits the samples.
  const spans_ns = (stats.data ?? [stats.median]).map((seconds) => toNanoseconds(seconds * stats.iterations, "s"));
  if (!spans_ns.every(isSpan))
    return { ...conditions, unmeasured: markUnavailable("missing", "a round's time is not a positive number") };
  const method = stats.data ? "host-time" : "host-time-median";
  return {
    ...conditions,
    series: [{ method, cache: "unknown", spans_ns, callCounts: spans_ns.map(() => stats.iterations) }],
  };
}

export function readPytestBenchmark(path: string): ResultFile {
  const bytes = readInput(path);
  const { machine_info, benchmarks, version = "unknown" } = readToolJson(path, bytes, Report, EXPECTED);
  const benchmarksByName = Map.groupBy(benchmarks, ({ name }) => name);
  const measurements: ImportedMeasurements = new Map();
  for (const benchmark of benchmarks) {
    assertConsistentStats(path, benchmark);
    const { name, fullname = name } = benchmark;
    const label = benchmarksByName.get(name)!.length > 1 ? fullname : name;
    measurements.set(makeLabelDistinct(label, measurements), toMeasurement(benchmark));
  }
  const fileDigests = [computeInputDigest(path, bytes)];
  return { measurements, fileDigests, tools: { "pytest-benchmark": version }, host: machine_info.node };
}
