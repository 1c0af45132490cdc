/** A call of `aba.compare`, as python/aba/_compare.py describes it → plan. */

import { basename } from "node:path";
import type { BuiltExperiment, SourceFile } from "../build/built.ts";
import { buildPythonPlan } from "../build/python-plan.ts";
import { readDefaultTimings, readProtocol } from "../experiment/protocol.ts";
import type { ProtocolEntry } from "../experiment/schema.ts";
import { CACHES, MAX_RANK, POWER_MODES } from "../format/constants.ts";
import { sha256 } from "../format/digest.ts";
import type { Params } from "../format/schema/common.ts";
import type { Case, Tensor } from "../format/schema/plan.ts";
import { findViolations } from "../format/schema-validator.ts";
import type { Tracing } from "../measure/experiment.ts";
import { isInput, isOutput, overlapsItself } from "../numerics/tensors.ts";
import { boundShape, lowerTensor, SHAPE_SUFFIX, type TensorDeclaration } from "../numerics/views.ts";
import { UserError } from "../support/errors.ts";
import { getPathWithin } from "../support/paths.ts";
import { formatJson } from "../support/run-directory.ts";

interface FunctionDescription {
  /** The name by which Python finds it. For an arm, the arm's name. */
  entry: string;
  callable: string;
  module: string | null;
  line: number | null;
  /** Keys of `CompareParams.sources`, its own first. Empty for a library's function. */
  sources: string[];
}

interface CaseDescription {
  name: string;
  params: Params;
  tensors: TensorDeclaration[];
  /** By output: its shapes on other values of the inputs. */
  other_shapes?: Record<string, number[][]>;
  /** By argument: the name of its tensor, or its value as Python prints it. */
  arguments: Record<string, string>;
  requires_grad: string[];
  flops: number | null;
  bytes: number | null;
}

export interface CompareParams {
  name: string;
  working_directory: string;
  arch: string;
  /** The control comes first. */
  arms: FunctionDescription[];
  reference: FunctionDescription | null;
  /** By Python's file name. `path` is absolute, or null for a notebook cell. */
  sources: Record<string, { path: string | null; content: string }>;
  cases: CaseDescription[];
  backward: boolean;
  tolerance: { atol?: number; rtol?: number };
  protocol: Pick<ProtocolEntry, "cache" | "blocks" | "power_mode" | "threshold" | "stress">;
  tracing: Tracing;
}

/** Holds the packet's sources that are no file of the project. */
const GENERATED_DIRECTORY = "aba-compare";
/** The user's own work has just run on the device, so its clocks are seldom low. */
const WARMUP_MS = 2;

const NON_NEGATIVE = { type: "number", minimum: 0 };
const OPTION_SCHEMA = {
  type: "object",
  properties: {
    ...{ atol: NON_NEGATIVE, rtol: NON_NEGATIVE, flops: NON_NEGATIVE, bytes: NON_NEGATIVE },
    cache: { type: "array", items: { enum: [...CACHES] }, minItems: 1 },
    blocks: { type: "integer", minimum: 1, maximum: 10_000 },
    stress: { type: "boolean" },
    power_mode: { enum: [...POWER_MODES] },
    threshold: { type: "number", minimum: 0, maximum: 1 },
  },
};

function assertValidOptions(options: object): void {
  const [violation] = findViolations(OPTION_SCHEMA, options);
  if (!violation) return;
  const { path, expected, actual } = violation;
  throw new UserError(`${path[0]}: expected ${expected}, got ${JSON.stringify(actual)}.`);
}

function createSourceFile(file: string, text: string): SourceFile {
  const content = Buffer.from(text);
  return { source: { file, path: file, revision: null, bytes: content.length, sha256: sha256(content) }, content };
}

