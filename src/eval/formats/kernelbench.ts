/** KernelBench: a problem is one Python file. */
import { readFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { isFile } from "../../support/files.ts";
import { type EvaluatedProblem, type Format, type Problem, toFileName } from "../problem.ts";
import { computeTimeStatistics, type Evaluation } from "../result.ts";

/** As KernelBench names the solutions that it generates. */
const SAMPLE_NAME = /^level_(\d+)_problem_(\d+)_sample_(\d+)/;
const PROBLEM_DEFINITIONS = [/^class Model\b/m, /^def get_inputs\b/m, /^def get_init_inputs\b/m];

const isProblemSource = (source: string): boolean =>
  PROBLEM_DEFINITIONS.every((pattern) => pattern.test(source)) && !/^(class )?ModelNew\b/m.test(source);

const getProblemNumber = ({ name }: Problem): string | undefined => /^(\d+)_/.exec(name)?.[1];
const getLevelName = ({ path }: Problem): string => basename(dirname(path));

function formatSample(evaluation: Evaluation, index: number) {
  const { solution, status, cause, reason, verdict, speedup, packet, device } = evaluation;
  const [onlyCase] = evaluation.cases;
  const statistics = onlyCase && computeTimeStatistics(evaluation, onlyCase);
  return {
    sample_id: Number(SAMPLE_NAME.exec(basename(solution))?.[3] ?? index),
    compiled: cause !== "build",
    correctness: evaluation.benchmark_passed === true,
    metadata: {
      hardware: device,
      correctness_issue: evaluation.benchmark_reason ?? undefined,
      aba: { solution, status, cause, reason, verdict, speedup, packet },
    },
    runtime: statistics ? statistics.mean_us / 1000 : -1,
    runtime_stats: statistics
      ? {
          mean: statistics.mean_us / 1000,
          std: statistics.std_us / 1000,
          min: statistics.min_us / 1000,
          max: statistics.max_us / 1000,
          num_trials: statistics.count,
          hardware: device,
        }
      : {},
  };
}

function formatLevel(problems: EvaluatedProblem[]): string {
  const entries = problems.map(({ problem, evaluations }) => [
    getProblemNumber(problem) ?? problem.name,
    evaluations.map(formatSample),
  ]);
  return `${JSON.stringify(Object.fromEntries(entries), null, 4)}\n`;
}

export const KERNELBENCH: Format = {
  name: "kernelbench",
  trialCount: 5,
  usesStressSets: true,
  entries: { reference: "Model", solution: "ModelNew" },
  solutionFileName: "model_new.py",

  readProblem(path) {
    const source = path.endsWith(".py") && isFile(path) ? readFileSync(path, "utf8") : "";
    if (!isProblemSource(source)) return undefined;
    const cases = [{ name: "default", params: {}, definition: {}, isTimed: true }];
    return { path, name: basename(path, ".py"), files: new Map([["model.py", source]]), cases };
  },
  isSolutionFile: (path) => path.endsWith(".py") && !isProblemSource(readFileSync(path, "utf8")),
  readSolution: (path) => readFileSync(path, "utf8"),
  namesProblem(path, problem) {
    const [, level, number] = SAMPLE_NAME.exec(basename(path)) ?? [];
    const [problemNumber, problemLevel] = [getProblemNumber(problem), /^level(\d+)$/.exec(getLevelName(problem))?.[1]];
    return number && problemNumber ? number === problemNumber && level === (problemLevel ?? level) : undefined;
  },
  // Problem numbers repeat in each level.
  formatResults: (problems) =>
    new Map(
      [...Map.groupBy(problems, ({ problem }) => toFileName(getLevelName(problem)))].map(([level, members]) => [
        `${level}/eval_results.json`,
        formatLevel(members),
      ]),
    ),
};
