/** The phrases in which every output states a result. They are plain text, which each renderer escapes. */
import type { Cause } from "../../format/schema/results.ts";
import type { Comparison } from "../../format/schema/summary.ts";
import { formatCount, formatFigure } from "../../render/text.ts";
import type { CandidateResult, Failure } from "./model.ts";

const MAX_NAMED_CASES = 3;
const MAX_NAMED_TIMINGS = 2;

/** Three significant digits, and four near 1, where a threshold of half a percent decides. */
function countDecimals(factor: number): number {
  if (Math.abs(factor - 1) < 0.05) return 3;
  return factor > 0 ? Math.min(Math.max(2 - Math.floor(Math.log10(factor)), 0), 20) : 0;
}

export const formatFactor = (factor: number): string => `${factor.toFixed(countDecimals(factor))}×`;

/** Only a `faster` or `slower` verdict is worded as a gain or a loss. */
export function formatSpeedup({ verdict, speedup, speedup_interval, ratio, interval }: Comparison): string {
  const [factor, ends] = verdict === "slower" ? [ratio, interval] : [speedup, speedup_interval];
  let decimals = countDecimals(factor);
  if (ends && ends[0]!.toFixed(decimals) === ends[1]!.toFixed(decimals) && decimals < 3) decimals++;
  const range = ends ? ` (${ends.map((end) => end.toFixed(decimals)).join(" to ")})` : "";
  return `${factor.toFixed(decimals)}×${verdict === "faster" || verdict === "slower" ? ` ${verdict}` : ""}${range}`;
}

/** Outside a column, a bare factor needs its name. */
export const formatNamedSpeedup = (comparison: Comparison): string =>
  (["faster", "slower"].includes(comparison.verdict) ? "" : "speed-up ") + formatSpeedup(comparison);

/** The speed-up with its verdict, and no interval. */
export const formatShortSpeedup = ({ verdict, speedup, ratio }: Comparison): string =>
  `${formatFactor(verdict === "slower" ? ratio : speedup)} ${verdict}`;

export const formatTiming = ({ method, cache }: Pick<Comparison, "method" | "cache">): string =>
  cache === "unknown" ? method : method === "graph-event" ? cache : `${method} ${cache}`;

/** `when cold`, or `in graph-sync warm`. */
export const formatTimingScope = (comparisons: Comparison[]): string =>
  `${comparisons[0]!.method === "graph-event" ? "when" : "in"} ${comparisons.map(formatTiming).join(", ")}`;

/** The overall verdict, with the timings that cause it where the others have another. */
export function formatOverall({ verdict, timings }: CandidateResult): string {
  const cause = verdict === "mixed" ? "faster" : verdict;
  const causing = timings.map(({ comparison }) => comparison).filter((comparison) => comparison.verdict === cause);
  if (verdict === "slower" || causing.length === 0 || causing.length === timings.length) return verdict;
  const scope =
    causing.length > MAX_NAMED_TIMINGS
      ? `in ${causing.length} of ${timings.length} timings`
      : formatTimingScope(causing);
  return `${verdict} (${verdict === "mixed" ? "faster " : ""}only ${scope})`;
}

/** What qualifies the verdict: the power mode, the power cap, a fallback to direct calls, and narrowed inputs. */
export function listConditions({ timings, inputRestrictions, resetsBuffers }: CandidateResult): string[] {
  const comparisons = timings.map(({ comparison }) => comparison);
  const { power_mode } = comparisons[0]!;
  const caps = comparisons.map(({ power_cap }) => power_cap);
  return [
    power_mode && `${power_mode} mode`,
    caps.includes("reached") ? "clock limited by power" : caps.includes("if_sustained") && "power-capped if sustained",
    comparisons.some(({ fallback_from }) => fallback_from) && "direct calls, as an arm cannot be captured",
    resetsBuffers && "times include a reset of module buffers",
    ...inputRestrictions,
  ].filter((condition) => typeof condition === "string");
}

export const formatRate = (value: number): string => (value >= 100 ? value.toFixed(0) : value.toPrecision(3));

export function formatShare(fraction: number): string {
  const percent = 100 * fraction;
  return `${percent === 0 || percent >= 10 ? percent.toFixed(0) : percent < 0.01 ? "<0.01" : Number(percent.toPrecision(2))}%`;
}

