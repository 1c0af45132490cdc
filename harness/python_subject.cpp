// A subject that is a Python callable, which the Python host loads and calls through hooks.
#include "python_subject.h"

#include <algorithm>
#include <cstring>

#include "arena.h"
#include "batch.h"
#include "bindings.h"
#include "driver.h"

namespace aba_harness {
namespace {

struct ReportedOutput {
  int64_t tensor_index;
  char* data;
  std::vector<int64_t> strides;
  HostValues values;
};

struct PythonHost : AbaPythonHooks {
  std::string error_message;
  bool is_declined;
  // Of the launch in progress.
  const aba::Call* call;
  std::vector<ReportedOutput> returned_outputs;
} python_host;

void check_hook_status(int status) {
  if (status == 0) return;
  if (python_host.is_declined) throw aba::Unavailable(python_host.error_message);
  throw std::runtime_error(python_host.error_message);
}

cudaStreamCaptureStatus get_capture_status() {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusInvalidated;
  cudaStreamIsCapturing(get_stream(), &status);
  return status;
}

void discard_stream_capture() {
  cudaGraph_t graph = nullptr;
  if (get_capture_status() != cudaStreamCaptureStatusNone) cudaStreamEndCapture(get_stream(), &graph);
  if (graph) cudaGraphDestroy(graph);
  cudaGetLastError();
}

// PyTorch's allocator and generator leave their capture mode only when a capture ends successfully, so it is given an
// empty one to end.
void abandon_framework_capture() {
  discard_stream_capture();
  uint64_t graph = 0;
  if (cudaStreamBeginCapture(get_stream(), cudaStreamCaptureModeRelaxed) == cudaSuccess)
    python_host.end_capture(&graph);
  discard_stream_capture();
}

// Converts from the axes that the subject sees to the stored ones. `shape` holds a variable output's sizes.
ReturnedOutput create_returned_output(const Tensor& tensor, const ReportedOutput& reported, const HostValues& shape) {
  ReturnedOutput output{tensor.layout, reported.values};
  output.data = reported.data;
  if (reported.values.byte_count > 0) {
    output.shape[0] = 0;
    return output;
  }
  const int rank = reported.strides.size(), part_count = tensor.is_complex() ? 2 : 1;
  for (int axis = 0; axis < rank; axis++) output.strides[axis] = part_count * reported.strides[axis];
  if (!tensor.is_variable) return output;
  std::memcpy(output.shape, shape.bytes, shape.byte_count);
  output.rank = rank;
  if (tensor.is_complex()) {
    output.shape[rank] = 2;
    output.strides[rank] = 1;
    output.rank++;
  }
  return output;
}

}  // namespace

void bind_python(ArmBinding& binding, const std::string& binding_name, const JsonValue& subject) {
  if (!python_host.bind)
    throw std::runtime_error("a Python subject needs the Python host, and this process is not one");
  const aba::Call first_call = binding.prepare_call(0);
  check_hook_status(python_host.bind(binding_name.c_str(), binding.subject_path.c_str(),
                                     subject["tree"].get_string().c_str(), subject["entry"].get_string().c_str(),
                                     subject["is_factory"].get_boolean(), &first_call));
  binding.python_name = binding_name;
  binding.capture_mode = cudaStreamCaptureModeRelaxed;
  binding.launch = [&binding, binding_name](const aba::Call& call, int64_t copy_index) {
    python_host.returned_outputs.clear();
    python_host.call = &call;
    check_hook_status(python_host.launch(binding_name.c_str(), &call, copy_index));
    // A variable output is reported directly after its shape.
    HostValues last_values{};
    for (const ReportedOutput& reported : python_host.returned_outputs) {
      const Tensor& tensor = binding.benchmark_case->tensors[reported.tensor_index];
      if (tensor.is_discarded || reported.data == call.tensors[reported.tensor_index].data) continue;
      if (reported.data && is_in_arena(reported.data))
        throw std::runtime_error("it returns part of another tensor as " + tensor.name +
                                 "; an output may not overlap an input");
      binding.returned_outputs[{&tensor, copy_index}] = create_returned_output(tensor, reported, last_values);
      last_values = reported.values;
    }
  };
}

void unbind_python(const std::string& binding_name) {
  if (python_host.unbind) check_hook_status(python_host.unbind(binding_name.c_str()));
}

void fill_python_inputs(const JsonValue& request, const aba::Call& call) {
  if (!python_host.fill_inputs)
    throw std::runtime_error("an input function needs the Python host, and this process is not one");
  check_hook_status(python_host.fill_inputs(request["path"].get_string().c_str(), request["tree"].get_string().c_str(),
                                            request["entry"].get_string().c_str(), request["seed"].get_integer(),
                                            &call));
}

std::string run_python_reference(ArmBinding& binding, const std::string& precision, const aba::Call& expected) {
  if (binding.python_name.empty()) throw std::runtime_error("a reference must be a Python function");
  char failure[1024] = "";
  const aba::Call call = binding.prepare_call(0);
  check_hook_status(python_host.run_reference(binding.python_name.c_str(), precision.c_str(), &call, &expected, failure,
                                              sizeof failure));
  return failure;
}

std::string run_python_predicate(const JsonValue& request, const aba::Call& call) {
  if (!python_host.run_predicate)
    throw std::runtime_error("a PyTorch predicate needs the Python host, and this process is not one");
  char failure[1024] = "";
  check_hook_status(python_host.run_predicate(request["path"].get_string().c_str(),
                                              request["tree"].get_string().c_str(),
                                              request["entry"].get_string().c_str(), &call, failure, sizeof failure));
  return failure;
}

void release_framework_memory() {
  if (python_host.release_cached_memory) check_hook_status(python_host.release_cached_memory());
}

bool begin_framework_capture(const ArmBinding& binding, int64_t call_count) {
  uint64_t has_begun = 0;
  if (!binding.python_name.empty())
    check_hook_status(python_host.begin_capture(binding.python_name.c_str(), call_count, &has_begun));
  return has_begun;
}

cudaGraph_t end_framework_capture() {
  uint64_t graph = 0;
  if (get_capture_status() != cudaStreamCaptureStatusActive || python_host.end_capture(&graph)) {
    abandon_framework_capture();
    throw std::runtime_error("the capture was invalidated, or a stream that it forked was not joined");
  }
  cudaGraph_t clone;
  ABA_CHECK(cudaGraphClone(&clone, reinterpret_cast<cudaGraph_t>(graph)));
  return clone;
}

void release_framework_graphs() {
  if (python_host.release_graphs) check_hook_status(python_host.release_graphs());
}

bool is_framework_temporary(uint64_t address) {
  uint64_t result = 0;
  if (python_host.is_temporary) check_hook_status(python_host.is_temporary(address, &result));
  return result;
}

COMMAND(measure_usage) {
  ArmBinding& binding = *get_live_batch().binding;
  char text[1024] = "{}";
  if (!binding.python_name.empty()) {
    // The host releases what earlier calls returned.
    destroy_live_batches();
    const aba::Call call = binding.prepare_call(0);
    check_hook_status(python_host.measure_usage(binding.python_name.c_str(), &call, request["count_work"].get_boolean(),
                                                text, sizeof text));
    synchronize_device();
  }
  return Json().set("usage", Json::from_text(text));
}

COMMAND(describe_outputs) {
  ArmBinding& binding = find_binding(request["binding"].get_string());
  if (binding.python_name.empty()) throw std::runtime_error("only a Python subject returns outputs");
  std::string names;
  for (const JsonValue& name : request["names"].get_items()) names += name.get_string() + " ";
  std::vector<char> text(1 << 20);
  const aba::Call call = binding.prepare_call(0);
  check_hook_status(
      python_host.describe_outputs(binding.python_name.c_str(), &call, names.c_str(), text.data(), text.size()));
  synchronize_device();
  return Json().set("outputs", Json::from_text(text.data()));
}

COMMAND(list_ptx_files) {
  const ArmBinding& binding = find_binding(request["binding"].get_string());
  char text[1 << 16] = "{}";
  if (!binding.python_name.empty())
    check_hook_status(python_host.write_ptx_files(binding.python_name.c_str(), text, sizeof text));
  return Json().set("paths", Json::from_text(text));
}

COMMAND(get_versions) {
  char text[4096] = "{}";
  if (python_host.write_versions) check_hook_status(python_host.write_versions(text, sizeof text));
  return Json().set("versions", Json::from_text(text));
}

}  // namespace aba_harness

using aba_harness::python_host;

void aba_python_set_hooks(const AbaPythonHooks* hooks) { static_cast<AbaPythonHooks&>(python_host) = *hooks; }

void aba_python_set_error(const char* message, int is_declined) {
  python_host.error_message = message;
  python_host.is_declined = is_declined;
}

void aba_python_report_output(int64_t tensor_index, void* data, const int64_t* strides) {
  const int64_t rank = python_host.call->tensors[tensor_index].rank;
  python_host.returned_outputs.push_back(
      {tensor_index, static_cast<char*>(data), std::vector<int64_t>(strides, strides + rank), {}});
}

void aba_python_report_values(int64_t tensor_index, const char* bytes) {
  aba_harness::HostValues values{std::min<int64_t>(python_host.call->tensors[tensor_index].bytes, sizeof values.bytes)};
  std::memcpy(values.bytes, bytes, values.byte_count);
  python_host.returned_outputs.push_back({tensor_index, nullptr, {}, values});
}
