/** The page of one packet. */
import type { CollectedExperiment } from "../../replay/packet.ts";
import { renderSigner } from "../../replay/render.ts";
import { getAuditedCases } from "../../replay/rules/audited.ts";
import { getResults, sortResultsWorstFirst } from "../analysis/results/model.ts";
import { explainVerdicts } from "../analysis/results/verdict-wording.ts";
import { createAgreementTables, createExperimentTables, createTuningTables } from "../analysis/tables/index.ts";
import type { Comparison } from "../format/schema/summary.ts";
import { describeMeasurement, LIMITATIONS, listAcceptedLosses } from "../pack/readme.ts";
import { foldConstantColumns, type Table } from "../render/table.ts";
import { formatCount } from "../render/text.ts";
import type { Verdict } from "../stats/verdict.ts";
import { compareGraphs } from "./graph-view.ts";
import {
  type Content,
  type Html,
  html,
  renderBadge,
  renderDetails,
  renderDocument,
  renderFigure,
  renderList,
  renderTable,
} from "./html.ts";
import { drawKernelsChart, isTraced } from "./kernels-chart.ts";
import {
  createOverviewTables,
  formatDevices,
  listComparisons,
  type Report,
  type ReportedComparison,
  type ReportedExperiment,
} from "./model.ts";
import { countOutcomes } from "./outcome-counts.ts";
import {
  countLeadingResults,
  countVerdicts,
  createFailureTables,
  createHeadlines,
  createResultTable,
  type Headline,
  listResults,
} from "./overview.ts";
import {
  drawHeatMap,
  drawRooflineChart,
  drawScalingChart,
  drawThroughputChart,
  findHeatMapParameters,
  hasIntensity,
  hasThroughput,
  listAxisParameters,
} from "./parameter-charts.ts";
import { createProfileTables } from "./profiles.ts";
import { drawRatiosChart, MAX_LABELLED } from "./ratios-chart.ts";
import { renderResultTable } from "./result-table.ts";
import { drawSamplesChart } from "./samples-chart.ts";
import { listChartPoints } from "./series.ts";
import { diffFiles, findChangedFiles, formatPairTitle, getPairKey } from "./source-diff.ts";

/** A section's first panel is open. With more panels than this, the rest are collapsed together. */
const MAX_LISTED_PANELS = 24;
/** Per experiment. Thousands of charts make a browser slow. */
const MAX_SAMPLE_CHARTS = 48;
const MAX_GRAPH_PAIRS = 200;
/** Per section of parameter or kernel charts, shared between the experiments. */
const MAX_CHART_PANELS = 8;
const MAX_HEAT_MAPS = 4;
const MAX_TRACED_CANDIDATES = 8;
/** Per experiment, over all its profiles. */
const MAX_METRICS = 2000;
const NEAR_LOG_RATIO = 0.04;

interface Panel {
  title: string;
  summary: Content;
  body: Content;
}

const renderBadges = (comparisons: Comparison[]): Content =>
  countOutcomes(comparisons).map(([verdict, count], i) => html`${i > 0 && ", "}${count} ${renderBadge(verdict)}`);

function renderSection(title: string, note: string, panels: Panel[]): Content {
  if (panels.length === 0) return null;
  const [first, ...others] = panels.map(({ title, summary, body }, i) =>
    renderDetails(html`${title}<span class="note">${summary}</span>`, body, i === 0),
  );
  const rest = panels.length > MAX_LISTED_PANELS ? renderDetails(`${others.length} more`, others, false) : others;
  return html`<h3>${title}</h3><p class="note">${note}</p>${first}${rest}`;
}

