/** `aba.tune`: searches a space of the calling Python process's callables, then compares the choice with the control. */

import { describePoint, enumerateCombinations } from "../analysis/points.ts";
import { getMedianSpanNs, getScreenSpanNs } from "../analysis/ranking.ts";
import type { BuiltExperiment } from "../build/built.ts";
import type { Space } from "../experiment/space.ts";
import type { ResolvedArm } from "../experiment/subject.ts";
import { FORMAT_VERSION } from "../format/constants.ts";
import { sha256 } from "../format/digest.ts";
import type { Candidate, Search, SearchRecord } from "../format/schema/search.ts";
import { rethrowAsHarnessError } from "../harness/errors.ts";
import { describeDevice } from "../measure/device.ts";
import { sanitizeArms } from "../measure/profilers/sanitize.ts";
import { createSilentProgress } from "../measure/progress.ts";
import { withTemporaryDirectory } from "../support/cleanup.ts";
import { Checkpoint } from "../tune/checkpoint.ts";
import { Compiler } from "../tune/compiler.ts";
import { enumerateSearches } from "../tune/enumerate.ts";
import { createSearchRecord, formatSearchRecord } from "../tune/freeze.ts";
import { runSearches } from "../tune/measure.ts";
import { measureCall, planCall } from "./compare.ts";
import type { CompareParams } from "./compare-plan.ts";
import type { ServiceContext } from "./context.ts";

/** It has one case, and the second of its two arms is tuned. */
export interface TuneParams extends CompareParams {
  /** A list of pairs, since an object would reorder numeric keys. */
  dimensions: [string, Space["dimensions"][string]][];
  /** One for each point, in order: the name by which Python finds its function, and why it must not run. */
  candidates: ({ entry: string } & Pick<Candidate, "cause" | "reason">)[];
  /** The time that Python spent compiling the candidates. */
  compile_s: number;
}

function createSpace({ dimensions, candidates }: TuneParams, { plan }: BuiltExperiment): Space {
  const arm = plan.arms[1]!.name;
  const points = enumerateCombinations(dimensions);
  const entries = new Map(points.map((point, index) => [describePoint(point), candidates[index]!.entry]));
  return {
    ...{ arm, tuned_as: arm, dimensions: Object.fromEntries(dimensions), points },
    // compute-sanitizer cannot attach to a running process.
    sanitize: false,
    findViolatedCondition: () => null,
    resolve: (_, point) => ({
      plannedArm: { arm, subject: arm, options: point },
      subject: { ...plan.subjects[arm]!, entry: entries.get(describePoint(point))! },
      patterns: [],
    }),
  };
}

async function searchSpace(params: TuneParams, built: BuiltExperiment, space: Space, context: ServiceContext) {
  const { root, plan, builds, artifacts } = built;
  const { arch } = builds;
  const experiment = { root, plan, files: [], sourcePatterns: {}, spaces: [space] };
  const searches = enumerateSearches(experiment, 1);
  const header = { format: FORMAT_VERSION, fingerprint: "", arch, shard: { index: 1, count: 1 } };
  const checkpoint = new Checkpoint(header, searches);
  checkpoint.recordStart([{ stage: "compile", duration_s: params.compile_s }]);
  checkpoint.recordUpdates(
    searches[0]!,
    params.candidates.map(({ entry: _, ...rejection }, index) => [searches[0]!.candidates[index]!, rejection]),
  );
  const compiler = new Compiler(root, arch, async ({ plannedArm: { subject } }) => ({
    ...{ build: builds.subjects[subject]!, artifact: artifacts.get(subject) },
    ...{ sources: [], cached: true },
  }));
  const session = { experiment, arch, searches, compiler, checkpoint, progress: createSilentProgress() };
  await context.withDeviceSession(Date.now(), (deviceSession) =>
    withTemporaryDirectory(async (temporaryDirectory) => {
      deviceSession.device ??= await describeDevice(deviceSession.pool);
      const { pool, device } = deviceSession;
      checkpoint.recordDevice(device);
      await runSearches(session, { pool, device, temporaryDirectory, sanitize: sanitizeArms }, 0);
    }).catch(rethrowAsHarnessError),
  );
  checkpoint.recordEnd(true);
  return createSearchRecord(session, [checkpoint]);
}

/** The plan in which the tuned arm runs the chosen point. */
function applyChoice(built: BuiltExperiment, chosen: ResolvedArm, searchRecord: SearchRecord): BuiltExperiment {
  const { plan } = built;
  const { plannedArm, subject } = chosen;
  const search = Buffer.from(formatSearchRecord(searchRecord));
  return {
    ...built,
    search,
    plan: {
      ...plan,
      arms: plan.arms.with(1, { ...plan.arms[1]!, tuned_as: plannedArm.arm }),
      subjects: { ...plan.subjects, [plannedArm.subject]: subject },
      cases: plan.cases.map((benchmarkCase) => ({ ...benchmarkCase, arms: benchmarkCase.arms.with(1, plannedArm) })),
      search_sha256: sha256(search),
    },
  };
}

/** From the last stage that the candidate reached. */
function getCallUs({ batches: [batches], final_batch }: Search, { screen, refinement, final }: Candidate) {
  if (final && final_batch) return getMedianSpanNs(final) / final_batch.calls / 1000;
  if (refinement && batches!.refinement) return getMedianSpanNs(refinement) / batches!.refinement.calls / 1000;
  return screen ? getScreenSpanNs(screen) / batches!.screen!.calls / 1000 : null;
}

/** The reply has no `report` and no `run` if no candidate passed. */
export async function runTune(params: TuneParams, context: ServiceContext) {
  const built = planCall(params, context);
  const space = createSpace(params, built);
  const searchRecord = await searchSpace(params, built, space, context);
  const search = searchRecord.searches[0]!;
  const candidates = search.candidates.map((candidate) => {
    const { status, cause = null, reason = null } = candidate;
    return { status, time_us: cause ? null : getCallUs(search, candidate), cause, reason };
  });
  if (!search.choice) return { candidates };

  const tuned = applyChoice(built, space.resolve(search.case, search.choice.point), searchRecord);
  const { report, run } = await measureCall("aba.tune", tuned, params, context);
  for (const { stage, duration_s } of searchRecord.stage_durations)
    report.stage_durations[`search_${stage}`] = duration_s;
  return { candidates, report, run };
}
