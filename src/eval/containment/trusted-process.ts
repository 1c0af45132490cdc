/** The process that runs the problem's own code. It alone holds seeds, other input sets and expected values. */
import { randomInt } from "node:crypto";
import type { Case } from "../../format/schema/plan.ts";
import type { Channel } from "../../harness/channel.ts";
import { Fault } from "../../harness/errors.ts";
import type { Worker } from "../../harness/fork-server.ts";
import { SETUP_TIMEOUT_S } from "../../harness/pool.ts";
import type { HarnessRequest } from "../../harness/protocol/index.ts";
import type { CaseLayout, ProblemLayout } from "../plan.ts";
import type { BenchmarkCheck } from "../result.ts";
import type { StagedProblem } from "../staging.ts";

export interface Inspection extends ProblemLayout {
  /** What a solution needs beside its arguments, pickled. */
  constants: string;
  /** In every case. */
  is_all_zeros: boolean;
  /** In any case. */
  accepts_zeros: boolean;
  reference_bytes: number;
  memory_bytes: number;
}

export interface HostOptions {
  library: string;
  frozen_ms: number;
  layouts: CaseLayout[];
}

const VALIDATING_COMMANDS = ["validate_outputs", "validate_each_call", "run_predicate"];

export const isError = (response: object): response is { error: string; message: string } => "error" in response;

export class TrustedProcess {
  /** The arm whose outputs may still be in the arena. */
  lastOutputOwner?: string;
  private readonly worker: Worker;
  private readonly opened: Promise<void>;
  private readonly staged: StagedProblem;
  /** The cases for which `createArenaBatchRequests` has bound its subject. */
  private readonly arenaCases = new Set<string>();

  constructor(worker: Worker, staged: StagedProblem) {
    this.worker = worker;
    this.staged = staged;
    const cases = staged.problem.cases.map(({ definition }) => definition);
    this.opened = this.callFunction("open_problem", { problem: staged.description, cases });
    this.opened.catch(() => {});
  }

  private callFunction<Result>(name: string, args: object, timeout_s = SETUP_TIMEOUT_S): Promise<Result> {
    return this.worker.callFunction(`._eval.trusted_process:${name}`, args, timeout_s);
  }

  async inspectProblem(): Promise<Inspection> {
    await this.opened;
    return this.callFunction("inspect_problem", { seed: randomInt(2 ** 31) });
  }

  /** Like `Channel.sendRequest`. */
  sendRequest(request: HarnessRequest, timeout_s = SETUP_TIMEOUT_S): Promise<object> {
    return this.callFunction<string>("execute_request", { line: JSON.stringify(request) }, timeout_s).then(
      JSON.parse,
      ({ kind, message }: Fault) => ({ error: kind, message }),
    );
  }

  /** Resolves to the first error, or else to the last response. The device is idle afterwards. */
  async runRequests(requests: HarnessRequest[]): Promise<object> {
    const responses = await Promise.all(
      [...requests, { command: "synchronize_device" } as const].map((request) => this.sendRequest(request)),
    );
    return responses.find(isError) ?? responses[requests.length - 1]!;
  }

  /** Loads the harness, and returns the control's channel. */
  openChannel({ library, frozen_ms, layouts }: HostOptions): Channel {
    const started = this.callFunction("start_host", { library, layouts }).then(
      () => undefined,
      ({ kind, message }: Fault) => ({ error: kind, message }),
    );
    const sendRequest = async (request: HarnessRequest, timeout_s: number) => {
      if (VALIDATING_COMMANDS.includes(request.command)) this.lastOutputOwner = "";
      // `--timeout` is meant for solutions.
      const response = this.sendRequest(request, Math.max(timeout_s, SETUP_TIMEOUT_S));
      if (request.command !== "open_device") return response;
      const reset = await this.sendRequest({ command: "reset_harness", frozen_ms });
      return (await started) ?? [await response, reset].find(isError) ?? response;
    };
    const kill = () => this.kill();
    return { sendRequest, kill, close: () => kill().then(() => ({ finished: true, exitCode: 0 })) };
  }

  /** Requests that make the live batch one whose outputs are the case's tensors in the arena. */
  createArenaBatchRequests(caseName: string, call_count: number): HarnessRequest[] {
    const [binding, { root, description }] = [`${caseName}/@arena`, this.staged];
    const subject = { kind: "python", path: description.path, tree: root, entry: "arena", is_factory: false } as const;
    const isBound = this.arenaCases.has(caseName);
    this.arenaCases.add(caseName);
    return [
      ...(isBound ? [] : [{ command: "bind_arm", binding, case: caseName, params: {}, subject } as const]),
      { command: "create_direct_batch", binding, call_count },
    ];
  }

  /** Draws the problem's inputs into the arena, in its current layout. */
  async writeTrialInputs({ name, params }: Case, seed: number): Promise<void> {
    // The subject only records where the tensors are.
    const response = await this.runRequests([...this.createArenaBatchRequests(name, 1), { command: "run_batch" }]);
    if (isError(response)) throw new Fault("crash", response.message);
    await this.callFunction("write_trial_inputs", { case_index: params.case_index, seed });
  }

  /** Null if the device has too little memory for the check. */
  checkTrialOutputs({ params }: Case, seed: number): Promise<BenchmarkCheck | null> {
    return this.callFunction("check_trial_outputs", { case_index: params.case_index, seed });
  }

  endTrials(): Promise<void> {
    return this.callFunction("end_trials", {});
  }

  kill(): Promise<void> {
    return this.worker.channel.kill();
  }
}
