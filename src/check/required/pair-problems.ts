/** What keeps a control and a candidate from being sufficient evidence for a required file. */
import { lacksStressSets } from "../../analysis/input-restrictions.ts";
import { readProtocol } from "../../experiment/protocol.ts";
import { CACHES } from "../../format/constants.ts";
import { createAcceptableProblem } from "../acceptance.ts";
import { describeOmittedDefaults } from "../experiments/committed.ts";
import {
  describeCases,
  describeCoverageGaps,
  describeDifferences,
  formatDifferences,
  getArmSettings,
  getBuildSettings,
  getDeclaredHost,
} from "../experiments/differences.ts";
import { formatKernelName, isTimed, type MeasuredExperiment, type WorkloadArm } from "../experiments/workload.ts";
import type { Problem } from "../problems.ts";
import type { Review } from "../review.ts";
import type { ArmPair, PairedCase } from "./arm-pairs.ts";
import { type BaseKernel, describeDepartures, hasKernelAsControl } from "./base-experiments.ts";
import { listDifferingDataFiles } from "./measured-tree.ts";
import { describeTuningGaps, listSearchedDefines } from "./tuned-kernels.ts";
import { describeAuditGaps, describeRestrictedTensors } from "./validation.ts";

function describeMissingResults({ experiment, candidateName, cases }: ArmPair): string[] {
  const comparisons = experiment.comparisons.filter(({ candidate }) => candidate === candidateName);
  const comparisonsByCase = Map.groupBy(comparisons, (comparison) => comparison.case);
  const isOfCandidate = (caseName: string) => (entry: { case: string; arm: string }) =>
    entry.case === caseName && entry.arm === candidateName;
  const plannedNames = new Set(cases.map(({ name }) => name));
  const omittedCases = experiment.unmeasured
    .filter((entry) => entry.arm === candidateName && !plannedNames.has(entry.case))
    .map((entry) => ({ name: entry.case }));
  const missingResults = describeCases(cases, ({ name, timings }) => {
    const count = comparisonsByCase.get(name)?.length ?? 0;
    if (count < timings.length) return [`${count} of ${timings.length} timings have a result`];
    if (experiment.unmeasured.some(isOfCandidate(name))) return ["the outputs are not validated"];
    // Work that escapes a graph fails validation. Work that escapes a direct call's stream shows only in a trace.
    const isDirect = comparisonsByCase.get(name)?.some(({ method }) => !method.startsWith("graph-"));
    if (isDirect && experiment.auditCoverage.get(name)?.untracedArms.includes(candidateName))
      return ["its direct calls have no CUPTI trace, so work on another stream may be untimed"];
    return experiment.unavailableSanitizers.filter(isOfCandidate(name)).map(({ tool }) => `${tool} did not run`);
  });
  return [...describeCases(omittedCases, () => ["--case omitted the case"]), ...missingResults];
}

/** Any arm can force a method that adds launch overhead to all arms' times, which masks a loss. */
function describeSubstitutedTimings({ experiment, candidateName, cases }: ArmPair): string[] {
  const comparisons = experiment.comparisons.filter(({ candidate }) => candidate === candidateName);
  const comparisonsByCase = Map.groupBy(comparisons, (comparison) => comparison.case);
  return describeCases(cases, ({ name, tensors }) =>
    (comparisonsByCase.get(name) ?? []).flatMap(({ method, cache, fallback_from, interval }) => {
      // A packet does not record which arm failed the capture. With a variable output, the control did.
      if (fallback_from && !tensors.some(({ variable }) => variable))
        return `an arm cannot be captured as a graph, so ${method} replaced ${fallback_from}`;
      // An eviction adds the same overhead to both arms, so it cannot turn a loss into a gain.
      const isGain = interval !== null && interval[1]! < 1;
      return cache === "cold" && !isGain && experiment.forcedEvictions.includes(name)
        ? "an arm other than the control holds device memory, so eviction replaced rotation"
        : [];
    }),
  );
}

