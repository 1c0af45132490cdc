// Converts a tensor's definition and a request to the arguments of input_values.h. It needs no CUDA.
#pragma once

#include "input_values.h"
#include "json_parser.h"

namespace aba_harness::inputs {

StoredLayout get_stored_layout(Dtype dtype, int element_bytes, int rank, const int64_t* shape, const int64_t* strides);
// `request` is a `generate_input` or a `derive_input` request.
Settings parse_settings(const JsonValue& request);

}  // namespace aba_harness::inputs
