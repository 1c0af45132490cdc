/** What the harness's comparison kernels compute, on the CPU. */
import type { AppliedTolerance } from "../../../src/format/schema/validation.ts";
import type { HarnessRequest, HarnessResponse } from "../../../src/harness/protocol/index.ts";
import { encodeBits } from "../../../src/numerics/dtypes.ts";
import { computeErrorOverBound } from "../../../src/numerics/elements.ts";

type TensorDefinition = HarnessRequest<"define_case">["tensors"][number];

export interface ComparedValues {
  values: Float64Array;
  writtenCount: number;
  expected: Float64Array;
  previous?: Float64Array;
  tolerance: AppliedTolerance;
}

function sumRows(values: Float64Array, rowLength: number, getTerm: (value: number, index: number) => number) {
  const sums = new Float64Array(Math.ceil(values.length / rowLength));
  for (let index = 0; index < values.length; index++)
    sums[Math.floor(index / rowLength)]! += getTerm(values[index]!, index);
  return sums;
}

export function compareValues(
  { dtype, shape, scale_length, measure_row_errors }: TensorDefinition,
  { values, writtenCount, expected, previous, tolerance }: ComparedValues,
  sampleIndices: number[],
): HarnessResponse<"validate_outputs">["outputs"][string] {
  const squares = sumRows(expected, scale_length, (value) => (Number.isFinite(value) ? value * value : 0));
  const rowScales = squares.map((sum, row) =>
    Math.sqrt(sum / Math.min(scale_length, values.length - row * scale_length)),
  );
  const logarithms = rowScales.filter((scale) => scale > 0).map(Math.log);
  const typicalScale = logarithms.length > 0 ? Math.exp(logarithms.reduce((a, b) => a + b) / logarithms.length) : 0;
  const getScale = (index: number) => Math.max(rowScales[Math.floor(index / scale_length)]!, typicalScale);
  const computeError = (actual: number, reference: Float64Array, index: number) =>
    computeErrorOverBound(actual, reference[index]!, tolerance, getScale(index));

  const counts = {
    wrong_count: 0,
    nan_count: 0,
    nonfinite_count: 0,
    inexact_count: 0,
    stale_count: 0,
    nonzero_count: 0,
  };
  let [worst_index, worstError] = [0, 0];
  for (let index = 0; index < values.length; index++) {
    const value = values[index]!;
    const error = computeError(value, expected, index);
    if (error > worstError) [worst_index, worstError] = [index, error];
    if (!Number.isFinite(value)) counts.nonfinite_count++;
    if (computeError(0, expected, index) > 1) counts.nonzero_count++;
    if (error > 0.5) counts.inexact_count++;
    if (!(error > 1)) continue;
    counts.wrong_count++;
    if (Number.isNaN(value) && index < writtenCount) counts.nan_count++;
    if (previous && computeError(value, previous, index) <= 1) counts.stale_count++;
  }
  const encodeRowError = (transform: (error: number) => number) => {
    const getTerm = (value: number, index: number) => transform(value - expected[index]!);
    const sums = measure_row_errors ? sumRows(values, shape.at(-1)!, getTerm) : new Float64Array();
    return encodeBits("fp64", [sums.reduce((max, sum) => Math.max(max, Math.abs(sum)), 0)]);
  };
  const pickSamples = (source: Float64Array) => sampleIndices.map((index) => source[index]!);
  return {
    ...counts,
    unwritten_count: values.length - writtenCount,
    wrong_count_in_other_copies: 0,
    typical_scale_bits: encodeBits("fp64", [typicalScale]),
    sampled_bits: encodeBits(dtype, pickSamples(values)),
    sampled_expected_bits: encodeBits("fp64", pickSamples(expected)),
    sampled_scale_bits: encodeBits("fp64", sampleIndices.map(getScale)),
    worst_index,
    worst_bits: encodeBits(dtype, [values[worst_index]!]),
    worst_expected_bits: encodeBits("fp64", [expected[worst_index]!]),
    worst_scale_bits: encodeBits("fp64", [getScale(worst_index)]),
    row_sum_bits: encodeRowError((error) => error),
    row_l1_bits: encodeRowError(Math.abs),
  };
}
