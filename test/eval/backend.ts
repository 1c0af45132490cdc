/** Workers whose harness is simulated, and whose Python functions answer from a test's model. */
import { basename, dirname, join } from "node:path";
import type { Backend } from "../../src/eval/backend.ts";
import type { Inspection } from "../../src/eval/containment/trusted-process.ts";
import type { CaseLayout } from "../../src/eval/plan.ts";
import type { BenchmarkCheck } from "../../src/eval/result.ts";
import type { Channel } from "../../src/harness/channel.ts";
import type { Worker } from "../../src/harness/fork-server.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import { createSimulatedHarness, type Simulation } from "../support/simulated-harness/index.ts";

export const FIXTURES = join(import.meta.dirname, "../../fixtures/eval");

const MATRIX = { dtype: "fp32", shape: [4, 32], strides: [32, 1] } satisfies Partial<CaseLayout["inputs"][number]>;
const LAYOUT: CaseLayout = {
  inputs: [{ name: "x", role: "in", ...MATRIX }],
  outputs: [{ name: "result", role: "out", ...MATRIX }],
};

export interface Model extends Simulation {
  devices?: string[];
  inspection?: Partial<Inspection>;
  /** These take the name of a solution's arm. */
  getBuildError?(arm: string): string | undefined;
  checkOutputs?(arm: string): BenchmarkCheck;
  /** Changes a response of a solution's process. */
  forgeResponse?(arm: string, response: object): object;
}

export interface SimulatedWorker {
  variables: Record<string, string>;
  /** Set in a solution's process. */
  arm?: string;
  /** The arguments of its function calls, and its harness requests. */
  messages: Record<string, unknown>[];
  isStopped: boolean;
  isKilled: boolean;
}

export function createSimulatedBackend(model: Model = {}) {
  const harness = createSimulatedHarness({ noise: 0.002, ...model });
  const workers: SimulatedWorker[] = [];
  let exportingArm = "";

  function forkWorker(_log: string, variables: Record<string, string> = {}): Worker {
    const state: SimulatedWorker = { variables, messages: [], isStopped: false, isKilled: false };
    workers.push(state);
    let channel: Channel | undefined;
    let caseCount = 0;
    const sendRequest: Channel["sendRequest"] = async (request, timeout_s) => {
      state.messages.push(request);
      if (request.command === "bind_arm" && state.arm === "") state.arm = request.binding.split("/")[1];
      if (request.command === "export_outputs") exportingArm = state.arm!;
      if (state.isStopped) return { error: "hang", message: "a request reached a stopped process" };
      const response = Object(await channel!.sendRequest(request, timeout_s));
      return state.arm && model.forgeResponse ? model.forgeResponse(state.arm, response) : response;
    };
    const functions: Record<string, (args: Record<string, never>) => unknown> = {
      compile_solution: ({ path }) => model.getBuildError?.(basename(dirname(path!))) ?? null,
      open_problem: ({ cases }) => (caseCount = (cases! as unknown[]).length),
      inspect_problem: (): Inspection => ({
        ...{ layouts: Array(caseCount).fill(LAYOUT), has_unique_result: true, constants: "" },
        ...{ is_all_zeros: false, accepts_zeros: false, reference_bytes: 0, memory_bytes: 2 ** 36 },
        ...model.inspection,
      }),
      start_host({ frozen_ms }) {
        if (frozen_ms) state.arm = "";
        channel = harness.createConnector(frozen_ms ?? 0)({ python: true, wrapper: [] });
      },
      execute_request: async ({ line }) => JSON.stringify(await sendRequest(JSON.parse(line!), 1)),
      check_trial_outputs: () => model.checkOutputs?.(exportingArm) ?? { passed: true },
    };
    const kill = async () => {
      state.isKilled = true;
      await channel?.kill();
    };
    return {
      pid: undefined,
      channel: { sendRequest, kill, close: () => channel!.close() },
      async callFunction(name, args) {
        state.messages.push({ function: name, ...args });
        return (await functions[name.split(":")[1]!]?.(args as never)) as never;
      },
      sendSignal(signal) {
        state.isStopped = signal === "SIGSTOP";
      },
    };
  }

  const backend: Backend = {
    server: { forkWorker },
    devices: model.devices ?? ["0"],
    arch: "sm_90",
    harness: { library: "simulated", tools: { nvcc: "simulated" } },
    projectRoot: createTemporaryDirectory(),
  };
  return { backend, workers };
}
