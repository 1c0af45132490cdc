/** The page's leading results: a table on a wide screen, and one labelled block for each result on a phone. */
import { getCellText, type Table } from "../render/table.ts";
import { type Html, html, renderBadge } from "./html.ts";

/** Their cells need no label on a phone. */
const CLASSES: Record<string, string> = {
  Case: "case",
  "Speed-up": "speedup",
  Timing: "timing",
  Conditions: "conditions",
};

function renderCell(column: string, text: string): Html {
  if (column === "Overall" && text) return html`<td data-label="${column}">${renderBadge(text)}</td>`;
  if (!Object.hasOwn(CLASSES, column)) return html`<td data-label="${column}">${text}</td>`;
  const verdict = column === "Speed-up" && /× (faster|slower)/.exec(text)?.[1];
  return html`<td class="${CLASSES[column]}${verdict && ` ${verdict}`}">${text}</td>`;
}

/** `table` is from createResultTable(), where only the first row of a result names its case. */
export function renderResultTable({ title, columns, rows, note }: Table): Html {
  const renderRow = (cells: string[]) =>
    html`<tr${!cells[0] && html` class="continued"`}>${cells.map((text, i) => renderCell(columns[i]!, text))}</tr>\n`;
  return html`<h3>${title}</h3><div class="scroll" tabindex="0"><table class="results">
    <thead><tr>${columns.map((name) => html`<th>${name}</th>`)}</tr></thead>
    <tbody>${rows.map((row) => renderRow(row.map(getCellText)))}</tbody>
    </table></div><p class="note">${note}</p>`;
}
