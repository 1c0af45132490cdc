/** The tensors of one case. */

import { type Dtype, MAX_RANK, VIEW_DTYPES, type ViewDtype } from "../format/constants.ts";
import type { Tensor, Tolerance } from "../format/schema/plan.ts";
import { countColumns, getStorageBytes, isInput, isOutput, overlapsItself } from "../numerics/tensors.ts";
import { DEFAULT_TOLERANCES, getDefaultTolerance } from "../numerics/tolerances.ts";
import { isBroadcast, lowerTensor, type TensorDeclaration } from "../numerics/views.ts";
import { readDomain, readFill } from "./fills.ts";
import { createPlaceholder, RESULT_NAME } from "./inferred-outputs.ts";
import { getItems, mapEntries, requireOneOf, type SettingRef, throwSettingError } from "./locations.ts";
import type { Project } from "./project.ts";
import type { ExperimentFile, TensorEntry } from "./schema.ts";
import type { Scope } from "./scope.ts";

const MAX_TENSOR_BYTES = 2 ** 40;

/** The names in PyTorch, NumPy and C. */
const DTYPE_ALIASES = new Map<string, ViewDtype>([
  ["float64", "fp64"],
  ["double", "fp64"],
  ["float32", "fp32"],
  ["float", "fp32"],
  ["float16", "fp16"],
  ["half", "fp16"],
  ["bfloat16", "bf16"],
  ["int", "int32"],
  ["cfloat", "complex64"],
  ["cdouble", "complex128"],
]);

function readDtype(entry: TensorEntry, scope: Scope): ViewDtype {
  if (entry.dtype === undefined) return "fp32";
  const setting: SettingRef = [entry, "dtype"];
  const name = Object.hasOwn(scope.params, entry.dtype) ? String(scope.params[entry.dtype]) : scope.readText(setting);
  if (DTYPE_ALIASES.has(name))
    scope.throwError(setting, `there is no dtype "${name}". Did you mean "${DTYPE_ALIASES.get(name)}"?`);
  return requireOneOf(setting, name, VIEW_DTYPES, "dtype");
}

/** The step between fp16's subnormal numbers, the range of a wide softmax row's elements. */
const MIN_SOFTMAX_ATOL: Partial<Record<Dtype, number>> = { fp64: 0, fp32: 0, bf16: 0, fp16: 2 ** -24 };

/** A softmax's elements are about 1/columns, so the dtype's default atol would pass any wide row. */
export function applySoftmaxTolerance(tensor: Tensor, { tolerance }: TensorEntry): void {
  const [defaults, minAtol] = [DEFAULT_TOLERANCES[tensor.dtype], MIN_SOFTMAX_ATOL[tensor.dtype]];
  if (!tensor.tolerance || !defaults || minAtol === undefined || tolerance?.atol !== undefined) return;
  tensor.tolerance.atol = Math.min(defaults.atol, Math.max(defaults.rtol / countColumns(tensor), minAtol));
}

function readTolerance({ tolerance }: TensorEntry, dtype: Dtype, scope: Scope): Tolerance {
  const readBound = (setting: SettingRef): number => {
    const value = scope.readNumber(setting);
    return value >= 0 ? value : scope.throwError(setting, `expected at least 0, but found ${value}.`);
  };
  return { ...getDefaultTolerance(dtype), ...mapEntries(tolerance, readBound) };
}

function readDeclaration(name: string, entry: TensorEntry, scope: Scope): TensorDeclaration {
  const readSizes = (key: string, minimum = 0) =>
    getItems([entry, key]).map((item) => scope.readInteger(item, minimum));
  // The schema cannot require these, because it applies to each file before `extends` merges them.
  const { role } = entry;
  if (!role || (role !== "out" && !(entry.shape ?? entry.max_shape)))
    throwSettingError([entry], `"${role ? "shape" : "role"}:" is missing. A tensor needs a role and a shape.`);
  const dtype = readDtype(entry, scope);
  if (Object.hasOwn(scope.params, name))
    scope.throwError([entry], `"${name}" is also a parameter. Rename one of them.`);
  if (entry.max_shape) {
    if (role !== "out" || entry.shape || entry.strides || entry.max_shape.length === 0)
      throwSettingError(
        [entry, "max_shape"],
        "max_shape needs at least one size and the role out, and replaces shape and strides.",
      );
    return { name, role, dtype, shape: readSizes("max_shape", 1), variable: true };
  }
  const shape = readSizes("shape");
  if (!entry.strides) return { name, role, dtype, shape };
  if (entry.strides.length !== shape.length)
    throwSettingError(
      [entry, "strides"],
      `expected ${shape.length} strides, one for each size in shape, but found ${entry.strides.length}.`,
    );
  const strides = readSizes("strides");
  if (role !== "in" && isBroadcast({ shape, strides }))
    scope.throwError(
      [entry, "strides"],
      `expected the role in for a stride of 0, but found ${role}: writes to it would overlap.`,
    );
  return { name, role, dtype, shape, strides };
}

