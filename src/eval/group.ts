/** Measures one group of a problem's solutions on one GPU, through the pipeline of `aba collect`. */

import { appendFileSync } from "node:fs";
import type { BuiltExperiment } from "../build/built.ts";
import { Fault } from "../harness/errors.ts";
import { collectExperiment, createDeviceSession } from "../measure/experiment.ts";
import { assertTensorLimits } from "../measure/limits.ts";
import type { MemoryRun } from "../measure/memory-run.ts";
import { freezePlanInMemory } from "../measure/memory-run.ts";
import { createSilentProgress } from "../measure/progress.ts";
import { withTemporaryDirectory } from "../support/cleanup.ts";
import { UserError } from "../support/errors.ts";
import { describeMachine } from "../support/run-directory.ts";
import type { Backend } from "./backend.ts";
import { type BenchmarkChecks, runBenchmarkCheck } from "./benchmark-check.ts";
import { ContainedPool } from "./containment/pool.ts";
import { ProcessGroup } from "./containment/process-group.ts";
import type { Inspection } from "./containment/trusted-process.ts";
import { corroborateTimes } from "./corroboration.ts";
import { buildEvaluationPlan } from "./plan.ts";
import type { Outcome } from "./result.ts";
import type { StagedProblem, StagedSolution } from "./staging.ts";

/** `solutions` are the first of those that were pending: as many as fit on the device together. */
export type GroupMeasurement = { solutions: StagedSolution[] } & (
  | { run: MemoryRun; checks: BenchmarkChecks; acceptsZeros: boolean }
  | { outcome: Outcome & { status: "unavailable" } }
);

const MAX_GROUP_SIZE = 8;
/** A CUDA context, the libraries' kernels and the buffer that evicts L2. */
const PROCESS_BYTES = 1.5 * 2 ** 30;

/** The solutions get a third of the device, and each is assumed to need what the reference does. */
function computeGroupSize({ reference_bytes, memory_bytes }: Inspection): number {
  return Math.min(Math.max(Math.floor(memory_bytes / 3 / (reference_bytes + PROCESS_BYTES)), 1), MAX_GROUP_SIZE);
}

/** The plan has the seeds, so it stays in memory until the solutions' processes have ended. */
async function collectInMemory(built: BuiltExperiment, processes: ProcessGroup, { harness }: Backend, log: string) {
  const { plan } = built;
  const machine = describeMachine();
  const tools = { ...machine.tools, ...harness.tools };
  const command = { ...machine, tools, command: ["aba", "eval", plan.name], git: null };
  const { journal, frozen_ms, finishMemoryRun } = freezePlanInMemory(built, command);
  const progress = createSilentProgress((message) => appendFileSync(log, `warning: ${message}\n`));
  const checks: BenchmarkChecks = new Map(plan.arms.map(({ name }) => [name, new Map()]));

  await using pool = new ContainedPool(processes, plan, frozen_ms);
  await withTemporaryDirectory((directory) =>
    collectExperiment({
      ...{ built, journal, progress, connect: createDeviceSession(pool) },
      ...{ temporaryDirectory: directory, profileDirectory: directory },
      beforeAudit: (caseState) => runBenchmarkCheck(pool, caseState, checks),
      afterTiming: (caseState) => corroborateTimes(pool, caseState),
    }),
  );
  return { run: finishMemoryRun(), checks };
}

export async function measureGroup(
  backend: Backend,
  device: string,
  { staged, log }: { staged: StagedProblem; log: string },
  pending: StagedSolution[],
): Promise<GroupMeasurement> {
  const reportUnavailable = (solutions: StagedSolution[], cause: Outcome["cause"], reason: string) => ({
    solutions,
    outcome: { status: "unavailable" as const, cause, reason },
  });
  await using processes = new ProcessGroup({ backend, device, staged, solutions: pending, log });
  let inspection: Inspection;
  let built: BuiltExperiment;
  let solutions: StagedSolution[];
  try {
    inspection = await processes.inspectProblem();
    if (inspection.is_all_zeros)
      return reportUnavailable(
        pending,
        "zero-reference",
        "its reference returns only zeros, so no check detects anything",
      );
    solutions = pending.slice(0, computeGroupSize(inspection));
    built = buildEvaluationPlan(staged, inspection, solutions, backend.arch);
    assertTensorLimits(built.plan);
  } catch (error) {
    if (!(error instanceof Fault || error instanceof UserError)) throw error;
    return reportUnavailable(pending, "problem", `the problem does not run: ${error.message}`);
  }
  try {
    return {
      solutions,
      acceptsZeros: inspection.accepts_zeros,
      ...(await collectInMemory(built, processes, backend, log)),
    };
  } catch (error) {
    // A solution's process may answer with anything, so no error here may end the other jobs.
    appendFileSync(log, `${(error as Error).stack}\n`);
    return reportUnavailable(solutions, "harness", (error as Error).message);
  }
}
