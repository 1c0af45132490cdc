// An arm binding is a subject made ready for one case. Kernels, launchers and Python functions share this interface.
#pragma once

#include <functional>

#include "cases.h"
#include "protocol.h"

namespace aba_harness {

// An output that a subject returned: a tensor of its own or, if `values` has bytes, a view with no elements.
struct ReturnedOutput : TensorView {
  HostValues values;
};
struct GraphArguments;

struct ArmBinding {
  Case* benchmark_case;
  std::string subject_path;
  // Its kernel arguments are all known to be tensors and numbers, so none has to be hidden as a possible address.
  bool has_plain_arguments = false;
  // A framework's allocator may call cudaMalloc while it is captured. A launcher that does so is timed directly.
  cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;
  // Its first kernel is launched programmatically, so that it could start before the previous call has ended.
  bool overlaps_previous_call = false;
  std::string python_name;  // the name under which the Python host knows it; empty for other subjects
  std::function<void(const aba::Call&, int64_t copy_index)> launch;
  std::shared_ptr<void> context;
  // Of the first call of its last capture. The next capture is compared with it.
  std::shared_ptr<GraphArguments> last_arguments;

  JsonValue param_values;  // owns the names and texts that `params` point into
  std::vector<aba::Param> params;
  std::vector<aba::Tensor> tensors;
  // By tensor and copy index: outputs that the subject allocated itself and returned.
  std::map<std::pair<const Tensor*, int64_t>, ReturnedOutput> returned_outputs;

  // Enqueues one call of a batch.
  void enqueue_call(int64_t call_index);
  // Where that call left an output. One that is on the host or has a variable shape is first written to the arena.
  TensorView get_output_view(const Tensor& tensor, int64_t call_index) const;
  void poison_returned_output(const Tensor& tensor, int64_t call_index) const;
  // Points `tensors` at that call's copies.
  aba::Call prepare_call(int64_t call_index);
};

// The tensor as aba.h shows it to a subject, without its address.
aba::Tensor make_public_tensor(const Tensor& tensor);
// They point into `values`.
std::vector<aba::Param> make_public_params(const JsonValue& values);

ArmBinding& find_binding(const std::string& name);
// No batch may be live.
void remove_all_bindings();
// The file of the subject that ran last, which is the one that any module loaded just now belongs to.
const std::string& get_running_subject_path();

// One for each `kind` of the request's `subject`. Each loads the subject and sets `binding.launch`.
void bind_kernel(ArmBinding& binding, const JsonValue& subject);
void bind_launcher(ArmBinding& binding);
void bind_python(ArmBinding& binding, const std::string& binding_name, const JsonValue& subject);

// A framework's allocator and random number generator must know about a capture, so the framework begins it on the
// harness's stream. Returns false where the harness has to.
bool begin_framework_capture(const ArmBinding& binding, int64_t call_count);
// The caller owns the graph, which is valid until release_framework_graphs.
cudaGraph_t end_framework_capture();
void release_framework_graphs();
// Whether the allocation holds only what captured calls allocate: their intermediate and returned tensors.
bool is_framework_temporary(uint64_t address);
void unbind_python(const std::string& binding_name);
// Has the function of a `call_input_function` request write the tensors of `call`, on the harness's stream.
void fill_python_inputs(const JsonValue& request, const aba::Call& call);
// These two return the hook's `failure`, which is empty on success.
std::string run_python_reference(ArmBinding& binding, const std::string& precision, const aba::Call& expected);
std::string run_python_predicate(const JsonValue& request, const aba::Call& call);
void release_framework_memory();

}  // namespace aba_harness
