/**
 * Collects experiments whose first line is `# expected: ARM=VERDICT ...`, and reports every other outcome:
 * node bench/gpu/expected.ts [--seeds N] [--jobs N] [--out DIRECTORY] [FILE...]
 */
import { execFile } from "node:child_process";
import { globSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, parse, resolve } from "node:path";
import { Readable } from "node:stream";
import { parseArgs } from "node:util";
import { summariseExperiment } from "../../src/analysis/summarise.ts";
import type { Summary } from "../../src/format/schema/summary.ts";
import { OVERALL_VERDICTS } from "../../src/stats/verdict.ts";
import { resolvePackagePath } from "../../src/support/installation.ts";
import { readRecords } from "../../src/support/read-run.ts";
import { createRunPath } from "../../src/support/run-directory.ts";

type Records = ReturnType<typeof readRecords>;

interface CheckedRun {
  surprises: string[];
  /** Absent if the collection did not finish. */
  records?: Records;
}

/** `valid` is any verdict of a measured arm. */
const EXPECTATIONS: readonly string[] = ["valid", ...OVERALL_VERDICTS];
/** An arm that fails for these never ran, so its failure shows nothing about validation. */
const BROKEN_ARM_CAUSES = ["build", "setup", "memory"];
const MAX_REASON_LENGTH = 400;

export function readExpectations(file: string): Map<string, string> {
  const words = /^# expected: (.+)/.exec(readFileSync(file, "utf8"))?.[1]?.trim().split(/\s+/) ?? [];
  const entries = words.map((word) => /^(.+)=(\w+)$/.exec(word)?.slice(1) as [string, string] | undefined);
  if (entries.length === 0 || !entries.every((entry) => entry && EXPECTATIONS.includes(entry[1])))
    throw new Error(`${file}: expected a first line "# expected: ARM=VERDICT ...", with ${EXPECTATIONS.join(", ")}.`);
  return new Map(entries as [string, string][]);
}

/** One line for each arm and case whose outcome is not the expected one. An arm that is not listed has to be valid. */
export function findSurprises(expectations: Map<string, string>, records: Records): string[] {
  const { comparisons } = summariseExperiment(records);
  const unknownArms = [...expectations.keys()].filter((arm) => !records.plan.arms.some(({ name }) => name === arm));
  const surprises = records.results.flatMap(({ case: caseName, arms }) =>
    arms.flatMap(({ arm, status, cause = "", reason }) => {
      const expected = expectations.get(arm) ?? "valid";
      const comparison = comparisons.find((entry) => entry.case === caseName && entry.candidate === arm);
      const actual = status === "measured" ? (comparison?.overall_verdict ?? "valid") : status;
      const isExpected = expected === "valid" ? status === "measured" : actual === expected;
      // The control's own line gives the reason.
      if (cause === "no-control" || (isExpected && !BROKEN_ARM_CAUSES.includes(cause))) return [];
      return [`${arm} in ${caseName}: expected ${expected}, got ${actual}${cause && ` (${cause}): ${reason}`}`];
    }),
  );
  const missingTool = records.sanitizers?.find(({ status }) => status === "unavailable");
  if (missingTool) surprises.push(`${missingTool.tool} did not run: ${missingTool.reason}`);
  return [...unknownArms.map((arm) => `the experiment has no arm ${arm}`), ...surprises];
}

function runAba(log: string, ...args: string[]): Promise<{ ok: boolean; stdout: string; stderr: string }> {
  const { promise, resolve: finish } = Promise.withResolvers<Awaited<ReturnType<typeof runAba>>>();
  const command = [resolvePackagePath("scripts/aba.js"), ...args];
  execFile(process.execPath, command, { maxBuffer: 2 ** 28 }, (error, stdout, stderr) => {
    writeFileSync(log, `$ aba ${args.join(" ")}\n${stdout}${stderr}\n`, { flag: "a" });
    finish({ ok: !error, stdout, stderr });
  });
  return promise;
}

