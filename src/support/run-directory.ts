/** Writes a run: runs/<name>/<stamp>/, with one directory for each experiment and, once it is finished, run.json. */
import { randomBytes } from "node:crypto";
import {
  accessSync,
  chmodSync,
  constants,
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { cpus, homedir, hostname, tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { FILES, FORMAT_VERSION, RUN_FILE } from "../format/constants.ts";
import type { Run } from "../format/schema/bag.ts";
import type { Environment } from "../format/schema/environment.ts";
import { listCredentials } from "../privacy/message-patterns.ts";
import { readGitState } from "./git.ts";
import { readPackageVersion } from "./installation.ts";

const FILES_WITH_REASONS = [FILES.results, FILES.builds, FILES.validation, FILES.sanitizers, FILES.profiles];

export const createRunPath = (root: string, name: string): string =>
  join(root, "runs", name, new Date().toISOString().replace(/[-:.]/g, ""));

/** The absolute path that a write to `path` would create or change, even through a symlink whose target does not exist. */
export function resolveSymlinks(path: string): string {
  const absolute = resolve(path);
  try {
    return realpathSync(absolute);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ENOENT") throw error;
  }
  if (!lstatSync(absolute, { throwIfNoEntry: false })?.isSymbolicLink()) return absolute;
  return resolveSymlinks(resolve(realpathSync(dirname(absolute)), readlinkSync(absolute)));
}

/**
 * `path` never has partial content, even if the process is killed or the disk is full. An existing file keeps its mode,
 * and a symlink keeps its target. A device, a pipe or a file descriptor cannot be replaced, and is written directly.
 */
export function writeAtomically(path: string, content: string | Uint8Array): void {
  const existing = statSync(path, { throwIfNoEntry: false });
  if (existing && (!existing.isFile() || /^\/dev\/(?:std|fd\/)/.test(path))) {
    writeFileSync(path, content);
    return;
  }
  const target = resolveSymlinks(path);
  if (existing) accessSync(target, constants.W_OK);
  else mkdirSync(dirname(target), { recursive: true });
  const temporaryPath = `${target}.${process.pid}.partial`;
  try {
    writeFileSync(temporaryPath, content, { mode: existing?.mode });
    // The umask applies to the mode above.
    if (existing) chmodSync(temporaryPath, existing.mode);
    renameSync(temporaryPath, target);
  } catch (error) {
    rmSync(temporaryPath, { force: true });
    (error as Error).message = `${path} was not written, and is unchanged: ${(error as Error).message}`;
    throw error;
  }
}

/** Creates `directory` if necessary. git then stages nothing in it, unless it had a .gitignore already. */
export function ignoreDirectory(directory: string): void {
  const path = join(directory, ".gitignore");
  if (!existsSync(path)) writeAtomically(path, "*\n");
}

/** Writes one line per item for the first `levels` levels, so records are compact and still diff by line. */
export function formatJson(value: unknown, levels = 2, indent = ""): string {
  if (levels === 0 || value === null || typeof value !== "object") return JSON.stringify(value);
  const isArray = Array.isArray(value);
  const lines = Object.entries(value)
    .filter(([, item]) => item !== undefined)
    .map(
      ([key, item]) =>
        `${indent} ${isArray ? "" : `${JSON.stringify(key)}: `}${formatJson(item, levels - 1, `${indent} `)}`,
    );
  const body = lines.length > 0 ? `\n${lines.join(",\n")}\n${indent}` : "";
  return (isArray ? `[${body}]` : `{${body}}`) + (indent === "" ? "\n" : "");
}

export function getMachineIdentity(root: string, deviceIds: string[] = []): Run["private"] {
  const user = process.env.USER ?? process.env.USERNAME ?? basename(homedir());
  return { repo: root, temp: tmpdir(), home: homedir(), user, host: hostname(), device_ids: deviceIds };
}

/** The part of an environment that collected and imported runs share. */
export function describeCommand(root: string): Pick<Environment, "command" | "git" | "tools" | "platform" | "cpu"> {
  return { command: ["aba", ...process.argv.slice(2)], git: readGitState(root), ...describeMachine() };
}

export function describeMachine(): Pick<Environment, "tools" | "platform" | "cpu"> {
  return {
    tools: { aba: readPackageVersion(), node: process.versions.node },
    platform: `${process.platform}-${process.arch}`,
    cpu: cpus()[0]?.model ?? "unknown",
  };
}

/** pack may run on another machine, so it is told what to redact. run.json gets no value that the run lacks. */
function findPrintedCredentials(path: string, experiments: string[]): string[] {
  const credentials = listCredentials(process.env, process.argv);
  if (credentials.length === 0) return [];
  const records = experiments
    .flatMap((directory) => FILES_WITH_REASONS.map((file) => join(path, directory, file)))
    .filter(existsSync)
    .map((file) => readFileSync(file));
  return credentials.filter((value) => records.some((record) => record.includes(JSON.stringify(value).slice(1, -1))));
}

export function finishRun(path: string, run: Pick<Run, "name" | "experiments" | "private">): void {
  const credentials = findPrintedCredentials(path, run.experiments);
  const record: Run = {
    format: FORMAT_VERSION,
    finished_at: new Date().toISOString(),
    salt: randomBytes(32).toString("hex"),
    ...run,
    private: { ...run.private, ...(credentials.length > 0 && { credentials }) },
  };
  ignoreDirectory(path);
  writeAtomically(join(path, RUN_FILE), formatJson(record));
}
