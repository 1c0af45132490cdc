import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { readFigure } from "../../src/check/claims/figure.ts";
import { KERNEL, NEW, OLD, Project } from "./project.ts";

// The control takes about 4 µs, tuned 2 and 2.5, peer 8 and copy 1.
const project = new Project()
  .writeFiles({ [KERNEL]: OLD, "aba-policy.yaml": "studies: packets" })
  .pack("packets/a", { candidates: { tuned: [0.5, 0.625], peer: 2 }, reference: 0.25, noise: 0 })
  .pack("packets/b", { failed: [{ arm: "tuned", case: "rows=2" }], noise: 0 });
const createMarker = (words: string) => `<!-- aba packets/a ${words} -->`;
const createFirstCaseMarker = (field: string) => createMarker(`${field} candidate=tuned case=rows=1`);
const writeReadme = (text: string | Buffer) => project.writeFiles({ "README.md": text });

async function rewriteAndVerify(text: string): Promise<string> {
  await writeReadme(text).expectCheck(0, ["claim-written"], { write: true });
  await project.expectCheck(0, []);
  return project.readFile("README.md");
}

test("true figures pass, in any unit and at any precision", async () => {
  const claims = [
    `2.00 µs${createFirstCaseMarker("candidate_us")}`,
    `**4 us**${createFirstCaseMarker("control_us")}`,
    `0.004${createFirstCaseMarker("recheck_us")} ms`,
    `2×${createFirstCaseMarker("speedup")}`,
    `50%${createFirstCaseMarker("ratio")}`,
    `−50.0 %${createFirstCaseMarker("change")}`,
    `[0.50, 0.50]${createFirstCaseMarker("interval")}`,
    `2.0–2.0x${createFirstCaseMarker("speedup_interval")}`,
    `\`faster\`${createFirstCaseMarker("verdict")}`,
    `1.0 µs${createFirstCaseMarker("against_us against=copy")}`,
    `2.0${createFirstCaseMarker("ratio against=copy")}`,
    `4.0×${createFirstCaseMarker("speedup against=peer")}`,
    `1.8${createMarker("geomean_speedup candidate=tuned")}`,
    `0.50${createMarker("min_speedup")}`,
    `2${createMarker("count verdict=slower,same")} of 4${createMarker("count case=rows*")}`,
    `on a Synthetic GPU${createMarker("device")}`,
    `64${createMarker("param.columns")}`,
  ];
  const { status, stdout } = writeReadme(claims.join(",\n")).runCheck();
  assert.equal(status, 0, stdout);
  assert.match(stdout, /and 18 claims/);
});

test("claims quote throughput, error and kernel count, in the unit that is printed", async () => {
  const bandwidth = createFirstCaseMarker("candidate_gb_per_s");
  const fields = ["control_kernel_count", "candidate_tflop_per_s", "candidate_mj", "candidate_error_percent"];
  const text = [`? GB/s${bandwidth}`, `?${bandwidth} MB/s`, ...fields.map((name) => `?${createFirstCaseMarker(name)}`)];
  const written = (await rewriteAndVerify(text.join(",\n"))).replace(/<!--.*?-->/g, "");
  // One row of 64 fp32 values is read and written in 2 µs.
  assert.match(written, /^0\.256\d GB\/s,\n256\.\d MB\/s,\n1,\nn\/a,\nn\/a,\n\d+\.\d$/);
  await writeReadme(`0.256${bandwidth} TB/s`).expectCheck(1, ["claim-differs"]);
});

test("claims quote memory in any unit, and a tolerance with an exponent", async () => {
  const [memory, rtol] = ["candidate_mib", "candidate_rtol"].map((field) => createFirstCaseMarker(field));
  const written = await rewriteAndVerify(`? KiB${memory}, ?${rtol}, 2e-4${rtol}, 0.00001${rtol}`);
  assert.match(written.replace(/<!--.*?-->/g, ""), /^0\.50* KiB, 1\.0e-5, 1e-5, 0\.00001$/);
  assert.match(await rewriteAndVerify(`?${createFirstCaseMarker("candidate_error")}`), /^\d\.\de-\d+</);
  await writeReadme(`0.5 MB${memory}`).expectCheck(1, ["claim-differs"]);
});

test("a figure that is wrong, or true of something else, fails at its line", async () => {
  for (const wrong of [
    `2.01${createFirstCaseMarker("candidate_us")}`,
    `2.5${createFirstCaseMarker("candidate_us")}`,
    `2 ms${createFirstCaseMarker("candidate_us")}`,
    `2${createFirstCaseMarker("candidate_us")} ms`,
    `12${createFirstCaseMarker("speedup")}`,
    `50%${createFirstCaseMarker("change")}`,
    `same${createFirstCaseMarker("verdict")}`,
    `0.4 to 0.5${createFirstCaseMarker("interval")}`,
  ]) {
    assert.match(await writeReadme(`# Title\n\nIt is ${wrong}.`).expectCheck(1, ["claim-differs"]), /^README\.md:3 /);
  }
});

