import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as fc from "fast-check";
import { replayPacket, verifyPacket } from "../../replay/index.ts";
import { BAG } from "../../src/format/bag.ts";
import { packRuns } from "../../src/pack/pack.ts";
import { UserError } from "../../src/support/errors.ts";
import { createRepository, runGit } from "../import/run-import.ts";
import { createTemporaryDirectory, runAba } from "../support/cli.ts";
import { createSyntheticRun } from "../support/synthetic-run.ts";
import { packToTemporary } from "../support/tamper.ts";

const run = createSyntheticRun({ cases: 1 });
const getPacketId = (packet: string) => replayPacket(packet).id;
const getSkipReason = (program: string) =>
  spawnSync(program, ["--version"]).error !== undefined && `${program} is not on PATH`;

function assertUserError(action: () => unknown, message: RegExp, exitCode: number): void {
  assert.throws(action, (error) => {
    assert.ok(error instanceof UserError, String(error));
    assert.match(error.message, message);
    assert.equal(error.exitCode, exitCode);
    return true;
  });
}

/** A copy of the run in which `change` has rewritten one file. */
function copyRunWithEdit(file: string, change: (text: string) => string): string {
  const copy = createTemporaryDirectory();
  cpSync(run, copy, { recursive: true });
  writeFileSync(join(copy, file), change(readFileSync(join(copy, file), "utf8")));
  return copy;
}

test("with no argument the latest run becomes packets/NAME, and files that git ignores are named", () => {
  const project = createTemporaryDirectory();
  execFileSync("git", ["init", "-q", project]);
  writeFileSync(join(project, ".gitignore"), "*.csv\n");
  createSyntheticRun({ name: "older", cases: 1, out: join(project, "runs/older/20260101T000000000Z") });
  createSyntheticRun({ name: "newer", cases: 1, out: join(project, "runs/newer/20260102T000000000Z") });
  const { status, stdout, stderr } = runAba(["pack"], { cwd: join(project, "runs") });
  assert.equal(status, 0, stderr);
  assert.match(stdout, /rows=1: .* faster/);
  assert.match(
    stderr,
    /git ignores 2 files.*\n {2}data\/newer\/samples\.csv\n {2}data\/newer\/timeline\.csv\n.*git add --force/,
  );
  assert.deepEqual(readdirSync(join(project, "packets")), ["newer"]);
});

test("git stages no file of a run, in a project that has no .gitignore", () => {
  const project = createRepository({ "times.csv": "case,arm,time_us\nadd,control,2\nadd,candidate,1\n" });
  assert.equal(runAba(["import", "--format", "csv", "times.csv"], { cwd: project }).status, 0);
  assert.equal(runGit(project, "status", "--porcelain"), "");

  const earlierRun = createSyntheticRun({ cases: 1, out: join(project, "earlier") });
  rmSync(join(earlierRun, ".gitignore"));
  assert.equal(runAba(["pack", earlierRun], { cwd: project }).status, 0);
  assert.equal(runGit(project, "status", "--porcelain"), "?? packets/");
});

test("an unfinished latest run is not skipped, and the message gives the next step", () => {
  const project = createTemporaryDirectory();
  assert.match(runAba(["pack"], { cwd: project }).stderr, /contains no run.*aba collect/);
  createSyntheticRun({ cases: 1, out: join(project, "runs/synthetic/20260101T000000000Z") });
  mkdirSync(join(project, "runs/synthetic/20260102T000000000Z"));
  const { status, stderr } = runAba(["pack"], { cwd: project });
  assert.equal(status, 2);
  assert.match(stderr, /20260102T000000000Z is an unfinished run.*aba collect --resume/);
});

test("a packet's own verifier accepts it", () => {
  assert.match(
    execFileSync(process.execPath, [BAG.verifier, "."], { cwd: packToTemporary(run) }).toString(),
    /^VERIFIED/,
  );
});

const UNUSUAL_SOURCES = { tuned: [{ path: "kernels/größe 2 (50%).cu", text: "// tuned\r\n" }] };

test("sha256sum accepts both manifests", { skip: getSkipReason("sha256sum") }, () => {
  const cwd = packToTemporary(createSyntheticRun({ cases: 1, sources: UNUSUAL_SOURCES }));
  execFileSync("sha256sum", ["-c", BAG.manifest, BAG.tagManifest], { cwd });
  assert.equal(execFileSync("sha256sum", [BAG.tagManifest], { cwd }).toString().slice(0, 64), getPacketId(cwd));
});

