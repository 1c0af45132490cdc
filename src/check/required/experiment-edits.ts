/** A change may not weaken a base experiment, with or without a packet: otherwise the next change could exploit it. */
import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { SOURCES_DIRECTORY } from "../../format/constants.ts";
import { UserError } from "../../support/errors.ts";
import { decodeText } from "../../support/text.ts";
import { createAcceptableProblem } from "../acceptance.ts";
import { listGitPaths, readCommitted } from "../change.ts";
import {
  describeCoverageGaps,
  describeDifferences,
  describeSharedCases,
  formatDifferences,
  getArmSettings,
  getArmSettingsWithHost,
  getBuildSettings,
} from "../experiments/differences.ts";
import { type DeclaredExperiment, loadDeclaredExperiment, mayBeExperiment } from "../experiments/load.ts";
import { describeEditedPoints, describeNarrowedSpace, describeSearchSettings } from "../experiments/spaces.ts";
import { TrustedExperiments } from "../experiments/trusted.ts";
import { formatKernelName, type WorkloadArm, type WorkloadCase } from "../experiments/workload.ts";
import { createPathMatcher, isYamlFile } from "../paths.ts";
import { formatList, type Problem } from "../problems.ts";
import type { Review } from "../review.ts";
import type { ArmPair } from "./arm-pairs.ts";
import { type BaseExperiment, type BaseKernel, listKernelChanges } from "./base-experiments.ts";
import type { Evaluation } from "./evaluation.ts";
import { describeInputChanges } from "./optional-inputs.ts";
import { describeAddedInputFunctions, describeValidationEdits, describeWidenedDomains } from "./validation.ts";

/** For each kernel, the pairs that compare new settings with those of its base experiment. */
export type KernelEvidence = Map<BaseKernel, ArmPair[]>;

/** The oracles and generators of `base`, and their imports, that the change edits. */
function listEditedCode({ review: { versions }, graph }: Evaluation, base: BaseExperiment): string[] {
  const code = graph.getClosure(base.definitionFiles.filter((path) => !isYamlFile(path)));
  const generatorsAndPredicates = base.cases.flatMap(({ oracle, tensors }) => [
    ...(oracle.kind === "predicate" ? [oracle.source] : []),
    ...tensors.flatMap(({ fill }) => (fill && "source" in fill ? fill.source : [])),
  ]);
  // A function oracle may share a file with the kernel: describeWeakenedAudit then checks what the edit did to it.
  const protectedFiles = code.difference(base.sources).union(graph.getClosure(generatorsAndPredicates));
  return [...protectedFiles].filter((path) => graph.mayBeChanged(path) && versions.isChanged(path));
}

/** Why `after` cannot succeed `before` as the base experiment's arm. `isMeasured`: a packet compares the two. */
function describeSuccessor(
  { review: { versions }, graph, required }: Evaluation,
  before: WorkloadArm,
  after: WorkloadArm,
  isMeasured: boolean,
): string[] {
  const { path, revision } = after.subject;
  if (revision !== null) return ["the candidate is a fixed revision instead of the working tree"];
  const isRenamed = versions.isDeleted(before.subject.path) && versions.isAdded(path);
  const [expected, actual] = [formatKernelName(before.subject), formatKernelName(after.subject)];
  if (!isRenamed && expected !== actual) return describeDifferences("the candidate", expected, actual);
  if (isRenamed && graph.getClosure([path]).isDisjointFrom(required.matched))
    return [`the kernel moves to ${path}, which require_packet_for does not cover`];
  return isMeasured
    ? []
    : describeDifferences("candidate", getArmSettingsWithHost(before), getArmSettingsWithHost(after)).map(
        (text) => `${text}, and no packet compares the two`,
      );
}

/** The files that a build command's `sources` no longer match. Their later edits would need no packet. */
function describeUndeclaredSources(
  { graph, review }: Evaluation,
  before: string[] = [],
  after: string[] = [],
): string[] {
  if (isDeepStrictEqual(before, after)) return [];
  const lost = graph.matchSources(before).difference(graph.matchSources(after));
  const paths = [...lost].filter((path) => !review.versions.isDeleted(path));
  return paths.length > 0 ? [`build.sources no longer match ${formatList(paths)}`] : [];
}

