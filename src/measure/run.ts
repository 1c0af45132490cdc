/** Freezes plans into a run's directory, collects what the run still lacks, and finishes it. */

import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { BuiltExperiment } from "../build/built.ts";
import { FILES, getExperimentDirectory, SOURCES_DIRECTORY } from "../format/constants.ts";
import { sha256 } from "../format/digest.ts";
import type { Builds } from "../format/schema/builds.ts";
import type { Connect } from "../harness/channel.ts";
import { withTemporaryDirectory } from "../support/cleanup.ts";
import { UserError } from "../support/errors.ts";
import { assertSourcesArePublic } from "../support/leak-scan.ts";
import {
  describeCommand,
  finishRun,
  formatJson,
  getMachineIdentity,
  writeAtomically,
} from "../support/run-directory.ts";
import { type DataHasher, readDataDigests } from "./data-digests.ts";
import { collectExperiment } from "./experiment.ts";
import { inferOutputs } from "./infer-outputs.ts";
import { showProgress } from "./progress.ts";
import { Journal, type JournalState } from "./writer/journal.ts";
import { writeRecords } from "./writer/write-records.ts";

/** Exists inside a run until the run is finished. */
export const JOURNAL_DIRECTORY = "unfinished";
export const LOG_FILE = "harness.log";

export interface RunSetup {
  path: string;
  name: string;
  plans: BuiltExperiment[];
  /** The compilers' versions. */
  tools: Record<string, string>;
  /** Without it, the run records no data file. */
  computeDataDigests?: DataHasher;
  /** Starts harness processes whose clock counts from `frozen_ms`. */
  connect(frozen_ms: number): Connect;
}

/** The files that a packet will hold byte for byte, by their path in the experiment's directory. */
export const getFrozenFiles = ({ plan, sources, search }: BuiltExperiment): Map<string, Buffer> =>
  new Map([
    [FILES.plan, Buffer.from(formatJson(plan))],
    ...(search ? [[FILES.search, search] as const] : []),
    ...[...sources].map(([file, content]) => [`${SOURCES_DIRECTORY}/${file}`, content] as const),
  ]);

export function assertPlansArePublic(plans: BuiltExperiment[]): void {
  for (const { root, plan, sources } of plans.filter(({ plan }) => plan.repeat.index === 1)) {
    assertSourcesArePublic(
      new Map([...sources, [FILES.plan, Buffer.from(formatJson(plan))]]),
      getMachineIdentity(root),
    );
  }
}

const getDeviceCode = ({ subjects }: Builds) => Object.values(subjects).map(({ status, cubins }) => [status, cubins]);

/** The state of a plan that is frozen now. */
export const createJournalState = (
  { builds }: BuiltExperiment,
  plan_sha256: string,
  command: ReturnType<typeof describeCommand>,
): JournalState => ({
  environment: { plan_sha256, frozen_at: new Date().toISOString(), ...command, cpu_affinity: "unknown", device: null },
  builds,
  device_ids: [],
  stage_durations: [],
  restarts: 0,
  resumes: -1,
});

function freezePlan({ path, tools }: RunSetup, built: BuiltExperiment, dataDigests: string[]): Journal {
  const directory = getExperimentDirectory(built.plan);
  const files = getFrozenFiles(built);
  const plan_sha256 = sha256(files.get(FILES.plan)!);
  const command = { ...describeCommand(built.root), ...(dataDigests.length > 0 && { data_sha256: dataDigests }) };
  const journal = new Journal(
    join(path, JOURNAL_DIRECTORY, directory),
    createJournalState(built, plan_sha256, { ...command, tools: { ...command.tools, ...tools } }),
  );

  const { state } = journal;
  if (
    state.environment.plan_sha256 !== plan_sha256 ||
    !isDeepStrictEqual(getDeviceCode(state.builds), getDeviceCode(built.builds))
  ) {
    const getFrozenPath = (file: string) => join(path, directory, file);
    const changed = [...files].findLast(
      ([file, content]) => !existsSync(getFrozenPath(file)) || !content.equals(readFileSync(getFrozenPath(file))),
    );
    const changedName = changed?.[0].replace(`${SOURCES_DIRECTORY}/`, "") ?? "the compiled code";
    // Another release may produce a different plan or code from the same sources.
    const startingVersion = state.environment.tools.aba;
    const remedy =
      startingVersion !== command.tools.aba && !changed?.[0].startsWith(`${SOURCES_DIRECTORY}/`)
        ? `Finish it with aba ${startingVersion}, which began it`
        : `Restore it from ${join(path, directory)}`;
    throw new UserError(`${changedName} has changed since this run was frozen. ${remedy}, or start a new run.`);
  }
  // A resumed run keeps the digests of only those data files that have not changed.
  const { environment } = state;
  if (environment.data_sha256)
    environment.data_sha256 = [...new Set(environment.data_sha256).intersection(new Set(dataDigests))].sort();
  if (journal.cases.length < built.plan.cases.length) state.resumes++;
  for (const [file, content] of files) writeAtomically(join(path, directory, file), content);
  journal.saveState();
  return journal;
}

export async function collectRun(setup: RunSetup): Promise<void> {
  const { path, name, computeDataDigests } = setup;
  const plans = await inferOutputs(setup.plans, (options) => setup.connect(Date.now())(options));
  // All are frozen before any is measured, so that no result can influence a later plan.
  const dataDigests = await Promise.all(
    plans.map((built) => (computeDataDigests ? readDataDigests(built, computeDataDigests) : [])),
  );
  const journals = plans.map((built, index) => freezePlan(setup, built, dataDigests[index]!));
  for (const [index, built] of plans.entries()) {
    const [journal, directory] = [journals[index]!, getExperimentDirectory(built.plan)];
    // A case counts once for its trace, and once for its audit and timing.
    {
      using progress = showProgress(directory, 2 * (built.plan.cases.length - journal.cases.length));
      const connect = setup.connect(Date.parse(journal.state.environment.frozen_at));
      const profileDirectory = join(path, "profiler", directory);
      await withTemporaryDirectory((temporaryDirectory) =>
        collectExperiment({ built, journal, connect, progress, temporaryDirectory, profileDirectory }),
      );
    }
    writeRecords(join(path, directory), built.plan, journal);
  }
  const device_ids = [...new Set(journals.flatMap(({ state }) => state.device_ids))];
  const experiments = plans.map(({ plan }) => getExperimentDirectory(plan));
  finishRun(path, { name, experiments, private: getMachineIdentity(plans[0]!.root, device_ids) });
  rmSync(join(path, JOURNAL_DIRECTORY), { recursive: true });
}
