/** The names and fixed values of the format that runs and packets share. */

/** docs/packet-format.md says which changes need a new number. */
export const FORMAT_VERSION = 2;

export function isNewerFormat(record: unknown): record is { format: number } {
  const format = (record as { format?: unknown } | null | undefined)?.format;
  return typeof format === "number" && format > FORMAT_VERSION;
}

/** The files of one experiment's directory. A run holds them raw; a packet holds them under data/, beside `summary`. */
export const FILES = {
  plan: "plan.json",
  environment: "environment.json",
  results: "results.json",
  timeline: "timeline.csv",
  samples: "samples.csv",
  builds: "builds.json",
  graphs: "graphs.json",
  validation: "validation.json",
  conditions: "conditions.json",
  sanitizers: "sanitizers.json",
  profiles: "profiles.json",
  search: "search.json",
  summary: "summary.json",
} as const;

export const SOURCES_DIRECTORY = "sources";
/** Never redacted: other records pin these files by their digests. */
export const isByteExact = (file: string): boolean =>
  file.startsWith(`${SOURCES_DIRECTORY}/`) ||
  [FILES.plan, FILES.graphs, FILES.search, FILES.timeline, FILES.samples].some((pinned) => file === pinned);
/** Private: it stays in the run's top directory, and its presence says that the run is finished. */
export const RUN_FILE = "run.json";

/** The arm name of the control's second measurement in a block. No arm may take this name. */
export const RECHECK = "recheck";

/** `aba::max_rank` in aba.h. */
export const MAX_RANK = 8;

export const DTYPES = [
  "fp64",
  "fp32",
  "fp16",
  "bf16",
  "fp8e4m3",
  "fp8e5m2",
  "int8",
  "uint8",
  "int16",
  "uint16",
  "int32",
  "uint32",
  "int64",
  "bytes",
  "uint64",
  "bool",
] as const;
/** A complex tensor is stored with one more axis, for its real and imaginary parts. */
export const COMPLEX_PART_DTYPES = { complex64: "fp32", complex128: "fp64" } as const;
/** The dtypes that an arm may see. */
export const VIEW_DTYPES = [...DTYPES, "complex64", "complex128"] as const;
export const TENSOR_ROLES = ["in", "out", "inout", "scratch", "state"] as const;
export const STRESS_FIXTURES = ["row_scales", "large_scale"] as const;
export const FIXTURES = [
  "random",
  "zero",
  "constant",
  "dominant",
  "alternating",
  "tile_offsets",
  "common_offset",
  "near_zero",
  "masked",
  "normal",
  ...STRESS_FIXTURES,
  "signs",
] as const;
export const DISTRIBUTIONS = ["normal", "uniform", "log_normal", "permutation", "offsets"] as const;
export const ORACLES = ["softmax", "rmsnorm", "rms_softmax", "add", "sum", "matmul", "copy"] as const;

/**
 * `graph` replays a captured batch and `direct` makes the calls one by one. `event` is device time between two events,
 * `submit` is host time to enqueue, and `sync` is host time through one synchronisation.
 */
export const METHODS = [
  "graph-event",
  "graph-submit",
  "graph-sync",
  "direct-event",
  "direct-submit",
  "direct-sync",
  "single-call",
] as const;
export const CACHES = ["warm", "cold"] as const;
/** Only an import has `unknown`: most tools do not record the cache state. */
export const CACHE_LABELS = [...CACHES, "unknown"] as const;
export const POWER_MODES = ["burst", "sustained"] as const;
export const STATUSES = ["measured", "failed", "unavailable"] as const;

export const CANDIDATE_STATUSES = [
  "pruned",
  "skipped",
  "duplicate",
  "failed",
  "rejected",
  "screened_out",
  "eliminated",
  "finalist",
  "chosen",
] as const;
export type CandidateStatus = (typeof CANDIDATE_STATUSES)[number];

/** Of a search, and of a plan until its run draws its own. */
export const SEEDS = { pilot: 11, preflight: 23, timing: 41, heldOut: 53 } as const;
/** `blocks` applies to the commands of an import. A collected run stops by the rule in stats/stopping.ts. */
export const DEFAULTS = { blocks: 16, threshold: 0.005, drift_limit: 0.05, warmup_ms: 200 } as const;

/** A cold call follows an eviction of, or rotates over copies that total, at least this many times L2. */
export const COLD_L2_MULTIPLE = 4;

export type Dtype = (typeof DTYPES)[number];
export type ViewDtype = (typeof VIEW_DTYPES)[number];
export type FixtureName = (typeof FIXTURES)[number];
export type DistributionName = (typeof DISTRIBUTIONS)[number];
export type OracleName = (typeof ORACLES)[number];
export type Method = (typeof METHODS)[number];
export type Cache = (typeof CACHES)[number];
export type CacheLabel = (typeof CACHE_LABELS)[number];

interface Part {
  index: number;
  count: number;
}

/** The directory of an experiment's records. Repeats and shards of one experiment lie side by side. */
export function getExperimentDirectory(plan: { name: string; repeat: Part; shard: Part }): string {
  const formatPart = (word: string, { index, count }: Part): string => (count > 1 ? `.${word}${index}of${count}` : "");
  return plan.name + formatPart("run", plan.repeat) + formatPart("shard", plan.shard);
}

/**
 * The input set of the check after timing. On the timed set, a result that an arm stored after many calls, or for its
 * arguments' addresses, would still be right. Format 1 used that one.
 */
export const AFTER_TIMING_SET = 1;

/** In which a PyTorch function computes expected values, best first. `native` runs it as it is. */
export const REFERENCE_PRECISIONS = ["fp64", "fp32", "native"] as const;
export type ReferencePrecision = (typeof REFERENCE_PRECISIONS)[number];

/** Predicates for indices with ties, and the `source` that a plan gives them. */
export const SHIPPED_PREDICATES = ["topk", "argmax", "argmin", "sort"] as const;
export const SHIPPED_PREDICATE_SOURCE = "aba:predicates";
