/**
 * Lowers the tensors that an arm sees to those that are stored, which are real, have at least one element on each of at
 * least one axis, and do not overlap themselves. Only stored tensors are generated, compared and replayed.
 */

import { COMPLEX_PART_DTYPES, type Dtype, type ViewDtype } from "../format/constants.ts";
import type { Tensor, TensorView } from "../format/schema/plan.ts";
import { CODECS } from "./dtypes.ts";
import { getStrides } from "./tensors.ts";

/** The suffix of the output that holds the actual shape of a `variable` output. No declared name has a dot. */
export const SHAPE_SUFFIX = ".shape";

/** A tensor in a framework's terms. */
export interface TensorDeclaration {
  name: string;
  /** A `clobbered` input is restored before each call, and never compared. */
  role: Tensor["role"] | "clobbered";
  dtype: ViewDtype;
  shape: number[];
  /** In elements. 0 broadcasts an axis. Default: contiguous. */
  strides?: number[];
  /** The output's shape depends on the data, and `shape` is its upper bound. */
  variable?: boolean;
}

export const isComplex = (dtype: ViewDtype): dtype is keyof typeof COMPLEX_PART_DTYPES =>
  Object.hasOwn(COMPLEX_PART_DTYPES, dtype);
const getStoredDtype = (dtype: ViewDtype): Dtype => (isComplex(dtype) ? COMPLEX_PART_DTYPES[dtype] : dtype);
export const getElementBytes = (dtype: ViewDtype): number =>
  CODECS[getStoredDtype(dtype)].bytes * (isComplex(dtype) ? 2 : 1);

export const getView = (tensor: Tensor): TensorView =>
  tensor.view ?? { dtype: tensor.dtype, shape: tensor.shape, strides: getStrides(tensor) };
export const isBroadcast = ({ shape, strides }: Pick<TensorDeclaration, "shape" | "strides">): boolean =>
  !shape.includes(0) && shape.some((size, axis) => size > 1 && strides?.[axis] === 0);

/** Later checks draw more inputs, on which an output may be longer than on those that were tried. */
const getSizeBound = (max_size: number): number => 2 ** Math.ceil(Math.log2(2 * max_size + 64));

/** Makes an output variable if one of `otherShapes`, which have its rank, differs from its shape. */
export function boundShape<Output extends Pick<TensorDeclaration, "shape" | "variable">>(
  output: Output,
  otherShapes: number[][],
): Output {
  const sizesByAxis = output.shape.map((size, axis) => new Set([size, ...otherShapes.map((shape) => shape[axis]!)]));
  if (sizesByAxis.every(({ size }) => size === 1)) return output;
  const shape = sizesByAxis.map((sizes) => (sizes.size > 1 ? getSizeBound(Math.max(...sizes)) : Math.max(...sizes, 1)));
  return { ...output, shape, variable: true };
}

function getRealLayout({ shape, strides, variable }: TensorDeclaration): Pick<Tensor, "shape" | "strides"> {
  if (shape.length === 0 || shape.includes(0)) return { shape: [1] };
  if (variable) return { shape: [shape.reduce((count, size) => count * size)] };
  if (!strides) return { shape };
  return { shape: shape.map((size, axis) => (strides[axis] ? size : 1)), strides: strides.map((step) => step || 1) };
}

/** The plan's tensors for one declaration, without fills and tolerances. The last one has the declaration's name. */
export function lowerTensor(declaration: TensorDeclaration): Tensor[] {
  const { name, role, dtype, shape, variable } = declaration;
  const layout = getRealLayout(declaration);
  const tensor: Tensor = { name, role: role === "clobbered" ? "inout" : role, dtype: getStoredDtype(dtype), ...layout };
  if (isComplex(dtype)) {
    tensor.shape = [...layout.shape, 2];
    if (layout.strides) tensor.strides = [...layout.strides.map((step) => 2 * step), 1];
  }
  if (String(tensor.shape) !== String(shape) || variable) {
    const strides = declaration.strides ?? getStrides({ shape: shape.map((size) => size || 1) });
    tensor.view = { dtype, shape, strides };
  }
  if (role === "clobbered" || (shape.includes(0) && (role === "out" || role === "inout"))) tensor.discarded = true;
  if (!variable) return [tensor];
  // The shape comes first, so that a wrong length is reported as such.
  return [
    { name: name + SHAPE_SUFFIX, role: "out", dtype: "int64", shape: [shape.length] },
    { ...tensor, variable },
  ];
}
