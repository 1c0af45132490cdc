/** The checks that an arm must pass before it is timed. */
import { type Footprint, getBindingId, SINGLE_CALL_FOOTPRINT } from "../../harness/binding.ts";
import { awaitResponses, type HarnessClient } from "../../harness/client.ts";
import { Fault } from "../../harness/errors.ts";
import type { HarnessPool } from "../../harness/pool.ts";
import { CODECS } from "../../numerics/dtypes.ts";
import { isStressSet } from "../../numerics/fixtures.ts";
import { countElements } from "../../numerics/tensors.ts";
import { getMaxControlError, isControlFar } from "../../numerics/tolerances.ts";
import type { ArmState, CaseState } from "../arm-state.ts";
import type { CaseData } from "../inputs/case-data.ts";
import { createLiveBatch } from "../live-batch.ts";
import { checkCapturedBarriers } from "./barriers.ts";
import { describeTolerance, removeOutliers } from "./comparison.ts";
import { createToleranceSubject } from "./derivation.ts";
import {
  createValidateRequest,
  getSetTolerances,
  type PassedCheck,
  revalidateOutputs,
  runCheck,
  type Validation,
  validateOutputs,
} from "./output-check.ts";

/** How many replays of a soak test are pipelined together. */
const SOAK_CHUNK_REPLAYS = 100;

const STRESS_HINT = "If inputs of that magnitude never occur, give them a domain: or set protocol.stress to false";

/** Creates the live batch for this footprint, on a new layout. */
async function activateBatch(
  pool: HarnessPool,
  armState: ArmState,
  captured: boolean,
  footprint: Footprint,
): Promise<HarnessClient> {
  const { binding } = armState;
  const client = await pool.prepareBinding(binding, footprint);
  const [, capture] = await awaitResponses([
    client.sendRequest(binding.data.computeLayout(footprint, 1).request),
    createLiveBatch(client, binding, captured, footprint.calls),
  ]);
  if (capture) {
    armState.recordCapture(footprint, capture);
    await checkCapturedBarriers(pool, client, armState, armState.getGraph(footprint)!);
  }
  // No later request would synchronise a reference's fills, and another process may use the arena next.
  if (armState.arm.role !== "reference") {
    await client.sendRequest(binding.data.createResetRequest(0, { resetState: true }));
  }
  return client;
}

/** Integer poison is a valid number, so it becomes an expected value wherever the control writes nothing. */
const mayExpectPoison = ({ oracle, outputs }: CaseData): boolean =>
  oracle.kind === "control" && outputs.some(({ dtype }) => CODECS[dtype].range);

/** What the control's failure on the timed inputs suggests, or an empty string. */
function explainControlFailure(data: CaseData): string {
  const { derivations } = data.expected.sets[0]!;
  if (data.oracle.kind === "control") {
    return ". The control's outputs differ between calls on the same inputs. If they are random by design, validate them with a predicate (oracle: {source, predicate}). If a call updates a module's buffer of over 1 MiB, or another tensor, pass that as an inout tensor";
  }
  const subject = data.outputs
    .map((output) => createToleranceSubject(data, output))
    .find(({ output, ...rest }) => {
      const derivation = derivations[output.name];
      return derivation && !output.tolerance && isControlFar({ output, ...rest }, derivation);
    });
  if (!subject) return "";
  return `. A tolerance is derived only from a control whose error is at most ${getMaxControlError(subject)}`;
}

/** Throws if a check of an output could not fail. */
function assertOutputsChecked(data: CaseData, validation: Validation): void {
  for (const output of data.oracle.kind === "predicate" ? [] : data.outputs) {
    const { tolerance, typical_scale, control_nonfinite_count } = data.expected.sets[0]!.derivations[output.name]!;
    const { row_sum, row_l1 } = output.tolerance ?? {};
    const hasOtherBound = (row_sum ?? row_l1 ?? tolerance.max_inexact_count) !== undefined;
    if (!hasOtherBound && typical_scale > 0 && validation.outputs[output.name]!.nonzero_count === 0) {
      throw new Fault(
        "expectation",
        `${describeTolerance(output, tolerance)} would pass all zeros for ${output.name}, so a check detects nothing. ${output.tolerance ? "Tighten its tolerance" : "Scale the inputs, so that it does not underflow"}`,
      );
    }
    if (control_nonfinite_count === countElements(output)) {
      throw new Fault(
        "expectation",
        `no element of ${output.name} is finite, so a check detects nothing. Give the inputs a domain: or a smaller scale`,
      );
    }
  }
}

