import assert from "node:assert/strict";
import { cpSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import type { Code } from "../../replay/findings.ts";
import { replayPacket } from "../../replay/index.ts";
import { FORMAT_VERSION } from "../../src/format/constants.ts";
import type { Index } from "../../src/format/schema/bag.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import { testOnlyFinding } from "../support/edits.ts";
import {
  createMemorySource,
  createSyntheticPacket,
  getCodesAfter,
  getFindingsAfter,
  type PacketEditor,
  tamperWithFiles,
} from "../support/tamper.ts";
import { dropMeasurements, testFinding } from "../support/timeline-edits.ts";

/** `lossy` is 32% slower in the second case. */
const packet = createSyntheticPacket({ samples: 3, candidates: { tuned: 0.8, lossy: [0.9, 1.32] } });
const editIndex = (change: (index: Index) => unknown) => (editor: PacketEditor) =>
  editor.editJson("data/index.json", change);
const listCodes = (from: Parameters<typeof replayPacket>[0]) => replayPacket(from).findings.map(({ code }) => code);

function editOnDisk(change: (directory: string) => void): string {
  const copy = join(createTemporaryDirectory(), "packet");
  cpSync(packet, copy, { recursive: true });
  change(copy);
  return copy;
}

test("a packet whose digests were only recomputed has no finding", () => {
  assert.deepEqual(
    getFindingsAfter(packet, () => {}, { regenerate: true }),
    [],
  );
});

test("one changed byte in any file rejects the packet", () => {
  const files = tamperWithFiles(packet, () => {});
  for (const [path, bytes] of files) {
    const changed = Buffer.from(bytes);
    changed[changed.length >> 1]! ^= 1;
    assert.equal(replayPacket(createMemorySource(new Map(files).set(path, changed))).ok, false, path);
  }
});

test("a changed file is named with the digest expected and the digest found", () => {
  const [finding] = replayPacket(
    editOnDisk((directory) => writeFileSync(join(directory, "reproduce.mjs"), "")),
  ).findings;
  assert.deepEqual([finding!.code, finding!.file], ["digest-mismatch", "reproduce.mjs"]);
  assert.match(`${finding!.expected} ${finding!.actual}`, /^[0-9a-f]{64} e3b0c442/);
});

test("a file that no manifest lists is rejected", () => {
  assert.ok(
    listCodes(editOnDisk((directory) => writeFileSync(join(directory, "data/extra"), ""))).includes("file-unlisted"),
  );
});

testOnlyFinding("file-unexpected", packet, {
  "a file added beside the README": (editor) => editor.writeFile("RESULTS.md", "2x faster"),
  "a file added under data/": (editor) => editor.writeFile("data/extra.csv", "1"),
  "a file added to an experiment": (editor) => editor.writeFile(editor.getPath("best-samples.csv"), "1"),
  "a source that the plan does not name": (editor) => editor.writeFile(editor.getPath("sources/other.cu"), "//"),
});

testOnlyFinding("profile-mismatch", packet, {
  "an empty list of profiles, added so that they do not show as unavailable": (editor) =>
    editor.writeFile(editor.getPath("profiles.json"), "[]\n"),
});

test("no file can be removed along with its manifest line", () => {
  for (const path of tamperWithFiles(packet, () => {}).keys()) {
    const findings = getFindingsAfter(packet, (editor) => editor.removeFile(path));
    assert.ok(
      findings.some(({ code, file }) => code === "file-missing" && file === path),
      path,
    );
  }
});

test("no record can be emptied", () => {
  for (const path of tamperWithFiles(packet, () => {}).keys()) {
    if (!/\.(json|csv)$/.test(path)) continue;
    const emptied = path.endsWith(".csv")
      ? [() => "", (text: string) => text.replace(/\n.*/s, "\n")]
      : [() => "", () => "{}", () => "[]", () => "null"];
    for (const empty of emptied)
      assert.notDeepEqual(
        getCodesAfter(packet, (editor) => editor.editText(path, empty)),
        [],
        `${path} ${empty}`,
      );
  }
});

test("a symbolic link is rejected and not followed", {
  skip: process.platform === "win32" && "links need privileges",
}, () => {
  const copy = editOnDisk((directory) => {
    rmSync(join(directory, "README.md"));
    symlinkSync(join(packet, "README.md"), join(directory, "README.md"));
    symlinkSync(".", join(directory, "data/loop"));
  });
  const links = replayPacket(copy).findings.filter(({ code }) => code === "not-a-file");
  assert.deepEqual(
    links.map(({ file }) => file),
    ["README.md", "data/loop"],
  );
});

const appendManifestLine = (path: string) => (editor: PacketEditor) =>
  editor.editText("manifest-sha256.txt", (text) => `${text}${"0".repeat(64)}  ${path}\n`);
testOnlyFinding("unsafe-path", packet, {
  "a manifest line that leaves the packet": appendManifestLine("data/../../outside"),
  "an absolute manifest line": appendManifestLine("/outside"),
  "a manifest line with a backslash": appendManifestLine("data\\..\\outside"),
});

testFinding("name-collision", packet, {
  "two names that differ only by case": (editor) =>
    editor.writeFile(editor.getPath("Samples.csv"), editor.readText(editor.getPath("samples.csv"))),
  "two directories that differ only by case": (editor) => editor.writeFile(editor.getPath("Sources/x.cu"), ""),
});

testOnlyFinding("bag-malformed", packet, {
  "a manifest that lists a file twice": (editor) =>
    editor.editText("manifest-sha256.txt", (text) => text + text.slice(0, text.indexOf("\n") + 1)),
  "another BagIt version": (editor) => editor.editText("bagit.txt", (text) => text.replace("1.0", "0.97")),
  "another bagging date": (editor) => editor.editText("bag-info.txt", (text) => text.replace("2026", "2025")),
  "attributes that let git convert line endings": (editor) => editor.writeFile(".gitattributes", "* text=auto\n"),
});

testOnlyFinding("duplicate-key", packet, {
  "a summary that shows a reader one ratio and a parser another": (editor) =>
    editor.editText(editor.getPath("summary.json"), (text) => text.replace('"ratio":', '"ratio":0.1,"ratio":')),
  "a duplicate that is spelt with an escape": (editor) =>
    editor.editText(editor.getPath("summary.json"), (text) => text.replace('"ratio":', '"r\\u0061tio":0.1,"ratio":')),
});

testOnlyFinding("schema-violation", packet, {
  "a field that the format lacks": (editor) =>
    editor.editRecord("environment", (record) => Object.assign(record, { host: "x" })),
});

testOnlyFinding("index-mismatch", packet, {
  "an index without a file's digest": editIndex(({ files }) => delete files["synthetic/results.json"]),
  "samples that claim to be redacted": editIndex(
    ({ files }) => (files["synthetic/samples.csv"]!.transform = "redacted"),
  ),
  "a raw digest that is not the file's": editIndex(({ files }) => (files["synthetic/plan.json"]!.raw = "0".repeat(64))),
});

test("a newer format gets one finding, which says to upgrade", () => {
  const findings = getFindingsAfter(packet, (editor) => {
    editIndex((record) => Object.assign(record, { format: FORMAT_VERSION + 1, new_field: 1 }))(editor);
    editor.writeFile("data/new-kind.bin", "x");
  });
  assert.deepEqual(
    findings.map(({ code }) => code),
    ["format-too-new"],
  );
  assert.match(findings[0]!.message, /upgrade/);
});

test("a newer format is found wherever its version is in the record", () => {
  for (const path of ["data/index.json", "data/synthetic/plan.json"]) {
    const moveVersionLast = (editor: PacketEditor) =>
      editor.editText(path, (text) => text.replace(/"format": \d+,(.*)\}/s, `$1, "format": ${FORMAT_VERSION + 1}}`));
    assert.deepEqual(getCodesAfter(packet, moveVersionLast), ["format-too-new"]);
  }
});