/** With no base experiment, the default timings and conditions apply. */
function describeOmittedTimings({ protocol, origin }: MeasuredExperiment, cases: PairedCase[]): string[] {
  const timedCases = cases.filter(isTimed);
  if (origin === "imported" || timedCases.length === 0) return [];
  const timings = CACHES.map((cache) => ({ method: "graph-event", cache }));
  const expected = {
    protocol: readProtocol({}, { hasPython: false, isTuned: false }),
    cases: timedCases.map(({ calls, replays, ...item }) => ({ ...item, timings })),
  };
  return describeCoverageGaps(expected, { protocol, cases: timedCases });
}

const loadsModules = ({ subject }: WorkloadArm): boolean =>
  subject.kind === "python" || subject.link.length > 0 || subject.command !== undefined;

/** A process holds one module of a name, so an arm that shares its `host` with another revision may run that one's code. */
function describeSharedHosts({ arms, control, candidate }: PairedCase, hasBaseKernel: boolean): string[] {
  const { host, path } = control.subject;
  const hasEditedImport = [...candidate.sources].some(
    ([source, digest]) => source !== path && control.sources.get(source) !== digest,
  );
  const isBaseLabel = hasBaseKernel && getDeclaredHost(control) !== undefined;
  return [control, candidate].filter(loadsModules).flatMap((arm) =>
    arms
      .filter(({ subject }) => subject.host !== undefined && subject.host === arm.subject.host)
      .filter((other) => loadsModules(other) && other.subject.revision !== arm.subject.revision)
      .filter((other) => !(isBaseLabel && !hasEditedImport && arm.subject.host === host && other.role !== "reference"))
      .map(() => `two revisions load their modules into the host ${arm.subject.host}`),
  );
}

/** These select the host compiler, as conda's activation does, and leave the kernel's source as it is. */
const HOST_COMPILER_FLAGS = /(?:-ccbin|--compiler-bindir)[=\s]+\S+|--?allow-unsupported-compiler/g;

const describeHiddenFlags = ({ nvccVariables }: MeasuredExperiment): string[] =>
  nvccVariables
    .filter((assignment) => /=.*\w/s.test(assignment.replace(HOST_COMPILER_FLAGS, "")))
    .map((assignment) => `it was built with ${assignment}`);

/** `hasBaseKernel`: the base branch fixes the control's launch in that case, so a different one cannot handicap it. */
function describeArmDifferences(
  { versions }: Review,
  pair: ArmPair,
  hasBaseKernel: (item: PairedCase) => boolean,
): string[] {
  return describeCases(pair.cases, (pairedCase) => {
    const { control, candidate } = pairedCase;
    const getSettings = hasBaseKernel(pairedCase) ? getBuildSettings : getArmSettings;
    const isRenamed = versions.isDeleted(control.subject.path) && versions.isAdded(candidate.subject.path);
    // The path of an imported subject is only a label.
    const ignoresPath = isRenamed || control.subject.kind === "imported";
    const searched = hasBaseKernel(pairedCase) ? listSearchedDefines(pair, pairedCase) : [];
    const tunedDefines = Object.entries(candidate.subject.defines).filter(
      ([key]) => searched.includes(key) && key in control.subject.defines,
    );
    const defines = { ...control.subject.defines, ...Object.fromEntries(tunedDefines) };
    const expected = { ...getSettings(control), defines, ...(ignoresPath && { path: candidate.subject.path }) };
    return describeDifferences("candidate", expected, getSettings(candidate));
  });
}

/** The settings with which an author could make any kernel pass. */
function describeUnverifiable(
  { hasBaseControl, experiment: { protocol } }: ArmPair,
  { oracle, timings, candidate }: PairedCase,
): string[] {
  const descriptions = [
    oracle.kind === "none" && "no output is validated",
    oracle.kind === "predicate" && "the author's predicate validates the outputs",
    oracle.kind === "control" && !hasBaseControl && "the outputs are compared only with code of this change",
    protocol.seed !== undefined && "the author fixed the seed",
    lacksStressSets(protocol) && "the stress sets are removed",
    candidate.subject.command !== undefined && "the sources of the build command are declared by the author",
    isTimed({ timings }) && timings.every(({ method }) => method.endsWith("-submit")) && "only submission is timed",
  ];
  return descriptions.filter((text) => text !== false);
}

/**
 * `isEdit`: the pair stands for two versions of one kernel, and
 * not for a new kernel against any control.
 */
