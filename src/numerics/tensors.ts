/** Sizes and roles of tensors. An index counts elements in row-major order, whatever the strides. */

import type { Case, Tensor } from "../format/schema/plan.ts";
import { CODECS } from "./dtypes.ts";

export const isInput = (tensor: Tensor): boolean => tensor.role === "in" || tensor.role === "inout";
/** Whether its values after a call are compared. */
export const isOutput = (tensor: Tensor): boolean =>
  (tensor.role === "out" || tensor.role === "inout") && !tensor.discarded;

export const countElements = (tensor: Tensor): number => tensor.shape.reduce((count, size) => count * size, 1);
/** A row is a run of the last dimension. */
export const countColumns = (tensor: Tensor): number => tensor.shape.at(-1)!;
export const countRows = (tensor: Tensor): number => countElements(tensor) / countColumns(tensor);

export const getStrides = (tensor: Pick<Tensor, "shape" | "strides">): number[] =>
  tensor.strides ??
  tensor.shape.map((_, axis) => tensor.shape.slice(axis + 1).reduce((count, size) => count * size, 1));

/** From the first element to the end of the last, gaps included. */
export function getStorageBytes(tensor: Tensor): number {
  const last = getStrides(tensor).reduce((offset, stride, axis) => offset + stride * (tensor.shape[axis]! - 1), 0);
  return (last + 1) * CODECS[tensor.dtype].bytes;
}

/** Of the elements alone. */
export const getDataBytes = (tensor: Tensor): number => countElements(tensor) * CODECS[tensor.dtype].bytes;

/** A variable output is left out, since only an upper bound on its size is known. */
export const getWorkingSetBytes = ({ tensors }: Case): number =>
  tensors
    .filter((tensor) => isInput(tensor) || (isOutput(tensor) && !tensor.variable))
    .reduce((bytes, tensor) => bytes + getDataBytes(tensor), 0);

/** Each axis's stride must be at least the span of the axes with smaller strides. */
export function overlapsItself(shape: number[], strides: number[]): boolean {
  const axes = shape.map((size, axis) => ({ size, stride: strides[axis]! })).filter(({ size }) => size > 1);
  let span = 1;
  for (const { size, stride } of axes.sort((a, b) => a.stride - b.stride)) {
    if (stride < span) return true;
    span += stride * (size - 1);
  }
  return false;
}