test("bagit.py accepts a packet", { skip: getSkipReason("bagit.py") }, () => {
  const { status, stderr } = spawnSync("bagit.py", [
    "--validate",
    packToTemporary(createSyntheticRun({ cases: 1, sources: UNUSUAL_SOURCES })),
  ]);
  assert.equal(status, 0, stderr.toString());
});

test("an extra file in a run is not published, and the packet of a moved run is the same", () => {
  const moved = copyRunWithEdit("run.json", (text) => text);
  writeFileSync(join(moved, "synthetic/harness.log"), "private");
  writeFileSync(join(moved, "synthetic/sources/.env"), "private");
  assert.equal(getPacketId(packToTemporary(moved)), getPacketId(packToTemporary(run)));
});

test("a packet is replaced only with --force", () => {
  const out = packToTemporary(run);
  const other = createSyntheticRun({ name: "other", cases: 1 });
  assertUserError(() => packRuns([other], { out }), /is a packet already.*--force/, 2);
  assert.equal(replayPacket(out).experiments[0]!.name, "synthetic");
  assert.equal(runAba(["pack", other, "--out", out, "--force"]).status, 0);
  assert.deepEqual(readdirSync(join(out, "data")), ["index.json", "other"]);
  assert.deepEqual(readdirSync(join(out, "..")), ["packet"]);
});

test("--force deletes nothing that is not a packet's", () => {
  const [directory, withNotes] = [createTemporaryDirectory(), packToTemporary(run)];
  writeFileSync(join(directory, BAG.declaration), "mine");
  writeFileSync(join(withNotes, "data/notes.txt"), "mine");
  for (const out of [directory, join(directory, BAG.declaration), run]) {
    assertUserError(() => packRuns([run], { out, force: true }), /is not a packet/, 2);
  }
  assertUserError(() => packRuns([run], { out: withNotes, force: true }), /contains data\/notes\.txt/, 2);
  assertUserError(() => packRuns([run], { out: "..", force: true }), /contains the current directory/, 2);
  assert.equal(readFileSync(join(directory, BAG.declaration), "utf8"), "mine");
  assert.ok(existsSync(join(withNotes, "data/notes.txt")));
});

test("--out is checked after path resolution, even when it is empty", () => {
  const cwd = createTemporaryDirectory();
  mkdirSync(join(cwd, "work"));
  writeFileSync(join(cwd, "work/thesis"), "mine");
  assert.match(runAba(["pack", run, "--out", ""], { cwd }).stderr, /"" contains the current directory/);
  for (const out of ["absent/../work", "work/thesis/", "work/thesis/..", "work/."]) {
    assertUserError(() => packRuns([run], { out: `${cwd}/${out}`, force: true }), /is not a packet/, 2);
  }
  assertUserError(() => packRuns([run], { out: `${cwd}/`, zip: true }), /--zip expects a file name/, 2);
  assertUserError(() => packRuns([run], { out: join(packToTemporary(run), "data/more") }), /lies inside the packet/, 2);
  assert.deepEqual(readdirSync(cwd), ["work"]);
  assert.equal(readFileSync(join(cwd, "work/thesis"), "utf8"), "mine");
});

test("a link to a directory is followed, and stays a link", { skip: process.platform === "win32" }, () => {
  const [target, link] = [createTemporaryDirectory(), join(createTemporaryDirectory(), "link")];
  symlinkSync(target, link);
  packRuns([run], { out: link });
  assert.ok(replayPacket(target).ok);
});

test("a run that replay rejects leaves the old packet, and nothing else", () => {
  const out = packToTemporary(run);
  const id = getPacketId(out);
  const trimmed = copyRunWithEdit("synthetic/samples.csv", (text) => text.replace(/[^\n]*\n$/, ""));
  assertUserError(() => packRuns([trimmed], { out, force: true }), /no packet was written[\s\S]*samples-mismatch/, 1);
  assert.equal(getPacketId(out), id);
  assert.deepEqual(readdirSync(join(out, "..")), ["packet"]);
});

test("any file of a run that is emptied, truncated or missing is rejected with a message that names it", () => {
  const files = readdirSync(run, { recursive: true, encoding: "utf8" }).filter((file) => /\w\.\w+$/.test(file));
  assert.ok(files.length > 10);
  for (const file of files) {
    const missing = copyRunWithEdit(file, (text) => text);
    rmSync(join(missing, file));
    const name = file.split(/[\\/]/).at(-1)!;
    for (const damaged of [
      missing,
      copyRunWithEdit(file, () => ""),
      copyRunWithEdit(file, (text) => text.slice(0, text.length / 2)),
    ]) {
      assert.throws(
        () => packToTemporary(damaged),
        (error) => error instanceof UserError && (error.message.includes(name) || /unfinished run/.test(error.message)),
        file,
      );
    }
  }
});

