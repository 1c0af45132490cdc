/** Converts a complete journal into the experiment's files. */
import { join } from "node:path";
import { FILES } from "../../format/constants.ts";
import { computeTimingsDigest } from "../../format/digest.ts";
import type { Conditions, Environment } from "../../format/schema/environment.ts";
import type { Plan } from "../../format/schema/plan.ts";
import { formatCsv, MEASUREMENT_COLUMNS, SAMPLE_COLUMNS } from "../../format/timeline.ts";
import { formatJson, writeAtomically } from "../../support/run-directory.ts";
import { findCommonTick } from "../device.ts";
import type { Journal } from "./journal.ts";

/** By file name. */
export function formatRecords(plan: Plan, journal: Journal): Record<string, string> {
  const { cases, state } = journal;
  const measurements = cases
    .flatMap((benchmarkCase) => benchmarkCase.measurements)
    .map((measurement, index) => ({ ...measurement, measurement: index }));
  const samples = measurements.flatMap(({ measurement, samples }) =>
    samples.map((sample) => ({ measurement, ...sample })),
  );

  const [timeline, samplesCsv] = [formatCsv(MEASUREMENT_COLUMNS, measurements), formatCsv(SAMPLE_COLUMNS, samples)];

  const device = state.environment.device!;
  const eventSpans = samples.filter(({ host_min_ns }) => host_min_ns !== null).map(({ span_ns }) => span_ns);
  const environment: Environment = {
    ...state.environment,
    timings_sha256: computeTimingsDigest(timeline, samplesCsv),
    finished_at: new Date(Date.now() + 1).toISOString(),
    device: { ...device, timer_tick_ns: findCommonTick(device.timer_tick_ns, eventSpans) },
  };
  const { stage_durations, restarts, resumes } = state;
  const conditions: Conditions = {
    case_groups: cases.flatMap(({ caseGroups }) => caseGroups),
    stage_durations,
    restarts,
    resumes,
  };

  return {
    [FILES.environment]: formatJson(environment),
    [FILES.builds]: formatJson(state.builds),
    [FILES.conditions]: formatJson(conditions),
    [FILES.results]: formatJson(cases.map(({ result }) => result)),
    [FILES.validation]: formatJson(cases.map(({ audit }) => audit)),
    [FILES.graphs]: formatJson(Object.assign({}, ...cases.map(({ graphs }) => graphs))),
    [FILES.timeline]: timeline,
    [FILES.samples]: samplesCsv,
    ...(plan.protocol.sanitize && {
      [FILES.sanitizers]: formatJson(
        cases.flatMap(({ sanitizers }) => sanitizers),
        1,
      ),
    }),
    ...(plan.protocol.profile && { [FILES.profiles]: formatJson(cases.flatMap(({ profiles }) => profiles)) }),
  };
}

export function writeRecords(directory: string, plan: Plan, journal: Journal): void {
  for (const [name, content] of Object.entries(formatRecords(plan, journal)))
    writeAtomically(join(directory, name), content);
}
