/** The default timing design, through the real collector, pack and replay on the simulated harness. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { packRuns } from "../../src/pack/pack.ts";
import { createProject } from "../build/project.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import { type CollectionOptions, collectSimulated } from "../support/simulated-harness/collection.ts";

const TENSORS = "tensors: { a: { role: in, shape: [n] }, b: { role: in, shape: [n] }, c: { role: out, shape: [n] } }";
const KERNEL = "common: { source: add.cu, kernel: add, grid: 1, block: 1024, args: [a, b, c, n] }";
const PYTHON = "common: { source: add.py, function: add }";

interface Scenario extends CollectionOptions {
  candidates?: string[];
  common?: string;
  /** Further lines of the experiment file. */
  settings?: string;
}

async function collectAndReplay({ candidates = ["new"], common = KERNEL, settings = "", ...options }: Scenario = {}) {
  const arms = candidates.map((name, index) => `${name}: { options: { id: ${index + 1} } }`).join(", ");
  const yaml = `${TENSORS}\noracle: add\ncases: { n: 1000 }\n${common}\ncontrol: { name: old }\ncandidates: { ${arms} }\n${settings}\n`;
  const project = createProject({ "timing.yaml": yaml, "add.cu": "// Never compiled.\n", "add.py": "# Never run.\n" });
  const run = await collectSimulated(join(project, "timing.yaml"), { noise: 0.002, ...options });
  const { result } = await packRuns([run.path], { out: join(createTemporaryDirectory(), "packet") });
  assert.deepEqual(result.findings, []);
  return { ...run, ...result.experiments[0], batches: run.results[0].batches };
}

const getArmName = ({ id }) => id.split("/")[1];
const selectFields = (items, ...fields) => items.map((item) => fields.map((field) => item[field]));
const getOutcomes = ({ results }) => results[0].arms.map(({ cause, status }) => cause ?? status);

test("with nothing set, a kernel against itself is the same, warm and cold, at the first look", async () => {
  const { comparisons, batches } = await collectAndReplay();
  assert.deepEqual(selectFields(comparisons, "cache", "verdict", "overall_verdict", "blocks", "power_mode"), [
    ["warm", "same", "same", 8, "burst"],
    ["cold", "same", "same", 8, "burst"],
  ]);
  const [, cold] = batches;
  assert.ok(cold.copies > 1 && cold.copies === cold.sizes[0].calls && cold.evict_bytes > 0);
});

test("a gain from reuse between calls is mixed", async () => {
  const { comparisons } = await collectAndReplay({
    getCallNs: (arm, isCold) => (getArmName(arm) === "new" && !isCold ? 1600 : 2000),
  });
  assert.deepEqual(selectFields(comparisons, "verdict", "overall_verdict"), [
    ["faster", "mixed"],
    ["same", "mixed"],
  ]);
  assert.ok(Math.abs(comparisons[0].speedup - 1.25) < 0.005);
});

test("each comparison stops on its own: one on the threshold takes every look", async () => {
  const times_ns = { old: 2000, clear: 1000, close: 2010 };
  const { comparisons } = await collectAndReplay({
    candidates: ["clear", "close"],
    settings: "protocol: { cache: warm }",
    getCallNs: (arm) => times_ns[getArmName(arm)],
  });
  assert.deepEqual(selectFields(comparisons, "candidate", "verdict", "blocks"), [
    ["clear", "faster", 8],
    ["close", "unresolved", 128],
  ]);
});

test("a comparison continues while its interval straddles a hypothesis or the slowdown limit", async () => {
  const times_ns = { old: 2000, doubled: 1000, limit: 2060 };
  const { comparisons } = await collectAndReplay({
    candidates: ["doubled", "limit"],
    settings:
      "protocol: { cache: warm }\nhypotheses: [{ statement: twice, case: n=1000, candidates: doubled, speedup: 2 }]",
    getCallNs: (arm) => times_ns[getArmName(arm)],
  });
  assert.deepEqual(selectFields(comparisons, "verdict", "blocks"), [
    ["faster", 128],
    ["slower", 128],
  ]);
});

