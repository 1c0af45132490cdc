import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { getSeries } from "../../src/import/cases.ts";
import { readCsv } from "../../src/import/csv.ts";
import { IMPORTED_ARMS } from "../../src/import/results.ts";
import { assertClose, createDirectory, getImportError, runImport } from "./run-import.ts";

const CSV = ["import", "--format", "csv", "times.csv"];
const CLEAN = "case,arm,block,time_us\nadd,control,1,1250.5\nadd,candidate,1,1000.25\n";
const readCases = (text: string | Buffer, decimal?: "point" | "comma") =>
  [...readCsv(join(createDirectory({ "times.csv": text }), "times.csv"), { decimal }).cases].map(([label, blocks]) => ({
    label,
    series: blocks.map((block) => IMPORTED_ARMS.map((arm) => getSeries(block, arm))),
  }));

test("six blocks with a recheck give a verdict, marked as imported", () => {
  const lines = [1, 2, 3, 4, 5, 6].flatMap((block) => [
    `add,control,${block},${10 * block}`,
    ...[7, 8, 90].map((time) => `add,candidate,${block},${time * block}`),
    `add,recheck,${block},${10 * block}`,
  ]);
  const run = runImport({ "times.csv": `case,arm,block,time_ms\n${lines.join("\n")}` }, CSV);
  const { verdict, ratio, control_us } = run.comparisons[0]!;
  assert.deepEqual([run.origin, run.correctness, verdict], ["imported", "unavailable", "faster"]);
  assert.ok(run.unavailable.includes("graph"));
  assertClose(ratio, 0.8);
  assertClose(control_us, 35_000);
});

for (const [description, control, candidate] of [
  ["hide a loss of 11%", [4, 4, 4, 4, 4, 4, 4, 4, 4], [4, 4, 4, 4, 4, 5, 5, 5, 5]],
  ["turn a loss of 2% into 25%", [4, 4, 4, 4, 4, 5, 5, 5, 5], [4, 4, 4, 4, 5, 5, 5, 5, 5]],
] as const) {
  test(`1,024 ns ticks that ${description} give no verdict`, () => {
    const lines = [1, 2, 3, 4, 5, 6].flatMap((block) =>
      Object.entries({ control, candidate, recheck: control }).flatMap(([arm, ticks]) =>
        ticks.map((count) => `add,${arm},${block},${1024 * count}`),
      ),
    );
    const { verdict, interval } = runImport({ "times.csv": `case,arm,block,time_ns\n${lines.join("\n")}` }, CSV)
      .comparisons[0]!;
    assert.equal(verdict, "unresolved");
    assert.ok(interval![0]! < 1.02 && interval![1]! > 1.11, `${interval}`);
  });
}

test("samples without blocks are one block, however many there are", () => {
  const text = `case,arm,time_ns\n${"a,control,10\na,candidate,5\na,recheck,10\n".repeat(20)}b,control,3\n`;
  const { comparisons, unmeasured, stderr } = runImport({ "times.csv": text }, CSV);
  assert.deepEqual([comparisons.length, comparisons[0]!.verdict, comparisons[0]!.interval], [1, "unreplicated", null]);
  assert.equal(unmeasured[0]!.case, "b");
  assert.match(stderr, /b: candidate unavailable: missing from the candidate/);
});

test("a file as a spreadsheet saves it reads as the clean one", () => {
  const saved = [
    `\ufeff${CLEAN.replaceAll("\n", "\r\n")}`,
    Buffer.from(`\ufeff${CLEAN.replaceAll(",", "\t")}`, "utf16le"),
    CLEAN.replaceAll(",", ";").replaceAll(".", ","),
    `Timings, March\n\n${CLEAN.replaceAll("\n", ",,\n,,,\n")}`,
    'Time (µs),Block,ARM,Case\n"1,250.5",1,Control, add\n1.00025e3,1.0,CANDIDATE,add',
    "case,arm,block,time_ms\nadd,control,1,1.2505\nadd,candidate,1,1.00025",
  ];
  for (const text of saved) assert.deepEqual(readCases(text), readCases(CLEAN), String(text));
});

