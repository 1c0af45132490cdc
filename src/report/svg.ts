/** One chart as a file of its own, for a README. */
import { SELECTORS, type Selector } from "../format/selectors.ts";
import { formatCount, toPrintable } from "../render/text.ts";
import { UserError } from "../support/errors.ts";
import { Html, html } from "./html.ts";
import { drawKernelsChart, isTraced } from "./kernels-chart.ts";
import { formatDevices, getSelectorValue, listComparisons, type Report, type ReportedComparison } from "./model.ts";
import {
  drawHeatMap,
  drawRooflineChart,
  drawScalingChart,
  drawThroughputChart,
  findHeatMapParameters,
  hasIntensity,
  hasThroughput,
  isHeatMapGrid,
  listAxisParameters,
  listVaryingParameters,
  MAX_HEAT_MAP_VALUES,
} from "./parameter-charts.ts";
import { CHARACTER_WIDTH, type Chart } from "./plot.ts";
import { drawRatiosChart } from "./ratios-chart.ts";
import { drawSamplesChart } from "./samples-chart.ts";
import { type ChartPoint, listChartPoints } from "./series.ts";
import { CHART_STYLE } from "./style.ts";
import { drawTimesChart } from "./times-chart.ts";

export type Selection = Partial<Record<Selector | "param", string[]>>;

const PADDING = 16;
const LINE_HEIGHT = 17;
const ID_DIGITS = 12;

/** An experiment's name selects all its repeats and shards. */
const getSelectableNames = (comparison: ReportedComparison, field: Selector): string[] =>
  field === "experiment" ? [comparison.experiment.directory, comparison.experiment.plan.name] : [comparison[field]];

function selectComparisons(all: ReportedComparison[], selection: Selection): ReportedComparison[] {
  if (all.length === 0)
    throw new UserError(
      "This packet has 0 comparisons, and a chart needs at least 1. Omit --chart to see why on the page.",
    );
  let selected = all;
  for (const field of SELECTORS) {
    const requested = selection[field];
    const known = new Set(selected.flatMap((comparison) => getSelectableNames(comparison, field)));
    const unknown = requested?.find((name) => !known.has(name));
    if (unknown !== undefined) {
      throw new UserError(`No comparison matches --${field} ${unknown}. Choose from: ${[...known].join(", ")}.`);
    }
    if (requested)
      selected = selected.filter((comparison) =>
        getSelectableNames(comparison, field).some((name) => requested.includes(name)),
      );
  }
  return selected;
}

function requireSingle(comparisons: ReportedComparison[], kind: string, fields: Selector[]): void {
  for (const field of fields) {
    const names = [...new Set(comparisons.map((comparison) => getSelectorValue(comparison, field)))];
    if (names.length > 1)
      throw new UserError(`A chart of ${kind} shows one ${field}. Add --${field} ${names.join(" or ")}.`);
  }
}

function drawSingleBatchChart(comparisons: ReportedComparison[]): Chart {
  requireSingle(comparisons, "samples", ["experiment", "case", "method", "cache"]);
  const { experiment, case: name, method, cache } = comparisons[0]!;
  const timed = experiment.timed.find(
    (item) => item.benchmarkCase.name === name && item.method === method && item.batch.cache === cache,
  )!;
  const isUnselectedCandidate = (arm: string) =>
    experiment.plan.arms.some(({ name, role }) => name === arm && role === "candidate") &&
    !comparisons.some(({ candidate }) => candidate === arm);
  const measurementsByArm = new Map([...timed.measurementsByArm].filter(([arm]) => !isUnselectedCandidate(arm)));
  return drawSamplesChart(experiment, { ...timed, measurementsByArm });
}

function selectTimingPoints(comparisons: ReportedComparison[], kind: string): ChartPoint[] {
  requireSingle(comparisons, kind, ["experiment", "method", "cache"]);
  return listChartPoints(comparisons);
}

function selectAxisParameter(points: ChartPoint[], { param }: Selection): string {
  const names = listAxisParameters(points);
  if (names.length === 0)
    throw new UserError(
      "This chart needs a positive numeric parameter that varies between the cases, and found none. Use --chart times.",
    );
  if (!param || (param.length === 1 && names.includes(param[0]!))) return param?.[0] ?? names[0]!;
  throw new UserError(toPrintable(`--param is ${param.join(",")}, expected one of: ${names.join(", ")}.`));
}

function drawSelectedScaling(comparisons: ReportedComparison[], selection: Selection): Chart {
  const points = selectTimingPoints(comparisons, "scaling");
  return drawScalingChart(points, selectAxisParameter(points, selection));
}

