/** The merge base's experiments on the files that `require_packet_for` covers. They say how each kernel is measured. */
import type { Choice } from "../../experiment/space.ts";
import { UserError } from "../../support/errors.ts";
import {
  describeCoverageGaps,
  describeDifferences,
  describeSharedCases,
  getArmSettingsWithHost,
} from "../experiments/differences.ts";
import { type DeclaredExperiment, loadDeclaredExperiment } from "../experiments/load.ts";
import { describeNarrowedSpace, findSpace } from "../experiments/spaces.ts";
import {
  formatKernelName,
  getPrimaryCandidate,
  isTimed,
  type MeasuredExperiment,
  type WorkloadCase,
} from "../experiments/workload.ts";
import { createPathMatcher, isYamlFile } from "../paths.ts";
import type { Review } from "../review.ts";
import type { ArmPair } from "./arm-pairs.ts";
import type { RequiredFiles } from "./changed-files.ts";
import type { DependencyGraph } from "./dependencies.ts";
import { describeInputChanges } from "./optional-inputs.ts";
import { describeAddedInputFunctions, describeWeakenedAudit, describeWidenedDomains } from "./validation.ts";

/** A function as one candidate of a base experiment builds and launches it. */
export interface BaseKernel {
  name: string;
  /** Its file. */
  path: string;
  experiment: DeclaredExperiment;
  armName: string;
  /** The cases in which that arm runs this function. */
  caseNames: Set<string>;
  /** Otherwise those cases only validate it, and an edit needs timed evidence besides. */
  isTimed: boolean;
  /** The files that it is built from. */
  code: Set<string>;
  /** The files that its oracle and its generators run. */
  validationCode: Set<string>;
  /** The files whose edits call for measuring it. */
  sources: Set<string>;
}

export interface BaseExperiment extends DeclaredExperiment {
  kernels: BaseKernel[];
  /** What all of its kernels are built from. */
  sources: Set<string>;
}

function listKernels(experiment: DeclaredExperiment, graph: DependencyGraph): BaseKernel[] {
  const validationCode = graph.getClosure(experiment.definitionFiles.filter((path) => !isYamlFile(path)));
  const uses = experiment.cases.flatMap((benchmarkCase) =>
    benchmarkCase.arms
      .filter(({ role, subject }) => role === "candidate" && subject.revision === null)
      .map((arm) => ({ arm, benchmarkCase })),
  );
  const groups = Map.groupBy(uses, ({ arm }) => `${arm.name} ${formatKernelName(arm.subject)}`);
  return [...groups.values()].map((group) => {
    const { name: armName, subject } = group[0]!.arm;
    const patterns = new Set(group.flatMap(({ arm }) => experiment.sourcePatterns.get(arm.subject) ?? []));
    const commandSources = graph.matchSources([...patterns].filter((pattern) => !pattern.startsWith("!")));
    const caseNames = new Set(group.map(({ benchmarkCase }) => benchmarkCase.name));
    const code = graph.getClosure([subject.path, ...commandSources]);
    // An edit of the experiment file calls for one measurement. checkExperimentEdits covers the other arms' settings.
    const isPrimary = armName === getPrimaryCandidate(experiment.cases[0]!).name;
    const sources = isPrimary ? code.union(new Set(experiment.definitionFiles.filter(isYamlFile))) : code;
    const [name, { path }] = [formatKernelName(subject), subject];
    const hasTimedCase = group.some(({ benchmarkCase }) => isTimed(benchmarkCase));
    return { name, path, experiment, armName, caseNames, isTimed: hasTimedCase, code, validationCode, sources };
  });
}

export function listBaseExperiments(review: Review, graph: DependencyGraph, matched: Set<string>): BaseExperiment[] {
  const { baseExperiments, policy } = review;
  const experiments = baseExperiments
    .listFiles()
    .filter(createPathMatcher(policy.experiments))
    .flatMap((file) => baseExperiments.loadFile(file, { againstBase: true }) ?? []);
  const arms = experiments.flatMap(({ cases }) => cases).flatMap((benchmarkCase) => benchmarkCase.arms);
  for (const subject of new Set(arms.map((arm) => arm.subject))) graph.addBuildInputs(subject);
  const covered = graph.getClosure(matched);
  return experiments.flatMap((experiment) => {
    const kernels = listKernels(experiment, graph).filter(
      ({ path, code }) => covered.has(path) || !code.isDisjointFrom(matched),
    );
    const sources = new Set(kernels.flatMap(({ code }) => [...code]));
    return kernels.length === 0 ? [] : { ...experiment, kernels, sources };
  });
}

