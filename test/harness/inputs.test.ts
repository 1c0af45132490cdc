/** The harness's input generator, compiled for the host, must give the bits that replay computes. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { before, test } from "node:test";
import { DTYPES, FIXTURES } from "../../src/format/constants.ts";
import type { Case, InputSet, Tensor } from "../../src/format/schema/plan.ts";
import { createInputRequest } from "../../src/measure/inputs/input-requests.ts";
import { CODECS } from "../../src/numerics/dtypes.ts";
import { hashCounter } from "../../src/numerics/sampling.ts";
import { getStorageBytes, getStrides } from "../../src/numerics/tensors.ts";
import { createTemporaryDirectory, getNvccSkipReason } from "../support/cli.ts";
import { computeInputBytes } from "../support/simulated-harness/inputs.ts";

const executable = join(createTemporaryDirectory(), "inputs-stub");
before(() => {
  const sources = ["input_settings", "json_parser", "json_writer"].map((name) => `../../harness/${name}.cpp`);
  execFileSync("g++", ["-std=c++17", "inputs-stub.cpp", ...sources, "-o", executable], { cwd: import.meta.dirname });
});

interface Scenario {
  tensor: Partial<Tensor> & Pick<Tensor, "dtype">;
  set: InputSet;
  source?: Uint8Array;
}

function assertEqualBits(scenarios: Scenario[]): void {
  const runs = scenarios.map(({ tensor: settings, set, source }) => {
    const tensor: Tensor = { name: "x", role: "in", shape: [5, 67], fill: { kind: "fixture" }, ...settings };
    const request = createInputRequest({ name: "case", tensors: [tensor] } as Case, tensor, 1, set);
    const definition = { ...tensor, strides: getStrides(tensor), storage_bytes: getStorageBytes(tensor) };
    const line = JSON.stringify({ ...request, definition, source: source?.toHex() });
    return { line, tensor, expected: CODECS[tensor.dtype].decode(computeInputBytes(request, definition, source)) };
  });
  const input = runs.map(({ line }) => line).join("\n");
  const lines = execFileSync(executable, { input, encoding: "utf8", maxBuffer: 2 ** 28 }).split("\n");
  for (const [run, { line, tensor, expected }] of runs.entries()) {
    const actual = CODECS[tensor.dtype].decode(Uint8Array.fromHex(lines[run]!));
    const index = expected.findIndex((value, i) => !Object.is(value, actual[i]));
    assert.equal(index, -1, `element ${index} is ${actual[index]}, expected ${expected[index]}: ${line.slice(0, 500)}`);
  }
}

const FLOATS = DTYPES.filter((dtype) => !CODECS[dtype].range);

test("every fixture, in every dtype", () => {
  const variants = (isInteger: boolean): Partial<Tensor>[] => [
    {},
    { shape: [3, 4, 5], strides: [1, 40, 7] },
    ...(isInteger
      ? [{ domain: [1, null] }]
      : [
          ...[0.3, -1e-6, 1e4].map((scale) => ({ fill: { kind: "fixture", scale } as const })),
          ...[
            [0.1, 0.7],
            [0, null],
            [null, -3],
            [2, 2],
          ].map((domain) => ({ domain })),
        ]),
  ];
  assertEqualBits(
    DTYPES.flatMap((dtype) =>
      FIXTURES.flatMap((fixture) =>
        variants(!FLOATS.includes(dtype)).map((variant, index) => ({
          tensor: { dtype, ...variant },
          set: { fixture, seed: hashCounter(index, 1) },
        })),
      ),
    ),
  );
});

test("long rows, which reach the normal distribution's tails and every tile offset", () => {
  const fixtures = ["normal", "tile_offsets"] as const;
  assertEqualBits(
    fixtures.map((fixture) => ({ tensor: { dtype: "fp64", shape: [2, 40_000] }, set: { fixture, seed: 7 } })),
  );
});

test("every distribution, in every dtype", () => {
  const fills = [
    { distribution: "normal", mean: 3.3, std: 20.1 },
    { distribution: "log_normal", mean: -0.2, std: 3 },
    { distribution: "log_normal", std: 1000 },
    { distribution: "uniform" },
    { distribution: "uniform", range: [3, 100] },
    { distribution: "permutation", per_row: true },
    { distribution: "permutation", per_row: true, range: [7, 100] },
    { distribution: "offsets", range: [2, 111] },
  ] as const;
  const set = { fixture: "large_scale", seed: 2 ** 32 - 1 } as const;
  const createScenario = (dtype: Tensor["dtype"], fill: object): Scenario => ({
    tensor: { dtype, fill: { kind: "fixture", ...fill } },
    set,
  });
  assertEqualBits([
    ...DTYPES.flatMap((dtype) => fills.map((fill) => createScenario(dtype, fill))),
    createScenario("int32", { distribution: "permutation" }),
    createScenario("int64", { distribution: "permutation", range: [-5, 2 ** 32 - 6] }),
    createScenario("int64", { distribution: "uniform", range: [-(2 ** 50), 2 ** 50] }),
  ]);
});

test("sets that are derived from arbitrary bits", () => {
  const fill = { kind: "function", source: "inputs.py", function: "make_inputs" } as const;
  assertEqualBits(
    [...FLOATS, "int16" as const].flatMap((dtype) => {
      const source = new Uint8Array(4096 * CODECS[dtype].bytes).map((_, index) => hashCounter(index, 5));
      return (["normal", "row_scales", "large_scale", "signs"] as const).flatMap((fixture) =>
        [undefined, [-1, 2], [0.5, null]].map((domain) => ({
          tensor: { dtype, shape: [8, 512], fill, domain },
          set: { fixture, seed: 9 },
          source,
        })),
      );
    }),
  );
});

test("the device code rounds every product, as the host does", { skip: getNvccSkipReason() }, () => {
  const args = ["-std=c++17", "-O2", "-Ikernels/include", "-ptx", "harness/inputs.cu", "-o", `${executable}.ptx`];
  execFileSync("nvcc", args, { cwd: join(import.meta.dirname, "../..") });
  // ptxas may fuse a `mul` without a rounding mode with the next addition.
  const products = readFileSync(`${executable}.ptx`, "utf8").match(/\b(mul|fma|mad)[.\w]*\.f64/g);
  assert.deepEqual(new Set(products), new Set(["mul.rn.f64"]));
});
