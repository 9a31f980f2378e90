#pragma once

#include <atomic>
#include <cochat/error.hpp>
#include <string>
#include <utility>

#include "base/namespaces.hpp"

namespace cochat::inline base {

// The commonest errors: of a request or setting, of a reply, and of a reply that was cut.
inline Error request_error(std::string_view what) { return {ErrorKind::invalid_request, what}; }
inline Error reply_error(std::string_view what) { return {ErrorKind::malformed, what}; }
inline Error truncated_error(std::string_view what) { return {ErrorKind::truncated, what}; }

/// The `provider_code` of a request that a recording lacks. A tool loop does not hide such an
/// error.
inline constexpr std::string_view not_recorded_code = "not_recorded";

/// `error` with one of its details replaced.
template <class Member, class Value>
Error with_detail(const Error& error, Member ErrorDetails::* member, Value value) {
  ErrorDetails details = error.details();
  details.*member = std::move(value);
  return {error.kind(), error.what(), std::move(details)};
}

inline Error as_local(const Error& error) {
  return with_detail(error, &ErrorDetails::is_local, true);
}

/// Marks an error that several calls are about to get.
inline Error as_one_incident(const Error& error) {
  static std::atomic<std::uint64_t> last = 0;
  return with_detail(error, &ErrorDetails::incident, ++last);
}

/// Says that `subject` passed the member `setting` of `Limits`.
inline Error limit_error(std::string_view subject, std::string_view setting, std::size_t limit) {
  return {ErrorKind::limit, std::string(subject) + " passed the limit " + std::string(setting) +
                                " (" + std::to_string(limit) + ")"};
}

inline Error tool_calls_error(std::size_t limit) {
  const Error error = limit_error("the number of tool calls", "tool_calls", limit);
  return {error.kind(), error.what() + std::string("; the command has --max-tool-calls")};
}

/// Says what is wrong with the member or setting `param`.
inline Error param_error(std::string_view param, std::string_view message) {
  return with_detail(request_error(message), &ErrorDetails::param, param);
}

}  // namespace cochat::inline base
