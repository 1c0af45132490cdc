import { spawnSync } from "node:child_process";
import { findOptionalNvcc, getPythonProgram } from "./toolchain.ts";

/** Prints the first visible device's architecture, or nothing. A wheel's user has Python, and may have no nvcc. */
const DRIVER_QUERY = `from ctypes import CDLL, byref, c_int
driver, major, minor = CDLL("libcuda.so.1"), c_int(), c_int()
if driver.cuInit(0) == 0 and driver.cuDeviceComputeCapability(byref(major), byref(minor), 0) == 0:
    print(f"sm_{major.value}{minor.value}")`;

/** The architecture of a device as CUDA numbers them, such as "sm_90". Null when there is no such GPU. */
export function detectArch(device = 0): string | null {
  const query = spawnSync("nvidia-smi", ["--query-gpu=compute_cap", "--format=csv,noheader"], { encoding: "utf8" });
  const capabilities = query.status === 0 ? (query.stdout.match(/^\d+\.\d+/gm) ?? []) : [];
  const visibleIds = process.env.CUDA_VISIBLE_DEVICES?.split(",") ?? capabilities.map((_, index) => String(index));
  const deviceId = visibleIds[device];
  if (!deviceId || deviceId.startsWith("-") || capabilities.length === 0) return null;
  if (new Set(capabilities).size === 1) return `sm_${capabilities[0]!.replace(".", "")}`;

  // nvidia-smi and CUDA order heterogeneous devices differently, so the architecture is queried from CUDA.
  const options = { encoding: "utf8", env: { ...process.env, CUDA_VISIBLE_DEVICES: deviceId } } as const;
  const nvcc = findOptionalNvcc();
  if (!nvcc) return spawnSync(getPythonProgram(), ["-c", DRIVER_QUERY], options).stdout?.trim() || null;
  const { stderr } = spawnSync(nvcc, ["--dryrun", "-arch=native", "-cubin", "-x", "cu", "/dev/null"], options);
  return /warning.*native/.test(stderr) ? null : (/ptxas.* -arch=(sm_\d+)/.exec(stderr)?.[1] ?? null);
}
