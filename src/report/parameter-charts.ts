/** Time, throughput and speed-up against the cases' parameters. Each takes the points of one experiment and timing. */
import * as Plot from "@observablehq/plot";
import { type ComputeLimit, listComputeLimits } from "../analysis/results/device-limits.ts";
import { getResults } from "../analysis/results/model.ts";
import type { Throughput, Work } from "../analysis/results/throughput.ts";
import { formatFactor, formatRate, formatShortSpeedup } from "../analysis/results/wording.ts";
import type { Case } from "../format/schema/plan.ts";
import type { ReportedExperiment } from "./model.ts";
import { type Chart, computeLabelMargin, drawChart, getVerdictColour, WIDTH } from "./plot.ts";
import { type ChartPoint, createLegend, createLogScale, getSeriesColour, toChartLabel } from "./series.ts";

/** Beyond this many points, a chart draws lines without dots. */
const MAX_DOTS = 600;
/** Beyond this many lines for one arm, a chart draws dots without lines. */
const MAX_LINES = 8;
export const MAX_HEAT_MAP_VALUES = 40;

interface ArmPoint extends Throughput {
  arm: string;
  benchmarkCase: Case;
  work: Work;
  time_us: number;
}

const listCases = (points: ChartPoint[]): Case[] => [...new Set(points.map(({ result }) => result.benchmarkCase))];
const countCombinations = (cases: Case[], names: string[]): number =>
  new Set(cases.map(({ params }) => JSON.stringify(names.map((name) => params[name])))).size;

/** Those that every case has and that vary, by descending number of values. */
export function listVaryingParameters(points: ChartPoint[]): string[] {
  const cases = listCases(points);
  return Object.keys(cases[0]!.params)
    .filter((name) => cases.every(({ params }) => Object.hasOwn(params, name)))
    .map((name) => ({ name, valueCount: countCombinations(cases, [name]) }))
    .filter(({ valueCount }) => valueCount > 1)
    .sort((a, b) => b.valueCount - a.valueCount)
    .map(({ name }) => name);
}

/** The varying parameters that a log axis can show. */
export const listAxisParameters = (points: ChartPoint[]): string[] =>
  listVaryingParameters(points).filter((name) =>
    listCases(points).every(({ params }) => typeof params[name] === "number" && params[name] > 0),
  );

/** Whether the two parameters give each case a cell of its own, in a grid of legible size. */
export function isHeatMapGrid(points: ChartPoint[], names: string[]): boolean {
  const cases = listCases(points);
  const isLegible = names.every((name) => countCombinations(cases, [name]) <= MAX_HEAT_MAP_VALUES);
  return names.length === 2 && isLegible && countCombinations(cases, names) === cases.length;
}

/** The first pair of parameters that form a grid, and of which neither determines the other. */
export function findHeatMapParameters(points: ChartPoint[]): string[] | undefined {
  const cases = listCases(points);
  const names = listVaryingParameters(points).filter((name) => countCombinations(cases, [name]) < cases.length);
  const pairs = names.flatMap((x, i) => names.slice(i + 1).map((y) => [x, y]));
  return pairs.find((pair) => isHeatMapGrid(points, pair));
}

/** The control comes first, once for each case. */
function listArmPoints(points: ChartPoint[]): ArmPoint[] {
  const controls = new Map<Case, ArmPoint>();
  const candidates = points.map(({ result: { benchmarkCase, work }, timing: { comparison, control, candidate } }) => {
    controls.getOrInsert(benchmarkCase, {
      ...control,
      benchmarkCase,
      work,
      arm: comparison.control,
      time_us: comparison.control_us,
    });
    return { ...candidate, benchmarkCase, work, arm: comparison.candidate, time_us: comparison.candidate_us };
  });
  return [...controls.values(), ...candidates].filter(({ time_us }) => time_us > 0);
}

function describeTiming([first]: ChartPoint[]): string {
  const { method, cache } = first!.timing.comparison;
  return `${first!.result.experiment} · ${method} · ${cache}`;
}

