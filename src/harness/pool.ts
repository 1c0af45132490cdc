/** The harness processes of one experiment. Bindings are set up on demand, so a restart only has to discard state. */
import type { Protocol, Subject } from "../format/schema/plan.ts";
import { EXIT, UserError } from "../support/errors.ts";
import {
  type Binding,
  createBindRequest,
  createDirectRequest,
  type Footprint,
  getBindingId,
  type HarnessCase,
} from "./binding.ts";
import type { Connect, ExitStatus } from "./channel.ts";
import { awaitResponses, HarnessClient } from "./client.ts";
import { Fault } from "./errors.ts";
import { callInputFunction } from "./input-function.ts";
import type { HarnessRequest, HarnessResponse } from "./protocol/index.ts";

export interface HarnessPoolOptions {
  connect: Connect;
  protocol: Pick<Protocol, "cpus" | "timeout_s">;
  /** Every subject that may be bound. A process is a Python host if any of its subjects is a Python function. */
  subjects: Subject[];
  /** Makes every process a Python host, for a case that needs one whatever its subjects. */
  alwaysPython?: boolean;
  /** Runs each process under this tool, with an exact allocation for each tensor instead of the arena. */
  wrapper?: string[];
  /** Enables `isolateBinding`. */
  allowsIsolation?: boolean;
}

/** For start-up, uploads and a Python function's first call, which may compile. `timeout_s` is meant for kernels. */
export const SETUP_TIMEOUT_S = 600;
const DEFAULT_HOST = "";

/** Expected values that one process holds for all. */
interface SharedValues {
  restoreValues(): Promise<void>;
  shareValues(client: HarnessClient): Promise<void>;
}

export class HarnessPool implements AsyncDisposable {
  readonly options: HarnessPoolOptions;
  restartCount = 0;
  /** While true, each new process attaches CUPTI before it loads a subject. */
  isTracing = false;
  /** CUPTI's version, or the reason that a process could not attach it. */
  cupti: { version: number } | { unavailable: string } = { unavailable: "it was not requested" };
  deviceProperties?: HarnessResponse<"open_device">;

  /** By the subjects' `host` label. */
  private readonly clientsByHost = new Map<string, HarnessClient>();
  private readonly isolatedBindingIds = new Set<string>();
  private arena = { bytes: 0, clientCount: 0 };

  constructor(options: HarnessPoolOptions) {
    this.options = options;
  }

  get clients(): HarnessClient[] {
    return [...this.clientsByHost.values()];
  }

  /** For requests that concern only the device. */
  async getAnyClient(): Promise<HarnessClient> {
    return this.clients[0] ?? this.ensureClient(this.options.subjects[0]?.host ?? DEFAULT_HOST);
  }

  /** Bindings with equal labels share a process. */
  getHostLabel(binding: Binding): string {
    const id = getBindingId(binding);
    return this.isolatedBindingIds.has(id) ? id : (binding.subject.host ?? DEFAULT_HOST);
  }

  /**
   * Python arms share a framework's allocator, so one can make another crash. If the binding has shared its process with
   * another Python binding, this gives it one of its own after the next restart, and returns true.
   */
  isolateBinding(binding: Binding): boolean {
    const id = getBindingId(binding);
    const pythonIds = this.clientsByHost.get(this.getHostLabel(binding))?.pythonBindingIds ?? new Set();
    if (!this.options.allowsIsolation || pythonIds.isSubsetOf(new Set([id]))) return false;
    this.isolatedBindingIds.add(id);
    return true;
  }

  /** Stops the processes if any binding was isolated, so that the next case's arms share theirs again. */
  async endIsolation(): Promise<void> {
    if (this.isolatedBindingIds.size > 0) await this.killProcesses();
    this.isolatedBindingIds.clear();
  }

  /** A failed capture leaves a framework's allocator in an undefined state. */
  async recoverFromFailedCapture({ artifact }: Binding): Promise<void> {
    if (artifact.kind === "python") await this.restart();
  }

  private async ensureClient(hostLabel: string, needsPython = false): Promise<HarnessClient> {
    const existing = this.clientsByHost.get(hostLabel);
    if (existing) return existing;
    const { connect, protocol, subjects, alwaysPython, wrapper = [] } = this.options;
    const python =
      needsPython ||
      alwaysPython ||
      subjects.some(({ kind, host = DEFAULT_HOST }) => host === hostLabel && kind === "python");
    const client = new HarnessClient(connect({ python, wrapper, host: hostLabel }), protocol.timeout_s);
    this.clientsByHost.set(hostLabel, client);
    try {
      const cpu_count = protocol.cpus ?? 0;
      this.deviceProperties = await client.sendRequest({ command: "open_device", cpu_count }, SETUP_TIMEOUT_S);
    } catch (error) {
      if (!(error instanceof Fault) || wrapper.length > 0) throw error;
      throw new UserError(
        `the ${python ? "Python host" : "harness"} did not start: ${error.message}. Check that nvidia-smi shows a GPU and a driver as new as the CUDA toolkit that built the harness (docs/installing.md).`,
        EXIT.failure,
      );
    }
    if (!this.isTracing || (await this.attachTracer(client))) return client;
    // The process may have crashed, or be partly attached, which would slow every launch.
    this.clientsByHost.delete(hostLabel);
    await client.channel.kill();
    await this.stopTracing();
    return this.ensureClient(hostLabel, needsPython);
  }

