#include "elements.cuh"
#include "oracles.h"

namespace aba_harness {

constexpr int tile_size = 16;
constexpr int max_row_threads = 1024;

__device__ double load_offset(const TensorView& view, int64_t offset) {
  return decode_bits(load_bits(view.data, offset, view.element_bytes), view.dtype);
}

__device__ double load_element(const TensorView& view, int64_t index) {
  return load_offset(view, get_element_offset(view, index));
}

// Every thread gets the result. The block's size is a power of two.
__device__ double reduce_over_block(double value, bool is_maximum) {
  __shared__ double partials[max_row_threads];
  __syncthreads();
  partials[threadIdx.x] = value;
  __syncthreads();
  for (unsigned step = blockDim.x / 2; step; step /= 2) {
    if (threadIdx.x < step) {
      const double own = partials[threadIdx.x], other = partials[threadIdx.x + step];
      partials[threadIdx.x] = is_maximum ? fmax(own, other) : own + other;
    }
    __syncthreads();
  }
  return partials[0];
}

struct RowOracle {
  TensorView x, weights;  // `weights.data` may be null
  bool scales_by_rms, exponentiates;
  double epsilon;
  double *values, *totals;  // either may be null
};

#define FOR_EACH_COLUMN(column) for (int64_t column = threadIdx.x; column < column_count; column += blockDim.x)

__global__ void __launch_bounds__(max_row_threads) row_oracle_kernel(RowOracle oracle) {
  const TensorView& x = oracle.x;
  const int64_t column_count = x.count_columns(), row_count = x.count_elements() / column_count;
  const int64_t column_stride = x.strides[x.rank - 1];
  for (int64_t row = blockIdx.x; row < row_count; row += gridDim.x) {
    const int64_t base = get_element_offset(x, row * column_count);
    double scale = 1, maximum = -INFINITY;
    if (oracle.scales_by_rms || oracle.exponentiates) {
      double energy = 0;
      FOR_EACH_COLUMN(column) {
        const double value = load_offset(x, base + column * column_stride);
        energy += value * value;
        maximum = fmax(maximum, value);
      }
      maximum = reduce_over_block(maximum, true);
      energy = reduce_over_block(energy, false);
      if (oracle.scales_by_rms) scale = 1 / sqrt(energy / column_count + oracle.epsilon);
    }
    double* values = oracle.values ? oracle.values + row * column_count : nullptr;
    double total = 0;
    FOR_EACH_COLUMN(column) {
      double value = load_offset(x, base + column * column_stride);
      value = oracle.exponentiates ? exp((value - maximum) * scale) : value * scale;
      if (oracle.weights.data) value *= load_element(oracle.weights, column);
      total += value;
      if (values) values[column] = value;
    }
    total = reduce_over_block(total, false);
    if (oracle.totals && threadIdx.x == 0) oracle.totals[row] = total;
    if (oracle.exponentiates && values) FOR_EACH_COLUMN(column) values[column] /= total;
  }
}

// Without `b.data`, it copies.
__global__ void add_oracle_kernel(TensorView a, TensorView b, double* result) {
  FOR_EACH_INDEX(i, a.count_elements())
  result[i] = b.data ? load_element(a, i) + load_element(b, i) : load_element(a, i);
}

__global__ void matmul_oracle_kernel(TensorView a, TensorView b, double* result) {
  __shared__ double a_tile[tile_size][tile_size], b_tile[tile_size][tile_size];
  const int64_t row_count = a.shape[0], inner_count = a.shape[1], column_count = b.shape[1];
  const int64_t tiles_per_row = (column_count + tile_size - 1) / tile_size;
  const int y = threadIdx.x / tile_size, x = threadIdx.x % tile_size;
  const int64_t row = blockIdx.x / tiles_per_row * tile_size + y, column = blockIdx.x % tiles_per_row * tile_size + x;
  double sum = 0;
  for (int64_t k = 0; k < inner_count; k += tile_size) {
    const bool has_a = row < row_count && k + x < inner_count, has_b = column < column_count && k + y < inner_count;
    a_tile[y][x] = has_a ? load_offset(a, row * a.strides[0] + (k + x) * a.strides[1]) : 0;
    b_tile[y][x] = has_b ? load_offset(b, (k + y) * b.strides[0] + column * b.strides[1]) : 0;
    __syncthreads();
    for (int i = 0; i < tile_size; i++) sum += a_tile[y][i] * b_tile[i][x];
    __syncthreads();
  }
  if (row < row_count && column < column_count) result[row * column_count + column] = sum;
}

static void enqueue_row_oracle(const std::string& name, const OracleArguments& arguments) {
  const auto& [inputs, outputs, epsilon] = arguments;
  RowOracle oracle{};
  oracle.x = inputs.at("x");
  if (inputs.count("w")) oracle.weights = inputs.at("w");
  oracle.scales_by_rms = name == "rmsnorm" || name == "rms_softmax";
  oracle.exponentiates = name == "softmax" || name == "rms_softmax";
  oracle.epsilon = epsilon;
  (name == "sum" ? oracle.totals : oracle.values) = outputs.at("y");
  if (outputs.count("denominator")) oracle.totals = outputs.at("denominator");
  const int64_t column_count = oracle.x.count_columns();
  unsigned thread_count = 32;
  while (thread_count < max_row_threads && 8 * thread_count < column_count) thread_count *= 2;
  const unsigned block_count = std::min<int64_t>(oracle.x.count_elements() / column_count, 65536);
  row_oracle_kernel<<<block_count, thread_count, 0, get_stream()>>>(oracle);
}

void enqueue_oracle(const std::string& name, const OracleArguments& arguments) {
  const auto& [inputs, outputs, epsilon] = arguments;
  if (name == "copy") {
    launch_kernel(add_oracle_kernel, inputs.at("x").count_elements(), 1, inputs.at("x"), TensorView{}, outputs.at("y"));
  } else if (name == "add") {
    launch_kernel(add_oracle_kernel, inputs.at("a").count_elements(), 1, inputs.at("a"), inputs.at("b"),
                  outputs.at("c"));
  } else if (name == "matmul") {
    const TensorView &a = inputs.at("a"), &b = inputs.at("b");
    const unsigned block_count =
        ((a.shape[0] + tile_size - 1) / tile_size) * ((b.shape[1] + tile_size - 1) / tile_size);
    matmul_oracle_kernel<<<block_count, tile_size * tile_size, 0, get_stream()>>>(a, b, outputs.at("c"));
  } else {
    enqueue_row_oracle(name, arguments);
  }
  ABA_CHECK(cudaGetLastError());
}

}  // namespace aba_harness
