/** A file that the change leaves as it is may have had other contents during the measurement. */
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { readWithSubmodules } from "../change.ts";
import { computeDataDigest, listDataFiles, readRequiredPatterns, type TreeFile } from "../data-files.ts";
import { toRootRelative } from "../paths.ts";
import type { Review } from "../review.ts";
import type { ArmPair } from "./arm-pairs.ts";

function findDataDifferences({ root, change, versions }: Review, pair: ArmPair): string[] {
  const { experiment, cases, hasBaseControl } = pair;
  if (experiment.origin === "imported") return [];
  const arms = cases.flatMap(({ control, candidate }) => (hasBaseControl ? [control, candidate] : [candidate]));
  const armsBySubject = new Map(arms.map((arm) => [arm.subject, arm]));
  const sources: TreeFile[] = [
    ...experiment.auxiliarySources.keys().map((path) => ({ revision: null, path })),
    ...armsBySubject
      .values()
      .flatMap(({ subject: { revision }, sources }) => sources.keys().map((path) => ({ revision, path }))),
  ];
  const paths = [...new Set(sources.filter(({ revision }) => revision !== null).map(({ path }) => path))];
  const baseContents = readWithSubmodules(root, change.mergeBase, paths);
  const code = {
    subjects: [...armsBySubject.keys()],
    sources,
    readRevisionText: ({ path }: TreeFile) => baseContents[paths.indexOf(path)]?.toString() ?? "",
  };
  // Other checks compare the sources of every arm, and require evidence for the files that the change edits.
  const isSource = ({ revision, path }: TreeFile) =>
    experiment.cases.some(({ arms }) => arms.some((arm) => arm.subject.revision === revision && arm.sources.has(path)));
  const differing = listDataFiles(root, code, readRequiredPatterns(root, change))
    .filter((file) => !isSource(file) && !experiment.dataDigests.has(computeDataDigest(root, file)))
    .map(({ path }) => path);
  versions.preloadBase(differing);
  // The checkout of a Git LFS file differs from its blob, although the change does not edit it.
  const isEdited = (path: string) =>
    versions.isChanged(path) &&
    [path, toRootRelative(realpathSync.native(root), join(root, path))].some((name) => change.files.has(name));
  return [...new Set(differing)].filter((path) => versions.getBaseDigest(path) !== null && !isEdited(path));
}

const differenceCache = new WeakMap<ArmPair, string[]>();

/** The unchanged files that the pair's arms, oracle or inputs may read, and whose contents the packet does not record. */
export const listDifferingDataFiles = (review: Review, pair: ArmPair): string[] =>
  differenceCache.getOrInsertComputed(pair, () => findDataDifferences(review, pair));
