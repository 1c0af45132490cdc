// Lets a trusted process fill and validate the arena, on which the subject of another process runs.
#include <algorithm>

#include "arena.h"
#include "batch.h"
#include "driver.h"

namespace aba_harness {
namespace {

bool is_contiguous(const TensorView& view) {
  for (int64_t axis = view.rank - 1, stride = 1; axis >= 0; stride *= view.shape[axis--])
    if (view.shape[axis] > 1 && view.strides[axis] != stride) return false;
  return true;
}

void copy_bytes(char* destination, const char* source, int64_t bytes) {
  ABA_CHECK(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyDeviceToDevice, get_stream()));
}

}  // namespace

COMMAND(synchronize_device) {
  synchronize_device();
  return Json();
}

COMMAND(clear_arena) {
  if (get_arena_bytes() > 0) ABA_CHECK(cudaMemsetAsync(get_arena_base(), 0, get_arena_bytes(), get_stream()));
  return Json();
}

COMMAND(adopt_inputs) {
  Case& benchmark_case = find_case(request["case"].get_string());
  benchmark_case.input_set = 0;
  for (Tensor& tensor : benchmark_case.tensors)
    if (tensor.role == Role::inout) copy_bytes(tensor.allocate_input(0), tensor.copies.first, tensor.storage_bytes);
  const Batch* batch = find_live_batch();
  if (batch && batch->binding->benchmark_case == &benchmark_case && request["poison_outputs"].get_boolean())
    for (const auto& [key, view] : batch->binding->returned_outputs) poison_view(view);
  synchronize_device();
  return Json();
}

COMMAND(export_outputs) {
  const Batch& batch = get_live_batch();
  std::vector<std::string> returned_outputs;
  for (const Tensor& tensor : batch.binding->benchmark_case->tensors) {
    if (!tensor.is_output() || !batch.binding->returned_outputs.count({&tensor, 0})) continue;
    if (!is_contiguous(tensor.layout)) throw std::runtime_error("output " + tensor.name + " is not contiguous");
    returned_outputs.push_back(tensor.name);
    for (int64_t copy_index = 0; copy_index < std::min(tensor.copies.count, batch.call_count); copy_index++) {
      const TensorView view = batch.binding->get_output_view(tensor, copy_index);
      char* destination = tensor.copies.get_address(copy_index);
      if (view.data == destination) continue;
      if (is_contiguous(view))
        copy_bytes(destination, view.data, view.count_elements() * view.element_bytes);
      else
        copy_contiguous(view, destination);
    }
  }
  synchronize_device();
  return Json().set("returned_outputs", returned_outputs);
}

}  // namespace aba_harness
