/** `aba collect --command`: runs existing benchmark programs in A/B/A blocks and imports what they write. */
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DEFAULTS } from "../format/constants.ts";
import { toPrintable } from "../render/text.ts";
import { EXIT, UserError } from "../support/errors.ts";
import { quoteShellWord } from "../support/paths.ts";
import { resolveCases } from "./cases.ts";
import { pairFiles, readResultFile } from "./files.ts";
import { assertOptionsMatchFormat, type CommandOptions, TIMING_FORMATS, type TimingFormat } from "./options.ts";
import { type Program, runProgram } from "./program.ts";
import type { ArmCheckouts } from "./records.ts";
import { type ByArm, IMPORTED_ARMS, type ResultFile } from "./results.ts";
import { assertSourcesUnchanged, prepareCheckouts } from "./revisions.ts";
import { assertTimelineSize } from "./timings.ts";
import { type ImportedRun, resolveRunDestination, writeRun } from "./write-run.ts";

const PLACEHOLDER = "{out}";
const MAX_BLOCKS = 1000;
const DEFAULT_TIMEOUT_S = 3600;
/** The flags that make each tool write its file. Without any, the result is the command's stdout. */
const OUTPUT_FLAGS: Record<TimingFormat, string> = {
  nvbench: ` --jsonbin ${PLACEHOLDER}`,
  "google-benchmark": ` --benchmark_out=${PLACEHOLDER} --benchmark_out_format=json`,
  "pytest-benchmark": ` --benchmark-json=${PLACEHOLDER}`,
  triton: "",
  csv: "",
};

type ProgramContext = Pick<Program, "cwd" | "timeout_s">;

function createCommandError(command: string, problem: string, logPath: string): UserError {
  const tail = readFileSync(logPath).subarray(-2000).toString().trimEnd().split("\n").slice(-10);
  const lines = [`\`${command}\` ${problem}. Its output is in ${logPath}`, ...tail.filter(Boolean)];
  return new UserError(lines.map(toPrintable).join("\n  "), EXIT.failure);
}

/** Returns the path of the result file. */
async function runBenchmark(command: string, format: TimingFormat, stem: string, context: ProgramContext) {
  const [outputPath, logPath] = [`${stem}.${OUTPUT_FLAGS[format] ? "json" : "csv"}`, `${stem}.log`];
  const template = command.includes(PLACEHOLDER) ? command : command.trimEnd() + OUTPUT_FLAGS[format];
  const failure = await runProgram({
    ...context,
    command: template.replaceAll(PLACEHOLDER, () => quoteShellWord(outputPath)),
    stdoutPath: template.includes(PLACEHOLDER) ? logPath : outputPath,
    stderrPath: logPath,
  });
  if (failure === null && existsSync(outputPath)) return outputPath;
  const problem = failure ?? `wrote no result. Put ${PLACEHOLDER} where it takes its output file`;
  throw createCommandError(command, problem, logPath);
}

async function runBuilds(command: string, checkouts: ArmCheckouts, logDirectory: string, timeout_s: number) {
  for (const { tree, cwd } of new Set([checkouts.control, checkouts.candidate])) {
    const name = tree.revision?.slice(0, 12) ?? "working-tree";
    console.error(`build: ${name}`);
    const logPath = join(logDirectory, `build-${name}.log`);
    const failure = await runProgram({ command, cwd, stdoutPath: logPath, stderrPath: logPath, timeout_s });
    if (failure) throw createCommandError(command, `${failure} in ${cwd}`, logPath);
  }
}

function resolveCommands({ command: commands, base }: CommandOptions): Record<"control" | "candidate", string> {
  const [control, candidate = base === undefined ? undefined : control, ...extra] = commands;
  if (control?.trim() && candidate?.trim() && extra.length === 0) return { control, candidate };
  throw new UserError("Give --command twice, first the control's and then the candidate's, or once with --base.");
}

/** Outside the run and ignored by git, so that the logs of a failure remain readable without leaving a partial run. */
function createOutputDirectory(root: string): string {
  const parent = join(root, ".aba", "commands");
  mkdirSync(parent, { recursive: true });
  writeFileSync(join(parent, ".gitignore"), "*\n");
  return mkdtempSync(join(parent, "run-"));
}

function listCheckoutWarnings({ control, candidate }: ArmCheckouts, commands: string[]): string[] {
  if (control.tree.revision === null) return [];
  const warnings: string[] = [];
  if (commands.some((command) => command.includes(candidate.tree.directory)))
    warnings.push("A command names the working tree by its absolute path, so the control may not be the base's code.");
  if (control.sources.length + candidate.sources.length === 0)
    warnings.push("No tracked source file differs from the base, so none is recorded. Name the sources with --source.");
  return warnings;
}

export async function collectCommands(options: CommandOptions): Promise<ImportedRun> {
  const {
    format,
    build,
    blocks: blockCount = DEFAULTS.blocks,
    commandTimeout: timeout_s = DEFAULT_TIMEOUT_S,
  } = options;
  const commands = resolveCommands(options);
  if (!format) throw new UserError(`Give the commands' output format: --format ${TIMING_FORMATS.join(", or ")}.`);
  assertOptionsMatchFormat(format, options);
  if (blockCount > MAX_BLOCKS) throw new UserError(`--blocks is ${blockCount}, expected 1 to ${MAX_BLOCKS}. Lower it.`);
  if (process.platform === "win32") throw new UserError("Collection needs Linux. Run it under WSL.");

  const destination = resolveRunDestination(options, format);
  const checkouts = await prepareCheckouts(destination.root, options);
  const outputDirectory = createOutputDirectory(destination.root);
  if (build) await runBuilds(build, checkouts, outputDirectory, timeout_s);
  const startedAt = new Date();
  const files: ByArm<ResultFile> = { control: [], candidate: [], recheck: [] };
  for (let block = 1; block <= blockCount; block++) {
    for (const arm of IMPORTED_ARMS) {
      console.error(`block ${block} of ${blockCount}: ${arm}`);
      const role = arm === "candidate" ? arm : "control";
      const stem = join(outputDirectory, `${arm}-${String(block).padStart(4, "0")}`);
      const path = await runBenchmark(commands[role], format, stem, { cwd: checkouts[role].cwd, timeout_s });
      files[arm].push(readResultFile(format, path, options, arm));
    }
    assertSourcesUnchanged(checkouts);
    // Programs that share no case, or print too much, fail now and not after the last block.
    if (block === 1) assertTimelineSize(resolveCases(pairFiles(format, files).cases), blockCount);
  }
  const run = writeRun(pairFiles(format, files), destination, options, { startedAt, checkouts, outputDirectory });
  rmSync(outputDirectory, { recursive: true });
  return { ...run, warnings: [...run.warnings, ...listCheckoutWarnings(checkouts, [commands.control, build ?? ""])] };
}
