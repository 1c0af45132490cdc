// The ways to bring a vector of x into registers (`read`) or into shared memory (`stage`).
#pragma once

#include <cuda_pipeline_primitives.h>

#include <cstdint>

namespace rms_softmax {

constexpr int vector_width = 4;

struct alignas(vector_width * sizeof(float)) Vector {
  float at[vector_width];
};

// The block's dynamic shared memory.
__device__ inline Vector* staging_area() {
  extern __shared__ __align__(128) Vector staged[];
  return staged;
}

struct PlainReader {
  __device__ Vector read(const Vector* source) const { return *source; }
  __device__ void stage(Vector* staging, const Vector* source) const {
    __pipeline_memcpy_async(staging, source, sizeof *staging);
  }
};

// Tells L2 whether to keep what it reads as usual, or to drop that first.
class HintingReader {
 public:
  __device__ explicit HintingReader(bool keep) {
    if (keep)
      asm("createpolicy.fractional.L2::evict_normal.b64 %0, 1.0;" : "=l"(policy_));
    else
      asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy_));
  }

  __device__ Vector read(const Vector* source) const {
    Vector v;
    asm volatile("ld.global.L1::no_allocate.L2::cache_hint.v4.f32 {%0, %1, %2, %3}, [%4], %5;"
                 : "=f"(v.at[0]), "=f"(v.at[1]), "=f"(v.at[2]), "=f"(v.at[3])
                 : "l"(source), "l"(policy_));
    return v;
  }
  __device__ void stage(Vector* staging, const Vector* source) const {
    const uint32_t target = __cvta_generic_to_shared(staging);
    asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2;" ::"r"(target), "l"(source), "l"(policy_)
                 : "memory");
  }

 private:
  uint64_t policy_;
};

}  // namespace rms_softmax
