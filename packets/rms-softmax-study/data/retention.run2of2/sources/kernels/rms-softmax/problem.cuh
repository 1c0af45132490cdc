// RMS-scaled softmax, for each row: s = 1 / sqrt(mean(x²) + 1e-5), e = exp((x - max x) · s), y = e / Σe.
#pragma once

#include "../common/launch.cuh"
#include "../common/reduce.cuh"
#include "arithmetic.cuh"

namespace rms_softmax {

using namespace kernels;

struct Problem {
  const float* x;
  float* y;
  float* denominators;  // Σe of each row; null when the experiment does not ask for it
  int rows;
  int cols;

  static Problem of(const aba::Call& call) {
    // Leaves room to index past the end of a row in 32 bits.
    constexpr int64_t max_extent = 1 << 30;
    const aba::Tensor& x = call.tensor("x");
    if (x.rank != 2 || std::strcmp(x.dtype, "fp32") != 0 || x.shape[0] > max_extent || x.shape[1] > max_extent ||
        x.bytes != x.shape[0] * x.shape[1] * static_cast<int64_t>(sizeof(float)))
      throw std::runtime_error("tensor x must be dense fp32 of shape [rows, cols], each at most 2^30");
    const int rows = x.shape[0], cols = x.shape[1];
    return {call.data<float>("x"), workspace<float>(call, "y", int64_t{rows} * cols),
            call.has_tensor("denominator") ? workspace<float>(call, "denominator", rows) : nullptr, rows, cols};
  }

  __device__ int64_t row_start(int row) const { return int64_t{row} * cols; }
  __device__ void report_denominator(int row, float denominator) const {
    if (denominators) denominators[row] = denominator;
  }
};

// The scale is positive, so the maximum can be taken before it is known and travel with Σx².
struct alignas(8) Stats {
  Sum energy;
  Max max;

  __device__ static Stats of(float x) { return {{x * x}, {x}}; }
  __device__ static Stats identity() { return {Sum::identity(), Max::identity()}; }
  __device__ Stats merge(Stats other) const { return {energy.merge(other.energy), max.merge(other.max)}; }
  __device__ Stats from_lane_xor(int offset) const { return {energy.from_lane_xor(offset), max.from_lane_xor(offset)}; }
};

__device__ inline float rms_scale(Sum energy, int cols) {
  return reciprocal(square_root(mean(energy.value, cols) + 1e-5f));
}

// Maps an element of one row to its exponential.
struct Exponential {
  float max;
  float scale;

  __device__ static Exponential of(Stats row, int cols) { return {row.max.value, rms_scale(row.energy, cols)}; }
  __device__ float exponent(float x) const { return (x - max) * scale; }
  __device__ float operator()(float x) const { return expf(exponent(x)); }
};

}  // namespace rms_softmax
