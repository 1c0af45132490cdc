/** GPU MODE: a problem is a directory with a task.yml. */
import { readFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { parse } from "yaml";
import { UserError } from "../../support/errors.ts";
import { isFile } from "../../support/files.ts";
import { type Format, type Problem, type ProblemCase, toFileName, toParams } from "../problem.ts";
import { computeTimeStatistics, type Evaluation } from "../result.ts";

interface Task {
  files?: { name: string; source: string }[];
  tests?: object[];
  benchmarks?: object[];
  lang?: string;
  multi_gpu?: boolean;
}

const TASK_FILE = "task.yml";
const REFERENCE_FILE = "reference.py";
const REFERENCE_NAMES = ["generate_input", "ref_kernel", "check_implementation"];
const PROBLEM_FILE_NAME = /^(reference|task|utils|template|eval\w*)\.py$/;

function readTask(path: string): Task {
  try {
    return Object(parse(readFileSync(path, "utf8")));
  } catch (error) {
    throw new UserError(`${path} is not valid YAML: ${(error as Error).message}`);
  }
}

function findUnsupportedFeature(task: Task, reference: string): string | undefined {
  if (task.multi_gpu) return "it needs several GPUs";
  if ((task.lang ?? "py") !== "py") return `its lang is ${task.lang}, and only py is supported`;
  const missing = REFERENCE_NAMES.filter((name) => !new RegExp(`\\b${name}\\b`).test(reference));
  if (missing.length > 0) return `it has an interface of its own: ${REFERENCE_FILE} lacks ${missing.join(", ")}`;
  return task.benchmarks?.length ? undefined : `${TASK_FILE} lists no benchmarks`;
}

const listCases = (kind: "test" | "benchmark", definitions: object[] = []): ProblemCase[] =>
  definitions.map((definition, index) => ({
    name: `${kind}.${index}`,
    params: toParams(definition),
    definition,
    isTimed: kind === "benchmark",
  }));

function formatCase({ name, definition, isTimed }: ProblemCase, evaluation: Evaluation): string[] {
  const result = evaluation.cases.find((item) => item.name === name);
  const statistics = result && computeTimeStatistics(evaluation, result);
  const spec = Object.entries(definition).map(([key, value]) => `${key}: ${value}`);
  const passed = result?.benchmark_check?.passed && (!isTimed || statistics);
  let fields: object = { status: "pass" };
  if (!passed) {
    fields = { status: "fail", error: result?.benchmark_check?.message ?? `aba: ${evaluation.reason}` };
  } else if (statistics) {
    const { count, mean_us, std_us, min_us, max_us } = statistics;
    const times_us = { mean: mean_us, std: std_us, err: std_us / Math.sqrt(count), best: min_us, worst: max_us };
    const times_ns = Object.entries(times_us).map(([key, time_us]) => [key, 1000 * time_us]);
    fields = { runs: count, ...Object.fromEntries(times_ns) };
  }
  return Object.entries({ spec: spec.join("; "), ...fields }).map(([key, value]) => `${name}.${key}: ${value}`);
}

function formatLog({ cases }: Problem, evaluation: Evaluation): string {
  const lines = (["test", "benchmark"] as const).flatMap((kind) => {
    const members = cases.filter(({ isTimed }) => isTimed === (kind === "benchmark"));
    return [`${kind}-count: ${members.length}`, ...members.flatMap((member) => formatCase(member, evaluation))];
  });
  lines.push(`aba.status: ${evaluation.status}`, `aba.verdict: ${evaluation.verdict}`);
  lines.push(`check: ${evaluation.benchmark_passed ? "pass" : "fail"}`);
  // A solution's message must not start a line of its own.
  return lines.map((line) => `${line.replace(/\s+/g, " ")}\n`).join("");
}

export const GPU_MODE: Format = {
  name: "gpu-mode",
  trialCount: 1,
  usesStressSets: false,
  entries: { reference: "ref_kernel", solution: "custom_kernel" },
  solutionFileName: "submission.py",

  readProblem(path) {
    const directory = basename(path) === TASK_FILE ? dirname(path) : path;
    const taskPath = join(directory, TASK_FILE);
    if (!isFile(taskPath)) return undefined;
    const task = readTask(taskPath);
    const files = new Map([[REFERENCE_FILE, ""]]).set(TASK_FILE, readFileSync(taskPath, "utf8"));
    for (const { name, source } of task.files ?? []) {
      if (source === "@SUBMISSION@" || name === "eval.py") continue;
      if (!isFile(resolve(directory, source)))
        throw new UserError(`${taskPath} lists ${source}, which does not exist. Copy the problem with its parent.`);
      files.set(basename(name), readFileSync(resolve(directory, source), "utf8"));
    }
    return {
      ...{ path: directory, name: basename(directory), files },
      cases: [...listCases("test", task.tests), ...listCases("benchmark", task.benchmarks)],
      unsupported: findUnsupportedFeature(task, files.get(REFERENCE_FILE)!),
    };
  },
  isSolutionFile: (path) => path.endsWith(".py") && !PROBLEM_FILE_NAME.test(basename(path)),
  readSolution: (path) => readFileSync(path, "utf8"),
  namesProblem: () => undefined,
  formatResults: (problems) =>
    new Map(
      problems.flatMap(({ problem, evaluations }) =>
        evaluations.map((evaluation) => [
          `${toFileName(problem.id)}/${toFileName(evaluation.solution)}.txt`,
          formatLog(problem, evaluation),
        ]),
      ),
    ),
};
