import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { geometricMean } from "simple-statistics";
import { replayPacket } from "../../replay/index.ts";
import { packRuns } from "../../src/pack/pack.ts";
import { toPlainName } from "../../src/report/graph-view.ts";
import { ABA, createTemporaryDirectory, runAba } from "../support/cli.ts";
import { createSyntheticRun } from "../support/synthetic-run.ts";
import { createSyntheticPacket, tamperWithPacket } from "../support/tamper.ts";

const run = createSyntheticRun({
  cases: 4,
  candidates: { tuned: [0.5, 1, 1.25, 0.8] },
  failed: [{ arm: "tuned", case: "rows=4", reason: "<img src=x> | [link](https://docs.nvidia.com/cuda) @team" }],
});
const packet = packRuns([run], { out: join(createTemporaryDirectory(), "softmax") }).path;
const { id, experiments } = replayPacket(packet);
const comment = runAba(["report", packet, "--markdown"]).stdout;

test("a comment gives the verdict counts, the geometric mean, the worst case, the table and the id", () => {
  const mean = geometricMean(experiments[0]!.comparisons.map(({ speedup }) => speedup));
  assert.match(comment, /^## synthetic: 1 faster, 1 slower, 1 same, 1 failed\n/);
  assert.ok(comment.includes(`**Mean speed-up:** ${mean.toFixed(2)}× warm in 3 cases (geometric mean).`));
  assert.match(comment, /Worst case:\*\* 1\.2[45]\d?× slower .*, overall slower: tuned .* rows=3\./);
  assert.match(comment, /^\| rows=1 \|.*\| faster \| burst \|$/m);
  assert.ok(comment.includes(id!));
});

test("text from a packet stays text in a comment", () => {
  assert.ok(comment.includes("\\<img src=x\\> \\| \\[link\\](https\\://docs.nvidia.com/cuda) @&#8288;team"));
});

test("a comment never averages over methods or caches", () => {
  const timings = (["warm", "cold"] as const).map((cache) => ({ method: "graph-event", cache }));
  const { stdout } = runAba(["report", createSyntheticPacket({ timings }), "--markdown"]);
  assert.match(stdout, /× warm in 2 cases, [\d.]+× cold in 2 cases/);
  assert.equal(stdout.match(/^\| (warm|cold) \| 2 faster \|/gm)?.length, 2);
});

test("a comment on many comparisons fits GitHub's limit, and keeps the losses", () => {
  const ratios = [...Array<number>(799).fill(0.8), 1.5];
  const largePacket = createSyntheticPacket({ cases: 800, blocks: 6, samples: 1, candidates: { tuned: ratios } });
  const { stdout } = runAba(["report", largePacket, "--markdown"]);
  assert.ok(stdout.length <= 65_536, String(stdout.length));
  assert.match(stdout, /799 faster, 1 slower/);
  assert.match(stdout, /^\| rows=800 \|.*\| slower \| burst \|$/m);
  assert.match(stdout, /\d+ more rows did not fit/);
});

function packWithProfiles(source: string, files: Record<string, string>): string {
  const cwd = createTemporaryDirectory();
  for (const [name, text] of Object.entries(files)) {
    writeFileSync(join(cwd, name), text);
    const args = ["--format", name.split(".")[0]!, name, "--attach", source, "--arm", "tuned"];
    assert.equal(runAba(["import", ...args], { cwd }).status, 0);
  }
  return packRuns([source], { out: join(cwd, "packet") }).path;
}
const NSYS = "Duration (ns),Name\n900,add\n";

test("profiles are shown as text in the page and the comment, and not in the README", () => {
  const path = packWithProfiles(createSyntheticRun({ cases: 1 }), {
    "ncu.csv":
      'ID,Kernel Name,Grid Size,Metric Name,Metric Unit,Metric Value\n0,add<b>|@x,"(4, 2, 1)",Duration,us,7.50\n',
    "nsys.csv": NSYS,
    "ncu.denied.csv": "==ERROR== <i>no permission\n",
  });
  const { stdout } = runAba(["report", path, "--markdown"]);
  assert.ok(stdout.includes("| 1 | 1 | add\\<b\\>\\|@&#8288;x | 4×2×1 | Duration | 7.5 | us |"), stdout);
  assert.ok(stdout.includes("| 2 | 1 | add |  | Duration | 900 | ns |"));
  assert.ok(stdout.includes("| 3 | ncu | tuned | ncu.denied.csv | unavailable |  | \\<i\\>no permission |"));
  const out = join(createTemporaryDirectory(), "page.html");
  runAba(["report", path, "--out", out]);
  const page = readFileSync(out, "utf8");
  assert.match(
    page,
    /<h3>Profiles<.*&#60;i&#62;no permission.*perturbs.*<h3>Profiled metrics<.*add&#60;b&#62;.*>7\.5</s,
  );
  assert.doesNotMatch(readFileSync(join(path, "README.md"), "utf8") + comment, /perturbs what|Duration/);
});

test("a long profile hides neither another profile nor a comparison", () => {
  const createLongProfile = (name: string) => `Duration (ns),Name\n${`5,${name}\n`.repeat(3000)}`;
  const renderComment = (cases: number, name: string) => {
    const source = createSyntheticRun({ cases, blocks: 6, samples: 1 });
    return runAba([
      "report",
      packWithProfiles(source, { "nsys.long.csv": createLongProfile(name), "nsys.csv": NSYS }),
      "--markdown",
    ]).stdout;
  };
  assert.match(renderComment(1, "copy"), /Not shown: 2900 metrics.*\| add \| Duration \| 900 \|/s);
  const full = renderComment(300, "<>".repeat(60));
  assert.match(full, /Not shown: 3001 metrics/);
  assert.doesNotMatch(full, /did not fit/);
});

test("a page goes to reports/, and a zip gives the same bytes as its directory", () => {
  const cwd = createTemporaryDirectory();
  const zip = packRuns([run], { out: join(createTemporaryDirectory(), "zipped.zip"), zip: true }).path;
  const { status, stdout } = runAba(["report", packet, zip], { cwd });
  const pages = ["softmax.html", "zipped.html"].map((name) => join("reports", name));
  assert.deepEqual([status, stdout], [0, `${pages.join("\n")}\n`]);
  assert.equal(readFileSync(join(cwd, pages[0]!), "utf8"), readFileSync(join(cwd, pages[1]!), "utf8"));
});

test("a packet that replay rejects gets its findings and no report", () => {
  const cwd = createTemporaryDirectory();
  const tampered = tamperWithPacket(packet, (editor) =>
    editor.editRecord("summary", ({ comparisons }) => (comparisons[2]!.verdict = "faster")),
  );
  const { status, stdout, stderr } = runAba(["report", tampered], { cwd });
  assert.deepEqual([status, stdout, readdirSync(cwd)], [1, "", []]);
  assert.match(stderr, /summary-mismatch/);
  assert.equal(runAba(["report", packet, "--markdown", "--id", "0".repeat(64)]).status, 1);
});

test("a page is never written into a packet", () => {
  const { status, stderr } = runAba(["report", "."], { cwd: packet });
  assert.equal(status, 2);
  assert.match(stderr, /inside the packet/);
  assert.ok(!existsSync(join(packet, "reports")));
});

test("a chart of chosen comparisons says how many it leaves out", () => {
  const { stdout } = runAba(["report", packet, "--chart", "ratios", "--case", "rows=1,rows=2"]);
  assert.ok(stdout.includes(`2 of 3 comparisons · 1 result without figures · packet ${id!.slice(0, 12)}`));
  assert.doesNotMatch(stdout, /rows=3/);
});

test("a chart of samples draws only the chosen candidates", () => {
  const twoCandidates = createSyntheticPacket({ cases: 1, candidates: { tuned: 0.5, peer: 2 } });
  const { stdout } = runAba(["report", twoCandidates, "--chart", "samples", "--candidate", "tuned"]);
  assert.match(stdout, /tuned[\s\S]*1 of 2 comparisons/);
  assert.doesNotMatch(stdout, /peer/);
});

test("a report never overwrites a zipped packet", () => {
  const zip = packRuns([run], { out: join(createTemporaryDirectory(), "other.zip") }).path;
  const before = readFileSync(zip);
  assert.equal(runAba(["report", "--out", zip, packet]).status, 2);
  assert.deepEqual(readFileSync(zip), before);
});

const USAGE_ERRORS: [string[], RegExp][] = [
  [
    ["--chart", "ratios", "--case", "rows=9"],
    /No comparison matches --case rows=9\. Choose from: rows=1, rows=2, rows=3/,
  ],
  [["--chart", "samples"], /shows one case\. Add --case rows=1 or rows=2/],
  [["--markdown", "--case", "rows=1"], /always shows the whole packet/],
  [["--out", "."], /is a directory/],
  [["--out", "new/"], /is a directory/],
  [["--out", "chart.svg"], /extension \.svg, expected \.html.*--chart/],
  [["--chart", "times", "--out", "chart.png"], /extension \.png, expected \.svg/],
];
for (const [args, message] of USAGE_ERRORS) {
  test(`aba report ${args.join(" ")} is a usage error that names the next step`, () => {
    const { status, stderr } = runAba(["report", packet, ...args], { cwd: createTemporaryDirectory() });
    assert.equal(status, 2);
    assert.match(stderr, message);
  });
}

test("a node is named after its function, however the symbol is mangled", () => {
  const symbols = {
    _Z7softmaxPKfPfi: "softmax",
    _Z8switched6Tilingb: "switched",
    _ZN2at6native29vectorized_elementwise_kernelILi4EEEviT0_: "vectorized_elementwise_kernel",
    _ZN3abaL4copyEv: "copy",
    triton_red_fused_0: "triton_red_fused_0",
  };
  assert.deepEqual(Object.keys(symbols).map(toPlainName), Object.values(symbols));
});

test("a comment that a full disk truncates is a failure", { skip: process.platform !== "linux" }, () => {
  const script = `trap "" XFSZ; ulimit -f 1; "$@" > comment.md`;
  const command = [process.execPath, ...ABA, "report", createSyntheticPacket({ cases: 30 }), "--markdown"];
  // The limit would cut off tsx's cache files too.
  const env = { ...process.env, TSX_DISABLE_CACHE: "1" };
  const { status, stderr } = spawnSync("bash", ["-c", script, "bash", ...command], {
    cwd: createTemporaryDirectory(),
    env,
  });
  assert.equal(status, 2);
  assert.match(String(stderr), /the output was not written/);
});
