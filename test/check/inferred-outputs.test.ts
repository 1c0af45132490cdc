/** A packet supplies the shape of an output that its file leaves to the control, and nothing else. */
import { test } from "node:test";
import { resolvePlaceholders } from "../../src/experiment/inferred-outputs.ts";
import type { Tensor } from "../../src/format/schema/plan.ts";
import { createProject, EXPERIMENT, expectFailures, expectPass, formatExperiment, measure, X } from "./pull-request.ts";

const MODULE = "kernels/norm.py";

function measureEdit(y: object, editOutput: (output: Tensor) => unknown = () => {}) {
  const settings = { tensors: { x: X, y }, oracle: "control", control: { source: `../${MODULE}`, function: "run" } };
  const project = createProject({ [EXPERIMENT]: formatExperiment(settings), [MODULE]: "def run(x): return x + x\n" });
  return measure(project.writeFiles({ [MODULE]: "def run(x): return 2 * x\n" }), {
    editPlan({ cases }) {
      for (const item of cases) {
        item.tensors = resolvePlaceholders(item.tensors, [{ name: "y", dtype: "fp32", shape: item.tensors[0]!.shape }]);
        editOutput(item.tensors[1]!);
      }
    },
  });
}

test("a packet with the inferred shape passes", () => {
  expectPass(measureEdit({ role: "out" }));
});

test("the packet cannot loosen the tolerance of an inferred output", () => {
  const project = measureEdit({ role: "out", tolerance: { rtol: 1e-5 } }, (y) => (y.tolerance!.rtol = 2e-5));
  expectFailures(project, ["settings-differ"], /tensors\.y\.tolerance\.rtol is 0\.00002 instead of 0\.00001/);
});
