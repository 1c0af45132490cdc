/** The control-flow graph of a program. A basic block is called a node here, since "block" means a block of threads. */
import { type Edges, findLoops, findPostDominators, findReachable, listPostorder, reverseEdges } from "./graph.ts";
import { hasEffect, type Instruction, type Operand } from "./instruction.ts";
import type { StepBudget } from "./limits.ts";
import type { Program } from "./program.ts";

export interface FlowNode {
  instructions: Instruction[];
  barriers: Instruction[];
  /** With a condition, the node's successors are [taken, not taken]. */
  condition?: Operand;
  hasEffect: boolean;
  /** Identifies each loop that contains the node. */
  loops: Set<number>;
  /** Its rank in the text of the program. */
  position: number;
}

/** Nodes are in reverse postorder, with a loop's body before its exits. Unreachable code is left out. */
export interface ControlFlow {
  nodes: FlowNode[];
  successors: Edges;
  predecessors: Edges;
  postDominators: number[];
  /** The nodes from which a barrier, or an effect, can be reached. */
  reachesBarrier: Set<number>;
  reachesEffect: Set<number>;
  /** Leaves out effects at source line 0, which marks statements that the compiler merged from several paths. */
  reachesUnmergedEffect: Set<number>;
  /** For each branch before a barrier: the nodes between it and its immediate post-dominator. */
  regions: Map<number, Set<number>>;
  /** Whether the positions follow the source, so that a loop's text encloses the early returns in its body. */
  isInSourceOrder: boolean;
}

export const listNodeIndices = (nodes: FlowNode[], predicate: (node: FlowNode) => boolean): number[] =>
  nodes.flatMap((node, index) => (predicate(node) ? index : []));

function splitBasicBlocks({ instructions }: Program): { bodies: Instruction[][]; edges: Edges } {
  const leaders = new Set([0]);
  for (const [index, { operation, target }] of instructions.entries()) {
    if (target !== undefined) leaders.add(target);
    if ((operation === "bra" || operation === "exit") && index + 1 < instructions.length) leaders.add(index + 1);
  }
  const starts = [...leaders].sort((left, right) => left - right);
  const nodeAt = new Map(starts.map((start, node) => [start, node]));
  const bodies = starts.map((start, node) => instructions.slice(start, starts[node + 1]));
  const edges = bodies.map((body, node) => {
    const { operation, target, guard } = body.at(-1)!;
    if (target === undefined) return operation === "exit" ? [] : [node + 1];
    return guard ? [nodeAt.get(target)!, node + 1] : [nodeAt.get(target)!];
  });
  return { bodies, edges };
}

export function buildControlFlow(program: Program, budget: StepBudget, isInSourceOrder: boolean): ControlFlow {
  const { bodies, edges } = splitBasicBlocks(program);
  const loops = findLoops(edges, budget);
  // The search finishes a loop's exit first, which puts it after the body.
  const exitsFirst = edges.map((targets, node) => {
    const countSharedLoops = (target: number) => loops[node]!.intersection(loops[target]!).size;
    return targets.toSorted((left, right) => countSharedLoops(left) - countSharedLoops(right));
  });
  const order = listPostorder(exitsFirst, 0).reverse();
  const ranks = new Map(order.map((node, rank) => [node, rank]));
  const successors = order.map((node) => edges[node]!.map((target) => ranks.get(target)!));
  const nodes = order.map((node): FlowNode => {
    const instructions = bodies[node]!;
    return {
      instructions,
      barriers: instructions.filter(({ barrier }) => barrier),
      condition: edges[node]!.length === 2 ? instructions.at(-1)!.guard : undefined,
      hasEffect: instructions.some(hasEffect),
      loops: loops[node]!,
      position: node,
    };
  });

  const predecessors = reverseEdges(successors);
  const postDominators = findPostDominators(successors, budget);
  const findAncestors = (predicate: (node: FlowNode) => boolean) =>
    findReachable(predecessors, listNodeIndices(nodes, predicate), budget);
  const reachesBarrier = findAncestors(({ barriers }) => barriers.length > 0);
  const reachesEffect = findAncestors((node) => node.hasEffect);
  const reachesUnmergedEffect = findAncestors(({ instructions }) =>
    instructions.some((one) => hasEffect(one) && one.location?.line !== 0),
  );
  const regions = new Map<number, Set<number>>();
  for (const node of reachesBarrier) {
    if (nodes[node]!.condition)
      regions.set(node, findReachable(successors, successors[node]!, budget, postDominators[node]));
  }
  return {
    nodes,
    successors,
    predecessors,
    postDominators,
    reachesBarrier,
    reachesEffect,
    reachesUnmergedEffect,
    regions,
    isInSourceOrder,
  };
}
