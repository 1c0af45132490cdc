/** The result model that the terminal, the comment, the page and claims share. Nothing in it is stored in a packet. */
import { getExperimentDirectory } from "../../format/constants.ts";
import type { Records } from "../../format/records.ts";
import type { Case } from "../../format/schema/plan.ts";
import type { ArmResult, Cause } from "../../format/schema/results.ts";
import type { Comparison, Summary } from "../../format/schema/summary.ts";
import type { ArmAudit, Trace } from "../../format/schema/validation.ts";
import { OVERALL_VERDICTS, type OverallVerdict } from "../../stats/verdict.ts";
import { countKernels } from "../graph.ts";
import { listInputRestrictions } from "../input-restrictions.ts";
import type { Summarised } from "../summarise.ts";
import { type Accuracy, readAccuracy } from "./accuracy.ts";
import { getPeakBytesPerS } from "./device-limits.ts";
import { computePeakMemoryBytes } from "./memory.ts";
import { computeThroughput, describeWork, type Throughput, type Work } from "./throughput.ts";

export type ResultSource = Summarised & Pick<Records, "validation" | "graphs">;

/** What an arm's audit in one case shows, whatever the timing. */
export interface ArmFigures {
  name: string;
  /** The largest |actual − expected| of any checked element, over its bound. Null without a numeric oracle. */
  error: number | null;
  /** Of the output that has that error. */
  tolerance: Accuracy["tolerance"] | null;
  accuracy: Accuracy | null;
  kernel_count: number | null;
  tracedKernels: Trace["kernels"];
}

interface ArmMemory {
  /** The peak device memory of one call, with the case's tensors. Null where it is not recorded. */
  memory_bytes: number | null;
}

export interface TimingResult {
  comparison: Comparison;
  control: Throughput;
  candidate: Throughput;
  references: Summary["references"];
}

/** One candidate in one case. */
export interface CandidateResult {
  /** The experiment's directory. */
  experiment: string;
  benchmarkCase: Case;
  work: Work;
  control: ArmFigures & ArmMemory;
  candidate: ArmFigures & ArmMemory;
  verdict: OverallVerdict;
  /** How the author narrowed the inputs. */
  inputRestrictions: string[];
  /** Whether a call's time includes the reset of its modules' buffers. */
  resetsBuffers: boolean;
  timings: TimingResult[];
  /** The timing with the lowest speed-up. */
  worst: TimingResult;
}

/** The cases in which one arm has no figures for one reason. */
export interface Failure {
  experiment: string;
  arm: string;
  status: "failed" | "unavailable";
  /** Undefined where the arm was measured, and only a timing is missing. */
  cause: Cause | undefined;
  reason: string;
  cases: string[];
}

export interface ExperimentResults {
  /** In the plan's order. */
  results: CandidateResult[];
  /** `failed` before `unavailable`. */
  failures: Failure[];
  /** One for each candidate in each case, and for any other arm that is not measured in a case. */
  verdicts: OverallVerdict[];
  peak_bytes_per_s: number | null;
}

function readArmFigures(
  { graphs }: ResultSource,
  name: string,
  accuracy: Accuracy | null,
  audit?: ArmAudit,
): ArmFigures {
  const [error, tolerance] = [accuracy?.share ?? null, accuracy?.tolerance ?? null];
  const figures: ArmFigures = { name, error, tolerance, accuracy, kernel_count: null, tracedKernels: [] };
  if (!audit) return figures;
  if ("kernels" in audit.trace) {
    figures.tracedKernels = audit.trace.kernels;
    figures.kernel_count = audit.trace.kernels.length;
  }
  const graph = audit.graph && graphs?.[audit.graph];
  if (graph) figures.kernel_count = countKernels(graph);
  return figures;
}

function readMemoryBytes({ plan, graphs }: ResultSource, benchmarkCase: Case, results: ArmResult[], audit?: ArmAudit) {
  const index = results.findIndex(({ arm }) => arm === audit?.arm);
  const subject = plan.subjects[benchmarkCase.arms[index]?.subject ?? ""];
  const graph = audit?.graph ? graphs?.[audit.graph] : undefined;
  return subject ? computePeakMemoryBytes(benchmarkCase, subject.kind, results[index]!, graph) : null;
}

