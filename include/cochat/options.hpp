#pragma once

#include <boost/json/value.hpp>
#include <chrono>
#include <cochat/observer.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

namespace cochat {

namespace detail {
class UpstreamClock;
}

/// How long a call may wait. A timeout that a call's options leave unset is taken from the client,
/// and has its default if it is unset there too. Comments and pings that the server sends to keep a
/// connection open do not restart any of them.
struct Timeouts {
  Timeouts() = default;

  /// A value that turns a timeout off.
  static constexpr std::chrono::milliseconds never = (std::chrono::milliseconds::max)();

  /// The time to get a connection. It covers the wait for the pool, the look-up, TCP, the proxy and
  /// TLS. The default is 10 s.
  std::optional<std::chrono::milliseconds> connect;
  /// The time from sending the request to its first output. The default is 600 s.
  std::optional<std::chrono::milliseconds> first_token;
  /// The time between two data events, not counting time between pulls. The default is 300 s.
  std::optional<std::chrono::milliseconds> idle;
  /// The time for the whole call with its retries, from the first pull. The default is `never`.
  std::optional<std::chrono::milliseconds> total;
};

/// What may differ from one call to the next.
struct CallOptions {
  CallOptions() = default;

  /// A key to send in place of the client's, on the same connections. If it is set but empty, no
  /// key is sent. A call that has it, or an `Authorization` or API key header, carries nothing of
  /// the client's account: no key, organisation, project, login in the URL, or header or query
  /// parameter with a secret name. A gateway's `sig` or `signature` parameter stays.
  std::optional<std::string> api_key;
  Headers headers;  ///< More headers. Each replaces the client's of that name.
  /// Those that are set replace the client's. If one that is shorter than the client's passes, that
  /// is the request's fault, and counts against no server.
  Timeouts timeouts;
  std::optional<int> max_retries;  ///< If it is set, it replaces the client's.
  /// Whether a later call will go on from this one's conversation. `Api::messages` then asks for
  /// the prompt to be cached, which costs a quarter more once and a tenth from then on. A tool loop
  /// sets it.
  bool cache_prompt = false;
  /// Whether `CallEnd::usage` is estimated even for a finished call, if the provider reported none.
  bool estimate_usage = false;
  /// A label, such as a conversation's id. A `Router` keeps calls that have the same label on one
  /// upstream. It is not sent.
  std::string affinity;
  /// A stop request, from any thread, ends the call with an `Error` of kind `cancelled`. It does
  /// not disturb whatever else the consumer is waiting for.
  std::stop_token stop_token;
  Observer observer;  ///< Is told of this call, after the client's observer.
  /// Lets calls share a memory budget. It is told how many bytes the call holds, or is about to
  /// hold, whenever that changes. A call holds its request until the first output, and a large
  /// event while it arrives and is decoded. Up to 32 KiB count as 0. If it throws, the call ends
  /// with that exception, unless it asked only for larger buffers to read a fast stream with.
  std::function<void(std::size_t)> on_buffer;
  /// For cochat's own use: it lets a `Router` tell a slow upstream from a queue in this process.
  std::shared_ptr<detail::UpstreamClock> upstream_clock;
};

}  // namespace cochat
