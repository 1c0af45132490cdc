// The host clock, whose origin all harness processes of a run share.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <string>

namespace aba_harness {

// The environment variable that holds the time at which the plan was frozen, in milliseconds since 1970.
constexpr const char* clock_origin_variable = "ABA_FROZEN_MS";

inline int64_t host_clock_offset_ns = 0;

template <class Clock>
int64_t read_clock_ns() {
  return std::chrono::duration_cast<std::chrono::nanoseconds>(Clock::now().time_since_epoch()).count();
}

inline void set_host_clock_origin(int64_t frozen_ms) {
  using namespace std::chrono;
  host_clock_offset_ns = read_clock_ns<system_clock>() - read_clock_ns<steady_clock>() - frozen_ms * 1000000;
}

// Nanoseconds of the monotonic clock since the plan was frozen.
inline int64_t read_host_clock_ns() { return read_clock_ns<std::chrono::steady_clock>() + host_clock_offset_ns; }

}  // namespace aba_harness
