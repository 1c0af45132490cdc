/** `aba eval --jobs`: one job on each line of the input, and one response on each line of the output, as they finish. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { type Static, Type } from "typebox";
import { Closed, Text } from "../format/schema/common.ts";
import { findViolations } from "../format/schema-validator.ts";
import { createDisposableDirectory } from "../support/cleanup.ts";
import { UserError } from "../support/errors.ts";
import { findProblems, type Job, REFERENCE_SOLUTION, readSolution } from "./discovery.ts";
import type { Evaluator } from "./evaluator.ts";
import { type Problem, toFileName } from "./problem.ts";
import { BASELINES, type EvaluationSettings, PRECISIONS } from "./staging.ts";

const FileOrSource = Type.Union([Text, Closed({ source: Text, name: Type.Optional(Text) })]);
const JobRequest = Closed({
  id: Type.Optional(Type.Union([Text, Type.Number()])),
  problem: FileOrSource,
  solutions: Type.Array(FileOrSource),
  precision: Type.Optional(Type.Enum(PRECISIONS)),
  baseline: Type.Optional(Type.Enum(BASELINES)),
  threshold: Type.Optional(Type.Number({ minimum: 0, maximum: 1 })),
  stress: Type.Optional(Type.Boolean()),
  timeout_s: Type.Optional(Type.Number({ minimum: 1 })),
});
type JobRequest = Static<typeof JobRequest>;

class JobError extends Error {
  readonly code: "invalid-job" | "invalid-problem" | "invalid-solution";

  constructor(code: JobError["code"], message: string) {
    super(message);
    this.code = code;
  }
}

function withErrorCode<T>(code: JobError["code"], action: () => T): T {
  try {
    return action();
  } catch (error) {
    const isExpected = error instanceof UserError || error instanceof SyntaxError || "syscall" in Object(error);
    throw isExpected ? new JobError(code, (error as Error).message) : error;
  }
}

function assertJobRequest(request: unknown): asserts request is JobRequest {
  const [violation] = findViolations(JobRequest, request);
  if (!violation) return;
  const { path, expected, actual } = violation;
  const value = JSON.stringify(actual)?.slice(0, 200) ?? "nothing";
  throw new JobError("invalid-job", `${path.join(".") || "the job"}: expected ${expected}, got ${value}.`);
}

function readProblem(entry: JobRequest["problem"]): Problem {
  if (typeof entry !== "string") {
    using directory = createDisposableDirectory();
    const path = join(directory.path, `${toFileName(entry.name ?? "problem")}.py`);
    writeFileSync(path, entry.source);
    return readProblem(path);
  }
  const problems = findProblems(entry);
  if (problems.length > 1) throw new UserError(`${entry} holds ${problems.length} problems, and a job takes one.`);
  return problems[0]!;
}

function readJob(request: JobRequest): Job {
  const problem = withErrorCode("invalid-problem", () => readProblem(request.problem));
  const solutions = request.solutions.map((entry, index) =>
    typeof entry === "string"
      ? withErrorCode("invalid-solution", () => readSolution(problem, entry))
      : { name: entry.name ?? `solution_${index}`, source: entry.source },
  );
  return { problem, solutions: solutions.length > 0 ? solutions : [REFERENCE_SOLUTION] };
}

async function answerLine(evaluator: Evaluator, defaults: EvaluationSettings, line: string): Promise<object> {
  let id: unknown = null;
  try {
    const request: unknown = withErrorCode("invalid-job", () => JSON.parse(line));
    id = Object(request).id ?? null;
    assertJobRequest(request);
    const { id: _id, problem: _problem, solutions: _solutions, ...settings } = request;
    return { id, results: await evaluator.evaluateJob(readJob(request), { ...defaults, ...settings }) };
  } catch (error) {
    return {
      id,
      error: { code: error instanceof JobError ? error.code : "internal", message: (error as Error).message },
    };
  }
}

/** Resolves when the input has ended and every job is answered. */
export async function serveJobs(
  evaluator: Evaluator,
  defaults: EvaluationSettings,
  input: Readable,
  writeLine: (line: string) => void,
): Promise<void> {
  const running = new Set<Promise<unknown>>();
  for await (const line of createInterface({ input })) {
    if (!line.trim()) continue;
    const job: Promise<unknown> = answerLine(evaluator, defaults, line)
      .then((response) => writeLine(JSON.stringify(response)))
      .finally(() => running.delete(job));
    running.add(job);
  }
  await Promise.all(running);
}
