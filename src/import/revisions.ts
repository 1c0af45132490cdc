/** The directories in which `aba collect --command` runs each arm, and the sources that it records for them. */
import { existsSync, realpathSync } from "node:fs";
import { join, posix, relative } from "node:path";
import fastGlob from "fast-glob";
import type { SourceFile } from "../build/built.ts";
import { getSubjectTree, getWorkingTree, readSources, type Tree } from "../build/tree.ts";
import { BAG } from "../format/bag.ts";
import { RUN_FILE } from "../format/constants.ts";
import { EXIT, UserError } from "../support/errors.ts";
import { readFile } from "../support/files.ts";
import { runGit } from "../support/git.ts";
import { assertSourcesArePublic } from "../support/leak-scan.ts";
import { FOREIGN_DIRECTORIES, getPathWithin } from "../support/paths.ts";
import { getMachineIdentity } from "../support/run-directory.ts";
import { assertSourceSizes } from "./limits.ts";
import type { CommandOptions } from "./options.ts";
import { type ArmCheckout, type ArmCheckouts, createImportedSubject, listSources } from "./records.ts";

const SOURCE_FILE =
  /\.(?:cu|cuh|c|cc|cpp|cxx|h|hh|hpp|hxx|inc|inl|ptx|py|pyx|rs|cmake)$|(?:^|\/)(?:CMakeLists\.txt|Makefile)$/;

function resolveCommit(root: string, ref: string): string {
  const commit = runGit(root, "rev-parse", "--verify", "--quiet", "--end-of-options", `${ref}^{commit}`);
  if (commit) return commit;
  throw new UserError(`--base is "${ref}", but git has no such revision in ${root}. Check the name, or fetch it.`);
}

/** Packets and runs hold copies of sources, which the commands do not read. */
function isInsideEvidence(directory: string, path: string): boolean {
  const parent = posix.dirname(path);
  if (parent === ".") return false;
  const markers = [BAG.tagManifest, RUN_FILE];
  return markers.some((file) => existsSync(join(directory, parent, file))) || isInsideEvidence(directory, parent);
}

function matchPatterns(tree: Tree, cwd: string, patterns: string[]): string[] {
  const ignore = FOREIGN_DIRECTORIES.map((directory) => `**/${directory}/**`);
  return fastGlob.sync(patterns, { cwd, ignore }).map((match) => {
    const path = getPathWithin(tree.directory, posix.resolve(cwd, match));
    if (path !== null) return path;
    throw new UserError(
      `--source matches ${match}, expected a relative path to a file inside the project. Correct it.`,
    );
  });
}

const listChangedSources = (root: string, commit: string): string[] =>
  (runGit(root, "diff", "--name-only", "--no-renames", "-z", commit, "--") ?? "")
    .split("\0")
    .filter((path) => SOURCE_FILE.test(path));

/** A packet holds no binaries. */
const readTextSources = (tree: Tree, paths: string[]): SourceFile[] =>
  readSources(
    tree,
    paths.filter((path) => !isInsideEvidence(tree.directory, path)),
  ).filter(({ content }) => !content.includes(0));

/** Exports --base, where it is given, and reads the sources before any command can change them. */
export async function prepareCheckouts(root: string, options: CommandOptions): Promise<ArmCheckouts> {
  const { base, build, command, source: patterns } = options;
  const revision = base === undefined ? null : resolveCommit(root, base);
  const relativeCwd = relative(realpathSync(root), process.cwd());
  const changedPaths = revision === null || patterns ? [] : listChangedSources(root, revision);
  const createCheckout = (tree: Tree): ArmCheckout => {
    const cwd = join(tree.directory, relativeCwd);
    if (!existsSync(cwd))
      throw new UserError(`--base ${base} has no directory ${relativeCwd}. Run aba from a directory that it has.`);
    return { tree, cwd, sources: readTextSources(tree, patterns ? matchPatterns(tree, cwd, patterns) : changedPaths) };
  };

  const candidate = createCheckout(getWorkingTree(root));
  // An older revision may lack a file, but in the working tree an unmatched pattern is a typo.
  const unmatched = patterns?.find(
    (pattern) => !pattern.startsWith("!") && matchPatterns(candidate.tree, candidate.cwd, [pattern]).length === 0,
  );
  if (unmatched !== undefined)
    throw new UserError(`--source ${unmatched} matches no file. Correct it; a whole directory is DIRECTORY/**.`);
  // The commands write into the export, so it is keyed by them and no other build shares it.
  const subject = { ...createImportedSubject("control"), revision, command: JSON.stringify([build, command[0]]) };
  const control = revision === null ? candidate : createCheckout(await getSubjectTree(root, subject, ""));
  const contents = new Map(listSources({ control, candidate }).map(({ source, content }) => [source.file, content]));
  assertSourceSizes(contents);
  assertSourcesArePublic(contents, getMachineIdentity(root));
  return { control, candidate };
}

export function assertSourcesUnchanged({ control, candidate }: ArmCheckouts): void {
  for (const { tree, sources } of [control, candidate]) {
    const changed = sources.find(({ source }) => readFile(join(tree.directory, source.path))?.sha256 !== source.sha256);
    if (!changed) continue;
    const remedy = "Collect again, and exclude a generated file with --source '!PATTERN'";
    throw new UserError(`The source ${changed.source.file} changed while the commands ran. ${remedy}.`, EXIT.failure);
  }
}
