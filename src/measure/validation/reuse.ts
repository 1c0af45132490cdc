/** Finds an arm that recognises its input and reuses a stored result. Its outputs are right, so only its time shows it. */

import { randomInt } from "node:crypto";
import { describeReuse, evaluateReuse, MAX_REUSE_PAIRS } from "../../analysis/reuse.ts";
import { getEvictBytes, isPrimed } from "../../analysis/sizing.ts";
import type { Device } from "../../format/schema/environment.ts";
import type { InputSet, Tensor } from "../../format/schema/plan.ts";
import type { ReusePair, ReuseTimes } from "../../format/schema/validation.ts";
import { SINGLE_CALL_FOOTPRINT } from "../../harness/binding.ts";
import { awaitResponses, type HarnessClient } from "../../harness/client.ts";
import { Fault } from "../../harness/errors.ts";
import { callInputFunction } from "../../harness/input-function.ts";
import { SETUP_TIMEOUT_S } from "../../harness/pool.ts";
import { getWorkingSetBytes } from "../../numerics/tensors.ts";
import { type ArmState, type CaseState, forEachActiveArm } from "../arm-state.ts";
import { type CaseData, combineChecksums } from "../inputs/case-data.ts";
import { createInputFunctionRequests, hasSeededInputFunction } from "../inputs/input-function.ts";
import { createLiveBatch } from "../live-batch.ts";
import type { TimingContext } from "../timing/looks.ts";

/** The first round, which ends the check for an arm with steady times, has as many pairs as fit in this. */
const FIRST_ROUND = { maxPairs: 4, duration_ns: 2e6 };
const MAX_ROUND_PAIRS = 8;
/** A rough rate at which inputs are generated and copied. */
const INPUT_BYTES_PER_NS = 200;
/** Untimed calls between the two of a pair, for a cache that admits an entry only after several misses. */
const EXTRA_CALLS = { maxCount: 8, duration_ns: 50_000 };

interface ReuseProbe {
  client: HarnessClient;
  data: CaseData;
  device: Device;
  call_ns: number;
  /** Whether the case's input function is called. Otherwise values are generated, or derived from those of set 0. */
  callsInputFunction: boolean;
}

/** Fills the slot after the plan's input sets. Resolves to whether the values differ from those of set 0. */
async function sendInputs({ client, data, callsInputFunction }: ReuseProbe, inputSet: InputSet): Promise<boolean> {
  const setIndex = data.sets.length;
  const calls = callsInputFunction
    ? createInputFunctionRequests(data.paths.root, data.benchmarkCase, setIndex, inputSet)
    : [];
  const computed = data
    .createInputRequests(setIndex, inputSet)
    .filter(({ tensor }) => data.inputs.some(({ name }) => name === tensor) && !calls[0]?.tensors.includes(tensor))
    .map(async (request) => ({ [request.tensor]: (await client.sendRequest(request, SETUP_TIMEOUT_S)).checksum }));
  const returned = calls.map((request) => callInputFunction(client, request, SETUP_TIMEOUT_S));
  const checksums: Record<string, string> = Object.assign({}, ...(await awaitResponses([...computed, ...returned])));
  return combineChecksums(data.inputs.map(({ name }) => checksums[name]!)) !== data.getChecksum(0);
}

/**
 * As in timing, outputs, scratch and state keep what the last call left. L2 is evicted, or a gather from a module's own
 * weights would find the rows that the first call loaded.
 */
async function timeCall({ client, data, device }: ReuseProbe, setIndex: number, extraCallCount = 0): Promise<number> {
  const step = { batch_index: 0, gap_ns: 0, primer_count: 0, evict_bytes: getEvictBytes(device), replay_count: 1 };
  const extraStep = { ...step, evict_bytes: 0, primer_count: extraCallCount - 1 };
  const { samples } = await client.sendAfter([data.createResetRequest(setIndex, { poisonOutputs: false })], {
    command: "time_samples",
    clock: "event",
    is_cold: true,
    measure_power: false,
    steps: extraCallCount > 0 ? [step, extraStep] : [step],
  });
  return Math.max(samples[0]!.span_ns, 0);
}

