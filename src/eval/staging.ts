/** Copies a problem and its solutions into one directory, which is the project root of their plan. */
import { join } from "node:path";
import { writeAtomically } from "../support/run-directory.ts";
import { type Problem, type Solution, toFileName } from "./problem.ts";

export const PRECISIONS = ["fp32", "fp16", "bf16"] as const;
export const BASELINES = ["eager", "compiled"] as const;

/** Whatever can change a result. */
export interface EvaluationSettings {
  /** Of KernelBench's models and inputs. */
  precision: (typeof PRECISIONS)[number];
  baseline: (typeof BASELINES)[number];
  threshold: number;
  stress: boolean;
  /** For one request to a solution's process. */
  timeout_s: number;
}

export const DEFAULT_SETTINGS: EvaluationSettings = {
  precision: "fp32",
  baseline: "eager",
  // Each process allocates its own weights and outputs, whose addresses no block redraws. That alone can move a time by 1%.
  threshold: 0.02,
  stress: true,
  timeout_s: 120,
};

/** For python/aba/_eval/formats.py. */
export interface ProblemDescription {
  format: string;
  path: string;
  settings: object;
}

export interface StagedProblem {
  problem: Problem;
  settings: EvaluationSettings;
  root: string;
  /** By path below `root`. The first has the reference. */
  files: Map<string, string>;
  description: ProblemDescription;
}

export interface StagedSolution {
  solution: Solution;
  arm: string;
  /** Below the problem's `root`. */
  path: string;
  entry: string;
  /** The problem, as this solution's processes open it. */
  description: ProblemDescription;
}

export function stageProblem(root: string, problem: Problem, settings: EvaluationSettings): StagedProblem {
  const files = new Map([...problem.files].map(([name, content]) => [`problem/${name}`, content]));
  for (const [path, content] of files) writeAtomically(join(root, path), content);
  const description = {
    format: problem.format.name,
    path: join(root, [...files.keys()][0]!),
    settings: { precision: settings.precision, directory: problem.path },
  };
  return { problem, settings, root, files, description };
}

export function stageSolution(staged: StagedProblem, solution: Solution, index: number): StagedSolution {
  const { problem, root, files, description } = staged;
  const { entries, solutionFileName } = problem.format;
  const label = toFileName(solution.name.replace(/^.*\/|\.(py|json)$/g, ""));
  const arm = `${index + 1}-${label}`;
  const isReference = solution.source === undefined;
  const path = `solutions/${arm}/${isReference ? "reference.py" : solutionFileName}`;
  writeAtomically(join(root, path), solution.source ?? [...files.values()][0]!);
  const entry = isReference ? entries.reference : entries.solution;
  return { solution, arm, path, entry, description: { ...description, settings: { ...description.settings, entry } } };
}
