/** A pool whose first process, which owns the arena, is always the trusted one, and alone receives a case's data. */
import type { Plan } from "../../format/schema/plan.ts";
import type { Binding, HarnessCase } from "../../harness/binding.ts";
import type { HarnessClient } from "../../harness/client.ts";
import { HarnessPool } from "../../harness/pool.ts";
import type { ProcessGroup } from "./process-group.ts";

export class ContainedPool extends HarnessPool {
  readonly processes: ProcessGroup;

  constructor(processes: ProcessGroup, { protocol }: Plan, frozen_ms: number) {
    super({
      connect: ({ host }) =>
        host ? processes.openSolutionChannel(host, frozen_ms) : processes.openTrustedChannel(frozen_ms),
      protocol,
      subjects: [],
      alwaysPython: true,
    });
    this.processes = processes;
  }

  override async restart(): Promise<void> {
    await super.restart();
    await this.getAnyClient();
  }

  override recoverFromFailedCapture(binding: Binding): Promise<void> {
    const { host } = binding.subject;
    return host ? this.killProcess(host) : super.recoverFromFailedCapture(binding);
  }

  protected override async uploadCase(client: HarnessClient, data: HarnessCase): Promise<void> {
    await super.uploadCase(await this.getAnyClient(), data);
    const { name } = data.benchmarkCase;
    if (client.uploadCounts.has(name)) return;
    await client.sendRequest(data.definition);
    client.uploadCounts.set(name, 0);
  }
}
