/** Every measured arm went through the whole audit, on the inputs that all arms share, and passed it. */

import { AFTER_TIMING_SET, FILES } from "../../src/format/constants.ts";
import type { Plan } from "../../src/format/schema/plan.ts";
import type { Check } from "../../src/format/schema/validation.ts";
import { getSampledIndices, isRecomputable } from "../../src/numerics/elements.ts";
import { isOutput } from "../../src/numerics/tensors.ts";
import { expectEqual, type Report } from "../findings.ts";
import type { CollectedExperiment, Rule } from "../packet.ts";
import { type AuditedArm, type AuditedCase, getAuditedCases } from "./audited.ts";

const expectComplete = (report: Report, field: string, expected: unknown, actual: unknown): boolean =>
  expectEqual(report, ["audit-incomplete", FILES.validation, field], expected, actual);

export const formatCheckLabel = (arm: AuditedArm, { phase, input_set }: Check): string =>
  `${arm.label}, input set ${input_set} ${phase} timing`;

function checkInputSets(plan: Plan, { benchmarkCase, result, audit }: AuditedCase, report: Report): void {
  const measured = result.arms.filter(({ status }) => status === "measured").map((entry) => entry.arm);
  const audited = audit.arms.map((entry) => entry.arm);
  expectComplete(report, `${benchmarkCase.name}: the audited arms differ from the measured arms`, measured, audited);
  const sets = measured.length > 0 ? plan.protocol.inputs : [];
  if (!expectComplete(report, `${benchmarkCase.name}: the number of input sets`, sets.length, audit.input_sets.length))
    return;

  const oracle = benchmarkCase.oracle ?? plan.oracle;
  const recorded =
    oracle.kind === "predicate" || isRecomputable(oracle, benchmarkCase) ? [] : benchmarkCase.tensors.filter(isOutput);
  for (const [index, set] of sets.entries()) {
    const { skipped } = audit.input_sets[index]!;
    const expected = Object.fromEntries(
      (skipped === undefined ? recorded : []).map((tensor) => [tensor.name, getSampledIndices(tensor, set).length]),
    );
    const actual = Object.entries(audit.input_sets[index]!.expected).map(([name, values]) => [name, values.length]);
    expectComplete(
      report,
      `${benchmarkCase.name}, input set ${index}: the number of expected values of each output`,
      expected,
      Object.fromEntries(actual),
    );
  }
}

function checkValidations(
  plan: Plan,
  { benchmarkCase, result, audit }: AuditedCase,
  arm: AuditedArm,
  report: Report,
): void {
  const actual = arm.audit.checks.map(({ phase, input_set }) => `${phase} ${input_set}`);
  const expected = plan.protocol.inputs.flatMap((_, index) =>
    audit.input_sets[index]?.skipped === undefined ? [`before ${index}`] : [],
  );
  if (result.batches.some(({ timed_as }) => timed_as !== null))
    expected.push(`after ${plan.format === 1 ? 0 : AFTER_TIMING_SET}`);
  expectComplete(report, `${arm.label}: the checks, by phase and input set`, arm.isReference ? [] : expected, actual);

  const byPredicate = plan.oracle.kind === "predicate";
  const outputs = byPredicate
    ? []
    : benchmarkCase.tensors
        .filter(isOutput)
        .map(({ name }) => name)
        .sort();
  for (const check of arm.audit.checks) {
    const label = formatCheckLabel(arm, check);
    expectComplete(report, `${label}: the validated outputs`, outputs, Object.keys(check.outputs).sort());
    expectComplete(report, `${label}: whether predicate is recorded`, byPredicate, check.predicate !== undefined);
    const shared = audit.input_sets[check.input_set]?.inputs;
    const message = `${label}: the inputs checksum differs from that of the input set`;
    if (shared) expectEqual(report, ["inputs-mismatch", FILES.validation, message], shared, check.inputs);
    const reportFailure = (problem: string) =>
      report("audit-failed", FILES.validation, `${label} is measured, but ${problem}`);
    if (check.guard_bytes_changed > 0) reportFailure(`guard_bytes_changed is ${check.guard_bytes_changed}, expected 0`);
    if (check.predicate === false) reportFailure("predicate is false, expected true");
  }
}

function checkRepeatedCalls({ protocol, oracle }: Plan, arm: AuditedArm, report: Report): void {
  const { label, benchmarkCase, isReference } = arm;
  const { each_call, soak } = arm.audit;
  const expectPassed = (field: string, expected: number, actual: number) =>
    expectEqual(report, ["audit-failed", FILES.validation, `${label}: ${field}`], expected, actual);

  expectComplete(report, `${label}: whether each_call is recorded`, !isReference, each_call !== null);
  if (each_call) expectPassed("each_call.passed differs from each_call.calls", each_call.calls, each_call.passed);

  // A soak validates on the device, where a predicate cannot run.
  const soaked = !isReference && benchmarkCase.timings.length > 0 && oracle.kind !== "predicate";
  expectComplete(report, `${label}: soak.replays`, soaked ? protocol.soak_replays : undefined, soak?.replays);
  if (soak) expectPassed("soak.passed differs from soak.replays", soak.replays, soak.passed);
  if (soak?.negative_control_mismatch_count === 0) {
    const message = `${label}: soak.negative_control_mismatch_count shows that the soak cannot detect a wrong output`;
    report("audit-failed", FILES.validation, message, { expected: "at least 1", actual: 0 });
  }
}

export const checkAudits: Rule<CollectedExperiment> = (experiment, report) => {
  const { plan, validation } = experiment;
  const [planned, audited] = [plan.cases.map(({ name }) => name), validation.map((audit) => audit.case)];
  expectComplete(report, "the audited cases differ from plan.cases", planned, audited);
  for (const auditedCase of getAuditedCases(experiment)) {
    checkInputSets(plan, auditedCase, report);
    for (const arm of auditedCase.arms) {
      checkValidations(plan, auditedCase, arm, report);
      checkRepeatedCalls(plan, arm, report);
    }
  }
};
