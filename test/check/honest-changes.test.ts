/** Changes that have to pass a policy with require_packet_for, with no step beyond collect and pack. */
import assert from "node:assert/strict";
import { chmodSync, cpSync } from "node:fs";
import { test } from "node:test";
import { resolvePackagePath } from "../../src/support/installation.ts";
import { KERNEL, NEW, OLD, Project } from "./project.ts";
import {
  ARM,
  createProject,
  createPullRequest,
  createSubmoduleProject,
  DEFAULT_TIMINGS,
  EXPERIMENT,
  editBaseBranch,
  expectFailures,
  expectPass,
  formatExperiment,
  measure,
  POLICY_FILE,
  updateSubmodule,
  X,
  Y,
} from "./pull-request.ts";

test("an improvement passes, also in a clone that lacks the branch that its experiment file names", () => {
  const project = createPullRequest({ [EXPERIMENT]: formatExperiment({ base: "main" }) });
  assert.deepEqual(expectPass(measure(project, { base: null })), []);
  assert.equal(project.clone().runCheck(["--base", "origin/main"]).status, 0);
});

test("a neutral refactoring passes, even one that moves code to a new header", () => {
  const project = createProject().writeFiles({ [KERNEL]: `#include "row.cuh"\n${NEW}`, "kernels/row.cuh": "// row\n" });
  assert.deepEqual(expectPass(measure(project, { ratio: 1 })), []);
});

test("a change to documentation or to a file's mode passes with no packet", () => {
  const project = createProject().writeFiles({ "README.md": "Twice as clear.\n", "kernels/README.md": "# Kernels\n" });
  chmodSync(project.resolvePath(KERNEL), 0o755);
  assert.deepEqual(expectPass(project), []);
});

test("a change may bring the kernel's first experiment, beside the kernel", () => {
  const file = "kernels/softmax.yaml";
  expectPass(
    measure(createPullRequest({ [EXPERIMENT]: null }).writeFiles({ [file]: formatExperiment(DEFAULT_TIMINGS) }), {
      file,
    }),
  );
});

test("a change may add cases and a workspace, tighten a tolerance and give the candidate a new launch", () => {
  const experiment = formatExperiment({
    cases: { rows: [1, 2, 3, 4] },
    tensors: { x: X, y: { ...Y, tolerance: { rtol: 1e-5 } }, workspace: { role: "scratch", shape: [4] } },
    control: { ...ARM, ref: "main" },
    candidates: { tuned: { ...ARM, block: 128 } },
  });
  expectPass(measure(createPullRequest().writeFiles({ [EXPERIMENT]: experiment })));
});

test("a new kernel passes against an existing one", () => {
  const experiment = formatExperiment({ candidates: { online: { ...ARM, source: "../kernels/online.cu" } } });
  const project = createProject().writeFiles({ "kernels/online.cu": NEW, "bench/online.yaml": experiment });
  expectPass(measure(project, { file: "bench/online.yaml", base: null }));
});

test("a renamed kernel passes against its old file, and a moved experiment file passes with no packet", () => {
  const renamed = createProject();
  renamed.runGit("mv", KERNEL, "kernels/renamed.cu");
  const candidates = { renamed: { ...ARM, source: "../kernels/renamed.cu" } };
  renamed.writeFiles({ [EXPERIMENT]: formatExperiment({ control: { ...ARM, ref: "main" }, candidates }) });
  expectPass(measure(renamed, { ratio: 1 }));
  const moved = createProject();
  moved.runGit("mv", EXPERIMENT, "bench/moved.yaml");
  expectPass(moved);
});

test("a submodule's update passes when it is measured, or when no kernel includes what changed", () => {
  const { project, library } = createSubmoduleProject();
  expectPass(updateSubmodule(project, library, { "unused.h": OLD }));
  expectPass(measure(updateSubmodule(project, library, { "tile.h": "// faster\n" })));
});

test("removing a submodule that no kernel uses passes", () => {
  const library = Project.create();
  const project = createProject({}, (main) =>
    main.runGit("-c", "protocol.file.allow=always", "submodule", "add", library.root, "theme"),
  );
  project.runGit("rm", "--quiet", "theme");
  expectPass(project);
});

test("an attached zip file meets the requirement", async () => {
  const project = measure(createPullRequest().commit(), { packet: "evidence.zip" });
  await project.expectCheck(0, [], { base: "main" }, ["evidence.zip"]);
});

test("a comment in the experiment file does not call for a new measurement", () => {
  const project = measure(createPullRequest());
  expectPass(project.writeFiles({ [EXPERIMENT]: `# Row softmax.\n${formatExperiment({ notes: "Measured once." })}` }));
});

test("a packet whose plan has another release's defaults passes, unless the policy requires it", () => {
  const project = createPullRequest({ [EXPERIMENT]: formatExperiment({ protocol: {} }) });
  measure(project, {
    editPlan: ({ cases }) => {
      for (const benchmarkCase of cases) {
        benchmarkCase.timings = [{ method: "direct-event", cache: "warm" }];
        benchmarkCase.tensors[1]!.tolerance = { atol: 2e-6, rtol: 2e-4 };
      }
    },
  });
  expectFailures(
    project,
    ["base-experiment-differs", "settings-differ"],
    /rtol is 0\.0002 instead of .*graph-event warm is missing/,
  );
  editBaseBranch(project, { [POLICY_FILE]: "packets: [packets]\n" });
  expectPass(project);
});

test("a tuned packet of format 1 matches its experiment files, and stops matching when one changes", () => {
  const packet = resolvePackagePath("fixtures/format-1/packet");
  const project = Project.create({ [POLICY_FILE]: "fail: []\nmax_slowdown: 10000%" }, (main) => {
    for (const name of ["cuda", "python"]) cpSync(`${packet}/data/${name}/sources`, main.root, { recursive: true });
  });
  cpSync(packet, project.resolvePath("packets/new"), { recursive: true });
  expectPass(project);
  const file = "fixtures/format-1/experiments/problem.yaml";
  project.writeFiles({ [file]: project.readFile(file).replace(/^cases:.*(\n[ -].*)*/m, "cases: { n: 77 }") });
  expectFailures(project, ["experiment-differs"]);
});
