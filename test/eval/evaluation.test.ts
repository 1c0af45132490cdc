import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { test } from "node:test";
import { type BatchOptions, evaluateBatch } from "../../src/eval/batch.ts";
import { createJobs, findProblems, type Job } from "../../src/eval/discovery.ts";
import { Evaluator } from "../../src/eval/evaluator.ts";
import { serveJobs } from "../../src/eval/job-stream.ts";
import type { Evaluation } from "../../src/eval/result.ts";
import { DEFAULT_SETTINGS } from "../../src/eval/staging.ts";
import { formatEvaluation } from "../../src/eval/summary.ts";
import { createTemporaryDirectory, runAba } from "../support/cli.ts";
import type { Defect } from "../support/simulated-harness/index.ts";
import { createSimulatedBackend, FIXTURES, type Model } from "./backend.ts";

const GATE = join(FIXTURES, "gallery/problems/gate.py");

const createJob = (...names: string[]): Job => ({
  problem: findProblems(GATE)[0]!,
  solutions: names.map((name) => ({ name, source: `# ${name}\n` })),
});

async function evaluateSimulated(jobs: Job[], model: Model = {}, options: Partial<BatchOptions> = {}) {
  const { backend, workers } = createSimulatedBackend(model);
  const { outputDirectory = createTemporaryDirectory() } = options;
  const openEvaluator = async () => new Evaluator(backend, outputDirectory);
  const defaults = { outputDirectory, settings: DEFAULT_SETTINGS, openEvaluator, onResult() {} };
  const summary = await evaluateBatch(jobs, { ...defaults, ...options });
  const outcomes = Object.fromEntries(
    summary.results.map(({ solution, cause, verdict }) => [solution, cause ?? verdict]),
  );
  const readOutput = (path: string) => readFileSync(join(outputDirectory, path), "utf8");
  return { summary, outcomes, workers, outputDirectory, readOutput };
}

const DEFECTS: Record<string, Defect> = {
  wrong: { kind: "wrong" },
  crash: { kind: "crash" },
  hang: { kind: "hang" },
  side_stream: { kind: "side-stream" },
  skips_calls: { kind: "first-call-only" },
  writes_input: { kind: "writes-input" },
};
const getSolutionName = (id: string): string => id.replace(/.*\/\d+-/, "");

test("each solution gets its own two results, in one packet that replays", async () => {
  const job = createJob(
    "fast",
    "syntax",
    "crash",
    "wrong",
    "hang",
    "side_stream",
    "skips_calls",
    "writes_input",
    "equal",
  );
  const { summary, outcomes, workers, readOutput } = await evaluateSimulated([job], {
    getCallNs: ({ id }) => (id.endsWith("fast") ? 50_000 : 100_000),
    getDefect: ({ id }) => DEFECTS[getSolutionName(id)],
    getBuildError: (arm) => (arm.endsWith("syntax") ? "SyntaxError: invalid syntax" : undefined),
    checkOutputs: (arm) => (/wrong|equal/.test(arm) ? { passed: false, message: "it differs" } : { passed: true }),
    inspection: { accepts_zeros: true },
  });
  assert.deepEqual(outcomes, {
    ...{ fast: "faster", syntax: "build", crash: "crash", wrong: "wrong-output", hang: "hang" },
    ...{ side_stream: "outside-graph", skips_calls: "skipped-call", writes_input: "input-changed", equal: "same" },
  });
  const accepted = summary.results.filter(({ benchmark_passed }) => benchmark_passed).map(({ solution }) => solution);
  assert.deepEqual(accepted, ["fast", "side_stream", "skips_calls", "writes_input"]);
  assert.deepEqual(summary.solved_faster, { count: 1, share: 1 });
  const [fast] = summary.results;
  assert.match(
    formatEvaluation(fast!),
    /benchmark: passed {2}aba: passed \(faster, (2\.0|1\.9)\d*×\)\n.*accepts all zeros/,
  );
  assert.equal(runAba(["replay", fast!.packet!]).status, 0);

  const samples = JSON.parse(readOutput("kernelbench/problems/eval_results.json")).gate;
  assert.ok(Math.abs(samples[0].runtime - 0.05) < 0.001);
  assert.deepEqual([samples[1].compiled, samples[5].correctness, samples[5].runtime], [false, true, -1]);

  // No solution's process is told a seed, holds another input set or expected values, or validates itself.
  const { protocol } = JSON.parse(readFileSync(join(fast!.packet!, "data/gate/plan.json"), "utf8"));
  assert.deepEqual(
    protocol.inputs.map(({ fixture }: { fixture: string }) => fixture),
    ["normal", "normal", "signs", "large_scale", "row_scales"],
  );
  const received = JSON.stringify(workers.flatMap(({ arm, messages }) => (arm ? messages : [])));
  assert.match(received, /export_outputs/);
  assert.doesNotMatch(
    received,
    /"seed"|_expected|_reference"|validate_outputs|reset_tensors|derive_input|"input_set":[1-9]/,
  );
  assert.ok(workers.every(({ isKilled }) => isKilled));
  assert.ok(workers.some(({ arm, messages }) => !arm && messages.some(({ command }) => command === "clear_arena")));
});

