/**
 * python/setup.py runs this with the path of aba/_bundle, which gets the npm package with its dependencies, node/ and
 * prebuilt/. python/aba/_runtime.py and src/build/prebuilt-harness.ts read that layout.
 */
import { execFile } from "node:child_process";
import { cpSync, existsSync, globSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { compileHarness, hasCuptiHeaders } from "../src/build/harness.ts";
import { PREBUILT_DIRECTORY } from "../src/build/prebuilt-harness.ts";
import { findToolchain, requireArch } from "../src/build/toolchain.ts";
import { UserError } from "../src/support/errors.ts";
import { isFile } from "../src/support/files.ts";
import { ROOT } from "./compile.ts";
import { stageNode } from "./stage-node.ts";

/** docs/installing.md lists the GPUs that these cover. */
const DEFAULT_TARGETS = ["sm_75", "sm_80", "sm_90", "sm_100", "sm_120", "compute_90"];
const CUDA_NOTICE =
  "The harness contains the CUDA runtime, which NVIDIA licenses under https://docs.nvidia.com/cuda/eula/.\n";

const readManifest = (directory: string) => JSON.parse(readFileSync(join(directory, "package.json"), "utf8"));

async function stageHarness(directory: string): Promise<void> {
  const toolchain = await findToolchain(ROOT);
  if (!hasCuptiHeaders(toolchain)) {
    throw new UserError(`nvcc ${toolchain.version} has no cupti.h, so the harness could not trace. Install CUPTI.`);
  }
  const toArch = (target: string) => target.replace("compute", "sm");
  const targets =
    process.env.ABA_WHEEL_TARGETS?.split(",") ??
    DEFAULT_TARGETS.filter((target) => toolchain.archs.includes(toArch(target)));
  for (const target of targets) requireArch(toolchain, toArch(target));
  cpSync(await compileHarness({ root: ROOT, toolchain, targets, isRelocatable: true }), directory, { recursive: true });
  writeFileSync(join(directory, "NOTICE"), CUDA_NOTICE);
}

/** The packages that the bundle imports at run time. Of the optional ones, npm installed those of this platform. */
function stageDependencies(directory: string): void {
  const names = new Set(Object.keys(readManifest(ROOT).dependencies));
  for (const name of names) {
    const source = join(ROOT, "node_modules", name);
    cpSync(source, join(directory, name), { recursive: true, dereference: true });
    const { dependencies = {}, optionalDependencies = {} } = readManifest(source);
    for (const dependency of Object.keys({ ...dependencies, ...optionalDependencies }))
      if (existsSync(join(ROOT, "node_modules", dependency))) names.add(dependency);
  }
  // Only esbuild's API is used, and its install script may have put a second copy of the binary here.
  rmSync(join(directory, "esbuild", "bin"), { recursive: true, force: true });
}

async function stagePackage(directory: string): Promise<void> {
  await promisify(execFile)(process.execPath, [join(ROOT, "scripts/prepare.ts")]);
  const patterns: string[] = ["package.json", "LICENSE", ...readManifest(ROOT).files];
  const expandPattern = (pattern: string) => [pattern, `${pattern}/**`];
  const included = patterns.filter((pattern) => !pattern.startsWith("!")).flatMap(expandPattern);
  const exclude = patterns
    .filter((pattern) => pattern.startsWith("!"))
    .flatMap((pattern) => expandPattern(pattern.slice(1)));
  for (const file of globSync(included, { cwd: ROOT, exclude }))
    if (isFile(join(ROOT, file))) cpSync(join(ROOT, file), join(directory, file));
  stageDependencies(join(directory, "node_modules"));
  stageNode(join(directory, "node"));
}

const bundleDirectory = process.argv[2]!;
try {
  await Promise.all([stageHarness(join(bundleDirectory, PREBUILT_DIRECTORY)), stagePackage(bundleDirectory)]);
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  console.error(`The wheel was not built: ${error.message}`);
  process.exit(error.exitCode);
}
