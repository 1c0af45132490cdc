/** Describes how one workload differs from another, field by field. */

import { isDeepStrictEqual } from "node:util";
import { listInferredOutputs, resolvePlaceholders } from "../../experiment/inferred-outputs.ts";
import type { Protocol, Tensor } from "../../format/schema/plan.ts";
import { formatDomain, getDomainBounds } from "../../numerics/domain.ts";
import { addDefaultTolerance } from "../../numerics/tolerances.ts";
import { formatList } from "../problems.ts";
import { getFunctionName, isTimed, type Workload, type WorkloadArm, type WorkloadCase } from "./workload.ts";

export interface ComparisonOptions {
  /** Skips the fields that have defaults, for plans that different releases made from the same experiment files. */
  ignoreDefaults?: boolean;
  /** `expected` is from an earlier release, so it lacks later protocol fields and has another default for `cold`. */
  isUpgrade?: boolean;
}

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const formatValue = (value: unknown): string => JSON.stringify(value) ?? "unset";

/** One description for each differing field, whatever the fields are. */
export function describeDifferences(field: string, expected: unknown, actual: unknown): string[] {
  if (isRecord(expected) && isRecord(actual)) {
    return [...new Set([...Object.keys(expected), ...Object.keys(actual)])].flatMap((key) =>
      describeDifferences(field ? `${field}.${key}` : key, expected[key], actual[key]),
    );
  }
  return isDeepStrictEqual(expected, actual)
    ? []
    : [`${field} is ${formatValue(actual)} instead of ${formatValue(expected)}`];
}

/** Describes each case, and merges the descriptions that several cases share. */
export function describeCases<T extends { name: string }>(cases: T[], describe: (item: T) => string[]): string[] {
  const occurrences = cases.flatMap((item) => describe(item).map((text) => ({ text, name: item.name })));
  return [...Map.groupBy(occurrences, ({ text }) => text)].map(
    ([text, group]) => `${text} (${formatList([...new Set(group.map(({ name }) => name))], 3)})`,
  );
}

/** Calls `describe` for each case that both workloads have. */
export function describeSharedCases(
  expected: Workload,
  actual: Workload,
  describe: (expectedCase: WorkloadCase, actualCase: WorkloadCase) => string[],
): string[] {
  const actualCases = new Map(actual.cases.map((benchmarkCase) => [benchmarkCase.name, benchmarkCase]));
  const shared = expected.cases.filter(({ name }) => actualCases.has(name));
  return describeCases(shared, (expectedCase) => describe(expectedCase, actualCases.get(expectedCase.name)!));
}

export const listMissingCases = (expected: Workload, actual: Workload): string[] => [
  ...new Set(expected.cases.map(({ name }) => name)).difference(new Set(actual.cases.map(({ name }) => name))),
];

/** How an arm is built and called. The revision and the process are left out: they differ between any two revisions. */
export function getArmSettings({ subject, options, launch }: WorkloadArm) {
  const { revision, host, sources, ...buildSettings } = subject;
  return { ...buildSettings, options: options ?? {}, launch };
}

/** The `host` of the experiment file, without the label that the loader gives to each revision of a module. */
export const getDeclaredHost = ({ subject: { host, revision } }: WorkloadArm): string | undefined =>
  revision !== null && host === `revision-${revision.slice(0, 12)}` ? undefined : host;

/** For two arms in the same role. A `host` label could put two revisions into one process, where they share modules. */
export const getArmSettingsWithHost = (arm: WorkloadArm) => ({ ...getArmSettings(arm), host: getDeclaredHost(arm) });

/** The settings that select the code, without those that launch it. */
export function getBuildSettings(arm: WorkloadArm) {
  const { options, launch, ...settings } = getArmSettings(arm);
  return { ...settings, entry: getFunctionName(arm.subject) };
}

