/** The first pass over a case, with CUPTI attached: whether each arm can be captured, and which kernels it runs. */
import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../format/digest.ts";
import type { Graph } from "../../format/schema/graphs.ts";
import type { Trace } from "../../format/schema/validation.ts";
import { createCaptureRequest, createDirectRequest } from "../../harness/binding.ts";
import type { HarnessClient } from "../../harness/client.ts";
import { Fault } from "../../harness/errors.ts";
import type { HarnessPool } from "../../harness/pool.ts";
import type { HarnessResponse } from "../../harness/protocol/index.ts";
import { type ArmState, type CaseState, forEachActiveArm } from "../arm-state.ts";
import { listWarmUpRequests, recordActivity } from "../timing/activity.ts";
import { checkCapturedBarriers } from "./barriers.ts";
import { foldGraph } from "./graph.ts";

/** Two calls also show the edges between calls. */
const FOOTPRINT = { calls: 2, copies: 1 };
/** Replay compares traced durations with the timings, so the clocks are raised first if the GPU was idle. */
const WARMUP_MS = 50;

/** A process writes each cubin once, so it has one directory, and each file is hashed once. */
interface CubinStore {
  directory: string;
  digestsByPath: Map<string, string>;
}
const cubinStores = new WeakMap<HarnessClient, CubinStore>();

type Unavailable = { unavailable: string };

/** A declined tracing request makes only the trace unavailable. Any other error is rethrown. */
function catchDeclined(error: unknown): Unavailable {
  if (!(error instanceof Fault && error.kind === "declined")) throw error;
  return { unavailable: error.message };
}

function createOutsideGraphFault(launchCount: number, condition: string): Fault {
  const launches = launchCount === 1 ? "one launch" : `${launchCount} launches`;
  return new Fault(
    "outside-graph",
    `${launches} ran ${condition}, where it is not timed. Use the call's stream, or fork from it and join it again with events`,
  );
}

const getCubinDigest = ({ digestsByPath }: CubinStore, path: string | undefined): string =>
  path ? digestsByPath.getOrInsertComputed(path, () => sha256(readFileSync(path))) : "unknown";

/** One entry for each kernel of a call, with its minimum duration over the calls. */
function foldCalls(
  { functions, kernels }: HarnessResponse<"trace_batch">,
  graph: Graph | undefined,
  cubinStore: CubinStore,
): Trace | Unavailable {
  const { calls } = FOOTPRINT;
  const countPerCall = graph?.nodes.length ?? kernels.length / calls;
  const entries = new Map<number, Trace["kernels"][number]>();
  for (const [index, { node_index, function_index, duration_ns }] of kernels.entries()) {
    if (graph && node_index === null) return { unavailable: "CUPTI did not map every kernel to a node of the graph" };
    const indexInCall = (graph ? node_index! : index) % countPerCall;
    const { name, cubin_path } = functions[function_index]!;
    const entry = entries.getOrInsert(indexInCall, {
      node: graph ? indexInCall : null,
      name,
      cubin_sha256: getCubinDigest(cubinStore, cubin_path),
      runs: 0,
      duration_ns,
    });
    if (entry.name !== name) throw new Fault("uneven-calls", `one call ran ${entry.name} where the next ran ${name}`);
    entry.runs++;
    entry.duration_ns = Math.min(entry.duration_ns, duration_ns);
  }
  const folded = [...entries.values()];
  const uneven = folded.find(({ runs }) => runs !== calls);
  if (uneven) throw new Fault("uneven-calls", `${uneven.name} ran in ${uneven.runs} of ${calls} calls`);
  if (graph && folded.length !== graph.nodes.filter(({ type }) => type === "kernel").length) {
    return { unavailable: "CUPTI did not record every kernel of the graph" };
  }
  return { outside_graph_count: 0, calls, kernels: graph ? folded.sort((a, b) => a.node! - b.node!) : folded };
}