test("a CRLF checkout gets one finding with the fix, and keeps its id", () => {
  const copy = editOnDisk((directory) => {
    for (const path of tamperWithFiles(packet, () => {}).keys())
      writeFileSync(join(directory, path), readFileSync(join(directory, path), "utf8").replaceAll("\n", "\r\n"));
  });
  const { findings, id } = replayPacket(copy);
  assert.deepEqual(
    findings.map(({ code }) => code),
    ["line-endings"],
  );
  assert.match(findings[0]!.message, /CRLF.*\.gitattributes/);
  assert.equal(id, replayPacket(packet).id);
});

test("a file manager's metadata files are noted and never read", () => {
  const files = tamperWithFiles(packet, () => {});
  const source = createMemorySource(new Map(files).set(".DS_Store", Buffer.of(0)).set("data/Thumbs.db", Buffer.of(0)));
  const { ok, notes } = replayPacket({ ...source, read: (path) => files.get(path) ?? assert.fail(`read ${path}`) });
  assert.equal(ok, true);
  assert.deepEqual(
    notes.map(({ code, file }) => `${code} ${file}`),
    ["ignored-file .DS_Store", "ignored-file data/Thumbs.db"],
  );
});

test("a directory named like a metadata file hides nothing", () => {
  const copy = editOnDisk((directory) => {
    mkdirSync(join(directory, ".DS_Store"));
    writeFileSync(join(directory, ".DS_Store/x"), "");
  });
  assert.equal(replayPacket(copy).ok, false);
});

