#include "protocol.h"

#include <istream>
#include <map>

#include "request_schemas.generated.h"
#include "schema_validator.h"

namespace aba_harness {
namespace {

std::map<std::string, CommandHandler>& get_handlers() {
  static std::map<std::string, CommandHandler> handlers;
  return handlers;
}

// Throws unless the request matches the schema of its command.
void validate_request(const JsonValue& request) {
  static const JsonValue schemas = parse_json(request_schemas_json);
  if (request.get_type() != JsonValue::Type::object)
    throw std::runtime_error("request: expected object, got " + request.summarize());
  const JsonValue* command = request.find_member("command");
  const bool is_named = command && command->get_type() == JsonValue::Type::string;
  const JsonValue* schema = is_named ? schemas.find_member(command->get_string()) : nullptr;
  if (!schema)
    throw std::runtime_error("command: expected the name of a command, got " +
                             (command ? command->summarize() : "none"));
  if (auto violation = find_violation(*schema, request))
    throw std::runtime_error(command->get_string() + violation->path + ": expected " + violation->expected + ", got " +
                             violation->actual);
}

struct Outcome {
  std::string command;  // empty for an invalid request
  Json response;
};

Outcome execute_request(const std::string& line, const ErrorConverter& convert_error) {
  JsonValue request;
  try {
    request = parse_json(line);
    validate_request(request);
  } catch (const std::exception& error) {
    return {"", make_error_response("protocol", error.what())};
  }
  const std::string command = request["command"].get_string();
  try {
    return {command, get_handlers().at(command)(request)};
  } catch (const std::exception& error) {
    return {command, convert_error(error)};
  }
}

// Waking the client takes time, so the commands that prepare a run are answered together with it.
bool may_defer_flush(const std::string& command) {
  return command == "set_layout" || command == "capture_batch" || command == "reset_tensors";
}

}  // namespace

Json make_error_response(const char* kind, const std::string& message) {
  return Json().set("error", kind).set("message", message);
}

bool register_command(const char* name, CommandHandler handler) { return get_handlers().emplace(name, handler).second; }

COMMAND(stop_harness) { return Json(); }

Json answer_request(const std::string& line, const ErrorConverter& convert_error) {
  return execute_request(line, convert_error).response;
}

void serve_requests(std::istream& requests, std::FILE* responses, const ErrorConverter& convert_error) {
  for (std::string line; std::getline(requests, line);) {
    const auto [command, response] = execute_request(line, convert_error);
    std::fprintf(responses, "%s\n", response.text.c_str());
    if (!may_defer_flush(command) || requests.rdbuf()->in_avail() <= 0) std::fflush(responses);
    if (command == "stop_harness") break;
  }
}

}  // namespace aba_harness