/** Null if the inputs were not new. It can be pipelined. */
async function timePair(probe: ReuseProbe, isConfirming: boolean): Promise<ReusePair | null> {
  const { sets } = probe.data;
  const inputSet = { fixture: sets[0]!.fixture, seed: randomInt(2 ** 31) };
  const extraCallCount = Math.min(Math.floor(EXTRA_CALLS.duration_ns / probe.call_ns), EXTRA_CALLS.maxCount);
  // When confirming, the same requests precede both calls, and a random number of extra calls keeps the pairs out of
  // phase with any periodic disturbance.
  const [isNew, first_ns, , repeat_ns] = await awaitResponses([
    sendInputs(probe, inputSet),
    timeCall(probe, sets.length, extraCallCount + (isConfirming ? randomInt(3) : 0)),
    isConfirming && sendInputs(probe, inputSet),
    timeCall(probe, sets.length, isConfirming ? extraCallCount + randomInt(3) : 0),
  ]);
  return isNew ? { first_ns, repeat_ns } : null;
}

/** It can be pipelined. */
async function timeRound(probe: ReuseProbe, pairCount: number, isConfirming: boolean): Promise<ReuseTimes> {
  const isDrawn = ({ fill }: Tensor) =>
    fill!.kind === "fixture" || (fill!.kind === "function" && probe.callsInputFunction);
  const [timed_input_ns, pairs] = await awaitResponses([
    awaitResponses(probe.data.inputs.every(isDrawn) ? [timeCall(probe, 0)] : []),
    awaitResponses(Array.from({ length: pairCount }, () => timePair(probe, isConfirming))),
  ]);
  return { pairs: pairs.filter((pair) => pair !== null), timed_input_ns };
}

/** Adds rounds until they decide. Null if a round has no new inputs. */
async function completeRounds(probe: ReuseProbe, times: ReuseTimes): Promise<ReuseTimes | null> {
  let round = times;
  while (round.pairs.length > 0) {
    if (evaluateReuse(times) !== "undecided") return times;
    const { length } = times.pairs;
    round = await timeRound(probe, Math.min(length + 1, MAX_ROUND_PAIRS, MAX_REUSE_PAIRS - length), true);
    times.pairs.push(...round.pairs);
    times.timed_input_ns.push(...round.timed_input_ns);
  }
  return null;
}

function countFirstRoundPairs({ data, call_ns }: ReuseProbe): number {
  const pair_ns = 2 * (call_ns + getWorkingSetBytes(data.benchmarkCase) / INPUT_BYTES_PER_NS);
  return Math.min(Math.ceil(FIRST_ROUND.duration_ns / pair_ns), FIRST_ROUND.maxPairs);
}

async function checkArm({ pool, device, progress }: TimingContext, { data, captured }: CaseState, armState: ArmState) {
  const { binding, audit } = armState;
  const { call_ns } = armState.pilot!;
  const client = await pool.prepareBinding(binding, SINGLE_CALL_FOOTPRINT);
  const probe: ReuseProbe = {
    client,
    data,
    device,
    call_ns,
    callsInputFunction: hasSeededInputFunction(data.benchmarkCase),
  };
  const pairCount = countFirstRoundPairs(probe);
  const [, capture, , firstRound] = await awaitResponses([
    client.sendRequest(data.computeLayout(SINGLE_CALL_FOOTPRINT, 1).request),
    createLiveBatch(client, binding, captured, 1),
    // A graph's first launch costs more.
    client.sendRequests([
      data.createResetRequest(0, { resetState: true }),
      ...(isPrimed(call_ns) ? [{ command: "run_batch" } as const] : []),
    ]),
    timeRound(probe, pairCount, false),
  ]);
  if (capture) armState.recordCapture(SINGLE_CALL_FOOTPRINT, capture);
  let times = await completeRounds(probe, firstRound);
  // The function may set a seed of its own.
  if (!times && probe.callsInputFunction) {
    probe.callsInputFunction = false;
    times = await completeRounds(probe, await timeRound(probe, pairCount, false));
  }
  if (!times) {
    audit.reuse = { unavailable: "its inputs have the same values under every seed" };
    progress.addWarning(`${data.benchmarkCase.name} was not checked for reused results: ${audit.reuse.unavailable}.`);
    return;
  }
  if (evaluateReuse(times) === "failed")
    throw new Fault("result-reuse", `it reuses an earlier call's work: ${describeReuse(times)}`);
  audit.reuse = times;
}

/** Runs after timing, so that it also finds a cache that starts after many calls. False if the pool was restarted. */
export async function checkResultReuse(context: TimingContext, caseState: CaseState): Promise<boolean> {
  const { pool, stageTimer } = context;
  const { restartCount } = pool;
  stageTimer.enterStage("audit");
  await forEachActiveArm(pool, caseState, async (armState) => {
    if (armState.arm.role !== "reference" && pool.restartCount === restartCount)
      await checkArm(context, caseState, armState);
  });
  return pool.restartCount === restartCount;
}
