import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { readAccuracy } from "../../src/analysis/results/accuracy.ts";
import { packRuns } from "../../src/pack/pack.ts";
import { createProject } from "../build/project.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import { type CollectionOptions, collectSimulated } from "../support/simulated-harness/collection.ts";
import type { Defect } from "../support/simulated-harness/index.ts";

const CUDA_ARMS = "common: { source: a.cu }\ncontrol: { name: old }\ncandidates: { new: { options: { id: 1 } } }";
const PYTHON_ARMS =
  "common: { source: a.py }\ncontrol: { name: old, function: f }\ncandidates: { new: { function: g } }";

interface Options extends CollectionOptions {
  arms?: string;
  x?: string;
  y?: string;
  oracle?: string;
  /** By arm. */
  defects?: Record<string, Defect>;
}

function collectCopy({ arms = CUDA_ARMS, x = "", y = "", oracle = "copy", defects = {}, ...options }: Options) {
  const yaml = `tensors:
  x: { role: in, shape: [4, n], ${x} }
  y: { role: out, shape: [4, n], ${y} }
oracle: ${oracle}
cases: { n: 60 }
${arms}
protocol: { blocks: 2, samples: 2, cache: warm, seed: 1, warmup_ms: 0 }`;
  const root = createProject({ "e.yaml": yaml, "a.cu": "", "a.py": "" });
  return collectSimulated(join(root, "e.yaml"), { getDefect: ({ id }) => defects[id.split("/")[1]!], ...options });
}

type Run = Awaited<ReturnType<typeof collectCopy>>;
const createInexact = (relativeError: number, sets?: number[]): Defect => ({ kind: "inexact", relativeError, sets });
const getOutcomes = ({ results }: Run) => results[0]!.arms.map(({ cause, status }) => cause ?? status);
const getDerivation = ({ validation }: Run, set = 0) => validation![0]!.input_sets[set]!.derivations!.y!;
const getAccuracy = ({ plan, validation }: Run) =>
  readAccuracy(plan.cases[0]!, plan.oracle, validation![0]!, validation![0]!.arms[1]!)!;

async function assertVerifies({ path }: Run): Promise<void> {
  const { result } = await packRuns([path], { out: join(createTemporaryDirectory(), "packet") });
  assert.deepEqual(result.findings, []);
}

