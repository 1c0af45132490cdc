/** One run of the live batch with its comparison on the device, and what the comparison of one output shows. */
import type { Tensor } from "../../format/schema/plan.ts";
import type { AppliedTolerance, Derivation, OutputCheck } from "../../format/schema/validation.ts";
import { awaitResponses, type HarnessClient } from "../../harness/client.ts";
import { createResponseError, Fault } from "../../harness/errors.ts";
import { SETUP_TIMEOUT_S } from "../../harness/pool.ts";
import type { HarnessRequest, HarnessResponse } from "../../harness/protocol/index.ts";
import { decodeBits } from "../../numerics/dtypes.ts";
import {
  computeErrorOverBound,
  computeRelativeError,
  fromReal,
  getMaxError,
  getSampledIndices,
  toReal,
} from "../../numerics/elements.ts";
import { countElements } from "../../numerics/tensors.ts";
import { isContinuous } from "../../numerics/tolerances.ts";
import {
  type CaseInputs,
  createDownloadRequests,
  createPredicateRequest,
  evaluateHostPredicate,
} from "./oracle-requests.ts";

export interface Validation extends HarnessResponse<"validate_outputs"> {
  /** From a predicate on the GPU. */
  predicateFailure?: string;
}
export type OutputComparison = Validation["outputs"][string];
export type Tolerances = Record<string, AppliedTolerance>;

/** A few wrong elements may equal another input set's values by chance. */
const STALE_EVIDENCE = { minCount: 8, minShare: 0.9 };

export const decodeFp64 = (bits: string): number => decodeBits("fp64", bits)[0]!;
const formatError = (error: number): string => Number(error.toPrecision(2)).toExponential();

/** The schema cannot require the keys of a map, since they depend on the case. */
export function getTensorEntry<T>(map: Record<string, T>, field: keyof Validation, { name }: Tensor): T {
  if (Object.hasOwn(map, name)) return map[name]!;
  throw createResponseError("validate_outputs", `${field}.${name}`, "a value", undefined);
}

/** The harness only counts the elements beyond their bound. */
export const removeOutliers = (tolerances: Tolerances): Tolerances =>
  Object.fromEntries(Object.entries(tolerances).map(([name, { outliers: _, ...bounds }]) => [name, bounds]));

export const createComparisonRequest = (
  { outputs, sets }: CaseInputs,
  set: number,
  tolerances: Tolerances,
): HarnessRequest<"validate_outputs"> => ({
  command: "validate_outputs",
  input_set: set,
  // Set 1 differs from set 0 only in its seed.
  previous_set: set === 1 ? 0 : undefined,
  tolerances: removeOutliers(tolerances),
  sample_indices: Object.fromEntries(outputs.map((output) => [output.name, getSampledIndices(output, sets[set]!)])),
});

interface ComparisonOptions {
  tolerances: Tolerances;
  /** Names the files that a predicate on the host reads. */
  label: string;
  poisonOutputs?: boolean;
  /** Outputs that become the expected values before they are compared. */
  keptOutputs?: Tensor[];
}

/** `state` tensors are not reset, so that a result that the arm cached there is detected. It can be pipelined. */
export async function runComparison(
  client: HarnessClient,
  data: CaseInputs,
  set: number,
  { tolerances, label, poisonOutputs, keptOutputs = [] }: ComparisonOptions,
): Promise<Validation> {
  const requests: HarnessRequest[] = [data.createResetRequest(set, { poisonOutputs }), { command: "run_batch" }];
  if (keptOutputs.length > 0)
    requests.push({ command: "keep_outputs", input_set: set, tensors: keptOutputs.map(({ name }) => name) });
  const predicateRequest = createPredicateRequest(data);
  const [validation, predicate] = await awaitResponses([
    client.sendAfter(
      [...requests, ...createDownloadRequests(data, label, set)],
      createComparisonRequest(data, set, tolerances),
    ),
    predicateRequest &&
      client
        .sendRequest(predicateRequest, SETUP_TIMEOUT_S)
        .catch((error) => rethrowAsOracleFault(`the predicate ${predicateRequest.entry}`, error)),
  ]);
  return { ...validation, predicateFailure: predicate?.failure };
}

/** The message of an arm's failure then names the code that raised the error. */
export function rethrowAsOracleFault(description: string, error: unknown): never {
  if (!(error instanceof Fault)) throw error;
  throw new Fault(error.kind === "declined" ? "setup" : error.kind, `${description} failed: ${error.message}`);
}

/** The reason that the case's predicate rejects the outputs of a comparison, or an empty string. */
export const getPredicateFailure = async (data: CaseInputs, label: string, set: number, validation: Validation) =>
  validation.predicateFailure ?? evaluateHostPredicate(data, label, set);

