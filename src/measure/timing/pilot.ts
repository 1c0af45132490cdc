/** The uncounted measurement from which a case's batches are sized. */
import type { Pilot } from "../../format/schema/results.ts";
import { type Binding, SINGLE_CALL_FOOTPRINT } from "../../harness/binding.ts";
import { awaitResponses } from "../../harness/client.ts";
import type { HarnessPool } from "../../harness/pool.ts";
import { createLiveBatch } from "../live-batch.ts";
import { SUBMISSION_NS } from "./batch.ts";

/** One call shorter than this is mostly the launch of its graph, so it is measured again in a batch. */
const MIN_SINGLE_CALL_NS = 100_000;
const BATCH_CALLS = 16;

/** Leaves the batch live. */
async function measureCallNs(pool: HarnessPool, binding: Binding, captured: boolean, calls: number): Promise<number> {
  const { data } = binding;
  const footprint = { calls, copies: 1 };
  const client = await pool.prepareBinding(binding, footprint);
  const steps = Array.from({ length: calls === 1 ? 1 : 3 }, (_, index) => ({
    batch_index: 0,
    gap_ns: captured ? SUBMISSION_NS : 0,
    primer_count: index === 0 ? 1 : 0,
    evict_bytes: 0,
    replay_count: 1,
  }));
  const [, , { samples }] = await awaitResponses([
    client.sendRequest(data.computeLayout(footprint, 2).request),
    createLiveBatch(client, binding, captured, calls),
    client.sendAfter([data.createResetRequest(0, { resetState: true })], {
      command: "time_samples",
      clock: "event",
      is_cold: false,
      measure_power: false,
      steps,
    }),
  ]);
  return Math.max(Math.round(Math.min(...samples.map(({ span_ns }) => span_ns)) / calls), 1);
}

/** A plain kernel is given only the case's tensors. Another subject's memory shows only in a graph's arguments. */
async function countExternalBytes(
  pool: HarnessPool,
  binding: Binding,
  captured: boolean,
): Promise<Pilot["external_bytes"]> {
  if (binding.artifact.kind === "kernel") return 0;
  if (!captured) return "unknown";
  const client = await pool.prepareBinding(binding, SINGLE_CALL_FOOTPRINT);
  return (await client.sendRequest({ command: "count_external_bytes" })).bytes;
}

export async function runPilot(pool: HarnessPool, binding: Binding, captured: boolean): Promise<Pilot> {
  const single_ns = await measureCallNs(pool, binding, captured, 1);
  const external_bytes = await countExternalBytes(pool, binding, captured);
  const call_ns =
    single_ns > MIN_SINGLE_CALL_NS ? single_ns : await measureCallNs(pool, binding, captured, BATCH_CALLS);
  return { call_ns, external_bytes };
}
