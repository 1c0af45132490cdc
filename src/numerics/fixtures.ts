/**
 * Inputs from a counter hash. harness/input_values.h makes the same bits on the device, so no tensor is bundled: the
 * verifier generates the elements that it needs.
 */

import { type DistributionName, type Dtype, type FixtureName, STRESS_FIXTURES } from "../format/constants.ts";
import type { Case, InputSet, Tensor } from "../format/schema/plan.ts";
import { type Bounds, getDomainBounds } from "./domain.ts";
import { CODECS } from "./dtypes.ts";
import {
  clampValue,
  computeExponential,
  drawFraction,
  drawNormal,
  drawRowScale,
  hashCounter,
  permuteIndex,
  reflectValue,
} from "./sampling.ts";
import { countColumns, countElements } from "./tensors.ts";

export { hashCounter };

type Generator = FixtureName | DistributionName;

/** Of the values, 24% then overflow an fp32 `exp`, and 4.6% overflow when squared in fp16. */
const LARGE_SCALE = 128;

/** A set that exposes overflow and mixed-up rows, and on which the control itself may not be valid. */
export const isStressSet = ({ fixture }: Pick<InputSet, "fixture">): boolean =>
  fixture === "signs" || STRESS_FIXTURES.some((name) => name === fixture);

export const getStressScale = (fixture: Generator, row: number, seed: number): number =>
  fixture === "row_scales" ? drawRowScale(row, seed) : fixture === "large_scale" ? LARGE_SCALE : 1;

/** Changes a part of one row in place. It starts at `column`; `chosen` is one column of each row. */
type RowTransform = (a: Float64Array, column: number, chosen: number) => unknown;

/** `a` comes in uniform on the multiples of 1/1024 in [−8, 8]. Each has a loop of its own, for speed. */
const ROW_TRANSFORMS: Partial<Record<Generator, RowTransform>> = {
  zero: (a) => a.fill(0),
  constant: (a) => a.fill(3),
  dominant: (a, column, chosen) => chosen >= column && a.fill(1024, chosen - column, chosen - column + 1),
  alternating(a, column) {
    for (let i = 0; i < a.length; i++) a[i] = (column + i) & 1 ? 12 : -12;
  },
  tile_offsets(a, column) {
    for (let i = 0; i < a.length; i++) a[i] = a[i]! + 8 * (((column + i) >>> 12) % 7) - 24;
  },
  common_offset(a) {
    for (let i = 0; i < a.length; i++) a[i]! += 1000;
  },
  near_zero(a) {
    for (let i = 0; i < a.length; i++) a[i]! *= 1e-4;
  },
  masked: (a, column, chosen) => a.fill(Number.NEGATIVE_INFINITY, Math.max(chosen + 1 - column, 0)),
};
/** These start from zeros instead. */
const NON_RANDOM_FIXTURES: Generator[] = ["zero", "constant", "dominant", "alternating"];

export const hasEqualRows = ({ fixture }: FixtureSpec): boolean =>
  NON_RANDOM_FIXTURES.includes(fixture) && fixture !== "dominant";

function drawUniform(values: Float64Array, start: number, seed: number, low: number, high: number, unit: number): void {
  const levels = (high - low + 1) / 2 ** 32;
  for (let i = 0; i < values.length; i++) values[i] = (Math.floor(hashCounter(start + i, seed) * levels) + low) * unit;
}

/** Each tensor of a case draws from its own stream, so that two inputs are never equal. */
export const getTensorSeed = (benchmarkCase: Case, tensor: Tensor, set: InputSet): number =>
  set.seed + 1000 * benchmarkCase.tensors.findIndex(({ name }) => name === tensor.name);

/** The fields of a `generate_input` request that determine the values. */
export interface GeneratorSettings {
  fixture: Generator;
  seed: number;
  /** Of an integer dtype, and of `uniform`, `permutation` and `offsets`. */
  range: Bounds;
  scale: number;
  mean: number;
  std: number;
  /** How many consecutive elements one permutation covers. */
  period: number;
  /** Of a floating-point dtype. */
  domain?: Bounds;
}

/** All that a tensor's values depend on. Tensors that differ only in their number of rows mostly have equal specs. */
export interface FixtureSpec extends GeneratorSettings {
  dtype: Dtype;
  columns: number;
}

