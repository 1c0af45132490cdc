/** `aba import`: each format by the number of cases, and a CSV of a million lines by its shape. */
import { createTemporaryDirectory } from "../test/support/cli.ts";
import { formatUsage, measureAba, printTable } from "./support/measure.ts";
import { TOOL_FILE_WRITERS, writeCsv } from "./support/tool-files.ts";

const CASE_COUNTS = [3, 30, 300, 3000];
const MILLION_LINE_SHAPES = [
  [208, 16, 100],
  [4167, 16, 5],
  [2604, 128, 1],
  [20_833, 16, 1],
] as const;

function measureImport(writeFiles: (directory: string) => string[]): string {
  const directory = createTemporaryDirectory();
  return formatUsage(measureAba(["import", ...writeFiles(directory), "--out", "run{round}"], directory));
}

printTable(
  ["Cases", "Blocks", "Samples a measurement", "A CSV of 1,000,000 lines"],
  MILLION_LINE_SHAPES.map((shape) => [
    ...shape.map(String),
    measureImport((directory) => writeCsv(directory, shape[0], shape[1], shape[2])),
  ]),
);
printTable(
  ["Format", ...CASE_COUNTS.map((count) => `${count} cases`)],
  Object.entries(TOOL_FILE_WRITERS).map(([format, writeFiles]) => [
    format,
    ...CASE_COUNTS.map((count) => measureImport((directory) => writeFiles(directory, count))),
  ]),
);
