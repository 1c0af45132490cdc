/** Ties a plan to the search that it follows. The collector checks this before measuring, and replay afterwards. */
import { computeJsonDigest } from "../format/digest.ts";
import type { Build, Builds } from "../format/schema/builds.ts";
import type { Case, Plan, PlannedArm, Subject } from "../format/schema/plan.ts";
import type { Search, SearchRecord } from "../format/schema/search.ts";
import { addDefaultTolerance } from "../numerics/tolerances.ts";

/** The case, the sources, the device code and the call. Libraries do not build reproducibly, so they are left out. */
export function computeChoiceDigest(
  { params, tensors }: Case,
  plannedArm: PlannedArm,
  subject: Subject,
  build: Build,
): string {
  const { host, sources, ...buildSettings } = subject;
  const code = [build.sources, build.cubins.map(({ sha256 }) => sha256)];
  return computeJsonDigest([
    params,
    tensors.map(addDefaultTolerance),
    plannedArm.options ?? {},
    plannedArm.launch ?? null,
    buildSettings,
    code,
  ]);
}

/** The subject cannot run on this machine at all, so its arm will be `unavailable` whatever the point. */
export const wasDeclined = ({ candidates }: Search): boolean =>
  candidates.some(({ cause }) => cause === "declined") &&
  candidates.every(({ cause, status }) => cause === "declined" || status === "pruned" || status === "duplicate");

function findDeviation(
  searchRecord: SearchRecord,
  plan: Plan,
  builds: Builds,
  benchmarkCase: Case,
  index: number,
): string | null {
  const [{ name, tuned_as }, plannedArm] = [plan.arms[index]!, benchmarkCase.arms[index]!];
  const search = searchRecord.searches.find(
    (entry) => entry.arm === (tuned_as ?? name) && entry.case === benchmarkCase.name,
  );
  const label = `${name} in case ${benchmarkCase.name}`;
  if (!search) return tuned_as && benchmarkCase.timings.length > 0 ? `${label} was not searched` : null;
  if (!search.choice) return wasDeclined(search) ? null : `no candidate passed for ${label}`;

  const subject = plan.subjects[plannedArm.subject]!;
  const settings = { ...subject.defines, ...plannedArm.options };
  const differing = Object.entries(search.choice.point).find(([key, value]) => String(settings[key]) !== String(value));
  if (differing) return `${label} does not run with ${differing.join("=")}, as was chosen`;
  if (search.arm !== name) return null;
  const build = builds.subjects[plannedArm.subject]!;
  if (computeChoiceDigest(benchmarkCase, plannedArm, subject, build) === search.choice.sha256) return null;
  const edited = Object.keys(build.sources).find((file) => build.sources[file] !== searchRecord.sources[file]);
  return `${edited ?? `the tensors, settings or compiled code of ${label}`} changed after the search`;
}

/** Each way in which the plan does not run what the search chose. */
export const findDeviationsFromChoice = (searchRecord: SearchRecord, plan: Plan, builds: Builds): string[] => [
  ...new Set(
    plan.cases.flatMap((benchmarkCase) =>
      plan.arms.flatMap((_, index) => findDeviation(searchRecord, plan, builds, benchmarkCase, index) ?? []),
    ),
  ),
];
