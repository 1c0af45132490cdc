/** Converts imported cases to a run's records. */
import type { SourceFile } from "../build/built.ts";
import type { Tree } from "../build/tree.ts";
import { DEFAULTS, FORMAT_VERSION } from "../format/constants.ts";
import type { Plan, Subject } from "../format/schema/plan.ts";
import type { Results } from "../format/schema/results.ts";
import type { ImportedCase } from "./cases.ts";

export interface ArmCheckout {
  tree: Tree;
  /** The user's current directory, within `tree`. */
  cwd: string;
  sources: SourceFile[];
}

export type ArmCheckouts = Record<"control" | "candidate", ArmCheckout>;

const ARMS = ["control", "candidate"] as const;

export const createImportedSubject = (label: string, checkout?: ArmCheckout): Subject => ({
  kind: "imported",
  path: label,
  revision: checkout?.tree.revision ?? null,
  defines: {},
  flags: [],
  include: [],
  link: [],
  sources: checkout?.sources.map(({ source }) => source.file) ?? [],
});

/** Without --base, the arms share one checkout. */
export const listSources = (checkouts?: ArmCheckouts): SourceFile[] =>
  [...new Set(Object.values(checkouts ?? {}))].flatMap(({ sources }) => sources);

export function createPlan(name: string, cases: ImportedCase[], threshold: number, checkouts?: ArmCheckouts): Plan {
  return {
    format: FORMAT_VERSION,
    name,
    origin: "imported",
    file: null,
    repeat: { index: 1, count: 1 },
    shard: { index: 1, count: 1 },
    arms: ARMS.map((arm) => ({ name: arm, role: arm })),
    subjects: Object.fromEntries(ARMS.map((arm) => [arm, createImportedSubject(arm, checkouts?.[arm])])),
    sources: listSources(checkouts).map(({ source }) => source),
    oracle: { kind: "none" },
    protocol: {
      blocks: cases[0]!.blocks.length,
      samples: null,
      threshold,
      drift_limit: DEFAULTS.drift_limit,
      warmup_ms: 0,
      cold: "evict",
      inputs: [],
      sanitize: false,
      profile: false,
      timeout_s: 0,
    },
    cases: cases.map(({ name, label, timings }) => ({
      name,
      params: { name: label },
      tensors: [],
      timings,
      arms: ARMS.map((arm) => ({ arm, subject: arm })),
    })),
    expect: {},
    hypotheses: [],
    accepted: [],
  };
}

export const createResults = (cases: ImportedCase[]): Results =>
  cases.map(({ name, armResults, timings }) => ({
    case: name,
    arms: armResults,
    batches: timings.map((timing) => ({ ...timing, timed_as: timing.method })),
  }));
