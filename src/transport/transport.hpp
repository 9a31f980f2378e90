#pragma once

#include <boost/asio/awaitable.hpp>
#include <chrono>
#include <cochat/network.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "async/wait_queue.hpp"
#include "base/memory.hpp"
#include "base/time.hpp"
#include "transport/net/connection.hpp"
#include "transport/request.hpp"
#include "transport/response.hpp"

namespace cochat::transport {

/// Turns a host name into numeric addresses.
using LookUp = std::function<asio::awaitable<std::vector<std::string>>(std::string host)>;

/// Servers close idle connections, vLLM and llama.cpp after 5 s. One that dies within this time of
/// a write was closed before it. Later, the server may have run the request.
inline constexpr std::chrono::milliseconds round_trip{500};

/// How to reach servers.
struct Settings {
  TlsConfig tls;
  PoolConfig pool;
  LookUp look_up;  ///< Empty: the system's.
  std::size_t max_header_bytes = 0;
  bool offers_http2 = true;
  std::string_view url_name = "the base URL";  ///< What advice calls the server's URL.
  /// The silence after which HTTP/2 asks whether the server is there, and then waits as long again.
  std::chrono::milliseconds ping_after = std::chrono::seconds(15);
};

/// Hears which phase a request is in. Whoever keeps its time cancels what is awaited.
class Progress {
 public:
  /// Returns when the time to get a connection is up.
  virtual Clock::time_point begin_connecting() = 0;
  virtual void begin_request() = 0;
  /// These two stand around the wait for a place in a bounded pool.
  virtual void begin_local_wait() {}
  virtual void end_local_wait() {}
  virtual Clock::time_point now() const { return Clock::now(); }

 protected:
  ~Progress() = default;
};

/// What a request has on its way to a connection, and keeps if it changes its version of HTTP.
struct Admission {
  explicit Admission(Progress& progress) : deadline(progress.begin_connecting()) {}

  Clock::time_point deadline;
  async::Semaphore::Permit
      permit;  ///< Under `PoolConfig::max_connections`. The response takes it over.
  std::unique_ptr<Connection> connection;  ///< A new one, on which the server has chosen HTTP/1.1.
  std::shared_ptr<MemoryAccount> memory;   ///< Where the response charges large buffers, or null.
};

}  // namespace cochat::transport
