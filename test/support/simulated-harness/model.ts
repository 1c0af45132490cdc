/** What a test specifies about the simulated GPU and its subjects. */
import type { Params } from "../../../src/format/schema/common.ts";
import type { Usage } from "../../../src/format/schema/results.ts";
import type { ProcessOptions } from "../../../src/harness/channel.ts";
import type { ErrorResponse, HarnessRequest, HarnessResponse } from "../../../src/harness/protocol/index.ts";

export interface SimulatedArm {
  /** `case/arm`. */
  id: string;
  caseName: string;
  /** The case's parameters and the arm's options. */
  params: Params;
  subject: HarnessRequest<"bind_arm">["subject"];
  /** How often the arm has been captured, over all processes. */
  captureCount: number;
  /** The arms that are bound in its process, by id. */
  neighbours: ReadonlyMap<string, SimulatedArm>;
}

export interface LiveBatch {
  arm: SimulatedArm;
  callCount: number;
  captured: boolean;
}

/** Defects that fail every request that runs the subject. */
export const RUN_ERRORS = {
  crash: { error: "crash", message: "an illegal memory access was encountered" },
  hang: { error: "hang", message: "it did not finish in 3 s" },
  memory: { error: "memory", message: "out of memory" },
  declined: { error: "declined", message: "not on this device" },
} satisfies Record<string, ErrorResponse>;

export type Defect =
  | { kind: keyof typeof RUN_ERRORS }
  | { kind: "uncapturable" | "side-stream" | "empty-graph" | "overlapping-calls" }
  | { kind: "wrong" | "nan" | "cached-output" | "only-over-poison" | "first-call-only" | "writes-input" }
  /** Multiplies every element, or the first ones, by 1 + `relativeError`, on the input sets with these indices or on all. */
  | { kind: "inexact"; relativeError: number; sets?: number[]; elementCount?: number }
  | { kind: "out-of-bounds"; byteCount: number }
  | { kind: "skips-tail"; elementCount: number };

export interface Exchange {
  request: HarnessRequest;
  /** The live batch when the request arrived. */
  batch?: LiveBatch;
  /** The tool that its process runs under. */
  wrapper: string[];
}

export interface Simulation {
  /** The true duration of one call. Default: 2,000 ns. */
  getCallNs?(arm: SimulatedArm, isCold: boolean): number;
  /** Added to each sample. `inputs` identifies the values that the arm's inputs hold. */
  getExtraSampleNs?(arm: SimulatedArm, inputs: string): number;
  /** The SM clock when the arm keeps the device busy for `dutyCycle` of the time. Default: the idle clock. */
  getClockMhz?(arm: SimulatedArm, dutyCycle: number): number;
  /** Device memory that the subject holds itself. Default: 0. */
  getExternalBytes?(arm: SimulatedArm): number;
  /** What PyTorch reports of a Python arm's call. Default: nothing. */
  getUsage?(arm: SimulatedArm, countsWork: boolean): Usage;
  /** What a Python subject returns on its `callIndex`th call. Default: nothing. */
  describeOutputs?(arm: SimulatedArm, callIndex: number): HarnessResponse<"describe_outputs">["outputs"];
  /** The PTX files of a Python subject's kernels, by name. Default: none. */
  listPtxFiles?(arm: SimulatedArm): Record<string, string>;
  /** The event timer's tick. Default: 32. */
  tick_ns?: number;
  l2_bytes?: number;
  /** Each sample is longer by a uniform fraction up to this. Default: 0. */
  noise?: number;
  /** For the noise. Default: 1. */
  seed?: number;
  uuid?: string;
  /** Whether a PyTorch function runs in FP64. Default: true. */
  isPromotable?: boolean;
  getDefect?(arm: SimulatedArm): Defect | undefined | false;
  /** Whether racecheck fails for an arm with these options. */
  hasRace?(options: Params): boolean;
  /** Called when a process starts. */
  observeProcess?(options: ProcessOptions): unknown;
  /** A response that it returns replaces the request's execution. */
  interceptRequest?(exchange: Exchange): unknown;
  /** Called after each request's execution. It may throw, or delay the response. */
  observeRequest?(exchange: Exchange): unknown;
}
