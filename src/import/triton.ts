/**
 * Reads the CSV that `triton.testing.perf_report` saves: a column for each of `x_names`, then a series for each of
 * `line_names`. Recent versions append the `ylabel` to a series' title, as in "Torch (ms)"; older ones record no unit.
 */
import type { IgnoredColumn } from "../format/schema/environment.ts";
import { UserError } from "../support/errors.ts";
import { quoteShellWord } from "../support/paths.ts";
import { decodeText, readInput } from "../support/text.ts";
import { type Column, findColumn, listColumns, partitionColumns } from "./columns.ts";
import { createNumberParser } from "./numbers.ts";
import { type RunOptions, TIME_UNITS } from "./options.ts";
import {
  computeInputDigest,
  type ImportedArm,
  type ImportedMeasurement,
  type ImportedMeasurements,
  isSpan,
  markUnavailable,
  type ResultFile,
  toNanoseconds,
} from "./results.ts";
import {
  assertCommentsHaveNoTime,
  COMMENT_LINES,
  createLineError,
  findTable,
  type Line,
  normalizeCell,
  readAllLines,
  toColumnKey,
} from "./table.ts";

const LABELLED_TITLE = /^(.+?) \((.*)\)$/;
const TIME_LABEL = /(?:^|[\s(_[])(ns|us|ms|s)[)\]]?$/;
const RATE_LABEL = /\/ ?s(?:ec)?\b|flop|bps\b|throughput|bandwidth|speedup/;
/** pandas writes NaN as an empty cell. */
const ABSENT_VALUE = /^(?:nan|inf)?$/i;
const FRACTION = /^[+-]?\d*[.,]\d*[1-9]\d*$|^[\d.,]+e-\d+$/i;
const quote = JSON.stringify;

const getLabel = ({ key }: Column): string | undefined => LABELLED_TITLE.exec(key)?.[2];

/** "Torch" finds "Torch (ms)" too. */
function findSeries(path: string, columns: Column[], option: string, title: string): Column {
  const matches = columns.filter(({ key }) => LABELLED_TITLE.exec(key)?.[1] === toColumnKey(title));
  const hasExactMatch = columns.some(({ key }) => key === toColumnKey(title));
  return !hasExactMatch && matches.length === 1 ? matches[0]! : findColumn(path, columns, option, title);
}

function openReport(path: string, options: RunOptions) {
  const bytes = readInput(path);
  const isHeader = (cells: string[]) => cells.filter((cell) => cell !== "").length >= 2;
  const text = decodeText(bytes);
  const table = findTable(text, path, isHeader, COMMENT_LINES);
  if (!table) throw new UserError(`${path}: no header. Expected the CSV that perf_report writes under its save_path.`);
  const lines = readAllLines(table).filter(({ cells }) => cells.join() !== table.header.join());
  // An untitled column is pandas' index, or a spreadsheet's padding.
  const columns = listColumns(table.header.map(toColumnKey)).filter(({ index }) => table.header[index] !== "");
  if (options.controlColumn === undefined) {
    const titles = columns.slice(1).map(({ index }) => table.header[index]);
    throw new UserError(`${path}: name the control's column with --control-column, as one of ${quote(titles)}.`);
  }
  const control = findSeries(path, columns.slice(1), "--control-column", options.controlColumn);
  return { bytes, text, table, lines, columns, control };
}

const hasFractions = ({ index }: Column, lines: Line[]): boolean =>
  lines.some(({ cells }) => FRACTION.test(cells[index] ?? ""));

/** A parameter precedes every series. There, only a fraction could be either, unless the titles have labels. */
function classifyColumn(column: Column, series: Column[], columns: Column[], lines: Line[]) {
  if (column === columns[0]) return "parameter";
  if (series.some(({ index }) => index < column.index)) return "series";
  const label = getLabel(series[0]!);
  if (label !== undefined && getLabel(column) === label) return "series";
  if (label !== undefined && (TIME_LABEL.test(label) || RATE_LABEL.test(label))) return "parameter";
  return hasFractions(column, lines) ? "ambiguous" : "parameter";
}

/** For a file that holds both arms: --candidate-column, or else the only column that can be another series. */
export function inferCandidateColumn(path: string, options: RunOptions): string {
  const { lines, columns, control } = openReport(path, options);
  if (options.candidateColumn !== undefined) {
    if (findSeries(path, columns.slice(1), "--candidate-column", options.candidateColumn) !== control)
      return options.candidateColumn;
    throw new UserError(`--control-column and --candidate-column both name ${quote(control.key)}. Name two columns.`);
  }
  const others = partitionColumns(path, columns, options).undeclared.filter((column) => column !== control);
  const series = others.filter((column) => classifyColumn(column, [control], columns, lines) !== "parameter");
  // Fractions in the first column may be times that someone moved there.
  const isOrderCertain = getLabel(control) !== undefined || !hasFractions(columns[0]!, lines);
  if (series.length === 1 && isOrderCertain) return series[0]!.key;
  const keys = others.filter((column) => column !== columns[0]).map(({ key }) => key);
  if (keys.length === 0) throw new UserError(`${path} has one series. Give two files, with --control and --candidate.`);
  throw new UserError(`${path}: name the candidate's column with --candidate-column, as one of ${quote(keys)}.`);
}

