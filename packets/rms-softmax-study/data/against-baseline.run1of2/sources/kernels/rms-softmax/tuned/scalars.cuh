// One thread's share of a short row, or of a small matrix, where latency counts and bandwidth does not.
#pragma once

#include "../problem.cuh"
#include "readers.cuh"

namespace rms_softmax {

// Does what a Fragment does, with `Count` single elements that lie `Threads` apart. Nothing branches before the stores,
// so the elements' instructions overlap: past the end of the row or the matrix a thread reads the last element or row
// again, and leaves it out of the sums and of y.
template <int Count, int Threads>
class Scalars {
 public:
  __device__ Scalars(const Problem& p, int row, int rank)
      : row_start_(p.row_start(min(row, p.rows - 1))), rank_(rank), cols_(p.cols), in_matrix_(row < p.rows) {}

  __device__ void load(const float* x, PlainReader) {
#pragma unroll
    for (int i = 0; i < Count; i++) values_[i] = (x + row_start_)[min(col(i), cols_ - 1)];
  }

  __device__ Stats stats() const {
    return merge_tree<Count>([&](int i) {
      const Stats own = Stats::of(values_[i]);
      return Stats{counted(i, own.energy), own.max};
    });
  }

  __device__ Sum exponentiate(Exponential exponential) {
    return merge_tree<Count>([&](int i) { return counted(i, {values_[i] = exponential(values_[i])}); });
  }

  __device__ void store_scaled(float* y, float factor) const {
    float* first = y + row_start_ + rank_;
    const unsigned end = in_matrix_ ? cols_ : 0;
#pragma unroll
    for (int i = 0; i < Count; i++)
      if (col(i) < end) first[i * Threads] = values_[i] * factor;
  }

 private:
  __device__ unsigned col(int i) const { return rank_ + i * Threads; }
  __device__ Sum counted(int i, Sum term) const { return {col(i) < cols_ ? term.value : 0.0f}; }

  float values_[Count];
  int64_t row_start_;
  unsigned rank_, cols_;
  bool in_matrix_;
};

}  // namespace rms_softmax
