/** The options that `aba import` and `aba collect --command` share. Loaded for --help, so it imports nothing heavy. */
import { type Command, InvalidArgumentError, Option } from "commander";
import { CACHES, type Cache, DEFAULTS } from "../format/constants.ts";
import { UserError } from "../support/errors.ts";

export const TIMING_FORMATS = ["nvbench", "google-benchmark", "pytest-benchmark", "triton", "csv"] as const;
export const PROFILE_FORMATS = ["ncu", "nsys"] as const;
export const TIME_UNITS = ["ns", "us", "ms", "s"] as const;
export type TimingFormat = (typeof TIMING_FORMATS)[number];

export interface CsvOptions {
  decimal?: "point" | "comma";
  caseColumn?: string[];
  ignoreColumn?: string[];
}

export interface RunOptions extends CsvOptions {
  out?: string;
  name?: string;
  deviceName?: string;
  cache?: Cache;
  threshold?: number;
  controlColumn?: string;
  candidateColumn?: string;
  unit?: (typeof TIME_UNITS)[number];
}

export interface CommandOptions extends RunOptions {
  command: string[];
  format?: TimingFormat;
  blocks?: number;
  commandTimeout?: number;
  base?: string;
  build?: string;
  source?: string[];
}

const MAX_TIMEOUT_S = 1e6;

function parsePercentage(text: string): number {
  const value = Number(/^(.+)%$/.exec(text)?.[1]);
  if (!(value >= 0 && value < 100)) throw new InvalidArgumentError("Give a percentage below 100%, such as 1%.");
  return value / 100;
}

function parseTimeout(text: string): number {
  if (Number(text) > 0 && Number(text) <= MAX_TIMEOUT_S) return Number(text);
  throw new InvalidArgumentError(`Give a number of seconds above 0 and up to ${MAX_TIMEOUT_S}.`);
}

const appendValue = (text: string, previous: string[] = []): string[] => [...previous, text];

export const createRunOptions = (): Option[] => [
  new Option("--out <run>", "the directory to write (default: runs/<name>/<time>)"),
  new Option("--name <name>", "the experiment's name (default: from the file or the format)"),
  new Option("--device-name <text>", "the GPU's name, where the format does not give it"),
  new Option("--cache <state>", "the cache state, where the format does not give it (default: unknown)").choices(
    CACHES,
  ),
  new Option(
    "--threshold <percent>",
    `the smallest difference that counts (default: ${DEFAULTS.threshold * 100}%)`,
  ).argParser(parsePercentage),
  new Option("--decimal <mark>", "a CSV file's decimal mark, where it is ambiguous").choices(["point", "comma"]),
  new Option("--case-column <title>", "a CSV column that is part of the case (repeatable)").argParser(appendValue),
  new Option("--ignore-column <title>", "a CSV column that distinguishes no cases (repeatable)").argParser(appendValue),
  new Option("--control-column <title>", "the control's column in a Triton report"),
  new Option("--candidate-column <title>", "the candidate's column in a Triton report"),
  new Option("--unit <unit>", "the unit of a Triton report's times").choices(TIME_UNITS),
];

/** An option that the format's reader would not use is a mistake. */
export function assertOptionsMatchFormat(format: TimingFormat, options: RunOptions): void {
  if (format === "nvbench" && options.cache)
    throw new UserError(`--cache is ${options.cache}, but nvbench records each timing's cache state. Remove --cache.`);
  if (format !== "triton" && (options.controlColumn ?? options.candidateColumn ?? options.unit) !== undefined)
    throw new UserError(`--control-column, --candidate-column and --unit need --format triton, but it is ${format}.`);
  if (format !== "triton" && format !== "csv" && (options.caseColumn ?? options.ignoreColumn))
    throw new UserError(`--case-column and --ignore-column need --format csv or triton, but it is ${format}.`);
}

/** Adds the options of `collect --command` that `command` does not have already, so call it last. */
export function addCommandOptions(command: Command): void {
  const options = [
    new Option(
      "--command <command>",
      "a benchmark program to run instead of an experiment: give the control's, then the candidate's, or one with --base",
    ).argParser(appendValue),
    new Option("--format <format>", "what the commands write").choices(TIMING_FORMATS),
    new Option("--build <command>", "run once before the benchmarks, and with --base in that revision too"),
    new Option(
      "--source <pattern>",
      "files to record as the sources (repeatable; default with --base: the source files that differ)",
    ).argParser(appendValue),
    new Option("--command-timeout <seconds>", "stop a command that runs longer (default: 3600)").argParser(
      parseTimeout,
    ),
    ...createRunOptions(),
  ].filter((option) => !command.options.some(({ long }) => long === option.long));
  for (const option of options) command.addOption(option.helpGroup("Existing benchmark programs:"));
  command.hook("preAction", () => {
    const given = options.find((option) => command.getOptionValue(option.attributeName()) !== undefined);
    if (given && !command.getOptionValue("command"))
      throw new UserError(`${given.long} is one of the options that go with --command. Add --command, or remove it.`);
  });
}
