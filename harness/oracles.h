// The built-in oracles, in FP64 on the device. Replay recomputes sampled elements with src/numerics/oracles.ts.
#pragma once

#include <map>

#include "operations.h"

namespace aba_harness {

// By the oracle's own names for its tensors. An optional one is absent, and outputs are contiguous.
struct OracleArguments {
  std::map<std::string, TensorView> inputs;
  std::map<std::string, double*> outputs;
  double epsilon;
};

void enqueue_oracle(const std::string& name, const OracleArguments& arguments);

}  // namespace aba_harness
