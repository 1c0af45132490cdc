/** timeline.csv and samples.csv. No field needs quoting, and an empty one is null. */
import type { CacheLabel } from "./constants.ts";

/**
 * One arm's samples in one block. Measurements are listed as they ran. Those of a block are consecutive: control,
 * candidates and references in the plan's order, then the recheck. They never overlap, except that those of an
 * interleaved block all have the block's start and end.
 */
export interface Measurement {
  /** Its line in the timeline, from 0. */
  measurement: number;
  case: string;
  /** As planned. */
  method: string;
  cache: CacheLabel;
  /** From 0. */
  block: number;
  /** An arm's name, or RECHECK. */
  arm: string;
  /** The first GRAPH_PREFIX digits of the digest of the graph that was instantiated for it. */
  graph: string | null;
  /** A digest of the tensors' addresses, then the block digest: see placement.ts. */
  placement: string | null;
  /** The host's clock around its samples, since `frozen_at`. Null in an import. */
  start_ns: number | null;
  end_ns: number | null;
}

/** Samples are listed by measurement, and within it as they ran. */
export interface Sample {
  measurement: number;
  calls: number;
  /** An integer, except in an import. */
  span_ns: number;
  /** Event methods: the host watches both events complete, which brackets the span by a second clock. */
  host_min_ns: number | null;
  host_max_ns: number | null;
  /** The host's clock at its start; for an event method, the earliest that it can be. Absent in an import. */
  start_ns?: number;
  /** Event methods: the device's own timer between two marker kernels that enclose the events. */
  marker_span_ns?: number;
  /** The mean clock of one SM between those markers. */
  sm_clock_mhz?: number;
  /** In `sustained` mode: the card's mean power during the measurement. */
  power_mw?: number;
}

export const GRAPH_PREFIX = 12;

export const MEASUREMENT_COLUMNS = [
  "measurement",
  "case",
  "method",
  "cache",
  "block",
  "arm",
  "graph",
  "placement",
  "start_ns",
  "end_ns",
] as const satisfies (keyof Measurement)[];
export const SAMPLE_COLUMNS = [
  "measurement",
  "calls",
  "span_ns",
  "host_min_ns",
  "host_max_ns",
  "start_ns",
  "marker_span_ns",
  "sm_clock_mhz",
  "power_mw",
] as const satisfies (keyof Sample)[];

export function formatCsv<T>(columns: readonly (keyof T & string)[], records: readonly T[]): string {
  const lines = records.map((record) => columns.map((column) => record[column] ?? "").join(","));
  return `${[columns.join(","), ...lines].join("\n")}\n`;
}
