/** Every timed arm went through the check for reused results, and passed it. */
import { describeReuse, evaluateReuse } from "../../src/analysis/reuse.ts";
import { FILES } from "../../src/format/constants.ts";
import { expectEqual } from "../findings.ts";
import type { CollectedExperiment, Rule } from "../packet.ts";
import { getAuditedCases } from "./audited.ts";

export const checkReuse: Rule<CollectedExperiment> = (experiment, report) => {
  for (const { result, arms } of getAuditedCases(experiment)) {
    const isTimed = result.batches.some(({ timed_as }) => timed_as !== null);
    for (const { label, isReference, audit } of arms) {
      const { reuse } = audit;
      const field = `${label}: whether reuse is recorded`;
      expectEqual(report, ["audit-incomplete", FILES.validation, field], isTimed && !isReference, reuse !== undefined);
      if (!reuse || "unavailable" in reuse) continue;
      const outcome = evaluateReuse(reuse);
      if (outcome === "passed") continue;
      report(
        outcome === "failed" ? "result-reuse" : "audit-incomplete",
        FILES.validation,
        `${label} is measured, but its reuse record has not passed: ${describeReuse(reuse)}`,
      );
    }
  }
};
