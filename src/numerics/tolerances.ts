/** Derives an output's tolerance from the control's error. The collector applies it, and replay derives it again. */
import type { Dtype } from "../format/constants.ts";
import type { Case, Oracle, Tensor } from "../format/schema/plan.ts";
import type { AppliedTolerance, Derivation } from "../format/schema/validation.ts";
import { computeBound } from "./elements.ts";
import { countColumns, countElements, isInput, isOutput } from "./tensors.ts";

type Bounds = Omit<AppliedTolerance, "accepts_nan">;

/**
 * What an explicit tolerance leaves out. `rtol` is also the floor of a derived one: a few roundings of the dtype, and
 * for the wide ones the error of a long sum.
 */
export const DEFAULT_TOLERANCES: Partial<Record<Dtype, { atol: number; rtol: number }>> = {
  fp64: { atol: 1e-12, rtol: 1e-10 },
  fp32: { atol: 1e-6, rtol: 1e-4 },
  fp16: { atol: 1e-5, rtol: 2e-3 },
  bf16: { atol: 1e-5, rtol: 1.6e-2 },
  fp8e4m3: { atol: 2 ** -9, rtol: 0.125 },
  fp8e5m2: { atol: 2 ** -16, rtol: 0.25 },
};

/** Any other dtype is compared exactly. */
export const getDefaultTolerance = (dtype: Dtype) => DEFAULT_TOLERANCES[dtype] ?? { atol: 0, rtol: 0 };

/** For comparing plans: a derived tolerance is known only after a run, and format 1 has these defaults instead. */
export const addDefaultTolerance = (tensor: Tensor): Tensor =>
  tensor.tolerance || !isOutput(tensor) ? tensor : { ...tensor, tolerance: getDefaultTolerance(tensor.dtype) };

/** A tolerance is this many times the control's error. */
const CONTROL_FACTOR = 3;
/** The largest of a few errors varies widely, so the factor grows by this over the output's element count. */
const SMALL_OUTPUT_FACTOR = 24;
/** A stress set is there to find gross errors. */
const STRESS_FACTOR = 4;
/**
 * A correct kernel that rounds elsewhere than the control has other ill-conditioned elements, such as attention's near
 * ties. The bugs that only a stress set shows affect most rows, or give infinities.
 */
const OUTLIERS = { share: 1e-4, max_error: 3, stressShare: 0.01 };
/** With 0.5, zeros would pass for a row of equal magnitudes. */
const MAX_DERIVED_RTOL = 0.25;
/**
 * Shorter rows share a scale with their neighbours. One may be small through cancellation while its error is not, as in
 * the gradient of causal attention's first queries.
 */
const MIN_SCALE_LENGTH = 1024;

/** By the least precise dtype of a case: the largest error of a correct control. That of fp32 admits TF32. */
const MAX_CONTROL_ERRORS: Partial<Record<Dtype, number>> = {
  fp64: 1e-6,
  fp32: 5e-3,
  fp16: 0.02,
  bf16: 0.08,
  fp8e4m3: 0.08,
  fp8e5m2: 0.08,
};

/** The step between fp16's subnormal numbers. Kernels may flush those of the other dtypes to zero. */
const UNDERFLOW_ERRORS: Partial<Record<Dtype, number>> = {
  fp64: 2 ** -1022,
  fp32: 2 ** -126,
  bf16: 2 ** -126,
  fp16: 2 ** -24,
};

/** The step at 0, and that at a power of two relative to it. */
const QUANTISATION_STEPS: Partial<Record<Dtype, { atol: number; rtol: number }>> = {
  fp8e4m3: DEFAULT_TOLERANCES.fp8e4m3,
  fp8e5m2: DEFAULT_TOLERANCES.fp8e5m2,
  int8: { atol: 1, rtol: 0 },
};

/** Of quantised elements that may be one step off. Rounding an intermediate to bf16 moves up to a twelfth of them. */
const INEXACT_SHARES = { bf16: 0.125, other: 0.02, max: 0.25 };

/** What a tolerance is derived from, beside the plan. */
export type ControlMeasurement = Omit<Derivation, "tolerance">;

/** One output of a case. */
export interface ToleranceSubject {
  benchmarkCase: Case;
  oracle: Oracle;
  output: Tensor;
}

/** How many consecutive elements share one RMS: whole rows. The tensor's last group may be shorter. */
export function getScaleLength(tensor: Tensor): number {
  const columnCount = countColumns(tensor);
  return Math.ceil(MIN_SCALE_LENGTH / columnCount) * columnCount;
}

/** Whether its error is measured against the reference. Others are quantised, or have to match exactly. */
export const isContinuous = ({ dtype }: Tensor): boolean => dtype in UNDERFLOW_ERRORS;

const listInputDtypes = ({ tensors }: Case): Dtype[] => tensors.filter(isInput).map(({ dtype }) => dtype);

/** A control that is further from the reference is wrong, or computes another function. */
export function getMaxControlError({ benchmarkCase, oracle, output }: ToleranceSubject): number {
  // Its own promoted outputs cannot show that a control is wrong, and it may round to bf16 inside.
  const dtypes: Dtype[] = oracle.kind === "control" ? ["bf16"] : [output.dtype, ...listInputDtypes(benchmarkCase)];
  return Math.max(...dtypes.map((dtype) => MAX_CONTROL_ERRORS[dtype] ?? 0));
}

