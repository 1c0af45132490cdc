/** The values that a claim can name. */

import type { CandidateResult, TimingResult } from "../../analysis/results/model.ts";
import { getBindingLimit } from "../../analysis/results/throughput.ts";
import { OUTCOMES, SELECTORS, type Selector } from "../../format/selectors.ts";
import { computeGeometricMean } from "../../stats/statistics.ts";
import { formatList } from "../problems.ts";
import { ClaimError, type Query } from "./marker.ts";
import { type Entry, listDistinct, selectEntries } from "./select.ts";

/** The units are µs, percent, GB/s, TFLOP/s, mJ and MiB. An interval has two numbers. */
export type Kind =
  | "time"
  | "ratio"
  | "percentage"
  | "count"
  | "interval"
  | "text"
  | "bandwidth"
  | "FLOP rate"
  | "energy"
  | "memory"
  | "tolerance";
export interface Value {
  kind: Kind;
  /** Null when the entry has no such figure. */
  content: number[] | string | null;
}

type Content = Value["content"] | number | undefined;
type Field = [Kind, (entry: Entry, against?: string) => Content];

function getArmTime({ source: { plan, summary }, comparison, ...entry }: Entry, arm: string): number | undefined {
  const names = plan.arms.map(({ name }) => name);
  if (!names.includes(arm)) throw new ClaimError(`against=${arm} is not an arm. The arms are ${formatList(names)}.`);
  if (arm === names[0]) return comparison?.control_us;
  const isSameTiming = (other: Pick<Entry, "case" | "method" | "cache">) =>
    other.case === entry.case && other.method === entry.method && other.cache === entry.cache;
  return (
    summary.references.find((item) => item.arm === arm && isSameTiming(item))?.time_us ??
    summary.comparisons.find((item) => item.candidate === arm && isSameTiming(item))?.candidate_us
  );
}

/** Paired by block against the control. Against another arm, it is the quotient of the two times. */
const createRatioReader =
  (convert: (ratio: number) => number): Field[1] =>
  (entry, against) => {
    const { comparison } = entry;
    if (against === undefined || against === comparison?.control) return comparison && convert(comparison.ratio);
    const other_us = getArmTime(entry, against);
    return comparison && other_us && convert(comparison.candidate_us / other_us);
  };

const restrictToControl =
  (read: (entry: Entry) => Content): Field[1] =>
  (entry, against) => {
    if (against === undefined) return read(entry);
    throw new ClaimError("only the control has a verdict and an interval against it. Remove against= from this field.");
  };

const toPercent = (fraction: number | null): number | null => fraction && 100 * fraction;

function createArmFields(arm: "control" | "candidate"): Record<string, Field> {
  const createReader =
    (read: (result: CandidateResult, timing: TimingResult) => Content): Field[1] =>
    ({ source, comparison }, against) => {
      if (against !== undefined)
        throw new ClaimError(`this field describes the ${arm} alone. Remove against= from it.`);
      for (const result of source.results) {
        const timing = result.timings.find((item) => item.comparison === comparison);
        if (timing) return read(result, timing);
      }
      return null;
    };
  return {
    [`${arm}_gb_per_s`]: ["bandwidth", createReader((_, timing) => timing[arm].gb_per_s)],
    [`${arm}_tflop_per_s`]: ["FLOP rate", createReader((_, timing) => timing[arm].tflop_per_s)],
    [`${arm}_bandwidth_percent`]: [
      "percentage",
      createReader((_, timing) => toPercent(timing[arm].bandwidth_fraction)),
    ],
    [`${arm}_compute_percent`]: ["percentage", createReader((_, timing) => toPercent(timing[arm].compute_fraction))],
    [`${arm}_limit_percent`]: [
      "percentage",
      createReader((_, timing) => toPercent(getBindingLimit(timing[arm])?.fraction ?? null)),
    ],
    [`${arm}_mib`]: ["memory", createReader(({ [arm]: { memory_bytes } }) => memory_bytes && memory_bytes / 2 ** 20)],
    [`${arm}_error`]: ["tolerance", createReader((result) => result[arm].accuracy?.error)],
    [`${arm}_atol`]: ["tolerance", createReader((result) => result[arm].tolerance?.atol)],
    [`${arm}_rtol`]: ["tolerance", createReader((result) => result[arm].tolerance?.rtol)],
    [`${arm}_error_percent`]: ["percentage", createReader((result) => toPercent(result[arm].error))],
    [`${arm}_kernel_count`]: ["count", createReader((result) => result[arm].kernel_count)],
    [`${arm}_mj`]: ["energy", createReader((_, { comparison }) => comparison[`${arm}_mj`])],
  };
}