/** The other parameters that distinguish cases with one value of `parameter`. A derived parameter adds nothing. */
function listLineParameters(points: ChartPoint[], parameter: string): string[] {
  const cases = listCases(points);
  const names = [parameter];
  for (const name of listVaryingParameters(points).toReversed())
    if (countCombinations(cases, [...names, name]) > countCombinations(cases, names)) names.push(name);
  return names.slice(1);
}

/** Whether each parameter is constant or monotonic in `parameter`. A line through unrelated shapes shows a false trend. */
function isSweep(cases: Case[], parameter: string): boolean {
  const sorted = cases.map(({ params }) => params).sort((a, b) => Number(a[parameter]) - Number(b[parameter]));
  return Object.keys(sorted[0]!).every((name) => {
    const steps = sorted
      .slice(1)
      .map((params, i) => (params[name] === sorted[i]![name] ? 0 : Number(params[name]) - Number(sorted[i]![name])));
    return steps.every((step) => step >= 0) || steps.every((step) => step <= 0);
  });
}

function drawCurves(
  points: ChartPoint[],
  parameter: string,
  field: "time_us" | "gb_per_s" | "tflop_per_s",
  { label, note, limit }: { label: string; note: string; limit?: number },
): Chart {
  const lineParameters = listLineParameters(points, parameter);
  const armPoints = listArmPoints(points).filter((point) => point[field]);
  const arms = [...new Set(armPoints.map(({ arm }) => arm))];
  const data = armPoints
    .map(({ arm, benchmarkCase: { params }, [field]: y }) => {
      const line = toChartLabel(lineParameters.map((name) => `${name}=${params[name]}`).join(" "));
      return {
        x: params[parameter] as number,
        y: y!,
        arm,
        line,
        z: `${arm} ${line}`,
        colour: getSeriesColour(arms.indexOf(arm)),
      };
    })
    .sort((a, b) => a.x - b.x);
  const lines = [
    ...Map.groupBy(listCases(points), ({ params }) =>
      JSON.stringify(lineParameters.map((name) => params[name])),
    ).values(),
  ];
  const hasLines = lines.length <= MAX_LINES && lines.every((cases) => isSweep(cases, parameter));
  const lineEnds = new Map(
    data.filter(({ arm, line }) => hasLines && line && arm === arms.at(-1)).map((point) => [point.line, point]),
  );
  const legend = createLegend(arms);
  const xValues = data.map(({ x }) => x);
  const otherNames = listVaryingParameters(points).filter((name) => name !== parameter);
  const others = otherNames.length > 0 ? ` Cases also differ in ${otherNames.map(toChartLabel).join(", ")}.` : "";
  return drawChart(`${describeTiming(points)}. ${note} Both axes are logarithmic.${others}`, {
    ...{ height: 320 + legend.marginTop, marginTop: legend.marginTop, marginLeft: 76, marginBottom: 44 },
    marginRight: Math.max(computeLabelMargin([...lineEnds.keys()]), 36),
    x: createLogScale(toChartLabel(parameter), xValues, xValues),
    y: createLogScale(label, [...data.map(({ y }) => y), ...(limit ? [limit] : [])]),
    color: { type: "identity" },
    marks: [
      limit ? Plot.ruleY([limit], { stroke: "var(--muted)", strokeDasharray: "5 4" }) : null,
      hasLines ? Plot.line(data, { x: "x", y: "y", z: "z", stroke: "colour" }) : null,
      !hasLines || data.length <= MAX_DOTS ? Plot.dot(data, { x: "x", y: "y", fill: "colour", r: 2.5 }) : null,
      Plot.text([...lineEnds.values()], { x: "x", y: "y", text: "line", textAnchor: "start", dx: 8 }),
      ...legend.marks,
    ],
  });
}