const loosenThreshold = (editor: PacketEditor) =>
  editor.editRecord("plan", ({ protocol }) => (protocol.threshold = 0.5));
test("a plan edited after sampling is rejected, whether or not its digest is recomputed", () => {
  assert.deepEqual(getCodesAfter(packet, loosenThreshold, { regenerate: true, stale: ["plan"] }), ["plan-changed"]);
  assert.deepEqual(getCodesAfter(packet, loosenThreshold, { regenerate: true, stale: ["blocks"] }), ["plan-changed"]);
});

test("a source that is not the plan's is rejected", () => {
  const edit = (editor: PacketEditor) =>
    editor.editText(editor.getPath("sources/kernels/tuned.cu"), (text) => `${text}//`);
  assert.deepEqual(getCodesAfter(packet, edit, { stale: ["sources"] }), ["source-mismatch"]);
});

const CLOSURE_EDITS: [Code, string, (editor: PacketEditor) => unknown][] = [
  [
    "rows-mismatch",
    "a losing case dropped",
    (editor) => {
      editor.editRecord("results", (results) => results.pop());
      dropMeasurements(editor, (measurement) => measurement.case === "rows=2");
    },
  ],
  [
    "conditions-mismatch",
    "a losing case dropped from the plan too",
    (editor) => {
      editor.editRecord("plan", ({ cases }) => cases.pop());
      editor.editRecord("results", (results) => results.pop());
      dropMeasurements(editor, (measurement) => measurement.case === "rows=2");
    },
  ],
  [
    "rows-mismatch",
    "a losing candidate dropped",
    (editor) => {
      editor.editRecord("results", (results) => results.map((caseResult) => caseResult.arms.pop()));
      dropMeasurements(editor, ({ arm }) => arm === "lossy");
    },
  ],
  [
    "rows-mismatch",
    "a loss attributed to a budget that was never set",
    (editor) => {
      editor.editRecord("results", (results) =>
        Object.assign(results[1]!.arms[2]!, { status: "unavailable", cause: "budget", reason: "late" }),
      );
      dropMeasurements(editor, (measurement) => measurement.case === "rows=2" && measurement.arm === "lossy");
    },
  ],
  [
    "turns-mismatch",
    "a loss called a failure, with its measurements kept",
    (editor) =>
      editor.editRecord("results", (results) =>
        Object.assign(results[1]!.arms[2]!, { status: "failed", cause: "crash", reason: "died" }),
      ),
  ],
  ["turns-mismatch", "the last block dropped", (editor) => dropMeasurements(editor, ({ block }) => block === 7)],
  ["turns-mismatch", "the recheck dropped", (editor) => dropMeasurements(editor, ({ arm }) => arm === "recheck")],
  [
    "turns-mismatch",
    "control and candidate relabelled",
    (editor) =>
      editor.editMeasurements((measurements) => {
        for (const measurement of measurements)
          measurement.arm = { baseline: "lossy", lossy: "baseline" }[measurement.arm] ?? measurement.arm;
      }),
  ],
  ["samples-mismatch", "a sample dropped", (editor) => editor.editSamples((samples) => samples.splice(4, 1))],
  [
    "samples-mismatch",
    "a sample repeated",
    (editor) => editor.editSamples((samples) => samples.splice(4, 0, samples[4]!)),
  ],
  [
    "samples-mismatch",
    "a sample moved to the next arm",
    (editor) => editor.editSamples((samples) => samples[2]!.measurement++),
  ],
  [
    "samples-mismatch",
    "one block's samples copied over another's",
    (editor) =>
      editor.editSamples((samples) => {
        for (let i = 0; i < 12; i++) samples[24 + i] = { ...samples[i]!, measurement: samples[24 + i]!.measurement };
      }),
  ],
  [
    "record-malformed",
    "a measurement's line deleted",
    (editor) => editor.editMeasurements((measurements) => measurements.splice(5, 1)),
  ],
  [
    "environment-mismatch",
    "a collected run without its device",
    (editor) => editor.editRecord("environment", (record) => (record.device = null)),
  ],
  [
    "plan-invalid",
    "a plan with two controls",
    (editor) => editor.editRecord("plan", ({ arms }) => (arms[1]!.role = "control")),
  ],
  [
    "plan-invalid",
    "a collected timing with an unknown cache state",
    (editor) => editor.editRecord("plan", ({ cases }) => (cases[0]!.timings[0]!.cache = "unknown")),
  ],
];
for (const [code, description, edit] of CLOSURE_EDITS) testFinding(code, packet, { [description]: edit });

