// The device's properties and its sensors.
#include <aba.h>
#include <sched.h>

#include "driver.h"
#include "hex.h"
#include "host_clock.h"
#include "nvml.h"
#include "protocol.h"

namespace aba_harness {
namespace {

// The first field of what NVML writes through its last argument.
template <class T, class... Args>
Json read_sensor(const char* name, Args... args) {
  T values[2] = {};
  return get_nvml_device() && !call_nvml(name, get_nvml_device(), args..., values) ? Json(values[0]) : Json("unknown");
}

Json count_compute_processes() {
  constexpr int insufficient_size = 7;
  unsigned count = 0;
  void* device = get_nvml_device();
  const int status = device ? call_nvml("nvmlDeviceGetComputeRunningProcesses_v3", device, &count, (void*)nullptr) : -1;
  return status == 0 || status == insufficient_size ? Json(count) : Json("unknown");
}

// Keeps the last `cpu_count` of the allowed CPUs, or all of them for 0: the first ones serve most interrupts.
std::vector<int> set_cpu_affinity(size_t cpu_count) {
  cpu_set_t set;
  std::vector<int> cpus;
  if (sched_getaffinity(0, sizeof set, &set)) return cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  if (cpu_count == 0 || cpu_count >= cpus.size()) return cpus;
  for (size_t i = 0; i < cpus.size() - cpu_count; i++) CPU_CLR(cpus[i], &set);
  if (sched_setaffinity(0, sizeof set, &set)) return cpus;
  return {cpus.end() - cpu_count, cpus.end()};
}

}  // namespace

COMMAND(open_device) {
  const JsonValue* blocking_stream = request.find_member("blocking_stream");
  if (blocking_stream && blocking_stream->get_boolean()) use_blocking_stream();
  const std::vector<int> cpus = set_cpu_affinity(request["cpu_count"].get_integer());
  cudaDeviceProp device;
  aba::check(cudaGetDeviceProperties(&device, get_device_index()), "no usable GPU");
  get_stream();
  int runtime_version = 0;
  ABA_CHECK(cudaRuntimeGetVersion(&runtime_version));
  char driver_version[80];
  if (!get_nvml_device() || call_nvml("nvmlSystemGetDriverVersion", driver_version, unsigned(sizeof driver_version)))
    std::strcpy(driver_version, "unknown");
  return Json()
      .set("name", device.name)
      .set("uuid", encode_hex(device.uuid.bytes))
      .set("compute_major", device.major)
      .set("compute_minor", device.minor)
      .set("multiprocessor_count", device.multiProcessorCount)
      .set("memory_bytes", device.totalGlobalMem)
      .set("l2_bytes", device.l2CacheSize)
      .set("sm_clock_khz", get_device_attribute(cudaDevAttrClockRate))
      .set("memory_clock_khz", get_device_attribute(cudaDevAttrMemoryClockRate))
      .set("memory_bus_bits", get_device_attribute(cudaDevAttrGlobalMemoryBusWidth))
      .set("runtime_version", runtime_version)
      .set("driver_version", driver_version)
      .set("cpus", cpus);
}

COMMAND(read_conditions) {
  constexpr int sm_clock = 1, memory_clock = 2, die_sensor = 0;
  return Json()
      .set("at_ns", read_host_clock_ns())
      .set("sm_clock_mhz", read_sensor<unsigned>("nvmlDeviceGetClockInfo", sm_clock))
      .set("memory_clock_mhz", read_sensor<unsigned>("nvmlDeviceGetClockInfo", memory_clock))
      .set("temperature_c", read_sensor<unsigned>("nvmlDeviceGetTemperature", die_sensor))
      .set("utilization_percent", read_sensor<unsigned>("nvmlDeviceGetUtilizationRates"))
      .set("throttle_mask", read_sensor<unsigned long long>("nvmlDeviceGetCurrentClocksEventReasons"))
      .set("process_count", count_compute_processes());
}

}  // namespace aba_harness