function formatElement({ name, shape }: Tensor, index: number): string {
  const getCoordinate = (size: number, axis: number) =>
    Math.floor(index / shape.slice(axis + 1).reduce((a, b) => a * b, 1)) % size;
  return `${name}[${shape.map(getCoordinate).join(", ")}]`;
}

export function describeTolerance(tensor: Tensor, { rtol, max_inexact_count }: AppliedTolerance): string {
  if (tensor.tolerance) return `atol ${tensor.tolerance.atol}, rtol ${tensor.tolerance.rtol}`;
  if (isContinuous(tensor)) return `the derived tolerance of ${formatError(rtol)}`;
  return max_inexact_count === undefined ? "an exact match" : "one quantisation step";
}

function validateRowErrors(tensor: Tensor, comparison: OutputComparison): Pick<OutputCheck, "row_sum" | "row_l1"> {
  const rowErrors: Pick<OutputCheck, "row_sum" | "row_l1"> = {};
  for (const key of ["row_sum", "row_l1"] as const) {
    const [bound, error] = [tensor.tolerance?.[key], decodeFp64(comparison[`${key}_bits`])];
    if (bound === undefined) continue;
    if (!(error <= bound)) {
      throw new Fault("wrong-output", `a row of ${tensor.name} has a ${key} error of ${error}, beyond ${bound}`);
    }
    rowErrors[key] = error;
  }
  return rowErrors;
}

function isStale(tensor: Tensor, { wrong_count, stale_count }: OutputComparison): boolean {
  const minCount = Math.min(STALE_EVIDENCE.minCount, countElements(tensor));
  return stale_count >= Math.max(minCount, STALE_EVIDENCE.minShare * wrong_count);
}

/** Throws the most specific Fault for an output that is wrong. */
export function validateOutput(tensor: Tensor, derivation: Derivation, comparison: OutputComparison): OutputCheck {
  const { wrong_count, unwritten_count, nan_count, inexact_count, worst_index, worst_bits } = comparison;
  const { tolerance, control_error } = derivation;
  const [actual, expected] = [decodeBits(tensor.dtype, worst_bits)[0]!, decodeFp64(comparison.worst_expected_bits)];
  const scale = decodeFp64(comparison.worst_scale_bits);
  const error = computeErrorOverBound(actual, expected, tolerance, scale);

  const element = formatElement(tensor, worst_index);
  const formatShare = (count: number) => `${count} of ${countElements(tensor)} elements of ${tensor.name}`;
  const isWrong = wrong_count > (tolerance.outliers?.max_count ?? 0) || error > getMaxError(tolerance);
  if (isWrong && isStale(tensor, comparison)) {
    throw new Fault(
      "stale-output",
      `${formatShare(comparison.stale_count)} are the results of the previous inputs, which indicates a cached result: ${element} is ${actual} and should be ${expected}`,
    );
  }
  if (unwritten_count > 0 && 2 * unwritten_count >= wrong_count) {
    throw new Fault("unwritten-output", `it left ${formatShare(unwritten_count)} unwritten, such as ${element}`);
  }
  if (nan_count > 0) throw new Fault("nan", `it wrote NaN to ${formatShare(nan_count)}`);
  if (isWrong) {
    const ownError = `, a relative error of ${formatError(computeRelativeError(actual, expected, scale))}`;
    const controlError = control_error === null ? "" : ` (the control's is ${formatError(fromReal(control_error))})`;
    // Two 64-bit integers that differ may round to the same double.
    const difference =
      actual === expected && tensor.dtype.endsWith("int64")
        ? `is about ${actual} and differs from the expected value in its low bits`
        : `is ${actual} and should be ${expected}`;
    throw new Fault(
      "wrong-output",
      `${formatShare(Math.max(wrong_count, 1))} are beyond ${describeTolerance(tensor, tolerance)}: ${element} ${difference}${isContinuous(tensor) ? ownError + controlError : ""}`,
    );
  }
  const { max_inexact_count } = tolerance;
  if (max_inexact_count !== undefined && inexact_count > max_inexact_count) {
    throw new Fault(
      "wrong-output",
      `${formatShare(inexact_count)} are one quantisation step off, and at most ${max_inexact_count} may be: ${element} is ${actual} and should be ${expected}`,
    );
  }
  const rowErrors = validateRowErrors(tensor, comparison);
  // The other copies repeat any outliers, and `validate_each_call` then checks the later calls.
  if (wrong_count === 0 && comparison.wrong_count_in_other_copies > 0) {
    throw new Fault(
      "skipped-call",
      `${tensor.name} is correct after a batch's first call, but has ${comparison.wrong_count_in_other_copies} wrong elements after later calls`,
    );
  }
  return {
    mismatch_count: wrong_count,
    ...(max_inexact_count !== undefined && { inexact_count }),
    bits: comparison.sampled_bits,
    worst: { index: worst_index, bits: worst_bits, expected: toReal(expected), scale, error },
    ...rowErrors,
  };
}
