/** The figures and the text from which Python constructs a `Result`. */
import { renderResults } from "../../replay/render-results.ts";
import { getResults, sortResultsWorstFirst } from "../analysis/results/model.ts";
import { type MemoryRun, summariseMemoryRun } from "../measure/memory-run.ts";
import { combineVerdicts } from "../stats/verdict.ts";

export function createRunReport(run: MemoryRun, warnings: string[]) {
  const experiment = summariseMemoryRun(run);
  const { plan, summary, conditions } = experiment;
  const { results, failures, verdicts } = getResults(experiment);
  const worst = sortResultsWorstFirst(results)[0]?.worst.comparison;
  return {
    name: plan.name,
    device: summary.device,
    text: renderResults([experiment]),
    verdict: combineVerdicts(verdicts),
    speedup: worst?.speedup ?? null,
    speedup_interval: worst?.speedup_interval ?? null,
    comparisons: summary.comparisons,
    params: Object.fromEntries(plan.cases.map(({ name, params }) => [name, params])),
    failures: failures.map(({ arm, status, cause = null, reason, cases }) => ({ arm, status, cause, reason, cases })),
    warnings,
    stage_durations: Object.fromEntries(
      conditions!.stage_durations.map(({ stage, duration_s }) => [stage, duration_s]),
    ),
  };
}
