// The interface between aba and a launcher. A launcher defines aba_launch, and may define aba_setup and aba_teardown:
//
//   #include <aba.h>
//   void aba_launch(const aba::Call& call) {
//     int n = call.param("n");
//     scale<<<(n + 255) / 256, 256, 0, call.stream>>>(call.data<float>("x"), call.data<float>("y"), n);
//   }
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace aba {

constexpr int max_rank = 8;

struct Tensor {
  const char* name;
  const char* dtype;  // as in the experiment file: "fp32", "bf16", "int32", ...
  void* data;         // on the device, 256-byte aligned; it moves from block to block
  int64_t bytes;
  int64_t rank;
  int64_t shape[max_rank];
  int64_t strides[max_rank];  // in elements
  bool is_output;             // its role is `out`
  bool is_inferred;           // its shape is that of the control's result
};

// A parameter of the case, or an option of the arm.
struct Param {
  const char* name;
  const char* text;
  double number;  // NaN when the value is not a number
};

// Throw this where a subject cannot run on this machine or shape: its row is `unavailable`, not `failed`.
struct Unavailable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void check(cudaError_t status, const char* what) {
  if (status != cudaSuccess) throw std::runtime_error(std::string(what) + ": " + cudaGetErrorString(status));
}

struct Call {
  cudaStream_t stream;  // all work goes on this stream, or on streams that fork from it and join it again
  void* context;        // what aba_setup returned
  const Tensor* tensors;
  int64_t tensor_count;
  const Param* params;
  int64_t param_count;

  bool has_tensor(const char* name) const { return find(tensors, tensor_count, name); }
  bool has_param(const char* name) const { return find(params, param_count, name); }

  const Tensor& tensor(const char* name) const { return require(tensors, tensor_count, name, "tensor"); }
  template <class T>
  T* data(const char* name) const {
    const Tensor& found = tensor(name);
    const bool other_float = (found.dtype[0] == 'f' || found.dtype[1] == 'f') && std::strcmp(found.dtype, "fp32") != 0;
    if (std::is_same<const T, const float>::value && other_float)
      throw std::runtime_error(std::string("the launcher reads ") + name + " as float, and its dtype is " +
                               found.dtype);
    return static_cast<T*>(found.data);
  }

  const char* text(const char* name) const { return require(params, param_count, name, "parameter").text; }
  double number(const char* name) const {
    const Param& found = require(params, param_count, name, "parameter");
    if (found.number != found.number) throw std::runtime_error(std::string("parameter ") + name + " is not a number");
    return found.number;
  }
  int64_t param(const char* name) const { return static_cast<int64_t>(number(name)); }

 private:
  template <class T>
  static const T* find(const T* items, int64_t count, const char* name) {
    for (int64_t i = 0; i < count; i++)
      if (std::strcmp(items[i].name, name) == 0) return items + i;
    return nullptr;
  }
  template <class T>
  static const T& require(const T* items, int64_t count, const char* name, const char* kind) {
    if (const T* found = find(items, count, name)) return *found;
    std::string known;
    for (int64_t i = 0; i < count; i++) known += std::string(i ? ", " : "") + items[i].name;
    throw std::runtime_error(std::string("the launcher asks for ") + kind + " \"" + name +
                             "\"; the case has: " + known);
  }
};

}  // namespace aba

#define ABA_CHECK(call) ::aba::check((call), #call)

// Compiles a name for this build's schedule into the binary, for the experiment's `expect.marker`.
#define ABA_MARKER(text) extern "C" __device__ __attribute__((used)) const char aba_marker[] = "aba-marker:" text

#define ABA_EXPORT extern "C" __attribute__((visibility("default")))

// Runs once for each case, outside capture and timing: create handles and choose a plan here. Shapes are final, but
// tensors move afterwards, so keep no pointer to one.
ABA_EXPORT void* aba_setup(const aba::Call& call);
// Enqueues one call. It runs under stream capture, so it does not synchronise or allocate.
ABA_EXPORT void aba_launch(const aba::Call& call);
ABA_EXPORT void aba_teardown(void* context);
