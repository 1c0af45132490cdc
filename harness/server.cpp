// Connects the request loop to the process: its standard streams, its lifetime and its CUDA error state.
#include "server.h"

#include <poll.h>
#include <signal.h>
#include <unistd.h>

#include <iostream>
#include <thread>

#include "batch.h"
#include "device_memory.h"
#include "host_clock.h"
#include "l2_cache.h"
#include "protocol.h"
#include "tracer.h"

namespace aba_harness {
namespace {

const char* classify_error(const std::exception& error) {
  if (std::strstr(error.what(), "out of memory")) return "memory";
  if (auto command_error = dynamic_cast<const CommandError*>(&error)) return command_error->kind;
  return dynamic_cast<const aba::Unavailable*>(&error) ? "declined" : "setup";
}

Json convert_error(const std::exception& error) {
  cudaGetLastError();
  // An error that survives a synchronisation has corrupted the context: only a new process can continue.
  const cudaError_t sticky_error = cudaDeviceSynchronize();
  if (sticky_error != cudaSuccess) return make_error_response("crash", cudaGetErrorString(sticky_error));
  return make_error_response(classify_error(error), error.what());
}

// The client starts each harness in a process group of its own. When the client is gone, however it died and even if
// a kernel hangs here, the whole group is killed.
void kill_group_on_disconnect() {
  pollfd input{STDIN_FILENO, POLLRDHUP, 0};
  while (poll(&input, 1, -1) < 1) continue;
  kill(0, SIGKILL);
}

}  // namespace

COMMAND(reset_harness) {
  set_host_clock_origin(request["frozen_ms"].get_integer());
  synchronize_device();
  destroy_live_batches();
  remove_all_bindings();
  remove_all_cases();
  set_carve_out_enabled(true);
  if (tracer_state.is_attached) detach_tracer();
  return Json();
}

}  // namespace aba_harness

const char* aba_execute_request(const char* line) {
  static std::string response;
  if (response.empty()) aba_harness::enable_block_cache();
  response = aba_harness::answer_request(line, aba_harness::convert_error).text;
  return response.c_str();
}

int aba_serve() {
  using namespace aba_harness;
  if (!getenv(clock_origin_variable)) {
    std::fputs("This program is started by `aba collect`.\n", stderr);
    return 2;
  }
  set_host_clock_origin(std::atoll(getenv(clock_origin_variable)));
  // Whatever a subject prints goes to standard error, and cannot be mistaken for a response.
  FILE* responses = fdopen(dup(STDOUT_FILENO), "w");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  std::thread(kill_group_on_disconnect).detach();

  std::ios::sync_with_stdio(false);
  serve_requests(std::cin, responses, convert_error);
  return 0;
}
