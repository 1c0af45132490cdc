/** What replay verifies, in order. Every rule runs, whatever the ones before it found. */

import type { PacketResult } from "../src/analysis/replay-result.ts";
import { BAG } from "../src/format/bag.ts";
import { FILES } from "../src/format/constants.ts";
import { type Report, runGuarded, scopeReport } from "./findings.ts";
import type { CollectedExperiment, Experiment, Packet, Rule } from "./packet.ts";
import { checkAudits } from "./rules/audits.ts";
import { checkBagInfo, checkTagFiles } from "./rules/bag.ts";
import { checkCache, checkCalls, checkPlacements, checkPlannedSizes } from "./rules/batches.ts";
import { checkBindings } from "./rules/bindings.ts";
import { checkBuilds, checkExpectations, checkLoadedCode } from "./rules/builds.ts";
import { checkSpans, checkTimeline, checkUntimedBatch } from "./rules/clocks.ts";
import { checkConditions } from "./rules/conditions.ts";
import { checkNoCopiedArm, checkNoCopiedMeasurement } from "./rules/copies.ts";
import { checkGraphs, checkTimedGraphs, checkValidatedGraphs } from "./rules/graphs.ts";
import { checkIndex } from "./rules/index-file.ts";
import { checkOutputs } from "./rules/outputs.ts";
import { checkParts } from "./rules/parts.ts";
import { checkEnvironment, checkFrozen, checkPlan, checkSources } from "./rules/plan.ts";
import { checkPlausibility } from "./rules/plausibility.ts";
import { checkPrivacy } from "./rules/privacy.ts";
import { checkProvenance } from "./rules/provenance.ts";
import { checkReadme } from "./rules/readme.ts";
import { checkMeasurements, checkResults, checkSampleCounts } from "./rules/results.ts";
import { checkReuse } from "./rules/reuse.ts";
import { checkMarkers, checkSampleStarts, checkSizes } from "./rules/schedule.ts";
import { SEARCH_RULES } from "./rules/search.ts";
import { checkSignature } from "./rules/signature.ts";
import { checkSummary } from "./rules/summary.ts";
import { checkTolerances } from "./rules/tolerances.ts";
import { TOOL_RULES } from "./rules/tools.ts";
import { checkTraces } from "./rules/trace.ts";

/** The reviewer's trust settings. */
export interface Trust {
  /** The text of an OpenSSH allowed-signers file. */
  signers?: string;
  /** The packet's id, or its first digits. */
  id?: string;
}

const PACKET_RULES: Rule<Packet>[] = [
  checkTagFiles, // the bag has its own files and no others
  checkBagInfo, // its size and date follow from the payload
  checkIndex, // every payload file has its size and digest
  checkParts, // all repeats and shards are here, and follow one plan
  checkReadme, // the README's tables show the recomputed figures
  checkPrivacy, // no home directory, credential, GPU UUID or device pointer is published
];

const EXPERIMENT_RULES: Rule[] = [
  checkFrozen, // the plan and the timings are as the run left them
  checkPlan, // the plan is self-consistent
  checkSources, // its sources are here, byte for byte
  checkEnvironment, // a collected run has a device, and an import says that it is one
  checkResults, // every planned arm is measured, or has a reason
  checkMeasurements, // each comparison stopped where the plan says, and every block has its measurements in A/B/A order
  checkSampleCounts, // every measurement has its samples
  checkSummary, // every figure and verdict follows from them
  ...TOOL_RULES, // a sanitizer's pass has its proof, and profiles stay apart from timings
  ...SEARCH_RULES, // every candidate has its status, the choice follows from the samples, and it was frozen first
];

/** An import has no second clock, graph or audit to compare its times with. */
const COLLECTED_RULES: Rule<CollectedExperiment>[] = [
  checkCalls, // each sample spans its batch's calls
  checkCache, // warm and cold are what the records show
  checkPlacements, // the arms of a block shared addresses, under this plan
  checkSpans, // each span lies on the timer's tick and within the host's bounds
  checkNoCopiedMeasurement, // no measurement repeats another's samples
  checkNoCopiedArm, // and no arm another's
  checkTimeline, // measurements are sequential and long enough for their samples
  checkUntimedBatch, // and for the untimed batch that precedes those
  checkConditions, // readings enclose the measurements, and the stage durations cover them
  checkBuilds, // each subject was built from the plan's sources
  checkProvenance, // with its flags, for this device
  checkLoadedCode, // the cubins that ran are the ones built, with the resources that the compiler reported
  checkGraphs, // each graph is what its digest says, and keeps its calls apart
  checkTimedGraphs, // each measurement ran its arm's graph, and the recheck ran the control's
  checkValidatedGraphs, // what was timed is what was validated
  checkBindings, // launches are the plan's, and no output lies in an input
  checkExpectations, // kernel counts, markers, differing files and shared binaries are as planned
  checkAudits, // each measured arm passed every check, on the inputs that all arms share
  checkTolerances,
  checkOutputs, // sampled and worst elements are within their bounds, by FP64 values computed here where possible
  checkTraces, // each kernel node ran in each call, and nothing ran beside them
  checkPlausibility, // the times fit the traced durations and the device's limits
];

/** These need records that format 1 lacks. */
const SCHEDULE_RULES: Rule<CollectedExperiment>[] = [
  checkSizes, // each batch's sizes follow from the plan and the pilot
  checkSampleStarts, // each sample has its own start, in the order in which they ran
  checkMarkers, // spans fit between their markers, and the SM clocks are possible
  checkReuse, // no timed arm was faster on input values that it had seen
];

const isCollected = (experiment: Experiment): experiment is CollectedExperiment =>
  experiment.plan.origin === "collected";

function applyRules<Subject>(rules: Rule<Subject>[], subject: Subject, file: string, report: Report): void {
  for (const rule of rules) runGuarded(file, report, () => rule(subject, report));
}

export function checkContents(packet: Packet, report: Report): void {
  for (const experiment of packet.experiments) {
    const scopedReport = scopeReport(experiment.directory, packet.format, report);
    applyRules(EXPERIMENT_RULES, experiment, FILES.plan, scopedReport);
    if (!isCollected(experiment)) continue;
    const scheduleRules = packet.format.version === 1 ? [checkPlannedSizes] : SCHEDULE_RULES;
    applyRules([...scheduleRules, ...COLLECTED_RULES], experiment, FILES.plan, scopedReport);
  }
  applyRules(PACKET_RULES, packet, BAG.index, report);
}

/** Checks the packet's id against `trust.id`, and its signature against `trust.signers`. */
export function checkOrigin(packet: Packet, trust: Trust, report: Report): PacketResult["signature"] {
  if (trust.id !== undefined && !packet.id?.startsWith(trust.id))
    report("id-mismatch", BAG.tagManifest, "the packet's id does not start with the value of --id", {
      expected: trust.id,
      actual: packet.id,
    });
  return checkSignature(packet, trust.signers, report);
}
