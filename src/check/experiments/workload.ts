/** A plan with its references resolved, so that plans from different files, shards and releases can be compared. */
import type { Case, Oracle, Plan, PlannedArm, Protocol, Subject } from "../../format/schema/plan.ts";
import type { Comparison, Summary } from "../../format/schema/summary.ts";
import type { VerifiedExperiment } from "../evidence.ts";
import { isProjectSource } from "../paths.ts";

/** Text digests by path. */
export type SourceDigests = Map<string, string>;

export interface WorkloadArm extends Pick<PlannedArm, "options" | "launch"> {
  name: string;
  role: Plan["arms"][number]["role"];
  subject: Subject;
  /** Empty unless the plan comes from a packet. */
  sources: SourceDigests;
}

export interface WorkloadCase extends Omit<Case, "arms" | "oracle"> {
  oracle: Oracle;
  /** The control is first. */
  arms: WorkloadArm[];
}

export interface Workload {
  protocol: Protocol;
  cases: WorkloadCase[];
}

/** One repeat of a packet's experiment, with its shards joined. */
export interface MeasuredExperiment
  extends Workload,
    Pick<VerifiedExperiment, "packet" | "packetId" | "release" | "experimentTexts" | "choice">,
    Pick<VerifiedExperiment, "nvccVariables" | "unavailableSanitizers" | "forcedEvictions" | "toleranceMultiples">,
    Pick<VerifiedExperiment, "auditCoverage" | "searches" | "dataDigests">,
    Pick<Summary, "unmeasured">,
    Pick<Plan, "name" | "file" | "origin"> {
  device: string;
  comparisons: Comparison[];
  /** The sources that no arm was built from: experiment files, oracles, generators and their imports. */
  auxiliarySources: SourceDigests;
}

export const isTimed = ({ timings }: Pick<Case, "timings">): boolean => timings.length > 0;

export function resolveWorkload(plan: Plan, digests = new Map<string, string>()): Workload {
  const paths = new Map(plan.sources.map(({ file, path }) => [file, path]));
  const sourcesBySubject = new Map<Subject, SourceDigests>();
  const readSources = ({ sources }: Subject): SourceDigests =>
    new Map(
      sources.filter((file) => isProjectSource(paths.get(file)!)).map((file) => [paths.get(file)!, digests.get(file)!]),
    );
  const cases = plan.cases.map((benchmarkCase) => ({
    ...benchmarkCase,
    oracle: benchmarkCase.oracle ?? plan.oracle,
    arms: benchmarkCase.arms.map(({ subject: subjectName, options, launch }, index): WorkloadArm => {
      const [{ name, role }, subject] = [plan.arms[index]!, plan.subjects[subjectName]!];
      return {
        name,
        role,
        subject,
        options,
        launch,
        sources: sourcesBySubject.getOrInsertComputed(subject, readSources),
      };
    }),
  }));
  return { protocol: plan.protocol, cases };
}

function listAuxiliarySources({ plan, digests }: VerifiedExperiment): [string, string][] {
  const subjectFiles = new Set(Object.values(plan.subjects).flatMap(({ sources }) => sources));
  return plan.sources
    .filter(({ file, path, revision }) => revision === null && !subjectFiles.has(file) && isProjectSource(path))
    .map(({ file, path }) => [path, digests.get(file)!]);
}

export function joinShards(experiments: VerifiedExperiment[]): MeasuredExperiment[] {
  const groups = Map.groupBy(experiments, ({ packet, plan }) => JSON.stringify([packet, plan.name, plan.repeat.index]));
  return [...groups.values()].map((shards) => {
    const { packet, packetId, release, experimentTexts, choice, plan, summary } = shards[0]!;
    return {
      ...{ packet, packetId, release, experimentTexts, choice },
      ...{ name: plan.name, file: plan.file, origin: plan.origin, protocol: plan.protocol, device: summary.device },
      cases: shards.flatMap((shard) => resolveWorkload(shard.plan, shard.digests).cases),
      comparisons: shards.flatMap((shard) => shard.summary.comparisons),
      unmeasured: shards.flatMap((shard) => shard.summary.unmeasured),
      nvccVariables: [...new Set(shards.flatMap((shard) => shard.nvccVariables))],
      unavailableSanitizers: shards.flatMap((shard) => shard.unavailableSanitizers),
      forcedEvictions: shards.flatMap((shard) => shard.forcedEvictions),
      toleranceMultiples: new Map(shards.flatMap((shard) => [...shard.toleranceMultiples])),
      auditCoverage: new Map(shards.flatMap((shard) => [...shard.auditCoverage])),
      searches: shards.flatMap((shard) => shard.searches),
      dataDigests: shards.map((shard) => shard.dataDigests).reduce((common, digests) => common.intersection(digests)),
      auxiliarySources: new Map(shards.flatMap(listAuxiliarySources)),
    };
  });
}

/** The arm that stands for the code under test. `aba collect --base` compares it with its earlier revision. */
export const getPrimaryCandidate = ({ arms }: WorkloadCase): WorkloadArm =>
  arms.find(({ role }) => role === "candidate") ?? arms[0]!;

/** The entry point without its template arguments, which are launch settings. */
export const getFunctionName = ({ entry }: Subject): string | undefined => entry?.replace(/<.*/s, "");

export const formatKernelName = (subject: Subject): string =>
  subject.entry === undefined ? subject.path : `${getFunctionName(subject)} in ${subject.path}`;
