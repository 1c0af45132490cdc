/** What each node was launched with: the plan's launch, and pointers that keep outputs and inputs apart. */

import { DTYPES, type Dtype, FILES } from "../../src/format/constants.ts";
import type { Graph, GraphNode } from "../../src/format/schema/graphs.ts";
import type { Launch } from "../../src/format/schema/plan.ts";
import { CODECS, encodeBits } from "../../src/numerics/dtypes.ts";
import { getStorageBytes } from "../../src/numerics/tensors.ts";
import { expectEqual, type Report } from "../findings.ts";
import type { CollectedExperiment, Rule } from "../packet.ts";
import { type AuditedArm, getAuditedArms } from "./audited.ts";

const POINTER = /^(\w[\w.=+-]*)\+(\d+)(?:~\d+)?$/;
const VALUE = /^=0x(?:[0-9a-f]{2})+$/;

/** The plan does not know a parameter's type, so any type of the recorded width may stand for the value. */
function isArgument(planned: Launch["args"][number], actual: string): boolean {
  if ("tensor" in planned) return actual === `${planned.tensor}+${planned.offset_bytes}`;
  const bits = actual.slice("=0x".length);
  const isEncodedAs = (dtype: Dtype) =>
    2 * CODECS[dtype].bytes === bits.length && encodeBits(dtype, [planned.value]) === bits;
  // Most arguments are of the first type.
  return VALUE.test(actual) && (isEncodedAs("int32") || DTYPES.some(isEncodedAs));
}

function checkLaunch(label: string, launch: Launch, { nodes }: Graph, report: Report): void {
  const expectPlanned = (field: string, expected: unknown, actual: unknown) =>
    actual === "unknown" ||
    expectEqual(
      report,
      ["launch-mismatch", FILES.graphs, `${label}: ${field} differs from the plan`],
      expected,
      actual,
    );
  const types = nodes.map(({ type }) => type);
  if (!expectPlanned("the list of nodes", ["kernel"], types)) return;
  const { grid, block, cluster, shared_bytes, attributes, args } = nodes[0]!;
  expectPlanned("the grid", launch.grid, grid);
  expectPlanned("the block", launch.block, block);
  expectPlanned("the dynamic shared memory", launch.shared_bytes, shared_bytes);
  expectPlanned("the cooperative flag", launch.cooperative ? 1 : 0, attributes?.cooperative ?? 0);
  // Without one in the plan, the kernel may have a cluster size compiled in.
  if (launch.cluster) expectPlanned("the cluster", launch.cluster, cluster);
  if (args === "unknown" || !expectPlanned("the number of arguments", launch.args.length, args.length)) return;
  for (const [index, expected] of launch.args.entries()) {
    if (isArgument(expected, args[index]!)) continue;
    const message = `${label}: argument ${index + 1} differs from the plan`;
    report("launch-mismatch", FILES.graphs, message, { expected, actual: args[index] });
  }
}

const isStructure = (arg: string): boolean => arg.startsWith("{");

/** An argument and, if it is a structure, the pointers in it. */
const expandPointers = (arg: string): string[] =>
  arg.includes("|") ? [arg, ...(arg.match(/(?<=\|\d+:)[^|}]+/g) ?? [])] : [arg];

function collectArguments(nodes: GraphNode[]): Set<string> {
  const values = new Set<string>();
  for (const { args } of nodes) {
    for (const arg of args === "unknown" ? [args] : args) {
      if (!values.has(arg)) for (const value of expandPointers(arg)) values.add(value);
    }
  }
  return values;
}

/** Whether the node is given one of the tensors `names` in two arguments. */
function isPassedTwice({ args }: GraphNode, names: string[]): boolean {
  const given = (args === "unknown" ? [] : args.flatMap(expandPointers)).map((value) => POINTER.exec(value)?.[1]);
  return names.some((name) => given.indexOf(name) !== given.lastIndexOf(name));
}

function checkPointers(
  { label, benchmarkCase, result, isReference }: AuditedArm,
  { nodes }: Graph,
  report: Report,
): void {
  const reportOverlap = (message: string) => report("output-overlap", FILES.graphs, `${label}: ${message}`);
  const tensors = new Map(benchmarkCase.tensors.map((tensor) => [tensor.name, tensor]));
  const bound = new Set<string>();
  const opaque: string[] = [];
  for (const value of collectArguments(nodes)) {
    const [, name, offset] = POINTER.exec(value) ?? [];
    if (name === undefined) {
      if (!VALUE.test(value)) opaque.push(value);
      continue;
    }
    bound.add(name);
    const tensor = tensors.get(name);
    if (!tensor || Number(offset) > getStorageBytes(tensor))
      reportOverlap(`the pointer ${value} lies in no tensor of the case`);
  }
  for (const [index, { type, args }] of nodes.entries()) {
    const target = type === "memcpy" || type === "memset" ? POINTER.exec(args[0] ?? "")?.[1] : undefined;
    if (target && tensors.get(target)?.role === "in")
      reportOverlap(`node ${index} is a ${type} into the input ${target}`);
  }
  // A library's memory can hold an output's address. Without such an argument, the output must be among the pointers.
  if (isReference || !opaque.every(isStructure)) return;
  for (const { name, role, discarded } of benchmarkCase.tensors) {
    if (role !== "out" || discarded || bound.has(name) || result.own_buffers?.includes(name)) continue;
    // A structure may lead to such memory too, so it is a finding only where an input replaces the output.
    const inputs = benchmarkCase.tensors.filter((tensor) => tensor.role === "in").map((tensor) => tensor.name);
    if (opaque.length > 0 && !nodes.some((node) => isPassedTwice(node, inputs))) continue;
    reportOverlap(
      `no node is given the output ${name}, so what the call writes lies in ${[...bound].join(", ") || "nothing"}`,
    );
  }
}

export const checkBindings: Rule<CollectedExperiment> = (experiment, report) => {
  for (const arm of getAuditedArms(experiment)) {
    for (const graph of arm.graphs) {
      if (arm.planned.launch) checkLaunch(arm.label, arm.planned.launch, graph, report);
      checkPointers(arm, graph, report);
    }
    for (const name of arm.result.own_buffers ?? []) {
      const role = arm.benchmarkCase.tensors.find((tensor) => tensor.name === name)?.role;
      if (arm.subject.kind === "python" && (role === "out" || role === "inout")) continue;
      report(
        "output-overlap",
        FILES.results,
        `${arm.label}: ${name} is in own_buffers, which may list only the outputs of a Python subject`,
      );
    }
  }
};
