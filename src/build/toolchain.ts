/** Finds nvcc and queries its toolkit's directories. The result is cached, so that a cached build starts no process. */
import { existsSync, realpathSync, writeFileSync } from "node:fs";
import { basename, delimiter, join, resolve } from "node:path";
import { UserError } from "../support/errors.ts";
import { getFileStamp, isFile, readFile } from "../support/files.ts";
import { computeCacheKey, ensureEntry, readRecord, removePath, resolveCachePath } from "./cache.ts";
import { createSingleFlight, runJob } from "./jobs.ts";

const MINIMUM_CUDA = [12, 4] as const;
const WITHOUT_NVCC = "aba pack, replay, check, report and import work without it.";

export interface Toolchain {
  nvcc: string;
  version: string;
  /** The host compiler's name and version. */
  host: string;
  /** Differs between two builds of one version of the host compiler too. */
  hostDigest: string;
  /** What `nvcc --list-gpu-code` prints. */
  archs: string[];
  /** The directories that nvcc and the host compiler search by themselves. */
  ownHeaders: string[];
  /** The directory of cupti.h, when that is not with the other headers. */
  cuptiHeaders: string[];
  libraryPaths: string[];
  /** By program, to notice an upgrade: the nvcc on PATH may be a script that never changes. */
  stamps: Record<string, string | null>;
}

export const splitSearchPath = (variable: string): string[] =>
  (process.env[variable] ?? "").split(delimiter).filter(Boolean);

/** The compiler searches these too, and its version says nothing about what they hold. */
export const getUnversionedHeaderPaths = (): string[] => [
  "/usr/local/include",
  ...splitSearchPath("CPATH"),
  ...splitSearchPath("CPLUS_INCLUDE_PATH"),
];

/** The variables that add to nvcc's command line, as a shell would set them. */
export const readNvccVariables = (): string[] =>
  ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"]
    .filter((name) => process.env[name])
    .map((name) => `${name}=${process.env[name]}`);

export const findProgram = (program: string, extraDirectories: string[] = []): string | undefined =>
  [...splitSearchPath("PATH"), ...extraDirectories].map((directory) => resolve(directory, program)).find(isFile);

export const getPythonProgram = (): string => process.env.ABA_PYTHON ?? "python3";

export const findOptionalNvcc = (): string | undefined =>
  findProgram(
    "nvcc",
    splitSearchPath("CUDA_HOME").map((home) => join(home, "bin")),
  );

export function findNvcc(): string {
  const nvcc = findOptionalNvcc();
  if (nvcc) return nvcc;
  throw new UserError(
    `nvcc is neither on PATH nor in $CUDA_HOME/bin. Install the CUDA toolkit, ${MINIMUM_CUDA.join(".")} or newer, ` +
      `or set CUDA_HOME (often /usr/local/cuda). ${WITHOUT_NVCC}`,
  );
}

async function queryProgram(program: string, args: string[], cwd: string): Promise<string> {
  const { ok, output } = await runJob(program, args, { cwd });
  if (ok) return output;
  throw new UserError(
    `${program} does not work:\n${output.trim()}\nnvcc needs a host compiler, such as g++, on PATH. ${WITHOUT_NVCC}`,
  );
}

