/** The graphs and audit records of a synthetic run: every output is the oracle's value, rounded to its dtype. */
import { sha256 } from "../../src/format/digest.ts";
import type { Build } from "../../src/format/schema/builds.ts";
import type { Graph, GraphNode } from "../../src/format/schema/graphs.ts";
import type { Case, InputSet, Oracle, Plan, PlannedArm, Tensor } from "../../src/format/schema/plan.ts";
import type { CaseAudit, Check, Derivation, OutputCheck, Trace } from "../../src/format/schema/validation.ts";
import { encodeBits, roundToDtype } from "../../src/numerics/dtypes.ts";
import { computeErrorOverBound, getSampledIndices, isRecomputable, toReal } from "../../src/numerics/elements.ts";
import { generateFixtureValues, isStressSet } from "../../src/numerics/fixtures.ts";
import { computeExpectedValues } from "../../src/numerics/oracles.ts";
import { isOutput } from "../../src/numerics/tensors.ts";
import { computeAppliedTolerance } from "../../src/numerics/tolerances.ts";

/** A chain of `count` launches of the build's function. */
export function createSyntheticGraph(
  benchmarkCase: Case,
  { launch }: PlannedArm,
  build: Build,
  count: number,
  calls: number,
): Graph {
  const { sha256: cubin_sha256, functions } = build.cubins[0]!;
  const createNode = (index: number): GraphNode => ({
    type: "kernel",
    function: 0,
    grid: launch?.grid ?? [index + 1, 1, 1],
    block: launch?.block ?? [256, 1, 1],
    cluster: launch?.cluster ?? [1, 1, 1],
    shared_bytes: launch?.shared_bytes ?? 0,
    attributes: launch?.cooperative ? { cooperative: 1 } : {},
    args:
      launch?.args.map((arg) =>
        "tensor" in arg
          ? `${arg.tensor}+${arg.offset_bytes}`
          : `=0x${encodeBits(Number.isInteger(arg.value) ? "int32" : "fp32", [arg.value])}`,
      ) ?? benchmarkCase.tensors.map(({ name }) => `${name}+0`),
  });
  return {
    calls,
    functions: [{ ...functions[0]!, max_threads: 1024, cubin_sha256 }],
    nodes: Array.from({ length: count }, (_, index) => createNode(index)),
    edges: Array.from({ length: count - 1 }, (_, from) => ({ from, to: from + 1, kind: "full" })),
    links: calls > 1 ? [{ from: count - 1, to: 0, kind: "full" }] : [],
    node_count: count * calls,
    edge_count: count * calls - 1,
  };
}

export function createSyntheticTrace({ calls, functions, nodes }: Graph, callNs: number): Trace {
  const { name, cubin_sha256 } = functions[0]!;
  const duration_ns = Math.round((0.9 * callNs) / nodes.length);
  return {
    outside_graph_count: 0,
    calls,
    kernels: nodes.map((_, node) => ({ node, name, cubin_sha256, runs: calls, duration_ns })),
  };
}

function computeSampledValues(oracle: Oracle, benchmarkCase: Case, output: Tensor, set: InputSet): number[] {
  const read = (tensor: Tensor, start: number, count: number) =>
    roundToDtype(tensor.dtype, generateFixtureValues(benchmarkCase, tensor, set, start, count));
  return getSampledIndices(output, set).map((index) =>
    oracle.kind === "builtin"
      ? computeExpectedValues(oracle, benchmarkCase, output, read, index, 1)[0]!
      : read(benchmarkCase.tensors[0]!, index, 1)[0]! / 3,
  );
}

function createOutputCheck(
  output: Tensor,
  set: InputSet,
  expected: number[],
  { tolerance, typical_scale: scale }: Derivation,
): OutputCheck {
  const { row_sum, row_l1 } = output.tolerance ?? {};
  const errors = roundToDtype(output.dtype, Float64Array.from(expected)).map((actual, i) =>
    computeErrorOverBound(actual, expected[i]!, tolerance, scale),
  );
  const error = Math.max(...errors);
  const worstIndex = errors.indexOf(error);
  const worst = {
    index: getSampledIndices(output, set)[worstIndex]!,
    bits: encodeBits(output.dtype, [expected[worstIndex]!]),
    expected: toReal(expected[worstIndex]!),
    scale,
    error,
  };
  const halveBound = (bound?: number) => bound && bound / 2;
  return {
    mismatch_count: 0,
    bits: encodeBits(output.dtype, expected),
    worst,
    row_sum: halveBound(row_sum),
    row_l1: halveBound(row_l1),
  };
}

/** The case's input sets, and the checks that each of its arms passes. */
export function createSyntheticChecks(
  plan: Plan,
  benchmarkCase: Case,
): { input_sets: CaseAudit["input_sets"]; checks: Check[] } {
  const oracle = benchmarkCase.oracle ?? plan.oracle;
  const isPredicate = oracle.kind === "predicate";
  const outputs = isPredicate ? [] : benchmarkCase.tensors.filter(isOutput);
  const input_sets: CaseAudit["input_sets"] = [];
  const checks = plan.protocol.inputs.map((set, input_set): Check => {
    const inputs = sha256(JSON.stringify([benchmarkCase.tensors, set])).slice(0, 16);
    const values = outputs.map((output) => computeSampledValues(oracle, benchmarkCase, output, set));
    const expected = isRecomputable(oracle, benchmarkCase)
      ? []
      : outputs.map(({ name }, i) => [name, values[i]!.map(toReal)]);
    const derivations = outputs.map((output, i): Derivation => {
      const typical_scale = Math.hypot(...values[i]!) / Math.sqrt(values[i]!.length);
      const measurement = { reference: "fp64", typical_scale, control_error: 0, control_nonfinite_count: 0 } as const;
      const timed = input_sets[0]?.derivations?.[output.name] ?? measurement;
      const subject = { benchmarkCase, oracle, output };
      return { ...measurement, tolerance: computeAppliedTolerance(subject, measurement, timed, isStressSet(set)) };
    });
    const mapOutputs = <T>(getValue: (index: number) => T) =>
      Object.fromEntries(outputs.map(({ name }, i) => [name, getValue(i)]));
    input_sets.push({
      inputs,
      expected: Object.fromEntries(expected),
      scales: mapOutputs((i) => values[i]!.map(() => derivations[i]!.typical_scale)),
      derivations: mapOutputs((i) => derivations[i]!),
    });
    return {
      phase: "before",
      input_set,
      inputs,
      guard_bytes_changed: 0,
      outputs: Object.fromEntries(
        outputs.map((output, i) => [output.name, createOutputCheck(output, set, values[i]!, derivations[i]!)]),
      ),
      predicate: isPredicate || undefined,
    };
  });
  if (benchmarkCase.timings.length > 0) checks.push({ ...checks[1]!, phase: "after" });
  return { input_sets, checks };
}
