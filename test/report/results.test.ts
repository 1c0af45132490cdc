import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { stripVTControlCharacters } from "node:util";
import { replayPacket, verifyPacket } from "../../replay/index.ts";
import { type CandidateResult, getResults } from "../../src/analysis/results/model.ts";
import { formatOverall, formatSpeedup, listConditions } from "../../src/analysis/results/wording.ts";
import type { Comparison } from "../../src/format/schema/summary.ts";
import { openPacket } from "../../src/pack/archive.ts";
import { createReport } from "../../src/report/model.ts";
import { resolvePackagePath } from "../../src/support/installation.ts";
import { createTemporaryDirectory, runAba } from "../support/cli.ts";
import { createSyntheticPacket } from "../support/tamper.ts";

const timings = (["warm", "cold"] as const).map((cache) => ({ method: "graph-event", cache }));
const packet = createSyntheticPacket({
  ...{ cases: 3, timings, noise: 0, candidates: { tuned: [0.5, 1.25, 1] } },
  failed: [{ arm: "tuned", case: "rows=3", reason: `${"long ".repeat(40)}\u001b[2J` }],
});
const loadReport = (path: string) => createReport(verifyPacket(openPacket(path)));

test("a speed-up is worded as a gain or a loss only under that verdict", () => {
  const format = (verdict: string, ratio: number, interval: number[] | null) => {
    const speedup_interval = interval && [1 / interval[1]!, 1 / interval[0]!];
    return formatSpeedup({ verdict, ratio, interval, speedup: 1 / ratio, speedup_interval } as Comparison);
  };
  assert.equal(format("faster", 0.535, [0.532, 0.538]), "1.87× faster (1.86 to 1.88)");
  assert.equal(format("slower", 1.25, [1.249, 1.251]), "1.250× slower (1.249 to 1.251)");
  assert.equal(format("unresolved", 0.99, [0.97, 1.01]), "1.010× (0.990 to 1.031)");
  assert.equal(format("unreplicated", 0.5, null), "2.00×");
});

test("the power mode, the power cap and a fallback qualify a verdict", () => {
  const describe = (...comparisons: Partial<Comparison>[]) =>
    listConditions({
      inputRestrictions: [],
      timings: comparisons.map((comparison) => ({ comparison })),
    } as CandidateResult).join("; ");
  assert.equal(describe({ power_mode: null }), "");
  assert.equal(describe({ power_mode: "burst", power_cap: "if_sustained" }), "burst mode; power-capped if sustained");
  assert.equal(
    describe({ power_mode: "sustained" }, { power_cap: "reached", fallback_from: "graph-event" }),
    "sustained mode; clock limited by power; direct calls, as an arm cannot be captured",
  );
});

test("an overall verdict names the timings that cause it", () => {
  const format = (verdict: string, ...verdicts: string[]) => {
    const methods = ["graph-event", "graph-host"];
    const timings = verdicts.map((verdict, i) => ({ comparison: { verdict, method: methods[i], cache: "warm" } }));
    return formatOverall({ verdict, timings } as CandidateResult);
  };
  assert.equal(format("drifted", "faster", "drifted"), "drifted (only in graph-host warm)");
  assert.equal(format("drifted", "drifted", "drifted"), "drifted");
  assert.equal(format("mixed", "faster", "same"), "mixed (faster only when warm)");
});

test("a case's headline is its timing with the lowest speed-up", () => {
  const { experiments } = loadReport(resolvePackagePath("packets/launch-overhead"));
  for (const { worst, timings } of getResults(experiments[0]!).results)
    assert.equal(worst.comparison.speedup, Math.min(...timings.map(({ comparison }) => comparison.speedup)));
});

