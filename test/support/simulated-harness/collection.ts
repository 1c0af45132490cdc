/** Runs the real collector against the simulated harness, with no compiler. */
import { dirname, join } from "node:path";
import type { Artifact, BuiltExperiment, KernelParameter } from "../../../src/build/built.ts";
import { getSubjectTree, getWorkingTree, readSources } from "../../../src/build/tree.ts";
import { loadExperiment } from "../../../src/experiment/load.ts";
import { assignSeeds } from "../../../src/experiment/seeds.ts";
import { getExperimentDirectory } from "../../../src/format/constants.ts";
import { sha256 } from "../../../src/format/digest.ts";
import type { Builds } from "../../../src/format/schema/builds.ts";
import type { Plan } from "../../../src/format/schema/plan.ts";
import type { DataHasher } from "../../../src/measure/data-digests.ts";
import { collectRun } from "../../../src/measure/run.ts";
import { readRecords } from "../../../src/support/read-run.ts";
import { createTemporaryDirectory } from "../cli.ts";
import { CUBIN_CONTENT, KERNEL_FUNCTION } from "./graphs.ts";
import { createSimulatedHarness, type Simulation } from "./index.ts";

/** A kernel's parameters are inferred from its first launch: pointers for tensors, and `int` for numbers. */
function createArtifact(plan: Plan, subjectName: string, root: string): Artifact {
  const { kind, path } = plan.subjects[subjectName]!;
  if (kind === "python") return { kind, path, tree: root };
  if (kind !== "kernel") return { kind: "launcher", path };
  const { launch } = plan.cases.flatMap(({ arms }) => arms).find(({ subject }) => subject === subjectName)!;
  const parameters = launch!.args.map(
    (argument): KernelParameter =>
      "value" in argument && argument.value !== 0 ? { kind: "int", bytes: 4 } : { kind: "pointer", bytes: 8 },
  );
  return { kind, path, symbol: KERNEL_FUNCTION.name, parameters };
}

/** Every subject builds to the simulated cubin. */
async function simulateBuild(file: string, root = dirname(file), base?: string): Promise<BuiltExperiment> {
  const { plan, files } = loadExperiment(file, { root, base });
  const subjectsByRevision = Map.groupBy(Object.values(plan.subjects), ({ revision }) => revision);
  const listPaths = (revision: string | null) => (subjectsByRevision.get(revision) ?? []).map(({ path }) => path);
  const sources = readSources(getWorkingTree(root), [...files, ...listPaths(null)]);
  for (const [revision, [subject]] of subjectsByRevision)
    if (revision) sources.unshift(...readSources(await getSubjectTree(root, subject!, "sm_90"), listPaths(revision)));
  plan.sources = sources.map(({ source }) => source);

  const cubinDigest = sha256(CUBIN_CONTENT);
  const builds: Builds = { arch: "sm_90", subjects: {} };
  for (const [name, subject] of Object.entries(plan.subjects)) {
    const source = plan.sources.find(({ path, revision }) => path === subject.path && revision === subject.revision)!;
    subject.sources = [source.file];
    builds.subjects[name] = {
      status: "built",
      command: ["nvcc", subject.kind === "kernel" ? "-cubin" : "-shared", "-arch=sm_90", subject.path],
      sources: { [source.file]: source.sha256 },
      binaries: [{ name: "kernel.cubin", bytes: CUBIN_CONTENT.length, sha256: cubinDigest }],
      cubins: [{ sha256: cubinDigest, functions: [KERNEL_FUNCTION] }],
      markers: [],
    };
    if (subject.kind === "python") Object.assign(builds.subjects[name], { command: [], binaries: [], cubins: [] });
  }
  return {
    root,
    plan,
    builds,
    sources: new Map(sources.map(({ source, content }) => [source.file, content])),
    artifacts: new Map(Object.keys(plan.subjects).map((name) => [name, createArtifact(plan, name, root)])),
  };
}

export interface CollectionOptions extends Simulation {
  /** The run's directory. An unfinished run there is resumed. */
  path?: string;
  /** The project's root. Default: the experiment's directory. */
  root?: string;
  /** The value of --base. */
  base?: string;
  repeats?: number;
  drawnSeed?: number;
  computeDataDigests?: DataHasher;
  /** Called before the plan is frozen. */
  editBuilt?(built: BuiltExperiment): unknown;
}

export async function collectSimulated(file: string, options: CollectionOptions = {}) {
  const {
    path = createTemporaryDirectory(),
    repeats = 1,
    drawnSeed = 1,
    root,
    base,
    editBuilt,
    computeDataDigests,
    ...simulation
  } = options;
  const built = await simulateBuild(file, root, base);
  editBuilt?.(built);
  const harness = createSimulatedHarness({ noise: 0.01, ...simulation });
  const plans = Array.from({ length: repeats }, (_, index) => ({
    ...built,
    plan: assignSeeds({ ...built.plan, repeat: { index: index + 1, count: repeats } }, drawnSeed),
  }));
  const { name } = built.plan;
  await collectRun({
    path,
    name,
    plans,
    tools: { nvcc: "simulated" },
    connect: harness.createConnector,
    computeDataDigests,
  });
  return { path, ...harness, ...readRecords(join(path, getExperimentDirectory(plans[0]!.plan))) };
}
