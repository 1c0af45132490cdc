// The kernels that compare an output with its expected values. src/numerics/tolerances.ts defines the rule.
#pragma once

#include "operations.h"

namespace aba_harness {

struct ExpectedView {
  const char* values;  // contiguous, or null
  Dtype dtype;
  int element_bytes;
};

struct Tolerance {
  double atol, rtol, scale_rtol;
  bool is_quantised, accepts_nan;
};

// What an output is compared with.
struct Expectation {
  ExpectedView current;   // without values, only `unwritten_count` and `nonfinite_count` are computed
  ExpectedView previous;  // those of the input set that ran before, for `stale_count`
  const double* scales;
  int64_t scale_length;
  Tolerance tolerance;
  const char* initial;  // an inout tensor's values before the call; null for an output, which starts as poison
};

// PROTOCOL.md describes the counts, under validate_outputs.
struct ErrorStatistics {
  Counter wrong_count, nan_count, unwritten_count, nonfinite_count, inexact_count, stale_count, nonzero_count;
  Counter worst_element;              // the error over its bound as a float's bits, above a 32-bit index
  Counter row_sum_bits, row_l1_bits;  // the worst row's, as a double's bits
  Counter typical_scale_bits;
};

struct ElementSample {
  uint64_t index, bits, expected_bits, scale_bits;
};

// `scales` holds the sum of the logarithms of the rows' positive RMS values, their count, and then each row's RMS.
constexpr int scale_header_length = 2;
// The last row may be shorter.
__host__ __device__ inline int64_t count_scales(int64_t element_count, int64_t row_length) {
  return (element_count + row_length - 1) / row_length;
}
void compute_scales(const ExpectedView& expected, int64_t element_count, int64_t row_length, double* scales);

// `row_errors` is null, or two zeroed doubles for each row.
void compare_output(const TensorView& view, const Expectation& expectation, ErrorStatistics* statistics,
                    double* row_errors);
// Reads the elements at the samples' indices. The last sample's index is that of the statistics' worst element.
void gather_samples(const TensorView& view, const Expectation& expectation, const ErrorStatistics* statistics,
                    ElementSample* samples, int sample_count);

}  // namespace aba_harness