test("every finding is reported in one pass", () => {
  const codes = getCodesAfter(packet, (editor) => {
    editor.writeFile("extra.txt", "");
    editor.editSamples((samples) => samples.pop());
    editor.editRecord("summary", ({ comparisons }) => (comparisons[0]!.verdict = "same"));
    editor.editText("README.md", (text) => text.replace("| slower |", "| faster |"));
  });
  assert.deepEqual(codes, ["file-unexpected", "readme-mismatch", "samples-mismatch", "summary-mismatch"]);
});

const sharded = createSyntheticPacket({ cases: 4, repeats: 2, shards: 2 });
const [first, repeated] = ["synthetic.run1of2.shard1of2", "synthetic.run2of2.shard1of2"];

test("a repeat or shard cannot be left out", () => {
  const edit = (editor: PacketEditor) => {
    for (const path of [...editor.files.keys()]) if (path.includes(repeated)) editor.removeFile(path);
    editIndex(({ experiments }) => experiments.splice(experiments.indexOf(repeated), 1))(editor);
  };
  assert.deepEqual(getCodesAfter(sharded, edit, { regenerate: true }), ["experiment-missing"]);
});

testFinding("plans-disagree", sharded, {
  "a repeat under another threshold": (editor) => loosenThreshold(editor.selectExperiment(repeated)),
  "a shard that lost a case": (editor) => editor.editRecord("plan", ({ cases }) => cases.pop()),
});

testFinding("samples-mismatch", sharded, {
  "a repeat that is a copy of the first run": (editor) =>
    editor.writeFile(
      editor.selectExperiment(repeated).getPath("samples.csv"),
      editor.readText(editor.selectExperiment(first).getPath("samples.csv")),
    ),
});