function drawSelectedThroughput(comparisons: ReportedComparison[], selection: Selection): Chart {
  const points = selectTimingPoints(comparisons, "throughput");
  if (!hasThroughput(points))
    throw new UserError(
      "These comparisons have no throughput: it needs tensors, bytes: or flops:, and a method that times the work.",
    );
  return drawThroughputChart(comparisons[0]!.experiment, points, selectAxisParameter(points, selection));
}

function drawSelectedHeatMap(comparisons: ReportedComparison[], { param }: Selection): Chart {
  const points = selectTimingPoints(comparisons, "speed-ups by two parameters");
  requireSingle(comparisons, "speed-ups by two parameters", ["candidate"]);
  const [varying, names] = [listVaryingParameters(points), param ?? findHeatMapParameters(points)];
  if (names?.every((name) => varying.includes(name)) && isHeatMapGrid(points, names)) return drawHeatMap(points, names);
  throw new UserError(
    `A heat map needs two parameters that identify each case, with at most ${MAX_HEAT_MAP_VALUES} values each. ` +
      `These vary: ${toPrintable(varying.join(", ")) || "none"}. Choose with --param X,Y and --case.`,
  );
}

function drawSelectedRoofline(comparisons: ReportedComparison[]): Chart {
  const points = selectTimingPoints(comparisons, "the roofline");
  if (hasIntensity(points)) return drawRooflineChart(comparisons[0]!.experiment, points);
  throw new UserError(
    "A roofline needs flops: and bytes: in the experiment file, and a method that times the work. Add them, and collect again.",
  );
}

function drawSelectedKernels(comparisons: ReportedComparison[]): Chart {
  requireSingle(comparisons, "kernels", ["experiment", "case"]);
  const results = [...new Set(listChartPoints(comparisons).map(({ result }) => result))];
  if (results.some(isTraced)) return drawKernelsChart(results);
  throw new UserError(`A chart of kernels needs a trace, and ${comparisons[0]!.case} has none.`);
}

const CHARTS = {
  ratios: drawRatiosChart,
  times: drawTimesChart,
  samples: drawSingleBatchChart,
  scaling: drawSelectedScaling,
  throughput: drawSelectedThroughput,
  heatmap: drawSelectedHeatMap,
  roofline: drawSelectedRoofline,
  kernels: drawSelectedKernels,
};
export type ChartKind = keyof typeof CHARTS;

/** The caption counts the omitted comparisons, so that a selection is not mistaken for the whole packet. */
export function renderChart(report: Report, kind: ChartKind, selection: Selection): string {
  const all = listComparisons(report.experiments);
  const selected = selectComparisons(all, selection);
  const { svg, width, height, description } = CHARTS[kind](selected, selection);
  const experiments = [...new Set(selected.map(({ experiment }) => experiment))];
  const unmeasured = experiments.flatMap(({ summary }) => summary.unmeasured).length;
  const source = [
    formatDevices(experiments),
    ...(experiments.some(({ plan }) => plan.origin === "imported") ? ["imported"] : []),
    `${selected.length < all.length ? `${selected.length} of ` : ""}${formatCount(all.length, "comparison")}`,
    ...(unmeasured > 0 ? [`${formatCount(unmeasured, "result")} without figures`] : []),
    `packet ${report.result.id!.slice(0, ID_DIGITS)}`,
  ].join(" · ");
  const linePattern = new RegExp(`\\S.{0,${Math.floor(width / (0.92 * CHARACTER_WIDTH))}}(?=\\s|$)|\\S+`, "gu");
  const lines = [description, source].flatMap((text) => text.match(linePattern) ?? []);
  const [fullWidth, fullHeight] = [width + 2 * PADDING, height + 2 * PADDING + LINE_HEIGHT * lines.length + 4];
  const caption = lines.map(
    (line, i) => html`<text y="${height + LINE_HEIGHT * (i + 1)}" fill="var(--muted)">${line}</text>\n`,
  );
  return html`<svg xmlns="http://www.w3.org/2000/svg" width="${fullWidth}" height="${fullHeight}" viewBox="0 0 ${fullWidth} ${fullHeight}">
    <title>${description}</title>
    <style>${new Html(CHART_STYLE)}</style>
    <rect width="100%" height="100%" rx="8" fill="var(--background)"/>
    <g transform="translate(${PADDING} ${PADDING})">${svg}\n${caption}</g>
    </svg>\n`.markup;
}
