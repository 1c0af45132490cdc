/** How to measure: the plan's protocol, and each case's timings. */
import {
  CACHES,
  type Cache,
  DEFAULTS,
  FIXTURES,
  type FixtureName,
  SEEDS,
  STRESS_FIXTURES,
} from "../format/constants.ts";
import type { Case, Protocol, Timing } from "../format/schema/plan.ts";
import { isStressSet } from "../numerics/fixtures.ts";
import { DEFAULT_STOPPING, SUSTAINED_LOOKS } from "../stats/stopping.ts";
import { throwSettingError } from "./locations.ts";
import type { CaseEntry, ProtocolEntry } from "./schema.ts";
import type { Scope } from "./scope.ts";

/** A Python function may compile or tune itself in its first call. */
const TIMEOUT_S = { cuda: 60, python: 600 };

/** Several live graphs can add a fraction of a microsecond to each node, which longer calls do not notice. */
const INTERLEAVE_ABOVE_US = 50;

const toDistinctList = <T>(value: T | T[]): T[] => [...new Set([value].flat() as T[])];

export function readProtocol(entry: ProtocolEntry, plan: { hasPython: boolean; isTuned: boolean }): Protocol {
  const { methods, cache, timings, calls, replays, fixtures = [], stress = true, ...overrides } = entry;
  // Not every operator is defined on -inf.
  const fixtureNames = toDistinctList(fixtures).flatMap((name): FixtureName[] =>
    name === "all" ? FIXTURES.filter((fixture) => fixture !== "masked" && !isStressSet({ fixture })) : [name],
  );
  const validatedFixtures = toDistinctList<FixtureName>([
    "normal",
    ...(stress ? STRESS_FIXTURES : []),
    ...fixtureNames,
  ]);
  const looks = entry.power_mode === "sustained" ? SUSTAINED_LOOKS : DEFAULT_STOPPING.looks;
  return {
    ...DEFAULTS,
    blocks: looks.at(-1)!,
    ...(entry.blocks === undefined && { stopping: { ...DEFAULT_STOPPING, looks: [...looks] } }),
    samples: "auto",
    power_mode: "burst",
    interleave_above_us: INTERLEAVE_ABOVE_US,
    cold: "rotate",
    // A run replaces these seeds: see seeds.ts.
    inputs: [
      { fixture: "normal", seed: plan.isTuned ? SEEDS.heldOut : SEEDS.timing },
      ...validatedFixtures.map((fixture) => ({ fixture, seed: SEEDS.preflight })),
    ],
    sanitize: false,
    profile: false,
    timeout_s: plan.hasPython ? TIMEOUT_S.python : TIMEOUT_S.cuda,
    ...overrides,
  };
}

function readTimings(entry: ProtocolEntry, inherited: Timing[]): Timing[] {
  if (entry.timings) {
    if (entry.methods || entry.cache)
      throwSettingError([entry, "timings"], "give either timings, or methods and cache.");
    return [...new Map(entry.timings.map((timing) => [`${timing.method} ${timing.cache}`, { ...timing }])).values()];
  }
  if (!entry.methods && !entry.cache) return inherited;
  const methods = toDistinctList<string>(entry.methods ?? inherited.map(({ method }) => method));
  const caches = toDistinctList<Timing["cache"]>(entry.cache ?? inherited.map(({ cache }) => cache));
  return caches.flatMap((cache) => methods.map((method) => ({ method, cache })));
}

/** The timings of a case that names none. */
export function readDefaultTimings(protocol: ProtocolEntry): Timing[] {
  // A sustained load cannot pause for an eviction, so it is cold only on request.
  const caches: readonly Cache[] = protocol.power_mode === "sustained" ? ["warm"] : CACHES;
  const defaults = caches.map((cache) => ({ method: "graph-event", cache }));
  return readTimings(protocol, defaults);
}

export function readTiming(
  protocol: ProtocolEntry,
  entry: CaseEntry,
  scope: Scope,
): Pick<Case, "timings" | "calls" | "replays"> {
  if (entry.timed === false) return { timings: [] };
  const readCount = (key: "calls" | "replays") => {
    const owner = [entry, protocol].find((settings) => settings[key] !== undefined);
    return owner && { [key]: scope.readInteger([owner, key]) };
  };
  const timings = readTimings(entry, readDefaultTimings(protocol));
  return { timings, ...readCount("calls"), ...readCount("replays") };
}
