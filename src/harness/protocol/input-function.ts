/** The command that takes an input set from a Python function. */
import { Type } from "typebox";
import { Count, MapOf, Text } from "../../format/schema/common.ts";
import { CaseName, defineCommand, describeField, Hex64, InputSetIndex } from "./fields.ts";

export const INPUT_FUNCTION_COMMANDS = {
  call_input_function: defineCommand({
    description:
      "Like `upload_input` for several tensors, whose values a Python function returns. It needs the Python host.",
    request: {
      case: CaseName,
      input_set: InputSetIndex,
      tensors: describeField(Type.Array(Text, { minItems: 1 }), "The names of the tensors that it returns, in order."),
      path: describeField(Text, "The file that defines it."),
      tree: describeField(Text, "The directory in which the file's imports are resolved."),
      entry: describeField(Text, "The function's name in that file."),
      params: describeField(MapOf(Type.Union([Type.Number(), Text])), "The case's parameters."),
      seed: describeField(Count, "For the frameworks' random number generators."),
    },
    response: { checksums: describeField(MapOf(Hex64), "By tensor name, as for `upload_input`.") },
  }),
};
