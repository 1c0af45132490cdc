/** Compiling the harness takes half a minute of CPU time, so the tests share the objects in the checkout's own cache. */
import { cpSync } from "node:fs";
import { resolveCachePath } from "../../src/build/cache.ts";
import { compileHarness } from "../../src/build/harness.ts";
import { findToolchain } from "../../src/build/toolchain.ts";
import { resolvePackagePath } from "../../src/support/installation.ts";

/** Afterwards a build for sm_90 in `project` only links the harness. Needs nvcc. */
export async function copyHarnessObjects(project: string): Promise<void> {
  const root = resolvePackagePath(".");
  await compileHarness({ root, toolchain: await findToolchain(root), targets: ["sm_90"], isRelocatable: false });
  cpSync(resolveCachePath(root, "objects"), resolveCachePath(project, "objects"), { recursive: true });
}
