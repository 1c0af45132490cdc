/**
 * `aba collect --base` runs both revisions at the point chosen for the new one. A change that slows only the old
 * kernel's best point moves the choice, and its ratio then shows no loss.
 */
import { isDeepStrictEqual } from "node:util";
import { computePointId, describePoint } from "../../analysis/points.ts";
import type { Space } from "../../experiment/space.ts";
import { formatFigure } from "../../render/text.ts";
import { describeCases } from "../experiments/differences.ts";
import type { SearchCoverage } from "../experiments/searches.ts";
import { findSpace, isFollower } from "../experiments/spaces.ts";
import { formatKernelName, isTimed, type MeasuredExperiment } from "../experiments/workload.ts";
import type { Review } from "../review.ts";
import type { ArmPair, PairedCase } from "./arm-pairs.ts";
import type { BaseKernel } from "./base-experiments.ts";

const findSearch = ({ searches }: MeasuredExperiment, arm: string, caseName: string) =>
  searches.find((search) => search.arm === arm && search.case === caseName);

/** The defines in which a control with a search of its own may differ from the candidate. */
export function listSearchedDefines({ experiment }: ArmPair, { name, control }: PairedCase): string[] {
  const searches = experiment.searches.filter(({ arm, isOwn }) => isOwn && arm === control.name);
  return Object.keys((searches.find((search) => search.case === name) ?? searches[0])?.point ?? {});
}

/** Names the first point of `space` that `search` did not try, unless the space's own settings exclude it. */
function describeUntriedPoint(space: Space, search: SearchCoverage): string[] {
  for (const point of space.points) {
    const exclusion = search.exclusions.get(computePointId({ ...search.point, ...point }));
    if (exclusion === null || space.findViolatedCondition(search.case, point) !== null) continue;
    if (exclusion !== undefined && exclusion !== "where" && space[exclusion] !== undefined) continue;
    return [`the search of ${search.arm} omits ${describePoint(point)}${exclusion ? `, through ${exclusion}` : ""}`];
  }
  return [];
}

/** The merged measurements of the control's code, as the base experiment's arm at the result of a full search. */
function listMergedResults({ merged }: Review, kernel: BaseKernel, space: Space, { name, control }: PairedCase) {
  const { params } = kernel.experiment.cases.find((item) => item.name === name)!;
  return merged.flatMap((experiment) => {
    const mergedCase = experiment.cases.find((item) => item.name === name && isDeepStrictEqual(item.params, params));
    return (mergedCase?.arms ?? []).flatMap((arm) => {
      const search = findSearch(experiment, arm.name, name);
      const isSameCode =
        formatKernelName(arm.subject) === kernel.name && isDeepStrictEqual(arm.sources, control.sources);
      if (!search || !isSameCode || arm.name !== kernel.armName || !(search.isOwn || isFollower(space))) return [];
      return describeUntriedPoint(space, search).length === 0 ? { experiment, point: search.point } : [];
    });
  });
}

function describeCase(review: Review, pair: ArmPair, kernel: BaseKernel, space: Space, item: PairedCase): string[] {
  const { experiment, candidateName } = pair;
  const [search, controlSearch] = [candidateName, item.control.name].map((arm) =>
    findSearch(experiment, arm, item.name),
  );
  if (!search || !controlSearch) return ["the base experiment is tuned, and the packet follows no search"];
  // Another file's space is not the one that the merged experiment will search.
  const isInSpace = Object.entries(space.dimensions).every(([key, values]) => values.includes(search.point[key]!));
  if (!isInSpace && experiment.file !== kernel.experiment.file)
    return [`${candidateName} runs ${describePoint(search.point)}, which is outside the base experiment's space`];
  if (controlSearch.isOwn) return describeUntriedPoint(space, controlSearch);
  if (!search.isOwn && !isFollower(space)) return [`${candidateName} follows a search of other code`];
  const untried = describeUntriedPoint(space, search);
  if (untried.length > 0) return untried;

  const results = listMergedResults(review, kernel, space, item);
  const remedy = `give the control a search of its own, as control: { like: ${candidateName}, ref: BASE } does`;
  if (results.length === 0)
    return [`no merged packet shows the best point of the merge base's kernel, so merge one or ${remedy}`];
  const listComparisons = ({ comparisons }: MeasuredExperiment, arm: string) =>
    comparisons.filter((comparison) => comparison.case === item.name && comparison.candidate === arm);
  // Times from two runs also differ by the machine's state, which the drift limit allows for.
  const maxRatio = (1 + review.policy.max_slowdown) * (1 + review.policy.drift_limit);
  return results.flatMap(({ experiment: old, point }) => {
    if (isDeepStrictEqual(point, controlSearch.point)) return [];
    const move = `${old.packet} chose ${describePoint(point)}, and the control runs ${describePoint(controlSearch.point)}`;
    return listComparisons(experiment, candidateName).flatMap(({ method, cache, candidate_us }) => {
      const oldResult = listComparisons(old, kernel.armName).find(
        (comparison) => comparison.method === method && comparison.cache === cache,
      );
      if (!oldResult || old.device !== experiment.device) return `${move} with no comparable time, so ${remedy}`;
      const times = `${formatFigure(candidate_us)} µs instead of ${formatFigure(oldResult.candidate_us)} µs`;
      return candidate_us > maxRatio * oldResult.candidate_us ? `${move}: ${candidateName} takes ${times}` : [];
    });
  });
}

/** Why `pair` does not compare a tuned kernel with the merge base's at its best point. */
export function describeTuningGaps(review: Review, pair: ArmPair, kernel: BaseKernel): string[] {
  const space = findSpace(kernel);
  const timedNames = new Set(kernel.experiment.cases.filter(isTimed).map(({ name }) => name));
  const cases = pair.cases.filter(({ name }) => kernel.caseNames.has(name) && timedNames.has(name));
  return space ? describeCases(cases, (item) => describeCase(review, pair, kernel, space, item)) : [];
}
