/** Reads a table of times: case, arm, block and time_us, as a script writes it or a spreadsheet saves it. */
import { UserError } from "../support/errors.ts";
import { decodeText, readInput } from "../support/text.ts";
import { type Column, classifyOtherColumns, createColumnRecorder, listColumns, partitionColumns } from "./columns.ts";
import { assertSampleCount } from "./limits.ts";
import { createNumberParser } from "./numbers.ts";
import type { CsvOptions } from "./options.ts";
import {
  type Block,
  type ColumnValues,
  computeInputDigest,
  IMPORTED_ARMS,
  type ImportedArm,
  type ImportedResults,
  isSpan,
  type ResultFile,
  type Series,
  toNanoseconds,
} from "./results.ts";
import {
  assertCommentsHaveNoTime,
  COMMENT_LINES,
  createLineError,
  findTable,
  type Line,
  normalizeCell,
  type Table,
  toColumnKey,
} from "./table.ts";

interface CsvSample {
  label: string;
  arm: string;
  block: string;
  span_ns: number;
  lineNumber: number;
  /** Shared by the samples of one case and arm. Absent when the file has no undeclared column. */
  otherColumns: Map<string, ColumnValues> | undefined;
}

/** A file may hold a million of these, so each stores only its spans. */
class CsvMeasurement {
  /** An array of one element would triple the size of the measurement. */
  #spans_ns: number | number[];
  readonly otherColumns: CsvSample["otherColumns"];

  constructor({ span_ns, otherColumns }: CsvSample) {
    this.#spans_ns = span_ns;
    this.otherColumns = otherColumns;
  }

