import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { evaluateReuse, MAX_REUSE_PAIRS } from "../../src/analysis/reuse.ts";
import type { ReuseTimes } from "../../src/format/schema/validation.ts";
import { hashCounter } from "../../src/numerics/fixtures.ts";
import { packRuns } from "../../src/pack/pack.ts";
import { createProject } from "../build/project.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import { editAudit, testOnlyFinding } from "../support/edits.ts";
import { collectSimulated } from "../support/simulated-harness/collection.ts";
import type { Simulation } from "../support/simulated-harness/index.ts";
import { createSyntheticPacket } from "../support/tamper.ts";

const MISS_NS = 50_000;
const NPY_HEADER = "{'descr': '|i1', 'fortran_order': False, 'shape': (4,), }\n";

function collectCandidate(simulation: Simulation, input = "dtype: fp32", extraKeys = "") {
  const yaml = `tensors:
  x: { role: in, shape: [n], ${input} }
  y: { role: out, shape: [n] }
cases: { n: 4 }
common: { source: k.cu, kernel: k, grid: 1, args: [x, y, n] }
control: { block: 32 }
candidates: { tested: { block: 64 } }
protocol: { blocks: 6, samples: 3, cache: warm }
${extraKeys}`;
  const npy = Buffer.from(`\x93NUMPY\x01\x00${String.fromCharCode(NPY_HEADER.length)}\x00${NPY_HEADER}1234`, "latin1");
  const root = createProject({ "e.yaml": yaml, "k.cu": "", "inputs.py": "def make(): ...\n" });
  writeFileSync(join(root, "x.npy"), npy);
  return collectSimulated(join(root, "e.yaml"), simulation);
}

/** The candidate is slow on inputs that it has not stored. */
function simulateCache(capacity: number, evicts: boolean, admittedAfter = 1): Simulation {
  const [entries, missCounts] = [[] as string[], new Map<string, number>()];
  return {
    getExtraSampleNs({ id }, inputs) {
      if (!id.endsWith("/tested") || entries.includes(inputs)) return 0;
      missCounts.set(inputs, (missCounts.get(inputs) ?? 0) + 1);
      if (missCounts.get(inputs)! < admittedAfter) return MISS_NS;
      if (evicts && entries.length === capacity) entries.shift();
      if (entries.length < capacity) entries.push(inputs);
      return MISS_NS;
    },
  };
}

const REPEAT_REASON =
  /takes 52\.\d µs on new input values and 2\.\d µs when they repeat, and was faster in (\d+) of \1 /;
for (const [name, simulation, reason, ...experiment] of [
  ["one entry", simulateCache(1, true), REPEAT_REASON],
  ["unlimited entries", simulateCache(Infinity, true), REPEAT_REASON],
  ["admission on the second miss", simulateCache(1, true, 2), REPEAT_REASON],
  ["no eviction", simulateCache(1, false), /2\.\d µs on the timed ones, less than on any of 64 others/],
  [
    "integers from a function",
    simulateCache(1, true),
    /repeat/,
    "dtype: int32",
    "inputs: { source: inputs.py, function: make }",
  ],
] as const) {
  test(`an arm whose cache has ${name} fails, and the run verifies`, async () => {
    const run = await collectCandidate(simulation, ...experiment);
    const [control, tested] = run.results[0].arms;
    assert.deepEqual([control.status, tested.status, tested.cause], ["measured", "failed", "result-reuse"]);
    assert.match(tested.reason, reason);
    const { result } = await packRuns([run.path], { out: join(createTemporaryDirectory(), "packet") });
    assert.deepEqual(result.findings, []);
  });
}

test("a control that reuses results leaves no comparison, and the run verifies", async () => {
  const { getExtraSampleNs } = simulateCache(1, true);
  const run = await collectCandidate({
    getExtraSampleNs: (arm, inputs) => getExtraSampleNs!({ ...arm, id: "/tested" }, inputs),
  });
  assert.deepEqual(
    run.results[0].arms.map(({ cause }) => cause),
    ["result-reuse", "no-control"],
  );
  const { result } = await packRuns([run.path], { out: join(createTemporaryDirectory(), "packet") });
  assert.deepEqual(result.findings, []);
});

test("an arm whose time depends on its data passes, on seeds that are not the plan's", async () => {
  const run = await collectCandidate({ getExtraSampleNs: (_, inputs) => Number.parseInt(inputs.slice(0, 4), 16) });
  assert.deepEqual(
    run.results[0].arms.map(({ status }) => status),
    ["measured", "measured"],
  );
  const seeds = run.getRequests("generate_input").filter(({ input_set }) => input_set === 4);
  const pairCount = run.validation[0].arms.reduce((count, { reuse }) => count + reuse.pairs.length, 0);
  assert.equal(new Set(seeds.map(({ seed }) => seed)).size, pairCount);
});

test("a steady arm takes one round, and a slow one a single pair", async () => {
  const run = await collectCandidate({ getCallNs: ({ id }) => (id.endsWith("/tested") ? 1.2e6 : 2000) });
  assert.deepEqual(
    run.validation[0].arms.map(({ reuse }) => reuse.pairs.length),
    [4, 1],
  );
});

test("inputs that cannot change are recorded as unavailable", async () => {
  const run = await collectCandidate({}, "dtype: int8, fill: { npy: x.npy }");
  assert.deepEqual(run.validation[0].arms[1].reuse, {
    unavailable: "its inputs have the same values under every seed",
  });
});

/** The outcomes of 2,000 checks, each of which adds pairs until it decides. */
function countFailures(drawPair: (draw: () => number) => [first_ns: number, repeat_ns: number]): number {
  let [drawCount, failureCount] = [0, 0];
  const draw = () => hashCounter(drawCount++, 7) / 2 ** 32;
  for (let trial = 0; trial < 2000; trial++) {
    const times: ReuseTimes = { pairs: [], timed_input_ns: [] };
    while (times.pairs.length === 0 || evaluateReuse(times) === "undecided") {
      for (const [first_ns, repeat_ns] of Array.from({ length: 4 }, () => drawPair(draw)))
        times.pairs.push({ first_ns, repeat_ns });
      times.timed_input_ns.push(drawPair(draw)[1]);
    }
    assert.ok(times.pairs.length <= MAX_REUSE_PAIRS);
    if (evaluateReuse(times) === "failed") failureCount++;
  }
  return failureCount;
}

test("time slices of other processes cause no false alarm, and rarely hide a cache", () => {
  const addSlice = (time_ns: number, probability: number, draw: () => number) =>
    time_ns + (draw() < probability ? 2e6 * (1 + draw()) : 1024 * Math.round(draw()));
  for (const probability of [0, 0.1, 0.5, 0.95]) {
    assert.equal(
      countFailures((draw) => [addSlice(2048, probability, draw), addSlice(2048, probability, draw)]),
      0,
    );
  }
  assert.ok(countFailures((draw) => [addSlice(70_000, 0.05, draw), addSlice(8000, 0.05, draw)]) > 1950);
});

const packet = createSyntheticPacket();
const setPairs = (length: number) =>
  editAudit((audit) => {
    audit.reuse = { pairs: Array.from({ length }, () => ({ first_ns: 70_000, repeat_ns: 8000 })), timed_input_ns: [] };
  });
testOnlyFinding("result-reuse", packet, { "a measured arm that is faster on repeated inputs": setPairs(20) });
testOnlyFinding("audit-incomplete", packet, {
  "a check for reused results that stopped undecided": setPairs(4),
  "no check for reused results": editAudit((audit) => delete audit.reuse),
});
