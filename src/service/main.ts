/** The program behind the Python API. It serves one Python process, on a socket that is its standard input. */
import { Socket } from "node:net";
import { summariseMemoryRun } from "../measure/memory-run.ts";
import { createDisposableDirectory, exitOnSignal } from "../support/cleanup.ts";
import { type BarrierParams, findDivergentBarriers } from "./barriers.ts";
import { runCompare } from "./compare.ts";
import type { CompareParams } from "./compare-plan.ts";
import { serveCalls } from "./connection.ts";
import { ServiceContext } from "./context.ts";
import type { PackParams } from "./pack.ts";
import type { TuneParams } from "./tune.ts";

/** Modules that `compare` does not need are loaded on demand, since the first call waits for the start-up. */
const METHODS: Record<string, (params: never, context: ServiceContext) => Promise<unknown>> = {
  compare: (params: CompareParams, context) => runCompare(params, context),
  tune: async (params: TuneParams, context) => (await import("./tune.ts")).runTune(params, context),
  find_divergent_barriers: (params: BarrierParams) => findDivergentBarriers(params),
  pack: async (params: PackParams) => (await import("./pack.ts")).packMemoryRuns(params),
  render_html: async ({ run }: { run: string }) =>
    (await import("../report/fragment.ts")).renderFragment(summariseMemoryRun(JSON.parse(run))),
};

export async function runService(): Promise<never> {
  exitOnSignal();
  const { path } = createDisposableDirectory();
  let context: ServiceContext | undefined;
  await serveCalls(new Socket({ fd: 0, readable: true, writable: true }), async (method, params, sendRequest) => {
    context ??= new ServiceContext(sendRequest, path);
    try {
      return await METHODS[method]!(params as never, context);
    } catch (error) {
      context.discardDeviceSession();
      throw error;
    }
  });
  process.exit();
}
