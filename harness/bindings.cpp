#include "bindings.h"

#include <algorithm>
#include <cmath>

#include "batch.h"
#include "driver.h"

namespace aba_harness {
namespace {

std::map<std::string, ArmBinding>& bindings = *new std::map<std::string, ArmBinding>;
std::string running_subject_path;

// The copy that a returned output stands for. Inputs and outputs have equally many copies, unless only inout ones have
// more than one.
int64_t get_copy_index(const Case& benchmark_case, int64_t call_index) {
  for (const Tensor& tensor : benchmark_case.tensors)
    if (tensor.role == Role::out) return call_index % tensor.copies.count;
  return 0;
}

}  // namespace

aba::Tensor make_public_tensor(const Tensor& tensor) {
  aba::Tensor result{tensor.name.c_str(), tensor.view.dtype_name.c_str(), nullptr, tensor.storage_bytes};
  result.rank = tensor.view.shape.size();
  result.is_inferred = tensor.is_inferred;
  result.is_output = tensor.role == Role::out;
  std::copy(tensor.view.shape.begin(), tensor.view.shape.end(), result.shape);
  std::copy(tensor.view.strides.begin(), tensor.view.strides.end(), result.strides);
  return result;
}

std::vector<aba::Param> make_public_params(const JsonValue& values) {
  std::vector<aba::Param> params;
  for (const auto& [key, value] : values.get_members()) {
    const bool is_number = value.get_type() == JsonValue::Type::number;
    params.push_back({key.c_str(), value.get_text().c_str(), is_number ? value.get_number() : NAN});
  }
  return params;
}

ArmBinding& find_binding(const std::string& name) {
  const auto entry = bindings.find(name);
  if (entry == bindings.end()) throw std::runtime_error("binding " + name + " does not exist");
  return entry->second;
}

void remove_all_bindings() {
  while (!bindings.empty()) unbind_python(bindings.extract(bindings.begin()).key());
}

const std::string& get_running_subject_path() { return running_subject_path; }

aba::Call ArmBinding::prepare_call(int64_t call_index) {
  for (size_t i = 0; i < tensors.size(); i++)
    tensors[i].data = benchmark_case->tensors[i].copies.get_address(call_index);
  if (running_subject_path != subject_path) running_subject_path = subject_path;
  return {get_stream(), context.get(), tensors.data(), int64_t(tensors.size()), params.data(), int64_t(params.size())};
}

void ArmBinding::enqueue_call(int64_t call_index) {
  launch(prepare_call(call_index), get_copy_index(*benchmark_case, call_index));
}

TensorView ArmBinding::get_output_view(const Tensor& tensor, int64_t call_index) const {
  const auto returned = returned_outputs.find({&tensor, get_copy_index(*benchmark_case, call_index)});
  TensorView view = tensor.layout;
  view.data = tensor.copies.get_address(call_index);
  if (returned == returned_outputs.end()) return view;
  const ReturnedOutput& output = returned->second;
  if (output.values.byte_count > 0) {
    write_values(output.values, view.data);
  } else if (tensor.is_variable) {
    fill_copies({view.data, tensor.storage_bytes, 1, 0}, nullptr, 0);
    copy_contiguous(output, view.data);
  } else {
    return output;
  }
  return view;
}

void ArmBinding::poison_returned_output(const Tensor& tensor, int64_t call_index) const {
  const auto returned = returned_outputs.find({&tensor, get_copy_index(*benchmark_case, call_index)});
  if (returned != returned_outputs.end()) poison_view(returned->second);
}

COMMAND(bind_arm) {
  destroy_live_batches();
  const std::string& name = request["binding"].get_string();
  ArmBinding& binding = bindings[name] = {};
  binding.benchmark_case = &find_case(request["case"].get_string());
  binding.param_values = request["params"];
  binding.params = make_public_params(binding.param_values);
  for (const Tensor& tensor : binding.benchmark_case->tensors) binding.tensors.push_back(make_public_tensor(tensor));

  const JsonValue& subject = request["subject"];
  const std::string& kind = subject["kind"].get_string();
  running_subject_path = binding.subject_path = subject["path"].get_string();
  cudaGetLastError();
  if (kind == "kernel")
    bind_kernel(binding, subject);
  else if (kind == "launcher")
    bind_launcher(binding);
  else
    bind_python(binding, name, subject);
  synchronize_device();
  return Json();
}

COMMAND(unbind_arm) {
  destroy_live_batches();
  unbind_python(request["binding"].get_string());
  bindings.erase(request["binding"].get_string());
  return Json();
}

}  // namespace aba_harness
