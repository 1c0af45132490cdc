import { join } from "node:path";
import { isPrebuilt } from "../experiment/subject.ts";
import type { Subject } from "../format/schema/plan.ts";
import { isFile, readFile, readFileDigest } from "../support/files.ts";
import { FOREIGN_DIRECTORIES } from "../support/paths.ts";
import type { BuiltSubject } from "./built.ts";
import { runCommand } from "./command.ts";
import { type BuildOutcome, compileSubject } from "./compile.ts";
import { cleanOutput } from "./diagnostics.ts";
import { inspectPrebuilt } from "./prebuilt.ts";
import { inspectPython } from "./python.ts";
import { getSubjectTree, readSources, type Tree } from "./tree.ts";

export interface SubjectOptions {
  root: string;
  arch: string;
  /** Patterns for sources that no compiler reports. */
  patterns?: string[];
}

async function produceArtifact(subject: Subject, tree: Tree, arch: string): Promise<BuildOutcome> {
  if (subject.command) {
    const { ok, output } = await runCommand(subject.command, tree, arch);
    if (!ok) return { paths: [], reason: `\`${subject.command}\` failed:\n${cleanOutput(output, tree, "end")}` };
  }
  if (!isFile(join(tree.directory, subject.path))) {
    const revisionSuffix = tree.revision ? ` in revision ${tree.revision.slice(0, 12)}` : "";
    const commandSuffix = subject.command ? ` after \`${subject.command}\`` : "";
    const uncommitted = tree.revision && !subject.command && isFile(join(tree.root, subject.path));
    const advice = uncommitted ? " Commit the version to compare with, or name a later revision." : "";
    return { paths: [], reason: `There is no file ${subject.path}${revisionSuffix}${commandSuffix}.${advice}` };
  }
  if (subject.kind === "python") return inspectPython(subject, tree);
  return isPrebuilt(subject) ? inspectPrebuilt(subject, tree) : compileSubject(subject, tree, arch);
}

async function matchPatterns(patterns: string[], tree: Tree): Promise<string[]> {
  if (patterns.length === 0) return [];
  const { default: glob } = await import("fast-glob");
  const ignore = FOREIGN_DIRECTORIES.map((directory) => `**/${directory}/**`);
  return glob.sync(patterns, { cwd: tree.directory, ignore }).map((path) => join(path));
}

/** A typo in a pattern would leave sources out of the packet. An older revision may lack a file. */
async function explainUnmatchedPattern(patterns: string[], tree: Tree): Promise<string | undefined> {
  if (tree.revision !== null) return undefined;
  for (const pattern of patterns.filter((item) => !item.startsWith("!"))) {
    if ((await matchPatterns([pattern], tree)).length > 0) continue;
    return `No file matches ${pattern}, which \`build.sources\` lists. Patterns start at the experiment file's directory, and a whole directory is DIRECTORY/**.`;
  }
  return undefined;
}

/** A subject that does not build is a `failed` build. Only a fault of the machine or the call throws. */
export async function buildSubject(
  subject: Subject,
  { root, arch, patterns = [] }: SubjectOptions,
): Promise<BuiltSubject> {
  const tree = await getSubjectTree(root, subject, arch);
  const outcome = await produceArtifact(subject, tree, arch);
  const { command = [], binaries = [], cubins = [], markers = [] } = outcome;
  const reason = outcome.reason ?? (await explainUnmatchedPattern(patterns, tree));

  // A pattern such as ext/** also matches what the command built there, and a packet holds no binaries.
  const matched = await matchPatterns(patterns, tree);
  const isText = (path: string) => !readFile(join(tree.directory, path))!.content.includes(0);
  const binaryPaths = matched.filter((path) => !isText(path) && !binaries.some(({ name }) => name === path)).sort();
  const sources = readSources(tree, [...outcome.paths, ...matched.filter(isText)]);
  return {
    build: {
      status: reason === undefined ? "built" : outcome.unavailable ? "unavailable" : "failed",
      ...(reason !== undefined && { reason }),
      command: subject.command
        ? ["sh", "-c", subject.command, ...(command.length > 0 ? ["&&", ...command] : [])]
        : command,
      sources: Object.fromEntries(sources.map(({ source }) => [source.file, source.sha256])),
      binaries: [...binaries, ...binaryPaths.map((path) => readFileDigest(path, join(tree.directory, path)))],
      cubins,
      markers,
    },
    sources,
    artifact: reason === undefined ? outcome.artifact : undefined,
    cached: !outcome.ran && !subject.command,
  };
}