export function checkArmPair(review: Review, pair: ArmPair, baseKernels: BaseKernel[], isEdit: boolean): Problem[] {
  const { packet, packetId, name, file } = pair.experiment;
  const problems: Problem[] = [];
  const reportDifferences = (code: string, summary: string, differences: string[], nextStep: string) => {
    if (differences.length === 0) return;
    const message = `${name}: ${summary}: ${formatDifferences(differences)}. ${nextStep}`;
    problems.push(createAcceptableProblem({ code, file: packet, message }, [packetId, name, pair.candidateName]));
  };
  if (file !== null && review.versions.getWorkingDigest(file) === null) {
    const isLive = pair.cases.some(({ tensors }) => tensors.some(({ fill }) => fill && "live" in fill));
    const message = isLive
      ? `${name}: aba.compare measured it, on inputs that cannot be reviewed. Commit an experiment file, and run aba collect --base.`
      : `${name}: its experiment file ${file} is not in the repository. Commit it, so that it is reviewed.`;
    problems.push({ level: "refused", code: "experiment-missing", file: packet, message });
  }
  const summary = `${pair.candidateName} is not measured in every case`;
  reportDifferences(
    "incomplete",
    summary,
    describeMissingResults(pair),
    "Measure all cases, within budget_s and with the tools that they need.",
  );
  reportDifferences(
    "settings-differ",
    "it was not measured as its experiment file specifies",
    [...describeOmittedDefaults(review, pair.experiment), ...describeHiddenFlags(pair.experiment)],
    "Measure again with this release of aba, and with all compiler flags in the experiment file.",
  );
  reportDifferences(
    "data-differs",
    "it was measured with other contents of files that it may read",
    listDifferingDataFiles(review, pair),
    "Measure again with these files as they are committed.",
  );

  const controlKernels = Map.groupBy(
    baseKernels.filter((kernel) => isEdit && hasKernelAsControl(pair, kernel)),
    (kernel) => kernel.name,
  );
  for (const [kernelName, alternatives] of controlKernels) {
    const [closest] = alternatives
      .map((kernel) => ({
        kernel,
        baseFile: kernel.experiment.file,
        departures: describeDepartures(review, pair, kernel),
      }))
      .sort((a, b) => a.departures.length - b.departures.length);
    const summary = `it measures ${kernelName} unlike the base branch's ${closest!.baseFile}`;
    reportDifferences(
      "base-experiment-differs",
      summary,
      closest!.departures,
      "Keep its cases, and its settings for the control.",
    );
    reportDifferences(
      "tuning-differs",
      `it does not compare ${kernelName} with the merge base's at its best point`,
      describeTuningGaps(review, pair, closest!.kernel),
      "Run aba tune on the whole space, and measure again.",
    );
  }
  const hasBaseKernel = ({ control }: PairedCase) => controlKernels.has(formatKernelName(control.subject));
  if (review.policy.require_validation) {
    const summary = "no experiment on the base branch measures this kernel, and the check cannot confirm the author's";
    const cases = pair.cases.filter((item) => !hasBaseKernel(item));
    const descriptions = [
      ...describeCases(cases, (item) => describeUnverifiable(pair, item)),
      ...describeCases(cases, (item) => describeAuditGaps(review, pair, item)),
      ...(isEdit ? describeCases(cases, describeRestrictedTensors) : []),
      ...(isEdit ? describeOmittedTimings(pair.experiment, cases) : []),
    ];
    reportDifferences("not-validated", summary, descriptions, "Merge an experiment file for the kernel first.");
  }
  reportDifferences(
    "host-shared",
    `${pair.candidateName} or its control may have run another revision's code`,
    describeCases(pair.cases, (item) => describeSharedHosts(item, hasBaseKernel(item))),
    "Remove the host label, so that each revision has its own process.",
  );
  if (isEdit) {
    reportDifferences(
      "timing-substituted",
      `${pair.candidateName} was not timed as planned`,
      describeSubstitutedTimings(pair),
      "Measure without that arm. For a control that cannot be captured, the base experiment needs methods: direct-event.",
    );
    const summary = `${pair.candidateName} differs from its control in more than its sources`;
    const differences = describeArmDifferences(review, pair, hasBaseKernel);
    reportDifferences("arms-differ", summary, differences, "Give both arms the same settings.");
  }
  return problems;
}
