#pragma once

#include <boost/json/value.hpp>
#include <chrono>
#include <cochat/observer.hpp>
#include <cstddef>
#include <functional>
#include <optional>
#include <stop_token>

namespace cochat {

/// How long a call may wait. Unset in a call's options: the client's. Unset there too: the
/// default. Comments and pings from the server feed none of them.
struct Timeouts {
  Timeouts() = default;

  /// A value that turns a timeout off.
  static constexpr std::chrono::milliseconds never = std::chrono::milliseconds::max();

  /// To have a connection: the pool, the look-up, TCP, the proxy and TLS. Default: 10 s.
  std::optional<std::chrono::milliseconds> connect;
  /// From sending the request to its first output. Default: 600 s.
  std::optional<std::chrono::milliseconds> first_token;
  /// Between data events, not counting time between pulls. Default: 300 s.
  std::optional<std::chrono::milliseconds> idle;
  /// For the whole call with its retries, from the first pull. Default: `never`.
  std::optional<std::chrono::milliseconds> total;
};

/// What may differ from one call to the next.
struct CallOptions {
  CallOptions() = default;

  Headers headers;                 ///< Sent too; each replaces the client's of the same name.
  Timeouts timeouts;               ///< Those that are set replace the client's.
  std::optional<int> max_retries;  ///< Replaces the client's.
  Observer observer;               ///< Hears of this call, after the client's observer.
  /// A stop request, from any thread, ends the call with an `Error` of kind `cancelled`. It does
  /// not disturb whatever else the consumer is waiting for.
  std::stop_token stop_token;
  /// For a memory budget that calls share. While a large event arrives it is told the bytes so far,
  /// and 0 once the event's first chunk is given out. What it throws, the call throws.
  std::function<void(std::size_t)> on_buffer;
};

}  // namespace cochat
