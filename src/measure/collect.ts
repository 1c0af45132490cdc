/** `aba collect`: starts a run or resumes one, and reads its records. */

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import glob from "fast-glob";
import type { Summarised } from "../analysis/summarise.ts";
import { summariseExperiment } from "../analysis/summarise.ts";
import { readRecord } from "../build/cache.ts";
import { getUnchangedWarning } from "../build/unchanged.ts";
import { drawSeed } from "../experiment/seeds.ts";
import { FILES, FORMAT_VERSION, getExperimentDirectory, RUN_FILE } from "../format/constants.ts";
import { getStoredVersion } from "../format/versions.ts";
import { createConnector } from "../harness/process.ts";
import { toPrintable } from "../render/text.ts";
import { exitOnSignal } from "../support/cleanup.ts";
import { EXIT, UserError } from "../support/errors.ts";
import { isFile } from "../support/files.ts";
import { findProjectRoot } from "../support/git.ts";
import { readPackageVersion } from "../support/installation.ts";
import { createNewerFormatError } from "../support/newer-format.ts";
import { assertOutsidePacket } from "../support/packets.ts";
import { quoteShellWord } from "../support/paths.ts";
import { readRecords } from "../support/read-run.ts";
import { createRunPath, formatJson, ignoreDirectory, writeAtomically } from "../support/run-directory.ts";
import type { DataHasher } from "./data-digests.ts";
import { buildPlans, type CollectRequest, loadExperiments, resolveExperimentFiles, selectDevice } from "./plans.ts";
import { assertPlansArePublic, collectRun, JOURNAL_DIRECTORY, LOG_FILE } from "./run.ts";
import { readJournalVersions } from "./writer/journal.ts";

export interface CollectOptions extends Omit<CollectRequest, "files" | "commits"> {
  device?: number;
  name?: string;
  out?: string;
  /** A run's directory, or true for the latest unfinished one. */
  resume?: string | true;
}

interface RunRequest {
  name: string;
  device: number;
  request: CollectRequest;
  /** A resumed run derives the same input seeds from it. */
  drawn_seed: number;
  /** The collecting process, as `pid:start time`. */
  owner: string;
}

const REQUEST_FILE = `${JOURNAL_DIRECTORY}/request.json`;

/** Undefined if no such process runs. The start time distinguishes it from a later process with the same pid. */
function getProcessIdentity(pid: number): string | undefined {
  const stat = `/proc/${pid}/stat`;
  const fields = existsSync(stat) ? readFileSync(stat, "utf8").split(") ").at(-1)!.split(" ") : undefined;
  // In a container with no init, a killed process stays listed as a zombie.
  return fields && fields[0] !== "Z" ? `${pid}:${fields[19]}` : undefined;
}

function findUnfinishedRun(root: string, requestedPath: string | true): string {
  if (requestedPath === true) {
    const runPaths = glob.sync(`runs/*/*/${REQUEST_FILE}`, { cwd: root }).map((file) => dirname(dirname(file)));
    const latest = runPaths.sort((a, b) => basename(a).localeCompare(basename(b))).at(-1);
    if (!latest) throw new UserError("there is no unfinished run under runs/. Leave out --resume to start one.");
    return join(root, latest);
  }
  if (existsSync(join(requestedPath, RUN_FILE)))
    throw new UserError(`${requestedPath} is finished. Next: aba pack ${quoteShellWord(requestedPath)}`);
  if (!existsSync(join(requestedPath, REQUEST_FILE))) throw new UserError(`${requestedPath} is not an unfinished run.`);
  return resolve(requestedPath);
}

/** A journal's layout is specific to the release that wrote it, and may change while the format does not. */
function assertResumable(run: string): void {
  const displayPath = relative(".", run);
  const stripSuffix = (version: string) => version.replace(/[-+].*/, "");
  const isNewer = (version: string) =>
    stripSuffix(version).localeCompare(stripSuffix(readPackageVersion()), "en", { numeric: true }) > 0;
  for (const [directory, version] of readJournalVersions(join(run, JOURNAL_DIRECTORY))) {
    if (isNewer(version)) throw createNewerFormatError(displayPath, `${toPrintable(version)} or later to finish it`);
    const format = getStoredVersion(readRecord(join(run, directory, FILES.plan)));
    if (typeof format === "number" && format < FORMAT_VERSION) {
      throw new UserError(
        `${displayPath} is an unfinished run in format ${format}, and this release writes format ${FORMAT_VERSION}. Finish it with aba ${toPrintable(version)}, which began it, or start a new run.`,
      );
    }
  }
}

