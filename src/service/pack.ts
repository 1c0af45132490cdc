/** `Result.pack`: packs runs that Python holds. */
import { join, resolve } from "node:path";
import { renderPacket } from "../../replay/index.ts";
import { type MemoryRun, writeMemoryRun } from "../measure/memory-run.ts";
import { getIgnoreWarning } from "../pack/ignored.ts";
import { type PackOptions, packRuns } from "../pack/pack.ts";
import { createDisposableDirectory } from "../support/cleanup.ts";
import { UserError } from "../support/errors.ts";

export interface PackParams extends PackOptions {
  /** Serialised MemoryRuns. */
  runs: string[];
  working_directory: string;
}

export function packMemoryRuns({ runs: serialised, working_directory, ...options }: PackParams) {
  const runs: MemoryRun[] = serialised.map((text) => JSON.parse(text));
  if (runs.length === 0) throw new UserError("there is no result to pack.");
  const duplicate = runs.find(({ name }, index) => runs.findIndex((run) => run.name === name) < index);
  if (duplicate)
    throw new UserError(`two results are named ${duplicate.name}. Give each call of aba.compare its own name=.`);
  process.chdir(working_directory);
  using directory = createDisposableDirectory();
  const paths = runs.map((run) => {
    const path = join(directory.path, run.name);
    writeMemoryRun(path, run);
    return path;
  });
  const packed = packRuns(paths, options);
  const warning = !packed.zip && getIgnoreWarning(packed.path, [...packed.packet!.files.keys()]);
  return { path: resolve(packed.path), text: renderPacket(packed), warnings: warning ? [warning] : [] };
}
