/** An arm's largest error, and the tolerance that applied to it. */
import type { Records } from "../../format/records.ts";
import type { Case, Oracle } from "../../format/schema/plan.ts";
import type { ArmAudit, CaseAudit, Derivation } from "../../format/schema/validation.ts";
import { decodeBits } from "../../numerics/dtypes.ts";
import { type Bounds, computeRelativeError, fromReal } from "../../numerics/elements.ts";
import { computeToleranceMultiple } from "../../numerics/tolerances.ts";

/** Of the element that comes nearest its bound, over all outputs and the input sets other than stress sets. */
export interface Accuracy {
  output: string;
  /** Its error over its bound. Over 1 only for one of the few outliers that a derived tolerance allows. */
  share: number;
  /** |actual − expected| / (|expected| + scale). Null in format 1, which has no scale. */
  error: number | null;
  /** As the author wrote it, or as it was derived for that input set. */
  tolerance: Bounds;
  is_derived: boolean;
  /** An explicit tolerance over the derived one. */
  multiple: number | null;
  reference: Derivation["reference"] | null;
}

/** By output, for those with an explicit tolerance and a derivation. */
function getToleranceMultiples(benchmarkCase: Case, oracle: Oracle, audit: CaseAudit): Map<string, number> {
  const derivations = new Map(Object.entries(audit.input_sets[0]?.derivations ?? {}));
  return new Map(
    benchmarkCase.tensors.flatMap((output) => {
      const timed = output.tolerance && derivations.get(output.name);
      return timed ? [[output.name, computeToleranceMultiple({ benchmarkCase, oracle, output }, timed)]] : [];
    }),
  );
}

/** By case and output. */
export function listToleranceMultiples({ plan, validation = [] }: Pick<Records, "plan" | "validation">) {
  const audits = new Map(validation.map((audit) => [audit.case, audit]));
  return new Map(
    plan.cases.flatMap((benchmarkCase) => {
      const { name, oracle = plan.oracle } = benchmarkCase;
      return audits.has(name) ? [[name, getToleranceMultiples(benchmarkCase, oracle, audits.get(name)!)] as const] : [];
    }),
  );
}

export function readAccuracy(
  benchmarkCase: Case,
  oracle: Oracle,
  audit: CaseAudit,
  { checks }: ArmAudit,
): Accuracy | null {
  const isStress = (set: number) =>
    Object.values(audit.input_sets[set]?.derivations ?? {}).some((entry) => "control_passed" in entry);
  const entries = checks
    .filter(({ input_set }) => !isStress(input_set))
    .flatMap(({ input_set, outputs }) =>
      Object.entries(outputs).map(([name, { worst }]) => ({ input_set, name, worst })),
    );
  if (entries.length === 0) return null;
  const { input_set, name, worst } = entries.reduce((a, b) => (b.worst.error > a.worst.error ? b : a));
  const output = benchmarkCase.tensors.find((tensor) => tensor.name === name);
  const derivation = audit.input_sets[input_set]?.derivations?.[name];
  const tolerance = output?.tolerance ?? derivation?.tolerance;
  if (!output || !tolerance) return null;
  const actual = decodeBits(output.dtype, worst.bits)[0]!;
  return {
    output: name,
    share: worst.error,
    error: worst.scale === undefined ? null : computeRelativeError(actual, fromReal(worst.expected), worst.scale),
    tolerance,
    is_derived: !output.tolerance,
    multiple: getToleranceMultiples(benchmarkCase, oracle, audit).get(name) ?? null,
    reference: derivation?.reference ?? null,
  };
}
