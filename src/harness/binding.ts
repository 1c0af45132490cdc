/** What the pool needs in order to run a subject on a case. */
import { packArguments } from "../build/arguments.ts";
import type { Artifact } from "../build/built.ts";
import type { Case, PlannedArm, Subject } from "../format/schema/plan.ts";
import type { HarnessRequest } from "./protocol/index.ts";

/** How a batch uses memory: each call has its own `inout` tensors, and calls rotate over `copies` of the others. */
export interface Footprint {
  calls: number;
  copies: number;
}

export const SINGLE_CALL_FOOTPRINT: Readonly<Footprint> = { calls: 1, copies: 1 };

export interface Layout {
  request: HarnessRequest<"set_layout">;
  /** Sufficient for this footprint under any seed. */
  arena_bytes: number;
}

export type InputRequest = HarnessRequest<"upload_input" | "generate_input" | "derive_input">;
export type UploadRequest = InputRequest | HarnessRequest<"call_input_function" | "upload_expected" | "compute_oracle">;

export interface ResetOptions {
  /** Also refills `state` tensors. Default: false. */
  resetState?: boolean;
  /** Fills outputs and scratch with poison. Default: true. */
  poisonOutputs?: boolean;
}

/** A case's tensors and their data. */
export interface HarnessCase {
  readonly benchmarkCase: Case;
  readonly definition: HarnessRequest<"define_case">;
  /** Append-only while any process holds the case's data. */
  readonly uploads: readonly UploadRequest[];
  computeLayout(footprint: Footprint, seed: number): Layout;
  createResetRequest(inputSet: number, options?: ResetOptions): HarnessRequest<"reset_tensors">;
  recordChecksum(upload: { input_set: number; tensor: string }, checksum: string): void;
}

/** A subject in one case. */
export interface Binding {
  data: HarnessCase;
  plannedArm: PlannedArm;
  subject: Subject;
  artifact: Artifact;
}

export const getBindingId = ({ data, plannedArm }: Binding): string => `${data.benchmarkCase.name}/${plannedArm.arm}`;

function describeSubject({ data, plannedArm, subject, artifact }: Binding): HarnessRequest<"bind_arm">["subject"] {
  const { kind, path } = artifact;
  if (kind === "launcher") return { kind, path };
  if (kind === "python") {
    return { kind, path, tree: artifact.tree, entry: subject.entry!, is_factory: subject.factory ?? false };
  }
  const launch = plannedArm.launch!;
  return {
    kind,
    path,
    module_key: plannedArm.subject,
    symbol: artifact.symbol,
    grid: launch.grid,
    block: launch.block,
    cluster: launch.cluster,
    cooperative: launch.cooperative ?? false,
    shared_bytes: launch.shared_bytes,
    args: packArguments(launch, artifact.parameters, data.benchmarkCase.tensors),
  };
}

export const createBindRequest = (binding: Binding): HarnessRequest<"bind_arm"> => ({
  command: "bind_arm",
  binding: getBindingId(binding),
  case: binding.data.benchmarkCase.name,
  params: { ...binding.data.benchmarkCase.params, ...binding.plannedArm.options },
  subject: describeSubject(binding),
});

export const createCaptureRequest = (binding: Binding, call_count: number): HarnessRequest<"capture_batch"> => ({
  command: "capture_batch",
  binding: getBindingId(binding),
  call_count,
});

export const createDirectRequest = (binding: Binding, call_count: number): HarnessRequest<"create_direct_batch"> => ({
  command: "create_direct_batch",
  binding: getBindingId(binding),
  call_count,
});
