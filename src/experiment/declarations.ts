/** Declarations that are frozen with the plan: expectations, hypotheses and accepted losses. */
import type { Cache } from "../format/constants.ts";
import type { Arm, Case, Hypothesis, Plan } from "../format/schema/plan.ts";
import { getItems, getValue, requireOneOf, type SettingRef, throwSettingError } from "./locations.ts";
import { toPlanPath } from "./paths.ts";
import type { ExperimentFile } from "./schema.ts";

export function readDeclarations(
  file: ExperimentFile,
  arms: Arm[],
  cases: Case[],
  root: string,
): Pick<Plan, "expect" | "hypotheses" | "accepted"> {
  const createNameReader = (kind: string, items: { name: string }[]) => {
    const names = items.map(({ name }) => name);
    return (setting: SettingRef) => requireOneOf(setting, getValue(setting) as string, names, kind);
  };
  const readArmName = createNameReader("arm", arms);
  const readCandidateName = createNameReader(
    "candidate",
    arms.filter(({ role }) => role === "candidate"),
  );
  const readTimedCaseName = createNameReader(
    "timed case",
    cases.filter(({ timings }) => timings.length > 0),
  );

  const hypotheses = (file.hypotheses ?? []).map((entry): Hypothesis => {
    const name = readTimedCaseName([entry, "case"]);
    const { timings } = cases.find((benchmarkCase) => benchmarkCase.name === name)!;
    const timing = timings.find(
      ({ method, cache }) => (entry.method ?? method) === method && (entry.cache ?? cache) === cache,
    );
    if (!timing) {
      const available = timings.map(({ method, cache }) => `${method} ${cache}`).join(", ");
      throwSettingError(
        [entry],
        `case ${name} is not timed with this method and cache. Expected one of: ${available}.`,
      );
    }
    return {
      ...entry,
      candidates: getItems([entry, "candidates"]).map(readCandidateName),
      ...timing,
      cache: timing.cache as Cache,
    };
  });
  const accepted = (file.accepted ?? []).map((entry) => ({
    case: readTimedCaseName([entry, "case"]),
    candidate: readCandidateName([entry, "candidate"]),
    reason: entry.reason,
  }));
  const { expect = {} } = file;
  const readPath = (setting: SettingRef) => toPlanPath(setting, getValue(setting) as string, root);
  return {
    expect: {
      ...(expect.differing_files && { differing_files: getItems([expect, "differing_files"]).map(readPath) }),
      ...(expect.same_binary && {
        same_binary: getItems([expect, "same_binary"]).map((setting) => getItems(setting).map(readArmName)),
      }),
    },
    hypotheses,
    accepted,
  };
}
