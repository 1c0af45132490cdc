/** The graph and the trace of a simulated subject, which launches one kernel in each call. */
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { HarnessResponse } from "../../../src/harness/protocol/index.ts";
import type { Defect, LiveBatch, SimulatedArm } from "./model.ts";

type Capture = HarnessResponse<"capture_batch">;

export const KERNEL_FUNCTION = { name: "_Z9simulatedv", registers: 16, shared_bytes: 0, local_bytes: 0 };
export const CUBIN_CONTENT = "simulated cubin";

function createKernelNode({ subject, params }: SimulatedArm): Capture["call_graphs"][number]["nodes"][number] {
  const launch = subject.kind === "kernel" ? subject : undefined;
  return {
    type: "kernel",
    function: 0,
    grid: launch?.grid ?? [1, 1, 1],
    block: launch?.block ?? [Number(params.threads ?? 32), 1, 1],
    cluster: launch?.cluster ?? [1, 1, 1],
    shared_bytes: launch?.shared_bytes ?? 0,
    attributes: launch?.cooperative ? { cooperative: 1 } : {},
    args: !launch
      ? "unknown"
      : launch.args.map((argument) =>
          "hex" in argument
            ? `=0x${Buffer.from(argument.hex, "hex").reverse().toString("hex")}`
            : `${argument.tensor}+${argument.offset_bytes}`,
        ),
  };
}

export function describeGraph({ arm, callCount }: LiveBatch, defect?: Defect): Capture {
  const nodes = defect?.kind === "empty-graph" ? [] : [createKernelNode(arm)];
  const kind = defect?.kind === "overlapping-calls" ? "programmatic" : "full";
  const links = nodes.map(() => ({ from: -1, to: 0, kind }) as const);
  return {
    functions: nodes.map(() => ({ ...KERNEL_FUNCTION, max_threads: 1024 })),
    call_graphs: [[], links].slice(0, callCount).map((edges) => ({ nodes, edges })),
    call_graph_indices: Array.from({ length: callCount }, (_, call) => Math.min(call, 1)),
    node_count: nodes.length * callCount,
    edge_count: links.length * (callCount - 1),
  };
}

export function traceBatch(
  { callCount, captured }: LiveBatch,
  call_ns: number,
  cubinDirectory: string,
): HarnessResponse<"trace_batch"> {
  const cubin_path = join(cubinDirectory, "0.cubin");
  writeFileSync(cubin_path, CUBIN_CONTENT);
  return {
    functions: [{ name: KERNEL_FUNCTION.name, cubin_path }],
    kernels: Array.from({ length: callCount }, (_, call) => ({
      node_index: captured ? call : null,
      function_index: 0,
      duration_ns: Math.round(0.9 * call_ns),
    })),
    late_count: 0,
  };
}
