/** A tuned control runs the point that the author's search chose, so a narrower space could handicap it. */
import { isDeepStrictEqual } from "node:util";
import type { Space } from "../../experiment/space.ts";
import type { Params } from "../../format/schema/common.ts";
import { UserError } from "../../support/errors.ts";
import { describeDifferences } from "./differences.ts";
import type { DeclaredExperiment } from "./load.ts";

interface TunedArm {
  experiment: DeclaredExperiment;
  armName: string;
}

export const findSpace = ({ experiment, armName }: TunedArm) => experiment.spaces.find(({ arm }) => arm === armName);

/** Names the first point that `expected` may choose in one of `caseNames`, and `actual` may not. */
export function describeNarrowedSpace(expected: TunedArm, actual: TunedArm, caseNames: Set<string>): string[] {
  const [before, after] = [findSpace(expected), findSpace(actual)];
  if (!before) return [];
  if (!after) return [`${actual.armName} has no tune space`];
  for (const { name } of actual.experiment.cases.filter((item) => caseNames.has(item.name))) {
    const isAllowed = (point: Params) =>
      Object.entries(point).every(([key, value]) => after.dimensions[key]?.includes(value)) &&
      after.findViolatedCondition(name, { ...after.points[0], ...point }) === null;
    const lost = before.points.find((point) => !isAllowed(point) && before.findViolatedCondition(name, point) === null);
    if (lost) return [`the tune space of ${actual.armName} lacks ${JSON.stringify(lost)} (${name})`];
  }
  return [];
}

/** Whether the arm runs another arm's points. `--base` renames an only arm, whose search keeps the old name. */
export const isFollower = ({ arm, tuned_as }: Space): boolean =>
  arm !== tuned_as && !(arm === "working-tree" && tuned_as === "control");

/** The differences in how the two spaces are searched, each of which can exclude the best point or admit a wrong one. */
export function describeSearchSettings(expected: TunedArm, actual: TunedArm): string[] {
  const [before, after] = [findSpace(expected), findSpace(actual)];
  if (!after) return [];
  const selectSettings = (space?: Space) => ({
    analyser: space?.analyser,
    budget_s: space?.budget_s,
    sanitize: space?.sanitize ?? true,
    tuned_as: space && isFollower(space) ? space.tuned_as : undefined,
  });
  return describeDifferences(`${actual.armName}.tune`, selectSettings(before), selectSettings(after));
}

/** A plan shows only the default point. This names a new space, or the first point whose build or launch differs. */
export function describeEditedPoints(expected: TunedArm, actual: TunedArm, caseNames: Set<string>): string[] {
  const [before, after] = [findSpace(expected), findSpace(actual)];
  if (!after) return [];
  if (!before) return [`${actual.armName} gains a tune space`];
  const resolveSettings = (space: Space, caseName: string, point: Params) => {
    try {
      const { subject, plannedArm } = space.resolve(caseName, { ...space.points[0], ...point });
      return [subject, plannedArm.options, plannedArm.launch];
    } catch (error) {
      if (error instanceof UserError) return null;
      throw error;
    }
  };
  for (const { name } of actual.experiment.cases.filter((item) => caseNames.has(item.name))) {
    const edited = before.points.find(
      (point) =>
        before.findViolatedCondition(name, point) === null &&
        !isDeepStrictEqual(resolveSettings(before, name, point), resolveSettings(after, name, point)),
    );
    if (edited) return [`${actual.armName} has other settings at ${JSON.stringify(edited)} (${name})`];
  }
  return [];
}
