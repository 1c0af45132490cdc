/** Everything that a finished case adds to the run's files. */
import { isDeepStrictEqual } from "node:util";
import { computeJsonDigest } from "../../format/digest.ts";
import { computePlacement } from "../../format/placement.ts";
import type { Graph, Graphs } from "../../format/schema/graphs.ts";
import type { Plan } from "../../format/schema/plan.ts";
import type { Profile } from "../../format/schema/profiles.ts";
import type { ArmResult, Batch, CaseResult } from "../../format/schema/results.ts";
import type { SanitizerEntry } from "../../format/schema/sanitizers.ts";
import type { ArmAudit, CaseAudit, InputSetAudit } from "../../format/schema/validation.ts";
import { GRAPH_PREFIX, type Measurement, type Sample } from "../../format/timeline.ts";
import type { Footprint } from "../../harness/binding.ts";
import { isRecomputable } from "../../numerics/elements.ts";
import { type ArmState, getActiveArms } from "../arm-state.ts";
import { type AuditedCaseState, type CaseTiming, getAuditFootprint } from "../case.ts";
import { getArmFootprint } from "../timing/batch.ts";
import { selectMeasuredBlocks } from "../timing/looks.ts";

export interface CaseRecord {
  result: CaseResult;
  audit: CaseAudit;
  graphs: Graphs;
  /** They are numbered when all cases are finished. */
  measurements: (Omit<Measurement, "measurement"> & { samples: Omit<Sample, "measurement">[] })[];
  sanitizers: SanitizerEntry[];
  profiles: Profile[];
}

/** An autotuner in a restarted process may have selected other kernels than those that were traced. */
function getValidTrace({ trace, tracedGraph }: ArmState, timedGraph: Graph | undefined): ArmAudit["trace"] {
  const getLaunches = (graph?: Graph) => [graph?.functions, graph?.nodes.map(({ args: _, ...launch }) => launch)];
  if ("unavailable" in trace || isDeepStrictEqual(getLaunches(tracedGraph), getLaunches(timedGraph))) return trace;
  return { unavailable: "the kernels that were traced are not the ones that were timed" };
}

function addCubinDigests(graph: Graph, trace: ArmAudit["trace"]): Graph {
  const functions = graph.functions.map((item) => ({ ...item }));
  for (const { node, cubin_sha256 } of "kernels" in trace ? trace.kernels : []) {
    functions[graph.nodes[node!]!.function!]!.cubin_sha256 = cubin_sha256;
  }
  return { ...graph, functions };
}

function createArmResult({ stopped, arm, returnedOutputs, pilot, probe_clock_mhz, usage }: ArmState): ArmResult {
  if (stopped) return { ...stopped, pilot };
  const own_buffers = returnedOutputs.length > 0 ? returnedOutputs : undefined;
  return { arm: arm.name, status: "measured", own_buffers, pilot, probe_clock_mhz, usage };
}

function createBatchRecord({ planned, batch }: CaseTiming, measured: ArmState[], graphs: string[] | undefined): Batch {
  if (!batch) return planned;
  const sizes = measured.map(batch.getSize).map(({ calls, replays }) => ({ calls, replays }));
  return { ...planned, sizes, order: batch.order, gap_ratio: batch.gap_ratio, graphs };
}

function createInputSetAudit({ data, expected: samples }: AuditedCaseState, set: number): InputSetAudit {
  const { derivations, skipped } = data.expected.sets[set]!;
  const { expected = {}, scales = {} } = (skipped ? undefined : samples[set]) ?? {};
  const stored = isRecomputable(data.oracle, data.benchmarkCase) ? {} : expected;
  return { inputs: data.getChecksum(set), expected: stored, scales, derivations, skipped };
}

export function createCaseRecord(plan: Plan, caseState: AuditedCaseState, plan_sha256: string): CaseRecord {
  const { data, armStates } = caseState;
  const { benchmarkCase } = data;
  const measured = getActiveArms(caseState);
  const traces = new Map(
    measured.map((armState) => [
      armState,
      getValidTrace(armState, armState.getGraph(getAuditFootprint(caseState.timings, armState))),
    ]),
  );

  const graphs: Graphs = {};
  const storeGraph = (armState: ArmState, footprint: Footprint): string => {
    const graph = addCubinDigests(armState.getGraph(footprint)!, traces.get(armState)!);
    const digest = computeJsonDigest(graph);
    graphs[digest] = graph;
    return digest;
  };
  const timings = measured.length > 0 ? caseState.timings : [];
  const batches = timings.map((timing) => {
    const { batch } = timing;
    const digests = batch?.captured
      ? measured.map((armState) => storeGraph(armState, getArmFootprint(batch, armState)))
      : undefined;
    return createBatchRecord(timing, measured, digests);
  });

  const measurements = timings.flatMap(({ batch, blocks }, timingIndex) =>
    selectMeasuredBlocks(plan, blocks, measured).flatMap(({ layoutKey, measurements: armMeasurements }, block) => {
      const location = { case: benchmarkCase.name, ...batch!.timing, block };
      const placement = computePlacement(plan_sha256, location, layoutKey);
      return armMeasurements.map(({ armState, arm, start_ns, end_ns, power_mw, samples: rawSamples }) => {
        const graph = batches[timingIndex]!.graphs?.[measured.indexOf(armState)]?.slice(0, GRAPH_PREFIX) ?? null;
        const { calls, replays } = batch!.getSize(armState);
        const samples = rawSamples.map((sample) => ({
          calls: calls * replays,
          host_min_ns: null,
          host_max_ns: null,
          ...sample,
          power_mw,
        }));
        return { ...location, arm, graph, placement, start_ns, end_ns, samples };
      });
    }),
  );

  const sanitized = armStates.filter(({ stopped }) => !stopped || stopped.cause === "sanitizer");
  return {
    result: {
      case: benchmarkCase.name,
      arms: armStates.map(createArmResult),
      batches,
      idle_clock_mhz: caseState.idle_clock_mhz,
    },
    audit: {
      case: benchmarkCase.name,
      input_sets: measured.length > 0 ? data.sets.map((_, set) => createInputSetAudit(caseState, set)) : [],
      arms: measured.map((armState) => ({
        arm: armState.arm.name,
        graph: caseState.captured ? storeGraph(armState, getAuditFootprint(timings, armState)) : null,
        ...armState.audit,
        trace: traces.get(armState)!,
      })),
    },
    graphs,
    measurements,
    sanitizers: sanitized.flatMap(({ sanitizers }) => sanitizers),
    profiles: measured.flatMap(({ profile }) => profile ?? []),
  };
}
