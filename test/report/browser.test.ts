import assert from "node:assert/strict";
import { existsSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, before, describe, test } from "node:test";
import { pathToFileURL } from "node:url";
import { type Browser, type ConsoleMessage, chromium, type Page, type Request } from "playwright-core";
import { createTemporaryDirectory, runAba } from "../support/cli.ts";
import { createSyntheticPacket, packToTemporary } from "../support/tamper.ts";

const executablePath = ["google-chrome", "chromium"]
  .flatMap((name) => (process.env.PATH ?? "").split(delimiter).map((directory) => join(directory, name)))
  .find(existsSync);

const MARKUP = '</td></svg><script>document.title="ran"</script><img src=x onerror="document.title=1">&amp;';

function writeReport(packet: string, name: string, ...args: string[]): string {
  const out = join(createTemporaryDirectory(), name);
  const { status, stderr } = runAba(["report", packet, "--out", out, ...args]);
  assert.deepEqual([status, stderr], [0, ""]);
  return pathToFileURL(out).href;
}

/** Text that a chart cuts off at its edge. */
const findClippedText = (page: Page): Promise<string[]> =>
  page.$$eval("svg text", (texts) =>
    texts.flatMap((text) => {
      const [box, frame] = [text, text.closest("svg")!].map((element) => element.getBoundingClientRect());
      const inside = box!.left >= frame!.left - 1 && box!.right <= frame!.right + 1 && box!.bottom <= frame!.bottom + 1;
      return inside || box!.width === 0 ? [] : [text.textContent!];
    }),
  );

