/** What each kind of oracle asks of the harness, or of a function on the host. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { SHIPPED_PREDICATE_SOURCE } from "../../format/constants.ts";
import type { Case, InputSet, Oracle, Plan, Subject, Tensor } from "../../format/schema/plan.ts";
import type { Binding, HarnessCase, UploadRequest } from "../../harness/binding.ts";
import type { HarnessPool } from "../../harness/pool.ts";
import type { HarnessRequest } from "../../harness/protocol/index.ts";
import { BUILTIN_ORACLES, type BuiltinOracle } from "../../numerics/oracles.ts";
import { countElements } from "../../numerics/tensors.ts";
import {
  type Arrays,
  callUserFunction,
  createUserCodeError,
  toTensorValues,
  type UserCodePaths,
} from "../inputs/user-code.ts";

/** The part of `CaseData` that validation reads. */
export interface CaseInputs extends HarnessCase {
  readonly oracle: Oracle;
  readonly sets: InputSet[];
  readonly outputs: Tensor[];
  readonly paths: UserCodePaths;
  readonly uploads: UploadRequest[];
  getFilePath(label: string, set: number, tensor: Tensor): string;
  readInputArrays(set: number): Promise<Arrays>;
  readArrays(label: string, set: number, tensors: Tensor[]): Arrays;
}

type FunctionOracle = Extract<Oracle, { kind: "function" }>;

/** The arm name and, where it needs one, the host label of a PyTorch reference. No arm's name has this character. */
const ORACLE_LABEL = "@oracle";

const isTorchOracle = (oracle: Oracle): boolean => "framework" in oracle;

export const hasTorchOracle = (plan: Plan): boolean =>
  plan.cases.some(({ oracle = plan.oracle }: Case) => isTorchOracle(oracle));

function createBuiltinRequest({ name, bind, options }: BuiltinOracle, caseName: string, input_set: number) {
  const isOutputName = (oracleName: string) => oracleName in BUILTIN_ORACLES[name].outputs;
  const entries = Object.entries(bind);
  return {
    command: "compute_oracle",
    case: caseName,
    input_set,
    name,
    inputs: Object.fromEntries(entries.filter(([oracleName]) => !isOutputName(oracleName))),
    outputs: Object.fromEntries(entries.filter(([oracleName]) => isOutputName(oracleName))),
    epsilon: options.epsilon ?? 0,
  } as const;
}

/** The requests with which any process gets a set's expected values by itself. A host function is called now. */
export async function createExpectedUploads(data: CaseInputs, input_set: number): Promise<UploadRequest[]> {
  const { oracle, benchmarkCase, outputs } = data;
  if (oracle.kind === "builtin") return [createBuiltinRequest(oracle, benchmarkCase.name, input_set)];
  if (oracle.kind !== "function" || oracle.framework) return [];
  const inputs = await data.readInputArrays(input_set);
  const result = await callUserFunction(data.paths, oracle, [inputs], benchmarkCase.params);
  return outputs.map((output) => {
    // A single output may be returned without a dictionary.
    const values = Object(result)[output.name] ?? (outputs.length === 1 ? result : null);
    const path = data.getFilePath("expected", input_set, output);
    writeFileSync(path, toTensorValues(oracle, values, output.name, countElements(output)));
    return { command: "upload_expected", case: benchmarkCase.name, input_set, tensor: output.name, path };
  });
}

/** It shares a process with the working tree's Python arms. Another revision's modules would shadow its imports. */
export function createOracleBinding(data: CaseInputs, oracle: FunctionOracle, pool: HarnessPool, control: Binding) {
  const pythonSubjects = pool.options.subjects.filter(({ kind }) => kind === "python");
  const neighbour = pythonSubjects.length > 0 ? pythonSubjects.find(({ revision }) => !revision) : control.subject;
  const subject: Subject = {
    ...{ kind: "python", path: oracle.source, revision: null, entry: oracle.function, factory: oracle.factory },
    ...{ defines: {}, flags: [], include: [], link: [], sources: [], host: neighbour ? neighbour.host : ORACLE_LABEL },
  };
  const { root } = data.paths;
  return {
    data,
    plannedArm: { arm: ORACLE_LABEL, subject: ORACLE_LABEL },
    subject,
    artifact: { kind: "python", path: join(root, oracle.source), tree: root },
  } satisfies Binding;
}

/** Null unless a predicate runs on the GPU. */
export function createPredicateRequest(data: CaseInputs): HarnessRequest<"run_predicate"> | null {
  const { oracle, paths, benchmarkCase } = data;
  if (oracle.kind !== "predicate" || !oracle.framework) return null;
  const isShipped = oracle.source === SHIPPED_PREDICATE_SOURCE;
  return {
    command: "run_predicate",
    path: isShipped ? "" : join(paths.root, oracle.source),
    tree: paths.root,
    entry: oracle.function,
    params: isShipped ? (oracle.options ?? {}) : benchmarkCase.params,
  };
}

/** For a predicate on the host: requests that write the live batch's outputs to the files with this label. */
export function createDownloadRequests(data: CaseInputs, label: string, set: number) {
  const outputs = data.oracle.kind === "predicate" && !data.oracle.framework ? data.outputs : [];
  return outputs.map(
    (output): HarnessRequest => ({
      command: "download_output",
      tensor: output.name,
      path: data.getFilePath(label, set, output),
    }),
  );
}

/** The reason that a predicate on the host rejects the outputs downloaded under `label`, or an empty string. */
export async function evaluateHostPredicate(data: CaseInputs, label: string, set: number): Promise<string> {
  const { oracle } = data;
  if (oracle.kind !== "predicate") return "";
  const groups = [await data.readInputArrays(set), data.readArrays(label, set, data.outputs)];
  const result = await callUserFunction(data.paths, oracle, groups, data.benchmarkCase.params);
  if (result === true) return "";
  if (result === false || typeof result === "string") return result || "it returned false";
  throw createUserCodeError(
    oracle,
    `a predicate returns true, or a string that describes the error, but this one returned a value of type ${typeof result}.`,
  );
}
