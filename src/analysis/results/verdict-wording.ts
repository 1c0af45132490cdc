/** The phrases that explain an overall verdict. */
import { VERDICTS } from "../../stats/verdict.ts";
import type { CandidateResult } from "./model.ts";

const EXPLANATIONS: Record<string, string> = {
  mixed: "faster in some timings and not in others, often from data that stays in L2 between calls.",
  drifted: "the control's own time changed during a timing. The case's other timings still hold.",
  unresolved: "an interval straddles the threshold. More blocks or an idle device may resolve it.",
  unreplicated: "there are too few blocks for an interval.",
};

/** One line for each overall verdict of `results` that its name does not explain. */
export function explainVerdicts(results: CandidateResult[]): string[] {
  const verdicts = new Set<string>(results.map(({ verdict }) => verdict));
  return Object.entries(EXPLANATIONS).flatMap(([verdict, text]) =>
    verdicts.has(verdict) ? `${verdict}: ${text}` : [],
  );
}

/** Each method's own verdict counts, which one noisy method hides in the overall ones. Empty unless a result has two. */
export function listMethodCounts(results: CandidateResult[]): [method: string, counts: string][] {
  const comparisons = results.flatMap(({ timings }) => timings.map(({ comparison }) => comparison));
  const byMethod = Map.groupBy(comparisons, ({ method }) => method);
  if (!results.some(({ timings }) => new Set(timings.map(({ comparison }) => comparison.method)).size > 1)) return [];
  return [...byMethod].map(([method, group]) => {
    const byVerdict = Map.groupBy(group, ({ verdict }) => verdict);
    const counts = VERDICTS.flatMap((verdict) =>
      byVerdict.has(verdict) ? `${byVerdict.get(verdict)!.length} ${verdict}` : [],
    );
    return [method, counts.join(", ")];
  });
}