async function traceLiveBatch(
  pool: HarnessPool,
  client: HarnessClient,
  armState: ArmState,
  graph?: Graph,
): Promise<void> {
  const { data } = armState.binding;
  const cubinStore = cubinStores.getOrInsertComputed(client, () => ({
    directory: mkdtempSync(join(data.directory, "..", "cubins-")),
    digestsByPath: new Map(),
  }));
  try {
    // The untimed run uploads the graph, and loads any module that is loaded lazily.
    const reset = data.createResetRequest(0, { resetState: true });
    const response = await client.sendAfter(
      [reset, { command: "run_batch" }, ...listWarmUpRequests(pool, WARMUP_MS), reset],
      {
        command: "trace_batch",
        cubin_directory: cubinStore.directory,
      },
    );
    recordActivity(pool);
    if (response.late_count > 0) {
      throw createOutsideGraphFault(response.late_count, graph ? "outside the graph" : "after the stream's last event");
    }
    armState.trace = foldCalls(response, graph, cubinStore);
    armState.tracedGraph = graph;
  } catch (error) {
    armState.trace = catchDeclined(error);
  }
}

async function prepareTensors(pool: HarnessPool, { binding }: ArmState): Promise<HarnessClient> {
  const { data } = binding;
  const client = await pool.prepareBinding(binding, FOOTPRINT);
  await client.sendRequests([
    data.computeLayout(FOOTPRINT, 0).request,
    data.createResetRequest(0, { resetState: true }),
  ]);
  return client;
}

/** Ends one window of CUPTI's records and begins the next. */
const countOutsideWork = (client: HarnessClient) =>
  client.sendRequest({ command: "count_outside_work" }).catch(catchDeclined);

interface TracedCapture {
  graph: Graph;
  /** The reason that work outside the graph may have gone undetected during the capture. */
  unmonitored?: Unavailable;
}

/** Null if the arm cannot be captured. */
async function captureArm(
  pool: HarnessPool,
  client: HarnessClient,
  { binding }: ArmState,
): Promise<TracedCapture | null> {
  const request = createCaptureRequest(binding, FOOTPRINT.calls);
  try {
    if (!pool.isTracing) return { graph: foldGraph(await client.sendRequest(request)) };
    // Records lost before the capture are irrelevant, and reported once. A second failure leaves old records buffered.
    let before = await countOutsideWork(client);
    if ("unavailable" in before) before = await countOutsideWork(client);
    const capture = await client.sendRequest(request);
    const outside = "unavailable" in before ? before : await countOutsideWork(client);
    if ("unavailable" in outside) return { graph: foldGraph(capture), unmonitored: outside };
    const countPerCall = Math.ceil(outside.count / FOOTPRINT.calls);
    if (countPerCall > 0) throw createOutsideGraphFault(countPerCall, "during capture and is not in the graph");
    return { graph: foldGraph(capture) };
  } catch (error) {
    if (!(error instanceof Fault && error.kind === "capture")) throw error;
    await pool.recoverFromFailedCapture(binding);
    return null;
  }
}

export async function traceCase(pool: HarnessPool, caseState: CaseState): Promise<void> {
  await caseState.data.generateInputs(0);
  await forEachActiveArm(pool, caseState, async (armState) => {
    const client = await prepareTensors(pool, armState);
    const capture = await captureArm(pool, client, armState);
    if (capture) await checkCapturedBarriers(pool, client, armState, capture.graph);
    if (!capture) caseState.captured = false;
    else if (pool.isTracing) await traceLiveBatch(pool, client, armState, capture.graph);
    // The traced replay can detect a fault, but cannot prove that the capture had none.
    if (capture?.unmonitored) armState.trace = capture.unmonitored;
    if ("unavailable" in pool.cupti) armState.trace = pool.cupti;
  });
  if (!caseState.captured) await traceDirectCalls(pool, caseState);
}

export async function traceDirectCalls(pool: HarnessPool, caseState: CaseState): Promise<void> {
  if (!pool.isTracing) return;
  await forEachActiveArm(pool, caseState, async (armState) => {
    const client = await prepareTensors(pool, armState);
    await client.sendRequest(createDirectRequest(armState.binding, FOOTPRINT.calls));
    await traceLiveBatch(pool, client, armState);
  });
}
