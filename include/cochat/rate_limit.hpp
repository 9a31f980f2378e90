#pragma once

#include <cochat/client.hpp>
#include <cochat/request.hpp>
#include <cstdint>
#include <functional>
#include <optional>

namespace cochat {

/// A budget of requests and tokens that refills evenly.
struct RateLimitConfig {
  RateLimitConfig() = default;

  std::optional<double> requests_per_minute;  ///< If it is unset, there is no limit.
  std::optional<double> tokens_per_minute;    ///< Input and output, or unset for no limit.
  /// How much unused time can be saved up and spent at once. Providers enforce a limit per minute
  /// over shorter spans, so a whole minute's worth at once is often refused.
  std::chrono::milliseconds burst = std::chrono::seconds(1);
  /// Gives the tokens to charge when a call starts. At its end, the charge is corrected by its
  /// usage, or else by what arrived. If this is unset, the estimate is that of
  /// `Backend::count_tokens()`, plus the request's token limit. Embeddings are always estimated at
  /// three bytes to a token, and each of their parts is a request. An estimate counts as at most
  /// a minute's tokens, or the burst's if that is longer.
  std::function<std::int64_t(const ChatRequest&)> estimate_tokens;
};

/// Makes a client that passes calls to `inner` no faster than `limit` allows. Calls wait in the
/// order in which they came. A wait can be cancelled, and counts toward the `total` timeout of the
/// call or of `inner`. A call larger than the burst goes when the budget is full. Throws an `Error`
/// of kind `invalid_request` if a rate is not positive.
Client with_rate_limit(Client inner, RateLimitConfig limit);

}  // namespace cochat
