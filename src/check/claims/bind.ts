/** Compares a claim, either a figure or a table, with its packet. */

import { SELECTORS } from "../../format/selectors.ts";
import { formatCount } from "../../render/text.ts";
import type { MarkerLocation, Row, Span } from "./document.ts";
import { evaluateField, type Kind } from "./fields.ts";
import { METRIC_UNIT, PLACEHOLDER, type Reading, readFigure, TIME_UNIT, UNIT } from "./figure.ts";
import { ClaimError, type Marker, type Query } from "./marker.ts";
import { type Entry, selectEntries } from "./select.ts";

/** An incorrect span of the document, and its replacement text. */
export interface Correction extends Span {
  text: string;
  message: string;
}

export const LINE_END = /\r\n?|\n/;
/** The field of a column of free text, which is not checked. */
const TEXT_FIELD = "text";
/** Longer than any figure or name. */
const MAX_FIGURE_LENGTH = 300;
const UNIT_AFTER = new RegExp(String.raw`^(?:[\s*_]|&nbsp;)*(${UNIT})`, "u");
/** Anywhere in it; but a bare `s` only as its last word, or as in "Time (s), median". */
const TIME_UNIT_OF_HEADING = new RegExp(String.raw`(?<![\p{L}'’])(${TIME_UNIT}|s(?=\W*$)|(?<= [(\[])s(?=[)\]]))`, "u");
const METRIC_UNIT_OF_HEADING = new RegExp(String.raw`(?<!\p{L})(${METRIC_UNIT})`, "u");
const HEADING_UNITS: Partial<Record<Kind, RegExp>> = {
  time: TIME_UNIT_OF_HEADING,
  bandwidth: METRIC_UNIT_OF_HEADING,
  "FLOP rate": METRIC_UNIT_OF_HEADING,
  energy: METRIC_UNIT_OF_HEADING,
  memory: METRIC_UNIT_OF_HEADING,
};

const identifiesRow = (field: string): boolean => field.startsWith("param.") || SELECTORS.some((key) => key === field);

function createCorrections(offset: number, { start, printed, correct }: Reading, field: string): Correction[] {
  if (printed === correct) return [];
  const message = `${field} is ${correct} in the packet, and ${printed || "empty"} here.`;
  return [{ start: offset + start, end: offset + start + printed.length, text: correct, message }];
}

function bindFigure(text: string, location: MarkerLocation, marker: Marker, entries: Entry[]): Correction[] {
  const from = Math.max(location.start - MAX_FIGURE_LENGTH, 0);
  const unit = UNIT_AFTER.exec(text.slice(location.end, location.end + MAX_FIGURE_LENGTH))?.[1];
  const style = { digits: marker.settings.digits, unit };
  return createCorrections(
    from,
    readFigure(text.slice(from, location.start), evaluateField(entries, marker), style),
    marker.field,
  );
}

function bindTable(text: string, location: MarkerLocation, marker: Marker, entries: Entry[]): Correction[] {
  const { columns } = marker;
  if (marker.settings.verdict) throw new ClaimError("verdict= would hide a table's losses. Remove it.");
  const expectedEntries = selectEntries(entries, marker.settings);
  const [header, ...rows] = location.table ?? [];
  const getText = (span?: Span) => (span ? text.slice(span.start, span.end) : "");

  const readCell = (entry: Entry, column: number, cell: string): Reading => {
    const { field, settings: columnSettings } = columns[column] as Query;
    const settings = {
      ...marker.settings,
      ...Object.fromEntries(SELECTORS.map((key) => [key, entry[key]])),
      ...columnSettings,
    };
    const value = evaluateField(entries, { field, settings });
    const unit = HEADING_UNITS[value.kind]?.exec(getText(header?.cells[column]))?.[1];
    const reading = readFigure(cell || PLACEHOLDER, value, { digits: settings.digits, unit }, true);
    return cell ? reading : { ...reading, printed: "" };
  };
  const formatRow = (cells: string[]) => `| ${cells.join(" | ")} |`;
  const formatNewRow = (entry: Entry) =>
    formatRow(columns.map(({ field }, i) => (field === TEXT_FIELD ? "" : readCell(entry, i, "").correct)));
  // New lines keep the indentation, or the quote marks, of the marker's.
  const margin = text.slice(0, location.start).split(LINE_END).at(-1)!;
  if (!/^[\s>]*$/.test(margin)) throw new ClaimError("a table's marker must start a line. Put a line break before it.");
  const newline = (LINE_END.exec(text)?.[0] ?? "\n") + margin;
  const createInsertion = (offset: number, lines: string[], message: string): Correction => ({
    start: offset,
    end: offset,
    text: lines.map((line) => newline + line).join(""),
    message,
  });

  if (!header) {
    const titles = columns.map(({ field, settings }) =>
      [field, ...Object.values({ ...settings, digits: "" })].join(" ").trim(),
    );
    // The blank line keeps the text below from becoming a row.
    const lines = [formatRow(titles), formatRow(columns.map(() => "---")), ...expectedEntries.map(formatNewRow), ""];
    return [createInsertion(location.end, lines, "no table follows this marker.")];
  }
  for (const { cells } of [header, ...rows].filter((row) => row.cells.length !== columns.length)) {
    throw new ClaimError(
      `the marker names ${formatCount(columns.length, "column")}, and a row has ${cells.length}. Give each column a field.`,
    );
  }
  const throwIfHasTextColumn = (mismatch: string): void => {
    if (!columns.some(({ field }) => field === TEXT_FIELD)) return;
    throw new ClaimError(
      `${mismatch} Add, move or remove rows yourself, so that your own text stays beside its figures.`,
    );
  };
  const message = `the packet has ${formatCount(expectedEntries.length, "row")} for this table, which has ${rows.length}.`;
  if (rows.length > 0 && rows.length !== expectedEntries.length) throwIfHasTextColumn(message);
  const corrections = rows.slice(0, expectedEntries.length).flatMap(({ cells }: Row, row) =>
    columns.flatMap(({ field }, i) => {
      if (field === TEXT_FIELD) return [];
      const reading = readCell(expectedEntries[row]!, i, getText(cells[i]));
      const { printed, correct } = reading;
      if (identifiesRow(field) && ![correct, PLACEHOLDER, ""].includes(printed)) {
        throwIfHasTextColumn(`row ${row + 1} has the ${field} ${correct} in the packet, and ${printed} here.`);
      }
      return createCorrections(cells[i]!.start, reading, `${field} of ${expectedEntries[row]!.case}`);
    }),
  );
  if (rows.length === expectedEntries.length) return corrections;

  const end = rows.at(-1)?.end ?? header.end + /^.*[\r\n]+.*/.exec(text.slice(header.end))![0].length;
  return rows.length < expectedEntries.length
    ? [...corrections, createInsertion(end, expectedEntries.slice(rows.length).map(formatNewRow), message)]
    : [...corrections, { start: rows[expectedEntries.length - 1]!.end, end, text: "", message }];
}

export const bindClaim = (text: string, location: MarkerLocation, marker: Marker, entries: Entry[]): Correction[] =>
  (marker.field === "table" ? bindTable : bindFigure)(text, location, marker, entries);
