/** How a choice follows from a search's samples. The tuner decides by these functions, and replay does so again. */

import type { CandidateStatus } from "../format/constants.ts";
import type { CandidateObservations, Rounds, SearchRules } from "../format/schema/search.ts";
import { computeMedian, computeMedianInterval } from "../stats/statistics.ts";
import { shardCandidates } from "./points.ts";

export const FINALIST_TOOLS = ["racecheck", "synccheck"] as const;

export const isViable = ({ cause }: CandidateObservations): boolean => cause === undefined;
export const isPruned = ({ cause = "" }: { cause?: string }): boolean =>
  ["where", "limits", "analyser", "barrier-divergence"].includes(cause);

/** Compilers run beside the screen, and a disturbance can only add time. */
export const getScreenSpanNs = (screen: Rounds): number => Math.min(...screen.flat());
export const getMedianSpanNs = (rounds: Rounds): number => computeMedian(rounds.map(computeMedian));

function rankInStage<T extends CandidateObservations>(stage: "screen" | "refinement" | "final", candidates: T[]): T[] {
  const getSpanNs = stage === "screen" ? getScreenSpanNs : getMedianSpanNs;
  return candidates
    .flatMap((candidate) => (candidate[stage] ? [{ candidate, span_ns: getSpanNs(candidate[stage]) }] : []))
    .sort((a, b) => a.span_ns - b.span_ns || (a.candidate.id < b.candidate.id ? -1 : 1))
    .map(({ candidate }) => candidate);
}

/** The candidates of one shard whose screen time is close enough to the best, fastest first. */
export function selectForRefinement<T extends CandidateObservations>(shardList: T[], rules: SearchRules): T[] {
  const ranked = rankInStage("screen", shardList);
  const isClose = ({ screen }: T, index: number) => {
    const factor = index < rules.refinement_min ? rules.refinement_never_beyond : rules.refinement_within;
    return factor === null || getScreenSpanNs(screen!) <= factor * getScreenSpanNs(ranked[0]!.screen!);
  };
  return ranked.filter(isClose).slice(0, rules.refinement_max);
}

/** One shard's candidates for the final, best first. Screened-out ones count only if no refined one is viable. */
export function rankForFinal<T extends CandidateObservations>(shardList: T[]): T[] {
  const refinement = rankInStage("refinement", shardList).filter(isViable);
  return refinement.length > 0 ? refinement : rankInStage("screen", shardList).filter(isViable);
}

export const selectFinalists = <T extends CandidateObservations>(shardList: T[], rules: SearchRules): T[] =>
  rankForFinal(shardList).slice(0, rules.finalists);

/** The finalists of all shards, the choice first. A lone finalist needs no final. */
export function rankFinalists<T extends CandidateObservations>(
  candidates: T[],
  rules: SearchRules,
  seed: number,
  shards: number,
): T[] {
  const finalists = shardCandidates(candidates, seed, shards).flatMap((shardList) => selectFinalists(shardList, rules));
  return finalists.length > 1 ? rankInStage("final", finalists) : finalists;
}

export function getCandidateStatus(
  candidate: CandidateObservations,
  finalists: CandidateObservations[],
): CandidateStatus {
  const { cause, duplicate_of, refinement } = candidate;
  if (isPruned(candidate)) return "pruned";
  if (cause) return cause === "budget" ? "skipped" : cause === "sanitizer" ? "rejected" : "failed";
  if (duplicate_of) return "duplicate";
  if (finalists.includes(candidate)) return finalists[0] === candidate ? "chosen" : "finalist";
  return refinement ? "eliminated" : "screened_out";
}

export interface Margin {
  /** Its time over the other's, paired by round. */
  ratio: number;
  interval: [number, number] | null;
  rank: "slower" | "faster" | "indistinguishable" | "unreplicated";
  /** The interval has no width: the timer's tick is too coarse to show the noise. */
  onTick: boolean;
}

export function computeMargin(rounds: Rounds, other: Rounds): Margin {
  const ratios = rounds.map((spans, round) => computeMedian(spans) / computeMedian(other[round]!));
  const interval = computeMedianInterval(ratios);
  const ratio = computeMedian(ratios);
  if (!interval) return { ratio, interval, rank: "unreplicated", onTick: false };
  const [low, high] = interval;
  return {
    ratio,
    interval,
    rank: low > 1 ? "slower" : high < 1 ? "faster" : "indistinguishable",
    onTick: low === high,
  };
}