function listCandidateResults(source: ResultSource): CandidateResult[] {
  const { plan, environment, summary, validation = [] } = source;
  const { device } = environment;
  const experiment = getExperimentDirectory(plan);
  const armResultsByCase = new Map(source.results.map((result) => [result.case, result.arms]));
  const caseAudits = new Map(validation.map((audit) => [audit.case, audit]));
  const audits = new Map(validation.map((audit) => [audit.case, new Map(audit.arms.map((arm) => [arm.arm, arm]))]));
  const comparisonsByCase = Map.groupBy(summary.comparisons, (comparison) => comparison.case);
  const references = Map.groupBy(summary.references, (entry) => `${entry.case} ${entry.method} ${entry.cache}`);

  return plan.cases.flatMap((benchmarkCase) => {
    const { name } = benchmarkCase;
    const armResults = armResultsByCase.get(name) ?? [];
    const readArm = (arm: string) => {
      const audit = audits.get(name)?.get(arm);
      const memory_bytes = readMemoryBytes(source, benchmarkCase, armResults, audit);
      const oracle = benchmarkCase.oracle ?? plan.oracle;
      const accuracy = audit ? readAccuracy(benchmarkCase, oracle, caseAudits.get(name)!, audit) : null;
      return { ...readArmFigures(source, arm, accuracy, audit), memory_bytes };
    };
    const work = describeWork(plan, benchmarkCase, device, armResults[0]);
    const createTiming = (comparison: Comparison): TimingResult => ({
      comparison,
      control: computeThroughput(work, device, comparison, comparison.control_us),
      candidate: computeThroughput(work, device, comparison, comparison.candidate_us),
      references: references.get(`${name} ${comparison.method} ${comparison.cache}`) ?? [],
    });
    const control = readArm(plan.arms[0]!.name);
    const inputRestrictions = listInputRestrictions(plan.protocol, benchmarkCase);
    const byCandidate = Map.groupBy(comparisonsByCase.get(name) ?? [], ({ candidate }) => candidate);
    return [...byCandidate].map(([candidate, comparisons]): CandidateResult => {
      const timings = comparisons.map(createTiming);
      const worst = timings.reduce((a, b) => (b.comparison.speedup < a.comparison.speedup ? b : a));
      const verdict = worst.comparison.overall_verdict;
      return {
        experiment,
        benchmarkCase,
        work,
        control,
        candidate: readArm(candidate),
        verdict,
        inputRestrictions,
        resetsBuffers: armResults.some(({ usage }) => usage?.resets_buffers),
        timings,
        worst,
      };
    });
  });
}

function listFailures({ plan, results, summary }: ResultSource): Failure[] {
  const armsByCase = new Map(results.map((result) => [result.case, result.arms]));
  const groups = Map.groupBy(summary.unmeasured, ({ arm, status, reason }) => `${arm} ${status} ${reason}`);
  const failures = [...groups.values()].map((entries): Failure => {
    const { case: name, arm, status, reason } = entries[0]!;
    const cause = armsByCase.get(name)?.find((result) => result.arm === arm)?.cause;
    const cases = entries.map((entry) => entry.case);
    return { experiment: getExperimentDirectory(plan), arm, status, cause, reason, cases };
  });
  return failures.sort((a, b) => Number(b.status === "failed") - Number(a.status === "failed"));
}

function listVerdicts({ plan, results: caseResults, summary }: ResultSource): OverallVerdict[] {
  const candidates = new Set(plan.arms.filter(({ role }) => role === "candidate").map(({ name }) => name));
  const verdicts = new Map<string, OverallVerdict>();
  for (const { case: name, candidate, overall_verdict } of summary.comparisons)
    verdicts.set(`${name} ${candidate}`, overall_verdict);
  for (const { case: name, arm, status } of summary.unmeasured)
    if (candidates.has(arm)) verdicts.getOrInsert(`${name} ${arm}`, status);
  for (const { case: name, arms } of caseResults)
    for (const { arm, status } of arms) if (status !== "measured") verdicts.set(`${name} ${arm}`, status);
  return [...verdicts.values()];
}

const resultsBySource = new WeakMap<ResultSource, ExperimentResults>();

export const getResults = (source: ResultSource): ExperimentResults =>
  resultsBySource.getOrInsertComputed(source, () => ({
    results: listCandidateResults(source),
    failures: listFailures(source),
    verdicts: listVerdicts(source),
    peak_bytes_per_s: getPeakBytesPerS(source.environment.device),
  }));

export const sortResultsWorstFirst = (results: CandidateResult[]): CandidateResult[] =>
  results.toSorted((a, b) => a.worst.comparison.speedup - b.worst.comparison.speedup);

const DISPLAY_ORDER = [...new Set<OverallVerdict>(["faster", "mixed", "slower", "same", ...OVERALL_VERDICTS])];

/** Zero counts are omitted. */
export function countOverallVerdicts(experiments: ExperimentResults[]): [OverallVerdict, number][] {
  const verdicts = experiments.flatMap((experiment) => experiment.verdicts);
  const groups = Map.groupBy(verdicts, (verdict) => verdict);
  return DISPLAY_ORDER.flatMap((verdict) => (groups.has(verdict) ? [[verdict, groups.get(verdict)!.length]] : []));
}
