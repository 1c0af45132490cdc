/** The processes of one group of solutions on one GPU: a trusted one, and one for each solution. */
import type { Channel } from "../../harness/channel.ts";
import { startHost, type Worker } from "../../harness/fork-server.ts";
import { SETUP_TIMEOUT_S } from "../../harness/pool.ts";
import type { Backend } from "../backend.ts";
import { getExtensionVariables } from "../compile.ts";
import type { StagedProblem, StagedSolution } from "../staging.ts";
import { SolutionChannel } from "./solution-channel.ts";
import { type Inspection, TrustedProcess } from "./trusted-process.ts";

export interface ProcessGroupOptions {
  backend: Backend;
  device: string;
  staged: StagedProblem;
  solutions: StagedSolution[];
  log: string;
}

/** PyTorch and Triton launch on the current stream. Other code often names none, and the benchmarks accept that. */
const OWN_LAUNCHES = /<<<|cpp_extension|\.(cu|cpp|cc)::|cupy|numba|cutlass|cuda\.(bindings|core|tile)|nvrtc/;

export class ProcessGroup implements AsyncDisposable {
  trusted: TrustedProcess;
  readonly trialCount: number;
  private readonly options: ProcessGroupOptions;
  private readonly workers: Worker[] = [];
  /** By arm: a worker that has created its CUDA context, and run nothing else. */
  private readonly spareWorkers = new Map<string, Worker>();
  private inspection?: Inspection;
  private hasOpenedTrusted = false;

  constructor(options: ProcessGroupOptions) {
    this.options = options;
    this.trialCount = options.staged.problem.format.trialCount;
    this.trusted = new TrustedProcess(this.forkWorker(), options.staged);
    const [first] = options.solutions as [StagedSolution];
    const spare = this.forkWorker(first);
    spare.callFunction("._eval.solution_process:create_context", {}, SETUP_TIMEOUT_S).catch(() => {});
    this.spareWorkers.set(first.arm, spare);
  }

  private forkWorker(solution?: StagedSolution): Worker {
    const { backend, device, log } = this.options;
    const variables = { CUDA_VISIBLE_DEVICES: device, ...(solution && getExtensionVariables(backend, solution)) };
    const worker = backend.server.forkWorker(log, variables);
    this.workers.push(worker);
    return worker;
  }

  async inspectProblem(): Promise<Inspection> {
    this.inspection = await this.trusted.inspectProblem();
    return this.inspection;
  }

  /** The first is that of the process that inspected the problem, and so has its libraries and weights loaded. */
  openTrustedChannel(frozen_ms: number): Channel {
    const { backend, staged } = this.options;
    if (this.hasOpenedTrusted) this.trusted = new TrustedProcess(this.forkWorker(), staged);
    this.hasOpenedTrusted = true;
    return this.trusted.openChannel({ library: backend.harness.library, frozen_ms, layouts: this.inspection!.layouts });
  }

  openSolutionChannel(arm: string, frozen_ms: number): Channel {
    const { backend, staged, solutions } = this.options;
    const solution = solutions.find((candidate) => candidate.arm === arm)!;
    const worker = this.spareWorkers.get(arm) ?? this.forkWorker(solution);
    this.spareWorkers.delete(arm);
    const { layouts, constants } = this.inspection!;
    const args = { library: backend.harness.library, frozen_ms, problem: solution.description, layouts, constants };
    const channel = startHost(worker, "._eval.solution_process:start_host", args);
    const mayUseDefaultStream = OWN_LAUNCHES.test(solution.solution.source ?? "");
    const { timeout_s } = staged.settings;
    return new SolutionChannel({ arm, worker, channel, trusted: this.trusted, timeout_s, mayUseDefaultStream });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.workers.map(({ channel }) => channel.kill()));
  }
}
