/** Runs the static barrier check on one launch of a plain kernel. Results are cached next to the cubin. */
import { readFileSync } from "node:fs";
import { basename, dirname, join, normalize } from "node:path";
import type { BarrierCheck } from "../format/schema/builds.ts";
import type { Launch, Subject, Tensor } from "../format/schema/plan.ts";
import { ANALYSIS_VERSION, analyseBarriers } from "../ptx/analyse.ts";
import type { Launch as PtxLaunch } from "../ptx/launch.ts";
import { type BarrierResult, formatLocation } from "../ptx/result.ts";
import { UserError } from "../support/errors.ts";
import { isFile } from "../support/files.ts";
import { writeAtomically } from "../support/run-directory.ts";
import { packArguments } from "./arguments.ts";
import type { Artifact, BuiltSubject } from "./built.ts";
import { computeCacheKey, readRecord } from "./cache.ts";
import { PTX_FILE } from "./compile.ts";
import { buildSubject, type SubjectOptions } from "./subject.ts";

export type BarrierOutcome = Omit<BarrierCheck, "arm" | "case">;

export interface KernelLaunch {
  subject: Subject;
  built: BuiltSubject;
  launch: Launch;
  tensors: Tensor[];
}

type KernelArtifact = Extract<Artifact, { kind: "kernel" }>;

export const createUnknownOutcome = (reason: string): BarrierOutcome => ({
  status: "unknown",
  barrier_count: 0,
  proved_count: 0,
  reason,
});

export function toOutcome(result: BarrierResult): BarrierOutcome {
  const outcome = { status: result.status, barrier_count: result.barrierCount, proved_count: result.provedCount };
  if (result.status === "safe") return outcome;
  return {
    ...outcome,
    reason: result.location ? `${formatLocation(result.location)}: ${result.reason}` : result.reason,
  };
}

/** Arguments that do not fit the kernel are reported elsewhere. Here they are merely not known. */
function readArgumentValues({ launch, tensors }: KernelLaunch, { parameters }: KernelArtifact): PtxLaunch["arguments"] {
  try {
    return packArguments(launch, parameters, tensors).map((argument) =>
      "hex" in argument ? BigInt(`0x${Buffer.from(argument.hex, "hex").reverse().toString("hex")}`) : undefined,
    );
  } catch (error) {
    if (error instanceof UserError) return [];
    throw error;
  }
}

/** `.file` directives hold absolute paths, which must not reach a packet. A toolkit header keeps its `/include/` part. */
export function readPtxWithProjectPaths(ptxPath: string, projectPaths: string[]): string {
  const paths = projectPaths.toSorted((left, right) => right.length - left.length);
  return readFileSync(ptxPath, "utf8").replace(
    /(\.file\s+\d+\s+")([^"\n]*)/g,
    (_, prefix: string, original: string) => {
      const file = normalize(original);
      const includeIndex = file.lastIndexOf("/include/");
      const outside = includeIndex < 0 ? basename(file) : `…${file.slice(includeIndex)}`;
      return prefix + (paths.find((path) => `/${file}`.endsWith(`/${path}`)) ?? outside);
    },
  );
}

/** Of a subject that nvcc compiled into the cache. */
export function findPtxPath({ path }: Artifact): string | undefined {
  const ptxPath = join(dirname(path), PTX_FILE);
  return isFile(ptxPath) ? ptxPath : undefined;
}

function analyseFile(ptxPath: string, { sources }: BuiltSubject, kernelName: string, launch: PtxLaunch) {
  const projectPaths = sources.map(({ source }) => source.path);
  return toOutcome(analyseBarriers(readPtxWithProjectPaths(ptxPath, projectPaths), kernelName, launch));
}

/**
 * The optimiser can give an early return the same code as a bypassed barrier, so a divergent launch is compiled again:
 * with -G, which keeps the source's control flow, then with -lineinfo, for the line. Either would change the cubin.
 */
export async function confirmDivergence(
  outcome: BarrierOutcome,
  subject: Subject,
  options: SubjectOptions,
  kernelName: string,
  launch: PtxLaunch,
): Promise<BarrierOutcome> {
  if (outcome.status !== "divergent") return outcome;
  const analyseWithFlag = async (flag: string) => {
    const built = await buildSubject({ ...subject, flags: [...subject.flags, flag] }, options);
    const ptxPath = built.artifact && findPtxPath(built.artifact);
    return ptxPath ? analyseFile(ptxPath, built, kernelName, launch) : undefined;
  };
  const [unoptimised, located] = await Promise.all(["-G", "-lineinfo"].map(analyseWithFlag));
  const { barrier_count } = outcome;
  if (unoptimised?.status === "safe") return { status: "safe", barrier_count, proved_count: barrier_count };
  if (located?.status === "unknown" && unoptimised?.status === "divergent") return unoptimised;
  return located && located.status !== "safe" ? located : outcome;
}

/** Calls `analyseLaunch` unless the build's `directory` in the cache has the outcome. */
export async function readCachedOutcome(
  directory: string,
  kernelName: string,
  { block, grid, cluster, arguments: values }: PtxLaunch,
  analyseLaunch: () => Promise<BarrierOutcome>,
): Promise<BarrierOutcome> {
  const key = computeCacheKey([
    ANALYSIS_VERSION,
    kernelName,
    block,
    grid,
    cluster ?? null,
    values?.map(String) ?? null,
  ]);
  const recordPath = join(directory, `barriers-${key}.json`);
  const cached = readRecord<BarrierOutcome>(recordPath);
  if (cached) return cached;
  const outcome = await analyseLaunch();
  writeAtomically(recordPath, JSON.stringify(outcome));
  return outcome;
}

/** Returns nothing unless the subject is a plain kernel that was built. */
export async function checkBarriers(
  kernelLaunch: KernelLaunch,
  options: SubjectOptions,
): Promise<BarrierOutcome | undefined> {
  const { subject, built } = kernelLaunch;
  const { artifact } = built;
  if (artifact?.kind !== "kernel") return undefined;
  const { block, grid, cluster } = kernelLaunch.launch;
  const launch = { block, grid, cluster, arguments: readArgumentValues(kernelLaunch, artifact) };
  const { path, symbol } = artifact;
  if (path.endsWith(".ptx")) return analyseFile(path, built, symbol, launch);
  const ptxPath = built.build.cubins.length > 0 && findPtxPath(artifact);
  if (!ptxPath) return createUnknownOutcome("there is no PTX for this cubin");
  return readCachedOutcome(dirname(path), symbol, launch, () =>
    confirmDivergence(analyseFile(ptxPath, built, symbol, launch), subject, options, symbol, launch),
  );
}
