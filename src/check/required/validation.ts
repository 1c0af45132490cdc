/**
 * Derived tolerances and the stress sets that count follow from the control, the oracle and the explicit tolerances.
 * Where the author chose one of those, even a stricter one, the audit has to show that it weakened nothing.
 */
import { isDeepStrictEqual } from "node:util";
import { listInferredOutputs, resolvePlaceholders } from "../../experiment/inferred-outputs.ts";
import type { Tensor } from "../../format/schema/plan.ts";
import { formatDomain, getDomainBounds } from "../../numerics/domain.ts";
import { isContinuous } from "../../numerics/tolerances.ts";
import type { AuditCoverage } from "../experiments/audit.ts";
import { describeDifferences } from "../experiments/differences.ts";
import type { MeasuredExperiment, Workload, WorkloadCase } from "../experiments/workload.ts";
import type { Review } from "../review.ts";
import type { ArmPair, PairedCase } from "./arm-pairs.ts";

const formatFactor = (factor: number): number => Number(factor.toPrecision(3));

/** An author cannot make the merge base's control overflow. */
const describeSkippedSets = ({ skippedSets }: AuditCoverage, hasBaseControl: boolean): string[] =>
  skippedSets
    .filter(({ isOverflow }) => !(isOverflow && hasBaseControl))
    .map(({ fixture, reason }) => `the stress set ${fixture} is skipped, since ${reason}`);

/** The tensors that both cases have, as [expected, actual]. */
function pairTensors(expected: WorkloadCase, actual: WorkloadCase): [Tensor, Tensor][] {
  return resolvePlaceholders(expected.tensors, listInferredOutputs(actual.tensors)).flatMap((before) => {
    const after = actual.tensors.find(({ name }) => name === before.name);
    return after ? [[before, after]] : [];
  });
}

/** The differences in the oracle and in the explicit tolerances, whether stricter or looser. */
export const describeValidationEdits = (expected: WorkloadCase, actual: WorkloadCase): string[] => [
  ...describeDifferences("oracle", expected.oracle, actual.oracle),
  ...pairTensors(expected, actual).flatMap(([before, after]) =>
    describeDifferences(`tensors.${before.name}.tolerance`, before.tolerance, after.tolerance),
  ),
];

/** A wider domain gives other timed inputs, and may make the control overflow. describeCoverageGaps reports a narrower one. */
export const describeWidenedDomains = (expected: WorkloadCase, actual: WorkloadCase): string[] =>
  pairTensors(expected, actual).flatMap(([before, after]) => {
    if (before.dtype !== after.dtype || isDeepStrictEqual(before.domain, after.domain)) return [];
    const [[low, high], [newLow, newHigh]] = [getDomainBounds(before), getDomainBounds(after)];
    if (newLow >= low && newHigh <= high) return [];
    const [from, to] = [before, after].map(({ domain }) => (domain ? formatDomain(domain) : "unset"));
    return `tensors.${before.name}.domain is widened from ${from} to ${to}, which changes the timed inputs`;
  });

const listInputFunctionFiles = ({ cases }: Workload): Set<string> =>
  new Set(
    cases.flatMap(({ tensors }) => tensors).flatMap(({ fill }) => (fill?.kind === "function" ? fill.source : [])),
  );

/** Even for an added case, such a function is imported into every process, where its imports shadow the control's. */
export const describeAddedInputFunctions = (expected: Workload, actual: Workload): string[] =>
  [...listInputFunctionFiles(actual).difference(listInputFunctionFiles(expected))].map(
    (path) => `the input function in ${path} is added, and runs in the control's process`,
  );

