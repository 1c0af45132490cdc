/** Converts an experiment's spaces into searches: one for each tuned arm in each timed case. */

import { computePointId, shardCandidates } from "../analysis/points.ts";
import type { LoadedExperiment } from "../experiment/load.ts";
import type { Space } from "../experiment/space.ts";
import type { ResolvedArm } from "../experiment/subject.ts";
import { SEEDS } from "../format/constants.ts";
import { computeJsonDigest } from "../format/digest.ts";
import type { Params } from "../format/schema/common.ts";
import type { Case, Timing } from "../format/schema/plan.ts";
import type { CandidateObservations, Search, SearchRules } from "../format/schema/search.ts";
import { UserError } from "../support/errors.ts";

/** A candidate during the search. */
export interface CandidateState extends CandidateObservations {
  point: Params;
  /** Absent when the point fails `where`. */
  resolved?: ResolvedArm;
  /** Equal for candidates that run the same code in the same way. */
  identity?: string;
  analysed?: true;
}

export interface SearchState extends Pick<Search, "batches" | "final_batch" | "rules"> {
  space: Space;
  benchmarkCase: Case;
  timing: Timing;
  /** In the space's order. */
  candidates: CandidateState[];
  /** The same candidates by shard, in the order in which they are tried. */
  shardLists: CandidateState[][];
  gpu_s: number;
}

/** A screen's one placement can bias a time by a few percent, so the refinement's margin is much wider. */
const REFINEMENT = { refinement_within: 1.1, refinement_min: 16, refinement_max: 128, refinement_never_beyond: 1.5 };
/** The minimum that yields an interval. */
const REFINEMENT_ROUNDS = 6;
const FINALISTS = 4;
const FINAL_ROUNDS = 16;
const MAX_CANDIDATES = 200_000;

function createRules(
  { points, rounds, finalists = FINALISTS, sanitize = true }: Space,
  exhaustive: boolean,
): SearchRules {
  return {
    ...REFINEMENT,
    ...(exhaustive && { refinement_min: points.length, refinement_max: points.length, refinement_never_beyond: null }),
    refinement_rounds: rounds ?? (exhaustive ? FINAL_ROUNDS : REFINEMENT_ROUNDS),
    finalists,
    final_rounds: FINAL_ROUNDS,
    sanitize,
    budget_s: null,
  };
}

/** Cold if the case is timed cold, so that no candidate wins because a benchmark repeats its inputs. */
const selectTiming = ({ timings }: Case): Timing => timings.find(({ cache }) => cache === "cold") ?? timings[0]!;

function createCandidate(space: Space, { name }: Case, point: Params): CandidateState {
  const [id, violatedCondition] = [computePointId(point), space.findViolatedCondition(name, point)];
  return violatedCondition
    ? { id, point, cause: "where", reason: violatedCondition }
    : { id, point, resolved: space.resolve(name, point) };
}

/** A case's searches are adjacent, so that its data is uploaded once. */
export function enumerateSearches(
  { plan, spaces }: LoadedExperiment,
  shards: number,
  exhaustive = false,
): SearchState[] {
  const searchedSpaces = spaces.filter(({ arm, tuned_as }) => arm === tuned_as);
  const timed = plan.cases.filter(({ timings }) => timings.length > 0);
  if (searchedSpaces.length === 0) {
    throw new UserError(`${plan.file}: no arm has a space to search. Give one tune: {defines: {NAME: [1, 2, 4]}}.`);
  }
  if (timed.length === 0) throw new UserError(`${plan.file}: no case is timed, so there is nothing to tune for.`);
  const orphan = spaces.find(({ tuned_as }) => !searchedSpaces.some(({ arm }) => arm === tuned_as));
  if (orphan) {
    throw new UserError(
      `${plan.file}: ${orphan.arm} is tuned_as ${orphan.tuned_as}, which is not a searched arm of this experiment.`,
    );
  }
  const total = timed.length * searchedSpaces.reduce((count, { points }) => count + points.length, 0);
  if (total > MAX_CANDIDATES) {
    throw new UserError(`${plan.file}: ${total} candidates are over the limit of ${MAX_CANDIDATES}. List fewer.`);
  }
  return timed.flatMap((benchmarkCase) =>
    searchedSpaces.map((space): SearchState => {
      const candidates = space.points.map((point) => createCandidate(space, benchmarkCase, point));
      const shardLists = shardCandidates(candidates, SEEDS.pilot, shards);
      return {
        space,
        benchmarkCase,
        timing: selectTiming(benchmarkCase),
        candidates,
        shardLists,
        rules: createRules(space, exhaustive),
        batches: shardLists.map(() => ({})),
        gpu_s: 0,
      };
    }),
  );
}

/** Changes when saved results no longer apply to this search. The sources' contents are compared separately. */
export const computeFingerprint = ({ plan }: LoadedExperiment, searches: SearchState[]): string =>
  computeJsonDigest([
    [plan.oracle, plan.protocol.inputs, plan.protocol.cold],
    searches.map(({ space, benchmarkCase: { arms: _, ...benchmarkCase }, timing, rules, candidates }) => [
      [space.arm, space.analyser, space.calls, benchmarkCase, timing, rules],
      computeJsonDigest(candidates.map(({ id, resolved }) => [id, resolved])),
    ]),
  ]);
