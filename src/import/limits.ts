/** Applies the verifier's limits at import, so that `aba pack` does not reject the run much later. */
import { statSync } from "node:fs";
import { join } from "node:path";
import { LIMITS } from "../../replay/limits.ts";
import { summariseExperiment } from "../analysis/summarise.ts";
import { FILES, SOURCES_DIRECTORY } from "../format/constants.ts";
import { UserError } from "../support/errors.ts";
import { readRecords } from "../support/read-run.ts";
import { formatJson } from "../support/run-directory.ts";

export interface WrittenExperiment {
  directory: string;
  /** Relative to `directory`. */
  files: string[];
}

/** An upper bound on a comparison's line in summary.json: its keys, a case's name and twelve numbers. */
const MAX_COMPARISON_BYTES = 1024;
/** The manifests, the README and the verifier, which `aba pack` adds. */
const PACKET_OVERHEAD = { entries: 32, bytes: 2 ** 20 };

function assertAtMost(actual: number, limit: number, quantity: string, remedy: string): void {
  if (actual <= limit) return;
  const [actualText, limitText] = [actual, limit].map((count) => count.toLocaleString("en"));
  throw new UserError(`${quantity}: ${actualText}, but a packet allows at most ${limitText}. ${remedy}.`);
}

const SPLIT_CASES = "Split the cases over several imports";

/** `path` names a file that is still being read, so `count` is a lower bound. */
export function assertSampleCount(count: number, path?: string): void {
  if (count > LIMITS.samples)
    assertAtMost(count, LIMITS.samples, path ? `${path}: samples read so far` : "samples", SPLIT_CASES);
}

export const assertMeasurementCount = (count: number): void =>
  assertAtMost(count, LIMITS.measurements, "measurements (cases × timings × blocks × arms)", SPLIT_CASES);

export const assertJsonSize = (file: string, bytes: number, remedy = SPLIT_CASES): void =>
  assertAtMost(bytes, LIMITS.text_bytes, `bytes in ${file}`, remedy);

export function assertSourceSizes(files: Map<string, Buffer>): void {
  const remedy = "Narrow --source";
  const entries = new Set<string>();
  for (const [path, content] of files) {
    assertAtMost(content.length, LIMITS.file_bytes, `bytes in ${path}`, remedy);
    const parts = ["data", "experiment", SOURCES_DIRECTORY, ...path.split("/")];
    assertAtMost(parts.length - 1, LIMITS.path_depth, `directories above ${path} in the packet`, remedy);
    for (let length = 1; length <= parts.length; length++) entries.add(parts.slice(0, length).join("/"));
  }
  assertAtMost(entries.size + PACKET_OVERHEAD.entries, LIMITS.entries, "files and directories", remedy);
  assertAtMost(sumBytes(files), LIMITS.packet_bytes, "bytes in the sources", remedy);
}

const sumBytes = (files: Map<string, Buffer>): number => files.values().reduce((sum, { length }) => sum + length, 0);

export function assertRunSize(experiments: WrittenExperiment[], comparisonCount: number): void {
  let [runBytes, resultsBytes, entryCount] = [0, 0, PACKET_OVERHEAD.entries];
  for (const { directory, files } of experiments) {
    for (const file of files) {
      const { size } = statSync(join(directory, file));
      if (file.endsWith(".json") && !file.includes("/")) assertJsonSize(file, size);
      else assertAtMost(size, LIMITS.file_bytes, `bytes in ${file}`, SPLIT_CASES);
      runBytes += size;
      if (file === FILES.results) resultsBytes += size;
    }
    // The directory and its summary.
    entryCount += files.length + 2;
  }
  assertAtMost(entryCount, LIMITS.entries, "files and directories", SPLIT_CASES);
  // The README has a shorter line for each line of every summary, so the summaries' total bounds it too.
  const getPacketBytes = (summaryBytes: number) => runBytes + 2 * summaryBytes + PACKET_OVERHEAD.bytes;
  // A summary takes as long as the rest of an import, so it is computed only where this bound exceeds a limit.
  const maxSummaryBytes = comparisonCount * MAX_COMPARISON_BYTES + 2 * resultsBytes;
  if (maxSummaryBytes <= LIMITS.text_bytes && getPacketBytes(maxSummaryBytes) <= LIMITS.packet_bytes) return;
  let summaryBytes = 0;
  for (const { directory } of experiments)
    summaryBytes += Buffer.byteLength(formatJson(summariseExperiment(readRecords(directory))));
  assertJsonSize(FILES.summary, summaryBytes);
  assertAtMost(getPacketBytes(summaryBytes), LIMITS.packet_bytes, "bytes in the packet", SPLIT_CASES);
}