test("an ambiguous number is not guessed", () => {
  const text = "case;arm;time_us\na;control;1.250\na;candidate;900\n";
  assert.throws(() => readCases(text), /times\.csv:2: "1\.250" could be 1\.25 or 1250.*--decimal/);
  assert.deepEqual(readCases(text, "comma"), readCases(text.replace("1.250", "1250")));
});

test("a bad line is named, with its cause", () => {
  const badLines: [string, RegExp][] = [
    ["add,control,2,", /:4: the time_us cell is empty/],
    ["add,control,2,NaN", /:4: "NaN" is not a time/],
    ["add,control,2,-1", /:4: "-1" is not a time/],
    ["add,control,2,12,5", /:4: more cells/],
    ["add,baseline,2,1", /:4: the arm "baseline"/],
    ["Add,control,2,1", /:4: .*one case or two/],
    ['"add,control,2,1', /:4: a quote/],
  ];
  for (const [line, cause] of badLines) assert.throws(() => readCases(CLEAN + line), cause);
  assert.throws(() => readCases("case,arm,time_us,note\nadd,control,12,5,\n"), /:2: more cells/);
  assert.throws(() => readCases(CLEAN.replace("time_us", "time")), /no time column with a unit/);
});

test("no case in both arms is an error", () => {
  const stderr = getImportError({ "times.csv": CLEAN.replace("add", "sum") }, CSV);
  assert.match(stderr, /No case has times in both arms[\s\S]*sum: candidate unavailable/);
});

test("the control's files cannot substitute for the recheck to get a verdict", () => {
  const names = (arm: string) => [1, 2, 3, 4, 5, 6].map((block) => `${arm}${block}.csv`);
  const [before, after] = [names("before"), names("after")];
  const files = Object.fromEntries([...before, ...after].map((name, i) => [name, `case,time_us\nadd,${20 - i}\n`]));
  const arms = ["--control", ...before, "--candidate", ...after, "--recheck", ...before];
  assert.match(getImportError(files, ["import", "--format", "csv", ...arms]), /before1\.csv is its own recheck/);
});

test("a comment that has a time stops the import, and a quoted case may start like one", () => {
  const text = `# title,1,2,3\n${CLEAN}# run on 3, 4, 5, 6 March\n# of rows,control,1,5\n`;
  assert.match(getImportError({ "times.csv": text }, CSV), /times\.csv:6: .*has the time "5"\. Quote its first cell/);
  const labels = readCases(text.replace("# of rows", '"# of rows"')).map(({ label }) => label);
  assert.deepEqual(labels, ["add", "# of rows"]);
  const triton = ["import", "--format", "triton", "times.csv", "--control-column", "A", "--unit", "ms"];
  assert.match(
    getImportError({ "times.csv": "N,A,B\n1,0.2,0.1\n# 2,0.2,0.4\n" }, triton),
    /times\.csv:3: .*has the time/,
  );
});

test("the cache state is unknown unless --cache gives it", () => {
  const getCache = (...options: string[]) =>
    runImport({ "times.csv": CLEAN }, [...CSV, ...options]).comparisons[0]!.cache;
  assert.deepEqual([getCache(), getCache("--cache", "cold")], ["unknown", "cold"]);
});

type Cell = (position: { arm: string; block: number; sample: number; line: number }) => string | number;

/** Six blocks of four samples per measurement. The candidate halves the first two samples' time, and doubles the others'. */
function createCsvWithColumns(columns: Record<string, Cell>): string {
  const lines = [["case,arm,block,time_us", ...Object.keys(columns)].join()];
  for (let block = 1; block <= 6; block++) {
    for (let sample = 0; sample < 4; sample++) {
      for (const arm of ["control", "candidate", "recheck"]) {
        const time = (arm === "candidate" ? [10, 10, 200, 200] : [20, 20, 100, 100])[sample];
        const cells = Object.values(columns).map((cell) => cell({ arm, block, sample, line: lines.length }));
        lines.push(["add", arm, block, time, ...cells].join());
      }
    }
  }
  return lines.join("\n");
}

