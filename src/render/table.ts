/** One model of a table, for the terminal and for Markdown. Cells hold plain text; each renderer escapes it. */
import { escapeMarkdown, toPrintable } from "./text.ts";

/** `figures` are the unrounded numbers that `text` shows, in order. */
export type Cell = string | { text: string; figures: number[] };

/** The stable names of a table and of its columns. */
export interface TableKeys {
  table: string;
  scope: string;
  columns: string[];
}

export interface Table {
  title: string;
  columns: string[];
  rows: Cell[][];
  note?: string;
  keys?: TableKeys;
}

export const getCellText = (cell: Cell): string => (typeof cell === "string" ? cell : cell.text);

export const isNumeric = ({ rows }: Table, column: number): boolean =>
  rows.some((row) => typeof row[column] !== "string");

/** For a narrow screen: each of `columns` that has one value in all rows moves into the title. */
export function foldConstantColumns(table: Table, columns: string[]): Table {
  const [first = []] = table.rows;
  const isFolded = table.columns.map(
    (name, i) => columns.includes(name) && table.rows.every((row) => row[i] === first[i]),
  );
  const foldedLabels = table.columns.flatMap((name, i) =>
    isFolded[i] ? [`${name.toLowerCase()}: ${getCellText(first[i] ?? "")}`] : [],
  );
  if (foldedLabels.length === 0) return table;
  const filterCells = <T>(row: T[]): T[] => row.filter((_, i) => !isFolded[i]);
  const title = `${table.title} (${foldedLabels.join(", ")})`;
  return { ...table, title, columns: filterCells(table.columns), rows: table.rows.map(filterCells) };
}

/** With `title: ""`, the table alone. */
export function renderTerminal(table: Table): string {
  const lines = [table.columns, ...table.rows].map((row) => row.map((cell) => toPrintable(getCellText(cell))));
  const layout = table.columns.map((_, i) => ({
    width: lines.reduce((width, line) => Math.max(width, line[i]!.length), 0),
    right: isNumeric(table, i),
  }));
  const body = lines.map((line) => {
    const cells = layout.map(({ width, right }, i) => (right ? line[i]!.padStart(width) : line[i]!.padEnd(width)));
    return `  ${cells.join("  ")}`.trimEnd();
  });
  return [toPrintable(table.title), ...body, table.note && `  ${toPrintable(table.note)}`].filter(Boolean).join("\n");
}

/** The title becomes a heading. `caption` is Markdown that goes between the heading and the table. */
export function renderCaptionedMarkdown(table: Table, caption: string): string {
  const formatRow = (cells: string[]): string => `| ${cells.join(" | ")} |`;
  const body = [
    formatRow(table.columns.map(escapeMarkdown)),
    formatRow(table.columns.map((_, i) => (isNumeric(table, i) ? "--:" : "---"))),
    ...table.rows.map((row) => formatRow(row.map((cell) => escapeMarkdown(getCellText(cell))))),
  ];
  return [
    table.title && `### ${escapeMarkdown(table.title)}`,
    caption,
    body.join("\n"),
    table.note && escapeMarkdown(table.note),
  ]
    .filter(Boolean)
    .join("\n\n");
}

export const renderMarkdown = (table: Table): string => renderCaptionedMarkdown(table, "");

export function removeEmptyColumns(table: Table): Table {
  const isUsed = table.columns.map((_, i) => table.rows.some((row) => row[i] !== ""));
  const filterCells = <T>(row: T[]): T[] => row.filter((_, i) => isUsed[i]);
  return { ...table, columns: filterCells(table.columns), rows: table.rows.map(filterCells) };
}
