/** Which kinds of evidence an experiment holds. One that it lacks is `unavailable`, which is not a finding. */

import type { Records } from "../format/records.ts";
import { isRecomputable } from "../numerics/elements.ts";
import type { ExperimentResult } from "./replay-result.ts";

export type Coverage = Pick<ExperimentResult, "correctness" | "unavailable">;

function getCorrectness({ plan, validation }: Records): Coverage["correctness"] {
  if (!validation?.some(({ arms }) => arms.length > 0) || plan.oracle.kind === "none") return "unavailable";
  if (plan.oracle.kind === "control") return "agrees-with-control";
  if (plan.oracle.kind === "predicate") return "recorded-predicate";
  return plan.cases.every((benchmarkCase) => isRecomputable(plan.oracle, benchmarkCase))
    ? "recomputed"
    : "recorded-oracle";
}

/** One sentence if the timed inputs cannot be made again from the packet, or none. */
export const describeLiveInputs = ({ plan }: Pick<Records, "plan">): string[] =>
  plan.cases.some(({ tensors }) => tensors.some(({ fill }) => fill?.kind === "function" && fill.live))
    ? ["The inputs were a Python process's own tensors, which the packet names only by their checksum."]
    : [];

/** Graph and trace evidence count only when every measured arm has them. */
export function getCoverage(records: Records): Coverage {
  const audits = records.validation?.flatMap(({ arms }) => arms) ?? [];
  const correctness = getCorrectness(records);
  const evidence = {
    graph: audits.length > 0 && audits.every(({ graph }) => graph !== null),
    trace: audits.length > 0 && audits.every(({ trace }) => !("unavailable" in trace)),
    correctness: correctness !== "unavailable",
    sanitizer: records.sanitizers !== undefined,
    profile: records.profiles !== undefined,
    search: records.search !== undefined,
  };
  return { correctness, unavailable: Object.entries(evidence).flatMap(([kind, present]) => (present ? [] : [kind])) };
}
