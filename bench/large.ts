/** Inputs that are large in another way than their number of cases. `build` needs nvcc. */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ABA, createTemporaryDirectory } from "../test/support/cli.ts";
import { copyHarnessObjects } from "../test/support/harness-cache.ts";
import { createSyntheticRun, type SyntheticOptions } from "../test/support/synthetic-run.ts";
import { formatUsage, measureAba, printTable, runNode } from "./support/measure.ts";
import { createDefaultRun } from "./support/runs.ts";
import { createRange } from "./support/tool-files.ts";

const createHeader = (index: number) => ({
  path: `kernels/${index % 50}/${index}.cuh`,
  text: `// ${index}\nint f${index}();\n`.repeat(20),
});
const OPTIONS: Record<string, SyntheticOptions> = {
  "500 candidates": { candidates: Object.fromEntries(createRange(500).map((index) => [`c${index}`, 0.8])) },
  "10,000 nodes in a call": { nodes: 10_000, calls: 2 },
  "5,000 sources": { sources: { tuned: createRange(5000).map(createHeader) } },
  "100 shards, twice": { cases: 200, shards: 100, repeats: 2 },
};
const RUNS = {
  ...Object.fromEntries(Object.entries(OPTIONS).map(([name, options]) => [name, createDefaultRun(options)])),
  "1,000,000 samples, 100 a measurement": createSyntheticRun({ cases: 210, blocks: 16, samples: 100 }),
  "1,000,000 samples, 4 a measurement": createSyntheticRun({ cases: 70, blocks: 1191, samples: 4 }),
};
const PACKET_COMMANDS = ["replay", "check", "report"];

printTable(
  ["Run", "pack", ...PACKET_COMMANDS],
  Object.entries(RUNS).map(([name, run]) => {
    const cwd = createTemporaryDirectory();
    const commands = [["pack", run, "--out", "p{round}"], ...PACKET_COMMANDS.map((command) => [command, "p0"])];
    return [name, ...commands.map((args) => formatUsage(measureAba(args, cwd)))];
  }),
);

const cwd = createTemporaryDirectory();
const rows = [["init", formatUsage(measureAba(["init", "e{round}"], cwd))]];
const experiment = readFileSync(join(cwd, "e0/experiment.yaml"), "utf8");
const formatCandidate = (index: number) => `  c${index}: { kernel: sum_by_warp, grid: rows + ${index} }\n`;
const EXPERIMENTS = {
  "init's experiment": experiment,
  "9,900 cases": experiment.replace(
    "[256, 4096], cols: 1024",
    `[${createRange(99)}], cols: [${createRange(100).map((index) => 64 * index)}]`,
  ),
  "1,000 candidates": experiment + createRange(1000).map(formatCandidate).join(""),
};
await copyHarnessObjects(cwd);
for (const [name, text] of Object.entries(EXPERIMENTS)) {
  writeFileSync(join(cwd, "e0/large.yaml"), text);
  const args = ["build", "e0/large.yaml", "--arch", "sm_90"];
  runNode([...ABA, ...args], cwd);
  rows.push([`build from the cache, ${name}`, formatUsage(measureAba(args, cwd))]);
}
printTable(["Command", "Usage"], rows);
