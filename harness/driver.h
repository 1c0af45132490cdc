// Driver functions come through the runtime, so that the harness links on a machine that has no driver.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>
#include <cuda_runtime.h>

#include <string>

namespace aba_harness {

void* get_driver_function(const char* name, int version);
// Throws unless `status` is success. `operation` starts the message.
void check_driver_status(CUresult status, const std::string& operation);

// The device that was current at the first call: 0, unless the harness runs inside a user's process.
int get_device_index();
int get_device_attribute(cudaDeviceAttr attribute);

// The stream that all work is enqueued on.
cudaStream_t get_stream();
// Makes the stream synchronise with the legacy default stream. It has no effect once the stream exists.
void use_blocking_stream();
// Waits for the whole device, side streams included.
void synchronize_device();

}  // namespace aba_harness

// The function as that version of CUDA defined it, whatever the headers' macros now make of its name.
#define DRIVER(name, version)                                                                                          \
  [] {                                                                                                                 \
    static auto entry = reinterpret_cast<PFN_##name##_v##version>(::aba_harness::get_driver_function(#name, version)); \
    return entry;                                                                                                      \
  }()
