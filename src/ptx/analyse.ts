/**
 * The static barrier check. docs/barrier-check.md states its rules and assumptions.
 * - `safe` comes from the proof, or from a simulation that covered every block without a gap.
 * - `divergent` comes only from the simulation, which follows no branch that it cannot evaluate.
 * - Everything else is `unknown`, including PTX that cannot be read and any exceeded limit.
 */
import { buildControlFlow } from "./control-flow.ts";
import { computeDataflow } from "./dataflow.ts";
import { type Launch, LaunchValues } from "./launch.ts";
import { AnalysisError, MAX_PROOF_STEPS, StepBudget } from "./limits.ts";
import { type PtxModule, parsePtx } from "./parser.ts";
import { lowerKernel } from "./program.ts";
import { findUnprovedBarriers } from "./proof.ts";
import { type BarrierResult, describeFault, locateInstruction } from "./result.ts";
import { simulateLaunch } from "./simulation.ts";
import { computeSlice } from "./slice.ts";

/** Raise it when a result can change, since builds cache them. */
export const ANALYSIS_VERSION = 2;

/** `kernelName` is mangled. To analyse many launches of one module, pass the result of `parsePtx`. */
export function analyseBarriers(ptx: string | PtxModule, kernelName: string, launch: Launch): BarrierResult {
  let barrierCount = 0;
  let provedCount = 0;
  try {
    const module = typeof ptx === "string" ? parsePtx(ptx) : ptx;
    const kernel = module.functions.get(kernelName);
    if (!kernel?.isKernel) throw new AnalysisError(`the PTX defines no kernel named ${kernelName}`);
    const values = new LaunchValues({ ...launch, cluster: kernel.cluster ?? launch.cluster });
    const program = lowerKernel(module, kernel);
    barrierCount = program.instructions.filter(({ barrier }) => barrier).length;
    const safe: BarrierResult = { status: "safe", barrierCount, provedCount: barrierCount };
    if (barrierCount === 0) return safe;

    const budget = new StepBudget(MAX_PROOF_STEPS);
    const flow = buildControlFlow(program, budget, module.isDebug);
    const slice = computeSlice(flow);
    const dataflow = computeDataflow(flow, slice, values, budget);
    const unproved = findUnprovedBarriers(flow, dataflow, values, budget);
    if (unproved.size === 0) return safe;
    provedCount = barrierCount - unproved.size;

    const { fault, obstacle } = simulateLaunch({ flow, slice, dataflow, launch: values, unproved });
    if (fault) {
      const { blockIndex, arriving, absent, absentBlockIndex } = fault;
      const witness = {
        blockIndex,
        arrivingThreads: arriving,
        absentThreads: absent,
        ...(absentBlockIndex && { absentBlockIndex }),
      };
      const location = locateInstruction(fault.instruction, module);
      return {
        status: "divergent",
        barrierCount,
        provedCount,
        reason: describeFault(fault, module),
        location,
        witness,
      };
    }
    if (!obstacle) return safe;
    const location = locateInstruction(obstacle.instruction ?? [...unproved][0]!, module);
    return { status: "unknown", barrierCount, provedCount, reason: obstacle.reason, location };
  } catch (error) {
    if (!(error instanceof AnalysisError)) throw error;
    return { status: "unknown", barrierCount, provedCount, reason: error.message };
  }
}
