import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { test } from "node:test";
import type { ProcessOptions } from "../../src/harness/channel.ts";
import { createProject } from "../build/project.ts";
import { collectSimulated } from "../support/simulated-harness/collection.ts";

const root = createProject({
  "e.yaml": `tensors:
  x: { role: in, shape: [8] }
  y: { role: out, shape: [8] }
common: { source: arms.py }
control: { function: copy }
candidates: { other: { function: clone } }
cases: { timed: false }
protocol: { sanitize: true }
`,
  "arms.py": "",
  // Only its path is used.
  "compute-sanitizer": "",
});
process.env.PATH += delimiter + root;

const getOption = (wrapper: string[], name: string) => wrapper[wrapper.indexOf(name) + 1]!;
const isUncached = (wrapper: string[]) => wrapper.includes("PYTORCH_NO_CUDA_MEMORY_CACHING=1");

/** Each tool's log is clean. With `raisesUncached`, an arm raises where PyTorch's caching allocator is off. */
async function collectSanitized(raisesUncached: boolean) {
  const wrappers: string[][] = [];
  const run = await collectSimulated(join(root, "e.yaml"), {
    observeProcess({ wrapper }: ProcessOptions) {
      if (wrapper.length === 0) return;
      wrappers.push(wrapper);
      const summaries = ["ERROR SUMMARY: 0 errors", "RACECHECK SUMMARY: 0 hazards displayed (0 errors, 0 warnings)"];
      writeFileSync(getOption(wrapper, "--log-file"), summaries.map((line) => `========= ${line}\n`).join(""));
    },
    interceptRequest: ({ request, wrapper }) =>
      raisesUncached && request.command === "run_batch" && isUncached(wrapper)
        ? { error: "setup", message: "RuntimeError: operation not permitted when stream is capturing" }
        : undefined,
  });
  assert.deepEqual(new Set(run.sanitizers.map(({ status }) => status)), new Set(["passed"]));
  return { ...run, wrappers };
}

test("memcheck alone gets padding and uncached allocations, under which no graph is captured", async () => {
  const { wrappers, exchanges } = await collectSanitized(false);
  assert.equal(wrappers.length, 6);
  for (const wrapper of wrappers) {
    const isMemcheck = getOption(wrapper, "--tool") === "memcheck";
    assert.deepEqual([wrapper.includes("--padding"), isUncached(wrapper)], [isMemcheck, isMemcheck]);
  }
  assert.ok(!exchanges.some(({ request, wrapper }) => isUncached(wrapper) && request.command === "capture_batch"));
});

test("a function that needs the caching allocator runs again with it", async () => {
  const { wrappers } = await collectSanitized(true);
  const memchecks = wrappers.filter((wrapper) => getOption(wrapper, "--tool") === "memcheck");
  assert.deepEqual(memchecks.map(isUncached).sort(), [false, false, true, true]);
});
