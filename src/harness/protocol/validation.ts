/** Commands that compare outputs with their expected values on the device. */
import { Type } from "typebox";
import { Closed, Count, MapOf, Text } from "../../format/schema/common.ts";
import { CallCount } from "./batches.ts";
import { BindingName, defineCommand, describeField, Hex, Hex64, TensorName } from "./fields.ts";

const WrongCount = describeField(Count, "Elements beyond the tolerance.");
const UnwrittenCount = describeField(
  Count,
  "Wrong elements that still hold their poison or initial value. With no expected values, all that hold it.",
);

const Bound = Type.Number({ minimum: 0 });
const Tolerances = describeField(
  MapOf(
    Closed({
      atol: describeField(Bound, "An element's bound is max(atol, scale_rtol × scale) + rtol × |expected|."),
      rtol: describeField(Bound, "See `atol`."),
      scale_rtol: describeField(Bound, "See `atol`. The scale is the RMS of the expected row, or the typical scale."),
      accepts_nan: describeField(Type.Boolean(), "Whether NaN is correct where it is expected."),
      max_inexact_count: Type.Optional(
        describeField(
          Count,
          "If present, `rtol` gives the step at the expected value, and the bound is the larger term.",
        ),
      ),
    }),
  ),
  "By output. One without a tolerance is not compared with expected values.",
);

const OutputComparison = Closed({
  wrong_count: WrongCount,
  unwritten_count: UnwrittenCount,
  nan_count: describeField(Count, "Wrong elements that the call set to NaN."),
  nonfinite_count: describeField(Count, "Elements that are infinite or NaN, wrong or not."),
  inexact_count: describeField(Count, "Elements beyond half of their bound."),
  stale_count: describeField(Count, "Wrong elements that are within the tolerance of the values of `previous_set`."),
  nonzero_count: describeField(Count, "Elements for which zero would be wrong."),
  typical_scale_bits: describeField(Hex64, "The geometric mean of the expected rows' positive RMS values, as FP64."),
  wrong_count_in_other_copies: describeField(Count, "Like `wrong_count`, over the other copies that the batch used."),
  sampled_bits: describeField(Hex, "The elements at `sample_indices`, concatenated, in the tensor's dtype."),
  sampled_expected_bits: describeField(Hex, "Their expected values, concatenated, as FP64."),
  sampled_scale_bits: describeField(Hex, "Their scales, concatenated, as FP64."),
  worst_index: describeField(Count, "The element with the largest error relative to its bound."),
  worst_bits: describeField(Hex, "That element, in the tensor's dtype."),
  worst_expected_bits: describeField(Hex64, "Its expected value, as FP64."),
  worst_scale_bits: describeField(Hex64, "Its scale, as FP64."),
  row_sum_bits: describeField(Hex64, "The largest absolute sum of a row's errors as FP64, if `measure_row_errors`."),
  row_l1_bits: describeField(Hex64, "The largest sum of a row's absolute errors as FP64, if `measure_row_errors`."),
});

export const VALIDATION_COMMANDS = {
  validate_outputs: defineCommand({
    description:
      "Compares the outputs that the live batch left with expected values, the inputs with the current input set, and the guard bands with their pattern. It runs no call.",
    request: {
      input_set: describeField(Count, "The input set whose expected values are used."),
      previous_set: Type.Optional(describeField(Count, "The input set whose results a cache would hold.")),
      tolerances: Tolerances,
      sample_indices: describeField(
        MapOf(Type.Array(Count)),
        "By name, for every `out` and `inout` tensor: the row-major indices of the elements to return.",
      ),
    },
    response: {
      input_checksums: describeField(
        MapOf(Hex64),
        "By name: each `in` tensor's checksum now, and each `inout` tensor's at its upload.",
      ),
      changed_inputs: describeField(Type.Array(Text), "The `in` tensors of which a copy differs from the upload."),
      guard_bytes_changed: describeField(MapOf(Count), "By name, only for tensors whose guard bands changed."),
      outputs: describeField(MapOf(OutputComparison), "By name, for the first copy of each `out` and `inout` tensor."),
      returned_outputs: describeField(Type.Array(Text), "The outputs that the subject allocated and returned."),
    },
  }),

  validate_each_call: defineCommand({
    description:
      "Runs a batch that poisons the outputs before every call and compares them after it, on the current input set. It leaves no live batch.",
    request: {
      binding: BindingName,
      call_count: CallCount,
      tolerances: Tolerances,
      capture: describeField(Type.Boolean(), "Whether the batch runs as a graph. Otherwise its calls are direct."),
    },
    response: {
      calls: describeField(
        Type.Array(Closed({ wrong_count: WrongCount, unwritten_count: UnwrittenCount })),
        "For each call, totals over all outputs.",
      ),
    },
  }),

  download_output: defineCommand({
    description: "Writes the first copy of one of the live batch's outputs to a file.",
    request: {
      tensor: TensorName,
      path: describeField(Text, "The file to write, as contiguous elements of the tensor's dtype."),
    },
    response: {},
  }),
};
