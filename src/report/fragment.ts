/** One experiment's table and chart, as HTML for a notebook cell: no script, no request, and no style that leaks. */
import { getResults, type ResultSource } from "../analysis/results/model.ts";
import { getExperimentDirectory } from "../format/constants.ts";
import { Html, html, renderFigure, renderTable } from "./html.ts";
import { listComparisons, type ReportedExperiment } from "./model.ts";
import { createFailureTables, createResultTable } from "./overview.ts";
import { drawRatiosChart, MAX_LABELLED } from "./ratios-chart.ts";
import { DARK, LIGHT } from "./style.ts";
import { drawTimesChart } from "./times-chart.ts";

const ROOT_CLASS = "aba-result";
/** A notebook's theme may differ from the system's, so the fragment has its own background. */
const STYLE = `.${ROOT_CLASS} { ${LIGHT}
  padding: 8px 12px; border-radius: 8px; background: var(--background); color: var(--foreground);
  font: 13px/1.5 system-ui, sans-serif;
  @media (prefers-color-scheme: dark) { ${DARK} }
  & p { margin: 4px 0; }
  & svg { display: block; max-width: none; font-size: 12px; }
  & svg text { white-space: pre; }
  & .scroll { overflow: auto; }
  & .long { max-height: 36em; }
  & .scroll table { margin: 0; border-collapse: collapse; color: inherit; font: inherit;
    font-variant-numeric: tabular-nums; }
  & .scroll table :is(th, td) { padding: 3px 8px; border-bottom: 1px solid var(--line); background: var(--background);
    color: inherit; text-align: left; white-space: nowrap; }
  & .scroll table :is(.prose, .conditions) { min-width: 10em; white-space: normal; }
  & .note { color: var(--muted); }
  & .badge { padding: 0; background: none; color: var(--inconclusive); font: inherit; font-weight: 600; }
  & .faster { color: var(--faster); }
  & :is(.slower, .failed) { color: var(--slower); }
  & :is(.same, .unavailable) { color: var(--same); }
}`;

export function renderFragment(source: ResultSource): string {
  // The tables and charts used here read only the directory and the fields of a ResultSource.
  const experiment = { ...source, directory: getExperimentDirectory(source.plan) } as ReportedExperiment;
  const report = { experiments: [experiment] };
  const { results } = getResults(experiment);
  const title = `${source.plan.name} on ${source.summary.device}`;
  const tables = [
    ...(results.length > 0 ? [createResultTable(report, title, results)] : []),
    ...createFailureTables(report),
  ];
  const comparisons = listComparisons(report.experiments);
  const drawComparisons = comparisons.length > MAX_LABELLED ? drawRatiosChart : drawTimesChart;
  // MathJax would typeset the text between two dollar signs in a failure's reason.
  return html`<div class="${ROOT_CLASS} tex2jax_ignore mathjax_ignore"><style>${new Html(STYLE)}</style>
    ${tables.map((table) => html`<p><b>${table.title}</b></p>${renderTable(table)}`)}
    ${comparisons.length > 0 && renderFigure(drawComparisons(comparisons))}</div>`.markup;
}