export const drawScalingChart = (points: ChartPoint[], parameter: string): Chart =>
  drawCurves(points, parameter, "time_us", { label: "µs", note: "Time of one call; lower is better." });

const hasFlops = (points: ChartPoint[]): boolean => points.some(({ timing }) => timing.candidate.tflop_per_s);
export const hasThroughput = (points: ChartPoint[]): boolean =>
  hasFlops(points) || points.some(({ timing }) => timing.candidate.gb_per_s);
export const hasIntensity = (points: ChartPoint[]): boolean =>
  points.some(
    ({ result, timing: { candidate } }) =>
      candidate.tflop_per_s && candidate.gb_per_s && !result.work.isBytesLowerBound,
  );

/** The limits of the cases' precisions, the highest first. Without tensor cores, fp32 has a lower one of its own. */
function listCeilings({ environment }: ReportedExperiment, points: ChartPoint[]): ComputeLimit[] {
  const precisions = new Set(points.map(({ result }) => result.work.computeLimit?.precision));
  if (precisions.has("tf32")) precisions.add("fp32");
  return listComputeLimits(environment.device)
    .filter(({ precision }) => precisions.has(precision))
    .sort((a, b) => b.flop_per_s - a.flop_per_s);
}

/** In TFLOP/s where the cases' FLOPs are known, and otherwise in GB/s. */
export function drawThroughputChart(experiment: ReportedExperiment, points: ChartPoint[], parameter: string): Chart {
  const note = "Throughput; higher is better.";
  if (hasFlops(points)) {
    const [ceiling] = listCeilings(experiment, points);
    const limit = ceiling && ceiling.flop_per_s / 1e12;
    const limitNote = limit ? ` The dashed line is the ${ceiling.precision} peak, ${formatRate(limit)} TFLOP/s.` : "";
    return drawCurves(points, parameter, "tflop_per_s", { label: "TFLOP/s", note: note + limitNote, limit });
  }
  const limit = (getResults(experiment).peak_bytes_per_s ?? 0) / 1e9;
  const limitNote = limit ? ` The dashed line is the DRAM peak, ${formatRate(limit)} GB/s.` : "";
  return drawCurves(points, parameter, "gb_per_s", { label: "GB/s", note: note + limitNote, limit });
}

export function drawRooflineChart(experiment: ReportedExperiment, points: ChartPoint[]): Chart {
  const armPoints = listArmPoints(points).filter(
    ({ tflop_per_s, gb_per_s, work }) => tflop_per_s && gb_per_s && !work.isBytesLowerBound,
  );
  const arms = [...new Set(armPoints.map(({ arm }) => arm))];
  const data = armPoints.map(({ arm, benchmarkCase, work, tflop_per_s }) => ({
    ...{ x: work.flops / work.bytes, y: tflop_per_s! },
    ...{ colour: getSeriesColour(arms.indexOf(arm)), title: `${arm} in ${benchmarkCase.name}` },
  }));
  const peak_tb_per_s = (getResults(experiment).peak_bytes_per_s ?? 0) / 1e12;
  const ceilings = [...Map.groupBy(listCeilings(experiment, points), ({ flop_per_s }) => flop_per_s / 1e12)].map(
    ([y, limits]) => ({
      y,
      text: `${limits.map(({ precision }) => precision).join(", ")} peak: ${formatRate(y)} TFLOP/s`,
    }),
  );
  const ridges = peak_tb_per_s ? ceilings.map(({ y }) => y / peak_tb_per_s) : [];
  const intensities = [...data.map(({ x }) => x), ...ridges].sort((a, b) => a - b);
  const [low, high] = [intensities[0]! / 2, intensities.at(-1)! * 2];
  const slope = peak_tb_per_s ? [low, ridges[0] ?? high].map((x) => ({ x, y: x * peak_tb_per_s, z: "DRAM" })) : [];
  const bounds = [
    ...slope,
    ...ceilings.flatMap(({ y, text }, i) => [ridges[i] ?? low, high].map((x) => ({ x, y, z: text }))),
  ];
  const legend = createLegend(arms);
  const notes = [
    `${describeTiming(points)}. Roofline.`,
    peak_tb_per_s > 0 && `The sloped line is the DRAM peak, ${formatRate(1000 * peak_tb_per_s)} GB/s.`,
    ceilings.length === 0 && "No compute limit is known for this device and dtype.",
  ];
  return drawChart(notes.filter(Boolean).join(" "), {
    ...{
      height: 320 + legend.marginTop,
      marginTop: legend.marginTop,
      marginLeft: 76,
      marginRight: 36,
      marginBottom: 44,
    },
    x: createLogScale("FLOP per byte", [low, high]),
    y: createLogScale("TFLOP/s", [...[...data, ...bounds].map(({ y }) => y), ...ceilings.map(({ y }) => 1.15 * y)]),
    color: { type: "identity" },
    marks: [
      Plot.line(bounds, { x: "x", y: "y", z: "z", stroke: "var(--muted)", strokeDasharray: "5 4" }),
      Plot.text(ceilings, { x: high, y: "y", text: "text", textAnchor: "end", dy: -9 }),
      Plot.dot(data, { x: "x", y: "y", fill: "colour", r: 3, title: "title" }),
      ...legend.marks,
    ],
  });
}

