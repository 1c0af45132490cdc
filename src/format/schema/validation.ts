/** validation.json: the audit of each measured arm. An arm that failed has only its reason, in results.json. */
import { type Static, Type } from "typebox";
import { REFERENCE_PRECISIONS } from "../constants.ts";
import { Amount, Closed, Count, MapOf, Name, Nullable, OrUnknown, Positive, Sha256, Text } from "./common.ts";

/** JSON has no infinities. */
const Real = Type.Union([Type.Number(), Type.Enum(["inf", "-inf", "nan"])]);
/** Elements, each as a big-endian number of its dtype's width, with nothing between them. */
const Bits = Type.String({ pattern: "^[0-9a-f]*$" });
/** The harness's position-dependent checksum over the inputs as they lay on the device after the arm ran. */
const Checksum = Type.String({ pattern: "^[0-9a-f]{16}$" });

/** An element's bound is max(atol, scale_rtol·scale) + rtol·|expected|. See computeBound(). */
const AppliedTolerance = Closed({
  atol: Amount,
  rtol: Amount,
  scale_rtol: Amount,
  /** Whether NaN is correct where it is expected. */
  accepts_nan: Type.Boolean(),
  /** On a quantised output, whose bound is one step: how many elements may be over half a step off. */
  max_inexact_count: Type.Optional(Count),
  /** How many elements may be beyond their bound, with a finite error of at most `max_error` times it if that is given. */
  outliers: Type.Optional(Closed({ max_count: Positive, max_error: Type.Optional(Amount) })),
});

/** One output's tolerance on one input set, and the measurements of the control from which it follows. */
const Derivation = Closed({
  /** The precision in which the expected values were computed, or `control` if they are the control's outputs. */
  reference: Type.Enum([...REFERENCE_PRECISIONS, "control"]),
  /** The geometric mean of the reference's positive row RMS values. No element's scale is smaller. */
  typical_scale: Amount,
  /** The largest |actual − expected| / (|expected| + scale). Null without a reference, or if the dtype is quantised. */
  control_error: Nullable(Real),
  control_nonfinite_count: Count,
  control_inexact_count: Type.Optional(Count),
  /** On a stress set: whether the control is within `tolerance`. */
  control_passed: Type.Optional(Type.Boolean()),
  tolerance: AppliedTolerance,
});

const InputSetAudit = Closed({
  /** As uploaded, before any arm ran. */
  inputs: Checksum,
  /** By tensor, at getSampledIndices(). Empty where isRecomputable() holds, and for a predicate. */
  expected: MapOf(Type.Array(Real)),
  /** Like `expected`: each element's scale, which is the RMS of its row or the typical scale. Absent in format 1. */
  scales: Type.Optional(MapOf(Type.Array(Amount))),
  /** By output. Empty for a predicate. Absent in format 1. */
  derivations: Type.Optional(MapOf(Derivation)),
  /** The reason that a stress set does not count. No arm is then checked on it. */
  skipped: Type.Optional(Text),
});

const OutputCheck = Closed({
  /** Of the whole tensor: elements beyond their bound, which includes those that are NaN against a number. */
  mismatch_count: Count,
  /** Of a quantised output: elements over half a step off. */
  inexact_count: Type.Optional(Count),
  /** The elements that getSampledIndices() names. */
  bits: Bits,
  /** The element that comes nearest its bound. `error` is |actual − expected| over that bound. */
  worst: Closed({ index: Count, bits: Bits, expected: Real, scale: Type.Optional(Amount), error: Amount }),
  /** The worst row's, where the tolerance bounds them. */
  row_sum: Type.Optional(Amount),
  row_l1: Type.Optional(Amount),
});

/** Outputs and scratch are poisoned, the arm's one captured graph is replayed, and its outputs are validated. */
const Check = Closed({
  /** `before` timing there is one for each input set that is not skipped, in order; `after` it, if the case is timed, one for the second. */
  phase: Type.Enum(["before", "after"]),
  input_set: Count,
  inputs: Checksum,
  guard_bytes_changed: Count,
  /** By tensor. Empty under a predicate, which gives `predicate` instead. */
  outputs: MapOf(OutputCheck),
  predicate: Type.Optional(Type.Boolean()),
});

const Trace = Closed({
  /** Kernels, copies and fills that ran during capture, or beside the graph's replay. */
  outside_graph_count: Count,
  /** Calls that were traced. */
  calls: Positive,
  /** What one call executed, in order. `node` is its index among a call's nodes, or null without a graph. */
  kernels: Type.Array(
    Closed({ node: Nullable(Count), name: Text, cubin_sha256: OrUnknown(Sha256), runs: Positive, duration_ns: Count }),
  ),
});

/** Two single calls with L2 evicted: the first on input values from a new seed, and a later one on the same values. */
const ReusePair = Closed({ first_ns: Count, repeat_ns: Count });

const ReuseTimes = Closed({
  pairs: Type.Array(ReusePair, { minItems: 1, maxItems: 64 }),
  /** Such calls on input set 0. Empty where the new values are derived from it, and so have another distribution. */
  timed_input_ns: Type.Array(Count, { maxItems: 64 }),
});

const ArmAudit = Closed({
  arm: Name,
  /** The digest of the graph that the `before` checks replayed; null where the arm was called directly. */
  graph: Nullable(Sha256),
  /** Empty for a reference. */
  checks: Type.Array(Check),
  /** A batch that poisons and checks between its calls: its call count, and how many of them passed. */
  each_call: Nullable(Closed({ calls: Positive, passed: Count })),
  /** The negative control compares one input set's outputs with another's expected values, so it must mismatch. */
  soak: Type.Optional(Closed({ replays: Positive, passed: Count, negative_control_mismatch_count: Count })),
  /** In a timed case. src/analysis/reuse.ts decides from the pairs whether the arm reuses stored results. */
  reuse: Type.Optional(Type.Union([ReuseTimes, Closed({ unavailable: Text })])),
  trace: Type.Union([Trace, Closed({ unavailable: Text })]),
});

const CaseAudit = Closed({
  case: Name,
  /** For each of the plan's input sets. Empty when no arm is measured. */
  input_sets: Type.Array(InputSetAudit),
  /** The measured arms, in order. */
  arms: Type.Array(ArmAudit),
});

/** In the plan's order of cases. */
export const Validation = Type.Array(CaseAudit);

export type Validation = Static<typeof Validation>;
export type CaseAudit = Static<typeof CaseAudit>;
export type InputSetAudit = Static<typeof InputSetAudit>;
export type Derivation = Static<typeof Derivation>;
export type AppliedTolerance = Static<typeof AppliedTolerance>;
export type ArmAudit = Static<typeof ArmAudit>;
export type Check = Static<typeof Check>;
export type OutputCheck = Static<typeof OutputCheck>;
export type ReusePair = Static<typeof ReusePair>;
export type ReuseTimes = Static<typeof ReuseTimes>;
export type Trace = Static<typeof Trace>;
export type Real = Static<typeof Real>;
