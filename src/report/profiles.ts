/** An experiment's profiles as tables, for the page and the comment. A packet's README has none of them. */

import { FILES } from "../format/constants.ts";
import type { Profile } from "../format/schema/profiles.ts";
import { createFigureCell } from "../render/cells.ts";
import type { Cell, Table } from "../render/table.ts";
import { removeEmptyColumns } from "../render/table.ts";
import { formatCount, truncateText } from "../render/text.ts";
import type { ReportedExperiment } from "./model.ts";

/** A template's demangled name can have thousands of characters. */
const MAX_NAME_LENGTH = 120;

const createExactCell = (value: number): Cell => createFigureCell(value, String);

const listMetrics = ({ records }: Profile) =>
  records.flatMap((record, i) => record.metrics.map((metric) => ({ record, recordNumber: i + 1, metric })));

/** The profiles share `maxMetrics` equally, so that a long one hides no other. */
export function createProfileTables({ directory, profiles }: ReportedExperiment, maxMetrics: number): Table[] {
  if (!profiles) return [];
  const metrics = profiles.map(listMetrics);
  const metricsPerProfile = Math.ceil(maxMetrics / metrics.filter(({ length }) => length > 0).length);
  const shown = metrics.flatMap((profileMetrics, i) =>
    profileMetrics.slice(0, metricsPerProfile).map((entry) => ({ ...entry, profile: i + 1 })),
  );
  const omitted = metrics.flat().length - shown.length;
  const truncationNote =
    omitted > 0 ? ` Not shown: ${formatCount(omitted, "metric")}. The packet's ${FILES.profiles} has them all.` : "";
  const tables: Table[] = [
    {
      title: `${directory}: profiles`,
      columns: ["Profile", "Tool", "Case", "Arm", "File", "Status", "Metrics", "Reason"],
      rows: profiles.map(({ tool, case: benchmarkCase = "", arm = "", file, status, reason = "" }, i) => [
        ...[createExactCell(i + 1), tool, benchmarkCase, arm, file?.name ?? "", status],
        ...[status === "measured" ? createExactCell(metrics[i]!.length) : "", reason],
      ]),
      note: `A profiler perturbs what it measures: no comparison rests on these numbers, and replay cannot check them.${truncationNote}`,
    },
    {
      title: `${directory}: profiled metrics`,
      columns: ["Profile", "Record", "Name", "Grid", "Block", "Section", "Metric", "Value", "Unit"],
      rows: shown.map(({ profile, recordNumber, record: { name, grid, block }, metric }) => [
        ...[
          createExactCell(profile),
          createExactCell(recordNumber),
          truncateText(name, MAX_NAME_LENGTH),
          grid?.join("×") ?? "",
          block?.join("×") ?? "",
        ],
        ...[metric.section ?? "", metric.name, createExactCell(metric.value), metric.unit],
      ]),
      note: "A record is one launch, or one line of a summary. Units are the profiler's, and may differ between profiles.",
    },
  ];
  return tables.filter(({ rows }) => rows.length > 0).map(removeEmptyColumns);
}
