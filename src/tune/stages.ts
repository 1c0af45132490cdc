/** The stages of one search: screen, refinement, sanitizers, final. Each skips the work that the checkpoint holds. */
import { availableParallelism } from "node:os";
import {
  FINALIST_TOOLS,
  isPruned,
  isViable,
  rankForFinal,
  selectFinalists,
  selectForRefinement,
} from "../analysis/ranking.ts";
import type { CandidateUpdates, CaseTuner } from "./case-tuner.ts";
import { computeCandidateIdentity } from "./compiler.ts";
import type { CandidateState, SearchState } from "./enumerate.ts";
import type { Session } from "./session.ts";

/** The part of a budget that is reserved for the sanitizers' start-up and shutdown. */
const SANITIZER_RESERVE_S = 3;
/** The cost of one measurement relative to one screening, which also loads and audits the candidate. */
const MEASUREMENT_SHARE = 0.2;

export const isWaiting = (candidate: CandidateState): boolean =>
  isViable(candidate) && !candidate.duplicate_of && !candidate.screen;

export class Stages {
  private readonly session: Session;
  private readonly caseTuner: CaseTuner;
  private readonly search: SearchState;

  constructor(session: Session, caseTuner: CaseTuner, search: SearchState) {
    this.session = session;
    this.caseTuner = caseTuner;
    this.search = search;
  }

  /** Runs a step on the GPU, and saves its updates and its duration. */
  private async runStep(stage: string, step: () => Promise<CandidateUpdates>): Promise<void> {
    const { checkpoint } = this.session;
    checkpoint.stageTimer.enterStage(stage);
    const start_ms = performance.now();
    const updates = await step();
    this.search.gpu_s += (performance.now() - start_ms) / 1000;
    checkpoint.recordUpdates(this.search, updates);
  }

  /** Whether the rest of the budget is needed to choose among those screened so far. At least one is screened. */
  private isBudgetExhausted(screenedCount: number): boolean {
    const { rules, gpu_s } = this.search;
    if (rules.budget_s === null || screenedCount === 0) return false;
    const measurements =
      Math.min(screenedCount, rules.refinement_max) * rules.refinement_rounds +
      Math.min(screenedCount, rules.finalists) * rules.final_rounds;
    const reserve_s =
      (measurements * MEASUREMENT_SHARE * gpu_s) / screenedCount + (rules.sanitize ? SANITIZER_RESERVE_S : 0);
    return gpu_s + Math.min(reserve_s, rules.budget_s / 2) >= rules.budget_s;
  }

  async runScreen(shard: number): Promise<void> {
    const { session, search } = this;
    const { compiler, checkpoint, progress } = session;
    const shardList = search.shardLists[shard]!;
    const waiting = shardList.filter(isWaiting);
    const idsByIdentity = new Map(
      shardList.filter(({ identity }) => identity).map(({ identity, id }) => [identity, id]),
    );
    let screenedCount = shardList.filter(({ screen }) => screen).length;
    for (const [index, candidate] of waiting.entries()) {
      if (this.isBudgetExhausted(screenedCount)) {
        progress.startStep("the budget is exhausted", waiting.length - index);
        return checkpoint.recordUpdates(
          search,
          waiting.slice(index).map((skipped) => [skipped, { cause: "budget" }]),
        );
      }
      progress.startStep(`screening ${search.space.arm} in ${search.benchmarkCase.name}`, 1);
      checkpoint.stageTimer.enterStage("compile");
      const built = await compiler.takeNextBuild();
      const divergence = await compiler.findBarrierDivergence(candidate.resolved!, search.benchmarkCase.tensors);
      if (divergence) {
        checkpoint.recordSources(built.build.sources);
        checkpoint.recordUpdates(search, [[candidate, divergence]]);
        continue;
      }
      const identity = built.artifact && computeCandidateIdentity(candidate.resolved!, built);
      await this.runStep("screen", async () => {
        if (identity && idsByIdentity.has(identity))
          return [[candidate, { duplicate_of: idsByIdentity.get(identity) }]];
        const observations = await this.caseTuner.screenCandidate(search, candidate, search.batches[shard]!);
        // A launcher is pruned only once it is captured, and no candidate is the duplicate of a pruned one.
        if (!identity || isPruned(observations)) return [[candidate, observations]];
        idsByIdentity.set(identity, candidate.id);
        return [[candidate, { identity, ...observations }]];
      });
      if (candidate.screen) screenedCount++;
    }
  }

  /** Waits for the compilers first, since host load would blur small differences. */
  private async measureRounds(stage: "refinement" | "final", candidates: CandidateState[], shard = 0): Promise<void> {
    const { session, search } = this;
    session.checkpoint.stageTimer.enterStage("compile");
    await session.compiler.waitUntilIdle();
    await this.runStep(stage, async () => {
      const { batch, updates } = await this.caseTuner.measureRounds(search, stage, candidates);
      if (stage === "refinement") search.batches[shard]!.refinement = batch;
      else search.final_batch = batch;
      return updates;
    });
  }

  async runRefinement(shard: number): Promise<void> {
    const { shardLists, rules } = this.search;
    for (;;) {
      const candidates = selectForRefinement(shardLists[shard]!, rules).filter(
        (candidate) => isViable(candidate) && !candidate.refinement,
      );
      if (candidates.length === 0) return;
      await this.measureRounds("refinement", candidates, shard);
    }
  }

  /** Follows the ranking until every finalist has passed. Each rejection increases the number that are tried at once. */
  async runSanitizers(shard: number): Promise<void> {
    const { shardLists, rules } = this.search;
    const shardList = shardLists[shard]!;
    const isUnsanitized = (candidate: CandidateState) => !candidate[FINALIST_TOOLS[0]];
    while (rules.sanitize) {
      const neededCount = selectFinalists(shardList, rules).filter(isUnsanitized).length;
      if (neededCount === 0) return;
      const rejectedCount = shardList.filter(({ cause }) => cause === "sanitizer").length;
      const count = Math.max(
        neededCount,
        Math.min(neededCount + rejectedCount, availableParallelism() / FINALIST_TOOLS.length),
      );
      this.session.progress.startStep(`sanitizing the finalists of ${this.search.space.arm}`);
      await this.runStep("sanitize", () =>
        this.caseTuner.sanitizeCandidates(this.search, rankForFinal(shardList).filter(isUnsanitized).slice(0, count)),
      );
    }
  }

  /** Measures the finalists of all shards on this device. The next ranked candidate replaces one that fails. */
  async runFinal(): Promise<void> {
    const { shardLists, rules } = this.search;
    for (;;) {
      for (const shard of shardLists.keys()) await this.runSanitizers(shard);
      const finalists = shardLists.flatMap((shardList) => selectFinalists(shardList, rules));
      if (finalists.length < 2 || finalists.every(({ final }) => final)) return;
      await this.measureRounds("final", finalists);
    }
  }
}
