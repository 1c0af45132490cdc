import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { runAba } from "../support/cli.ts";
import { createRepository, getImportError, runGit, runImportIn, writeFiles } from "./run-import.ts";

const skip = process.platform === "win32" && "collection needs Linux";
const COLLECT = ["collect", "--format", "csv", "--command", "sh bench.sh", "--blocks", "6"];
const WITH_BASE = [...COLLECT, "--base", "main", "--build", "cp kernel.cu kernel.out"];

/** The "kernel" is its own time, which the build copies to where the benchmark reads it. */
function createChangedProject(): string {
  const root = createRepository({
    ".gitignore": "*.out\n",
    "notes.md": "old",
    "gpu/kernel.cu": "10",
    "gpu/common.h": "// shared",
    "gpu/bench.sh": 'printf "case,time_us\\nadd,%s\\n" "$(cat kernel.out)"',
  });
  return writeFiles(root, { "gpu/kernel.cu": "8", "notes.md": "new" });
}

test("--base builds and runs the revision as the control, and records the sources that differ", { skip }, () => {
  const root = createChangedProject();
  const commit = runGit(root, "rev-parse", "main");
  const { comparisons, records } = runImportIn(join(root, "gpu"), WITH_BASE);
  assert.deepEqual([comparisons[0]!.verdict, comparisons[0]!.ratio], ["faster", 0.8]);
  const { control, candidate } = records.plan.subjects;
  assert.deepEqual([control!.revision, control!.sources], [commit, [`@${commit.slice(0, 12)}/gpu/kernel.cu`]]);
  assert.deepEqual([candidate!.revision, candidate!.sources], [null, ["gpu/kernel.cu"]]);
  assert.equal(String(Buffer.from(records.files.get(`sources/${control!.sources[0]}`)!.bytes)), "10");
  assert.equal(runGit(root, "status", "--short"), "M gpu/kernel.cu\n M notes.md");
});

test("the page of an import shows the diff of its recorded sources", { skip }, () => {
  const cwd = join(createChangedProject(), "gpu");
  assert.equal(runAba([...WITH_BASE, "--out", "run"], { cwd }).status, 0);
  assert.equal(runAba(["pack", "run", "--out", "packet"], { cwd }).status, 0);
  assert.equal(runAba(["report", "packet", "--out", "page.html"], { cwd }).status, 0);
  assert.match(readFileSync(join(cwd, "page.html"), "utf8"), /<h3>Sources<.*<td>-10<.*<td>\+8</s);
});

test("--source names the sources, relative to the current directory", { skip }, () => {
  const { records } = runImportIn(join(createChangedProject(), "gpu"), [...WITH_BASE, "--source", "*.{cu,h}"]);
  assert.deepEqual(records.plan.subjects.candidate!.sources, ["gpu/common.h", "gpu/kernel.cu"]);
  assert.equal(records.plan.sources.length, 4);
});

test("a wrong revision or pattern, a private source, a failed build and a source that changes each end the run", {
  skip,
}, () => {
  const cwd = writeFiles(join(createChangedProject(), "gpu"), { "settings.py": 'WEIGHTS = "/scratch/jdoe/x.npy"\n' });
  for (const [args, expectedStatus, expectedMessage] of [
    [["--base", "mian"], 2, /--base is "mian", but git has no such revision/],
    [["--source", "*.cpp"], 2, /--source \*\.cpp matches no file/],
    [["--source", "settings.py"], 1, /settings\.py:1: contains an absolute path/],
    [["--build", "echo no nvcc; false"], 1, /exited with code 1[\s\S]*no nvcc/],
    [["--build", "cp kernel.cu kernel.out; echo 1 >> kernel.cu"], 1, /kernel\.cu changed while the commands ran/],
  ] as const) {
    const { status, stderr } = runAba([...WITH_BASE, ...args, "--out", "run"], { cwd });
    assert.equal(status, expectedStatus, stderr);
    assert.match(stderr, expectedMessage);
    assert.ok(!existsSync(join(cwd, "run")));
  }
});

test("one command needs --base, and --build needs --command", { skip }, () => {
  assert.match(getImportError({}, COLLECT), /twice, .* or once with --base/);
  assert.match(
    getImportError({}, ["collect", "--build", "make"]),
    /--build is one of the options that go with --command/,
  );
});
