/** Synthetic runs under the default protocol. */

import { readDefaultTimings, readProtocol } from "../../src/experiment/protocol.ts";
import { assignSeeds } from "../../src/experiment/seeds.ts";
import { createSyntheticRun, type SyntheticOptions } from "../../test/support/synthetic-run.ts";

/** Warm and cold, four input sets, the stopping rule and automatic sample counts, as an experiment without `protocol` has. */
export const getDefaultOptions = (options: SyntheticOptions): SyntheticOptions => ({
  timings: readDefaultTimings({}),
  editPlan(plan) {
    plan.protocol = readProtocol({}, { hasPython: false, isTuned: false });
    Object.assign(plan, assignSeeds(plan, options.seed ?? 1));
  },
  ...options,
});

export const createDefaultRun = (options: SyntheticOptions): string => createSyntheticRun(getDefaultOptions(options));
