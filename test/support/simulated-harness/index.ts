/** A harness that implements the protocol on the CPU. Its times come from a test's model, and are no measurements. */
import assert from "node:assert/strict";
import type { SanitizerTool } from "../../../src/format/schema/sanitizers.ts";
import { findViolations } from "../../../src/format/schema-validator.ts";
import type { Channel, Connect, ProcessOptions } from "../../../src/harness/channel.ts";
import { COMMANDS, type CommandName, type HarnessRequest } from "../../../src/harness/protocol/index.ts";
import type { ArmState } from "../../../src/measure/arm-state.ts";
import { hashCounter } from "../../../src/numerics/fixtures.ts";
import type { Exchange, Simulation } from "./model.ts";
import { SimulatedProcess } from "./process.ts";

export type { Defect, Exchange, SimulatedArm, Simulation } from "./model.ts";

/** Serialises the request as the real channel does, and validates the result. */
function transmitRequest(request: HarnessRequest): HarnessRequest {
  const { command, ...fields } = JSON.parse(JSON.stringify(request));
  const schema: object = COMMANDS[request.command].request;
  assert.deepEqual(findViolations(schema, fields), [], `the ${command} request violates its schema`);
  return { command, ...fields };
}

export function createSimulatedHarness(simulation: Simulation = {}) {
  const { noise = 0, seed = 1 } = simulation;
  const exchanges: Exchange[] = [];
  const processes: SimulatedProcess[] = [];
  const captureCounts = new Map<string, number>();
  let drawCount = 0;
  const drawNoiseFactor = () => 1 + (noise * hashCounter(drawCount++, seed)) / 2 ** 32;

  function openChannel(frozen_ms: number, options: ProcessOptions): Channel {
    simulation.observeProcess?.(options);
    const readClockNs = () => Math.floor((performance.timeOrigin - frozen_ms + performance.now()) * 1e6);
    const waitUntil = (end_ns: number) => {
      const sleep_ms = Math.floor((end_ns - readClockNs()) / 1e6);
      if (sleep_ms > 0) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, sleep_ms);
      while (readClockNs() <= end_ns);
    };
    const simulated = new SimulatedProcess({ simulation, captureCounts, drawNoiseFactor, readClockNs, waitUntil });
    processes.push(simulated);
    return {
      async sendRequest(request) {
        assert.ok(!simulated.hasExited, `${request.command} was sent to a process that has exited`);
        const exchange = { request: transmitRequest(request), batch: simulated.batch, wrapper: options.wrapper };
        exchanges.push(exchange);
        if (request.command === "reset_harness") frozen_ms = request.frozen_ms;
        const response =
          simulated.fatalError ?? simulation.interceptRequest?.(exchange) ?? simulated.executeRequest(exchange.request);
        const { error, message } = Object(response);
        if (error === "crash" || error === "hang") simulated.fatalError = { error, message };
        await simulation.observeRequest?.(exchange);
        return JSON.parse(JSON.stringify(response ?? {}));
      },
      async close() {
        simulated.hasExited = true;
        return { finished: !simulated.fatalError, exitCode: simulated.fatalError ? 1 : 0 };
      },
      async kill() {
        simulated.hasExited = true;
      },
    };
  }

  /** Replaces the collector's `sanitizeArms`, since compute-sanitizer is no part of the protocol. */
  async function sanitizeArms(_: unknown, armStates: ArmState[], tools: readonly SanitizerTool[] = []): Promise<void> {
    for (const armState of armStates) {
      const { data, plannedArm } = armState.binding;
      const hasRace = simulation.hasRace?.(plannedArm.options ?? {}) ?? false;
      armState.sanitizers = tools.map((tool) => ({
        ...{ case: data.benchmarkCase.name, arm: armState.arm.name, tool, warnings: 0, exit_code: 0 },
        ...(hasRace && tool === "racecheck" ? { status: "failed", errors: 1 } : { status: "passed", errors: 0 }),
        proof: { calls: 2, validated: true, finished: true },
      }));
      if (hasRace) armState.stop("sanitizer", "racecheck: a race between a read and a write");
    }
  }

  return {
    exchanges,
    processes,
    sanitizeArms,
    /** Its processes' clock counts from `frozen_ms`. */
    createConnector:
      (frozen_ms: number): Connect =>
      (options) =>
        openChannel(frozen_ms, options),
    getRequests: <Name extends CommandName>(command: Name) =>
      exchanges
        .map(({ request }) => request)
        .filter((request): request is Extract<HarnessRequest, { command: Name }> => request.command === command),
  };
}
