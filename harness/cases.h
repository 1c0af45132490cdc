// A case's tensors: their shapes, their data for each input set, and their current addresses.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "device_memory.h"
#include "operations.h"

namespace aba_harness {

// An output's contiguous expected values for one input set.
struct ExpectedValues {
  DeviceMemory values;
  DtypeInfo dtype{};
  DeviceMemory scales;  // from compute_scales(), at the first comparison
};

struct Tensor {
  std::string name, dtype_name;
  Role role;
  TensorView layout;  // without data
  // What user code sees. `layout` has one more axis for a complex dtype, and always at least one element.
  struct {
    std::string dtype_name;
    std::vector<int64_t> shape, strides;
  } view;
  bool is_discarded, is_variable, is_inferred;
  int64_t storage_bytes;
  int64_t scale_length;  // consecutive elements that share one RMS; a multiple of the column count
  bool measure_row_errors;

  struct InputSetData {
    // The initial values are resident, or computed into `shared_input` on demand. get_input() returns either.
    DeviceMemory resident_values;
    std::function<void(char* destination)> compute_values;
    uint64_t checksum = 0;  // of the initial values
    ExpectedValues expected;
  };
  std::map<int64_t, InputSetData> input_sets;
  DeviceMemory shared_input;
  int64_t shared_input_set = -1;  // the set that `shared_input` holds

  TensorCopies copies{};
  DeviceMemory isolated_memory;  // replaces the arena under a sanitizer

  // A set's initial values, or null if it has none. It may enqueue a kernel on the harness's stream, which overwrites
  // the values that it returned for another set. Those of set 0 are never overwritten.
  const char* get_input(int64_t input_set);
  // Resident memory for a set's initial values. Call record_checksum() once they are written.
  char* allocate_input(int64_t input_set);
  // These two return the checksum, and synchronise the device.
  uint64_t record_checksum(int64_t input_set);
  uint64_t store_input(int64_t input_set, DeviceMemory values);

  bool is_output() const { return (role == Role::out || role == Role::inout) && !is_discarded; }
  bool is_complex() const { return view.dtype_name != dtype_name; }
};

struct Case {
  std::vector<Tensor> tensors;
  int guard_bytes = 0;
  int64_t input_set = 0;  // the one that was filled in last

  size_t find_tensor_index(const std::string& name) const;
  Tensor& find_tensor(const std::string& name) { return tensors[find_tensor_index(name)]; }
  // Gives the tensors of one role their values before a run, from the current input set.
  void reset_tensors(Role role);
};

Case& find_case(const std::string& name);
// No binding may exist.
void remove_all_cases();

}  // namespace aba_harness
