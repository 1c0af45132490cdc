/** Which output elements a packet keeps, and their error bound. The harness applies it to the whole tensor. */

import type { Case, InputSet, Oracle, Tensor } from "../format/schema/plan.ts";
import type { AppliedTolerance, Real } from "../format/schema/validation.ts";
import { hashCounter } from "./fixtures.ts";
import type { BuiltinOracle } from "./oracles.ts";
import { countColumns, countRows, isInput } from "./tensors.ts";

/** The first, the last and `drawn` more, chosen by seed, in order and without repeats. */
function drawIndices(size: number, drawn: number, seed: number): number[] {
  const picks = size === 1 ? [0] : [0, size - 1];
  for (let i = 0; i < drawn; i++) {
    const pick = hashCounter(i, seed) % size;
    let position = 0;
    while (picks[position]! < pick) position++;
    if (picks[position] !== pick) picks.splice(position, 0, pick);
  }
  return picks;
}

/** Up to six columns of up to three rows, edges included. All arms of a case share them. */
export function getSampledIndices(tensor: Tensor, { seed }: InputSet): number[] {
  const columns = countColumns(tensor);
  const indices: number[] = [];
  for (const row of drawIndices(countRows(tensor), 1, seed))
    for (const column of drawIndices(columns, 4, seed + row + 1)) indices.push(row * columns + column);
  return indices;
}

/** An explicit tolerance, or the one that was applied to an input set. */
export type Bounds = Pick<AppliedTolerance, "atol" | "rtol"> & Partial<AppliedTolerance>;

const float = new DataView(new ArrayBuffer(8));

function floorToPowerOfTwo(magnitude: number): number {
  float.setFloat64(0, magnitude);
  float.setBigUint64(0, float.getBigUint64(0) & 0x7ff0_0000_0000_0000n);
  return float.getFloat64(0);
}

/** `scale` is the RMS of the expected values of the element's row, or the output's typical scale if that is larger. */
export function computeBound(expected: number, bounds: Bounds, scale: number): number {
  const { atol, rtol, scale_rtol = 0, max_inexact_count } = bounds;
  const absoluteBound = Math.max(atol, scale_rtol * scale);
  if (max_inexact_count === undefined) return absoluteBound + rtol * Math.abs(expected);
  return Math.max(absoluteBound, rtol * floorToPowerOfTwo(expected));
}

/** |actual − expected| over its bound: above 1 is wrong. */
export function computeErrorOverBound(actual: number, expected: number, bounds: Bounds, scale = 0): number {
  if (actual === expected || (bounds.accepts_nan && Number.isNaN(actual) && Number.isNaN(expected))) return 0;
  if (!Number.isFinite(actual) || !Number.isFinite(expected)) return Number.POSITIVE_INFINITY;
  return Math.abs(actual - expected) / computeBound(expected, bounds, scale);
}

/** The largest error over its bound that any one element may have. */
export const getMaxError = ({ outliers }: Bounds): number => (outliers ? (outliers.max_error ?? Number.MAX_VALUE) : 1);

/** |actual − expected| / (|expected| + scale), which a derived tolerance bounds. */
export const computeRelativeError = (actual: number, expected: number, scale: number): number =>
  computeErrorOverBound(actual, expected, { atol: 0, rtol: 1, scale_rtol: 1, accepts_nan: true }, scale);

/** Replay holds what one output element depends on in memory, as doubles. */
const MAX_READS = 2 ** 22;

/** About how many input elements a built-in oracle reads for one output element. */
export function countReadsPerElement({ name, bind }: BuiltinOracle, { tensors }: Case): number {
  const reduced = tensors.find((tensor) => tensor.name === (bind.x ?? bind.a));
  return name === "add" || name === "copy" || !reduced ? 1 : countColumns(reduced);
}

/** Whether replay can make the expected values itself. If not, the packet records them. */
export const isRecomputable = (oracle: Oracle, benchmarkCase: Case): boolean =>
  oracle.kind === "builtin" &&
  benchmarkCase.tensors.filter(isInput).every(({ fill }) => fill?.kind === "fixture") &&
  countReadsPerElement(oracle, benchmarkCase) <= MAX_READS;

export function toReal(value: number): Real {
  if (Number.isFinite(value)) return value;
  if (Number.isNaN(value)) return "nan";
  return value > 0 ? "inf" : "-inf";
}

export const fromReal = (value: Real): number =>
  typeof value === "number" ? value : Number(value.replace("inf", "Infinity"));
