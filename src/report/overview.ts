/** What a page's first screen and the top of a comment say, from the result model. */

import {
  type CandidateResult,
  countOverallVerdicts,
  getResults,
  sortResultsWorstFirst,
  type TimingResult,
} from "../analysis/results/model.ts";
import {
  formatBandwidths,
  formatLimitShare,
  formatMemory,
  listLimitNotes,
} from "../analysis/results/resource-wording.ts";
import { getBindingLimit } from "../analysis/results/throughput.ts";
import { listMethodCounts } from "../analysis/results/verdict-wording.ts";
import {
  formatFactor,
  formatFailedCases,
  formatNamedSpeedup,
  formatOverall,
  formatPair,
  formatRate,
  formatShare,
  formatSpeedup,
  formatTiming,
  formatTimingScope,
  formatTolerance,
  getNextStep,
  listConditions,
  listSharedConditions,
} from "../analysis/results/wording.ts";
import { foldConstantColumns, removeEmptyColumns, type Table } from "../render/table.ts";
import { formatCount } from "../render/text.ts";
import { computeGeometricMean } from "../stats/statistics.ts";
import type { Report } from "./model.ts";

export type Headline = [label: string, text: string];

/** With more, the means are left to the table by candidate. */
const MAX_HEADLINE_MEANS = 4;
const MAX_LEADING_RESULTS = 10;
const MAX_LEADING_ROWS = 20;

export const countVerdicts = ({ experiments }: Report): [string, number][] =>
  countOverallVerdicts(experiments.map(getResults));

/** Worst first. */
export const listResults = ({ experiments }: Report): CandidateResult[] =>
  sortResultsWorstFirst(experiments.flatMap((experiment) => getResults(experiment).results));

/** How many of `results` lead a report: at least one, and otherwise as many as fit in one short table. */
export function countLeadingResults(results: CandidateResult[]): number {
  let rowCount = 0;
  const rowCounts = results.slice(0, MAX_LEADING_RESULTS).map(({ timings }) => (rowCount += timings.length));
  return Math.max(rowCounts.filter((count) => count <= MAX_LEADING_ROWS).length, 1);
}

function describeResult(report: Report, result: CandidateResult): string {
  const { experiment, benchmarkCase, control, candidate, worst } = result;
  const timing = result.timings.length > 1 ? ` ${formatTimingScope([worst.comparison])}` : "";
  const scope = report.experiments.length > 1 ? ` of ${experiment}` : "";
  return (
    `${formatNamedSpeedup(worst.comparison)}${timing}, overall ${formatOverall(result)}: ` +
    `${candidate.name} against ${control.name} in ${benchmarkCase.name}${scope}.`
  );
}

/** Speed-ups are averaged over cases only: experiments, candidates, methods and caches are never pooled. */
function describeMeans(results: CandidateResult[]): string {
  const byCandidate = Map.groupBy(results, ({ experiment, candidate }) => `${experiment} ${candidate.name}`);
  if (byCandidate.size > 1 || results.length < 2) return "";
  const comparisons = results.flatMap(({ timings }) => timings.map(({ comparison }) => comparison));
  const groups = [...Map.groupBy(comparisons, formatTiming)].sort(([a], [b]) => (a < b ? 1 : -1));
  if (groups.length > MAX_HEADLINE_MEANS) return "";
  const means = groups.map(([timing, group]) => {
    const mean = computeGeometricMean(group.map(({ speedup }) => speedup));
    return `${formatFactor(mean)} ${timing} in ${formatCount(group.length, "case")}`;
  });
  return `${means.join(", ")} (geometric mean).`;
}

function describeCorrectness({ result, experiments }: Report, results: CandidateResult[]): string {
  const failures = experiments.flatMap((experiment) => getResults(experiment).failures);
  const failedCount = failures.reduce((sum, { status, cases }) => sum + (status === "failed" ? cases.length : 0), 0);
  const errors = results.flatMap(({ candidate }) => candidate.error ?? []);
  const maxError = errors.reduce((max, error) => Math.max(max, error), 0);
  const kinds = new Set(result.experiments.map(({ correctness }) => correctness));
  const isAllUnchecked = kinds.size === 1 && kinds.has("unavailable");
  const sentences = [
    failedCount > 0 && `${formatCount(failedCount, "result")} failed: see Failures.`,
    !kinds.has("unavailable") &&
      results.length > 0 &&
      `Every ${failedCount > 0 ? "other " : ""}timed candidate passed validation.`,
    kinds.has("unavailable") && (isAllUnchecked ? "No output was checked." : "Some experiments checked no output."),
    errors.length > 0 && `The largest error is ${formatShare(maxError)} of the tolerance.`,
    kinds.has("agrees-with-control") && "The control is the oracle, and may itself be wrong.",
  ];
  return sentences.filter(Boolean).join(" ");
}