test("forged times and invalid responses cost that solution alone", async () => {
  const scaleSample = (sample: object) =>
    Object.fromEntries(Object.entries(sample).map(([key, value]) => [key, /span|host/.test(key) ? value >> 1 : value]));
  const { outcomes, summary } = await evaluateSimulated([createJob("forger", "garbage", "honest")], {
    getCallNs: () => 100_000,
    forgeResponse(arm, response) {
      if (arm.endsWith("garbage")) return { error: "protocol", message: "a forged error" };
      const { samples } = response as { samples?: object[] };
      return arm.endsWith("forger") && samples ? { ...response, samples: samples.map(scaleSample) } : response;
    },
  });
  assert.deepEqual(outcomes, { forger: "timing-mismatch", garbage: "crash", honest: "same" });
  assert.match(summary.results[0]!.reason!, /took .* ms by the evaluator's clock, and its process reported/);
});

test("a solution that another one starved of memory is measured again alone", async () => {
  let hasFailedOnce = false;
  const { outcomes } = await evaluateSimulated([createJob("greedy", "starved")], {
    getDefect({ id }) {
      if (id.endsWith("greedy")) return { kind: "memory" };
      if (!id.endsWith("starved") || hasFailedOnce) return false;
      hasFailedOnce = true;
      return { kind: "memory" };
    },
  });
  assert.deepEqual(outcomes, { greedy: "memory", starved: "same" });
});

test("a solution that cannot be captured is called directly, and restarts only its own process", async () => {
  const job = createJob("extension");
  job.solutions[0]!.source = "# kernel<<<1, 1>>>()\n";
  const { summary, workers } = await evaluateSimulated([job], {
    getDefect: ({ id }) => id.endsWith("extension") && { kind: "uncapturable" },
  });
  const [{ verdict, cases, packet_error }] = summary.results as [Evaluation];
  assert.deepEqual([verdict, cases[0]!.times!.method, packet_error], ["same", "direct-event", null]);
  const openings = workers.flatMap(({ messages }) => messages.filter(({ command }) => command === "open_device"));
  assert.deepEqual(
    openings.map(({ blocking_stream }) => blocking_stream),
    [undefined, true, true],
  );
});

test("a reference that is all zeros, or fails, makes the problem unavailable", async () => {
  const zeros = await evaluateSimulated([createJob("a")], { inspection: { is_all_zeros: true } });
  assert.deepEqual([zeros.outcomes.a, zeros.summary.unavailable], ["zero-reference", ["gate"]]);
  const failed = await evaluateSimulated([createJob("a")], {
    getDefect: ({ id }) => /baseline/.test(id) && { kind: "nan" },
  });
  assert.match(failed.summary.results[0]!.reason!, /^the reference failed \(/);
});

test("shards use every GPU, and a later run joins them with none, into each benchmark's own files", async () => {
  const directories = ["gpu-mode", "sol-execbench"].map((name) => join(FIXTURES, name));
  const jobs = [createJob("a"), ...createJobs(directories.flatMap(findProblems), directories).jobs];
  const first = await evaluateSimulated(jobs, { devices: ["3", "5"] }, { shard: { index: 1, count: 2 } });
  assert.deepEqual(
    new Set(first.workers.map(({ variables }) => variables.CUDA_VISIBLE_DEVICES)),
    new Set(["", "3", "5"]),
  );
  const { outputDirectory } = first;
  assert.ok(!existsSync(join(outputDirectory, "summary.json")));
  await evaluateSimulated(jobs, {}, { outputDirectory, shard: { index: 2, count: 2 } });
  const openEvaluator = () => assert.fail("every result is there");
  const { summary, readOutput } = await evaluateSimulated(jobs, {}, { outputDirectory, openEvaluator });
  assert.deepEqual(summary.solved, { count: 3, share: 1 });
  assert.deepEqual(
    summary.results.map(({ packet_error }) => packet_error),
    [null, null, null],
  );

  const [logName] = readdirSync(join(outputDirectory, "gpu-mode/row_scale"));
  assert.match(
    readOutput(`gpu-mode/row_scale/${logName}`),
    /^test-count: 1\ntest.0.spec: rows: 3; columns: 40; seed: 1\ntest.0.status: pass\n.*benchmark.0.mean: 200\d.*\ncheck: pass\n$/s,
  );
  const traces = readOutput("sol-execbench/traces.jsonl")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  assert.deepEqual(
    traces.map(({ workload, evaluation }) => [
      workload.uuid,
      evaluation.status,
      evaluation.performance.latency_ms.toFixed(3),
    ]),
    [
      ["rows-4", "PASSED", "0.002"],
      ["rows-256", "PASSED", "0.002"],
    ],
  );
});

test("a stream of jobs gets results, and errors with a code", async () => {
  const evaluator = new Evaluator(createSimulatedBackend().backend, createTemporaryDirectory());
  const jobs = [
    {
      id: "ok",
      problem: { source: readFileSync(GATE, "utf8") },
      solutions: [{ source: "# a\n" }],
      baseline: "compiled",
    },
    { id: "setting", problem: GATE, solutions: [], precision: "fp4" },
    { id: "problem", problem: { source: "print(1)\n" }, solutions: [] },
    { id: "solution", problem: GATE, solutions: ["absent.py"] },
  ];
  const lines: string[] = [];
  const input = Readable.from([...jobs.map((job) => `${JSON.stringify(job)}\n`), "{\n"]);
  await serveJobs(evaluator, DEFAULT_SETTINGS, input, (line) => lines.push(line));
  const responses = lines.map((line) => JSON.parse(line));
  assert.deepEqual(
    Object.fromEntries(responses.map(({ id, error, results }) => [id, error?.code ?? results[0].verdict])),
    {
      ...{ ok: "same", setting: "invalid-job", problem: "invalid-problem", solution: "invalid-solution" },
      null: "invalid-job",
    },
  );
});
