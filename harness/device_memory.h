// Device allocations, and their transfer from and to files.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace aba_harness {

// A static one is created with `new` and never destroyed, since the CUDA runtime's own teardown may come first.
using DeviceMemory = std::shared_ptr<char>;

DeviceMemory allocate_device_memory(int64_t bytes);
// From now on freed blocks, up to a small share of the device's memory, serve later allocations of the same size. A
// harness that measures many plans would otherwise spend much of each in cudaMalloc and cudaFree.
void enable_block_cache();
// Copies the file's first `bytes` bytes to a new allocation, on the harness's stream.
DeviceMemory upload_file(const std::string& path, int64_t bytes);
// Writes host memory. Throws a CommandError of the kind `disk`.
void write_file(const std::string& path, const char* data, size_t bytes);

}  // namespace aba_harness