function describeWeakening(
  evaluation: Evaluation,
  evidence: KernelEvidence,
  base: BaseExperiment,
  file: string,
): string[] {
  const { root, versions } = evaluation.review;
  const current = loadDeclaredExperiment(root, file, { againstBase: true });
  if (current instanceof UserError)
    return [versions.isDeleted(file) ? "the file is deleted" : `the file does not load: ${current.message}`];
  const describeKernel = (kernel: BaseKernel, baseCase: WorkloadCase, { name, arms }: WorkloadCase) => {
    const before = baseCase.arms.find((arm) => arm.name === kernel.armName)!;
    // A tuned arm's settings in a packet are its search's choice, so the file's own arm is matched by name.
    const isMeasured = (after: WorkloadArm) =>
      after.subject.host === before.subject.host &&
      evidence.get(kernel)!.some(({ experiment, candidateName, cases }) => {
        if (experiment.file === file && candidateName === after.name) return true;
        const measured = cases.find((item) => item.name === name)?.candidate;
        return measured && isDeepStrictEqual(getArmSettingsWithHost(measured), getArmSettingsWithHost(after));
      });
    const candidates = arms.filter(({ role }) => role === "candidate");
    const sameKernel = candidates.filter(({ subject }) => formatKernelName(subject) === kernel.name);
    const [closest] = (sameKernel.length > 0 ? sameKernel : candidates)
      .map((after) => [
        ...describeSuccessor(evaluation, before, after, isMeasured(after)),
        ...describeUndeclaredSources(
          evaluation,
          base.sourcePatterns.get(before.subject),
          current.sourcePatterns.get(after.subject),
        ),
      ])
      .sort((a, b) => a.length - b.length);
    return closest ?? [`the candidate ${kernel.armName} is missing`];
  };
  // Evaluating every point is slow, and an arm whose files are unchanged has the same space.
  const isEdited = current.definitionFiles.some((path) => versions.isChanged(path));
  const describeSpace = (kernel: BaseKernel) => {
    const [closest = []] = current.cases[0]!.arms.filter(({ role }) => role === "candidate")
      .filter(({ name }, _, arms) => name === kernel.armName || !arms.some((arm) => arm.name === kernel.armName))
      .map(({ name }) => {
        const successor = { experiment: current, armName: name };
        const isMeasured = evidence
          .get(kernel)!
          .some(
            ({ experiment, candidateName }) => experiment.file === file && experiment.choice && candidateName === name,
          );
        const edits = isMeasured ? [] : describeEditedPoints(kernel, successor, kernel.caseNames);
        return [
          ...describeNarrowedSpace(kernel, successor, kernel.caseNames),
          ...describeSearchSettings(kernel, successor),
          ...edits.map((text) => `${text}, and no tuned packet of this file measures that`),
        ];
      })
      .sort((a, b) => a.length - b.length);
    return closest;
  };
  // Whether stricter validation makes the control fail a stress set, which is then skipped, shows only in an audit.
  const describeUnaudited = (kernel: BaseKernel, baseCase: WorkloadCase, currentCase: WorkloadCase) => {
    const isAudited = ({ cases }: ArmPair) =>
      cases.some((item) => item.name === currentCase.name && describeValidationEdits(currentCase, item).length === 0);
    const edits = describeValidationEdits(baseCase, currentCase);
    return edits.length === 0 || evidence.get(kernel)!.some(isAudited)
      ? []
      : edits.map((text) => `${text}, and no packet validates the merge base's kernel with that`);
  };
  return [
    ...describeCoverageGaps(base, current),
    ...describeSharedCases(base, current, describeWidenedDomains),
    ...describeAddedInputFunctions(base, current),
    ...(isEdited ? base.kernels.flatMap(describeSpace) : []),
    ...describeSharedCases(base, current, (...cases) =>
      base.kernels
        .filter(({ caseNames }) => caseNames.has(cases[0].name))
        .flatMap((kernel) => [
          ...describeKernel(kernel, ...cases),
          ...describeInputChanges(evaluation.review, kernel, ...cases),
          ...describeUnaudited(kernel, ...cases),
        ]),
    ),
  ];
}

/** The files to which a deleted experiment file may have moved. */
const listSuccessorFiles = ({ change, versions, policy }: Review, base: BaseExperiment): string[] =>
  versions.isDeleted(base.file)
    ? [...change.files].filter(isYamlFile).filter(createPathMatcher(policy.experiments))
    : [];

/** The cases in which `current` keeps the settings of `kernel`, and `pairs` measure the edited code only with others. */
function describeUnmeasuredSettings(kernel: BaseKernel, current: DeclaredExperiment, pairs: ArmPair[]): string[] {
  const hasSameSettings = (first: WorkloadArm, second: WorkloadArm) =>
    isDeepStrictEqual(getArmSettings(first), getArmSettings(second));
  const pairedCases = pairs.map((pair) => ({ pair, byName: new Map(pair.cases.map((item) => [item.name, item])) }));
  return describeSharedCases(kernel.experiment, current, (baseCase, { name, arms }) => {
    const before = baseCase.arms.find((arm) => arm.name === kernel.armName)!;
    const retained = arms.find((arm) => arm.role === "candidate" && hasSameSettings(before, arm));
    if (!retained || !kernel.caseNames.has(name)) return [];
    // The control has the base experiment's settings, at the chosen point if it is tuned.
    const isMeasured = pairedCases.some(({ pair, byName }) => {
      const paired = byName.get(name);
      const isSameArm = pair.experiment.file === current.file && pair.candidateName === retained.name;
      // checkArmPair reports a missing case and a different build.
      if (!paired || isSameArm) return true;
      const { control, candidate } = paired;
      return (
        hasSameSettings(control, candidate) ||
        !isDeepStrictEqual(getBuildSettings(control), getBuildSettings(candidate))
      );
    });
    return isMeasured ? [] : [`${kernel.armName} keeps its launch, template arguments and options`];
  });
}

