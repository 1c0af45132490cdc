#include "device_memory.h"

#include <aba.h>

#include <algorithm>
#include <deque>
#include <fstream>

#include "driver.h"
#include "protocol.h"

namespace aba_harness {
namespace {

// The cache holds at most the device's memory divided by this.
constexpr int64_t cache_divisor = 64;

// Reuse needs no synchronisation, since every use of a block is on the harness's stream or has been awaited.
struct BlockCache {
  struct Block {
    void* data;
    int64_t bytes;
  };
  std::deque<Block> blocks;  // the oldest first
  int64_t total_bytes = 0, max_bytes = 0;

  void* take_block(int64_t bytes) {
    const auto block = std::find_if(blocks.begin(), blocks.end(), [&](Block& item) { return item.bytes == bytes; });
    if (block == blocks.end()) return nullptr;
    void* data = block->data;
    blocks.erase(block);
    total_bytes -= bytes;
    return data;
  }

  void release_block(Block block) {
    if (block.bytes > max_bytes / 4) return void(cudaFree(block.data));
    blocks.push_back(block);
    total_bytes += block.bytes;
    trim_blocks(max_bytes);
  }

  void trim_blocks(int64_t limit_bytes) {
    for (; total_bytes > limit_bytes; blocks.pop_front()) {
      cudaFree(blocks.front().data);
      total_bytes -= blocks.front().bytes;
    }
  }
};
BlockCache& block_cache = *new BlockCache;

}  // namespace

void enable_block_cache() {
  size_t free_bytes = 0, total_bytes = 0;
  if (cudaMemGetInfo(&free_bytes, &total_bytes) == cudaSuccess) block_cache.max_bytes = total_bytes / cache_divisor;
}

DeviceMemory allocate_device_memory(int64_t bytes) {
  void* data = block_cache.take_block(bytes);
  if (!data && cudaMalloc(&data, bytes) != cudaSuccess) {
    cudaGetLastError();
    block_cache.trim_blocks(0);
    aba::check(cudaMalloc(&data, bytes), ("allocating " + std::to_string(bytes) + " bytes").c_str());
  }
  return DeviceMemory(static_cast<char*>(data), [bytes](char* block) { block_cache.release_block({block, bytes}); });
}

DeviceMemory upload_file(const std::string& path, int64_t bytes) {
  DeviceMemory memory = allocate_device_memory(bytes);
  std::vector<char> chunk(std::min<int64_t>(bytes, 4 << 20));
  std::ifstream file(path, std::ios::binary);
  for (int64_t offset = 0; offset < bytes; offset += file.gcount()) {
    if (!file.read(chunk.data(), std::min<int64_t>(chunk.size(), bytes - offset)))
      throw std::runtime_error("cannot read " + path + ": expected " + std::to_string(bytes) + " bytes, got " +
                               std::to_string(offset + file.gcount()));
    ABA_CHECK(
        cudaMemcpyAsync(memory.get() + offset, chunk.data(), file.gcount(), cudaMemcpyHostToDevice, get_stream()));
  }
  return memory;
}

void write_file(const std::string& path, const char* data, size_t bytes) {
  if (!std::ofstream(path, std::ios::binary).write(data, bytes).flush())
    throw CommandError("disk", "cannot write " + path);
}

}  // namespace aba_harness
