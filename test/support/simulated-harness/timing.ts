/** The simulated `time_samples`. It takes as long as its samples, because replay compares them with the host clock. */
import type { HarnessRequest, HarnessResponse } from "../../../src/harness/protocol/index.ts";
import { hashCounter } from "../../../src/numerics/fixtures.ts";
import type { LiveBatch, SimulatedArm, Simulation } from "./model.ts";

export const TIMER_TICK_NS = 32;
export const IDLE_CLOCK_MHZ = 1980;
/** The distance of the host clock's bounds from a span, and the markers' own duration. */
const HOST_BOUND_NS = 500;
const MARKER_NS = 3000;
const DEFAULT_CALL_NS = 2000;
const POWER_MW = 700_000;

export interface TimingContext {
  simulation: Simulation;
  /** Draws the factor by which noise lengthens a sample. */
  drawNoiseFactor(): number;
  readClockNs(): number;
  /** Returns when the clock has passed `end_ns`. */
  waitUntil(end_ns: number): void;
}

export const getCallNs = (simulation: Simulation, { arm }: LiveBatch, isCold = false): number =>
  simulation.getCallNs?.(arm, isCold) ?? DEFAULT_CALL_NS;

export function timeSamples(
  { clock, is_cold, measure_power, steps }: HarnessRequest<"time_samples">,
  batches: LiveBatch[],
  { simulation, drawNoiseFactor, readClockNs, waitUntil }: TimingContext,
  identifyInputs: (arm: SimulatedArm) => string,
): HarnessResponse<"time_samples"> {
  const { tick_ns = TIMER_TICK_NS } = simulation;
  const start_ns = readClockNs();
  let now_ns = start_ns;
  const samples = steps.map(({ batch_index, gap_ns, primer_count, replay_count }) => {
    const batch = batches[batch_index]!;
    const unthrottled_ns = batch.callCount * getCallNs(simulation, batch, is_cold);
    const busy_ns = (primer_count + replay_count) * unthrottled_ns;
    const sm_clock_mhz = simulation.getClockMhz?.(batch.arm, busy_ns / (busy_ns + gap_ns)) ?? IDLE_CLOCK_MHZ;
    const batch_ns = (unthrottled_ns * IDLE_CLOCK_MHZ) / sm_clock_mhz;
    const extra_ns = simulation.getExtraSampleNs?.(batch.arm, identifyInputs(batch.arm)) ?? 0;
    const span_ns = tick_ns * Math.round((replay_count * batch_ns * drawNoiseFactor() + extra_ns) / tick_ns);
    const sample = { span_ns, start_ns: now_ns + gap_ns + Math.ceil(primer_count * batch_ns) };
    now_ns = sample.start_ns + span_ns + MARKER_NS;
    if (clock !== "event") return sample;
    // The host's polling makes the bounds differ between any two samples.
    const slack_ns = HOST_BOUND_NS + (hashCounter(now_ns % 2 ** 32, 1) % HOST_BOUND_NS);
    const bounds = { host_min_ns: Math.max(span_ns - slack_ns, 0), host_max_ns: span_ns + slack_ns };
    return { ...sample, ...bounds, marker_span_ns: span_ns + MARKER_NS, sm_clock_mhz };
  });
  waitUntil(now_ns);
  return { start_ns, end_ns: now_ns, samples, ...(measure_power && { power_mw: POWER_MW }) };
}
