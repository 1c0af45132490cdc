/** Reads a NumPy .npy file as the elements of a tensor. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Dtype } from "../../format/constants.ts";
import { sha256 } from "../../format/digest.ts";
import type { FileDigest } from "../../format/schema/common.ts";
import type { Tensor } from "../../format/schema/plan.ts";
import { CODECS } from "../../numerics/dtypes.ts";
import { countElements } from "../../numerics/tensors.ts";
import { UserError } from "../../support/errors.ts";

const DTYPES: Record<string, Dtype> = {
  f8: "fp64",
  f4: "fp32",
  f2: "fp16",
  b1: "bool",
  i1: "int8",
  u1: "uint8",
  i2: "int16",
  u2: "uint16",
  i4: "int32",
  u4: "uint32",
  i8: "int64",
  u8: "uint64",
  c8: "fp32",
  c16: "fp64",
};

/** Contiguous, in the tensor's dtype. Numbers of another type are converted, and raw elements (`V2`) are copied. */
export function readNpy(root: string, { name, sha256: expectedSha256 }: FileDigest, tensor: Tensor): Uint8Array {
  const createError = (problem: string) => new UserError(`${name}: ${problem}`);
  const file = readFileSync(join(root, name));
  if (sha256(file) !== expectedSha256)
    throw createError(
      `it changed after the plan was frozen: expected sha256 ${expectedSha256}, got ${sha256(file)}. Collect again.`,
    );
  if (file.length < 12 || file.toString("latin1", 0, 6) !== "\x93NUMPY") {
    throw createError("it is not a .npy file. Write it with numpy.save.");
  }
  const start = file[6] === 1 ? 10 + file.readUInt16LE(8) : 12 + file.readUInt32LE(8);
  const header = file.toString("latin1", 10, start);
  const type = /'descr':\s*'[<|](\w+)'/.exec(header)?.[1];
  const { bytes, range } = CODECS[tensor.dtype];
  const storedDtype = type === `V${bytes}` ? tensor.dtype : DTYPES[type ?? ""];
  if (!storedDtype)
    throw createError(
      `its elements (descr ${/'descr':\s*('[^']*')/.exec(header)?.[1] ?? "unknown"}) are not little-endian integers or floats. Convert them with astype.`,
    );
  if (/'fortran_order':\s*True/.test(header)) throw createError("it is in Fortran order. Use numpy.ascontiguousarray.");

  const shape = (/'shape':\s*\(([^)]*)\)/.exec(header)?.[1]?.match(/\d+/g) ?? []).map(Number);
  if (type?.startsWith("c")) shape.push(2);
  const formatSqueezed = (sizes: number[]) => String(sizes.filter((size) => size !== 1));
  if (
    formatSqueezed(shape) !== formatSqueezed(tensor.shape) &&
    formatSqueezed(shape) !== String(countElements(tensor))
  ) {
    throw createError(`its shape is [${shape}], and ${tensor.name} is [${tensor.shape}].`);
  }
  const data = new Uint8Array(file.subarray(start));
  const expected_bytes = countElements(tensor) * CODECS[storedDtype].bytes;
  if (data.length !== expected_bytes) {
    throw createError(`expected ${expected_bytes} bytes of data, got ${data.length}. Save it again.`);
  }
  if (storedDtype === tensor.dtype) return data;

  const values = CODECS[storedDtype].decode(data);
  const converted = CODECS[tensor.dtype].encode(values);
  if (range && CODECS[tensor.dtype].decode(converted).some((value, index) => value !== values[index])) {
    throw createError(
      `it holds values that ${tensor.name}'s dtype ${tensor.dtype} cannot represent. Change the dtype or the file.`,
    );
  }
  return converted;
}