  addSpan(span_ns: number): void {
    if (typeof this.#spans_ns === "number") this.#spans_ns = [this.#spans_ns, span_ns];
    else this.#spans_ns.push(span_ns);
  }

  get series(): Series[] {
    const spans_ns = typeof this.#spans_ns === "number" ? [this.#spans_ns] : this.#spans_ns;
    return [{ method: "reported", cache: "unknown", spans_ns }];
  }
}

const TIME_COLUMN = /^time_(ns|us|ms|s)$/;
const quote = JSON.stringify;

const MAX_MEMOIZED_COUNT = 1024;

/** Lines repeat the names of the lines before them, and comparing two strings is faster than hashing one. */
function memoize(compute: (text: string) => string): (text: string) => string {
  const cache = new Map<string, string>();
  let lastText: string | undefined;
  let lastResult = "";
  return (text) => {
    if (text === lastText) return lastResult;
    if (cache.size > MAX_MEMOIZED_COUNT) cache.clear();
    lastResult = cache.get(text) ?? cache.getOrInsertComputed(text, compute);
    lastText = text;
    return lastResult;
  };
}

/** The header of the result holds column keys, and its lines exclude repetitions of the header. */
function openTable(path: string, text: string, required: string[]): Table {
  const expected = `${required.join(", ")} and time_us (or time_ns, time_ms)`;
  if (text.includes("\0")) throw new UserError(`${path} is not text. Save it as "CSV UTF-8".`);
  const table = findTable(text, path, (cells) => cells.some((cell) => toColumnKey(cell) === "case"), COMMENT_LINES);
  if (!table) {
    throw new UserError(
      `${path}: no line names the columns ${expected}. Add a header, or give --format triton for Triton's perf_report.`,
    );
  }
  const header = table.header.map(toColumnKey);
  const roles = header.map((key) => (TIME_COLUMN.test(key) ? "time" : key === "time" ? "" : key));
  for (const role of [...required, "time", "block"]) {
    const count = roles.filter((other) => other === role).length;
    if (count === 1 || (count === 0 && role === "block")) continue;
    const actual = count > 1 ? `${count} ${role} columns` : `no ${role} column${role === "time" ? " with a unit" : ""}`;
    throw new UserError(`${path}: the header ${quote(table.header)} has ${actual}. It needs one each of ${expected}.`);
  }
  const [getKey, caseIndex] = [memoize(toColumnKey), header.indexOf("case")];
  const isRepeatedHeader = ({ cells }: Line) =>
    getKey(cells[caseIndex] ?? "") === "case" && header.every((key, index) => getKey(cells[index] ?? "") === key);
  return {
    ...table,
    header,
    visitLines: (visitor) => table.visitLines((line) => !isRepeatedHeader(line) && visitor(line)),
  };
}

/** Returns a function that gives a line's label: its case, then each of `caseColumns` as `key=value`. */
function createLabelReader(path: string, caseColumns: Column[]): (caseName: string, line: Line) => string {
  const filledByCase = new Map<string, boolean[]>();
  const spellings = new Map<string, string>();
  const validLabels = new Set<string>();
  const normalizeValue = memoize(normalizeCell);
  return (caseName, { number, cells }) => {
    let label = caseName;
    if (caseColumns.length > 0) {
      const filled = filledByCase.getOrInsertComputed(caseName, () => caseColumns.map(({ index }) => !!cells[index]));
      for (const [position, { key, index }] of caseColumns.entries()) {
        // A spreadsheet saves a merged cell on its first line only.
        if (filled[position] !== Boolean(cells[index])) {
          const problem = `the ${key} cell is empty on some lines of ${quote(caseName)}, and not on others`;
          throw createLineError(path, number, `${problem}. Fill it in on all.`);
        }
        if (cells[index]) label += ` ${key}=${normalizeValue(cells[index])}`;
      }
    }
    if (validLabels.has(label)) return label;
    if (label.includes("\uFFFD"))
      throw createLineError(path, number, `the case ${quote(label)} is not in UTF-8. Save the file as "CSV UTF-8".`);
    const spelling = spellings.getOrInsert(label.toLowerCase(), label);
    if (spelling !== label)
      throw createLineError(
        path,
        number,
        `${quote(label)} and ${quote(spelling)} could be one case or two. Rename one.`,
      );
    validLabels.add(label);
    return label;
  };
}

/** An unquoted decimal comma splits a time, and 12,5 before an empty last cell would otherwise be read as 12. */
function hasExtraCells(header: string[], timeIndex: number, cells: string[]): boolean {
  for (let index = timeIndex + 1; index < cells.length; index++) if (cells[index] !== "" && !header[index]) return true;
  return (
    cells.length > header.length &&
    header[timeIndex + 1] !== "block" &&
    /^\d+$/.test(cells[timeIndex + 1]!) &&
    !cells[timeIndex]!.includes(".")
  );
}

/** A function of its own, so that the bytes are freed before the lines are parsed. */
function readText(path: string): { text: string; fileDigests: ResultFile["fileDigests"] } {
  const bytes = readInput(path);
  return { text: decodeText(bytes), fileDigests: [computeInputDigest(path, bytes)] };
}

function visitSamples(path: string, required: string[], options: CsvOptions, visitor: (sample: CsvSample) => void) {
  const { text, fileDigests } = readText(path);
  const table = openTable(path, text, required);
  const { header } = table;
  const [caseIndex, armIndex, blockIndex] = [header.indexOf("case"), header.indexOf("arm"), header.indexOf("block")];
  const timeIndex = header.findIndex((key) => TIME_COLUMN.test(key));
  assertCommentsHaveNoTime(text, path, table, [timeIndex]);
  const unit = header[timeIndex]!.slice("time_".length);
  const columns = listColumns(header).filter(
    ({ index }) => ![caseIndex, armIndex, blockIndex, timeIndex].includes(index),
  );
  const { caseColumns, ignoredColumns, undeclared } = partitionColumns(path, columns, options);

  const numbers = createNumberParser(path, table, [timeIndex], options);
  const readLabel = createLabelReader(path, caseColumns);
  const recordColumns = createColumnRecorder(undeclared);
  const summaries = new Map<string, Map<string, Map<string, ColumnValues>>>();
  const normalizeName = memoize(normalizeCell);
  const normalizeArm = memoize((cell) => normalizeCell(cell).toLowerCase());
  const normalizeBlock = memoize((cell) => String(numbers.parse(cell) ?? normalizeCell(cell).toLowerCase()));
  const readCell = ({ number, cells }: Line, index: number, normalize: (cell: string) => string): string => {
    if (index < 0) return "0";
    const value = normalize(cells[index] ?? "");
    if (value !== "") return value;
    throw createLineError(path, number, `the ${header[index]} cell is empty. Fill it in, or delete the line.`);
  };
  const trimCell = (cell: string) => cell.trim();

  let sampleCount = 0;
  table.visitLines((line) => {
    const { number: lineNumber, cells } = line;
    assertSampleCount(++sampleCount, path);
    if (hasExtraCells(header, timeIndex, cells))
      throw createLineError(path, lineNumber, "more cells than the header names. Quote any cell that holds a comma.");
    const label = readLabel(readCell(line, caseIndex, normalizeName), line);
    const time = readCell(line, timeIndex, trimCell);
    const span_ns = toNanoseconds(numbers.parse(time) ?? Number.NaN, unit);
    if (!isSpan(span_ns)) {
      const expected = `a time above zero, written with a decimal ${numbers.getMarkName()}`;
      throw createLineError(path, lineNumber, `${quote(time)} is not ${expected}. Correct it, or delete the line.`);
    }
    const block = readCell(line, blockIndex, normalizeBlock);
    const arm = readCell(line, armIndex, normalizeArm);
    let otherColumns: CsvSample["otherColumns"];
    if (undeclared.length > 0) {
      otherColumns = summaries.getOrInsertComputed(label, () => new Map()).getOrInsertComputed(arm, () => new Map());
      recordColumns(otherColumns!, cells);
    }
    visitor({ label, arm, block, span_ns, lineNumber, otherColumns });
  });
  if (sampleCount === 0) throw new UserError(`${path}: there is no line under the header. Add the samples.`);
  return { fileDigests, ignoredColumns, tools: {}, warnings: [] };
}

function addSample(measurement: CsvMeasurement | undefined, sample: CsvSample): CsvMeasurement {
  measurement?.addSpan(sample.span_ns);
  return measurement ?? new CsvMeasurement(sample);
}

const collator = new Intl.Collator("en", { numeric: true });

function sortBlocks(blocks: Map<string, Block>): Block[] {
  const keys = [...blocks.keys()];
  const compare = keys.every((key) => /^\d+$/.test(key)) ? (a: string, b: string) => +a - +b : collator.compare;
  return keys.sort(compare).map((key) => blocks.get(key)!);
}

/** Reads one file that holds every arm. */
export function readCsv(path: string, options: CsvOptions = {}): ImportedResults {
  const blocksByLabel = new Map<string, Map<string, Partial<Record<ImportedArm, CsvMeasurement>>>>();
  const file = visitSamples(path, ["case", "arm"], options, (sample) => {
    const arm = IMPORTED_ARMS.find((name) => name === sample.arm);
    if (!arm) {
      const problem = `the arm ${quote(sample.arm)} is none of ${IMPORTED_ARMS.join(", ")}. Rename it.`;
      throw createLineError(path, sample.lineNumber, problem);
    }
    const blocks = blocksByLabel.get(sample.label) ?? blocksByLabel.getOrInsert(sample.label, new Map());
    const block = blocks.get(sample.block) ?? blocks.getOrInsert(sample.block, {});
    block[arm] = addSample(block[arm], sample);
  });
  const cases = new Map(blocksByLabel.entries().map(([label, blocks]) => [label, sortBlocks(blocks)]));
  return { ...file, format: "csv", cases, ignoredColumns: [...file.ignoredColumns, ...classifyOtherColumns(cases)] };
}

/** Reads one file that holds one arm's measurements in one block. */
export function readCsvMeasurements(path: string, options: CsvOptions = {}): ResultFile {
  const measurements = new Map<string, CsvMeasurement>();
  let first: CsvSample | undefined;
  const file = visitSamples(path, ["case"], options, (sample) => {
    first ??= sample;
    if (sample.arm !== first.arm || sample.block !== first.block) {
      const problem = "a second arm or block, where the file should hold one of each";
      throw createLineError(path, sample.lineNumber, `${problem}. Import it alone: aba import --format csv FILE`);
    }
    measurements.set(sample.label, addSample(measurements.get(sample.label), sample));
  });
  return { ...file, measurements };
}