  private async attachTracer(client: HarnessClient): Promise<boolean> {
    try {
      const { cupti_version } = await client.sendRequest({ command: "attach_tracer" }, SETUP_TIMEOUT_S);
      this.cupti = { version: cupti_version };
      return true;
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      this.cupti = { unavailable: error.message };
      return false;
    }
  }

  /** A subject's teardown may crash. No arm fails for that: a restart completes the cleanup. */
  private async sendCleanup(clients: HarnessClient[], request: HarnessRequest, min_timeout_s = 0): Promise<void> {
    try {
      for (const client of clients) await client.sendRequest(request, min_timeout_s);
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      await this.restart();
    }
  }

  /** Attaches CUPTI to the processes that already run, and to those that start before `stopTracing`. */
  async startTracing(): Promise<void> {
    this.isTracing = true;
    for (const client of this.clients) {
      if (await this.attachTracer(client)) continue;
      this.isTracing = false;
      return this.killProcesses();
    }
  }

  async stopTracing(): Promise<void> {
    const attached = this.isTracing ? this.clients : [];
    this.isTracing = false;
    await this.sendCleanup(attached, { command: "detach_tracer" }, SETUP_TIMEOUT_S);
  }

  /** The first process owns the arena and the others map it, so that all arms use the same memory. */
  private async reserveArena(min_bytes: number): Promise<void> {
    const [owner, ...importers] = this.clients;
    if (min_bytes <= this.arena.bytes && this.clientsByHost.size === this.arena.clientCount) return;
    const bytes = Math.max(min_bytes, this.arena.bytes);
    this.arena = { bytes: 0, clientCount: 0 };
    for (const client of importers) await client.sendRequest({ command: "release_arena" });
    await owner!.sendRequest({ command: "allocate_arena", bytes }, SETUP_TIMEOUT_S);
    if (importers.length > 0) {
      const { ipc_handle } = await owner!.sendRequest({ command: "export_arena" });
      for (const client of importers) await client.sendRequest({ command: "import_arena", bytes, ipc_handle });
    }
    this.arena = { bytes, clientCount: this.clientsByHost.size };
  }

  protected async uploadCase(client: HarnessClient, data: HarnessCase): Promise<void> {
    const { name } = data.benchmarkCase;
    if (!client.uploadCounts.has(name)) await client.sendRequest(data.definition);
    const missing = data.uploads.slice(client.uploadCounts.get(name) ?? 0);
    client.uploadCounts.set(name, data.uploads.length);
    await awaitResponses(
      missing.map(async (upload) => {
        if (upload.command === "upload_expected" || upload.command === "compute_oracle")
          await client.sendRequest(upload, SETUP_TIMEOUT_S);
        else if (upload.command === "call_input_function") {
          for (const [tensor, checksum] of Object.entries(await callInputFunction(client, upload, SETUP_TIMEOUT_S)))
            data.recordChecksum({ input_set: upload.input_set, tensor }, checksum);
        } else data.recordChecksum(upload, (await client.sendRequest(upload, SETUP_TIMEOUT_S)).checksum);
      }),
    );
  }

  /** Uploads a case's tensors before any subject is bound to it. */
  async preloadCase(data: HarnessCase): Promise<void> {
    await this.uploadCase(await this.getAnyClient(), data);
  }

  /**
   * Returns the binding's process, in which it is bound and has run once, with an arena that fits `footprint`.
   * The layout is unspecified until the caller sets one.
   */
  async prepareBinding(
    binding: Binding & { data: HarnessCase & { expected?: SharedValues } },
    footprint: Footprint,
  ): Promise<HarnessClient> {
    await binding.data.expected?.restoreValues();
    const client = await this.bindSubject(binding, footprint);
    await binding.data.expected?.shareValues(client);
    return client;
  }

