/** A tuned kernel is compared with the merge base's at its best point, which is tile 2. */
import { test } from "node:test";
import type { Project } from "./project.ts";
import { EXPERIMENT, expectFailures, expectPass } from "./pull-request.ts";
import {
  collectBuilt,
  createTunedProject,
  formatModule,
  formatTunedExperiment,
  MODULE,
  OLD_TIMES,
  PYTHON_ARM,
  type TileTimes,
  tune,
} from "./tuning.ts";

/** Both move the best point to tile 3, where the old kernel takes 20 µs. */
const [FASTER, SLOWER] = [
  { 1: 30, 2: 10, 3: 7 },
  { 1: 30, 2: 25, 3: 18 },
];

async function measureTuned(project: Project, times: TileTimes): Promise<Project> {
  await tune(project, times);
  return collectBuilt(project, times);
}

test("a merged packet gives the old best time, and the search has to cover the space", async () => {
  const project = createTunedProject();
  await tune(project, OLD_TIMES);
  await collectBuilt(project, OLD_TIMES, { packet: "packets/old", base: undefined });
  project.commit().runGit("branch", "--force", "main");
  project.writeFiles({ [MODULE]: formatModule("new") });
  expectPass(await measureTuned(project, FASTER));
  expectFailures(
    await measureTuned(project, SLOWER),
    ["tuning-differs"],
    /chose tile=2, .* takes 18\.\d+ µs instead of 10/,
  );

  await tune(project.writeFiles({ [EXPERIMENT]: formatTunedExperiment({ where: "tile != 1" }) }), FASTER);
  await collectBuilt(project.writeFiles({ [EXPERIMENT]: formatTunedExperiment() }), FASTER);
  expectFailures(project, ["tuning-differs"], /omits tile=1, through where/);
});

test("with no merged packet, the control needs a search of its own", async () => {
  const project = createTunedProject().writeFiles({ [MODULE]: formatModule("new") });
  expectFailures(await measureTuned(project, SLOWER), ["tuning-differs"], /no merged packet shows the best point/);
  project.writeFiles({ [EXPERIMENT]: formatTunedExperiment({}, { control: { like: "tuned", ref: "main" } }) });
  expectPass(await measureTuned(project, FASTER));
});

test("a change with no packet cannot limit the search, or edit a point other than the default", () => {
  const tuned = {
    ...PYTHON_ARM,
    tune: { options: { tile: [1, 2, 3] }, budget_s: 0.001 },
    when: [{ if: "tile == 2", options: { unroll: 0 } }],
  };
  const project = createTunedProject().writeFiles({
    [EXPERIMENT]: formatTunedExperiment({}, { candidates: { tuned } }),
  });
  expectFailures(project, ["experiment-weakened"], /tune\.budget_s is 0\.001/, /other settings at \{"tile":2\}/);
});
