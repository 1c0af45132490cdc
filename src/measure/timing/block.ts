/** One block: a new placement, one measurement of each arm with a new executable graph, and a second one of the control. */
import { AFTER_TIMING_SET, RECHECK } from "../../format/constants.ts";
import { awaitResponses, type HarnessClient } from "../../harness/client.ts";
import { Fault } from "../../harness/errors.ts";
import type { HarnessPool } from "../../harness/pool.ts";
import type { HarnessRequest, HarnessResponse } from "../../harness/protocol/index.ts";
import type { ArmState } from "../arm-state.ts";
import { createLiveBatch } from "../live-batch.ts";
import type { CapturedBatch } from "../validation/graph.ts";
import { revalidateOutputs, runCheck, type Validation } from "../validation/output-check.ts";
import { listWarmUpRequests, recordActivity } from "./activity.ts";
import { createBurstStep, createTimeRequest, getArmFootprint, type SizedBatch } from "./batch.ts";
import { measureSustained } from "./sustained.ts";

export interface BlockPlan {
  batch: SizedBatch;
  /** The control first. */
  armStates: ArmState[];
  seed: number;
  warmup_ms: number;
  /** Validates each arm through the graph that was timed, immediately after its last measurement. */
  checkAfter: boolean;
  /** The first arm is measured once. Default: false. */
  omitsRecheck?: boolean;
}

export interface ArmMeasurement extends HarnessResponse<"time_samples"> {
  armState: ArmState;
  /** The arm's name, or RECHECK. */
  arm: string;
}

export interface MeasuredBlock {
  /** Equal for two blocks only if their tensors have the same offsets. */
  layoutKey: string;
  measurements: ArmMeasurement[];
}

interface SentWork {
  /** The process of the last measurement. */
  client: HarnessClient;
  /** Resolves when the last measurement has succeeded or failed. */
  settled: Promise<unknown>;
}

/** A block whose requests have been sent. */
export interface PendingBlock extends SentWork {
  /** An arm that faulted is stopped, and has no measurement. Null if the pool was restarted. */
  receiveResults(): Promise<MeasuredBlock | null>;
}

/** A fault while the arms' samples alternated or their graphs were relocated, which cannot be attributed to an arm. */
export class ScheduleFault extends Error {}

interface MeasurementResponses {
  capture: CapturedBatch | undefined;
  timing: HarnessResponse<"time_samples">;
  validation: Validation | undefined;
}

interface BlockRequests extends BlockPlan {
  pool: HarnessPool;
  /** `armStates`, then the control again. */
  order: ArmState[];
  layout: HarnessRequest<"set_layout">;
  /** Sent before the first sample. */
  warmUp: HarnessRequest[];
}

type SentBlock = SentWork & { responses: Promise<MeasurementResponses>[] };

/** Prepares each arm's process for the batch. Returns false if an arm faulted. */
export async function prepareArms(pool: HarnessPool, batch: SizedBatch, armStates: ArmState[]): Promise<boolean> {
  // Two passes: binding a Python function invalidates the earlier ones, and calling those again between two
  // measurements would change the layout.
  for (const armState of [...armStates, ...armStates]) {
    if (!(await armState.runStep(pool, () => pool.prepareBinding(armState.binding, batch)))) return false;
  }
  return true;
}

const isValidatedAfter = ({ checkAfter, omitsRecheck = false, order }: BlockRequests, index: number): boolean =>
  checkAfter && (index > 0 || omitsRecheck) && order[index]!.arm.role !== "reference";

/** Poison would serve nothing here: the first launch overwrites it before any is timed. */
const createStateReset = ({ binding }: ArmState) =>
  binding.data.createResetRequest(0, { resetState: true, poisonOutputs: false });

async function createArmBatch(client: HarnessClient, batch: SizedBatch, armState: ArmState, keep_previous = false) {
  const capture = await createLiveBatch(client, armState.binding, batch.captured, batch.getSize(armState).calls, {
    keep_previous,
    may_relocate: batch.relocation !== "forbidden",
  });
  if (capture?.is_relocated) batch.relocation = "used";
  return capture;
}

async function sendMeasurement(
  client: HarnessClient,
  block: BlockRequests,
  index: number,
  setsLayout: boolean,
): Promise<MeasurementResponses> {
  const { batch } = block;
  const armState = block.order[index]!;
  const preparation = awaitResponses([
    setsLayout && client.sendRequest(block.layout),
    createArmBatch(client, batch, armState),
    client.sendRequests([createStateReset(armState), ...(index === 0 ? block.warmUp : [])]),
  ]);
  const validateOutputs = () =>
    isValidatedAfter(block, index) ? runCheck(client, armState.binding, AFTER_TIMING_SET) : undefined;
  if (batch.isSustained) {
    const [, capture] = await preparation;
    return { capture, timing: await measureSustained(client, batch, armState), validation: await validateOutputs() };
  }
  const steps = Array.from({ length: batch.samples }, (_, sample) => createBurstStep(batch, armState, 0, sample === 0));
  const [[, capture], timing, validation] = await awaitResponses([
    preparation,
    client.sendRequest(createTimeRequest(batch, steps)),
    validateOutputs(),
  ]);
  return { capture, timing, validation };
}

