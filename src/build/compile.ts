/**
 * Compiles one subject through the cache. An entry is builds/<configuration>/<inputs>: the first key covers what is
 * known before compiling, and the second the files that the compiler and the linker read.
 */
import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { basename, delimiter, dirname, join, relative, resolve } from "node:path";
import { getDirectoriesInFlags } from "../experiment/source-names.ts";
import { sha256 } from "../format/digest.ts";
import type { Build } from "../format/schema/builds.ts";
import type { Subject } from "../format/schema/plan.ts";
import { UserError } from "../support/errors.ts";
import { computeFileDigest, getFileStamp, readFile } from "../support/files.ts";
import type { Artifact } from "./built.ts";
import {
  computeCacheKey,
  listDirectory,
  publishEntry,
  readRecord,
  removePath,
  resolveCachePath,
  withScratchDirectory,
} from "./cache.ts";
import { readMarkers, readPtxasReport } from "./device-code.ts";
import { explainFailure, explainMissingLibraries, explainWorkingTreeRead, NOT_FOUND } from "./diagnostics.ts";
import {
  ABA_HEADERS,
  areInputsCurrent,
  findWorkingTreeInput,
  getHeaderSearchPath,
  type HeaderSearch,
  type Inputs,
  parseDependencies,
  recordInputs,
} from "./inputs.ts";
import { createSingleFlight, runJob, runOnFreeCore } from "./jobs.ts";
import {
  createLinkEnvironment,
  createRunPathFlags,
  findLibraries,
  findRuntimeLibrary,
  type Library,
  readLinkedFileDigests,
} from "./libraries.ts";
import { createNvccArguments, getIncludeDirectories } from "./nvcc-arguments.ts";
import { readProbe, type Signature } from "./signatures.ts";
import { getSpecificArch, testsFeatureMacro, UNSUPPORTED_ON_TARGET } from "./specific-arch.ts";
import { LINKER_TRACE_FLAG, splitLinkerTrace } from "./system-inputs.ts";
import {
  findToolchain,
  getUnversionedHeaderPaths,
  readHostCompilerDigests,
  readNvccVariables,
  requireArch,
  splitSearchPath,
} from "./toolchain.ts";
import { type Tree, toProjectPath } from "./tree.ts";

/** The result of compiling or inspecting a subject. An absent list is empty. */
export interface BuildOutcome extends Partial<Omit<Build, "status" | "sources">> {
  /** The sources, relative to the tree. */
  paths: string[];
  artifact?: Artifact;
  ran?: boolean;
  /** With a `reason`: the fault is the machine's, not the subject's. */
  unavailable?: boolean;
}

interface Compilation extends HeaderSearch {
  subject: Subject;
  arch: string;
  args: string[];
  libraries: Library[];
}

interface Entry extends Pick<BuildOutcome, "reason" | "binaries" | "cubins" | "markers"> {
  inputs: Inputs;
  signature?: Signature;
  /** The code needs an architecture-specific target, such as sm_90a. */
  needsSpecificArch: boolean;
}

const RECORD = "build.json";
/** In an entry: the PTX that its cubin was assembled from. */
export const PTX_FILE = "kernel.ptx";
/** Errors that the same inputs always give, unlike those of a full disk or a killed compiler. */
const DETERMINISTIC_FAILURE = /errors? detected in the compilation|^ptxas.*(\berror\s+:|Unresolved extern function)/m;

const getBinaryName = ({ kind }: Subject): string => (kind === "kernel" ? "kernel.cubin" : "launcher.so");

const listProjectPaths = ({ files }: Inputs, tree: Tree): string[] =>
  Object.keys(files).filter((path) => toProjectPath(tree, resolve(tree.directory, path)) === path);

function computeConfigurationKey({ subject, tree, toolchain, args, libraries }: Compilation): string {
  const headers = [
    join(tree.directory, subject.path),
    ...listDirectory(ABA_HEADERS).map((name) => join(ABA_HEADERS, name)),
  ];
  // The directory of a library outside the toolkit becomes part of the binary, as its RUNPATH.
  const linked = libraries
    .filter(({ path }) => !toolchain.libraryPaths.includes(dirname(path)))
    .map(({ path }) => (/\.[ao]$/.test(path) ? readFile(path)?.sha256 : [path, getFileStamp(path)]));
  return computeCacheKey([
    [toolchain.version, readNvccVariables(), args],
    readHostCompilerDigests(toolchain, args, tree.directory),
    subject.kind === "kernel" ? null : splitSearchPath("LIBRARY_PATH"),
    headers.map((path) => readFile(path)?.sha256),
    subject.link.length > 0 ? [linked, getHeaderSearchPath()] : null,
  ]);
}

