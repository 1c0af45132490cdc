/** Finds problems and solutions in files and directories, and matches them. */
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join, parse, relative, resolve, sep } from "node:path";
import { UserError } from "../support/errors.ts";
import { GPU_MODE } from "./formats/gpu-mode.ts";
import { KERNELBENCH } from "./formats/kernelbench.ts";
import { SOL_EXECBENCH } from "./formats/sol-execbench.ts";
import type { Problem, Solution } from "./problem.ts";

export interface Job {
  problem: Problem;
  solutions: Solution[];
}

export const FORMATS = [KERNELBENCH, GPU_MODE, SOL_EXECBENCH];
export const REFERENCE_SOLUTION: Solution = { name: "reference" };

const isDirectory = (path: string): boolean => statSync(path, { throwIfNoEntry: false })?.isDirectory() ?? false;

/** In natural order. It follows no link to a directory, so it meets no cycle. */
const listChildren = (directory: string): string[] =>
  readdirSync(directory, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith(".") && !["node_modules", "__pycache__"].includes(name))
    .filter((entry) => !entry.isSymbolicLink() || !isDirectory(join(directory, entry.name)))
    .map(({ name }) => join(directory, name))
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }));

const listFiles = (path: string): string[] => (isDirectory(path) ? listChildren(path).flatMap(listFiles) : [path]);

function assertExists(path: string): void {
  if (!existsSync(path)) throw new UserError(`${path}: no such file or directory.`);
}

function collectProblems(path: string): Omit<Problem, "id">[] {
  for (const format of FORMATS) {
    const problem = format.readProblem(path);
    if (problem) return [{ ...problem, format }];
  }
  return isDirectory(path) ? listChildren(path).flatMap(collectProblems) : [];
}

export function findProblems(path: string): Problem[] {
  assertExists(path);
  const root = resolve(path);
  const problems = collectProblems(root);
  if (problems.length === 0) {
    throw new UserError(
      `${path} holds no problem. Expected a Python file with Model, get_inputs and get_init_inputs (KernelBench), a directory with task.yml (GPU MODE), or one with definition.json (SOL-ExecBench).`,
    );
  }
  const getId = (problemPath: string) =>
    root.startsWith(problemPath) ? basename(problemPath) : relative(root, problemPath);
  return problems.map((problem) => ({ ...problem, id: getId(problem.path).replace(/\.py$/, "") }));
}

/** The first rule that selects any problem decides. */
function matchSolution(path: string, problems: Problem[]): Problem[] {
  const absolute = resolve(path);
  const stem = `${join(dirname(absolute), parse(absolute).name)}${sep}`;
  const eligible = problems.filter((problem) => problem.format.namesProblem(path, problem) !== false);
  const rules = [
    (problem: Problem) => stem.includes(`${sep}${problem.id}${sep}`),
    (problem: Problem) => problem.format.namesProblem(path, problem),
    (problem: Problem) => stem.includes(`${sep}${basename(problem.id)}${sep}`),
  ];
  return rules.map((rule) => eligible.filter(rule)).find(({ length }) => length > 0) ?? [];
}

export const readSolution = ({ format }: Problem, path: string): Solution => ({
  name: path,
  source: format.readSolution(path),
});

/** With no `solutionPaths`, each problem's reference is its solution. `unmatched` has the files that solve none. */
export function createJobs(problems: Problem[], solutionPaths: string[]): { jobs: Job[]; unmatched: string[] } {
  const defaults = solutionPaths.length === 0 ? [REFERENCE_SOLUTION] : [];
  const jobs = new Map(problems.map((problem) => [problem, { problem, solutions: [...defaults] }]));
  solutionPaths.forEach(assertExists);
  const unmatched: string[] = [];
  for (const path of new Set(solutionPaths.flatMap(listFiles))) {
    const isNamed = solutionPaths.includes(path);
    const formats = FORMATS.filter((format) => isNamed || format.isSolutionFile(path));
    const eligible = problems.filter(({ format }) => formats.includes(format));
    if (eligible.length === 0) continue;
    const isOnlyProblem =
      problems.length === 1 && (isNamed || eligible[0]!.format.namesProblem(path, eligible[0]!) !== false);
    const matches = isOnlyProblem ? problems : matchSolution(path, eligible);
    if (matches.length === 1) jobs.get(matches[0]!)!.solutions.push(readSolution(matches[0]!, path));
    else if (problems.length > 1) unmatched.push(path);
  }
  if (jobs.values().every(({ solutions }) => solutions.length === 0)) {
    throw new UserError(
      `no file in ${solutionPaths.join(", ")} is a solution of ${problems.length === 1 ? problems[0]!.id : "one of these problems"}. Name each solution after its problem, or put it in a directory of that name, such as ${problems[0]!.id}/.`,
    );
  }
  return { jobs: [...jobs.values()], unmatched };
}
