/** The oracle of one case. */

import { ORACLES, SHIPPED_PREDICATE_SOURCE, SHIPPED_PREDICATES } from "../format/constants.ts";
import type { Oracle, Tensor } from "../format/schema/plan.ts";
import { CODECS } from "../numerics/dtypes.ts";
import { BUILTIN_ORACLES } from "../numerics/oracles.ts";
import { isInput, isOutput } from "../numerics/tensors.ts";
import { isBroadcast, isComplex } from "../numerics/views.ts";
import { listPendingOutputs } from "./inferred-outputs.ts";
import { mapEntries, requireOneOf, type SettingRef, throwSettingError } from "./locations.ts";
import type { Project } from "./project.ts";
import type { ExperimentFile } from "./schema.ts";
import type { Scope } from "./scope.ts";
import { applySoftmaxTolerance } from "./tensors.ts";

type Entry = Exclude<ExperimentFile["oracle"], string | undefined>;

/** By `bind:`, else by name, else in order when as many tensors as names are left. */
function bindTensors(
  names: string[],
  tensors: Tensor[],
  { bind = {} }: Entry,
  requiredCount: number,
): [string, Tensor][] {
  const matches = names.map((oracleName) => tensors.find(({ name }) => name === (bind[oracleName] ?? oracleName)));
  const unmatched = tensors.filter((tensor) => !matches.includes(tensor));
  const inOrder = matches.slice(0, requiredCount).filter((tensor) => !tensor).length === unmatched.length;
  return names.flatMap((oracleName, index) => {
    const tensor = matches[index] ?? (inOrder && index < requiredCount ? unmatched.shift() : undefined);
    return tensor ? [[oracleName, tensor]] : [];
  });
}

function readBuiltin(file: ExperimentFile, setting: SettingRef, entry: Entry, tensors: Tensor[], scope: Scope): Oracle {
  const name = requireOneOf(setting, scope.readText(setting), ORACLES, "built-in oracle");
  const { inputs, optionalInputs = [], outputs, options, checkShapes } = BUILTIN_ORACLES[name];
  const [inputNames, outputNames] = [[...inputs, ...optionalInputs], Object.keys(outputs)];
  for (const [oracleName, tensor] of Object.entries(entry.bind ?? {})) {
    requireOneOf([entry.bind!, oracleName], oracleName, [...inputNames, ...outputNames], `tensor of ${name} named`);
    const [kind, hasRole] = inputNames.includes(oracleName) ? ["input", isInput] : ["output", isOutput];
    const names = tensors.filter(hasRole).map((match) => match.name);
    requireOneOf([entry.bind!, oracleName], tensor, names, kind);
  }
  for (const key of Object.keys(entry.options ?? {}))
    requireOneOf([entry.options!, key], key, Object.keys(options), "option");

  const [placeholder] = listPendingOutputs({ tensors });
  if (placeholder) {
    const problem = placeholder.pending!.is_result ? "no tensor is out or inout" : `${placeholder.name} has no shape`;
    scope.throwError(setting, `${name} needs declared outputs, but ${problem}. Declare them, or remove oracle:.`);
  }
  const inputTensors = tensors.filter(isInput);
  const bound = Object.fromEntries([
    ...bindTensors(inputNames, inputTensors, entry, Math.max(inputs.length, inputTensors.length)),
    ...bindTensors(outputNames, tensors.filter(isOutput), entry, 1),
  ]);
  const unbound = [...inputs, outputNames[0]!].find((oracleName) => !bound[oracleName]);
  if (unbound) {
    scope.throwError(
      setting,
      `${name} needs a tensor for "${unbound}". Write oracle: {builtin: ${name}, bind: {${unbound}: NAME}}.`,
    );
  }
  const unchecked = tensors.find(
    (tensor) => isOutput(tensor) && !outputNames.some((oracleName) => bound[oracleName] === tensor),
  );
  if (unchecked) {
    scope.throwError(
      setting,
      `${name} does not check ${unchecked.name}. Bind it, make it scratch, or write a custom oracle.`,
    );
  }
  // The oracles compute on stored elements, and only `add` and `copy` treat the parts of a complex number correctly.
  const unsupported = Object.values(bound).find(
    ({ view, variable }) =>
      view &&
      (variable ||
        view.shape.includes(0) ||
        isBroadcast(view) ||
        (isComplex(view.dtype) && name !== "add" && name !== "copy")),
  );
  if (unsupported)
    scope.throwError(
      setting,
      `${name} does not support ${unsupported.name}, which is complex, broadcast, empty or variable. Remove oracle:, or write a function.`,
    );
  const requirement = checkShapes(bound);
  if (requirement) {
    const shapes = Object.entries(bound).map(([oracleName, { shape }]) => `${oracleName} is [${shape.join(", ")}]`);
    scope.throwError(setting, `${name} requires that ${requirement}, but ${shapes.join(", ")}.`);
  }
  if (name === "softmax" || name === "rms_softmax") applySoftmaxTolerance(bound.y!, file.tensors![bound.y!.name]!);
  return {
    kind: "builtin",
    name,
    bind: Object.fromEntries(Object.entries(bound).map(([oracleName, tensor]) => [oracleName, tensor.name])),
    options: { ...options, ...mapEntries(entry.options, (option) => scope.readNumber(option)) },
  };
}

