/** Every figure of an experiment, from its raw records. */
import { getTimedBatches, type Records, type TimedBatch } from "../format/records.ts";
import type { Hypothesis, Plan } from "../format/schema/plan.ts";
import type { Results } from "../format/schema/results.ts";
import type { Comparison, Summary } from "../format/schema/summary.ts";
import { computeMedian } from "../stats/statistics.ts";
import { combineVerdicts } from "../stats/verdict.ts";
import { type BatchSamples, compareArms, computeArmTimes, createBatchSamples, listServedCaches } from "./comparison.ts";
import { computePowerFigures } from "./power.ts";

export function getBatchSamples(
  { plan, environment, samples }: Records,
  { method, measurementsByArm }: TimedBatch,
): BatchSamples {
  return createBatchSamples(plan, environment.device, method, { spans: samples, measurementsByArm });
}

/** The overall verdicts are placeholders until `setOverallVerdicts`. */
function summariseBatch(
  records: Records,
  timed: TimedBatch,
  roles: Map<string, string>,
): Pick<Summary, "comparisons" | "references"> {
  const { plan, samples } = records;
  const { benchmarkCase, caseResult, batch, method, measured, measurementsByArm } = timed;
  if (measured.some(({ arm }) => !measurementsByArm.has(arm)))
    throw new Error(`a measured arm of ${benchmarkCase.name} has no measurements`);
  const batchSamples = getBatchSamples(records, timed);
  const summary: ReturnType<typeof summariseBatch> = { comparisons: [], references: [] };
  for (const cache of listServedCaches(batch, caseResult.batches)) {
    const key = { case: benchmarkCase.name, method, cache };
    for (const { arm } of measured) {
      if (roles.get(arm) === "reference") {
        const { block_ns } = computeArmTimes(batchSamples, measurementsByArm.get(arm)!);
        summary.references.push({ ...key, arm, time_us: computeMedian(block_ns) / 1000 });
      }
      if (roles.get(arm) !== "candidate") continue;
      const figures = compareArms(plan, batchSamples, arm);
      const comparison: Comparison = {
        ...key,
        control: plan.arms[0]!.name,
        candidate: arm,
        ...figures,
        speedup: 1 / figures.ratio,
        speedup_interval: figures.interval && [1 / figures.interval[1]!, 1 / figures.interval[0]!],
        overall_verdict: figures.verdict,
        power_mode: plan.protocol.power_mode ?? null,
      };
      if (method !== batch.method) comparison.fallback_from = batch.method;
      if (cache !== batch.cache && batch.cache !== "unknown") comparison.served_by = batch.cache;
      summary.comparisons.push(Object.assign(comparison, computePowerFigures(samples, timed, comparison)));
    }
  }
  return summary;
}

function setOverallVerdicts(comparisons: Comparison[], unmeasured: Summary["unmeasured"]): void {
  const incomplete = new Set(unmeasured.map((entry) => `${entry.case} ${entry.arm}`));
  for (const [key, group] of Map.groupBy(comparisons, (entry) => `${entry.case} ${entry.candidate}`)) {
    const verdicts = group.map(({ verdict }) => verdict);
    const overall = combineVerdicts(incomplete.has(key) ? [...verdicts, "unavailable"] : verdicts);
    for (const comparison of group) comparison.overall_verdict = overall;
  }
}

/** Throws where the measurements cannot be paired by block. */
export function summariseExperiment(records: Records, batches = getTimedBatches(records)): Summary {
  const { plan, environment, results } = records;
  const roles = new Map(plan.arms.map(({ name, role }) => [name, role]));
  const batchSummaries = batches.map((timed) => summariseBatch(records, timed, roles));
  const comparisons = batchSummaries.flatMap((summary) => summary.comparisons);
  const unmeasured = [...listUnmeasured(results), ...listOmitted(plan)];
  setOverallVerdicts(comparisons, unmeasured);

  // A shard evaluates only the hypotheses of its own cases.
  const isInOtherShard = (name: string) =>
    plan.shard.cases?.includes(name) && !plan.cases.some((benchmarkCase) => benchmarkCase.name === name);
  return {
    name: plan.name,
    origin: plan.origin,
    device: environment.device?.name ?? environment.imported?.device ?? "unknown",
    comparisons,
    references: batchSummaries.flatMap((summary) => summary.references),
    unmeasured,
    hypotheses: plan.hypotheses
      .filter((hypothesis) => !isInOtherShard(hypothesis.case))
      .map((hypothesis) => evaluateHypothesis(hypothesis, comparisons)),
  };
}

const listUnmeasured = (results: Results): Summary["unmeasured"] =>
  results.flatMap((caseResult) =>
    caseResult.arms.flatMap(({ arm, status, cause, reason }) => {
      const key = { case: caseResult.case, arm };
      if (status !== "measured") return [{ ...key, status, reason: reason ?? cause ?? "" }];
      return caseResult.batches
        .filter(({ timed_as, served_by }) => timed_as === null && !served_by)
        .map((batch) => ({
          ...key,
          status: "unavailable",
          reason: `${batch.method}, ${batch.cache}: ${batch.reason}`,
        }));
    }),
  );

/** Of a sharded run, the first shard lists them. */
const listOmitted = ({ omitted_cases = [], arms, shard }: Plan): Summary["unmeasured"] =>
  (shard.index === 1 ? omitted_cases : []).flatMap((name) =>
    arms
      .filter(({ role }) => role === "candidate")
      .map((arm) => ({
        case: name,
        arm: arm.name,
        status: "unavailable" as const,
        reason: "the case was not selected with --case",
      })),
  );

/** A comparison that drifted supports no hypothesis, whatever its interval. */
function evaluateHypothesis(hypothesis: Hypothesis, comparisons: Comparison[]): Summary["hypotheses"][number] {
  const { statement, method, cache } = hypothesis;
  const matching = comparisons.filter(
    (comparison) => comparison.case === hypothesis.case && comparison.method === method && comparison.cache === cache,
  );
  const named = hypothesis.candidates.map((name) => matching.find(({ candidate }) => candidate === name));
  if (!named.every((comparison) => comparison?.interval)) return { statement, speedup: null, met: false };
  const speedup = named.reduce(
    (minimum, comparison) => Math.min(minimum, 1 / comparison!.interval![1]!),
    Number.POSITIVE_INFINITY,
  );
  return {
    statement,
    speedup,
    met: speedup >= hypothesis.speedup && named.every((comparison) => comparison!.verdict !== "drifted"),
  };
}

/** An experiment's records with the summary that follows from them. */
export interface Summarised extends Pick<Records, "plan" | "environment" | "results" | "search"> {
  summary: Summary;
}

export const isSummarised = <T extends { summary: Summary | null }>(
  experiment: T,
): experiment is T & { summary: Summary } => experiment.summary !== null;
