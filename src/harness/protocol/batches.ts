/** Commands that create the live batch and run it. */
import { Type } from "typebox";
import { Amount, Closed, Count, MapOf, Name, OrUnknown, Positive, Text, Triple } from "../../format/schema/common.ts";
import { BindingName, defineCommand, describeField } from "./fields.ts";

const CapturedFunction = Closed({
  name: describeField(OrUnknown(Text), "The mangled name."),
  registers: describeField(OrUnknown(Count), "For each thread."),
  shared_bytes: describeField(OrUnknown(Count), "Static shared memory for each block."),
  local_bytes: describeField(OrUnknown(Count), "Local memory for each thread."),
  max_threads: describeField(OrUnknown(Count), "The largest block that it can be launched with."),
});

/** The client stores these unchanged, so they are assignable to the format's `GraphNode`. */
const CapturedNode = Closed({
  type: describeField(Text, "`kernel`, `memcpy`, `memset`, or the name of another `CUgraphNodeType`."),
  function: Type.Optional(describeField(Count, "Kernel nodes: the index in `functions`.")),
  grid: Type.Optional(describeField(Triple, "Kernel nodes: the grid's dimensions.")),
  block: Type.Optional(describeField(Triple, "Kernel nodes: a block's dimensions.")),
  cluster: Type.Optional(describeField(OrUnknown(Triple), "Kernel nodes: a cluster's dimensions.")),
  shared_bytes: Type.Optional(describeField(Count, "Kernel nodes: dynamic shared memory for each block.")),
  attributes: Type.Optional(
    describeField(MapOf(OrUnknown(Type.Integer())), "Kernel nodes: launch attributes that are not at their default."),
  ),
  bytes: Type.Optional(describeField(Count, "Memcpy, memset, mem_alloc and mem_free nodes: their size.")),
  args: describeField(
    OrUnknown(Type.Array(Text)),
    "A kernel's arguments, a memcpy's destination and source, or a memset's destination and value, in the notation of graphs.json.",
  ),
});

const CapturedEdge = Closed({
  from: describeField(Type.Integer(), "Counted from the call's first node, so negative for an earlier call's node."),
  to: describeField(Count, "The index in `nodes`."),
  kind: describeField(Type.Enum(["full", "programmatic"]), "`full` waits for completion. `programmatic` does not."),
});

const CallGraph = Closed({
  nodes: describeField(Type.Array(CapturedNode), "In topological order."),
  edges: describeField(Type.Array(CapturedEdge), "The edges that end at these nodes."),
});

/** The client stores it unchanged, so it is assignable to the format's `Usage`. */
const Usage = Closed({
  allocated_bytes: Type.Optional(describeField(Count, "The peak of the call's live allocations.")),
  flops: Type.Optional(describeField(Amount, "Of its matrix products, convolutions and attention.")),
  flop_dtype: Type.Optional(describeField(Name, "The operands' dtype in most of those.")),
  weight_bytes: Type.Optional(describeField(Count, "What it reads of tensors that are not the case's.")),
  unread_bytes: Type.Optional(describeField(Count, "What its gathers leave unread of the case's tensors.")),
  resets_buffers: Type.Optional(
    describeField(Type.Boolean(), "Whether every call resets module buffers that its outputs read."),
  ),
});

export const CallCount = describeField(Positive, "The number of calls in the batch.");

const KeepPrevious = Type.Optional(
  describeField(
    Type.Boolean(),
    "Whether the earlier live batches stay. The new one has the next index, and is selected.",
  ),
);
export const BatchIndex = describeField(Count, "The index of a live batch, in the order of creation.");

export const BATCH_COMMANDS = {
  capture_batch: defineCommand({
    description:
      "Replaces the live batch by calls of a binding captured as one graph, and describes that graph. Programmatic edges between calls become full ones.",
    request: {
      binding: BindingName,
      call_count: CallCount,
      keep_previous: KeepPrevious,
      may_relocate: Type.Optional(
        describeField(
          Type.Boolean(),
          "Whether the binding's last such capture may be reused, with its pointers moved to the current layout.",
        ),
      ),
    },
    response: {
      functions: describeField(Type.Array(CapturedFunction), "The distinct kernel functions."),
      call_graphs: describeField(Type.Array(CallGraph), "The distinct subgraphs that single calls captured."),
      call_graph_indices: describeField(Type.Array(Count), "For each call, its index in `call_graphs`."),
      node_count: describeField(Count, "In the whole graph."),
      edge_count: describeField(Count, "In the whole graph."),
      is_relocated: Type.Optional(describeField(Type.Boolean(), "Whether an earlier capture was reused.")),
    },
  }),

  create_direct_batch: defineCommand({
    description: "Replaces the live batch by one that calls a binding directly each time that it runs.",
    request: { binding: BindingName, call_count: CallCount, keep_previous: KeepPrevious },
    response: {},
  }),

  select_batch: defineCommand({
    description: "Makes one of several live batches the one that other commands act on.",
    request: { batch_index: BatchIndex },
    response: {},
  }),
  count_external_bytes: defineCommand({
    description:
      "Finds the device memory outside the case's tensors that the live graph's arguments point into, such as a module's weights.",
    request: {},
    response: { bytes: describeField(Count, "The total size of those allocations, less a framework's temporaries.") },
  }),
  measure_usage: defineCommand({
    description:
      "Destroys the live batch, and calls its Python binding directly: once to observe its allocations, and once more to count its work.",
    request: { count_work: describeField(Type.Boolean(), "Whether to make the second call.") },
    response: { usage: describeField(Usage, "As in results.json. A figure that cannot be had is omitted.") },
  }),

  run_batch: defineCommand({
    description: "Runs the live batch once, and synchronises the device.",
    request: {},
    response: {},
  }),

  profile_batch: defineCommand({
    description: "Like `run_batch`, between `cudaProfilerStart` and `cudaProfilerStop`.",
    request: {},
    response: {},
  }),
};
