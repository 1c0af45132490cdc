/** plan.json: everything that is decided before the first counted sample. Paths are relative to the project's root. */

import { type Static, Type } from "typebox";
import {
  CACHE_LABELS,
  CACHES,
  DISTRIBUTIONS,
  DTYPES,
  FIXTURES,
  MAX_RANK,
  ORACLES,
  POWER_MODES,
  TENSOR_ROLES,
  VIEW_DTYPES,
} from "../constants.ts";
import {
  Amount,
  Closed,
  Commit,
  Count,
  FileDigest,
  MapOf,
  Name,
  Nullable,
  Params,
  Positive,
  Sha256,
  Text,
  Triple,
} from "./common.ts";

/** A function that a TypeScript, JavaScript or Python file exports. */
const UserFunction = { source: Text, function: Text };

const Fill = Type.Union([
  Closed({
    kind: Type.Literal("fixture"),
    /** Pins the fixture; otherwise each input set chooses it. */
    fixture: Type.Optional(Type.Enum(FIXTURES)),
    /** Floating point: multiplies the fixture's values. */
    scale: Type.Optional(Type.Number()),
    /** The lowest and highest value of integers, and of `uniform`, `permutation` and `offsets`. */
    range: Type.Optional(Type.Array(Type.Number(), { minItems: 2, maxItems: 2 })),
    /** Every input set draws from this, instead of its fixture. */
    distribution: Type.Optional(Type.Enum(DISTRIBUTIONS)),
    /** Of `normal`, and of the logarithm of `log_normal`. */
    mean: Type.Optional(Type.Number()),
    std: Type.Optional(Amount),
    /** Each row is a permutation of its own. */
    per_row: Type.Optional(Type.Boolean()),
  }),
  Closed({ kind: Type.Literal("generator"), ...UserFunction }),
  /**
   * One Python function returns all of a case's tensors that have this fill. With `live` they were arguments of
   * `aba.compare`, which `source` describes, and only their checksum in validation.json identifies their values.
   */
  Closed({ kind: Type.Literal("function"), ...UserFunction, live: Type.Optional(Type.Literal(true)) }),
  /** The file holds the timed set. The others are derived from it, or equal it if `vary` is false. */
  Closed({ kind: Type.Literal("npy"), file: FileDigest, vary: Type.Optional(Type.Boolean()) }),
]);

/** An element passes when |actual − expected| ≤ atol + rtol·|expected|. A row is a run of the last dimension. */
const Tolerance = Closed({
  atol: Amount,
  rtol: Amount,
  /** Bounds |Σ(actual − expected)| in each row. */
  row_sum: Type.Optional(Amount),
  /** Bounds Σ|actual − expected| in each row. */
  row_l1: Type.Optional(Amount),
});

/** Strides are in elements. */
const TensorView = Closed({
  dtype: Type.Enum(VIEW_DTYPES),
  shape: Type.Array(Count, { maxItems: MAX_RANK }),
  strides: Type.Array(Count, { maxItems: MAX_RANK }),
});

/** `dtype`, `shape` and `strides` describe the stored elements, which are generated and compared. */
const Tensor = Closed({
  name: Name,
  role: Type.Enum(TENSOR_ROLES),
  dtype: Type.Enum(DTYPES),
  shape: Type.Array(Positive, { minItems: 1, maxItems: MAX_RANK }),
  /** In elements; absent when the tensor is contiguous. */
  strides: Type.Optional(Type.Array(Positive, { minItems: 1, maxItems: MAX_RANK })),
  /** What an arm sees, where that differs: a complex, 0-dimensional, broadcast, empty or variable tensor. */
  view: Type.Optional(TensorView),
  /** Its values after a call are not compared: an input that a call may overwrite, or an empty output. */
  discarded: Type.Optional(Type.Literal(true)),
  /** An output whose shape depends on the data, up to its view's. It is stored flat, and padded with zeros. */
  variable: Type.Optional(Type.Literal(true)),
  /** Its shape is that of the control's result. */
  inferred: Type.Optional(Type.Literal(true)),
  /** On every `in` and `inout` tensor, and on a `state` tensor that does not start as zero. */
  fill: Type.Optional(Fill),
  /** The lowest and highest value in any input set. Null leaves a side open. */
  domain: Type.Optional(Type.Array(Nullable(Type.Number()), { minItems: 2, maxItems: 2 })),
  /** On an output for which the author wrote one. Otherwise validation.json derives it. Format 1 has it on all. */
  tolerance: Type.Optional(Tolerance),
});

