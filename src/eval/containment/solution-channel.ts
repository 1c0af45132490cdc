/**
 * The channel to a solution's process. The collector sees an ordinary harness, but only the requests that run the
 * solution reach that process: the trusted one fills the shared arena, and validates what the solution left there.
 *
 * Requests run one at a time, each to the end of its work on the device. In between, the process is stopped.
 */
import { readFileSync } from "node:fs";
import { totalmem } from "node:os";
import { findViolations } from "../../format/schema-validator.ts";
import type { Channel, ExitStatus } from "../../harness/channel.ts";
import type { Worker } from "../../harness/fork-server.ts";
import {
  COMMANDS,
  type CommandName,
  ErrorResponse,
  type HarnessRequest,
  type HarnessResponse,
} from "../../harness/protocol/index.ts";
import { isError, type TrustedProcess } from "./trusted-process.ts";

export interface SolutionChannelOptions {
  arm: string;
  worker: Worker;
  /** To the worker's harness. */
  channel: Channel;
  trusted: TrustedProcess;
  /** Overrides a request's own. */
  timeout_s: number;
  mayUseDefaultStream: boolean;
}

/** None has a seed or an expected value. Any other command runs in the trusted process. */
const SOLUTION_COMMANDS = new Set<CommandName>([
  ...(["open_device", "define_case", "release_case", "import_arena", "release_arena"] as const),
  ...(["bind_arm", "unbind_arm", "capture_batch", "create_direct_batch", "select_batch"] as const),
  ...(["run_batch", "warm_up", "time_samples", "count_external_bytes", "measure_usage", "export_outputs"] as const),
  ...(["attach_tracer", "set_recording", "count_outside_work", "trace_batch", "detach_tracer"] as const),
]);
/** These run before the solution is imported, and may wait for the fork server. */
const STARTUP_COMMANDS: CommandName[] = ["open_device", "attach_tracer"];

const MEMORY_POLL_MS = 200;
const PAGE_BYTES = 4096;
const MAX_HOST_BYTES = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY) / 2;

function readResidentBytes(pid: number | undefined): number {
  try {
    return Number(readFileSync(`/proc/${pid}/statm`, "utf8").split(" ")[1]) * PAGE_BYTES;
  } catch {
    return 0;
  }
}

/** A response that would end the whole collection is this solution's crash instead. */
function sanitizeResponse(command: CommandName, response: object): object {
  const [violation] = findViolations(isError(response) ? ErrorResponse : COMMANDS[command].response, response);
  if (violation) return { error: "crash", message: `its process sent an invalid response to ${command}` };
  const endsCollection = isError(response) && ["protocol", "disk"].includes(response.error);
  return endsCollection ? { ...response, error: "crash" } : response;
}

export class SolutionChannel implements Channel {
  private readonly options: SolutionChannelOptions;
  private queue: Promise<unknown> = Promise.resolve();
  private liveBatch = { caseName: "", call_count: 1 };
  /** The audit's validation of the timed inputs. */
  private firstValidation?: HarnessRequest<"validate_outputs">;
  private fatalError?: object;

  constructor(options: SolutionChannelOptions) {
    this.options = options;
  }

  sendRequest(request: HarnessRequest, timeout_s: number): Promise<object> {
    const response = this.queue.then(() => this.fatalError ?? this.routeRequest(request, timeout_s));
    this.queue = response;
    return response;
  }

  private checkHostMemory(): void {
    const { worker } = this.options;
    if (readResidentBytes(worker.pid) <= MAX_HOST_BYTES) return;
    const message = `it used more than ${Math.floor(MAX_HOST_BYTES / 2 ** 30)} GiB of host memory`;
    this.fatalError = { error: "memory", message };
    worker.sendSignal("SIGKILL");
  }

  private async runInSolution(request: HarnessRequest, request_timeout_s = 0): Promise<object> {
    const { worker, channel } = this.options;
    const timeout_s = STARTUP_COMMANDS.includes(request.command) ? request_timeout_s : this.options.timeout_s;
    using _memoryTimer = setInterval(() => this.checkHostMemory(), MEMORY_POLL_MS);
    worker.sendSignal("SIGCONT");
    const requests = [request, { command: "synchronize_device" } as const];
    const responses = await Promise.all(
      requests.map(async (item) => sanitizeResponse(item.command, Object(await channel.sendRequest(item, timeout_s)))),
    );
    worker.sendSignal("SIGSTOP");
    return this.fatalError ?? responses.find(isError) ?? responses[0]!;
  }

