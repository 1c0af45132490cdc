// The C interface of the Python host. python/aba/_abi.py declares the same.
#pragma once

#include <aba.h>

// Each hook returns 0, or 1 after calling aba_python_set_error.
struct AbaPythonHooks {
  int (*bind)(const char* binding_name, const char* path, const char* tree, const char* entry, int is_factory,
              const aba::Call*);
  // Copies what the function returns into the call's tensors.
  int (*fill_inputs)(const char* path, const char* tree, const char* entry, uint64_t seed, const aba::Call*);
  // Writes the tensors of `expected`, or to `failure` the reason that the function cannot run in `precision`.
  int (*run_reference)(const char* binding_name, const char* precision, const aba::Call*, const aba::Call* expected,
                       char* failure, int64_t failure_bytes);
  // Writes to `failure` the reason that the predicate rejects the call's tensors. With no `path`, aba ships it.
  int (*run_predicate)(const char* path, const char* tree, const char* entry, const aba::Call*, char* failure,
                       int64_t failure_bytes);
  int (*release_cached_memory)();
  int (*unbind)(const char* binding_name);
  int (*launch)(const char* binding_name, const aba::Call*, int64_t copy_index);
  // Writes a JSON object of the versions of Python and of the frameworks that subjects have imported.
  int (*write_versions)(char* buffer, int64_t buffer_bytes);
  // Sets `has_begun` if the binding's framework has begun the capture.
  int (*begin_capture)(const char* binding_name, int64_t call_count, uint64_t* has_begun);
  // Gives a cudaGraph_t that the framework owns until `release_graphs`.
  int (*end_capture)(uint64_t* graph);
  int (*release_graphs)();
  int (*is_temporary)(uint64_t address, uint64_t* result);
  // Calls the binding directly, and writes the `usage` object of the measure_usage response as JSON.
  int (*measure_usage)(const char* binding_name, const aba::Call*, int counts_work, char* buffer, int64_t buffer_bytes);
  // Calls the subject, and writes a JSON array that describes its outputs. `names` is separated by spaces.
  int (*describe_outputs)(const char* binding_name, const aba::Call*, const char* names, char* buffer,
                          int64_t buffer_bytes);
  // Writes the `paths` object of the list_ptx_files response as JSON.
  int (*write_ptx_files)(const char* binding_name, char* buffer, int64_t buffer_bytes);
};

ABA_EXPORT void aba_python_set_hooks(const AbaPythonHooks* hooks);
// With `is_declined`, the arm is `unavailable` and not `failed`.
ABA_EXPORT void aba_python_set_error(const char* message, int is_declined);
// During a launch: the subject returned the call's `tensors[tensor_index]`, at this address and with these strides.
ABA_EXPORT void aba_python_report_output(int64_t tensor_index, void* data, const int64_t* strides);
// During a launch: all bytes of `tensors[tensor_index]`, which holds a returned number or the shape of a returned
// tensor.
ABA_EXPORT void aba_python_report_values(int64_t tensor_index, const char* bytes);
