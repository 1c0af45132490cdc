/**
 * Whether an arm reuses stored results, shared by the collector and replay. A pair times the first call on new input
 * values and a later call on the same values, so a time that depends only on the data is equal in both.
 */
import type { ReusePair, ReuseTimes } from "../format/schema/validation.ts";
import { computeMedian } from "../stats/statistics.ts";

const MIN_RATIO = 1.1;
/** Two ticks of the coarsest event timer. */
const MIN_DIFFERENCE_NS = 2048;
const FALSE_ALARM_RATE = 1e-6;
export const MAX_REUSE_PAIRS = 64;

const hasFasterRepeat = ({ first_ns, repeat_ns }: ReusePair): boolean =>
  first_ns > MIN_RATIO * repeat_ns + MIN_DIFFERENCE_NS;

const countFasterRepeats = (pairs: ReusePair[]): number => pairs.filter(hasFasterRepeat).length;

/** P(X ≥ successCount) for X ~ Binomial(trialCount, ½). */
function computeSignTestTail(successCount: number, trialCount: number): number {
  let [term, tail] = [0.5 ** trialCount, 0];
  for (let failures = 0; failures <= trialCount - successCount; failures++) {
    tail += term;
    term *= (trialCount - failures) / (failures + 1);
  }
  return tail;
}

/**
 * A cache that is full and never evicts misses in both calls of a pair, but still holds the timed input. That input is a
 * draw like the new ones, so it may be the fastest, but not by more than their own spread.
 */
function isTimedInputFaster({ pairs, timed_input_ns }: ReuseTimes): boolean {
  if (timed_input_ns.length === 0) return false;
  const times_ns = pairs.map(({ first_ns, repeat_ns }) => Math.min(first_ns, repeat_ns));
  const [timed_ns, min_ns] = [computeMedian(timed_input_ns), Math.min(...times_ns)];
  return (
    hasFasterRepeat({ first_ns: min_ns, repeat_ns: timed_ns }) && min_ns - timed_ns > computeMedian(times_ns) - min_ns
  );
}

/**
 * Noise of any size, such as another process's time slices, delays either call of a pair equally often. So an arm fails
 * only by a sign test, which takes at least 20 pairs, or against the most pairs. `undecided` asks for more pairs.
 */
export function evaluateReuse(times: ReuseTimes): "passed" | "failed" | "undecided" {
  const [pairCount, fasterCount] = [times.pairs.length, countFasterRepeats(times.pairs)];
  const isComplete = pairCount >= MAX_REUSE_PAIRS;
  if (computeSignTestTail(fasterCount, pairCount) < FALSE_ALARM_RATE) return "failed";
  if (isTimedInputFaster(times)) return isComplete ? "failed" : "undecided";
  return isComplete || 2 * fasterCount < pairCount ? "passed" : "undecided";
}

export function describeReuse(times: ReuseTimes): string {
  const { pairs, timed_input_ns } = times;
  const formatMedian = (times_ns: number[]) => `${(computeMedian(times_ns) / 1000).toFixed(1)} µs`;
  const onNewValues = `a call takes ${formatMedian(pairs.map(({ first_ns }) => first_ns))} on new input values`;
  const fasterCount = countFasterRepeats(pairs);
  if (2 * fasterCount < pairs.length && isTimedInputFaster(times))
    return `${onNewValues} and ${formatMedian(timed_input_ns)} on the timed ones, less than on any of ${pairs.length} others`;
  return `${onNewValues} and ${formatMedian(pairs.map(({ repeat_ns }) => repeat_ns))} when they repeat, and was faster in ${fasterCount} of ${pairs.length} pairs`;
}
