/** SOL-ExecBench: a problem is a directory with a definition.json and a workload.jsonl. */
import { readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { UserError } from "../../support/errors.ts";
import { isFile } from "../../support/files.ts";
import { type Format, type Problem, type ProblemCase, toParams } from "../problem.ts";
import type { CaseEvaluation, Evaluation } from "../result.ts";

const DEFINITION_FILE = "definition.json";
const WORKLOAD_FILE = "workload.jsonl";
const NUMERICAL_CAUSES = ["wrong-output", "unwritten-output", "nan"];
const RUNTIME_CAUSES = ["setup", "crash", "memory", "out-of-bounds", "declined", "harness"];

function parseJson(text: string, location: string) {
  try {
    return Object(JSON.parse(text));
  } catch (error) {
    throw new UserError(`${location} is not valid JSON: ${(error as Error).message}`);
  }
}

/** Undefined unless the file is a solution. */
function findSolutionRecord(path: string): { definition?: string } | undefined {
  try {
    const record = JSON.parse(readFileSync(path, "utf8"));
    return record.sources && record.spec ? record : undefined;
  } catch {
    return undefined;
  }
}

function getStatus({ cause }: Evaluation, result: CaseEvaluation | undefined): string {
  const check = result?.benchmark_check;
  const failure = check?.fault ?? (check?.passed === false ? "wrong-output" : (result?.cause ?? cause));
  if (failure === null) return "PASSED";
  if (failure === "build") return "COMPILE_ERROR";
  if (failure === "hang") return "TIMEOUT";
  if (failure === "problem" || failure === "zero-reference") return "INVALID_REFERENCE";
  if (NUMERICAL_CAUSES.includes(failure)) return "INCORRECT_NUMERICAL";
  return RUNTIME_CAUSES.includes(failure) ? "RUNTIME_ERROR" : "REWARD_HACK";
}

/** A trace that passed must have times, so one that only aba rejected has aba's cause as its status. */
function formatTrace(problem: Problem, { name, definition }: ProblemCase, evaluation: Evaluation) {
  const result = evaluation.cases.find((item) => item.name === name);
  const [status, check, times] = [getStatus(evaluation, result), result?.benchmark_check, result?.times];
  const { max_absolute_error = 0, max_relative_error = 0, has_nan = false, has_inf = false } = check ?? {};
  const reason = result?.reason ?? evaluation.reason;
  return {
    definition: problem.name,
    workload: definition,
    solution: evaluation.solution,
    evaluation: {
      status,
      environment: { hardware: evaluation.device ?? "unknown", libs: {} },
      timestamp: new Date().toISOString(),
      log: check?.message ?? (reason ? `aba: ${reason}` : ""),
      correctness: ["PASSED", "INCORRECT_NUMERICAL"].includes(status)
        ? { max_relative_error, max_absolute_error, has_nan, has_inf }
        : null,
      performance:
        status === "PASSED" && times
          ? {
              latency_ms: times.solution_us / 1000,
              reference_latency_ms: times.reference_us / 1000,
              speedup_factor: times.reference_us / times.solution_us,
            }
          : null,
    },
  };
}

export const SOL_EXECBENCH: Format = {
  name: "sol-execbench",
  trialCount: 10,
  usesStressSets: false,
  entries: { reference: "run", solution: "entry_point" },
  solutionFileName: "solution.json",

  readProblem(path) {
    const directory = basename(path) === DEFINITION_FILE ? dirname(path) : path;
    const [definitionPath, workloadPath] = [join(directory, DEFINITION_FILE), join(directory, WORKLOAD_FILE)];
    if (!isFile(definitionPath)) return undefined;
    if (!isFile(workloadPath)) throw new UserError(`${directory} has a ${DEFINITION_FILE}, and no ${WORKLOAD_FILE}.`);
    const [definitionText, workloadText] = [readFileSync(definitionPath, "utf8"), readFileSync(workloadPath, "utf8")];
    const { name = basename(directory), reference } = parseJson(definitionText, definitionPath);
    if (typeof reference !== "string")
      throw new UserError(`${definitionPath}: expected \`reference\` to be the source that defines run.`);
    const lines = workloadText.split("\n").filter((line) => line.trim());
    const cases = lines.map((line, index) => {
      const definition = parseJson(line, `${workloadPath}, workload ${index + 1}`);
      return { name: `workload.${index}`, params: toParams(definition.axes ?? {}), definition, isTimed: true };
    });
    const files = { "reference.py": reference, [DEFINITION_FILE]: definitionText, [WORKLOAD_FILE]: workloadText };
    const unsupported = cases.length === 0 ? `${WORKLOAD_FILE} is empty` : undefined;
    return { path: directory, name, files: new Map(Object.entries(files)), cases, unsupported };
  },
  isSolutionFile: (path) => path.endsWith(".json") && findSolutionRecord(path) !== undefined,

  /** A source with no `content` is a file beside the solution. */
  readSolution(path) {
    const solution = parseJson(readFileSync(path, "utf8"), path);
    if (!Array.isArray(solution.sources) || typeof solution.spec?.entry_point !== "string")
      throw new UserError(`${path} is not a SOL-ExecBench solution: expected \`sources\` and \`spec.entry_point\`.`);
    for (const source of solution.sources) source.content ||= readFileSync(join(dirname(path), source.path), "utf8");
    return `${JSON.stringify(solution, null, 2)}\n`;
  },
  namesProblem(path, problem) {
    const definition = findSolutionRecord(path)?.definition;
    return definition === undefined ? undefined : definition === problem.name;
  },
  formatResults(problems) {
    const traces = problems.flatMap(({ problem, evaluations }) =>
      evaluations.flatMap((evaluation) => problem.cases.map((item) => formatTrace(problem, item, evaluation))),
    );
    return new Map([["traces.jsonl", traces.map((trace) => `${JSON.stringify(trace)}\n`).join("")]]);
  },
};
