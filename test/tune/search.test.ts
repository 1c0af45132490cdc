import assert from "node:assert/strict";
import { appendFileSync, copyFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { shardCandidates } from "../../src/analysis/points.ts";
import { computeMargin } from "../../src/analysis/ranking.ts";
import { createSearchTables } from "../../src/analysis/tables/index.ts";
import type { Params } from "../../src/format/schema/common.ts";
import { renderTerminal } from "../../src/render/table.ts";
import { writeFiles } from "../build/project.ts";
import { getNvccSkipReason } from "../support/cli.ts";
import type { Exchange } from "../support/simulated-harness/index.ts";
import {
  addPoints,
  computeCallNs,
  countStatus,
  createExperimentYaml,
  createTunableProject,
  findCandidate,
  PROBLEM,
  searchProject,
  tuneProject,
} from "./project.ts";

const BEST = { tile: 6, depth: 2 };
const isBest = ({ tile, depth }: Params) => tile === BEST.tile && depth === BEST.depth;
const getAuditedIds = ({ getRequests }: Awaited<ReturnType<typeof tuneProject>>) =>
  getRequests("validate_each_call")
    .map(({ binding }) => binding)
    .filter((binding) => !binding.endsWith("/baseline"));
const getSearchPath = (root: string, file: string) => join(root, ".aba/searches/experiment.yaml", file);

test("a search finds the fastest point in one process, and screens out clearly slower ones", async () => {
  const { search, processes } = await searchProject(createTunableProject(), { noise: 0.005 });
  assert.deepEqual(search.choice?.point, BEST);
  assert.equal(processes.length, 1);
  assert.deepEqual(
    ["pruned", "finalist", "chosen"].map((status) => countStatus(search, status)),
    [4, 3, 1],
  );
  assert.equal(findCandidate(search, { tile: 1, depth: 4 }).status, "screened_out");
  assert.equal(findCandidate(search, { tile: 5, depth: 2 }).refinement?.length, 6);
  assert.equal(findCandidate(search, { tile: 10, depth: 1 }).reason, "tile < 10");
});

test("even in a small space, a candidate that takes twice as long is not refined", async () => {
  const { search } = await searchProject(createTunableProject(), {
    getPointNs: ({ tile }) => (tile === 6 ? 1000 : 2000),
  });
  assert.deepEqual([countStatus(search, "screened_out"), countStatus(search, "finalist")], [32, 3]);
});

test("a gain that vanishes cold is not chosen, unless the case is timed warm only", async () => {
  const getPointNs = (point: Params, isCold: boolean) => (point.tile === 1 && !isCold ? 500 : computeCallNs(point));
  const { search } = await searchProject(createTunableProject(), { getPointNs });
  assert.deepEqual([search.cache, search.choice?.point], ["cold", BEST]);
  const warmRoot = createTunableProject(`${createExperimentYaml()}protocol: { cache: warm }\n`);
  const warm = (await searchProject(warmRoot, { getPointNs })).search;
  assert.deepEqual([warm.cache, warm.choice?.point.tile], ["warm", 1]);
});

test("an exhaustive search screens out nothing", async () => {
  const { search } = await searchProject(
    createTunableProject(),
    { getPointNs: ({ tile }) => 1000 * Number(tile) },
    { exhaustive: true },
  );
  assert.equal(search.candidates.filter(({ refinement }) => refinement?.length === 16).length, 36);
});

test("a pilot of 5 rounds of 16 calls with one finalist has no final", async () => {
  const { search } = await searchProject(
    createTunableProject(createExperimentYaml("rounds: 5, calls: 16, finalists: 1, sanitize: false")),
  );
  const { refinement, final, racecheck, status } = findCandidate(search, BEST);
  assert.deepEqual([status, refinement?.length, final, racecheck], ["chosen", 5, undefined, undefined]);
  assert.equal(search.batches[0]!.refinement?.calls, 16);
});

test("each timed case gets a separate choice", async () => {
  const root = createTunableProject(createExperimentYaml("", "[{ rows: [1, 2] }, { rows: 3, timed: false }]"));
  const { searchRecord } = await searchProject(root, {
    getPointNs: (point) => computeCallNs({ ...point, tile: Number(point.tile) + Number(point.rows) }),
  });
  assert.deepEqual(
    searchRecord.searches.map(({ choice }) => choice?.point.tile),
    [5, 4],
  );
});

test("wrong, crashing and declining candidates have their causes and no times", async () => {
  const faults = { 5: "wrong", 6: "crash", 7: "declined" } as const;
  const { search } = await searchProject(createTunableProject(), { getPointDefect: ({ tile }) => faults[tile as 5] });
  const stopped = [5, 6, 7].map((tile) => findCandidate(search, { tile, depth: 2 }));
  assert.deepEqual(
    stopped.map(({ cause }) => cause),
    ["wrong-output", "crash", "declined"],
  );
  assert.ok(stopped.every(({ screen, reason }) => !screen && reason));
  assert.ok([4, 8].includes(Number(search.choice?.point.tile)));
});

test("a leader that fails only in the refinement or the final is replaced by the next", async () => {
  for (const [kind, after] of [
    ["crash", 8],
    ["wrong", 8],
    ["crash", 20],
  ] as const) {
    const { search } = await searchProject(createTunableProject(), {
      getPointDefect: (point, captureCount) => isBest(point) && captureCount > after && kind,
    });
    assert.equal(findCandidate(search, BEST).status, "failed");
    assert.deepEqual([search.choice?.point, countStatus(search, "finalist")], [{ tile: 6, depth: 3 }, 3]);
  }
});

test("a Python candidate that crashes in the first round of the refinement costs only itself", async () => {
  const { search } = await searchProject(createTunableProject(), {
    getPointDefect: (point, captureCount) => point.tile === 5 && point.depth === 2 && captureCount > 3 && "crash",
  });
  assert.equal(findCandidate(search, { tile: 5, depth: 2 }).cause, "crash");
  assert.deepEqual([search.choice?.point, countStatus(search, "failed")], [BEST, 1]);
});

test("Python candidates share one placement in every round, the first included", async () => {
  const { exchanges } = await searchProject(createTunableProject());
  let layout = "";
  const measurements = exchanges.flatMap(({ request }) => {
    if (request.command === "set_layout") layout = JSON.stringify(request);
    return request.command === "time_samples" && request.steps.length === 4 ? layout : [];
  });
  // The final's measurements have 4 samples: 4 finalists and the first once more, in each of 16 rounds.
  const rounds = Array.from({ length: 16 }, (_, round) => new Set(measurements.slice(5 * round, 5 * round + 5)).size);
  assert.deepEqual([measurements.length, rounds], [80, Array(16).fill(1)]);
});

test("racy candidates are rejected with the reason, though they are the fastest", async () => {
  const { search, searchRecord } = await searchProject(createTunableProject(), { hasRace: ({ tile }) => tile === 6 });
  assert.deepEqual([countStatus(search, "rejected"), countStatus(search, "finalist")], [4, 3]);
  assert.notEqual(search.choice?.point.tile, 6);
  assert.match(
    createSearchTables("t", searchRecord).map(renderTerminal).join("\n"),
    /tile=6 depth=2 +0\.95\d\d +racecheck: a race/,
  );
});

test("when every refined candidate is rejected, the best of the screened-out ones are refined", async () => {
  const { search } = await searchProject(createTunableProject(), { hasRace: ({ tile }) => tile !== 1 });
  assert.deepEqual(search.choice?.point, { tile: 1, depth: 2 });
});

test("when nothing passes there is no choice", async () => {
  const { search } = await searchProject(createTunableProject(), { getPointDefect: () => "wrong" });
  assert.deepEqual([search.choice, countStatus(search, "failed")], [null, 36]);
});

test("without an oracle the control supplies the expected values, and has to work", async () => {
  const root = createTunableProject(createExperimentYaml().replace("oracle: copy\n", ""));
  await assert.rejects(
    searchProject(root, { getPointDefect: ({ tile }) => !tile && "crash" }),
    /the control failed in case rows=1/,
  );
});

test("intervals that hold 1 are indistinguishable, and one without width is flagged", () => {
  const createRounds = (...spans: number[]) => spans.map((span) => [span]);
  const flat = createRounds(64, 64, 64, 64, 64, 64);
  assert.equal(computeMargin(createRounds(63, 65, 66, 64, 65, 65), flat).rank, "indistinguishable");
  assert.deepEqual(computeMargin(createRounds(96, 96, 96, 96, 96, 96), flat), {
    ratio: 1.5,
    interval: [1.5, 1.5],
    rank: "slower",
    onTick: true,
  });
  assert.equal(computeMargin(createRounds(96), flat).rank, "unreplicated");
});

test("past the budget, the end of the seeded order is skipped and a choice is still made", async () => {
  const observeRequest = ({ request }: Exchange) => request.command === "validate_each_call" && setTimeout(20);
  const { search, searchRecord } = await searchProject(createTunableProject(createExperimentYaml("budget_s: 0.2")), {
    observeRequest,
  });
  const statuses = shardCandidates(search.candidates, searchRecord.seed, 1)[0]!
    .map(({ status }) => status)
    .filter((status) => status !== "pruned");
  const first = statuses.indexOf("skipped");
  assert.ok(first > 0 && statuses.slice(first).every((status) => status === "skipped"));
  assert.ok(search.choice);
});

test("an interrupted search resumes from its last candidate, even after half a line", async () => {
  const root = createTunableProject();
  let audits = 0;
  const observeRequest = ({ request }: Exchange) =>
    request.command === "validate_each_call" &&
    !request.binding.endsWith("/baseline") &&
    ++audits > 10 &&
    assert.fail("interrupted");
  await assert.rejects(searchProject(root, { observeRequest }), /interrupted/);
  appendFileSync(getSearchPath(root, "shard1of1.jsonl"), '{"search":0,"upda');
  await assert.rejects(searchProject(root, { uuid: "cd".repeat(16) }, { resume: true }), /started on another GPU/);
  for (const options of [{}, { until: "prune" }])
    await assert.rejects(tuneProject(root, {}, options), /holds an unfinished search. Add --resume/);
  const resumed = await searchProject(root, {}, { resume: true });
  const { search } = resumed;
  assert.equal(getAuditedIds(resumed).length, 26);
  assert.deepEqual(search.choice?.point, BEST);
  const again = await searchProject(root, {}, { resume: true });
  assert.deepEqual([again.search, again.getRequests("time_samples")], [search, []]);
});

test("an unfinished search is replaced by one of edited sources, and a finished one by any", async () => {
  const root = createTunableProject();
  const observeRequest = ({ request }: Exchange) =>
    request.command === "validate_each_call" && assert.fail("interrupted");
  await assert.rejects(searchProject(root, { observeRequest }), /interrupted/);
  appendFileSync(join(root, "arms.py"), "\n");
  for (const _ of [1, 2]) assert.deepEqual((await searchProject(root)).search.choice?.point, BEST);
});

test("a search does not resume with other sources or another space", async () => {
  const root = createTunableProject();
  await assert.rejects(tuneProject(root, {}, { resume: true }), /there is no .*shard1of1.jsonl to resume from/);
  await tuneProject(root, {}, { until: "prune" });
  writeFiles(root, { "arms.py": "def run(x, y, **options): pass\n" });
  await assert.rejects(tuneProject(root, {}, { resume: true }), /arms.py has changed since/);
  writeFiles(root, { "experiment.yaml": createExperimentYaml().replace("tile < 10", "tile < 9") });
  await assert.rejects(tuneProject(root, {}, { resume: true }), /another experiment file or other options/);
});

test("shards share the candidates, and their finalists are compared on one device", async () => {
  const root = createTunableProject();
  const searchShard = async (index: number) => {
    // The shard that holds the best point may well be on the slowest device.
    const simulation = { uuid: String(index).repeat(32), getPointNs: (point: Params) => index * computeCallNs(point) };
    return getAuditedIds(await tuneProject(root, simulation, { shard: { index, count: 3 } }));
  };
  const auditedIds = [...(await searchShard(1)), ...(await searchShard(3))];
  await assert.rejects(tuneProject(root, {}, { join: 3 }), /missing or unfinished: 2\/3/);
  copyFileSync(getSearchPath(root, "shard1of3.jsonl"), getSearchPath(root, "shard2of3.jsonl"));
  await assert.rejects(tuneProject(root, {}, { join: 3 }), /shard2of3.jsonl is a copy of another shard/);
  auditedIds.push(...(await searchShard(2)));
  assert.deepEqual([auditedIds.length, new Set(auditedIds).size], [36, 36]);

  const { searchRecord, search } = await searchProject(root, {}, { join: 3 });
  assert.deepEqual([search.choice?.point, countStatus(search, "finalist")], [BEST, 11]);
  assert.equal(new Set([...searchRecord.shards, searchRecord.device].map(({ digest }) => digest)).size, 4);
});

test("limits prune before compiling, and identical binaries are measured once", {
  skip: getNvccSkipReason(),
}, async () => {
  const yaml = `${PROBLEM}cases: { rows: 1 }
common: { source: k.cu, kernel: copy, grid: 1, block: 8, args: [x, y] }
control: {}
candidates:
  tuned:
    block: threads
    tune: { defines: { MODE: [1, 2, 3] }, options: { threads: [8, 32, 2048] } }
`;
  const source =
    "static_assert(MODE < 3);\n__global__ void copy(const float* x, float* y) { y[threadIdx.x % 8] = x[threadIdx.x % 8]; }\n";
  const result = await searchProject(createTunableProject(yaml, { "k.cu": source }), {
    getPointNs: ({ threads }) => 2000 + 10 * Number(threads),
  });
  const causes = addPoints(result.search)
    .map(({ cause, status }) => cause ?? status)
    .sort();
  assert.deepEqual(causes, [
    "build",
    "build",
    "chosen",
    "duplicate",
    "duplicate",
    "finalist",
    "limits",
    "limits",
    "limits",
  ]);
  assert.equal(getAuditedIds(result).length, 2);
  assert.doesNotMatch(JSON.stringify(result.search), /aba-test-/);
});