test("a candidate may have about three times the control's error, and a failure gives both", async () => {
  const run = await collectCopy({ defects: { old: createInexact(1e-3), new: createInexact(2.9e-3) } });
  assert.deepEqual(getOutcomes(run), ["measured", "measured"]);
  const { control_error, tolerance } = getDerivation(run);
  assert.equal(tolerance.rtol, 3.1 * Number(control_error));
  assert.ok(getAccuracy(run).is_derived && Math.abs(getAccuracy(run).share - 2.9 / 3.1) < 0.01);
  await assertVerifies(run);

  const { results } = await collectCopy({ defects: { old: createInexact(1e-3), new: createInexact(4e-3) } });
  assert.match(
    results[0]!.arms[1]!.reason!,
    /beyond the derived tolerance of 2\.\de-3: y\[\d, \d+\] is .*, a relative error of [\d.]+e-3 \(the control's is [\d.]+e-4\)$/,
  );
});

test("a control that is far from an oracle fails", async () => {
  const run = await collectCopy({ defects: { old: createInexact(0.02) } });
  assert.deepEqual(getOutcomes(run), ["wrong-output", "no-control"]);
  assert.match(run.results[0]!.arms[0]!.reason!, /only from a control whose error is at most 0\.005$/);
});

test("an error on the second input set is not blamed on a cache", async () => {
  const run = await collectCopy({ defects: { new: createInexact(1e-3, [1]) } });
  assert.deepEqual(getOutcomes(run), ["measured", "wrong-output"]);
  assert.doesNotMatch(run.results[0]!.arms[1]!.reason!, /cache/);
});

test("a stress set is skipped only where the control is invalid on it", async () => {
  const overflow = createInexact(Number.POSITIVE_INFINITY, [3]);
  const run = await collectCopy({ defects: { old: overflow, new: overflow } });
  assert.deepEqual(getOutcomes(run), ["measured", "measured"]);
  assert.deepEqual(
    run.validation![0]!.input_sets.map(({ skipped }) => skipped),
    [undefined, undefined, undefined, "the control's y has 240 elements that are not finite"],
  );
  await assertVerifies(run);
  assert.deepEqual(getOutcomes(await collectCopy({ defects: { new: overflow } })), ["measured", "wrong-output"]);
});

test("one element in a hundred may have any finite error on a stress set", async () => {
  const collectOutliers = (elementCount: number, relativeError: number, set = 3) =>
    collectCopy({ defects: { new: { kind: "inexact", relativeError, elementCount, sets: [set] } } });
  const run = await collectOutliers(2, 5);
  assert.deepEqual(getOutcomes(run), ["measured", "measured"]);
  assert.equal(getAccuracy(run).share, 0);
  await assertVerifies(run);
  for (const failing of [collectOutliers(3, 5), collectOutliers(1, Number.POSITIVE_INFINITY), collectOutliers(1, 5, 0)])
    assert.deepEqual(getOutcomes(await failing), ["measured", "wrong-output"]);
});

test("an explicit atol scales on a stress set, and is a multiple of the derived tolerance", async () => {
  const run = await collectCopy({ y: "tolerance: { atol: 1e-2, rtol: 0 }", defects: { new: createInexact(1e-3) } });
  assert.deepEqual(getOutcomes(run), ["measured", "measured"]);
  assert.equal(
    getAccuracy(run).multiple?.toPrecision(9),
    (1e-2 / (2e-4 * getDerivation(run).typical_scale)).toPrecision(9),
  );
  await assertVerifies(run);
});

test("a tolerance that would accept zeros fails, unless zeros are expected", async () => {
  const y = "tolerance: { atol: 10 }";
  assert.match((await collectCopy({ y })).results[0]!.arms[0]!.reason!, /would pass all zeros for y/);
  assert.deepEqual(getOutcomes(await collectCopy({ y, x: "fill: { fixture: zero }" })), ["measured", "measured"]);
});

test("a quantised output may be one step off in a small share of its elements", async () => {
  const collectQuantised = (relativeError: number) =>
    collectCopy({ y: "dtype: fp8e4m3", x: "domain: [-8, 8]", defects: { new: createInexact(relativeError) } });
  const run = await collectQuantised(1e-3);
  assert.deepEqual(getOutcomes(run), ["measured", "measured"]);
  await assertVerifies(run);
  assert.match(
    (await collectQuantised(0.02)).results[0]!.arms[1]!.reason!,
    /one quantisation step off, and at most 12/,
  );
});

test("a Python control is its own reference in FP64, or else the floor alone applies", async () => {
  const options = { arms: PYTHON_ARMS, oracle: "control", defects: { old: createInexact(1e-2) } };
  const promoted = await collectCopy(options);
  assert.deepEqual([getOutcomes(promoted), getDerivation(promoted).reference], [["measured", "measured"], "fp64"]);
  await assertVerifies(promoted);
  const unpromoted = await collectCopy({ ...options, isPromotable: false });
  assert.deepEqual(getOutcomes(unpromoted), ["measured", "wrong-output"]);
  assert.match(unpromoted.results[0]!.arms[1]!.reason!, /derived tolerance of 1e-4/);
});

test("a control whose outputs change between calls is pointed to predicates", async () => {
  let callCount = 0;
  const run = await collectCopy({ oracle: "control", getDefect: () => createInexact(++callCount) });
  assert.match(run.results[0]!.arms[0]!.reason!, /random by design, validate them with a predicate/);
});

test("a PyTorch reference reaches another process without a file, and is computed again after a crash", async () => {
  const run = await collectCopy({
    oracle: "{ source: a.py, function: f, framework: torch }",
    arms: CUDA_ARMS.replace("{ new:", "{ crashing: { options: { id: 2 } }, new:").replace(
      "id: 1 }",
      "id: 1 }, host: other",
    ),
    interceptRequest: ({ request }) =>
      request.command === "validate_each_call" && request.binding.endsWith("crashing")
        ? { error: "crash", message: "an illegal memory access was encountered" }
        : undefined,
  });
  assert.deepEqual(getOutcomes(run), ["measured", "crash", "measured"]);
  assert.equal(run.getRequests("run_reference").length, 2);
  assert.equal(run.getRequests("import_expected").length, 1);
  for (const command of ["upload_input", "upload_expected", "download_output"] as const)
    assert.deepEqual(run.getRequests(command), []);
  await assertVerifies(run);
});

test("a shipped predicate binds its tensors by role, and runs on the GPU", async () => {
  const oracle = "{ predicate: topk, options: { sorted: 0 } }";
  const run = await collectCopy({ oracle, y: "dtype: int64", defects: { new: { kind: "wrong" } } });
  assert.deepEqual(run.getRequests("run_predicate")[0]!.params, { keys: "x", indices: "y", sorted: 0 });
  assert.deepEqual(getOutcomes(run), ["measured", "wrong-output"]);
  assert.deepEqual(run.getRequests("download_output"), []);
  await assertVerifies(run);
  await assert.rejects(collectCopy({ oracle }), /topk needs one tensor for "indices"/);
});
