/** The result model for a terminal of 100 columns. `styleText` omits colour where stdout or NO_COLOR forbids it. */
import { stripVTControlCharacters, styleText } from "node:util";
import {
  type CandidateResult,
  countOverallVerdicts,
  type Failure,
  getResults,
  type ResultSource,
  sortResultsWorstFirst,
  type TimingResult,
} from "../src/analysis/results/model.ts";
import {
  formatBandwidths,
  formatLimitShare,
  formatMemory,
  listLimitNotes,
} from "../src/analysis/results/resource-wording.ts";
import { explainVerdicts, listMethodCounts } from "../src/analysis/results/verdict-wording.ts";
import {
  formatFactor,
  formatFailedCases,
  formatNamedSpeedup,
  formatOverall,
  formatPair,
  formatRate,
  formatShare,
  formatShortSpeedup,
  formatTiming,
  formatTolerance,
  getNextStep,
  listConditions,
  listSharedConditions,
} from "../src/analysis/results/wording.ts";
import { listRepeatFigures } from "../src/analysis/tables/experiment.ts";
import { createAgreementTables, createExperimentTables, renderCompactTable } from "../src/analysis/tables/index.ts";
import { getExperimentDirectory } from "../src/format/constants.ts";
import { formatCount, formatFigure, toPrintable } from "../src/render/text.ts";

const MAX_COLUMNS = 100;
/** Per experiment. */
const MAX_RESULTS = 24;
const MAX_FAILURES = 40;
const VERBOSE_HINT = "aba replay --verbose lists them all.";

const COLOURS: Record<string, "green" | "red"> = { faster: "green", slower: "red", failed: "red" };
const applyColour = (verdict: string, text: string): string =>
  verdict === "same" ? text : styleText(COLOURS[verdict] ?? "yellow", text);
const getWidth = (text: string): number => stripVTControlCharacters(text).length;

/** Breaks only between `parts`, which must be printable. Continuation lines are indented by `hangingIndent` more. */
function wrapParts(parts: string[], separator: string, indent: number, hangingIndent = 2): string {
  const lines: string[] = [];
  for (const part of parts.filter(Boolean)) {
    const joined = `${lines.at(-1)}${separator}${part}`;
    if (lines.length > 0 && getWidth(joined.trimEnd()) <= MAX_COLUMNS) lines[lines.length - 1] = joined;
    else lines.push(" ".repeat(lines.length > 0 ? indent + hangingIndent : indent) + part);
  }
  return lines.map((line) => line.trimEnd()).join("\n");
}

const splitWords = (text: string): string[] => toPrintable(text).match(/\S{1,90}/gu) ?? [];
const wrapText = (text: string, indent: number): string => wrapParts(splitWords(text), " ", indent, 0);
const appendUnit = (figure: string, unit: string): string => figure && `${figure} ${unit}`;

function renderFailure(failure: Failure): string {
  const { experiment, arm, status, reason } = failure;
  const location = splitWords(`${arm} in ${formatFailedCases(failure)} (${experiment})`);
  const nextStep = getNextStep(failure);
  return [
    wrapParts([applyColour(status, status.toUpperCase()), ...location], " ", 0),
    wrapText(reason, 2),
    nextStep && wrapText(`Next: ${nextStep}`, 2),
  ]
    .filter(Boolean)
    .join("\n");
}

function listTimingCells(timing: TimingResult, result: CandidateResult): string[] {
  const { comparison, control, candidate, references } = timing;
  return [
    formatTiming(comparison) + (comparison.served_by ? "*" : ""),
    appendUnit(formatPair(comparison.control_us, comparison.candidate_us), "µs"),
    result.timings.length > 1 ? formatShortSpeedup(comparison) : "",
    appendUnit(formatPair(control.tflop_per_s, candidate.tflop_per_s, formatRate), "TFLOP/s"),
    appendUnit(formatBandwidths(result, timing), "GB/s"),
    formatLimitShare(result, timing),
    appendUnit(formatPair(comparison.control_mj, comparison.candidate_mj), "mJ"),
    ...references.map(({ arm, time_us }) => `${arm} ${formatFigure(time_us)} µs`),
  ];
}

interface ResultLayout {
  namesCandidate: boolean;
  /** Of each cell of a timing's line. */
  widths: number[];
  /** Those of every result, which the experiment's heading gives. */
  sharedConditions: string[];
}

function renderCandidateResult(
  result: CandidateResult,
  { namesCandidate, widths, sharedConditions }: ResultLayout,
): string {
  const { benchmarkCase, control, candidate, verdict, timings, worst } = result;
  const conditions = listConditions(result).filter((condition) => !sharedConditions.includes(condition));
  const headline = [
    ...splitWords(`${benchmarkCase.name}${namesCandidate ? `, ${candidate.name}` : ""}:`).map((word) =>
      styleText("bold", word),
    ),
    `${applyColour(worst.comparison.verdict, formatNamedSpeedup(worst.comparison))},`,
    `overall ${applyColour(verdict, formatOverall(result))}`,
    ...splitWords(conditions.length > 0 ? `(${conditions.join("; ")})` : ""),
  ];
  const timingLines = timings.map((timing) => {
    const cells = listTimingCells(timing, result).map((cell, i) => (cell ? cell.padEnd(widths[i]!) : ""));
    return wrapParts(cells, "  ", 4, widths[0]! + 2);
  });
  const errors = formatPair(control.error, candidate.error, formatShare);
  const kernelCounts = formatPair(control.kernel_count, candidate.kernel_count, String);
  const memory = formatMemory(result);
  const audit = [
    kernelCounts && `kernels ${kernelCounts}`,
    memory && `memory ${memory}`,
    errors && `error ${errors} of tolerance (${formatTolerance(result)})`,
  ];
  return [wrapParts(headline, " ", 2, 4), ...timingLines, wrapParts(audit, "  ", 4, 0)].filter(Boolean).join("\n");
}

