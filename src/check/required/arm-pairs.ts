/** A candidate of a new packet with its control, and which edits that comparison is evidence about. */
import { isTimed, type MeasuredExperiment, type WorkloadArm, type WorkloadCase } from "../experiments/workload.ts";
import type { FileVersions } from "../file-versions.ts";
import type { Review } from "../review.ts";

export interface PairedCase extends WorkloadCase {
  control: WorkloadArm;
  candidate: WorkloadArm;
}

/** The candidate was built from the working tree's contents. */
export interface ArmPair {
  experiment: MeasuredExperiment;
  candidateName: string;
  cases: PairedCase[];
  /** The sources of each arm in the timed cases. */
  controlPaths: Set<string>;
  candidatePaths: Set<string>;
  /** The same in all cases, timed or not. */
  recordedPaths: Record<"control" | "candidate", Set<string>>;
  /** The control was built from the merge base's contents. */
  hasBaseControl: boolean;
  /** The change adds the arm's own file, so the arm is not a new version of existing code. */
  isControlNew: boolean;
  isCandidateNew: boolean;
}

function createArmPair(experiment: MeasuredExperiment, armIndex: number, versions: FileVersions): ArmPair | [] {
  const cases = experiment.cases.map((item) => ({ ...item, control: item.arms[0]!, candidate: item.arms[armIndex]! }));
  const timedCases = cases.filter(isTimed);
  const listSources = (role: "control" | "candidate", selected: PairedCase[]) =>
    [...new Set(selected.map((item) => item[role].sources))].flatMap((sources) => [...sources]);
  const listPaths = (role: "control" | "candidate") => new Set(listSources(role, timedCases).map(([path]) => path));
  const isNew = (role: "control" | "candidate") =>
    timedCases.every((item) => versions.isAdded(item[role].subject.path));
  const [controlSources, candidateSources] = [listSources("control", cases), listSources("candidate", cases)];
  if (candidateSources.some(([path, digest]) => versions.getWorkingDigest(path) !== digest)) return [];
  versions.preloadBase([...controlSources, ...candidateSources].map(([path]) => path));
  return {
    experiment,
    candidateName: cases[0]!.candidate.name,
    cases,
    controlPaths: listPaths("control"),
    candidatePaths: listPaths("candidate"),
    recordedPaths: {
      control: new Set(controlSources.map(([path]) => path)),
      candidate: new Set(candidateSources.map(([path]) => path)),
    },
    hasBaseControl: controlSources.every(([path, digest]) => versions.getBaseDigest(path) === digest),
    isControlNew: isNew("control"),
    isCandidateNew: isNew("candidate"),
  };
}

/** A reference arm is not validated, so it is in no pair. */
export const listArmPairs = ({ added, versions }: Review): ArmPair[] =>
  added.flatMap((experiment) =>
    experiment.cases[0]!.arms.flatMap(({ role }, index) =>
      role === "candidate" ? createArmPair(experiment, index, versions) : [],
    ),
  );

/** Whether the pair measures `path` as the change's new code, which has no earlier version to compare with. */
export const measuresNewCode = (pair: ArmPair, path: string, versions: FileVersions): boolean =>
  versions.isAdded(path) &&
  pair.isCandidateNew &&
  (pair.candidatePaths.has(path) || (pair.isControlNew && pair.controlPaths.has(path)));

/** Whether the pair compares `path` at the merge base with what the change makes of it. */
export function measuresEdit(pair: ArmPair, path: string, versions: FileVersions): boolean {
  const [isInControl, isInCandidate] = [pair.controlPaths.has(path), pair.candidatePaths.has(path)];
  if (!pair.hasBaseControl) return false;
  if (versions.isDeleted(path)) return isInControl;
  return isInCandidate && (isInControl || versions.isAdded(path));
}
