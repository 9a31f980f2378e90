#pragma once

#include <chrono>
#include <cochat/chunk.hpp>
#include <cochat/error.hpp>
#include <cochat/usage.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cochat {

/// HTTP headers as names and values, in order.
using Headers = std::vector<std::pair<std::string, std::string>>;

/// One allowance of a provider, from the `x-ratelimit-*` headers. What it did not send is unset.
struct Allowance {
  Allowance() = default;

  std::optional<std::int64_t> limit;               ///< The whole allowance.
  std::optional<std::int64_t> remaining;           ///< What is left of it.
  std::optional<std::chrono::milliseconds> reset;  ///< The time until it is whole again.
};

/// The head of an HTTP response.
struct ResponseInfo {
  ResponseInfo() = default;

  int status = 0;          ///< The HTTP status.
  Headers headers;         ///< Every header, as it was sent.
  std::string request_id;  ///< The provider's id of the request, or empty.
  Allowance requests;      ///< The rate limit on requests.
  Allowance tokens;        ///< The rate limit on tokens.

  /// The value of the first header of this name, in any case.
  std::optional<std::string_view> header(std::string_view name) const noexcept;
};

/// A failed attempt that will be repeated.
struct RetryInfo {
  RetryInfo(int number, std::chrono::milliseconds delay, Error error)
      : number(number), delay(delay), error(std::move(error)) {}

  int number;                       ///< 1 for the first retry.
  std::chrono::milliseconds delay;  ///< The wait before it.
  Error error;                      ///< Why the attempt failed.
};

/// How a call ended.
enum class Outcome { finished, failed, cancelled };

/// The enumerator's name, such as "finished".
constexpr std::string_view to_string(Outcome outcome) noexcept {
  if (outcome == Outcome::finished) return "finished";
  return outcome == Outcome::failed ? "failed" : "cancelled";
}

/// The end of a call.
struct CallEnd {
  CallEnd() = default;

  Outcome outcome = Outcome::finished;  ///< Leaving a stream early counts as `cancelled`.
  std::optional<Error> error;           ///< Set if it `failed`.
  std::optional<Usage> usage;           ///< The last report, if one came.
};

/// Callbacks that hear how a call goes; set those you need. They run on the stream's executor,
/// never after its generator's destructor has returned, and must not throw. A stream that is
/// never pulled is no call, and reports nothing.
struct Observer {
  Observer() = default;

  /// Each attempt's response head, whatever its status.
  std::function<void(const ResponseInfo&)> on_response;
  /// Each retry, before its delay.
  std::function<void(const RetryInfo&)> on_retry;
  /// The first chunk with content, reasoning, a refusal or a tool call.
  std::function<void(const ChatChunk&)> on_first_output;
  /// Each report of usage: a running total.
  std::function<void(const Usage&)> on_usage;
  /// Exactly once, and last.
  std::function<void(const CallEnd&)> on_end;
};

}  // namespace cochat
