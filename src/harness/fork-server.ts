/** Warm Python workers: forks of one process that has imported PyTorch. python/aba/_fork_server.py is the other end. */
import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { PassThrough } from "node:stream";
import { createDisposableDirectory, killGroup } from "../support/cleanup.ts";
import { resolvePackagePath } from "../support/installation.ts";
import type { Channel, Connect } from "./channel.ts";
import { Fault } from "./errors.ts";
import {
  type ConnectorOptions,
  createHarnessEnvironment,
  describeExit,
  type LineChannel,
  type LineProcess,
  openChannel,
  PYTHON,
} from "./process.ts";
import type { ErrorResponse } from "./protocol/index.ts";

export interface ForkServerOptions {
  /** Imported before the first fork. Those that are not installed are skipped. */
  modules: string[];
  libraryPaths: string[];
  /** Receives the server's own output. */
  log: string;
}

export interface Worker {
  channel: Channel;
  /** Undefined until the worker has been forked, and after it has ended. */
  readonly pid: number | undefined;
  /** Calls `module:name` of the Python package with keyword arguments. Rejects with a Fault. */
  callFunction<Result>(name: string, args: object, timeout_s: number): Promise<Result>;
  /** Signals its process group. */
  sendSignal(signal: NodeJS.Signals): void;
}

interface ServerEvent {
  socket: string;
  pid?: number;
  exit_code?: number;
  signal?: string;
}

type Exit = Awaited<LineProcess["ended"]>;

/** Covers the server's imports, on which the first fork waits. */
const START_TIMEOUT_S = 600;
/** How long an ended worker's output may take to arrive. A process that left its group may hold the socket open. */
const DRAIN_MS = 200;

class ForkedWorker implements Worker {
  readonly channel: LineChannel;
  pid: number | undefined;
  private isKilled = false;
  private socket?: Socket;
  private readonly listener = createServer();
  private readonly ended = Promise.withResolvers<Exit>();

  /** Accepts one connection at `socketPath`. */
  constructor(socketPath: string) {
    const [input, output] = [new PassThrough(), new PassThrough()];
    this.listener.listen(socketPath).once("connection", (socket) => {
      this.listener.close();
      this.socket = socket.on("error", () => {});
      input.pipe(socket).pipe(output);
    });
    this.listener.on("error", ({ message }) =>
      this.handleExit({ error: { error: "setup", message: `${message}. Set TMPDIR to a short path` }, exitCode: null }),
    );
    const kill = () => {
      this.isKilled = true;
      this.sendSignal("SIGKILL");
    };
    this.channel = openChannel({ input, output, kill, ended: this.ended.promise });
  }

  handleFork(pid: number): void {
    this.pid = pid;
    if (this.isKilled) this.sendSignal("SIGKILL");
  }

  handleExit(exit: Exit): void {
    this.pid = undefined;
    this.listener.close();
    const { socket } = this;
    if (!socket || socket.closed) {
      this.ended.resolve(exit);
      return;
    }
    const timer = setTimeout(() => socket.destroy(), DRAIN_MS);
    socket.once("close", () => {
      clearTimeout(timer);
      this.ended.resolve(exit);
    });
  }

  sendSignal(signal: NodeJS.Signals): void {
    try {
      if (this.pid) process.kill(-this.pid, signal);
    } catch {
      // The process group has already exited.
    }
  }

  async callFunction<Result>(name: string, args: object, timeout_s: number): Promise<Result> {
    const response = await this.channel.sendRequest({ function: name, arguments: args }, timeout_s);
    if (!("error" in response)) return (response as { result: Result }).result;
    const { error, message } = response as ErrorResponse;
    throw new Fault(error === "crash" || error === "hang" ? error : "setup", String(message));
  }
}

export class ForkServer implements Disposable {
  private readonly options: ForkServerOptions;
  private readonly directory = createDisposableDirectory();
  /** By the path of their socket. */
  private readonly workers = new Map<string, ForkedWorker>();
  private forkCount = 0;
  private child?: ChildProcess;

  constructor(options: ForkServerOptions) {
    this.options = options;
    this.child = this.startProcess();
  }

  get log(): string {
    return this.options.log;
  }

  private startProcess(): ChildProcess {
    const { modules, libraryPaths, log } = this.options;
    const logFile = openSync(log, "a");
    const child = spawn(PYTHON, [resolvePackagePath("python/run_fork_server.py"), ...modules], {
      detached: true,
      stdio: ["pipe", "pipe", logFile],
      env: createHarnessEnvironment(libraryPaths),
    });
    closeSync(logFile);
    child.stdin!.on("error", () => {});
    createInterface({ input: child.stdout! }).on("line", (line) => {
      if (line.startsWith('{"socket"')) this.handleEvent(JSON.parse(line));
    });
    const handleEnd = (message: string) => {
      if (this.child !== child) return;
      this.child = undefined;
      this.endWorkers(message);
    };
    child.on("error", ({ message }) => handleEnd(`cannot start ${PYTHON}: ${message}`));
    child.on("exit", (code, signal) => handleEnd(`the fork server ended with ${signal ?? `exit code ${code}`}`));
    return child;
  }

  private handleEvent({ socket, pid, exit_code, signal }: ServerEvent): void {
    const worker = this.workers.get(socket);
    if (pid) worker?.handleFork(pid);
    else if (this.workers.delete(socket)) worker!.handleExit(describeExit(signal, exit_code ?? null));
  }

  private endWorkers(message: string): void {
    for (const worker of this.workers.values()) {
      worker.sendSignal("SIGKILL");
      worker.handleExit({ error: { error: "crash", message }, exitCode: null });
    }
    this.workers.clear();
  }

  /** Requests may be sent at once. `log` receives the worker's output. A server that has ended is started again. */
  forkWorker(log: string, variables: Record<string, string> = {}): Worker {
    this.child ??= this.startProcess();
    const socket = join(this.directory.path, String(this.forkCount++));
    const worker = new ForkedWorker(socket);
    this.workers.set(socket, worker);
    this.child.stdin!.write(`${JSON.stringify({ socket, log })}\n`);
    // A failure here also answers every later request.
    worker.callFunction("._worker:set_environment", { variables }, START_TIMEOUT_S).catch(() => {});
    return worker;
  }

  /** For a pool whose processes are all Python hosts, under no wrapping tool. */
  createConnector({ harness, frozen_ms, log }: ConnectorOptions): Connect {
    return () => startHost(this.forkWorker(log), "._worker:start_host", { library: harness.library, frozen_ms });
  }

  [Symbol.dispose](): void {
    const { child } = this;
    this.child = undefined;
    this.endWorkers("the fork server was stopped");
    if (child) killGroup(child);
    this.directory[Symbol.dispose]();
  }
}

/** Calls a function that returns a Python host. If it fails, its error answers every request. */
export function startHost(worker: Worker, name: string, args: object): Channel {
  const started = worker.callFunction(name, args, START_TIMEOUT_S).then(
    () => undefined,
    ({ kind, message }: Fault) => ({ error: kind, message }),
  );
  return {
    ...worker.channel,
    sendRequest: async (request, timeout_s) => (await started) ?? worker.channel.sendRequest(request, timeout_s),
  };
}
