#pragma once

#include <cochat/error.hpp>
#include <cochat/headers.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json_node.hpp"

namespace cochat::wire {

/// The error of a response whose status is not 2xx. `body` may be anything.
Error decode_http_error(int status, std::string_view body);
/// The error in an event that is marked as one. `text` may be anything.
Error decode_stream_error(std::string_view text);
/// The error in an event or a body that came with status 200, if it holds one.
std::optional<Error> find_error(const JsonNode& reply);
/// The error that the member `error` of `holder` reports, if it has one.
std::optional<Error> find_error_member(const JsonNode* holder);
/// The same in a text, which may be anything.
std::optional<Error> find_error_in_text(std::string_view text);
/// Whether `text` starts as an HTML or XML page does.
bool looks_like_html(std::string_view text) noexcept;

/// The kind of what a server reported. A specific code or phrase outranks the status.
ErrorKind error_kind(std::string_view message, const ErrorDetails& details);

/// The phrases, in lower case, that make an error `authentication` or `quota`.
std::vector<std::string_view> account_phrases();

/// What the server had been sent, and had done, when it reported an error.
struct ErrorContext {
  std::string_view body;  ///< The request's. It is empty once output has come.
  const Headers* headers;
  bool was_accepted;  ///< The response's status was 2xx.
  bool has_answered;  ///< Output had come.
};

/// An error that a server reported, with the kind and fault that its own words give. Any other
/// error is returned as it is.
Error assign_blame(const Error& error, const ErrorContext& context);

/// A server's `message` without the texts that it repeats from `request`, which is JSON. Validation
/// errors quote their input, and such words are the caller's. The names of members stay.
std::string own_words(std::string_view message, std::string_view request);

}  // namespace cochat::wire
