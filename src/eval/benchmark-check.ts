/** The benchmark's own check: direct calls on the problem's own inputs, judged by its own rule in the trusted process. */

import { randomInt } from "node:crypto";
import { createDirectRequest, SINGLE_CALL_FOOTPRINT } from "../harness/binding.ts";
import { Fault } from "../harness/errors.ts";
import type { ArmState, CaseState } from "../measure/arm-state.ts";
import type { ContainedPool } from "./containment/pool.ts";
import type { BenchmarkCheck } from "./result.ts";

/** By arm, then by case. A case has no entry if the check could not run. */
export type BenchmarkChecks = Map<string, Map<string, BenchmarkCheck>>;

/** An arm that stopped for any other cause can still be called, and the benchmark may accept it. */
const RUN_FAILURES = ["setup", "crash", "hang", "memory", "declined"];

async function runTrial(pool: ContainedPool, { binding }: ArmState, seed: number): Promise<BenchmarkCheck | null> {
  const { data } = binding;
  const client = await pool.prepareBinding(binding, SINGLE_CALL_FOOTPRINT);
  await client.sendRequest(data.computeLayout(SINGLE_CALL_FOOTPRINT, 0).request);
  await pool.processes.trusted.writeTrialInputs(data.benchmarkCase, seed);
  await client.sendRequests([createDirectRequest(binding, 1), { command: "run_batch" }, { command: "export_outputs" }]);
  return pool.processes.trusted.checkTrialOutputs(data.benchmarkCase, seed);
}

/** Undefined if the check could not run. */
async function checkArm(pool: ContainedPool, armState: ArmState, seed: number): Promise<BenchmarkCheck | undefined> {
  const { cause, reason } = armState.stopped ?? {};
  if (cause && RUN_FAILURES.includes(cause)) return { passed: false, message: reason, fault: cause };
  let failure: BenchmarkCheck | undefined;
  const check = await armState.runStep(pool, () =>
    runTrial(pool, armState, seed).catch((error) => {
      if (error instanceof Fault && error.kind !== "capture")
        failure = { passed: false, message: error.message, fault: error.kind };
      throw error;
    }),
  );
  return check ?? failure;
}

/** Each trial's inputs and reference serve all solutions. A solution's first failure ends its check. */
export async function runBenchmarkCheck(pool: ContainedPool, caseState: CaseState, checks: BenchmarkChecks) {
  const { data, armStates } = caseState;
  const { name } = data.benchmarkCase;
  await data.generateInputs(0);
  const remaining = new Set(armStates.filter(({ arm }) => arm.role === "candidate"));
  for (let trial = 0; trial < pool.processes.trialCount; trial++) {
    const seed = randomInt(2 ** 31);
    for (const armState of remaining) {
      const [check, armChecks] = [await checkArm(pool, armState, seed), checks.get(armState.arm.name)!];
      const isWorst = (check?.max_absolute_error ?? 0) >= (armChecks.get(name)?.max_absolute_error ?? 0);
      if (!check) armChecks.delete(name);
      else if (isWorst || !check.passed) armChecks.set(name, check);
      if (!check?.passed) remaining.delete(armState);
    }
  }
  await pool.processes.trusted.endTrials();
}
