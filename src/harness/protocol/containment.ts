/** Commands with which a trusted process fills and validates the arena, on which another process's subject runs. */
import { Type } from "typebox";
import { Text } from "../../format/schema/common.ts";
import { CaseName, defineCommand, describeField } from "./fields.ts";

export const CONTAINMENT_COMMANDS = {
  synchronize_device: defineCommand({
    description: "Waits for all of this process's work on the device, so that another process may use the arena.",
    request: {},
    response: {},
  }),

  clear_arena: defineCommand({
    description: "Zeroes the arena, guard bands included, so that it holds no earlier subject's outputs.",
    request: {},
    response: {},
  }),

  adopt_inputs: defineCommand({
    description:
      "Replaces `reset_tensors` after another process has run that: the `inout` tensors in the arena become input set 0, which becomes the current one.",
    request: {
      case: CaseName,
      poison_outputs: describeField(
        Type.Boolean(),
        "Whether the live batch's returned outputs are filled with poison.",
      ),
    },
    response: {},
  }),

  export_outputs: defineCommand({
    description:
      "Copies the outputs that the live batch returned to their addresses in the arena. They must be contiguous there.",
    request: {},
    response: { returned_outputs: describeField(Type.Array(Text), "The names of those outputs.") },
  }),
};
