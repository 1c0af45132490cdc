/** Bounds the tolerances that a packet was validated with. */

import type { Tensor } from "../format/schema/plan.ts";
import { getDefaultTolerance } from "../numerics/tolerances.ts";
import { createAcceptableProblem } from "./acceptance.ts";
import { describeCases, formatDifferences } from "./experiments/differences.ts";
import type { TrustedExperiments } from "./experiments/trusted.ts";
import type { MeasuredExperiment, WorkloadCase } from "./experiments/workload.ts";
import type { Policy } from "./policy.ts";
import type { Problem } from "./problems.ts";

const BOUNDS = ["atol", "rtol"] as const;
type Bounds = Record<(typeof BOUNDS)[number], number>;

/** Ten times an 8-bit format's default would accept any value. */
const MAX_RTOL = 0.25;

/** The loosest tolerance that the policy allows for `tensor` in format 1, which derives none. */
function getToleranceLimit({ dtype }: Tensor, { max_tolerance_factor: factor }: Policy): Bounds {
  const { atol, rtol } = getDefaultTolerance(dtype);
  const scaleBound = (bound: number) => Number((bound * factor).toPrecision(12));
  return { atol: scaleBound(atol), rtol: Math.min(scaleBound(rtol), MAX_RTOL) };
}

/** The tensors of the merged versions of the experiment's files, with the source files of the arms that they apply to. */
function listTrustedTolerances({ file, experimentTexts }: MeasuredExperiment, trusted: TrustedExperiments) {
  return [...new Set(file ? [file, ...experimentTexts.keys()] : [])]
    .flatMap((path) => [true, false].flatMap((againstBase) => trusted.loadFile(path, { againstBase })?.cases ?? []))
    .map(({ tensors, arms }) => ({
      tensors,
      paths: new Set(arms.filter(({ role }) => role !== "reference").map(({ subject }) => subject.path)),
    }));
}

/** A tolerance above the limit is allowed when the maintainers have merged an experiment file that has it for that code. */
export function checkTolerances(measured: MeasuredExperiment, policy: Policy, trusted: TrustedExperiments): Problem[] {
  let trustedCases: ReturnType<typeof listTrustedTolerances> | undefined;
  const isTrusted = ({ arms }: WorkloadCase, { name, dtype, tolerance }: Tensor, bound: keyof Bounds): boolean => {
    trustedCases ??= listTrustedTolerances(measured, trusted);
    const hasTolerance = (tensor: Tensor) =>
      tensor.name === name &&
      (tensor.pending !== undefined || tensor.dtype === dtype) &&
      ((tensor.pending ?? tensor).tolerance?.[bound] ?? 0) >= tolerance![bound];
    const coversArms = (paths: Set<string>) =>
      paths.has(arms[0]!.subject.path) ||
      arms.every(({ role, subject }) => role !== "candidate" || paths.has(subject.path));
    return trustedCases.some(({ tensors, paths }) => coversArms(paths) && tensors.some(hasTolerance));
  };
  const describeTensor = (benchmarkCase: WorkloadCase, tensor: Tensor): string[] => {
    const { name, dtype, tolerance } = tensor;
    const multiple = measured.toleranceMultiples.get(benchmarkCase.name)?.get(name);
    if (multiple !== undefined && tolerance!.rtol <= MAX_RTOL) {
      const factor = policy.max_tolerance_factor;
      if (multiple <= factor || BOUNDS.every((bound) => isTrusted(benchmarkCase, tensor, bound))) return [];
      return [
        `tensors.${name}.tolerance is ${Number(multiple.toPrecision(3))} times the derived one, and the limit is ${factor}`,
      ];
    }
    const limit = getToleranceLimit(tensor, policy);
    return BOUNDS.filter(
      (bound) => tolerance && tolerance[bound] > limit[bound] && !isTrusted(benchmarkCase, tensor, bound),
    ).map(
      (bound) =>
        `tensors.${name}.tolerance.${bound} is ${tolerance![bound]}, and the limit for ${dtype} is ${limit[bound]}`,
    );
  };
  const excesses = describeCases(measured.cases, (item) =>
    item.tensors.flatMap((tensor) => describeTensor(item, tensor)),
  );
  if (excesses.length === 0) return [];
  const message = `${measured.name}: ${formatDifferences(excesses)}. Tighten the tolerance and measure again.`;
  return [
    createAcceptableProblem({ code: "tolerance", file: measured.packet, message }, [measured.packetId, measured.name]),
  ];
}