async function probeToolchain(nvcc: string, cwd: string): Promise<Toolchain> {
  const [, major, minor, patch] = /V(\d+)\.(\d+)\.(\d+)/.exec(await queryProgram(nvcc, ["--version"], cwd)) ?? [];
  const version = major ? `${major}.${minor}.${patch}` : "of an unknown version";
  if (!((Number(major) - MINIMUM_CUDA[0] || Number(minor) - MINIMUM_CUDA[1]) >= 0)) {
    throw new UserError(
      `${nvcc} is CUDA ${version}, and aba needs ${MINIMUM_CUDA.join(".")} or newer. ` +
        `Put a newer toolkit's bin directory first on PATH. ${WITHOUT_NVCC}`,
    );
  }
  // A dry run prints nvcc's settings and then its steps, each after "#$ ".
  const steps = await queryProgram(nvcc, ["--dryrun", "-E", "-x", "cu", "/dev/null"], cwd);
  const readSetting = (name: string) => [...steps.matchAll(new RegExp(`^#\\$ ${name}=(.*)`, "gm"))].at(-1)?.[1] ?? "";
  const readDirectories = (name: string) =>
    [...readSetting(name).matchAll(/"(?:-[IL])?(\/[^"]*)"/g)].map((match) => match[1]!);
  const hostCompiler = /^#\$ (.+?) (?:-\S+ )*-E /m.exec(steps)?.[1]?.replaceAll('"', "") ?? "gcc";
  const host = await queryProgram(hostCompiler, ["-E", "-v", "-x", "c++", "/dev/null"], cwd);
  const [, hostName = basename(hostCompiler), hostVersion = "unknown"] = /(\w+) version (\d[\d.]*)/.exec(host) ?? [];
  const unversionedPaths = getUnversionedHeaderPaths();
  const hostHeaders = [...host.matchAll(/^ (\/\S+)$/gm)].map((match) => match[1]!);

  const cupti = join(readSetting("TOP"), "extras", "CUPTI");
  const filterExisting = (paths: string[]) => [...new Set(paths.filter(existsSync).map((path) => resolve(path)))];
  const hostPath = findProgram(hostCompiler) ?? hostCompiler;
  // The program on PATH may be a wrapper, such as ccache, so the one that it starts is watched too.
  const frontEnd = /^ (\/\S+\/cc1plus) /m.exec(host)?.[1] ?? [];
  const programs = [join(readSetting("_HERE_"), "nvcc"), hostPath, frontEnd].flat();
  return {
    nvcc,
    version,
    host: `${hostName} ${hostVersion}`,
    hostDigest: computeCacheKey([/\w+ version .*/.exec(host)?.[0], readFile(hostPath)?.sha256]),
    archs: (await queryProgram(nvcc, ["--list-gpu-code"], cwd)).match(/sm_\d+/g) ?? [],
    ownHeaders: filterExisting([
      ...readDirectories("INCLUDES"),
      ...hostHeaders.filter((directory) => !unversionedPaths.includes(directory)),
    ]),
    cuptiHeaders: filterExisting([join(cupti, "include")]),
    libraryPaths: filterExisting([
      ...readDirectories("LIBRARIES").filter((path) => !path.endsWith("stubs")),
      join(cupti, "lib64"),
    ]),
    stamps: Object.fromEntries(programs.map((program) => [program, getFileStamp(program)])),
  };
}

const probeOnce = createSingleFlight<Toolchain>();

export function findToolchain(root: string): Promise<Toolchain> {
  const nvcc = findNvcc();
  const entry = resolveCachePath(
    root,
    "toolchains",
    computeCacheKey([nvcc, realpathSync(nvcc), getFileStamp(nvcc), readNvccVariables(), findProgram("gcc") ?? null]),
  );
  return probeOnce(entry, async () => {
    const file = join(entry, "toolchain.json");
    const cached = readRecord<Toolchain>(file);
    if (cached && Object.entries(cached.stamps).every(([program, stamp]) => getFileStamp(program) === stamp))
      return cached;
    const toolchain = await probeToolchain(nvcc, root);
    removePath(entry);
    await ensureEntry(root, entry, async (directory) =>
      writeFileSync(join(directory, basename(file)), JSON.stringify(toolchain)),
    );
    return toolchain;
  });
}

/** The digests of the host compiler, and of any that `flags` select instead with -ccbin, as a program or a directory. */
export function readHostCompilerDigests(toolchain: Toolchain, flags: string[], cwd: string): (string | undefined)[] {
  const selected = flags.flatMap((flag, index) => {
    const match = /^(?:-ccbin|--compiler-bindir)(?:=(.+))?$/.exec(flag);
    const name = match && (match[1] ?? flags[index + 1]);
    if (!name) return [];
    return [findProgram(name) ?? [], ...["", "gcc", "g++"].map((program) => resolve(cwd, name, program))].flat();
  });
  return [toolchain.hostDigest, ...selected.map((path) => readFile(path)?.sha256)];
}

export function requireArch(toolchain: Toolchain, arch: string): void {
  if (toolchain.archs.includes(arch.replace(/[af]$/, ""))) return;
  throw new UserError(
    `nvcc ${toolchain.version} cannot build for "${arch}". Set --arch to one of: ${toolchain.archs.join(", ")}.`,
  );
}

/** Real code for one architecture and no PTX, so the driver loads the very cubin that was recorded. */
export const formatGencodeFlag = (arch: string): string =>
  `-gencode=arch=${arch.replace("sm", "compute")},code=${arch}`;
