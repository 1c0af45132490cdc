/** The entry point of a worker thread that packs one run, so that other GPUs' measurements are not kept waiting. */
import { parentPort, workerData } from "node:worker_threads";
import { packRuns } from "../pack/pack.ts";
import { UserError } from "../support/errors.ts";

try {
  packRuns([workerData.run], { out: workerData.packet });
  parentPort!.postMessage(null);
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  parentPort!.postMessage(error.message);
}
