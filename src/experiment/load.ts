/** experiment.yaml → plan. */
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, parse } from "node:path";
import { FORMAT_VERSION } from "../format/constants.ts";
import { computeJsonDigest } from "../format/digest.ts";
import type { Case, Oracle, Plan } from "../format/schema/plan.ts";
import { UserError } from "../support/errors.ts";
import { getPathWithin } from "../support/paths.ts";
import { readArms } from "./arms.ts";
import { expandCases, readWorkCounts } from "./cases.ts";
import { readDeclarations } from "./declarations.ts";
import { readDocument } from "./document.ts";
import type { Experiment } from "./experiment.ts";
import { EXPERIMENT_FILES, findExperimentIn } from "./find.ts";
import { assertReturnable } from "./inferred-outputs.ts";
import { toName } from "./names.ts";
import { readOracle } from "./oracle.ts";
import { resolveExistingFile } from "./paths.ts";
import { type Commits, Project } from "./project.ts";
import { readProtocol, readTiming } from "./protocol.ts";
import { type Choice, getChosenPoint, getDefaultPoint, readSpace, type Space } from "./space.ts";
import { type ArmContext, resolveArm } from "./subject.ts";
import { SubjectTable } from "./subjects.ts";
import { readTensors } from "./tensors.ts";

export { findDefaultExperiment } from "./find.ts";

export interface LoadOptions {
  root: string;
  /** A git ref to compare the working tree with. */
  base?: string;
  /** A cache of resolved refs, which loading adds to. */
  commits?: Commits;
  choice?: Choice;
}

export interface LoadedExperiment extends Experiment {
  /** One for each arm that has `tune:`. */
  spaces: Space[];
  /** The absolute path of the experiment file whose search it follows, if it names one. */
  searchFile?: string;
}

function resolveExperimentPath(inputPath: string, root: string): string {
  if (!existsSync(inputPath)) throw new UserError(`${inputPath}: no such file. \`aba init\` writes an example.`);
  const filePath = findExperimentIn(inputPath) ?? inputPath;
  // Only the directory is resolved: a link to a file keeps the path of the link.
  const path = join(realpathSync(dirname(filePath)), basename(filePath));
  if (getPathWithin(root, path) === null)
    throw new UserError(`${inputPath} is outside the project. Run aba from its directory.`);
  return path;
}

const getDefaultName = (path: string): string =>
  toName(EXPERIMENT_FILES.includes(basename(path)) ? basename(dirname(path)) : parse(path).name) || "experiment";

export function loadExperiment(inputPath: string, { root, base, commits, choice }: LoadOptions): LoadedExperiment {
  const project = new Project(realpathSync(root), commits);
  const path = resolveExperimentPath(inputPath, project.root);
  const file = readDocument(path, project.root, project.files);
  const arms = readArms(file, project, base);
  const expanded = expandCases(file);
  const contexts = new Map<string, ArmContext>(
    expanded.map(({ name, scope }) => [name, { file, project, scope, tensors: readTensors(file, scope, project) }]),
  );
  const spaces = arms.filter(({ entry }) => entry.tune).map((arm) => readSpace(arm, contexts));

  const table = new SubjectTable();
  let oracle: Oracle | undefined;
  const cases = expanded.map(({ name, entry, scope }): Case => {
    const context = contexts.get(name)!;
    const caseOracle = readOracle(file, context.tensors, scope, project);
    oracle ??= caseOracle;
    return {
      name,
      params: scope.params,
      tensors: context.tensors,
      ...(computeJsonDigest(caseOracle) !== computeJsonDigest(oracle) && { oracle: caseOracle }),
      ...readWorkCounts(file, scope),
      ...readTiming(file.protocol ?? {}, entry, scope),
      arms: arms.map((arm) => {
        const space = spaces.find((tuned) => tuned.arm === arm.name);
        const point =
          space && ((choice && getChosenPoint(choice, space, name)) ?? getDefaultPoint(arm, space, name, context));
        return table.add(resolveArm(arm, context, point));
      }),
    };
  });

  const subjects = table.getSubjects();
  const hasPython = Object.values(subjects).some(({ kind }) => kind === "python");
  const plan: Plan = {
    format: FORMAT_VERSION,
    name: file.name ?? getDefaultName(path),
    origin: "collected",
    file: getPathWithin(project.root, path),
    ...(file.notes && { notes: file.notes.trim() }),
    repeat: { index: 1, count: 1 },
    shard: { index: 1, count: 1 },
    arms: arms.map(({ name, role }) => {
      const tuned_as = choice && spaces.find(({ arm }) => arm === name)?.tuned_as;
      return { name, role, ...(tuned_as && { tuned_as }) };
    }),
    subjects,
    sources: [],
    oracle: oracle!,
    protocol: readProtocol(file.protocol ?? {}, { hasPython, isTuned: choice !== undefined }),
    cases,
    // Expectations and hypotheses refer to the control that --base replaces.
    ...readDeclarations(base ? { accepted: file.accepted } : file, arms, cases, project.root),
    ...(choice && { search_sha256: choice.search_sha256 }),
  };
  assertReturnable(file, plan, spaces.length > 0);
  const searchFile = file.search && resolveExistingFile([file, "search"], file.search, project.root);
  return {
    root: project.root,
    plan,
    files: project.listPaths(),
    sourcePatterns: table.sourcePatterns,
    spaces,
    searchFile,
  };
}
