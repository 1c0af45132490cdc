/** An unfinished experiment's results. Each file is written atomically, so no finished case is lost. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { readRecord } from "../../build/cache.ts";
import type { Builds } from "../../format/schema/builds.ts";
import type { Conditions, Environment } from "../../format/schema/environment.ts";
import { writeAtomically } from "../../support/run-directory.ts";
import type { CaseRecord } from "./case-record.ts";

/** The part of the journal that is rewritten during the experiment. */
export interface JournalState extends Omit<Conditions, "case_groups"> {
  environment: Omit<Environment, "finished_at" | "timings_sha256">;
  builds: Builds;
  device_ids: string[];
}

export interface FinishedCase extends CaseRecord {
  /** One if the case was timed, or none. */
  caseGroups: Conditions["case_groups"];
}

/** Every release must store its version at `environment.tools.aba` in a file of this name: other releases read it. */
const STATE_FILE = "standing.json";

/** By experiment directory: the version of aba that began its journal under `parent`. */
export function readJournalVersions(parent: string): Map<string, string> {
  const versions = new Map<string, string>();
  for (const directory of readdirSync(parent)) {
    const version = readRecord<JournalState>(join(parent, directory, STATE_FILE))?.environment?.tools?.aba;
    if (version) versions.set(directory, version);
  }
  return versions;
}

export class Journal {
  readonly cases: FinishedCase[] = [];
  readonly state: JournalState;
  private readonly directory: string | null;

  /** `initialState` is used unless the directory holds a journal already. Without a directory, nothing is written. */
  constructor(directory: string | null, initialState: JournalState) {
    this.directory = directory;
    this.state = this.readFile(STATE_FILE) ?? initialState;
    const readNextCase = () => this.readFile<FinishedCase>(this.nextCaseFile);
    for (let finished = readNextCase(); finished; finished = readNextCase()) this.cases.push(finished);
  }

  private get nextCaseFile(): string {
    return `case-${this.cases.length + 1}.json`;
  }

  private readFile<T>(file: string): T | undefined {
    const path = this.directory && join(this.directory, file);
    return path && existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined;
  }

  private writeFile(file: string, record: object): void {
    if (this.directory) writeAtomically(join(this.directory, file), JSON.stringify(record));
  }

  saveState(): void {
    this.writeFile(STATE_FILE, this.state);
  }

  addCase(finished: FinishedCase): void {
    this.saveState();
    this.writeFile(this.nextCaseFile, finished);
    this.cases.push(finished);
  }
}
