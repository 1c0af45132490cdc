/** `aba eval --dry-run`: loads and plans each problem with no GPU. It runs no solution. */
import { join } from "node:path";
import { runOnFreeCore } from "../build/jobs.ts";
import { Fault } from "../harness/errors.ts";
import type { ForkServer } from "../harness/fork-server.ts";
import { assertTensorLimits } from "../measure/limits.ts";
import { getWorkingSetBytes } from "../numerics/tensors.ts";
import { UserError } from "../support/errors.ts";
import type { Job } from "./discovery.ts";
import { buildEvaluationPlan, type ProblemLayout } from "./plan.ts";
import type { FormatName } from "./result.ts";
import { type EvaluationSettings, stageProblem, stageSolution } from "./staging.ts";

export interface DryRunResult {
  format: FormatName;
  problem: string;
  /** `deferred`: it is a valid problem, which only a real run can plan. */
  status: "planned" | "deferred" | "unsupported" | "failed";
  reason: string | null;
  case_count: number;
  /** The inputs and outputs of its largest case. */
  tensor_bytes: number | null;
  solutions: string[];
}

const TIMEOUT_S = 600;

export async function planJob(
  server: Pick<ForkServer, "forkWorker">,
  { problem, solutions }: Job,
  settings: EvaluationSettings,
  directory: string,
): Promise<DryRunResult> {
  const createResult = (status: DryRunResult["status"], reason: string | null, tensor_bytes: number | null = null) => ({
    ...{ format: problem.format.name, problem: problem.id, status, reason },
    ...{ case_count: problem.cases.length, tensor_bytes, solutions: solutions.map(({ name }) => name) },
  });
  if (problem.unsupported) return createResult("unsupported", problem.unsupported);
  return runOnFreeCore(async () => {
    const staged = stageProblem(directory, problem, settings);
    const worker = server.forkWorker(join(directory, "log"), { CUDA_VISIBLE_DEVICES: "" });
    const args = { problem: staged.description, cases: problem.cases.map(({ definition }) => definition) };
    try {
      type Description = ProblemLayout | { deferred: string };
      const layout = await worker.callFunction<Description>("._eval.dry_run:describe_problem", args, TIMEOUT_S);
      if ("deferred" in layout) return createResult("deferred", layout.deferred);
      const stagedSolutions = solutions.map((solution, index) => stageSolution(staged, solution, index));
      const { plan } = buildEvaluationPlan(staged, layout, stagedSolutions, "unknown");
      assertTensorLimits(plan);
      return createResult("planned", null, Math.max(...plan.cases.map(getWorkingSetBytes)));
    } catch (error) {
      if (!(error instanceof Fault || error instanceof UserError)) throw error;
      return createResult("failed", error.message);
    } finally {
      await worker.channel.kill();
    }
  });
}
