/**
 * Tells a thread that exited before a barrier from one that bypassed it. The hardware releases the barrier in both
 * cases, but a thread that bypassed it has run the code that follows the barrier without synchronising.
 */
import { type ControlFlow, type FlowNode, listNodeIndices } from "./control-flow.ts";
import { EXIT, findReachable } from "./graph.ts";
import { MAX_PROOF_STEPS, StepBudget } from "./limits.ts";
import type { Arrival, Obstacle, ThreadTrace } from "./trace.ts";

function countVisits({ steps }: ThreadTrace, end: number, nodes: Set<number>): Map<number, number> {
  const counts = new Map<number, number>();
  for (let index = 0; index < end; index++) {
    const step = steps[index];
    if (typeof step === "number" && nodes.has(step)) counts.set(step, (counts.get(step) ?? 0) + 1);
  }
  return counts;
}

/** The nodes that follow a barrier and lead to an effect. */
interface Continuations {
  possible: Set<number>;
  /** Those that cannot be part of an early return. */
  certain: Set<number>;
}

export class BypassDetector {
  /** Set once a thread could not be classified. */
  obstacle?: Obstacle;
  readonly #flow: ControlFlow;
  readonly #budget = new StepBudget(MAX_PROOF_STEPS);
  readonly #continuations = new Map<number, Continuations>();
  readonly #verifiedNodes = new WeakMap<ThreadTrace, Set<number>>();

  constructor(flow: ControlFlow) {
    this.#flow = flow;
  }

  /** The nodes that are written within the body of a loop around `origin`, but lead out of all those loops. */
  #listEarlyReturns(origin: number): number[] {
    const { nodes, isInSourceOrder } = this.#flow;
    if (!isInSourceOrder) return [];
    const isInLoop = ({ loops }: FlowNode) => !loops.isDisjointFrom(nodes[origin]!.loops);
    const loopEnd = nodes.reduce((end, node) => (isInLoop(node) ? Math.max(end, node.position) : end), -1);
    return listNodeIndices(nodes, (node) => !isInLoop(node) && node.position < loopEnd);
  }

  #findContinuations(origin: number): Continuations {
    const { nodes, successors, predecessors, postDominators, reachesEffect, reachesUnmergedEffect } = this.#flow;
    const ancestors = findReachable(predecessors, [origin], this.#budget);
    const possible = findReachable(successors, [origin], this.#budget).difference(ancestors);
    // One of several exits from the barrier's loop may be a `return`, which an iteration after the barrier reaches too.
    const certain = new Set(nodes[origin]!.loops.size === 0 ? possible : []);
    for (let node = postDominators[origin]!; node !== EXIT; node = postDominators[node]!) {
      // How often a thread visits an inner loop says nothing about the barrier.
      if (!ancestors.has(node) || nodes[node]!.loops.isSubsetOf(nodes[origin]!.loops)) certain.add(node);
    }
    for (const node of this.#listEarlyReturns(origin)) {
      possible.delete(node);
      certain.delete(node);
    }
    this.#budget.spend(nodes.length);
    return {
      possible: possible.union(certain).intersection(reachesEffect),
      certain: certain.intersection(reachesUnmergedEffect),
    };
  }

  /** Those of the `exited` threads that bypassed the barrier at `waiter.steps[stepIndex]`. */
  findBypassingThreads(traces: ThreadTrace[], exited: number[], waiter: ThreadTrace, stepIndex: number): number[] {
    const arrival = waiter.steps[stepIndex] as Arrival;
    const { node, instruction } = arrival;
    const { possible, certain } = this.#continuations.getOrInsertComputed(node, () => this.#findContinuations(node));
    let waiterVisits: Map<number, number> | undefined;
    return exited.filter((thread) => {
      const trace = traces[thread]!;
      if (Array.isArray(arrival.selector)) {
        // The thread executed this very instance, with a mask that let it pass alone.
        this.#budget.spend(trace.steps.length / 8);
        if (trace.steps.includes(arrival)) return true;
      }
      // The waiter's counts only grow, so the first comparison with a node decides.
      const verified = this.#verifiedNodes.getOrInsertComputed(trace, () => new Set());
      if (verified.has(node)) return false;
      this.#budget.spend(trace.steps.length + (waiterVisits ? 0 : stepIndex));
      waiterVisits ??= countVisits(waiter, stepIndex, possible);
      for (const [visited, count] of countVisits(trace, trace.steps.length, possible)) {
        if (count <= (waiterVisits.get(visited) ?? 0)) continue;
        if (certain.has(visited)) return true;
        const reason = `threads that miss ${instruction.opcode} run code that also follows it, but may have returned early`;
        this.obstacle ??= { reason, instruction };
      }
      verified.add(node);
      return false;
    });
  }
}