/** The control's figure, then the candidate's. Empty where neither exists. */
export function formatPair(control: number | null = null, candidate: number | null = null, format = formatFigure) {
  if (control === null && candidate === null) return "";
  return [control, candidate].map((value) => (value === null ? "n/a" : format(value))).join(" → ");
}

const formatBound = (bound: number): string => (bound === 0 ? "0" : Number(bound.toPrecision(3)).toExponential());

/** An arm's relative error at the element that comes nearest its bound. Empty if it is not recorded. */
export const formatError = ({ accuracy }: CandidateResult["candidate"]): string =>
  typeof accuracy?.error === "number" ? formatBound(accuracy.error) : "";

export function formatTolerance({ candidate: { accuracy } }: CandidateResult): string {
  if (!accuracy) return "";
  const { tolerance, is_derived, multiple } = accuracy;
  if (is_derived && tolerance.max_inexact_count !== undefined) return "one quantisation step";
  if (accuracy.share > 1)
    return `${formatBound(tolerance.rtol)}, derived, which ${tolerance.outliers?.max_count} elements may exceed`;
  if (is_derived) return tolerance.rtol === 0 ? "exact" : `${formatBound(tolerance.rtol)}, derived`;
  const explicit = `atol ${formatBound(tolerance.atol)}, rtol ${formatBound(tolerance.rtol)}`;
  if (multiple === null) return explicit;
  return `${explicit}, ${Number.isFinite(multiple) ? `${Number(multiple.toPrecision(2))}× the derived one` : "where an exact match is the default"}`;
}

const SANITIZE = "Run aba collect --sanitize to locate the access.";
const NEXT_STEPS: Record<Cause, string> = {
  build: "Run aba build for the compiler's full output.",
  "barrier-divergence": "Make every thread of a block reach the barrier; aba build names the line.",
  setup: "Correct the error that the arm raised while it was loaded or called.",
  crash: SANITIZE,
  hang: "Look for a divergent barrier or an infinite loop, or raise protocol.timeout_s.",
  memory: "Use a smaller case, or free device memory.",
  "empty-graph": "Launch the work on the stream that aba passes.",
  "outside-graph": "Launch all work on the stream that aba passes, or join other streams to it with events.",
  "uneven-calls": "Make every call launch the same work, and move one-time work into the setup.",
  "overlapping-calls": "Make a call's first kernel wait for the previous call to complete.",
  expectation: "Correct the arm, or its expect: setting.",
  "wrong-output": "Correct the kernel, or set tolerance: on the output if this error is acceptable.",
  "unwritten-output": "Check that the grid and the bounds tests cover every output element.",
  nan: "Look for overflow, division by zero and reads of uninitialised memory.",
  "stale-output": "Compute the outputs from the current inputs in every call.",
  "result-reuse": "Remove the cache: timed calls repeat their inputs, which calls in production do not.",
  "skipped-call": "Do the work in every call, and reset any state that a call leaves.",
  "timing-mismatch": "Leave the timers and the harness's responses alone.",
  "input-changed": "Do not write to an input, or declare it with role: inout or role: clobbered.",
  "out-of-bounds": SANITIZE,
  sanitizer: "Correct the error that the sanitizer reports.",
  declined: "Use a device and a case that the arm supports.",
  budget: "Raise --budget or protocol.budget_s.",
  "no-control": "Correct the control first.",
  missing: "Measure this case in both arms, and import again.",
};

/** Empty where the failure has no recorded cause. */
export const getNextStep = ({ cause }: Failure): string => (cause ? NEXT_STEPS[cause] : "");

/** The conditions that all of `results` have. */
export function listSharedConditions(results: CandidateResult[]): string[] {
  const [first = [], ...others] = results.map(listConditions);
  return first.filter((condition) => others.every((other) => other.includes(condition)));
}

export function formatFailedCases({ cases }: Failure): string {
  const omittedCount = cases.length - MAX_NAMED_CASES;
  const named = cases.slice(0, MAX_NAMED_CASES).join(", ");
  return omittedCount > 0 ? `${named} and ${formatCount(omittedCount, "more case")}` : named;
}
