/** What the recorded SM clocks and power readings say about an arm. */
import type { Samples } from "../format/csv.ts";
import type { TimedBatch } from "../format/records.ts";
import type { Comparison } from "../format/schema/summary.ts";
import { computeMedian } from "../stats/statistics.ts";

/** A clock below this fraction of the idle clock was lowered by a power limit. One step of the clock is under 1%. */
const CAPPED_CLOCK_FRACTION = 0.98;

export const isCapped = (clock_mhz: number | undefined, idle_mhz: number | undefined): boolean =>
  clock_mhz !== undefined && idle_mhz !== undefined && clock_mhz < CAPPED_CLOCK_FRACTION * idle_mhz;

/** The median of an arm's readings in `column`. Undefined if it has none. */
function computeMedianReading(
  samples: Samples,
  column: "sm_clock_mhz" | "power_mw",
  measurements: number[] = [],
): number | undefined {
  const { first, [column]: readings } = samples;
  const values = measurements
    .flatMap((measurement) => [...readings.subarray(first[measurement], first[measurement + 1])])
    .filter(Boolean);
  return values.length > 0 ? computeMedian(values) : undefined;
}

type PowerFigures = Pick<Comparison, "power_cap" | "control_mj" | "candidate_mj">;

export function computePowerFigures(
  samples: Samples,
  { caseResult, batch, measured, measurementsByArm }: TimedBatch,
  { control, candidate, control_us, candidate_us, power_mode }: Omit<Comparison, "overall_verdict">,
): PowerFigures {
  const figures: PowerFigures = {};
  const { idle_clock_mhz } = caseResult;
  const isSustained = power_mode === "sustained";
  const getReading = (arm: string, column: "sm_clock_mhz" | "power_mw") =>
    computeMedianReading(samples, column, measurementsByArm.get(arm));
  const arms = measured.filter(({ arm }) => arm === control || arm === candidate);
  const wouldBeCapped = arms.some(({ probe_clock_mhz }) => isCapped(probe_clock_mhz, idle_clock_mhz));
  // A very short sample gives too coarse a clock to be evidence without the probe.
  const isClockPrecise = wouldBeCapped || isSustained || batch.order === "interleaved";
  if (isClockPrecise && arms.some(({ arm }) => isCapped(getReading(arm, "sm_clock_mhz"), idle_clock_mhz)))
    figures.power_cap = "reached";
  else if (wouldBeCapped && !isSustained) figures.power_cap = "if_sustained";
  if (!isSustained) return figures;
  const [control_mw, candidate_mw] = [getReading(control, "power_mw"), getReading(candidate, "power_mw")];
  if (!control_mw || !candidate_mw) return figures;
  return { ...figures, control_mj: (control_mw * control_us) / 1e6, candidate_mj: (candidate_mw * candidate_us) / 1e6 };
}
