/** The change under review, as git reports it: the difference from the merge base to the working tree. */
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { UserError } from "../support/errors.ts";
import { runGit } from "../support/git.ts";
import { isUnder, normalisePath } from "./paths.ts";

export interface Change {
  /** The value of --base. */
  ref: string;
  /** Its commit, which the policy comes from. */
  base: string;
  mergeBase: string;
  /** Added, edited or deleted. A renamed file is there under both names. Submodules are listed by their files. */
  files: Set<string>;
  uncommitted: Set<string>;
  /** Updated submodules whose files are unknown, because one of the two commits is not available. */
  unreadSubmodules: string[];
  /** The packets that the Replaces-Packet trailers of its commits name. */
  replaces: string[];
}

export const REPLACE_TRAILER = "Replaces-Packet";

/** Throws on failure, so that an error is never mistaken for an empty diff. */
function readGitOutput(root: string, args: string[], input?: string): Buffer {
  const { status, stdout, stderr, error } = spawnSync("git", args, { cwd: root, input, maxBuffer: 1 << 30 });
  if (status !== 0) throw new UserError(`git ${args[0]} failed: ${error?.message ?? stderr.toString().trim()}`);
  return stdout;
}

export const listGitPaths = (root: string, command: string, ...args: string[]): string[] =>
  readGitOutput(root, [command, "-z", ...args])
    .toString()
    .split("\0")
    .filter(Boolean);

/** Each file's bytes in `commit`, or null if it is absent. A single git process reads all paths. */
export function readCommitted(root: string, commit: string, paths: string[]): (Buffer | null)[] {
  if (paths.length === 0) return [];
  const input = paths.map((path) => `${commit}:${path.replace(/[\r\n]/g, "?")}\n`).join("");
  const output = readGitOutput(root, ["cat-file", "--batch", "--follow-symlinks"], input);
  let offset = 0;
  return paths.map(() => {
    const end = output.indexOf("\n", offset);
    const [, type, size] = /^(?:[0-9a-f]+ )?([a-z]+) (\d+)$/.exec(output.toString("utf8", offset, end)) ?? [];
    offset = end + 1 + (size === undefined ? 0 : Number(size) + 1);
    return type === "blob" ? output.subarray(end + 1, offset - 1) : null;
  });
}

/** As readCommitted, and also inside each submodule that is checked out, at the commit that `commit` pins. */
export function readWithSubmodules(root: string, commit: string, paths: string[]): (Buffer | null)[] {
  const contents = readCommitted(root, commit, paths);
  if (!contents.includes(null) || runGit(root, "cat-file", "-e", commit) === null) return contents;
  for (const entry of listGitPaths(root, "ls-tree", "-r", commit)) {
    const [, pinned, directory] = /^160000 commit (\w+)\t(.*)$/s.exec(entry) ?? [];
    if (!directory || !existsSync(join(root, directory, ".git"))) continue;
    const indices = [...paths.keys()].filter((i) => isUnder(directory, paths[i]!));
    const names = indices.map((i) => paths[i]!.slice(directory.length + 1));
    for (const [i, bytes] of readWithSubmodules(join(root, directory), pinned!, names).entries())
      contents[indices[i]!] = bytes;
  }
  return contents;
}

function findBase(root: string, ref: string): Pick<Change, "base" | "mergeBase"> {
  if (ref === "") throw new UserError("--base is empty. Name the branch that this change will be merged into.");
  const shallow = runGit(root, "rev-parse", "--is-shallow-repository");
  if (shallow === null) throw new UserError(`--base needs git and a repository, and ${root} is not in one.`);
  const resolveCommit = (name: string) =>
    runGit(root, "rev-parse", "--verify", "--quiet", "--end-of-options", `${name}^{commit}`);
  const base = resolveCommit(ref);
  if (base === null) {
    const branch = ref.replace(/^origin\//, "");
    const nextStep = resolveCommit(`origin/${ref}`)
      ? `Try --base origin/${ref}`
      : `Fetch it: git fetch origin ${branch}:refs/remotes/origin/${branch}`;
    throw new UserError(`--base ${ref}: this clone has no such commit. ${nextStep}`);
  }
  const mergeBase = runGit(root, "merge-base", base, "HEAD");
  if (mergeBase !== null) return { base, mergeBase };
  throw new UserError(
    shallow === "true"
      ? `This clone is too shallow to contain the merge base of HEAD and ${ref}. Deepen it: git fetch --unshallow`
      : `HEAD and ${ref} share no history. Name the branch that this change will be merged into.`,
  );
}

interface Diff {
  files: string[];
  unreadSubmodules: string[];
}

const SUBMODULE_MODE = "160000";

/** The difference from `commit` to the working tree. A null `commit` is the empty tree, as for a new submodule. */
function readDiff(root: string, commit: string | null): Diff {
  const diff: Diff = { files: listGitPaths(root, "ls-files", "--others", "--exclude-standard"), unreadSubmodules: [] };
  const tree = commit ?? readGitOutput(root, ["hash-object", "-t", "tree", "--stdin"], "").toString().trim();
  // The change could otherwise hide a submodule's update with `ignore = all` in .gitmodules.
  const options = ["--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none"];
  const fields = listGitPaths(root, "diff", ...options, tree, "--");
  for (let index = 0; index < fields.length; index += 2) {
    const [[oldMode, newMode, oldObject], path] = [fields[index]!.slice(1).split(" "), fields[index + 1]!];
    const oldCommit = oldMode === SUBMODULE_MODE ? oldObject! : null;
    const directory = join(root, path);
    if (newMode !== SUBMODULE_MODE) diff.files.push(path);
    else if (
      !existsSync(join(directory, ".git")) ||
      (oldCommit && runGit(directory, "cat-file", "-e", oldCommit) === null)
    )
      diff.unreadSubmodules.push(path);
    else {
      const inner = readDiff(directory, oldCommit);
      for (const file of inner.files) diff.files.push(`${path}/${file}`);
      for (const submodule of inner.unreadSubmodules) diff.unreadSubmodules.push(`${path}/${submodule}`);
    }
  }
  return diff;
}

export function readChange(root: string, ref: string): Change {
  const { base, mergeBase } = findBase(root, ref);
  const { files, unreadSubmodules } = readDiff(root, mergeBase);
  const uncommitted = new Set(readDiff(root, "HEAD").files);
  const messages = readGitOutput(root, ["log", "--format=%B", `${mergeBase}..HEAD`, "--"]).toString();
  const trailers = messages.matchAll(new RegExp(`^${REPLACE_TRAILER}:[ \\t]*(\\S.*)$`, "gim"));
  const replaces = [...trailers].map(([, path]) => normalisePath(path!.trim()));
  return { ref, base, mergeBase, files: new Set(files), uncommitted, unreadSubmodules, replaces };
}

/** Every file of the merge base or the working tree, including those of submodules that are checked out. */
export const listProjectFiles = (root: string, change: Pick<Change, "files">): string[] => [
  ...change.files.union(new Set(listGitPaths(root, "ls-files", "--cached", "--recurse-submodules"))),
];
