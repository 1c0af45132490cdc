/** One experiment's files, parsed, and the functions that join them. */

import { computeMedianInPlace } from "../stats/statistics.ts";
import { type CacheLabel, FILES, RECHECK } from "./constants.ts";
import { parseSamples, parseTimeline, type Samples, type Spans } from "./csv.ts";
import type { Builds } from "./schema/builds.ts";
import type { Conditions, Environment } from "./schema/environment.ts";
import type { Graphs } from "./schema/graphs.ts";
import type { Case, Plan } from "./schema/plan.ts";
import type { Profiles } from "./schema/profiles.ts";
import type { ArmResult, Batch, BatchSize, CaseResult, Results } from "./schema/results.ts";
import type { Sanitizers } from "./schema/sanitizers.ts";
import type { SearchRecord } from "./schema/search.ts";
import type { Validation } from "./schema/validation.ts";
import type { Measurement } from "./timeline.ts";
import { getFormat, getStoredVersion } from "./versions.ts";

/** What a collected experiment has and an imported one has not. */
export interface Collected {
  builds: Builds;
  graphs: Graphs;
  validation: Validation;
  conditions: Conditions;
}

export interface Records extends Partial<Collected> {
  plan: Plan;
  environment: Environment;
  results: Results;
  measurements: Measurement[];
  samples: Samples;
  sanitizers?: Sanitizers;
  profiles?: Profiles;
  search?: SearchRecord;
}

export const COMMON_RECORDS = ["plan", "environment", "results"] as const;
export const COLLECTED_RECORDS = ["builds", "graphs", "validation", "conditions"] as const;
export const OPTIONAL_RECORDS = ["sanitizers", "profiles", "search"] as const;

/**
 * For a run that aba itself wrote: the JSON is not validated. `read` gives undefined for a file that is absent.
 * `decoded` has the records that need not be parsed again, by file name.
 */
export function parseRecords(read: (file: string) => Uint8Array | undefined, decoded?: Map<string, unknown>): Records {
  const parseJson = (bytes: Uint8Array): unknown => JSON.parse(new TextDecoder().decode(bytes));
  const plan = decoded?.get(FILES.plan) ?? parseJson(read(FILES.plan)!);
  const format = getFormat(getStoredVersion(plan));
  const json = [...COMMON_RECORDS, ...COLLECTED_RECORDS, ...OPTIONAL_RECORDS].flatMap((name) => {
    if (decoded?.has(format.files[name])) return [[name, decoded.get(format.files[name])]];
    const bytes = read(format.files[name]);
    return bytes ? [[name, format.decodeRecord(name, name === "plan" ? plan : parseJson(bytes))]] : [];
  });
  const measurements = parseTimeline(read(FILES.timeline) ?? new Uint8Array(), format.timelineColumns);
  const samples = parseSamples(read(FILES.samples) ?? new Uint8Array(), measurements.length, format.sampleColumns);
  return { ...Object.fromEntries(json), measurements, samples };
}

/** One timing of one case that has measurements. */
export interface TimedBatch {
  benchmarkCase: Case;
  caseResult: CaseResult;
  batch: Batch;
  /** The batch's `timed_as`. */
  method: string;
  /** The case's measured arms, the control first. */
  measured: ArmResult[];
  /** As they ran. */
  measurements: Measurement[];
  /** Their indices, for each arm and RECHECK. These are contiguous in memory, unlike `measurements`. */
  measurementsByArm: Map<string, number[]>;
}

/** The size of the batch for a measured arm, or for RECHECK. Undefined in an import. */
export const getArmSize = ({ batch, measured }: TimedBatch, arm: string): BatchSize | undefined =>
  batch.sizes?.[arm === RECHECK ? 0 : measured.findIndex((result) => result.arm === arm)];

/** In the order of `results`. Of duplicate timings the first gets the measurements; an unplanned one is in no batch. */
export function getTimedBatches({ plan, results, measurements }: Records): TimedBatch[] {
  const cases = new Map(plan.cases.map((benchmarkCase) => [benchmarkCase.name, benchmarkCase]));
  const timedBatches: TimedBatch[] = [];
  const byCase = new Map<string, Record<CacheLabel, Map<string, TimedBatch>>>();
  for (const caseResult of results) {
    const benchmarkCase = cases.get(caseResult.case);
    const measured = caseResult.arms.filter(({ status }) => status === "measured");
    const byCache: Record<CacheLabel, Map<string, TimedBatch>> = {
      warm: new Map(),
      cold: new Map(),
      unknown: new Map(),
    };
    if (!byCase.has(caseResult.case)) byCase.set(caseResult.case, byCache);
    for (const batch of caseResult.batches) {
      if (!benchmarkCase || batch.timed_as === null) continue;
      timedBatches.push({
        benchmarkCase,
        caseResult,
        batch,
        method: batch.timed_as,
        measured,
        measurements: [],
        measurementsByArm: new Map(),
      });
      if (!byCache[batch.cache].has(batch.method)) byCache[batch.cache].set(batch.method, timedBatches.at(-1)!);
    }
  }
  for (let i = 0; i < measurements.length; i++) {
    const measurement = measurements[i]!;
    const timed = byCase.get(measurement.case)?.[measurement.cache].get(measurement.method);
    if (!timed) continue;
    timed.measurements.push(measurement);
    timed.measurementsByArm.getOrInsertComputed(measurement.arm, () => []).push(i);
  }
  return timedBatches;
}

/** Each sample of `measurement`, as the time of one call. `buffer` is reused if it has the required length. */
export function getCallTimesNs(
  { first, calls, span_ns }: Spans,
  measurement: number,
  buffer?: Float64Array,
): Float64Array {
  const start = first[measurement]!;
  const length = first[measurement + 1]! - start;
  const times = buffer?.length === length ? buffer : new Float64Array(length);
  for (let i = 0; i < length; i++) times[i] = span_ns[start + i]! / calls[start + i]!;
  return times;
}

const measurementTimes = new WeakMap<Spans, Float64Array>();

/** For all measurements at once: a million samples are read much faster in file order than batch by batch. */
function computeMeasurementTimesNs(samples: Spans): Float64Array {
  const times = new Float64Array(samples.first.length - 1);
  let buffer: Float64Array | undefined;
  for (let measurement = 0; measurement < times.length; measurement++) {
    buffer = getCallTimesNs(samples, measurement, buffer);
    times[measurement] = computeMedianInPlace(buffer);
  }
  return times;
}

/** For each measurement, the median time of one call. */
export const getMeasurementTimesNs = (samples: Spans): Float64Array =>
  measurementTimes.getOrInsertComputed(samples, computeMeasurementTimesNs);
