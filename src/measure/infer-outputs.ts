/** Runs the control once on each input set, before the plan is frozen, to find the outputs that the file omits. */

import type { BuiltExperiment } from "../build/built.ts";
import { type InferredOutput, listPendingOutputs, resolvePlaceholders } from "../experiment/inferred-outputs.ts";
import { MAX_RANK } from "../format/constants.ts";
import type { Case, Tensor } from "../format/schema/plan.ts";
import { createBindRequest, getBindingId, SINGLE_CALL_FOOTPRINT } from "../harness/binding.ts";
import type { Connect } from "../harness/channel.ts";
import { Fault } from "../harness/errors.ts";
import { HarnessPool, SETUP_TIMEOUT_S } from "../harness/pool.ts";
import { isOutput } from "../numerics/tensors.ts";
import { boundShape } from "../numerics/views.ts";
import { withTemporaryDirectory } from "../support/cleanup.ts";
import { EXIT, UserError } from "../support/errors.ts";
import { CaseData } from "./inputs/case-data.ts";
import { assertTensorLimits } from "./limits.ts";

const createInferenceError = ({ name }: Case, problem: string): UserError =>
  new UserError(`in case ${name}, the outputs cannot be inferred from the control: ${problem}.`, EXIT.failure);

/** `results` has the control's outputs for each input set. */
function mergeResults(benchmarkCase: Case, results: InferredOutput[][]): InferredOutput[] {
  const formatResult = (outputs: InferredOutput[]) =>
    outputs.map(({ name, dtype, shape }) => `${name} (${dtype}, ${shape.length} dimensions)`).join(", ") || "nothing";
  const [first, other] = new Set(results.map(formatResult));
  if (other)
    throw createInferenceError(benchmarkCase, `it returned ${first} on one input set, and ${other} on another`);
  return results[0]!.map((output, index) =>
    boundShape(
      output,
      results.map((outputs) => outputs[index]!.shape),
    ),
  );
}

function findProblem({ tensors, params }: Case, resolved: Tensor[], outputs: InferredOutput[]): string | undefined {
  if (listPendingOutputs({ tensors: resolved }).length > 0 || !resolved.some(isOutput))
    return "it returned no new tensor with any elements. Return the outputs, or declare those that it writes as out or inout";
  const names = [...resolved.map(({ name }) => name), ...Object.keys(params)];
  const duplicate = names.find((name, index) => names.indexOf(name) !== index);
  if (duplicate) return `an output would be named ${duplicate}, as a tensor or parameter is. Rename that one`;
  const oversized = resolved.find(({ name, shape }) => shape.length > MAX_RANK || name.length > 128);
  if (oversized) return `${oversized.name} has too many dimensions or too long a name. Reshape or declare it`;
  for (const { name, pending } of listPendingOutputs({ tensors })) {
    const actual = outputs.find((output) => output.name === name)?.dtype;
    const expected = pending!.dtype === "bytes" ? "uint8" : pending!.dtype;
    if (expected && expected !== actual)
      return `it returned ${actual} for ${name}, which is declared as ${pending!.dtype}`;
  }
  return undefined;
}

async function describeResults(pool: HarnessPool, built: BuiltExperiment, data: CaseData, pendingNames: string[]) {
  const plannedArm = data.benchmarkCase.arms[0]!;
  const artifact = built.artifacts.get(plannedArm.subject);
  if (!artifact) throw createInferenceError(data.benchmarkCase, built.builds.subjects[plannedArm.subject]!.reason!);
  const binding = { data, plannedArm, subject: built.plan.subjects[plannedArm.subject]!, artifact };
  for (const set of data.sets.keys()) await data.generateInputs(set);
  await pool.preloadCase(data);
  const client = await pool.getAnyClient();
  const layout = data.computeLayout(SINGLE_CALL_FOOTPRINT, 0);
  await client.sendRequests(
    [
      { command: "allocate_arena", bytes: layout.arena_bytes },
      layout.request,
      data.createResetRequest(0, { resetState: true }),
      createBindRequest(binding),
    ],
    SETUP_TIMEOUT_S,
  );
  const results: InferredOutput[][] = [];
  for (const set of data.sets.keys()) {
    try {
      await client.sendRequest(data.createResetRequest(set));
      const request = { command: "describe_outputs", binding: getBindingId(binding), names: pendingNames } as const;
      results.push((await client.sendRequest(request, SETUP_TIMEOUT_S)).outputs);
    } catch (error) {
      if (set === 0 || !(error instanceof Fault)) throw error;
      // The audit reports a control that fails on a later set.
      await pool.restart();
      return results;
    }
  }
  await client.sendRequest({ command: "unbind_arm", binding: getBindingId(binding) });
  await pool.releaseCase(data);
  return results;
}

async function inferCase(pool: HarnessPool, built: BuiltExperiment, benchmarkCase: Case, directory: string) {
  const placeholders = listPendingOutputs(benchmarkCase);
  if (placeholders.length === 0) return benchmarkCase.tensors;
  const tensors = benchmarkCase.tensors.filter(({ pending }) => !pending?.is_result);
  const pendingNames = listPendingOutputs({ tensors }).map(({ name }) => name);
  const { root, plan } = built;
  const data = new CaseData(
    { root, directory },
    { ...benchmarkCase, tensors },
    { kind: "control" },
    plan.protocol.inputs,
  );
  const results = await describeResults(pool, built, data, pendingNames).catch((error) => {
    throw error instanceof Fault ? createInferenceError(benchmarkCase, error.message) : error;
  });
  data.removeFiles();
  const outputs = mergeResults(benchmarkCase, results);
  const resolved = resolvePlaceholders(benchmarkCase.tensors, outputs);
  const problem = findProblem(benchmarkCase, resolved, outputs);
  if (problem) throw createInferenceError(benchmarkCase, problem);
  return resolved;
}

async function inferTensors(built: BuiltExperiment, connect: Connect): Promise<Tensor[][]> {
  const { cases, subjects, protocol } = built.plan;
  const tensorsByCase = new Map<Case, Tensor[]>();
  const getControl = ({ arms }: Case) => subjects[arms[0]!.subject]!;
  for (const group of Map.groupBy(cases, (benchmarkCase) => getControl(benchmarkCase).host).values()) {
    await using pool = new HarnessPool({ connect, protocol, subjects: group.map(getControl) });
    await withTemporaryDirectory(async (directory) => {
      for (const benchmarkCase of group)
        tensorsByCase.set(benchmarkCase, await inferCase(pool, built, benchmarkCase, directory));
    });
  }
  return cases.map((benchmarkCase) => tensorsByCase.get(benchmarkCase)!);
}

/** The plans without placeholders. The repeats of an experiment get the same outputs. */
export async function inferOutputs(plans: BuiltExperiment[], connect: Connect): Promise<BuiltExperiment[]> {
  const tensorsByExperiment = new Map<string, Tensor[][]>();
  const inferred: BuiltExperiment[] = [];
  for (const built of plans) {
    const { name, cases } = built.plan;
    if (cases.every((benchmarkCase) => listPendingOutputs(benchmarkCase).length === 0)) {
      inferred.push(built);
      continue;
    }
    const tensors = tensorsByExperiment.get(name) ?? (await inferTensors(built, connect));
    tensorsByExperiment.set(name, tensors);
    const plan = {
      ...built.plan,
      cases: cases.map((benchmarkCase, index) => ({ ...benchmarkCase, tensors: tensors[index]! })),
    };
    assertTensorLimits(plan);
    inferred.push({ ...built, plan });
  }
  return inferred;
}