test("a column that distinguishes shapes is rejected, until it is made part of the case or ignored", () => {
  const files = {
    "times.csv": createCsvWithColumns({ Size: ({ sample }) => (sample < 2 ? 16 : 1024), gpu: () => "H200" }),
  };
  const stderr = getImportError(files, CSV);
  assert.match(stderr, /"size" splits the samples of add into groups \(16, 1024\)/);
  assert.match(stderr, /add: --case-column size\n.*add: --ignore-column size\n/);
  const listVerdicts = (option: string) =>
    runImport(files, [...CSV, option, "Size"]).comparisons.map(
      (comparison) => `${comparison.case} ${comparison.verdict}`,
    );
  assert.deepEqual(listVerdicts("--case-column"), ["add-size=16 faster", "add-size=1024 slower"]);
  assert.deepEqual(listVerdicts("--ignore-column"), ["add slower"]);
  assert.match(
    getImportError(files, [...CSV, "--case-column", "sise"]),
    /--case-column is "sise", expected one of.*"size"/,
  );
});

test("groups are found under any title, with one sample each, and between blocks", () => {
  const columns: Record<string, Cell> = {
    layout: ({ sample }) => (sample % 2 ? "nchw" : "nhwc"),
    sparsity: ({ sample }) => sample / 4,
    heads: ({ block }) => (block <= 3 ? 8 : 16),
    causal: ({ sample }) => (sample % 2 ? "yes" : ""),
    batch: ({ sample }) => sample + 1,
    size: ({ block }) => 2 ** block,
  };
  const stderr = getImportError({ "times.csv": createCsvWithColumns(columns) }, CSV);
  for (const title of Object.keys(columns)) assert.match(stderr, new RegExp(`--case-column ${title}\\b`));
});

test("a sample index, a timestamp, a constant, a note and a revision need no option", () => {
  const text = createCsvWithColumns({
    iter: ({ sample }) => sample % 2,
    id: ({ line }) => line,
    when: ({ block, sample }) => `2027-01-02 10:0${block}:0${sample >> 1}`,
    size: () => 1024,
    commit: ({ arm }) => (arm === "candidate" ? "b2" : "a1"),
    note: ({ sample }) => (sample ? "ok" : "after a pause"),
  });
  const [run, plain] = [text, createCsvWithColumns({})].map((csv) => runImport({ "times.csv": csv }, CSV));
  assert.deepEqual(run!.comparisons, plain!.comparisons);
  assert.deepEqual(
    run!.records.environment.imported!.ignored_columns!.map(({ name, reason }) => `${name}: ${reason}`),
    ["iter: index", "id: index", "when: timestamp", "size: constant", "commit: revision", "note: note"],
  );
  assert.match(run!.stderr, /"note" is ignored\. If it distinguishes cases, add --case-column note/);
});

test("any other column that varies must be declared, however much it resembles an index or a reading", () => {
  const columns: Record<string, Cell> = {
    stages: ({ sample }) => sample + 1,
    counter: ({ line }) => line,
    seed: ({ block }) => 7 * block,
    gflops: ({ line }) => 100 + Math.sin(line),
    id: ({ sample }) => sample,
    run: ({ sample }) => (sample ? "small" : "large"),
    version: ({ arm }) => (arm === "control" ? 1 : 2),
  };
  const files = { "times.csv": createCsvWithColumns(columns) };
  const flags = Object.keys(columns).flatMap((title) => ["--ignore-column", title]);
  assert.ok(getImportError(files, CSV).includes(flags.join(" ")));
  assert.deepEqual(
    runImport(files, [...CSV, ...flags]).records.environment.imported!.ignored_columns,
    Object.keys(columns).map((name) => ({ name, reason: "declared" })),
  );
});

test("a parameter that counts 1, 2, 3 gives a case for each value", () => {
  const lines = [9, 18, 45].map(
    (time, index) => `p,control,${index + 1},${10 * (index + 1)}\np,candidate,${index + 1},${time}`,
  );
  const files = { "times.csv": `case,arm,stages,time_us\n${lines.join("\n")}` };
  assert.match(getImportError(files, CSV), /"stages" splits the samples of p into groups \(1, 2, 3\)/);
  const { comparisons } = runImport(files, [...CSV, "--case-column", "stages"]);
  assert.deepEqual(
    comparisons.map(({ ratio }) => ratio),
    [0.9, 0.9, 1.5],
  );
});

