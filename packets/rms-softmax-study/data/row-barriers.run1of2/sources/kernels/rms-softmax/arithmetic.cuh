// Division and square root for operands of moderate size. nvcc refines the hardware's estimate just so, and the bits
// are the same. But it also branches around code for huge and subnormal operands, which no row gives, and a short row
// would wait longer for those branches than for its exponentials.
#pragma once

namespace rms_softmax {

// 1 / x, for x from 2^-100 to 2^100.
__device__ inline float reciprocal(float x) {
  float estimate;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(estimate) : "f"(x));
  return fmaf(estimate, fmaf(-x, estimate, 1.0f), estimate);
}

// sum / count. A mean below 2^-100 may be rounded otherwise.
__device__ inline float mean(float sum, float count) {
  const float share = reciprocal(count), estimate = sum * share;
  return fmaf(share, fmaf(-count, estimate, sum), estimate);
}

// sqrtf(x), for x from 2^-100 to 2^100.
__device__ inline float square_root(float x) {
  float inverse;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(x));
  const float estimate = x * inverse;
  return fmaf(0.5f * inverse, fmaf(-estimate, estimate, x), estimate);
}

}  // namespace rms_softmax
