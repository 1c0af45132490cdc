import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { loadExperiment } from "../../src/experiment/load.ts";
import { packRuns } from "../../src/pack/pack.ts";
import { createProject } from "../build/project.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import { collectSimulated } from "../support/simulated-harness/collection.ts";
import type { Exchange } from "../support/simulated-harness/index.ts";

const EXPERIMENT = `tensors:
  a: { role: in, shape: [n] }
  b: { role: in, shape: [n], fill: { scale: 2 } }
  c: { role: out, shape: [n] }
inputs: { source: inputs.py, function: make_inputs }
cases: { n: 100 }
common: { source: add.cu, kernel: add, args: [a, b, c, n] }
control: { name: narrow, grid: ceil(n / 32), block: 32 }
candidates:
  wide: { grid: 1, block: 1024 }
protocol: { blocks: 6, samples: 4, cache: warm }
`;

function writeExperiment(yaml = EXPERIMENT) {
  const root = createProject({ "e.yaml": yaml, "add.cu": "", "inputs.py": "def make_inputs(n): ...\n", "g.ts": "" });
  return { root, file: join(root, "e.yaml") };
}

const collectWithResponses = (createResponse: () => unknown) =>
  collectSimulated(writeExperiment(EXPERIMENT.replace("block: 1024", "block: 1024, host: second")).file, {
    interceptRequest: ({ request }: Exchange) =>
      request.command === "call_input_function" && request.input_set === 0 ? createResponse() : undefined,
  });

test("the function supplies the inputs that have no fill, from each set's seed, and the run verifies", async () => {
  const { root, file } = writeExperiment();
  const run = await collectSimulated(file);
  const requests = run.getRequests("call_input_function");
  assert.deepEqual(requests[0], {
    command: "call_input_function",
    case: "n=100",
    input_set: 0,
    tensors: ["a"],
    path: join(root, "inputs.py"),
    tree: root,
    entry: "make_inputs",
    params: { n: 100 },
    seed: run.plan.protocol.inputs[0].seed,
  });
  const listSets = (sent: { input_set: number }[]) => [...new Set(sent.map(({ input_set }) => input_set))].sort();
  assert.deepEqual(listSets(requests), [0, 1, 4], "the plain sets, and that of the check for reused results");
  assert.deepEqual(listSets(run.getRequests("derive_input")), [2, 3], "the stress sets");
  assert.ok(run.plan.sources.some(({ path }) => path === "inputs.py"));
  const { result } = await packRuns([run.path], { out: join(createTemporaryDirectory(), "packet") });
  assert.deepEqual(result.findings, []);
});

test("a function that gives a second process other values ends the collection", async () => {
  let callCount = 0;
  await assert.rejects(
    collectWithResponses(() => (callCount++ === 0 ? undefined : { checksums: { a: "0".repeat(16) } })),
    /inputs\.py: make_inputs, in case n=100: two calls with seed \d+ returned different values for a\./,
  );
});

test("the function's exception is attributed to it, and to no arm", async () => {
  await assert.rejects(
    collectWithResponses(() => ({ error: "setup", message: "KeyError (line 1): 'm'" })),
    /inputs\.py: make_inputs, in case n=100: KeyError \(line 1\)/,
  );
});

for (const [from, to, expected] of [
  ["inputs.py", "g.ts", /expected a \.py file, but found g\.ts/],
  ["a: { role: in,", "a: { fill: { scale: 3 }, role: in,", /no input is left for this function/],
] as const) {
  test(`loading rejects ${to}`, () => {
    const { root, file } = writeExperiment(EXPERIMENT.replace(from, to));
    assert.throws(() => loadExperiment(file, { root }), expected);
  });
}