/** A long list of comparisons is split by timing. Those near 1 are drawn again where a far one hides their intervals. */
function renderRatioCharts(experiment: ReportedExperiment): Content {
  const all = listComparisons([experiment]);
  const groups = Map.groupBy(all, (comparison) =>
    all.length > MAX_LABELLED ? `${comparison.method} · ${comparison.cache}` : "",
  );
  const panels = [...groups].map(([title, comparisons]): Panel => {
    const isBeyond = (limit: number) => (comparison: ReportedComparison) =>
      Math.abs(Math.log(comparison.ratio)) > limit;
    const near = comparisons.filter((comparison) => !isBeyond(NEAR_LOG_RATIO)(comparison));
    const needsZoom = near.length > 0 && comparisons.some(isBeyond(4 * NEAR_LOG_RATIO));
    const body = [
      renderFigure(drawRatiosChart(comparisons)),
      needsZoom && [html`<h4>Near 1, enlarged</h4>`, renderFigure(drawRatiosChart(near))],
    ];
    return { title, summary: renderBadges(comparisons), body };
  });
  return panels.length === 1
    ? panels[0]!.body
    : renderSection("Ratios", "One chart for each method and cache.", panels);
}

/** Batches with a `drifted` or `unresolved` verdict come first, since their samples explain it; then the worst. */
function renderSamplesSection(experiment: ReportedExperiment): Content {
  const byBatch = Map.groupBy(
    experiment.summary.comparisons,
    (comparison) => `${comparison.case} · ${comparison.method} · ${comparison.cache}`,
  );
  const batches = experiment.timed.map((timed) => {
    const title = `${timed.benchmarkCase.name} · ${timed.method} · ${timed.batch.cache}`;
    const comparisons = byBatch.get(title) ?? [];
    const countVerdict = (expected: Verdict) => Number(comparisons.some(({ verdict }) => verdict === expected));
    const maxRatio = comparisons.reduce((max, { ratio }) => Math.max(max, ratio), 0);
    return { timed, title, comparisons, maxRatio, priority: 2 * countVerdict("drifted") + countVerdict("unresolved") };
  });
  const panels = batches
    .sort((a, b) => b.priority - a.priority || b.maxRatio - a.maxRatio)
    .slice(0, MAX_SAMPLE_CHARTS)
    .map(({ timed, title, comparisons }) => ({
      title,
      summary: renderBadges(comparisons),
      body: renderFigure(drawSamplesChart(experiment, timed)),
    }));
  const note = "Each arm against its own median. A slope, or a recheck that diverges from the control, is drift.";
  const truncationNote = ` The first ${MAX_SAMPLE_CHARTS} of ${batches.length} batches are drawn; aba report --chart samples draws any other.`;
  return renderSection("Samples by block", batches.length > MAX_SAMPLE_CHARTS ? note + truncationNote : note, panels);
}

/** One panel for each timing. A panel holds every chart that the cases' parameters and counts allow. */
function renderParameterSection(experiment: ReportedExperiment, maxPanels: number): Content {
  const allPoints = listChartPoints(listComparisons([experiment]));
  const groups = Map.groupBy(allPoints, ({ timing: { comparison } }) => `${comparison.method} · ${comparison.cache}`);
  const panels = [...groups].slice(0, maxPanels).flatMap(([title, points]): Panel[] => {
    const [[parameter], gridParameters] = [listAxisParameters(points), findHeatMapParameters(points)];
    const byCandidate = [...Map.groupBy(points, ({ result }) => result.candidate.name).values()];
    const charts = [
      ...(gridParameters ? byCandidate.slice(0, MAX_HEAT_MAPS).map((group) => drawHeatMap(group, gridParameters)) : []),
      ...(parameter ? [drawScalingChart(points, parameter)] : []),
      ...(parameter && hasThroughput(points) ? [drawThroughputChart(experiment, points, parameter)] : []),
      ...(hasIntensity(points) ? [drawRooflineChart(experiment, points)] : []),
    ];
    return charts.length > 0
      ? [{ title, summary: formatCount(charts.length, "chart"), body: charts.map(renderFigure) }]
      : [];
  });
  return renderSection(
    "Time and throughput",
    "By timing. aba report --chart draws any other timing or parameter.",
    panels,
  );
}

function renderKernelsSection(experiment: ReportedExperiment, maxPanels: number): Content {
  const traced = sortResultsWorstFirst(getResults(experiment).results.filter(isTraced));
  const panels = [...Map.groupBy(traced, ({ benchmarkCase }) => benchmarkCase.name)]
    .slice(0, maxPanels)
    .map(([title, results]): Panel => {
      const body = renderFigure(drawKernelsChart(results.slice(0, MAX_TRACED_CANDIDATES)));
      return {
        title,
        summary: results.length > MAX_TRACED_CANDIDATES && `the worst ${MAX_TRACED_CANDIDATES} candidates`,
        body,
      };
    });
  return renderSection("Traced time by kernel", "The worst cases. aba report --chart kernels draws any other.", panels);
}