test("an arm that starts to return a stored result during timing fails after it", async () => {
  const run = await collectAndReplay({
    candidates: ["clear", "late"],
    settings: "protocol: { cache: warm }",
    getCallNs: (arm) => (getArmName(arm) === "late" ? 1000 : 2000),
    getDefect: (arm) => getArmName(arm) === "late" && arm.captureCount > 8 && { kind: "cached-output" },
  });
  assert.deepEqual(getOutcomes(run), ["measured", "measured", "stale-output"]);
  assert.match(run.results[0].arms[2].reason, /after timing/);
});

test("blocks that ran only for a candidate that then failed are dropped", async () => {
  const { measurements, ...run } = await collectAndReplay({
    candidates: ["clear", "close"],
    settings: "protocol: { cache: warm }",
    getCallNs: (arm) => (getArmName(arm) === "close" ? 2010 : 2000),
    getDefect: (arm) => getArmName(arm) === "close" && arm.captureCount > 30 && { kind: "wrong" },
  });
  assert.deepEqual(getOutcomes(run), ["measured", "measured", "wrong-output"]);
  assert.equal(measurements.length, 8 * 3);
});

test("pinned replays give a cold sample about as many calls as a warm one, in whole rounds", async () => {
  const { batches } = await collectAndReplay({
    l2_bytes: 30_000,
    settings: "protocol: { calls: 1, replays: 100, blocks: 1 }",
  });
  assert.deepEqual(
    batches.map(({ sizes, evict_bytes }) => [sizes[0], evict_bytes]),
    [
      [{ calls: 1, replays: 100 }, 0],
      [{ calls: 10, replays: 10 }, 0],
    ],
  );
});

test("a slow arm does not pay for a fast arm's batch", async () => {
  const { batches, comparisons } = await collectAndReplay({
    settings: "protocol: { cache: warm }",
    getCallNs: (arm) => (getArmName(arm) === "new" ? 2000 : 1e6),
  });
  assert.deepEqual(selectFields(batches[0].sizes, "calls"), [[1], [50]]);
  assert.ok(Math.abs(comparisons[0].speedup / 500 - 1) < 0.005);
});

test("under 1,024 ns ticks samples span many ticks, and the interval has a width", async () => {
  const { comparisons, samples } = await collectAndReplay({
    tick_ns: 1024,
    noise: 0,
    settings: "protocol: { cache: warm }",
  });
  assert.ok(Math.min(...samples.span_ns) >= 1000 * 1024);
  const [{ verdict, interval }] = comparisons;
  assert.ok(verdict === "same" && interval[0] < 1 && interval[1] > 1);
});

test("single calls of a few ticks support no verdict", async () => {
  const { comparisons } = await collectAndReplay({
    tick_ns: 1024,
    noise: 0,
    settings: "protocol: { cache: warm, calls: 1, blocks: 8 }",
    getCallNs: (arm) => (getArmName(arm) === "new" ? 4650 : 4560),
  });
  assert.deepEqual(selectFields(comparisons, "ratio", "verdict"), [[1.25, "unresolved"]]);
});

const HOT = { getCallNs: () => 200_000, settings: "protocol: { cache: warm }" };

test("long calls are interleaved, with the shortest gaps that hold the clock", async () => {
  const { batches, comparisons, samples, getRequests } = await collectAndReplay({
    ...HOT,
    getClockMhz: (arm, dutyCycle) => (getArmName(arm) === "new" && dutyCycle > 0.3 ? 1980 - 800 * dutyCycle : 1980) | 0,
  });
  assert.deepEqual(selectFields(batches, "order", "gap_ratio"), [["interleaved", 2]]);
  assert.deepEqual(
    getRequests("time_samples")
      .findLast(({ is_cold }) => !is_cold)
      .steps.map(({ batch_index }) => batch_index),
    [0, 1, 2, 0, 1, 2, 0, 1, 2],
  );
  assert.deepEqual(selectFields(comparisons, "verdict", "power_cap"), [["same", "if_sustained"]]);
  assert.deepEqual([...new Set(samples.sm_clock_mhz)], [1980]);
});

