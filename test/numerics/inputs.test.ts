/** The values that an experiment file's `fill` and `domain` give. */
import assert from "node:assert/strict";
import { test } from "node:test";
import type { FixtureName } from "../../src/format/constants.ts";
import type { Case, Tensor } from "../../src/format/schema/plan.ts";
import { deriveValues, getDerivation } from "../../src/numerics/derived-inputs.ts";
import { roundToDtype } from "../../src/numerics/dtypes.ts";
import { generateFixtureValues } from "../../src/numerics/fixtures.ts";
import { countElements } from "../../src/numerics/tensors.ts";
import { ARMS, CASES, getErrorMessage, loadPlan } from "../experiment/project.ts";

const loadCase = (settings: string): Case =>
  loadPlan(`tensors:\n  x: { role: in, ${settings} }\n  y: { role: out, shape: [1] }\n${CASES}${ARMS}`).cases[0]!;

function generateValues(settings: string, fixture: FixtureName = "normal", seed = 1): number[] {
  const benchmarkCase = loadCase(settings);
  const tensor = benchmarkCase.tensors[0]!;
  const values = generateFixtureValues(benchmarkCase, tensor, { fixture, seed }, 0, countElements(tensor));
  return [...roundToDtype(tensor.dtype, values)];
}

const getMean = (values: number[]) => values.reduce((sum, value) => sum + value) / values.length;
const getRms = (values: number[]) => Math.sqrt(getMean(values.map((value) => value ** 2)));
const getShare = (values: number[], matches: (value: number) => boolean) =>
  values.filter(matches).length / values.length;
const sortAscending = (values: number[]) => values.toSorted((a, b) => a - b);
const assertNear = (actual: number, expected: number, margin: number) =>
  assert.ok(Math.abs(actual - expected) <= margin, `expected ${expected} ± ${margin}, got ${actual}`);

test("the default is standard normal, with full mantissas, and independent between seeds", () => {
  const values = generateValues("shape: [200000]");
  // The normal distribution function at these points, within four standard errors.
  for (const [bound, share] of [
    [-3, 0.00135],
    [-2, 0.02275],
    [-1, 0.15866],
    [0, 0.5],
    [2.5, 0.99379],
  ] as const)
    assertNear(
      getShare(values, (value) => value < bound),
      share,
      4 * Math.sqrt((share * (1 - share)) / values.length),
    );
  const words = [...new Uint32Array(Float32Array.from(values).buffer)];
  assertNear(
    getShare(words, (word) => word % 2 === 1),
    0.5,
    0.005,
  );
  const others = generateValues("shape: [200000]", "normal", 2);
  assertNear(getMean(values.map((value, index) => value * others[index]!)), 0, 0.01);
});

test("on every seed, the stress sets overflow an unshifted exp and an fp16 square, and vary the rows", () => {
  for (let seed = 0; seed < 20; seed++) {
    const large = generateValues("shape: [512], dtype: fp16", "large_scale", seed);
    assert.ok(large.every(Number.isFinite));
    assert.ok(large.some((value) => Math.fround(Math.exp(value)) === Infinity));
    assert.ok(large.some((value) => Math.f16round(value ** 2) === Infinity));
    const values = generateValues("shape: [8, 256]", "row_scales", seed);
    const scales = Array.from({ length: 8 }, (_, row) => getRms(values.slice(256 * row, 256 * (row + 1))));
    assert.ok(Math.max(...scales) > 4 * Math.min(...scales));
  }
});

test("a domain bounds every fixture after rounding, and keeps random values distinct", () => {
  for (const fixture of ["normal", "large_scale", "zero", "dominant", "masked"] as const) {
    const values = generateValues("shape: [4, 256], dtype: bf16, domain: [0.3, 0.7]", fixture);
    assert.ok(
      values.every((value) => value >= 0.3 && value <= 0.7),
      fixture,
    );
  }
  assert.ok(generateValues("shape: [99], dtype: fp16, domain: [1e-30, null]", "zero").every((value) => value > 0));
  assert.ok(new Set(generateValues("shape: [1000], domain: [0, 1]", "large_scale")).size > 990);
  const tokens = generateValues("shape: [1000], dtype: int32, domain: [0, 50 * n]");
  assert.ok(Math.min(...tokens) >= 0 && Math.max(...tokens) > 49_000 && Math.max(...tokens) <= 50_000);
});

