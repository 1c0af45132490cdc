/** Compares each packet that the change replaces or deletes with the evidence that succeeds it. */
import { isDeepStrictEqual } from "node:util";
import type { Comparison } from "../format/schema/summary.ts";
import { formatFigure } from "../render/text.ts";
import { createAcceptableProblem } from "./acceptance.ts";
import {
  describeCoverageGaps,
  describeSharedCases,
  formatDifferences,
  getArmSettings,
} from "./experiments/differences.ts";
import { hasSameSettings } from "./experiments/load.ts";
import {
  formatKernelName,
  getPrimaryCandidate,
  type MeasuredExperiment,
  type WorkloadArm,
  type WorkloadCase,
} from "./experiments/workload.ts";
import type { Policy } from "./policy.ts";
import type { Problem } from "./problems.ts";
import type { Review } from "./review.ts";

/** One candidate in one case of an experiment. */
interface CandidateResult {
  device: string;
  control: WorkloadArm;
  candidate: WorkloadArm;
  timings: WorkloadCase["timings"];
  comparisons: Comparison[];
}

const isSameCode = (first: WorkloadArm, second: WorkloadArm): boolean =>
  first.sources.size > 0 &&
  isDeepStrictEqual([first.sources, getArmSettings(first)], [second.sources, getArmSettings(second)]);

const listCandidateResults = ({ device, comparisons }: MeasuredExperiment, { name, arms, timings }: WorkloadCase) =>
  arms
    .filter(({ role }) => role === "candidate")
    .map(
      (candidate): CandidateResult => ({
        device,
        timings,
        control: arms[0]!,
        candidate,
        comparisons: comparisons.filter(
          (comparison) => comparison.case === name && comparison.candidate === candidate.name,
        ),
      }),
    );

function describeSlowdowns(before: CandidateResult, after: CandidateResult, policy: Policy): string[] {
  const { name } = after.candidate;
  const hasSameControl = isSameCode(before.control, after.control);
  const hasSameDevice = before.device === after.device;
  if (before.comparisons.length > 0 && after.comparisons.length === 0) return [`${name} has no result`];
  if (!hasSameDevice && !hasSameControl && !isSameCode(before.candidate, after.control))
    return [
      `the device is ${after.device} instead of ${before.device} and the control differs, so no time is comparable`,
    ];

  return before.comparisons.flatMap((old) => {
    const current = after.comparisons.find(({ method, cache }) => method === old.method && cache === old.cache);
    const label = `${name}, ${old.method} ${old.cache},`;
    // describeCoverageGaps reports a timing that is not planned.
    const isPlanned = after.timings.some(({ method, cache }) => method === old.method && cache === old.cache);
    if (!current) return isPlanned ? `${label} has no result` : [];
    // Times from two runs also differ by the machine's state, which the drift limit allows for.
    const timeRatio = current.candidate_us / old.candidate_us;
    if (hasSameDevice && timeRatio > (1 + policy.max_slowdown) * (1 + policy.drift_limit)) {
      const times = `${formatFigure(current.candidate_us)} µs instead of ${formatFigure(old.candidate_us)} µs`;
      return `${label} is ${timeRatio.toFixed(2)} times slower: ${times}`;
    }
    const provenRatio = (current.interval?.[0] ?? current.ratio) / (old.interval?.[1] ?? old.ratio);
    return hasSameControl && provenRatio > 1 + policy.max_slowdown
      ? `${label} has the ratio ${formatFigure(current.ratio)} instead of ${formatFigure(old.ratio)} to the same control`
      : [];
  });
}

function describeRegressions(old: MeasuredExperiment, current: MeasuredExperiment, policy: Policy): string[] {
  // An earlier release's defaults may test less, so only a later one's are exempt.
  const isUpgrade = old.release.localeCompare(current.release, "en", { numeric: true }) < 0;
  const ignoreDefaults = isUpgrade && hasSameSettings(old.experimentTexts, (path) => current.experimentTexts.get(path));
  const describeCandidates = (oldCase: WorkloadCase, currentCase: WorkloadCase) => {
    const results = listCandidateResults(current, currentCase);
    return listCandidateResults(old, oldCase).flatMap((before) => {
      const kernel = formatKernelName(before.candidate.subject);
      const after =
        results.find(({ candidate }) => candidate.name === before.candidate.name) ??
        results.find(({ candidate }) => formatKernelName(candidate.subject) === kernel);
      return after ? describeSlowdowns(before, after, policy) : `the candidate ${before.candidate.name} is missing`;
    });
  };
  const describeSkippedSets = ({ name }: WorkloadCase) => {
    const listSkipped = ({ auditCoverage }: MeasuredExperiment) =>
      new Set(auditCoverage.get(name)?.skippedSets.map(({ fixture }) => fixture));
    const validated = new Set<string>(old.protocol.inputs.map(({ fixture }) => fixture)).difference(listSkipped(old));
    return [...validated.intersection(listSkipped(current))].map((fixture) => `the stress set ${fixture} is skipped`);
  };
  return [
    ...describeSharedCases(old, current, describeSkippedSets),
    ...describeCoverageGaps(old, current, { ignoreDefaults, isUpgrade }),
    ...describeSharedCases(old, current, describeCandidates),
  ];
}

/** Renaming the packet, the experiment or its file does not avoid the comparison. */
function findSuccessors(old: MeasuredExperiment, added: MeasuredExperiment[]): MeasuredExperiment[] {
  const getKernel = ({ cases }: MeasuredExperiment) => formatKernelName(getPrimaryCandidate(cases[0]!).subject);
  const criteria: ((current: MeasuredExperiment) => boolean)[] = [
    ({ packet, name }) => packet === old.packet && name === old.name,
    ({ file, name }) => name === old.name || (file !== null && file === old.file),
    (current) => getKernel(current) === getKernel(old),
  ];
  return criteria.map((matches) => added.filter(matches)).find((successors) => successors.length > 0) ?? [];
}

/** `replaced` holds the experiments of those packets, except studies. `existing` are the packets that exist now. */
export function checkReplacements(
  { added, policy }: Review,
  replaced: MeasuredExperiment[],
  existing: string[],
): Problem[] {
  return [...Map.groupBy(replaced, ({ packet }) => packet)].flatMap(([file, experiments]) => {
    const regressions = experiments.flatMap((old) => {
      const successors = findSuccessors(old, added);
      if (successors.length === 0) return existing.includes(file) ? `the experiment ${old.name} is missing` : [];
      return successors.flatMap((current) =>
        describeRegressions(old, current, policy).map((text) => `${old.name}: ${text}`),
      );
    });
    if (regressions.length === 0) return [];
    const message = `the new evidence is weaker than the packet that it replaces: ${formatDifferences([...new Set(regressions)])}. Measure all that the old packet did.`;
    const scope = [experiments[0]!.packetId, added.map(({ packetId }) => packetId)];
    return createAcceptableProblem({ code: "replacement-weaker", file, message }, scope);
  });
}
