import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import { loadExperiments } from "../../src/measure/plans.ts";
import { resolvePackagePath } from "../../src/support/installation.ts";
import { createProject, runShell } from "../build/project.ts";
import { createTemporaryDirectory, getGpuSkipReason, getNvccSkipReason, runAba } from "../support/cli.ts";
import { copyHarnessObjects } from "../support/harness-cache.ts";

const cwd = createTemporaryDirectory();
runAba(["init"], { cwd });
if (!getNvccSkipReason()) await copyHarnessObjects(cwd);
const getCpuOnlySkipReason = () => getNvccSkipReason() || (!getGpuSkipReason() && "this machine has a GPU");

/** An nvidia-smi that claims a GPU, which the CUDA runtime then does not find. */
function createFakeGpuEnvironment() {
  const bin = createTemporaryDirectory();
  writeFileSync(join(bin, "nvidia-smi"), "#!/bin/sh\necho 9.0\n", { mode: 0o755 });
  return { PATH: bin + delimiter + process.env.PATH };
}

test("without a GPU, collect says so and what works, and writes nothing", { skip: getCpuOnlySkipReason() }, () => {
  const { status, stderr } = runAba(["collect"], { cwd });
  assert.equal(status, 1);
  assert.match(stderr, /no NVIDIA GPU was found.*never measures on a CPU.*aba build --arch/);
  assert.ok(!existsSync(join(cwd, "runs")));
});

test("a harness that finds no GPU leaves no run that could be packed", { skip: getCpuOnlySkipReason() }, () => {
  const { status, stderr } = runAba(["collect", "--out", "attempt"], { cwd, env: createFakeGpuEnvironment() });
  assert.equal(status, 1);
  assert.match(stderr, /the harness did not start: .* Check that nvidia-smi shows a GPU/);
  assert.match(runAba(["pack", "attempt"], { cwd }).stderr, /--resume/);
  assert.ok(existsSync(join(cwd, "attempt/.gitignore")));
});

test("an unfinished run keeps its revision when the branch advances", { skip: getCpuOnlySkipReason() }, () => {
  runShell(cwd, "git init -q && git add row_sum.cu && git commit -qm first");
  const first = runAba(["collect", "--base", "HEAD", "--out", "attempt 2"], { cwd, env: createFakeGpuEnvironment() });
  assert.match(first.stderr, /aba collect --resume 'attempt 2'/);
  runShell(cwd, "git commit -q --allow-empty -m second");
  // It gets as far as the harness, so it has rebuilt the frozen plan.
  assert.match(
    runAba(["collect", "--resume", "attempt 2"], { cwd, env: createFakeGpuEnvironment() }).stderr,
    /harness did not start/,
  );
});

test("--case names the cases that exist, and the plan lists those that it omits", () => {
  const project = createProject({
    "experiment.yaml":
      "tensors: { y: { role: out, shape: [n] } }\ncases: { n: [1, 2, 3] }\ncommon: { source: f.py, function: f }\ncontrol: {}\ncandidates: { b: { options: { k: 1 } } }\n",
    "f.py": "def f(y): pass\n",
  });
  for (const names of [["n=4"], ["n=1", "n=4"]]) {
    const { status, stderr } = runAba(["collect", ...names.flatMap((name) => ["--case", name])], { cwd: project });
    assert.equal(status, 2);
    assert.match(stderr, /--case .*n=1, n=2, n=3/);
  }
  const [{ plan }] = loadExperiments(project, { files: ["experiment.yaml"], case: ["n=3", "n=1"] });
  assert.deepEqual([plan.cases.map(({ name }) => name), plan.omitted_cases], [["n=1", "n=3"], ["n=2"]]);
});

test("a raw run is not written into a packet", () => {
  const packet = createProject({ "tagmanifest-sha256.txt": "" });
  const { status, stderr } = runAba(["collect", "--out", join(packet, "run")], { cwd });
  assert.equal(status, 2);
  assert.match(stderr, /lies inside the packet/);
});

