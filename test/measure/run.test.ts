import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { packRuns } from "../../src/pack/pack.ts";
import { createProject } from "../build/project.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import { type CollectionOptions, collectSimulated } from "../support/simulated-harness/collection.ts";
import type { Exchange } from "../support/simulated-harness/index.ts";

const EXPERIMENT = `tensors:
  a: { role: in, shape: [n] }
  b: { role: in, shape: [n] }
  c: { role: out, shape: [n] }
oracle: add
cases: { n: [100, 200, 300, 400, 500, 600, 700, 800, 900, 1000] }
common: { source: add.cu, kernel: add, args: [a, b, c, n] }
control: { name: narrow, grid: ceil(n / 32), block: 32 }
candidates:
  wide: { grid: 1, block: 1024 }
protocol: { blocks: 6, samples: 4, cache: warm }
`;

const writeExperiment = (yaml: string) =>
  join(createProject({ "ten-cases.yaml": yaml, "add.cu": "// Never compiled.\n" }), "ten-cases.yaml");
const experimentFile = writeExperiment(EXPERIMENT);
const collectExperiment = (options?: CollectionOptions) => collectSimulated(experimentFile, options);
const packAndReplay = async ({ path }) =>
  (await packRuns([path], { out: join(createTemporaryDirectory(), "packet") })).result;
const getOutcomes = ({ results }, name) =>
  results.find((result) => result.case === name).arms.map(({ cause, status }) => cause ?? status);

type Matcher = (exchange: Exchange) => boolean;

/** Answers the nth request that matches. */
function answerNthMatch(matches: Matcher, nth: number, createResponse: () => unknown) {
  let matchCount = 0;
  return (exchange: Exchange) => (matches(exchange) && ++matchCount === nth ? createResponse() : undefined);
}
const matchCommand =
  (command: string): Matcher =>
  ({ request }) =>
    request.command === command;
/** Matches a command on the live batch of `bindingId`. */
const matchOnBatch =
  (command: string, bindingId: string, captured = true): Matcher =>
  ({ request, batch }) =>
    request.command === command && batch?.arm.id === bindingId && batch.captured === captured;
/** Pilots and warm-ups take fewer samples. */
const isMeasurement: Matcher = ({ request }) => request.command === "time_samples" && request.steps.length === 4;
const matchMeasurement =
  (bindingId: string): Matcher =>
  (exchange) =>
    isMeasurement(exchange) && exchange.batch?.arm.id === bindingId;

test("each block times control, candidate and recheck on one new placement", async () => {
  const run = await collectExperiment();
  assert.deepEqual(
    run.measurements.slice(0, 4).map((measurement) => [measurement.case, measurement.block, measurement.arm]),
    [
      ["n=100", 0, "narrow"],
      ["n=100", 0, "wide"],
      ["n=100", 0, "recheck"],
      ["n=100", 1, "narrow"],
    ],
  );
  assert.equal(run.measurements.length, 10 * 6 * 3);
  assert.equal(new Set(run.measurements.map(({ placement }) => placement)).size, 10 * 6);
  assert.deepEqual(
    run.conditions.case_groups.map(({ cases }) => cases.length),
    Array(10).fill(1),
  );
  const firstMeasurementIndex = run.exchanges.findIndex(isMeasurement);
  for (const command of ["detach_tracer", "trace_batch"]) {
    const index = run.exchanges.findLastIndex(matchCommand(command));
    assert.ok(index >= 0 && index < firstMeasurementIndex, command);
  }
  assert.equal((await packAndReplay(run)).experiments[0].comparisons.length, 10);
});

test("a crash during timing fails that arm, and its case is measured again in a new process", async () => {
  const createCrash = () => ({ error: "crash", message: "an illegal memory access was encountered" });
  const run = await collectExperiment({
    interceptRequest: answerNthMatch(matchMeasurement("n=300/wide"), 3, createCrash),
  });
  assert.deepEqual(getOutcomes(run, "n=300"), ["measured", "crash"]);
  assert.equal(run.processes.length, 2);
  assert.equal((await packAndReplay(run)).experiments[0].comparisons.length, 9);
});

