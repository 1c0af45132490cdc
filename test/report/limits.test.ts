/** Throughput, limits and memory, through the real collector, pack and replay on the simulated harness. */
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { verifyPacket } from "../../replay/index.ts";
import type { CollectedExperiment } from "../../replay/packet.ts";
import { renderPacket } from "../../replay/render.ts";
import { checkPlausibility } from "../../replay/rules/plausibility.ts";
import { computePeakMemoryBytes } from "../../src/analysis/results/memory.ts";
import { computeThroughput, describeWork } from "../../src/analysis/results/throughput.ts";
import type { Device } from "../../src/format/schema/environment.ts";
import type { Graph } from "../../src/format/schema/graphs.ts";
import type { Case, Plan } from "../../src/format/schema/plan.ts";
import type { ArmResult } from "../../src/format/schema/results.ts";
import { packRuns } from "../../src/pack/pack.ts";
import { createProject } from "../build/project.ts";
import { createTemporaryDirectory, runAba } from "../support/cli.ts";
import { type CollectionOptions, collectSimulated } from "../support/simulated-harness/collection.ts";
import { createSyntheticPacket, getFindingsAfter } from "../support/tamper.ts";

const MIB = 2 ** 20;
const EXPERIMENT = `tensors: { a: { role: in, shape: [n] }, b: { role: in, shape: [n] }, c: { role: out, shape: [n] } }
oracle: add
cases: { n: 1024 }
common: { source: add.py, function: add }
control: { name: old }
candidates: { new: { options: { id: 1 } } }
`;

/** Every call takes 2 µs, on a device with an H200's peaks. */
async function collectPacket(options: CollectionOptions, settings = "") {
  const project = createProject({ "limits.yaml": EXPERIMENT + settings, "add.py": "# Never run.\n" });
  const run = await collectSimulated(join(project, "limits.yaml"), { noise: 0.002, ...options });
  const out = join(createTemporaryDirectory(), "packet");
  await packRuns([run.path], { out });
  const verified = verifyPacket(out);
  assert.deepEqual(verified.result.findings, []);
  return { out, notes: verified.result.notes, text: renderPacket(verified) };
}

test("the control's counted work gives TFLOP/s, the binding limit and a roofline", async () => {
  const { out, text } = await collectPacket({
    getExternalBytes: () => 64 * MIB,
    getUsage: (_, countsWork) =>
      countsWork
        ? { allocated_bytes: 8 * MIB, flops: 5.35e8, flop_dtype: "fp32", weight_bytes: 1e6, unread_bytes: 0 }
        : { allocated_bytes: 2 * MIB },
  });
  assert.match(text, /26\d → 26\d TFLOP\/s +50\d → 50\d GB\/s +50% of tf32 peak/);
  assert.match(text, /memory 8\.01 → 2\.01 MiB/);
  assert.match(text, /tf32 peak: 535 TFLOP\/s = 132 SMs × 1980 MHz × 2048/);
  const { stdout } = runAba(["report", out, "--chart", "roofline", "--cache", "cold"]);
  assert.match(stdout, />tf32 peak: 535 TFLOP\/s<.*>fp32 peak: 66\.9 TFLOP\/s</s);
});

test("a reset of module buffers is shown, and fails a candidate if the control needs none", async () => {
  const { text } = await collectPacket({ getUsage: () => ({ resets_buffers: true }) });
  assert.match(text, /times include a reset of module buffers/);
  const alone = await collectPacket({ getUsage: (_, isControl) => (isControl ? {} : { resets_buffers: true }) });
  assert.match(alone.text, /FAILED new.*its outputs depend on what earlier calls wrote/s);
  assert.doesNotMatch(alone.text, /times include/);
});

test("a fault while usage is measured fails no arm, and uncounted weights make GB/s a lower bound", async () => {
  const { text } = await collectPacket({
    getExternalBytes: () => 64 * MIB,
    interceptRequest: ({ request }) =>
      request.command === "measure_usage" ? { error: "crash", message: "an illegal address" } : undefined,
  });
  assert.match(text, /cold .*≥6\.1\d → ≥6\.1\d GB\/s\n/s);
  assert.doesNotMatch(text, /DRAM peak|memory \d/);
});