function formatRange(values: number[], format: (value: number) => string): string {
  const sorted = values.toSorted((a, b) => a - b);
  return [...new Set([format(sorted[0]!), format(sorted.at(-1)!)])].join(" to ");
}

interface BoundRate {
  /** Of the limit. Empty for a FLOP rate whose limit is unknown. */
  name: string;
  unit: string;
  rate: number;
  share?: number;
  inL2?: boolean;
}

function listBoundRates({ work, timings }: CandidateResult): BoundRate[] {
  return timings.flatMap(({ candidate }): BoundRate[] => {
    const { tflop_per_s, gb_per_s, isCacheResident } = candidate;
    const limit = getBindingLimit(candidate);
    if (limit?.kind === "compute")
      return [{ name: work.computeLimit!.precision, unit: "TFLOP/s", rate: tflop_per_s!, share: limit.fraction }];
    if (tflop_per_s && !work.computeLimit) return [{ name: "", unit: "TFLOP/s", rate: tflop_per_s }];
    if (gb_per_s === null || work.isBytesLowerBound) return [];
    return [{ name: "DRAM", unit: "GB/s", rate: gb_per_s, share: limit?.fraction, inL2: isCacheResident }];
  });
}

/** The candidates' rates under each limit that binds some. Prefers the timings that the DRAM peak does bound. */
function describeThroughput(results: CandidateResult[]): string {
  const points = results.flatMap(listBoundRates);
  const sentences = [...Map.groupBy(points, ({ name }) => name)].map(([name, group]) => {
    const uncached = group.filter(({ inL2 }) => !inL2);
    const selected = uncached.length > 0 ? uncached : group;
    const rates = selected.map(({ rate }) => rate);
    const shares = selected.flatMap(({ share }) => share || []);
    const share = shares.length > 0 ? `, ${formatRange(shares, formatShare)} of the ${name} peak` : "";
    const scope = uncached.length === 0 ? ", with the data in L2" : ", where the data is not in L2";
    return `${formatRange(rates, formatRate)} ${group[0]!.unit}${share}${uncached.length < group.length ? scope : ""}.`;
  });
  return sentences.join(" ");
}

/** A condition that only some results have comes with their count. */
function describeConditions(results: CandidateResult[]): string {
  const groups = Map.groupBy(results.flatMap(listConditions), (condition) => condition);
  const phrases = [...groups].map(([condition, { length }]) =>
    length < results.length ? `${condition} in ${length} of ${results.length} results` : condition,
  );
  return phrases.length > 0 ? `${phrases.join("; ").replace(/^./, (first) => first.toUpperCase())}.` : "";
}

export function createHeadlines(report: Report): Headline[] {
  const results = listResults(report);
  const [worst, best] = [results[0], results.at(-1)];
  const headlines: Headline[] = [
    [
      worst === best ? "Result" : "Worst case",
      worst ? describeResult(report, worst) : "This packet holds no comparison.",
    ],
    ["Best case", best && best !== worst ? describeResult(report, best) : ""],
    ["Mean speed-up", describeMeans(results)],
    ...listMethodCounts(results).map(([method, counts]): Headline => [`By ${method}`, `${counts}.`]),
    ["Correctness", describeCorrectness(report, results)],
    ["Throughput", describeThroughput(results)],
    ["Conditions", describeConditions(results)],
  ];
  return headlines.filter(([, text]) => text);
}

/** Empty without failures. */
export function createFailureTables({ experiments }: Pick<Report, "experiments">): Table[] {
  const rows = experiments
    .flatMap((experiment) => getResults(experiment).failures)
    .map((failure) => [
      experiments.length > 1 ? failure.experiment : "",
      ...[failure.arm, failure.status, formatFailedCases(failure), failure.reason, getNextStep(failure)],
    ]);
  const columns = ["Experiment", "Arm", "Status", "Cases", "Reason", "Next step"];
  return rows.length > 0 ? [removeEmptyColumns({ title: "Failures", columns, rows })] : [];
}

