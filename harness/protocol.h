// The request loop: one JSON object a line in each direction, as PROTOCOL.md describes. It needs no CUDA.
#pragma once

#include <cstdio>
#include <functional>
#include <iosfwd>

#include "json_parser.h"
#include "json_writer.h"

namespace aba_harness {

// `kind` is one of ERROR_KINDS in src/harness/protocol/errors.ts. Any other exception has the kind `setup`.
struct CommandError : std::runtime_error {
  CommandError(const char* kind, const std::string& message) : std::runtime_error(message), kind(kind) {}
  const char* kind;
};

Json make_error_response(const char* kind, const std::string& message);

using CommandHandler = Json (*)(const JsonValue& request);
bool register_command(const char* name, CommandHandler handler);

// Makes the error response for the exception that a handler threw.
using ErrorConverter = std::function<Json(const std::exception&)>;

// The response to one line of the protocol.
Json answer_request(const std::string& line, const ErrorConverter& convert_error);

// Answers requests until `stop_harness` or the end of the input. A handler sees only requests that match its schema.
void serve_requests(std::istream& requests, std::FILE* responses, const ErrorConverter& convert_error);

}  // namespace aba_harness

// Defines the handler of a command, whose body reads `request` and returns the response.
#define COMMAND(name)                                                           \
  static Json handle_##name(const JsonValue& request);                          \
  static const bool registered_##name = register_command(#name, handle_##name); \
  static Json handle_##name([[maybe_unused]] const JsonValue& request)