/** With `framework`, it takes tensors on the GPU as a Python arm does. Otherwise it takes arrays on the host. */
const OracleFunction = { ...UserFunction, framework: Type.Optional(Type.Literal("torch")) };

const Oracle = Type.Union([
  /** `bind` maps the oracle's own names for its tensors to the experiment's. */
  Closed({ kind: Type.Literal("builtin"), name: Type.Enum(ORACLES), bind: MapOf(Name), options: MapOf(Type.Number()) }),
  /** With `factory`, `function` is called once a case and returns the reference. */
  Closed({ kind: Type.Literal("function"), ...OracleFunction, factory: Type.Optional(Type.Boolean()) }),
  /** `options` configure a predicate that aba ships. */
  Closed({ kind: Type.Literal("predicate"), ...OracleFunction, options: Type.Optional(Params) }),
  Closed({ kind: Type.Literal("control") }),
  /** Imported evidence only. */
  Closed({ kind: Type.Literal("none") }),
]);

/** A file that the packet holds byte for byte, at sources/<file>. */
const Source = Closed({
  /** `path` for the working tree, `@<12 digits of revision>/<path>` for a git revision. */
  file: Text,
  path: Text,
  revision: Nullable(Commit),
  bytes: Count,
  sha256: Sha256,
});

/** One thing to build or import, and load. Several arms and cases may share one. */
const Subject = Closed({
  kind: Type.Enum(["kernel", "launcher", "python", "imported"]),
  /** A .cu or .py file, or a prebuilt .ptx, .cubin or .so. For an import, a label. */
  path: Text,
  revision: Nullable(Commit),
  /** A kernel's name with its template arguments, or a Python function. */
  entry: Type.Optional(Text),
  /** Python: `entry` is called once a case and returns the function to time. */
  factory: Type.Optional(Type.Boolean()),
  defines: MapOf(Text),
  flags: Type.Array(Text),
  include: Type.Array(Text),
  link: Type.Array(Text),
  /** The project's own build command, run by the shell in the subject's tree. */
  command: Type.Optional(Text),
  /** Subjects with the same label share a process. Absent: the first process. */
  host: Type.Optional(Name),
  /** The `file` of each source that went into it. */
  sources: Type.Array(Text),
});

const Launch = Closed({
  grid: Triple,
  block: Triple,
  cluster: Type.Optional(Triple),
  cooperative: Type.Optional(Type.Boolean()),
  shared_bytes: Count,
  args: Type.Array(Type.Union([Closed({ tensor: Name, offset_bytes: Count }), Closed({ value: Type.Number() })])),
});

/** One arm in one case. */
const PlannedArm = Closed({
  arm: Name,
  subject: Name,
  /** Passed to a launcher or Python function beside the case's parameters. */
  options: Type.Optional(Params),
  /** On every `kernel` subject. */
  launch: Type.Optional(Launch),
  expect: Type.Optional(Closed({ kernels: Type.Optional(Positive), marker: Type.Optional(Text) })),
});

/** `method` is one of METHODS in a collected plan, and the other tool's own in an imported one. */
const Timing = Closed({ method: Name, cache: Type.Enum(CACHE_LABELS) });

const Case = Closed({
  name: Name,
  params: Params,
  tensors: Type.Array(Tensor),
  /** Overrides the plan's, where one experiment covers several built-in operators. */
  oracle: Type.Optional(Oracle),
  /** The author's counts for one call, from which reports derive throughput. They affect no measurement. */
  flops: Type.Optional(Amount),
  bytes: Type.Optional(Amount),
  /** Empty: the case is validated and not timed. */
  timings: Type.Array(Timing),
  /** Calls in a batch and batches in a sample. Absent: an uncounted pilot sizes them. */
  calls: Type.Optional(Positive),
  replays: Type.Optional(Positive),
  /** One for each arm, in the order of `arms`. */
  arms: Type.Array(PlannedArm, { minItems: 2 }),
});

/** The control comes first. A reference, such as a plain copy, is timed, but has no verdict and no validation. */
const Arm = Closed({
  name: Name,
  role: Type.Enum(["control", "candidate", "reference"]),
  /** It runs the points that search.json chose for the arm of this name. */
  tuned_as: Type.Optional(Name),
});

const InputSet = Closed({ fixture: Type.Enum(FIXTURES), seed: Count });

