#pragma once

#include <chrono>
#include <cochat/chunk.hpp>
#include <cochat/error.hpp>
#include <cochat/headers.hpp>
#include <cochat/usage.hpp>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cochat {

struct ChatRequest;

/// One allowance of a provider, from its rate-limit headers. What it did not send is unset.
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
  /// Sets the members of the same names.
  RetryInfo(int number, std::chrono::milliseconds delay, Error error)
      : number(number), delay(delay), error(std::move(error)) {}

  int number;                       ///< 1 for the first retry.
  std::chrono::milliseconds delay;  ///< The wait before it.
  Error error;                      ///< Why the attempt failed.
};

/// A refused request that will be reworded and sent again; see `ClientConfig::adapt`.
struct AdaptInfo {
  /// Sets the members of the same names.
  AdaptInfo(std::string change, Error error) : change(std::move(change)), error(std::move(error)) {}

  std::string change;  ///< What differs in the next attempt, such as "without stream_options".
  Error error;         ///< What the server said.
};

/// How a call ended.
enum class Outcome {
  finished,   ///< It ended normally.
  failed,     ///< It ended with an error.
  cancelled,  ///< It was cancelled, or its consumer left early.
};

/// The enumerator's name, such as "finished".
constexpr std::string_view to_string(Outcome outcome) noexcept {
  if (outcome == Outcome::finished) return "finished";
  return outcome == Outcome::failed ? "failed" : "cancelled";
}

/// One request of a call to one server.
struct AttemptInfo {
  /// Makes a new attempt that goes to `upstream`.
  explicit AttemptInfo(std::string upstream) : upstream(std::move(upstream)) {}

  /// Where it goes: an HTTP client's "host:port", or the name that a backend gives it.
  std::string upstream;
  /// Whether this is a new attempt. It is false when a backend names an earlier attempt again, to
  /// say that the call's answer or error comes from that one.
  bool is_new = true;
  /// The request id in the earlier attempt's response. It is empty for a new attempt.
  std::string request_id;
  /// The model that it asks for, if a backend such as a `Router` names another than the request.
  std::string model;
};

/// A part of an HTTP exchange, without its secrets.
struct WireText {
  /// Which way it went.
  enum Direction {
    sent,      ///< From the client to the server.
    received,  ///< From the server to the client.
  };

  /// Sets the members of the same names.
  WireText(Direction direction, std::string_view text) : direction(direction), text(text) {}

  Direction direction;  ///< Which way it went.
  /// A whole request, a response's head, or whole lines of its body. It is valid during the
  /// callback, and may hold any bytes: see `printable()`.
  std::string_view text;
  std::uint64_t call_id = 0;  ///< The call's `id`, which the `Client` sets.
};

/// The end of a call. The members after `usage` are set only for the observers of a `Client`.
struct CallEnd {
  CallEnd() = default;

  Outcome outcome = Outcome::finished;  ///< Leaving a stream early counts as `cancelled`.
  std::optional<Error> error;           ///< Set if it `failed`.
  /// The last report, if one came. A `Client`'s call that broke off or was cancelled after the
  /// server took it has an estimate: see `Usage::is_estimated`.
  std::optional<Usage> usage;

  std::uint64_t id = 0;        ///< The `id` of its `CallStart`.
  std::string model;           ///< The model that answered, or empty.
  std::string answer_id;       ///< The answer's id, or empty.
  FinishReason finish_reason;  ///< Why the first choice ended, or `none`.
  int attempts = 0;            ///< The attempts, over all retries, upstreams and batches.
  std::string upstream;        ///< Where the attempt that decided the call went, or empty.
  std::string request_id;      ///< The provider's id of that attempt, or empty.
  std::chrono::system_clock::time_point started_at;     ///< The wall clock at the start.
  std::optional<std::chrono::nanoseconds> first_token;  ///< The time to a stream's first output.
  std::chrono::nanoseconds duration{};  ///< The time to the end, on the steady clock.
  std::vector<std::string> dropped;     ///< All that `on_drop` was told, each name once.
};

struct CallStart;

/// Callbacks that are told how a call goes. Set only those that you need. They run on the stream's
/// executor, never after its generator's destructor has returned, and must not throw. A stream that
/// is never pulled is no call, and reports nothing.
struct Observer {
  Observer() = default;

  /// Is called first, and exactly once, for a call through a `Client`.
  std::function<void(CallStart&)> on_start;
  /// Is called before each attempt connects.
  std::function<void(const AttemptInfo&)> on_attempt;
  /// Is given what each attempt sends and receives, prompts and answers included. It is for finding
  /// faults: the search for secrets makes a call many times slower.
  std::function<void(const WireText&)> on_wire;
  /// Is given the status and headers of each attempt's response, whatever the status.
  std::function<void(const ResponseInfo&)> on_response;
  /// Is called for each retry, before its delay.
  std::function<void(const RetryInfo&)> on_retry;
  /// Is called when a refused request is reworded, before it is sent again.
  std::function<void(const AdaptInfo&)> on_adapt;
  /// Is given the names of the members, tools and items that an attempt's request goes without,
  /// since its dialect or server lacks them.
  std::function<void(const std::vector<std::string>&)> on_drop;
  /// Is given the first chunk that has output.
  std::function<void(const ChatChunk&)> on_first_output;
  /// Is given each report of usage, which is a running total.
  std::function<void(const Usage&)> on_usage;
  /// Is called last, and exactly once.
  std::function<void(const CallEnd&)> on_end;
};

/// The start of a call. `on_start` may change `headers` and `observer`.
struct CallStart {
  CallStart() = default;

  std::uint64_t id = 0;        ///< No other call in this process has it.
  std::string_view operation;  ///< "chat" or "embeddings", as OpenTelemetry names them.
  bool is_streamed = false;    ///< Whether it is a `Client::stream()`.
  std::string model;           ///< The request's, or else the client's, or empty.
  /// What is asked, valid during the callback. Null for embeddings.
  const ChatRequest* request = nullptr;
  std::chrono::system_clock::time_point started_at;  ///< The wall clock.
  /// The headers of the call's options. You may add to them, for instance `traceparent`.
  Headers headers;
  /// An observer for the rest of this one call, so that its callbacks can hold the call's span.
  Observer observer;
};

}  // namespace cochat
