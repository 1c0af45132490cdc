/** The plan of a front end that has no experiment file: its arms are Python functions, which need no build. */
import { join } from "node:path";
import { assignSeeds, drawSeed } from "../experiment/seeds.ts";
import { FORMAT_VERSION } from "../format/constants.ts";
import type { Builds } from "../format/schema/builds.ts";
import type { Case, Plan, Source, Subject } from "../format/schema/plan.ts";
import type { Artifact, BuiltExperiment, SourceFile } from "./built.ts";

export interface PythonArm extends Pick<Subject, "factory" | "host"> {
  name: string;
  /** Of the function's file, relative to the root. */
  path: string;
  entry: string;
  sources: Source[];
}

export interface PythonPlanOptions extends Pick<Plan, "name" | "file" | "oracle" | "protocol"> {
  root: string;
  arch: string;
  /** The control comes first. */
  arms: PythonArm[];
  sourceFiles: SourceFile[];
  /** Each runs every arm. */
  cases: Omit<Case, "arms">[];
}

/** Each arm has a subject of the same name. The input seeds are drawn in this call. */
export function buildPythonPlan(options: PythonPlanOptions): BuiltExperiment {
  const { root, arms, sourceFiles } = options;
  const subjects: Record<string, Subject> = {};
  const builds: Builds = { arch: options.arch, subjects: {} };
  const artifacts = new Map<string, Artifact>();
  for (const { name, path, entry, sources, ...settings } of arms) {
    const digests = Object.fromEntries(sources.map(({ file, sha256 }) => [file, sha256]));
    subjects[name] = {
      ...{ kind: "python", path, revision: null, entry, ...settings },
      ...{ defines: {}, flags: [], include: [], link: [], sources: Object.keys(digests).sort() },
    };
    builds.subjects[name] = { status: "built", command: [], sources: digests, binaries: [], cubins: [], markers: [] };
    artifacts.set(name, { kind: "python", path: join(root, path), tree: root });
  }
  const plan: Plan = {
    format: FORMAT_VERSION,
    name: options.name,
    origin: "collected",
    file: options.file,
    repeat: { index: 1, count: 1 },
    shard: { index: 1, count: 1 },
    arms: arms.map(({ name }, index) => ({ name, role: index === 0 ? "control" : "candidate" })),
    subjects,
    sources: sourceFiles.map(({ source }) => source),
    oracle: options.oracle,
    protocol: options.protocol,
    cases: options.cases.map((fields) => ({ ...fields, arms: arms.map(({ name }) => ({ arm: name, subject: name })) })),
    expect: {},
    hypotheses: [],
    accepted: [],
  };
  const sources = new Map(sourceFiles.map(({ source, content }) => [source.file, content]));
  return { root, plan: assignSeeds(plan, drawSeed()), builds, sources, artifacts };
}