/** `indices` is the integer output, `values` any other, and `keys` the one input, unless `bind:` names them. */
function readShippedPredicate(entry: Entry, tensors: Tensor[], scope: Scope): Oracle {
  const setting: SettingRef = [entry, "predicate"];
  const name = requireOneOf(setting, scope.readText(setting), SHIPPED_PREDICATES, "built-in predicate");
  const { bind = {}, options = {} } = entry;
  for (const key of Object.keys(bind)) requireOneOf([bind, key], key, ["keys", "indices", "values"], "tensor named");
  for (const key of Object.keys(options)) requireOneOf([options, key], key, ["dim", "largest", "sorted"], "option");
  const bindTensor = (role: string, matches: Tensor[], allowed: Tensor[]): string => {
    const names = allowed.map((tensor) => tensor.name);
    if (bind[role]) return requireOneOf([bind, role], bind[role], names, "tensor");
    if (matches.length === 1) return matches[0]!.name;
    return scope.throwError(setting, `${name} needs one tensor for "${role}". Write bind: {${role}: NAME}.`);
  };
  const [inputs, outputs] = [tensors.filter(isInput), tensors.filter(isOutput)];
  const keys = bindTensor("keys", inputs, inputs);
  const integerOutputs = outputs.filter(({ dtype }) => CODECS[dtype].range);
  const indices = bindTensor("indices", integerOutputs, integerOutputs);
  const others = outputs.filter((tensor) => tensor.name !== indices);
  if (others.length > 1)
    scope.throwError(setting, `${name} checks two outputs, but there are ${outputs.length}. Write a predicate.`);
  return {
    kind: "predicate",
    source: SHIPPED_PREDICATE_SOURCE,
    framework: "torch",
    function: name,
    options: {
      // A sort in place overwrites its keys.
      keys: outputs.some((tensor) => tensor.name === keys) ? `${keys}_initial` : keys,
      indices,
      ...(others.length > 0 && { values: bindTensor("values", others, others) }),
      ...mapEntries(options, (option) => scope.readNumber(option)),
    },
  };
}

export function readOracle(file: ExperimentFile, tensors: Tensor[], scope: Scope, project: Project): Oracle {
  const entry = file.oracle;
  if (entry === undefined || entry === "control") return { kind: "control" };
  if (typeof entry === "string") return readBuiltin(file, [file, "oracle"], {}, tensors, scope);
  const keys = Object.keys(entry).sort().join();
  if (/^(bind,)?builtin(,options)?$/.test(keys)) return readBuiltin(file, [entry, "builtin"], entry, tensors, scope);
  if (/^(bind,)?(options,)?predicate$/.test(keys)) return readShippedPredicate(entry, tensors, scope);
  if (!/^((framework,)?(function|predicate)|framework,setup),source$/.test(keys)) {
    throwSettingError(
      [entry],
      `expected one of {builtin, bind, options}, {source, function}, {source, predicate} and {source, setup, framework}, but found {${Object.keys(entry).join(", ")}}.`,
    );
  }
  const source = project.addUserCode([entry, "source"]);
  if (entry.framework && !source.endsWith(".py"))
    throwSettingError([entry, "source"], `expected a .py file for framework: torch, but found ${source}.`);
  const variable = entry.framework ? undefined : tensors.find((tensor) => tensor.variable);
  if (variable)
    throwSettingError(
      [entry],
      `${variable.name} has a max_shape, which needs a PyTorch function. Add framework: torch.`,
    );
  const fields = { source, ...(entry.framework && { framework: entry.framework }) };
  if (entry.predicate) return { kind: "predicate", ...fields, function: entry.predicate };
  return {
    kind: "function",
    ...fields,
    function: (entry.function ?? entry.setup)!,
    ...(entry.setup && { factory: true }),
  };
}
