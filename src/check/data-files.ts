/**
 * Data files: the tracked files that an experiment may read although they are not among its sources, such as a table of
 * configurations or a linked library. The collector records their digests, and the check compares them.
 */
import { readFileSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { computeJsonDigest, sha256 } from "../format/digest.ts";
import type { Plan, Subject } from "../format/schema/plan.ts";
import { UserError } from "../support/errors.ts";
import { runGit } from "../support/git.ts";
import type { Change } from "./change.ts";
import { computeTextDigest } from "./evidence.ts";
import { createPathMatcher, isDocumentation, isProjectSource, isUnder, isYamlFile } from "./paths.ts";
import { DependencyGraph } from "./required/dependencies.ts";
import { loadRules } from "./rules.ts";

/** `revision` is null for the working tree. */
export interface TreeFile {
  revision: string | null;
  path: string;
}

interface ExperimentCode {
  subjects: Subject[];
  sources: TreeFile[];
  readRevisionText(source: TreeFile): string;
}

const CODE_FILE = /\.(cuh?|[ch](pp|xx|c|h)?|in[cl]|py|[cm]?[jt]s)$/;

/** A larger file is identified by its size. */
const MAX_HASHED_BYTES = 2 ** 30;
const LFS_POINTER = /^version https:\/\/git-lfs\.\S+\r?\noid sha256:(\w{64})\r?\nsize (\d+)/;

/** Equal for a file and its Git LFS pointer, and for text with either line ending. Null if there is no such file. */
function identifyContents(path: string): string | number | null {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) return null;
  if (stats.size > MAX_HASHED_BYTES) return stats.size;
  const bytes = readFileSync(path);
  const [, oid, size] = LFS_POINTER.exec(bytes.toString("latin1", 0, 200)) ?? [];
  if (oid) return Number(size) > MAX_HASHED_BYTES ? Number(size) : oid;
  return bytes.includes(0) ? sha256(bytes) : computeTextDigest(bytes);
}

/** One digest of the revision, the path and the contents in `directory`, so that a packet publishes no file's name. */
export const computeDataDigest = (directory: string, { revision, path }: TreeFile): string =>
  computeJsonDigest([revision, path, identifyContents(join(directory, path))]);

/** `require_packet_for` in the repository's own policy file: the base branch's, or with no `change` the working tree's. */
export function readRequiredPatterns(root: string, change: Change | null): string[] {
  try {
    return loadRules(root, change, {}).policy.require_packet_for;
  } catch (error) {
    if (error instanceof UserError) return [];
    throw error;
  }
}

/**
 * For each tree, the files that its sources name and do not include. Host code can also compute a name, so the files
 * in or below its directory count too, if `patterns` match them.
 */
export function listDataFiles(root: string, code: ExperimentCode, patterns: string[]): TreeFile[] {
  const graph = new DependencyGraph({ root, change: { files: new Set() }, merged: [] });
  for (const subject of code.subjects) graph.addBuildInputs(subject);
  const isMatched = patterns.length > 0 ? createPathMatcher(patterns) : () => false;
  const matchedData = [...graph.files].filter(
    (path) => isMatched(path) && !CODE_FILE.test(path) && !isDocumentation(path),
  );
  const sources = code.sources.filter(({ path }) => isProjectSource(path) && !isYamlFile(path));
  const launchers = new Set(code.subjects.filter(({ kind }) => kind === "launcher").map(({ path }) => path));
  const listDependencies = (source: TreeFile) => {
    const { revision, path } = source;
    const isHostCode = launchers.has(path) || /\.(py|[cm]?[jt]s)$/.test(path);
    return [
      path,
      ...(revision === null ? [] : graph.listNamedFiles(path, code.readRevisionText(source))),
      ...(isHostCode ? matchedData.filter((file) => isUnder(posix.dirname(path), file)) : []),
    ];
  };
  const dependencies = new Map(sources.map((source) => [source, listDependencies(source)]));
  return [...new Set([null, ...sources.map(({ revision }) => revision)])].flatMap((revision) => {
    const ownSources = sources.filter((source) => source.revision === revision);
    // An arm of any revision can read the working tree, by a path from the current directory.
    const readers = revision === null ? sources : ownSources;
    const closure = graph.getClosure(readers.flatMap((source) => dependencies.get(source)!));
    return [...closure.difference(new Set(ownSources.map(({ path }) => path)))].map((path) => ({ revision, path }));
  });
}

/** The `data_sha256` of environment.json. `getDirectories` gives the copies of a revision that the arms run in. */
export function computeDataDigests(
  root: string,
  { subjects, sources }: Pick<Plan, "subjects" | "sources">,
  getDirectories: (revision: string | null) => string[],
): string[] {
  if (runGit(root, "rev-parse", "--git-dir") === null) return [];
  const readRevisionText = ({ revision, path }: TreeFile) =>
    getDirectories(revision)
      .map((directory) => join(directory, path))
      .filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile())
      .map((file) => readFileSync(file, "utf8"))
      .join("\n");
  const code = { subjects: Object.values(subjects), sources, readRevisionText };
  return listDataFiles(root, code, readRequiredPatterns(root, null))
    .flatMap((file) => {
      const digests = new Set(getDirectories(file.revision).map((directory) => computeDataDigest(directory, file)));
      return digests.size === 1 ? [...digests] : [];
    })
    .sort();
}
