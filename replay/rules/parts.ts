/** Repeats and shards: a packet holds all the parts of an experiment, and they follow one plan. */
import { BAG, PAYLOAD } from "../../src/format/bag.ts";
import { FILES, getExperimentDirectory } from "../../src/format/constants.ts";
import type { Plan, Protocol } from "../../src/format/schema/plan.ts";
import { findDifferences } from "../differences.ts";
import { expectEqual, type Report } from "../findings.ts";
import { LIMITS } from "../limits.ts";
import type { Experiment, Files, Packet, Rule } from "../packet.ts";

const getPayloadPath = (directory: string, file: string = FILES.plan): string => `${PAYLOAD}${directory}/${file}`;

function checkAllPresent({ name, repeat, shard }: Plan, files: Files, report: Report): void {
  // The counts come from the untrusted plan, so the search is bounded.
  for (let i = 0, missing = 0; i < repeat.count * shard.count && missing <= LIMITS.findings; i++) {
    const [run, part] = [Math.floor(i / shard.count) + 1, (i % shard.count) + 1];
    const directory = getExperimentDirectory({
      name,
      repeat: { index: run, count: repeat.count },
      shard: { index: part, count: shard.count },
    });
    if (files.has(getPayloadPath(directory))) continue;
    missing++;
    report(
      "experiment-missing",
      BAG.index,
      `${directory} was planned and is not here: pack all repeats and shards together`,
    );
  }
}

/** Each repeat and each shard draws its own seeds. */
const omitSeeds = (protocol: Protocol) => ({
  ...protocol,
  inputs: protocol.inputs.map(({ fixture }) => ({ fixture })),
});

/** What shards have in common. Each has cases of its own, and only the subjects and sources that those need. */
const getSharedFields = ({ origin, arms, protocol, expect, repeat, shard }: Plan) => ({
  ...{ origin, arms, protocol: omitSeeds(protocol), expect },
  ...{ repeats: repeat.count, shards: shard.count, cases: shard.cases },
});

function checkPlansAgree(parts: Experiment[], selectFields: (plan: Plan) => unknown, report: Report): void {
  for (const { directory, plan } of parts.slice(1)) {
    for (const { path, ...values } of findDifferences(selectFields(parts[0]!.plan), selectFields(plan)))
      report(
        "plans-disagree",
        getPayloadPath(directory),
        `${path} differs from that of ${parts[0]!.directory}`,
        values,
      );
  }
}

function checkShards(shards: Experiment[], report: Report): void {
  const [{ directory, plan }] = shards as [Experiment];
  if (shards.length !== plan.shard.count || (plan.shard.count === 1 && !plan.shard.cases)) return;
  const actualCases = shards.flatMap((shard) => shard.plan.cases.map(({ name }) => name)).sort();
  const message = "the shards together must hold each planned case once";
  expectEqual(
    report,
    ["plans-disagree", getPayloadPath(directory), message],
    plan.shard.cases?.toSorted(),
    actualCases,
  );
  for (const [file, versions] of Map.groupBy(
    shards.flatMap((shard) => shard.plan.sources),
    ({ file }) => file,
  )) {
    if (versions.some(({ sha256 }) => sha256 !== versions[0]!.sha256))
      report("plans-disagree", getPayloadPath(directory), `the shards were built from different versions of ${file}`);
  }
}

function checkRepeats(repeats: Experiment[], report: Report): void {
  checkPlansAgree(
    repeats,
    (plan) => ({ ...plan, protocol: omitSeeds(plan.protocol), repeat: plan.repeat.count }),
    report,
  );
  const timed = repeats.filter(({ measurements }) => measurements.length > 0);
  for (const [first, ...copies] of Map.groupBy(timed, ({ files }) => files.get(FILES.samples)!.sha256).values()) {
    for (const { directory } of copies)
      report(
        "samples-mismatch",
        getPayloadPath(directory, FILES.samples),
        `is a copy of the samples of ${first!.directory}, not a repeat`,
      );
  }
}

export const checkParts: Rule<Packet> = ({ experiments, files }, report) => {
  for (const parts of Map.groupBy(experiments, ({ plan }) => plan.name).values()) {
    checkAllPresent(parts[0]!.plan, files, report);
    checkPlansAgree(parts, getSharedFields, report);
    for (const shards of Map.groupBy(parts, ({ plan }) => String(plan.repeat.index)).values())
      checkShards(shards, report);
    for (const repeats of Map.groupBy(parts, ({ plan }) => String(plan.shard.index)).values())
      checkRepeats(repeats, report);
  }
};