function renderExperiment(source: ResultSource, caveat: string, verbose: boolean): string {
  const { plan, summary } = source;
  const model = getResults(source);
  const { results } = model;
  const isTruncated = !verbose && results.length > MAX_RESULTS;
  const shown = isTruncated ? sortResultsWorstFirst(results).slice(0, MAX_RESULTS) : results;
  const candidates = plan.arms.filter(({ role }) => role === "candidate").map(({ name }) => name);
  const widths: number[] = [];
  for (const cells of shown.flatMap((result) => result.timings.map((timing) => listTimingCells(timing, result))))
    for (const [i, { length }] of cells.entries()) widths[i] = Math.max(widths[i] ?? 0, length);

  const sharedConditions = listSharedConditions(results);
  const layout = { namesCandidate: candidates.length > 1, widths, sharedConditions };
  const conditionsText = sharedConditions.length > 0 ? ` (${sharedConditions.join("; ")})` : "";

  const counts = countOverallVerdicts([model]).map(
    ([verdict, count], i, all) => applyColour(verdict, `${count} ${verdict}`) + (i < all.length - 1 ? "," : ""),
  );
  const arms = `${plan.arms[0]!.name} → ${candidates.length > 1 ? formatCount(candidates.length, "candidate") : candidates[0]}:`;
  const notes = [
    isTruncated && `These are the worst ${MAX_RESULTS} of ${results.length} results. ${VERBOSE_HINT}`,
    ...summary.hypotheses.map(
      ({ statement, speedup, met }) =>
        `Hypothesis ${met ? "met" : "not met"}${speedup === null ? "" : ` (at least ${formatFactor(speedup)})`}: ${statement}`,
    ),
    shown.some(({ timings }) => timings.length > 1) &&
      "A case's speed-up is that of its worst timing; its overall verdict combines them all.",
    shown.some(({ timings }) => timings.some(({ comparison }) => comparison.served_by)) &&
      "*: timed cold, since the tensors far exceed L2.",
    ...explainVerdicts(results),
    ...listLimitNotes(shown, () => source.environment.device),
    ...caveat.split("\n"),
  ];
  return [
    [
      wrapText(`${getExperimentDirectory(plan)}: ${summary.origin}, on ${summary.device}${conditionsText}`, 0),
      wrapParts([...splitWords(arms), ...(counts.length > 0 ? counts : ["nothing was timed"])], " ", 2),
      ...listMethodCounts(results).map(([method, counts]) => wrapText(`by ${method}: ${counts}`, 4)),
    ].join("\n"),
    shown.map((result) => renderCandidateResult(result, layout)).join("\n"),
    notes.flatMap((note) => (note ? wrapText(note, 2) : [])).join("\n"),
    ...(verbose ? createExperimentTables(source).map(renderCompactTable) : []),
  ]
    .filter(Boolean)
    .join("\n\n");
}

function renderAgreement(experiments: ResultSource[]): string[] {
  return listRepeatFigures(experiments).map(({ scope, rows }) => {
    const countRows = (agree: string) => rows.filter((row) => row.agree === agree).length;
    const counts = `${countRows("yes")} of ${formatCount(rows.length, "comparison")}`;
    return wrapText(`${scope}: the repeats agree on the verdict in ${counts}, and disagree in ${countRows("no")}.`, 0);
  });
}

export interface ResultTextOptions {
  /** Adds the tables of a packet's README, and truncates no list. */
  verbose?: boolean;
  /** By experiment: what its evidence does not cover, one note on each line. */
  caveats?: string[];
}

/** The failures of all experiments come first. */
export function renderResults(experiments: ResultSource[], { verbose = false, caveats = [] }: ResultTextOptions = {}) {
  const failures = experiments.flatMap((experiment) => getResults(experiment).failures);
  const shown = verbose ? failures : failures.slice(0, MAX_FAILURES);
  const omittedCount = failures.length - shown.length;
  return [
    shown.map(renderFailure).join("\n"),
    omittedCount > 0 && `Not shown: ${formatCount(omittedCount, "more failure")}. ${VERBOSE_HINT}`,
    ...experiments.map((experiment, i) => renderExperiment(experiment, caveats[i] ?? "", verbose)),
    ...(verbose ? createAgreementTables(experiments).map(renderCompactTable) : renderAgreement(experiments)),
  ]
    .filter(Boolean)
    .join("\n\n");
}
