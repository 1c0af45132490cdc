/** environment.json and conditions.json: where and when an experiment ran. The fields are an allow-list. */
import { type Static, Type } from "typebox";
import {
  Amount,
  Closed,
  Commit,
  Count,
  FileDigest,
  MapOf,
  Name,
  Nullable,
  OrUnknown,
  Positive,
  Sha256,
  Text,
  Timestamp,
} from "./common.ts";

export const Device = Closed({
  name: Text,
  /** Distinguishes devices without revealing their UUIDs. */
  digest: Type.String({ pattern: "^[0-9a-f]{16}$" }),
  compute_capability: Text,
  multiprocessors: Positive,
  memory_bytes: Positive,
  l2_bytes: Positive,
  /** Memory clock × bus width × 2. */
  peak_bytes_per_s: OrUnknown(Positive),
  /** From which replay recomputes it. Absent in format 1. */
  memory_interface: Type.Optional(Closed({ clock_khz: Count, bus_bits: Count })),
  /** Every event span that the run saw is a multiple of it, to the precision of a float32 in milliseconds. */
  timer_tick_ns: Positive,
  /** The tick that a probe found before timing, which sizes batches and widens intervals. Absent in format 1. */
  probed_tick_ns: Type.Optional(Positive),
  /** The nominal peak. Absent in format 1. */
  sm_clock_mhz: Type.Optional(Positive),
});

/** A column of an imported table that plays no part in the comparison. docs/import.md defines the reasons. */
const IgnoredColumn = Closed({
  name: Text,
  reason: Type.Enum(["declared", "constant", "index", "timestamp", "note", "revision", "series"]),
});

export const Environment = Closed({
  /** Of plan.json's bytes, taken when it was frozen. */
  plan_sha256: Sha256,
  /** computeTimingsDigest() of timeline.csv and samples.csv, taken when they were written. */
  timings_sha256: Sha256,
  /** The timeline's clock starts here. */
  frozen_at: Timestamp,
  finished_at: Timestamp,
  command: Type.Array(Text),
  /** Null outside a repository. */
  git: Nullable(Closed({ commit: Commit, dirty: Type.Boolean() })),
  /** One digest for each tracked file that the sources may read: see src/check/data-files.ts. Absent if there is none. */
  data_sha256: Type.Optional(Type.Array(Sha256)),
  /** Name to version: aba, node, nvcc, driver, cuda, cupti, torch ... */
  tools: MapOf(Text),
  platform: Text,
  cpu: Text,
  /** As Linux lists them, such as "0-3". */
  cpu_affinity: OrUnknown(Text),
  /** Null in an import. */
  device: Nullable(Device),
  /** Only in an import. */
  imported: Type.Optional(
    Closed({
      format: Text,
      device: OrUnknown(Text),
      files: Type.Array(FileDigest),
      ignored_columns: Type.Optional(Type.Array(IgnoredColumn)),
    }),
  ),
});

const DeviceReading = Closed({
  at_ns: Count,
  sm_clock_mhz: OrUnknown(Count),
  memory_clock_mhz: OrUnknown(Count),
  temperature_c: OrUnknown(Count),
  utilization_percent: OrUnknown(Count),
  throttle_reasons: OrUnknown(Type.Array(Text)),
  other_processes: OrUnknown(Count),
  host_load: Amount,
});

export const Conditions = Closed({
  /** Cases that were timed between two readings: one at a time, except in format 1. Every timed case is in exactly one. */
  case_groups: Type.Array(Closed({ cases: Type.Array(Name), before: DeviceReading, after: DeviceReading })),
  /** Wall seconds for which the GPU was held, by stage. Failed and interrupted attempts count. */
  stage_durations: Type.Array(Closed({ stage: Name, duration_s: Amount })),
  /** Harness processes that ended early, and times that the run was resumed. */
  restarts: Count,
  resumes: Count,
});

export type Environment = Static<typeof Environment>;
export type IgnoredColumn = Static<typeof IgnoredColumn>;
export type Device = Static<typeof Device>;
export type Conditions = Static<typeof Conditions>;
export type DeviceReading = Static<typeof DeviceReading>;
