// The sources of expected values: a file, a built-in oracle, a PyTorch function, the control's outputs or another
// process. A PyTorch predicate replaces them.
#include <algorithm>
#include <deque>

#include "batch.h"
#include "driver.h"
#include "hex.h"
#include "oracles.h"

namespace aba_harness {
namespace {

// CUDA packs smaller allocations into one block, and an IPC handle shares a whole block.
constexpr int64_t ipc_granularity_bytes = 2 << 20;

char* allocate_expected(Tensor& tensor, int64_t input_set, const std::string& dtype_name) {
  ExpectedValues& expected = tensor.input_sets[input_set].expected = {};
  expected.dtype = find_dtype(dtype_name);
  const int64_t bytes = tensor.layout.count_elements() * expected.dtype.element_bytes;
  expected.values =
      allocate_device_memory((bytes + ipc_granularity_bytes - 1) / ipc_granularity_bytes * ipc_granularity_bytes);
  return expected.values.get();
}

void set_contiguous_data(aba::Tensor& tensor, char* data, int64_t bytes) {
  tensor.data = data;
  tensor.bytes = bytes;
  for (int64_t axis = tensor.rank - 1, stride = 1; axis >= 0; stride *= tensor.shape[axis--])
    tensor.strides[axis] = stride;
}

// The expected values with the stored shape, for Python to write.
aba::Tensor describe_expected(Tensor& tensor, int64_t input_set) {
  const ExpectedValues& expected = tensor.input_sets[input_set].expected;
  aba::Tensor result{tensor.name.c_str(), expected.dtype.name};
  result.rank = tensor.layout.rank;
  std::copy_n(tensor.layout.shape, tensor.layout.rank, result.shape);
  set_contiguous_data(result, expected.values.get(), tensor.layout.count_elements() * expected.dtype.element_bytes);
  return result;
}

// Removes the precisions that fail from the front of `precisions`.
void compute_reference(ArmBinding& binding, int64_t input_set, std::deque<std::string>& precisions,
                       std::string& failure) {
  Case& benchmark_case = *binding.benchmark_case;
  std::vector<aba::Tensor> destinations;
  for (Tensor& tensor : benchmark_case.tensors)
    if (tensor.is_output()) destinations.push_back(describe_expected(tensor, input_set));
  const aba::Call expected{get_stream(), nullptr, destinations.data(), int64_t(destinations.size()), nullptr, 0};
  benchmark_case.input_set = input_set;
  for (; !precisions.empty(); precisions.pop_front()) {
    for (Role role : {Role::in, Role::inout, Role::out}) benchmark_case.reset_tensors(role);
    const std::string reason = run_python_reference(binding, precisions.front(), expected);
    synchronize_device();
    if (reason.empty()) return;
    failure = reason;
  }
}

}  // namespace

COMMAND(upload_expected) {
  Tensor& tensor = find_case(request["case"].get_string()).find_tensor(request["tensor"].get_string());
  tensor.input_sets[request["input_set"].get_integer()].expected = {
      upload_file(request["path"].get_string(), tensor.layout.count_elements() * sizeof(double)), find_dtype("fp64")};
  return Json();
}

COMMAND(compute_oracle) {
  Case& benchmark_case = find_case(request["case"].get_string());
  const int64_t input_set = request["input_set"].get_integer();
  OracleArguments arguments{{}, {}, request["epsilon"].get_number()};
  for (const auto& [oracle_name, name] : request["inputs"].get_members()) {
    Tensor& tensor = benchmark_case.find_tensor(name.get_string());
    TensorView& view = arguments.inputs[oracle_name] = tensor.layout;
    view.data = const_cast<char*>(tensor.get_input(input_set));
    if (!view.data) throw std::runtime_error("input set " + std::to_string(input_set) + " lacks " + tensor.name);
  }
  for (const auto& [oracle_name, name] : request["outputs"].get_members())
    arguments.outputs[oracle_name] =
        reinterpret_cast<double*>(allocate_expected(benchmark_case.find_tensor(name.get_string()), input_set, "fp64"));
  enqueue_oracle(request["name"].get_string(), arguments);
  synchronize_device();
  return Json();
}

COMMAND(run_reference) {
  destroy_live_batches();
  ArmBinding& binding = find_binding(request["binding"].get_string());
  const int64_t set_count = request["set_count"].get_integer();
  // Before the framework's cache takes the free memory.
  for (Tensor& tensor : binding.benchmark_case->tensors)
    for (int64_t input_set = 0; input_set < set_count && tensor.is_output(); input_set++)
      allocate_expected(tensor, input_set, request["dtypes"][tensor.name].get_string());
  std::deque<std::string> precisions;
  for (const JsonValue& precision : request["precisions"].get_items()) precisions.push_back(precision.get_string());
  std::vector<std::string> used_precisions;
  std::string failure;
  for (int64_t input_set = 0; input_set < set_count && !precisions.empty(); input_set++) {
    compute_reference(binding, input_set, precisions, failure);
    if (!precisions.empty()) used_precisions.push_back(precisions.front());
  }
  release_framework_memory();
  return Json().set("precisions", used_precisions).set("failure", failure);
}

COMMAND(keep_outputs) {
  const ArmBinding& binding = *get_live_batch().binding;
  for (const JsonValue& name : request["tensors"].get_items()) {
    Tensor& tensor = binding.benchmark_case->find_tensor(name.get_string());
    char* destination = allocate_expected(tensor, request["input_set"].get_integer(), tensor.dtype_name);
    copy_contiguous(binding.get_output_view(tensor, 0), destination);
  }
  synchronize_device();
  return Json();
}

COMMAND(export_expected) {
  std::vector<Json> buffers;
  for (Tensor& tensor : find_case(request["case"].get_string()).tensors)
    for (const auto& [input_set, data] : tensor.input_sets) {
      if (!data.expected.values) continue;
      cudaIpcMemHandle_t handle;
      ABA_CHECK(cudaIpcGetMemHandle(&handle, data.expected.values.get()));
      buffers.push_back(Json()
                            .set("input_set", input_set)
                            .set("tensor", tensor.name)
                            .set("dtype", data.expected.dtype.name)
                            .set("ipc_handle", encode_hex(handle.reserved)));
    }
  return Json().set("buffers", buffers);
}

COMMAND(import_expected) {
  Case& benchmark_case = find_case(request["case"].get_string());
  for (const JsonValue& buffer : request["buffers"].get_items()) {
    Tensor& tensor = benchmark_case.find_tensor(buffer["tensor"].get_string());
    ExpectedValues& expected = tensor.input_sets[buffer["input_set"].get_integer()].expected = {};
    cudaIpcMemHandle_t handle;
    decode_hex(buffer["ipc_handle"].get_string(), &handle, sizeof handle, sizeof handle, "ipc_handle");
    void* data = nullptr;
    ABA_CHECK(cudaIpcOpenMemHandle(&data, handle, cudaIpcMemLazyEnablePeerAccess));
    expected.values = DeviceMemory(static_cast<char*>(data), cudaIpcCloseMemHandle);
    expected.dtype = find_dtype(buffer["dtype"].get_string());
  }
  return Json();
}

COMMAND(run_predicate) {
  const ArmBinding& binding = *get_live_batch().binding;
  Case& benchmark_case = *binding.benchmark_case;
  std::vector<aba::Tensor> tensors;
  std::deque<std::string> initial_names;
  std::vector<DeviceMemory> returned_copies;
  for (Tensor& tensor : benchmark_case.tensors) {
    if (tensor.role == Role::scratch || tensor.role == Role::state) continue;
    aba::Tensor described = make_public_tensor(tensor);
    described.data = tensor.copies.get_address(0);
    if (tensor.role == Role::inout) {
      aba::Tensor initial = described;
      initial.data = const_cast<char*>(tensor.get_input(benchmark_case.input_set));
      if (tensor.is_output()) initial.name = initial_names.emplace_back(tensor.name + "_initial").c_str();
      tensors.push_back(initial);
      if (!tensor.is_output()) continue;
    }
    const TensorView view = tensor.is_output() ? binding.get_output_view(tensor, 0) : TensorView{};
    if (view.data && view.data != described.data) {
      const int64_t bytes = view.count_elements() * view.element_bytes;
      set_contiguous_data(described, returned_copies.emplace_back(allocate_device_memory(bytes)).get(), bytes);
      copy_contiguous(view, returned_copies.back().get());
    }
    tensors.push_back(described);
  }
  const std::vector<aba::Param> params = make_public_params(request["params"]);
  const std::string failure = run_python_predicate(
      request, {get_stream(), nullptr, tensors.data(), int64_t(tensors.size()), params.data(), int64_t(params.size())});
  synchronize_device();
  return Json().set("failure", failure);
}

}  // namespace aba_harness
