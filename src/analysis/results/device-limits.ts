/** The device's physical limits, from the properties that environment.json records. */
import type { Device } from "../../format/schema/environment.ts";

/** An arithmetic unit's input type. `tf32` is fp32 on tensor cores. */
export type Precision = "fp64" | "fp32" | "tf32" | "fp16" | "bf16" | "fp8" | "int8";

/**
 * Dense operations of one SM in one clock, by compute capability, with a multiply-add as two. All but `fp32` are those of
 * tensor cores where the SM has them for that type, in the fastest product of the generation.
 */
const FLOPS_PER_SM_CLOCK: Record<string, Partial<Record<Precision, number>>> = {
  "7.5": { fp64: 4, fp32: 128, fp16: 1024, int8: 2048 },
  "8.0": { fp64: 128, fp32: 128, tf32: 1024, fp16: 2048, bf16: 2048, int8: 4096 },
  "8.6": { fp64: 4, fp32: 256, tf32: 512, fp16: 1024, bf16: 1024, int8: 2048 },
  "8.9": { fp64: 4, fp32: 256, tf32: 512, fp16: 1024, bf16: 1024, fp8: 2048, int8: 2048 },
  "9.0": { fp64: 256, fp32: 256, tf32: 2048, fp16: 4096, bf16: 4096, fp8: 8192, int8: 8192 },
  "10.0": { fp64: 128, fp32: 256, tf32: 4096, fp16: 8192, bf16: 8192, fp8: 16384, int8: 16384 },
  "12.0": { fp64: 4, fp32: 256, tf32: 512, fp16: 1024, bf16: 1024, fp8: 2048, int8: 2048 },
};
/** No cache delivers more to an SM. */
const L1_BYTES_PER_SM_CLOCK = 128;

export interface ComputeLimit {
  precision: Precision;
  flops_per_sm_clock: number;
  flop_per_s: number;
}

/** Two transfers in each clock. */
export const computePeakBytesPerS = ({ clock_khz, bus_bits }: NonNullable<Device["memory_interface"]>) =>
  clock_khz * 1000 * (bus_bits / 8) * 2 || ("unknown" as const);

export const getPeakBytesPerS = (device: Device | null): number | null =>
  typeof device?.peak_bytes_per_s === "number" ? device.peak_bytes_per_s : null;

/** Over all SMs. 0 where the clock is not recorded. */
const getSmClocksPerS = ({ multiprocessors, sm_clock_mhz = 0 }: Device): number => multiprocessors * sm_clock_mhz * 1e6;

export const getPeakCacheBytesPerS = (device: Device): number =>
  getSmClocksPerS(device) * L1_BYTES_PER_SM_CLOCK || Number.POSITIVE_INFINITY;

/** Empty for an unknown compute capability. */
export function listComputeLimits(device: Device | null): ComputeLimit[] {
  if (!device?.sm_clock_mhz || !Object.hasOwn(FLOPS_PER_SM_CLOCK, device.compute_capability)) return [];
  return Object.entries(FLOPS_PER_SM_CLOCK[device.compute_capability]!).map(([precision, flops_per_sm_clock]) => ({
    precision: precision as Precision,
    flops_per_sm_clock,
    flop_per_s: flops_per_sm_clock * getSmClocksPerS(device),
  }));
}

/** Of the fastest unit that takes operands of `dtype`: no record shows whether an fp32 kernel uses tensor cores. */
export function findComputeLimit(limits: ComputeLimit[], dtype = ""): ComputeLimit | null {
  const findLimit = (name: string) => limits.find(({ precision }) => precision === name);
  return (dtype === "fp32" && findLimit("tf32")) || findLimit(dtype.replace(/(?<=^fp8).*|^u(?=int8)/, "")) || null;
}