test("without its control a case is unavailable, and the other cases are measured", async () => {
  const createHang = () => ({ error: "hang", message: "it did not finish in 60 s" });
  const run = await collectExperiment({
    interceptRequest: answerNthMatch(matchMeasurement("n=1000/narrow"), 2, createHang),
  });
  assert.deepEqual(getOutcomes(run, "n=1000"), ["hang", "no-control"]);
  assert.ok(!run.measurements.some((measurement) => measurement.case === "n=1000"));
  assert.equal((await packAndReplay(run)).experiments[0].comparisons.length, 9);
});

test("an arm that passes its audit and changes an input in the timed graph loses its samples", async () => {
  let wasTimed = false;
  const run = await collectExperiment({
    observeRequest: (exchange) => (wasTimed ||= matchMeasurement("n=200/wide")(exchange)),
    getDefect: ({ id }) => wasTimed && id === "n=200/wide" && { kind: "writes-input" },
  });
  assert.deepEqual(getOutcomes(run, "n=200"), ["measured", "input-changed"]);
  assert.ok(!run.measurements.some((measurement) => measurement.case === "n=200" && measurement.arm === "wide"));
  assert.ok((await packAndReplay(run)).ok);
});

test("without CUPTI the trace is unavailable and the arms are still measured", async () => {
  const createDecline = () => ({ error: "declined", message: "CUPTI's library was not found" });
  const run = await collectExperiment({
    interceptRequest: answerNthMatch(matchCommand("attach_tracer"), 1, createDecline),
  });
  const [experiment] = (await packAndReplay(run)).experiments;
  assert.ok(experiment.unavailable.includes("trace"));
  assert.equal(experiment.comparisons.length, 10);
});

const createLossError = () => ({ error: "declined", message: "CUPTI dropped 3 of its records" });
const getTraces = ({ validation }) => validation.flatMap(({ arms }) => arms.map(({ trace }) => trace));

for (const [when, matcher] of Object.entries({
  "a capture": matchOnBatch("count_outside_work", "n=200/wide"),
  "a replay": matchOnBatch("trace_batch", "n=200/wide"),
})) {
  test(`records that CUPTI lost during ${when} cost that arm's trace and nothing else`, async () => {
    const run = await collectExperiment({ interceptRequest: answerNthMatch(matcher, 1, createLossError) });
    assert.deepEqual(
      getTraces(run).filter((trace) => "unavailable" in trace),
      [{ unavailable: createLossError().message }],
    );
    const [experiment] = (await packAndReplay(run)).experiments;
    assert.ok(experiment.unavailable.includes("trace"));
    assert.equal(experiment.comparisons.length, 10);
  });
}

test("records that CUPTI lost before a capture cost nothing", async () => {
  const run = await collectExperiment({
    interceptRequest: answerNthMatch(matchOnBatch("count_outside_work", "n=200/wide", false), 1, createLossError),
  });
  assert.equal(getTraces(run).filter((trace) => "kernels" in trace).length, 20);
});

test("records that could not be cleared before a capture are not attributed to it", async () => {
  const interceptRequest = (exchange) => {
    if (matchOnBatch("count_outside_work", "n=200/wide", false)(exchange)) return createLossError();
    return matchOnBatch("count_outside_work", "n=200/wide")(exchange) ? { count: 13 } : undefined;
  };
  const run = await collectExperiment({ interceptRequest });
  assert.deepEqual(getOutcomes(run, "n=200"), ["measured", "measured"]);
  assert.equal(getTraces(run).filter((trace) => "unavailable" in trace).length, 1);
});

test("a subject that declines while it is captured is unavailable, not only its trace", async () => {
  const createDecline = () => ({ error: "declined", message: "not this shape" });
  const run = await collectExperiment({
    interceptRequest: answerNthMatch(
      ({ request }) => request.command === "capture_batch" && request.binding === "n=200/wide",
      1,
      createDecline,
    ),
  });
  assert.deepEqual(getOutcomes(run, "n=200"), ["measured", "declined"]);
});

