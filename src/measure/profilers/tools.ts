import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { findOptionalNvcc, splitSearchPath } from "../../build/toolchain.ts";

/** One of the CUDA toolkit's programs: beside nvcc, or on the PATH. */
export function findTool(name: string): string | undefined {
  const nvcc = findOptionalNvcc();
  return [...(nvcc ? [dirname(nvcc)] : []), ...splitSearchPath("PATH")]
    .map((directory) => join(directory, name))
    .find((path) => existsSync(path));
}