async function checkInputSet(client: HarnessClient, { binding, arm }: ArmState, set: number): Promise<PassedCheck> {
  const { data } = binding;
  // Set 1 differs from set 0 only in its seed. It runs over set 0's outputs and scratch, as a timed call runs over the
  // previous call's: a kernel that works only where it finds poison would pass every other check.
  const poisonOutputs = set !== 1 || mayExpectPoison(data);
  const validation = await runCheck(client, binding, set, poisonOutputs);
  if (set === 1) return revalidateOutputs("on changed inputs", binding, "before", set, validation);
  try {
    const passed = await validateOutputs(binding, "before", set, validation);
    if (set === 0) assertOutputsChecked(data, validation);
    return passed;
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    if (set > 0 && isStressSet(data.sets[set]!))
      error.message += ` (fixture ${data.sets[set]!.fixture}). ${STRESS_HINT}`;
    else if (set > 0) error.message += ` (fixture ${data.sets[set]!.fixture})`;
    else if (arm.role === "control" && error.kind === "wrong-output") error.message += explainControlFailure(data);
    throw error;
  }
}

/** Other checks see only the last call's outputs. This batch poisons before every call, and validates after it. */
async function checkEachCall(
  client: HarnessClient,
  { binding, audit }: ArmState,
  capture: boolean,
  call_count: number,
) {
  const { data } = binding;
  const tolerances = getSetTolerances(data, 0);
  const maxWrongCount = Object.entries(audit.checks[0]!.outputs).reduce(
    (total, [name, { mismatch_count }]) => total + (mismatch_count > 0 ? tolerances[name]!.outliers!.max_count : 0),
    0,
  );
  const { calls } = await client.sendAfter([data.createResetRequest(0, { resetState: true })], {
    command: "validate_each_call",
    binding: getBindingId(binding),
    call_count,
    capture,
    tolerances: removeOutliers(tolerances),
  });
  // With a predicate the device has no expected values, so a call passes if it writes about as much as the first.
  const elementCount = data.outputs.reduce((total, output) => total + countElements(output), 0);
  const results = calls.map(
    ({ wrong_count, unwritten_count }) =>
      wrong_count <= maxWrongCount && unwritten_count - calls[0]!.unwritten_count < elementCount / 2,
  );
  const passed = results.filter(Boolean).length;
  if (passed < call_count) {
    throw new Fault(
      "skipped-call",
      `only ${passed} of a batch's ${call_count} calls do the work; call ${results.indexOf(false) + 1} does not`,
    );
  }
  return { calls: call_count, passed };
}

async function runSoakTest(pool: HarnessPool, armState: ArmState, captured: boolean, replays: number) {
  const { binding } = armState;
  const { data } = binding;
  const client = await activateBatch(pool, armState, captured, SINGLE_CALL_FOOTPRINT);
  const { activeSets } = data.expected;
  for (let start = 0; start < replays; start += SOAK_CHUNK_REPLAYS) {
    const length = Math.min(SOAK_CHUNK_REPLAYS, replays - start);
    const sets = Array.from({ length }, (_, offset) => activeSets[(start + offset) % activeSets.length]!);
    const validations = await awaitResponses(sets.map((set) => runCheck(client, binding, set)));
    for (const [offset, validation] of validations.entries()) {
      const condition = `on replay ${start + offset + 1} of one graph`;
      await revalidateOutputs(condition, binding, "before", sets[offset]!, validation);
    }
  }
  const { outputs } = await client.sendAfter(
    [data.createResetRequest(0), { command: "run_batch" }],
    createValidateRequest(data, 1),
  );
  const mismatchCount = Object.values(outputs).reduce((total, { wrong_count }) => total + wrong_count, 0);
  if (mismatchCount === 0) {
    throw new Fault(
      "expectation",
      "the outputs of input set 0 match the expected values of set 1, so the soak test detects nothing. Tighten the tolerance",
    );
  }
  return { replays, passed: replays, negative_control_mismatch_count: mismatchCount };
}

/** All input sets run through the same graph. A reference is only captured. */
export async function auditArm(
  pool: HarnessPool,
  caseState: Omit<CaseState, "armStates">,
  armState: ArmState,
  footprint: Footprint,
  soak_replays?: number,
): Promise<void> {
  const { binding, audit, arm } = armState;
  const { data, captured } = caseState;
  if (arm.role !== "reference") await data.expected.deriveOnce(pool, binding, arm.role === "control");
  const client = await activateBatch(pool, armState, captured, footprint);
  if (arm.role === "reference") return;
  for (const set of data.expected.activeSets) {
    const { check, samples, returnedOutputs } = await checkInputSet(client, armState, set);
    audit.checks.push(check);
    caseState.expected[set] = samples;
    armState.returnedOutputs = returnedOutputs;
  }
  audit.each_call = await checkEachCall(client, armState, captured, footprint.calls);
  if (soak_replays && data.benchmarkCase.timings.length > 0 && data.oracle.kind !== "predicate") {
    audit.soak = await runSoakTest(pool, armState, captured, soak_replays);
  }
}
