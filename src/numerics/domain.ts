/** A tensor's `domain`: the range that its values are restricted to. */
import type { Dtype } from "../format/constants.ts";
import type { Tensor } from "../format/schema/plan.ts";
import { CODECS, decodeBits, encodeBits } from "./dtypes.ts";

export type Bounds = [low: number, high: number];

/** Keeps the arithmetic on fp64 bounds finite. */
const MAX_BOUND = 1e300;

/** The largest finite value of a floating-point dtype that is at most `magnitude`, or the smallest that is at least it. */
function roundMagnitude(dtype: Dtype, magnitude: number, direction: "down" | "up"): number {
  const bits = encodeBits(dtype, [magnitude]);
  const nearest = decodeBits(dtype, bits)[0]!;
  if (direction === "down" ? nearest <= magnitude : nearest >= magnitude) return nearest;
  const adjacent = BigInt(`0x${bits}`) + (direction === "down" ? -1n : 1n);
  return decodeBits(dtype, adjacent.toString(16).padStart(bits.length, "0"))[0]!;
}

export const getLargestValue = (dtype: Dtype): number => roundMagnitude(dtype, MAX_BOUND, "down");

/**
 * The lowest and highest value of the dtype in the domain, so that rounding never leaves it. An integer's open side is
 * that of its default range. The domain holds no such value unless low <= high.
 */
export function getDomainBounds({ dtype, domain }: Pick<Tensor, "dtype" | "domain">): Bounds {
  const { range } = CODECS[dtype];
  if (range) return [Math.ceil(domain?.[0] ?? range[0]), Math.floor(domain?.[1] ?? range[1])];
  const roundDown = (bound: number): number =>
    bound < 0 ? -roundMagnitude(dtype, -bound, "up") : roundMagnitude(dtype, Math.abs(bound), "down");
  const [low, high] = [Math.max(domain?.[0] ?? -MAX_BOUND, -MAX_BOUND), Math.min(domain?.[1] ?? MAX_BOUND, MAX_BOUND)];
  // Adding 0 removes a negative zero, which JSON would not preserve.
  return [-roundDown(-low) + 0, roundDown(high) + 0];
}

export const formatDomain = ([low, high]: (number | null)[]): string => `[${low ?? "-inf"}, ${high ?? "inf"}]`;
