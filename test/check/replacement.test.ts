/** A replaced packet is compared with the old one. */
import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { test } from "node:test";
import { describeDifferences } from "../../src/check/experiments/differences.ts";
import type { Plan } from "../../src/format/schema/plan.ts";
import type { SyntheticOptions } from "../support/synthetic-run.ts";
import { KERNEL, NEW, Project } from "./project.ts";
import { expectFailures, expectPass } from "./pull-request.ts";

const createProject = (packet = "packets/old"): Project =>
  Project.create({}, (main) => main.pack(packet, { cases: 4, candidates: { tuned: 0.5 } })).commit(
    `Replaces-Packet: ${packet}`,
  );

const createReplacement = (options: SyntheticOptions, packet = "packets/old"): Project =>
  createProject(packet).pack(packet, { cases: 4, seed: 2, candidates: { tuned: 0.5 }, ...options });

test("an equal or better replacement passes", () => {
  expectPass(createReplacement({}));
  expectPass(createReplacement({ cases: 5, candidates: { tuned: 0.4 } }));
});

test("each loss of coverage or speed is named", () => {
  const editPlan = ({ cases, protocol }: Plan) => {
    cases[0]!.tensors[0]!.fill = { kind: "fixture", scale: 0.01 };
    cases[0]!.tensors[1]!.tolerance!.rtol = 0.5;
    protocol.power_mode = "sustained";
  };
  expectFailures(
    createReplacement({ cases: 1, candidates: { tuned: 0.95 }, editPlan }),
    ["replacement-weaker", "tolerance"],
    /3 of 4 cases are missing/,
    /tensors\.y\.tolerance\.rtol is 0\.5 instead of 0\.00001/,
    /tensors\.x\.fill\.scale is 0\.01 instead of unset/,
    /protocol\.power_mode is "sustained" instead of "burst"/,
    /is 1\.90 times slower/,
  );
});

test("a narrowed domain and a fixed seed are named, and a widened domain passes", () => {
  const replaceDomain = (before: number[], after: (number | null)[], seed?: number) => {
    const createOptions = (domain: (number | null)[], protocol = {}): SyntheticOptions => ({
      cases: 1,
      candidates: { tuned: 0.5 },
      editPlan: (plan) => {
        plan.cases[0]!.tensors[0]!.domain = domain;
        Object.assign(plan.protocol, protocol);
      },
    });
    return Project.create({}, (main) => main.pack("packets/old", createOptions(before)))
      .commit("Replaces-Packet: packets/old")
      .pack("packets/old", { ...createOptions(after, { seed }), seed: 2 });
  };
  expectPass(replaceDomain([-4, 4], [-4, null]));
  expectFailures(
    replaceDomain([-4, 4], [0, null], 7),
    ["replacement-weaker"],
    /tensors\.x\.domain is narrowed from \[-4, 4\] to \[0, inf\]/,
    /the seed is fixed at 7 instead of drawn for each run/,
  );
});

test("a field that a tensor gains is compared without being known", () => {
  assert.deepEqual(describeDifferences("x", { domain: [-8, 8] }, { domain: [0, 1] }), [
    "x.domain is [0,1] instead of [-8,8]",
  ]);
});

test("a slower candidate is found in a zip file, behind a faster machine, and behind a slower control", () => {
  expectFailures(createReplacement({ candidates: { tuned: 0.9 } }, "packets/old.zip"), ["replacement-weaker"]);
  expectFailures(
    createReplacement({ controlUs: 2, candidates: { tuned: 0.9 } }),
    ["replacement-weaker"],
    /to the same control/,
  );
  const project = createProject().writeFiles({ [KERNEL]: NEW });
  expectFailures(project.pack("packets/old", { cases: 4, controlUs: 8, candidates: { tuned: 0.5 } }), [
    "replacement-weaker",
  ]);
});

test("renaming the packet, the experiment and the candidate does not avoid the comparison", () => {
  const project = createProject();
  rmSync(project.resolvePath("packets/old"), { recursive: true });
  project.pack("packets/other", { name: "other", cases: 4, candidates: { renamed: 0.95 } });
  expectFailures(project, ["replacement-weaker"], /times slower/);
});

test("a candidate that is unavailable in the replacement is a loss of coverage", () => {
  const failed = [{ arm: "tuned", case: "rows=4", status: "unavailable", cause: "declined" } as const];
  expectFailures(createReplacement({ failed }), ["replacement-weaker"], /tuned has no result \(rows=4\)/);
});
