// The values of each input set: uploaded, generated or derived, and held on the device outside the arena.
#include <algorithm>

#include "cases.h"
#include "driver.h"
#include "hex.h"
#include "input_settings.h"
#include "protocol.h"

namespace aba_harness {

static_assert(inputs::StoredLayout::max_rank == aba::max_rank);

// Of a larger tensor, the computed sets after set 0 share one buffer, and are computed again when they are needed.
constexpr int64_t max_resident_bytes = 64 << 20;

// `source` is null, or the values to derive from.
template <class Word>
__global__ void input_kernel(Word* destination, const Word* source, const inputs::StoredLayout layout,
                             const inputs::Settings settings) {
  const int64_t step = int64_t(gridDim.x) * blockDim.x;
  for (int64_t index = int64_t(blockIdx.x) * blockDim.x + threadIdx.x; index < layout.element_count; index += step)
    inputs::write_word(destination, source, layout, settings, index);
}

const char* Tensor::get_input(int64_t input_set) {
  const InputSetData& data = input_sets[input_set];
  if (!data.compute_values) return data.resident_values.get();
  if (!shared_input) shared_input = allocate_device_memory(storage_bytes);
  if (shared_input_set != input_set) data.compute_values(shared_input.get());
  shared_input_set = input_set;
  return shared_input.get();
}

char* Tensor::allocate_input(int64_t input_set) {
  InputSetData& data = input_sets[input_set];
  data.compute_values = nullptr;
  // A derived set may still refer to the old values.
  if (data.resident_values.use_count() != 1) data.resident_values = allocate_device_memory(storage_bytes);
  return data.resident_values.get();
}

uint64_t Tensor::store_input(int64_t input_set, DeviceMemory values) {
  input_sets[input_set].compute_values = nullptr;
  input_sets[input_set].resident_values = std::move(values);
  return record_checksum(input_set);
}

uint64_t Tensor::record_checksum(int64_t input_set) {
  static DeviceMemory& sums = *new DeviceMemory(allocate_device_memory(16));
  uint64_t& checksum = input_sets[input_set].checksum;
  ABA_CHECK(cudaMemsetAsync(sums.get(), 0, 16, get_stream()));
  add_checksums({const_cast<char*>(get_input(input_set)), storage_bytes, 1, 0}, reinterpret_cast<Counter*>(sums.get()));
  ABA_CHECK(cudaMemcpyAsync(&checksum, sums.get(), 8, cudaMemcpyDeviceToHost, get_stream()));
  synchronize_device();
  return checksum;
}

static Tensor& find_requested_tensor(const JsonValue& request) {
  return find_case(request["case"].get_string()).find_tensor(request["tensor"].get_string());
}

static Json compute_input(const JsonValue& request, const DeviceMemory& source) {
  Tensor& tensor = find_requested_tensor(request);
  const int64_t input_set = request["input_set"].get_integer(), storage_bytes = tensor.storage_bytes;
  const TensorView& view = tensor.layout;
  const inputs::StoredLayout layout =
      inputs::get_stored_layout(view.dtype, view.element_bytes, view.rank, view.shape, view.strides);
  const inputs::Settings settings = inputs::parse_settings(request);

  const auto compute_values = [layout, settings, source, storage_bytes](char* destination) {
    // The checksum covers the gaps that strides leave.
    if (storage_bytes > layout.element_count * layout.element_bytes)
      ABA_CHECK(cudaMemsetAsync(destination, 0, storage_bytes, get_stream()));
    const int block_count = std::clamp<int64_t>((layout.element_count + 255) / 256, 1, 8192);
    inputs::visit_word_type(layout, [&](auto word) {
      using Word = decltype(word);
      input_kernel<Word><<<block_count, 256, 0, get_stream()>>>(
          reinterpret_cast<Word*>(destination), reinterpret_cast<const Word*>(source.get()), layout, settings);
    });
    ABA_CHECK(cudaGetLastError());
  };
  cudaGetLastError();  // an error that a subject left is not this launch's
  if (input_set == 0 || storage_bytes <= max_resident_bytes) {
    compute_values(tensor.allocate_input(input_set));
  } else {
    tensor.input_sets[input_set].resident_values.reset();
    tensor.input_sets[input_set].compute_values = compute_values;
    tensor.shared_input_set = -1;
  }
  return Json().set("checksum", format_hex(tensor.record_checksum(input_set)));
}

COMMAND(upload_input) {
  Tensor& tensor = find_requested_tensor(request);
  DeviceMemory values = upload_file(request["path"].get_string(), tensor.storage_bytes);
  return Json().set("checksum", format_hex(tensor.store_input(request["input_set"].get_integer(), std::move(values))));
}

COMMAND(generate_input) { return compute_input(request, nullptr); }

COMMAND(derive_input) {
  Tensor& tensor = find_requested_tensor(request);
  const DeviceMemory source = tensor.input_sets[0].resident_values;
  if (!source) throw std::runtime_error("tensor " + tensor.name + " has no input set 0 to derive from");
  return compute_input(request, source);
}

}  // namespace aba_harness