function readRunRequest(run: string): RunRequest {
  assertResumable(run);
  const runRequest = readRecord<RunRequest>(join(run, REQUEST_FILE));
  if (!Array.isArray(runRequest?.request?.files))
    throw new UserError(
      `${relative(".", join(run, REQUEST_FILE))} cannot be read. Leave out --resume to start a new run.`,
    );
  return runRequest;
}

function assertUsableOutputDirectory(out: string): void {
  if (isFile(out)) throw new UserError(`${out} is a file. Name a new directory.`);
  if (existsSync(out) && readdirSync(out).length > 0) throw new UserError(`${out} is not empty. Name a new directory.`);
  assertOutsidePacket(out);
}

function rethrowDiskError(error: NodeJS.ErrnoException): never {
  if (error.code !== "ENOSPC" && error.code !== "EDQUOT") throw error;
  throw new UserError(`the disk is full, under the run or ${tmpdir()}. Free some space, or set TMPDIR.`, EXIT.failure);
}

function readSummarised(directory: string): Summarised {
  const records = readRecords(directory);
  return { ...records, summary: summariseExperiment(records) };
}

export async function runCollect(files: string[], options: CollectOptions, computeDataDigests: DataHasher) {
  const root = findProjectRoot();
  const { device, name, out, resume, ...planOptions } = options;
  if (resume && (files.length > 0 || out || name || Object.values(planOptions).some((value) => value !== undefined))) {
    throw new UserError("--resume continues the plan that was frozen, and takes no file and no option but --device.");
  }
  if (out) assertUsableOutputDirectory(out);
  const resumed = resume && findUnfinishedRun(root, resume);
  const earlier = resumed ? readRunRequest(resumed) : undefined;
  const owner = Number.parseInt(earlier?.owner ?? "", 10);
  if (earlier && getProcessIdentity(owner) === earlier.owner) {
    throw new UserError(`process ${owner} is still collecting ${resumed}. Wait for it, or stop it first.`);
  }
  const request = earlier?.request ?? { files: resolveExperimentFiles(root, files), commits: {}, ...planOptions };

  const experiments = loadExperiments(root, request);
  const runRequest: RunRequest = {
    name: earlier?.name ?? name ?? experiments[0]!.plan.name,
    device: device ?? earlier?.device ?? 0,
    request,
    drawn_seed: earlier?.drawn_seed ?? drawSeed(),
    owner: getProcessIdentity(process.pid)!,
  };
  const { harness, plans } = await buildPlans(
    root,
    experiments,
    selectDevice(runRequest.device),
    request.repeat,
    runRequest.drawn_seed,
  );
  assertPlansArePublic(plans);
  for (const warning of new Set(plans.flatMap(({ plan }) => getUnchangedWarning(plan) ?? []))) console.error(warning);

  const shard = request.shard && request.shard.count > 1 ? `.shard${request.shard.index}of${request.shard.count}` : "";
  const path = resumed || (out ? resolve(out) : createRunPath(root, runRequest.name) + shard);
  const [displayPath, log] = [relative(process.cwd(), path), join(path, LOG_FILE)];
  const printResumeHint = () =>
    console.error(`Finished cases are kept. To continue: aba collect --resume ${quoteShellWord(displayPath)}`);
  ignoreDirectory(path);
  writeAtomically(join(path, REQUEST_FILE), formatJson(runRequest));
  process.once("exit", printResumeHint);
  exitOnSignal();

  const connect = (frozen_ms: number) => createConnector({ harness, frozen_ms, log });
  await collectRun({ path, name: runRequest.name, plans, tools: harness.tools, connect, computeDataDigests }).catch(
    rethrowDiskError,
  );
  process.off("exit", printResumeHint);
  return {
    path: displayPath,
    log: join(displayPath, LOG_FILE),
    experiments: plans.map(({ plan }) => readSummarised(join(path, getExperimentDirectory(plan)))),
  };
}
