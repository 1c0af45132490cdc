/** Collects one frozen plan: traces every case, then audits and times each in turn. */

import { findUnmetExpectation } from "../analysis/expectations.ts";
import type { BuiltExperiment } from "../build/built.ts";
import { findExceededLimit } from "../build/launch-limits.ts";
import type { Device } from "../format/schema/environment.ts";
import type { Case } from "../format/schema/plan.ts";
import type { Connect } from "../harness/channel.ts";
import { rethrowAsHarnessError } from "../harness/errors.ts";
import { HarnessPool } from "../harness/pool.ts";
import { getStorageBytes } from "../numerics/tensors.ts";
import { UserError } from "../support/errors.ts";
import { ArmState, type CaseState, getActiveArms } from "./arm-state.ts";
import {
  type AuditedCaseState,
  auditCase,
  type CaseContext,
  getAuditFootprint,
  recoverFromScheduleFault,
  timeCase,
} from "./case.ts";
import { describeDevice, formatCpus, formatDeviceIds, readToolVersions } from "./device.ts";
import { CaseData } from "./inputs/case-data.ts";
import { hasInputFunction } from "./inputs/input-function.ts";
import { profileArms } from "./profilers/profile.ts";
import { sanitizeArms } from "./profilers/sanitize.ts";
import type { Progress } from "./progress.ts";
import { StageTimer } from "./stage-timer.ts";
import { PowerControl } from "./timing/power.ts";
import { checkBufferResets, measureUsage } from "./usage.ts";
import { addBarrierChecks } from "./validation/barriers.ts";
import { hasTorchOracle } from "./validation/oracle-requests.ts";
import { checkResultReuse } from "./validation/reuse.ts";
import { traceCase, traceDirectCalls } from "./validation/trace.ts";
import { createCaseRecord } from "./writer/case-record.ts";
import type { Journal } from "./writer/journal.ts";

/** The harness processes, and what is known of their device. It may serve several plans in turn. */
export interface DeviceSession {
  pool: HarnessPool;
  power: PowerControl;
  device?: Device;
}

export const createDeviceSession = (pool: HarnessPool): DeviceSession => ({ pool, power: new PowerControl(pool) });

/**
 * When CUPTI is attached. Work that escapes a graph leaves poison or stale values, which the audit finds without it. Work
 * that escapes a direct call's stream still finishes before validation, so only a trace shows that it was not timed.
 */
export type Tracing = "always" | "direct-calls" | "never";

export interface Collection {
  built: BuiltExperiment;
  journal: Journal;
  /** Starts processes for this plan alone. A session's processes outlive it. */
  connect: Connect | DeviceSession;
  /** Default: `always`. */
  tracing?: Tracing;
  progress: Progress;
  /** For tensor files. */
  temporaryDirectory: string;
  /** For the profiler's own output. */
  profileDirectory: string;
  /** A front end's own steps in each case. Either may stop arms. */
  beforeAudit?(caseState: CaseState): Promise<void>;
  afterTiming?(caseState: AuditedCaseState): Promise<void>;
}

/** Of input files that are kept on the disk between a case's trace and its audit. */
const MAX_RETAINED_BYTES = 4 * 2 ** 30;
const SAVE_INTERVAL_MS = 1000;

function createCaseState({ built, temporaryDirectory }: Collection, benchmarkCase: Case): CaseState {
  const { root, plan, builds, artifacts } = built;
  const data = new CaseData(
    { root, directory: temporaryDirectory },
    benchmarkCase,
    benchmarkCase.oracle ?? plan.oracle,
    plan.protocol.inputs,
  );
  const armStates = benchmarkCase.arms.map((plannedArm, index) => {
    const artifact = artifacts.get(plannedArm.subject);
    const armState = new ArmState(
      plan.arms[index]!,
      artifact && { data, plannedArm, subject: plan.subjects[plannedArm.subject]!, artifact },
    );
    const { status, reason } = builds.subjects[plannedArm.subject]!;
    if (status !== "built") armState.stop(status === "failed" ? "build" : "declined", reason!);
    const exceeded = plannedArm.launch && findExceededLimit(plannedArm.launch, builds.arch);
    if (exceeded) armState.stop("setup", `its launch exceeds a limit: ${exceeded}`);
    const barriers = builds.barriers?.find(
      (check) => check.arm === plannedArm.arm && check.case === benchmarkCase.name,
    );
    if (barriers?.status === "divergent") armState.stop("barrier-divergence", barriers.reason!);
    return armState;
  });
  return { data, armStates, captured: true, expected: [] };
}

