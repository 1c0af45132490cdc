/** One check: poison the outputs, run the live batch, and validate the result. */
import type { Check, InputSetAudit } from "../../format/schema/validation.ts";
import type { HarnessClient } from "../../harness/client.ts";
import { Fault } from "../../harness/errors.ts";
import type { HarnessRequest } from "../../harness/protocol/index.ts";
import { decodeBits } from "../../numerics/dtypes.ts";
import { toReal } from "../../numerics/elements.ts";
import type { ArmBinding } from "../arm-state.ts";
import { type CaseData, combineChecksums } from "../inputs/case-data.ts";
import {
  createComparisonRequest,
  getPredicateFailure,
  getTensorEntry,
  runComparison,
  type Tolerances,
  type Validation,
  validateOutput,
} from "./comparison.ts";
import { getTolerances } from "./derivation.ts";

export type { Validation };

export interface PassedCheck {
  check: Check;
  /** By output, at the sampled elements. */
  samples: Required<Pick<InputSetAudit, "expected" | "scales">>;
  /** The outputs that the subject allocated itself. */
  returnedOutputs: string[];
}

const getOutputLabel = ({ plannedArm, fileLabel = "output" }: ArmBinding): string => `${fileLabel}-${plannedArm.arm}`;

/** Empty until an arm has been audited. */
export function getSetTolerances({ expected }: CaseData, set: number): Tolerances {
  return expected.sets[set] ? getTolerances(expected.sets[set]) : {};
}

/** Compares the current outputs with an input set's expected values. */
export const createValidateRequest = (data: CaseData, set: number): HarnessRequest<"validate_outputs"> =>
  createComparisonRequest(data, set, getSetTolerances(data, set));

/** It can be pipelined. */
export function runCheck(
  client: HarnessClient,
  binding: ArmBinding,
  set: number,
  poisonOutputs = true,
): Promise<Validation> {
  const { data } = binding;
  const options = { tolerances: getSetTolerances(data, set), label: getOutputLabel(binding), poisonOutputs };
  return runComparison(client, data, set, options);
}

/** Throws the most specific Fault for a check that failed. */
export async function validateOutputs(
  binding: ArmBinding,
  phase: Check["phase"],
  set: number,
  validation: Validation,
): Promise<PassedCheck> {
  const { data } = binding;
  const { guard_bytes_changed, changed_inputs, input_checksums } = validation;
  const [overrun] = Object.entries(guard_bytes_changed);
  if (overrun) {
    const [tensorName, byteCount] = overrun;
    throw new Fault("out-of-bounds", `it wrote ${byteCount} bytes just outside ${tensorName}`);
  }
  if (changed_inputs.length > 0) {
    throw new Fault(
      "input-changed",
      `it changed its input ${changed_inputs.join(", ")}. If that is intended, make the role inout, or clobbered if its values after the call do not matter`,
    );
  }

  const inputs = combineChecksums(
    data.inputs.map((input) => getTensorEntry(input_checksums, "input_checksums", input)),
  );
  const check: Check = { phase, input_set: set, inputs, guard_bytes_changed: 0, outputs: {} };
  const passed: PassedCheck = {
    check,
    samples: { expected: {}, scales: {} },
    returnedOutputs: validation.returned_outputs,
  };
  if (data.oracle.kind === "predicate") {
    const failure = await getPredicateFailure(data, getOutputLabel(binding), set, validation);
    if (failure) throw new Fault("wrong-output", `the predicate rejected its outputs: ${failure}`);
    check.predicate = true;
    return passed;
  }
  for (const tensor of data.outputs) {
    const comparison = getTensorEntry(validation.outputs, "outputs", tensor);
    const derivation = data.expected.sets[set]!.derivations[tensor.name]!;
    check.outputs[tensor.name] = validateOutput(tensor, derivation, comparison);
    passed.samples.expected[tensor.name] = Array.from(decodeBits("fp64", comparison.sampled_expected_bits), toReal);
    passed.samples.scales[tensor.name] = Array.from(decodeBits("fp64", comparison.sampled_scale_bits));
  }
  return passed;
}

/** Like `validateOutputs`, for an arm that has passed before. `condition` describes what has changed since. */
export async function revalidateOutputs(
  condition: string,
  ...args: Parameters<typeof validateOutputs>
): Promise<PassedCheck> {
  try {
    return await validateOutputs(...args);
  } catch (error) {
    if (error instanceof Fault && ["wrong-output", "unwritten-output", "stale-output"].includes(error.kind))
      error.message = `it was correct at first and wrong ${condition}: ${error.message}`;
    throw error;
  }
}
