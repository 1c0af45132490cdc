/** Converts the harness's device properties and sensor readings into records. */
import { loadavg } from "node:os";
import { computePeakBytesPerS } from "../analysis/results/device-limits.ts";
import { sha256 } from "../format/digest.ts";
import type { Device, DeviceReading } from "../format/schema/environment.ts";
import type { HarnessPool } from "../harness/pool.ts";
import type { HarnessResponse } from "../harness/protocol/index.ts";
import { isOnTick } from "../stats/tick.ts";

/** NVML's nvmlClocksEventReason bits, from the lowest. */
const THROTTLE_REASONS = [
  "idle",
  "application_clocks",
  "power_cap",
  "hardware_slowdown",
  "sync_boost",
  "software_thermal",
  "hardware_thermal",
  "power_brake",
  "display_clock",
];

const computeGcd = (a: number, b: number): number => (b === 0 ? a : computeGcd(b, a % b));

/** The largest step that divides `tick_ns` and every span. */
export const findCommonTick = (tick_ns: number, spans_ns: number[]): number =>
  spans_ns.reduce((tick, span_ns) => (isOnTick(span_ns, tick) ? tick : computeGcd(span_ns, tick)), tick_ns);

export async function describeDevice(pool: HarnessPool): Promise<Device> {
  const client = await pool.getAnyClient();
  const { spans_ns } = await client.sendRequest({ command: "probe_timer" });
  const properties = pool.deviceProperties!;
  const tick_ns = findCommonTick(0, spans_ns) || 1;
  const memory_interface = { clock_khz: properties.memory_clock_khz, bus_bits: properties.memory_bus_bits };
  return {
    name: properties.name,
    digest: sha256(`aba device ${properties.uuid}`).slice(0, 16),
    compute_capability: `${properties.compute_major}.${properties.compute_minor}`,
    multiprocessors: properties.multiprocessor_count,
    memory_bytes: properties.memory_bytes,
    l2_bytes: properties.l2_bytes,
    peak_bytes_per_s: computePeakBytesPerS(memory_interface),
    memory_interface,
    timer_tick_ns: tick_ns,
    probed_tick_ns: tick_ns,
    sm_clock_mhz: Math.round(properties.sm_clock_khz / 1000) || undefined,
  };
}

/** The UUID in both of the forms that tools print. */
export const formatDeviceIds = ({ uuid }: HarnessResponse<"open_device">): string[] => [
  uuid,
  uuid.replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"),
];

export function formatCpus(cpus: number[]): string {
  const ranges: number[][] = [];
  for (const cpu of cpus) {
    if (ranges.at(-1)?.[1] === cpu - 1) ranges.at(-1)![1] = cpu;
    else ranges.push([cpu, cpu]);
  }
  return ranges.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",") || "unknown";
}

/** The versions of the driver, the runtime, CUPTI and the frameworks that the subjects have loaded. */
export async function readToolVersions(pool: HarnessPool): Promise<Record<string, string>> {
  const { driver_version: driver, runtime_version: runtime } = pool.deviceProperties!;
  const versions: Record<string, string> = { driver, cuda: `${Math.floor(runtime / 1000)}.${(runtime % 1000) / 10}` };
  if ("version" in pool.cupti) versions.cupti = String(pool.cupti.version);
  for (const client of pool.clients) {
    Object.assign(versions, (await client.sendRequest({ command: "get_versions" })).versions);
  }
  return versions;
}

export async function readConditions(pool: HarnessPool): Promise<DeviceReading> {
  const client = await pool.getAnyClient();
  const { throttle_mask: mask, process_count, ...sensors } = await client.sendRequest({ command: "read_conditions" });
  const harnessCount = pool.clients.length;
  return {
    ...sensors,
    throttle_reasons: mask === "unknown" ? mask : THROTTLE_REASONS.filter((_, bit) => mask & (1 << bit)),
    // In a container NVML may omit even the harness's processes, and its count is then meaningless.
    other_processes:
      process_count === "unknown" || process_count < harnessCount ? "unknown" : process_count - harnessCount,
    host_load: Number(loadavg()[0]!.toFixed(2)),
  };
}

export function getConditionWarnings({ other_processes, throttle_reasons }: DeviceReading): string[] {
  const warnings = [];
  if (other_processes !== "unknown" && other_processes > 0) {
    warnings.push(
      "another process is using this GPU, so verdicts may be unresolved or drifted. See nvidia-smi; stop it, or pick an idle GPU with --device.",
    );
  }
  const slowdownReasons =
    throttle_reasons === "unknown" ? [] : throttle_reasons.filter((name) => /slowdown|thermal|brake/.test(name));
  if (slowdownReasons.length > 0) {
    warnings.push(
      `the GPU is throttled (${slowdownReasons.join(", ")}), so times may drift. Let it cool, or check its power supply.`,
    );
  }
  return warnings;
}
