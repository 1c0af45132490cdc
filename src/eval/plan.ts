/** A problem, as Python inspected it, and its solutions → plan. */

import { join } from "node:path";
import type { BuiltExperiment } from "../build/built.ts";
import { buildPythonPlan, type PythonArm } from "../build/python-plan.ts";
import { getWorkingTree, readSources } from "../build/tree.ts";
import { readDefaultTimings, readProtocol } from "../experiment/protocol.ts";
import type { Case, Oracle, Tensor } from "../format/schema/plan.ts";
import { getExpectedBytes } from "../measure/validation/expected-values.ts";
import { getStorageBytes, getStrides, isInput, isOutput } from "../numerics/tensors.ts";
import { lowerTensor, type TensorDeclaration } from "../numerics/views.ts";
import { formatJson, writeAtomically } from "../support/run-directory.ts";
import { toFileName } from "./problem.ts";
import type { StagedProblem, StagedSolution } from "./staging.ts";

type TensorDescription = Required<Pick<TensorDeclaration, "name" | "dtype" | "shape" | "strides">> & {
  role: TensorDeclaration["role"] | "buffer";
};

/** As python/aba/_eval/layout.py defines it. Its other fields are passed back unchanged. */
export interface CaseLayout {
  inputs: TensorDescription[];
  outputs: TensorDescription[];
}

export interface ProblemLayout {
  /** One for each of the problem's cases. */
  layouts: CaseLayout[];
  has_unique_result: boolean;
  /** These two are absent in a dry run. The first is the most that one process needs for the reference. */
  reference_bytes?: number;
  memory_bytes?: number;
}

const CONTROL_ARM = "baseline";
/** Replaces the experiment file. */
const DESCRIPTION_FILE = "evaluation.json";
/** The benchmark's check has just kept the device busy. */
const WARMUP_MS = 50;
/** By priority: KernelBench draws most inputs from [0, 1). */
const STRESS_SETS = ["signs", "large_scale", "row_scales"] as const;
const USABLE_MEMORY_SHARE = 0.8;

function isContiguous({ shape, strides }: TensorDescription): boolean {
  const contiguousStrides = getStrides({ shape });
  return shape.every((size, axis) => size <= 1 || strides[axis] === contiguousStrides[axis]);
}

/** An output is contiguous in the arena, to which a solution's own tensor is copied. */
function listTensors({ inputs, outputs }: CaseLayout, source: string): Tensor[] {
  const declarations = [...inputs, ...outputs.filter(({ role }) => role === "out")].flatMap((description) => {
    const { name, role, dtype, shape, strides } = description;
    if (role === "buffer") return [];
    return { name, role, dtype, shape, ...(role !== "out" && !isContiguous(description) && { strides }) };
  });
  const fill = { kind: "function", source, function: "inputs" } as const;
  return declarations.flatMap(lowerTensor).map((tensor) => (isInput(tensor) ? { ...tensor, fill } : tensor));
}

function selectOracle({ settings }: StagedProblem, { has_unique_result }: ProblemLayout, source: string): Oracle {
  const userFunction = { source, framework: "torch" } as const;
  if (!has_unique_result) return { kind: "predicate", function: "check", ...userFunction };
  if (settings.baseline === "compiled")
    return { kind: "function", function: "reference", factory: true, ...userFunction };
  return { kind: "control" };
}

/** As many as fit on the device: each keeps its expected values there, and large problems have several GiB of them. */
function selectStressSets(
  cases: Pick<Case, "tensors">[],
  { reference_bytes = 0, memory_bytes = Infinity }: ProblemLayout,
  armCount: number,
) {
  const getLargestCaseBytes = (getBytes: (tensor: Tensor) => number) =>
    Math.max(...cases.map(({ tensors }) => tensors.reduce((bytes, tensor) => bytes + getBytes(tensor), 0)));
  const input_bytes = getLargestCaseBytes((tensor) => (isInput(tensor) ? getStorageBytes(tensor) : 0));
  const expected_bytes = getLargestCaseBytes((tensor) => (isOutput(tensor) ? getExpectedBytes(tensor) : 0));
  // The arena, two plain input sets, the result-reuse check's, and the buffer that stress sets share.
  const fixed_bytes =
    getLargestCaseBytes(getStorageBytes) + 4 * input_bytes + 2 * expected_bytes + armCount * reference_bytes;
  return STRESS_SETS.filter(
    (_, index) => fixed_bytes + (index + 1) * expected_bytes <= USABLE_MEMORY_SHARE * memory_bytes,
  );
}

/** The entries of the problem's file are those of `TrustedSession.get_function`. Each solution has a process of its own. */
export function buildEvaluationPlan(
  staged: StagedProblem,
  layout: ProblemLayout,
  solutions: StagedSolution[],
  arch: string,
): BuiltExperiment {
  const { problem, settings, root } = staged;
  const problemFiles = [...staged.files.keys()];
  const source = problemFiles[0]!;
  const description = { format: problem.format.name, problem: problem.id, ...settings };
  writeAtomically(join(root, DESCRIPTION_FILE), formatJson(description));
  const paths = [DESCRIPTION_FILE, ...problemFiles, ...solutions.map(({ path }) => path)];
  const sourceFiles = readSources(getWorkingTree(root), paths);

  const controlEntry = settings.baseline === "compiled" ? "compiled_reference" : "reference";
  const selectSources = (files: string[]) =>
    sourceFiles.map((file) => file.source).filter(({ file }) => files.includes(file));
  const arms: PythonArm[] = [
    { name: CONTROL_ARM, path: source, entry: controlEntry, factory: true, sources: selectSources(problemFiles) },
    ...solutions.map(
      ({ arm, path, entry }): PythonArm => ({
        name: arm,
        path,
        entry,
        factory: true,
        host: arm,
        sources: selectSources([path]),
      }),
    ),
  ];

  const cases = problem.cases.map(({ name, params, isTimed }, case_index) => ({
    name,
    params: { ...params, case_index },
    tensors: listTensors(layout.layouts[case_index]!, source),
    timings: isTimed ? readDefaultTimings({}) : [],
  }));
  const { threshold, timeout_s } = settings;
  const fixtures = settings.stress && problem.format.usesStressSets ? selectStressSets(cases, layout, arms.length) : [];
  return buildPythonPlan({
    name: toFileName(problem.id),
    file: DESCRIPTION_FILE,
    root,
    arch,
    arms,
    sourceFiles,
    oracle: selectOracle(staged, layout, source),
    protocol: readProtocol(
      { threshold, timeout_s, stress: false, fixtures, warmup_ms: WARMUP_MS },
      { hasPython: true, isTuned: false },
    ),
    cases,
  });
}
