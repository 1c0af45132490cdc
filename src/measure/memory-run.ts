/** A run that is collected in memory, and written to the disk only to be packed. */

import { join } from "node:path";
import { summariseExperiment } from "../analysis/summarise.ts";
import type { BuiltExperiment } from "../build/built.ts";
import { FILES } from "../format/constants.ts";
import { sha256 } from "../format/digest.ts";
import { parseRecords } from "../format/records.ts";
import { readGitState } from "../support/git.ts";
import {
  type describeCommand,
  finishRun,
  formatJson,
  getMachineIdentity,
  writeAtomically,
} from "../support/run-directory.ts";
import { createJournalState, getFrozenFiles } from "./run.ts";
import { Journal } from "./writer/journal.ts";
import { formatRecords } from "./writer/write-records.ts";

/** A finished run. `aba.compare` holds it as JSON, and sends it back to pack or render it. */
export interface MemoryRun {
  /** Of its one experiment. */
  name: string;
  root: string;
  device_ids: string[];
  /** By path in the experiment's directory. */
  files: Record<string, string>;
}

/** Call `finishMemoryRun` once `journal` has every case. `frozen_ms` is the zero of the harness's clock. */
export function freezePlanInMemory(built: BuiltExperiment, command: ReturnType<typeof describeCommand>) {
  const frozenFiles = getFrozenFiles(built);
  const state = createJournalState(built, sha256(frozenFiles.get(FILES.plan)!), command);
  const journal = new Journal(null, Object.assign(state, { resumes: 0 }));
  const finishMemoryRun = (): MemoryRun => {
    const files = formatRecords(built.plan, journal);
    for (const [file, content] of frozenFiles) files[file] = content.toString();
    return { name: built.plan.name, root: built.root, device_ids: state.device_ids, files };
  };
  return { journal, frozen_ms: Date.parse(state.environment.frozen_at), finishMemoryRun };
}

export function summariseMemoryRun({ files }: MemoryRun) {
  const records = parseRecords((file) => (files[file] === undefined ? undefined : Buffer.from(files[file])));
  return { ...records, summary: summariseExperiment(records) };
}

/** git takes longer than a measurement, so the recorded commit is the one at this call. */
export function writeMemoryRun(path: string, { name, root, device_ids, files }: MemoryRun): void {
  const environment = formatJson({ ...JSON.parse(files[FILES.environment]!), git: readGitState(root) });
  for (const [file, content] of Object.entries({ ...files, [FILES.environment]: environment }))
    writeAtomically(join(path, name, file), content);
  finishRun(path, { name, experiments: [name], private: getMachineIdentity(root, device_ids) });
}
