#pragma once

#include <aba.h>
#include <dlfcn.h>

#include "driver.h"

namespace aba_harness {

// NVML comes with the driver, not the toolkit, so it is loaded at run time. Every function returns 0 on success.
template <class... Args>
int call_nvml(const char* name, Args... args) {
  static void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  void* function = library ? dlsym(library, name) : nullptr;
  return function ? reinterpret_cast<int (*)(Args...)>(function)(args...) : -1;
}

// Null without NVML.
inline void* get_nvml_device() {
  static void* handle = [] {
    char bus_id[32];
    void* device = nullptr;
    ABA_CHECK(cudaDeviceGetPCIBusId(bus_id, sizeof bus_id, get_device_index()));
    return call_nvml("nvmlInit_v2") || call_nvml("nvmlDeviceGetHandleByPciBusId_v2", bus_id, &device) ? nullptr
                                                                                                      : device;
  }();
  return handle;
}

}  // namespace aba_harness
