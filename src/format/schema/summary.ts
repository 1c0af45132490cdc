/** summary.json: the figures that follow from an experiment's records. Replay computes them again. */
import { type Static, Type } from "typebox";
import { OVERALL_VERDICTS, VERDICTS } from "../../stats/verdict.ts";
import { CACHE_LABELS, CACHES, POWER_MODES } from "../constants.ts";
import { Amount, Closed, Name, Nullable, Positive, Text } from "./common.ts";

const TimingKey = { case: Name, method: Name, cache: Type.Enum(CACHE_LABELS) };

const Comparison = Closed({
  ...TimingKey,
  control: Name,
  candidate: Name,
  blocks: Positive,
  control_us: Amount,
  candidate_us: Amount,
  /** These three are null in an import that has no recheck. */
  recheck_us: Nullable(Amount),
  ratio: Amount,
  ratio_recheck: Nullable(Amount),
  drift: Nullable(Amount),
  interval: Nullable(Type.Array(Amount, { minItems: 2, maxItems: 2 })),
  verdict: Type.Enum(VERDICTS),
  /** The reciprocals of `ratio` and `interval`. */
  speedup: Amount,
  speedup_interval: Nullable(Type.Array(Amount, { minItems: 2, maxItems: 2 })),
  /** Combines all timings of this candidate in this case. */
  overall_verdict: Type.Enum(OVERALL_VERDICTS),
  /** Null in an import, and in format 1. */
  power_mode: Nullable(Type.Enum(POWER_MODES)),
  /** The power cap lowered an arm's clock in these samples, or would under a sustained load. */
  power_cap: Type.Optional(Type.Enum(["reached", "if_sustained"])),
  /** The whole card's energy for one call, in `sustained` mode. */
  control_mj: Type.Optional(Amount),
  candidate_mj: Type.Optional(Amount),
  /** The planned method, where `method` replaced it because an arm cannot be captured. */
  fallback_from: Type.Optional(Name),
  /** The figures are those of this cache state, since the tensors far exceed L2. */
  served_by: Type.Optional(Type.Enum(CACHES)),
});

export const Summary = Closed({
  name: Name,
  origin: Type.Enum(["collected", "imported"]),
  device: Text,
  comparisons: Type.Array(Comparison),
  references: Type.Array(Closed({ ...TimingKey, arm: Name, time_us: Amount })),
  /** Every arm result, or timing of one, that has no figures. */
  unmeasured: Type.Array(Closed({ case: Name, arm: Name, status: Type.Enum(["failed", "unavailable"]), reason: Text })),
  /** `speedup` is the lower bound that the intervals give; null when a named comparison has none. */
  hypotheses: Type.Array(Closed({ statement: Text, speedup: Nullable(Amount), met: Type.Boolean() })),
});

export type Summary = Static<typeof Summary>;
export type Comparison = Static<typeof Comparison>;
