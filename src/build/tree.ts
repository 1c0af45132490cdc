/** The files that a subject is built from: the working tree, or a revision exported into the cache. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Subject } from "../format/schema/plan.ts";
import { UserError } from "../support/errors.ts";
import { readFile } from "../support/files.ts";
import { FOREIGN_DIRECTORIES, getPathWithin } from "../support/paths.ts";
import type { SourceFile } from "./built.ts";
import { computeCacheKey, ensureEntry, resolveCachePath } from "./cache.ts";
import { createSingleFlight, runJob } from "./jobs.ts";

export interface Tree {
  root: string;
  /** The root itself, for the working tree. */
  directory: string;
  revision: string | null;
}

export const getWorkingTree = (root: string): Tree => ({ root, directory: root, revision: null });

/** Uses a separate index. `git archive` would leave out what is marked export-ignore. */
async function exportRevision(repository: string, commit: string, directory: string, index: string): Promise<void> {
  const runGitJob = async (...args: string[]) => {
    const settings = ["-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false"];
    const { ok, output } = await runJob("git", [...settings, ...args], {
      cwd: repository,
      env: { GIT_INDEX_FILE: index },
    });
    if (ok) return output;
    throw new UserError(`${repository}: cannot export ${commit}: ${output.trim()}\nFetch that commit and try again.`);
  };
  await runGitJob("read-tree", commit);
  await runGitJob("checkout-index", "--all", `--prefix=${directory}/`);
  for (const item of (await runGitJob("ls-files", "--stage", "-z")).split("\0")) {
    const [, submoduleCommit, path] = /^160000 (\w+) 0\t(.*)$/s.exec(item) ?? [];
    // A submodule that is not checked out stays empty, as it is in the working tree.
    if (path && existsSync(join(repository, path, ".git"))) {
      await exportRevision(join(repository, path), submoduleCommit!, join(directory, path), index);
    }
  }
}

const exportOnce = createSingleFlight<string>();

export async function getSubjectTree(root: string, { revision, command }: Subject, arch: string): Promise<Tree> {
  if (revision === null) return getWorkingTree(root);
  // A command writes into its tree, so it gets a separate one.
  const entry = resolveCachePath(
    root,
    "trees",
    command ? `${revision}-${computeCacheKey([command, arch]).slice(0, 8)}` : revision,
  );
  const directory = await exportOnce(entry, () =>
    ensureEntry(root, entry, (empty, scratch) => exportRevision(root, revision, empty, join(scratch, "index"))),
  );
  return { root, directory, revision };
}

/** The path as a plan writes it, or null when the file is not a source of the project. */
export function toProjectPath(tree: Tree, absolute: string): string | null {
  const path = getPathWithin(tree.directory, absolute);
  return path === null || path.split("/").some((part) => FOREIGN_DIRECTORIES.includes(part)) ? null : path;
}

/** Leaves out paths that name no file. */
export function readSources({ directory, revision }: Tree, paths: string[]): SourceFile[] {
  return [...new Set(paths)].sort().flatMap((path) => {
    const found = readFile(join(directory, path));
    if (!found) return [];
    const file = revision === null ? path : `@${revision.slice(0, 12)}/${path}`;
    return {
      source: { file, path, revision, bytes: found.content.length, sha256: found.sha256 },
      content: found.content,
    };
  });
}
