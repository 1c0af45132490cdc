/** The result of one solution, as results files and JSON lines hold it. docs/eval.md describes the fields. */
import { computeArmTimes } from "../analysis/comparison.ts";
import { getBatchSamples } from "../analysis/summarise.ts";
import { getTimedBatches, type Records } from "../format/records.ts";
import type { Cause } from "../format/schema/results.ts";
import type { Summary } from "../format/schema/summary.ts";
import { combineVerdicts, type OverallVerdict } from "../stats/verdict.ts";

export type FormatName = "kernelbench" | "gpu-mode" | "sol-execbench";

/** The benchmark's own check of one case. Only SOL-ExecBench has the figures. */
export interface BenchmarkCheck {
  passed: boolean;
  message?: string;
  /** Set if the solution raised or ended its process, so that no output was compared. */
  fault?: Cause;
  max_absolute_error?: number;
  max_relative_error?: number;
  has_nan?: boolean;
  has_inf?: boolean;
}

export interface Outcome {
  status: "passed" | "failed" | "unavailable";
  /** An arm's cause, or one of the four that docs/eval.md adds for `unavailable`. */
  cause: Cause | "problem" | "zero-reference" | "harness" | "evidence" | null;
  reason: string | null;
}

export interface CaseEvaluation extends Outcome {
  name: string;
  benchmark_check: BenchmarkCheck | null;
  verdict: OverallVerdict | null;
  /** Of a call with a cold cache, which is what the benchmarks time. `block_us` has the solution's time in each block. */
  times: { method: string; reference_us: number; solution_us: number; block_us: number[] } | null;
}

export interface Evaluation extends Outcome {
  format: FormatName;
  problem: string;
  solution: string;
  /** Null if the check did not run. */
  benchmark_passed: boolean | null;
  benchmark_reason: string | null;
  benchmark_accepts_zeros: boolean | null;
  verdict: OverallVerdict;
  /** Of the worst case and cache state. */
  speedup: number | null;
  speedup_interval: number[] | null;
  cases: CaseEvaluation[];
  device: string | null;
  packet: string | null;
  packet_error: string | null;
  log: string | null;
}

export type EvaluationKey = Pick<Evaluation, "format" | "problem" | "solution">;

const PASSED: Outcome = { status: "passed", cause: null, reason: null };

/** For a solution that reached no measurement. */
export function createUnmeasuredEvaluation(
  key: EvaluationKey,
  outcome: Outcome & { status: OverallVerdict },
): Evaluation {
  const hasFailed = outcome.status === "failed";
  return {
    ...key,
    ...outcome,
    benchmark_passed: hasFailed ? false : null,
    benchmark_reason: hasFailed ? outcome.reason : null,
    benchmark_accepts_zeros: null,
    verdict: outcome.status,
    ...{ speedup: null, speedup_interval: null, cases: [], device: null },
    ...{ packet: null, packet_error: null, log: null },
  };
}

function getOutcome({ arms }: Records["results"][number], arm: string): Outcome {
  const { status, cause = null, reason = null } = arms.find((result) => result.arm === arm)!;
  if (status === "measured") return PASSED;
  if (cause !== "no-control")
    return { status, cause, reason: reason?.replace("protocol.timeout_s", "--timeout") ?? null };
  return { status, cause: "problem", reason: `the reference failed (${arms[0]!.cause}): ${arms[0]!.reason}` };
}

/** `checks` has the benchmark's check of each case that it ran on. */
export function createEvaluation(
  key: EvaluationKey,
  records: Records & { summary: Summary },
  arm: string,
  checks: Map<string, BenchmarkCheck>,
): Evaluation {
  const comparisons = records.summary.comparisons.filter(({ candidate }) => candidate === arm);
  const coldBatches = getTimedBatches(records).filter(({ batch }) => batch.cache === "cold");
  const cases = records.results.map((caseResult): CaseEvaluation => {
    const name = caseResult.case;
    const cold = comparisons.find((comparison) => comparison.case === name && comparison.cache === "cold");
    const batch = coldBatches.find(({ benchmarkCase }) => benchmarkCase.name === name);
    const listBlockTimes = () =>
      computeArmTimes(getBatchSamples(records, batch!), batch!.measurementsByArm.get(arm)!).block_ns;
    return {
      name,
      ...getOutcome(caseResult, arm),
      benchmark_check: checks.get(name) ?? null,
      verdict: cold?.overall_verdict ?? null,
      times: cold
        ? {
            method: cold.method,
            reference_us: cold.control_us,
            solution_us: cold.candidate_us,
            block_us: Array.from(listBlockTimes(), (time_ns) => time_ns / 1000),
          }
        : null,
    };
  });

  const locateReason = (name: string, reason: string) => (cases.length > 1 ? `${name}: ${reason}` : reason);
  const stopped = cases.find(({ status }) => status === "failed") ?? cases.find(({ status }) => status !== "passed");
  const rejected = cases.find(({ benchmark_check }) => benchmark_check?.passed === false);
  const [worst] = stopped ? [] : comparisons.toSorted((a, b) => a.speedup - b.speedup);
  const verdicts = cases.flatMap(({ verdict }) => verdict ?? []);
  return {
    ...key,
    ...(stopped
      ? { status: stopped.status, cause: stopped.cause, reason: locateReason(stopped.name, stopped.reason!) }
      : PASSED),
    benchmark_passed: rejected ? false : checks.size === cases.length || null,
    benchmark_reason: rejected ? locateReason(rejected.name, rejected.benchmark_check!.message!) : null,
    benchmark_accepts_zeros: null,
    verdict: stopped ? (stopped.status as OverallVerdict) : worst ? combineVerdicts(verdicts) : "unavailable",
    speedup: worst?.speedup ?? null,
    speedup_interval: worst?.speedup_interval ?? null,
    cases,
    device: records.summary.device,
    ...{ packet: null, packet_error: null, log: null },
  };
}

/** Of a solution that passed aba's checks in every case. Any other's times count for nothing. */
export function computeTimeStatistics({ status }: Evaluation, { times }: Pick<CaseEvaluation, "times">) {
  if (status !== "passed" || !times) return undefined;
  const { block_us } = times;
  const count = block_us.length;
  const mean_us = block_us.reduce((sum, time_us) => sum + time_us, 0) / count;
  const squares = block_us.reduce((sum, time_us) => sum + (time_us - mean_us) ** 2, 0);
  const std_us = Math.sqrt(squares / Math.max(count - 1, 1));
  return { count, mean_us, std_us, min_us: Math.min(...block_us), max_us: Math.max(...block_us) };
}