test("counts above the device's limits are noted and give no rate, and the packet verifies", async () => {
  const { notes, text } = await collectPacket({}, "flops: 4e9\nbytes: 1e9\n");
  assert.deepEqual(
    notes.map(({ code, message }) => [code, /Set (\w+):/.exec(message)?.[1]]),
    ["bytes", "flops"].map((name) => ["limit-exceeded", name]),
  );
  assert.doesNotMatch(text, /→ \S+ (GB|TFLOP)\/s/);
});

const PLAN = { oracle: { kind: "control" } } as Plan;
const createCase = (bytesByRole: Record<string, number>) =>
  ({
    tensors: Object.entries(bytesByRole).map(([role, bytes]) => ({ name: role, role, dtype: "uint8", shape: [bytes] })),
  }) as Case;

test("only what a cache explains may exceed the DRAM peak", () => {
  const device = { l2_bytes: 60e6, peak_bytes_per_s: 5e12, multiprocessors: 132, sm_clock_mhz: 1980 } as Device;
  const describe = (bytesByRole: Record<string, number>, time_us: number, timing = {}, usage = {}) => {
    const work = describeWork(PLAN, createCase(bytesByRole), device, { usage } as ArmResult);
    const rates = computeThroughput(work, device, { method: "graph-event", cache: "cold", ...timing }, time_us);
    return [rates.bandwidth_fraction, rates.isCacheResident, rates.impossibleCounts.length];
  };
  assert.deepEqual(describe({ in: 5e6, inout: 10e6, scratch: 1e9 }, 10), [0.5, false, 0]);
  assert.deepEqual(describe({ in: 80e6 }, 10, { cache: "warm" }), [1.6, true, 0]);
  assert.deepEqual(describe({ in: 80e6 }, 10), [null, false, 1]);
  assert.deepEqual(describe({ in: 40e6, out: 40e6 }, 10), [1.6, true, 0]);
  assert.deepEqual(describe({ in: 50e6 }, 1, { cache: "warm" }), [null, false, 1]);
  assert.deepEqual(describe({ in: 1e9, out: 5e6 }, 10, {}, { unread_bytes: 995e6 }), [0.2, false, 0]);
  assert.deepEqual(describe({ in: 1e9 }, 1, { method: "graph-submit" }), [null, false, 0]);
});

test("a launcher's memory is its tensors, its setup's allocations and the peak of its graph's", () => {
  const createNode = (type: string, bytes: number) => ({ type, bytes, args: "unknown" });
  const compute = (args: string[], external_bytes: number | string) => {
    const allocations = [createNode("mem_alloc", 30), createNode("mem_free", 30), createNode("mem_alloc", 20)];
    const graph = { nodes: [...allocations, { type: "kernel", args }] } as Graph;
    const result = { pilot: { external_bytes } } as ArmResult;
    return computePeakMemoryBytes(createCase({ in: 1, scratch: 4000 }), "launcher", result, graph);
  };
  assert.equal(compute(["in+0"], 500), 531);
  assert.equal(compute(["{16|0:in+0|8:scratch+64}"], 500), 4531);
  assert.equal(compute(["in+0"], "unknown"), null);
});

test("replay recomputes the peak bandwidth", () => {
  const memory_interface = { clock_khz: 1, bus_bits: 8 };
  const packet = createSyntheticPacket({ cases: 1 });
  const findings = getFindingsAfter(packet, (editor) =>
    editor.editRecord("environment", ({ device }) => Object.assign(device!, { memory_interface })),
  );
  assert.match(JSON.stringify(findings), /environment-mismatch/);
});

test("a matrix product cannot be faster than the device's arithmetic", () => {
  const { packet } = verifyPacket(createSyntheticPacket({ cases: 1, controlUs: 100 }));
  const experiment = packet!.experiments[0] as CollectedExperiment;
  experiment.environment.device!.sm_clock_mhz = 1980;
  const [{ tensors }] = experiment.plan.cases as [Case];
  const { name } = tensors[0]!;
  experiment.plan.oracle = { kind: "builtin", name: "matmul", bind: { a: name, b: name }, options: {} };
  const listCodes = (size: number) => {
    const codes = new Set<string>();
    Object.assign(tensors[0]!, { dtype: "int8", shape: [size, size] });
    checkPlausibility(experiment, (code) => codes.add(code));
    return [...codes];
  };
  assert.deepEqual(listCodes(4096), []);
  assert.deepEqual(listCodes(8192), ["compute-exceeded"]);
});
