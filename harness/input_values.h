// The values of generated and derived inputs. They equal, bit for bit, those of src/numerics/sampling.ts, fixtures.ts
// and derived-inputs.ts, which describe them. It needs no CUDA, so that a test compares the two without a GPU.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "tensor_types.h"

#ifdef __CUDACC__
#define ABA_HOST_DEVICE __host__ __device__ inline
#else
#define ABA_HOST_DEVICE inline
#endif

namespace aba_harness::inputs {

// clang-format off
enum class Generator {
  random, zero, constant, dominant, alternating, tile_offsets, common_offset, near_zero, masked,
  normal, row_scales, large_scale, uniform, log_normal, permutation, offsets, signs
};
// clang-format on

struct StoredLayout {
  static constexpr int max_rank = 8;
  Dtype dtype;
  int element_bytes, rank;
  int64_t shape[max_rank], strides[max_rank], element_count;
  bool is_contiguous;
};

// The fields of a `generate_input` or `derive_input` request.
struct Settings {
  Generator generator;
  uint32_t seed;
  double low, high, scale, mean, deviation;
  int64_t period;
  bool has_domain;
  double domain_low, domain_high, keep_from;
};

// Every product is computed here: nvcc would fuse `a * b + c` into one operation, which rounds only once.
ABA_HOST_DEVICE double multiply(double a, double b) {
#ifdef __CUDA_ARCH__
  return __dmul_rn(a, b);
#else
  const volatile double product = a * b;
  return product;
#endif
}

// Horner's scheme, from the highest coefficient.
ABA_HOST_DEVICE double evaluate_polynomial(double, double value) { return value; }
template <class... Rest>
ABA_HOST_DEVICE double evaluate_polynomial(double x, double value, double coefficient, Rest... rest) {
  return evaluate_polynomial(x, multiply(value, x) + coefficient, rest...);
}

template <class To, class From>
ABA_HOST_DEVICE To cast_bits(From value) {
  static_assert(sizeof(To) == sizeof(From));
  To result;
  memcpy(&result, &value, sizeof(To));
  return result;
}

// For an exponent in [-1022, 1023].
ABA_HOST_DEVICE double get_power_of_two(int exponent) { return cast_bits<double>(uint64_t(exponent + 1023) << 52); }
ABA_HOST_DEVICE int get_exponent(double value) { return int(cast_bits<uint64_t>(value) >> 52 & 0x7ff) - 1023; }

constexpr double ln_2 = 0.6931471805599453, log2_e = 1.4426950408889634;

ABA_HOST_DEVICE uint32_t hash_counter(uint32_t counter, uint32_t seed) {
  uint32_t hash = (counter ^ (seed + 1) * 0x9e3779b1u) * 0x85ebca6bu;
  hash = (hash ^ hash >> 15 ^ seed) * 0xc2b2ae35u;
  hash = (hash ^ hash >> 13) * 0x27d4eb2fu;
  return hash ^ hash >> 16;
}

ABA_HOST_DEVICE double draw_fraction(uint32_t counter, uint32_t seed) {
  return multiply(hash_counter(counter, seed) + multiply(hash_counter(counter, seed ^ 0x5bd1e995u) >> 11, 0x1p-21),
                  0x1p-32);
}

ABA_HOST_DEVICE double compute_tail_log(double n) {
  const int exponent = get_exponent(n);
  const double mantissa = multiply(n, get_power_of_two(-exponent));
  const double z = (mantissa - 1) / (mantissa + 1);
  const double series =
      evaluate_polynomial(multiply(z, z), 1.0 / 15, 1.0 / 13, 1.0 / 11, 1.0 / 9, 1.0 / 7, 1.0 / 5, 1.0 / 3, 1.0);
  return multiply(exponent - 33, ln_2) + multiply(multiply(2, z), series);
}

ABA_HOST_DEVICE double draw_normal(uint32_t counter, uint32_t seed) {
  const uint32_t hash = hash_counter(counter, seed);
  const bool is_upper_half = hash >> 31;
  const uint32_t rank = is_upper_half ? ~hash : hash;
  double dividend, divisor;
  if (rank < 104152957) {
    const double q = sqrt(multiply(-2, compute_tail_log(2 * rank + 1)));
    dividend = evaluate_polynomial(q, -7.784894002430293e-3, -0.3223964580411365, -2.400758277161838,
                                   -2.549732539343734, 4.374664141464968, 2.938163982698783);
    divisor =
        evaluate_polynomial(q, 7.784695709041462e-3, 0.3224671290700398, 2.445134137142996, 3.754408661907416, 1.0);
  } else {
    const double q = multiply(rank + 0.5, 0x1p-32) - 0.5, r = multiply(q, q);
    dividend = multiply(evaluate_polynomial(r, -39.69683028665376, 220.9460984245205, -275.9285104469687,
                                            138.357751867269, -30.66479806614716, 2.506628277459239),
                        q);
    divisor = evaluate_polynomial(r, -54.47609879822406, 161.5858368580409, -155.6989798598866, 66.80131188771972,
                                  -13.28068155288572, 1.0);
  }
  const double quantile = dividend / divisor;
  return is_upper_half ? -quantile : quantile;
}

ABA_HOST_DEVICE double clamp_value(double value, double low, double high) {
  return value < low ? low : value > high ? high : value;
}

ABA_HOST_DEVICE double compute_exponential(double x) {
  const double clamped = clamp_value(x, -700, 700);
  const double exponent = floor(multiply(clamped, log2_e) + 0.5);
  const double remainder = clamped - multiply(exponent, ln_2);
  double series = 1;
  for (int order = 12; order > 0; order--) series = 1 + multiply(multiply(series, remainder), 1.0 / order);
  return multiply(series, get_power_of_two(int(exponent)));
}

// `position` is below `size`. Otherwise its cycle may hold no value below `size`.
ABA_HOST_DEVICE uint32_t permute_index(uint32_t position, uint64_t size, uint32_t seed) {
  int half_bits = 1;
  while (half_bits < 16 && (size - 1) >> 2 * half_bits) half_bits++;
  const uint32_t mask = (1u << half_bits) - 1;
  uint32_t value = position;
  do {
    uint32_t left = value >> half_bits, right = value & mask;
    for (uint32_t round = 0; round < 6; round++) {
      const uint32_t next = left ^ (hash_counter(right + (round << 16), seed) & mask);
      left = right;
      right = next;
    }
    value = left << half_bits | right;
  } while (value >= size);
  return value;
}

ABA_HOST_DEVICE double get_stress_scale(const Settings& settings, int64_t index, int64_t column_count) {
  if (settings.generator != Generator::row_scales) return settings.generator == Generator::large_scale ? 128 : 1;
  const uint32_t row = index / column_count, hash = hash_counter(row, ~settings.seed);
  return multiply(1 + multiply(hash >> 8, 0x1p-24),
                  get_power_of_two(int(hash & 3) + 4 * int((row ^ settings.seed) & 1) - 4));
}

ABA_HOST_DEVICE double reflect_value(double value, double low, double high) {
  if (value >= low && value <= high) return value;
  const double period = multiply(2, high - low);
  const double distance = value < low ? low - value : value - high;
  const double phase = distance - multiply(period, floor(distance / period));
  const double offset = phase > high - low ? period - phase : phase;
  return clamp_value(offset >= 0 ? (value < low ? low + offset : high - offset) : value, low, high);
}

// A floating-point dtype narrower than fp32. `mantissa_bits` is 0 for any other dtype.
struct NarrowFloat {
  int exponent_bits, mantissa_bits;
  bool has_infinity;
  ABA_HOST_DEVICE int get_bias() const { return (1 << (exponent_bits - 1)) - 1; }
  ABA_HOST_DEVICE uint32_t get_sign() const { return 1u << (exponent_bits + mantissa_bits); }
  // The code of infinity, or of the largest value where there is no infinity.
  ABA_HOST_DEVICE uint32_t get_ceiling() const { return get_sign() - (has_infinity ? 1u << mantissa_bits : 2); }
};

ABA_HOST_DEVICE NarrowFloat get_narrow_float(Dtype dtype) {
  if (dtype == Dtype::bf16) return {8, 7, true};
  if (dtype == Dtype::fp16) return {5, 10, true};
  if (dtype == Dtype::fp8e5m2) return {5, 2, true};
  if (dtype == Dtype::fp8e4m3) return {4, 3, false};
  return {0, 0, false};
}

ABA_HOST_DEVICE bool is_integer(Dtype dtype) {
  return dtype != Dtype::fp64 && dtype != Dtype::fp32 && get_narrow_float(dtype).mantissa_bits == 0;
}

// Rounds once, to nearest and ties to even. `value` is not NaN.
ABA_HOST_DEVICE uint64_t encode_value(double value, Dtype dtype) {
  if (dtype == Dtype::fp64) return cast_bits<uint64_t>(value);
  if (dtype == Dtype::fp32) return cast_bits<uint32_t>(float(value));
  const NarrowFloat format = get_narrow_float(dtype);
  if (format.mantissa_bits == 0) return dtype == Dtype::boolean ? value != 0 : int64_t(value);
  const uint32_t sign = cast_bits<uint64_t>(value) >> 63 ? format.get_sign() : 0;
  int exponent = get_exponent(value) + format.get_bias();
  if (exponent >= 1 << format.exponent_bits) return sign | format.get_ceiling();
  if (exponent < 1) exponent = 1;
  // Adding 2^52 rounds to an integer, which is then in the low bits. A carry moves into the exponent.
  const double units = multiply(fabs(value), get_power_of_two(format.get_bias() + format.mantissa_bits - exponent));
  const uint32_t code = ((exponent - 1) << format.mantissa_bits) + uint32_t(cast_bits<uint64_t>(units + 0x1p52));
  return sign | (code < format.get_ceiling() ? code : format.get_ceiling());
}

// Of a floating-point dtype. A narrow float's infinities and NaNs decode as values above its largest one.
ABA_HOST_DEVICE double decode_value(uint64_t bits, Dtype dtype) {
  if (dtype == Dtype::fp64) return cast_bits<double>(bits);
  if (dtype == Dtype::fp32) return cast_bits<float>(uint32_t(bits));
  const NarrowFloat format = get_narrow_float(dtype);
  const int magnitude = bits & (format.get_sign() - 1);
  const int exponent = magnitude >> format.mantissa_bits ? magnitude >> format.mantissa_bits : 1;
  const double value = multiply(magnitude - ((exponent - 1) << format.mantissa_bits),
                                get_power_of_two(exponent - format.get_bias() - format.mantissa_bits));
  return bits & format.get_sign() ? -value : value;
}

// `random`, and the fixtures that are patterns or changes of its rows.
ABA_HOST_DEVICE double draw_pattern(const Settings& settings, bool is_integral, int64_t index, int64_t column_count) {
  const double low = is_integral ? settings.low : -8192, high = is_integral ? settings.high : 8192;
  const double level = floor(multiply(hash_counter(index, settings.seed), multiply(high - low + 1, 0x1p-32)));
  const double value = multiply(level + low, is_integral ? 1 : 0x1p-10);
  if (settings.generator == Generator::random) return value;
  const int64_t column = index % column_count,
                chosen = hash_counter(index / column_count, ~settings.seed) % column_count;
  switch (settings.generator) {
    case Generator::constant:
      return 3;
    case Generator::dominant:
      return column == chosen ? 1024 : 0;
    case Generator::alternating:
      return column & 1 ? 12 : -12;
    case Generator::tile_offsets:
      return value + 8 * ((column >> 12) % 7) - 24;
    case Generator::common_offset:
      return value + 1000;
    case Generator::near_zero:
      return multiply(value, 1e-4);
    case Generator::masked:
      return column > chosen ? -HUGE_VAL : value;
    default:
      return 0;
  }
}

ABA_HOST_DEVICE double draw_value(const Settings& settings, bool is_integral, int64_t index, int64_t column_count) {
  const double low = settings.low, high = settings.high;
  switch (settings.generator) {
    case Generator::normal:
    case Generator::signs:
    case Generator::row_scales:
    case Generator::large_scale:
    case Generator::log_normal: {
      const double deviation = multiply(settings.deviation, get_stress_scale(settings, index, column_count));
      const double value = settings.mean + multiply(deviation, draw_normal(index, settings.seed));
      return settings.generator == Generator::log_normal ? compute_exponential(value) : value;
    }
    case Generator::uniform:
      return low + multiply(high - low, draw_fraction(index, settings.seed));
    case Generator::permutation:
      return low + permute_index(index % settings.period, uint64_t(high - low + 1),
                                 hash_counter(index / settings.period, settings.seed));
    case Generator::offsets: {
      const int64_t position = index % column_count;
      if (position == column_count - 1) return high;
      if (position == 0) return low;
      const double jittered = position - 0.5 + multiply(hash_counter(index, settings.seed), 0x1p-32);
      return low + floor(multiply(jittered, high - low) / (column_count - 1) + 0.5);
    }
    default:
      return draw_pattern(settings, is_integral, index, column_count);
  }
}

ABA_HOST_DEVICE double generate_value(const Settings& settings, Dtype dtype, int64_t index, int64_t column_count) {
  const bool is_integral = is_integer(dtype);
  const double value = draw_value(settings, is_integral, index, column_count);
  const Generator generator = settings.generator;
  if (is_integral) {
    if (generator == Generator::random) return value;
    const double whole = floor(value);
    return clamp_value(value - whole >= 0.5 ? whole + 1 : whole, settings.low, settings.high);
  }
  const double scaled = multiply(value, settings.scale);
  if (!settings.has_domain) return scaled;
  const bool is_ordered = generator == Generator::zero || generator == Generator::constant ||
                          generator == Generator::dominant || generator == Generator::alternating ||
                          generator == Generator::offsets;
  return is_ordered ? clamp_value(scaled, settings.domain_low, settings.domain_high)
                    : reflect_value(scaled, settings.domain_low, settings.domain_high);
}

ABA_HOST_DEVICE uint64_t derive_bits(const Settings& settings, Dtype dtype, uint64_t bits, int64_t index,
                                     int64_t column_count) {
  if (is_integer(dtype)) return bits;
  double value = decode_value(bits, dtype);
  if (!(fabs(value) > 0 && fabs(value) < settings.keep_from)) return bits;
  const bool may_negate =
      settings.generator == Generator::signs && -value >= settings.domain_low && -value <= settings.domain_high;
  if (may_negate && hash_counter(index, settings.seed) & 1) value = -value;
  const double factor = multiply(1 - multiply(hash_counter(index, settings.seed), 0x1p-33),
                                 get_stress_scale(settings, index, column_count));
  const double low = value > 0 && settings.domain_low < 0 ? 0 : settings.domain_low;
  const double high = value < 0 && settings.domain_high > 0 ? 0 : settings.domain_high;
  if (low > high) return bits;
  const uint64_t varied = encode_value(reflect_value(multiply(value, factor), low, high), dtype);
  return decode_value(varied, dtype) != 0 ? varied : bits;
}

template <class Word>
ABA_HOST_DEVICE void write_word(Word* destination, const Word* source, const StoredLayout& layout,
                                const Settings& settings, int64_t index) {
  int64_t offset = index;
  if (!layout.is_contiguous) {
    offset = 0;
    int64_t rest = index;
    for (int axis = layout.rank - 1; axis >= 0; rest /= layout.shape[axis--])
      offset += rest % layout.shape[axis] * layout.strides[axis];
  }
  const int64_t column_count = layout.shape[layout.rank - 1];
  destination[offset] = source
                            ? derive_bits(settings, layout.dtype, source[offset], index, column_count)
                            : encode_value(generate_value(settings, layout.dtype, index, column_count), layout.dtype);
}

// Calls `visit` with a value of the unsigned type that has the size of an element.
template <class Visitor>
void visit_word_type(const StoredLayout& layout, Visitor visit) {
  if (layout.element_bytes == 1) return visit(uint8_t());
  if (layout.element_bytes == 2) return visit(uint16_t());
  if (layout.element_bytes == 4) return visit(uint32_t());
  visit(uint64_t());
}

}  // namespace aba_harness::inputs
