/** What the service keeps between calls, so that a call repeats no start-up work. It keeps no results. */

import { rmSync } from "node:fs";
import { join } from "node:path";
import type { BuiltExperiment } from "../build/built.ts";
import type { Channel } from "../harness/channel.ts";
import { rethrowAsHarnessError } from "../harness/errors.ts";
import { HarnessPool } from "../harness/pool.ts";
import { collectExperiment, createDeviceSession, type DeviceSession, type Tracing } from "../measure/experiment.ts";
import { freezePlanInMemory } from "../measure/memory-run.ts";
import { createSilentProgress } from "../measure/progress.ts";
import { recordActivity } from "../measure/timing/activity.ts";
import { findProjectRoot } from "../support/git.ts";
import { describeMachine } from "../support/run-directory.ts";
import type { SendRequest } from "./connection.ts";

/** A larger arena is returned to the device after each call. */
const MAX_RETAINED_ARENA_BYTES = 2 ** 30;

export interface CollectionOptions {
  /** The Python call, as environment.json records it. */
  command: string[];
  tracing: Tracing;
}

export class ServiceContext {
  private readonly sendRequest: SendRequest;
  private readonly temporaryDirectory: string;
  private readonly machine = describeMachine();
  private readonly rootsByDirectory = new Map<string, string>();
  private session?: DeviceSession;
  private frozen_ms = 0;
  /** False once CUPTI has refused, as it does while another subscriber holds it. */
  private canTrace = true;

  constructor(sendRequest: SendRequest, temporaryDirectory: string) {
    this.sendRequest = sendRequest;
    this.temporaryDirectory = temporaryDirectory;
  }

  getProjectRoot(directory: string): string {
    return this.rootsByDirectory.getOrInsertComputed(directory, findProjectRoot);
  }

  /** The user's process can be neither replaced nor timed out, so a restart only discards the harness's state. */
  private openChannel(): Channel {
    const resetHarness = async () =>
      void (await this.sendRequest({ command: "reset_harness", frozen_ms: this.frozen_ms }));
    // Requests are answered in order, so this sets the clock before any other.
    void resetHarness();
    return {
      sendRequest: this.sendRequest,
      kill: resetHarness,
      close: () => resetHarness().then(() => ({ finished: true, exitCode: 0 })),
    };
  }

  /** Runs `task` on the harness in the calling Python thread, whose clock then counts from `frozen_ms`. */
  async withDeviceSession<T>(frozen_ms: number, task: (session: DeviceSession) => Promise<T>): Promise<T> {
    const connect = () => this.openChannel();
    this.session ??= createDeviceSession(new HarnessPool({ connect, protocol: { timeout_s: 0 }, subjects: [] }));
    const { session } = this;
    this.frozen_ms = frozen_ms;
    await session.pool.resetProcesses(frozen_ms);
    // This replaces the fixed warm-ups: it takes as long as the clock needs to reach that of the previous call.
    await session.power.waitForIdleClock().catch(rethrowAsHarnessError);
    recordActivity(session.pool);
    const result = await task(session);
    await session.pool.trimArena(MAX_RETAINED_ARENA_BYTES);
    return result;
  }

  /** A method that failed may have left the pool in any state, and Python then frees the arena. */
  discardDeviceSession(): void {
    this.session = undefined;
  }

  /** Freezes the plan and collects it. */
  async collectInMemory(built: BuiltExperiment, { command, tracing: requested }: CollectionOptions) {
    const { journal, frozen_ms, finishMemoryRun } = freezePlanInMemory(built, {
      command,
      git: null,
      ...structuredClone(this.machine),
    });
    const warnings = new Set<string>();
    const progress = createSilentProgress((message) => warnings.add(message));
    const tracing = requested === "always" && !this.canTrace ? "direct-calls" : requested;
    // Whatever needs a file creates this directory.
    const directory = join(this.temporaryDirectory, "call");
    try {
      await this.withDeviceSession(frozen_ms, (connect) =>
        collectExperiment({
          ...{ built, journal, connect, progress, tracing },
          ...{ temporaryDirectory: directory, profileDirectory: directory },
        }),
      );
    } finally {
      // After the reply has been sent, and before the next call is read.
      setImmediate(() => rmSync(directory, { recursive: true, force: true }));
    }
    if (tracing === "always") this.canTrace = "version" in this.session!.pool.cupti;
    return { run: finishMemoryRun(), warnings: [...warnings] };
  }
}
