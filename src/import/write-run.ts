/** Writes other tools' results as an ordinary run. */
import { cpSync, existsSync, mkdirSync, readdirSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { DEFAULTS, FILES, RUN_FILE, SOURCES_DIRECTORY } from "../format/constants.ts";
import { sha256 } from "../format/digest.ts";
import type { Environment } from "../format/schema/environment.ts";
import { sanitizeForPacket } from "../privacy/sanitize.ts";
import { toPrintable } from "../render/text.ts";
import { createDisposableDirectory } from "../support/cleanup.ts";
import { UserError } from "../support/errors.ts";
import { findProjectRoot } from "../support/git.ts";
import { assertOutsidePacket } from "../support/packets.ts";
import {
  createRunPath,
  describeCommand,
  finishRun,
  formatJson,
  getMachineIdentity,
  writeAtomically,
} from "../support/run-directory.ts";
import { describeUnmeasuredArms, type ImportedCase, resolveCases } from "./cases.ts";
import { assertRunSize, type WrittenExperiment } from "./limits.ts";
import { toSafeName } from "./names.ts";
import type { RunOptions } from "./options.ts";
import { type ArmCheckouts, createPlan, createResults, listSources } from "./records.ts";
import type { ImportedResults } from "./results.ts";
import { assertTimelineSize, writeTimings } from "./timings.ts";

export interface Destination {
  root: string;
  name: string;
  path: string;
}

/** Present when this machine ran the programs. Otherwise its processor says nothing about the times. */
export interface Execution {
  startedAt: Date;
  checkouts: ArmCheckouts;
  /** The programs' result files and logs. */
  outputDirectory: string;
}

export interface ImportedRun {
  path: string;
  /** Cases that have times in both arms. */
  comparedCaseCount: number;
  warnings: string[];
}

/** Holds a copy of `Execution.outputDirectory` in the run. It is not packed. */
const OUTPUTS_DIRECTORY = ".outputs";

export function resolveRunDestination({ name: givenName, out }: RunOptions, fallbackName: string): Destination {
  const name = givenName ?? (toSafeName(fallbackName) || "imported");
  if (name === "" || toSafeName(name) !== name) {
    const suggestion = toSafeName(name) || "imported";
    throw new UserError(`--name is "${name}", but takes letters, digits and _.=+- only. Try --name ${suggestion}.`);
  }
  if (/^(?:run|index)\.json$/i.test(name))
    throw new UserError(`${name} is one of aba's own files. Give another --name.`);
  const root = findProjectRoot();
  const path = out ?? createRunPath(root, name);
  assertOutsidePacket(path);
  if (path === "" || (existsSync(path) && !statSync(path).isDirectory())) {
    throw new UserError(`--out takes a new directory, which "${path}" is not. Give another path.`);
  }
  if (existsSync(path) && readdirSync(path).length > 0) {
    throw new UserError(`${path} is not empty, and a run is never overwritten. Give another --out.`);
  }
  return { root, name, path };
}

/** An experiment has one device and one block count. Cases that differ in either go into separate experiments. */
function groupIntoExperiments(name: string, cases: ImportedCase[]): Map<string, ImportedCase[]> {
  const devicesVary = new Set(cases.map(({ device }) => device)).size > 1;
  const blocksVary = new Set(cases.map(({ blocks }) => blocks.length)).size > 1;
  if (!devicesVary && !blocksVary) return new Map([[name, cases]]);
  return Map.groupBy(cases, ({ device, blocks }) =>
    toSafeName(
      [name.slice(0, 60), devicesVary && device, blocksVary && `${blocks.length}-blocks`].filter(Boolean).join("-"),
    ),
  );
}

function listWarnings(cases: ImportedCase[], compared: ImportedCase[]): string[] {
  const withoutRecheck = compared.filter(({ measuredArms }) => !measuredArms.includes("recheck"));
  return [
    ...describeUnmeasuredArms(cases),
    ...compared
      .filter(({ omittedMethods }) => omittedMethods.length > 0)
      .map(
        ({ name, omittedMethods }) => `${name}: not compared as ${omittedMethods.join(", ")}, which some files lack`,
      ),
    ...(withoutRecheck.length === compared.length
      ? ["There is no recheck, so drift cannot be detected. Measure the control again after the candidate."]
      : withoutRecheck.map(({ name }) => `${name}: missing from the recheck`)),
  ];
}

/**
 * `path` gets a complete run or nothing. The staging directory is hidden from `aba pack` by its name and from git by
 * its .gitignore, so it is harmless even after SIGKILL.
 */
function writeDirectoryAtomically(path: string, populate: (directory: string) => void): void {
  // An existing directory may be a mount point or someone's current directory, so it is filled and not replaced.
  const exists = existsSync(path);
  const parent = exists ? path : dirname(resolve(path));
  mkdirSync(parent, { recursive: true });
  using staging = createDisposableDirectory(join(parent, ".aba-import-"));
  writeFileSync(join(staging.path, ".gitignore"), "*\n");
  const staged = join(staging.path, "run");
  populate(staged);
  const entries = exists ? [...readdirSync(staged).filter((entry) => entry !== RUN_FILE), RUN_FILE] : [""];
  for (const entry of entries) renameSync(join(staged, entry), resolve(path, entry));
}

export function writeRun(
  results: ImportedResults,
  destination: Destination,
  options: RunOptions,
  execution?: Execution,
): ImportedRun {
  const allCases = resolveCases(results.cases);
  for (const timing of allCases.flatMap(({ timings }) => timings)) timing.cache = options.cache ?? timing.cache;
  assertTimelineSize(allCases);
  const host = describeCommand(destination.root);
  const identity = getMachineIdentity(destination.root);

  const writeExperiment = (directory: string, name: string, cases: ImportedCase[]): WrittenExperiment => {
    mkdirSync(directory, { recursive: true });
    const plan = formatJson(createPlan(name, cases, options.threshold ?? DEFAULTS.threshold, execution?.checkouts));
    const environment: Environment = {
      plan_sha256: sha256(plan),
      timings_sha256: writeTimings(directory, cases),
      frozen_at: (execution?.startedAt ?? new Date()).toISOString(),
      finished_at: new Date().toISOString(),
      ...host,
      ...(execution ? {} : { cpu: "unknown", platform: "unknown" }),
      command: sanitizeForPacket(host.command, identity),
      tools: { ...host.tools, ...results.tools },
      cpu_affinity: "unknown",
      device: null,
      imported: {
        format: results.format,
        device: cases[0]!.device || options.deviceName || "unknown",
        files: results.fileDigests,
        ...(results.ignoredColumns.length > 0 && { ignored_columns: results.ignoredColumns }),
      },
    };
    const files = [
      [FILES.plan, plan],
      [FILES.environment, formatJson(environment)],
      [FILES.results, formatJson(createResults(cases))],
      ...listSources(execution?.checkouts).map(
        ({ source, content }) => [`${SOURCES_DIRECTORY}/${source.file}`, content] as const,
      ),
    ] as const;
    for (const [file, content] of files) writeAtomically(join(directory, file), content);
    return { directory, files: [FILES.timeline, FILES.samples, ...files.map(([file]) => file)] };
  };
  const experiments = groupIntoExperiments(destination.name, allCases);

  writeDirectoryAtomically(destination.path, (directory) => {
    const written = [...experiments].map(([name, cases]) => writeExperiment(join(directory, name), name, cases));
    assertRunSize(written, allCases.flatMap(({ timings }) => timings).length);
    if (execution) cpSync(execution.outputDirectory, join(directory, OUTPUTS_DIRECTORY), { recursive: true });
    finishRun(directory, { name: destination.name, experiments: [...experiments.keys()], private: identity });
  });

  const compared = allCases.filter(({ measuredArms }) => measuredArms.includes("candidate"));
  const columnWarnings = results.ignoredColumns
    .filter(({ reason }) => reason === "note")
    .map(({ name }) =>
      toPrintable(`The column "${name}" is ignored. If it distinguishes cases, add --case-column ${name}`),
    );
  const warnings = [...results.warnings, ...columnWarnings, ...listWarnings(allCases, compared)];
  return { path: destination.path, comparedCaseCount: compared.length, warnings };
}
