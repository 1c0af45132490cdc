/** The plan is the one that was frozen, it is self-consistent, and the packet holds the sources that it names. */

import { FILES, METHODS, RECHECK, SOURCES_DIRECTORY } from "../../src/format/constants.ts";
import { sha256 } from "../../src/format/digest.ts";
import { expectEqual } from "../findings.ts";
import type { Rule } from "../packet.ts";

export const checkFrozen: Rule = ({ files, environment }, report) => {
  const getDigest = (name: string) => files.get(name)!.sha256;
  const changed = "differs from the plan that was frozen before sampling";
  expectEqual(report, ["plan-changed", FILES.plan, changed], environment.plan_sha256, getDigest(FILES.plan));
  expectEqual(
    report,
    ["timings-changed", FILES.samples, `this file or ${FILES.timeline} was changed after the run ended`],
    environment.timings_sha256,
    sha256(getDigest(FILES.timeline) + getDigest(FILES.samples)),
  );
};

function findDuplicate(names: string[]): string | undefined {
  const seen = new Set<string>();
  return names.find((name) => seen.size === seen.add(name).size);
}

export const checkPlan: Rule = ({ plan }, report) => {
  const reportInvalid = (message: string) => report("plan-invalid", FILES.plan, message);
  const expectDistinct = (kind: string, names: string[]): void => {
    const repeated = findDuplicate(names);
    if (repeated !== undefined) reportInvalid(`the ${kind} ${repeated} is planned twice`);
  };
  const arms = plan.arms.map(({ name }) => name);
  const imported = plan.origin === "imported";
  expectDistinct("arm", [RECHECK, ...arms]);
  expectDistinct(
    "case",
    plan.cases.map(({ name }) => name),
  );
  expectDistinct(
    "source",
    plan.sources.map(({ file }) => file),
  );
  if (plan.arms.some(({ role }, i) => (role === "control") !== (i === 0)))
    reportInvalid(
      `the roles of arms are ${plan.arms.map(({ role }) => role).join(", ")}; expected control first and only once`,
    );
  for (const part of ["repeat", "shard"] as const)
    if (plan[part].index > plan[part].count)
      reportInvalid(`${part}.index is ${plan[part].index}, expected at most ${plan[part].count}`);

  const { stopping, blocks, power_mode } = plan.protocol;
  if (
    stopping &&
    (imported ||
      stopping.looks.at(-1) !== blocks ||
      stopping.looks.some((look, i, looks) => look <= (looks[i - 1] ?? 0)))
  )
    reportInvalid(
      `protocol.stopping.looks is ${stopping.looks.join(", ")}; expected a collected plan's ascending counts up to ${blocks}`,
    );
  if (plan.format > 1 && (power_mode === undefined) !== imported)
    reportInvalid(
      `protocol.power_mode is ${power_mode ?? "absent"}; expected one exactly where the origin is collected`,
    );

  const importIndicators = [plan.file === null, plan.oracle.kind === "none", plan.protocol.samples === null];
  if (
    importIndicators.some((indicator) => indicator !== imported) ||
    Object.values(plan.subjects).some(({ kind }) => (kind === "imported") !== imported)
  )
    reportInvalid(`its origin is ${plan.origin}, which its file, oracle, samples or subjects contradict`);

  for (const { name, arms: plannedArms, timings } of plan.cases) {
    const planned = plannedArms.map(({ arm }) => arm);
    expectEqual(report, ["plan-invalid", FILES.plan, `the arms of ${name} differ from plan.arms`], arms, planned);
    expectDistinct(
      `timing of ${name} as`,
      timings.map(({ method, cache }) => `${method}, ${cache}`),
    );
    for (const { subject } of plannedArms)
      if (!Object.hasOwn(plan.subjects, subject)) reportInvalid(`${name} uses the unknown subject ${subject}`);
    for (const { method } of timings)
      if (!imported && !METHODS.some((known) => known === method))
        reportInvalid(`${name} uses the unknown method ${method}`);
    if (!imported && timings.some(({ cache }) => cache === "unknown"))
      reportInvalid(`${name} has cache unknown; expected warm or cold where the origin is collected`);
  }
};

export const checkSources: Rule = ({ plan, files }, report) => {
  for (const { file, bytes, sha256, ...origin } of plan.sources) {
    const expectedFile = origin.revision === null ? origin.path : `@${origin.revision.slice(0, 12)}/${origin.path}`;
    expectEqual(
      report,
      ["source-mismatch", FILES.plan, "a source's file does not match its path and revision"],
      expectedFile,
      file,
    );
    const path = `${SOURCES_DIRECTORY}/${file}`;
    const stored = files.get(path);
    if (!stored) report("file-missing", path, "is in plan.sources, and is absent");
    else {
      const actual = { bytes: stored.bytes.length, sha256: stored.sha256 };
      expectEqual(
        report,
        ["source-mismatch", path, "differs from its size or digest in plan.sources"],
        { bytes, sha256 },
        actual,
      );
    }
  }
  const listed = new Set(plan.sources.map(({ file }) => file));
  const used = Object.values(plan.subjects).flatMap(({ sources }) => sources);
  for (const file of new Set(plan.file === null ? used : [plan.file, ...used]))
    if (!listed.has(file)) report("source-mismatch", FILES.plan, `uses ${file}, which is not among its sources`);
};

export const checkEnvironment: Rule = ({ plan, environment }, report) => {
  const imported = plan.origin === "imported";
  const expected = { device: !imported, imported };
  const actual = { device: environment.device !== null, imported: environment.imported !== undefined };
  const message = `the presence of device and imported does not match the plan's origin, ${plan.origin}`;
  expectEqual(report, ["environment-mismatch", FILES.environment, message], expected, actual);
  const { frozen_at, finished_at } = environment;
  if (!(Date.parse(frozen_at) <= Date.parse(finished_at)))
    report("environment-mismatch", FILES.environment, "frozen_at and finished_at are invalid or out of order", {
      expected: "two ascending dates",
      actual: `${frozen_at}, ${finished_at}`,
    });
};
