/** Finds and reads finished runs. Only the files that the format names are read, so nothing else can be published. */

import { existsSync, globSync, readFileSync, statSync } from "node:fs";
import { basename, join, relative } from "node:path";
import type { Report } from "../../replay/findings.ts";
import { isSafePath } from "../../replay/inventory.ts";
import { readRecord } from "../../replay/json.ts";
import { isPacket } from "../../replay/source.ts";
import { FILES, RUN_FILE, SOURCES_DIRECTORY } from "../format/constants.ts";
import type { FileKey, FormatDefinition, RecordName } from "../format/definition.ts";
import { COLLECTED_RECORDS, OPTIONAL_RECORDS } from "../format/records.ts";
import type { Run } from "../format/schema/bag.ts";
import type { Plan } from "../format/schema/plan.ts";
import { getFormat } from "../format/versions.ts";
import { toPrintable } from "../render/text.ts";
import { EXIT, UserError } from "../support/errors.ts";
import { createNewerFormatError } from "../support/newer-format.ts";

export interface RawExperiment {
  directory: string;
  plan: Plan;
  /** Relative to the experiment's directory. */
  files: Map<string, Buffer>;
  /** The JSON files among them, validated and decoded. */
  records: Map<string, unknown>;
}

export interface RawRun extends Omit<Run, "experiments"> {
  path: string;
  experiments: RawExperiment[];
}

export const createDamagedRunError = (path: string, problem: string): UserError =>
  new UserError(
    toPrintable(`${path}: ${problem}. Restore the run as aba wrote it, or collect it again.`),
    EXIT.failure,
  );

function readRunFile(directory: string, file: string): Buffer {
  if (!isSafePath(file)) throw createDamagedRunError(directory, `expected a relative path inside the run, got ${file}`);
  if (!existsSync(join(directory, file))) throw createDamagedRunError(join(directory, file), "is missing");
  return readFileSync(join(directory, file));
}

function parseRecord<T>(name: RecordName, path: string, bytes: Buffer, format?: FormatDefinition): T {
  const throwFinding: Report = (code, _path, message) => {
    throw code === "format-too-new" ? createNewerFormatError(path, "pack it") : createDamagedRunError(path, message);
  };
  return readRecord<T>(name, path, bytes, throwFinding, format)!;
}

function readExperiment(run: string, directory: string, format: FormatDefinition): RawExperiment {
  const files = new Map<string, Buffer>();
  const loadFile = (file: string): Buffer => files.set(file, readRunFile(run, `${directory}/${file}`)).get(file)!;
  const records = new Map<string, unknown>();
  const loadRecord = <T>(name: RecordName & FileKey): T => {
    const file = format.files[name];
    return records.getOrInsert(file, parseRecord(name, join(run, directory, file), loadFile(file), format)) as T;
  };

  const plan = loadRecord<Plan>("plan");
  const collected = plan.origin === "collected" ? COLLECTED_RECORDS : [];
  const optional = OPTIONAL_RECORDS.filter((name) => existsSync(join(run, directory, format.files[name])));
  for (const name of ["environment", "results", ...collected, ...optional] as const) loadRecord(name);
  for (const file of [FILES.timeline, FILES.samples]) loadFile(file);
  for (const { file } of plan.sources) loadFile(`${SOURCES_DIRECTORY}/${file}`);
  return { directory, plan, files, records };
}

const TIMESTAMP = /^\d{8}T\d+Z/;

function throwMissingRunFile(path: string): never {
  if (isPacket(path)) throw new UserError(`${path} is a packet already. Name a run, or check it with \`aba replay\`.`);
  if (TIMESTAMP.test(basename(path)) || globSync(`*/${FILES.plan}`, { cwd: path }).length > 0) {
    throw new UserError(
      `${path} is an unfinished run. Finish it with \`aba collect --resume\` (a --command run must be restarted), or name another run.`,
    );
  }
  throw new UserError(`${path} is not a run: it has no ${RUN_FILE}. Name a directory such as runs/NAME/STAMP.`);
}

export function readRun(path: string): RawRun {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) throw new UserError(`${path}: no such directory. Name a run, such as runs/NAME/STAMP.`);
  if (!existsSync(join(path, RUN_FILE))) throwMissingRunFile(path);
  const run = parseRecord<Run>("run", join(path, RUN_FILE), readRunFile(path, RUN_FILE));
  return {
    ...run,
    path,
    experiments: run.experiments.map((directory) => readExperiment(path, directory, getFormat(run.format))),
  };
}

/** A run written with --out has no timestamp in its name, so `finished_at` is used. */
function getRunTimestamp(path: string): string | undefined {
  if (TIMESTAMP.test(basename(path))) return basename(path);
  if (!existsSync(join(path, RUN_FILE))) return undefined;
  return parseRecord<Run>("run", join(path, RUN_FILE), readRunFile(path, RUN_FILE)).finished_at.replace(/[-:.]/g, "");
}

/** By timestamp, which unlike mtime survives a copy. Unfinished runs count, so an older run is never packed by mistake. */
export function findLatestRun(root: string): string {
  const latest = globSync(["runs/*", "runs/*/*"], { cwd: root })
    .filter((run) => statSync(join(root, run), { throwIfNoEntry: false })?.isDirectory())
    .map((run) => ({ run, timestamp: getRunTimestamp(join(root, run)) }))
    .filter(({ timestamp }) => timestamp)
    .sort((a, b) => (a.timestamp + a.run < b.timestamp + b.run ? -1 : 1))
    .at(-1)?.run;
  if (!latest)
    throw new UserError(`${join(root, "runs")} contains no run. Create one with \`aba collect\`, or name one.`);
  return relative(process.cwd(), join(root, latest)) || ".";
}
