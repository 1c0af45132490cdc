/** The arms' times side by side, case by case. */
import * as Plot from "@observablehq/plot";
import { formatShortSpeedup } from "../analysis/results/wording.ts";
import { formatFigure } from "../render/text.ts";
import { type ReportedComparison, splitLabels } from "./model.ts";
import { type Chart, computeLabelMargin, drawChart, getVerdictColour, shortenLabel } from "./plot.ts";

interface Bar {
  arm: string;
  time_us: number;
  colour: string;
  annotation: string;
}

function createBars(group: ReportedComparison[]): Bar[] {
  const first = group[0]!;
  const references = first.experiment.summary.references.filter(
    (reference) =>
      reference.case === first.case && reference.method === first.method && reference.cache === first.cache,
  );
  return [
    { arm: first.control, time_us: first.control_us, colour: "var(--control)", annotation: "control" },
    ...group.map((comparison) => ({
      arm: comparison.candidate,
      time_us: comparison.candidate_us,
      colour: getVerdictColour(comparison.verdict),
      annotation: formatShortSpeedup(comparison),
    })),
    ...references.map(({ arm, time_us }) => ({ arm, time_us, colour: "var(--line)", annotation: "reference" })),
  ];
}

/** Cases differ by orders of magnitude, so each has a scale of its own, from zero to its slowest arm. */
export function drawTimesChart(comparisons: ReportedComparison[]): Chart {
  const { getLabel, shared } = splitLabels(comparisons, ["experiment", "case", "method", "cache"]);
  const headings: { y: number; text: string }[] = [];
  const bars: (Bar & { y: number; share: number; text: string })[] = [];
  let y = 0;
  for (const [text, group] of Map.groupBy(comparisons, getLabel)) {
    headings.push({ y: y++, text });
    const groupBars = createBars(group);
    const maxTime_us = Math.max(...groupBars.map(({ time_us }) => time_us));
    for (const bar of groupBars) {
      bars.push({
        ...bar,
        y: y++,
        share: bar.time_us / maxTime_us,
        text: `${formatFigure(bar.time_us)} µs  ${bar.annotation}`,
      });
    }
    y += 0.4;
  }
  const arms = bars.map(({ arm }) => shortenLabel(arm));
  const marginLeft = computeLabelMargin(arms);
  const description = `${shared.join(" · ")}${shared.length > 0 ? ". " : ""}Time of one call; shorter is better. Each case has its own scale.`;
  return drawChart(description, {
    ...{ height: Math.ceil(19 * y) + 4, marginLeft, marginTop: 4, marginBottom: 0 },
    marginRight: computeLabelMargin(bars.map(({ text }) => text)),
    x: { domain: [0, 1], axis: null },
    y: { domain: [y - 0.5, -0.5], axis: null },
    color: { type: "identity" },
    marks: [
      Plot.text(headings, { y: "y", text: "text", frameAnchor: "left", dx: 4 - marginLeft, fontWeight: 600 }),
      Plot.rect(bars, { x1: 0, x2: "share", y1: (bar) => bar.y - 0.38, y2: (bar) => bar.y + 0.38, fill: "colour" }),
      Plot.text(bars, { y: "y", x: 0, text: arms, textAnchor: "end", dx: -8 }),
      Plot.text(bars, { y: "y", x: "share", text: "text", textAnchor: "start", dx: 6 }),
    ],
  });
}