/** A gain with another launch says nothing about the launch that the experiment file keeps. */
export function checkRetainedSettings(
  { review, required, baseExperiments }: Evaluation,
  evidence: KernelEvidence,
): Problem[] {
  return baseExperiments.flatMap((base) => {
    const kernels = base.kernels.filter(
      (kernel) => evidence.get(kernel)!.length > 0 && listKernelChanges(review, required, kernel).length > 0,
    );
    if (kernels.length === 0) return [];
    return [base.file, ...listSuccessorFiles(review, base)].flatMap((file) => {
      const current = loadDeclaredExperiment(review.root, file, { againstBase: true });
      if (current instanceof UserError) return [];
      const differences = kernels.flatMap((kernel) =>
        describeUnmeasuredSettings(kernel, current, evidence.get(kernel)!),
      );
      if (differences.length === 0) return [];
      const message = `${formatDifferences(differences)}, and the packet measures the edited kernel only with others. Measure this file, or give its candidate the packet's settings.`;
      const edited = kernels.flatMap((kernel) => listKernelChanges(review, required, kernel));
      const scope = [differences, review.versions.describeEdits([...edited, ...current.definitionFiles])];
      return createAcceptableProblem({ code: "base-experiment-differs", file, message }, scope);
    });
  });
}

export function checkExperimentEdits(evaluation: Evaluation, evidence: KernelEvidence): Problem[] {
  const { root, change, versions } = evaluation.review;
  using merged = new TrustedExperiments(root, change, { isAfterMerge: true });
  const describeFile = (base: BaseExperiment, file: string) => {
    const differences = describeWeakening(evaluation, evidence, base, file);
    const armPaths = base.cases.flatMap(({ arms }) => arms.map(({ subject }) => subject.path));
    const mayBeLost =
      [...base.definitionFiles, ...armPaths].some((path) => evaluation.graph.mayBeChanged(path)) ||
      file.includes(`/${SOURCES_DIRECTORY}/`);
    if (differences.length > 0 || !mayBeLost) return differences;
    return merged.listFiles().includes(file) && merged.loadFile(file, { againstBase: true })
      ? []
      : [
          `once merged, ${file} would not load as a base experiment, which needs plain YAML files and no linked directory`,
        ];
  };
  return evaluation.baseExperiments.flatMap((base) => {
    const editedCode = listEditedCode(evaluation, base);
    const editedWrappers = [...base.sources.intersection(evaluation.required.wrappers)].filter(
      (path) => evaluation.graph.mayBeChanged(path) && versions.isChanged(path),
    );
    const successors = listSuccessorFiles(evaluation.review, base);
    const isMoved = successors.some((file) => describeFile(base, file).length === 0);
    const differences = [
      ...(isMoved ? [] : describeFile(base, base.file)),
      ...editedCode.map((path) => `${path}, which its oracle or a generator runs, is edited`),
      ...editedWrappers.map((path) => `${path}, which calls the kernel and is outside require_packet_for, is edited`),
    ];
    if (differences.length === 0) return [];
    const message = `this change weakens the experiment that measures ${base.kernels[0]!.name}: ${formatDifferences(differences)}. Revert that.`;
    const scope = [differences, versions.describeEdits([...base.definitionFiles, ...editedCode, ...editedWrappers])];
    return createAcceptableProblem({ code: "experiment-weakened", file: base.file, message }, scope);
  });
}

/** Base experiments come from the merge base, which an author could choose from before one was added or extended. */
export function checkLaterExperiments({ review, required, baseExperiments }: Evaluation): Problem[] {
  const { root, change, policy } = review;
  if (change.base === change.mergeBase || required.changed.length === 0) return [];
  const affected = baseExperiments
    .flatMap(({ kernels }) => kernels)
    .filter((kernel) => listKernelChanges(review, required, kernel).length > 0);
  const definitionFiles = new Set(
    affected.flatMap(({ experiment, validationCode, code }) =>
      [...experiment.definitionFiles, ...validationCode].filter((path) => !code.has(path)),
    ),
  );
  const names = [...required.changed, ...definitionFiles, ...affected.map(({ path }) => path)].map((path) =>
    posix.basename(path),
  );
  const isExperimentPath = (file: string) =>
    isYamlFile(file) && !file.includes(`/${SOURCES_DIRECTORY}/`) && createPathMatcher(policy.experiments)(file);
  const options = ["--name-only", "--no-renames", "--diff-filter=d"];
  const files = listGitPaths(root, "diff", ...options, change.mergeBase, change.base, "--").filter(
    (file) => definitionFiles.has(file) || isExperimentPath(file),
  );
  return readCommitted(root, change.base, files).flatMap((bytes, index): Problem | [] => {
    const [file, text] = [files[index]!, decodeText(bytes ?? new Uint8Array())];
    const isRelevant =
      definitionFiles.has(file) || (mayBeExperiment(text) && names.some((name) => text.includes(name)));
    const message = `${change.ref} has added or edited this experiment since the merge base. Merge ${change.ref} into the change.`;
    return isRelevant ? { level: "refused", code: "base-outdated", file, message } : [];
  });
}
