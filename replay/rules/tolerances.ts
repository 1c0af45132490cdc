/** Derives each tolerance again from the control's recorded error, and decides again which stress sets count. */

import { FILES } from "../../src/format/constants.ts";
import type { InputSetAudit } from "../../src/format/schema/validation.ts";
import { isStressSet } from "../../src/numerics/fixtures.ts";
import { isOutput } from "../../src/numerics/tensors.ts";
import { computeAppliedTolerance, findSkipReason, type ToleranceSubject } from "../../src/numerics/tolerances.ts";
import { expectEqual, type Report } from "../findings.ts";
import type { CollectedExperiment, Rule } from "../packet.ts";
import { getAuditedCases, getOwnProperty } from "./audited.ts";

interface SetContext {
  label: string;
  isStress: boolean;
  audit: InputSetAudit;
  timedAudit: InputSetAudit;
}

/** Returns the reason that the output gives for skipping the set. */
function checkDerivation(subject: ToleranceSubject, context: SetContext, report: Report): string | undefined {
  const { name, tolerance } = subject.output;
  const { isStress, audit, timedAudit } = context;
  const label = `${context.label}, ${name}`;
  const [derivation, timed] = [audit, timedAudit].map(({ derivations = {} }) => getOwnProperty(derivations, name));
  if (!derivation || !timed) {
    // An explicit tolerance applies as it is to other sets, which are all that format 1 has.
    if (isStress || !tolerance || derivation || timed)
      report("audit-incomplete", FILES.validation, `${label}: the derivation of its tolerance is not recorded`);
    return undefined;
  }
  const expected = computeAppliedTolerance(subject, derivation, timed, isStress);
  const message = `${label}: the tolerance does not follow from the plan and the control's error`;
  expectEqual(report, ["oracle-mismatch", FILES.validation, message], expected, derivation.tolerance);
  return isStress ? findSkipReason(subject, derivation, timed) : undefined;
}

export const checkTolerances: Rule<CollectedExperiment> = (experiment, report) => {
  const { plan } = experiment;
  for (const { benchmarkCase, audit } of getAuditedCases(experiment)) {
    const oracle = benchmarkCase.oracle ?? plan.oracle;
    const outputs = oracle.kind === "predicate" ? [] : benchmarkCase.tensors.filter(isOutput);
    // checkAudits reports a wrong number of input sets.
    for (const [index, setAudit] of audit.input_sets.slice(0, plan.protocol.inputs.length).entries()) {
      const context = {
        label: `${benchmarkCase.name}, input set ${index}`,
        isStress: index > 0 && isStressSet(plan.protocol.inputs[index]!),
        audit: setAudit,
        timedAudit: audit.input_sets[0]!,
      };
      const reasons = outputs.map((output) => checkDerivation({ benchmarkCase, oracle, output }, context, report));
      // Replay cannot run a predicate.
      if (context.isStress && oracle.kind === "predicate") continue;
      const message = `${context.label}: skipped does not follow from the control's results`;
      expectEqual(report, ["audit-incomplete", FILES.validation, message], reasons.find(Boolean), setAudit.skipped);
    }
  }
};