test("arms that differ in a column are rejected, in one file or in two", () => {
  const expected = /arms of scale differ in the column "size": "4096" in the control, "1024" in the candidate/;
  const files = { "times.csv": "case,arm,size,time_us\nscale,control,4096,10\nscale,candidate,1024,5\n" };
  assert.match(getImportError(files, CSV), expected);
  assert.match(getImportError(files, [...CSV, "--case-column", "size"]), /No case has times in both arms/);
  const pair = { "a.csv": "case,size,time_us\nscale,4096,10\n", "b.csv": "case,size,time_us\nscale,1024,5\n" };
  assert.match(
    getImportError(pair, ["import", "--format", "csv", "--control", "a.csv", "--candidate", "b.csv"]),
    expected,
  );
});

test("line numbers stay correct after a quoted delimiter or line break", () => {
  const text = 'case,arm,time_us\n"a","control",1\n"b,\nc",control,1\nd,control,x\n';
  assert.throws(() => readCases(text), /times\.csv:5: "x" is not a time/);
});

test("files of one measurement each follow the same rule", () => {
  const createCsv = (time: number) => `case,heads,time_us\nadd,8,${time}\nadd,32,${4 * time}\nsum,,${time}\n`;
  const files = { "a.csv": createCsv(2), "b.csv": createCsv(1) };
  const importing = ["import", "--format", "csv", "--control", "a.csv", "--candidate", "b.csv"];
  const collecting = [
    "collect",
    "--format",
    "csv",
    "--command",
    "cat a.csv",
    "--command",
    "cat b.csv",
    "--blocks",
    "2",
  ];
  for (const args of [importing, collecting]) {
    assert.match(getImportError(files, args), /"heads" splits the samples of add/);
    const cases = runImport(files, [...args, "--case-column", "heads"]).comparisons.map(
      (comparison) => comparison.case,
    );
    assert.deepEqual(cases, ["add-heads=8", "add-heads=32", "sum"]);
  }
});

const SIZED = ["control", "candidate"].flatMap((arm) =>
  [16, 16, 1024, 1024].map((size) => [size, `add,${arm},${size}`]),
);
const createSizedCsv = (title: string, cell = (size: unknown, _line: number) => size) =>
  `${title},case,arm,time_us\n${SIZED.map(([size, rest], line) => `${cell(size, line)},${rest}\n`).join("")}`;
const listCaseNames = (text: string, ...options: string[]) =>
  runImport({ "times.csv": text }, [...CSV, ...options]).comparisons.map((comparison) => comparison.case);

test("a column with no title splits a case as any other does, unless it numbers the lines", () => {
  assert.match(getImportError({ "times.csv": createSizedCsv("") }, CSV), /add: --case-column 'column 1'/);
  assert.equal(listCaseNames(createSizedCsv(""), "--case-column", "column 1").length, 2);
  assert.doesNotMatch(runImport({ "times.csv": createSizedCsv("", (_, line) => line) }, CSV).stderr, /column/);
});

test("a case column of merged cells is rejected at its first empty line", () => {
  const merged = createSizedCsv("size", (size, line) => (line % 2 ? "" : size));
  const stderr = getImportError({ "times.csv": merged }, [...CSV, "--case-column", "size"]);
  assert.match(stderr, /times\.csv:3: the size cell is empty on some lines of "add"/);
});

test("a wrapped title, or an option given twice, reads as the plain one", () => {
  const plain = listCaseNames(createSizedCsv("size bytes"), "--case-column", "size bytes");
  assert.equal(plain.length, 2);
  assert.deepEqual(listCaseNames(createSizedCsv('"Size\nbytes"'), "--case-column", "size bytes"), plain);
  assert.deepEqual(
    listCaseNames(createSizedCsv("size bytes"), "--case-column", "size bytes", "--case-column", "Size Bytes"),
    plain,
  );
  assert.throws(
    () => readCases('case,arm,"Time\n(µs)"\nadd,control,1\nadd,candidate,x\n'),
    /times\.csv:4: "x" is not a time/,
  );
});

test("a case column whose title is not in UTF-8 says so", () => {
  const files = { "times.csv": Buffer.from(createSizedCsv("Größe"), "latin1") };
  assert.match(getImportError(files, [...CSV, "--case-column", "Größe"]), /Save the file as "CSV UTF-8"/);
});