/** Collects, packs and replays one file with one drawn seed. `stem` is the prefix of the paths that it writes. */
async function checkRun(file: string, stem: string): Promise<CheckedRun> {
  const [run, packet, log] = [`${stem}-run`, `${stem}-packet`, `${stem}.log`];
  // Its exit code is 1 when an arm fails, which may be expected.
  const collected = await runAba(log, "collect", file, "--json", "--out", run);
  if (!collected.stdout.startsWith("{"))
    return { surprises: [`collect: ${collected.stderr.trim().slice(-MAX_REASON_LENGTH)}`] };
  const [{ name }]: [Summary] = JSON.parse(collected.stdout).experiments;
  const records = readRecords(join(run, name));
  const surprises = findSurprises(readExpectations(file), records);
  for (const args of [
    ["pack", run, "--out", packet],
    ["replay", packet],
  ]) {
    const { ok, stdout, stderr } = await runAba(log, ...args);
    if (ok) continue;
    surprises.push(`${args[0]}: ${(stdout + stderr).trim().slice(-MAX_REASON_LENGTH)}`);
    break;
  }
  return { surprises, records };
}

function formatFile(file: string, runs: CheckedRun[]): string {
  const collected = runs.flatMap(({ records }) => records ?? []);
  const armResults = collected.flatMap(({ results }) => results.flatMap(({ arms }) => arms));
  const counts = [...Map.groupBy(armResults, ({ cause }) => cause ?? "valid")].map(
    ([outcome, { length }]) => `${length} ${outcome}`,
  );
  const stages = collected[0]?.conditions?.stage_durations.filter(({ duration_s }) => duration_s >= 0.05) ?? [];
  const durations = stages.map(({ stage, duration_s }) => `${stage} ${duration_s.toFixed(1)} s`);
  const lines = runs.flatMap(({ surprises }, index) =>
    surprises.map((text) => `  run ${index + 1}: ${text.replace(/\s+/g, " ").slice(0, 2 * MAX_REASON_LENGTH)}`),
  );
  const status = lines.length === 0 ? "ok  " : "FAIL";
  return [`${status} ${parse(file).name}: ${counts.join(", ")} (${durations.join(", ")})`, ...lines].join("\n");
}

async function checkFiles(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      seeds: { type: "string", default: "1" },
      jobs: { type: "string", default: "1" },
      out: { type: "string" },
    },
  });
  const [seedCount, jobCount] = [Number(values.seeds), Number(values.jobs)];
  if (![seedCount, jobCount].every((count) => Number.isInteger(count) && count > 0))
    throw new Error(`--seeds and --jobs take positive integers, but are ${values.seeds} and ${values.jobs}.`);
  const files =
    positionals.length > 0 ? positionals : globSync(resolvePackagePath("fixtures/validation/**/*.yaml")).sort();
  for (const file of files) readExpectations(file);
  const directory = resolve(values.out ?? createRunPath(resolvePackagePath("."), "expected"));
  mkdirSync(directory, { recursive: true });

  // Once, so that concurrent collections find the command and the harness built. Each reports its own build errors.
  await runAba(join(directory, "build.log"), "build", ...files);
  const tasks = files.flatMap((file, fileIndex) =>
    Array.from({ length: seedCount }, (_, run) => [file, `${fileIndex + 1}-${parse(file).name}-${run + 1}`]),
  );
  const results = Readable.from(tasks).map(([file, name]) => checkRun(file, join(directory, name)), {
    concurrency: jobCount,
    highWaterMark: tasks.length,
  });
  const runs: CheckedRun[] = [];
  for await (const run of results) {
    if (run.surprises.length > 0) process.exitCode = 1;
    if (runs.push(run) % seedCount === 0)
      console.log(formatFile(files[runs.length / seedCount - 1]!, runs.slice(-seedCount)));
  }
  console.log(`Runs, packets and logs are in ${directory}`);
}

if (import.meta.main) await checkFiles();
