/**
 * Notes each rate that exceeds the device's limit, where no cache explains it. It refuses no packet: an arm may rightly do
 * less than `bytes` or `flops`, as a gather or sparse attention does. plausibility.ts refuses work that no arm can avoid.
 */
import { getResults } from "../../src/analysis/results/model.ts";
import { formatShare, formatTiming } from "../../src/analysis/results/wording.ts";
import { isSummarised } from "../../src/analysis/summarise.ts";
import { FILES } from "../../src/format/constants.ts";
import { scopeReport } from "../findings.ts";
import type { Packet, Rule } from "../packet.ts";

export const checkWorkCounts: Rule<Packet> = ({ experiments, format }, report) => {
  for (const experiment of experiments.filter(isSummarised)) {
    const reportNote = scopeReport(experiment.directory, format, report);
    const reportedKeys = new Set<string>();
    for (const result of getResults(experiment).results) {
      for (const timing of result.timings) {
        for (const arm of ["candidate", "control"] as const) {
          for (const { name, fraction } of timing[arm].impossibleCounts) {
            const key = `${result.benchmarkCase.name} ${name}`;
            if (reportedKeys.has(key)) continue;
            reportedKeys.add(key);
            const label = `${result[arm].name} in ${result.benchmarkCase.name} (${formatTiming(timing.comparison)})`;
            const rate = `${formatShare(fraction)} of the device's peak for ${Math.round(result.work[name])} ${name}`;
            reportNote("limit-exceeded", FILES.plan, `${label} would need ${rate}. Set ${name}: to what a call does`);
          }
        }
      }
    }
  }
};