/** What a packet's own oracle or tolerances lose against `baseCase`. `editedCode`: the oracle's files that the change edits. */
export function describeWeakenedAudit(
  { auditCoverage, toleranceMultiples }: MeasuredExperiment,
  baseCase: WorkloadCase,
  measuredCase: WorkloadCase,
  editedCode: string[],
): string[] {
  const [edit] = [
    ...describeValidationEdits(baseCase, measuredCase),
    ...editedCode.map((path) => `${path}, which the oracle runs, is edited`),
  ];
  const coverage = auditCoverage.get(measuredCase.name);
  if (edit === undefined || !coverage) return [];
  const hasNewOracle = editedCode.length > 0 || !isDeepStrictEqual(baseCase.oracle, measuredCase.oracle);
  const describeTolerance = ([before, after]: [Tensor, Tensor]) => {
    const { name, tolerance } = after;
    // describeCoverageGaps compares explicit bounds, and takes a derived tolerance for its dtype's default.
    if (before.tolerance) return tolerance ? [] : `the derived tolerance of ${name} may be looser`;
    if (tolerance && !isContinuous(after) && tolerance.atol + tolerance.rtol > 0)
      return `any number of elements of ${name} may be inexact`;
    const growth = hasNewOracle ? coverage.toleranceGrowth.get(name)! : 1;
    const multiple = tolerance ? (toleranceMultiples.get(measuredCase.name)?.get(name) ?? Number.POSITIVE_INFINITY) : 1;
    const factor = growth * multiple;
    return factor <= 1 ? [] : `the tolerance of ${name} is up to ${formatFactor(factor)} times the base experiment's`;
  };
  return [
    ...describeSkippedSets(coverage, true),
    ...pairTensors(baseCase, measuredCase).flatMap(describeTolerance),
  ].map((text) => `${edit}, and ${text}`);
}

/** The checks that a kernel's first experiment did not receive. */
export function describeAuditGaps({ policy }: Review, pair: ArmPair, { name, oracle, tensors }: PairedCase): string[] {
  const { experiment, candidateName, hasBaseControl } = pair;
  const coverage = experiment.auditCoverage.get(name);
  if (!coverage) return [];
  // Only the merge base's control, against its own promoted outputs, has an error that the author cannot choose.
  const isErrorTrusted = hasBaseControl && oracle.kind === "control";
  const describeTolerance = (tensor: Tensor) => {
    const multiple = experiment.toleranceMultiples.get(name)?.get(tensor.name) ?? 1;
    const growth = coverage.toleranceGrowth.get(tensor.name)!;
    // checkTolerances reports an explicit tolerance that is too loose by itself.
    if (isErrorTrusted || growth === 1 || growth * multiple <= policy.max_tolerance_factor) return [];
    return `the control's error makes the tolerance of ${tensor.name} ${formatFactor(growth * multiple)} times its floor, and the limit is ${policy.max_tolerance_factor}`;
  };
  return [
    ...describeSkippedSets(coverage, hasBaseControl),
    ...tensors.flatMap(describeTolerance),
    ...(coverage.reuseUncheckedArms.includes(candidateName)
      ? ["the inputs never change, so a result may be stored"]
      : []),
  ];
}

/** Any other field of a tensor, present or future, may restrict its values or exempt it from validation. */
const UNRESTRICTED_FIELDS = new Set(["name", "dtype", "shape", "strides", "view", "tolerance", "inferred"]);

function isUnrestricted(tensor: Tensor, field: string): boolean {
  if (field === "role") return ["in", "out", "inout"].includes(tensor.role);
  if (field === "fill") return isDeepStrictEqual(tensor.fill, { kind: "fixture" });
  if (field === "variable") return tensor.inferred === true;
  if (field === "discarded") return tensor.view?.shape.includes(0) ?? false;
  return UNRESTRICTED_FIELDS.has(field);
}

/** The first experiment of an edited kernel has the default inputs, and validates all that an arm writes. */
export const describeRestrictedTensors = ({ tensors }: PairedCase): string[] =>
  tensors.flatMap((tensor) =>
    Object.entries(tensor)
      .filter(([field]) => !isUnrestricted(tensor, field))
      .map(([field, value]) =>
        field === "discarded"
          ? `tensors.${tensor.name}.role is "clobbered"`
          : `tensors.${tensor.name}.${field} is ${JSON.stringify(value)}`,
      ),
  );
