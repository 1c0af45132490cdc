/** Reads what Google Benchmark's JSON reporter writes. Each repetition is a sample of its wall or manual time. */
import { type Static, Type } from "typebox";
import { Nullable } from "../format/schema/common.ts";
import { readInput } from "../support/text.ts";
import { readToolJson } from "./json.ts";
import {
  computeInputDigest,
  type ImportedMeasurement,
  type ImportedMeasurements,
  isSpan,
  makeLabelDistinct,
  markFailed,
  markUnavailable,
  NS_PER_UNIT,
  type ResultFile,
} from "./results.ts";

const Text = Type.Optional(Type.String());
const Entry = Type.Object({
  name: Type.String(),
  run_name: Text,
  run_type: Text,
  family_index: Type.Optional(Type.Integer()),
  per_family_instance_index: Type.Optional(Type.Integer()),
  iterations: Type.Optional(Type.Integer()),
  real_time: Type.Optional(Nullable(Type.Number())),
  time_unit: Type.Optional(Type.Enum(["ns", "us", "ms", "s"])),
  error_occurred: Type.Optional(Type.Boolean()),
  error_message: Text,
  skipped: Type.Optional(Type.Boolean()),
  skip_message: Text,
});
type Entry = Static<typeof Entry>;
const Report = Type.Object({
  // `gpu_name` is the usual key of a GPU benchmark's AddCustomContext call.
  context: Type.Object({ host_name: Text, library_version: Text, gpu_name: Text }),
  benchmarks: Type.Array(Entry),
});

const EXPECTED = "Expected Google Benchmark's output, from --benchmark_out=FILE --benchmark_out_format=json.";
const AGGREGATE_SUFFIX = /_(mean|median|stddev|cv)$/;
const getRunName = ({ run_name, name }: Entry): string => run_name ?? name;
const isComplexityFit = ({ name, iterations }: Entry) => !iterations && /_(BigO|RMS)$/.test(name);

/** Before `run_type`, only a suffix marked an aggregate. A mean always came with its deviation; "BM_mean" does not. */
function inferRunTypes(entries: Entry[]): Entry[] {
  const names = new Set(entries.map(({ name }) => name));
  return entries.map((entry) => {
    if (entry.run_type !== undefined) return entry;
    const stem = entry.name.replace(AGGREGATE_SUFFIX, "");
    const isAggregate = stem !== entry.name && (names.has(stem) || names.has(`${stem}_stddev`));
    return isAggregate ? { ...entry, run_type: "aggregate", run_name: stem } : entry;
  });
}

function toMeasurement(name: string, entries: Entry[]): ImportedMeasurement {
  const failure = entries.find((entry) => entry.error_occurred);
  if (failure) return { unmeasured: markFailed(failure.error_message || "the benchmark reported an error") };
  const skip = entries.find((entry) => entry.skipped);
  if (skip) return { unmeasured: markUnavailable("declined", `skipped: ${skip.skip_message ?? "no reason given"}`) };
  const repetitions = entries.filter(({ run_type }) => run_type !== "aggregate");
  if (repetitions.length === 0) {
    return {
      unmeasured: markUnavailable("missing", "only aggregates; run without --benchmark_report_aggregates_only"),
    };
  }
  const samples = repetitions.map(({ iterations = 0, real_time, time_unit = "ns" }) => ({
    calls: iterations,
    span_ns: (real_time ?? Number.NaN) * NS_PER_UNIT[time_unit]! * iterations,
  }));
  if (!samples.every(({ calls, span_ns }) => calls > 0 && isSpan(span_ns))) {
    return {
      unmeasured: markUnavailable(
        "missing",
        "a repetition has no iterations, or a real_time that is not a positive number",
      ),
    };
  }
  const method = /\/manual_time\b/.test(name) ? "manual-time" : "real-time";
  const [spans_ns, callCounts] = [samples.map(({ span_ns }) => span_ns), samples.map(({ calls }) => calls)];
  return { series: [{ method, cache: "unknown", spans_ns, callCounts }] };
}

export function readGoogleBenchmark(path: string): ResultFile {
  const bytes = readInput(path);
  const { context, benchmarks } = readToolJson(path, bytes, Report, EXPECTED);
  // Random interleaving reports benchmarks as they finish; the family's index is the order of registration.
  const entries = inferRunTypes(benchmarks.filter((entry) => !isComplexityFit(entry))).sort(
    (a, b) => (a.family_index ?? 0) - (b.family_index ?? 0),
  );
  const instances = Map.groupBy(
    entries,
    (entry) => `${entry.family_index} ${entry.per_family_instance_index} ${getRunName(entry)}`,
  );
  const measurements: ImportedMeasurements = new Map();
  for (const entries of instances.values()) {
    const name = getRunName(entries[0]!);
    measurements.set(makeLabelDistinct(name, measurements), {
      device: context.gpu_name,
      ...toMeasurement(name, entries),
    });
  }
  const tools = { "google-benchmark": context.library_version ?? "unknown" };
  return { measurements, fileDigests: [computeInputDigest(path, bytes)], tools, host: context.host_name };
}