test("private data in a source stops collect before the harness starts", { skip: getNvccSkipReason() }, () => {
  const source = readdirSync(cwd, { recursive: true }).find(
    (file) => /^[^.].*\.cu$/.test(file) && !file.startsWith("attempt"),
  );
  appendFileSync(join(cwd, source), `// from ${["", "home", "someone", "notes"].join("/")}\n`);
  const { status, stderr } = runAba(["collect", "--out", "private"], { cwd, env: createFakeGpuEnvironment() });
  assert.equal(status, 1);
  assert.match(stderr, /\.cu:\d+: contains a home directory/);
  assert.ok(!existsSync(join(cwd, "private")));
});

const readProcessStat = (pid) => readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
const notLinux = process.platform !== "linux" && "collection is for Linux";

function resumeRunOwnedBy(pid) {
  const run = createTemporaryDirectory();
  const started = { owner: `${pid}:${readProcessStat(pid)[19]}`, request: { files: ["absent.yaml"] } };
  mkdirSync(join(run, "unfinished"));
  writeFileSync(join(run, "unfinished/request.json"), JSON.stringify(started));
  return runAba(["collect", "--resume", run], { cwd }).stderr;
}

test("a run that is still being collected is not resumed", { skip: notLinux }, () => {
  assert.match(resumeRunOwnedBy(process.pid), /is still collecting/);
});

test("a killed collector that has not been reaped does not lock its run", { skip: notLinux }, () => {
  // It is reaped only when this test yields to the event loop.
  const { pid } = spawn("true");
  while (readProcessStat(pid)[0] !== "Z");
  assert.match(resumeRunOwnedBy(pid), /absent\.yaml: no such file/);
});

test("a later release's unfinished run asks for that release, whatever else it holds", () => {
  const resumeRun = (version) => {
    const run = createProject({
      "unfinished/request.json": "{}",
      "unfinished/first/standing.json": JSON.stringify({ environment: { tools: { aba: version } } }),
    });
    const { status, stderr } = runAba(["collect", "--resume", run], { cwd });
    assert.equal(status, 2);
    return stderr;
  };
  assert.match(resumeRun("100.0.0"), /was written by a newer aba: upgrade aba to 100\.0\.0 or later/);
  assert.match(resumeRun("0.0.10"), /request\.json cannot be read. Leave out --resume/);
});

test("an unfinished run of release 0.1.0 names that release, and is left unchanged", () => {
  const readFixture = (file) => readFileSync(resolvePackagePath(`fixtures/format-1/run/cuda/${file}`), "utf8");
  const request = JSON.stringify({ name: "cuda", device: 0, request: { files: ["cuda.yaml"] }, owner: "0:0" });
  const run = createProject({
    "cuda/plan.json": readFixture("plan.json"),
    "unfinished/request.json": request,
    "unfinished/cuda/standing.json": JSON.stringify({
      environment: JSON.parse(readFixture("environment.json")),
      builds: JSON.parse(readFixture("builds.json")),
      ledger: [{ stage: "start", seconds: 0.3 }],
    }),
    "unfinished/cuda/wave-1.json": JSON.stringify({ waves: [], cases: [] }),
  });
  const { status, stderr } = runAba(["collect", "--resume", run], { cwd });
  assert.equal(status, 2);
  assert.match(stderr, /unfinished run in format 1.* Finish it with aba 0\.1\.0, which began it, or start a new run/);
  assert.equal(readFileSync(join(run, "unfinished/request.json"), "utf8"), request);
});

for (const [args, message] of [
  [["--shard", "3/2"], /K from 1 to N/],
  [["--repeat", "0"], /integer from 1/],
  [["--resume"], /no unfinished run/],
  [["--resume", "--sanitize"], /takes no file and no option/],
  [["--name", "../up"], /names a directory/],
  [["--out", "."], /is not empty/],
  [["--out", "row_sum.cu"], /is a file/],
  [["--format", "csv"], /go with --command/],
  [["absent.yaml"], /absent\.yaml/],
]) {
  test(`collect ${args.join(" ")} is a usage error with its cause`, () => {
    const { status, stderr } = runAba(["collect", ...args], { cwd });
    assert.equal(status, 2);
    assert.match(stderr, message);
  });
}
