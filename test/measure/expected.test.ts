import assert from "node:assert/strict";
import { globSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { findSurprises, readExpectations } from "../../bench/gpu/expected.ts";
import { loadExperiment } from "../../src/experiment/load.ts";
import { resolvePackagePath } from "../../src/support/installation.ts";
import { createProject } from "../build/project.ts";
import { collectSimulated } from "../support/simulated-harness/collection.ts";

const root = resolvePackagePath("");

for (const file of globSync(join(root, "fixtures/validation/**/*.yaml"))) {
  test(`${basename(file)} of the validation gallery names each candidate, and sets no tolerance`, () => {
    const { plan } = loadExperiment(file, { root });
    const candidates = plan.arms.filter(({ role }) => role === "candidate").map(({ name }) => name);
    assert.deepEqual([...readExpectations(file).keys()], candidates);
    assert.doesNotMatch(readFileSync(file, "utf8"), /tolerance:/);
  });
}

test("an outcome that differs from the first line, or a bug that never ran, is a surprise", async () => {
  const yaml = `# expected: quick=faster twin=faster right=failed wrong=valid bug=failed broken=failed absent=valid
tensors:
  x: { role: in, shape: [64] }
  y: { role: out, shape: [64] }
oracle: copy
common: { source: k.cu, kernel: k, grid: 1, block: 64, args: [x, y] }
control: {}
candidates: { quick: {}, twin: {}, right: {}, wrong: {}, bug: {}, broken: {} }
protocol: { blocks: 8, samples: 3, cache: warm }
`;
  const file = join(createProject({ "e.yaml": yaml, "k.cu": "" }), "e.yaml");
  const records = await collectSimulated(file, {
    noise: 0.001,
    getCallNs: ({ id }) => (id.endsWith("/quick") ? 1000 : 2000),
    getDefect: ({ id }) => /\/(wrong|bug)$/.test(id) && { kind: "nan" },
    interceptRequest: ({ request }) =>
      request.command === "bind_arm" && request.binding.endsWith("/broken")
        ? { error: "setup", message: "NameError" }
        : undefined,
  });
  assert.deepEqual(findSurprises(readExpectations(file), records), [
    "the experiment has no arm absent",
    "twin in default: expected faster, got same",
    "right in default: expected failed, got same",
    "wrong in default: expected valid, got failed (nan): it wrote NaN to 1 of 64 elements of y",
    "broken in default: expected failed, got failed (setup): NameError",
  ]);
});