/** Measurements in one process are pipelined, so that the GPU never waits for the collector. Any other waits for them. */
async function sendSequential(block: BlockRequests, previousWork?: SentWork): Promise<SentBlock> {
  const { pool, batch, order } = block;
  const responses: Promise<MeasurementResponses>[] = [];
  let previous = previousWork;
  for (const [index, armState] of order.entries()) {
    const client = await pool.prepareBinding(armState.binding, batch);
    const changesProcess = client !== previous?.client;
    if (changesProcess || batch.isSustained) await previous?.settled;
    // Setting the layout rewrites the guard bands, so that one arm's overrun is not attributed to the next.
    responses.push(sendMeasurement(client, block, index, index === 0 || changesProcess || block.checkAfter));
    previous = { client, settled: Promise.allSettled(responses) };
  }
  return { ...previous!, responses };
}

/** All arms are in one process. Their graphs are live together, and are first launched in the order of their capture. */
async function sendInterleaved(block: BlockRequests): Promise<SentBlock> {
  const { pool, batch, order, layout } = block;
  const client = await pool.prepareBinding(order[0]!.binding, batch);
  const steps = Array.from({ length: batch.samples }, (_, sample) =>
    order.map((armState, index) => createBurstStep(batch, armState, index, sample === 0)),
  ).flat();
  const shared = awaitResponses([
    client.sendRequest(layout),
    awaitResponses(order.map((armState, index) => createArmBatch(client, batch, armState, index > 0))),
    client.sendAfter([createStateReset(order[0]!), ...block.warmUp], createTimeRequest(batch, steps)),
  ]).catch((error) => {
    throw error instanceof Fault ? new ScheduleFault(error.message) : error;
  });
  const responses = order.map(async (armState, index) => {
    const validates = isValidatedAfter(block, index);
    const [[, captures, timing], , validation] = await awaitResponses([
      shared,
      validates && client.sendRequests([layout, { command: "select_batch", batch_index: index }]),
      validates ? runCheck(client, armState.binding, AFTER_TIMING_SET) : undefined,
    ]);
    const samples = timing.samples.filter((_, sample) => sample % order.length === index);
    return { capture: captures[index], timing: { ...timing, samples }, validation };
  });
  return { client, settled: Promise.allSettled(responses), responses };
}

async function receiveMeasurement(block: BlockRequests, sent: SentBlock, index: number): Promise<ArmMeasurement> {
  const { batch, order } = block;
  const armState = order[index]!;
  try {
    const { capture, timing, validation } = await sent.responses[index]!;
    if (capture) armState.recordCapture(getArmFootprint(batch, armState), capture);
    if (validation) {
      const { check } = await revalidateOutputs(
        "after timing",
        armState.binding,
        "after",
        AFTER_TIMING_SET,
        validation,
      );
      // Each look may be the last, so each validates. The record keeps the last one.
      armState.audit.checks = [...armState.audit.checks.filter(({ phase }) => phase !== "after"), check];
    }
    return { armState, arm: index === block.armStates.length ? RECHECK : armState.arm.name, ...timing };
  } catch (error) {
    throw error instanceof Fault && batch.relocation === "used" ? new ScheduleFault(error.message) : error;
  }
}

async function receiveBlock(block: BlockRequests, sent: SentBlock): Promise<MeasuredBlock | null> {
  const { pool, order } = block;
  const measurements: ArmMeasurement[] = [];
  const { restartCount } = pool;
  await sent.settled;
  recordActivity(pool);
  for (const [index, armState] of order.entries()) {
    await armState.runStep(pool, async () => measurements.push(await receiveMeasurement(block, sent, index)));
    if (pool.restartCount !== restartCount) return null;
  }
  return { layoutKey: JSON.stringify(block.layout), measurements };
}

/** Sends a prepared block, which runs after `previousBlock`. */
export async function sendBlock(
  pool: HarnessPool,
  plan: BlockPlan,
  previousBlock?: PendingBlock,
): Promise<PendingBlock> {
  const { batch, armStates, seed, warmup_ms } = plan;
  const block: BlockRequests = {
    ...plan,
    pool,
    order: plan.omitsRecheck ? armStates : [...armStates, armStates[0]!],
    layout: armStates[0]!.binding.data.computeLayout(batch, seed).request,
    warmUp: previousBlock ? [] : listWarmUpRequests(pool, warmup_ms),
  };
  const sent = await (batch.order === "interleaved" ? sendInterleaved(block) : sendSequential(block, previousBlock));
  return { ...sent, receiveResults: () => receiveBlock(block, sent) };
}

/** Prepares, sends and receives one block. */
export async function runBlock(pool: HarnessPool, plan: BlockPlan): Promise<MeasuredBlock | null> {
  if (!(await prepareArms(pool, plan.batch, plan.armStates))) return null;
  return (await sendBlock(pool, plan)).receiveResults();
}
