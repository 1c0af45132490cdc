/** Validates the recorded output elements against FP64 values computed here, or else against the recorded ones. */

import { FILES } from "../../src/format/constants.ts";
import type { Case, Plan, Tensor } from "../../src/format/schema/plan.ts";
import type { OutputCheck } from "../../src/format/schema/validation.ts";
import { CODECS, decodeBits } from "../../src/numerics/dtypes.ts";
import {
  type Bounds,
  computeBound,
  computeErrorOverBound,
  fromReal,
  getMaxError,
  getSampledIndices,
  isRecomputable,
} from "../../src/numerics/elements.ts";
import type { BuiltinOracle } from "../../src/numerics/oracles.ts";
import { countElements, isOutput } from "../../src/numerics/tensors.ts";
import type { Code, Report } from "../findings.ts";
import { LIMITS } from "../limits.ts";
import type { CollectedExperiment, Rule } from "../packet.ts";
import { type AuditedCase, getAuditedCases, getOwnProperty } from "./audited.ts";
import { formatCheckLabel } from "./audits.ts";
import { createRecomputer, estimateRecomputeCost, findOracleMismatch } from "./recompute.ts";

/** The device ranks errors as float32. */
const FLOAT32_RANKING_ERROR = 1e-6;
/** Another machine's exp() may differ in its last bits. */
const EXP_ROUNDING_ERROR = 1e-13;
/** Relative to |expected| + scale: the device's FP64 oracle sums in another order. */
const SUMMATION_ERROR = 1e-9;

interface Element {
  expected: number;
  /** 0 in format 1. */
  scale: number;
}

/** Whether the error is at most `share` of the bound, plus rounding. */
function isWithin(actual: number, { expected, scale }: Element, tolerance: Bounds, share = 1): boolean {
  if (computeErrorOverBound(actual, expected, tolerance, scale) === 0) return true;
  if (!Number.isFinite(actual) || !Number.isFinite(expected)) return false;
  const rounding = (scale > 0 ? SUMMATION_ERROR : EXP_ROUNDING_ERROR) * (Math.abs(expected) + scale);
  const bound = computeBound(expected, tolerance, scale) * (share * (1 + FLOAT32_RANKING_ERROR) + 2 ** -126);
  return Math.abs(actual - expected) <= bound + rounding;
}

const ROUNDING_TOLERANCE = { atol: Number.MIN_VALUE, rtol: 0, accepts_nan: true };

type ReportMismatch = (code: Code, message: string, expected: unknown, actual: unknown) => void;

interface Expectation {
  output: Tensor;
  tolerance: Bounds;
  sampled: number[];
  /** For each of `sampled`. */
  scales: number[];
  /** By index. Each arm's worst element is added, so arms with the same worst index must expect the same value. */
  expected: Map<number, number>;
}

function checkWorstElement(
  { output, tolerance, expected }: Expectation,
  { worst }: OutputCheck,
  reportMismatch: ReportMismatch,
): void {
  const label = `the worst element, ${worst.index},`;
  const actual = decodeBits(output.dtype, worst.bits)[0]!;
  const recorded = fromReal(worst.expected);
  if (!expected.has(worst.index)) expected.set(worst.index, recorded);
  const value = expected.get(worst.index)!;
  const element = { expected: value, scale: worst.scale ?? 0 };
  const error = computeErrorOverBound(actual, recorded, tolerance, element.scale);
  if (!isWithin(actual, element, tolerance, getMaxError(tolerance)))
    reportMismatch("output-wrong", `${label} is beyond its bound`, value, actual);
  else if (worst.error > getMaxError(tolerance))
    reportMismatch(
      "output-wrong",
      `${label} has an error over its bound`,
      `at most ${getMaxError(tolerance)}`,
      worst.error,
    );
  else if (!isWithin(recorded, element, ROUNDING_TOLERANCE))
    reportMismatch("oracle-mismatch", `${label} has an incorrect worst.expected`, value, recorded);
  else if (!(Math.abs(error - worst.error) <= FLOAT32_RANKING_ERROR * worst.error + 2 ** -126)) {
    reportMismatch(
      "oracle-mismatch",
      `${label} has a worst.error that differs from the error of its bits`,
      error,
      worst.error,
    );
  }
}

