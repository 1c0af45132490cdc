/** `require_packet_for`: each changed file, and each kernel that the base branch measures, needs evidence of its own. */
import { createAcceptableProblem } from "../acceptance.ts";
import { listGitPaths } from "../change.ts";
import { createPathMatcher, isYamlFile, readWorkingFile } from "../paths.ts";
import { formatList, type Problem } from "../problems.ts";
import type { Review } from "../review.ts";
import { type ArmPair, listArmPairs, measuresEdit, measuresNewCode } from "./arm-pairs.ts";
import {
  type BaseKernel,
  describeDepartures,
  hasKernelAsControl,
  listBaseExperiments,
  listKernelChanges,
} from "./base-experiments.ts";
import { findMatchedFiles, findRequiredFiles, isBuildInput } from "./changed-files.ts";
import { DependencyGraph } from "./dependencies.ts";
import type { Evaluation } from "./evaluation.ts";
import {
  checkExperimentEdits,
  checkLaterExperiments,
  checkRetainedSettings,
  type KernelEvidence,
} from "./experiment-edits.ts";
import { checkArmPair } from "./pair-problems.ts";
import { checkRecordedSources, excludesHeader } from "./recorded-sources.ts";

interface Alternative {
  pair: ArmPair;
  problems: Problem[];
}

/** Something that needs evidence. It is met when one of its alternatives has no problem. */
interface Requirement {
  description: string;
  changedFiles: string[];
  /** The arm pairs that measure it. */
  alternatives: Alternative[];
}

type PairChecker = (pair: ArmPair, isEdit: boolean) => Alternative;

const selectBestAlternative = ({ alternatives }: Requirement): Alternative | undefined =>
  alternatives.toSorted((a, b) => a.problems.length - b.problems.length)[0];

/** Whether `path` only defines an experiment, which checkExperimentEdits and checkCommittedExperiments cover. */
function isDefinitionOnly({ review, graph, baseExperiments }: Evaluation, path: string): boolean {
  const { added, versions } = review;
  if (baseExperiments.some(({ sources }) => sources.has(path))) return false;
  const isBaseDefinition = baseExperiments.some(({ definitionFiles }) => graph.getClosure(definitionFiles).has(path));
  const isInNewPacket = added.some(({ auxiliarySources }) => auxiliarySources.has(path));
  // An experiment file also holds launches, so its edit has to be measured. An existing kernel cannot pose as an oracle.
  if (isYamlFile(path))
    return (
      isInNewPacket ||
      (versions.isDeleted(path) && (isBaseDefinition || review.baseExperiments.listFiles().includes(path)))
    );
  return isBaseDefinition || (isInNewPacket && versions.isAdded(path));
}

function createFileRequirement(evaluation: Evaluation, checkPair: PairChecker, path: string): Requirement {
  const { versions } = evaluation.review;
  const alternatives = evaluation.pairs.flatMap((pair) => {
    if (measuresNewCode(pair, path, versions)) return checkPair(pair, false);
    return measuresEdit(pair, path, versions) || excludesHeader(evaluation, pair, path) ? checkPair(pair, true) : [];
  });
  return { description: path, changedFiles: [path], alternatives };
}

/** Whether `path` can be an arm's source, unlike a header of helper functions or a package's initialiser. */
const isKernelFile = (root: string, path: string): boolean =>
  /\.cu$|(?<!__init__)\.py$/.test(path) ||
  /\b(__global__|aba_launch)\b/.test(readWorkingFile(root, path)?.toString() ?? "");

/** An unchanged kernel file with no base experiment is still affected by the files that it depends on. */
function createDependentRequirements(evaluation: Evaluation, checkPair: PairChecker): Requirement[] {
  const { review, graph, required, pairs, baseExperiments } = evaluation;
  const { changed } = required;
  if (changed.length === 0) return [];
  return [...required.matched.difference(new Set(changed))].flatMap((path) => {
    if (baseExperiments.some(({ kernels }) => kernels.some((kernel) => kernel.isTimed && kernel.path === path)))
      return [];
    const dependencies = graph.getClosure([path]);
    const changedFiles = changed.filter((file) => dependencies.has(file));
    if (changedFiles.length === 0 || !isKernelFile(review.root, path) || isDefinitionOnly(evaluation, path)) return [];
    const alternatives = pairs
      .filter((pair) => measuresEdit(pair, path, review.versions))
      .map((pair) => ({
        pair,
        problems: [...checkPair(pair, true).problems, ...checkRecordedSources(evaluation, pair, changedFiles)],
      }));
    return { description: `${path} (through ${formatList(changedFiles, 3)})`, changedFiles, alternatives };
  });
}

/** Each candidate of each base experiment is a requirement, so that a weaker experiment never replaces a stronger one. */
function createKernelRequirement(evaluation: Evaluation, kernel: BaseKernel, allKernels: BaseKernel[]): Requirement {
  const { review, required, pairs } = evaluation;
  const changedFiles = listKernelChanges(review, required, kernel);
  const changedCode = changedFiles.filter((path) => kernel.code.has(path));
  const [variants, others] = [
    allKernels.filter(({ name }) => name === kernel.name),
    allKernels.filter(({ name }) => name !== kernel.name),
  ];
  const alternatives = pairs
    .filter((pair) => hasKernelAsControl(pair, kernel))
    .filter((pair) => {
      const measured = variants.filter((variant) => describeDepartures(review, pair, variant).length === 0);
      return measured.length === 0 || measured.includes(kernel);
    })
    .map((pair) => ({
      pair,
      problems: [
        ...checkArmPair(review, pair, [kernel, ...others], true),
        ...checkRecordedSources(evaluation, pair, changedCode),
      ],
    }));
  const { name, armName, experiment } = kernel;
  const hasSeveralCandidates = experiment.cases[0]!.arms.filter(({ role }) => role === "candidate").length > 1;
  const description = `${name} (${hasSeveralCandidates ? `as ${armName}, ` : ""}in the cases of ${experiment.file})`;
  return { description, changedFiles, alternatives };
}