test("a directory that is not a run, or a source path outside the run, is rejected", () => {
  assertUserError(() => packToTemporary(join(run, "absent")), /no such directory/, 2);
  assertUserError(() => packToTemporary(createTemporaryDirectory()), /is not a run/, 2);
  assertUserError(() => packToTemporary(packToTemporary(run)), /is a packet already.*aba replay/, 2);
  assertUserError(
    () => packToTemporary(copyRunWithEdit("run.json", (text) => text.replace(/"format": \d+/, '"format": 99'))),
    /newer aba: upgrade/,
    2,
  );
  const formatKeyLast = copyRunWithEdit("run.json", (text) =>
    text.replace(/"format": \d+,(.*)\}/s, '$1, "format": 99}'),
  );
  assertUserError(() => packToTemporary(formatKeyLast), /newer aba: upgrade/, 2);
  const pathTraversal = copyRunWithEdit("synthetic/plan.json", (text) =>
    text.replace('"file":"synthetic.yaml"', '"file":"../../run.json"'),
  );
  assertUserError(() => packToTemporary(pathTraversal), /expected a relative path inside the run/, 1);
});

test("shards join in any order, and a missing, repeated or mismatched one is rejected", () => {
  const [first, second, third] = [1, 2, 3].map((shard) => createSyntheticRun({ cases: 3, shards: 3, shard })) as [
    string,
    string,
    string,
  ];
  const joined = replayPacket(packToTemporary(third, first, second));
  assert.deepEqual(
    joined.experiments.map(({ comparisons }) => comparisons[0]!.case),
    ["rows=1", "rows=2", "rows=3"],
  );
  assert.equal(getPacketId(packToTemporary(first, second, third)), joined.id);
  assertUserError(
    () => packToTemporary(first, third),
    /missing from the runs:\n {2}shard 2\/3 of experiment synthetic\n/,
    1,
  );
  assertUserError(
    () => packToTemporary(first, second, third, second),
    /shard 2\/3 of experiment synthetic is in both/,
    1,
  );
  assertUserError(
    () => packToTemporary(first, createSyntheticRun({ shards: 2, shard: 2 })),
    /Expected equal shard and repeat counts/,
    1,
  );
  assertUserError(
    () => packToTemporary(first, second, createSyntheticRun({ cases: 3, shards: 3, shard: 3, blocks: 6 })),
    /plans-disagree/,
    1,
  );
});

test("a dropped repeat is rejected", () => {
  const repeated = createSyntheticRun({ cases: 1, repeats: 2 });
  const file = join(repeated, "run.json");
  writeFileSync(
    file,
    JSON.stringify({ ...JSON.parse(readFileSync(file, "utf8")), experiments: ["synthetic.run1of2"] }),
  );
  assertUserError(() => packToTemporary(repeated), /repeat 2\/2 of experiment synthetic/, 1);
});

test("runs of different names join when the packet is named", () => {
  const other = createSyntheticRun({ name: "other", cases: 1 });
  assertUserError(() => packRuns([run, other]), /--out/, 2);
  assert.deepEqual(verifyPacket(packToTemporary(run, other)).packet!.index!.experiments, ["other", "synthetic"]);
});

test("any consistent run packs, twice to the same bytes, and replays to the ratio it was made with", () => {
  const arbitraryRun = fc.record({
    seed: fc.nat(1000),
    cases: fc.integer({ min: 2, max: 3 }),
    blocks: fc.integer({ min: 1, max: 9 }),
    samples: fc.integer({ min: 1, max: 4 }),
    nodes: fc.constantFrom(1, 3),
    repeats: fc.constantFrom(1, 2),
    shards: fc.constantFrom(1, 2),
    candidates: fc.record({ tuned: fc.double({ min: 0.3, max: 3, noNaN: true }), broken: fc.constant(1) }),
    failed: fc.string({ unit: "grapheme" }).map((text) => [{ arm: "broken", reason: `in /home/ada/x ${text}` }]),
  });
  const property = fc.property(arbitraryRun, (options) => {
    const generatedRun = createSyntheticRun(options);
    const { ok, id, experiments } = replayPacket(packToTemporary(generatedRun));
    const ratios = experiments.flatMap(({ comparisons }) => comparisons.map(({ ratio }) => ratio));
    assert.ok(ok);
    assert.equal(getPacketId(packToTemporary(generatedRun)), id);
    assert.equal(ratios.length, options.cases * options.repeats);
    for (const ratio of ratios) assert.ok(Math.abs(ratio / options.candidates.tuned - 1) < 0.005);
  });
  fc.assert(property, { seed: 7, numRuns: 15 });
});
