/** Delimited text as programs and spreadsheets write it. */
import { CsvError, parse } from "csv-parse/sync";
import { UserError } from "../support/errors.ts";

export interface Line {
  /** From 1, as an editor counts. */
  number: number;
  cells: string[];
}

/** Returns true to stop the iteration. */
type LineVisitor = (line: Line) => unknown;

export interface Table {
  delimiter: string;
  header: string[];
  /** Of the header's last line. */
  headerLineNumber: number;
  /** Parses the lines under the header as it visits them, and retains none. Blank lines are skipped. */
  visitLines(visitor: LineVisitor): void;
}

const DELIMITERS = [",", ";", "\t", "|"];
const MAX_LINES_BEFORE_HEADER = 10_000;
/** A quoted title may contain line breaks. */
const MAX_HEADER_LINES = 32;
const OPTIONS = { relax_column_count: true, relax_quotes: true, trim: true, record_delimiter: "\n" } as const;
const SIMPLE_QUOTED_CELL = /^"[^"]*"$/;
/** csv-parse has no other way to stop from a callback. */
const STOP_PARSING = new Error("stop parsing");

export const createLineError = (path: string, lineNumber: number, problem: string): UserError =>
  new UserError(`${path}:${lineNumber}: ${problem}`);

export const normalizeCell = (cell: string): string => cell.replace(/\s+/g, " ").trim().normalize();

/** Makes titles comparable: "Time (µs)" is time_us. */
export const toColumnKey = (title: string): string =>
  normalizeCell(title)
    .replace(/[µμΜ]/g, "u")
    .toLowerCase()
    .replace(/^time[\W_]*([num]?s)\W*$/, "time_$1");

const hasContent = (cells: string[]): boolean => cells.some((cell) => cell !== "");

function parseFirstRecord(text: string, delimiter: string): string[] {
  try {
    return parse(text, { ...OPTIONS, delimiter, to: 1 })[0] ?? [];
  } catch (error) {
    // What precedes the header is free text, and need not be valid CSV.
    if (error instanceof CsvError) return [];
    throw error;
  }
}

/** Null when a quoted cell holds a delimiter, a quote or a line break. */
function splitSimpleLine(line: string, delimiter: string): string[] | null {
  const cells: string[] = [];
  const hasQuote = line.includes('"');
  for (let start = 0; start <= line.length;) {
    const found = line.indexOf(delimiter, start);
    const end = found < 0 ? line.length : found;
    const cell = line.slice(start, end).trim();
    if (!hasQuote || !cell.includes('"')) cells.push(cell);
    else if (SIMPLE_QUOTED_CELL.test(cell)) cells.push(cell.slice(1, -1));
    else return null;
    start = end + 1;
  }
  return cells;
}

function visitQuotedLines(body: string, path: string, delimiter: string, offset: number, visitor: LineVisitor): void {
  let number = offset;
  const visitRecord = (cells: string[], { lines }: { lines: number }): null => {
    number = offset + lines;
    if (hasContent(cells) && visitor({ number, cells }) === true) throw STOP_PARSING;
    return null;
  };
  try {
    parse(body, { ...OPTIONS, delimiter, on_record: visitRecord });
  } catch (error) {
    if (error === STOP_PARSING) return;
    if (!(error instanceof CsvError)) throw error;
    throw createLineError(path, number + 1, 'a quote (") is not closed at the end of its cell. Close or double it.');
  }
}

/** csv-parse is several times slower than splitting, so it starts at the first line that needs it. */
function visitLines(body: string, path: string, delimiter: string, offset: number, visitor: LineVisitor): void {
  for (let start = 0, number = offset + 1; start < body.length; number++) {
    const lineBreak = body.indexOf("\n", start);
    const end = lineBreak < 0 ? body.length : lineBreak;
    const cells = splitSimpleLine(body.slice(start, end), delimiter);
    if (!cells) {
      visitQuotedLines(body.slice(start).replaceAll("\r\n", "\n"), path, delimiter, number - 1, visitor);
      return;
    }
    if (hasContent(cells) && visitor({ number, cells }) === true) return;
    start = end + 1;
  }
}

/**
 * The table under the first line that `isHeader` accepts, or null without one. The header determines the delimiter.
 * `ignoredLines` is a global, multiline pattern that matches whole lines.
 */
export function findTable(
  rawText: string,
  path: string,
  isHeader: (cells: string[]) => boolean,
  ignoredLines?: RegExp,
): Table | null {
  // The CR of a CRLF is trimmed with its cell, which saves a copy of the text.
  let text = rawText.replace(/\r(?!\n)/g, "\n");
  if (ignoredLines) text = text.replace(ignoredLines, "");
  const firstLines = text.split("\n", MAX_LINES_BEFORE_HEADER);
  for (const [index, line] of firstLines.entries()) {
    const start = line.includes('"') ? firstLines.slice(index, index + MAX_HEADER_LINES).join("\n") : line;
    const delimiter = DELIMITERS.find((mark) => start.includes(mark) && isHeader(parseFirstRecord(start, mark)));
    if (delimiter === undefined) continue;
    const header = parseFirstRecord(start, delimiter);
    const offset = index + header.join().split("\n").length;
    const body = text.slice(firstLines.slice(0, offset).join("\n").length + 1);
    return {
      delimiter,
      header,
      headerLineNumber: offset,
      visitLines: (visitor) => visitLines(body, path, delimiter, offset, visitor),
    };
  }
  return null;
}

export const COMMENT_LINES = /^#[ \t].*/gm;
const NUMBER_CELL = /^\+?[.,]?\d[\d\s.,'’]*(?:e[+-]?\d+)?$/i;

/** A comment that has a time may be a disabled sample, or one of a case such as `# of rows`. Either guess changes the result. */
export function assertCommentsHaveNoTime(text: string, path: string, table: Table, timeIndices: number[]): void {
  for (const { 0: comment, index } of text.matchAll(COMMENT_LINES)) {
    const cells = parseFirstRecord(comment.slice(1), table.delimiter);
    const time = timeIndices.map((timeIndex) => cells[timeIndex] ?? "").find((cell) => NUMBER_CELL.test(cell));
    if (time === undefined) continue;
    const lineNumber = text.slice(0, index).split(/\r\n?|\n/).length;
    if (lineNumber <= table.headerLineNumber) continue;
    const problem = `the line starts with "# " like a comment, but has the time ${JSON.stringify(time)}`;
    throw createLineError(path, lineNumber, `${problem}. Quote its first cell to import it, or delete the line.`);
  }
}

export function readAllLines(table: Table): Line[] {
  const lines: Line[] = [];
  table.visitLines((line) => void lines.push(line));
  return lines;
}