/** One tensor, which the tensor for its shape precedes if that depends on the data. */
function readTensor(declaration: TensorDeclaration, entry: TensorEntry, scope: Scope, project: Project): Tensor[] {
  const lowered = lowerTensor(declaration);
  const tensor = lowered.at(-1)!;
  const { role, dtype } = tensor;
  if (tensor.shape.length > MAX_RANK)
    scope.throwError(
      [entry],
      `expected at most ${MAX_RANK - 1} sizes for ${declaration.dtype}, but found ${declaration.shape.length}.`,
    );
  if (tensor.strides && overlapsItself(tensor.shape, tensor.strides)) {
    scope.throwError(
      [entry, "strides"],
      `[${declaration.strides!.join(", ")}] makes rows of [${declaration.shape.join(", ")}] overlap. Increase the outer strides.`,
    );
  }
  if (getStorageBytes(tensor) > MAX_TENSOR_BYTES)
    scope.throwError(
      [entry, "shape"],
      `the tensor has ${getStorageBytes(tensor)} bytes, over the limit of 1 TiB. Reduce its shape.`,
    );

  if (isInput(tensor) || (role === "state" && entry.fill)) tensor.fill = readFill(entry, tensor, scope, project);
  else if (entry.fill)
    throwSettingError([entry, "fill"], `the role ${role} is poisoned, not filled. Use inout or state.`);
  if (entry.domain) tensor.domain = readDomain(entry, tensor, scope);
  if (isOutput(tensor) && entry.tolerance) tensor.tolerance = readTolerance(entry, dtype, scope);
  else if (entry.tolerance && !["out", "inout"].includes(declaration.role))
    throwSettingError(
      [entry, "tolerance"],
      `expected the role out or inout for a tolerance, but found ${declaration.role}. Remove tolerance:.`,
    );
  return lowered;
}

function readPlaceholder({ name, dtype }: TensorDeclaration, entry: TensorEntry, scope: Scope): Tensor {
  const unexpectedKey = Object.keys(entry).find((key) => !["role", "dtype", "tolerance", "if"].includes(key));
  if (unexpectedKey)
    throwSettingError(
      [entry, unexpectedKey],
      'an output whose shape is inferred has no such setting. Remove it, or add "shape:".',
    );
  const { atol, rtol, ...rowBounds } = readTolerance(entry, "int64", scope);
  const tolerance = {
    ...rowBounds,
    ...(entry.tolerance?.atol !== undefined && { atol }),
    ...(entry.tolerance?.rtol !== undefined && { rtol }),
  };
  return createPlaceholder(name, { ...(entry.dtype && { dtype }), ...(entry.tolerance && { tolerance }) });
}

function applyInputFunction({ inputs, tensors: entries }: ExperimentFile, tensors: Tensor[], project: Project): void {
  if (!inputs) return;
  if (!inputs.source.endsWith(".py"))
    throwSettingError([inputs, "source"], `expected a .py file, but found ${inputs.source}. Use a tensor's generator.`);
  const source = project.addUserCode([inputs, "source"]);
  const returned = tensors.filter((tensor) => isInput(tensor) && !entries![tensor.name]!.fill);
  if (returned.length === 0)
    throwSettingError([inputs], "no input is left for this function, since each has a fill. Remove one or the other.");
  for (const tensor of returned) tensor.fill = { kind: "function", source, function: inputs.function };
}

export function readTensors(file: ExperimentFile, scope: Scope, project: Project): Tensor[] {
  if (!file.tensors) throwSettingError([file], '"tensors:" is missing. Give each tensor a role and a shape.');
  const tensors = Object.entries(file.tensors)
    .filter(([, entry]) => scope.testCondition([entry, "if"]))
    .flatMap(([name, entry]) => {
      const declaration = readDeclaration(name, entry, scope);
      const isInferred = !(entry.shape ?? entry.max_shape);
      return isInferred ? readPlaceholder(declaration, entry, scope) : readTensor(declaration, entry, scope, project);
    });
  if (!tensors.some((tensor) => tensor.role === "out" || isOutput(tensor)))
    tensors.push(createPlaceholder(RESULT_NAME, { is_result: true }));
  if (!tensors.some(isOutput))
    scope.throwError([file.tensors], "nothing can be validated: every output is empty. Remove the case.");
  applyInputFunction(file, tensors, project);
  return tensors;
}
