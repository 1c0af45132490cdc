/** The harness that a wheel carries in prebuilt/. A checkout and the npm package have none. */
import { join } from "node:path";
import { isFile } from "../support/files.ts";
import { resolvePackagePath } from "../support/installation.ts";
import type { BuiltHarness } from "./built.ts";
import { readRecord } from "./cache.ts";
import { listWheelLibraryDirectories } from "./libraries.ts";

export const PREBUILT_DIRECTORY = "prebuilt";
export const HARNESS_FILES = { library: "libaba_harness.so", executable: "aba-harness", manifest: "harness.json" };

export interface HarnessManifest {
  tools: { nvcc: string; host_compiler: string };
  /** In nvcc's notation: sm_90 is SASS, and compute_90 is PTX. */
  targets: string[];
}

const resolvePrebuiltPath = (name: string): string => resolvePackagePath(`${PREBUILT_DIRECTORY}/${name}`);

/** Null when there is no prebuilt harness, or ABA_HARNESS=nvcc rejects it. python/aba/_runtime.py reads both too. */
export const readPrebuiltManifest = (): HarnessManifest | null =>
  process.env.ABA_HARNESS === "nvcc" ? null : readRecord(resolvePrebuiltPath(HARNESS_FILES.manifest));

/** SASS runs on later minor versions of its architecture, and PTX on every later architecture. */
export function isArchCovered(arch: string, targets: string[]): boolean {
  const capability = Number(/^sm_(\d+)[af]?$/.exec(arch)?.[1]);
  return targets.some((target) => {
    const [kind, version] = target.split("_");
    const isSameMajor = Math.floor(Number(version) / 10) === Math.floor(capability / 10);
    return Number(version) <= capability && (kind === "compute" || isSameMajor);
  });
}

/** The directory of the CUPTI that matches the harness's CUDA major version, or none. */
function findCuptiDirectory(nvccVersion: string): string[] {
  const home = process.env.CUDA_HOME ?? "/usr/local/cuda";
  return [...listWheelLibraryDirectories(), join(home, "lib64"), join(home, "extras/CUPTI/lib64")]
    .filter((directory) => isFile(join(directory, `libcupti.so.${Number.parseInt(nvccVersion, 10)}`)))
    .slice(0, 1);
}

export function findPrebuiltHarness(arch: string): BuiltHarness | undefined {
  const manifest = readPrebuiltManifest();
  if (!manifest || !isArchCovered(arch, manifest.targets)) return undefined;
  return {
    executable: resolvePrebuiltPath(HARNESS_FILES.executable),
    library: resolvePrebuiltPath(HARNESS_FILES.library),
    tools: manifest.tools,
    // The search starts Python, and only a caller that starts a harness process needs it.
    get libraryPaths() {
      return findCuptiDirectory(manifest.tools.nvcc);
    },
  };
}
