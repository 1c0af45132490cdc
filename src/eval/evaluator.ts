/** Schedules jobs: compiles their solutions on the CPUs, measures one group on each GPU at a time, and packs. */
import { once } from "node:events";
import { mkdirSync, mkdtempSync } from "node:fs";
import { basename, join } from "node:path";
import { Worker } from "node:worker_threads";
import { summariseMemoryRun, writeMemoryRun } from "../measure/memory-run.ts";
import { resolveWorkerUrl } from "../support/installation.ts";
import type { Backend } from "./backend.ts";
import { compileSolution } from "./compile.ts";
import type { Job } from "./discovery.ts";
import { type GroupMeasurement, measureGroup } from "./group.ts";
import { type Solution, toFileName } from "./problem.ts";
import { createEvaluation, createUnmeasuredEvaluation, type Evaluation, type Outcome } from "./result.ts";
import {
  type EvaluationSettings,
  type StagedProblem,
  type StagedSolution,
  stageProblem,
  stageSolution,
} from "./staging.ts";

type UnmeasuredOutcome = Parameters<typeof createUnmeasuredEvaluation>[1];

interface RunningJob {
  staged: StagedProblem;
  directory: string;
  log: string;
  groupCount: number;
  reportResult(solution: StagedSolution, evaluation: Evaluation): void;
}

/** How `packRuns` begins its message if the records contradict each other. */
const REFUSED_EVIDENCE = /^replay refuses/;

/** Resolves to the reason that no packet was written. */
async function packInThread(run: string, packet: string): Promise<string | null> {
  const [message] = await once(new Worker(resolveWorkerUrl("eval/pack"), { workerData: { run, packet } }), "message");
  return message;
}

const getEvaluationKey = ({ staged: { problem } }: RunningJob, { solution }: StagedSolution) => ({
  format: problem.format.name,
  problem: problem.id,
  solution: solution.name,
});

/** Another solution of the group may have caused it, as by holding the device's memory. */
const mayBeCausedByGroup = ({ cause }: Outcome): boolean =>
  ["memory", "problem", "harness", "evidence"].includes(cause!);

export class Evaluator {
  private readonly backend: Backend;
  private readonly outputDirectory: string;
  private readonly freeDevices: string[];
  private readonly waitingGroups: ((device: string) => void)[] = [];

  constructor(backend: Backend, outputDirectory: string) {
    this.backend = backend;
    this.outputDirectory = outputDirectory;
    this.freeDevices = [...backend.devices];
  }

  private async runOnFreeDevice<T>(action: (device: string) => Promise<T>): Promise<T> {
    const device = this.freeDevices.shift() ?? (await new Promise<string>((start) => this.waitingGroups.push(start)));
    try {
      return await action(device);
    } finally {
      const next = this.waitingGroups.shift();
      if (next) next(device);
      else this.freeDevices.push(device);
    }
  }

  private reportUnmeasured(job: RunningJob, solutions: StagedSolution[], outcome: UnmeasuredOutcome): void {
    for (const solution of solutions)
      job.reportResult(solution, createUnmeasuredEvaluation(getEvaluationKey(job, solution), outcome));
  }

  /** Writes the run and its packet, now that no solution's process exists. */
  private async finishGroup(job: RunningJob, measured: Extract<GroupMeasurement, { run: object }>) {
    const { run, solutions, checks, acceptsZeros } = measured;
    const number = ++job.groupCount;
    const runPath = join(job.directory, `run-${number}`);
    const packet = join(this.outputDirectory, "packets", `${basename(job.directory)}${number > 1 ? `-${number}` : ""}`);
    writeMemoryRun(runPath, run);
    const packet_error = await packInThread(runPath, packet);
    const records = summariseMemoryRun(run);
    return solutions.map((solution): Evaluation => {
      const evaluation = createEvaluation(
        getEvaluationKey(job, solution),
        records,
        solution.arm,
        checks.get(solution.arm)!,
      );
      Object.assign(evaluation, { benchmark_accepts_zeros: acceptsZeros, packet_error });
      if (packet_error === null) return { ...evaluation, packet };
      if (!REFUSED_EVIDENCE.test(packet_error) || evaluation.status !== "passed") return evaluation;
      const refusal = { status: "unavailable", cause: "evidence", reason: packet_error } as const;
      return { ...evaluation, ...refusal, verdict: "unavailable", speedup: null, speedup_interval: null };
    });
  }

  /** A result that another solution may have affected is discarded, and its solution is measured again alone. */
  private async evaluateGroups(job: RunningJob, pending: StagedSolution[]): Promise<void> {
    if (pending.length === 0) return;
    const measured = await this.runOnFreeDevice((device) => measureGroup(this.backend, device, job, pending));
    const { solutions } = measured;
    const evaluations =
      "run" in measured
        ? await this.finishGroup(job, measured)
        : solutions.map((solution) => createUnmeasuredEvaluation(getEvaluationKey(job, solution), measured.outcome));
    const isShared = solutions.length > 1 && ("run" in measured || measured.outcome.cause === "harness");
    const followUps = [this.evaluateGroups(job, pending.slice(solutions.length))];
    for (const [index, evaluation] of evaluations.entries()) {
      if (isShared && mayBeCausedByGroup(evaluation)) followUps.push(this.evaluateGroups(job, [solutions[index]!]));
      else job.reportResult(solutions[index]!, evaluation);
    }
    await Promise.all(followUps);
  }

  /** Calls `onResult` as each solution finishes, and resolves to the results in the order of the job's solutions. */
  async evaluateJob(
    { problem, solutions }: Job,
    settings: EvaluationSettings,
    onResult?: (solution: Solution, evaluation: Evaluation) => void,
  ): Promise<Evaluation[]> {
    if (solutions.length === 0) return [];
    mkdirSync(join(this.outputDirectory, "runs"), { recursive: true });
    const directory = mkdtempSync(join(this.outputDirectory, "runs", `${toFileName(problem.id)}-`));
    const log = join(directory, "output.log");
    const staged = stageProblem(join(directory, "sources"), problem, settings);
    const stagedSolutions = solutions.map((solution, index) => stageSolution(staged, solution, index));
    const evaluations: Evaluation[] = [];
    const reportResult = (solution: StagedSolution, evaluation: Evaluation) => {
      evaluations[stagedSolutions.indexOf(solution)] = Object.assign(evaluation, { log });
      onResult?.(solution.solution, evaluation);
    };
    const job: RunningJob = { staged, directory, log, groupCount: 0, reportResult };
    if (problem.unsupported) {
      this.reportUnmeasured(job, stagedSolutions, {
        status: "unavailable",
        cause: "problem",
        reason: problem.unsupported,
      });
      return evaluations;
    }
    const compiled = await Promise.all(
      stagedSolutions.map(async (solution) => {
        const failure = await compileSolution(this.backend, staged, solution, log);
        if (failure) this.reportUnmeasured(job, [solution], failure);
        return failure ? [] : [solution];
      }),
    );
    await this.evaluateGroups(job, compiled.flat());
    return evaluations;
  }
}
