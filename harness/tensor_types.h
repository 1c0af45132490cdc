// Dtypes and tensor roles, with the names by which they travel. The enumerators' values never leave the harness.
// It needs no CUDA, so that a test compares these tables with the TypeScript ones.
#pragma once

#include <stdexcept>
#include <string>

namespace aba_harness {

enum class Dtype {
  fp64,
  fp32,
  fp16,
  bf16,
  fp8e4m3,
  fp8e5m2,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  bytes,
  uint64,
  boolean
};
enum class Role { in, out, inout, scratch, state };

struct DtypeInfo {
  const char* name;
  Dtype dtype;
  int element_bytes;
};

inline constexpr DtypeInfo dtype_table[] = {
    {"fp64", Dtype::fp64, 8},     {"fp32", Dtype::fp32, 4},       {"fp16", Dtype::fp16, 2},
    {"bf16", Dtype::bf16, 2},     {"fp8e4m3", Dtype::fp8e4m3, 1}, {"fp8e5m2", Dtype::fp8e5m2, 1},
    {"int8", Dtype::int8, 1},     {"uint8", Dtype::uint8, 1},     {"int16", Dtype::int16, 2},
    {"uint16", Dtype::uint16, 2}, {"int32", Dtype::int32, 4},     {"uint32", Dtype::uint32, 4},
    {"int64", Dtype::int64, 8},   {"bytes", Dtype::bytes, 1},     {"uint64", Dtype::uint64, 8},
    {"bool", Dtype::boolean, 1},
};

struct RoleInfo {
  const char* name;
  Role role;
};

inline constexpr RoleInfo role_table[] = {
    {"in", Role::in}, {"out", Role::out}, {"inout", Role::inout}, {"scratch", Role::scratch}, {"state", Role::state},
};

inline const DtypeInfo& find_dtype(const std::string& name) {
  for (const DtypeInfo& info : dtype_table)
    if (name == info.name) return info;
  throw std::runtime_error("dtype_table has no dtype \"" + name + "\"");
}

inline Role find_role(const std::string& name) {
  for (const RoleInfo& info : role_table)
    if (name == info.name) return info.role;
  throw std::runtime_error("role_table has no role \"" + name + "\"");
}

}  // namespace aba_harness
