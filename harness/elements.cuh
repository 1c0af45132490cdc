// What the harness's kernels share: how they are launched, and how they read a tensor's elements.
#pragma once

#include <cuda_fp16.h>

#include <algorithm>

#include "driver.h"
#include "operations.h"

namespace aba_harness {

constexpr int threads_per_block = 256;

#define FOR_EACH_INDEX(i, count)                                                       \
  for (int64_t i = blockIdx.x * int64_t(threads_per_block) + threadIdx.x; i < (count); \
       i += gridDim.x * int64_t(threads_per_block))
#define FOR_EACH_COPY(base, copies)                                       \
  for (int64_t copy = blockIdx.y; copy < copies.count; copy += gridDim.y) \
    if (char* base = copies.first + copy * copies.stride)

template <class... Params, class... Args>
static void launch_kernel(void (*kernel)(Params...), int64_t item_count, int64_t copy_count, Args... args) {
  dim3 grid(std::clamp<int64_t>((item_count + threads_per_block - 1) / threads_per_block, 1, 4096),
            std::min<int64_t>(copy_count, 1024));
  kernel<<<grid, threads_per_block, 0, get_stream()>>>(args...);
  ABA_CHECK(cudaGetLastError());
}

__device__ inline uint64_t load_bits(const char* data, int64_t offset, int bytes) {
  if (bytes == 1) return reinterpret_cast<const uint8_t*>(data)[offset];
  if (bytes == 2) return reinterpret_cast<const uint16_t*>(data)[offset];
  if (bytes == 4) return reinterpret_cast<const uint32_t*>(data)[offset];
  return reinterpret_cast<const uint64_t*>(data)[offset];
}

__device__ inline double decode_bits(uint64_t bits, Dtype dtype) {
  switch (dtype) {
    case Dtype::fp64:
      return __longlong_as_double(bits);
    case Dtype::fp32:
      return __uint_as_float(bits);
    case Dtype::fp16:
      return __half2float(__ushort_as_half(bits));
    case Dtype::bf16:
      return __uint_as_float(bits << 16);
    case Dtype::fp8e5m2:
      return __half2float(__ushort_as_half(bits << 8));
    case Dtype::fp8e4m3:  // moved into fp16's fields, whose bias is 8 greater
      return (bits & 0x7f) == 0x7f ? nan("")
                                   : 256.0 * __half2float(__ushort_as_half((bits & 0x80) << 8 | (bits & 0x7f) << 7));
    case Dtype::int8:
      return int8_t(bits);
    case Dtype::int16:
      return int16_t(bits);
    case Dtype::int32:
      return int32_t(bits);
    case Dtype::int64:
      return int64_t(bits);
    default:
      return bits;
  }
}

__device__ inline int64_t get_element_offset(const TensorView& view, int64_t index) {
  int64_t offset = 0;
  for (int axis = view.rank - 1; axis >= 0; index /= view.shape[axis--])
    offset += index % view.shape[axis] * view.strides[axis];
  return offset;
}

template <class T>
__device__ inline T sum_over_warp(T value) {
  for (int step = 16; step; step /= 2) value += __shfl_xor_sync(~0u, value, step);
  return value;
}

__device__ inline void add_warp_total(Counter* total, Counter value) {
  value = sum_over_warp(value);
  if (threadIdx.x % 32 == 0 && value) atomicAdd(total, value);
}

}  // namespace aba_harness