const getInputBytes = ({ tensors }: Case): number =>
  tensors.reduce(
    (bytes, tensor) => bytes + (tensor.fill && tensor.fill.kind !== "fixture" ? getStorageBytes(tensor) : 0),
    0,
  );

function checkExpectations({ plan, builds }: BuiltExperiment, caseState: AuditedCaseState): void {
  for (const armState of getActiveArms(caseState)) {
    const graph = armState.getGraph(getAuditFootprint(caseState.timings, armState)) ?? null;
    const unmet = findUnmetExpectation(plan, builds, caseState.data.benchmarkCase, armState.binding.plannedArm, graph);
    if (unmet) armState.stop("expectation", unmet);
  }
}

async function collectCase(collection: Collection, context: CaseContext, caseState: CaseState): Promise<void> {
  const { plan, pool, stageTimer, progress } = context;
  const { environment } = collection.journal.state;
  if (collection.beforeAudit) stageTimer.enterStage("audit");
  await collection.beforeAudit?.(caseState);
  for (;;) {
    const audited = await auditCase(context, caseState);
    checkExpectations(collection.built, audited);
    if (plan.protocol.sanitize) {
      progress.startStep("running the sanitizers");
      stageTimer.enterStage("sanitize");
      await sanitizeArms(
        pool.options,
        getActiveArms(audited).filter(({ sanitizers }) => sanitizers.length === 0),
      );
    }
    const caseGroups = await timeCase(context, audited).catch((error) =>
      recoverFromScheduleFault(context, caseState, error),
    );
    if (!caseGroups) continue;
    if (caseGroups.length > 0 && !(await checkResultReuse(context, audited))) continue;
    const { restartCount } = pool;
    await collection.afterTiming?.(audited);
    if (pool.restartCount !== restartCount) continue;
    if (plan.protocol.profile && caseGroups.length > 0) {
      progress.startStep("profiling");
      stageTimer.enterStage("profile");
      await profileArms(pool.options, getActiveArms(audited), collection.profileDirectory);
    }
    Object.assign(environment.tools, await readToolVersions(pool));
    if (caseGroups.length > 0) await measureUsage(pool, audited);
    checkBufferResets(audited, progress);
    // Replay requires the stage durations to cover the measurements, so both are saved together.
    collection.journal.state.stage_durations = stageTimer.durations;
    collection.journal.state.builds = addBarrierChecks(collection.journal.state.builds, audited);
    collection.journal.addCase({ ...createCaseRecord(plan, audited, environment.plan_sha256), caseGroups });
    progress.startStep(`finished ${caseState.data.benchmarkCase.name}`, 1);
    return;
  }
}

async function openDevice({ state }: Journal, session: DeviceSession) {
  session.device ??= await describeDevice(session.pool);
  const { pool, device } = session;
  const earlier = state.environment.device;
  if (earlier && earlier.digest !== device.digest) {
    throw new UserError(
      `this run was started on another GPU: expected ${earlier.name} (${earlier.digest}), got ${device.name} (${device.digest}). Resume it there, or start a new run.`,
    );
  }
  state.environment.device ??= device;
  state.environment.cpu_affinity = formatCpus(pool.deviceProperties!.cpus);
  state.device_ids = formatDeviceIds(pool.deviceProperties!);
  // Replay sizes the batches by the recorded device, so a resumed run does too.
  return state.environment.device;
}

