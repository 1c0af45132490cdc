/** Records the contents of an experiment's data files, in each tree that its arms run in. */
import type { BuiltExperiment } from "../build/built.ts";
import { getSubjectTree } from "../build/tree.ts";
import type { Plan } from "../format/schema/plan.ts";

/** `aba check` decides which files count, so the command line supplies its `computeDataDigests`. */
export type DataHasher = (root: string, plan: Plan, getDirectories: (revision: string | null) => string[]) => string[];

export async function readDataDigests(
  { root, plan, builds }: BuiltExperiment,
  computeDataDigests: DataHasher,
): Promise<string[]> {
  const directories = new Map<string | null, Set<string>>([[null, new Set([root])]]);
  for (const subject of Object.values(plan.subjects)) {
    const { revision, directory } = await getSubjectTree(root, subject, builds.arch);
    directories.getOrInsert(revision, new Set()).add(directory);
  }
  return computeDataDigests(root, plan, (revision) => [...(directories.get(revision) ?? [])]);
}