function findCacheEntry(directory: string, compilation: Compilation): { entry: Entry; directory: string } | undefined {
  for (const name of listDirectory(directory)) {
    const entryDirectory = join(directory, name);
    const entry = readRecord<Entry>(join(entryDirectory, RECORD));
    if (entry && !areInputsCurrent(entry.inputs, compilation)) continue;
    const binary = entry?.binaries?.[0];
    if (entry && (!binary || readFile(join(entryDirectory, binary.name))?.sha256 === binary.sha256))
      return { entry, directory: entryDirectory };
    removePath(entryDirectory);
  }
  return undefined;
}

const listLibraryHeaders = (libraries: Library[]): string[] => libraries.flatMap(({ headers }) => headers ?? []);

function runNvcc({ subject, tree, toolchain, args, libraries }: Compilation, scratch: string) {
  const outputDirectory = relative(tree.directory, scratch);
  const outputs = [
    "--keep",
    "--keep-dir",
    outputDirectory,
    "-MD",
    "-MF",
    `${outputDirectory}/rule.d`,
    "-MT",
    "subject",
  ];
  const directories = libraries.filter(({ path }) => !/\.[ao]$/.test(path)).map(({ path }) => dirname(path));
  const linkerFlags =
    subject.kind === "kernel"
      ? []
      : [LINKER_TRACE_FLAG, ...createRunPathFlags([...directories, ...toolchain.libraryPaths])];
  const headers = [ABA_HEADERS, ...splitSearchPath("CPATH"), ...listLibraryHeaders(libraries)];
  return runJob(
    toolchain.nvcc,
    [...args, ...linkerFlags, ...outputs, "-o", `${outputDirectory}/entry/${getBinaryName(subject)}`],
    {
      cwd: tree.directory,
      env: {
        CPATH: headers.join(delimiter),
        ...createLinkEnvironment([...libraries, ...findRuntimeLibrary(toolchain)], scratch),
      },
    },
  );
}

function describeBinary(
  subject: Subject,
  scratch: string,
  report: string,
): Omit<Entry, "inputs" | "needsSpecificArch"> {
  const readIntermediates = (extension: string) =>
    listDirectory(scratch)
      .filter((name) => name.endsWith(extension))
      .map((name) => readFileSync(join(scratch, name)));
  const binary = readFileSync(join(scratch, "entry", getBinaryName(subject)));
  const cubins =
    subject.kind === "kernel" ? [binary] : readIntermediates(".cubin").filter((cubin) => binary.includes(cubin));
  const signature = subject.kind === "kernel" ? readProbe(readIntermediates(".ptx").join("\n")) : undefined;
  const functions = readPtxasReport(report);
  if (signature === null || (signature && !functions.some(({ name }) => name === signature.symbol))) {
    return {
      reason: `"${subject.entry}" is not a __global__ function that ${subject.path} defines. Correct \`kernel:\`.`,
    };
  }
  return {
    signature,
    binaries: [computeFileDigest(getBinaryName(subject), binary)],
    cubins: cubins.map((cubin) => ({
      sha256: sha256(cubin),
      functions: functions.filter(({ name }) => cubin.includes(name)),
    })),
    markers: readMarkers(Buffer.concat(cubins)),
  };
}

