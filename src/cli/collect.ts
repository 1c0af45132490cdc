import { type Command, InvalidArgumentError } from "commander";
import { addCommandOptions, type CommandOptions } from "../import/options.ts";
import type { CollectOptions } from "../measure/collect.ts";
import { EXIT, printLine, UserError } from "../support/errors.ts";
import { quoteShellWord } from "../support/paths.ts";
import { printImported } from "./import.ts";

type Options = CollectOptions & Partial<CommandOptions> & { verbose?: boolean; json?: boolean };

export const createIntegerParser =
  (min: number, max: number) =>
  (text: string): number => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Give an integer from ${min} to ${max}.`);
  };

export function parseShard(text: string): { index: number; count: number } {
  const [index = 0, count = 0] = /^(\d+)\/(\d+)$/.exec(text)?.slice(1).map(Number) ?? [];
  if (index < 1 || index > count) throw new InvalidArgumentError("Give K/N with K from 1 to N, such as 2/8.");
  return { index, count };
}

async function collectExperiments(files: string[], options: Options): Promise<void> {
  const { format, commandTimeout, deviceName, decimal, caseColumn, ignoreColumn, verbose, json, ...collectOptions } =
    options;
  if (format ?? commandTimeout ?? deviceName ?? decimal ?? caseColumn ?? ignoreColumn) {
    throw new UserError("--format, --command-timeout, --device-name and the options for CSV files go with --command.");
  }
  if (collectOptions.name !== undefined && !/^\w[\w.=+-]{0,127}$/.test(collectOptions.name)) {
    throw new UserError(
      `--name is ${JSON.stringify(collectOptions.name)}, but takes only letters, digits and _ . = + -, as it names a directory.`,
    );
  }
  const { runCollect } = await import("../measure/collect.ts");
  const { computeDataDigests } = await import("../check/data-files.ts");
  const { renderResults } = await import("../../replay/render-results.ts");
  const { path, log, experiments } = await runCollect(files, collectOptions, computeDataDigests);
  const summaries = experiments.map(({ summary }) => summary);
  printLine(
    json ? JSON.stringify({ run: path, experiments: summaries }, null, 2) : renderResults(experiments, { verbose }),
  );

  const armResults = experiments.flatMap((experiment) =>
    experiment.results.flatMap((benchmarkCase) => benchmarkCase.arms),
  );
  const failed = armResults.some(({ status }) => status === "failed");
  if (failed) console.error(`\nSome arms failed. Their output is in ${log}`);
  if (experiments.some(({ summary }) => summary.comparisons.some(({ verdict }) => verdict === "unresolved"))) {
    console.error("\nSome verdicts are unresolved. Four times the blocks halve an interval: see --blocks.");
  }
  console.error(`\nNext: aba pack ${quoteShellWord(path)}`);
  if (failed || !armResults.some(({ status }) => status === "measured")) process.exitCode = EXIT.failure;
}

async function collectPrograms(files: string[], options: Options & CommandOptions): Promise<void> {
  const { repeat, shard, budget, sanitize, profile, resume, device, untuned, json } = options;
  if (
    files.length > 0 ||
    (repeat ??
      shard ??
      budget ??
      sanitize ??
      profile ??
      resume ??
      device ??
      untuned ??
      json ??
      options.case ??
      options.seed) !== undefined
  ) {
    throw new UserError("--command replaces an experiment file, and cannot be combined with one or with its options.");
  }
  const { collectCommands } = await import("../import/commands.ts");
  printImported(await collectCommands(options));
}

export function addCollect(program: Command): void {
  const command = program
    .command("collect")
    .description("check and time control, candidates and control again on a GPU, and write a run")
    .argument("[files...]", "experiment files, which share one run (default: the project's experiment.yaml)")
    .option("--base <ref>", "take the control from this git revision, and the candidate from the working tree")
    .option(
      "--case <name>",
      "measure only this case; repeat it for more. The packet lists the others",
      (name: string, names: string[] = []) => [...names, name],
    )
    .option("--json", "print the run's directory and its figures as JSON")
    .option("--device <number>", "which of the visible GPUs to use (default: 0)", createIntegerParser(0, 1023))
    .option("--repeat <count>", "measure everything this many times, in fresh processes", createIntegerParser(1, 100))
    .option("--shard <K/N>", "measure only every Nth case, from the Kth; pack joins the shards", parseShard)
    .option("--blocks <count>", "blocks to measure, instead of the experiment's count", createIntegerParser(1, 10_000))
    .option(
      "--budget <seconds>",
      "GPU seconds for each experiment; arms that exceed it are unavailable",
      createIntegerParser(1, 1e7),
    )
    .option(
      "--seed <number>",
      "fix the inputs, which each run otherwise draws; the packet says so",
      createIntegerParser(0, 2 ** 32 - 1),
    )
    .option("--sanitize", "run memcheck, racecheck and synccheck on every arm")
    .option("--profile", "run Nsight Compute on every timed arm")
    .option("--untuned", "run tuned arms with their untuned settings, not with what aba tune chose")
    .option("--resume [run]", "continue an interrupted run (default: the latest)")
    .option("--out <run>", "the directory to write (default: runs/<name>/<time>)")
    .option("--name <name>", "the run's name, which its packet takes (default: the first experiment's)")
    .option("--verbose", "print every result, and the tables of ratios, drift and working sets")
    .action((files: string[], options: Options) =>
      options.command
        ? collectPrograms(files, { ...options, command: options.command })
        : collectExperiments(files, options),
    );
  addCommandOptions(command);
}
