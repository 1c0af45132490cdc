/** Builds harness/: a library of every file but main.cpp, and an executable of main.cpp on that library. */
import { writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import type { Plan } from "../format/schema/plan.ts";
import { EXIT, UserError } from "../support/errors.ts";
import { readFile } from "../support/files.ts";
import { resolvePackagePath } from "../support/installation.ts";
import type { BuiltHarness } from "./built.ts";
import { computeCacheKey, ensureEntry, listDirectory, readRecord, resolveCachePath } from "./cache.ts";
import { runJob, runOnFreeCore } from "./jobs.ts";
import { createLinkEnvironment, createRunPathFlags, findRuntimeLibrary } from "./libraries.ts";
import { findPrebuiltHarness, HARNESS_FILES, type HarnessManifest } from "./prebuilt-harness.ts";
import {
  findOptionalNvcc,
  findToolchain,
  formatGencodeFlag,
  readNvccVariables,
  requireArch,
  type Toolchain,
} from "./toolchain.ts";

const MAIN = "harness/main.cpp";
const INCLUDE_DIRECTORY = "kernels/include";
const FLAGS = ["-std=c++17", "-O2", "-Xcompiler=-fPIC", `-I${INCLUDE_DIRECTORY}`];
/** The runtime's symbols stay local, so that they neither replace a framework's nor resolve to them. */
const STATIC_RUNTIME_FLAGS = ["--cudart=static", "-Xlinker=--exclude-libs=libcudart_static.a", "-Xlinker=--strip-all"];
/**
 * A unity build: the .cpp files share this many translation units, because most of a file's compile time goes to its
 * headers. File-local names must therefore be unique in harness/. The count is fixed, so every machine builds the same code.
 */
const HOST_UNIT_COUNT = 3;

export interface HarnessBuild {
  root: string;
  toolchain: Toolchain;
  targets: HarnessManifest["targets"];
  /** Links the CUDA runtime statically, and records no path of this machine. */
  isRelocatable: boolean;
}

export const hasCuptiHeaders = ({ ownHeaders, cuptiHeaders }: Toolchain): boolean =>
  [...ownHeaders, ...cuptiHeaders].some((path) => readFile(join(path, "cupti.h")));

/** Only .cu files depend on `targets`. The last unit is `MAIN`. */
function listUnits({ toolchain, targets }: HarnessBuild) {
  const files = ["harness", INCLUDE_DIRECTORY].flatMap((directory) =>
    listDirectory(resolvePackagePath(directory)).map((name) => `${directory}/${name}`),
  );
  const pairWithDigest = (file: string) => [file, readFile(resolvePackagePath(file))?.sha256];
  const headers = files.filter((file) => /\.(h|hpp|cuh)$/.test(file)).map(pairWithDigest);
  const configuration = [toolchain.version, readNvccVariables(), hasCuptiHeaders(toolchain), headers];
  const createUnit = (sources: string[], flags: string[]) => ({
    sources,
    flags,
    key: computeCacheKey([configuration, flags, sources.map(pairWithDigest)]),
  });
  const deviceFlags = [...FLAGS, "--threads=0", ...targets.map(formatGencodeFlag)];
  const hostFlags = [...FLAGS, "-Wno-deprecated-gpu-targets", "-I."];
  const hostFiles = files.filter((file) => file.endsWith(".cpp") && file !== MAIN);
  const hostGroups = Map.groupBy(hostFiles, (_, index) => index % HOST_UNIT_COUNT);
  return [
    ...files.filter((file) => file.endsWith(".cu")).map((file) => createUnit([file], deviceFlags)),
    ...hostGroups.values().map((sources) => createUnit(sources, hostFlags)),
    createUnit([MAIN], hostFlags),
  ];
}

/** Returns the path of a translation unit that consists of `sources`. */
function ensureUnitSource(sources: string[], scratch: string): string {
  if (sources.length === 1) return sources[0]!;
  const path = join(scratch, "unit.cpp");
  writeFileSync(path, sources.map((file) => `#include "${file}"\n`).join(""));
  return path;
}

/** Returns the cache entry, which has the `HARNESS_FILES`. */
export function compileHarness(build: HarnessBuild): Promise<string> {
  const { root, toolchain, targets, isRelocatable } = build;
  const { library, executable, manifest } = HARNESS_FILES;
  const units = listUnits(build);
  const runNvcc = async (args: string[], cwd: string, env?: NodeJS.ProcessEnv) => {
    const { ok, output } = await runOnFreeCore(() => runJob(toolchain.nvcc, args, { cwd, env }));
    if (ok) return;
    const tools = `nvcc ${toolchain.version} and ${toolchain.host}`;
    throw new UserError(`the harness does not build with ${tools}:\n${output.trim()}`, EXIT.failure);
  };
  const compileUnit = ({ sources, flags, key }: (typeof units)[number]) =>
    ensureEntry(root, resolveCachePath(root, "objects", key), (directory, scratch) => {
      const cupti = toolchain.cuptiHeaders.map((path) => `-I${path}`);
      const source = ensureUnitSource(sources, scratch);
      return runNvcc([...flags, ...cupti, "-c", source, "-o", join(directory, "unit.o")], resolvePackagePath("."));
    });

  const key = computeCacheKey([isRelocatable, units.map((unit) => unit.key)]);
  return ensureEntry(root, resolveCachePath(root, "harness", key), async (directory, scratch) => {
    const objects = (await Promise.all(units.map(compileUnit))).map((path) =>
      relative(directory, join(path, "unit.o")),
    );
    const main = objects.pop()!;
    const env = createLinkEnvironment(findRuntimeLibrary(toolchain), scratch);
    const link = [formatGencodeFlag(targets[0]!), "--no-device-link", "-ldl", "-lpthread"];
    link.push(...(isRelocatable ? STATIC_RUNTIME_FLAGS : ["--cudart=shared"]));
    link.push(...createRunPathFlags(["$ORIGIN", ...(isRelocatable ? [] : toolchain.libraryPaths)]));
    await runNvcc(["-shared", ...objects, ...link, "-Xlinker=-z,defs", "-o", library], directory, env);
    await runNvcc([main, "-L.", `-l:${library}`, ...link, "-o", executable], directory, env);
    const record: HarnessManifest = { tools: { nvcc: toolchain.version, host_compiler: toolchain.host }, targets };
    writeFileSync(join(directory, manifest), JSON.stringify(record));
  });
}

/**
 * A launcher shares the CUDA runtime with the harness, which reads its launch errors from it. The prebuilt harness has
 * a private runtime, so it serves `plans` with a launcher only where there is no nvcc.
 */
function selectPrebuiltHarness(arch: string, plans: Plan[]): BuiltHarness | undefined {
  const hasLauncher = plans.some(({ subjects }) => Object.values(subjects).some(({ kind }) => kind === "launcher"));
  return hasLauncher && findOptionalNvcc() ? undefined : findPrebuiltHarness(arch);
}

export async function buildHarness({
  root,
  arch,
  plans = [],
}: {
  root: string;
  arch: string;
  plans?: Plan[];
}): Promise<BuiltHarness> {
  const prebuilt = selectPrebuiltHarness(arch, plans);
  if (prebuilt) return prebuilt;
  const toolchain = await findToolchain(root);
  requireArch(toolchain, arch);
  const entry = await compileHarness({ root, toolchain, targets: [arch], isRelocatable: false });
  // A cache that was copied from another machine was built by that machine's host compiler.
  const manifest = readRecord<HarnessManifest>(join(entry, HARNESS_FILES.manifest));
  return {
    executable: join(entry, HARNESS_FILES.executable),
    library: join(entry, HARNESS_FILES.library),
    tools: { nvcc: toolchain.version, host_compiler: manifest?.tools.host_compiler ?? "unknown" },
    libraryPaths: toolchain.libraryPaths,
  };
}
