/** Measures what Python arms use, after their case's timing, so that the extra calls cannot affect it. */
import { SINGLE_CALL_FOOTPRINT } from "../harness/binding.ts";
import { awaitResponses } from "../harness/client.ts";
import { Fault } from "../harness/errors.ts";
import type { HarnessPool } from "../harness/pool.ts";
import { type ArmState, type CaseState, getActiveArms } from "./arm-state.ts";
import { createLiveBatch } from "./live-batch.ts";
import type { Progress } from "./progress.ts";

/** A compiled control is counted in eager mode, which is slower than what `timeout_s` is meant for. */
const USAGE_TIMEOUT_S = 60;

async function measureArmUsage(pool: HarnessPool, { arm, binding }: ArmState): Promise<ArmState["usage"]> {
  const { data } = binding;
  const { flops, bytes } = data.benchmarkCase;
  const count_work = arm.role === "control" && (flops === undefined || bytes === undefined);
  const client = await pool.prepareBinding(binding, SINGLE_CALL_FOOTPRINT);
  await awaitResponses([
    client.sendRequest(data.computeLayout(SINGLE_CALL_FOOTPRINT, 0).request),
    createLiveBatch(client, binding, false, 1),
    // A first direct call may allocate a workspace that all later calls reuse.
    client.sendAfter([data.createResetRequest(0, { resetState: true })], { command: "run_batch" }),
  ]);
  const { usage } = await client.sendRequest({ command: "measure_usage", count_work }, USAGE_TIMEOUT_S);
  return Object.keys(usage).length > 0 ? usage : undefined;
}

/** A fault fails no arm: it leaves that arm and the later ones without these figures. */
export async function measureUsage(pool: HarnessPool, caseState: CaseState): Promise<void> {
  try {
    for (const armState of getActiveArms(caseState)) {
      if (armState.binding.artifact.kind === "python" && armState.arm.role !== "reference")
        armState.usage = await measureArmUsage(pool, armState);
    }
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    if (error.requiresRestart) await pool.restart();
  }
}

/** A reset would hide a candidate's own dependence on earlier calls, such as an accumulator that it never clears. */
export function checkBufferResets(caseState: CaseState, progress: Progress): void {
  const [control, ...candidates] = getActiveArms(caseState);
  if (control?.usage?.resets_buffers) {
    progress.addWarning(
      `in ${caseState.data.benchmarkCase.name}, the outputs depend on module buffers that a call writes, so each call resets them, and its time includes that copy. To exclude it, pass them as input tensors.`,
    );
    return;
  }
  for (const candidate of candidates.filter(({ usage }) => usage?.resets_buffers)) {
    candidate.usage = undefined;
    candidate.stop(
      "stale-output",
      "its outputs depend on what earlier calls wrote to a module's buffers, and the control's do not. Initialise those buffers in each call",
    );
  }
}