/** Names the timing's own verdict where neither the wording nor the overall verdict gives it. */
function formatTimingSpeedup({ timings, verdict }: CandidateResult, { comparison }: TimingResult): string {
  const isImplied =
    timings.every((timing) => timing.comparison.verdict === verdict) ||
    ["faster", "slower"].includes(comparison.verdict);
  return formatSpeedup(comparison) + (isImplied ? "" : `, ${comparison.verdict}`);
}

const RESULT_COLUMNS: [
  heading: string,
  scope: "result" | "timing",
  (result: CandidateResult, timing: TimingResult, sharedConditions: string[]) => string,
][] = [
  ["Case", "result", ({ benchmarkCase }) => benchmarkCase.name],
  ["Speed-up", "timing", formatTimingSpeedup],
  ["Overall", "result", ({ verdict }) => verdict],
  ["Candidate", "result", ({ candidate }) => candidate.name],
  [
    "Timing",
    "timing",
    (_, { comparison }) => formatTiming(comparison) + (comparison.served_by ? ` (timed ${comparison.served_by})` : ""),
  ],
  ["Time µs", "timing", (_, { comparison }) => formatPair(comparison.control_us, comparison.candidate_us)],
  [
    "TFLOP/s",
    "timing",
    (_, { control, candidate }) => formatPair(control.tflop_per_s, candidate.tflop_per_s, formatRate),
  ],
  ["GB/s", "timing", formatBandwidths],
  ["Of limit", "timing", (result, timing) => formatLimitShare(result, timing).replace(/of (\w+) peak/, "$1")],
  ["Energy mJ", "timing", (_, { comparison }) => formatPair(comparison.control_mj, comparison.candidate_mj)],
  ["Error", "result", ({ control, candidate }) => formatPair(control.error, candidate.error, formatShare)],
  ["Kernels", "result", ({ control, candidate }) => formatPair(control.kernel_count, candidate.kernel_count, String)],
  ["Memory", "result", formatMemory],
  [
    "Conditions",
    "result",
    (result, _, shared) =>
      listConditions(result)
        .filter((item) => !shared.includes(item))
        .join("; "),
  ],
  ["Experiment", "result", ({ experiment }) => experiment],
];

function describeResultColumns(report: Pick<Report, "experiments">, results: CandidateResult[]): string {
  const tolerances = [...new Set(results.map(formatTolerance))].filter(Boolean);
  const listed = tolerances.length <= 3 ? ` (${tolerances.join("; ")})` : "";
  const getDevice = (name: string) =>
    report.experiments.find(({ directory }) => directory === name)!.environment.device;
  const conditions = listSharedConditions(results).join("; ");
  const sentences = [
    "Pairs are control → candidate, and parentheses after a speed-up hold its interval.",
    tolerances.length > 0 && `Error is the largest of any element, as a share of its tolerance${listed}.`,
    results.some(formatMemory) &&
      "Memory is the peak in one call, with the case's tensors and without a Python arm's weights.",
    conditions && `Conditions: ${conditions}.`,
    ...listLimitNotes(results, getDevice),
  ];
  return sentences.filter(Boolean).join(" ");
}

/** One row for each timing of each result, the worst timing first. */
export function createResultTable(
  report: Pick<Report, "experiments">,
  title: string,
  results: CandidateResult[],
): Table {
  const labels = ["Candidate", "Experiment"];
  const sharedConditions = listSharedConditions(results);
  const columns = RESULT_COLUMNS.filter(([heading]) => heading !== "Experiment" || report.experiments.length > 1);
  const isConstant = columns.map(
    ([heading, , format]) =>
      labels.includes(heading) &&
      new Set(results.map((result) => format(result, result.worst, sharedConditions))).size === 1,
  );
  const rows = results.flatMap((result) =>
    [result.worst, ...result.timings.filter((timing) => timing !== result.worst)].map((timing) =>
      columns.map(([, scope, format], i) =>
        scope === "timing" || timing === result.worst || isConstant[i] ? format(result, timing, sharedConditions) : "",
      ),
    ),
  );
  const table = {
    title,
    columns: columns.map(([heading]) => heading),
    rows,
    note: describeResultColumns(report, results),
  };
  return foldConstantColumns(removeEmptyColumns(table), labels);
}
