/** Commands that define a case's tensors, give them data and lay them out in device memory. */

import { Type } from "typebox";
import { DTYPES, MAX_RANK, TENSOR_ROLES, VIEW_DTYPES } from "../../format/constants.ts";
import { Closed, Count, MapOf, Positive, Text } from "../../format/schema/common.ts";
import { CaseName, defineCommand, describeField, Hex, Hex64, InputSetIndex, TensorName } from "./fields.ts";

const Extents = Type.Array(Positive, { minItems: 1, maxItems: MAX_RANK });

const TensorView = Closed({
  dtype: describeField(Type.Enum(VIEW_DTYPES), "The element type. A complex element is two stored ones."),
  shape: describeField(Type.Array(Count, { maxItems: MAX_RANK }), "The size of each axis."),
  strides: describeField(Type.Array(Count, { maxItems: MAX_RANK }), "In elements, one for each axis."),
});

const TensorDefinition = Closed({
  name: describeField(Text, "Unique in the case."),
  role: describeField(Type.Enum(TENSOR_ROLES), "How a call uses it."),
  dtype: describeField(Type.Enum(DTYPES), "The element type."),
  storage_bytes: describeField(Positive, "The size of one copy, including the gaps that its strides leave."),
  shape: describeField(Extents, "The size of each axis."),
  strides: describeField(Extents, "In elements, one for each axis."),
  view: Type.Optional(describeField(TensorView, "What `aba::Tensor` shows instead of `dtype`, `shape` and `strides`.")),
  discarded: Type.Optional(describeField(Type.Boolean(), "Whether it is excluded from the outputs that are compared.")),
  inferred: Type.Optional(describeField(Type.Boolean(), "`aba::Tensor::is_inferred`.")),
  variable: Type.Optional(
    describeField(
      Type.Boolean(),
      "Whether it is returned with the shape in the tensor `NAME.shape`, and compared flat, padded with zeros.",
    ),
  ),
  scale_length: describeField(Positive, "How many consecutive elements of an output share one RMS. Whole rows."),
  measure_row_errors: describeField(Type.Boolean(), "Whether validation also sums the errors along the last axis."),
});

const TensorLayout = Closed({
  offset_bytes: describeField(Count, "From the start of the arena to the first copy."),
  copy_count: describeField(Positive, "Call i of a batch uses copy i mod `copy_count`."),
  stride_bytes: describeField(Count, "From one copy to the next."),
});

export const CASE_COMMANDS = {
  define_case: defineCommand({
    description: "Declares a case's tensors. They have no data and no address yet.",
    request: {
      case: describeField(Text, "The name by which later requests refer to the case."),
      tensors: describeField(Type.Array(TensorDefinition), "In the order in which `aba::Call` lists them."),
    },
    response: {},
  }),

  upload_input: defineCommand({
    description: "Copies a tensor's initial values for one input set to the device, outside the arena.",
    request: {
      case: CaseName,
      input_set: InputSetIndex,
      tensor: TensorName,
      path: describeField(Text, "A file of `storage_bytes` bytes, laid out by the tensor's strides."),
    },
    response: { checksum: describeField(Hex64, "Of the uploaded bytes, computed on the device.") },
  }),

  release_case: defineCommand({
    description: "Frees a case's uploads and isolated allocations. Its definition and its bindings stay.",
    request: { case: CaseName },
    response: {},
  }),

  allocate_arena: defineCommand({
    description: "Releases the current arena, and allocates a new one.",
    request: { bytes: describeField(Positive, "The arena's size.") },
    response: {},
  }),

  export_arena: defineCommand({
    description: "Makes the arena that this process allocated available to other harness processes.",
    request: {},
    response: { ipc_handle: describeField(Hex, "The bytes of a `cudaIpcMemHandle_t`.") },
  }),

  import_arena: defineCommand({
    description: "Releases the current arena, and maps that of another process.",
    request: {
      bytes: describeField(Positive, "The size with which the other process allocated it."),
      ipc_handle: describeField(Text, "From that process's `export_arena`."),
    },
    response: {},
  }),

  release_arena: defineCommand({
    description: "Frees or unmaps the arena, if there is one. Importers release it before its owner does.",
    request: {},
    response: {},
  }),

  set_layout: defineCommand({
    description: "Gives each of a case's tensors its addresses in the arena, and writes the guard bands.",
    request: {
      case: CaseName,
      guard_bytes: describeField(Count, "The width of the guard band on each side of each copy."),
      tensors: describeField(MapOf(TensorLayout), "By tensor name, for every tensor of the case."),
    },
    response: {},
  }),

  isolate_tensors: defineCommand({
    description:
      "Replaces `set_layout` under a sanitizer or profiler: each tensor gets one copy in an allocation of its exact size, with no guard bands.",
    request: { case: CaseName },
    response: {},
  }),

  reset_tensors: defineCommand({
    description: "Fills every copy of the `in` and `inout` tensors from an input set, which becomes the current one.",
    request: {
      case: CaseName,
      input_set: InputSetIndex,
      reset_state: describeField(Type.Boolean(), "Whether `state` tensors are filled too, with their upload or zeros."),
      poison_outputs: describeField(
        Type.Boolean(),
        "Whether `out` and `scratch` tensors, and the live batch's returned outputs, are filled with poison.",
      ),
    },
    response: {},
  }),
};