/** `points` must be those of one candidate. */
export function drawHeatMap(points: ChartPoint[], [xName, yName]: string[]): Chart {
  const listValues = (name: string) =>
    [...new Set(listCases(points).map(({ params }) => params[name]!))].sort((a, b) =>
      typeof a === "number" && typeof b === "number" ? a - b : String(a) < String(b) ? -1 : 1,
    );
  const [xValues, yValues] = [listValues(xName!), listValues(yName!)];
  const [xLabels, yLabels] = [xValues, yValues].map((values) => values.map((value) => toChartLabel(String(value))));
  const getMagnitude = ({ timing }: ChartPoint) => Math.abs(Math.log(timing.comparison.speedup));
  const maxMagnitude = points.reduce((max, point) => Math.max(max, getMagnitude(point)), 0.1);
  const position = {
    x: ({ result }: ChartPoint) => xValues.indexOf(result.benchmarkCase.params[xName!]!),
    y: ({ result }: ChartPoint) => yValues.indexOf(result.benchmarkCase.params[yName!]!),
  };
  const marginLeft = computeLabelMargin(yLabels!) + 28;
  const axis = { type: "band", padding: 0.06, tickSize: 0, labelAnchor: "center" } as const;
  const { candidate, control } = points[0]!.timing.comparison;
  const note = "Green is faster, red slower, grey the same and amber inconclusive.";
  return drawChart(`${describeTiming(points)}. Speed-up of ${candidate} over ${control}. ${note}`, {
    width: Math.max(WIDTH, marginLeft + 8 + xValues.length * Math.max(computeLabelMargin(xLabels!), 58)),
    ...{ height: 30 * yValues.length + 50, marginLeft, marginRight: 8, marginTop: 6, marginBottom: 44 },
    x: { ...axis, label: toChartLabel(xName!), tickFormat: (i: number) => xLabels![i]! },
    y: { ...axis, label: toChartLabel(yName!), tickFormat: (i: number) => yLabels![i]! },
    color: { type: "identity" },
    opacity: { type: "identity" },
    marks: [
      Plot.cell(points, {
        ...position,
        fill: ({ timing }: ChartPoint) => getVerdictColour(timing.comparison.verdict),
        fillOpacity: (point: ChartPoint) => 0.14 + (0.36 * getMagnitude(point)) / maxMagnitude,
        title: ({ timing: { comparison } }: ChartPoint) => `${comparison.case}: ${formatShortSpeedup(comparison)}`,
      }),
      Plot.text(points, { ...position, text: ({ timing }: ChartPoint) => formatFactor(timing.comparison.speedup) }),
    ],
  });
}
