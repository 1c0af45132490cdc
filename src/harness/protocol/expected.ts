/** Commands that give a case's outputs their expected values, or evaluate a predicate instead. */
import { Type } from "typebox";
import { DTYPES, ORACLES, REFERENCE_PRECISIONS } from "../../format/constants.ts";
import { Closed, MapOf, Positive, Text } from "../../format/schema/common.ts";
import { BindingName, CaseName, defineCommand, describeField, InputSetIndex, TensorName } from "./fields.ts";

const Precisions = Type.Array(Type.Enum(REFERENCE_PRECISIONS));

const SharedBuffers = describeField(
  Type.Array(
    Closed({
      input_set: InputSetIndex,
      tensor: TensorName,
      dtype: describeField(Type.Enum(DTYPES), "Of the expected values."),
      ipc_handle: describeField(Text, "The bytes of a `cudaIpcMemHandle_t`."),
    }),
  ),
  "One for each output and input set that has expected values.",
);

export const EXPECTED_COMMANDS = {
  upload_expected: defineCommand({
    description: "Copies an output's expected values for one input set to the device.",
    request: {
      case: CaseName,
      input_set: InputSetIndex,
      tensor: TensorName,
      path: describeField(Text, "A file of contiguous FP64 values."),
    },
    response: {},
  }),

  compute_oracle: defineCommand({
    description: "Computes one input set's expected values with a built-in oracle, in FP64.",
    request: {
      case: CaseName,
      input_set: InputSetIndex,
      name: describeField(Type.Enum(ORACLES), "The oracle."),
      inputs: describeField(MapOf(Text), "The case's tensor for each of the oracle's inputs."),
      outputs: describeField(MapOf(Text), "The case's tensor for each of the oracle's outputs."),
      epsilon: describeField(Type.Number(), "Added to the mean square by `rmsnorm` and `rms_softmax`."),
    },
    response: {},
  }),

  run_reference: defineCommand({
    description:
      "Destroys the live batch, and computes expected values with a binding's PyTorch function. The case must have a layout.",
    request: {
      binding: BindingName,
      set_count: describeField(Positive, "It runs on the input sets below this index, in order."),
      precisions: describeField(Precisions, "To try, in order. One that fails is not tried on later sets."),
      dtypes: describeField(MapOf(Type.Enum(DTYPES)), "By output: the dtype in which its expected values are stored."),
    },
    response: {
      precisions: describeField(Precisions, "By input set. It ends at the first set on which all failed."),
      failure: describeField(Text, "The reason that the last precision to fail did so, or empty."),
    },
  }),

  keep_outputs: defineCommand({
    description: "Makes the first copy of some of the live batch's outputs the expected values of an input set.",
    request: { input_set: InputSetIndex, tensors: describeField(Type.Array(Text), "The outputs' names.") },
    response: {},
  }),

  export_expected: defineCommand({
    description: "Makes the expected values that this process computed available to other harness processes.",
    request: { case: CaseName },
    response: { buffers: SharedBuffers },
  }),

  import_expected: defineCommand({
    description: "Maps the expected values of another process, until `release_case`.",
    request: { case: CaseName, buffers: SharedBuffers },
    response: {},
  }),

  run_predicate: defineCommand({
    description:
      "Calls a PyTorch predicate on the current inputs and the live batch's outputs. It needs the Python host.",
    request: {
      path: describeField(Text, "The file that defines it. Empty for one that aba ships."),
      tree: describeField(Text, "The directory in which the file's imports are resolved."),
      entry: describeField(Text, "The function's name."),
      params: describeField(MapOf(Type.Union([Type.Number(), Text])), "What it may take beside the tensors."),
    },
    response: { failure: describeField(Text, "The reason that it rejects the outputs. Empty if it accepts them.") },
  }),
};