  /** Like `prepareBinding`, but the process may lack the case's expected values. */
  async bindSubject(binding: Binding, footprint: Footprint, { runsOnce = true } = {}): Promise<HarnessClient> {
    const { data, artifact } = binding;
    const isPython = artifact.kind === "python";
    const client = await this.ensureClient(this.getHostLabel(binding), isPython);
    await this.uploadCase(client, data);
    const isWrapped = this.options.wrapper !== undefined;
    const layout = data.computeLayout(footprint, 0);
    if (!isWrapped) await this.reserveArena(layout.arena_bytes);

    const id = getBindingId(binding);
    const isBound = client.bindingIds.has(id);
    if (isPython && client.pythonCase !== data) {
      for (const otherId of client.pythonBindingIds) client.invalidatedBindingIds.add(otherId);
      client.pythonCase = data;
    }
    if (isBound && !client.invalidatedBindingIds.has(id)) return client;
    const setup: HarnessRequest[] = [
      isWrapped ? { command: "isolate_tensors", case: data.benchmarkCase.name } : layout.request,
      data.createResetRequest(0, { resetState: true }),
      ...(isBound ? [] : [createBindRequest(binding)]),
    ];
    // A Python function may autotune in its setup or first call, and recording would perturb those timings.
    const pausesRecording = this.isTracing && isPython;
    if (pausesRecording) await client.sendRequest({ command: "set_recording", enabled: false }, SETUP_TIMEOUT_S);
    try {
      await client.sendRequests(setup, SETUP_TIMEOUT_S);
      await client.sendRequests(
        runsOnce ? [createDirectRequest(binding, 1), { command: "run_batch" }] : [],
        isPython ? SETUP_TIMEOUT_S : 0,
      );
    } finally {
      if (pausesRecording) await this.resumeRecording(client);
    }
    client.bindingIds.add(id);
    client.invalidatedBindingIds.delete(id);
    if (!isPython) return client;
    if (!isBound) for (const otherId of client.pythonBindingIds) client.invalidatedBindingIds.add(otherId);
    if (runsOnce) client.pythonBindingIds.add(id);
    return client;
  }

  /** A crashed process fails this request too, and that Fault must not replace the original one. */
  private async resumeRecording(client: HarnessClient): Promise<void> {
    await client.sendRequest({ command: "set_recording", enabled: true }, SETUP_TIMEOUT_S).catch((error) => {
      if (!(error instanceof Fault)) throw error;
    });
  }

  /** Frees a case's tensors on the device. They are uploaded again on the case's next use. */
  async releaseCase({ benchmarkCase: { name } }: HarnessCase): Promise<void> {
    // Later processes map the first one's expected values.
    const clients = this.clients.toReversed().filter(({ uploadCounts }) => uploadCounts.has(name));
    for (const { uploadCounts } of clients) uploadCounts.set(name, 0);
    await this.sendCleanup(clients, { command: "release_case", case: name });
  }

  /** Frees the resources that the subject's setup allocated. */
  async unbindArm(binding: Binding): Promise<void> {
    const id = getBindingId(binding);
    const clients = this.clients.filter(({ bindingIds }) => bindingIds.delete(id));
    await this.sendCleanup(clients, { command: "unbind_arm", binding: id });
  }

  /** Prepares the processes for another plan, whose clock counts from `frozen_ms`. They keep the arena. */
  async resetProcesses(frozen_ms: number): Promise<void> {
    for (const [hostLabel, { channel }] of this.clientsByHost) {
      const client = new HarnessClient(channel, this.options.protocol.timeout_s);
      this.clientsByHost.set(hostLabel, client);
      await client.sendRequest({ command: "reset_harness", frozen_ms });
    }
  }

  /** Frees the arena if it is larger than `max_bytes`. */
  async trimArena(max_bytes: number): Promise<void> {
    if (this.arena.bytes <= max_bytes) return;
    this.arena = { bytes: 0, clientCount: 0 };
    await this.sendCleanup(this.clients.toReversed(), { command: "release_arena" });
  }

  /** Ends one process, which must not own the arena. The others keep their state. */
  protected async killProcess(hostLabel: string): Promise<void> {
    const client = this.clientsByHost.get(hostLabel);
    this.clientsByHost.delete(hostLabel);
    this.arena.clientCount = 0;
    await client?.channel.kill();
  }

  private removeClients(): HarnessClient[] {
    const { clients } = this;
    this.clientsByHost.clear();
    this.arena = { bytes: 0, clientCount: 0 };
    return clients;
  }

  private async killProcesses(): Promise<void> {
    await Promise.all(this.removeClients().map(({ channel }) => channel.kill()));
  }

  async restart(): Promise<void> {
    this.restartCount++;
    await this.killProcesses();
  }

  /** Stops the processes gracefully, so that a wrapping tool writes its report. */
  close(): Promise<ExitStatus[]> {
    return Promise.all(this.removeClients().map(({ channel }) => channel.close()));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.killProcesses();
  }
}
