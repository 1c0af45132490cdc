/**
 * The wording of the tables in terminals, reports and READMEs. It is no part of the format, so it may change freely.
 */

import { CANDIDATE_STATUSES } from "../../format/constants.ts";
import {
  type ColumnLayout,
  formatInteger,
  formatNumber,
  formatRange,
  formatRatioValue,
  formatText,
  formatTruncated,
  type TableLayouts,
} from "../../render/layout.ts";
import { formatFigure, formatPercent } from "../../render/text.ts";

const CASE: ColumnLayout = ["case", "Case"];
const ARM: ColumnLayout = ["arm", "Arm"];
const CANDIDATE: ColumnLayout = ["candidate", "Candidate"];
const METHOD: ColumnLayout = ["method", "Method"];
const CACHE: ColumnLayout = ["cache", "Cache"];
const POINT: ColumnLayout = ["point", "Point"];
const TIME: ColumnLayout = ["time_us", "Time µs", formatNumber];
const INTERVAL: ColumnLayout = ["interval", "Interval", formatRange];
const TO_CHOICE: ColumnLayout = ["ratio_to_choice", "To the choice", formatRatioValue];
const CANDIDATE_COUNT: ColumnLayout = ["candidate_count", "Candidates", formatInteger];

const toHeading = (key: string): string => key[0]!.toUpperCase() + key.slice(1).replaceAll("_", " ");

export const PAIRED_RATIO_NOTE =
  "Ratios are paired by block, so they need not equal the quotient of the times; below 1 favours the candidate.";

export const TABLE_LAYOUTS: TableLayouts = {
  comparisons: {
    title: "comparisons",
    columns: [
      CASE,
      ["control", "Control"],
      CANDIDATE,
      METHOD,
      CACHE,
      ["control_us", "Control µs", formatNumber],
      ["candidate_us", "Candidate µs", formatNumber],
      ["recheck_us", "Recheck µs", formatNumber],
      ["ratio", "Ratio", formatRatioValue],
      ["ratio_recheck", "To recheck", formatRatioValue],
      ["drift", "Drift", formatRatioValue],
      INTERVAL,
      ["blocks", "Blocks", formatInteger],
      ["verdict", "Verdict"],
      ["overall_verdict", "Overall"],
      ["power_mode", "Power mode", formatText, "optional"],
      ["power_cap", "Power cap", formatText, "optional"],
      ["control_mj", "Control mJ", formatNumber, "optional"],
      ["candidate_mj", "Candidate mJ", formatNumber, "optional"],
      ["fallback_from", "In place of", formatText, "optional"],
      ["served_by", "Timed as", formatText, "optional"],
    ],
    formatNote: ({ threshold, drift_limit }) =>
      `${PAIRED_RATIO_NOTE} Threshold: ${formatPercent(Number(threshold))}. Drift limit: ${formatPercent(Number(drift_limit))}.`,
  },
  references: {
    title: "references",
    columns: [CASE, ["arm", "Reference"], METHOD, CACHE, TIME],
    formatNote: () => "A reference is timed in the same blocks, and has no validation and no verdict.",
  },
  unmeasured: { title: "arms without figures", columns: [CASE, ARM, ["status", "Status"], ["reason", "Reason"]] },
  hypotheses: {
    title: "hypotheses",
    columns: [
      ["statement", "Hypothesis"],
      ["speedup", "Speed-up shown", formatRatioValue],
      ["outcome", "Outcome"],
    ],
    formatNote: () => "Declared before sampling. The speed-up is the least that the intervals show.",
  },
  input_restrictions: {
    title: "restrictions on the inputs",
    columns: [
      ["restriction", "Restriction"],
      ["case_count", "Cases", formatInteger],
    ],
    formatNote: () => "The author chose these, and the arms were validated only within them.",
  },
  working_sets: {
    title: "working sets",
    columns: [
      CASE,
      CACHE,
      ["working_set_mib", "Working set MiB", formatNumber],
      ["copies", "Copies", formatInteger],
      ["l2_multiple", "All copies over L2", formatNumber],
      ["evicted_mib", "Evicted MiB", formatNumber],
    ],
    formatNote: ({ l2_mib }) => `L2 holds ${formatFigure(Number(l2_mib))} MiB.`,
  },
  repeats: {
    title: "agreement between repeats",
    columns: [
      CASE,
      CANDIDATE,
      METHOD,
      CACHE,
      ["run_count", "Runs", formatInteger],
      ["ratio_range", "Ratios", formatRange],
      ["ratio_spread", "Highest over lowest", formatRatioValue],
      ["verdicts", "Verdicts"],
      ["agree", "Agree"],
    ],
    formatNote: () => "Each repeat ran in a fresh process. Repeats are never pooled.",
  },
  search: {
    title: "search",
    columns: [
      ARM,
      CASE,
      CANDIDATE_COUNT,
      ...CANDIDATE_STATUSES.map((status): ColumnLayout => [status, toHeading(status), formatInteger, "optional"]),
    ],
    formatNote: ({ devices, stage_durations }) => `On ${devices}. Seconds: ${stage_durations}.`,
  },
  finalists: {
    title: "finalists",
    columns: [
      ARM,
      CASE,
      POINT,
      TIME,
      TO_CHOICE,
      INTERVAL,
      ["rank", "Rank"],
      ["limited_by", "Interval limited by", formatText, "optional"],
      ["sanitizers", "Sanitizers"],
    ],
    formatNote: () =>
      "These times made the choice, so they are biased in its favour. Only a run on held-out inputs is evidence.",
  },
  rejected: {
    title: "fastest rejected by a sanitizer",
    columns: [ARM, CASE, POINT, TO_CHOICE, ["reason", "Reason", formatTruncated]],
  },
  stopped: {
    title: "candidates that were stopped",
    columns: [ARM, CASE, ["cause", "Cause"], CANDIDATE_COUNT, ["reason", "First reason", formatTruncated]],
  },
};
