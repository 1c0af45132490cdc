import assert from "node:assert/strict";
import { test } from "node:test";
import { parseHTML } from "linkedom";
import { verifyPacket } from "../../replay/index.ts";
import { openPacket } from "../../src/pack/archive.ts";
import { renderFragment } from "../../src/report/fragment.ts";
import { createReport } from "../../src/report/model.ts";
import { createSyntheticPacket } from "../support/tamper.ts";

const REASON = '<img src="x" onerror="alert(1)"></div><style>* { color: red }</style>';

function renderSynthetic(options: Parameters<typeof createSyntheticPacket>[0]) {
  const [experiment] = createReport(verifyPacket(openPacket(createSyntheticPacket(options)))).experiments;
  const { plan, environment, results, summary, validation, graphs } = experiment!;
  return parseHTML(renderFragment({ plan, environment, results, summary, validation, graphs })).document;
}

test("a notebook fragment has the table and the chart, and a failure's reason stays text", () => {
  const failed = [{ arm: "tuned", case: "rows=2", reason: REASON }];
  const document = renderSynthetic({ cases: 2, noise: 0, candidates: { tuned: [0.5, 1] }, failed });
  const cells = [...document.querySelectorAll("td")].map((cell) => cell.textContent);
  assert.match(cells.join("\n"), /2\.00\d*× faster/);
  assert.ok(cells.includes(REASON));
  assert.match(document.querySelector("svg")!.textContent!, /tuned/);
  assert.equal(document.querySelector("script, img, link, [src], [href]"), null);

  const [style, ...otherStyles] = [...document.querySelectorAll("style")].map((element) => element.textContent!);
  assert.deepEqual(otherStyles, []);
  assert.doesNotMatch(style!, /url\(|@import/);
  assert.match(style!.replace(/(?<!^\.aba-result )\{[^{}]*\}/g, ""), /^\.aba-result \{[^{}]*\}$/);
});

test("a notebook fragment of a run that timed nothing has the failure and no chart", () => {
  const failed = [{ arm: "tuned", case: "rows=1", reason: "wrong" }];
  const document = renderSynthetic({ cases: 1, candidates: { tuned: [1] }, failed });
  assert.match(document.querySelector("table")!.textContent!, /wrong/);
  assert.equal(document.querySelector("svg"), null);
});
