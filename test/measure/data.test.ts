import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { loadExperiment } from "../../src/experiment/load.ts";
import { CaseData } from "../../src/measure/inputs/case-data.ts";
import { assertTensorLimits } from "../../src/measure/limits.ts";
import { generateFixtureValues } from "../../src/numerics/fixtures.ts";
import { createTemporaryDirectory } from "../support/cli.ts";

/** The first input set of an experiment with these tensors, and a reader of its upload files. */
async function prepareCase(yaml, files = {}) {
  const root = createTemporaryDirectory();
  const experiment = `${yaml}\ncases: { n: 1 }\ncontrol: { source: a.cu }\ncandidates: { b: { source: a.cu } }\n`;
  for (const [name, content] of Object.entries({ ...files, "a.cu": "", "e.yaml": experiment })) {
    writeFileSync(join(root, name), content);
  }
  const { plan } = loadExperiment(join(root, "e.yaml"), { root });
  const data = new CaseData({ root, directory: root }, plan.cases[0], plan.oracle, plan.protocol.inputs);
  await data.generateInputs(0);
  await data.writeInputFiles(0);
  await data.expected.addUploads(0);
  const readUpload = (name, Type) => {
    const upload = data.uploads.find(({ tensor }) => tensor === name);
    // The device generates a fixture's values, and only an oracle on the host reads this file.
    const path = upload.path ?? data.getFilePath("input", 0, { name });
    return new Type(new Uint8Array(readFileSync(path)).buffer);
  };
  return { data, readUpload };
}

function encodeNpy(descr, shape, values, order = "False") {
  const header = `{'descr': '${descr}', 'fortran_order': ${order}, 'shape': (${shape},), }\n`;
  return Buffer.concat([
    Buffer.from(`\x93NUMPY\x01\x00${String.fromCharCode(header.length)}\x00${header}`, "latin1"),
    Buffer.from(values.buffer),
  ]);
}
const createCopyYaml = (x) =>
  `oracle: copy\ntensors:\n  x: { role: in, shape: [2, 3], ${x} }\n  y: { role: out, shape: [2, 3] }`;

test("a tensor that several threads write equals one computed whole", async () => {
  const tensors = "tensors:\n  x: { role: in, shape: [301, 4099] }\n  y: { role: out, shape: [301, 4099] }";
  const { data, readUpload } = await prepareCase(`oracle: softmax\n${tensors}`);
  const { benchmarkCase, sets, inputs } = data;
  const read = (tensor, start, count) =>
    generateFixtureValues(benchmarkCase, tensor, sets[0], start, count).map(Math.fround);
  assert.deepEqual(Float64Array.from(readUpload("x", Float32Array)), read(inputs[0], 0, 301 * 4099));
});

test("a strided input has its strided layout on the device", async () => {
  const generator =
    "export const count = ({ count }: { count: number }) => Array.from({ length: count }, (_, i) => i + 1);";
  const { readUpload } = await prepareCase(
    createCopyYaml("strides: [1, 3], fill: { generator: g.ts, function: count }"),
    {
      "g.ts": generator,
    },
  );
  assert.deepEqual([...readUpload("x", Float32Array)], [1, 4, 0, 2, 5, 0, 3, 6]);
});

test("a .npy file is converted to the tensor's dtype", async () => {
  const files = { "x.npy": encodeNpy("<f8", "2, 3", Float64Array.of(1, 2, 3, 4, 5, 0.1)) };
  const { readUpload } = await prepareCase(createCopyYaml("fill: { npy: x.npy }"), files);
  assert.deepEqual(readUpload("x", Float32Array), Float32Array.of(1, 2, 3, 4, 5, 0.1));
});

test("a .npy file is timed, and the device derives the other sets from it unless `vary` is false", async () => {
  const files = { "x.npy": encodeNpy("<f4", "2, 3", Float32Array.of(1, 2, 3, 4, 5, 0)) };
  const readSecondSet = async (fill) => {
    const { data } = await prepareCase(createCopyYaml(`fill: { ${fill} }`), files);
    await data.generateInputs(1);
    assert.equal(data.uploads.at(-1).command, "derive_input");
    return [...(await data.readInputArrays(1)).x.values];
  };
  assert.deepEqual(await readSecondSet("npy: x.npy, vary: false"), [1, 2, 3, 4, 5, 0]);
  assert.deepEqual((await readSecondSet("npy: x.npy")).map(Number.isInteger), [
    false,
    false,
    false,
    false,
    false,
    true,
  ]);
});

