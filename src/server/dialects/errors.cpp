#include "server/dialects/errors.hpp"

#include <array>
#include <cochat/json.hpp>

#include "base/json_access.hpp"

namespace cochat::wire {
namespace {

struct ErrorForm {
  int status;
  std::string_view code;  // Empty in the table: the kind's name.
};

ErrorForm form_of(ErrorKind kind) {
  using enum ErrorKind;
  static constexpr std::array<std::pair<ErrorKind, ErrorForm>, 12> forms{{
      {authentication, {401, "invalid_api_key"}},
      {permission, {403, "permission_denied"}},
      {not_found, {404, "not_found"}},
      {context_length, {400, "context_length_exceeded"}},
      {content_filter, {400, ""}},
      {invalid_request, {400, ""}},
      {rate_limit, {429, "rate_limit_exceeded"}},
      {quota, {429, "insufficient_quota"}},
      {server, {502, "server_error"}},
      {timeout, {504, ""}},
      {cancelled, {503, ""}},
      {budget, {429, "insufficient_quota"}},
  }};
  for (const auto& [each, form] : forms) {
    if (each == kind) return {form.status, form.code.empty() ? to_string(kind) : form.code};
  }
  return {502, to_string(kind)};
}

std::string_view openai_type_of(const Error& error, int status) {
  if (error.kind() == ErrorKind::quota || error.kind() == ErrorKind::budget)
    return "insufficient_quota";
  if (status == 401) return "authentication_error";
  if (status == 403) return "permission_error";
  if (status == 429) return "rate_limit_error";
  return status < 500 ? "invalid_request_error" : "server_error";
}

std::string_view code_to_send(const Error& error) {
  const std::string& theirs = error.details().provider_code;
  const bool is_word = theirs.find_first_not_of("0123456789") != std::string::npos;
  const bool is_policy =
      error.kind() == ErrorKind::content_filter || theirs.find("policy") != std::string::npos;
  return is_word && is_policy ? theirs : code_of(error.kind());
}

}  // namespace

int status_of(const Error& error) {
  const int status = error.status();
  const bool is_about_our_proxy = status == 407;
  if (is_about_our_proxy) return 502;
  // A caller would retry what the provider wrongly called its own fault.
  const int usual = form_of(error.kind()).status;
  return status >= 400 && status <= (usual < 500 ? 499 : 599) ? status : usual;
}

std::string_view code_of(ErrorKind kind) { return form_of(kind).code; }

json::object openai_error(const Error& error) {
  const ErrorDetails& details = error.details();
  const int status = status_of(error);
  json::object body;
  body["message"] = error.what();
  body["type"] = openai_type_of(error, status);
  body["param"] = details.param.empty() ? json::value() : json::value(details.param);
  body["code"] = code_to_send(error);
  body["status"] = status;
  body["kind"] = to_string(error.kind());
  if (!details.provider_code.empty()) body["provider_code"] = details.provider_code;
  return body;
}

std::string openai_error_body(const Error& error) {
  json::object reply;
  reply["error"] = openai_error(error);
  return to_json(json::value(std::move(reply)));
}

}  // namespace cochat::wire
