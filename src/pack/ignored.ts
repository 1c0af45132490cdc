/** git must commit every file of a packet, and no file of a run. */
import { execFile, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { RUN_FILE } from "../format/constants.ts";
import { formatCount, toPrintable } from "../render/text.ts";
import { ignoreDirectory } from "../support/run-directory.ts";

const MAX_LISTED_FILES = 5;

/** Many repositories ignore *.csv. Null when git would commit every file, and outside a repository. */
export function getIgnoreWarning(packet: string, files: string[]): string | null {
  const options = { cwd: packet, input: files.map((file) => `./${file}\0`).join(""), maxBuffer: 1 << 28 };
  const { status, stdout } = spawnSync("git", ["check-ignore", "--stdin", "-z"], options);
  if (status !== 0) return null;
  const ignored = stdout.toString().split("\0").slice(0, -1);
  const listed = ignored.slice(0, MAX_LISTED_FILES).map((file) => `  ${toPrintable(file.slice(2))}`);
  return [
    `Warning: git ignores ${formatCount(ignored.length, "file")} of this packet, and replay refuses a packet that lacks one:`,
    ...listed,
    ...(ignored.length > MAX_LISTED_FILES ? ["  …"] : []),
    `Commit it with \`git add --force\` on ${toPrintable(packet)}, or add a negated pattern for it in .gitignore.`,
  ].join("\n");
}

const isUntracked = (run: string): Promise<boolean> =>
  new Promise((resolve) => {
    const args = ["-C", run, "ls-files", "--others", "--exclude-standard", "--", RUN_FILE];
    execFile("git", args, (error, stdout) => resolve(!error && stdout !== ""));
  });

/** A run from an earlier release has no .gitignore. One that the user has committed on purpose is left unchanged. */
export async function ignoreUntrackedRuns(runs: string[]): Promise<void> {
  const unprotected = runs.filter((run) => existsSync(join(run, RUN_FILE)) && !existsSync(join(run, ".gitignore")));
  await Promise.all(unprotected.map(async (run) => (await isUntracked(run)) && ignoreDirectory(run)));
}
