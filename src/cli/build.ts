import type { Command } from "commander";
import { EXIT, printLine } from "../support/errors.ts";

/** For python/aba/_runtime.py. */
function addBuildHarness(program: Command): void {
  program
    .command("build-harness", { hidden: true })
    .description("compile the harness, and print the path of its library")
    .option("--arch <arch>", "the architecture (default: the GPU's)")
    .action(async (options: { arch?: string }) => {
      const [{ buildHarness }, { selectDevice }, { findProjectRoot }] = await Promise.all([
        import("../build/harness.ts"),
        import("../measure/plans.ts"),
        import("../support/git.ts"),
      ]);
      printLine((await buildHarness({ root: findProjectRoot(), arch: options.arch ?? selectDevice(0) })).library);
    });
}

export function addBuild(program: Command): void {
  addBuildHarness(program);
  program
    .command("build")
    .description("compile the harness and the subjects, and check the experiment; needs no GPU")
    .argument("[experiments...]", "experiment files (default: the nearest experiment.yaml)")
    .option("--arch <arch>", "the architecture, such as sm_90 (default: the GPU's, or sm_90 without one)")
    .option("--base <ref>", "also build this git revision, as `collect --base` would")
    .action(async (paths: string[], options: { arch?: string; base?: string }) => {
      const [
        { buildAll },
        { renderBarrierChecks, renderBuilds, renderImpossibleLaunches, renderReasons },
        { assertTensorLimits },
        { findProjectRoot },
      ] = await Promise.all([
        import("../build/all.ts"),
        import("../build/summary.ts"),
        import("../measure/limits.ts"),
        import("../support/git.ts"),
      ]);
      const buildOptions = {
        ...options,
        root: findProjectRoot(),
        log: console.error,
        validatePlan: assertTensorLimits,
      };
      for (const built of await buildAll(paths, buildOptions)) {
        printLine(renderBuilds(built));
        const errors = [
          ...renderImpossibleLaunches(built),
          ...renderBarrierChecks(built, "divergent"),
          ...built.callbackErrors,
        ];
        for (const message of [...renderBarrierChecks(built, "unknown"), ...renderReasons(built), ...errors])
          console.error(message);
        if (errors.length > 0 || Object.values(built.builds.subjects).some(({ status }) => status === "failed")) {
          process.exitCode = EXIT.failure;
        }
      }
    });
}
