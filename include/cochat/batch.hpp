#pragma once

#include <chrono>
#include <cochat/async_generator.hpp>
#include <cochat/client.hpp>
#include <cochat/completion.hpp>
#include <cochat/error.hpp>
#include <cochat/options.hpp>
#include <cochat/request.hpp>
#include <concepts>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <utility>

namespace cochat {

/// How one request of a batch ended: with a completion, or with its own error.
class BatchResult {
 public:
  /// Makes the result of a call that succeeded.
  BatchResult(std::size_t index, ChatCompletion completion, std::string request_id = "");
  /// Makes the result of a call that failed.
  BatchResult(std::size_t index, const Error& error);
  /// Makes the result of a call whose `answer` arrived, but is not what was asked for.
  BatchResult(std::size_t index, ChatCompletion answer, std::string request_id, const Error& error);

  /// The request's place in the input, from 0.
  std::size_t index() const noexcept { return index_; }
  /// Why the call failed, or null if it did not.
  const Error* error() const noexcept { return error_ ? &*error_ : nullptr; }
  /// The answer. Throws the call's `Error` if it failed.
  const ChatCompletion& completion() const;
  /// What the model answered, even if that failed for its form, or null.
  const ChatCompletion* answer() const noexcept { return answer_ ? &*answer_ : nullptr; }
  /// The provider's id of the request, or empty.
  const std::string& request_id() const noexcept { return request_id_; }

 private:
  std::size_t index_;
  std::optional<ChatCompletion> answer_;
  std::optional<Error> error_;
  std::string request_id_;
};

/// The order of a batch's results.
enum class BatchOrder {
  input,        ///< The order of the requests.
  as_finished,  ///< The order in which the calls end.
};

/// What a batch does when the server, rather than one request, seems to be failing.
struct OutagePolicy {
  OutagePolicy() = default;

  /// This many connection failures, timeouts or server errors in a row pause the batch. Their
  /// requests are sent again afterwards. With 0, the batch never pauses.
  int failures_to_pause = 3;
  /// The wait before each probe. A probe is one of the batch's requests, sent alone to see whether
  /// the server is back.
  std::chrono::milliseconds probe_interval = std::chrono::seconds(1);
  /// If a probe fails this long after the pause began, the batch stops.
  std::chrono::milliseconds max_pause = std::chrono::seconds(120);
  /// Is called when a pause begins, with the error that caused it. It must not throw.
  std::function<void(const Error&)> on_pause;
  /// Is called when the batch goes on. It must not throw.
  std::function<void()> on_resume;
};

/// How to run a batch.
struct BatchOptions {
  BatchOptions() = default;

  std::size_t concurrency = 8;           ///< The most calls in flight.
  BatchOrder order = BatchOrder::input;  ///< The order of the results.
  /// How many results may wait behind a slow call, in input order, before new calls wait too.
  std::size_t max_waiting = 1024;
  OutagePolicy outage;  ///< When to pause.
  /// The options of each call. Its stop token cancels the calls in flight and starts no more. The
  /// batch gives every result that it has by then, and throws an `Error` of kind `cancelled`.
  CallOptions call;
};

/// Makes a `complete()` call for each request, several at once on the consumer's executor, and
/// gives one result for each. Calls start only while the consumer pulls; cancelling or destroying
/// the generator cancels those in flight.
///
/// A failed call does not end the batch. Only an `authentication` or `quota` error, an outage
/// longer than `max_pause`, or an exception from `requests` does. The batch then starts nothing
/// more, gives the results of all that it started, and throws. A `concurrency` of 0 is an `Error`
/// of kind `invalid_request`.
/// @runs_when_pulled
async_generator<BatchResult> batch(Client client, async_generator<ChatRequest> requests,
                                   BatchOptions options = BatchOptions());

namespace detail {
template <class Range>
async_generator<ChatRequest> each_request(Range requests) {
  for (auto&& each : requests) {
    ChatRequest request = std::forward<decltype(each)>(each);
    co_yield std::move(request);
  }
}
}  // namespace detail

/// Runs a batch over a range of requests, which the batch keeps. What a view refers to must outlive
/// the batch.
/// @runs_when_pulled
template <class Range>
  requires requires(Range& range) {
    { *std::begin(range) } -> std::convertible_to<ChatRequest>;
  }
async_generator<BatchResult> batch(Client client, Range requests,
                                   BatchOptions options = BatchOptions()) {
  return batch(std::move(client), detail::each_request(std::move(requests)), std::move(options));
}

}  // namespace cochat
