import { spawnSync } from "node:child_process";
import { mkdtempDisposableSync, mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { BIN_PATH, compileIfStale } from "../../scripts/compile.ts";

// The test runner sets it in a terminal, and every command that a test starts would then print colour.
delete process.env.FORCE_COLOR;
// No test uses TLS, and loading extra certificates would double the start-up time of each command.
delete process.env.NODE_EXTRA_CA_CERTS;

// Tests run the bundle, which is what users install and starts sooner than the source does.
await compileIfStale();

/** The arguments that make Node.js run `aba`. */
export const ABA = [BIN_PATH];

/** Runs the real command. */
export function runAba(args: string[], options: { cwd?: string; env?: Record<string, string> } = {}) {
  return spawnSync(process.execPath, [...ABA, ...args], {
    cwd: options.cwd,
    env: { ...process.env, ...options.env },
    encoding: "utf8",
    maxBuffer: 1 << 28,
  });
}

const temporaryRoot = mkdtempDisposableSync(join(realpathSync(tmpdir()), "aba-test-"));
process.on("exit", () => temporaryRoot.remove());

/** A new directory, which is removed when the test file ends. */
export const createTemporaryDirectory = (): string => mkdtempSync(join(temporaryRoot.path, "t"));

const isUnavailable = (program: string, flag: string) => spawnSync(program, [flag]).status !== 0;
/** For node:test's `skip`: false, or the reason. */
export const getNvccSkipReason = () => isUnavailable("nvcc", "--version") && "nvcc is not on PATH";
export const getGpuSkipReason = () =>
  getNvccSkipReason() || (isUnavailable("nvidia-smi", "-L") && "there is no NVIDIA GPU");
