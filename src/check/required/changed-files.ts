/** The changed files that `require_packet_for` covers. */
import { createPathMatcher, isDocumentation, isUnder } from "../paths.ts";
import type { Review } from "../review.ts";
import type { DependencyGraph } from "./dependencies.ts";

export interface RequiredFiles {
  /** Every file that a pattern matches, changed or not. */
  matched: Set<string>;
  /** The changed files among `matched`, their dependencies and the sources of base experiments, except `wrappers`. */
  changed: string[];
  /** The sources outside the patterns through which a base experiment calls a matched file. */
  wrappers: Set<string>;
}

/** Whether a build could read `file` without another source naming it. */
export const isBuildInput = ({ packets }: Review, file: string): boolean =>
  !isDocumentation(file) && !packets.some((packet) => isUnder(packet, file));

export function findMatchedFiles(review: Review, graph: DependencyGraph): Set<string> {
  const matchesPattern = createPathMatcher(review.policy.require_packet_for);
  return new Set(graph.files.values().filter((file) => matchesPattern(file) && isBuildInput(review, file)));
}

export function findRequiredFiles(
  { versions }: Review,
  graph: DependencyGraph,
  matched: Set<string>,
  baseKernels: { path: string; code: Set<string> }[],
): RequiredFiles {
  const covered = graph.getClosure(matched);
  // A kernel that names its own launcher, under `#if 0` for example, does not make that launcher its dependency.
  const launchers = new Set(baseKernels.map(({ path }) => path)).difference(matched);
  const benchmarkSources = new Set(baseKernels.flatMap(({ code }) => [...code])).difference(covered).union(launchers);
  const wrappers = new Set(
    benchmarkSources.values().filter((path) => !graph.getClosure([path]).isDisjointFrom(matched)),
  );
  const possiblyChanged = [...covered.union(benchmarkSources).difference(wrappers)].filter((path) =>
    graph.mayBeChanged(path),
  );
  versions.preloadBase(possiblyChanged);
  return { matched, wrappers, changed: possiblyChanged.filter((path) => versions.isChanged(path)).sort() };
}
