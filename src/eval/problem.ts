/** A benchmark's problem and its solutions, and what the adapter of a format provides. */
import type { Params } from "../format/schema/common.ts";
import type { Evaluation, FormatName } from "./result.ts";

export interface ProblemCase {
  name: string;
  params: Params;
  /** In the format's own terms, for its adapter in python/aba/_eval. */
  definition: object;
  isTimed: boolean;
}

export interface Problem {
  format: Format;
  /** Unique among the problems of one command, such as `level1/19_ReLU`. */
  id: string;
  /** Absolute: its file or its directory. */
  path: string;
  /** What a solution's file may call it. */
  name: string;
  /** By name. Python imports the first. */
  files: Map<string, string>;
  cases: ProblemCase[];
  /** The reason that it cannot be run. */
  unsupported?: string;
}

export interface Solution {
  /** Its path as it was given, or the name that a job gave it. */
  name: string;
  /** Absent for the problem's reference, evaluated against itself. */
  source?: string;
}

export interface EvaluatedProblem {
  problem: Problem;
  evaluations: Evaluation[];
}

export interface Format {
  name: FormatName;
  /** How many draws of each case's inputs its own check uses. */
  trialCount: number;
  /** False where a problem states its inputs' distribution, on which a solution may then rely. */
  usesStressSets: boolean;
  /** What Python calls in the reference's file, and in a solution's. */
  entries: { reference: string; solution: string };
  solutionFileName: string;
  /** Undefined unless `path`, a file or a directory, is a problem of this format. */
  readProblem(path: string): Omit<Problem, "format" | "id"> | undefined;
  /** Whether a file that was found in a directory may be a solution. */
  isSolutionFile(path: string): boolean;
  readSolution(path: string): string;
  /** Whether the solution's file says that it solves this problem. Undefined if it names none. */
  namesProblem(path: string, problem: Problem): boolean | undefined;
  /** The benchmark's own result files, by path. */
  formatResults(problems: EvaluatedProblem[]): Map<string, string>;
}

/** A case's parameters as a plan holds them. Its seed is drawn for each run. */
export const toParams = (values: object): Params =>
  Object.fromEntries(
    Object.entries(values)
      .filter(([name]) => name !== "seed")
      .map(([name, value]) => [name, typeof value === "number" ? value : String(value)]),
  );

/** One segment of a path. */
export const toFileName = (label: string): string =>
  label
    .replace(/[^\w.=+-]+/g, "-")
    .replace(/^[^A-Za-z0-9_]+/, "")
    .slice(-80)
    .replace(/^\W+/, "") || "unnamed";