test("the terminal gives failures first, then each case, within 100 columns", () => {
  const { stdout } = runAba(["replay", packet]);
  assert.match(stdout, /\n\nFAILED tuned in rows=3.*Next: .*baseline → tuned: 1 faster, 1 slower, 1 failed\n/s);
  assert.match(stdout, /rows=1: 2\.0+× faster \(.* to .*\), overall faster\n {4}warm .* µs .* GB\/s /);
  assert.match(stdout, /rows=2: 1\.250?× slower/);
  assert.match(stdout, /kernels 1 → 1 {2}memory 512 → 512 B\s+error .* of tolerance \(atol 1e-7, rtol 1e-5/);
  assert.doesNotMatch(stdout, /Recheck µs|[^\P{Cc}\n]/u);
  const recorded = runAba(["replay", resolvePackagePath("packets/launch-overhead")]).stdout;
  const longLines = (stdout + recorded).split("\n").filter((line) => line.length > 100 && !line.startsWith("VERIFIED"));
  assert.deepEqual(longLines, []);
});

test("where one method drifts, the terminal still counts each method's verdicts", () => {
  const { stdout } = runAba(["replay", resolvePackagePath("packets/launch-overhead")]);
  assert.match(stdout, /4 drifted, 4 unresolved\n.*by graph-sync: 8 faster\n.*\n {2}drifted: /s);
});

test("colour changes no text", () => {
  const { stdout } = runAba(["replay", packet], { env: { FORCE_COLOR: "1" } });
  assert.ok(stdout.includes("\u001b[32m"));
  assert.equal(stripVTControlCharacters(stdout), runAba(["replay", packet]).stdout);
});

test("of many cases the terminal lists the worst, and --verbose all", () => {
  const large = createSyntheticPacket({ cases: 30, samples: 1, candidates: { tuned: [...Array(29).fill(0.8), 1.5] } });
  assert.match(runAba(["replay", large]).stdout, /1 slower\n\n {2}rows=30: .*the worst 24 of 30 results/s);
  assert.equal(runAba(["replay", large, "--verbose"]).stdout.match(/, overall /g)?.length, 30);
});

test("a comment leads with the worst result, and gives throughput, error and kernel counts", () => {
  const { stdout } = runAba(["report", packet, "--markdown"]);
  assert.match(stdout, /^## synthetic: 1 faster, 1 slower, 1 failed\n/);
  assert.match(stdout, /### Failures.*Next step.*GB\/s.*Error \| Kernels.*\| rows=2 \|.*\| rows=1 \|/s);
});

const sweep = createSyntheticPacket({
  cases: 6,
  editPlan: ({ cases }) => {
    for (const [i, benchmarkCase] of cases.entries()) {
      Object.assign(benchmarkCase.params, { m: 128 << (i % 3), layout: i < 3 ? "nt" : "<b>&" });
      benchmarkCase.flops = 1e6 * (i + 1);
    }
  },
});
const CHARTS: [string[], RegExp][] = [
  [["scaling", "--param", "m"], />512<.*logarithmic/s],
  [["throughput"], />TFLOP\/s</],
  [["heatmap"], />layout<.*>1\.2\d×</s],
  [["roofline"], /DRAM peak.*>FLOP per byte</s],
  [["kernels", "--case", "rows=1"], /µs traced.*>softmax</s],
];
for (const [args, expected] of CHARTS) {
  test(`the ${args[0]} chart shows its figures, and no markup from a parameter`, () => {
    const { status, stdout, stderr } = runAba(["report", sweep, "--chart", ...args]);
    assert.deepEqual([status, stderr], [0, ""]);
    assert.match(stdout, expected);
    assert.doesNotMatch(stdout, /<b>|NaN|undefined/);
  });
}

const USAGE_ERRORS: [string[], RegExp][] = [
  [["--chart", "scaling"], /shows one cache\. Add --cache/],
  [["--chart", "scaling", "--cache", "warm", "--param", "columns"], /expected one of: rows\./],
  [["--chart", "heatmap", "--cache", "warm"], /needs two parameters/],
  [["--chart", "roofline", "--cache", "warm"], /needs flops:/],
  [["--param", "rows"], /--param requires --chart/],
  [["--history", "--markdown"], /cannot be used with/],
];
for (const [args, message] of USAGE_ERRORS) {
  test(`aba report ${args.join(" ")} is a usage error`, () => {
    const { status, stderr } = runAba(["report", packet, ...args], { cwd: createTemporaryDirectory() });
    assert.equal(status, 2);
    assert.match(stderr, message);
  });
}

test("a history follows a case over packets, and counts a repeated packet once", () => {
  const cwd = createTemporaryDirectory();
  const packets = [0.5, 0.6].map((tuned) => createSyntheticPacket({ cases: 1, noise: 0, candidates: { tuned } }));
  const { stdout } = runAba(["report", "--history", ...packets, `${packets[0]}/.`], { cwd });
  const page = readFileSync(join(cwd, stdout.trim()), "utf8");
  assert.match(page, /2 packets.*synthetic · rows=1 · tuned.*time \+20\.0% since/s);
  for (const path of packets) assert.ok(page.includes(replayPacket(path).id!.slice(0, 12)));
});

test("a history never joins two devices in one line", async () => {
  const { listHistoryEntries, renderHistory } = await import("../../src/report/history.ts");
  const entries = ["a", "b"].flatMap((digit) => {
    const report = loadReport(packet);
    report.experiments[0]!.environment.device!.digest = digit.repeat(16);
    return listHistoryEntries(report);
  });
  assert.doesNotMatch(renderHistory(entries, 2), /<svg|since the previous run/);
});

test("cases are joined by lines only in a sweep", () => {
  const drawScaling = (param: string) => runAba(["report", sweep, "--chart", "scaling", "--param", param]).stdout;
  assert.match(drawScaling("m"), /aria-label="line"/);
  assert.doesNotMatch(drawScaling("rows"), /aria-label="line"/);
});
