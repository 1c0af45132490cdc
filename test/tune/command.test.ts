import assert from "node:assert/strict";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { findExceededLimit } from "../../src/build/launch-limits.ts";
import { getNvccSkipReason, runAba } from "../support/cli.ts";
import { copyHarnessObjects } from "../support/harness-cache.ts";
import {
  countStatus,
  createExperimentYaml,
  createTunableProject,
  findCandidate,
  PROBLEM,
  searchProject,
  tuneProject,
} from "./project.ts";

const PRUNE = ["tune", "--until", "prune", "--arch", "sm_90"];
const createAnalysedProject = (script: string) =>
  createTunableProject(createExperimentYaml("analyser: sh lint.sh"), { "lint.sh": script });

test("an analyser's errors prune whatever its exit code, and its verdicts are saved", async () => {
  const root = createAnalysedProject(`case $(cat) in
    *'"point":{"tile":6,'*) echo '{"findings": [{"message": "bank conflicts"}]}'; exit 0 ;;
    *) echo '{"findings": [{"message": "long line", "severity": "warning"}]}'; exit 1 ;;
  esac`);
  const { status, stdout, stderr } = runAba(PRUNE, { cwd: root });
  assert.equal(status, 0, stderr);
  assert.match(stdout, /Candidates +Pruned\n +40 +8\n/);
  assert.match(stderr, /aba tune experiment.yaml --resume/);

  rmSync(join(root, "lint.sh"));
  const { search } = await searchProject(root, {}, { resume: true });
  assert.equal(findCandidate(search, { tile: 6, depth: 2 }).reason, "bank conflicts");
  assert.equal(countStatus(search, "pruned"), 8);
});

test("an analyser that fails stops the search", async () => {
  const scripts = [
    "absent-program",
    "exit 3",
    "yes",
    "echo {}",
    "echo '{\"findings\": [{}]}'",
    "echo '{\"findings\": []}'; kill -9 $$",
  ];
  for (const script of scripts) {
    const root = createTunableProject(createExperimentYaml(`analyser: ${JSON.stringify(script)}`));
    await assert.rejects(tuneProject(root), /the analyser .* so the search stops/, script);
  }
});

test("each usage error is named", () => {
  const cwd = createTunableProject(createExperimentYaml(), {
    "plain.yaml": createExperimentYaml().replace(/tune: .*/, "{}"),
  });
  const mistakes: [string[], RegExp][] = [
    [[...PRUNE, "plain.yaml"], /no arm has a space to search/],
    [["tune", "--arch", "sm_90"], /--arch goes with --until/],
    [["tune", "--until", "prune", "--arch", "hopper"], /such as sm_90/],
    [["tune", "--join", "2", "--shard", "1/2"], /cannot be used with/],
  ];
  for (const [args, message] of mistakes) {
    const { status, stderr } = runAba(args, { cwd });
    assert.match(stderr, message);
    assert.equal(status, 2);
  }
});

test("a launch is checked against its architecture's limits", () => {
  const launch = { grid: [4, 1, 1], block: [32, 32, 1], shared_bytes: 200 * 1024, args: [] };
  assert.equal(findExceededLimit(launch, "sm_90a"), null);
  assert.match(findExceededLimit(launch, "sm_80")!, /shared memory, and sm_80 allows 166912/);
  assert.match(findExceededLimit({ ...launch, block: [1, 1, 128] }, "sm_90")!, /a block of 1×1×128/);
  assert.match(findExceededLimit({ ...launch, grid: [1, 65_536, 1] }, "sm_90")!, /a grid of/);
  assert.match(findExceededLimit({ ...launch, shared_bytes: 0, cluster: [2, 1, 1] }, "sm_89")!, /sm_89 has none/);
  assert.match(findExceededLimit({ ...launch, cluster: [3, 1, 1] }, "sm_90")!, /no multiple of its cluster/);
});

test("a define of a space keeps its spelling, and is a number to expressions", {
  skip: getNvccSkipReason(),
}, async () => {
  const yaml = `${PROBLEM}cases: { rows: 1 }
common: { source: k.cu, kernel: copy, grid: 1, block: 8 * SCALE, args: [], defines: { SCALE: 1.0 } }
control: {}
candidates:
  tuned: { tune: { defines: { SCALE: [0.5, 1.0, 4.0] }, where: SCALE < 2 } }
`;
  const cwd = createTunableProject(yaml, { "k.cu": "static_assert(SCALE / 2 > 0);\n__global__ void copy() {}\n" });
  await copyHarnessObjects(cwd);
  const built = runAba(["build", "--arch", "sm_90"], { cwd });
  assert.equal(built.status, 0, built.stderr);
  const { stdout } = runAba(["tune", "--until", "compile", "--arch", "sm_90"], { cwd });
  assert.match(stdout, /Candidates +Pruned +Not built +Duplicate +To measure\n +3 +1 +0 +0 +2\n/);
});

test("a search that a newer format saved is not resumed", async () => {
  const root = createTunableProject();
  assert.equal(runAba(PRUNE, { cwd: root }).status, 0);
  const path = join(root, ".aba/searches/experiment.yaml/shard1of1.jsonl");
  writeFileSync(path, readFileSync(path, "utf8").replace('"format":2', '"format":3'));
  await assert.rejects(
    searchProject(root, {}, { resume: true }),
    /shard1of1.jsonl was written by a newer aba: upgrade/,
  );
});

test("a checkpoint of release 0.1.0 is not resumed or joined, and a new search replaces it", async () => {
  const createCheckpoint = (shardCount: number) =>
    [
      { format: 1, fingerprint: "0".repeat(64), arch: "sm_90", shard: { index: 1, of: shardCount } },
      { device: { digest: "0".repeat(16) }, stages: [{ stage: "start", seconds: 0.3 }] },
      { contest: 0, learnt: [["0".repeat(12), { heat: [[64]] }]], stages: [] },
    ]
      .map((line) => `${JSON.stringify(line)}\n`)
      .join("");
  const root = createTunableProject(createExperimentYaml(), {
    ".aba/searches/experiment.yaml/shard1of1.jsonl": createCheckpoint(1),
    ".aba/searches/experiment.yaml/shard1of2.jsonl": createCheckpoint(2),
  });
  for (const options of [{ resume: true }, { join: 2 }]) {
    await assert.rejects(
      searchProject(root, {}, options),
      /written by an earlier aba in format 1.* to start a new search/,
    );
  }
  assert.ok((await searchProject(root)).search.choice);
});

test("a budget that was given once holds when the search is resumed", async () => {
  const cwd = createTunableProject();
  assert.equal(runAba([...PRUNE, "--budget", "500"], { cwd }).status, 0);
  const { budget_s } = (await searchProject(cwd, {}, { resume: true })).search.rules;
  assert.ok(budget_s! > 400 && budget_s! <= 500, String(budget_s));
});
