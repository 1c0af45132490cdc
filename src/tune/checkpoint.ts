/** One shard's progress: one line for each update, so that a kill loses at most one candidate. */
import { appendFileSync, existsSync, readFileSync, statSync, truncateSync } from "node:fs";
import { join, relative } from "node:path";
import type { Device } from "../format/schema/environment.ts";
import type { SearchRecord } from "../format/schema/search.ts";
import { StageTimer } from "../measure/stage-timer.ts";
import { UserError } from "../support/errors.ts";
import { readFile } from "../support/files.ts";
import { assertSupportedFormat } from "../support/newer-format.ts";
import { writeAtomically } from "../support/run-directory.ts";
import type { CandidateState, SearchState } from "./enumerate.ts";

export interface Header {
  format: number;
  fingerprint: string;
  arch: string;
  shard: { index: number; count: number };
}

interface CheckpointLine {
  search?: number;
  updates?: [id: string, fields: Partial<CandidateState>][];
  state?: Pick<SearchState, "final_batch" | "gpu_s"> & {
    batch: SearchState["batches"][number];
    budget_s: number | null;
  };
  sources?: SearchRecord["sources"];
  device?: Device;
  total_s?: number;
  done?: true;
  stage_durations: SearchRecord["stage_durations"];
}

const RESTART_ADVICE = "Leave out --resume and --join to start a new search.";

export const getCheckpointPath = (directory: string, { index, count }: Header["shard"]): string =>
  join(directory, `shard${index}of${count}.jsonl`);

/** A kill may have truncated the last line: `bytes` is the length without it. Undefined when the file is damaged. */
function readCheckpointFile(path: string): { header: Header; lines: CheckpointLine[]; bytes: number } | undefined {
  const content = readFileSync(path);
  const bytes = content.lastIndexOf("\n") + 1;
  try {
    const [header, ...lines] = content
      .toString("utf8", 0, bytes)
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    return { header, lines, bytes };
  } catch {
    return undefined;
  }
}

const findEditedSource = (root: string, sources: SearchRecord["sources"]): string | undefined =>
  Object.keys(sources).find((file) => !file.startsWith("@") && readFile(join(root, file))?.sha256 !== sources[file]);

export class Checkpoint {
  readonly sources: SearchRecord["sources"] = {};
  stageTimer = new StageTimer([]);
  device?: Device;
  /** GPU seconds for all searches together, from the latest `--budget`. */
  total_s?: number;
  done = false;
  private readonly header: Header;
  private readonly searches: SearchState[];
  private readonly path?: string;

  /** With no `path`, nothing is saved. */
  constructor(header: Header, searches: SearchState[], path?: string) {
    this.header = header;
    this.searches = searches;
    this.path = path;
  }

  /** Overwrites the file, unless it holds GPU results from which this search could resume. */
  createFile(root: string, enumerate_s: number): void {
    const { header, lines = [] } = (existsSync(this.path!) && readCheckpointFile(this.path!)) || {};
    const isUnfinished = lines.some(({ device }) => device) && !lines.some(({ done }) => done);
    const sources = Object.assign({}, ...lines.map((line) => line.sources));
    if (
      isUnfinished &&
      header?.format === this.header.format &&
      header.fingerprint === this.header.fingerprint &&
      !findEditedSource(root, sources)
    )
      throw new UserError(
        `${relative(".", this.path!)} holds an unfinished search. Add --resume, or delete that file.`,
      );
    this.recordStart([{ stage: "enumerate", duration_s: enumerate_s }]);
    writeAtomically(this.path!, `${JSON.stringify(this.header)}\n`);
  }

  /** `durations` are those of the stages that ran before this object existed. */
  recordStart(durations: SearchRecord["stage_durations"]): void {
    this.stageTimer = new StageTimer(durations);
  }