test("a launch that no device allows fails its arm with the limit", async () => {
  const editBuilt = ({ plan }) => Object.assign(plan.cases[0].arms[1].launch, { block: [2048, 1, 1] });
  const { results } = await collectExperiment({ editBuilt });
  assert.match(results[0].arms[1].reason, /2048 threads in a block, and sm_90 allows 1024/);
});

test("an arm whose barrier is divergent is never run", async () => {
  const check = {
    arm: "wide",
    case: "n=200",
    status: "divergent",
    barrier_count: 1,
    proved_count: 0,
    reason: "add.cu:3",
  };
  const run = await collectExperiment({ editBuilt: ({ builds }) => Object.assign(builds, { barriers: [check] }) });
  assert.deepEqual(getOutcomes(run, "n=200"), ["measured", "barrier-divergence"]);
  assert.ok(!run.getRequests("bind_arm").some(({ binding }) => binding === "n=200/wide"));
});

test("arms past the budget are unavailable", async () => {
  const editBuilt = ({ plan }) => Object.assign(plan.protocol, { budget_s: 0.001 });
  const run = await collectExperiment({ editBuilt });
  assert.deepEqual(getOutcomes(run, "n=1000"), ["budget", "budget"]);
  assert.equal(run.measurements.length, 0);
  assert.ok((await packAndReplay(run)).ok);
});

async function createInterruptedRun() {
  const path = createTemporaryDirectory();
  const createDiskError = () => ({ error: "disk", message: "cannot write a file" });
  await assert.rejects(
    collectExperiment({ path, interceptRequest: answerNthMatch(matchMeasurement("n=1000/wide"), 3, createDiskError) }),
    /Free some space/,
  );
  assert.ok(!existsSync(join(path, "run.json")));
  return path;
}

test("a resumed run keeps its finished cases and measures the interrupted one from its start", async () => {
  const run = await collectExperiment({ path: await createInterruptedRun() });
  assert.deepEqual(
    run.getRequests("define_case").map((request) => request.case),
    ["n=1000"],
  );
  assert.equal(run.conditions.resumes, 1);
  assert.equal(run.measurements.length, 10 * 6 * 3);
  assert.ok((await packAndReplay(run)).ok);
});

test("a run does not resume under another plan, or on another GPU", async () => {
  const path = await createInterruptedRun();
  const editBuilt = ({ plan }) => Object.assign(plan.protocol, { threshold: 0.1 });
  await assert.rejects(collectExperiment({ path, editBuilt }), /plan\.json has changed since this run was frozen/);
  await assert.rejects(collectExperiment({ path, uuid: "f".repeat(32) }), /started on another GPU/);
});

