#include "base/json_writer.hpp"
#include "server/dialects/errors.hpp"
#include "server/dialects/messages/served.hpp"

namespace cochat::wire::messages {
namespace {

std::string_view type_of_status(int status) {
  if (status == 401) return "authentication_error";
  if (status == 402) return "billing_error";
  if (status == 403) return "permission_error";
  if (status == 404) return "not_found_error";
  if (status == 413) return "request_too_large";
  if (status == 429) return "rate_limit_error";
  if (status == 503 || status == 529) return "overloaded_error";
  if (status == 504) return "timeout_error";
  return status < 500 ? "invalid_request_error" : "api_error";
}

}  // namespace

Error restate(const Error& error) {
  if (error.kind() != ErrorKind::context_length) return error;
  // These words make Claude Code compact its conversation. It reads the numbers that follow
  // Anthropic's own.
  const std::string words = "prompt is too long";
  const std::string message = error.what();
  const std::size_t own = message.find(words);
  ErrorDetails details = error.details();
  details.status = 400;
  return {error.kind(), own != std::string::npos ? message.substr(own) : words + ": " + message,
          details};
}

std::string error_body(const Error& error) {
  std::string out;
  JsonWriter body(out);
  body.add("type", "error");
  JsonWriter inner = body.open("error");
  inner.add("type", type_of_status(status_of(error)));
  inner.add("message", error.what());
  inner.add("code", code_of(error.kind()));
  if (const std::string& code = error.details().provider_code;
      code.ends_with("spend_limit_reached")) {
    inner.add("details", json::object{{"error_code", code}});
  }
  inner.close();
  body.close();
  return out;
}

}  // namespace cochat::wire::messages