export const isControlFar = (subject: ToleranceSubject, { control_error }: Pick<Derivation, "control_error">) =>
  control_error !== null && !(typeof control_error === "number" && control_error <= getMaxControlError(subject));

function deriveQuantisedBounds({ benchmarkCase, output }: ToleranceSubject, control_inexact_count: number): Bounds {
  const step = QUANTISATION_STEPS[output.dtype];
  const inputDtypes = listInputDtypes(benchmarkCase).filter((dtype) => dtype in UNDERFLOW_ERRORS);
  // Without a floating-point input, nothing is rounded.
  if (!step || (output.dtype === "int8" && inputDtypes.length === 0)) return { atol: 0, rtol: 0, scale_rtol: 0 };
  const elementCount = countElements(output);
  const floorCount = INEXACT_SHARES[inputDtypes.includes("bf16") ? "bf16" : "other"] * elementCount;
  const meanCount = Math.min(
    Math.max(floorCount, CONTROL_FACTOR * control_inexact_count),
    INEXACT_SHARES.max * elementCount,
  );
  return {
    ...step,
    // Near zero, fp8's steps are finer than the error of the arithmetic before it.
    scale_rtol: output.dtype === "int8" ? 0 : Math.max(...inputDtypes.map(getFloor), getFloor("fp32")),
    max_inexact_count: Math.ceil(meanCount + 3 * Math.sqrt(meanCount)),
  };
}

const getFloor = (dtype: Dtype): number => DEFAULT_TOLERANCES[dtype]!.rtol;

/** The tolerance that applies if the author wrote none. */
export function deriveBounds(subject: ToleranceSubject, measurement: ControlMeasurement, isStress = false): Bounds {
  const { output } = subject;
  if (!isContinuous(output)) return deriveQuantisedBounds(subject, measurement.control_inexact_count ?? 0);
  const error = isControlFar(subject, measurement) ? 0 : Number(measurement.control_error);
  const factor = CONTROL_FACTOR + SMALL_OUTPUT_FACTOR / countElements(output);
  const rtol = Math.min(
    Math.max(getFloor(output.dtype), factor * error) * (isStress ? STRESS_FACTOR : 1),
    MAX_DERIVED_RTOL,
  );
  const max_count = Math.floor((isStress ? OUTLIERS.stressShare : OUTLIERS.share) * countElements(output));
  const outliers = { max_count, ...(!isStress && { max_error: OUTLIERS.max_error }) };
  return { atol: UNDERFLOW_ERRORS[output.dtype]!, rtol, scale_rtol: rtol, ...(max_count > 0 && { outliers }) };
}

/** `timed` is the measurement on the timed inputs, to which an explicit `atol` refers. */
export function computeAppliedTolerance(
  subject: ToleranceSubject,
  measurement: ControlMeasurement,
  timed: ControlMeasurement,
  isStress: boolean,
): AppliedTolerance {
  // In the control's own outputs, NaN is no evidence that NaN is correct.
  const accepts_nan = measurement.reference !== "control";
  const { tolerance, dtype } = subject.output;
  if (!tolerance) return { ...deriveBounds(subject, measurement, isStress), accepts_nan };
  const { atol, rtol } = tolerance;
  const scales = isStress && timed.typical_scale > 0 && dtype in DEFAULT_TOLERANCES;
  return { atol, rtol, scale_rtol: scales ? atol / timed.typical_scale : 0, accepts_nan };
}

/** With it, a continuous output's error over its bound is its relative error. */
export function createMeasuringTolerance(subject: ToleranceSubject, accepts_nan: boolean): AppliedTolerance {
  const { dtype } = subject.output;
  if (!isContinuous(subject.output)) return { ...deriveQuantisedBounds(subject, 0), accepts_nan };
  return { atol: UNDERFLOW_ERRORS[dtype]! / getFloor(dtype), rtol: 1, scale_rtol: 1, accepts_nan };
}

/** The reason that a stress set does not count, as far as this output shows one. */
export function findSkipReason(
  subject: ToleranceSubject,
  measurement: ControlMeasurement,
  timed: ControlMeasurement,
): string | undefined {
  const { name, tolerance } = subject.output;
  const { control_nonfinite_count, control_error, control_passed } = measurement;
  if (control_nonfinite_count > timed.control_nonfinite_count)
    return `the control's ${name} has ${control_nonfinite_count} elements that are not finite`;
  const isIllConditioned =
    isControlFar(subject, measurement) || 2 * Number(control_error) > getMaxControlError(subject);
  if (!tolerance && isIllConditioned) return `the control's ${name} is far from the reference`;
  return control_passed === false ? `the control's ${name} is beyond the tolerance` : undefined;
}

/** The explicit tolerance over the derived one, for an element of typical magnitude on the timed inputs. */
export function computeToleranceMultiple(subject: ToleranceSubject, timed: ControlMeasurement): number {
  const { typical_scale } = timed;
  const explicit = computeBound(typical_scale, subject.output.tolerance!, typical_scale);
  const derived = computeBound(typical_scale, deriveBounds(subject, timed), typical_scale);
  return explicit === derived ? 1 : explicit / derived;
}