test("a claim that cannot be checked fails with its cause", async () => {
  const causes: [string, RegExp][] = [
    [`2${createMarker("speedup candidate=tuned")}`, /2 comparisons match. Add case=/],
    [`2${createMarker("speedup case=rows=1,row=2")}`, /nothing matches case=row=2/],
    [`2${createFirstCaseMarker("speedp")}`, /unknown field speedp/],
    [`2${createFirstCaseMarker("speedup cach=warm")}`, /not key=value/],
    [`2${createMarker("geomean_speedup")}`, /pools only cases/],
    [`2${createMarker("geomean_speedup verdict=faster")}`, /hide the losses/],
    [`2 µs${createFirstCaseMarker("speedup")}`, /given in µs/],
    [`0,2${createFirstCaseMarker("speedup")}`, /does not end in a figure/],
    [`faster${createFirstCaseMarker("verdict against=peer")}`, /only the control has a verdict/],
    [`An Other GPU${createMarker("device")}`, /should end in "Synthetic GPU"/],
    ["1.25<!-- aba packets/b geomean_speedup -->", /no speedup in rows=2/],
    ["2<!-- aba packets/c speedup -->", /no packet packets\/c/],
    ["2<!-- aba ../a speedup -->", /from the repository's root/],
    ["2<!-- aba packets/a speedup", /no closing/],
  ];
  for (const [text, cause] of causes) assert.match(await writeReadme(text).expectCheck(1, ["claim-invalid"]), cause);
});

test("a marker in code is not a claim", async () => {
  const example = `9${createFirstCaseMarker("speedup")}`;
  await writeReadme(`\`${example}\`\n\n~~~\n${example}\n~~~\n\n    ${example}\n`).expectCheck(0, []);
});

test("--write changes the figures and no other byte", async () => {
  const text = (speedup: string, time: string, verdict: string) =>
    `\ufeff# 😀\r\n\r\n**${speedup}×**${createFirstCaseMarker("speedup")}, ${time} µs${createFirstCaseMarker("candidate_us digits=2")}: ${verdict}${createFirstCaseMarker("verdict")}\r\n`;
  assert.equal(await rewriteAndVerify(text("9.9", "?", "slower")), text("2.0", "2.00", "faster"));
  const latin1 = Buffer.from(`é 9${createFirstCaseMarker("speedup")}`, "latin1");
  await assert.rejects(writeReadme(latin1).expectCheck(0, [], { write: true }), /not UTF-8/);
});

test("a table is written, keeps its author's headings and style, and gains and loses rows", async () => {
  const marker = createMarker(
    "table candidate=tuned\n| case | candidate_us candidate=peer digits=1 | speedup digits=1 | verdict",
  );
  const rows = "| rows=1 | 8.0 | 2.0 | faster |\n| rows=2 | 8.0 | 1.6 | faster |\n";
  assert.equal(
    await rewriteAndVerify(`${marker}\nAfter.`),
    `${marker}\n| case | candidate_us peer | speedup | verdict |\n| --- | --- | --- | --- |\n${rows}\nAfter.`,
  );
  const head = `${marker.replace("peer digits=1", "peer digits=3")}\n\n| Shape | Peer (ms) | Gain | |\n|---|--:|--:|---|\n`;
  const [firstRow, secondRow] = ["|`rows=1`|0.008| **2.00×** |faster|\n", "| rows=2 | 0.008 | 1.6 | faster |\n"];
  assert.equal(await rewriteAndVerify(head), `${head}| rows=1 | 0.008 | 2.0 | faster |\n${secondRow}`);
  assert.equal(await rewriteAndVerify(head + firstRow.replace("2.00", "3.00")), head + firstRow + secondRow);
  assert.equal(await rewriteAndVerify(head + firstRow + secondRow + secondRow), head + firstRow + secondRow);
  await writeReadme(head + firstRow).expectCheck(1, ["claim-differs"]);
});

test("a table shows a failed arm, and never shifts the author's own text", async () => {
  const head = "<!-- aba packets/b table | text | ratio | verdict -->\n| a | b | c |\n|-|-|-|\n";
  const text = await rewriteAndVerify(`${head}| small |  |  |\n| large | 0.5 | faster |\n`);
  assert.equal(text, `${head}| small | 0.8000 | faster |\n| large | n/a | failed |\n`);
  await writeReadme(`${head}| large | 0.8 | faster |\n`).expectCheck(1, ["claim-invalid"], { write: true });
});

test("a claim on a stale packet fails until it is marked archived, with --base too", async () => {
  const text = (words: string) => `1.25<!-- aba packets/a speedup case=rows=1 ${words} -->`;
  const edited = Project.create({ "docs/a.md": text("") }, (main) => main.pack("packets/a")).writeFiles({
    [KERNEL]: NEW,
  });
  await edited.expectCheck(1, ["claim-stale", "stale"]);
  await edited.expectCheck(1, ["claim-stale", "stale"], { base: "main" });
  await edited.writeFiles({ "docs/a.md": text("archived") }).expectCheck(0, ["stale"], { base: "main" });
});

test("what --write prints is accepted, and its last digit off by two is not", () => {
  const numbers = fc.double({ min: 1e-3, max: 1e7, noNaN: true });
  const property = fc.property(numbers, fc.integer({ min: 0, max: 5 }), (time, decimals) => {
    const read = (figure: string) => readFigure(`took ${figure} µs`, { kind: "time", content: [time] }, {}).correct;
    const written = read((time + 2 * 10 ** -decimals).toFixed(decimals));
    assert.ok(Math.abs(Number(written) - time) <= 0.5001 * 10 ** -decimals + 1e-12 * time);
    assert.equal(read(written), written);
  });
  fc.assert(property, { seed: 7 });
});

test("a time's unit is read however it is spelled, and wherever a heading has it", async () => {
  const time = createFirstCaseMarker("candidate_us");
  const formatRow = (cells: string[]) => `| ${cells.join(" | ")} |\n`;
  const headings = ["ms per call", "Time (ns), lower is better", "Kernel(s) and copies", "Time (s), median"];
  const table = `${createFirstCaseMarker(`table`).replace("-->", `${"| candidate_us ".repeat(4)}-->`)}\n${formatRow(headings)}|-|-|-|-|\n`;
  const text = await rewriteAndVerify(
    `2${time} nanoseconds, ? msec${time}, ? &micro;s${time}, 0 ms${time}\n\n${table}`,
  );
  assert.equal(
    // The time is a tie at four digits.
    text.replaceAll("0.001999", "0.002000"),
    `2000${time} nanoseconds, 0.002000 msec${time}, 2.000 &micro;s${time}, 0.002000 ms${time}\n\n${table}` +
      formatRow(["0.002000", "2000", "2.000", "0.000002000"]),
  );
});

/** What `aba check --write` makes of a README. */
function rewriteWithCommand(text: string): string {
  const { status, stdout } = writeReadme(text).runCheck(["--write"]);
  assert.equal(status, 0, stdout);
  return project.readFile("README.md");
}

test("a comment with three dashes is a marker too", () => {
  const marker = createFirstCaseMarker("speedup").replaceAll("--", "---");
  assert.equal(rewriteWithCommand(`9.9×${marker}`), `2.0×${marker}`);
});

test("a placeholder is filled in whole, however it is typed, and a question is none", async () => {
  const [time, interval] = [createFirstCaseMarker("candidate_us digits=1"), createFirstCaseMarker("interval digits=1")];
  assert.equal(
    rewriteWithCommand(`?? µs${time}, ?.?? µs${time}, ? to ?${interval}, in 2027, ?${interval}`),
    `2.0 µs${time}, 2.0 µs${time}, 0.5 to 0.5${interval}, in 2027, 0.5 to 0.5${interval}`,
  );
  await writeReadme(`Is it fast?${time}`).expectCheck(1, ["claim-invalid"], { write: true });
  await writeReadme(`Is it fast?${createFirstCaseMarker("verdict")}`).expectCheck(1, ["claim-invalid"], {
    write: true,
  });
});

test("a dash is a minus before a figure, and none between two figures", () => {
  const [minimum, maximum] = [createMarker("min_speedup candidate=tuned"), createMarker("max_speedup candidate=tuned")];
  const text = `–50%${createFirstCaseMarker("change")}, 1.6×${minimum}-2.0×${maximum}, 1.6${minimum}–2.0×${maximum}, 1.6×-2.0×${maximum}`;
  assert.equal(rewriteWithCommand(text), text);
});

test("rows in another order are not rewritten under the author's own text", () => {
  const head = `${createMarker("table candidate=tuned | case | speedup | text")}\n| a | b | c |\n|-|-|-|\n`;
  const text = `${head}| rows=2 | 1.6 | large |\n| rows=1 | 2.0 | small |\n`;
  const { status, stdout } = writeReadme(text).runCheck(["--write"]);
  assert.deepEqual([status, project.readFile("README.md")], [1, text]);
  assert.match(stdout, /row 1 has the case rows=1 in the packet, and rows=2 here/);
});
