// Prints the layout of aba.h's structures: a name, an offset and a size on each line.
#include <aba.h>

#include <cstddef>
#include <cstdio>

#define PRINT_STRUCT(type) std::printf(#type " 0 %zu\n", sizeof(aba::type))
#define PRINT_FIELD(type, field) \
  std::printf(#type "." #field " %zu %zu\n", offsetof(aba::type, field), sizeof(aba::type::field))

int main() {
  PRINT_STRUCT(Tensor);
  PRINT_FIELD(Tensor, name);
  PRINT_FIELD(Tensor, dtype);
  PRINT_FIELD(Tensor, data);
  PRINT_FIELD(Tensor, bytes);
  PRINT_FIELD(Tensor, rank);
  PRINT_FIELD(Tensor, shape);
  PRINT_FIELD(Tensor, strides);
  PRINT_FIELD(Tensor, is_output);
  PRINT_FIELD(Tensor, is_inferred);
  PRINT_STRUCT(Param);
  PRINT_FIELD(Param, name);
  PRINT_FIELD(Param, text);
  PRINT_FIELD(Param, number);
  PRINT_STRUCT(Call);
  PRINT_FIELD(Call, stream);
  PRINT_FIELD(Call, context);
  PRINT_FIELD(Call, tensors);
  PRINT_FIELD(Call, tensor_count);
  PRINT_FIELD(Call, params);
  PRINT_FIELD(Call, param_count);
}
