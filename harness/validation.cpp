// Validates what a batch left in memory. It does so on the device, so that large tensors never cross the bus.
#include <algorithm>

#include "batch.h"
#include "comparison.h"
#include "driver.h"
#include "hex.h"

namespace aba_harness {
namespace {

// Records that kernels write: they go to the device in one copy, and come back in one.
class ResultBuffer {
 public:
  // The position of one or more records of type T, in 8-byte words.
  template <class T>
  struct Slot {
    size_t word_offset;
  };

  // Zeroed. All records are reserved before copy_to_device().
  template <class T>
  Slot<T> reserve_records(size_t count = 1) {
    static_assert(sizeof(T) % 8 == 0);
    const Slot<T> slot{words_.size()};
    words_.resize(words_.size() + count * sizeof(T) / 8);
    return slot;
  }
  template <class T>
  T* get_host_pointer(Slot<T> slot) {
    return reinterpret_cast<T*>(words_.data() + slot.word_offset);
  }
  template <class T>
  T* get_device_pointer(Slot<T> slot) const {
    return reinterpret_cast<T*>(get_memory().get() + 8 * slot.word_offset);
  }

  void copy_to_device() {
    static size_t capacity_words = 0;
    if (capacity_words < words_.size()) {
      get_memory() = allocate_device_memory(16 * words_.size());
      capacity_words = 2 * words_.size();
    }
    ABA_CHECK(
        cudaMemcpyAsync(get_memory().get(), words_.data(), 8 * words_.size(), cudaMemcpyHostToDevice, get_stream()));
  }
  void copy_to_host() {
    ABA_CHECK(
        cudaMemcpyAsync(words_.data(), get_memory().get(), 8 * words_.size(), cudaMemcpyDeviceToHost, get_stream()));
    synchronize_device();
  }

