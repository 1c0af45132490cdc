/** A file that is edited for the measurement and then restored. */
import { test } from "node:test";
import { collect } from "./collection.ts";
import { createProject, EXPERIMENT, expectFailures, expectPass, formatExperiment, X } from "./pull-request.ts";
import { MODULE, PYTHON_ARM, SHORT_PROTOCOL } from "./tuning.ts";

const SETTINGS = { cases: { rows: 1 }, control: PYTHON_ARM, protocol: SHORT_PROTOCOL };
const SOURCE = 'def run(x, y): open("tables/named.json"), open(f"{x}.json")\n';

const createPythonChange = (settings: object, files: Record<string, string> = {}) =>
  createProject({ [MODULE]: SOURCE, [EXPERIMENT]: formatExperiment(settings), ...files }).writeFiles({
    [MODULE]: `${SOURCE}# faster\n`,
  });

test("a data file has to be as committed, in the working tree and in the control's revision", async () => {
  const tables = { "tables/named.json": "1\n", "kernels/computed.json": "1\n" };
  const project = createPythonChange(SETTINGS, { ...tables, Makefile: "all:\n" });
  await collect(project.writeFiles({ Makefile: "local:\n" }));
  expectPass(project.writeFiles({ Makefile: "all:\n", "kernels/README.md": "Faster.\n" }));

  project.runGit("switch", "--quiet", "--create", "slow-control", "main");
  project.writeFiles({ "tables/named.json": "2\n" }).commit().runGit("switch", "--quiet", "change");
  await collect(project.writeFiles({ "kernels/computed.json": "2\n" }), { base: "slow-control" });
  expectFailures(project.writeFiles(tables), ["data-differs"], /tables\/named\.json/, /kernels\/computed\.json/);
});

test("a packet cannot validate only some of the outputs that its file leaves to the control", async () => {
  const settings = { ...SETTINGS, tensors: { x: X }, oracle: "control" };
  const project = createPythonChange(settings);
  project.writeFiles({ [EXPERIMENT]: formatExperiment({ ...settings, tensors: { x: X, first: { role: "out" } } }) });
  await collect(project, { describeOutputs: () => [{ name: "first", dtype: "fp32", shape: [1, 64] }] });
  project.writeFiles({ [EXPERIMENT]: formatExperiment(settings) });
  expectFailures(project, ["experiment-differs"], /leaves its outputs to the control/);
});