const Protocol = Closed({
  /** With `stopping`, its last look. */
  blocks: Positive,
  /** A comparison ends at the first look that decides it. Absent: each takes `blocks`, and has a 95% interval. */
  stopping: Type.Optional(
    Closed({
      looks: Type.Array(Positive, { minItems: 1, maxItems: 16 }),
      error_rate: Type.Number({ minimum: 1e-6, maximum: 0.05 }),
      slowdown_limit: Amount,
    }),
  ),
  /** Per measurement; `auto` follows from the pilot. Null in an import, which has as many as its source did. */
  samples: Nullable(Type.Union([Positive, Type.Literal("auto")])),
  /** Absent in an import, and in format 1. */
  power_mode: Type.Optional(Type.Enum(POWER_MODES)),
  /** Where every arm's call takes at least this long, the arms' samples alternate. */
  interleave_above_us: Type.Optional(Amount),
  threshold: Amount,
  drift_limit: Amount,
  warmup_ms: Amount,
  /** Before a case's first block every arm runs for `warmup_ms`, and not only the control. */
  warm_each_arm: Type.Optional(Type.Boolean()),
  /** The pilot sizes replays so that a sample lasts about this long. */
  sample_ms: Type.Optional(Amount),
  cold: Type.Enum(["evict", "rotate"]),
  /** The first set is timed. The second, which differs only in its seed, and all others are only validated. */
  inputs: Type.Array(InputSet),
  /** The author's seed, from which those of `inputs` follow. Absent: they were drawn for this run. */
  seed: Type.Optional(Count),
  /** Replays of one graph that cycle over the input sets, each one checked. */
  soak_replays: Type.Optional(Positive),
  sanitize: Type.Boolean(),
  profile: Type.Boolean(),
  /** The collector pins itself to this many CPUs. */
  cpus: Type.Optional(Positive),
  /** One request to the GPU that takes longer has hung. */
  timeout_s: Amount,
  budget_s: Type.Optional(Amount),
});

/** Met when every named candidate's interval shows at least this gain (control time over its own). */
const Hypothesis = Closed({
  statement: Text,
  case: Name,
  candidates: Type.Array(Name, { minItems: 1 }),
  method: Name,
  cache: Type.Enum(CACHES),
  speedup: Amount,
});

const Part = Closed({ index: Positive, count: Positive });

export const Plan = Closed({
  format: Positive,
  name: Name,
  origin: Type.Enum(["collected", "imported"]),
  /** The `file` of the experiment file among the sources; null in an import. */
  file: Nullable(Text),
  /** The author's words, shown as such. */
  notes: Type.Optional(Text),
  repeat: Part,
  /** A shard holds only its own cases; `cases` names those of all shards together. */
  shard: Closed({ ...Part.properties, cases: Type.Optional(Type.Array(Name)) }),
  arms: Type.Array(Arm, { minItems: 2 }),
  subjects: MapOf(Subject),
  sources: Type.Array(Source),
  oracle: Oracle,
  protocol: Protocol,
  cases: Type.Array(Case, { minItems: 1 }),
  /** Cases of the experiment file that `collect --case` left out. */
  omitted_cases: Type.Optional(Type.Array(Name, { minItems: 1 })),
  expect: Closed({
    /** The only paths whose content may differ between the control's sources and a candidate's. */
    differing_files: Type.Optional(Type.Array(Text)),
    /** Each list names arms that load one and the same binary. */
    same_binary: Type.Optional(Type.Array(Type.Array(Name, { minItems: 2 }))),
  }),
  hypotheses: Type.Array(Hypothesis),
  /** Losses that the author accepts, for `aba check`. */
  accepted: Type.Array(Closed({ case: Name, candidate: Name, reason: Text })),
  /** Pins search.json, when an arm is a tuning's choice. */
  search_sha256: Type.Optional(Sha256),
});

export type Plan = Static<typeof Plan>;
export type Case = Omit<Static<typeof Case>, "tensors"> & { tensors: Tensor[] };
export type Arm = Static<typeof Arm>;
export type PlannedArm = Static<typeof PlannedArm>;
export type Launch = Static<typeof Launch>;
export type Subject = Static<typeof Subject>;
export type Source = Static<typeof Source>;
export type Tensor = Static<typeof Tensor> & {
  /**
   * Marks a placeholder for an output that is yet to be inferred, and holds what the file declares of it. With
   * `is_result`, it stands for all that the control returns. The schema rejects a frozen plan that has one.
   */
  pending?: { is_result?: true; dtype?: TensorView["dtype"]; tolerance?: Partial<Tolerance> };
};
export type TensorView = Static<typeof TensorView>;
export type Tolerance = Static<typeof Tolerance>;
export type Fill = Static<typeof Fill>;
export type Oracle = Static<typeof Oracle>;
export type Timing = Static<typeof Timing>;
export type InputSet = Static<typeof InputSet>;
export type Protocol = Static<typeof Protocol>;
export type Hypothesis = Static<typeof Hypothesis>;
