import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { packRuns } from "../../src/pack/pack.ts";
import { createProject } from "../build/project.ts";
import { createTemporaryDirectory, runAba } from "../support/cli.ts";
import { type CollectionOptions, collectSimulated } from "../support/simulated-harness/collection.ts";

function collectExperiment(x: string, protocol: string, options?: CollectionOptions) {
  const yaml = `tensors:
  x: { role: in, shape: [4, n], ${x} }
  y: { role: out, shape: [4, n] }
oracle: softmax
cases: { n: 50 }
common: { source: a.cu, kernel: softmax, args: [x, y, n], grid: 1 }
control: { name: narrow, block: 32 }
candidates: { wide: { block: 64 } }
protocol: { blocks: 6, samples: 4, cache: warm, ${protocol} }
`;
  return collectSimulated(join(createProject({ "e.yaml": yaml, "a.cu": "// Never compiled.\n" }), "e.yaml"), options);
}

test("each run, repeat and input set has its own seed, unless the author fixes one", async () => {
  const collectSeeds = async (protocol: string, drawnSeed: number) =>
    (await collectExperiment("", protocol, { drawnSeed })).plan.protocol.inputs.map(({ seed }) => seed);
  assert.equal(new Set([...(await collectSeeds("", 1)), ...(await collectSeeds("", 2))]).size, 8);
  assert.deepEqual(await collectSeeds("seed: 5", 1), await collectSeeds("seed: 5", 2));

  const { path, plan } = await collectExperiment("", "", { repeats: 2 });
  const second = JSON.parse(readFileSync(join(path, `${plan.name}.run2of2/plan.json`), "utf8"));
  assert.notEqual(second.protocol.inputs[0].seed, plan.protocol.inputs[0]!.seed);
  assert.ok((await packRuns([path], { out: join(createTemporaryDirectory(), "packet") })).result.ok);
});

test("the README, the terminal, the comment and the page show how the inputs were narrowed", async () => {
  const { path } = await collectExperiment("domain: [0, null]", "stress: false, seed: 5");
  const cwd = createTemporaryDirectory();
  assert.ok((await packRuns([path], { out: join(cwd, "packet") })).result.ok);
  assert.equal(runAba(["report", "packet", "--out", "page.html"], { cwd }).status, 0);
  const texts = ["packet/README.md", "page.html"].map((file) => readFileSync(join(cwd, file), "utf8"));
  const outputs = [
    ["replay", "packet"],
    ["report", "packet", "--markdown"],
  ].map((args) => runAba(args, { cwd }).stdout);
  for (const text of [...texts, ...outputs])
    assert.match(text.replaceAll("\\", "").replace(/\s+/g, " "), /x in \[0, inf\].*no stress sets.*fixed seed/);
});
