/** builds.json: for each subject of the plan, what went in and what came out. */
import { type Static, Type } from "typebox";
import { Closed, Count, FileDigest, MapOf, Name, Sha256, Text } from "./common.ts";

/** One function as ptxas reported it; `name` is mangled. `local_bytes` is its stack frame. */
const CompiledFunction = Closed({ name: Text, registers: Count, shared_bytes: Count, local_bytes: Count });

const Build = Closed({
  /** `unavailable`: it links a library that the machine lacks. */
  status: Type.Enum(["built", "failed", "unavailable"]),
  /** Why it was not built, with the compiler's errors. */
  reason: Type.Optional(Text),
  /** Empty when nothing was run, as for a plain Python file. */
  command: Type.Array(Text),
  /** Each source's `file`, with the digest it had when it was read. */
  sources: MapOf(Sha256),
  /** What was built or loaded, then the files that it links and other binaries that it needs. */
  binaries: Type.Array(FileDigest),
  /** The device code that nvcc made, with its report. Empty where aba did not compile the subject itself. */
  cubins: Type.Array(Closed({ sha256: Sha256, functions: Type.Array(CompiledFunction) })),
  /** The text of each ABA_MARKER found in the device code. */
  markers: Type.Array(Text),
});

/** The static barrier check of one arm in one case: a plain kernel's launch, or another arm's captured launches. */
const BarrierCheck = Closed({
  arm: Name,
  case: Name,
  status: Type.Enum(["safe", "divergent", "unknown"]),
  /** Barrier instructions and warp-level `.sync` operations, and how many of them are proved safe. */
  barrier_count: Count,
  proved_count: Count,
  /** Unless it is safe: the line, and the witness or what the analysis could not decide. */
  reason: Type.Optional(Text),
});

export const Builds = Closed({ arch: Text, subjects: MapOf(Build), barriers: Type.Optional(Type.Array(BarrierCheck)) });

export type Builds = Static<typeof Builds>;
export type Build = Static<typeof Build>;
export type BarrierCheck = Static<typeof BarrierCheck>;
export type CompiledFunction = Static<typeof CompiledFunction>;
