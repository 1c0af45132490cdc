import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { LIMITS } from "../../replay/limits.ts";
import { ABA, runAba } from "../support/cli.ts";
import { createDirectory, createRepository, getImportError, runGit, runImportIn } from "./run-import.ts";

const skip = process.platform === "win32" && "it needs a POSIX shell";
const IMPORT = ["import", "--format", "csv"];
const createCsv = (sampleCount: number) =>
  `case,arm,time_us\n${"a,control,2\na,candidate,1\n".repeat(sampleCount / 2)}`;

/** After `fail`, git sees no new file, and `aba pack` still takes the run from before it. */
function assertLeavesNothing(fail: (cwd: string) => void): void {
  const cwd = createRepository({ "good.csv": createCsv(2), "large.csv": createCsv(10_000) });
  assert.equal(runAba([...IMPORT, "good.csv"], { cwd }).status, 0);
  const getStatus = () => runGit(cwd, "status", "--short", "--untracked-files=all");
  const before = getStatus();
  fail(cwd);
  assert.equal(getStatus(), before);
  assert.match(runAba(["pack"], { cwd }).stdout, /^VERIFIED packets\/good\n/);
}

test("an import that cannot write its samples leaves nothing", { skip }, () =>
  assertLeavesNothing((cwd) => {
    const command = [process.execPath, ...ABA, ...IMPORT, "large.csv"];
    const options = { cwd, encoding: "utf8" } as const;
    const { status, stderr } = spawnSync("sh", ["-c", 'ulimit -f 16; exec "$@"', "sh", ...command], options);
    assert.equal(status, 2, stderr);
    assert.match(stderr, /EFBIG/);
  }),
);

test("a failed command leaves nothing but its log, which git ignores", { skip }, () =>
  assertLeavesNothing((cwd) => {
    const commands = ["--command", "printf 'case,time_us\\na,1'", "--command", "echo no device >&2; false"];
    const { stderr } = runAba(["collect", "--format", "csv", ...commands], { cwd });
    assert.equal(readFileSync(/Its output is in (.*)/.exec(stderr)![1]!, "utf8"), "no device\n");
  }),
);

test("an existing empty directory receives the run and nothing else", () => {
  const cwd = createDirectory({ "times.csv": createCsv(2) });
  mkdirSync(join(cwd, "run"));
  runImportIn(cwd, [...IMPORT, "times.csv"]);
  assert.deepEqual(readdirSync(join(cwd, "run")), [".gitignore", "run.json", "times"]);
});

test("commands whose samples would exceed a packet's limit are rejected after the first block", { skip }, () => {
  const files = { "times.csv": `case,time_us\n${"a,1\n".repeat(Math.ceil(LIMITS.samples / 3000) + 1)}` };
  const commands = ["--command", "cat times.csv", "--command", "cat times.csv"];
  const stderr = getImportError(files, ["collect", "--format", "csv", ...commands, "--blocks", "1000"]);
  assert.match(stderr, /samples: [\d,]+, but a packet allows at most 5,000,000/);
  assert.doesNotMatch(stderr, /block 2/);
});

test("an input whose records would exceed a packet's limit is rejected at import", () => {
  const name = "a".repeat(LIMITS.text_bytes / 32);
  const lines = Array.from({ length: 33 }, (_, index) => `${index}${name},control,1\n`);
  const files = { "times.csv": createCsv(2) + lines.join("") };
  assert.match(getImportError(files, [...IMPORT, "times.csv"]), /bytes in plan\.json: [\d,]+, but a packet allows/);
});
