// Replaces libaba_harness.so on the CPU. It implements the harness's own headers, and calls the hooks on a fixed case
// in host memory: x is [[1, 2, 3], [4, 5, 6]], and y and z are outputs of the same shape.
#include <cmath>
#include <cstdio>

#include "python_subject.h"
#include "server.h"

namespace {

AbaPythonHooks hooks;
std::string binding_name = "case/arm";
std::string error_message;
int error_is_declined;

float values[3][6] = {{1, 2, 3, 4, 5, 6}};
const aba::Tensor tensors[] = {{"x", "fp32", values[0], 24, 2, {2, 3}, {3, 1}, false},
                               {"y", "fp32", values[1], 24, 2, {2, 3}, {3, 1}, true},
                               {"z", "fp32", values[2], 24, 2, {2, 3}, {3, 1}, true}};
const aba::Param params[] = {{"n", "3", 3}, {"scale", "0.5", 0.5}, {"mode", "7", NAN}};
const aba::Call call{reinterpret_cast<cudaStream_t>(0x7f0000001000), nullptr, tensors, 3, params, 3};

struct {
  const float* data;
  int64_t strides[2];
} locations[3];

}  // namespace

void aba_python_set_hooks(const AbaPythonHooks* given) { hooks = *given; }

void aba_python_set_error(const char* message, int is_declined) {
  error_message = message;
  error_is_declined = is_declined;
}

void aba_python_report_output(int64_t tensor_index, void* data, const int64_t* strides) {
  locations[tensor_index] = {static_cast<float*>(data), {strides[0], strides[1]}};
}

void aba_python_report_values(int64_t tensor_index, const char* bytes) {
  std::memcpy(values[tensor_index], bytes, tensors[tensor_index].bytes);
}

// Prints the versions, and returns an exit code that Python itself does not use.
int aba_serve() {
  char text[4096];
  if (hooks.write_versions(text, sizeof text) == 0) std::puts(text);
  return 42;
}

const char* aba_execute_request(const char*) { return "{}"; }

ABA_EXPORT void stub_select_binding(const char* name) { binding_name = name; }

ABA_EXPORT int stub_bind(const char* path, const char* tree, const char* entry, int is_factory) {
  return hooks.bind(binding_name.c_str(), path, tree, entry, is_factory, &call);
}

// The function fills y and z.
ABA_EXPORT int stub_fill_inputs(const char* path, const char* tree, int seed) {
  for (int index = 0; index < 3; index++) locations[index] = {values[index], {3, 1}};
  const aba::Call destinations{call.stream, nullptr, tensors + 1, 2, params, 3};
  return hooks.fill_inputs(path, tree, "make", seed, &destinations);
}

ABA_EXPORT int stub_launch(int copy_index) {
  std::memset(values[1], 0, 2 * sizeof values[1]);
  for (int index = 0; index < 3; index++) locations[index] = {values[index], {3, 1}};
  return hooks.launch(binding_name.c_str(), &call, copy_index);
}

ABA_EXPORT int stub_measure_usage(char* buffer, int buffer_bytes) {
  return hooks.measure_usage(binding_name.c_str(), &call, 1, buffer, buffer_bytes);
}

ABA_EXPORT int stub_list_ptx_files(char* buffer, int buffer_bytes) {
  return hooks.write_ptx_files(binding_name.c_str(), buffer, buffer_bytes);
}

ABA_EXPORT float stub_read_element(int tensor_index, int row, int column) {
  const auto& [data, strides] = locations[tensor_index];
  return data[row * strides[0] + column * strides[1]];
}

ABA_EXPORT const char* stub_get_error_message() { return error_message.c_str(); }
ABA_EXPORT int stub_is_declined() { return error_is_declined; }
