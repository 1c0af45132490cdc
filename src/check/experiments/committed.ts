/** Checks that a new packet measured the experiment that the change commits. */
import { UserError } from "../../support/errors.ts";
import { decodeText } from "../../support/text.ts";
import { isYamlFile, readWorkingFile } from "../paths.ts";
import { formatList, type Problem } from "../problems.ts";
import type { Review } from "../review.ts";
import {
  describeCoverageGaps,
  describeDifferences,
  describeSharedCases,
  formatDifferences,
  getArmSettings,
  listMissingCases,
  WORK_COUNT_FIELDS,
} from "./differences.ts";
import { hasSameSettings, loadDeclaredExperiment } from "./load.ts";
import type { MeasuredExperiment, Workload, WorkloadCase } from "./workload.ts";

const getArmsByName = ({ arms }: WorkloadCase) =>
  Object.fromEntries(
    arms.map((arm) => [arm.name, { role: arm.role, has_ref: arm.subject.revision !== null, ...getArmSettings(arm) }]),
  );

function describeArms(expected: WorkloadCase, actual: WorkloadCase): string[] {
  const [expectedNames, actualNames] = [expected, actual].map(({ arms }) => arms.map(({ name }) => name));
  const nameDifferences = describeDifferences("arms", expectedNames, actualNames);
  return nameDifferences.length > 0
    ? nameDifferences
    : describeDifferences("arms", getArmsByName(expected), getArmsByName(actual));
}

/** A count that only the packet has is unreviewed. describeCoverageGaps compares the counts that both have. */
const describeUndeclaredCounts = (declared: WorkloadCase, measured: WorkloadCase): string[] =>
  WORK_COUNT_FIELDS.filter((field) => declared[field] === undefined).flatMap((field) =>
    describeDifferences(field, undefined, measured[field]),
  );

function describeMismatches(declared: Workload, measured: MeasuredExperiment, ignoreDefaults: boolean): string[] {
  const undeclared = listMissingCases(measured, declared);
  return [
    ...describeCoverageGaps(declared, measured, { ignoreDefaults }),
    ...(undeclared.length > 0 ? [`the file lacks the cases ${formatList(undeclared)}`] : []),
    ...describeSharedCases(declared, measured, describeArms),
    ...describeSharedCases(declared, measured, describeUndeclaredCounts),
  ];
}

const matchesExperimentText = ({ root }: Review, { experimentTexts }: MeasuredExperiment): boolean =>
  hasSameSettings(experimentTexts, (path) => decodeText(readWorkingFile(root, path) ?? new Uint8Array()));

function compareWithFile(review: Review, measured: MeasuredExperiment, file: string): string[] {
  const { root } = review;
  const ignoreDefaults = matchesExperimentText(review, measured);
  // A plan does not record whether it was collected with --base, so it may match either reading of the file.
  const readings = [false, true].map((againstBase) =>
    loadDeclaredExperiment(root, file, { againstBase, choice: measured.choice }),
  );
  const getControlName = ({ cases }: Workload) => cases[0]!.arms[0]!.name;
  const valid = readings.flatMap((reading) => (reading instanceof UserError ? [] : reading));
  const sameControl = valid.filter((reading) => getControlName(reading) === getControlName(measured));
  // A file that names some of the control's outputs gives a plan that looks like one of all its outputs.
  const infersAllOutputs = valid.some(({ cases }) =>
    cases.some(({ tensors }) => tensors.some(({ pending }) => pending?.is_result)),
  );
  if (infersAllOutputs && !ignoreDefaults)
    return ["the file leaves its outputs to the control, and the packet's copy of it has other settings"];
  const [closest] = (sameControl.length > 0 ? sameControl : valid)
    .map((reading) => describeMismatches(reading, measured, ignoreDefaults))
    .sort((a, b) => a.length - b.length);
  return closest ?? [`the file does not load: ${(readings[0] as UserError).message}`];
}

/** What the packet omits of its file as this release reads it. checkCommittedExperiments allows another release's defaults. */
export function describeOmittedDefaults(review: Review, measured: MeasuredExperiment): string[] {
  const { file, choice } = measured;
  if (file === null || !matchesExperimentText(review, measured)) return [];
  const declared = loadDeclaredExperiment(review.root, file, { againstBase: true, choice });
  if (declared instanceof UserError) return [];
  const reported = new Set(describeCoverageGaps(declared, measured, { ignoreDefaults: true }));
  return describeCoverageGaps(declared, measured).filter((text) => !reported.has(text));
}

/** An experiment file that is not in the repository is reported only where the policy requires its packet. */
export function checkCommittedExperiments(review: Review): Problem[] {
  const { added, versions } = review;
  return added.flatMap((measured): Problem | [] => {
    const { packet, file, auxiliarySources } = measured;
    if (file === null || versions.getWorkingDigest(file) === null) return [];
    const editedCode = [...auxiliarySources]
      .filter(([path, digest]) => !isYamlFile(path) && path !== file && versions.getWorkingDigest(path) !== digest)
      .map(([path]) => `${path} has other contents`);
    const differences = [...compareWithFile(review, measured, file), ...editedCode];
    if (differences.length === 0) return [];
    const message = `the packet does not match the committed ${file}: ${formatDifferences(differences)}. Measure that file again.`;
    return { level: "refused", code: "experiment-differs", file: packet, message };
  });
}