function checkInexactCount({ tolerance }: Expectation, { inexact_count }: OutputCheck, reportMismatch: ReportMismatch) {
  const bound = tolerance.max_inexact_count;
  if (bound === undefined) return;
  if (inexact_count === undefined)
    reportMismatch("audit-incomplete", "inexact_count has a bound, but is not recorded", "a number", inexact_count);
  else if (inexact_count > bound)
    reportMismatch("output-wrong", "too many elements are one step off", `at most ${bound}`, inexact_count);
}

function checkRowErrors({ output }: Expectation, check: OutputCheck, reportMismatch: ReportMismatch): void {
  for (const field of ["row_sum", "row_l1"] as const) {
    const bound = output.tolerance?.[field];
    if (bound === undefined) continue;
    const error = check[field];
    if (error === undefined)
      reportMismatch("audit-incomplete", `${field} has a tolerance, but is not recorded`, "a number", error);
    else if (error > bound) reportMismatch("output-wrong", `a row's ${field} error is beyond its bound`, bound, error);
  }
}

function checkOutput(expectation: Expectation, check: OutputCheck, reportMismatch: ReportMismatch): void {
  const { output, tolerance, sampled, scales, expected } = expectation;
  const { bits, worst, mismatch_count } = check;
  const digits = 2 * CODECS[output.dtype].bytes;
  if (bits.length !== digits * sampled.length || worst.bits.length !== digits) {
    const actualCounts = `${bits.length / digits} and ${worst.bits.length / digits}`;
    reportMismatch(
      "audit-incomplete",
      "the number of sampled and of worst elements",
      `${sampled.length} and 1`,
      actualCounts,
    );
    return;
  }
  const maxCount = tolerance.outliers?.max_count ?? 0;
  if (mismatch_count > maxCount)
    reportMismatch("output-wrong", "mismatch_count reports elements beyond their bound", maxCount, mismatch_count);
  if (worst.index < countElements(output)) checkWorstElement(expectation, check, reportMismatch);
  else reportMismatch("oracle-mismatch", "worst.index is out of range", `below ${countElements(output)}`, worst.index);
  checkRowErrors(expectation, check, reportMismatch);
  checkInexactCount(expectation, check, reportMismatch);

  const values = decodeBits(output.dtype, bits);
  const getSampledBits = (position: number) => bits.slice(position * digits, (position + 1) * digits);
  for (let position = 0; position < sampled.length; position++) {
    const index = sampled[position]!;
    const actual = values[position]!;
    const value = expected.get(index)!;
    const element = { expected: value, scale: scales[position] ?? 0 };
    if (isWithin(actual, element, tolerance, Math.min(worst.error, getMaxError(tolerance)))) {
      if (index === worst.index && getSampledBits(position) !== worst.bits)
        reportMismatch(
          "oracle-mismatch",
          `element ${index} differs between bits and worst.bits`,
          getSampledBits(position),
          worst.bits,
        );
    } else if (isWithin(actual, element, tolerance, getMaxError(tolerance))) {
      const error = computeErrorOverBound(actual, value, tolerance, element.scale);
      reportMismatch(
        "oracle-mismatch",
        `element ${index} has a larger error than worst.error`,
        `at most ${worst.error}`,
        error,
      );
    } else reportMismatch("output-wrong", `element ${index} is beyond its bound`, value, actual);
  }
}

