#include "input_settings.h"

#include <algorithm>
#include <iterator>

namespace aba_harness::inputs {

StoredLayout get_stored_layout(Dtype dtype, int element_bytes, int rank, const int64_t* shape, const int64_t* strides) {
  StoredLayout layout{dtype, element_bytes, rank, {}, {}, 1, true};
  for (int axis = rank - 1; axis >= 0; axis--) {
    layout.shape[axis] = shape[axis];
    layout.strides[axis] = strides[axis];
    if (layout.shape[axis] > 1 && strides[axis] != layout.element_count) layout.is_contiguous = false;
    layout.element_count *= layout.shape[axis];
  }
  return layout;
}

static Generator find_generator(const std::string& name) {
  // In the order of the enumerators.
  const char* names[] = {"random",        "zero",       "constant",    "dominant", "alternating", "tile_offsets",
                         "common_offset", "near_zero",  "masked",      "normal",   "row_scales",  "large_scale",
                         "uniform",       "log_normal", "permutation", "offsets",  "signs"};
  const auto match = std::find(std::begin(names), std::end(names), name);
  if (match == std::end(names)) throw std::runtime_error("there is no generator \"" + name + "\"");
  return Generator(match - names);
}

Settings parse_settings(const JsonValue& request) {
  Settings settings{};
  settings.generator = find_generator(request["fixture"].get_string());
  settings.seed = request["seed"].get_integer();
  if (const JsonValue* domain = request.find_member("domain")) {
    settings.has_domain = true;
    settings.domain_low = domain->get_items()[0].get_number();
    settings.domain_high = domain->get_items()[1].get_number();
  }
  if (request["command"].get_string() == "derive_input") {
    settings.keep_from = request["keep_from"].get_number();
    return settings;
  }
  settings.low = request["range"].get_items()[0].get_number();
  settings.high = request["range"].get_items()[1].get_number();
  settings.scale = request["scale"].get_number();
  settings.mean = request["mean"].get_number();
  settings.deviation = request["std"].get_number();
  settings.period = request["period"].get_integer();
  const double value_count = settings.high - settings.low + 1;
  if (settings.generator == Generator::permutation && settings.period > value_count)
    throw std::runtime_error("a permutation's period " + std::to_string(settings.period) + " exceeds its range");
  return settings;
}

}  // namespace aba_harness::inputs
