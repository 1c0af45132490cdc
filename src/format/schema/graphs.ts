/** graphs.json: every graph that was timed, once, under its digest. */
import { type Static, Type } from "typebox";
import { Closed, Count, MapOf, Name, OrUnknown, Positive, Sha256, Text, Triple } from "./common.ts";

const GraphFunction = Closed({
  name: OrUnknown(Text),
  registers: OrUnknown(Count),
  shared_bytes: OrUnknown(Count),
  local_bytes: OrUnknown(Count),
  max_threads: OrUnknown(Count),
  /** Of the cubin that the trace saw loaded. */
  cubin_sha256: OrUnknown(Sha256),
});

/**
 * - `x+128`: a pointer into this call's copy of tensor x. `x+128~1`: into the next copy of the rotation.
 * - `external`: a pointer to memory that a framework or library owns. `host`: some other address.
 * - `=0x00020000`: a value of up to 8 bytes, as a big-endian number of its full width.
 * - `varies`: a value that differed between calls or captures, as a counter or uninitialised padding does.
 * - `{24|0:x+0|8:y+0}`: a larger argument's size and the pointers in it, by byte position. Its other bytes are private.
 */
const Argument = Text;

const GraphNode = Closed({
  /** kernel, memcpy, memset, or the driver's word for another type. */
  type: Name,
  /** Kernel nodes: the index in `functions`, and the launch. */
  function: Type.Optional(Count),
  grid: Type.Optional(Triple),
  block: Type.Optional(Triple),
  cluster: Type.Optional(OrUnknown(Triple)),
  shared_bytes: Type.Optional(Count),
  /** Launch attributes that are not at their default. */
  attributes: Type.Optional(MapOf(OrUnknown(Type.Integer()))),
  /** Copies, fills, allocations and frees: their size. */
  bytes: Type.Optional(Count),
  /** A kernel's arguments; a copy's destination and source; a fill's destination and value. */
  args: OrUnknown(Type.Array(Argument)),
});

/** `full` waits for completion. `programmatic` lets `to` start early. */
const Edge = Closed({ from: Count, to: Count, kind: Type.Enum(["full", "programmatic"]) });

/** A batch is `calls` repeats of `nodes` and `edges`; `links` run from each call's nodes to the next call's. */
const Graph = Closed({
  calls: Positive,
  functions: Type.Array(GraphFunction),
  nodes: Type.Array(GraphNode, { minItems: 1 }),
  edges: Type.Array(Edge),
  links: Type.Array(Edge),
  /** What the driver counted in the whole batch. */
  node_count: Positive,
  edge_count: Count,
});

export const Graphs = MapOf(Graph);

export type Graphs = Static<typeof Graphs>;
export type Graph = Static<typeof Graph>;
export type GraphNode = Static<typeof GraphNode>;
export type GraphFunction = Static<typeof GraphFunction>;
export type Edge = Static<typeof Edge>;
