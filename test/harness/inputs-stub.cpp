// The harness's input generator, on the host. Each input line is a request with the tensor's `definition` and, for
// `derive_input`, its `source` storage in hexadecimal. Each output line is the resulting storage.
#include <iostream>

#include "../../harness/hex.h"
#include "../../harness/input_settings.h"

using namespace aba_harness;

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    const JsonValue request = parse_json(line);
    const JsonValue& definition = request["definition"];
    const DtypeInfo dtype = find_dtype(definition["dtype"].get_string());
    const std::vector<int64_t> shape = definition["shape"].get_integers(),
                               strides = definition["strides"].get_integers();
    const inputs::StoredLayout layout =
        inputs::get_stored_layout(dtype.dtype, dtype.element_bytes, shape.size(), shape.data(), strides.data());
    const inputs::Settings settings = inputs::parse_settings(request);
    const size_t storage_bytes = definition["storage_bytes"].get_integer();
    const JsonValue* source_digits = request.find_member("source");
    inputs::visit_word_type(layout, [&](auto word) {
      std::vector<decltype(word)> source(storage_bytes / sizeof(word)), storage(source.size());
      if (source_digits) decode_hex(source_digits->get_string(), source.data(), storage_bytes, storage_bytes, "source");
      for (int64_t index = 0; index < layout.element_count; index++)
        inputs::write_word(storage.data(), source_digits ? source.data() : nullptr, layout, settings, index);
      std::string digits;
      for (size_t i = 0; i < storage_bytes; i++) digits += format_hex(reinterpret_cast<uint8_t*>(storage.data())[i], 1);
      std::cout << digits << '\n';
    });
  }
}
