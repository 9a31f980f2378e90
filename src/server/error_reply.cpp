#include "server/error_reply.hpp"

#include <algorithm>
#include <chrono>

#include "base/errors.hpp"
#include "base/headers.hpp"
#include "server/dialects/errors.hpp"

namespace cochat::server {

Error refusal(int status, ErrorKind kind, std::string_view message) {
  ErrorDetails details;
  details.status = status;
  details.was_sent = false;
  return {kind, message, std::move(details)};
}

Error overloaded(std::string_view message) {
  return with_detail(refusal(503, ErrorKind::limit, message), &ErrorDetails::retry_after,
                     std::chrono::seconds(1));
}

Error for_caller(const Error& error) {
  constexpr std::string_view vague = "the server could not answer, because of an error of its own";
  if (error.details().is_local && error.status() == 0) {
    // A 401 would send callers to check their own key.
    return {error.kind() == ErrorKind::authentication ? ErrorKind::server : error.kind(), vague};
  }
  // A router's message repeats those of its routes, such as what a key command complained of.
  std::string message = error.what();
  for (const auto& [route, failure] : error.details().routes) {
    const std::string_view words = failure.what();
    const std::size_t at = message.rfind(words);
    if (failure.details().is_local && at != message.npos) message.replace(at, words.size(), vague);
  }
  return {error.kind(), message, error.details()};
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
  if (wire::status_of(error) == 401) headers.emplace_back("WWW-Authenticate", "Bearer");
  return headers;
}

}  // namespace cochat::server
