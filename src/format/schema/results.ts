/** results.json: the result of each planned arm in each case, and the sizes of each case's batches. */
import { type Static, Type } from "typebox";
import { CACHE_LABELS, STATUSES } from "../constants.ts";
import { Amount, Closed, Count, Name, Nullable, OrUnknown, Positive, Sha256, Text } from "./common.ts";

export const Cause = Type.Enum([
  "build", // failed: it did not compile
  "barrier-divergence", // failed, or pruned from a search: the static barrier check found a witness
  "setup", // failed: it did not load, or threw
  "crash",
  "hang",
  "memory", // failed: out of device memory
  "empty-graph",
  "outside-graph", // failed: work ran during capture and is not in the graph
  "uneven-calls", // failed: the calls of a batch, or its captures, differ in their nodes
  "overlapping-calls",
  "expectation", // failed: kernel count, marker or binary is not what the plan expects
  "wrong-output",
  "unwritten-output",
  "nan",
  "stale-output", // failed: right at first, wrong on changed inputs or after timing
  "result-reuse", // failed: it is faster on input values that it has seen
  "skipped-call", // failed: some calls of a batch do no work
  "timing-mismatch", // failed: the times that its process reported disagree with the collector's clock
  "input-changed",
  "out-of-bounds",
  "sanitizer",
  "declined", // unavailable: the subject said that it cannot run here
  "budget", // unavailable
  "no-control", // unavailable: the control is not measured, so nothing can be compared with it
  "missing", // unavailable: an import's source lacks it
]);

/** An uncounted measurement, from which the case's batches are sized. */
const Pilot = Closed({
  call_ns: Positive,
  /** Device memory outside the case's tensors that the call's arguments point into. */
  external_bytes: OrUnknown(Count),
});

/** What PyTorch reported of an untimed direct call. Only a control's work is counted. It affects no verdict. */
const Usage = Closed({
  /** The peak of the call's live allocations, including the outputs that it returns. */
  allocated_bytes: Type.Optional(Count),
  /** Of its matrix products, convolutions and attention, and the operands' dtype in most of them. */
  flops: Type.Optional(Amount),
  flop_dtype: Type.Optional(Name),
  /** What it reads of tensors that are not the case's, and what its gathers leave unread of those that are. */
  weight_bytes: Type.Optional(Count),
  unread_bytes: Type.Optional(Count),
  /** Its outputs read module buffers that it writes, so every call, timed or not, ends by resetting those. */
  resets_buffers: Type.Optional(Type.Boolean()),
});

/** A sample spans calls × replays calls. */
const BatchSize = Closed({ calls: Positive, replays: Positive });

/** A measured arm has measurements in every timed batch of its case. Any other arm has none. */
const ArmResult = Closed({
  arm: Name,
  status: Type.Enum(STATUSES),
  cause: Type.Optional(Cause),
  reason: Type.Optional(Text),
  /** Outputs that a framework allocated, so that they lay elsewhere than the other arms'. */
  own_buffers: Type.Optional(Type.Array(Name)),
  /** Also on an arm that failed after it, since it influenced the sizes. */
  pilot: Type.Optional(Pilot),
  /** The SM clock after the arm had run without gaps for some milliseconds. */
  probe_clock_mhz: Type.Optional(Positive),
  usage: Type.Optional(Usage),
});

/** One for each of the case's timings, in order, when its control is measured; otherwise none. */
const Batch = Closed({
  method: Name,
  cache: Type.Enum(CACHE_LABELS),
  /** `method`, or `direct-event` for `graph-event` where an arm cannot be captured. Null: not timed, see `reason`. */
  timed_as: Nullable(Name),
  reason: Type.Optional(Text),
  /** In place of a reason: the samples of the same method in that cache state stand for this timing too. */
  served_by: Type.Optional(Type.Literal("cold")),
  /** For each measured arm. This and the later fields are absent in an import. */
  sizes: Type.Optional(Type.Array(BatchSize)),
  /** In each measurement. This, `order` and `gap_ratio` are absent in format 1. */
  samples: Type.Optional(Positive),
  /** Of a block's samples: each arm's in a row, or alternating between the arms. */
  order: Type.Optional(Type.Enum(["sequential", "interleaved"])),
  /** Before each sample the device idles for this multiple of the time that the sample keeps it busy. */
  gap_ratio: Type.Optional(Amount),
  /** Call i works on copy i mod `copies` of the inputs and outputs. */
  copies: Type.Optional(Positive),
  /** Read before each sample, outside its interval. */
  evict_bytes: Type.Optional(Count),
  /** One copy of the inputs and outputs. */
  working_set_bytes: Type.Optional(Count),
  /** For graph methods, the digest of each measured arm's graph, in the order of the measured arms. */
  graphs: Type.Optional(Type.Array(Sha256)),
});

const CaseResult = Closed({
  case: Name,
  arms: Type.Array(ArmResult),
  batches: Type.Array(Batch),
  /** The SM clock under a negligible load, just before timing. */
  idle_clock_mhz: Type.Optional(Positive),
});

/** In the plan's order of cases and arms. */
export const Results = Type.Array(CaseResult);

export type Results = Static<typeof Results>;
export type CaseResult = Static<typeof CaseResult>;
export type ArmResult = Static<typeof ArmResult>;
export type Cause = Static<typeof Cause>;
export type Pilot = Static<typeof Pilot>;
export type Usage = Static<typeof Usage>;
export type BatchSize = Static<typeof BatchSize>;
export type Batch = Static<typeof Batch>;
