import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Ajv } from "ajv";
import { findDefaultExperiment } from "../../src/experiment/load.ts";
import { EXPERIMENT_SCHEMA } from "../../src/experiment/schema.ts";
import { resolvePackagePath } from "../../src/support/installation.ts";
import { loadFrom, loadPlan } from "./project.ts";

const ROOT = resolvePackagePath("");
const loadShippedPlan = (file: string) => loadFrom(ROOT, {}, file).plan;

test("the published schema is valid and current (npm run schemas)", () => {
  const published = JSON.parse(readFileSync(resolvePackagePath("schemas/experiment.schema.json"), "utf8"));
  assert.deepEqual(published, JSON.parse(JSON.stringify(EXPERIMENT_SCHEMA)));
  assert.ok(new Ajv().validateSchema(published));
});

test("in the checkout the default experiment is the quick start", () => {
  assert.equal(findDefaultExperiment(ROOT, ROOT), join(ROOT, "kernels/rms-softmax/quickstart.yaml"));
});

test("calibration makes 100 pairs, each between two builds of one source", () => {
  const { cases, subjects } = loadShippedPlan("kernels/calibration/calibration.yaml");
  const pairs = cases.flatMap(({ arms: [control, ...others] }) =>
    others.map((plannedArm) => [control!, plannedArm] as const),
  );
  assert.equal(pairs.length, 100);
  for (const [a, b] of pairs) {
    assert.notEqual(a.subject, b.subject);
    assert.deepEqual(a.launch, b.launch);
    assert.deepEqual({ ...subjects[a.subject], defines: {} }, { ...subjects[b.subject], defines: {} });
  }
});

test("the calibration of hosts gives each arm a process of its own", () => {
  const { cases, subjects } = loadShippedPlan("kernels/calibration/hosts.yaml");
  for (const { arms } of cases) assert.equal(new Set(arms.map(({ subject }) => subjects[subject]!.host)).size, 3);
});

test("the slow-down's candidate does exactly 1% more steps in every case", () => {
  const { cases } = loadShippedPlan("kernels/calibration/slowdown.yaml");
  assert.ok(cases.length >= 40);
  for (const { arms, params } of cases) {
    const steps = arms.map(({ launch }) => launch!.args[3]);
    assert.deepEqual(steps, [{ value: params.steps }, { value: (Number(params.steps) * 101) / 100 }]);
  }
});

test("the launch matrix times four host methods at each repeat count", () => {
  const { cases } = loadShippedPlan("kernels/launch-overhead");
  const matrix = cases.map(({ calls, replays, timings }) => [
    calls,
    replays,
    new Set(timings.map(({ method }) => method)).size,
  ]);
  assert.deepEqual(
    matrix,
    [1, 10, 100, 1000, 1, 10, 100, 1000].map((replays) => [1, replays, 4]),
  );
});

test("the manual's first example loads", () => {
  const [, yaml] = /```yaml\n(.*?)```/s.exec(readFileSync(resolvePackagePath("docs/experiment-file.md"), "utf8"))!;
  assert.equal(loadPlan(yaml!, { "softmax.cu": "" }).cases.length, 3);
});