/** The required files whose edits call for a new measurement. An experiment file counts, since it holds the launch. */
export const listKernelChanges = ({ versions }: Review, { changed }: RequiredFiles, kernel: BaseKernel): string[] =>
  changed.filter((path) => kernel.code.has(path) || (kernel.sources.has(path) && !versions.isDeleted(path)));

export const hasKernelAsControl = ({ cases, hasBaseControl }: ArmPair, { name }: BaseKernel): boolean =>
  hasBaseControl && cases.some(({ control }) => formatKernelName(control.subject) === name);

/** The packet's choice, with the control's points substituted for those of the base experiment's arm. */
function getControlChoice({ experiment, cases }: ArmPair, kernel: BaseKernel): Choice | undefined {
  const [{ choice, searches }, space] = [experiment, findSpace(kernel)];
  const controlSearches = searches.filter(({ arm, isOwn }) => isOwn && arm === cases[0]!.control.name);
  if (!choice || !space || controlSearches.length === 0) return choice;
  const points = Object.fromEntries(controlSearches.map((search) => [search.case, search.point]));
  return { ...choice, points: { ...choice.points, [space.tuned_as]: points } };
}

/** How `pair` departs from the kernel's experiment: in what it tests, or in how its control is built and launched. */
function findDepartures(review: Review, pair: ArmPair, kernel: BaseKernel): string[] {
  const { experiment } = pair;
  const [{ file }, choice] = [experiment, getControlChoice(pair, kernel)];
  const baseFile = kernel.experiment.file;
  const base =
    (choice && review.baseExperiments.loadFile(baseFile, { againstBase: true, choice })) || kernel.experiment;
  const expected = { ...base, cases: base.cases.filter(({ name }) => kernel.caseNames.has(name)) };
  const editedCode = [...kernel.validationCode].filter((path) => review.versions.isChanged(path));
  const describeControl = (baseCase: WorkloadCase, measuredCase: WorkloadCase) => {
    const baseArm = baseCase.arms.find(({ name }) => name === kernel.armName)!;
    return [
      ...describeDifferences("control", getArmSettingsWithHost(baseArm), getArmSettingsWithHost(measuredCase.arms[0]!)),
      ...describeInputChanges(review, kernel, baseCase, measuredCase),
      ...describeWidenedDomains(baseCase, measuredCase),
      ...describeWeakenedAudit(experiment, baseCase, measuredCase, editedCode),
    ];
  };
  const controlDifferences = [
    ...describeSharedCases(expected, experiment, describeControl),
    ...describeAddedInputFunctions(base, experiment),
  ];
  // checkExperimentEdits reports what an edit of the same file omits.
  if (file === baseFile) return controlDifferences;
  // Both files are loaded with today's defaults. checkCommittedExperiments ties the packet to its file.
  const declared = file === null ? experiment : loadDeclaredExperiment(review.root, file, { againstBase: true });
  const control =
    declared instanceof UserError || !("spaces" in declared)
      ? null
      : { experiment: declared, armName: declared.cases[0]!.arms[0]!.name };
  return [
    ...(choice && control ? describeNarrowedSpace(kernel, control, kernel.caseNames) : []),
    ...describeCoverageGaps(expected, declared instanceof UserError ? experiment : declared),
    ...controlDifferences,
  ];
}

const departureCache = new WeakMap<MeasuredExperiment, Map<BaseKernel, string[]>>();

/** findDepartures, computed once for all pairs of an experiment, which share their control. */
export const describeDepartures = (review: Review, pair: ArmPair, kernel: BaseKernel): string[] =>
  departureCache
    .getOrInsert(pair.experiment, new Map())
    .getOrInsertComputed(kernel, () => findDepartures(review, pair, kernel));