 private:
  static DeviceMemory& get_memory() {
    static DeviceMemory& memory = *new DeviceMemory;
    return memory;
  }
  std::vector<uint64_t> words_;
};

// One tensor's records in a ResultBuffer.
struct TensorSlots {
  ResultBuffer::Slot<Counter> guard_changes;
  ResultBuffer::Slot<Counter> checksums;           // the first copy's, then the sum of the others'
  ResultBuffer::Slot<ErrorStatistics> statistics;  // the first copy's, then the others'
  ResultBuffer::Slot<ElementSample> samples;       // the requested elements, then the worst
  size_t sample_count;
  ResultBuffer::Slot<double> row_errors;
};

TensorSlots reserve_slots(ResultBuffer& results, const Tensor& tensor, const std::vector<int64_t>& sample_indices) {
  const size_t sample_count = sample_indices.size() + 1;
  const size_t row_count =
      tensor.measure_row_errors ? tensor.layout.count_elements() / tensor.layout.count_columns() : 0;
  const TensorSlots slots{results.reserve_records<Counter>(),
                          results.reserve_records<Counter>(2),
                          results.reserve_records<ErrorStatistics>(2),
                          results.reserve_records<ElementSample>(sample_count),
                          sample_count,
                          results.reserve_records<double>(2 * row_count)};
  for (size_t i = 0; i < sample_indices.size(); i++)
    results.get_host_pointer(slots.samples)[i].index = sample_indices[i];
  return slots;
}

ExpectedView get_expected_view(Tensor& tensor, int64_t input_set) {
  const ExpectedValues& expected = tensor.input_sets[input_set].expected;
  return {expected.values.get(), expected.dtype.dtype, expected.dtype.element_bytes};
}

// It may allocate, so it cannot be captured.
Expectation create_expectation(Tensor& tensor, int64_t input_set, const JsonValue& request) {
  Expectation expectation{};
  expectation.initial = tensor.get_input(input_set);
  const JsonValue* tolerance = request["tolerances"].find_member(tensor.name);
  if (!tolerance) return expectation;
  ExpectedValues& expected = tensor.input_sets[input_set].expected;
  if (!expected.values)
    throw std::runtime_error("input set " + std::to_string(input_set) + " has no expected values for " + tensor.name);
  expectation.current = get_expected_view(tensor, input_set);
  if (const JsonValue* previous_set = request.find_member("previous_set"))
    expectation.previous = get_expected_view(tensor, previous_set->get_integer());
  if (!expected.scales) {
    const int64_t element_count = tensor.layout.count_elements();
    const int64_t row_count = count_scales(element_count, tensor.scale_length);
    expected.scales = allocate_device_memory((scale_header_length + row_count) * sizeof(double));
    compute_scales(expectation.current, element_count, tensor.scale_length,
                   reinterpret_cast<double*>(expected.scales.get()));
  }
  expectation.scales = reinterpret_cast<const double*>(expected.scales.get());
  expectation.scale_length = tensor.scale_length;
  expectation.tolerance = {
      (*tolerance)["atol"].get_number(), (*tolerance)["rtol"].get_number(), (*tolerance)["scale_rtol"].get_number(),
      tolerance->find_member("max_inexact_count") != nullptr, (*tolerance)["accepts_nan"].get_boolean()};
  return expectation;
}

void enqueue_output_comparison(const Batch& batch, const Tensor& tensor, const Expectation& expectation,
                               const ResultBuffer& results, const TensorSlots& slots) {
  ErrorStatistics* statistics = results.get_device_pointer(slots.statistics);
  const TensorView first_copy = batch.binding->get_output_view(tensor, 0);
  compare_output(first_copy, expectation, statistics,
                 tensor.measure_row_errors ? results.get_device_pointer(slots.row_errors) : nullptr);
  if (expectation.current.values)
    gather_samples(first_copy, expectation, statistics, results.get_device_pointer(slots.samples), slots.sample_count);
  for (int64_t copy_index = 1; copy_index < std::min(tensor.copies.count, batch.call_count); copy_index++)
    compare_output(batch.binding->get_output_view(tensor, copy_index), expectation, statistics + 1, nullptr);
}

Json describe_output_comparison(const Tensor& tensor, ResultBuffer& results, const TensorSlots& slots) {
  const ErrorStatistics* statistics = results.get_host_pointer(slots.statistics);
  const ElementSample* samples = results.get_host_pointer(slots.samples);
  const ElementSample& worst = samples[slots.sample_count - 1];
  std::string sampled_bits, sampled_expected_bits, sampled_scale_bits;
  for (const ElementSample* sample = samples; sample != &worst; sample++) {
    sampled_bits += format_hex(sample->bits, tensor.layout.element_bytes);
    sampled_expected_bits += format_hex(sample->expected_bits);
    sampled_scale_bits += format_hex(sample->scale_bits);
  }
  return Json()
      .set("wrong_count", statistics[0].wrong_count)
      .set("unwritten_count", statistics[0].unwritten_count)
      .set("nan_count", statistics[0].nan_count)
      .set("nonfinite_count", statistics[0].nonfinite_count)
      .set("inexact_count", statistics[0].inexact_count)
      .set("stale_count", statistics[0].stale_count)
      .set("nonzero_count", statistics[0].nonzero_count)
      .set("typical_scale_bits", format_hex(statistics[0].typical_scale_bits))
      .set("sampled_scale_bits", sampled_scale_bits)
      .set("worst_scale_bits", format_hex(worst.scale_bits))
      .set("wrong_count_in_other_copies", statistics[1].wrong_count)
      .set("sampled_bits", sampled_bits)
      .set("sampled_expected_bits", sampled_expected_bits)
      .set("worst_index", worst.index)
      .set("worst_bits", format_hex(worst.bits, tensor.layout.element_bytes))
      .set("worst_expected_bits", format_hex(worst.expected_bits))
      .set("row_sum_bits", format_hex(statistics[0].row_sum_bits))
      .set("row_l1_bits", format_hex(statistics[0].row_l1_bits));
}

}  // namespace

// Outputs are compared with the requested input set's expected values, and inputs with the set that was filled in.
COMMAND(validate_outputs) {
  const Batch& batch = get_live_batch();
  Case& benchmark_case = *batch.binding->benchmark_case;
  const int64_t input_set = request["input_set"].get_integer();
  ResultBuffer results;
  std::vector<TensorSlots> slots;
  for (const Tensor& tensor : benchmark_case.tensors) {
    const std::vector<int64_t> sample_indices =
        tensor.is_output() ? request["sample_indices"][tensor.name].get_integers() : std::vector<int64_t>{};
    slots.push_back(reserve_slots(results, tensor, sample_indices));
  }
  results.copy_to_device();

  for (size_t i = 0; i < slots.size(); i++) {
    Tensor& tensor = benchmark_case.tensors[i];
    if (benchmark_case.guard_bytes)
      count_guard_changes(tensor.copies, i, benchmark_case.guard_bytes,
                          results.get_device_pointer(slots[i].guard_changes));
    if (tensor.role == Role::in) add_checksums(tensor.copies, results.get_device_pointer(slots[i].checksums));
    if (tensor.is_output())
      enqueue_output_comparison(batch, tensor, create_expectation(tensor, input_set, request), results, slots[i]);
  }
  results.copy_to_host();

  Json input_checksums, guard_bytes_changed, outputs;
  std::vector<std::string> changed_inputs, returned_outputs;
  for (size_t i = 0; i < slots.size(); i++) {
    Tensor& tensor = benchmark_case.tensors[i];
    if (Counter change_count = *results.get_host_pointer(slots[i].guard_changes))
      guard_bytes_changed.set(tensor.name, change_count);
    const Counter* checksums = results.get_host_pointer(slots[i].checksums);
    const Counter uploaded_checksum = tensor.input_sets[benchmark_case.input_set].checksum;
    if (tensor.role == Role::inout) input_checksums.set(tensor.name, format_hex(uploaded_checksum));
    if (tensor.role == Role::in) {
      input_checksums.set(tensor.name, format_hex(checksums[0]));
      if (checksums[0] != uploaded_checksum || checksums[1] != uploaded_checksum * (tensor.copies.count - 1))
        changed_inputs.push_back(tensor.name);
    }
    if (!tensor.is_output()) continue;
    outputs.set(tensor.name, describe_output_comparison(tensor, results, slots[i]));
    if (batch.binding->returned_outputs.count({&tensor, 0})) returned_outputs.push_back(tensor.name);
  }
  return Json()
      .set("input_checksums", input_checksums)
      .set("changed_inputs", changed_inputs)
      .set("guard_bytes_changed", guard_bytes_changed)
      .set("outputs", outputs)
      .set("returned_outputs", returned_outputs);
}

COMMAND(validate_each_call) {
  ArmBinding& binding = find_binding(request["binding"].get_string());
  Case& benchmark_case = *binding.benchmark_case;
  const int64_t call_count = request["call_count"].get_integer();
  const bool is_captured = request["capture"].get_boolean();
  ResultBuffer results;
  const auto statistics_slot = results.reserve_records<ErrorStatistics>(call_count);
  results.copy_to_device();

  std::map<const Tensor*, Expectation> expectations;
  for (Tensor& tensor : benchmark_case.tensors)
    if (tensor.is_output()) expectations[&tensor] = create_expectation(tensor, benchmark_case.input_set, request);

  auto enqueue_step = [&](int64_t call_index) {
    for (Tensor& tensor : benchmark_case.tensors)
      if (tensor.role != Role::in && tensor.role != Role::state)
        fill_copies({tensor.copies.get_address(call_index), tensor.storage_bytes, 1, 0},
                    tensor.get_input(benchmark_case.input_set), get_poison_byte(tensor.layout.dtype));
    if (!is_captured) synchronize_device();
    binding.enqueue_call(call_index);
    for (Tensor& tensor : benchmark_case.tensors) {
      if (!tensor.is_output()) continue;
      const TensorView view = binding.get_output_view(tensor, call_index);
      compare_output(view, expectations.at(&tensor), results.get_device_pointer(statistics_slot) + call_index, nullptr);
      // The allocator may give the next call the same memory.
      binding.poison_returned_output(tensor, call_index);
    }
  };
  destroy_live_batches();
  if (is_captured)
    capture_batch(binding, call_count, enqueue_step).enqueue_calls();
  else
    for (int64_t call_index = 0; call_index < call_count; call_index++) enqueue_step(call_index);
  results.copy_to_host();
  binding.returned_outputs.clear();
  destroy_live_batches();

  std::vector<Json> calls;
  for (int64_t call_index = 0; call_index < call_count; call_index++) {
    const ErrorStatistics& statistics = results.get_host_pointer(statistics_slot)[call_index];
    calls.push_back(
        Json().set("wrong_count", statistics.wrong_count).set("unwritten_count", statistics.unwritten_count));
  }
  return Json().set("calls", calls);
}

COMMAND(download_output) {
  const ArmBinding& binding = *get_live_batch().binding;
  const TensorView view =
      binding.get_output_view(binding.benchmark_case->find_tensor(request["tensor"].get_string()), 0);
  std::vector<char> bytes(view.count_elements() * view.element_bytes);
  const DeviceMemory contiguous = allocate_device_memory(bytes.size());
  copy_contiguous(view, contiguous.get());
  ABA_CHECK(cudaMemcpyAsync(bytes.data(), contiguous.get(), bytes.size(), cudaMemcpyDeviceToHost, get_stream()));
  synchronize_device();
  write_file(request["path"].get_string(), bytes.data(), bytes.size());
  return Json();
}

}  // namespace aba_harness
