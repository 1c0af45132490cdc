/** Writes timeline.csv and samples.csv in chunks, so that neither is ever in memory. */
import { createHash } from "node:crypto";
import { closeSync, openSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { FILES } from "../format/constants.ts";
import { combineTimingsDigests } from "../format/digest.ts";
import { MEASUREMENT_COLUMNS, SAMPLE_COLUMNS } from "../format/timeline.ts";
import { getSeries, type ImportedCase } from "./cases.ts";
import { assertMeasurementCount, assertSampleCount } from "./limits.ts";
import type { Series } from "./results.ts";

const CHUNK_LENGTH = 2 ** 16;

/** Visits the measurements in the timeline's order. `batchFields` is their case, method and cache, as CSV. */
function visitMeasurements(
  cases: ImportedCase[],
  visitor: (series: Series, batchFields: string, blockIndex: number, arm: string) => void,
): void {
  for (const { name, blocks, measuredArms, timings } of cases) {
    for (const { method, cache } of timings) {
      const batchFields = [name, method, cache].join();
      const hasMethod = (series: Series) => series.method === method;
      for (let blockIndex = 0; blockIndex < blocks.length; blockIndex++)
        for (const arm of measuredArms)
          visitor(getSeries(blocks[blockIndex]!, arm).find(hasMethod)!, batchFields, blockIndex, arm);
    }
  }
}

/** Checks the size that the timeline will have with `multiplier` times as many blocks. */
export function assertTimelineSize(cases: ImportedCase[], multiplier = 1): void {
  let [measurementCount, sampleCount] = [0, 0];
  visitMeasurements(cases, ({ spans_ns }) => {
    measurementCount++;
    sampleCount += spans_ns.length;
  });
  assertMeasurementCount(measurementCount * multiplier);
  assertSampleCount(sampleCount * multiplier);
}

class CsvWriter implements Disposable {
  readonly #descriptor: number;
  readonly #hash = createHash("sha256");
  #pending: string;

  constructor(path: string, columns: readonly string[]) {
    this.#descriptor = openSync(path, "w");
    this.#pending = `${columns.join()}\n`;
  }

  addLine(line: string): void {
    this.#pending += line;
    if (this.#pending.length > CHUNK_LENGTH) this.#flushPending();
  }

  /** Returns the file's SHA-256. */
  finishFile(): string {
    this.#flushPending();
    return this.#hash.digest("hex");
  }

  [Symbol.dispose](): void {
    closeSync(this.#descriptor);
  }

  #flushPending(): void {
    this.#hash.update(this.#pending);
    writeFileSync(this.#descriptor, this.#pending);
    this.#pending = "";
  }
}

/** An import has only the leading columns of each file: these end a line with the empty ones. */
const TIMELINE_LINE_END = `${",".repeat(MEASUREMENT_COLUMNS.length - MEASUREMENT_COLUMNS.indexOf("graph"))}\n`;
const SAMPLES_LINE_END = `${",".repeat(SAMPLE_COLUMNS.length - SAMPLE_COLUMNS.indexOf("host_min_ns"))}\n`;

/** Returns `timings_sha256`. Templates are several times faster than `formatCsv`. */
export function writeTimings(directory: string, cases: ImportedCase[]): string {
  using timeline = new CsvWriter(join(directory, FILES.timeline), MEASUREMENT_COLUMNS);
  using samples = new CsvWriter(join(directory, FILES.samples), SAMPLE_COLUMNS);
  let measurementCount = 0;
  visitMeasurements(cases, ({ spans_ns, callCounts }, batchFields, blockIndex, arm) => {
    const measurement = String(measurementCount++);
    timeline.addLine(`${measurement},${batchFields},${blockIndex},${arm}${TIMELINE_LINE_END}`);
    for (let index = 0; index < spans_ns.length; index++)
      samples.addLine(`${measurement},${callCounts?.[index] ?? 1},${spans_ns[index]}${SAMPLES_LINE_END}`);
  });
  return combineTimingsDigests(timeline.finishFile(), samples.finishFile());
}
