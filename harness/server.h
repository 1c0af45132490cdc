// The library's entry points, for main.cpp and the Python host.
#pragma once

#include <aba.h>

// Answers requests from standard input until `stop_harness`. Returns the process's exit code.
ABA_EXPORT int aba_serve();

// Answers one request, for a host that runs the loop itself. It uses no file descriptor. The response is valid until
// the next call.
ABA_EXPORT const char* aba_execute_request(const char* line);