test("a distribution has its parameters in every input set", () => {
  const draw = (fill: string) => generateValues(`shape: [20000], fill: { distribution: ${fill} }`, "large_scale");
  for (const values of [draw("normal, mean: 2, std: 0.5"), draw("log_normal, mean: 2, std: 0.5").map(Math.log)]) {
    assertNear(getMean(values), 2, 0.015);
    assertNear(getRms(values.map((value) => value - 2)), 0.5, 0.01);
  }
  const uniform = sortAscending(draw("uniform, range: [-0.5, 1.5]"));
  for (const [index, expected] of [
    [0, -0.5],
    [5000, 0],
    [19_999, 1.5],
  ] as const)
    assertNear(uniform[index]!, expected, 0.03);
});

test("a permutation repeats no value, and offsets rise from the first to the last", () => {
  const draw = (fill: string, seed = 1) =>
    generateValues(`shape: [3, 37], dtype: int32, fill: { distribution: ${fill} }`, "zero", seed);
  const splitRows = (values: number[]) => [0, 1, 2].map((row) => values.slice(37 * row, 37 * (row + 1)));
  assert.deepEqual(sortAscending(draw("permutation")), [...Array(111).keys()]);
  assert.notDeepEqual(draw("permutation"), draw("permutation", 2));
  const rows = splitRows(draw("permutation, per_row: true, range: [10, 59]"));
  assert.notDeepEqual(rows[0], rows[1]);
  for (const row of rows) assert.equal(new Set(row.filter((value) => value >= 10 && value <= 59)).size, 37);
  for (const row of splitRows(draw("offsets, range: [0, n]"))) {
    assert.deepEqual([row, row[0], row.at(-1)], [sortAscending(row), 0, 1000]);
    assert.ok(new Set(row.slice(1).map((offset, index) => offset - row[index]!)).size > 10);
  }
});

test("a derived set varies ordinary values, and keeps zeros, signs, non-finite values and masks", () => {
  const tensor: Tensor = { name: "x", role: "in", dtype: "fp16", shape: [9] };
  const kept = [0, -0, Infinity, -Infinity, Number.NaN, -65_504];
  const source = Float64Array.of(1.5, -3, 20_000, ...kept);
  const derive = (fixture: FixtureName) => [
    ...deriveValues(source, "fp16", 9, getDerivation({ tensors: [tensor] } as Case, tensor, { fixture, seed: 3 })),
  ];
  for (const [fixture, scale] of [
    ["normal", 1],
    ["large_scale", 128],
  ] as const) {
    const values = derive(fixture);
    for (const index of [0, 1]) assertNear(values[index]! / source[index]! / scale, 0.75, 0.249);
    assert.ok(values[2]! > 0 && Number.isFinite(values[2]));
    assert.deepEqual(values.slice(3), kept);
  }
});

for (const [settings, message] of [
  ["domain: [1, 0]", /expected \[low, high\] around values of fp32, but found \[1, 0\]/],
  ["dtype: bf16, domain: [1.001, 1.002]", /around values of bf16/],
  ["dtype: int8, domain: [0, 300]", /around values of int8/],
  ["dtype: int32, domain: [0, 5], fill: { range: [0, 9] }", /range \[0, 9\] exceeds \[0, 5\]/],
  ["fill: { distribution: uniform, std: 1 }", /uniform takes range/],
  ["fill: { distribution: normal, std: -1 }", /expected at least 0/],
  ["dtype: int32, fill: { distribution: offsets }", /"range:" is missing/],
  ["dtype: uint8, fill: { distribution: permutation }", /within uint8, but found \[0, 999\]/],
  ["dtype: int32, fill: { distribution: permutation, range: [0, 9] }", /1000 elements needs .* has 10/],
] as const) {
  test(`${settings} is rejected with the cause`, () =>
    assert.match(
      getErrorMessage(() => loadCase(`shape: [n], ${settings}`)),
      message,
    ));
}
