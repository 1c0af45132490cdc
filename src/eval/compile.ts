/** Compiles solutions off the GPU, one for each core at a time. A solution's process then finds its extensions built. */
import { join } from "node:path";
import { computeCacheKey, resolveCachePath } from "../build/cache.ts";
import { createSingleFlight, runOnFreeCore } from "../build/jobs.ts";
import { Fault } from "../harness/errors.ts";
import type { Backend } from "./backend.ts";
import type { Outcome } from "./result.ts";
import type { StagedProblem, StagedSolution } from "./staging.ts";

type CompileBackend = Pick<Backend, "server" | "arch" | "projectRoot">;
export type CompileFailure = Outcome & { status: "failed" };

/** It includes the fork server's start. */
const COMPILE_TIMEOUT_S = 900;

const compileOnce = createSingleFlight<CompileFailure | undefined>();

/** Solutions often give their extensions the same name, so each source has a directory of its own. */
export function getExtensionVariables({ projectRoot, arch }: CompileBackend, { solution }: StagedSolution) {
  const archList = process.env.TORCH_CUDA_ARCH_LIST ?? arch.replace(/^sm_(\d+)(\d)/, "$1.$2");
  const directory = resolveCachePath(projectRoot, "extensions", computeCacheKey([solution.source, archList]));
  return { TORCH_EXTENSIONS_DIR: directory, TORCH_CUDA_ARCH_LIST: archList };
}

export async function compileSolution(
  backend: CompileBackend,
  { root }: StagedProblem,
  staged: StagedSolution,
  log: string,
): Promise<CompileFailure | undefined> {
  if (staged.solution.source === undefined) return undefined;
  const variables = getExtensionVariables(backend, staged);
  const runWorker = async (): Promise<CompileFailure | undefined> => {
    const worker = backend.server.forkWorker(log, { ...variables, CUDA_VISIBLE_DEVICES: "" });
    const args = { problem: staged.description, path: join(root, staged.path) };
    try {
      const reason = await worker.callFunction("._eval.solution_process:compile_solution", args, COMPILE_TIMEOUT_S);
      return reason ? { status: "failed", cause: "build", reason: String(reason) } : undefined;
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      return { status: "failed", cause: "build", reason: `while it was compiled, ${error.message}` };
    } finally {
      await worker.channel.kill();
    }
  };
  return compileOnce(variables.TORCH_EXTENSIONS_DIR, () => runOnFreeCore(runWorker));
}