/** A file outside the project keeps only its name, since its directory is private. */
function getPlanPath({ path, content }: CompareParams["sources"][string], root: string): string {
  const projectPath = path && getPathWithin(root, path);
  if (projectPath) return projectPath;
  const digest = sha256(content).slice(0, 12);
  return `${GENERATED_DIRECTORY}/${path ? `external/${digest}/${basename(path)}` : `cells/${digest}.py`}`;
}

function assertStorable({ name, shape, strides }: Tensor): void {
  if (shape.length > MAX_RANK)
    throw new UserError(`${name} is stored with ${shape.length} dimensions, but the limit is ${MAX_RANK}. Merge some.`);
  if (strides && overlapsItself(shape, strides))
    throw new UserError(`${name} overlaps itself, with the strides [${strides.join(", ")}]. Pass its base, or a copy.`);
}

function createCase(params: CompareParams, description: CaseDescription, file: string): Omit<Case, "arms"> {
  const { name, flops, bytes } = description;
  const workCounts = { ...(flops !== null && { flops }), ...(bytes !== null && { bytes }) };
  assertValidOptions(workCounts);
  const { atol, rtol } = params.tolerance;
  const completeTensor = (tensor: Tensor): Tensor => ({
    ...tensor,
    ...(isInput(tensor) && { fill: { kind: "function", source: file, function: name, live: true } }),
    ...(isOutput(tensor) &&
      !tensor.name.endsWith(SHAPE_SUFFIX) &&
      (atol ?? rtol) !== undefined && { tolerance: { atol: atol ?? 0, rtol: rtol ?? 0 } }),
  });
  const tensors = description.tensors
    .flatMap((tensor) => lowerTensor(boundShape(tensor, description.other_shapes?.[tensor.name] ?? [])))
    .map(completeTensor);
  tensors.forEach(assertStorable);
  return {
    name,
    params: description.params,
    tensors,
    ...workCounts,
    timings: readDefaultTimings(params.protocol),
  };
}

export function buildComparePlan(params: CompareParams, root: string): BuiltExperiment {
  const { name, arms, reference, protocol } = params;
  assertValidOptions({ ...params.tolerance, ...protocol, cache: [protocol.cache ?? CACHES].flat() });
  const files = new Map(
    Object.entries(params.sources).map(([key, item]) => [key, createSourceFile(getPlanPath(item, root), item.content)]),
  );
  const listSources = ({ sources }: FunctionDescription) => sources.map((key) => files.get(key)!.source);
  const listFiles = (description: FunctionDescription) => [
    ...new Set(listSources(description).map(({ file }) => file)),
  ];

  // It replaces the experiment file, and records what the plan has no field for.
  const file = `${GENERATED_DIRECTORY}/${name}.json`;
  const describeFunction = (description: FunctionDescription) => ({ ...description, sources: listFiles(description) });
  const call = {
    arms: arms.map(describeFunction),
    reference: reference && describeFunction(reference),
    backward: params.backward,
    cases: params.cases.map(({ name, arguments: values, requires_grad }) => ({
      name,
      arguments: values,
      requires_grad,
    })),
  };
  const sourcesByFile = new Map(
    [...files.values(), createSourceFile(file, formatJson(call))].map((item) => [item.source.file, item]),
  );

  return buildPythonPlan({
    name,
    root,
    file,
    arch: params.arch,
    arms: arms.map((arm) => ({
      name: arm.entry,
      path: listFiles(arm)[0] ?? file,
      entry: arm.entry,
      sources: listSources(arm),
    })),
    sourceFiles: [...sourcesByFile.keys()].sort().map((key) => sourcesByFile.get(key)!),
    oracle: reference
      ? { kind: "function", source: listFiles(reference)[0] ?? file, function: reference.entry, framework: "torch" }
      : { kind: "control" },
    protocol: readProtocol({ warmup_ms: WARMUP_MS, ...protocol }, { hasPython: true, isTuned: false }),
    cases: params.cases.map((description) => createCase(params, description, file)),
  });
}
