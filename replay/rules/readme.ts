/** The README's tables against the figures that follow from the records. */
import { isSummarised } from "../../src/analysis/summarise.ts";
import { listPacketFigures } from "../../src/analysis/tables/index.ts";
import { TABLE_LAYOUTS } from "../../src/analysis/tables/layouts.ts";
import { BAG } from "../../src/format/bag.ts";
import { parseCaption, REQUIRED_COLUMNS } from "../../src/format/table-keys.ts";
import { ABSENT } from "../../src/render/cells.ts";
import {
  applyLayout,
  type FigureTable,
  type FigureValue,
  type TableLayouts,
  TRUNCATED_LENGTH,
} from "../../src/render/layout.ts";
import { type Cell, getCellText, type Table, type TableKeys } from "../../src/render/table.ts";
import { toPrintable, truncateText } from "../../src/render/text.ts";
import { expectEqual, type Report } from "../findings.ts";
import { readText } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { readMarkdown, type ShownTable } from "../markdown.ts";
import type { Packet, Rule } from "../packet.ts";
import { RELATIVE_ROUNDING_ERROR } from "./summary.ts";

/** Four significant digits. With fewer, 1.32 could be shown as 1. */
const MAX_RELATIVE_DISPLAY_ERROR = 5e-4;
const DECIMAL = /^\d+(?:\.\d+)?$/;
const NUMBER = /\d+(?:\.\d+)?(?:e[+-]\d+)?/g;

/** Printing a double in full is slow, so `text` is computed only for a cell that is not plainly a valid rounding. */
class FigureCell {
  readonly figures: number[];

  constructor(figures: number[]) {
    this.figures = figures;
  }

  get text(): string {
    return this.figures.join(" to ");
  }
}

/** The tables that a README may show, by an identifier that `matchTable` derives from a shown table. */
interface TableMatcher {
  requiredIds: string[];
  /** Undefined when no record corresponds to `shown`. */
  matchTable(shown: ShownTable): { id: string; expected: Table } | undefined;
}

function isValidRounding(shown: string, figure: number): boolean {
  const decimalCount = shown.includes(".") ? shown.length - shown.indexOf(".") - 1 : 0;
  const halfStep = shown.includes("e") ? 0 : 0.5 * 10 ** -decimalCount;
  const allowed = Math.min(halfStep, MAX_RELATIVE_DISPLAY_ERROR * figure) + RELATIVE_ROUNDING_ERROR * figure;
  return Math.abs(Number(shown) - figure) <= allowed;
}

const maskNumbers = (text: string): string => text.replace(NUMBER, "#");
/** NFKC maps the micro sign to the Greek letter that looks the same. */
const normaliseHeading = (heading: string): string => heading.normalize("NFKC").toLowerCase().replace(/\s+/g, " ");
const toShownText = (text: string): string => toPrintable(text).trim();

function showsCell(text: string, cell: Cell): boolean {
  if (
    cell instanceof FigureCell &&
    cell.figures.length === 1 &&
    DECIMAL.test(text) &&
    isValidRounding(text, cell.figures[0]!)
  )
    return true;
  if (text === toShownText(getCellText(cell))) return true;
  if (typeof cell === "string") return text === toShownText(truncateText(cell, TRUNCATED_LENGTH));
  if (maskNumbers(text) !== maskNumbers(cell.text)) return false;
  const numbers = text.match(NUMBER) ?? [];
  return (
    numbers.length === cell.figures.length && numbers.every((shown, i) => isValidRounding(shown, cell.figures[i]!))
  );
}

function checkTable({ title, columns, rows, note }: Table, shown: ShownTable, report: Report): void {
  const expectShown = (field: string, expected: unknown, actual: unknown) =>
    expectEqual(
      report,
      ["readme-mismatch", BAG.readme, `line ${shown.line}: ${field} of "${title}"`],
      expected,
      actual,
    );
  if (!expectShown("the columns", columns, shown.columns)) return;
  if (!expectShown("the number of rows", rows.length, shown.rows.length)) return;
  for (const [rowIndex, row] of rows.entries()) {
    for (let column = 0; column < columns.length; column++) {
      const actual = shown.rows[rowIndex]![column] ?? "";
      if (showsCell(actual, row[column]!)) continue;
      const message = `line ${shown.line + 2 + rowIndex}: "${columns[column]}" differs from the recomputed value`;
      report("readme-mismatch", BAG.readme, message, { expected: getCellText(row[column]!), actual });
    }
  }
  // A note may be reworded. Where it has not been, its figures are known.
  if (note && maskNumbers(note) === maskNumbers(shown.note)) expectShown("the note", note, shown.note);
}