/** The pairs that are sufficient evidence, and the one whose problems are reported. */
function listEvidencePairs(requirement: Requirement): ArmPair[] {
  const reported = requirement.changedFiles.length > 0 && selectBestAlternative(requirement);
  return requirement.alternatives
    .filter((item) => item.problems.length === 0 || item === reported)
    .map(({ pair }) => pair);
}

function reportUnmeasured({ change, versions }: Review, unmeasured: Requirement[]): Problem[] {
  if (unmeasured.length === 0) return [];
  const descriptions = unmeasured.map(({ description }) => description);
  const files = [...new Set(unmeasured.flatMap(({ changedFiles }) => changedFiles))];
  const message =
    `no new packet measures the change to ${formatList(descriptions)}. Expected the merge base as a control and HEAD ` +
    `as a candidate. Run aba collect --base ${change.mergeBase.slice(0, 12)}, then aba pack. It compares only the first candidate of an experiment file with its past.`;
  const scope = [descriptions.length, versions.describeEdits(files)];
  return [createAcceptableProblem({ code: "packet-required", file: files[0]!, message }, scope)];
}

const reportUnreadSubmodules = ({ change }: Review): Problem[] =>
  change.unreadSubmodules.map((file) => ({
    level: "refused",
    code: "submodule-unavailable",
    file,
    message:
      "the change updates this submodule, and its two commits are not both here to compare. " +
      "Check it out (submodules: recursive for actions/checkout), and fetch the commit that the base branch pins.",
  }));

/** A file that a later release rejects would otherwise stop protecting its kernel unnoticed. */
const reportInvalidExperiments = ({ baseExperiments, policy }: Review): Problem[] =>
  baseExperiments
    .listInvalidFiles()
    .filter(createPathMatcher(policy.experiments))
    .map((file) => ({
      level: "warning",
      code: "experiment-invalid",
      file,
      message: `this file does not load at the merge base, so it is not a base experiment. aba build ${file} gives the cause.`,
    }));

/** Whether a symbolic link gives a changed file another name, under which it may be an experiment file or an oracle. */
const hasChangedLinkTarget = ({ root, change }: Review, graph: DependencyGraph): boolean =>
  listGitPaths(root, "ls-files", "--stage").some(
    (entry) =>
      entry.startsWith("120000 ") && change.files.has(graph.resolveLinks(entry.slice(entry.indexOf("\t") + 1))),
  );

export function checkRequiredPackets(review: Review): Problem[] {
  if (review.policy.require_packet_for.length === 0) return [];
  const graph = new DependencyGraph(review);
  const matched = findMatchedFiles(review, graph);
  const hasDocumentationOnly = !review.change.files.values().some((path) => isBuildInput(review, path));
  const mayAffectExperiments =
    !hasDocumentationOnly ||
    hasChangedLinkTarget(review, graph) ||
    findRequiredFiles(review, graph, matched, []).changed.length > 0;
  const baseExperiments = mayAffectExperiments ? listBaseExperiments(review, graph, matched) : [];
  const baseKernels = baseExperiments.flatMap(({ kernels }) => kernels);
  const required = findRequiredFiles(review, graph, matched, baseKernels);
  const evaluation = { review, graph, required, pairs: listArmPairs(review), baseExperiments };
  const [editProblems, newCodeProblems] = [new Map<ArmPair, Problem[]>(), new Map<ArmPair, Problem[]>()];
  const checkPair: PairChecker = (pair, isEdit) => ({
    pair,
    problems: (isEdit ? editProblems : newCodeProblems).getOrInsertComputed(pair, () =>
      checkArmPair(
        review,
        pair,
        baseKernels.filter(({ isTimed }) => isTimed),
        isEdit,
      ),
    ),
  });

  const changedCode = required.changed.filter((path) => !isDefinitionOnly(evaluation, path));
  const kernelRequirements = baseKernels.map((kernel) => createKernelRequirement(evaluation, kernel, baseKernels));
  const requirements = [
    ...changedCode.map((path) => createFileRequirement(evaluation, checkPair, path)),
    ...createDependentRequirements(evaluation, checkPair),
    ...kernelRequirements.filter(({ changedFiles }) => changedFiles.length > 0),
  ];
  const evidence: KernelEvidence = new Map(
    baseKernels.map((kernel, index) => [kernel, listEvidencePairs(kernelRequirements[index]!)]),
  );
  return [
    ...reportUnreadSubmodules(review),
    ...(mayAffectExperiments ? reportInvalidExperiments(review) : []),
    ...checkLaterExperiments(evaluation),
    ...reportUnmeasured(
      review,
      requirements.filter(({ alternatives }) => alternatives.length === 0),
    ),
    ...requirements.flatMap((requirement) => selectBestAlternative(requirement)?.problems ?? []),
    ...checkExperimentEdits(evaluation, evidence),
    ...checkRetainedSettings(evaluation, evidence),
  ];
}
