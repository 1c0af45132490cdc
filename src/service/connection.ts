/**
 * The socket to the Python process, which carries JSON lines. Python sends `{method, params}`, then answers harness
 * requests until it receives `{reply}`. python/aba/_session.py is the other end.
 */
import { createInterface } from "node:readline";
import type { Duplex } from "node:stream";
import type { HarnessRequest } from "../harness/protocol/index.ts";
import { EXIT, UserError } from "../support/errors.ts";

export type SendRequest = (request: HarnessRequest) => Promise<unknown>;
export type CallHandler = (method: string, params: unknown, sendRequest: SendRequest) => Promise<unknown>;

function describeError(error: unknown): { message: string; is_usage_error: boolean } {
  if (error instanceof UserError) return { message: error.message, is_usage_error: error.exitCode === EXIT.usage };
  return { message: `internal error; report it as a bug: ${(error as Error).stack ?? error}`, is_usage_error: false };
}

/** Resolves when Python closes the socket or ends. */
export function serveCalls(socket: Duplex, handleCall: CallHandler): Promise<void> {
  const pending: ((response: unknown) => void)[] = [];
  let isCallActive = false;

  /** Lines from one tick share one write. */
  const writeLine = (message: object): void => {
    socket.cork();
    socket.write(`${JSON.stringify(message)}\n`);
    process.nextTick(() => socket.uncork());
  };
  const sendRequest: SendRequest = (request) => {
    // Python does not read between calls, so a request that outlives a failed call is dropped.
    if (!isCallActive) return Promise.resolve({ error: "crash", message: "the Python call has ended" });
    writeLine(request);
    return new Promise((resolve) => pending.push(resolve));
  };
  const answerCall = async (method: string, params: unknown): Promise<void> => {
    isCallActive = true;
    const reply = await handleCall(method, params, sendRequest).then(
      (value) => ({ value }),
      (error) => ({ error: describeError(error) }),
    );
    isCallActive = false;
    writeLine({ reply });
  };

  const { promise, resolve } = Promise.withResolvers<void>();
  createInterface({ input: socket })
    .on("line", (line) => {
      const message = JSON.parse(line);
      if (pending.length > 0) pending.shift()!(message);
      else void answerCall(message.method, message.params);
    })
    .on("error", () => resolve())
    .on("close", resolve);
  return promise;
}
