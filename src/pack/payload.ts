/** Builds a packet's data/: each run's redacted files, the summaries, and the index of file digests. */

import { createHmac } from "node:crypto";
import { join } from "node:path";
import { ParsedFiles } from "../../replay/parsed-files.ts";
import { summariseExperiment } from "../analysis/summarise.ts";
import { BAG, PAYLOAD } from "../format/bag.ts";
import { FILES, FORMAT_VERSION, isByteExact } from "../format/constants.ts";
import { sha256 } from "../format/digest.ts";
import { parseRecords } from "../format/records.ts";
import type { Index } from "../format/schema/bag.ts";
import { getFormat } from "../format/versions.ts";
import { createRecordSanitizer } from "../privacy/sanitize.ts";
import { formatJson } from "../support/run-directory.ts";
import { type PacketFiles, sortByPath } from "./bag.ts";
import type { SummarisedRecords } from "./readme.ts";
import { createDamagedRunError, type RawExperiment, type RawRun } from "./runs.ts";

type IndexEntry = Index["files"][string];
type PublishedFiles = Map<string, { bytes: Buffer; entry: IndexEntry }>;

export const computeContentDigest = (bytes: Buffer): IndexEntry["public"] => ({
  bytes: bytes.length,
  sha256: sha256(bytes),
});

/** `read` takes a path relative to the experiment's directory. */
export function describeRecords(
  read: (file: string) => Uint8Array | undefined,
  decoded?: Map<string, unknown>,
): SummarisedRecords {
  const records = parseRecords(read, decoded);
  return { ...records, summary: summariseExperiment(records) };
}

/** The summary is computed from the redacted records, so it contains no private data. */
function publishExperiment(
  { files, records: rawRecords }: RawExperiment,
  { private: machine, salt, format: version }: RawRun,
  parsed: ParsedFiles,
): [PublishedFiles, SummarisedRecords] {
  const published: PublishedFiles = new Map();
  const sanitizeRecord = createRecordSanitizer(machine, files.get(FILES.plan)!.toString());
  const redactFile = (file: string, raw: Buffer): Buffer => {
    // Decoding an older format changes a record, so only its text is complete.
    const record = version === FORMAT_VERSION ? rawRecords.get(file) : undefined;
    const text = raw.toString();
    const redacted = sanitizeRecord(text, file === FILES.builds, record);
    return redacted === text ? raw : Buffer.from(redacted);
  };
  for (const [file, raw] of files) {
    const bytes = isByteExact(file) ? raw : redactFile(file, raw);
    const fileDigest = computeContentDigest(bytes);
    const entry: IndexEntry = bytes.equals(raw)
      ? { transform: "exact", public: fileDigest, raw: fileDigest.sha256 }
      : { transform: "redacted", public: fileDigest, raw: createHmac("sha256", salt).update(raw).digest("hex") };
    published.set(file, { bytes, entry });
  }
  const unchanged = new Map(rawRecords.entries().filter(([file]) => published.get(file)!.entry.transform === "exact"));
  const records = describeRecords((file) => published.get(file)?.bytes, unchanged);
  const format = getFormat(version);
  unchanged.set(FILES.timeline, records.measurements).set(FILES.samples, records.samples);
  for (const [file, value] of unchanged) parsed.setValue(format, file, published.get(file)!.entry.public.sha256, value);
  const bytes = Buffer.from(formatJson(format.encodeSummary(records.summary)));
  published.set(FILES.summary, {
    bytes,
    entry: { transform: "derived", public: computeContentDigest(bytes), raw: null },
  });
  return [published, records];
}

/** The result does not depend on the order of `runs`. */
export function createPayload(runs: RawRun[]): {
  files: PacketFiles;
  experiments: SummarisedRecords[];
  parsed: ParsedFiles;
} {
  const parsed = new ParsedFiles();
  const publishedFiles: PublishedFiles = new Map();
  const experiments = new Map<string, SummarisedRecords>();
  for (const run of runs) {
    for (const raw of run.experiments) {
      try {
        const [published, records] = publishExperiment(raw, run, parsed);
        for (const [file, item] of published) publishedFiles.set(`${raw.directory}/${file}`, item);
        experiments.set(raw.directory, records);
      } catch (error) {
        const problem = `${FILES.timeline} and ${FILES.samples} cannot be summarised (${(error as Error).message})`;
        throw createDamagedRunError(join(run.path, raw.directory), problem);
      }
    }
  }
  const items = sortByPath(publishedFiles);
  const ordered = [...experiments].sort(([, a], [, b]) => compareByNameAndPart(a, b));
  const index: Index = {
    format: runs[0]!.format,
    experiments: ordered.map(([directory]) => directory),
    files: Object.fromEntries(items.map(([path, { entry }]) => [path, entry])),
  };
  const files: PacketFiles = new Map(items.map(([path, { bytes }]) => [PAYLOAD + path, bytes]));
  files.set(BAG.index, Buffer.from(formatJson(index)));
  return { files, experiments: ordered.map(([, records]) => records), parsed };
}

function compareByNameAndPart({ plan: a }: SummarisedRecords, { plan: b }: SummarisedRecords): number {
  if (a.name !== b.name) return a.name < b.name ? -1 : 1;
  return a.repeat.index - b.repeat.index || a.shard.index - b.shard.index;
}
