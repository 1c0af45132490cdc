#include "comparison.h"
#include "elements.cuh"

namespace aba_harness {

constexpr int segment_columns = 512;  // columns that one warp reads at a time

__host__ __device__ int64_t count_segments(int64_t column_count) {
  return (column_count + segment_columns - 1) / segment_columns;
}

__device__ double load_expected(const ExpectedView& expected, int64_t index) {
  return decode_bits(load_bits(expected.values, index, expected.element_bytes), expected.dtype);
}

// Infinities and NaN count as zero.
__global__ void square_sum_kernel(ExpectedView expected, int64_t element_count, int64_t row_length, double* sums) {
  const int64_t row_count = count_scales(element_count, row_length);
  const int64_t segments_per_row = count_segments(row_length);
  FOR_EACH_INDEX(item, row_count * segments_per_row * 32) {
    const int64_t row = item / 32 / segments_per_row, start = item / 32 % segments_per_row * segment_columns;
    const int64_t column_count = min(row_length, element_count - row * row_length);
    double sum = 0;
    for (int64_t column = start + item % 32; column < min(start + segment_columns, column_count); column += 32) {
      const double value = load_expected(expected, row * row_length + column);
      if (isfinite(value)) sum += value * value;
    }
    sum = sum_over_warp(sum);
    if (item % 32 == 0) atomicAdd(sums + row, sum);
  }
}

__global__ void rms_kernel(int64_t element_count, int64_t row_length, double* scales) {
  const int64_t row_count = count_scales(element_count, row_length);
  double log_sum = 0, positive_count = 0;
  FOR_EACH_INDEX(row, row_count) {
    double& scale = scales[scale_header_length + row];
    scale = isfinite(scale) ? sqrt(scale / min(row_length, element_count - row * row_length)) : 0;
    if (scale > 0) log_sum += log(scale), positive_count++;
  }
  log_sum = sum_over_warp(log_sum), positive_count = sum_over_warp(positive_count);
  if (threadIdx.x % 32 == 0 && positive_count > 0) atomicAdd(scales, log_sum), atomicAdd(scales + 1, positive_count);
}

__device__ double get_typical_scale(const Expectation& expectation) {
  const double* scales = expectation.scales;
  return scales && scales[1] > 0 ? exp(scales[0] / scales[1]) : 0;
}

__device__ double get_scale(const Expectation& expectation, int64_t index, double typical_scale) {
  if (!expectation.scales) return 0;
  return fmax(expectation.scales[scale_header_length + index / expectation.scale_length], typical_scale);
}

__device__ double compute_bound(double expected, double scale, const Tolerance& tolerance) {
  const double absolute_bound = fmax(tolerance.atol, tolerance.scale_rtol * scale);
  if (!tolerance.is_quantised) return absolute_bound + tolerance.rtol * fabs(expected);
  const double power_of_two = __longlong_as_double(__double_as_longlong(expected) & 0x7ff0000000000000);
  return fmax(absolute_bound, tolerance.rtol * power_of_two);
}

__device__ double compute_error(double actual, double expected, double bound) {
  if (actual == expected) return 0;
  return isfinite(actual) && isfinite(expected) ? fabs(actual - expected) / bound : INFINITY;
}

// The verifier applies the same rule to the sampled elements.
__global__ void compare_kernel(TensorView view, Expectation expectation, ErrorStatistics* statistics,
                               double* row_errors) {
  const int64_t column_count = view.count_columns(), segments_per_row = count_segments(column_count);
  const uint64_t poison = get_poison_byte(view.dtype) * 0x0101010101010101ull >> (64 - 8 * view.element_bytes);
  const ExpectedView &current = expectation.current, &previous = expectation.previous;
  const Tolerance& tolerance = expectation.tolerance;
  const double typical_scale = get_typical_scale(expectation);
  // Doubles cannot tell large 64-bit integers apart.
  const bool compare_bits =
      (current.dtype == Dtype::int64 || current.dtype == Dtype::uint64) && tolerance.atol == 0 && tolerance.rtol == 0;
  Counter wrong_count = 0, nan_count = 0, unwritten_count = 0, nonfinite_count = 0, inexact_count = 0, stale_count = 0,
          nonzero_count = 0, worst = 0;
  FOR_EACH_INDEX(item, view.count_elements() / column_count * segments_per_row * 32) {
    const int64_t row = item / 32 / segments_per_row, start = item / 32 % segments_per_row * segment_columns,
                  base = get_element_offset(view, row * column_count);
    const double scale = get_scale(expectation, row * column_count, typical_scale);
    double sum = 0, l1 = 0;
    for (int64_t column = start + item % 32; column < min(start + segment_columns, column_count); column += 32) {
      const int64_t index = row * column_count + column, offset = base + column * view.strides[view.rank - 1];
      const uint64_t bits = load_bits(view.data, offset, view.element_bytes);
      const bool is_unchanged =
          bits == (expectation.initial ? load_bits(expectation.initial, offset, view.element_bytes) : poison);
      const double actual = decode_bits(bits, view.dtype);
      nonfinite_count += !isfinite(actual);
      if (!current.values) {
        unwritten_count += is_unchanged;
        continue;
      }
      const double expected = load_expected(current, index), bound = compute_bound(expected, scale, tolerance);
      const bool is_poison = is_unchanged && !expectation.initial;
      if (tolerance.accepts_nan && isnan(actual) && isnan(expected) && !is_poison) continue;
      double error = compute_error(actual, expected, bound);
      if (compare_bits && bits != load_bits(current.values, index, 8)) error = INFINITY;
      if (actual != expected) sum += actual - expected, l1 += fabs(actual - expected);
      nonzero_count += !isfinite(expected) || fabs(expected) > bound;
      inexact_count += error > 0.5;
      worst = max(worst, Counter(__float_as_uint(error)) << 32 | index);
      if (!(error > 1)) continue;
      wrong_count++;
      unwritten_count += is_unchanged;
      nan_count += isnan(actual) && !is_unchanged;
      if (!previous.values) continue;
      const double stale = load_expected(previous, index);
      stale_count += compute_error(actual, stale, compute_bound(stale, scale, tolerance)) <= 1;
    }
    if (!row_errors) continue;
    sum = sum_over_warp(sum), l1 = sum_over_warp(l1);
    if (item % 32 == 0) atomicAdd(row_errors + 2 * row, sum), atomicAdd(row_errors + 2 * row + 1, l1);
  }
  add_warp_total(&statistics->wrong_count, wrong_count);
  add_warp_total(&statistics->nan_count, nan_count);
  add_warp_total(&statistics->unwritten_count, unwritten_count);
  add_warp_total(&statistics->nonfinite_count, nonfinite_count);
  add_warp_total(&statistics->inexact_count, inexact_count);
  add_warp_total(&statistics->stale_count, stale_count);
  add_warp_total(&statistics->nonzero_count, nonzero_count);
  for (int step = 16; step; step /= 2) worst = max(worst, __shfl_xor_sync(~0u, worst, step));
  if (threadIdx.x % 32 == 0) atomicMax(&statistics->worst_element, worst);
  if (blockIdx.x == 0 && threadIdx.x == 0) statistics->typical_scale_bits = __double_as_longlong(typical_scale);
}

// Doubles that are not negative order as their bits do.
__global__ void worst_row_kernel(const double* row_errors, int64_t row_count, ErrorStatistics* statistics) {
  FOR_EACH_INDEX(row, row_count) {
    atomicMax(&statistics->row_sum_bits, __double_as_longlong(fabs(row_errors[2 * row])));
    atomicMax(&statistics->row_l1_bits, __double_as_longlong(fabs(row_errors[2 * row + 1])));
  }
}

__global__ void gather_kernel(TensorView view, Expectation expectation, const ErrorStatistics* statistics,
                              ElementSample* samples, int sample_count) {
  FOR_EACH_INDEX(i, sample_count) {
    const uint64_t index = i == sample_count - 1 ? uint32_t(statistics->worst_element) : samples[i].index;
    samples[i] = {index, load_bits(view.data, get_element_offset(view, index), view.element_bytes),
                  uint64_t(__double_as_longlong(load_expected(expectation.current, index))),
                  uint64_t(__double_as_longlong(get_scale(expectation, index, get_typical_scale(expectation))))};
  }
}

void compute_scales(const ExpectedView& expected, int64_t element_count, int64_t row_length, double* scales) {
  const int64_t row_count = count_scales(element_count, row_length);
  ABA_CHECK(cudaMemsetAsync(scales, 0, (scale_header_length + row_count) * sizeof(double), get_stream()));
  launch_kernel(square_sum_kernel, row_count * count_segments(row_length) * 32, 1, expected, element_count, row_length,
                scales + scale_header_length);
  launch_kernel(rms_kernel, row_count, 1, element_count, row_length, scales);
}

void compare_output(const TensorView& view, const Expectation& expectation, ErrorStatistics* statistics,
                    double* row_errors) {
  const int64_t row_count = view.count_elements() / view.count_columns();
  launch_kernel(compare_kernel, row_count * count_segments(view.count_columns()) * 32, 1, view, expectation, statistics,
                row_errors);
  if (row_errors) launch_kernel(worst_row_kernel, row_count, 1, row_errors, row_count, statistics);
}

void gather_samples(const TensorView& view, const Expectation& expectation, const ErrorStatistics* statistics,
                    ElementSample* samples, int sample_count) {
  launch_kernel(gather_kernel, sample_count, 1, view, expectation, statistics, samples, sample_count);
}

}  // namespace aba_harness