/** Where they do not all fit, the results with the lowest speed-ups are shown. */
function renderGraphsSection(experiment: ReportedExperiment): Content {
  if (experiment.plan.origin !== "collected") return null;
  const pairs = getAuditedCases(experiment as CollectedExperiment).flatMap(
    ({ benchmarkCase, arms: [control, ...others] }) =>
      others
        .filter(({ isReference }) => !isReference)
        .map((candidate) => ({
          title: `${benchmarkCase.name} · ${candidate.planned.arm}`,
          control: control!,
          candidate,
        })),
  );
  let note = "One call, as the driver described it, with differences marked. Tracing perturbs the traced durations.";
  if (pairs.length > MAX_GRAPH_PAIRS) {
    const speedups = new Map(
      getResults(experiment).results.map(({ worst: { comparison } }) => [
        `${comparison.case} · ${comparison.candidate}`,
        comparison.speedup,
      ]),
    );
    pairs.sort((a, b) => (speedups.get(a.title) ?? Number.MAX_VALUE) - (speedups.get(b.title) ?? Number.MAX_VALUE));
    note += ` The worst ${MAX_GRAPH_PAIRS} of ${pairs.length} results are shown; graphs.json has them all.`;
  }
  const panels = pairs.slice(0, MAX_GRAPH_PAIRS).map(({ title, control, candidate }): Panel => {
    const { summary, table } = compareGraphs(control, candidate);
    return { title, summary, body: table };
  });
  return renderSection("Graphs", note, panels);
}

/** `diffLocations` records where each diff first appeared: candidates and repeats often share one. */
function renderSourcesSection(experiment: ReportedExperiment, diffLocations: Map<string, string>): Content {
  const { plan, directory } = experiment;
  if (plan.sources.length === 0) return null;
  const candidates = plan.arms.filter(({ role }) => role === "candidate");
  const panels = candidates.map(({ name }): Panel => {
    const pairs = findChangedFiles(plan, name);
    if (pairs.length === 0) {
      const hint = plan.origin === "collected" && " Their defines, flags and options are listed under Graphs.";
      const body = html`<p>Both arms have the same recorded sources.${hint}</p>`;
      return { title: name, summary: "no file differs", body };
    }
    const body = pairs.map((pair) => {
      const firstLocation = diffLocations.get(getPairKey(pair));
      if (firstLocation)
        return html`<h4>${formatPairTitle(pair)}</h4><p class="note">As shown for ${firstLocation}.</p>`;
      diffLocations.set(getPairKey(pair), `${name} in ${directory}`);
      const diff = diffFiles(experiment, pair);
      return html`<h4>${formatPairTitle(pair)} <span class="note">${diff.summary}</span></h4>${diff.body}`;
    });
    return { title: name, summary: `${formatCount(pairs.length, "file")} changed`, body };
  });
  return renderSection("Sources", `Each candidate against ${plan.arms[0]!.name}, by file.`, panels);
}

const renderTitledTable = (table: Table, title = table.title): Html => html`<h3>${title}</h3>${renderTable(table)}`;

function renderAuthorNotes({ plan }: ReportedExperiment): Content {
  const accepted = listAcceptedLosses(plan);
  const paragraphs = plan.notes?.split(/\n\s*\n/).map((text) => html`<p>${text}</p>`);
  return [
    accepted.length > 0 && html`<h3>Losses that the author accepts</h3>${renderList(accepted)}`,
    paragraphs && html`<h3>The author's notes, which replay does not check</h3><blockquote>${paragraphs}</blockquote>`,
  ];
}

