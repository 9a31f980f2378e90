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

  std::optional<double> requests_per_minute;  ///< Unset: no limit.
  std::optional<double> tokens_per_minute;    ///< Input and output. Unset: no limit.
  /// How much unused time can be saved up and spent at once. Providers enforce a limit per minute
  /// over shorter spans, so a whole minute's worth at once is often refused.
  std::chrono::milliseconds burst = std::chrono::seconds(1);
  /// The tokens to charge when a call starts; its reported usage corrects that when it ends.
  /// Unset: a quarter of the bytes of the request's texts, plus its token limit.
  std::function<std::int64_t(const ChatRequest&)> estimate_tokens;
};

/// A client whose calls go to `inner` within `limit`. They wait first come, first served; a wait
/// can be cancelled, and counts toward the `total` timeout of the call's options. A call larger
/// than the burst goes when the budget is full. Throws an `Error` of kind `invalid_request` if a
/// rate is not positive.
Client with_rate_limit(Client inner, RateLimitConfig limit);

}  // namespace cochat
