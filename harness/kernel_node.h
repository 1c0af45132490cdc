// Reads a kernel node's launch and the bytes of its arguments.
#pragma once

#include <aba.h>

#include <optional>
#include <string_view>
#include <vector>

#include "driver.h"

namespace aba_harness {

// The offset and size of each parameter. Empty if the driver does not know them.
using ParameterLayout = std::optional<std::vector<std::pair<size_t, size_t>>>;

inline ParameterLayout read_parameter_layout(CUfunction function) {
  std::vector<std::pair<size_t, size_t>> parameters;
  size_t offset, size;
  CUresult status;
  while ((status = DRIVER(cuFuncGetParamInfo, 12040)(function, parameters.size(), &offset, &size)) == CUDA_SUCCESS)
    parameters.push_back({offset, size});
  // This is the status for the index one past the last.
  return status == CUDA_ERROR_INVALID_VALUE ? ParameterLayout(parameters) : std::nullopt;
}

inline CUDA_KERNEL_NODE_PARAMS read_kernel_launch(CUgraphNode node) {
  CUDA_KERNEL_NODE_PARAMS launch{};
  check_driver_status(DRIVER(cuGraphKernelNodeGetParams, 12000)(node, &launch), "reading a kernel node");
  if (!launch.func)
    check_driver_status(DRIVER(cuKernelGetFunction, 12000)(&launch.func, launch.kern), "reading a kernel node");
  return launch;
}

// The views point into the node, and are valid until it changes.
inline std::optional<std::vector<std::string_view>> locate_parameters(const CUDA_KERNEL_NODE_PARAMS& launch,
                                                                      const ParameterLayout& layout) {
  const char* packed = nullptr;
  for (void** extra = launch.extra; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2)
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) packed = static_cast<const char*>(extra[1]);
  if (!layout || (!launch.kernelParams && !packed && !layout->empty())) return std::nullopt;
  std::vector<std::string_view> parameters;
  for (auto [offset, size] : *layout)
    parameters.emplace_back(
        launch.kernelParams ? static_cast<const char*>(launch.kernelParams[parameters.size()]) : packed + offset, size);
  return parameters;
}

}  // namespace aba_harness
