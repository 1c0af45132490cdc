/** `aba eval`: its three modes. */
import { join, relative, resolve } from "node:path";
import { lowerJobPriority } from "../build/jobs.ts";
import { formatCount } from "../render/text.ts";
import { createDisposableDirectory, exitOnSignal } from "../support/cleanup.ts";
import { EXIT, printLine, UserError } from "../support/errors.ts";
import { findProjectRoot } from "../support/git.ts";
import { assertOutsidePacket } from "../support/packets.ts";
import { quoteShellWord } from "../support/paths.ts";
import { createRunPath, ignoreDirectory } from "../support/run-directory.ts";
import { assertWorkersRun, createBackend, selectDevices, startForkServer } from "./backend.ts";
import { type BatchOptions, evaluateBatch, selectShard } from "./batch.ts";
import { createJobs, findProblems, type Job } from "./discovery.ts";
import { planJob } from "./dry-run.ts";
import { Evaluator } from "./evaluator.ts";
import { serveJobs } from "./job-stream.ts";
import { DEFAULT_SETTINGS, type EvaluationSettings } from "./staging.ts";
import { formatDryRun, formatEvaluation, formatSummary } from "./summary.ts";

export interface EvalOptions extends Partial<EvaluationSettings> {
  dryRun?: boolean;
  jobs?: boolean;
  json?: boolean;
  out?: string;
  device?: number[];
  shard?: BatchOptions["shard"];
}

async function runDryRun(jobs: Job[], settings: EvaluationSettings, json?: boolean): Promise<number> {
  using directory = createDisposableDirectory();
  using server = startForkServer(join(directory.path, "log"));
  await assertWorkersRun(server);
  const results = await Promise.all(
    jobs.map((job, index) => planJob(server, job, settings, join(directory.path, `${index}`))),
  );
  printLine(json ? JSON.stringify({ problems: results }, null, 2) : formatDryRun(results));
  return results.every(({ status }) => status === "planned" || status === "deferred") ? EXIT.ok : EXIT.failure;
}

function readJobs(paths: string[]): Job[] {
  const [problemPath, ...solutionPaths] = paths;
  if (problemPath === undefined) throw new UserError("name a problem and its solutions, or use --jobs.");
  const { jobs, unmatched } = createJobs(findProblems(problemPath), solutionPaths);
  if (unmatched.length > 0)
    console.error(
      `warning: ${formatCount(unmatched.length, "file")} matched no single problem, such as ${unmatched[0]}.`,
    );
  return jobs;
}

/** Returns the exit code. */
export async function runEval(paths: string[], options: EvalOptions): Promise<number> {
  const { dryRun, jobs: readsJobs, json, out, device, shard, ...overrides } = options;
  const given = Object.entries(overrides).filter(([, value]) => value !== undefined);
  const settings: EvaluationSettings = { ...DEFAULT_SETTINGS, ...Object.fromEntries(given) };
  if (readsJobs && (paths.length > 0 || dryRun || shard))
    throw new UserError("--jobs reads its problems from standard input, and takes no path, --dry-run or --shard.");
  if (shard && !out && !dryRun) throw new UserError("--shard needs --out, the directory that all shards share.");
  const jobs = readsJobs ? [] : readJobs(paths);
  exitOnSignal();
  if (dryRun) return runDryRun(selectShard(jobs, shard), settings, json);

  const projectRoot = findProjectRoot();
  const outputDirectory = out ? resolve(out) : createRunPath(projectRoot, "eval");
  const displayPath = quoteShellWord(relative(".", outputDirectory) || ".");
  assertOutsidePacket(outputDirectory);
  using resources = new DisposableStack();
  const printResumeHint = () => console.error(`Finished results are kept. To continue, add --out ${displayPath}`);
  const openEvaluator = async () => {
    const gpus = selectDevices(device);
    // The results and packets beside it are public.
    const runsDirectory = join(outputDirectory, "runs");
    ignoreDirectory(runsDirectory);
    // The server imports PyTorch while the harness is built.
    const server = resources.use(startForkServer(join(runsDirectory, "fork-server.log")));
    const backend = await createBackend(server, gpus, projectRoot);
    lowerJobPriority();
    // Each GPU's measurement has its own handlers of "exit".
    process.setMaxListeners(0);
    if (!readsJobs) process.once("exit", printResumeHint);
    return new Evaluator(backend, outputDirectory);
  };
  if (readsJobs) {
    await serveJobs(await openEvaluator(), settings, process.stdin, printLine);
    return EXIT.ok;
  }

  const onResult: BatchOptions["onResult"] = (evaluation) =>
    (json ? console.error : printLine)(formatEvaluation(evaluation));
  const summary = await evaluateBatch(jobs, { outputDirectory, settings, shard, openEvaluator, onResult });
  process.off("exit", printResumeHint);
  printLine(json ? JSON.stringify(summary, null, 2) : `\n${formatSummary(summary)}`);
  console.error(`\nResults and packets are in ${displayPath}`);
  // In a benchmark's run most solutions fail, and a failed shard would cancel the job that joins them.
  const hasPassed = jobs.length > 1 || shard || summary.results.every(({ status }) => status === "passed");
  return hasPassed ? EXIT.ok : EXIT.failure;
}
