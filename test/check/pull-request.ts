/** Pull requests on a project that requires packets. Their plans come from real experiment files, and only times are invented. */
import assert from "node:assert/strict";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { stringify } from "yaml";
import type { CheckResult } from "../../src/check/check.ts";
import { computeDataDigests } from "../../src/check/data-files.ts";
import { loadExperiment } from "../../src/experiment/load.ts";
import type { Builds } from "../../src/format/schema/builds.ts";
import type { Plan } from "../../src/format/schema/plan.ts";
import { packRuns } from "../../src/pack/pack.ts";
import type { SourceText } from "../support/synthetic-plan.ts";
import { createSyntheticRun, type SyntheticOptions } from "../support/synthetic-run.ts";
import { KERNEL, NEW, OLD, Project } from "./project.ts";

export const POLICY_FILE = "aba-policy.yaml";
export const POLICY = "packets: [packets]\nrequire_packet_for: [kernels]\n";
export const EXPERIMENT = "bench/softmax.yaml";
export const ARM = { source: `../${KERNEL}`, kernel: "softmax", grid: "rows", block: 64, args: ["x", "y", "columns"] };
export const X = { role: "in", shape: ["rows", "columns"] };
export const Y = { role: "out", shape: ["rows", "columns"] };
/** Warm and cold, which the first experiment of an edited kernel needs. formatExperiment otherwise times only warm. */
export const DEFAULT_TIMINGS = { protocol: {} };

/** An experiment file on the kernel, with `settings` overriding its top-level keys. */
export const formatExperiment = (settings: object = {}): string =>
  stringify(
    {
      params: { columns: 64 },
      tensors: { x: X, y: Y },
      cases: { rows: [1, 2, 3] },
      oracle: "softmax",
      control: ARM,
      protocol: { cache: "warm" },
      ...settings,
    },
    { aliasDuplicateObjects: false },
  );

export interface MeasureOptions extends Omit<SyntheticOptions, "sources" | "candidates"> {
  file?: string;
  /** The value of --base: "main", or null for none. */
  base?: string | null;
  /** Of each candidate, or for each case: 0.8. */
  ratio?: number | number[];
  packet?: string;
  /** Runs before the run is packed, with the directory of its experiment. */
  editRun?: (directory: string) => void;
}

