/** The seeds of a run's input sets. They are drawn for each run, so that a kernel cannot know its inputs. */
import { randomInt } from "node:crypto";
import type { Plan } from "../format/schema/plan.ts";
import { hashCounter } from "../numerics/sampling.ts";

/** Above every seed that a search uses. Each tensor adds to its set's seed, and the sum stays below 2^31. */
const MIN_SET_SEED = 2 ** 16;
const SET_SEED_COUNT = 2 ** 30;

export const drawSeed = (): number => randomInt(2 ** 32);

/** Gives each input set of each repeat a seed of its own. The plan's `protocol.seed` takes precedence over `drawnSeed`. */
export function assignSeeds(plan: Plan, drawnSeed: number): Plan {
  const repeatSeed = hashCounter(plan.repeat.index, plan.protocol.seed ?? drawnSeed);
  const inputs = plan.protocol.inputs.map((set, index) => ({
    ...set,
    seed: MIN_SET_SEED + (hashCounter(index, repeatSeed) % SET_SEED_COUNT),
  }));
  return { ...plan, protocol: { ...plan.protocol, inputs } };
}