async function compileIntoCache(compilation: Compilation, directory: string, scratch: string) {
  const { subject, tree, arch } = compilation;
  mkdirSync(join(scratch, "entry"));
  const started_ms = statSync(scratch).ctimeMs;
  const { ok, output: tracedOutput } = await runNvcc(compilation, scratch);
  const { linked, messages: output } = splitLinkerTrace(tracedOutput, tree, scratch);

  // A missing header stops the compiler before it lists what it read, and then its message is all there is.
  const rule = readFile(join(scratch, "rule.d"))?.content.toString();
  const dependencies = rule ? parseDependencies(rule) : (output.match(/(?<=^|from )[^:\s][^:\n]*(?=:\d+[:,])/gm) ?? []);
  const inputs = recordInputs([subject.path, ...dependencies], linked, compilation);
  const paths = listProjectPaths(inputs, tree);
  const edited = paths.find((path) => statSync(join(tree.directory, path)).ctimeMs > started_ms);
  if (edited) throw new UserError(`${edited} changed while it was being compiled. Run the command again.`);

  const readSourceTexts = () => paths.map((path) => readFile(join(tree.directory, path))!.content.toString());
  const hasFeatureMacro = (path: string) =>
    testsFeatureMacro(readFile(resolve(tree.directory, path))?.content.toString() ?? "", arch);
  const entry: Entry = {
    inputs,
    needsSpecificArch: ok ? Object.keys(inputs.files).some(hasFeatureMacro) : UNSUPPORTED_ON_TARGET.test(output),
    ...(ok
      ? describeBinary(subject, scratch, output)
      : { reason: explainFailure(output, subject, tree, readSourceTexts()) }),
  };
  if (!ok && !(rule && DETERMINISTIC_FAILURE.test(output))) return { entry, directory };
  // Of a launcher that is compiled for several architectures, it is not known here which code the device will run.
  const ptxNames = entry.binaries ? listDirectory(scratch).filter((name) => name.endsWith(".ptx")) : [];
  if (ptxNames.length === 1) renameSync(join(scratch, ptxNames[0]!), join(scratch, "entry", PTX_FILE));
  writeFileSync(join(scratch, "entry", RECORD), JSON.stringify(entry));
  const entryDirectory = join(directory, computeCacheKey(inputs));
  publishEntry(join(scratch, "entry"), entryDirectory);
  // Another process may have been first, and its library need not equal ours byte for byte.
  return { entry: readRecord<Entry>(join(entryDirectory, RECORD)) ?? entry, directory: entryDirectory };
}

const compileOnce = createSingleFlight<{ entry: Entry; directory: string }>();

async function compileForArch(
  subject: Subject,
  tree: Tree,
  arch: string,
): Promise<BuildOutcome & Pick<Entry, "needsSpecificArch">> {
  const toolchain = await findToolchain(tree.root);
  requireArch(toolchain, arch);
  const args = createNvccArguments(subject, tree, arch);
  const { found: libraries, absent } = findLibraries(subject.link, tree.directory, toolchain);
  const headerDirectories = [
    ".",
    ...getIncludeDirectories(subject, tree),
    ...getDirectoriesInFlags(subject),
    ...listLibraryHeaders(libraries),
    ...getUnversionedHeaderPaths(),
  ];
  const compilation = { subject, tree, toolchain, arch, args, libraries, headerDirectories };
  const configurationDirectory = resolveCachePath(tree.root, "builds", computeConfigurationKey(compilation));
  const linked = readLinkedFileDigests(libraries, tree);

  const hit = findCacheEntry(configurationDirectory, compilation);
  const { entry, directory } =
    hit ??
    (await compileOnce(`${configurationDirectory} ${tree.directory}`, () =>
      runOnFreeCore(() =>
        withScratchDirectory(tree.root, (scratch) => compileIntoCache(compilation, configurationDirectory, scratch)),
      ),
    ));
  const { inputs, signature, needsSpecificArch, ...compiled } = entry;
  const workingTreeInput = findWorkingTreeInput(inputs, tree);
  const build: typeof compiled = workingTreeInput ? { reason: explainWorkingTreeRead(workingTreeInput) } : compiled;
  const path = join(directory, getBinaryName(subject));
  const artifact: Artifact = signature ? { kind: "kernel", path, ...signature } : { kind: "launcher", path };
  // Only a linker error proves that a library is absent, since flags can add any directory.
  const unavailable = absent.length > 0 && NOT_FOUND.test(build.reason ?? "");
  return {
    ...build,
    ...(unavailable && { unavailable, reason: explainMissingLibraries(absent, build.reason!) }),
    binaries: [...(build.binaries ?? []), ...linked],
    command: [...readNvccVariables(), basename(toolchain.nvcc), ...args],
    paths: listProjectPaths(inputs, tree),
    artifact,
    ran: !hit,
    needsSpecificArch,
  };
}

/** Compiles for `arch`, or for its architecture-specific variant where the code needs that. Both results are cached. */
export async function compileSubject(subject: Subject, tree: Tree, arch: string): Promise<BuildOutcome> {
  const specificArch = getSpecificArch(arch);
  if (!specificArch) return compileForArch(subject, tree, arch);
  const source = readFile(join(tree.directory, subject.path))!.content.toString();
  if (testsFeatureMacro(source, arch)) return compileForArch(subject, tree, specificArch);
  const plain = await compileForArch(subject, tree, arch);
  // With a target in the subject's flags, the second command equals the first and is a cache hit.
  if (!plain.needsSpecificArch) return plain;
  const specific = await compileForArch(subject, tree, specificArch);
  return { ...specific, ran: plain.ran || specific.ran };
}
