import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { sha256 } from "../../src/format/digest.ts";
import { ARMS, CASES, createExperimentProject, loadFrom, loadPlan, SIMPLE, TENSORS } from "./project.ts";

test("seven lines are a complete experiment, validated by agreement with the control", () => {
  const plan = loadPlan(SIMPLE);
  assert.equal(plan.name, "my-project");
  assert.deepEqual(plan.oracle, { kind: "control" });
  assert.deepEqual(plan.protocol.inputs, [
    { fixture: "normal", seed: 41 },
    { fixture: "normal", seed: 23 },
    { fixture: "row_scales", seed: 23 },
    { fixture: "large_scale", seed: 23 },
  ]);
  assert.deepEqual(plan.cases, [
    {
      name: "n=1000",
      params: { n: 1000 },
      tensors: [
        { name: "x", role: "in", dtype: "fp32", shape: [1000], fill: { kind: "fixture" } },
        { name: "y", role: "out", dtype: "fp32", shape: [1000] },
      ],
      timings: ["warm", "cold"].map((cache) => ({ method: "graph-event", cache })),
      arms: [
        { arm: "control", subject: "control" },
        { arm: "mine", subject: "mine" },
      ],
    },
  ]);
});

test("lists in a case make a matrix, over defaults and derived parameters", () => {
  const { cases } = loadPlan(`${TENSORS}${ARMS}
params: { n: $(rows * cols), cols: 8 }
cases:
  - { rows: [1, 2], cols: [3, 1 << 4] }
  - { name: tall-$rows, rows: "5", timed: false }`);
  assert.deepEqual(
    cases.map(({ name, params, timings }) => [name, params.n, timings.length]),
    [
      ["rows=1_cols=3", 3, 2],
      ["rows=1_cols=16", 16, 2],
      ["rows=2_cols=3", 6, 2],
      ["rows=2_cols=16", 32, 2],
      ["tall-5", 40, 0],
    ],
  );
});

test("a case overrides only the part of the protocol's timing that it names", () => {
  const { cases } = loadPlan(`${TENSORS}${ARMS}
protocol: { methods: [graph-event, single-call], calls: 32, replays: 10 * n }
cases:
  - { n: 1, cache: [warm, cold] }
  - { n: 2, timings: [{ method: direct-sync, cache: cold }], calls: 4 }`);
  assert.deepEqual(
    cases.map(({ timings, calls, replays }) => [
      timings.map((item) => `${item.method} ${item.cache}`).join(),
      calls,
      replays,
    ]),
    [
      ["graph-event warm,single-call warm,graph-event cold,single-call cold", 32, 10],
      ["direct-sync cold", 4, 20],
    ],
  );
});

test("`fixtures: all` follows the default sets and leaves out masked, which has to be named", () => {
  const listFixtures = (setting: string) =>
    loadPlan(`${SIMPLE}protocol: { fixtures: ${setting} }`).protocol.inputs.map(({ fixture }) => fixture);
  assert.deepEqual(listFixtures("all").slice(3, 6), ["large_scale", "random", "zero"]);
  assert.equal(listFixtures("all").length, 12);
  assert.deepEqual(listFixtures("[all, zero, masked]"), [...listFixtures("all"), "masked"]);
});

test("tensors take dtype, strides, fills and tolerances from the case", () => {
  const yaml = `${ARMS}
cases: { n: 4, type: [bf16, int32] }
tensors:
  x: { role: in, dtype: $type, shape: [2, n], strides: [n + 1, 1] }
  index: { role: in, dtype: int64, shape: [n], fill: { range: [0, n - 1] } }
  mask: { role: in, dtype: uint8, shape: [n], fill: { generator: own.ts, function: mask }, if: type == 'bf16' }
  seen: { role: state, shape: [n], fill: { npy: data/seen$n.npy } }
  y: { role: inout, dtype: type, shape: [n], tolerance: { row_sum: n / 8 } }`;
  const { plan, files } = loadFrom(createExperimentProject(yaml, { "data/seen4.npy": "abc" }));
  const [bf16Case, int32Case] = plan.cases.map(({ tensors }) =>
    Object.fromEntries(tensors.map((item) => [item.name, item])),
  );
  assert.deepEqual([bf16Case!.x!.dtype, bf16Case!.x!.strides], ["bf16", [5, 1]]);
  assert.deepEqual(bf16Case!.index!.fill, { kind: "fixture", range: [0, 3] });
  assert.deepEqual(bf16Case!.mask!.fill, { kind: "generator", source: "own.ts", function: "mask" });
  assert.deepEqual(bf16Case!.seen!.fill, {
    kind: "npy",
    file: { name: "data/seen4.npy", bytes: 3, sha256: sha256("abc") },
  });
  assert.deepEqual(bf16Case!.y!.tolerance, { atol: 1e-5, rtol: 1.6e-2, row_sum: 0.5 });
  assert.deepEqual(int32Case!.y!.tolerance, { atol: 0, rtol: 0, row_sum: 0.5 });
  assert.equal(int32Case!.mask, undefined);
  assert.deepEqual(files, ["experiment.yaml", "own.ts"]);
});

