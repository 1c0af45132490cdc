/** The verifier as a library. It reads a packet as data, and never runs anything from it. */

import { getCoverage } from "../src/analysis/coverage.ts";
import type { ExperimentResult, PacketResult } from "../src/analysis/replay-result.ts";
import { BAG } from "../src/format/bag.ts";
import { checkContents, checkOrigin, type Trust } from "./checklist.ts";
import { Findings, type Report, runGuarded } from "./findings.ts";
import { readFiles } from "./inventory.ts";
import { isTooNew } from "./json.ts";
import { loadPacket } from "./load.ts";
import type { Experiment, Packet, Verified } from "./packet.ts";
import type { ParsedFiles } from "./parsed-files.ts";
import { checkManifests } from "./rules/bag.ts";
import { checkWorkCounts } from "./rules/work-counts.ts";
import { openDirectory, type PacketSource } from "./source.ts";

export type { Trust } from "./checklist.ts";
export type { Experiment, Packet, Verified } from "./packet.ts";
export { renderPacket, renderResult } from "./render.ts";
export { type Entry, findArchives, findPackets, isPacket, openDirectory, type PacketSource } from "./source.ts";

function openPacket(source: PacketSource, report: Report, note: Report, parsed?: ParsedFiles): Packet | null {
  const files = readFiles(source, report, note);
  if (!files || isTooNew(files, report)) return null;
  checkManifests(files, report);
  return loadPacket(files, report, parsed);
}

/** `from` is a directory, or any other source of files. Throws only when the files cannot be read. */
export function verifyPacket(from: string | PacketSource, trust: Trust = {}, parsed?: ParsedFiles): Verified {
  const source = typeof from === "string" ? openDirectory(from) : from;
  const [findings, notes] = [new Findings(), new Findings()];
  const packet = openPacket(source, findings.report, notes.report, parsed);
  if (packet) checkContents(packet, findings.report);
  const signature = packet && checkOrigin(packet, trust, findings.report);

  const describeExperiment = (experiment: Experiment): ExperimentResult[] => {
    const { summary, directory } = experiment;
    return (
      (summary &&
        runGuarded(BAG.index, findings.report, () => [
          { ...summary, folder: directory, ...getCoverage(experiment) },
        ])) ??
      []
    );
  };
  const experiments = packet?.experiments.flatMap(describeExperiment) ?? [];
  const allFindings = findings.listFindings();
  if (packet && allFindings.length === 0) checkWorkCounts(packet, notes.report);
  const outcome = { ok: allFindings.length === 0, findings: allFindings, notes: notes.listFindings() };
  return { packet, result: { path: source.path, id: packet?.id ?? null, ...outcome, signature, experiments } };
}

export const replayPacket = (from: string | PacketSource, trust?: Trust): PacketResult =>
  verifyPacket(from, trust).result;