function renderExperiment(
  experiment: ReportedExperiment,
  index: number,
  diffLocations: Map<string, string>,
  maxChartPanels: number,
): Html {
  // Without the columns that never change, the verdicts fit on a laptop's screen.
  const compactTable = (table: Table) =>
    table.columns.includes("Verdict") ? foldConstantColumns(table, ["Control", "Candidate", "Method", "Cache"]) : table;
  const tables = [...createExperimentTables(experiment), ...createProfileTables(experiment, MAX_METRICS)]
    .map(compactTable)
    .map((table) => {
      const title = table.title.slice(`${experiment.directory}: `.length).replace(/^./, (first) => first.toUpperCase());
      const isCollapsed = title === "Working sets" && table.rows.length > MAX_LISTED_PANELS;
      return isCollapsed ? renderDetails(title, renderTable(table), false) : renderTitledTable(table, title);
    });
  return html`<section id="experiment-${index + 1}"><h2>${experiment.directory}</h2>
    ${renderRatioCharts(experiment)}
    ${renderParameterSection(experiment, maxChartPanels)}${renderKernelsSection(experiment, maxChartPanels)}
    ${tables}${renderAuthorNotes(experiment)}
    ${renderSamplesSection(experiment)}${renderGraphsSection(experiment)}${renderSourcesSection(experiment, diffLocations)}
    <h3>How it was measured</h3>${renderList(describeMeasurement(experiment))}</section>\n`;
}

function renderResults(report: Report): Content {
  const results = listResults(report);
  const leadingCount = countLeadingResults(results);
  if (results.length === 0) return null;
  const title = results.length > 1 ? "Results, worst first" : "Result";
  const others = results.slice(leadingCount);
  const renderOthers = () => {
    const table = createResultTable(report, formatCount(others.length, "more result"), others);
    return renderDetails(table.title, renderTable(table), false);
  };
  return [
    renderResultTable(createResultTable(report, title, results.slice(0, leadingCount))),
    others.length > 0 && renderOthers(),
  ];
}

/** The first headline's answer, which precedes its colon, is emphasised. */
function renderHeadline([label, text]: Headline, index: number): Html {
  const answer = index === 0 ? text.split(/(?<=:) /)[0]! : "";
  return html`<dt>${label}</dt><dd>${answer && html`<b>${answer}</b>`}${text.slice(answer.length)}</dd>`;
}

export function renderPage(report: Report): string {
  const { title, result, experiments } = report;
  const diffLocations = new Map<string, string>();
  const imported = experiments.filter(({ plan }) => plan.origin === "imported").map(({ directory }) => directory);
  const tiles = countVerdicts(report).map(
    ([verdict, count]) => html`<li class="${verdict}"><b>${count}</b> ${verdict}</li>`,
  );
  const links = experiments.map(({ directory }, i) => html`<a href="#experiment-${i + 1}">${directory}</a> `);
  const headlines = createHeadlines(report);
  if (imported.length > 0)
    headlines.push(["Imported", `Neither measured nor validated by aba: ${imported.join(", ")}.`]);
  return renderDocument(
    `${title}: evidence`,
    html`<header><h1>${title}</h1>
    <ul class="tiles">${tiles}</ul>
    <dl class="headlines">${headlines.map(renderHeadline)}</dl>
    ${explainVerdicts(listResults(report)).map((text) => html`<p class="note explanation">${text}</p>`)}
    <p class="note provenance">Measured on ${formatDevices(experiments)}. Packet <code>${result.id}</code>, verified by replay, ${renderSigner(result)}.</p>
    </header><main>${createFailureTables(report).map((table) => html`<div class="failures">${renderTitledTable(table)}</div>`)}${renderResults(report)}
    <nav>${links}<a href="#limits">What is not established</a></nav>
    ${[...createOverviewTables(report), ...createAgreementTables(experiments)].map((table) => renderTitledTable(table))}
    ${experiments.map((experiment, i) => renderExperiment(experiment, i, diffLocations, Math.ceil(MAX_CHART_PANELS / experiments.length)))}
    ${createTuningTables(experiments).map((table) => renderTitledTable(table))}
    <section id="limits"><h2>What this packet does not establish</h2>${renderList(LIMITATIONS)}
    <p class="note">This page is not evidence, and anyone can edit it. To check it, run <code>aba replay</code> on the packet and compare the id.</p>
    </section></main>`,
  );
}