const FIELDS: Record<string, Field> = {
  control_us: ["time", ({ comparison }) => comparison?.control_us],
  candidate_us: ["time", ({ comparison }) => comparison?.candidate_us],
  recheck_us: ["time", ({ comparison }) => comparison?.recheck_us],
  against_us: [
    "time",
    (entry, against) => {
      if (against === undefined) throw new ClaimError("against_us needs against=ARM.");
      return getArmTime(entry, against);
    },
  ],
  ratio: ["ratio", createRatioReader((ratio) => ratio)],
  speedup: ["ratio", createRatioReader((ratio) => 1 / ratio)],
  change: ["percentage", createRatioReader((ratio) => 100 * (ratio - 1))],
  saving: ["percentage", createRatioReader((ratio) => 100 * (1 - ratio))],
  ratio_recheck: ["ratio", ({ comparison }) => comparison?.ratio_recheck],
  drift: ["ratio", ({ comparison }) => comparison?.drift],
  interval: ["interval", restrictToControl(({ comparison }) => comparison?.interval)],
  speedup_interval: ["interval", restrictToControl(({ comparison }) => comparison?.speedup_interval)],
  verdict: ["text", restrictToControl(({ outcome }) => outcome)],
  overall_verdict: ["text", restrictToControl(({ comparison, outcome }) => comparison?.overall_verdict ?? outcome)],
  ...createArmFields("control"),
  ...createArmFields("candidate"),
  blocks: ["count", ({ comparison, source }) => comparison?.blocks ?? source.plan.protocol.blocks],
  device: ["text", ({ source }) => source.summary.device],
  control: ["text", ({ source }) => source.plan.arms[0]!.name],
  ...Object.fromEntries(SELECTORS.map((key): [string, Field] => [key, ["text", (entry) => entry[key]]])),
};

function readField(name: string, entry: Entry, against?: string): Value {
  if (name.startsWith("param.")) {
    const value = entry.params[name.slice("param.".length)];
    if (typeof value === "string") return { kind: "text", content: value };
    if (typeof value === "number") return { kind: "count", content: [value] };
    throw new ClaimError(`${entry.case} has no ${name}. Its parameters are ${formatList(Object.keys(entry.params))}.`);
  }
  if (!Object.hasOwn(FIELDS, name)) {
    const names = [...Object.keys(FIELDS), "param.NAME", "count", "geomean_FIELD", "min_FIELD", "max_FIELD", "table"];
    throw new ClaimError(`unknown field ${name}. The fields are ${names.join(", ")}.`);
  }
  const [kind, read] = FIELDS[name]!;
  const content = read(entry, against) ?? null;
  return { kind, content: typeof content === "number" ? [content] : content };
}

/** Throws, naming the missing selector, when `entries` differ in any of `keys`. */
function assertUniform(entries: Entry[], keys: readonly Selector[], reason: string): void {
  const key = keys.find((item) => listDistinct(entries, item).length > 1);
  if (key) throw new ClaimError(`${reason}. Add ${key}=, one of ${formatList(listDistinct(entries, key))}.`);
}

function computeAggregate(aggregation: string, name: string, entries: Entry[], against?: string): Value {
  const values = entries.map((entry) => readField(name, entry, against));
  const { kind } = values[0]!;
  if (kind === "text" || kind === "interval" || (aggregation === "geomean" && kind === "percentage")) {
    throw new ClaimError(`${name} is a ${kind} field, which has no ${aggregation}. Use a time or a ratio.`);
  }
  // Omitting failed cases would bias the aggregate.
  const missing = entries.filter((_, i) => values[i]!.content === null);
  if (missing.length > 0) {
    throw new ClaimError(
      `there is no ${name} in ${formatList(listDistinct(missing, "case"))}. Name the other cases with case=.`,
    );
  }
  const numbers = values.map(({ content }) => content![0] as number).sort((a, b) => a - b);
  if (aggregation !== "geomean") return { kind, content: [numbers.at(aggregation === "min" ? 0 : -1)!] };
  assertUniform(entries, ["experiment", "candidate", "method", "cache"], "a geometric mean pools only cases");
  return { kind, content: [computeGeometricMean(numbers)] };
}

export function evaluateField(allEntries: Entry[], { field, settings }: Query): Value {
  const entries = selectEntries(allEntries, settings);
  const outcomes = settings.verdict?.split(",");
  if (field === "count") {
    const unknown = outcomes?.find((outcome) => !OUTCOMES.includes(outcome));
    if (unknown !== undefined) throw new ClaimError(`verdict=${unknown} is none of ${OUTCOMES.join(", ")}.`);
    const read = (entry: Entry) => readField("verdict", entry, settings.against).content as string;
    return { kind: "count", content: [entries.filter((entry) => outcomes?.includes(read(entry)) ?? true).length] };
  }
  if (outcomes) throw new ClaimError("verdict= goes only with count: elsewhere it would hide the losses.");
  const [, aggregation, name] = /^(geomean|min|max)_(.+)$/.exec(field) ?? [];
  if (aggregation) return computeAggregate(aggregation, name!, entries, settings.against);
  const values = entries.map((entry) => readField(field, entry, settings.against));
  // Several entries may match if they share the value, as for `device`.
  if (values.some(({ content }) => String(content) !== String(values[0]!.content))) {
    assertUniform(entries, SELECTORS, `${entries.length} comparisons match`);
  }
  return values[0]!;
}
