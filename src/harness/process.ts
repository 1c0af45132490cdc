/** Starts a harness process, and exchanges JSON lines with it. */
import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { delimiter } from "node:path";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";
import type { BuiltHarness } from "../build/built.ts";
import { killGroup } from "../support/cleanup.ts";
import { resolvePackagePath } from "../support/installation.ts";
import type { Channel, Connect, ProcessOptions } from "./channel.ts";
import type { ErrorResponse } from "./protocol/index.ts";

export const PYTHON = process.env.ABA_PYTHON ?? "python3";

export interface ConnectorOptions {
  harness: BuiltHarness;
  /** The host clock's zero, in milliseconds since 1970. */
  frozen_ms: number;
  /** The file that receives the output of the harness and the subjects. */
  log: string;
}

/** A process that answers JSON lines. */
export interface LineProcess {
  input: Writable;
  output: Readable;
  /** Kills its process group. */
  kill(): void;
  /** Resolves once the process has ended and its output has been read. `error` answers all remaining requests. */
  ended: Promise<{ error: ErrorResponse; exitCode: number | null }>;
}

interface PendingRequest {
  timeout_s: number;
  resolve(response: object): void;
}

const STOP_TIMEOUT_S = 30;
/** A longer timer would fire immediately. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** A wrapping tool prints its own lines to the same pipe, and a process that crashes may leave a partial line. */
function parseResponse(line: string): object | undefined {
  try {
    return line.startsWith("{") ? JSON.parse(line) : undefined;
  } catch {
    return undefined;
  }
}

export const createHarnessEnvironment = (libraryPaths: string[]): NodeJS.ProcessEnv => ({
  ...process.env,
  LD_LIBRARY_PATH: [process.env.LD_LIBRARY_PATH, ...libraryPaths].filter(Boolean).join(delimiter),
  PYTHONDONTWRITEBYTECODE: "1",
});

export const describeExit = (signal: string | null | undefined, exitCode: number | null) => ({
  error: { error: "crash", message: `the process ended with ${signal ?? `exit code ${exitCode}`}` } as const,
  exitCode,
});

function spawnHarness({ harness, frozen_ms, log }: ConnectorOptions, { python, wrapper }: ProcessOptions): LineProcess {
  const command = python ? [PYTHON, resolvePackagePath("python/run_host.py"), harness.library] : [harness.executable];
  const [program, ...args] = [...wrapper, ...command];
  const logFile = openSync(log, "a");
  // In its own process group, which the harness kills when its standard input closes.
  const child = spawn(program!, args, {
    detached: true,
    stdio: ["pipe", "pipe", logFile],
    env: { ...createHarnessEnvironment(harness.libraryPaths), ABA_FROZEN_MS: String(frozen_ms) },
  });
  closeSync(logFile);
  const kill = (): void => {
    child.stdin!.destroy();
    killGroup(child);
  };
  const ended: LineProcess["ended"] = new Promise((resolve) => {
    child.on("error", ({ message }) =>
      resolve({ error: { error: "setup", message: `cannot start ${program}: ${message}` }, exitCode: null }),
    );
    child.on("exit", kill);
    child.on("close", (code, signal) => resolve(describeExit(signal, code)));
  });
  return { input: child.stdin!, output: child.stdout!, kill, ended };
}

/** A channel that carries any JSON object, since a forked worker has requests of its own. */
export interface LineChannel extends Channel {
  sendRequest(request: object, timeout_s: number): Promise<object>;
}

export function openChannel({ input, output, kill: killProcess, ended }: LineProcess): LineChannel {
  const pending: PendingRequest[] = [];
  let timer: NodeJS.Timeout | undefined;
  let fatalError: ErrorResponse | undefined;

  const failRequests = (error: ErrorResponse): void => {
    fatalError ??= error;
    clearTimeout(timer);
    for (const { resolve } of pending.splice(0)) resolve(fatalError);
  };
  const restartTimer = (): void => {
    clearTimeout(timer);
    const [oldest] = pending;
    if (!oldest) return;
    const handleTimeout = (): void => {
      if (pending[0] !== oldest) return;
      failRequests({ error: "hang", message: `it did not finish in ${oldest.timeout_s} s` });
      killProcess();
    };
    // The collector may have been busy or suspended, so a response that is already in the pipe is read first.
    timer = setTimeout(() => setImmediate(handleTimeout), Math.min(oldest.timeout_s * 1000, MAX_TIMER_MS));
  };

  createInterface({ input: output }).on("line", (line) => {
    const response = parseResponse(line);
    if (!response) return;
    pending.shift()?.resolve(response);
    restartTimer();
  });
  input.on("error", () => {}); // A broken pipe is reported through `ended`.
  const exitCode = ended.then(({ error, exitCode }) => {
    failRequests(error);
    return exitCode;
  });

  const sendRequest = (request: object, timeout_s: number): Promise<object> => {
    if (fatalError) return Promise.resolve(fatalError);
    const { promise, resolve } = Promise.withResolvers<object>();
    if (pending.push({ timeout_s, resolve }) === 1) restartTimer();
    // Requests from one tick share one write.
    input.cork();
    input.write(`${JSON.stringify(request)}\n`);
    process.nextTick(() => input.uncork());
    return promise;
  };

  return {
    sendRequest,
    async close() {
      const finished = !("error" in (await sendRequest({ command: "stop_harness" }, STOP_TIMEOUT_S)));
      using _killTimer = setTimeout(killProcess, STOP_TIMEOUT_S * 1000);
      return { finished, exitCode: await exitCode };
    },
    async kill() {
      killProcess();
      await exitCode;
    },
  };
}

export const createConnector =
  (connectorOptions: ConnectorOptions): Connect =>
  (processOptions) =>
    openChannel(spawnHarness(connectorOptions, processOptions));