/** Stands in for the compiler's list of dependencies. */
function readSources(project: Project, path: string, revision: string | null): SourceText[] {
  const submodule = /^vendor\/[^/]+/.exec(path)?.[0];
  const readCommitted = () =>
    submodule
      ? project.runGit(
          "-C",
          submodule,
          "show",
          `${project.runGit("rev-parse", `${revision}:${submodule}`)}:${path.slice(submodule.length + 1)}`,
        )
      : project.runGit("show", `${revision}:${path}`);
  const text = revision ? `${readCommitted()}\n` : project.readFile(path);
  const includes = [...text.matchAll(/^#include "(.*)"/gm)].map(([, name]) => join(dirname(path), name!));
  return [
    { path, text, revision: revision ?? undefined },
    ...includes.flatMap((file) => readSources(project, file, revision)),
  ];
}

/** A synthetic run compiles every subject, and replay rejects cubins of a Python subject. */
function removePythonCubins(directory: string, { subjects }: Pick<Plan, "subjects">): void {
  const path = join(directory, "builds.json");
  const builds: Builds = JSON.parse(readFileSync(path, "utf8"));
  for (const [name, build] of Object.entries(builds.subjects))
    if (subjects[name]!.kind === "python") Object.assign(build, { command: [], binaries: [], cubins: [] });
  writeFileSync(path, JSON.stringify(builds));
}

/** The working tree stands in for the export of each revision. */
function recordDataDigests({ root }: Project, directory: string): void {
  const [plan, environment] = ["plan.json", "environment.json"].map((file) =>
    JSON.parse(readFileSync(join(directory, file), "utf8")),
  );
  const data_sha256 = computeDataDigests(root, plan, () => [root]);
  writeFileSync(join(directory, "environment.json"), JSON.stringify({ ...environment, data_sha256 }));
}

/** As `aba collect FILE --base main` and `aba pack` would. */
export function measure(project: Project, options: MeasureOptions = {}): Project {
  const { file = EXPERIMENT, base = "main", ratio = 0.8, packet = "packets/new" } = options;
  const { plan: loaded, files } = loadExperiment(project.resolvePath(file), {
    root: project.root,
    base: base ?? undefined,
  });
  const toFile = ({ path, revision }: SourceText) => (revision ? `@${revision.slice(0, 12)}/${path}` : path);
  const sources = files.flatMap((path) => readSources(project, path, null));
  for (const subject of Object.values(loaded.subjects)) {
    const subjectSources = readSources(project, subject.path, subject.revision);
    subject.sources = subjectSources.map(toFile);
    sources.push(...subjectSources);
  }
  const candidates = loaded.arms.filter(({ role }) => role === "candidate").map(({ name }) => [name, ratio]);
  const editPlan = (plan: Plan) => {
    const { arms, subjects, oracle, cases, accepted, protocol } = loaded;
    Object.assign(plan, { file, arms, subjects, oracle, cases, accepted });
    // A small, fixed block count keeps the packet small.
    const { blocks, samples } = plan.protocol;
    Object.assign(plan.protocol, protocol, { blocks, samples, stopping: undefined });
    const usedFiles = new Set(sources.map(toFile));
    plan.sources = plan.sources.filter((source) => usedFiles.has(source.file));
    options.editPlan?.(plan);
  };
  const { name } = loaded;
  const run = createSyntheticRun({
    ...options,
    name,
    candidates: Object.fromEntries(candidates),
    sources: Object.fromEntries(["baseline", ...candidates.map(([arm]) => arm)].map((arm) => [arm, sources])),
    editPlan,
  });
  rmSync(join(run, name, "sources", `${name}.yaml`), { force: true });
  if (!options.repeats && !options.shards) removePythonCubins(join(run, name), loaded);
  if (!options.repeats && !options.shards) recordDataDigests(project, join(run, name));
  options.editRun?.(join(run, name));
  packRuns([run], { out: project.resolvePath(packet), force: true });
  return project;
}

/** A project whose `main` has the policy, the kernel, its experiment, an unrelated packet and `files`. */
export const createProject = (
  files: Record<string, string | null> = {},
  prepare?: (main: Project) => void,
): Project => {
  const entries = Object.entries({ [POLICY_FILE]: POLICY, [EXPERIMENT]: formatExperiment(), ...files });
  return Project.create(
    Object.fromEntries(entries.flatMap(([file, text]) => (text === null ? [] : [[file, text]]))),
    (main) => {
      addUnrelatedPacket(main);
      prepare?.(main);
    },
  );
};

/** The same, with the kernel edited on the branch. */
export const createPullRequest = (files: Record<string, string | null> = {}): Project =>
  createProject(files).writeFiles({ [KERNEL]: NEW });

let unrelatedPacket: string | undefined;

/** Keeps `packets` from being empty, which is a failure of its own. */
function addUnrelatedPacket(project: Project): void {
  if (!unrelatedPacket) {
    unrelatedPacket = new Project().resolvePath("unrelated.zip");
    packRuns([createSyntheticRun({ name: "unrelated", cases: 1 })], { out: unrelatedPacket });
  }
  cpSync(unrelatedPacket, project.resolvePath("packets/unrelated.zip"));
}

/** The kernel includes tile.h from the submodule vendor/library. */
export function createSubmoduleProject(): { project: Project; library: Project } {
  const library = Project.create({ "tile.h": "// tile\n" });
  const project = createProject({ [KERNEL]: `#include "../vendor/library/tile.h"\n${OLD}` }, (main) =>
    main.runGit("-c", "protocol.file.allow=always", "submodule", "add", `file://${library.root}`, "vendor/library"),
  );
  return { project, library };
}

export function updateSubmodule(project: Project, library: Project, files: Record<string, string>): Project {
  library.writeFiles(files).commit();
  project.runGit("-C", "vendor/library", "pull", "--quiet");
  return project.commit();
}

export function editBaseBranch(project: Project, files: Record<string, string>): void {
  project.runGit("switch", "--quiet", "main");
  project.writeFiles(files).commit().runGit("switch", "--quiet", "change");
}

/** Commits, and runs the real `aba check --base main`. Asserts the distinct codes of the failures, and returns all problems. */
export function expectFailures(project: Project, codes: string[], ...patterns: RegExp[]): CheckResult["problems"] {
  const { status, stdout, stderr } = project.commit().runCheck(["--base", "main", "--json"]);
  assert.equal(stderr, "");
  const { problems }: CheckResult = JSON.parse(stdout);
  const failures = problems.filter(({ level }) => level === "refused" || level === "policy");
  const messages = failures.map(({ message }) => message).join("\n");
  assert.deepEqual([...new Set(failures.map(({ code }) => code))].sort(), codes.toSorted(), messages);
  assert.equal(status === 0, codes.length === 0);
  for (const pattern of patterns) assert.match(messages, pattern);
  return problems;
}

export const expectPass = (project: Project): CheckResult["problems"] => expectFailures(project, []);
