/** One case on the GPU: candidates are checked, timed and sanitized with the collector's steps. */

import { FINALIST_TOOLS } from "../analysis/ranking.ts";
import { sizeBatch } from "../analysis/sizing.ts";
import type { ResolvedArm } from "../experiment/subject.ts";
import { SEEDS } from "../format/constants.ts";
import type { Device } from "../format/schema/environment.ts";
import type { Arm, Case, Protocol } from "../format/schema/plan.ts";
import type { Rounds, Search } from "../format/schema/search.ts";
import { SINGLE_CALL_FOOTPRINT } from "../harness/binding.ts";
import { Fault } from "../harness/errors.ts";
import type { HarnessPool } from "../harness/pool.ts";
import { ArmState } from "../measure/arm-state.ts";
import { CaseData } from "../measure/inputs/case-data.ts";
import type { sanitizeArms } from "../measure/profilers/sanitize.ts";
import { createSizedBatch, type SizedBatch } from "../measure/timing/batch.ts";
import { type ArmMeasurement, runBlock } from "../measure/timing/block.ts";
import { runPilot } from "../measure/timing/pilot.ts";
import { auditArm } from "../measure/validation/audit.ts";
import { hashCounter } from "../numerics/fixtures.ts";
import { EXIT, UserError } from "../support/errors.ts";
import { computeSubjectKey } from "./compiler.ts";
import type { CandidateState, SearchState } from "./enumerate.ts";
import type { Session } from "./session.ts";

export interface Gpu {
  pool: HarnessPool;
  device: Device;
  sanitize: typeof sanitizeArms;
  /** For tensor files. */
  temporaryDirectory: string;
}

export type CandidateUpdates = [CandidateState, Partial<CandidateState>][];
type Batch = NonNullable<Search["final_batch"]>;

/** The audit runs a batch for each input set, so that batch is short. The timed batch is validated after timing. */
const AUDIT_FOOTPRINT = { calls: 2, copies: 1 };
const SAMPLES_BY_STAGE = { screen: 2, refinement: 3, final: 4 };

const getSpans = ({ samples }: ArmMeasurement): number[] => samples.map(({ span_ns }) => Math.max(span_ns, 1));
const createBatchRecord = ({ timed_as, calls }: SizedBatch): Batch => ({ method: timed_as, calls });
const getFailure = ({ stopped }: ArmState): Partial<CandidateState> => ({
  cause: stopped?.cause,
  reason: stopped?.reason,
});

export class CaseTuner {
  readonly benchmarkCase: Case;
  private readonly session: Session;
  private readonly gpu: Gpu;
  private readonly data: CaseData;
  private readonly screenBatches = new Map<SearchState, SizedBatch>();

  constructor(session: Session, gpu: Gpu, benchmarkCase: Case) {
    this.session = session;
    this.gpu = gpu;
    this.benchmarkCase = benchmarkCase;
    const { root, plan } = session.experiment;
    const [timed, ...others] = plan.protocol.inputs;
    const sets = [{ ...timed!, seed: SEEDS.pilot }, ...others];
    this.data = new CaseData(
      { root, directory: gpu.temporaryDirectory },
      benchmarkCase,
      benchmarkCase.oracle ?? plan.oracle,
      sets,
    );
  }

  /** The untuned control gives the tolerances and, without an oracle, the expected values. */
  async prepareCase(): Promise<void> {
    const { data, gpu } = this;
    await data.prepareAllSets();
    await gpu.pool.preloadCase(data).catch((error) => {
      if (!(error instanceof Fault)) throw error;
      throw new UserError(`the tensors of case ${this.benchmarkCase.name} do not load: ${error.message}`, EXIT.failure);
    });
    const { plan, sourcePatterns } = this.session.experiment;
    const plannedArm = this.benchmarkCase.arms[0]!;
    const resolved = {
      plannedArm,
      subject: plan.subjects[plannedArm.subject]!,
      patterns: sourcePatterns[plannedArm.subject] ?? [],
    };
    const armState = await this.createArmState(plan.arms[0]!, resolved);
    const caseState = { data, captured: false, expected: [] };
    if (!armState.stopped)
      await armState.runStep(gpu.pool, () => auditArm(gpu.pool, caseState, armState, SINGLE_CALL_FOOTPRINT));
    if (!armState.stopped || data.oracle.kind !== "control") return;
    const problem = `the control failed in case ${this.benchmarkCase.name}, and without an oracle no candidate can be checked`;
    throw new UserError(`${problem}: ${armState.stopped.reason}`, EXIT.failure);
  }

  async releaseCase(): Promise<void> {
    await this.gpu.pool.releaseCase(this.data);
    this.data.removeFiles();
  }

  private async createArmState(arm: Arm, resolved: ResolvedArm): Promise<ArmState> {
    const { build, artifact } = await this.session.compiler.buildCandidate(resolved);
    this.session.checkpoint.recordSources(build.sources);
    const plannedArm = { ...resolved.plannedArm, arm: arm.name, subject: computeSubjectKey(resolved) };
    const armState = new ArmState(
      arm,
      artifact && { data: this.data, plannedArm, subject: resolved.subject, artifact },
    );
    if (!artifact) armState.stop(build.status === "failed" ? "build" : "declined", build.reason!);
    return armState;
  }

  private createArmStates({ space }: SearchState, candidates: CandidateState[]): Promise<ArmState[]> {
    const createArm = ({ id }: CandidateState): Arm => ({ name: `${space.arm}.${id}`, role: "candidate" });
    return Promise.all(candidates.map((candidate) => this.createArmState(createArm(candidate), candidate.resolved!)));
  }