async function collectCases(
  collection: Collection,
  session: DeviceSession,
  stageTimer: StageTimer,
  cases: CaseState[],
) {
  const { built, journal, progress, tracing = "always" } = collection;
  const { pool, power } = session;
  stageTimer.enterStage("start");
  if (tracing === "always") await pool.startTracing();
  else pool.cupti = { unavailable: "CUPTI was not requested, or another profiler held it" };
  // The first inputs are generated while the harness starts.
  const [device] = await Promise.all([openDevice(journal, session), cases[0]!.data.generateInputs(0)]);

  let retained_bytes = 0;
  stageTimer.enterStage("trace");
  for (const caseState of cases) {
    progress.startStep(`tracing ${caseState.data.benchmarkCase.name}`, 1);
    if (stageTimer.remaining_s <= 0) for (const armState of caseState.armStates) armState.stopForBudget(stageTimer);
    if (getActiveArms(caseState).length > 0) await traceCase(pool, caseState);
    if (!caseState.captured && tracing === "direct-calls") {
      await pool.startTracing();
      await traceDirectCalls(pool, caseState);
      await pool.stopTracing();
    }
    if (cases.length > 1) await pool.releaseCase(caseState.data);
    await pool.endIsolation();
    if (caseState === cases[0]) continue;
    // Launchers' setup allocations would accumulate. Python functions stay bound, since recompiling them is slow.
    for (const { binding } of getActiveArms(caseState))
      if (binding.artifact.kind === "launcher") await pool.unbindArm(binding);
    // The inputs of many large cases would fill the disk before they are measured.
    retained_bytes += getInputBytes(caseState.data.benchmarkCase);
    if (retained_bytes > MAX_RETAINED_BYTES) caseState.data.removeInputFiles();
  }
  await pool.stopTracing();
  const needsTrace = tracing === "always" || cases.some(({ captured }) => !captured);
  if (needsTrace && "unavailable" in pool.cupti) progress.addWarning(`there is no trace: ${pool.cupti.unavailable}.`);

  const context = { plan: built.plan, pool, device, stageTimer, progress, power };
  for (const caseState of cases) {
    await collectCase(collection, context, caseState);
    for (const { binding } of caseState.armStates) if (binding) await pool.unbindArm(binding);
    await pool.releaseCase(caseState.data);
    await pool.endIsolation();
    caseState.data.removeFiles();
  }
}

/** Measures the cases that the journal lacks. */
export async function collectExperiment(collection: Collection): Promise<void> {
  const { built, journal, connect } = collection;
  const { plan } = built;
  const cases = plan.cases
    .slice(journal.cases.length)
    .map((benchmarkCase) => createCaseState(collection, benchmarkCase));
  if (cases.length === 0) return;

  const subjects = [cases[0]!.data.benchmarkCase.arms[0]!.subject, ...Object.keys(plan.subjects)].map(
    (id) => plan.subjects[id]!,
  );
  const { state } = journal;
  const alwaysPython = plan.cases.some(hasInputFunction) || hasTorchOracle(plan);
  await using ownResources = new AsyncDisposableStack();
  const session =
    typeof connect === "function"
      ? createDeviceSession(
          ownResources.use(
            new HarnessPool({ connect, protocol: plan.protocol, subjects, alwaysPython, allowsIsolation: true }),
          ),
        )
      : connect;
  const { pool } = session;
  const stageTimer = new StageTimer(state.stage_durations, plan.protocol.budget_s);
  const earlierRestartCount = state.restarts - pool.restartCount;
  const saveState = () => {
    state.stage_durations = stageTimer.durations;
    state.restarts = earlierRestartCount + pool.restartCount;
    journal.saveState();
  };
  // The time of a killed attempt counts against the budget too. A full disk is reported by the next regular write.
  const trySaveState = () => {
    try {
      saveState();
    } catch {}
  };
  process.once("exit", trySaveState);
  using _saveTimer = setInterval(trySaveState, SAVE_INTERVAL_MS);
  try {
    await collectCases(collection, session, stageTimer, cases).catch(rethrowAsHarnessError);
  } finally {
    process.off("exit", trySaveState);
    stageTimer.enterStage(undefined);
    trySaveState();
  }
  saveState();
}
