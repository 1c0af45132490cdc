import { type Binding, createCaptureRequest, createDirectRequest } from "../harness/binding.ts";
import type { HarnessClient } from "../harness/client.ts";
import type { HarnessRequest } from "../harness/protocol/index.ts";
import type { CapturedBatch } from "./validation/graph.ts";

/** Replaces the process's live batches, or adds to them. Resolves to the graph's description if `captured`. It can be pipelined. */
export async function createLiveBatch(
  client: HarnessClient,
  binding: Binding,
  captured: boolean,
  callCount: number,
  { keep_previous, may_relocate }: Pick<HarnessRequest<"capture_batch">, "keep_previous" | "may_relocate"> = {},
): Promise<CapturedBatch | undefined> {
  if (captured) return client.sendRequest({ ...createCaptureRequest(binding, callCount), keep_previous, may_relocate });
  await client.sendRequest({ ...createDirectRequest(binding, callCount), keep_previous });
  return undefined;
}
