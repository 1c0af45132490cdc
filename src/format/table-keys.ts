/** The caption above each README table. It names the table and its columns by key, so headings may be reworded. */
import type { TableKeys } from "../render/table.ts";

/** The tables that a README must show when they have rows, with the columns that each must have. */
export const REQUIRED_COLUMNS: Record<string, string[]> = {
  comparisons: ["case", "candidate", "method", "cache", "verdict"],
  unmeasured: ["case", "arm", "status"],
  input_restrictions: ["restriction"],
  hypotheses: ["statement", "outcome"],
};

const KEY = "`([^`]+)`";
const CAPTION = new RegExp(`^${KEY} of ${KEY}:((?: ${KEY})+)$`);

export const formatCaption = ({ table, scope, columns }: TableKeys): string =>
  `\`${table}\` of \`${scope}\`: ${columns.map((column) => `\`${column}\``).join(" ")}`;

/** Null when `line` is not a caption. */
export function parseCaption(line: string): TableKeys | null {
  const [, table, scope, columns] = CAPTION.exec(line) ?? [];
  return table ? { table, scope: scope!, columns: columns!.slice(2, -1).split("` `") } : null;
}
