// Takes an input set from a Python function, which writes straight into the set's device memory.
#include "bindings.h"
#include "driver.h"
#include "hex.h"

namespace aba_harness {

COMMAND(call_input_function) {
  Case& benchmark_case = find_case(request["case"].get_string());
  const int64_t input_set = request["input_set"].get_integer();
  std::vector<aba::Tensor> destinations;
  for (const JsonValue& name : request["tensors"].get_items()) {
    Tensor& tensor = benchmark_case.find_tensor(name.get_string());
    char* initial = tensor.allocate_input(input_set);
    // The checksum covers the gaps that strides leave.
    ABA_CHECK(cudaMemsetAsync(initial, 0, tensor.storage_bytes, get_stream()));
    destinations.push_back(make_public_tensor(tensor));
    destinations.back().data = initial;
  }
  const std::vector<aba::Param> params = make_public_params(request["params"]);
  fill_python_inputs(request, {get_stream(), nullptr, destinations.data(), int64_t(destinations.size()), params.data(),
                               int64_t(params.size())});

  Json checksums;
  for (const aba::Tensor& destination : destinations)
    checksums.set(destination.name,
                  format_hex(benchmark_case.find_tensor(destination.name).record_checksum(input_set)));
  return Json().set("checksums", checksums);
}

}  // namespace aba_harness
