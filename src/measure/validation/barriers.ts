/** The static barrier check of an arm whose launches are known only from its capture. */
import { findPtxPath } from "../../build/barriers.ts";
import { checkGraphBarriers, LaunchChecker } from "../../build/captured-barriers.ts";
import { isPrebuilt } from "../../experiment/subject.ts";
import type { Builds } from "../../format/schema/builds.ts";
import type { Graph } from "../../format/schema/graphs.ts";
import { getBindingId } from "../../harness/binding.ts";
import type { HarnessClient } from "../../harness/client.ts";
import { Fault } from "../../harness/errors.ts";
import type { HarnessPool } from "../../harness/pool.ts";
import type { ArmBinding, ArmState, CaseState } from "../arm-state.ts";

async function listTritonPtxFiles(client: HarnessClient, binding: ArmBinding): Promise<Map<string, string>> {
  try {
    const { paths } = await client.sendRequest({ command: "list_ptx_files", binding: getBindingId(binding) });
    return new Map(Object.entries(paths));
  } catch (error) {
    if (error instanceof Fault && !error.requiresRestart) return new Map();
    throw error;
  }
}

/** Throws a Fault if a launch of `graph` is divergent. It checks an arm once, and the build has checked a plain kernel. */
export async function checkCapturedBarriers(
  pool: HarnessPool,
  client: HarnessClient,
  armState: ArmState,
  graph: Graph,
): Promise<void> {
  const { binding } = armState;
  const { subject, artifact, data } = binding;
  if (artifact.kind === "kernel" || armState.barriers) return;
  const projectPaths = [subject.path, ...subject.sources];
  if (artifact.kind === "python") {
    const paths = await listTritonPtxFiles(client, binding);
    armState.barriers = await checkGraphBarriers(graph, (name) => paths.get(name), new LaunchChecker(projectPaths));
  } else {
    const { compute_major, compute_minor } = pool.deviceProperties!;
    const compilation = { subject, root: data.paths.root, arch: `sm_${compute_major}${compute_minor}` };
    const path = isPrebuilt(subject) ? undefined : findPtxPath(artifact);
    armState.barriers = await checkGraphBarriers(graph, () => path, new LaunchChecker(projectPaths, compilation));
  }
  if (armState.barriers.status === "divergent") throw new Fault("barrier-divergence", armState.barriers.reason!);
}

/** A copy of `builds` with the case's outcomes, which replace those of an interrupted attempt. */
export function addBarrierChecks(builds: Builds, { data, armStates }: CaseState): Builds {
  const { name } = data.benchmarkCase;
  const checks = armStates.flatMap(({ arm, barriers }) => (barriers ? { arm: arm.name, case: name, ...barriers } : []));
  if (checks.length === 0) return builds;
  const earlier = (builds.barriers ?? []).filter(
    (check) => check.case !== name || !checks.some(({ arm }) => arm === check.arm),
  );
  return { ...builds, barriers: [...earlier, ...checks] };
}
