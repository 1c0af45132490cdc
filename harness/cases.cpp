#include "cases.h"

#include "arena.h"
#include "driver.h"
#include "protocol.h"

namespace aba_harness {

static std::map<std::string, Case>& cases = *new std::map<std::string, Case>;  // outlives the runtime's own teardown

Case& find_case(const std::string& name) {
  const auto entry = cases.find(name);
  if (entry == cases.end()) throw std::runtime_error("case " + name + " is not defined");
  return entry->second;
}

void remove_all_cases() { cases.clear(); }

size_t Case::find_tensor_index(const std::string& name) const {
  for (size_t index = 0; index < tensors.size(); index++)
    if (tensors[index].name == name) return index;
  throw std::runtime_error("the case has no tensor " + name);
}

void Case::reset_tensors(Role role) {
  for (Tensor& tensor : tensors)
    if (tensor.role == role)
      fill_copies(tensor.copies, tensor.get_input(input_set),
                  role == Role::state ? 0 : get_poison_byte(tensor.layout.dtype));
}

static Tensor parse_tensor(const JsonValue& definition) {
  Tensor tensor{};
  tensor.name = definition["name"].get_string();
  tensor.role = find_role(definition["role"].get_string());
  tensor.dtype_name = definition["dtype"].get_string();
  const DtypeInfo dtype = find_dtype(tensor.dtype_name);
  tensor.layout.dtype = dtype.dtype;
  tensor.layout.element_bytes = dtype.element_bytes;
  tensor.storage_bytes = definition["storage_bytes"].get_integer();
  // The request's schema limits both lengths to aba::max_rank.
  const std::vector<int64_t> shape = definition["shape"].get_integers(), strides = definition["strides"].get_integers();
  if (strides.size() != shape.size())
    throw std::runtime_error("tensor " + tensor.name + ": expected " + std::to_string(shape.size()) + " strides, got " +
                             std::to_string(strides.size()));
  tensor.layout.rank = shape.size();
  std::copy(shape.begin(), shape.end(), tensor.layout.shape);
  std::copy(strides.begin(), strides.end(), tensor.layout.strides);
  const JsonValue& view = definition.find_member("view") ? definition["view"] : definition;
  tensor.view = {view["dtype"].get_string(), view["shape"].get_integers(), view["strides"].get_integers()};
  tensor.is_discarded = definition.find_member("discarded") && definition["discarded"].get_boolean();
  tensor.is_inferred = definition.find_member("inferred") && definition["inferred"].get_boolean();
  tensor.is_variable = definition.find_member("variable") && definition["variable"].get_boolean();
  tensor.scale_length = definition["scale_length"].get_integer();
  tensor.measure_row_errors = definition["measure_row_errors"].get_boolean();
  return tensor;
}

COMMAND(define_case) {
  Case benchmark_case;
  for (const JsonValue& definition : request["tensors"].get_items())
    benchmark_case.tensors.push_back(parse_tensor(definition));
  cases[request["case"].get_string()] = std::move(benchmark_case);
  return Json();
}

COMMAND(release_case) {
  for (Tensor& tensor : find_case(request["case"].get_string()).tensors) {
    tensor.input_sets.clear();
    tensor.shared_input.reset();
    tensor.shared_input_set = -1;
    tensor.isolated_memory.reset();
  }
  return Json();
}

COMMAND(set_layout) {
  Case& benchmark_case = find_case(request["case"].get_string());
  benchmark_case.guard_bytes = request["guard_bytes"].get_integer();
  for (size_t index = 0; index < benchmark_case.tensors.size(); index++) {
    Tensor& tensor = benchmark_case.tensors[index];
    const JsonValue& layout = request["tensors"][tensor.name];
    const int64_t offset_bytes = layout["offset_bytes"].get_integer();
    const int64_t copy_count = layout["copy_count"].get_integer(), stride_bytes = layout["stride_bytes"].get_integer();
    tensor.copies = {get_arena_base() + offset_bytes, tensor.storage_bytes, copy_count, stride_bytes};
    const int64_t end_bytes =
        offset_bytes + (copy_count - 1) * stride_bytes + tensor.storage_bytes + benchmark_case.guard_bytes;
    if (end_bytes > get_arena_bytes())
      throw std::runtime_error("tensor " + tensor.name + " ends at byte " + std::to_string(end_bytes) +
                               ", but the arena has " + std::to_string(get_arena_bytes()) + " bytes");
    write_guards(tensor.copies, index, benchmark_case.guard_bytes);
  }
  return Json();
}

// An exact allocation for each tensor, since memcheck sees no overrun inside one arena.
COMMAND(isolate_tensors) {
  Case& benchmark_case = find_case(request["case"].get_string());
  benchmark_case.guard_bytes = 0;
  for (Tensor& tensor : benchmark_case.tensors) {
    tensor.isolated_memory = allocate_device_memory(tensor.storage_bytes);
    tensor.copies = {tensor.isolated_memory.get(), tensor.storage_bytes, 1, 0};
  }
  return Json();
}

}  // namespace aba_harness
