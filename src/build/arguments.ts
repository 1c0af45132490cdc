/** Checks a launch's arguments against the kernel's parameters, and encodes each number in its parameter's type. */

import type { Dtype } from "../format/constants.ts";
import type { Launch, Tensor } from "../format/schema/plan.ts";
import { CODECS } from "../numerics/dtypes.ts";
import { getStorageBytes } from "../numerics/tensors.ts";
import { UserError } from "../support/errors.ts";
import type { KernelParameter } from "./built.ts";

type TensorArgument = { tensor: string; offset_bytes: number };
/** `hex` is the value's bytes, least significant first. */
export type PackedArgument = TensorArgument | { hex: string };

/**
 * The dtypes that a pointer to each type accepts. Bytes, structs and vectors of integers are left out: kernels use them
 * to move data of any type.
 */
const POINTEES: [RegExp, Dtype[]][] = [
  [/^float$/, ["fp32"]],
  [/^float[234]$/, ["fp32", "fp16", "bf16"]],
  [/^double[234]?$/, ["fp64"]],
  [/^(__)?half2?$/, ["fp16"]],
  [/^(__)?nv_bfloat162?$/, ["bf16"]],
  [/^__nv_fp8(x[24])?_e4m3$/, ["fp8e4m3"]],
  [/^__nv_fp8(x[24])?_e5m2$/, ["fp8e5m2"]],
  [/^(unsigned )?short$/, ["int16", "uint16", "fp16", "bf16"]],
  [/^(unsigned )?int$/, ["int32", "uint32"]],
  [/^(unsigned )?long( long)?$/, ["int64", "uint64"]],
];

const describeParameter = ({ type, bytes }: KernelParameter): string => type ?? `${bytes} bytes`;
/** An extern "C" kernel in a cubin or PTX records only its parameters' sizes. */
const isUntyped = ({ kind, type }: KernelParameter): boolean => kind === "other" && type === undefined;

function packTensor(argument: TensorArgument, parameter: KernelParameter, tensors: Tensor[]): PackedArgument | string {
  const tensor = tensors.find(({ name }) => name === argument.tensor);
  if (!tensor) return `there is no tensor "${argument.tensor}"`;
  if (parameter.kind !== "pointer" && !(isUntyped(parameter) && parameter.bytes === 8)) {
    return `it is not a pointer, and is given the tensor ${tensor.name}. Check the order of \`args:\``;
  }
  if (argument.offset_bytes > getStorageBytes(tensor)) {
    return `the offset of ${argument.offset_bytes} bytes is beyond ${tensor.name}, which has ${getStorageBytes(tensor)} bytes. Reduce the offset`;
  }
  const pointee = parameter.type?.replace(/\b(const|volatile)\b|\*[^*]*$/g, "").trim() ?? "";
  const dtypes = POINTEES.find(([pattern]) => pattern.test(pointee))?.[1];
  if (!dtypes || dtypes.includes(tensor.dtype) || tensor.dtype === "bytes") return argument;
  return `it points to ${dtypes[0]}, and the tensor ${tensor.name} is ${tensor.dtype}. Change the tensor's dtype or the kernel`;
}

function packFloat(value: number, { bytes, type }: KernelParameter): PackedArgument | string {
  const dtype = bytes === 8 ? "fp64" : bytes === 4 ? "fp32" : type?.includes("bfloat") ? "bf16" : "fp16";
  const encoded = CODECS[dtype].encode(Float64Array.of(value));
  if (!Number.isFinite(CODECS[dtype].decode(encoded)[0]))
    return `${value} does not fit in ${dtype}. Change the value or the parameter's type`;
  return { hex: Buffer.from(encoded).toString("hex") };
}

function packInteger(value: number, parameter: KernelParameter): PackedArgument | string {
  if (!Number.isInteger(value)) {
    return isUntyped(parameter)
      ? `the binary does not record its type, so ${value} cannot be passed. Add the types to the name: \`kernel: scale(float*, float)\``
      : `it is an integer, and ${value} is a fraction. Round it in \`args:\``;
  }
  const bits = 8 * parameter.bytes;
  const minimum = parameter.kind === "uint" ? 0 : -(2 ** (bits - 1));
  const exclusiveMaximum = parameter.type === "bool" ? 2 : 2 ** (parameter.kind === "int" ? bits - 1 : bits);
  if (value < minimum || value >= exclusiveMaximum)
    return `${value} does not fit in the range [${minimum}, ${BigInt(exclusiveMaximum) - 1n}]. Change the value or the parameter's type`;
  if (!Number.isSafeInteger(value)) return `${value} is beyond 2^53, where integers are no longer exact`;
  const bigEndian = BigInt.asUintN(bits, BigInt(value)).toString(16);
  return {
    hex: Buffer.from(bigEndian.padStart(bits / 4, "0"), "hex")
      .reverse()
      .toString("hex"),
  };
}

function packNumber(value: number, parameter: KernelParameter): PackedArgument | string {
  if (parameter.kind === "float") return packFloat(value, parameter);
  if (parameter.kind === "pointer" && value !== 0) {
    return `it is a pointer, and is given the number ${value}. Pass a tensor, or 0 for a null pointer`;
  }
  if (parameter.kind === "other" && !(isUntyped(parameter) && parameter.bytes <= 8)) {
    return "`args:` passes only tensors and numbers. Call this kernel from a launcher";
  }
  return packInteger(value, parameter);
}

export function packArguments(launch: Launch, parameters: KernelParameter[], tensors: Tensor[]): PackedArgument[] {
  if (launch.args.length !== parameters.length) {
    const list = parameters.map(describeParameter).join(", ");
    throw new UserError(
      `the kernel takes ${parameters.length} arguments (${list}), and \`args:\` gives ${launch.args.length}.`,
    );
  }
  return launch.args.map((argument, index) => {
    const parameter = parameters[index]!;
    const packed =
      "tensor" in argument ? packTensor(argument, parameter, tensors) : packNumber(argument.value, parameter);
    if (typeof packed !== "string") return packed;
    throw new UserError(`argument ${index + 1} of the kernel (${describeParameter(parameter)}): ${packed}.`);
  });
}
