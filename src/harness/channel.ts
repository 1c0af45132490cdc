/** The transport to one harness process. protocol/ defines the messages that it carries. */
import type { HarnessRequest } from "./protocol/index.ts";

export interface ExitStatus {
  /** Whether the process answered `stop_harness`. */
  finished: boolean;
  exitCode: number | null;
}

/** Requests may be pipelined, and are answered in order. */
export interface Channel {
  /** Resolves to an unvalidated response. A process that exits or times out yields an `ErrorResponse`. */
  sendRequest(request: HarnessRequest, timeout_s: number): Promise<unknown>;
  /** Sends `stop_harness`, and waits for the process to exit. */
  close(): Promise<ExitStatus>;
  kill(): Promise<void>;
}

export interface ProcessOptions {
  /** Whether to start the Python host instead of the executable. */
  python: boolean;
  /** A tool to run the process under, with that tool's arguments. */
  wrapper: string[];
  /** The `host` label of its subjects. Empty for the first process. */
  host?: string;
}

export type Connect = (options: ProcessOptions) => Channel;
