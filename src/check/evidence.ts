/** Replays a packet and retains only what the checks need, so that hundreds fit in memory. */

import { resolve } from "node:path";
import { type Experiment, verifyPacket } from "../../replay/index.ts";
import { LIMITS } from "../../replay/limits.ts";
import type { PacketResult } from "../analysis/replay-result.ts";
import { listToleranceMultiples } from "../analysis/results/accuracy.ts";
import { type CandidateResult, getResults } from "../analysis/results/model.ts";
import { sizeBatch } from "../analysis/sizing.ts";
import { isSummarised } from "../analysis/summarise.ts";
import type { Choice } from "../experiment/space.ts";
import { FILES, SOURCES_DIRECTORY } from "../format/constants.ts";
import { sha256 } from "../format/digest.ts";
import type { Plan } from "../format/schema/plan.ts";
import type { Batch } from "../format/schema/results.ts";
import type { SanitizerEntry } from "../format/schema/sanitizers.ts";
import type { Summary } from "../format/schema/summary.ts";
import { openPacket } from "../pack/archive.ts";
import { decodeText } from "../support/text.ts";
import { type AuditCoverage, readAuditCoverage } from "./experiments/audit.ts";
import { readSearchCoverage, type SearchCoverage } from "./experiments/searches.ts";
import { isYamlFile } from "./paths.ts";
import type { Problem } from "./problems.ts";

export interface VerifiedExperiment {
  /** The path and the id of its packet. */
  packet: string;
  packetId: string;
  /** The format and the version of aba that wrote it, which determine the defaults in its plan. */
  release: string;
  directory: string;
  plan: Plan;
  summary: Summary;
  /** The throughput, error and kernel count that claims quote. */
  results: CandidateResult[];
  /** The text digest of each source, by its `file`. */
  digests: Map<string, string>;
  /** The text of its experiment file and of those that it extends, by path. */
  experimentTexts: Map<string, string>;
  /** The points that its search chose. */
  choice?: Choice;
  /** What each of its searches covered. */
  searches: SearchCoverage[];
  /** The digests of its data files. */
  dataDigests: Set<string>;
  /** The assignments of environment variables that added flags to nvcc's command lines. */
  nvccVariables: string[];
  /** The sanitizers that the plan asks for, and that did not run. */
  unavailableSanitizers: SanitizerEntry[];
  /** The cases whose cold calls each follow an eviction, although the control alone would rotate over copies. */
  forcedEvictions: string[];
  /** By case and output: an explicit tolerance over the derived one. */
  toleranceMultiples: Map<string, Map<string, number>>;
  /** By case. */
  auditCoverage: Map<string, AuditCoverage>;
}

export interface Evidence {
  result: PacketResult;
  /** Empty when the packet fails verification. */
  experiments: VerifiedExperiment[];
  /** Replay's findings and notes. */
  problems: Problem[];
}

/** With these findings the packet verifies, and only lacks a signature that the policy requires. */
const SIGNER_CODES = ["signature-missing", "signer-unknown"];

/** Reads CRLF as LF, since git converts between them on checkout. */
export function computeTextDigest(bytes: Uint8Array): string {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  return sha256(
    buffer.includes("\r\n") ? Buffer.from(buffer.toString("latin1").replaceAll("\r\n", "\n"), "latin1") : buffer,
  );
}

function readChoice({ plan, search }: Experiment): Choice | undefined {
  if (!search || !plan.search_sha256) return undefined;
  const points: Choice["points"] = Object.create(null);
  for (const { arm, case: caseName, choice } of search.searches)
    if (choice) points[arm] = { ...points[arm], [caseName]: choice.point };
  return { search_sha256: plan.search_sha256, points };
}

function listForcedEvictions({ plan: { cases, protocol }, results, environment: { device } }: Experiment): string[] {
  const casesByName = new Map(cases.map((benchmarkCase) => [benchmarkCase.name, benchmarkCase]));
  return results.flatMap(({ case: name, arms, batches }) => {
    const pilot = arms[0]?.pilot;
    if (!pilot || !device) return [];
    const controlOnly = { benchmarkCase: casesByName.get(name)!, protocol, device, captured: true, pilots: [pilot] };
    const isForced = ({ method, cache, copies }: Batch) =>
      cache === "cold" && copies === 1 && (sizeBatch(controlOnly, { method, cache }).copies ?? 1) > 1;
    return batches.some(isForced) ? name : [];
  });
}

function toVerifiedExperiment(experiment: Experiment, { path, id }: PacketResult): VerifiedExperiment {
  const { directory, plan, summary, files, format, environment, builds, sanitizers = [] } = experiment;
  const commandWords = new Set(Object.values(builds?.subjects ?? {}).flatMap(({ command }) => command));
  const readSource = (file: string) => files.get(`${SOURCES_DIRECTORY}/${file}`)!.bytes;
  const experimentFiles = plan.sources.filter(
    (source) => source.revision === null && (source.file === plan.file || isYamlFile(source.path)),
  );
  return {
    packet: path,
    packetId: id!,
    release: `${format.version} ${environment.tools.aba}`,
    directory,
    plan,
    summary: summary!,
    results: isSummarised(experiment) ? getResults(experiment).results : [],
    digests: new Map(plan.sources.map(({ file }) => [file, computeTextDigest(readSource(file))])),
    experimentTexts: new Map(experimentFiles.map((source) => [source.path, decodeText(readSource(source.file))])),
    choice: readChoice(experiment),
    searches: readSearchCoverage(experiment),
    dataDigests: new Set(environment.data_sha256),
    forcedEvictions: listForcedEvictions(experiment),
    toleranceMultiples: listToleranceMultiples(experiment),
    auditCoverage: readAuditCoverage(experiment),
    nvccVariables: [...commandWords].filter((word) => /^NVCC_\w+_FLAGS=/.test(word)),
    unavailableSanitizers: sanitizers.filter(({ status }) => status === "unavailable"),
  };
}

export function examinePacket(root: string, path: string, signers?: string): Evidence {
  const { result, packet } = verifyPacket({ ...openPacket(resolve(root, path)), path }, { signers });
  const problems = [...result.findings, ...result.notes].map(({ code, file, message, expected, actual }, index) => ({
    level: index >= result.findings.length ? "note" : SIGNER_CODES.includes(code) ? "policy" : "refused",
    code,
    file: `${path}/${file}`,
    message: expected === undefined ? message : `${message} (expected ${expected}, found ${actual})`,
  })) satisfies Problem[];
  const isVerified = problems.every(({ level }) => level !== "refused");
  return {
    result,
    problems,
    experiments: isVerified ? packet!.experiments.map((experiment) => toVerifiedExperiment(experiment, result)) : [],
  };
}

/** Whether a plan of the packet names one of `files`. It only chooses what to replay, so it verifies nothing. */
export function mentionsAnyFile(root: string, path: string, files: Set<string>): boolean {
  const source = openPacket(resolve(root, path));
  const entries = [...source.entries()];
  // Replay reports the exceeded limit.
  if (entries.reduce((sum, { bytes }) => sum + bytes, 0) > LIMITS.packet_bytes) return true;
  return entries
    .filter((entry) => entry.kind === "file" && entry.path.split("/")[2] === FILES.plan)
    .flatMap((entry) => [...new TextDecoder().decode(source.read(entry.path)).matchAll(/"path": ?"([^"]*)"/g)])
    .some(([, mentioned]) => files.has(mentioned!));
}
