/** New input sets from given values. `derive_bits` in harness/input_values.h gives the same bits. */
import type { Dtype, FixtureName } from "../format/constants.ts";
import type { Case, InputSet, Tensor } from "../format/schema/plan.ts";
import { type Bounds, getDomainBounds, getLargestValue } from "./domain.ts";
import { CODECS, roundToDtype } from "./dtypes.ts";
import { getStressScale, getTensorSeed } from "./fixtures.ts";
import { hashCounter, reflectValue } from "./sampling.ts";

export interface Derivation {
  fixture: FixtureName;
  seed: number;
  domain: Bounds;
  /** Values of at least this magnitude are copied: near the dtype's limit, they are masks. */
  keep_from: number;
}

export function getDerivation(benchmarkCase: Case, tensor: Tensor, set: InputSet): Derivation {
  const { dtype, fill } = tensor;
  const isCopied = CODECS[dtype].range !== undefined || (fill && "vary" in fill && fill.vary === false);
  return {
    fixture: set.fixture,
    seed: getTensorSeed(benchmarkCase, tensor, set) >>> 0,
    domain: getDomainBounds(tensor),
    keep_from: isCopied ? 0 : getLargestValue(dtype) / 2,
  };
}

/**
 * Multiplies each element by a factor in (0.5, 1], and by a stress set's scale. Zeros, infinities and NaNs are
 * kept, and so are signs, except by `signs`. `source` holds the elements in row-major order.
 */
export function deriveValues(
  source: Float64Array,
  dtype: Dtype,
  columns: number,
  derivation: Derivation,
): Float64Array {
  const { fixture, seed, domain, keep_from } = derivation;
  const varied = source.map((original, index) => {
    const mayNegate = fixture === "signs" && -original >= domain[0] && -original <= domain[1];
    const value = mayNegate && hashCounter(index, seed) & 1 ? -original : original;
    const factor =
      (1 - hashCounter(index, seed) / 2 ** 33) * getStressScale(fixture, Math.floor(index / columns), seed);
    const [low, high] = value > 0 ? [Math.max(domain[0], 0), domain[1]] : [domain[0], Math.min(domain[1], 0)];
    return low <= high ? reflectValue(value * factor, low, high) : value;
  });
  return roundToDtype(dtype, varied).map((value, index) => {
    const magnitude = Math.abs(source[index]!);
    return magnitude > 0 && magnitude < keep_from && value !== 0 ? value : source[index]!;
  });
}
