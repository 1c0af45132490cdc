/** The static barrier check of Triton kernels that `aba.tune` has compiled, before their first launch. */
import { LaunchChecker, type PtxFileLaunch } from "../build/captured-barriers.ts";

export interface BarrierParams {
  /** By candidate. */
  launches: Record<string, PtxFileLaunch>;
}

/** The reason for each candidate whose launch is divergent. */
export async function findDivergentBarriers({ launches }: BarrierParams): Promise<Record<string, string>> {
  const reasons: Record<string, string> = {};
  for (const [entry, launch] of Object.entries(launches)) {
    const { status, reason } = await new LaunchChecker([]).checkLaunch(launch);
    if (status === "divergent") reasons[entry] = `${launch.name}: ${reason}`;
  }
  return reasons;
}
