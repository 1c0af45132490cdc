/**
 * Finds the errors in users' functions that `collect` would meet on the GPU. The user's code is never run, and only a
 * certain error is reported.
 */
import { join } from "node:path";
import { formatSuggestion } from "../experiment/locations.ts";
import { SHIPPED_PREDICATE_SOURCE } from "../format/constants.ts";
import type { Plan, Tensor } from "../format/schema/plan.ts";
import { SHAPE_SUFFIX } from "../numerics/views.ts";
import type { BuiltExperiment } from "./built.ts";
import { resolvePythonImport } from "./python.ts";
import { inspectPythonFile, type ModuleInspection, type PythonSignature } from "./python-inspection.ts";
import { getPythonProgram } from "./toolchain.ts";
import { getWorkingTree, type Tree, toProjectPath } from "./tree.ts";
import { inspectScript } from "./user-code.ts";

/** The positional arguments that `collect` passes. */
const CALLBACK_ARGUMENTS = {
  oracle: ["inputs", "params"],
  predicate: ["inputs", "outputs", "params"],
  generator: ["a dictionary with shape, count, seed and params"],
};

interface Callback {
  role: keyof typeof CALLBACK_ARGUMENTS;
  source: string;
  name: string;
}

export interface FunctionReport {
  /** By subject, for Python arms. */
  subjectErrors: Map<string, string>;
  /** Of oracles, predicates and generators. */
  callbackErrors: string[];
  warnings: Set<string>;
}

function listCallbacks({ oracle, cases }: Plan): Callback[] {
  const callbacks = new Map<string, Callback>();
  const addCallback = (role: Callback["role"], { source, function: name }: { source: string; function: string }) =>
    callbacks.set(JSON.stringify([role, source, name]), { role, source, name });
  for (const { oracle: caseOracle = oracle, tensors } of cases) {
    if (caseOracle.kind === "function" && !caseOracle.framework) addCallback("oracle", caseOracle);
    if (caseOracle.kind === "predicate" && !caseOracle.framework) addCallback("predicate", caseOracle);
    for (const { fill } of tensors) if (fill?.kind === "generator") addCallback("generator", fill);
  }
  return [...callbacks.values()];
}

/** The inspection of `source`, or an error if it lacks `name` or a module that it always imports has invalid syntax. */
async function inspectDefinition(
  source: string,
  name: string,
  tree: Tree,
  { warnings }: FunctionReport,
): Promise<{ error?: string; inspection?: ModuleInspection }> {
  const entryPath = join(tree.directory, source);
  const paths = new Set([entryPath]);
  let inspection: ModuleInspection | undefined;
  for (const path of paths) {
    const current = await inspectPythonFile(tree.root, path);
    if (!current) {
      warnings.add(
        `warning: Python files are not checked, because ${getPythonProgram()} failed to run. Set ABA_PYTHON.`,
      );
      return {};
    }
    if (current.syntax_error) {
      const { line, message, python_version } = current.syntax_error;
      return { error: `${toProjectPath(tree, path) ?? source}:${line}: ${message} (Python ${python_version})` };
    }
    inspection ??= current;
    for (const imported of current.imports) {
      for (const file of resolvePythonImport(imported, path, entryPath, tree)) paths.add(file);
    }
  }
  const { names, functions } = inspection!;
  if (names === null || names.includes(name)) return { inspection };
  const functionsFirst = [...new Set([...Object.keys(functions), ...names])];
  return { error: `${source} has no function "${name}". ${formatSuggestion(name, functionsFirst)}` };
}

const getSignature = ({ functions }: ModuleInspection, name: string): PythonSignature | undefined =>
  Object.hasOwn(functions, name) ? functions[name] : undefined;

function findUnmatchedParameter(plan: Plan, subjectName: string, signature: PythonSignature): string | undefined {
  const { path, entry, factory } = plan.subjects[subjectName]!;
  for (const { name, params, tensors, arms } of plan.cases) {
    for (const { options } of arms.filter(({ subject }) => subject === subjectName)) {
      const valueNames = Object.keys({ ...params, ...options });
      // The control returns the outputs that are inferred from it, and every arm returns those of a variable shape.
      const offered = (tensors as Tensor[]).filter(
        ({ name, pending, variable }) =>
          !variable &&
          !name.endsWith(SHAPE_SUFFIX) &&
          !(pending && (pending.is_result || subjectName === arms[0]!.subject)),
      );
      const allNames = [...offered.map((tensor) => tensor.name), ...valueNames];
      const calls: [label: string, PythonSignature | null, available: string[], kinds: string][] = factory
        ? [
            [`the setup function ${entry}`, signature, valueNames, "parameter or option"],
            [`the function that ${entry} returns`, signature.returned, allNames, "tensor, parameter or option"],
          ]
        : [[entry!, signature, allNames, "tensor, parameter or option"]];
      for (const [label, called, available, kinds] of calls) {
        const unmatched = called?.required.find((parameter) => !available.includes(parameter));
        if (!unmatched) continue;
        return (
          `${path}:${called!.line}: ${label} requires "${unmatched}", but case ${name} has no ${kinds} of that name ` +
          `(it has ${available.join(", ") || "none"}). Rename the parameter, give it a default, or add it under options:.`
        );
      }
    }
  }
  return undefined;
}

