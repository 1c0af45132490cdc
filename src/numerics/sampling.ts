/**
 * Random values as functions of a counter and a seed. harness/input_values.h repeats these operations in the same order,
 * and must give the same bits. So only integer arithmetic and correctly rounded operations may be used: no Math.log or Math.exp.
 */

/** A 32-bit mix of a counter and a seed. */
export function hashCounter(counter: number, seed: number): number {
  let h = Math.imul(counter ^ Math.imul(seed + 1, 0x9e3779b1), 0x85ebca6b);
  h = Math.imul(h ^ (h >>> 15) ^ seed, 0xc2b2ae35);
  h = Math.imul(h ^ (h >>> 13), 0x27d4eb2f);
  return (h ^ (h >>> 16)) >>> 0;
}

/** Uniform on [0, 1), with 53 random bits. */
export const drawFraction = (counter: number, seed: number): number =>
  (hashCounter(counter, seed) + (hashCounter(counter, seed ^ 0x5bd1e995) >>> 11) / 2 ** 21) / 2 ** 32;

/** ln(n / 2^33) for an integer n in [1, 2^32), within 2e-9. */
function computeTailLog(n: number): number {
  const exponent = 31 - Math.clz32(n);
  const mantissa = n / ((1 << exponent) >>> 0);
  const z = (mantissa - 1) / (mantissa + 1);
  const s = z * z;
  const series = (((((((1 / 15) * s + 1 / 13) * s + 1 / 11) * s + 1 / 9) * s + 1 / 7) * s + 1 / 5) * s + 1 / 3) * s + 1;
  return (exponent - 33) * Math.LN2 + 2 * z * series;
}

/** A probability of 0.02425, in units of 2^-32. */
const TAIL_RANK = 104_152_957;

/** A standard normal value, within ±6.34: Acklam's rational approximation of the quantile function. */
export function drawNormal(counter: number, seed: number): number {
  const hash = hashCounter(counter, seed);
  const isUpperHalf = hash >= 2 ** 31;
  const rank = isUpperHalf ? ~hash : hash;
  let quantile: number;
  if (rank < TAIL_RANK) {
    const q = Math.sqrt(-2 * computeTailLog(2 * rank + 1));
    const leading = (-7.784894002430293e-3 * q - 0.3223964580411365) * q - 2.400758277161838;
    quantile =
      (((leading * q - 2.549732539343734) * q + 4.374664141464968) * q + 2.938163982698783) /
      ((((7.784695709041462e-3 * q + 0.3224671290700398) * q + 2.445134137142996) * q + 3.754408661907416) * q + 1);
  } else {
    const q = (rank + 0.5) / 2 ** 32 - 0.5;
    const r = q * q;
    const leading = (-39.69683028665376 * r + 220.9460984245205) * r - 275.9285104469687;
    const divisor = (-54.47609879822406 * r + 161.5858368580409) * r - 155.6989798598866;
    quantile =
      ((((leading * r + 138.357751867269) * r - 30.66479806614716) * r + 2.506628277459239) * q) /
      (((divisor * r + 66.80131188771972) * r - 13.28068155288572) * r + 1);
  }
  return isUpperHalf ? -quantile : quantile;
}

/** e^x, with x clamped to ±700. The relative error is below 1e-13. */
export function computeExponential(x: number): number {
  const clamped = Math.min(Math.max(x, -700), 700);
  const exponent = Math.floor(clamped * Math.LOG2E + 0.5);
  const remainder = clamped - exponent * Math.LN2;
  let series = 1;
  for (let order = 12; order > 0; order--) series = 1 + series * remainder * (1 / order);
  return series * 2 ** exponent;
}

/** Element `position` of a permutation of 0 to `size` − 1 ≤ 2^32 − 1: a Feistel network with cycle walking. */
export function permuteIndex(position: number, size: number, seed: number): number {
  const halfBits = Math.max((33 - Math.clz32(size - 1)) >> 1, 1);
  const mask = (1 << halfBits) - 1;
  let value = position;
  do {
    let left = value >>> halfBits;
    let right = value & mask;
    for (let round = 0; round < 6; round++) {
      const next = left ^ (hashCounter(right + (round << 16), seed) & mask);
      left = right;
      right = next;
    }
    value = ((left << halfBits) | right) >>> 0;
  } while (value >= size);
  return value;
}

/** In [1/16, 16). Of two adjacent rows, one is below 1 and the other is not. */
export function drawRowScale(row: number, seed: number): number {
  const hash = hashCounter(row, ~seed);
  return ((1 + (hash >>> 8) / 2 ** 24) * (1 << ((hash & 3) + 4 * ((row ^ seed) & 1)))) / 16;
}

export const clampValue = (value: number, low: number, high: number): number =>
  value < low ? low : Math.min(value, high);

/** Reflects `value` at the bounds until it lies between them. Clamping would make many values equal. */
export function reflectValue(value: number, low: number, high: number): number {
  if (value >= low && value <= high) return value;
  const period = 2 * (high - low);
  const distance = value < low ? low - value : value - high;
  const phase = distance - period * Math.floor(distance / period);
  const offset = phase > high - low ? period - phase : phase;
  // NaN for an infinite value, or equal bounds.
  return clampValue(offset >= 0 ? (value < low ? low + offset : high - offset) : value, low, high);
}