  /** A batch that suits this candidate, or `earlier`, which an interrupted search used. */
  private async sizeCandidateBatch(
    { space, timing }: SearchState,
    { binding }: ArmState,
    earlier?: Batch,
  ): Promise<SizedBatch> {
    const { pool, device } = this.gpu;
    let captured = (earlier ?? timing).method.startsWith("graph-");
    const pilot = await runPilot(pool, binding, captured).catch(async (error) => {
      if (earlier || !(error instanceof Fault) || error.kind !== "capture") throw error;
      captured = false;
      await pool.recoverFromFailedCapture(binding);
      return runPilot(pool, binding, false);
    });
    const benchmarkCase = {
      ...this.benchmarkCase,
      calls: earlier?.calls ?? space.calls ?? this.benchmarkCase.calls,
      replays: 1,
    };
    // A search compares too many candidates to sustain each one's load.
    const protocol: Protocol = { ...this.session.experiment.plan.protocol, power_mode: "burst", sample_ms: undefined };
    const planned = sizeBatch({ benchmarkCase, protocol, device, captured, pilots: [pilot] }, timing);
    if (planned.timed_as === null) throw new Fault("declined", planned.reason!);
    return createSizedBatch(planned, protocol, () => ({ ...planned.sizes![0]!, call_ns: pilot.call_ns }));
  }

  private measureBlock(
    batch: SizedBatch,
    armStates: ArmState[],
    stage: keyof typeof SAMPLES_BY_STAGE,
    round: number,
    checkAfter: boolean,
  ) {
    const { warmup_ms } = this.session.experiment.plan.protocol;
    const samples = SAMPLES_BY_STAGE[stage];
    // Each stage draws new placements, so that a favourable placement affects only one stage.
    const seed = hashCounter(round, hashCounter(Object.keys(SAMPLES_BY_STAGE).indexOf(stage), SEEDS.pilot));
    // Two instantiations of a graph differ by far less than the screen's margin.
    const omitsRecheck = stage === "screen";
    return runBlock(this.gpu.pool, {
      batch: { ...batch, samples },
      armStates,
      seed,
      warmup_ms,
      checkAfter,
      omitsRecheck,
    });
  }

  private async unbindArms(armStates: ArmState[]): Promise<void> {
    for (const { binding } of armStates) if (binding) await this.gpu.pool.unbindArm(binding);
  }

  /** The whole audit, then one measurement on the one placement that all candidates share. */
  async screenCandidate(
    search: SearchState,
    candidate: CandidateState,
    batches: SearchState["batches"][number],
  ): Promise<Partial<CandidateState>> {
    const { pool } = this.gpu;
    const armState = (await this.createArmStates(search, [candidate]))[0]!;
    if (armState.stopped) return getFailure(armState);
    const measured = await armState.runStep(pool, async () => {
      const batch = this.screenBatches.get(search) ?? (await this.sizeCandidateBatch(search, armState, batches.screen));
      await auditArm(pool, { data: this.data, captured: batch.captured, expected: [] }, armState, AUDIT_FOOTPRINT);
      // The batch is sized by the first candidate that passes its audit, since an incorrect one may skip work.
      this.screenBatches.set(search, batch);
      batches.screen = createBatchRecord(batch);
      return this.measureBlock(batch, [armState], "screen", 0, true);
    });
    await this.unbindArms([armState]);
    return armState.stopped ? getFailure(armState) : { screen: measured!.measurements.map(getSpans) };
  }

  /** Each round has a new placement, shared by all candidates. `batch` is absent if one failed: the caller then retries. */
  async measureRounds(
    search: SearchState,
    stage: "refinement" | "final",
    candidates: CandidateState[],
  ): Promise<{ batch?: Batch; updates: CandidateUpdates }> {
    const armStates = await this.createArmStates(search, candidates);
    const rounds = search.rules[`${stage}_rounds`];
    const spans = armStates.map((): Rounds => []);
    const areAllActive = () => armStates.every(({ stopped }) => !stopped);
    const batch =
      areAllActive() &&
      (await armStates[0]!.runStep(this.gpu.pool, () => this.sizeCandidateBatch(search, armStates[0]!)));
    for (let round = 0; batch && areAllActive() && round < rounds; round++) {
      this.session.progress.startStep(`${stage} of ${search.space.arm}, round ${round + 1} of ${rounds}`);
      const measured = await this.measureBlock(batch, armStates, stage, round, round === rounds - 1);
      if (measured && areAllActive())
        for (const [index, candidateSpans] of spans.entries())
          candidateSpans.push(getSpans(measured.measurements[index]!));
    }
    await this.unbindArms(armStates);
    if (batch && areAllActive()) {
      return {
        batch: createBatchRecord(batch),
        updates: candidates.map((candidate, index) => [candidate, { [stage]: spans[index] }]),
      };
    }
    return {
      updates: armStates.flatMap(
        (armState, index): CandidateUpdates => (armState.stopped ? [[candidates[index]!, getFailure(armState)]] : []),
      ),
    };
  }

  async sanitizeCandidates(search: SearchState, candidates: CandidateState[]): Promise<CandidateUpdates> {
    const armStates = await this.createArmStates(search, candidates);
    const activeStates = armStates.filter(({ stopped }) => !stopped);
    await this.gpu.sanitize(this.gpu.pool.options, activeStates, FINALIST_TOOLS);
    return armStates.map((armState, index) => [
      candidates[index]!,
      { ...Object.fromEntries(armState.sanitizers.map(({ tool, status }) => [tool, status])), ...getFailure(armState) },
    ]);
  }
}
