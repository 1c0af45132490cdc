/** Commands that bind an arm's subject to a case. */
import { Type } from "typebox";
import { VIEW_DTYPES } from "../../format/constants.ts";
import { Closed, Count, MapOf, Text, Triple } from "../../format/schema/common.ts";
import { BindingName, CaseName, defineCommand, describeField, TensorName } from "./fields.ts";

const KernelArgument = Type.Union([
  Closed({ tensor: TensorName, offset_bytes: describeField(Count, "Added to the address of the call's copy.") }),
  Closed({ hex: describeField(Text, "A scalar of 1 to 8 bytes, least significant byte first.") }),
]);

const KernelSubject = Closed({
  kind: describeField(Type.Literal("kernel"), "A kernel that the harness launches."),
  path: describeField(Text, "A cubin, fatbin or PTX file."),
  module_key: describeField(Text, "Bindings with equal keys share one loaded module. Use the subject's name."),
  symbol: describeField(Text, "The kernel's mangled name."),
  grid: describeField(Triple, "The grid's dimensions, in blocks."),
  block: describeField(Triple, "A block's dimensions, in threads."),
  cluster: Type.Optional(describeField(Triple, "A cluster's dimensions, in blocks.")),
  cooperative: describeField(Type.Boolean(), "Whether the launch is cooperative."),
  shared_bytes: describeField(Count, "Dynamic shared memory for each block."),
  args: describeField(Type.Array(KernelArgument), "One for each of the kernel's parameters."),
});

const LauncherSubject = Closed({
  kind: describeField(Type.Literal("launcher"), "A library that implements aba.h."),
  path: describeField(Text, "The shared library."),
});

const PythonSubject = Closed({
  kind: describeField(Type.Literal("python"), "A Python callable. It needs the Python host."),
  path: describeField(Text, "The file that defines it."),
  tree: describeField(Text, "The root directory of the file's revision, where its imports are resolved."),
  entry: describeField(Text, "The callable's name in that file."),
  is_factory: describeField(Type.Boolean(), "Whether `entry` is called once, and returns the callable to measure."),
});

export const BINDING_COMMANDS = {
  bind_arm: defineCommand({
    description: "Destroys the live batch, loads a subject and runs its setup for one case, which must have a layout.",
    request: {
      binding: describeField(Text, "The name by which later requests refer to the binding."),
      case: CaseName,
      params: describeField(
        MapOf(Type.Union([Type.Number(), Text])),
        "The case's parameters and the arm's options. A number's `aba::Param::text` is its JSON text.",
      ),
      subject: describeField(Type.Union([KernelSubject, LauncherSubject, PythonSubject]), "The code that a call runs."),
    },
    response: {},
  }),

  describe_outputs: defineCommand({
    description: "Calls a Python subject once, on the first copy of each tensor, and describes what it returns.",
    request: {
      binding: BindingName,
      names: describeField(Type.Array(Text), "The outputs to describe. Empty: every tensor and number in the result."),
    },
    response: {
      outputs: describeField(
        Type.Array(
          Closed({
            name: describeField(Text, "One of `names`, or `result` followed by the path within the result."),
            dtype: describeField(Type.Enum(VIEW_DTYPES), "The element type."),
            shape: describeField(Type.Array(Count), "The size of each axis."),
          }),
        ),
        "In the order of the result.",
      ),
    },
  }),

  list_ptx_files: defineCommand({
    description: "Finds the PTX of the Triton kernels that a Python subject launched in its second call.",
    request: { binding: BindingName },
    response: { paths: describeField(MapOf(Text), "By kernel name: a file in Triton's cache.") },
  }),

  unbind_arm: defineCommand({
    description: "Destroys the live batch and a binding, which runs a launcher's `aba_teardown`.",
    request: { binding: BindingName },
    response: {},
  }),
};
