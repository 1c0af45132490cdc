/** Commands that compute a tensor's values for one input set on the device. */
import { Type } from "typebox";
import { DISTRIBUTIONS, FIXTURES } from "../../format/constants.ts";
import { Count } from "../../format/schema/common.ts";
import { CaseName, defineCommand, describeField, Hex64, InputSetIndex, TensorName } from "./fields.ts";

const Bounds = Type.Array(Type.Number(), { minItems: 2, maxItems: 2 });
const destination = { case: CaseName, input_set: InputSetIndex, tensor: TensorName };
const seed = describeField(Type.Integer({ minimum: 0, maximum: 2 ** 32 - 1 }), "The tensor's own seed.");
const response = { checksum: describeField(Hex64, "Of the tensor's storage, as `upload_input` computes it.") };

export const INPUT_COMMANDS = {
  generate_input: defineCommand({
    description:
      "Generates a tensor's initial values for one input set, with the bits of `src/numerics/fixtures.ts`. It replaces any that the set had.",
    request: {
      ...destination,
      fixture: describeField(Type.Enum([...new Set([...FIXTURES, ...DISTRIBUTIONS])]), "A fixture or a distribution."),
      seed,
      range: describeField(Bounds, "Of an integer dtype, and of `uniform`, `permutation` and `offsets`."),
      scale: describeField(Type.Number(), "Multiplies floating-point values."),
      mean: describeField(Type.Number(), "Of a normal value, and of a log-normal value's logarithm."),
      std: describeField(Type.Number(), "Their standard deviation."),
      period: describeField(Count, "How many consecutive elements one permutation covers."),
      domain: Type.Optional(describeField(Bounds, "Floating-point values are restricted to these bounds.")),
    },
    response,
  }),

  derive_input: defineCommand({
    description:
      "Derives a tensor's initial values for one input set from those of set 0, with the bits of `src/numerics/derived-inputs.ts`. It replaces any that the set had.",
    request: {
      ...destination,
      fixture: describeField(Type.Enum(FIXTURES), "The set's fixture. A stress set scales the values."),
      seed,
      domain: describeField(Bounds, "Changed values are restricted to these bounds."),
      keep_from: describeField(Type.Number({ minimum: 0 }), "Values of at least this magnitude are copied."),
    },
    response,
  }),
};
