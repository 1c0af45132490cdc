/** An arm's peak device memory in one call. */
import type { Graph } from "../../format/schema/graphs.ts";
import type { Case, Subject, Tensor } from "../../format/schema/plan.ts";
import type { ArmResult } from "../../format/schema/results.ts";
import { getStorageBytes } from "../../numerics/tensors.ts";

/** Of the stream-ordered allocations, taking the nodes in their topological order. */
function computeGraphPeakBytes({ nodes }: Graph): number | null {
  let [live_bytes, peak_bytes] = [0, 0];
  for (const { type, bytes } of nodes) {
    if (type === "mem_alloc" && bytes === undefined) return null;
    if (type === "mem_alloc" || type === "mem_free") live_bytes += (type === "mem_alloc" ? 1 : -1) * (bytes ?? 0);
    peak_bytes = Math.max(peak_bytes, live_bytes);
  }
  return peak_bytes;
}

/** The names of the tensors that the graph points into. Null where its arguments are unknown. */
function listReferencedTensors({ nodes }: Graph): Set<string> | null {
  const workNodes = nodes.filter(({ type }) => !["mem_alloc", "mem_free", "empty"].includes(type));
  if (workNodes.some(({ args }) => args === "unknown")) return null;
  const parts = workNodes.flatMap(({ args }) => args).flatMap((argument) => argument.split(/[{}|:]/));
  return new Set(parts.map((part) => part.replace(/\+\d+(~\d+)?$/, "")));
}

function getOwnBytes(kind: Subject["kind"], { usage, pilot }: ArmResult, graph?: Graph): number | null {
  if (kind === "kernel") return 0;
  if (kind === "python") return usage?.allocated_bytes ?? null;
  const graph_bytes = graph ? computeGraphPeakBytes(graph) : null;
  return graph_bytes !== null && typeof pilot?.external_bytes === "number" ? pilot.external_bytes + graph_bytes : null;
}

/** The case's tensors that the arm uses, and its own memory. Null where that is not recorded. */
export function computePeakMemoryBytes(
  { tensors }: Case,
  kind: Subject["kind"],
  result: ArmResult,
  graph?: Graph,
): number | null {
  const own_bytes = getOwnBytes(kind, result, graph);
  if (own_bytes === null) return null;
  const referenced = graph && tensors.some(({ role }) => role === "scratch") ? listReferencedTensors(graph) : null;
  // A returned output is one of the arm's own allocations.
  const isUsed = ({ name, role }: Tensor) =>
    !result.own_buffers?.includes(name) && (role !== "scratch" || (referenced?.has(name) ?? true));
  return tensors.filter(isUsed).reduce((bytes, tensor) => bytes + getStorageBytes(tensor), own_bytes);
}