export function getFixtureSpec(benchmarkCase: Case, tensor: Tensor, set: InputSet): FixtureSpec {
  const fill = tensor.fill?.kind === "fixture" ? tensor.fill : undefined;
  const { dtype } = tensor;
  const isInteger = CODECS[dtype].range !== undefined;
  const fixture = fill?.fixture ?? set.fixture;
  const isNormal = fixture === "normal" || isStressSet({ fixture });
  const generator = fill?.distribution ?? (isInteger && isNormal ? "random" : fixture);
  const period = generator !== "permutation" ? 0 : fill?.per_row ? countColumns(tensor) : countElements(tensor);
  const getDefaultRange = (): Bounds => {
    if (generator === "permutation") return [0, period - 1];
    return isInteger ? getDomainBounds(tensor) : [0, 1];
  };
  return {
    fixture: isInteger && generator === "uniform" ? "random" : generator,
    seed: getTensorSeed(benchmarkCase, tensor, set) >>> 0,
    range: (fill?.range as Bounds | undefined) ?? getDefaultRange(),
    scale: fill?.scale ?? 1,
    mean: fill?.mean ?? 0,
    std: fill?.std ?? 1,
    period,
    ...(tensor.domain && !isInteger && { domain: getDomainBounds(tensor) }),
    dtype,
    columns: countColumns(tensor),
  };
}

/** Elements `start` to `start + count` of a tensor that a fixture fills, before they are rounded to its dtype. */
export const generateFixtureValues = (
  benchmarkCase: Case,
  tensor: Tensor,
  set: InputSet,
  start: number,
  count: number,
): Float64Array => fillFixture(new Float64Array(count), getFixtureSpec(benchmarkCase, tensor, set), start);

/** Fills a part of one row. `start` is the index of its first element. */
function fillRow(values: Float64Array, spec: FixtureSpec, start: number): void {
  const { fixture, seed, columns, mean, std, period } = spec;
  const low = spec.range[0];
  const high = spec.range[1];
  const row = Math.floor(start / columns);
  const drawEach = (draw: (index: number) => number) => {
    for (let i = 0; i < values.length; i++) values[i] = draw(start + i);
  };
  switch (fixture) {
    case "normal":
    case "signs":
    case "row_scales":
    case "large_scale": {
      const deviation = std * getStressScale(fixture, row, seed);
      for (let i = 0; i < values.length; i++) values[i] = mean + deviation * drawNormal(start + i, seed);
      break;
    }
    case "log_normal":
      drawEach((index) => computeExponential(mean + std * drawNormal(index, seed)));
      break;
    case "uniform":
      drawEach((index) => low + (high - low) * drawFraction(index, seed));
      break;
    case "permutation":
      drawEach(
        (index) => low + permuteIndex(index % period, high - low + 1, hashCounter(Math.floor(index / period), seed)),
      );
      break;
    case "offsets":
      // Each inner offset is within half a segment of its evenly spaced position, so the offsets never decrease.
      drawEach((index) => {
        const position = index % columns;
        if (position === columns - 1) return high;
        if (position === 0) return low;
        const jittered = position - 0.5 + hashCounter(index, seed) / 2 ** 32;
        return low + Math.floor((jittered * (high - low)) / (columns - 1) + 0.5);
      });
      break;
    default:
      if (NON_RANDOM_FIXTURES.includes(fixture)) values.fill(0);
      else if (CODECS[spec.dtype].range) drawUniform(values, start, seed, low, high, 1);
      else drawUniform(values, start, seed, -8192, 8192, 1 / 1024);
      ROW_TRANSFORMS[fixture]?.(values, start % columns, hashCounter(row, ~seed) % columns);
  }
}

export function fillFixture(values: Float64Array, spec: FixtureSpec, start: number): Float64Array {
  const { fixture, columns, scale, domain } = spec;
  const count = values.length;
  // A view of a small array moves its data off the heap, which costs more than filling it.
  if (count <= columns - (start % columns)) fillRow(values, spec, start);
  else
    for (let i = 0; i < count; i += columns - ((start + i) % columns))
      fillRow(values.subarray(i, i + columns - ((start + i) % columns)), spec, start + i);
  if (CODECS[spec.dtype].range) {
    const [low, high] = spec.range;
    if (fixture !== "random") for (let i = 0; i < count; i++) values[i] = clampValue(Math.round(values[i]!), low, high);
    return values;
  }
  if (scale !== 1) for (let i = 0; i < count; i++) values[i]! *= scale;
  // Clamping preserves the order of a pattern's values.
  const restrictValue = NON_RANDOM_FIXTURES.includes(fixture) || fixture === "offsets" ? clampValue : reflectValue;
  if (domain) for (let i = 0; i < count; i++) values[i] = restrictValue(values[i]!, domain[0], domain[1]);
  return values;
}