test("a built-in oracle binds by `bind`, by name, then in order", () => {
  const yaml = (oracle: string) => `${ARMS}${CASES}oracle: ${oracle}
tensors:
  gain: { role: in, shape: [n] }
  x: { role: in, shape: [n] }
  out: { role: out, shape: [n] }`;
  assert.deepEqual(loadPlan(yaml("{ builtin: rmsnorm, options: { epsilon: 1e-6 } }")).oracle, {
    kind: "builtin",
    name: "rmsnorm",
    bind: { x: "x", w: "gain", y: "out" },
    options: { epsilon: 1e-6 },
  });
  assert.deepEqual(loadPlan(yaml("{ builtin: add, bind: { a: x } }")).oracle, {
    kind: "builtin",
    name: "add",
    bind: { a: "x", b: "gain", c: "out" },
    options: {},
  });
});

test("a case names its oracle only where it is not the plan's", () => {
  const { oracle, cases } = loadPlan(`${TENSORS}${ARMS}oracle: $op\ncases: { n: 4, op: [copy, softmax] }`);
  const names = [oracle, ...cases.map((benchmarkCase) => benchmarkCase.oracle)].map(
    (item) => item?.kind === "builtin" && item.name,
  );
  assert.deepEqual(names, ["copy", false, "softmax"]);
});

test("the user's predicate is an oracle, and its file a source", () => {
  const { plan, files } = loadFrom(
    createExperimentProject(`${SIMPLE}oracle: { source: peer.py, predicate: is_top_k }`),
  );
  assert.deepEqual(plan.oracle, { kind: "predicate", source: "peer.py", function: "is_top_k" });
  assert.deepEqual(files, ["experiment.yaml", "peer.py"]);
});

test("a file extends others, whose paths stay relative to them and whose name is not inherited", () => {
  const root = createExperimentProject("", {
    "shared/base.yaml": `name: base\n${TENSORS}${CASES}protocol: { blocks: 8, samples: 5 }\ncontrol: { source: ../a.cu }`,
    "study/mine.yaml": "extends: ../shared/base.yaml\nprotocol: { blocks: 20 }\ncandidates: { c: { source: c.cu } }",
    "study/c.cu": "",
  });
  const { plan, files } = loadFrom(root, {}, "study/mine.yaml");
  assert.deepEqual([plan.name, plan.file], ["mine", "study/mine.yaml"]);
  assert.deepEqual([plan.protocol.blocks, plan.protocol.samples], [20, 5]);
  assert.deepEqual([plan.subjects.control!.path, plan.subjects.c!.path], ["a.cu", "study/c.cu"]);
  assert.deepEqual(files, ["shared/base.yaml", "study/mine.yaml"]);
});

test("hypotheses, accepted losses and expectations reach the plan", () => {
  const plan = loadPlan(`${SIMPLE}
protocol: { cache: [warm, cold] }
hypotheses: [{ statement: Fusing pays., case: n=1000, candidates: mine, speedup: 1.25, cache: cold }]
accepted: [{ case: n=1000, candidate: mine, reason: More exact. }]
expect: { differing_files: [./a.cu, b.cu], same_binary: [[control, mine]] }`);
  assert.deepEqual(plan.hypotheses, [
    {
      statement: "Fusing pays.",
      case: "n=1000",
      candidates: ["mine"],
      speedup: 1.25,
      method: "graph-event",
      cache: "cold",
    },
  ]);
  assert.deepEqual(plan.accepted, [{ case: "n=1000", candidate: "mine", reason: "More exact." }]);
  assert.deepEqual(plan.expect, { differing_files: ["a.cu", "b.cu"], same_binary: [["control", "mine"]] });
});

test("a file gives the same plan however an editor saved it", () => {
  const text = `${SIMPLE}notes: |\n  Größer,\n  not slower.\n`;
  const root = createExperimentProject(text);
  const { plan } = loadFrom(root);
  const crlf = text.replaceAll("\n", "\r\n");
  for (const saved of [
    `\uFEFF${crlf}`,
    text.replaceAll("\n", "\r"),
    text.replaceAll(" ", "\u00a0"),
    Buffer.from(`\uFEFF${crlf}`, "utf16le"),
  ]) {
    writeFileSync(join(root, "experiment.yaml"), saved);
    assert.deepEqual(loadFrom(root).plan, plan);
  }
});

test("`extends` merges inside a tensor and its tolerance, unless the role changes", () => {
  const base = `${ARMS}${CASES}tensors:
  x: { role: in, dtype: fp16, shape: [n], fill: { scale: 2 } }
  z: { role: in, dtype: fp16, shape: [n], fill: { scale: 2 } }
  y: { role: out, dtype: fp16, shape: [n], tolerance: { atol: 1, rtol: 0.5 } }`;
  const yaml = `extends: base.yaml
tensors: { x: { shape: [2, n], fill: { fixture: zero } }, z: { role: scratch, shape: [1] }, y: { tolerance: { atol: 3 } } }`;
  assert.deepEqual(loadPlan(yaml, { "base.yaml": base }).cases[0]!.tensors, [
    { name: "x", role: "in", dtype: "fp16", shape: [2, 1000], fill: { kind: "fixture", fixture: "zero" } },
    { name: "z", role: "scratch", dtype: "fp32", shape: [1] },
    { name: "y", role: "out", dtype: "fp16", shape: [1000], tolerance: { atol: 3, rtol: 0.5 } },
  ]);
});