/** `actual` with each bound that it tightens or adds reset to `expected`'s, so that only a looser bound differs. */
function ignoreTighterTolerance(expected: Tensor, actual: Tensor): Tensor {
  if (!expected.tolerance || !actual.tolerance) return actual;
  const actualBounds: Record<string, unknown> = actual.tolerance;
  const bounds = Object.entries(expected.tolerance).map(([key, bound]) => [
    key,
    typeof actualBounds[key] === "number" && actualBounds[key] <= bound ? bound : actualBounds[key],
  ]);
  return { ...actual, tolerance: Object.fromEntries(bounds) };
}

function describeNarrowedDomain(expected: Tensor, actual: Tensor): string[] {
  if (expected.dtype !== actual.dtype) return [];
  const [before, after] = [getDomainBounds(expected), getDomainBounds(actual)];
  if (after[0] <= before[0] && after[1] >= before[1]) return [];
  const [from, to] = [expected, actual].map(({ domain }) => (domain ? formatDomain(domain) : "unset"));
  return [`tensors.${expected.name}.domain is narrowed from ${from} to ${to}`];
}

/** An inferred bound on a variable output's shape depends on the run's seeds, and limits no arm that is correct. */
function omitInference({ inferred, ...tensor }: Tensor): Tensor {
  if (!inferred || !tensor.variable) return tensor;
  return { ...tensor, shape: [], view: { dtype: tensor.view!.dtype, shape: [], strides: [] } };
}

function describeTensors(declared: Tensor[], measured: Tensor[], { ignoreDefaults }: ComparisonOptions): string[] {
  // Where a file leaves a shape to the control, a packet supplies it. The rest is compared as usual.
  const expected = resolvePlaceholders(declared, listInferredOutputs(measured)).map(omitInference);
  const actual = measured.map(omitInference);
  const selectFields = (tensor?: Tensor) =>
    tensor && ignoreDefaults ? { ...tensor, tolerance: undefined, fill: undefined } : tensor;
  // A kernel's workspace is part of its implementation, not of the problem.
  const names = new Set([...expected, ...actual].filter(({ role }) => role !== "scratch").map(({ name }) => name));
  return [...names].flatMap((name) => {
    const [before, after] = [expected, actual].map((tensors) =>
      tensors.map(addDefaultTolerance).find((tensor) => tensor.name === name),
    );
    const compared = before && after ? { ...ignoreTighterTolerance(before, after), domain: before.domain } : after;
    return [
      ...describeDifferences(`tensors.${name}`, selectFields(before), selectFields(compared)),
      ...(before && after ? describeNarrowedDomain(before, after) : []),
    ];
  });
}

function describeTimings(expected: WorkloadCase, actual: WorkloadCase, options: ComparisonOptions): string[] {
  if (!isTimed(expected)) return [];
  if (!isTimed(actual)) return ["the case is not timed"];
  const formatTimings = ({ timings }: WorkloadCase) =>
    new Set(timings.map(({ method, cache }) => `${method} ${cache}`));
  const missing = options.ignoreDefaults ? [] : [...formatTimings(expected).difference(formatTimings(actual))];
  return [
    ...missing.map((timing) => `the timing ${timing} is missing`),
    ...describeDifferences("calls", expected.calls, actual.calls),
    ...describeDifferences("replays", expected.replays, actual.replays),
  ];
}

/** The numerators of TFLOP/s and GB/s. */
export const WORK_COUNT_FIELDS = ["flops", "bytes"] as const;

/** A larger count for the same case reports a higher throughput for the same time. */
const describeIncreasedCounts = (expected: WorkloadCase, actual: WorkloadCase): string[] =>
  WORK_COUNT_FIELDS.filter((field) => (actual[field] ?? 0) > (expected[field] ?? Number.POSITIVE_INFINITY)).flatMap(
    (field) => describeDifferences(field, expected[field], actual[field]),
  );

