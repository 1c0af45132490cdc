/** What a batch's records say about the cache, whatever its label. */
import { COLD_L2_MULTIPLE } from "../format/constants.ts";
import type { Batch } from "../format/schema/results.ts";

/** Every call is the first on its copy since an eviction, or comes back to its copy only after all the others. */
export function isEveryCallCold(batch: Batch, l2_bytes: number): boolean {
  const { sizes = [{ calls: 1, replays: 1 }], copies = 1, evict_bytes = 0, working_set_bytes = 0 } = batch;
  const minBytes = COLD_L2_MULTIPLE * l2_bytes;
  const isRoundCold = copies * working_set_bytes >= minBytes;
  const isFirstReplayCold = ({ calls }: { calls: number }) =>
    evict_bytes >= minBytes && (calls <= copies || isRoundCold);
  if (sizes.every((size) => size.replays === 1 && isFirstReplayCold(size))) return true;
  // Each replay starts again at the first copy, so a batch must be whole rounds.
  return isRoundCold && sizes.every(({ calls }) => calls % copies === 0);
}
