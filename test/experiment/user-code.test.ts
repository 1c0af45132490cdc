import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { describe, test } from "node:test";
import { buildExperiment } from "../../src/build/experiment.ts";
import { loadExperiment } from "../../src/experiment/load.ts";
import { CaseData } from "../../src/measure/inputs/case-data.ts";
import { PYTHON } from "../../src/measure/inputs/user-code.ts";
import { ARCH, createProject } from "../build/project.ts";

function loadWithOracle(oracle, files) {
  const yaml = `
    tensors: { x: { role: in, shape: [4] }, index: { role: in, dtype: int32, shape: [4], fill: { range: [0, 3] } }, y: { role: out, shape: [4] } }
    cases: { n: 1 }
    oracle: { source: ${oracle}, function: f }
    control: { source: arm.py, function: f }
    candidates: { b: { like: control } }`;
  const root = createProject({ ...files, "arm.py": "", "e.yaml": yaml });
  return loadExperiment(join(root, "e.yaml"), { root });
}

async function listSources(oracle, files) {
  const { plan } = await buildExperiment(loadWithOracle(oracle, files), { arch: ARCH });
  return plan.sources.map(({ path }) => path).filter((path) => !["arm.py", "e.yaml"].includes(path));
}

test("the modules that a TypeScript oracle imports are sources, and installed packages are not", async () => {
  const files = {
    "o.ts": 'import "node:fs"; import "left"; export { f } from "./lib/f.js";',
    "lib/f.ts": 'import table from "./table.json"; export const f = () => table;',
    "lib/table.json": "[1]",
    "lib/unused.ts": "",
    "node_modules/left/index.js": "",
  };
  assert.deepEqual(await listSources("o.ts", files), ["lib/f.ts", "lib/table.json", "o.ts"]);
});

test("the modules and the package of a Python oracle are sources", async () => {
  const files = { "py/ops/o.py": "import beside", "py/ops/__init__.py": "", "py/beside.py": "", "py/unused.py": "" };
  assert.deepEqual(await listSources("py/ops/o.py", files), ["py/beside.py", "py/ops/__init__.py", "py/ops/o.py"]);
});

test("a Python file with a BOM and CRLF has the same imports", async () => {
  const files = { "o.py": "\uFEFFimport a\r\nimport os, \\\r\n  b\r\n", "a.py": "", "b.py": "" };
  assert.deepEqual(await listSources("o.py", files), ["a.py", "b.py", "o.py"]);
});

test("an oracle's syntax error or missing import is reported by the build, with its line", async () => {
  await assert.rejects(listSources("o.ts", { "o.ts": "\nexport const f = (;" }), /o\.ts:2: Unexpected ";"/);
  await assert.rejects(listSources("o.ts", { "o.ts": 'import "./gone.ts";' }), /o\.ts:1: .*"\.\/gone\.ts"/);
});

const skip = spawnSync(PYTHON, ["-c", "import numpy"]).status !== 0 && "needs Python with NumPy";

describe("Python code", { skip }, () => {
  async function runOracle(source) {
    const { root, plan } = loadWithOracle("o.py", { "o.py": source });
    const data = new CaseData({ root, directory: root }, plan.cases[0], plan.oracle, plan.protocol.inputs);
    await data.expected.addUploads(0);
    return data;
  }

  test("an oracle can index with a tensor of integers", async () => {
    const data = await runOracle("def f(inputs, params): return inputs['x'][inputs['index']]");
    assert.deepEqual(
      data.uploads.map(({ command }) => command),
      ["upload_expected"],
    );
  });

  test("the error for a wrong oracle signature gives the expected one", async () => {
    await assert.rejects(runOracle("def f(x): return x"), /it has to take \(inputs, params\)/);
    await assert.rejects(runOracle("def f(i, p): return i['x'], i['x']"), /An oracle returns a dictionary/);
    await assert.rejects(runOracle("def g(i, p): pass"), /o\.py has no function f; it defines: g/);
  });
});
