/** The tables that a reader of a Markdown file would see. */
import { unescapeMarkdown } from "../src/render/text.ts";

export interface ShownTable {
  /** Of its column headings, from 1. */
  line: number;
  /** The heading just above it, or "". */
  title: string;
  /** The last line of text above it, as Markdown. */
  caption: string;
  columns: string[];
  rows: string[][];
  /** The first line of text below it. */
  note: string;
}

const MAX_CELLS = 100;
const FENCE = /^ {0,3}(`{3,}(?=[^`]*$)|~{3,})/;
/** To Markdown, a no-break space is text. */
const isBlank = (line: string): boolean => /^[ \t]*$/.test(line);
/** The line under a table's headings, perhaps in a quote or a list. */
const isDelimiterRow = (line: string): boolean => /^[\s>|:-]+$/.test(line) && line.includes("-") && /[|:]/.test(line);
/** Escapes and code spans come first, so that they are skipped. */
const ESCAPE_CODE_OR_TAG = /\\.|`[^`]*`|(<(?:[!?/]|[a-z][a-z0-9-]*(?:[\s/>]|$)))/gi;
const hasHtml = (line: string): boolean =>
  line.includes("<") && [...line.matchAll(ESCAPE_CODE_OR_TAG)].some(([, tag]) => tag);

/** A table's line starts with a pipe, which distinguishes it from indented code. */
function splitCells(line: string): string[] {
  if (!line.startsWith("|")) return [];
  return line
    .split(line.includes("\\") ? /(?<!\\)\|/ : "|", MAX_CELLS)
    .slice(1, -1)
    .map((cell) => unescapeMarkdown(cell.trim()));
}

export function readMarkdown(lines: string[]): { tables: ShownTable[]; hidingLines: number[] } {
  const tables: ShownTable[] = [];
  const hidingLines: number[] = [];
  let fence: string | undefined;
  let currentTable: ShownTable | undefined;
  for (const [i, line] of lines.entries()) {
    const [, fenceMarker] = FENCE.exec(line) ?? [];
    if (fence) {
      if (fenceMarker?.startsWith(fence) && isBlank(line.replace(fenceMarker, ""))) fence = undefined;
      continue;
    }
    // An indented fence may end with its list, and so leave in doubt which of the later lines are code.
    if (hasHtml(line) || (fenceMarker && line.startsWith(" "))) hidingLines.push(i + 1);
    if (fenceMarker || isBlank(line)) {
      if (currentTable) currentTable.note = unescapeMarkdown(lines[i + 1] ?? "");
      [fence, currentTable] = [fenceMarker, undefined];
    } else if (currentTable) currentTable.rows.push(splitCells(line));
    else if (i > 0 && isDelimiterRow(line)) {
      const caption = lines[i - 2] || (lines[i - 3] ?? "");
      const [, title = ""] = /^#{1,6} (.*)/.exec(caption) ?? [];
      currentTable = {
        line: i,
        title: unescapeMarkdown(title),
        caption,
        columns: splitCells(lines[i - 1]!),
        rows: [],
        note: "",
      };
      tables.push(currentTable);
    }
  }
  return { tables, hidingLines };
}
