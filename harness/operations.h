// The harness's own kernels. Each function enqueues on the harness's stream, so all of them can be captured.
// The kernels stay in the namespace aba_harness, by which the sanitizer's filter excludes them.
#pragma once

#include <aba.h>

#include "tensor_types.h"

namespace aba_harness {

// The type that CUDA's 64-bit atomics take.
using Counter = unsigned long long;

// `count` equal ranges of device memory, each starting on a multiple of 16 bytes.
struct TensorCopies {
  char* first;
  int64_t bytes, count, stride;
  char* get_address(int64_t call_index) const { return first + call_index % count * stride; }
};

// A tensor's elements at any address and with any strides.
struct TensorView {
  char* data;
  Dtype dtype;
  int element_bytes, rank;
  int64_t shape[aba::max_rank], strides[aba::max_rank];
  __host__ __device__ int64_t count_columns() const { return shape[rank - 1]; }
  __host__ __device__ int64_t count_elements() const {
    int64_t count = 1;
    for (int axis = 0; axis < rank; axis++) count *= shape[axis];
    return count;
  }
};

// A number or a shape. It is a kernel's argument, so a graph holds a copy.
struct HostValues {
  int64_t byte_count;
  char bytes[sizeof(int64_t) * aba::max_rank];
};

// All ones is NaN in every floating-point type. For integers it is −1, which is too often a correct result.
__host__ __device__ inline uint8_t get_poison_byte(Dtype dtype) {
  const bool is_floating_point = dtype == Dtype::fp64 || dtype == Dtype::fp32 || dtype == Dtype::fp16 ||
                                 dtype == Dtype::bf16 || dtype == Dtype::fp8e4m3 || dtype == Dtype::fp8e5m2;
  return is_floating_point ? 0xff : 0xa5;
}

// Copies `source` into each copy; with no source, sets every byte to `byte`.
void fill_copies(const TensorCopies& copies, const char* source, uint8_t byte);
void poison_view(const TensorView& view);
// The bands of `guard_bytes` bytes on either side of each copy. Their value depends on `tensor_index`: otherwise a
// copy that overruns would write one tensor's band onto another's, and change nothing.
void write_guards(const TensorCopies& copies, int tensor_index, int guard_bytes);
void count_guard_changes(const TensorCopies& copies, int tensor_index, int guard_bytes, Counter* change_count);
// Adds the first copy's checksum to sums[0], and the others' to sums[1].
void add_checksums(const TensorCopies& copies, Counter* sums);
void copy_contiguous(const TensorView& view, char* destination);
void write_values(const HostValues& values, char* destination);
// Reads, and does not write: dirty lines would be written back at the next kernel's cost.
void evict_l2(const char* buffer, int64_t bytes);
void enqueue_spin(int64_t cycles);
// Occupies the stream, and almost none of the device, for this long.
void enqueue_delay(int64_t duration_ns);
// The device's nanosecond timer and SM 0's cycle counter. Both stay 0 if no block ran on that SM.
struct ClockMarker {
  int64_t time_ns, cycles;
};
void enqueue_marker(ClockMarker* marker);
// Part of the mangled name of the kernel that enqueue_spin launches.
constexpr const char* spin_kernel_name = "aba_harness11spin_kernel";

}  // namespace aba_harness
