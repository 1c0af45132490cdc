/** The stable codes of findings, and the one list that decides whether a packet is rejected. */

import type { Finding } from "../src/analysis/replay-result.ts";
import { FILES } from "../src/format/constants.ts";
import type { FileKey, FormatDefinition } from "../src/format/definition.ts";
import { truncateText } from "../src/render/text.ts";
import { isEqual } from "./differences.ts";
import { LIMITS } from "./limits.ts";

/** docs/findings.md explains each. */
export const CODES = [
  // The bag
  "limit-exceeded",
  "unsafe-path",
  "not-a-file",
  "name-collision",
  "file-missing",
  "file-unlisted",
  "file-unexpected",
  "digest-mismatch",
  "line-endings",
  "bag-malformed",
  "id-mismatch",
  "ignored-file",
  // Records
  "format-too-new",
  "format-mismatch",
  "record-malformed",
  "duplicate-key",
  "schema-violation",
  "index-mismatch",
  "records-inconsistent",
  // Closure
  "plan-changed",
  "timings-changed",
  "plan-invalid",
  "source-mismatch",
  "experiment-missing",
  "plans-disagree",
  "rows-mismatch",
  "turns-mismatch",
  "stopping-mismatch",
  "samples-mismatch",
  "environment-mismatch",
  // Arithmetic
  "calls-mismatch",
  "cache-mismatch",
  "placement-mismatch",
  "clock-mismatch",
  "tick-mismatch",
  "timeline-order",
  "conditions-mismatch",
  "summary-mismatch",
  "readme-mismatch",
  // Identity, correctness and trace
  "build-mismatch",
  "graph-mismatch",
  "graph-malformed",
  "launch-mismatch",
  "binary-mismatch",
  "resources-mismatch",
  "expectation-unmet",
  "output-overlap",
  "calls-overlap",
  "inputs-mismatch",
  "audit-incomplete",
  "audit-failed",
  "result-reuse",
  "output-wrong",
  "oracle-mismatch",
  "trace-mismatch",
  "trace-timing",
  "bandwidth-exceeded",
  "compute-exceeded",
  "limit-exceeded",
  // Tuning
  "search-changed",
  "search-incomplete",
  "choice-mismatch",
  "not-held-out",
  // Outside tools
  "sanitizer-mismatch",
  "profile-mismatch",
  // Privacy and origin
  "private-data",
  "signature-missing",
  "signature-invalid",
  "signer-unknown",
] as const;

export type Code = (typeof CODES)[number];

/** `expected` and `actual` may be any JSON values; they are shown as text, shortened. */
export type Report = (
  code: Code,
  file: string,
  message: string,
  values?: { expected: unknown; actual: unknown },
) => void;

const formatValue = (value: unknown): string =>
  truncateText(
    typeof value === "object" ? JSON.stringify(value) : value === undefined ? "nothing" : String(value),
    300,
  );

export class Findings {
  private readonly recorded: Finding[] = [];
  private readonly counts = new Map<string, number>();
  private readonly fileCounts = new Map<Code, number>();

  readonly report: Report = (code, file, message, values) => {
    if (!this.counts.has(`${code} ${file}`)) this.fileCounts.set(code, (this.fileCounts.get(code) ?? 0) + 1);
    // Beyond LIMITS.files_with_findings, a code's findings are counted under the packet's root.
    const listed = this.counts.has(`${code} ${file}`) || this.fileCounts.get(code)! <= LIMITS.files_with_findings;
    const key = `${code} ${listed ? file : "."}`;
    const count = (this.counts.get(key) ?? (listed ? 0 : LIMITS.findings)) + 1;
    this.counts.set(key, count);
    if (count > LIMITS.findings) return;
    const formatted = values && { expected: formatValue(values.expected), actual: formatValue(values.actual) };
    this.recorded.push({ code, file, message: truncateText(message, 1000), ...formatted });
  };

  listFindings(): Finding[] {
    const omitted = [...this.counts].flatMap(([key, count]) => {
      const [code, file] = [key.slice(0, key.indexOf(" ")), key.slice(key.indexOf(" ") + 1)];
      return count > LIMITS.findings ? [{ code, file, message: `and ${count - LIMITS.findings} more like these` }] : [];
    });
    return [...this.recorded, ...omitted];
  }
}

/** For an experiment's rules, which name files relative to its directory. */
export const scopeReport =
  (directory: string, format: FormatDefinition, report: Report): Report =>
  (code, file, message, values) =>
    report(code, `data/${directory}/${toStoredName(file, format)}`, message, values);

/** The rules name files as the current format does. */
function toStoredName(file: string, format: FormatDefinition): string {
  const key = (Object.keys(FILES) as FileKey[]).find((key) => FILES[key] === file);
  return key ? format.files[key] : file;
}

/** Inconsistent records can make `step` throw. That is a finding, and the other steps still run. */
export function runGuarded<T>(file: string, report: Report, step: () => T): T | undefined {
  try {
    return step();
  } catch (error) {
    report("records-inconsistent", file, `the records are inconsistent: ${(error as Error).message}`);
    return undefined;
  }
}

/** Reports unless the two are equal as JSON, whatever the order of their keys. Returns whether they are. */
export function expectEqual(
  report: Report,
  [code, file, message]: [Code, string, string],
  expected: unknown,
  actual: unknown,
): boolean {
  const equal = isEqual(expected, actual);
  if (!equal) report(code, file, message, { expected, actual });
  return equal;
}
