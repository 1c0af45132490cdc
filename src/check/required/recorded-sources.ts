/**
 * A packet holds digests only of the sources that its build reported. Any other file may have been added or edited
 * after the measurement, so the recorded sources have to agree with the dependency graph.
 */
import { posix } from "node:path";
import type { Subject } from "../../format/schema/plan.ts";
import { FOREIGN_DIRECTORIES } from "../../support/paths.ts";
import { createAcceptableProblem } from "../acceptance.ts";
import { readWithSubmodules } from "../change.ts";
import { isProjectSource } from "../paths.ts";
import { formatList, type Problem } from "../problems.ts";
import type { ArmPair } from "./arm-pairs.ts";
import { type Inclusion, listIncludeDirectories } from "./dependencies.ts";
import type { Evaluation } from "./evaluation.ts";
import { listHeaderReferences } from "./references.ts";

const listCandidateSubjects = ({ cases }: ArmPair): Subject[] => [
  ...new Set(cases.map(({ candidate }) => candidate.subject)),
];

const isToolchainHeader = ({ graph }: Evaluation, pair: ArmPair, path: string): boolean =>
  listCandidateSubjects(pair).some((subject) => graph.listToolchainHeaders(subject).includes(path));

/**
 * Whether the compiler may read the header `path` at HEAD, although the candidate's build did not. Only the control
 * shows that a condition excludes a header: the author's tree may have lacked it, with a copy on CPATH.
 */
function mayBeIncluded(evaluation: Evaluation, pair: ArmPair, path: string): boolean {
  const { root, change, versions } = evaluation.review;
  const { control, candidate } = pair.recordedPaths;
  if (path.split("/").some((part) => FOREIGN_DIRECTORIES.includes(part))) return true;
  const isNewOrUsed = versions.isAdded(path) || control.has(path);
  if (isNewOrUsed && isToolchainHeader(evaluation, pair, path)) return true;
  const searchPath = listCandidateSubjects(pair).flatMap(listIncludeDirectories);
  const isInControl = ({ includer, name }: Inclusion) => {
    if (!control.has(includer)) return false;
    if (!versions.isChanged(includer)) return true;
    const [bytes] = readWithSubmodules(root, change.mergeBase, [includer]);
    return listHeaderReferences(bytes?.toString() ?? "").some((header) => header.name === name);
  };
  return evaluation.graph
    .listInclusions(path)
    .filter(({ includer }) => candidate.has(includer))
    .filter(({ includer, name }) =>
      [posix.dirname(includer), ...searchPath].some((directory) => posix.join(directory, name) === path),
    )
    .some((inclusion) => isNewOrUsed || !isInControl(inclusion));
}

/** Whether the pair's builds show that a condition or the search path excludes the header `path`. */
export function excludesHeader(evaluation: Evaluation, pair: ArmPair, path: string): boolean {
  const { review, graph, required } = evaluation;
  if (required.matched.has(path) || !pair.hasBaseControl || !isProjectSource(path)) return false;
  const dependencies = graph.getClosure(pair.controlPaths.intersection(pair.candidatePaths));
  const isNamed = graph.listInclusions(path).some(({ includer }) => dependencies.has(includer));
  if (!isNamed && !isToolchainHeader(evaluation, pair, path)) return false;
  const isRecorded = pair.recordedPaths.candidate.has(path) && !review.versions.isAdded(path);
  return isRecorded || !mayBeIncluded(evaluation, pair, path);
}

/** Whether the candidate may depend on `path`, and the packet has no digest of it. */
function isUnrecorded(evaluation: Evaluation, pair: ArmPair, path: string): boolean {
  const { review, graph } = evaluation;
  const { control, candidate } = pair.recordedPaths;
  if (candidate.has(path) || review.versions.isDeleted(path)) return false;
  const subjects = listCandidateSubjects(pair);
  if (subjects.some(({ command }) => command !== undefined)) return true;
  if (subjects.every(({ kind }) => kind !== "python")) return mayBeIncluded(evaluation, pair, path);
  // The change may have removed the import of a module that the control has.
  return !control.has(path) || candidate.values().some((source) => graph.getDirectDependencies(source).includes(path));
}

/** The candidate's new sources that the graph does not reach. A later edit of one would need no packet. */
function listUntraceableSources({ graph }: Evaluation, pair: ArmPair): string[] {
  const subjects = listCandidateSubjects(pair);
  const newSources = pair.recordedPaths.candidate.difference(pair.recordedPaths.control);
  if (newSources.size === 0 || subjects.some(({ command }) => command !== undefined)) return [];
  for (const subject of subjects) graph.addBuildInputs(subject);
  return [...newSources.difference(graph.getClosure(subjects.map(({ path }) => path)))];
}

/** `changedFiles`: the changed files that the pair's kernel depends on. */
export function checkRecordedSources(evaluation: Evaluation, pair: ArmPair, changedFiles: string[]): Problem[] {
  const { packet, packetId, name } = pair.experiment;
  const createProblem = (code: string, paths: string[], formatMessage: (names: string) => string) => {
    if (paths.length === 0) return [];
    const message = `${name}: ${pair.candidateName} ${formatMessage(formatList(paths))}`;
    return [
      createAcceptableProblem({ code, file: packet, message }, [
        packetId,
        evaluation.review.versions.describeEdits(paths),
      ]),
    ];
  };
  return [
    ...createProblem(
      "source-unrecorded",
      changedFiles.filter((path) => isUnrecorded(evaluation, pair, path)),
      (names) =>
        `may depend on ${names}, which the change adds or edits and the packet does not record. Measure again at HEAD.`,
    ),
    ...createProblem(
      "source-untraceable",
      listUntraceableSources(evaluation, pair),
      (names) =>
        `was built from ${names}, which no source names literally, so a later edit would need no packet. Write the name in an #include.`,
    ),
  ];
}
