/** Runs the control on every input set, and derives the tolerances and which stress sets count. */
import type { ReferencePrecision } from "../../format/constants.ts";
import type { Tensor } from "../../format/schema/plan.ts";
import type { Derivation, InputSetAudit } from "../../format/schema/validation.ts";
import { awaitResponses, type HarnessClient } from "../../harness/client.ts";
import { Fault } from "../../harness/errors.ts";
import { decodeBits } from "../../numerics/dtypes.ts";
import { computeErrorOverBound, toReal } from "../../numerics/elements.ts";
import { isStressSet } from "../../numerics/fixtures.ts";
import {
  type ControlMeasurement,
  computeAppliedTolerance,
  createMeasuringTolerance,
  findSkipReason,
  isContinuous,
  isControlFar,
  type ToleranceSubject,
} from "../../numerics/tolerances.ts";
import {
  decodeFp64,
  getPredicateFailure,
  getTensorEntry,
  type OutputComparison,
  runComparison,
  type Tolerances,
  type Validation,
  validateOutput,
} from "./comparison.ts";
import type { CaseInputs } from "./oracle-requests.ts";

export type SetDerivation = Pick<InputSetAudit, "skipped"> & { derivations: Record<string, Derivation> };

const FILE_LABEL = "control";

export const createToleranceSubject = ({ benchmarkCase, oracle }: CaseInputs, output: Tensor): ToleranceSubject => ({
  benchmarkCase,
  oracle,
  output,
});

export const getTolerances = ({ derivations }: SetDerivation): Tolerances =>
  Object.fromEntries(Object.entries(derivations).map(([name, { tolerance }]) => [name, tolerance]));

const mapOutputs = <T>({ outputs }: CaseInputs, getValue: (output: Tensor) => T): Record<string, T> =>
  Object.fromEntries(outputs.map((output) => [output.name, getValue(output)]));

const getComparison = ({ outputs }: Validation, output: Tensor) => getTensorEntry(outputs, "outputs", output);

/** Compares the control with the reference. Without `precision`, its outputs become the expected values. */
async function measureControl(client: HarnessClient, data: CaseInputs, set: number, precision?: ReferencePrecision) {
  // Promotion would change which of two nearly equal values an index or a quantised element selects.
  const isKept = (output: Tensor) => !precision || (data.oracle.kind === "control" && !isContinuous(output));
  const tolerances = mapOutputs(data, (output) =>
    createMeasuringTolerance(createToleranceSubject(data, output), !isKept(output)),
  );
  const keptOutputs = data.outputs.filter(isKept);
  const validation = await runComparison(client, data, set, { tolerances, label: FILE_LABEL, keptOutputs });
  return mapOutputs(data, (output): ControlMeasurement => {
    const comparison = getComparison(validation, output);
    const tolerance = tolerances[output.name]!;
    const error = computeErrorOverBound(
      decodeBits(output.dtype, comparison.worst_bits)[0]!,
      decodeFp64(comparison.worst_expected_bits),
      tolerance,
      decodeFp64(comparison.worst_scale_bits),
    );
    return {
      reference: isKept(output) ? "control" : precision!,
      typical_scale: decodeFp64(comparison.typical_scale_bits),
      control_error: isContinuous(output) && !isKept(output) ? toReal(error) : null,
      control_nonfinite_count: comparison.nonfinite_count,
      ...(tolerance.max_inexact_count !== undefined && { control_inexact_count: comparison.inexact_count }),
    };
  });
}

function isValidOutput(output: Tensor, derivation: Derivation, comparison: OutputComparison): boolean {
  try {
    validateOutput(output, derivation, comparison);
    return true;
  } catch (error) {
    if (!(error instanceof Fault)) throw error;
    return false;
  }
}

/** Applies the tolerances. On a stress set, the control runs again to show that it passes them. */
async function deriveSet(
  client: HarnessClient,
  data: CaseInputs,
  set: number,
  measurements: Record<string, ControlMeasurement>[],
): Promise<SetDerivation> {
  const isStress = set > 0 && isStressSet(data.sets[set]!);
  const [current, timed] = [measurements[set]!, measurements[0]!];
  // Without an oracle, an explicit tolerance bounds the distance from the control itself. And a control that is far
  // from its promoted outputs depends on its own rounding.
  const keptOutputs = data.outputs.filter(
    (output) =>
      data.oracle.kind === "control" &&
      current[output.name]!.reference !== "control" &&
      (output.tolerance || isControlFar(createToleranceSubject(data, output), current[output.name]!)),
  );
  for (const { name } of keptOutputs) current[name]!.reference = "control";
  const derivations = mapOutputs(data, (output): Derivation => {
    const [subject, measurement] = [createToleranceSubject(data, output), current[output.name]!];
    return { ...measurement, tolerance: computeAppliedTolerance(subject, measurement, timed[output.name]!, isStress) };
  });
  const options = { tolerances: getTolerances({ derivations }), label: FILE_LABEL };
  const [, repeated] = await awaitResponses([
    keptOutputs.length > 0 && runComparison(client, data, set, { ...options, keptOutputs }),
    isStress && runComparison(client, data, set, options),
  ]);
  if (!repeated) return { derivations };

  const reasons = data.outputs.map((output) => {
    const derivation = derivations[output.name]!;
    derivation.control_passed = isValidOutput(output, derivation, getComparison(repeated, output));
    return findSkipReason(createToleranceSubject(data, output), derivation, timed[output.name]!);
  });
  return { derivations, skipped: reasons.find(Boolean) };
}

/** A predicate needs no tolerance, so the control runs only if there are stress sets. */
async function selectPredicateSets(client: HarnessClient, data: CaseInputs): Promise<SetDerivation[]> {
  const isStress = (set: number) => set > 0 && isStressSet(data.sets[set]!);
  const hasStress = data.sets.some((_, set) => isStress(set));
  const options = { tolerances: {}, label: FILE_LABEL };
  const validations = await awaitResponses(
    data.sets.map((_, set) => hasStress && (set === 0 || isStress(set)) && runComparison(client, data, set, options)),
  );
  const countNonfinite = ({ outputs }: Validation) =>
    Object.values(outputs).reduce((total, { nonfinite_count }) => total + nonfinite_count, 0);
  const findReason = async (set: number, validation: Validation) => {
    if (countNonfinite(validation) > countNonfinite(validations[0] as Validation))
      return "the control's outputs are not finite";
    const failure = await getPredicateFailure(data, FILE_LABEL, set, validation);
    return failure ? "the predicate rejects the control's outputs" : undefined;
  };
  return Promise.all(
    validations.map(async (validation, set) => ({
      derivations: {},
      skipped: validation && set > 0 ? await findReason(set, validation) : undefined,
    })),
  );
}

/** The live batch is the control's. `precisions` are those of the expected values that the process has, by set. */
export async function deriveTolerances(
  client: HarnessClient,
  data: CaseInputs,
  precisions: ReferencePrecision[],
  isControl: boolean,
): Promise<SetDerivation[]> {
  if (data.oracle.kind === "predicate") return selectPredicateSets(client, data);
  const measurements = await awaitResponses(
    data.sets.map((_, set) => measureControl(client, data, set, precisions[set])),
  );
  // Another arm gives the scales of the expected values, but its errors must not widen the tolerance.
  for (const measurement of isControl ? [] : measurements.flatMap(Object.values))
    Object.assign(measurement, { control_error: null, control_inexact_count: 0 });
  return awaitResponses(data.sets.map((_, set) => deriveSet(client, data, set, measurements)));
}