/** For a format whose wording is fixed: every table is required, and is found by its title. */
function createTitleMatcher(figures: FigureTable[], layouts: TableLayouts): TableMatcher {
  const tables = figures.filter(({ key }) => key in layouts).map((table) => applyLayout(table, layouts));
  const byTitle = new Map(tables.map((table) => [table.title, table]));
  return {
    requiredIds: [...byTitle.keys()],
    matchTable: ({ title }) => (byTitle.has(title) ? { id: title, expected: byTitle.get(title)! } : undefined),
  };
}

function toCell(value: FigureValue): Cell {
  if (value === null || typeof value === "string") return value ?? ABSENT;
  return new FigureCell(Array.isArray(value) ? value : [value]);
}

/** A heading that the current layout gives to another column of the table would mislabel a correct figure. */
function checkHeadings({ table, columns }: TableKeys, shown: ShownTable, report: Report): void {
  const layouts = TABLE_LAYOUTS[table]?.columns ?? [];
  for (const [index, key] of columns.entries()) {
    const heading = shown.columns[index] ?? "";
    const [otherKey] = layouts.find(([, standard]) => normaliseHeading(standard) === normaliseHeading(heading)) ?? [
      key,
    ];
    if (otherKey === key) continue;
    const message = `line ${shown.line}: the column ${key} has the heading of the column ${otherKey}`;
    const expected = layouts.find(([layoutKey]) => layoutKey === key)?.[1] ?? "another heading";
    report("readme-mismatch", BAG.readme, message, { expected, actual: heading });
  }
}

/** A table is found by its caption, and its cells by the caption's column keys. Its headings are the author's. */
function createKeyMatcher(figures: FigureTable[], report: Report): TableMatcher {
  const formatId = (table: string, scope: string): string => `${table} of ${scope}`;
  const byId = new Map(figures.map((table) => [formatId(table.key, table.scope), table]));
  return {
    requiredIds: [...byId].filter(([, { key }]) => key in REQUIRED_COLUMNS).map(([id]) => id),
    matchTable(shown) {
      const { caption, columns: headings, line } = shown;
      const keys = parseCaption(caption);
      const id = keys ? formatId(keys.table, keys.scope) : "";
      const table = byId.get(id);
      if (!keys || !table || !keys.columns.every((key) => table.rows.some((row) => Object.hasOwn(row, key))))
        return undefined;
      const absent = REQUIRED_COLUMNS[table.key]?.find((key) => !keys.columns.includes(key));
      if (absent) report("readme-mismatch", BAG.readme, `line ${line}: "${id}" lacks the required column ${absent}`);
      checkHeadings(keys, shown, report);
      const expected = {
        title: id,
        columns: headings.length === keys.columns.length ? headings : keys.columns,
        rows: table.rows.map((row) => keys.columns.map((key) => toCell(row[key] ?? null))),
        note: TABLE_LAYOUTS[table.key]?.formatNote?.(table.context ?? {}),
      };
      return { id, expected };
    },
  };
}

export const checkReadme: Rule<Packet> = ({ format, files, experiments, complete }, report) => {
  const text = files.has(BAG.readme) ? readText(BAG.readme, files.get(BAG.readme)!.bytes, report) : undefined;
  if (text === undefined) return;
  const reportMismatch = (message: string) => report("readme-mismatch", BAG.readme, message);
  const lines = text.split(/\r\n|\r|\n/, LIMITS.readme_lines + 1);
  if (lines.length > LIMITS.readme_lines) {
    const values = { expected: `at most ${LIMITS.readme_lines}`, actual: "more" };
    report("limit-exceeded", BAG.readme, "has too many lines", values);
    return;
  }
  const { tables, hidingLines } = readMarkdown(lines);
  for (const line of hidingLines)
    reportMismatch(`line ${line}: HTML or an indented fence could hide a table, or show another`);

  const figures = listPacketFigures(experiments.filter(isSummarised));
  const layouts = format.fixedTableLayouts;
  const { requiredIds, matchTable } = layouts
    ? createTitleMatcher(figures, layouts)
    : createKeyMatcher(figures, report);
  const seen = new Set<string>();
  for (const shown of tables) {
    const match = matchTable(shown);
    if (match && !seen.has(match.id)) {
      seen.add(match.id);
      checkTable(match.expected, shown, report);
    } else if (complete) reportMismatch(`line ${shown.line}: this table is repeated, or corresponds to no record`);
  }
  for (const id of requiredIds) if (!seen.has(id)) reportMismatch(`the table "${id}" is missing`);
};