function findRecomputableOracle(plan: Plan, benchmarkCase: Case): BuiltinOracle | undefined {
  const oracle = benchmarkCase.oracle ?? plan.oracle;
  return oracle.kind === "builtin" && isRecomputable(oracle, benchmarkCase) ? oracle : undefined;
}

function checkTensor(plan: Plan, { benchmarkCase, audit, arms }: AuditedCase, output: Tensor, report: Report): void {
  const oracle = findRecomputableOracle(plan, benchmarkCase);
  const recompute = oracle && createRecomputer(oracle, benchmarkCase, output);
  for (const [index, set] of plan.protocol.inputs.entries()) {
    const outputChecks = arms.flatMap((arm) =>
      arm.audit.checks.flatMap((check) => {
        const result = check.input_set === index && getOwnProperty(check.outputs, output.name);
        return result ? [{ label: formatCheckLabel(arm, check), result }] : [];
      }),
    );
    const sampled = getSampledIndices(output, set);
    const recorded = getOwnProperty(audit.input_sets[index]?.expected ?? {}, output.name);
    // checkAudits reports absent values as audit-incomplete.
    if (outputChecks.length === 0 || (!oracle && recorded?.length !== sampled.length)) continue;

    const worst = outputChecks
      .map(({ result }) => result.worst.index)
      .filter((worstIndex) => worstIndex < countElements(output));
    const expected = recompute
      ? recompute(set, sampled, worst)
      : new Map(sampled.map((elementIndex, position) => [elementIndex, fromReal(recorded![position]!)]));
    const { derivations = {}, scales: recordedScales = {} } = audit.input_sets[index] ?? {};
    const derivation = getOwnProperty(derivations, output.name);
    const scales = getOwnProperty(recordedScales, output.name) ?? [];
    if (derivation && scales.length !== sampled.length) {
      const message = `${benchmarkCase.name}, input set ${index}: the number of scales of ${output.name}`;
      report("audit-incomplete", FILES.validation, message, { expected: sampled.length, actual: scales.length });
      continue;
    }
    const tolerance = derivation?.tolerance ?? output.tolerance ?? { atol: 0, rtol: 0 };
    const expectation = { output, tolerance, sampled, scales, expected };
    for (const { label, result } of outputChecks) {
      checkOutput(expectation, result, (code, message, expected, actual) =>
        report(code, FILES.validation, `${label}, ${output.name}: ${message}`, { expected, actual }),
      );
    }
  }
}

function estimateTotalCost(plan: Plan, cases: AuditedCase[]): number {
  let cost = 0;
  for (const { benchmarkCase, arms } of cases) {
    const oracle = findRecomputableOracle(plan, benchmarkCase);
    for (const output of oracle ? benchmarkCase.tensors.filter(isOutput) : []) {
      cost += plan.protocol.inputs.length * estimateRecomputeCost(oracle!, benchmarkCase, output, arms.length);
    }
  }
  return cost;
}

export const checkOutputs: Rule<CollectedExperiment> = (experiment, report) => {
  const { plan } = experiment;
  const cases = getAuditedCases(experiment).filter(({ arms }) => arms.length > 0);
  const cost = estimateTotalCost(plan, cases);
  if (cost > LIMITS.oracle_reads) {
    const values = { expected: `at most ${LIMITS.oracle_reads}`, actual: cost };
    report("limit-exceeded", FILES.plan, "its oracle reads too many input elements to be computed again", values);
    return;
  }
  for (const auditedCase of cases) {
    const oracle = findRecomputableOracle(plan, auditedCase.benchmarkCase);
    const requirement = oracle && findOracleMismatch(oracle, auditedCase.benchmarkCase);
    if (requirement)
      report(
        "oracle-mismatch",
        FILES.plan,
        `${auditedCase.benchmarkCase.name}: ${oracle.name} requires that ${requirement}`,
      );
    else
      for (const output of auditedCase.benchmarkCase.tensors.filter(isOutput))
        checkTensor(plan, auditedCase, output, report);
  }
};
