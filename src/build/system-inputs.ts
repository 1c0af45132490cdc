/**
 * The system's headers and the linker's inputs. A compilation reads hundreds, and most subjects read the same ones, so
 * cache entries share one record of them, which is checked once for all.
 */
import { readFileSync, realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { sha256 } from "../format/digest.ts";
import { getFileStamp, isFile } from "../support/files.ts";
import { getPathWithin } from "../support/paths.ts";
import { writeAtomically } from "../support/run-directory.ts";
import { computeCacheKey, readRecord, resolveCachePath } from "./cache.ts";
import { type Tree, toProjectPath } from "./tree.ts";

/** `path` is relative to the tree if the file is in it. A file whose `stamp` is unchanged is not read. */
type SystemInput = [path: string, version: string | null, stamp: string | null];

/** A process that runs for long checks a record again after this time. */
const CHECK_INTERVAL_MS = 1000;

/** By path and stamp. The content is not kept, since an archive may have hundreds of megabytes. */
const versions = new Map<string, string>();
/** By record and tree. */
const checks = new Map<string, { isCurrent: boolean; checked_ms: number }>();

/** A shared library's code does not become part of the binary, so it is not read. */
function readVersion(path: string): string | null {
  const stamp = getFileStamp(path);
  if (stamp === null) return null;
  return versions.getOrInsertComputed(`${path} ${stamp}`, () => {
    if (!/\.so(?:\.\d+)*$/.test(path)) return sha256(readFileSync(path));
    const { size, mtimeMs } = statSync(path);
    return `${size}:${mtimeMs}`;
  });
}

const getRecordPath = ({ root }: Tree, key: string): string => resolveCachePath(root, "system", `${key}.json`);

/** Returns the record's key. */
export function recordSystemInputs(paths: string[], tree: Tree): string {
  const inputs = [...new Set(paths.map((path) => resolve(tree.directory, path)))]
    .sort()
    .map((path): SystemInput => [toProjectPath(tree, path) ?? path, readVersion(path), getFileStamp(path)]);
  const key = computeCacheKey(inputs.map(([path, version]) => [path, version]));
  writeAtomically(getRecordPath(tree, key), JSON.stringify(inputs));
  checks.delete(`${key} ${tree.directory}`);
  return key;
}

export function areSystemInputsCurrent(key: string, tree: Tree): boolean {
  const last = checks.get(`${key} ${tree.directory}`);
  if (last && performance.now() - last.checked_ms < CHECK_INTERVAL_MS) return last.isCurrent;
  const isUnchanged = ([path, version, stamp]: SystemInput) => {
    const absolute = resolve(tree.directory, path);
    return getFileStamp(absolute) === stamp || readVersion(absolute) === version;
  };
  const isCurrent = readRecord<SystemInput[]>(getRecordPath(tree, key))?.every(isUnchanged) ?? false;
  checks.set(`${key} ${tree.directory}`, { isCurrent, checked_ms: performance.now() });
  return isCurrent;
}

/** Makes the linker print each file that it opens. Unlike --dependency-file, every version of binutils has it. */
export const LINKER_TRACE_FLAG = "-Xlinker=--trace";

/** Linkers print `FILE`, `-lNAME (FILE)`, `(ARCHIVE)MEMBER` or `ARCHIVE(MEMBER)`. */
const TRACE_LINE = /^-l\S+ \((.+)\)$|^\((.+)\)[^()]+$|^(.+\.a)\([^()]+\)$/;

/** Separates the linker's trace from the messages. `scratch` has the build's own objects, and symlinks to libraries. */
export function splitLinkerTrace(output: string, tree: Tree, scratch: string): { linked: string[]; messages: string } {
  const [linked, messages]: [string[], string[]] = [[], []];
  for (const line of output.split("\n")) {
    const path = resolve(tree.directory, TRACE_LINE.exec(line)?.slice(1).find(Boolean) ?? line);
    if (!isFile(path)) messages.push(line);
    else if (getPathWithin(scratch, path) === null) linked.push(path);
    else if (getPathWithin(realpathSync(scratch), realpathSync(path)) === null) linked.push(realpathSync(path));
  }
  return { linked, messages: messages.join("\n") };
}