async function findSubjectError(plan: Plan, subjectName: string, tree: Tree, report: FunctionReport) {
  const { path, entry = "" } = plan.subjects[subjectName]!;
  const { error, inspection } = await inspectDefinition(path, entry, tree, report);
  if (!inspection) return error;
  if (Object.hasOwn(inspection.classes, entry)) {
    return `${path}:${inspection.classes[entry]}: ${entry} is a class. Name an instance, or a setup: function that returns one.`;
  }
  const signature = getSignature(inspection, entry);
  return signature && findUnmatchedParameter(plan, subjectName, signature);
}

async function findCallbackError({ role, source, name }: Callback, tree: Tree, report: FunctionReport) {
  if (!source.endsWith(".py")) {
    const { exports } = await inspectScript(source, tree);
    if (exports === null || exports.includes(name)) return undefined;
    return `${source} exports no function "${name}". ${exports.length > 0 ? formatSuggestion(name, exports) : "Add `export` to its definition."}`;
  }
  const { error, inspection } = await inspectDefinition(source, name, tree, report);
  const signature = inspection && getSignature(inspection, name);
  if (!signature) return error;
  const expected = CALLBACK_ARGUMENTS[role];
  const { line, required, required_keyword_only, max_positional_count } = signature;
  const acceptsCount = required.length <= expected.length && expected.length <= (max_positional_count ?? Infinity);
  if (acceptsCount && required_keyword_only.length === 0) return undefined;
  return `${source}:${line}: ${name} has to take (${expected.join(", ")}), but requires (${required.join(", ")}). Change its signature${role === "generator" ? "" : ", or add framework: torch if it is a PyTorch function"}.`;
}

async function findInputFunctionError({ cases }: Plan, tree: Tree, report: FunctionReport) {
  for (const { name, params, tensors } of cases) {
    const fill = tensors.find((tensor) => tensor.fill?.kind === "function")?.fill;
    if (fill?.kind !== "function") continue;
    const { error, inspection } = await inspectDefinition(fill.source, fill.function, tree, report);
    const signature = inspection && getSignature(inspection, fill.function);
    if (!signature) return error;
    const available = [...Object.keys(params), "seed"];
    const unmatched = signature.required.find((parameter) => !available.includes(parameter));
    if (unmatched)
      return `${fill.source}:${signature.line}: ${fill.function} requires "${unmatched}", but case ${name} offers only ${available.join(", ")}. Rename the parameter, or give it a default.`;
  }
  return undefined;
}

async function findTorchOracleError(plan: Plan, tree: Tree, report: FunctionReport) {
  for (const { name, params, tensors, oracle = plan.oracle } of plan.cases) {
    if (!("framework" in oracle) || oracle.source === SHIPPED_PREDICATE_SOURCE) continue;
    const { error, inspection } = await inspectDefinition(oracle.source, oracle.function, tree, report);
    const signature = inspection && getSignature(inspection, oracle.function);
    if (!signature) return error;
    const tensorNames = tensors.flatMap(({ name, role }) =>
      role === "inout" && oracle.kind === "predicate" ? [name, `${name}_initial`] : [name],
    );
    const available = [...("factory" in oracle ? [] : tensorNames), ...Object.keys(params)];
    const unmatched = signature.required.find((parameter) => !available.includes(parameter));
    if (unmatched)
      return `${oracle.source}:${signature.line}: ${oracle.function} requires "${unmatched}", but case ${name} offers only ${available.join(", ")}. Rename the parameter, or give it a default.`;
  }
  return undefined;
}

export async function checkFunctions({ root, plan, artifacts }: BuiltExperiment): Promise<FunctionReport> {
  const report: FunctionReport = { subjectErrors: new Map(), callbackErrors: [], warnings: new Set() };
  for (const [name, artifact] of artifacts) {
    if (artifact.kind !== "python") continue;
    const tree = { root, directory: artifact.tree, revision: plan.subjects[name]!.revision };
    const error = await findSubjectError(plan, name, tree, report);
    if (error) report.subjectErrors.set(name, error);
  }
  for (const callback of listCallbacks(plan)) {
    const error = await findCallbackError(callback, getWorkingTree(root), report);
    if (error) report.callbackErrors.push(`${callback.role}: ${error}`);
  }
  const oracleError = await findTorchOracleError(plan, getWorkingTree(root), report);
  if (oracleError) report.callbackErrors.push(`oracle: ${oracleError}`);
  const inputError = await findInputFunctionError(plan, getWorkingTree(root), report);
  if (inputError) report.callbackErrors.push(`inputs: ${inputError}`);
  return report;
}
