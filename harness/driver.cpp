#include "driver.h"

#include <aba.h>

namespace aba_harness {

void* get_driver_function(const char* name, int version) {
  void* entry = nullptr;
#if CUDA_VERSION >= 12050
  ABA_CHECK(cudaGetDriverEntryPointByVersion(name, &entry, version, cudaEnableDefault, nullptr));
#else
  // CUDA 12.4 gives the newest version that it knows, which is the one asked for in every use here.
  ABA_CHECK(cudaGetDriverEntryPoint(name, &entry, cudaEnableDefault, nullptr));
#endif
  if (!entry)
    throw std::runtime_error(std::string("the driver has no ") + name + "; aba needs one for CUDA 12.4 or later");
  return entry;
}

void check_driver_status(CUresult status, const std::string& operation) {
  if (status == CUDA_SUCCESS) return;
  const char* text = nullptr;
  DRIVER(cuGetErrorString, 6000)(status, &text);
  throw std::runtime_error(operation + ": " + (text ? text : "unknown error"));
}

static unsigned stream_flags = cudaStreamNonBlocking;

void use_blocking_stream() { stream_flags = cudaStreamDefault; }

cudaStream_t get_stream() {
  static cudaStream_t stream = [] {
    cudaStream_t created;
    ABA_CHECK(cudaStreamCreateWithFlags(&created, stream_flags));
    return created;
  }();
  return stream;
}

int get_device_index() {
  static const int index = [] {
    int current = 0;
    aba::check(cudaGetDevice(&current), "no usable GPU");
    return current;
  }();
  return index;
}

int get_device_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  ABA_CHECK(cudaDeviceGetAttribute(&value, attribute, get_device_index()));
  return value;
}

void synchronize_device() { ABA_CHECK(cudaDeviceSynchronize()); }

}  // namespace aba_harness
