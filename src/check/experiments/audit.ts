/** How much of its planned validation a case received. The control's behaviour decides that, so no plan shows it. */
import type { Records } from "../../format/records.ts";
import type { Case, Plan } from "../../format/schema/plan.ts";
import type { CaseAudit, InputSetAudit } from "../../format/schema/validation.ts";
import { isStressSet } from "../../numerics/fixtures.ts";
import { deriveBounds } from "../../numerics/tolerances.ts";

export interface AuditCoverage {
  /** `isOverflow`: the control has non-finite outputs on that set, whatever the oracle and the tolerance are. */
  skippedSets: { fixture: string; reason: string; isOverflow: boolean }[];
  /** By output: its derived tolerance over that of an exact control, outside the stress sets. */
  toleranceGrowth: Map<string, number>;
  untracedArms: string[];
  /** The arms that were not checked for reused results. */
  reuseUncheckedArms: string[];
}

function computeToleranceGrowth(plan: Plan, benchmarkCase: Case, { input_sets }: CaseAudit): Map<string, number> {
  const regularSets = input_sets.filter((_, index) => !isStressSet(plan.protocol.inputs[index]!));
  return new Map(
    benchmarkCase.tensors.map((output) => {
      const subject = { benchmarkCase, oracle: benchmarkCase.oracle ?? plan.oracle, output };
      const factors = regularSets
        .flatMap(({ derivations }) => derivations?.[output.name] ?? [])
        .flatMap((measurement) => {
          const derived = deriveBounds(subject, measurement);
          const floor = deriveBounds(subject, { ...measurement, control_error: 0, control_inexact_count: 0 });
          return (["rtol", "max_inexact_count"] as const).map((key) => (floor[key] ? derived[key]! / floor[key] : 1));
        });
      return [output.name, Math.max(1, ...factors)];
    }),
  );
}

const countNonfinite = ({ derivations = {} }: InputSetAudit): number =>
  Object.values(derivations).reduce((count, derivation) => count + derivation.control_nonfinite_count, 0);

function readCaseCoverage(plan: Plan, benchmarkCase: Case, audit: CaseAudit): AuditCoverage {
  const listArmsWithout = (check: "trace" | "reuse") =>
    audit.arms.filter((armAudit) => "unavailable" in (armAudit[check] ?? {})).map(({ arm }) => arm);
  return {
    skippedSets: audit.input_sets.flatMap((set, index) => {
      if (set.skipped === undefined) return [];
      const isOverflow = countNonfinite(set) > countNonfinite(audit.input_sets[0]!);
      return { fixture: plan.protocol.inputs[index]!.fixture, reason: set.skipped, isOverflow };
    }),
    toleranceGrowth: computeToleranceGrowth(plan, benchmarkCase, audit),
    untracedArms: listArmsWithout("trace"),
    reuseUncheckedArms: listArmsWithout("reuse"),
  };
}

/** By case. An import has no audit. */
export function readAuditCoverage({ plan, validation = [] }: Pick<Records, "plan" | "validation">) {
  const cases = new Map(plan.cases.map((benchmarkCase) => [benchmarkCase.name, benchmarkCase]));
  return new Map(validation.map((audit) => [audit.case, readCaseCoverage(plan, cases.get(audit.case)!, audit)]));
}
