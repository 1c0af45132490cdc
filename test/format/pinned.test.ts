/**
 * Stored packets depend on these, and the committed ones show only some of them. Before changing an expected value, read
 * "Versions" in docs/packet-format.md.
 */
import assert from "node:assert/strict";
import { test } from "node:test";
import { DISTRIBUTIONS, DTYPES, FIXTURES, FORMAT_VERSION, STRESS_FIXTURES } from "../../src/format/constants.ts";
import { computeJsonDigest } from "../../src/format/digest.ts";
import type { Case, Tensor } from "../../src/format/schema/plan.ts";
import { SCHEMAS } from "../../src/format/schemas.generated.js";
import { SCHEMA_BUILDERS } from "../../src/format/v1/schemas.ts";
import { encodeBits } from "../../src/numerics/dtypes.ts";
import { getSampledIndices } from "../../src/numerics/elements.ts";
import { generateFixtureValues } from "../../src/numerics/fixtures.ts";
import { COMMON_SECRETS } from "../../src/privacy/patterns.ts";

const computeShortDigest = (value: unknown): string => computeJsonDigest(value).slice(0, 16);

test("format 1's schemas are those of the release that defined it", () => {
  const schemas = Object.entries(SCHEMA_BUILDERS).map(([name, buildSchema]) => [name, buildSchema()]);
  assert.equal(computeShortDigest(Object.fromEntries(schemas)), "28a8f0cbf7570294");
});

test("the current schemas change only with the format's version, so that an earlier verifier says to upgrade", () => {
  const schemas = Object.entries(SCHEMAS).map(([name, getSchema]) => [name, getSchema()]);
  assert.deepEqual([FORMAT_VERSION, computeShortDigest(Object.fromEntries(schemas))], [2, "aca74b2f03170aa2"]);
});

test("replay's patterns for private data stay, since one more could reject a stored packet", () => {
  assert.equal(
    computeShortDigest(COMMON_SECRETS.map(({ pattern, hint, only }) => [`${pattern}`, `${hint}`, only])),
    "2f087571ce630a19",
  );
});

test("the normal fixtures, the distributions and a domain give the same bits", () => {
  const variants: Partial<Tensor>[] = [
    { domain: [0.25, 3] },
    { fill: { kind: "fixture" } },
    ...DISTRIBUTIONS.map((distribution) => ({
      fill: { kind: "fixture", distribution, mean: 0.3, std: 1.7, range: [1, 999] } satisfies Tensor["fill"],
    })),
  ];
  const generated = (["normal", ...STRESS_FIXTURES] as const).flatMap((fixture) =>
    variants.map((variant, seed) => {
      const tensor: Tensor = { name: "x", role: "in", dtype: "fp64", shape: [3, 331], ...variant };
      const values = generateFixtureValues({ tensors: [tensor] } as Case, tensor, { fixture, seed }, 0, 3 * 331);
      return encodeBits("fp64", [...values]);
    }),
  );
  assert.equal(computeShortDigest(generated), "9034d83f74b8270a");
});

test("every fixture of format 1 gives the same bits in every dtype, and the same elements are sampled", () => {
  const generated = DTYPES.flatMap((dtype) =>
    FIXTURES.slice(0, FIXTURES.indexOf("normal")).flatMap((fixture) =>
      [{}, { scale: 0.3, range: [1, 99] }].map((settings, seed) => {
        const fill = { kind: "fixture", ...settings } as const;
        const tensor: Tensor = { name: "x", role: "in", dtype, shape: [3, 4099], fill };
        const benchmarkCase: Case = {
          name: "",
          params: {},
          tensors: [{ ...tensor, name: "w" }, tensor],
          timings: [],
          arms: [],
        };
        const set = { fixture, seed };
        return [
          encodeBits(dtype, [...generateFixtureValues(benchmarkCase, tensor, set, 0, 2 * 4099)]),
          getSampledIndices(tensor, set),
        ];
      }),
    ),
  );
  assert.equal(computeShortDigest(generated), "1731ffec80f62d65");
});
