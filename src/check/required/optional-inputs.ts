/**
 * A launcher, a Python function, an oracle and a generator see every parameter of a case, so an added one can select a
 * slower path, a looser check or easier inputs.
 */
import { isDeepStrictEqual } from "node:util";
import { readWithSubmodules } from "../change.ts";
import type { WorkloadCase } from "../experiments/workload.ts";
import { isScriptFile } from "../paths.ts";
import type { Review } from "../review.ts";

/** An arm of a base experiment, and the files that it is built from. */
interface KernelCode {
  armName: string;
  code: Set<string>;
  validationCode: Set<string>;
}

const getScratchTensors = ({ tensors }: WorkloadCase) =>
  new Map(tensors.filter(({ role }) => role === "scratch").map((tensor) => [tensor.name, tensor]));

/** The string literals of a source, the words in its Python parameter lists, and every word of a script. */
const listInputNames = (path: string, text: string): string[] => [
  ...(path.endsWith(".py") && hasKeywordParameter(text) ? [ANY_NAME] : []),
  ...((isScriptFile(path) && text.match(/\w+/g)) || []),
  ...[...text.matchAll(/["'](\w+)(?=["'])/g)].map(([, name]) => name!),
  ...[...text.matchAll(/\bdef\s+\w+\s*\(.*?\)\s*(?:->[^:]*)?:/gs)].flatMap(([header]) =>
    header.match(/\w+/g)!.slice(2),
  ),
];

/** A function with `**kwargs` receives every name. */
const ANY_NAME = "**";
const hasKeywordParameter = (text: string): boolean =>
  /^def\s+\w+\s*\((?:(?!\)\s*(?:->|:)).)*?(?<=[(,]\s*)\*\*\s*[a-zA-Z]/ms.test(text);

const inputNameCache = new WeakMap<KernelCode, Map<string, string[]>>();

function readInputNames({ root, change }: Review, kernel: KernelCode, paths: string[]): Set<string> {
  const namesByPath = inputNameCache.getOrInsert(kernel, new Map());
  const unread = paths.filter((path) => !namesByPath.has(path));
  if (unread.length > 0)
    for (const [index, bytes] of readWithSubmodules(root, change.mergeBase, unread).entries())
      namesByPath.set(unread[index]!, listInputNames(unread[index]!, new TextDecoder().decode(bytes ?? undefined)));
  return new Set(paths.flatMap((path) => namesByPath.get(path)!));
}

/** The added parameters and the changed scratch tensors of `actual` that `kernel` names at the merge base. */
export function describeInputChanges(
  review: Review,
  kernel: KernelCode,
  expected: WorkloadCase,
  actual: WorkloadCase,
): string[] {
  const [before, after] = [getScratchTensors(expected), getScratchTensors(actual)];
  const changes = [
    ...Object.keys(actual.params)
      .filter((name) => !Object.hasOwn(expected.params, name))
      .map((name) => ({ name, text: `params.${name} is added` })),
    ...[...new Set([...before.keys(), ...after.keys()])]
      .filter((name) => !isDeepStrictEqual(before.get(name), after.get(name)))
      .map((name) => ({ name, text: `tensors.${name} differs` })),
  ];
  if (changes.length === 0) return [];
  // A plain kernel receives only its launch's arguments, which are compared.
  const isPlainKernel = expected.arms.find(({ name }) => name === kernel.armName)!.subject.kind === "kernel";
  const armCode = isPlainKernel ? [] : [...kernel.code, ...actual.arms[0]!.sources.keys()];
  const names = readInputNames(review, kernel, [...kernel.validationCode.union(new Set(armCode))]);
  return changes
    .filter(({ name }) => names.has(name) || names.has(ANY_NAME))
    .map(({ text }) => `${text}, and the merge base's code reads it`);
}
