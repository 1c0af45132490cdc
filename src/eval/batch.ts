/** Evaluates a list of jobs into one output directory, in which finished results are kept and shards meet. */
import { join } from "node:path";
import { readRecord } from "../build/cache.ts";
import { computeJsonDigest } from "../format/digest.ts";
import { formatJson, writeAtomically } from "../support/run-directory.ts";
import { FORMATS, type Job } from "./discovery.ts";
import type { Evaluator } from "./evaluator.ts";
import type { Problem, Solution } from "./problem.ts";
import type { Evaluation } from "./result.ts";
import type { EvaluationSettings } from "./staging.ts";
import { type EvaluationSummary, summariseEvaluations } from "./summary.ts";

export interface BatchOptions {
  outputDirectory: string;
  settings: EvaluationSettings;
  shard?: { index: number; count: number };
  /** Called only if a solution has no result yet, so joining finished shards needs no GPU. */
  openEvaluator(): Promise<Evaluator>;
  onResult(evaluation: Evaluation): void;
}

export const selectShard = (jobs: Job[], shard: BatchOptions["shard"]): Job[] =>
  jobs.filter((_, index) => !shard || index % shard.count === shard.index - 1);

/** A result is reused only for the same sources and settings. */
function getResultPath(
  { outputDirectory, settings }: BatchOptions,
  { id, files }: Problem,
  solution: Solution,
): string {
  return join(
    outputDirectory,
    "results",
    `${computeJsonDigest([id, [...files], solution, settings]).slice(0, 24)}.json`,
  );
}

/** A shard writes only its results. A later run with no shard writes the summary and the benchmark's own files. */
export async function evaluateBatch(allJobs: Job[], options: BatchOptions): Promise<EvaluationSummary> {
  const { outputDirectory, settings, shard, onResult } = options;
  const jobs = selectShard(allJobs, shard);
  const readResult = (problem: Problem, solution: Solution) =>
    readRecord<Evaluation>(getResultPath(options, problem, solution));
  const results = new Map(jobs.map(({ problem }) => [problem, new Map<Solution, Evaluation>()]));
  const addResult = (problem: Problem, solution: Solution, evaluation: Evaluation | null) => {
    if (!evaluation) return;
    results.get(problem)!.set(solution, evaluation);
    onResult(evaluation);
  };
  for (const { problem, solutions } of jobs)
    for (const solution of solutions) addResult(problem, solution, readResult(problem, solution));

  let evaluator: Promise<Evaluator> | undefined;
  const evaluateRemaining = async ({ problem, solutions: all }: Job) => {
    const solutions = all.filter((solution) => !results.get(problem)!.has(solution));
    if (solutions.length === 0) return;
    evaluator ??= options.openEvaluator();
    await (await evaluator).evaluateJob({ problem, solutions }, settings, (solution, evaluation) => {
      writeAtomically(getResultPath(options, problem, solution), formatJson(evaluation));
      addResult(problem, solution, evaluation);
    });
  };
  await Promise.all(jobs.map(evaluateRemaining));

  const problems = jobs.map(({ problem, solutions }) => ({
    problem,
    evaluations: solutions.map((solution) => results.get(problem)!.get(solution)!),
  }));
  const summary = summariseEvaluations(problems);
  if (shard && shard.count > 1) return summary;
  writeAtomically(join(outputDirectory, "summary.json"), formatJson(summary));
  for (const format of FORMATS) {
    const members = problems.filter(({ problem, evaluations }) => problem.format === format && evaluations.length > 0);
    for (const [path, content] of members.length > 0 ? format.formatResults(members) : [])
      writeAtomically(join(outputDirectory, format.name, path), content);
  }
  return summary;
}