function describeCase(expected: WorkloadCase, actual: WorkloadCase, options: ComparisonOptions): string[] {
  const isOracleStronger = expected.oracle.kind === "control" && actual.oracle.kind === "builtin";
  return [
    ...Object.keys(expected.params).flatMap((key) =>
      describeDifferences(`params.${key}`, expected.params[key], actual.params[key]),
    ),
    ...describeTensors(expected.tensors, actual.tensors, options),
    ...(isOracleStronger ? [] : describeDifferences("oracle", expected.oracle, actual.oracle)),
    ...describeTimings(expected, actual, options),
    ...describeIncreasedCounts(expected, actual),
  ];
}

function describeValidation(expected: Protocol, actual: Protocol): string[] {
  const getFixtures = ({ inputs }: Protocol) => new Set(inputs.map(({ fixture }) => fixture));
  const missingFixtures = getFixtures(expected).difference(getFixtures(actual));
  // Format 1 timed `random`, which `normal` has replaced.
  if (expected.inputs[0]?.fixture === "random" && actual.inputs[0]?.fixture === "normal")
    missingFixtures.delete("random");
  const hasFewerReplays = (actual.soak_replays ?? 0) < (expected.soak_replays ?? 0);
  return [
    ...[...missingFixtures].map((name) => `the fixture ${name} is missing`),
    ...(expected.sanitize ? describeDifferences("protocol.sanitize", true, actual.sanitize) : []),
    ...(hasFewerReplays
      ? describeDifferences("protocol.soak_replays", expected.soak_replays, actual.soak_replays)
      : []),
  ];
}

/** A kernel can store the results for inputs that are known in advance. */
const describeFixedSeed = (expected: Protocol, actual: Protocol): string[] =>
  actual.seed === undefined || actual.seed === expected.seed
    ? []
    : [`the seed is fixed at ${actual.seed} instead of ${expected.seed ?? "drawn for each run"}`];

/** Fields that describeValidation, describeFixedSeed or the policy covers, or that only change the width of an interval. */
const UNCOMPARED_PROTOCOL_FIELDS = new Set([
  ...["inputs", "seed", "sanitize", "soak_replays", "threshold", "drift_limit"],
  ...["blocks", "samples", "stopping", "budget_s", "timeout_s", "profile"],
]);

/** Any other field, present or future, changes what a time means. Only more warm-up is allowed. */
function describeConditions(expected: Workload, actual: Workload, { isUpgrade }: ComparisonOptions): string[] {
  const [before, after] = [expected.protocol, actual.protocol];
  const hasColdTiming = expected.cases.some(({ timings }) => timings.some(({ cache }) => cache === "cold"));
  const isCompared = (field: string) => {
    if (field === "cold") return hasColdTiming && !isUpgrade;
    if (field === "warmup_ms") return after.warmup_ms < before.warmup_ms;
    if (field === "warm_each_arm") return before.warm_each_arm === true;
    return !UNCOMPARED_PROTOCOL_FIELDS.has(field) && (!isUpgrade || field in before || field === "power_mode");
  };
  // Format 1 has no power_mode, and measured in bursts.
  const selectFields = (protocol: Protocol) =>
    Object.fromEntries(Object.entries({ power_mode: "burst", ...protocol }).filter(([field]) => isCompared(field)));
  return describeDifferences("protocol", selectFields(before), selectFields(after));
}

/** Each way in which `actual` tests less than `expected`, or something else. Additions and tighter bounds are allowed. */
export function describeCoverageGaps(expected: Workload, actual: Workload, options: ComparisonOptions = {}): string[] {
  const missing = listMissingCases(expected, actual);
  return [
    ...(missing.length > 0
      ? [`${missing.length} of ${expected.cases.length} cases are missing: ${formatList(missing)}`]
      : []),
    ...describeSharedCases(expected, actual, (before, after) => describeCase(before, after, options)),
    ...describeFixedSeed(expected.protocol, actual.protocol),
    ...(options.ignoreDefaults
      ? []
      : [...describeValidation(expected.protocol, actual.protocol), ...describeConditions(expected, actual, options)]),
  ];
}

const MAX_DIFFERENCES = 20;

export const formatDifferences = (differences: string[]): string => formatList(differences, MAX_DIFFERENCES, "; ");
