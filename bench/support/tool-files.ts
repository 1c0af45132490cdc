/** Other tools' result files, with invented times. Each writer returns the arguments of `aba import`. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { mean, median } from "simple-statistics";
import { hashCounter } from "../../src/numerics/fixtures.ts";

const ARMS = ["control", "candidate", "recheck"];
/** The fewest that give a verdict. */
const FILE_BLOCK_COUNT = 6;
const FILE_SAMPLE_COUNT = 10;

export const createRange = (count: number): number[] => Array.from({ length: count }, (_, index) => index + 1);

let drawCount = 0;
const drawMicroseconds = (): number => 10 + hashCounter(drawCount++, 1) / 2 ** 32;
const drawSeconds = (): number[] => createRange(FILE_SAMPLE_COUNT).map(() => Math.fround(drawMicroseconds() / 1e6));

export function writeCsv(directory: string, caseCount: number, blockCount: number, sampleCount: number): string[] {
  const formatMeasurement = (prefix: string) =>
    createRange(sampleCount).map(() => `${prefix},${drawMicroseconds().toFixed(4)}\n`);
  const cases = createRange(caseCount).map((index) =>
    createRange(blockCount)
      .flatMap((block) => ARMS.flatMap((arm) => formatMeasurement(`gemm-${index},${arm},${block}`)))
      .join(""),
  );
  const path = join(directory, "times.csv");
  writeFileSync(path, `case,arm,block,time_us\n${cases.join("")}`);
  return ["--format", "csv", path];
}

function writeTriton(directory: string, caseCount: number): string[] {
  const lines = createRange(caseCount).map((index) => `${index}.0,${drawMicroseconds()},${drawMicroseconds()}\n`);
  const path = join(directory, "report.csv");
  writeFileSync(path, `N,Torch,Triton\n${lines.join("")}`);
  return ["--format", "triton", path, "--control-column", "Torch", "--unit", "us"];
}

/** One JSON file for each arm and block. */
function writeReports(directory: string, format: string, createReport: (path: string) => unknown): string[] {
  const writeReport = (path: string): string => {
    writeFileSync(path, JSON.stringify(createReport(path), null, 2));
    return path;
  };
  const writeArm = (arm: string) =>
    createRange(FILE_BLOCK_COUNT).map((block) => writeReport(join(directory, `${arm}${block}.json`)));
  return ["--format", format, ...ARMS.flatMap((arm) => [`--${arm}`, ...writeArm(arm)])];
}

const writeGoogleBenchmark = (directory: string, caseCount: number): string[] =>
  writeReports(directory, "google-benchmark", () => ({
    context: {},
    benchmarks: createRange(caseCount).flatMap((index) =>
      createRange(FILE_SAMPLE_COUNT).map(() => ({
        name: `BM_gemm/${index}`,
        run_type: "iteration",
        iterations: 1000,
        real_time: drawMicroseconds(),
        time_unit: "us",
      })),
    ),
  }));

const writePytestBenchmark = (directory: string, caseCount: number): string[] =>
  writeReports(directory, "pytest-benchmark", () => ({
    machine_info: {},
    benchmarks: createRange(caseCount).map((index) => {
      const data = drawSeconds();
      return { name: `test_gemm[${index}]`, stats: { median: median(data), rounds: data.length, iterations: 1, data } };
    }),
  }));

function writeNvbenchState(sampleDirectory: string, index: number) {
  const [data, filename] = [drawSeconds(), join(sampleDirectory, `${index}.bin`)];
  writeFileSync(filename, new Float32Array(data));
  const summaries = [
    { tag: "nv/cold/sample_size", data: [{ name: "value", value: data.length }] },
    { tag: "nv/cold/time/gpu/mean", data: [{ name: "value", value: mean(data) }] },
    { tag: "nv/json/bin:nv/cold/sample_times", data: [{ name: "filename", value: filename }] },
  ];
  return { name: `N=${index}`, summaries };
}

const writeNvbench = (directory: string, caseCount: number): string[] =>
  writeReports(directory, "nvbench", (path) => {
    mkdirSync(`${path}-bin`);
    const states = createRange(caseCount).map((index) => writeNvbenchState(`${path}-bin`, index));
    const meta = { version: { json: { major: 1 }, nvbench: { string: "0.1.0" } } };
    return { meta, devices: null, benchmarks: [{ name: "gemm", states }] };
  });

export const TOOL_FILE_WRITERS: Record<string, (directory: string, caseCount: number) => string[]> = {
  csv: (directory, caseCount) => writeCsv(directory, caseCount, FILE_BLOCK_COUNT, FILE_SAMPLE_COUNT),
  nvbench: writeNvbench,
  "google-benchmark": writeGoogleBenchmark,
  "pytest-benchmark": writePytestBenchmark,
  triton: writeTriton,
};
