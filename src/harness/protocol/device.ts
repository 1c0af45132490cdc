/** Commands about the process and its device. */
import { Type } from "typebox";
import { Count, MapOf, OrUnknown, Text } from "../../format/schema/common.ts";
import { defineCommand, describeField, Hex } from "./fields.ts";

export const DEVICE_COMMANDS = {
  open_device: defineCommand({
    description: "Sets the CPU affinity, creates the CUDA context and the stream, and describes the current device.",
    request: {
      cpu_count: describeField(Count, "How many of the allowed CPUs to keep, counted from the last. 0 keeps all."),
      blocking_stream: Type.Optional(
        describeField(
          Type.Boolean(),
          "Whether the stream synchronises with the legacy default stream. A launch on that one then fails a capture, and is ordered in direct calls.",
        ),
      ),
    },
    response: {
      name: describeField(Text, "The device's product name."),
      uuid: describeField(Hex, "The device's UUID, without hyphens."),
      compute_major: describeField(Count, "The major number of the compute capability."),
      compute_minor: describeField(Count, "The minor number of the compute capability."),
      multiprocessor_count: describeField(Count, "The number of SMs."),
      memory_bytes: describeField(Count, "The size of global memory."),
      l2_bytes: describeField(Count, "The size of the L2 cache."),
      sm_clock_khz: describeField(Count, "The nominal peak SM clock."),
      memory_clock_khz: describeField(Count, "The peak memory clock."),
      memory_bus_bits: describeField(Count, "The width of the memory bus."),
      runtime_version: describeField(Count, "The CUDA runtime's version, as 1000 × major + 10 × minor."),
      driver_version: describeField(OrUnknown(Text), "The driver's version, from NVML."),
      cpus: describeField(Type.Array(Count), "The CPUs that the process may now run on, in ascending order."),
    },
  }),

  read_conditions: defineCommand({
    description: "Reads the device's sensors through NVML.",
    request: {},
    response: {
      at_ns: describeField(Type.Integer(), "The host clock at the reading."),
      sm_clock_mhz: describeField(OrUnknown(Count), "The current SM clock."),
      memory_clock_mhz: describeField(OrUnknown(Count), "The current memory clock."),
      temperature_c: describeField(OrUnknown(Count), "The die temperature."),
      utilization_percent: describeField(OrUnknown(Count), "The share of recent time in which a kernel ran."),
      throttle_mask: describeField(OrUnknown(Count), "NVML's `nvmlClocksEventReason` bits."),
      process_count: describeField(OrUnknown(Count), "The compute processes that NVML lists, harnesses included."),
    },
  }),

  get_versions: defineCommand({
    description: "Gives the versions of Python and of the frameworks that subjects have imported.",
    request: {},
    response: { versions: describeField(MapOf(Text), "By package name. Empty outside the Python host.") },
  }),

  reset_harness: defineCommand({
    description:
      "Replaces a restart inside a user's process: destroys all batches, bindings and cases, and detaches the tracer. The arena stays.",
    request: { frozen_ms: describeField(Count, "The host clock's new origin, in milliseconds since 1970.") },
    response: {},
  }),

  stop_harness: defineCommand({
    description: "Ends the request loop after this response, so that the process exits with code 0.",
    request: {},
    response: {},
  }),
};
