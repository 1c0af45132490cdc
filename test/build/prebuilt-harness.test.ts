import assert from "node:assert/strict";
import { test } from "node:test";
import { isArchCovered } from "../../src/build/prebuilt-harness.ts";

test("SASS covers later minor versions, and PTX covers later architectures", () => {
  const archs = ["sm_70", "sm_75", "sm_80", "sm_89", "sm_90", "sm_90a", "sm_100", "sm_121", "hopper"];
  const listCovered = (...targets: string[]) => archs.filter((arch) => isArchCovered(arch, targets));
  assert.deepEqual(listCovered("sm_75", "sm_86"), ["sm_75", "sm_89"]);
  assert.deepEqual(listCovered("sm_90"), ["sm_90", "sm_90a"]);
  assert.deepEqual(listCovered("compute_100"), ["sm_100", "sm_121"]);
});