  /** Applies the saved lines to the searches. Throws if they belong to another search or to other sources. */
  restoreState(root: string): void {
    const [path, displayPath] = [this.path!, relative(".", this.path!)];
    if (!existsSync(path)) throw new UserError(`there is no ${displayPath} to resume from. ${RESTART_ADVICE}`);
    const saved = readCheckpointFile(path);
    if (!saved) throw new UserError(`${displayPath} is damaged. ${RESTART_ADVICE}`);
    const { header, lines, bytes } = saved;
    assertSupportedFormat(displayPath, header, "resume it");
    const mismatch = this.findHeaderMismatch(header);
    if (mismatch) throw new UserError(`${displayPath} ${mismatch}. ${RESTART_ADVICE}`);

    const byId = this.searches.map(
      ({ candidates }) => new Map(candidates.map((candidate) => [candidate.id, candidate])),
    );
    for (const line of lines) this.applyLine(line, (id) => byId[line.search!]!.get(id)!);
    this.stageTimer = new StageTimer(lines.at(-1)?.stage_durations ?? []);
    const edited = findEditedSource(root, this.sources);
    if (edited) throw new UserError(`${edited} has changed since ${displayPath} was written. ${RESTART_ADVICE}`);
    if (bytes < statSync(path).size) truncateSync(path, bytes);
  }

  private findHeaderMismatch({ format, fingerprint, arch, shard }: Header): string | undefined {
    const expected = this.header;
    if (format !== expected.format) {
      return `was written by an earlier aba in format ${format}, and this release writes format ${expected.format}. Only that release can resume it`;
    }
    if (shard?.index !== expected.shard.index || shard.count !== expected.shard.count)
      return `is a copy of another shard: expected ${expected.shard.index}/${expected.shard.count}, got ${shard?.index}/${shard?.count}`;
    if (arch !== expected.arch) return `was made for ${arch}, not ${expected.arch}`;
    return fingerprint === expected.fingerprint ? undefined : "was made with another experiment file or other options";
  }

  private applyLine(
    { search, updates = [], state, sources, device, total_s, done }: CheckpointLine,
    getCandidate: (id: string) => CandidateState,
  ): void {
    for (const [id, fields] of updates) Object.assign(getCandidate(id), fields);
    if (state) {
      const { batch, budget_s, ...rest } = state;
      const searchState = Object.assign(this.searches[search!]!, rest);
      searchState.batches[this.header.shard.index - 1] = batch;
      searchState.rules.budget_s = budget_s ?? searchState.rules.budget_s;
    }
    Object.assign(this.sources, sources);
    this.device ??= device;
    this.total_s = total_s ?? this.total_s;
    this.done ||= done ?? false;
  }

  private appendLine(line: Omit<CheckpointLine, "stage_durations">): void {
    if (this.path)
      appendFileSync(this.path, `${JSON.stringify({ ...line, stage_durations: this.stageTimer.durations })}\n`);
  }

  /** Applies the updates, and saves them atomically with the search's state. */
  recordUpdates(search: SearchState, updates: [CandidateState, Partial<CandidateState>][]): void {
    for (const [candidate, fields] of updates) Object.assign(candidate, fields);
    const { batches, final_batch, gpu_s, rules } = search;
    this.appendLine({
      search: this.searches.indexOf(search),
      updates: updates.map(([{ id }, fields]) => [id, fields]),
      state: { batch: batches[this.header.shard.index - 1]!, final_batch, gpu_s, budget_s: rules.budget_s },
    });
  }

  recordSources(sources: SearchRecord["sources"]): void {
    const newFiles = Object.keys(sources).filter((file) => this.sources[file] !== sources[file]);
    const edited = newFiles.find((file) => file in this.sources);
    if (edited) throw new UserError(`${edited} changed during the search. Run aba tune again.`);
    if (newFiles.length > 0) this.appendLine({ sources });
    Object.assign(this.sources, sources);
  }

  recordBudget(total_s: number): void {
    this.total_s = total_s;
    this.appendLine({ total_s });
  }

  recordDevice(device: Device): void {
    if (this.device && this.device.digest !== device.digest) {
      const advice = `Resume it there, or delete ${relative(".", this.path!)} and leave out --resume.`;
      throw new UserError(
        `this search was started on another GPU: expected ${this.device.name} (${this.device.digest}), got ${device.name} (${device.digest}). Times from different devices are not comparable. ${advice}`,
      );
    }
    this.device ??= device;
    this.appendLine({ device });
  }

  recordEnd(done: boolean): void {
    this.stageTimer.enterStage(undefined);
    this.done ||= done;
    this.appendLine(done ? { done } : {});
  }
}