test("where one call reaches the cap, the result says so", async () => {
  const { comparisons, batches } = await collectAndReplay({ ...HOT, getClockMhz: () => 1500 });
  assert.deepEqual([comparisons[0].power_cap, batches[0].gap_ratio], ["reached", 1]);
});

test("a sustained measurement settles first, and gives the energy of a call", async () => {
  const { comparisons, measurements } = await collectAndReplay({
    settings: "protocol: { power_mode: sustained, blocks: 1, samples: 1 }",
    getCallNs: () => 200_000,
    getClockMhz: (arm) => (getArmName(arm) === "new" ? 990 : 1980),
  });
  assert.deepEqual(selectFields(comparisons, "cache", "power_mode", "power_cap"), [["warm", "sustained", "reached"]]);
  assert.deepEqual([comparisons[0].control_mj, comparisons[0].candidate_mj].map(Math.round), [140, 280]);
  assert.ok(measurements[1].start_ns - measurements[0].end_ns >= 6e8);
});

test("memory that a subject holds itself is evicted before every single call", async () => {
  const { batches } = await collectAndReplay({ common: PYTHON, getExternalBytes: () => 2 ** 25 });
  const { sizes, copies, evict_bytes, samples } = batches[1];
  assert.deepEqual([sizes[0], copies, samples], [{ calls: 1, replays: 1 }, 1, 16]);
  assert.ok(evict_bytes >= 4 * 2 ** 25);
});

test("where the tensors exceed four times L2, the cold timing serves for both", async () => {
  const { comparisons, measurements, unmeasured } = await collectAndReplay({ l2_bytes: 2048 });
  assert.deepEqual(selectFields(comparisons, "cache", "served_by", "overall_verdict"), [
    ["warm", "cold", "same"],
    ["cold", undefined, "same"],
  ]);
  assert.deepEqual([measurements.length, unmeasured], [8 * 3, []]);
});

test("a case that was not selected is shown as unavailable", async () => {
  const { unmeasured } = await collectAndReplay({
    editBuilt: ({ plan }) => Object.assign(plan, { omitted_cases: ["n=2000"] }),
  });
  assert.deepEqual(selectFields(unmeasured, "case", "arm", "status"), [["n=2000", "new", "unavailable"]]);
});

test("a fallback to direct calls is recorded with the verdict", async () => {
  const { comparisons } = await collectAndReplay({
    common: PYTHON,
    getDefect: (arm) => getArmName(arm) === "new" && { kind: "uncapturable" },
  });
  assert.deepEqual(
    selectFields(comparisons, "method", "fallback_from"),
    Array(2).fill(["direct-event", "graph-event"]),
  );
});

test("a crash between interleaved arms is charged to the arm that caused it", async () => {
  const run = await collectAndReplay({
    ...HOT,
    candidates: ["good", "bad"],
    getDefect: (arm) => getArmName(arm) === "bad" && arm.captureCount > 8 && { kind: "crash" },
  });
  assert.deepEqual(getOutcomes(run), ["measured", "measured", "crash"]);
  assert.equal(run.batches[0].order, "sequential");
});

test("a Python arm that crashes only beside another arm is measured in a process of its own", async () => {
  const isBesideCulprit = ({ neighbours }) => neighbours.has("n=1000/culprit");
  const run = await collectAndReplay({
    common: PYTHON,
    candidates: ["culprit", "victim", "broken"],
    getDefect: (arm) =>
      (getArmName(arm) === "broken" || (getArmName(arm) === "victim" && isBesideCulprit(arm))) && { kind: "crash" },
  });
  assert.deepEqual(getOutcomes(run), ["measured", "measured", "measured", "crash"]);
});