test("an earlier release's run resumes under the same plan, and names that release under another", async () => {
  const path = await createInterruptedRun();
  const statePath = join(path, "unfinished", readdirSync(join(path, "unfinished"))[0], "standing.json");
  writeFileSync(statePath, readFileSync(statePath, "utf8").replace(/"aba":"[^"]*"/, '"aba":"0.0.1"'));
  const editBuilt = ({ plan }) => Object.assign(plan.protocol, { threshold: 0.1 });
  await assert.rejects(collectExperiment({ path, editBuilt }), /Finish it with aba 0\.0\.1, which began it/);
  assert.ok((await packAndReplay(await collectExperiment({ path }))).ok);
});

test("changed inputs run over the previous outputs, so that a kernel cannot work only where it finds poison", async () => {
  const run = await collectExperiment({ getDefect: ({ id }) => id === "n=200/wide" && { kind: "only-over-poison" } });
  assert.deepEqual(getOutcomes(run, "n=200"), ["measured", "stale-output"]);
});

test("a case whose tolerance would pass all zeros is not measured", async () => {
  const editBuilt = ({ plan }) => Object.assign(plan.cases[1].tensors[2], { tolerance: { atol: 16, rtol: 0 } });
  const run = await collectExperiment({ editBuilt });
  assert.deepEqual(getOutcomes(run, "n=200"), ["expectation", "no-control"]);
  assert.match(run.results[1].arms[0].reason, /would pass all zeros for c/);
  assert.ok((await packAndReplay(run)).ok);
});

test("a teardown that crashes costs no case", async () => {
  const createCrash = () => ({ error: "crash", message: "the process ended with SIGSEGV" });
  const run = await collectExperiment({ interceptRequest: answerNthMatch(matchCommand("unbind_arm"), 1, createCrash) });
  assert.equal((await packAndReplay(run)).experiments[0].comparisons.length, 10);
});

test("a process that CUPTI crashes is replaced, and no arm fails", async () => {
  const createCrash = () => ({ error: "crash", message: "the process ended with SIGSEGV" });
  const [experiment] = (
    await packAndReplay(
      await collectExperiment({ interceptRequest: answerNthMatch(matchCommand("attach_tracer"), 1, createCrash) }),
    )
  ).experiments;
  assert.ok(experiment.unavailable.includes("trace"));
  assert.equal(experiment.comparisons.length, 10);
});

test("a resumed run leaves a finished experiment as it was", async () => {
  const path = createTemporaryDirectory();
  const failSecondOpen = answerNthMatch(matchCommand("open_device"), 2, () => ({
    error: "disk",
    message: "cannot write a file",
  }));
  await assert.rejects(collectExperiment({ path, repeats: 2, interceptRequest: failSecondOpen }), /Free some/);
  const readTimeline = () => readFileSync(join(path, "ten-cases.run1of2", "timeline.csv"), "utf8");
  const before = readTimeline();
  const run = await collectExperiment({ path, repeats: 2 });
  assert.equal(run.processes.length, 1);
  assert.equal(run.conditions.resumes, 0);
  assert.equal(readTimeline(), before);
  assert.ok(existsSync(join(path, "run.json")));
});

test("a response that violates the protocol ends the run with the command and the field", async () => {
  const createResponse = () => ({ start_ns: 0, end_ns: 1, samples: [{ span_ns: "fast", start_ns: 0 }] });
  await assert.rejects(
    collectExperiment({ interceptRequest: answerNthMatch(isMeasurement, 5, createResponse) }),
    /invalid response to time_samples: samples\.0\.span_ns: expected integer, got "fast"/,
  );
});

test("a case with an arm that cannot be captured is timed by direct calls", async () => {
  const run = await collectExperiment({ getDefect: ({ id }) => id === "n=200/wide" && { kind: "uncapturable" } });
  assert.deepEqual(
    run.results.slice(0, 2).map(({ batches }) => batches[0].timed_as),
    ["graph-event", "direct-event"],
  );
  assert.ok((await packAndReplay(run)).ok);
});

test("arms in two processes share one arena, with the control as the reference and a soak test", async () => {
  const yaml = EXPERIMENT.replace("oracle: add\n", "")
    .replace(/cases: .*/, "cases: { n: 100 }")
    .replace("block: 1024", "block: 1024, host: second")
    .replace("blocks: 6", "blocks: 6, soak_replays: 4, methods: [graph-event, direct-submit, single-call]");
  const run = await collectSimulated(writeExperiment(yaml), {
    getCallNs: ({ id }) => (id.endsWith("wide") ? 1000 : 2000),
  });
  assert.equal(run.processes.length, 2);
  assert.equal(run.getRequests("import_arena").at(-1).bytes, run.getRequests("allocate_arena").at(-1).bytes);
  assert.deepEqual(
    run
      .getRequests("time_samples")
      .filter(({ is_cold }) => !is_cold)
      .slice(-54)
      .map(({ clock }) => clock),
    ["event", "submit", "sync"].flatMap((clock) => Array(18).fill(clock)),
  );
  const { comparisons } = (await packAndReplay(run)).experiments[0];
  assert.deepEqual(
    comparisons.map(({ verdict }) => verdict),
    Array(3).fill("faster"),
  );
});
