/** Builds candidates through the cache, ahead of the one that is being measured. */
import { availableParallelism } from "node:os";
import { checkBarriers } from "../build/barriers.ts";
import type { BuiltSubject } from "../build/built.ts";
import { buildSubject } from "../build/subject.ts";
import type { ResolvedArm } from "../experiment/subject.ts";
import { computeJsonDigest } from "../format/digest.ts";
import type { Tensor } from "../format/schema/plan.ts";
import type { CandidateObservations } from "../format/schema/search.ts";

/** An idle GPU needs another warm-up, so it waits for this many builds at a time. */
const BUILD_GROUP_SIZE = 64;
/** Large enough that one slow build idles no core, and small enough that an exhausted budget wastes few builds. */
const LOOKAHEAD_COUNT = BUILD_GROUP_SIZE + 4 * availableParallelism();

export const computeSubjectKey = ({ subject, patterns }: ResolvedArm): string =>
  computeJsonDigest([subject, patterns]).slice(0, 16);

/** A plain kernel's options reach it only through its launch. */
export function computeCandidateIdentity(
  { subject, plannedArm }: ResolvedArm,
  { build, artifact }: BuiltSubject,
): string {
  const code = [build.binaries.map(({ sha256 }) => sha256), build.sources, subject.entry];
  return computeJsonDigest([code, artifact!.kind === "kernel" ? plannedArm.launch : plannedArm.options]).slice(0, 16);
}

export class Compiler {
  private readonly builds = new Map<string, Promise<BuiltSubject>>();
  private queue: ResolvedArm[] = [];
  private readonly finished = new Set<string>();
  private nextIndex = 0;
  private readonly root: string;
  private readonly arch: string;
  private readonly build: (resolved: ResolvedArm) => Promise<BuiltSubject>;

  /** `build` replaces the compilers, for subjects that are already loaded. */
  constructor(root: string, arch: string, build?: Compiler["build"]) {
    this.root = root;
    this.arch = arch;
    this.build = build ?? (({ subject, patterns }) => buildSubject(subject, { root, arch, patterns }));
  }

  buildCandidate(resolved: ResolvedArm): Promise<BuiltSubject> {
    const key = computeSubjectKey(resolved);
    if (!this.builds.has(key)) {
      const building = this.build(resolved);
      // The caller that awaits the build receives its error.
      building.then(
        () => this.finished.add(key),
        () => {},
      );
      this.builds.set(key, building);
    }
    return this.builds.get(key)!;
  }

  /** The observations that prune a candidate, if its launch has a divergent barrier. */
  async findBarrierDivergence(
    resolved: ResolvedArm,
    tensors: Tensor[],
  ): Promise<Pick<CandidateObservations, "cause" | "reason"> | undefined> {
    const { launch } = resolved.plannedArm;
    if (!launch) return undefined;
    const kernelLaunch = { subject: resolved.subject, built: await this.buildCandidate(resolved), launch, tensors };
    const outcome = await checkBarriers(kernelLaunch, { root: this.root, arch: this.arch });
    return outcome?.status === "divergent" ? { cause: "barrier-divergence", reason: outcome.reason } : undefined;
  }

  /** Sets the order of `takeNextBuild`, and starts the first builds. */
  setQueue(queue: ResolvedArm[]): void {
    [this.queue, this.nextIndex] = [queue, 0];
    for (const resolved of queue.slice(0, LOOKAHEAD_COUNT)) this.buildCandidate(resolved);
  }

  /** The build of the next candidate in the queue. */
  async takeNextBuild(): Promise<BuiltSubject> {
    const index = this.nextIndex++;
    const [current, lookahead] = [this.queue[index]!, this.queue[index + LOOKAHEAD_COUNT]];
    if (lookahead) this.buildCandidate(lookahead);
    if (!this.finished.has(computeSubjectKey(current))) {
      await Promise.allSettled(
        this.queue.slice(index, index + BUILD_GROUP_SIZE).map((resolved) => this.buildCandidate(resolved)),
      );
    }
    return this.buildCandidate(current);
  }

  /** Resolves when no compiler is running. */
  async waitUntilIdle(): Promise<void> {
    await Promise.allSettled(this.builds.values());
  }
}
