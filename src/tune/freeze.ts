/** Writes search.json, from which `aba collect` takes the choices. */
import { join } from "node:path";
import { computeChoiceDigest } from "../analysis/choice.ts";
import { getCandidateStatus, rankFinalists } from "../analysis/ranking.ts";
import { type Cache, FILES, FORMAT_VERSION, SEEDS } from "../format/constants.ts";
import type { Candidate, Search, SearchRecord } from "../format/schema/search.ts";
import { getSearchDirectory } from "../measure/tuned-experiment.ts";
import { listCredentials } from "../privacy/message-patterns.ts";
import { createReasonSanitizer } from "../privacy/sanitize.ts";
import { formatJson, getMachineIdentity, writeAtomically } from "../support/run-directory.ts";
import type { Checkpoint } from "./checkpoint.ts";
import type { CandidateState, SearchState } from "./enumerate.ts";
import type { Session } from "./session.ts";

/** Every candidate may have a reason, and the record is copied into packets. */
const MAX_REASON_LENGTH = 300;
/** The JSON is indented down to one line for each candidate. */
const JSON_INDENT_LEVELS = 4;

function createCandidateRecord(
  candidate: CandidateState,
  finalists: CandidateState[],
  sanitizeReason: (reason: string) => string,
): Candidate {
  const { id, point, resolved, identity, analysed, ...observations } = candidate;
  const reason = observations.reason && sanitizeReason(observations.reason).slice(0, MAX_REASON_LENGTH);
  return { id, status: getCandidateStatus(candidate, finalists), ...observations, reason };
}

async function createChoice(
  { compiler }: Session,
  { benchmarkCase }: SearchState,
  { id, point, resolved }: CandidateState,
) {
  const { build } = await compiler.buildCandidate(resolved!);
  return { id, point, sha256: computeChoiceDigest(benchmarkCase, resolved!.plannedArm, resolved!.subject, build) };
}

async function createSearchEntry(
  session: Session,
  searchState: SearchState,
  sanitizeReason: (reason: string) => string,
): Promise<Search> {
  const { space, benchmarkCase, timing, candidates, shardLists, rules, batches, final_batch } = searchState;
  const finalists = rankFinalists(candidates, rules, SEEDS.pilot, shardLists.length);
  return {
    ...{ arm: space.arm, case: benchmarkCase.name, cache: timing.cache as Cache, dimensions: space.dimensions },
    ...{ rules, batches, final_batch },
    choice: finalists[0] ? await createChoice(session, searchState, finalists[0]) : null,
    candidates: candidates.map((candidate) => createCandidateRecord(candidate, finalists, sanitizeReason)),
  };
}

export async function createSearchRecord(session: Session, shards: Checkpoint[]): Promise<SearchRecord> {
  const { experiment, searches, checkpoint } = session;
  const checkpoints = [...new Set([...shards, checkpoint])];
  const durationsByStage = Map.groupBy(
    checkpoints.flatMap(({ stageTimer }) => stageTimer.durations),
    ({ stage }) => stage,
  );
  const credentials = listCredentials(process.env, process.argv);
  const sanitizeReason = createReasonSanitizer({ ...getMachineIdentity(experiment.root), credentials });
  return {
    format: FORMAT_VERSION,
    file: experiment.plan.file!,
    seed: SEEDS.pilot,
    frozen_at: new Date().toISOString(),
    shards: shards.map(({ device }) => device!),
    device: checkpoint.device!,
    stage_durations: [...durationsByStage].map(([stage, parts]) => ({
      stage,
      duration_s: Number(parts.reduce((total, { duration_s }) => total + duration_s, 0).toFixed(3)),
    })),
    sources: Object.assign({}, ...checkpoints.map(({ sources }) => sources)),
    searches: await Promise.all(searches.map((search) => createSearchEntry(session, search, sanitizeReason))),
  };
}

export const formatSearchRecord = (searchRecord: SearchRecord): string => formatJson(searchRecord, JSON_INDENT_LEVELS);

export async function freezeChoices(session: Session, shards: Checkpoint[]): Promise<SearchRecord> {
  const searchRecord = await createSearchRecord(session, shards);
  writeAtomically(join(getSearchDirectory(session.experiment), FILES.search), formatSearchRecord(searchRecord));
  return searchRecord;
}
