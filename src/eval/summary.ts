/** The shares of problems that are solved, and the lines that the command prints. */
import { formatCount, formatRatio, toPrintable, truncateText } from "../render/text.ts";
import type { DryRunResult } from "./dry-run.ts";
import type { EvaluatedProblem } from "./problem.ts";
import type { Evaluation } from "./result.ts";

const MAX_REASON_LENGTH = 240;

export type EvaluationSummary = ReturnType<typeof summariseEvaluations>;

/** A problem counts if any of its solutions does. One that has no solution, or is unavailable, is not solved. */
export function summariseEvaluations(problems: EvaluatedProblem[]) {
  const countProblems = (predicate: (evaluation: Evaluation) => boolean) => {
    const count = problems.filter(({ evaluations }) => evaluations.some(predicate)).length;
    return { count, share: count / problems.length };
  };
  const listProblems = (predicate: (evaluations: Evaluation[]) => boolean) =>
    problems.filter(({ evaluations }) => predicate(evaluations)).map(({ problem }) => problem.id);
  return {
    problem_count: problems.length,
    benchmark_passed: countProblems(({ benchmark_passed }) => benchmark_passed === true),
    solved: countProblems(({ status }) => status === "passed"),
    solved_faster: countProblems(({ verdict }) => verdict === "faster"),
    without_solution: listProblems(({ length }) => length === 0),
    unavailable: listProblems((all) => all.length > 0 && all.every(({ status }) => status === "unavailable")),
    accepting_zeros: listProblems((all) => all.some(({ benchmark_accepts_zeros }) => benchmark_accepts_zeros)),
    results: problems.flatMap(({ evaluations }) => evaluations),
  };
}

const formatReason = (reason: string): string =>
  toPrintable(truncateText(reason.replace(/\s+/g, " "), MAX_REASON_LENGTH));

export function formatEvaluation(evaluation: Evaluation): string {
  const { problem, solution, benchmark_passed, benchmark_reason, status, cause, reason, verdict, speedup } = evaluation;
  const benchmarkStatus = benchmark_passed === null ? "not run" : benchmark_passed ? "passed" : "failed";
  const outcome = speedup === null ? (cause ?? verdict) : `${verdict}, ${formatRatio(speedup)}×`;
  const details = [
    benchmark_reason !== reason && benchmark_reason && `benchmark: ${benchmark_reason}`,
    evaluation.benchmark_accepts_zeros && "benchmark: its own check of this problem accepts all zeros",
    reason && `aba: ${reason}`,
    evaluation.packet_error !== reason && evaluation.packet_error && `no packet: ${evaluation.packet_error}`,
  ];
  const title = `${toPrintable(`${problem}  ${solution}`)}  benchmark: ${benchmarkStatus}  aba: ${status} (${outcome})`;
  return [title, ...details.flatMap((detail) => (detail ? `    ${formatReason(detail)}` : []))].join("\n");
}

export function formatSummary(summary: EvaluationSummary): string {
  const formatShare = (label: string, { count, share }: { count: number; share: number }) =>
    `  ${label.padEnd(30)}${count} (${Math.round(100 * share)}%)`;
  const formatOthers = (label: string, { length }: string[]) => (length > 0 ? [`  ${label.padEnd(30)}${length}`] : []);
  return [
    `${formatCount(summary.problem_count, "problem")}, ${formatCount(summary.results.length, "solution")}`,
    formatShare("passed the benchmark's check", summary.benchmark_passed),
    formatShare("solved", summary.solved),
    formatShare("solved faster", summary.solved_faster),
    ...formatOthers("unavailable", summary.unavailable),
    ...formatOthers("without a solution", summary.without_solution),
    ...formatOthers("own check accepts zeros", summary.accepting_zeros),
  ].join("\n");
}

export function formatDryRun(results: DryRunResult[]): string {
  const lines = results.map(({ format, problem, status, reason, case_count, tensor_bytes, solutions }) => {
    const size = tensor_bytes === null ? [] : [`${Math.ceil(tensor_bytes / 2 ** 20)} MiB`];
    const counts = [format, formatCount(case_count, "case"), ...size, formatCount(solutions.length, "solution")];
    return `${toPrintable(problem)}  ${status}  (${counts.join(", ")})${reason ? `: ${formatReason(reason)}` : ""}`;
  });
  const totals = [...Map.groupBy(results, ({ status }) => status)].map(([status, { length }]) => `${length} ${status}`);
  return [...lines, `${formatCount(results.length, "problem")}: ${totals.join(", ")}`].join("\n");
}