for (const [description, content, message] of [
  ["another shape", encodeNpy("<f4", "3, 2", new Float32Array(6)), /its shape is \[3,2\], and x is \[2,3\]/],
  ["Fortran order", encodeNpy("<f4", "2, 3", new Float32Array(6), "True"), /Fortran order/],
  ["big-endian numbers", encodeNpy(">f4", "2, 3", new Float32Array(6)), /not little-endian/],
  ["too few bytes", encodeNpy("<f4", "2, 3", new Float32Array(5)), /expected 24 bytes of data, got 20/],
  ["text", "1,2,3\n4,5,6\n7,8,9", /not a \.npy file/],
]) {
  test(`a .npy file with ${description} is rejected with the cause`, () =>
    assert.rejects(prepareCase(createCopyYaml("fill: { npy: x.npy }"), { "x.npy": content }), message));
}

const ORACLE =
  "oracle: { source: o.ts, function: f }\ntensors:\n  x: { role: in, shape: [4] }\n  y: { role: out, shape: [4] }";

test("a user's oracle gets the inputs as the device holds them", async () => {
  const { readUpload } = await prepareCase(ORACLE, {
    "o.ts": "export const f = ({ x }, { n }) => ({ y: x.map((v) => v + n) });",
  });
  assert.deepEqual(
    [...readUpload("y", Float64Array)],
    [...readUpload("x", Float32Array)].map((value) => value + 1),
  );
});

for (const [description, source, message] of [
  ["returns too little", "export const f = () => ({ y: [1] });", /y has 4 elements, and the function returned 1/],
  ["throws", "export const f = () => { throw new Error('no luck'); };", /o\.ts: f: no luck/],
  ["has another name", "export const g = () => 1;", /exports no function of this name/],
]) {
  test(`an oracle that ${description} is named in the error`, () =>
    assert.rejects(prepareCase(ORACLE, { "o.ts": source }), message));
}

test("a tensor past the collector's limits is rejected, with its case and a remedy", () => {
  const createPlan = (oracle, shape, strides = undefined, kind = "fixture") => {
    const tensors = [{ name: "x", role: "in", dtype: "fp32", shape, strides, fill: { kind } }];
    return { file: "e.yaml", oracle: { kind: oracle }, cases: [{ name: "big", tensors }] };
  };
  assertTensorLimits(createPlan("builtin", [2 ** 32]));
  assert.throws(
    () => assertTensorLimits(createPlan("builtin", [2 ** 32 + 1])),
    /e\.yaml: in case big, x has over 2\^32/,
  );
  assert.throws(() => assertTensorLimits(createPlan("function", [2 ** 28])), /too many to pass to a function/);
  assertTensorLimits({ ...createPlan("function", [2 ** 29]), oracle: { kind: "function", framework: "torch" } });
  assertTensorLimits(createPlan("control", [2 ** 28], [3]));
  assert.throws(() => assertTensorLimits(createPlan("control", [2 ** 28], [3], "npy")), /strided input of 2 GiB/);
});

test("inputs that were removed from the disk are regenerated identically", async () => {
  const { data, readUpload } = await prepareCase(createCopyYaml("dtype: fp32"));
  const before = readUpload("x", Float32Array);
  data.removeInputFiles();
  assert.throws(() => readFileSync(data.getFilePath("input", 0, data.inputs[0])), /ENOENT/);
  await data.generateInputs(0);
  await data.writeInputFiles(0);
  assert.deepEqual(readUpload("x", Float32Array), before);
});

test("Ctrl-C ends a generator that never returns", { skip: process.platform === "win32" }, async () => {
  const files = { "g.js": 'exports.never = () => { process.kill(process.pid, "SIGINT"); for (;;); };' };
  await assert.rejects(prepareCase(createCopyYaml("fill: { generator: g.js, function: never }"), files), /SIGINT/);
});