function resolveUnit(path: string, column: Column, { unit }: RunOptions): string {
  const label = getLabel(column) ?? "";
  if (RATE_LABEL.test(label))
    throw new UserError(`${path}: ${quote(column.key)} holds a rate, expected a time. Return do_bench's milliseconds.`);
  const labelUnit = TIME_LABEL.exec(label)?.[1];
  if (unit && labelUnit && unit !== labelUnit)
    throw new UserError(`${path}: --unit is ${unit}, but ${quote(column.key)} is in ${labelUnit}. Remove --unit.`);
  const resolved = unit ?? labelUnit;
  if (resolved) return resolved;
  throw new UserError(
    `${path}: ${quote(column.key)} has no unit. If it holds times, give --unit as one of ${TIME_UNITS.join(", ")}. ` +
      "A rate, such as GB/s or TFLOPS, cannot be imported.",
  );
}

export function readTriton(path: string, options: RunOptions, arm: ImportedArm): ResultFile {
  const { bytes, text, table, lines, columns, control } = openReport(path, options);
  const { candidateColumn } = options;
  const candidate = candidateColumn
    ? findSeries(path, columns.slice(1), "--candidate-column", candidateColumn)
    : control;
  const series = arm === "candidate" ? candidate : control;
  assertCommentsHaveNoTime(text, path, table, [series.index]);
  const unit = resolveUnit(path, series, options);

  const otherColumns = columns.filter((column) => column !== control && column !== candidate);
  const { caseColumns, ignoredColumns, undeclared } = partitionColumns(path, otherColumns, options);
  const byKind = Object.groupBy(undeclared, (column) => classifyColumn(column, [control, candidate], columns, lines));
  const ambiguous = byKind.ambiguous?.[0]?.key;
  if (ambiguous !== undefined) {
    throw new UserError(
      `${path}: ${quote(ambiguous)} could be a parameter or another series. ` +
        `Add --case-column ${quoteShellWord(ambiguous)} or --ignore-column ${quoteShellWord(ambiguous)}`,
    );
  }
  const parameters = [...caseColumns, ...(byKind.parameter ?? [])].sort((a, b) => a.index - b.index);

  const numbers = createNumberParser(path, table, [control.index, candidate.index], options);
  const readMeasurement = ({ number, cells }: Line): ImportedMeasurement => {
    const cell = cells[series.index];
    if (cell === undefined || cells.slice(table.header.length).some((extra) => extra !== ""))
      throw createLineError(path, number, `${cells.length} cells, expected ${table.header.length}. Correct the line.`);
    if (ABSENT_VALUE.test(cell)) return { unmeasured: markUnavailable("missing", "the report has no time") };
    const span_ns = toNanoseconds(numbers.parse(cell) ?? Number.NaN, unit);
    if (isSpan(span_ns)) return { series: [{ method: "reported", cache: "unknown", spans_ns: [span_ns] }] };
    const problem = `${quote(series.key)} is ${quote(cell)}, expected a time above zero`;
    throw createLineError(path, number, `${problem}. Correct it, or raise save_precision if it was rounded to zero.`);
  };
  const formatParameter = ({ number, cells }: Line, { index }: Column): string => {
    const [title, cell] = [normalizeCell(table.header[index]!), normalizeCell(cells[index] ?? "").normalize("NFKC")];
    if (cell === "") throw createLineError(path, number, `the ${title} cell is empty. Fill it in, or delete the line.`);
    // pandas writes the integer 1024 as 1024.000000 in a table that also holds times.
    return `${title}=${numbers.parse(cell) ?? cell}`;
  };
  const measurements: ImportedMeasurements = new Map();
  for (const line of lines) {
    const label = parameters.map((column) => formatParameter(line, column)).join(" ");
    if (measurements.has(label))
      throw createLineError(path, line.number, `the case ${quote(label)} occurs twice. Delete one of its lines.`);
    measurements.set(label, readMeasurement(line));
  }
  const otherSeries = (byKind.series ?? []).map(({ key }): IgnoredColumn => ({ name: key, reason: "series" }));
  return {
    measurements,
    fileDigests: [computeInputDigest(path, bytes)],
    tools: {},
    column: series.key,
    ignoredColumns: [...ignoredColumns, ...otherSeries],
  };
}
