/** What a packet's search tried. The author's budget, conditions and analyser decide that, and no plan shows them. */
import type { Experiment } from "../../../replay/index.ts";
import { computeChoiceDigest } from "../../analysis/choice.ts";
import type { Params } from "../../format/schema/common.ts";
import type { Search } from "../../format/schema/search.ts";

/** The search that one arm follows in one case. */
export interface SearchCoverage {
  arm: string;
  case: string;
  point: Params;
  /** The search ran this arm's code, launch and tensors. */
  isOwn: boolean;
  /** By the id of each point of the searched space: the setting that kept it from being tried, or null. */
  exclusions: Map<string, "budget_s" | "where" | "analyser" | null>;
}

const listExclusions = ({ candidates }: Search): SearchCoverage["exclusions"] =>
  new Map(
    candidates.map(({ id, status, cause }) => [
      id,
      status === "skipped" ? "budget_s" : cause === "where" || cause === "analyser" ? cause : null,
    ]),
  );

export function readSearchCoverage({ plan, builds, search: searchRecord }: Experiment): SearchCoverage[] {
  if (!searchRecord || !plan.search_sha256) return [];
  return searchRecord.searches.flatMap((search) => {
    const benchmarkCase = plan.cases.find(({ name }) => name === search.case);
    if (!benchmarkCase || !search.choice) return [];
    const [{ point, sha256 }, exclusions] = [search.choice, listExclusions(search)];
    return benchmarkCase.arms.flatMap((plannedArm, index) => {
      if (plan.arms[index]!.tuned_as !== search.arm) return [];
      const [subject, build] = [plan.subjects[plannedArm.subject]!, builds!.subjects[plannedArm.subject]!];
      const isOwn = computeChoiceDigest(benchmarkCase, plannedArm, subject, build) === sha256;
      return { arm: plannedArm.arm, case: search.case, point, isOwn, exclusions };
    });
  });
}
