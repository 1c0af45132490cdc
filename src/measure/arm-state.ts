/** The state of an arm and of a case during collection. */
import type { BarrierOutcome } from "../build/barriers.ts";
import type { Graph } from "../format/schema/graphs.ts";
import type { Arm } from "../format/schema/plan.ts";
import type { Profile } from "../format/schema/profiles.ts";
import type { ArmResult, Cause, Pilot, Usage } from "../format/schema/results.ts";
import type { SanitizerEntry } from "../format/schema/sanitizers.ts";
import type { ArmAudit, InputSetAudit } from "../format/schema/validation.ts";
import type { Binding, Footprint } from "../harness/binding.ts";
import { Fault } from "../harness/errors.ts";
import type { HarnessPool } from "../harness/pool.ts";
import type { CaseData } from "./inputs/case-data.ts";
import type { StageTimer } from "./stage-timer.ts";
import { type CapturedBatch, foldGraph, mergeGraphs } from "./validation/graph.ts";

const UNAVAILABLE_CAUSES: Cause[] = ["declined", "budget", "no-control"];
const MAX_REASON_LENGTH = 2000;

export interface ArmBinding extends Binding {
  data: CaseData;
  /** Distinguishes its output files from those of the same arm in concurrent processes. */
  fileLabel?: string;
}

const getFootprintKey = ({ calls, copies }: Footprint): string => `${calls} ${copies}`;

/** The observations about one arm in one case. The arm is active until `stop` is called. */
export class ArmState {
  readonly arm: Arm;
  /** The arm result, once the arm has failed or become unavailable. */
  stopped?: ArmResult;
  trace: ArmAudit["trace"] = { unavailable: "the arm was not traced" };
  tracedGraph?: Graph;
  /** Of its captured launches. */
  barriers?: BarrierOutcome;
  audit: Pick<ArmAudit, "checks" | "each_call" | "soak" | "reuse"> = { checks: [], each_call: null };
  /** The outputs that the subject allocated itself. */
  returnedOutputs: string[] = [];
  sanitizers: SanitizerEntry[] = [];
  profile?: Profile;
  pilot?: Pilot;
  usage?: Usage;
  probe_clock_mhz?: number;
  private readonly optionalBinding?: ArmBinding;
  private readonly graphs = new Map<string, { graph: Graph; lastCaptureJson: string }>();

  /** `binding` is absent only if the subject did not build, in which case the caller stops the arm. */
  constructor(arm: Arm, binding?: ArmBinding) {
    this.arm = arm;
    this.optionalBinding = binding;
  }

  get binding(): ArmBinding {
    return this.optionalBinding!;
  }

  stop(cause: Cause, reason: string): void {
    const status = UNAVAILABLE_CAUSES.includes(cause) ? "unavailable" : "failed";
    // Memory addresses are private to the machine, and the reason is published.
    const redacted = reason.replace(/\b0x[0-9a-f]{9,}\b/gi, "0x…").slice(0, MAX_REASON_LENGTH);
    this.stopped ??= { arm: this.arm.name, status, cause, reason: redacted };
  }

  stopForBudget({ budget_s }: StageTimer): void {
    this.stop("budget", `it did not fit in the budget of ${budget_s} GPU seconds`);
  }

  /**
   * A Fault in `step` stops the arm, and restarts the pool if it requires that. A crash that another arm may have caused
   * moves this arm to a process of its own instead, and the caller repeats the step there.
   */
  async runStep<T>(pool: HarnessPool, step: () => Promise<T>): Promise<T | undefined> {
    try {
      return await step();
    } catch (error) {
      if (!(error instanceof Fault)) throw error;
      if (error.kind !== "crash" || !pool.isolateBinding(this.binding)) this.recordFault(error);
      if (error.requiresRestart) await pool.restart();
      return undefined;
    }
  }

  private recordFault({ kind, message }: Fault): void {
    if (kind === "capture") this.stop("uneven-calls", `its first capture succeeded and a later one failed: ${message}`);
    else this.stop(kind, kind === "hang" ? `${message}. If it is only slow, raise protocol.timeout_s` : message);
  }

  /** Throws a Fault if the capture differs from the earlier ones. */
  recordCapture(footprint: Footprint, capture: CapturedBatch): void {
    const [key, json] = [getFootprintKey(footprint), JSON.stringify(capture)];
    const existing = this.graphs.get(key);
    if (existing?.lastCaptureJson === json) return;
    const graph = foldGraph(capture);
    const earlier = existing ?? this.graphs.values().next().value;
    this.graphs.set(key, { graph: earlier ? mergeGraphs(graph, earlier.graph) : graph, lastCaptureJson: json });
  }

  getGraph(footprint: Footprint): Graph | undefined {
    return this.graphs.get(getFootprintKey(footprint))?.graph;
  }

  resetMeasurements(): void {
    this.pilot = this.probe_clock_mhz = undefined;
  }

  /** An autotuner in a new process may select other kernels, so the previous process's audit is discarded. */
  resetAudit(): void {
    this.graphs.clear();
    this.audit = { checks: [], each_call: null };
  }
}

export interface CaseState {
  data: CaseData;
  /** In the plan's order. */
  armStates: ArmState[];
  /** False once an arm cannot be captured: then all are called directly. */
  captured: boolean;
  /** After a fault that could not be attributed to an arm, because the arms were interleaved or relocated. */
  hasScheduleFault?: boolean;
  /** For each input set, by output: the expected values and the scales at the sampled elements. */
  expected: Pick<InputSetAudit, "expected" | "scales">[];
}

/** The arms that have not stopped. If the control has stopped, this stops all others. */
export function getActiveArms({ armStates }: CaseState): ArmState[] {
  const control = armStates[0]!;
  if (control.stopped) {
    for (const armState of armStates) armState.stop("no-control", `the control, ${control.arm.name}, was not measured`);
  }
  return armStates.filter(({ stopped }) => !stopped);
}

/** Runs `step` for each arm in order, skipping those that have stopped by then. */
export async function forEachActiveArm(
  pool: HarnessPool,
  caseState: CaseState,
  step: (armState: ArmState) => Promise<void>,
): Promise<void> {
  for (const armState of caseState.armStates) {
    let hasSucceeded: boolean | undefined;
    while (!hasSucceeded && getActiveArms(caseState).includes(armState))
      hasSucceeded = await armState.runStep(pool, () => step(armState).then(() => true));
  }
}
