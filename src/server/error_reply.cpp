#include "server/error_reply.hpp"

#include <algorithm>
#include <boost/json/value.hpp>
#include <chrono>
#include <cochat/json.hpp>
#include <utility>

#include "server/http_head.hpp"

namespace cochat::server {
namespace {

struct ErrorForm {
  int status;
  std::string_view code;
};

/// OpenAI's code where it has one, and the kind's name for the rest.
ErrorForm form_of(ErrorKind kind) {
  switch (kind) {
    case ErrorKind::authentication:
      return {401, "invalid_api_key"};
    case ErrorKind::permission:
      return {403, "permission_denied"};
    case ErrorKind::not_found:
      return {404, "not_found"};
    case ErrorKind::context_length:
      return {400, "context_length_exceeded"};
    case ErrorKind::content_filter:
    case ErrorKind::invalid_request:
      return {400, to_string(kind)};
    case ErrorKind::rate_limit:
      return {429, "rate_limit_exceeded"};
    case ErrorKind::quota:
      return {429, "insufficient_quota"};
    case ErrorKind::server:
      return {502, "server_error"};
    case ErrorKind::timeout:
      return {504, to_string(kind)};
    case ErrorKind::cancelled:
      return {503, to_string(kind)};
    default:
      return {502, to_string(kind)};
  }
}

std::string_view type_of(const Error& error, int status) {
  if (error.kind() == ErrorKind::quota) return "insufficient_quota";
  if (status == 401) return "authentication_error";
  if (status == 403) return "permission_error";
  if (status == 429) return "rate_limit_error";
  return status < 500 ? "invalid_request_error" : "server_error";
}

std::string_view code_of(const Error& error) {
  const std::string& theirs = error.details().provider_code;
  const bool is_word = theirs.find_first_not_of("0123456789") != std::string::npos;
  const bool is_policy =
      error.kind() == ErrorKind::content_filter || theirs.find("policy") != std::string::npos;
  return is_word && is_policy ? theirs : form_of(error.kind()).code;
}

}  // namespace

Error refusal(int status, ErrorKind kind, std::string_view message) {
  ErrorDetails details;
  details.status = status;
  return {kind, message, std::move(details)};
}

Error overloaded(std::string_view message) {
  ErrorDetails details;
  details.status = 503;
  details.retry_after = std::chrono::seconds(1);
  return {ErrorKind::limit, message, std::move(details)};
}

int status_of(const Error& error) {
  const int status = error.status();
  const bool is_about_our_proxy = status == 407;
  if (is_about_our_proxy) return 502;
  return status >= 400 && status <= 599 ? status : form_of(error.kind()).status;
}

std::string error_json(const Error& error) {
  const ErrorDetails& details = error.details();
  const int status = status_of(error);
  boost::json::object body;
  body["message"] = error.what();
  body["type"] = type_of(error, status);
  body["param"] = details.param.empty() ? boost::json::value() : boost::json::value(details.param);
  body["code"] = code_of(error);
  body["status"] = status;
  body["kind"] = to_string(error.kind());
  if (!details.provider_code.empty()) body["provider_code"] = details.provider_code;
  boost::json::object reply;
  reply["error"] = std::move(body);
  return to_json(boost::json::value(std::move(reply)));
}

Headers error_headers(const Error& error) {
  using std::chrono::milliseconds;
  const ErrorDetails& details = error.details();
  Headers headers;
  if (details.retry_after) {
    const milliseconds delay = std::max(*details.retry_after, milliseconds::zero());
    headers.emplace_back("Retry-After",
                         std::to_string(std::chrono::ceil<std::chrono::seconds>(delay).count()));
    headers.emplace_back("Retry-After-Ms", std::to_string(delay.count()));
  }
  if (details.retryable) {
    headers.emplace_back("X-Should-Retry", *details.retryable ? "true" : "false");
  }
  if (!details.request_id.empty() && is_header_value(details.request_id)) {
    headers.emplace_back("X-Request-Id", details.request_id);
  }
  if (status_of(error) == 401) headers.emplace_back("WWW-Authenticate", "Bearer");
  return headers;
}

}  // namespace cochat::server
