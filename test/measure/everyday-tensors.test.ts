/** Tensors that are not plain real arrays, and outputs that the control determines. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import type { Tensor } from "../../src/format/schema/plan.ts";
import { packRuns } from "../../src/pack/pack.ts";
import { resolvePackagePath } from "../../src/support/installation.ts";
import { createExperimentProject, getErrorMessage, loadPlan } from "../experiment/project.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import { type CollectionOptions, collectSimulated } from "../support/simulated-harness/collection.ts";

const X = "x: { role: in, shape: [4, 8] }";
const formatExperiment = (tensors: string, rest = "", candidate = "source: peer.py, function: g") =>
  `tensors: { ${tensors} }\ncontrol: { source: peer.py, function: f }\ncandidates: { b: { ${candidate} } }
protocol: { blocks: 6, samples: 4, cache: warm }\n${rest}`;
const collectTensors = (tensors: string, options: CollectionOptions) =>
  collectSimulated(join(createExperimentProject(formatExperiment(tensors)), "experiment.yaml"), options);
const formatTensor = ({ name, dtype, shape, strides, view }: Tensor) =>
  `${name} ${dtype} [${shape}]${strides ? ` by [${strides}]` : ""}${view ? ` as ${view.dtype} [${view.shape}]` : ""}`;

async function assertVerifies(path: string): Promise<void> {
  const { result } = await packRuns([path], { out: join(createTemporaryDirectory(), "packet") });
  assert.deepEqual(result.findings, []);
}

test("each kind of tensor is stored as a real one, and only outputs with elements are compared", async () => {
  const { path, plan, results, validation } = await collectSimulated(
    resolvePackagePath("fixtures/everyday/declared.yaml"),
  );
  const tensors = new Map(plan.cases[0]!.tensors.map((tensor) => [tensor.name, formatTensor(tensor)]));
  assert.deepEqual(
    ["mask", "bias", "scale", "prefix", "keys", "signal", "phase"].map((name) => tensors.get(name)),
    [
      "mask bool [96,200]",
      "bias fp32 [1,200] by [1,1] as fp32 [96,200]",
      "scale fp32 [1] as fp32 []",
      "prefix fp32 [1] as fp32 [0,200]",
      "keys uint64 [96]",
      "signal fp32 [96,200,2] as complex64 [96,200]",
      "phase fp64 [1,2] as complex128 []",
    ],
  );
  assert.deepEqual(new Set(results[0]!.arms.map(({ status }) => status)), new Set(["measured"]));
  const compared = Object.keys(validation[0]!.arms[0]!.checks[0]!.outputs);
  assert.deepEqual(compared, ["y", "is_positive", "peak", "hashes", "rotated", "doubled_phase"]);
  await assertVerifies(path);
});

test("omitted outputs are frozen with the control's shapes, and a size that varies gets a bound", async () => {
  const { path, plan } = await collectTensors(X, {
    describeOutputs: (_, callIndex) => [
      { name: "result_0", dtype: "complex64", shape: [8] },
      { name: "result_1", dtype: "int64", shape: [10 * callIndex, 2] },
      { name: "result_2", dtype: "fp32", shape: [] },
    ],
  });
  assert.deepEqual(plan.cases[0]!.tensors.slice(1).map(formatTensor), [
    "result_0 fp32 [8,2] as complex64 [8]",
    "result_1.shape int64 [2]",
    "result_1 int64 [256] as int64 [128,2]",
    "result_2 fp32 [1] as fp32 []",
  ]);
  await assertVerifies(path);
});

test("a named output keeps its tolerance", async () => {
  const { plan } = await collectTensors(`${X}, y: { role: out, tolerance: { rtol: 0.03 } }`, {
    describeOutputs: () => [{ name: "y", dtype: "bf16", shape: [4, 8] }],
  });
  const { dtype, shape, tolerance } = plan.cases[0]!.tensors[1]!;
  assert.deepEqual([dtype, shape, tolerance!.rtol], ["bf16", [4, 8], 0.03]);
});

const INFERENCE_ERRORS: Record<string, [tensors: string, CollectionOptions, RegExp]> = {
  "returns nothing": [X, {}, /it returned no new tensor/],
  crashes: [X, { getDefect: () => ({ kind: "crash" }) }, /cannot be inferred from the control: an illegal memory/],
  "returns another dtype": [
    `${X}, y: { role: out, dtype: fp16 }`,
    { describeOutputs: () => [{ name: "y", dtype: "fp32", shape: [4] }] },
    /it returned fp32 for y, which is declared as fp16/,
  ],
  "changes its result's structure": [
    X,
    { describeOutputs: (_, callIndex) => [{ name: "result", dtype: "fp32", shape: callIndex ? [4] : [] }] },
    /result \(fp32, 0 dimensions\) on one input set, and result \(fp32, 1 dimensions\) on another/,
  ],
};
for (const [problem, [tensors, options, expected]] of Object.entries(INFERENCE_ERRORS))
  test(`no plan is frozen if the control ${problem}`, () => assert.rejects(collectTensors(tensors, options), expected));

test("declarations that cannot work are rejected when the file is loaded", () => {
  const invalidFiles: [string, RegExp][] = [
    [formatExperiment(`${X}, y: { role: out, shape: [4], strides: [0] }`), /role in for a stride of 0/],
    [formatExperiment(`${X}, y: { role: out, shape: [0] }`), /every output is empty/],
    [formatExperiment(`${X}, y: { role: inout, max_shape: [4] }`), /max_shape needs/],
    [formatExperiment(`${X}, y: { role: out, strides: [] }`), /whose shape is inferred has no such setting/],
    [formatExperiment(`${X}, y: { role: out, max_shape: [4] }`, "", "source: b.cu"), /Only Python arms can return/],
    [formatExperiment(X, "", "source: b.cu"), /no tensor is out or inout\. Only Python arms/],
    [
      formatExperiment(`${X}, y: { role: out, max_shape: [4] }`, "oracle: { source: own.ts, function: f }"),
      /Add framework/,
    ],
    [formatExperiment(X, "oracle: copy"), /copy needs declared outputs/],
    [formatExperiment(`${X}, y: { role: out, dtype: complex64, shape: [4, 4] }`, "oracle: softmax"), /not support y/],
  ];
  for (const [yaml, expected] of invalidFiles)
    assert.match(
      getErrorMessage(() => loadPlan(yaml)),
      expected,
    );
});
