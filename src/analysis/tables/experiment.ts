/** The figures of an experiment's tables. Their keys, values and row order are part of the format. */
import { getExperimentDirectory } from "../../format/constants.ts";
import type { Comparison } from "../../format/schema/summary.ts";
import type { FigureRow, FigureTable } from "../../render/layout.ts";
import { listInputRestrictions } from "../input-restrictions.ts";
import type { Summarised } from "../summarise.ts";

const MIB = 2 ** 20;

function listWorkingSets({ environment: { device }, results }: Summarised): FigureRow[] {
  if (!device) return [];
  return results.flatMap((caseResult) => {
    // Timings of one case mostly share a working set: each distinct one is listed once.
    const distinct = new Map<string, FigureRow>();
    for (const { timed_as, cache, working_set_bytes: bytes, copies = 1, evict_bytes = 0 } of caseResult.batches) {
      if (timed_as === null || bytes === undefined) continue;
      distinct.set(`${cache} ${copies} ${evict_bytes}`, {
        case: caseResult.case,
        cache,
        working_set_mib: bytes / MIB,
        copies,
        l2_multiple: (bytes * copies) / device.l2_bytes,
        evicted_mib: evict_bytes > 0 ? evict_bytes / MIB : null,
      });
    }
    return [...distinct.values()];
  });
}

function listRestrictedInputs({ plan }: Summarised): FigureRow[] {
  const restrictions = plan.cases.flatMap((benchmarkCase) => listInputRestrictions(plan.protocol, benchmarkCase));
  return [...Map.groupBy(restrictions, String)].map(([restriction, { length }]) => ({
    restriction,
    case_count: length,
  }));
}

export function listExperimentFigures(experiment: Summarised): FigureTable[] {
  const { plan, environment, summary } = experiment;
  const { blocks, threshold, drift_limit } = plan.protocol;
  const scope = getExperimentDirectory(plan);
  const hypotheses = summary.hypotheses.map(({ met, ...others }) => ({ ...others, outcome: met ? "met" : "not met" }));
  const l2_mib = (environment.device?.l2_bytes ?? 0) / MIB;
  return [
    { key: "comparisons", scope, rows: summary.comparisons, context: { blocks, threshold, drift_limit } },
    { key: "references", scope, rows: summary.references },
    { key: "unmeasured", scope, rows: summary.unmeasured },
    { key: "hypotheses", scope, rows: hypotheses },
    { key: "input_restrictions", scope, rows: listRestrictedInputs(experiment) },
    { key: "working_sets", scope, rows: listWorkingSets(experiment), context: { l2_mib } },
  ];
}

function compareRepeats(runs: Comparison[]): FigureRow {
  const ratios = runs.map(({ ratio }) => ratio).sort((a, b) => a - b);
  const [low, high] = [ratios[0]!, ratios.at(-1)!];
  const verdicts = [...new Set(runs.map(({ verdict }) => verdict))].sort();
  const { case: name, candidate, method, cache } = runs[0]!;
  return {
    case: name,
    candidate,
    method,
    cache,
    run_count: runs.length,
    ratio_range: [low, high],
    ratio_spread: high / low,
    verdicts: verdicts.join(", "),
    agree: runs.length < 2 ? null : verdicts.length === 1 ? "yes" : "no",
  };
}

/** One table for each experiment that was repeated. */
export function listRepeatFigures(experiments: Summarised[]): FigureTable[] {
  const repeated = experiments.filter(({ plan }) => plan.repeat.count > 1);
  return [...Map.groupBy(repeated, ({ plan }) => plan.name)].map(([scope, runs]) => {
    const comparisons = runs.flatMap(({ summary }) => summary.comparisons);
    const groups = Map.groupBy(
      comparisons,
      (entry) => `${entry.case} ${entry.candidate} ${entry.method} ${entry.cache}`,
    );
    return { key: "repeats", scope, rows: [...groups.values()].map(compareRepeats) };
  });
}
