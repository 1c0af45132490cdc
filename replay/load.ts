/** From a packet's files to its records. What cannot be read is a finding, and loading continues. */

import { summariseExperiment } from "../src/analysis/summarise.ts";
import { BAG, PAYLOAD } from "../src/format/bag.ts";
import { FILES, SOURCES_DIRECTORY } from "../src/format/constants.ts";
import { CsvError, countRecords, parseSamples, parseTimeline } from "../src/format/csv.ts";
import type { FileKey, FormatDefinition, RecordName } from "../src/format/definition.ts";
import {
  COLLECTED_RECORDS,
  COMMON_RECORDS,
  getTimedBatches,
  OPTIONAL_RECORDS,
  type Records,
} from "../src/format/records.ts";
import type { Index } from "../src/format/schema/bag.ts";
import type { Plan } from "../src/format/schema/plan.ts";
import { getFormat } from "../src/format/versions.ts";
import { type Report, runGuarded, scopeReport } from "./findings.ts";
import { readLeadingVersion, readRecord } from "./json.ts";
import { LIMITS } from "./limits.ts";
import type { Experiment, Files, Packet } from "./packet.ts";
import type { ParsedFiles } from "./parsed-files.ts";

/** Each experiment's files by its directory, in the index's order. */
function groupByDirectory(files: Files, index: Index | null, report: Report): Map<string, Files> {
  const directories = new Map<string, Files>(
    index?.experiments.slice(0, LIMITS.entries).map((directory) => [directory, new Map()]),
  );
  for (const [path, file] of files) {
    if (!path.startsWith(PAYLOAD) || path === BAG.index) continue;
    const slash = path.indexOf("/", PAYLOAD.length);
    const directory = path.slice(PAYLOAD.length, slash);
    if (slash > 0 && !directories.has(directory) && files.has(`${PAYLOAD}${directory}/${FILES.plan}`))
      directories.set(directory, new Map());
    if (slash > 0 && directories.has(directory)) directories.get(directory)!.set(path.slice(slash + 1), file);
    else report("file-unexpected", path, "belongs to no experiment");
  }
  return directories;
}

/** The number of CSV records that the packet may still hold. */
type RecordQuota = Record<"measurements" | "samples", number>;

/** Subtracts the file's record count from `quota` and returns it. Undefined when it exceeds the quota. */
function reserveRecords(
  kind: keyof RecordQuota,
  name: string,
  bytes: Uint8Array,
  quota: RecordQuota,
  report: Report,
): number | undefined {
  const count = countRecords(bytes, quota[kind] + 1);
  if (count <= quota[kind]) {
    quota[kind] -= count;
    return count;
  }
  report("limit-exceeded", name, `too many ${kind} in the packet`, {
    expected: `at most ${LIMITS[kind]}`,
    actual: "more",
  });
  return undefined;
}

function readTimings(
  files: Files,
  format: FormatDefinition,
  quota: RecordQuota,
  report: Report,
  parsed?: ParsedFiles,
): Pick<Records, "measurements" | "samples"> | undefined {
  const readCsv = <T>(
    kind: keyof RecordQuota,
    name: string,
    parse: (bytes: Uint8Array, count: number) => T,
  ): T | undefined => {
    const file = files.get(name);
    const count = file && reserveRecords(kind, name, file.bytes, quota, report);
    if (!file || count === undefined) return undefined;
    try {
      return parsed?.getValue<T>(format, name, file.sha256) ?? parse(file.bytes, count);
    } catch (error) {
      if (!(error instanceof CsvError)) throw error;
      report("record-malformed", name, error.message);
      return undefined;
    }
  };
  const measurements = readCsv("measurements", FILES.timeline, (bytes) => parseTimeline(bytes, format.timelineColumns));
  const samples =
    measurements &&
    readCsv("samples", FILES.samples, (bytes, count) =>
      parseSamples(bytes, measurements.length, format.sampleColumns, count),
    );
  return samples && { measurements, samples };
}

/** Null unless every record that the plan calls for could be read. */
function loadExperiment(
  directory: string,
  files: Files,
  format: FormatDefinition,
  quota: RecordQuota,
  report: Report,
  parsed?: ParsedFiles,
): Experiment | null {
  const readStored = <T>(name: RecordName & FileKey): T | undefined => {
    const path = format.files[name];
    const file = files.get(path);
    return (
      file && (parsed?.getValue<T>(format, path, file.sha256) ?? readRecord<T>(name, path, file.bytes, report, format))
    );
  };
  const plan = readStored<Plan>("plan");
  const [common, collected] = [COMMON_RECORDS, plan?.origin === "collected" ? COLLECTED_RECORDS : []];
  const required = [...common, ...collected, "timeline", "samples", "summary"] as const;
  for (const name of required)
    if (!files.has(format.files[name]))
      report("file-missing", format.files[name], "is required in this experiment, and is absent");
  if (!plan) return null;

  const known = new Set<string>([...required, ...OPTIONAL_RECORDS].map((name) => format.files[name]));
  for (const { file } of plan.sources) known.add(`${SOURCES_DIRECTORY}/${file}`);
  for (const path of files.keys())
    if (!known.has(path)) report("file-unexpected", path, "is neither a record of the format nor in plan.sources");

  const names = [...common, ...collected, ...OPTIONAL_RECORDS.filter((name) => files.has(format.files[name]))];
  const json = Object.fromEntries(names.map((name) => [name, name === "plan" ? plan : readStored(name)]));
  const storedSummary = readStored("summary") ?? null;
  const timings = readTimings(files, format, quota, report, parsed);
  if (!timings || Object.values(json).includes(undefined)) return null;

  const records = { ...json, ...timings } as Records;
  const timed = getTimedBatches(records);
  const batchIndices = new Int32Array(records.measurements.length).fill(-1);
  for (const [batchIndex, { measurementsByArm }] of timed.entries())
    for (const measurements of measurementsByArm.values())
      for (let i = 0; i < measurements.length; i++) batchIndices[measurements[i]!] = batchIndex;
  const summary = runGuarded(FILES.timeline, report, () => summariseExperiment(records, timed)) ?? null;
  return { ...records, directory, files, timed, batchIndices, format, summary, storedSummary };
}

/** The fallback for the packet's version when its index cannot be read. */
function findPlanVersion(files: Files): number | undefined {
  const plan = files.entries().find(([path]) => path.endsWith(`/${FILES.plan}`));
  return plan && readLeadingVersion(plan[1].bytes);
}

export function loadPacket(files: Files, report: Report, parsed?: ParsedFiles): Packet {
  const indexFile = files.get(BAG.index);
  const index = (indexFile && readRecord<Index>("index", BAG.index, indexFile.bytes, report)) ?? null;
  const format = getFormat(index?.format ?? findPlanVersion(files));
  const quota = { measurements: LIMITS.measurements, samples: LIMITS.samples };
  const loaded = [...groupByDirectory(files, index, report)].map(([directory, experimentFiles]) =>
    loadExperiment(directory, experimentFiles, format, quota, scopeReport(directory, format, report), parsed),
  );
  const experiments = loaded.filter((experiment) => experiment !== null);
  const complete = loaded.length > 0 && loaded.every((experiment) => experiment?.summary);
  return { id: files.get(BAG.tagManifest)?.sha256 ?? null, format, files, index, experiments, complete };
}