describe("in a browser", { skip: !executablePath && "neither chromium nor google-chrome is on PATH" }, () => {
  let browser: Browser;
  let sharedPage: Page;
  let packet: string;
  let url: string;
  before(async () => {
    browser = await chromium.launch({ executablePath });
    // Each new page starts a renderer process, which costs more than a navigation.
    sharedPage = await browser.newPage({ offline: true });
    packet = createSyntheticPacket({
      ...{ cases: 3, samples: 3, nodes: 3, reference: 0.3, drift: 1.002 },
      candidates: { "torch-compile-max-autotune": [0.5, 1, 12], broken: 1 },
      failed: [{ arm: "broken", reason: MARKUP }],
      sources: {
        baseline: [{ path: "a.cu", text: "kept\nold\n" }],
        "torch-compile-max-autotune": [{ path: "b.cu", text: `kept\n${MARKUP}\n` }],
      },
      editPlan: (plan) => (plan.notes = MARKUP),
    });
    url = writeReport(packet, "page.html");
  });
  after(() => browser.close());

  /** Offline, and failing on any error or any request for another file. */
  async function openPage(
    address: string,
    { viewport = { width: 1280, height: 720 }, colorScheme = "light" as "light" | "dark" } = {},
  ): Promise<Page> {
    const page = sharedPage;
    await Promise.all([page.setViewportSize(viewport), page.emulateMedia({ colorScheme })]);
    const problems: string[] = [];
    const onConsole = (message: ConsoleMessage) => problems.push(message.text());
    const onRequest = (request: Request) => request.url() !== address && problems.push(request.url());
    page.on("console", onConsole).on("request", onRequest);
    await page.goto(address);
    page.off("console", onConsole).off("request", onRequest);
    assert.deepEqual(problems, []);
    return page;
  }

  test("a table's verdicts are in view on a laptop's screen", async () => {
    const page = await openPage(url, { viewport: { width: 1100, height: 700 } });
    const { x, width } = (await page.locator("th", { hasText: /^Verdict$/ }).boundingBox())!;
    assert.ok(x + width <= 1100, `the column ends at ${x + width}`);
  });

  test("the first screen gives the verdicts, and the page has every section", async () => {
    const page = await openPage(url);
    assert.deepEqual(await page.locator(".tiles li").allTextContents(), ["1 faster", "1 slower", "1 same", "3 failed"]);
    assert.ok((await page.locator(".tiles").boundingBox())!.y < 200);
    const headings = await page.locator("h2, h3").allTextContents();
    for (const heading of ["Samples by block", "Graphs", "Sources"]) {
      assert.ok(headings.includes(heading), heading);
    }
    assert.ok(
      headings.some((heading) => /without figures|unmeasured/i.test(heading)),
      String(headings),
    );
    assert.equal(headings.at(-1), "What this packet does not establish");
    assert.deepEqual(await findClippedText(page), []);
  });

  test("text from the packet is shown as text", async () => {
    const page = await openPage(url);
    assert.equal(await page.locator("script, img").count(), 0);
    assert.equal(await page.locator("blockquote").textContent(), MARKUP);
    assert.equal(await page.locator("td.prose").first().textContent(), MARKUP);
    assert.equal(await page.locator(".diff .added td").nth(2).textContent(), `+${MARKUP}`);
  });

  test("the graphs are side by side, with differences highlighted", async () => {
    const page = await openPage(url);
    const row = page.locator(".pair").first().locator("tr", { hasText: "2. softmax" });
    const [left, right] = await Promise.all([0, 1].map((side) => row.locator("td").nth(side).boundingBox()));
    assert.ok(left!.y === right!.y && left!.x < right!.x);
    const marked = await row.locator("div:has(mark) > dt").allTextContents();
    assert.ok(marked.includes("cubin") && !marked.includes("grid"), String(marked));
  });

  test("a collapsed chart opens with a click, and draws every sample", async () => {
    const page = await openPage(url);
    const panel = page.locator("details", { hasText: "rows=1 · graph-event · warm" });
    assert.equal(await panel.locator("svg").isVisible(), false);
    await panel.locator("summary").click();
    assert.equal(await panel.locator("svg").isVisible(), true);
    const [arms, blocks, samples] = [4, 8, 3];
    assert.equal(await panel.locator("circle").count(), arms * blocks * samples);
  });

  for (const colorScheme of ["light", "dark"] as const) {
    test(`in ${colorScheme}, text has a contrast of at least 4.5`, async () => {
      const page = await openPage(url, { colorScheme });
      const colours = await page.$$eval("body, .note, .badge, a, .tiles li", (all) =>
        all.map((element) => getComputedStyle(element).color),
      );
      const computeLuminance = (colour: string) =>
        colour
          .match(/\d+/g)!
          .map((part) => ((Number(part) / 255 + 0.055) / 1.055) ** 2.4)
          .reduce((total, part, i) => total + part * [0.2126, 0.7152, 0.0722][i]!, 0.05);
      const background = computeLuminance(await page.$eval("body", (body) => getComputedStyle(body).backgroundColor));
      assert.equal(background < 0.5, colorScheme === "dark");
      for (const colour of new Set(colours)) {
        assert.ok(
          Math.max(background / computeLuminance(colour), computeLuminance(colour) / background) >= 4.5,
          colour,
        );
      }
    });
  }

  test("on a phone, wide parts scroll and the page does not", async () => {
    const page = await openPage(url, { viewport: { width: 390, height: 800 } });
    assert.equal(await page.$eval("html", (root) => root.scrollWidth), 390);
    const rightEdges = await page.$$eval(".results td", (cells) =>
      cells.map((cell) => cell.getBoundingClientRect().right),
    );
    assert.ok(rightEdges.length > 0 && Math.max(...rightEdges) <= 390, "a result is out of view");
  });

  for (const args of [
    ["ratios"],
    ["times"],
    ["samples", "--case", "rows=1"],
    ["scaling"],
    ["throughput"],
    ["kernels", "--case", "rows=1"],
  ]) {
    test(`the ${args[0]} chart is a self-contained SVG file`, async () => {
      const page = await openPage(writeReport(packet, "chart.svg", "--chart", ...args));
      assert.equal(await page.locator("parsererror").count(), 0);
      assert.match((await page.locator("text").allTextContents()).join(), /torch-compile-max-autotune/);
      assert.deepEqual(await findClippedText(page), []);
    });
  }

  test("300 comparisons fit in one chart and a few screens", async () => {
    const candidates = Object.fromEntries(Array.from({ length: 10 }, (_, i) => [`again${i}`, 1]));
    const page = await openPage(writeReport(createSyntheticPacket({ cases: 30, samples: 1, candidates }), "page.html"));
    assert.equal(await page.locator("svg").first().locator("circle").count(), 300);
    assert.ok((await page.$eval("html", (root) => root.scrollHeight)) < 8000);
  });

  test("imported evidence says so, and has neither graphs nor sources", async () => {
    const directory = createTemporaryDirectory();
    writeFileSync(join(directory, "times.csv"), "case,arm,time_us\nsmall,control,10\nsmall,candidate,8\n");
    assert.equal(runAba(["import", "--format", "csv", "times.csv", "--out", "run"], { cwd: directory }).status, 0);
    const page = await openPage(writeReport(packToTemporary(join(directory, "run")), "page.html"));
    assert.match((await page.locator("header").textContent())!, /1 unreplicated.*Imported/s);
    assert.equal(await page.locator(".pair, .diff").count(), 0);
    assert.doesNotMatch(await page.content(), /NaN|undefined/);
  });

  test("a packet in which every arm failed still has a page", async () => {
    const page = await openPage(writeReport(createSyntheticPacket({ failed: [{ arm: "baseline" }] }), "page.html"));
    assert.deepEqual(await page.locator(".tiles li").allTextContents(), ["2 failed", "2 unavailable"]);
  });
});