  /** Runs a request that reads the live batch's outputs in the trusted process. */
  private async runOnExportedOutputs(request: HarnessRequest): Promise<object> {
    const { trusted } = this.options;
    const exported = await this.routeRequest({ command: "export_outputs" });
    if (isError(exported)) return exported;
    const { caseName, call_count } = this.liveBatch;
    const response = await trusted.runRequests([...trusted.createArenaBatchRequests(caseName, call_count), request]);
    return "returned_outputs" in response ? { ...response, ...exported } : response;
  }

  /**
   * The trusted process cannot compare between the calls of a graph. It validates one run, and the solution's process
   * compares each call with that run's outputs. Two results within a tolerance differ by at most twice that.
   */
  private async validateEachCall(request: HarnessRequest<"validate_each_call">): Promise<object> {
    const { firstValidation } = this;
    const tensors = Object.keys(request.tolerances);
    if (!firstValidation || tensors.length === 0) return this.runInSolution(request);
    const runResponse = await this.runInSolution({ command: "run_batch" });
    const validation = isError(runResponse) ? runResponse : await this.runOnExportedOutputs(firstValidation);
    if (isError(validation)) return validation;
    const outputs = Object.values((validation as HarnessResponse<"validate_outputs">).outputs);
    const wrong_count = outputs.reduce((count, output) => count + output.wrong_count, 0);
    if (wrong_count > 0 || request.call_count === 1)
      return { calls: Array.from({ length: request.call_count }, () => ({ wrong_count, unwritten_count: 0 })) };

    const kept = await this.runInSolution({ command: "keep_outputs", input_set: 0, tensors });
    const tolerances = Object.entries(request.tolerances).map(([name, { atol, rtol, scale_rtol, ...rest }]) => [
      name,
      { ...rest, atol: 2 * atol, rtol: 2 * rtol, scale_rtol: 2 * scale_rtol },
    ]);
    return isError(kept) ? kept : this.runInSolution({ ...request, tolerances: Object.fromEntries(tolerances) });
  }

  private async routeRequest(request: HarnessRequest, timeout_s?: number): Promise<object> {
    const { trusted, arm } = this.options;
    switch (request.command) {
      case "open_device":
        return this.runInSolution({ ...request, blocking_stream: this.options.mayUseDefaultStream }, timeout_s);
      case "import_expected":
        return {};
      case "set_layout": {
        const holdsOthersOutputs = (trusted.lastOutputOwner ?? arm) !== arm;
        if (holdsOthersOutputs) trusted.lastOutputOwner = undefined;
        const response = await trusted.runRequests(
          holdsOthersOutputs ? [{ command: "clear_arena" }, request] : [request],
        );
        return isError(response) ? response : this.runInSolution(request);
      }
      case "reset_tensors": {
        const { case: caseName, poison_outputs } = request;
        const response = await trusted.runRequests([request]);
        return isError(response)
          ? response
          : this.runInSolution({ command: "adopt_inputs", case: caseName, poison_outputs });
      }
      case "validate_outputs":
        if (request.input_set === 0) this.firstValidation = request;
        return this.runOnExportedOutputs(request);
      case "run_predicate":
        return this.runOnExportedOutputs(request);
      case "validate_each_call":
        return this.validateEachCall(request);
      case "capture_batch":
      case "create_direct_batch":
        this.liveBatch = { caseName: request.binding.split("/")[0]!, call_count: request.call_count };
    }
    // Any run may write the arena.
    if (request.command === "run_batch") trusted.lastOutputOwner = arm;
    return SOLUTION_COMMANDS.has(request.command)
      ? this.runInSolution(request, timeout_s)
      : trusted.runRequests([request]);
  }

  kill(): Promise<void> {
    this.fatalError ??= { error: "crash", message: "its process was stopped" };
    return this.options.channel.kill();
  }

  async close(): Promise<ExitStatus> {
    await this.kill();
    return { finished: true, exitCode: 0 };
  }
}
