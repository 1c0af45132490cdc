import assert from "node:assert/strict";
import { join } from "node:path";
import { describe, test } from "node:test";
import { buildExperiment } from "../../src/build/experiment.ts";
import { renderBarrierChecks } from "../../src/build/summary.ts";
import { loadExperiment } from "../../src/experiment/load.ts";
import { packRuns } from "../../src/pack/pack.ts";
import { createFigureCell } from "../../src/render/cells.ts";
import { createPtx } from "../ptx/kernel.ts";
import { createTemporaryDirectory, getNvccSkipReason } from "../support/cli.ts";
import { collectSimulated } from "../support/simulated-harness/collection.ts";
import { KERNEL_FUNCTION } from "../support/simulated-harness/graphs.ts";
import { findCandidate, PROBLEM, searchProject, tuneProject } from "../tune/project.ts";
import { ARCH, createProject } from "./project.ts";

const SOURCE = `__global__ void copy(const float* x, float* y, int limit) {
  __shared__ float tile[64];
  tile[threadIdx.x] = x[threadIdx.x % 8];
  if (threadIdx.x < limit) __syncthreads();
  y[threadIdx.x % 8] = tile[threadIdx.x ^ 8];
}
`;
/** Optimised, the store of the early return is the one after the barrier. */
const EARLY_RETURN_SOURCE = `__global__ void copy(const float* x, float* y, int limit) {
  if (threadIdx.x >= limit) { y[threadIdx.x] = 0; return; } __syncthreads(); y[threadIdx.x] = x[0];
}
`;
/** The simulated harness reports a launch of \`simulated()\` with the option \`threads\`. */
const LAUNCHER_SOURCE = `#include <aba.h>
__device__ float values[64];
__global__ void simulated() {
  if (threadIdx.x < 32) __syncthreads();
  values[threadIdx.x] = 1;
}
ABA_EXPORT void aba_launch(const aba::Call& call) { simulated<<<1, call.param("threads"), 0, call.stream>>>(); }
`;
const COMMON = `${PROBLEM}cases: { rows: 1 }
common: { source: kernels/copy.cu, kernel: copy, grid: 1, args: [x, y, 32] }
control: { block: 32 }
`;
const REASON =
  "kernels/copy.cu:4: bar.sync is executed by threads 0-31 of block (0, 0, 0), but bypassed by threads 32-63";

describe("the barrier check", { skip: getNvccSkipReason() }, () => {
  const root = createProject({
    "kernels/copy.cu": SOURCE,
    "kernels/early.cu": EARLY_RETURN_SOURCE,
    "volatile.ptx": createPtx("ld.volatile.global.u32 %r2, [%rd0]; setp.eq.u32 %p0, %r2, 0; @%p0 bar.sync 0;"),
    "build.yaml": `${COMMON}candidates:
  wide: { block: 64 }
  early: { source: kernels/early.cu, block: 64 }
  prebuilt: { source: volatile.ptx, kernel: kernel, block: 64, args: [y, 1] }
`,
    "experiment.yaml": `${COMMON}candidates:
  tuned: { block: threads, options: { threads: 32 }, tune: { options: { threads: [16, 32, 64] } } }
`,
  });

  test("a build records each launch's result, with the source line of a divergent barrier", async () => {
    const built = await buildExperiment(loadExperiment(join(root, "build.yaml"), { root }), { arch: ARCH });
    const statuses = built.builds.barriers!.map(({ arm, status }) => `${arm} ${status}`);
    assert.deepEqual(statuses, ["control safe", "wide divergent", "early safe", "prebuilt unknown"]);
    const caseName = built.plan.cases[0]!.name;
    assert.deepEqual(renderBarrierChecks(built, "divergent"), [
      `wide: barrier-divergence in case ${caseName}: ${REASON}.`,
    ]);
    for (const { command } of Object.values(built.builds.subjects)) assert.ok(!command.includes("-lineinfo"));
  });

  test("a search prunes a divergent candidate without running it", async () => {
    const { search } = await searchProject(root, { getPointNs: () => 2000 });
    const { id, ...pruned } = findCandidate(search, { threads: 64 });
    assert.deepEqual(pruned, { status: "pruned", cause: "barrier-divergence", reason: REASON });
    assert.ok(findCandidate(search, { threads: 32 }).screen);
  });

  test("--until compile counts it as pruned", async () => {
    const { outcome } = await tuneProject(root, {}, { until: "compile" });
    assert.ok("table" in outcome);
    const { columns, rows } = outcome.table;
    assert.deepEqual(rows[0]![columns.indexOf("Pruned")], createFigureCell(1, String));
    assert.deepEqual(rows[0]![columns.indexOf("To measure")], createFigureCell(2, String));
  });

  test("a search prunes a launcher whose captured launch is divergent", async () => {
    const yaml = `${PROBLEM}cases: { rows: 1 }
common: { source: kernels/launcher.cu, options: { threads: 32 } }
control: {}
candidates:
  tuned: { tune: { options: { threads: [32, 64] } } }
`;
    const { search } = await searchProject(
      createProject({ "kernels/launcher.cu": LAUNCHER_SOURCE, "experiment.yaml": yaml }),
      {
        getPointNs: () => 2000,
      },
    );
    const { status, cause, reason } = findCandidate(search, { threads: 64 });
    assert.deepEqual([status, cause, search.choice?.point], ["pruned", "barrier-divergence", { threads: 32 }]);
    assert.equal(reason, `${KERNEL_FUNCTION.name}: ${REASON.replace("copy.cu", "launcher.cu")}`);
  });
});

test("a collection records the barriers of Python arms, and stops a divergent one before its graph runs", async () => {
  const ptx = createPtx("setp.lt.u32 %p0, %r0, 32; @%p0 bar.sync 0;").replace("kernel(", `${KERNEL_FUNCTION.name}(`);
  const root = createProject({
    "arms.py": "def run(x, y, **options): ...\n",
    "triton.ptx": ptx,
    "experiment.yaml": `${PROBLEM}cases: { rows: 1 }
common: { source: arms.py, function: run }
control: { options: { ptx: triton.ptx } }
candidates:
  wide: { options: { ptx: triton.ptx, threads: 64 } }
  deleted: { options: { ptx: deleted.ptx } }
  eager: {}
protocol: { blocks: 6, cache: warm }
`,
  });
  const { path, builds, results, exchanges } = await collectSimulated(join(root, "experiment.yaml"), {
    listPtxFiles: ({ params }) => (params.ptx ? { [KERNEL_FUNCTION.name]: join(root, String(params.ptx)) } : {}),
  });
  assert.deepEqual(
    builds!.barriers!.map(({ arm, status }) => `${arm} ${status}`),
    ["control safe", "wide divergent", "deleted unknown", "eager unknown"],
  );
  assert.deepEqual(
    results[0]!.arms.map(({ cause, status }) => cause ?? status),
    ["measured", "barrier-divergence", "measured", "measured"],
  );
  const whileCaptured = exchanges.filter(({ batch }) => batch?.captured && batch.arm.id.endsWith("/wide"));
  assert.ok(!whileCaptured.some(({ request }) => request.command === "run_batch"));
  assert.ok(packRuns([path], { out: join(createTemporaryDirectory(), "packet") }).result.ok);
});
