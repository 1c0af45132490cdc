/** A real git repository with packets in it. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { type CheckOptions, runCheck } from "../../src/check/check.ts";
import { type PackOptions, packRuns } from "../../src/pack/pack.ts";
import { writeAtomically } from "../../src/support/run-directory.ts";
import { createTemporaryDirectory, runAba } from "../support/cli.ts";
import { createSyntheticRun, type SyntheticOptions } from "../support/synthetic-run.ts";

export const KERNEL = "kernels/softmax.cu";
export const OLD = "// old\n__global__ void softmax() {}\n";
export const NEW = "// new\n__global__ void softmax() {}\n";
const GIT_SETTINGS = [
  "user.name=Test",
  "user.email=test@example.com",
  "commit.gpgsign=false",
  "maintenance.auto=false",
];
const GIT_OPTIONS = GIT_SETTINGS.flatMap((setting) => ["-c", setting]);

export class Project {
  readonly root = createTemporaryDirectory();

  /** `main` holds the old kernel and `files`, and the branch `change` is checked out. */
  static create(files: Record<string, string> = {}, prepare?: (project: Project) => void): Project {
    const project = new Project();
    project.runGit("init", "--quiet", "--initial-branch=main");
    project.writeFiles({ [KERNEL]: OLD, ...files });
    prepare?.(project);
    project.commit().runGit("switch", "--quiet", "--create", "change");
    return project;
  }

  runGit(...args: string[]): string {
    return execFileSync("git", [...GIT_OPTIONS, ...args], { cwd: this.root, encoding: "utf8", stdio: "pipe" }).trim();
  }

  resolvePath = (file: string): string => join(this.root, file);
  readFile = (file: string): string => readFileSync(this.resolvePath(file), "utf8");

  writeFiles(files: Record<string, string | Buffer>): this {
    for (const [file, text] of Object.entries(files)) writeAtomically(this.resolvePath(file), text);
    return this;
  }

  commit(message = "Work"): this {
    this.runGit("add", "--all");
    this.runGit("commit", "--quiet", "--allow-empty", "--message", message);
    return this;
  }

  /** Makes a signing key, and returns its path. */
  createKey(file: string): string {
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-C", "", "-f", this.resolvePath(file)]);
    return this.resolvePath(file);
  }

  clone(...options: string[]): Project {
    const clone = new Project();
    this.runGit("clone", "--quiet", ...options, `file://${this.root}`, clone.root);
    return clone;
  }

  /** Unless `sources` says otherwise, every arm is built from the working tree's kernel. */
  pack(out: string, options: SyntheticOptions = {}, packing: PackOptions = {}): this {
    const arms = ["baseline", "copy", ...Object.keys(options.candidates ?? { tuned: 1 })];
    const sources = Object.fromEntries(arms.map((arm) => [arm, [{ path: KERNEL, text: this.readFile(KERNEL) }]]));
    const run = createSyntheticRun({ ...options, sources: { ...sources, ...options.sources } });
    packRuns([run], { out: this.resolvePath(out), force: true, ...packing });
    return this;
  }

  /** The working tree's kernel against main's. */
  packRevisions(out: string, options: SyntheticOptions = {}): this {
    const text = `${this.runGit("show", `main:${KERNEL}`)}\n`;
    const baseline = [{ path: KERNEL, text, revision: this.runGit("rev-parse", "main") }];
    return this.pack(out, { ...options, sources: { baseline } });
  }

  runCheck = (args: string[] = [], env?: Record<string, string>) => runAba(["check", ...args], { cwd: this.root, env });

  /** Asserts the exit code and the distinct codes, most severe first. Returns the messages. */
  async expectCheck(
    exitCode: number,
    codes: string[],
    options: CheckOptions = {},
    paths: string[] = [],
  ): Promise<string> {
    const { exit_code, problems } = await runCheck(this.root, paths.map(this.resolvePath), options);
    const messages = problems.map(({ file, line, message }) => `${file}:${line ?? ""} ${message}`).join("\n");
    assert.deepEqual([exit_code, [...new Set(problems.map(({ code }) => code))]], [exitCode, codes], messages);
    return messages;
  }
}
