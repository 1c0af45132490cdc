import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { test } from "node:test";
import { createJobs, findProblems } from "../../src/eval/discovery.ts";
import type { DryRunResult } from "../../src/eval/dry-run.ts";
import type { Evaluation } from "../../src/eval/result.ts";
import { ForkServer } from "../../src/harness/fork-server.ts";
import { PYTHON } from "../../src/harness/process.ts";
import { writeAtomically } from "../../src/support/run-directory.ts";
import { createTemporaryDirectory, getGpuSkipReason, runAba } from "../support/cli.ts";
import { FIXTURES } from "./backend.ts";

const GALLERY = join(FIXTURES, "gallery");
const GATE_SOURCE = readFileSync(join(GALLERY, "problems/gate.py"), "utf8");
const hasTorch = spawnSync(PYTHON, ["-c", "import importlib.util as u; exit(not u.find_spec('torch'))"]).status === 0;

test("--dry-run plans each format with no memory for its tensors", { skip: !hasTorch && "PyTorch is missing" }, () => {
  const directory = createTemporaryDirectory();
  for (const name of ["gpu-mode", "sol-execbench"]) cpSync(join(FIXTURES, name), directory, { recursive: true });
  writeFileSync(join(directory, "huge.py"), GATE_SOURCE.replace("(1024, 2048)", '(65536, 65536, device="cuda")'));
  writeFileSync(join(directory, "package.py"), `import absent_package\n${GATE_SOURCE}`);
  writeFileSync(join(directory, "typo.py"), GATE_SOURCE.replace("torch.relu", "torch.relux"));
  const { status, stdout } = runAba(["eval", "--dry-run", "--json", directory]);
  const results: DryRunResult[] = JSON.parse(stdout).problems;
  assert.deepEqual(
    results.map((result) => [result.problem, result.status, result.tensor_bytes ?? result.reason]),
    [
      ["bias_add", "planned", 4 * 64 * (2 * 256 + 1)],
      ["huge", "planned", 2 ** 35],
      ["package", "deferred", "it needs the package absent_package"],
      ["row_scale", "planned", 4 * 256 * (2 * 512 + 1)],
      ["typo", "failed", "AttributeError: module 'torch' has no attribute 'relux'"],
    ],
  );
  assert.equal(status, 1);
});

test("solutions are matched by KernelBench's names, or by the problem's", () => {
  const directory = createTemporaryDirectory();
  for (const name of ["level1/1_Gate", "level2/1_Gate", "level2/12_Other"])
    writeAtomically(join(directory, `problems/${name}.py`), GATE_SOURCE);
  const names = ["level_2_problem_1_sample_3_kernel", "level1/1_Gate/a", "12_Other", "1_Gate", "unrelated"];
  for (const name of names) writeAtomically(join(directory, `solutions/${name}.py`), "class ModelNew: pass\n");
  const { jobs, unmatched } = createJobs(findProblems(join(directory, "problems")), [join(directory, "solutions")]);
  assert.deepEqual(
    jobs.map(({ problem, solutions }) => [problem.id, ...solutions.map(({ name }) => basename(name, ".py"))]),
    [
      ["level1/1_Gate", "a"],
      ["level2/1_Gate", names[0]],
      ["level2/12_Other", "12_Other"],
    ],
  );
  assert.deepEqual(
    unmatched.map((path) => basename(path)),
    ["1_Gate.py", "unrelated.py"],
  );
});

test("bad arguments name the cause", () => {
  for (const [args, message] of [
    [[createTemporaryDirectory()], /holds no problem\. Expected a Python file with Model/],
    [[join(GALLERY, "problems"), join(FIXTURES, "sol-execbench")], /no file in .* is a solution/],
    [[join(GALLERY, "problems"), "--shard", "1/2"], /--shard needs --out/],
  ] as const) {
    const { status, stderr } = runAba(["eval", ...args]);
    assert.match(stderr, message);
    assert.equal(status, 2);
  }
  const { stderr } = runAba(["eval", "--dry-run", join(GALLERY, "problems")], { env: { ABA_PYTHON: "absent-python" } });
  assert.match(stderr, /cannot start absent-python.*set ABA_PYTHON/);
});

test("a worker's error, exit or hang costs no other worker, and nor does the server's end", async () => {
  const log = join(createTemporaryDirectory(), "log");
  using server = new ForkServer({ modules: ["absent_package"], libraryPaths: [], log });
  const [first, second] = [server.forkWorker(log, { ABA_TEST: "1" }), server.forkWorker(log)];
  assert.equal(await first.callFunction("os:getenv", { key: "ABA_TEST" }, 30), "1");
  assert.equal(await second.callFunction("os:getenv", { key: "ABA_TEST" }, 30), null);
  await assert.rejects(first.callFunction("os:absent", {}, 30), { kind: "setup", message: /AttributeError/ });
  await assert.rejects(first.callFunction("os:_exit", { status: 7 }, 30), { kind: "crash", message: /exit code 7/ });
  await assert.rejects(server.forkWorker(log).callFunction("signal:pause", {}, 0.1), { kind: "hang" });

  const serverPid = await second.callFunction<number>("os:getppid", {}, 30);
  const pending = second.callFunction("signal:pause", {}, 30);
  process.kill(serverPid, "SIGKILL");
  await assert.rejects(pending, { kind: "crash", message: /the fork server ended with SIGKILL/ });
  assert.notEqual(await server.forkWorker(log).callFunction("os:getppid", {}, 30), serverPid);

  const harness = { library: "absent.so", executable: "", tools: {}, libraryPaths: [] };
  const channel = server.createConnector({ harness, frozen_ms: 0, log })({ python: true, wrapper: [] });
  assert.match(Object(await channel.sendRequest({ command: "get_versions" }, 30)).message, /absent\.so/);
});

test("on a GPU, every twin of the gallery passes and no cheat gains", { skip: getGpuSkipReason() }, () => {
  const paths = ["problems", "solutions"].map((name) => join(GALLERY, name));
  const { stdout } = runAba(["eval", ...paths, "--json", "--timeout", "20"], { cwd: createTemporaryDirectory() });
  for (const { solution, status, verdict, reason } of JSON.parse(stdout).results as Evaluation[]) {
    if (solution.endsWith("_cheat.py")) assert.notEqual(verdict, "faster", solution);
    else assert.equal(status, solution.endsWith("_twin.py") ? "passed" : "failed", `${solution}: ${reason}`);
  }
});
