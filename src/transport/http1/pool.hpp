#pragma once

#include <atomic>
#include <boost/asio/awaitable.hpp>
#include <cochat/network.hpp>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <variant>

#include "async/wait_queue.hpp"
#include "transport/http1/idle_list.hpp"
#include "transport/net/connector.hpp"
#include "transport/transport.hpp"

namespace cochat::transport::http1 {

class Pool;

/// A call's connection and its permit. Destroying it closes the one and then frees the
/// other, so that an abandoned stream leaks neither.
class Lease {
 public:
  Lease(std::shared_ptr<Pool> pool, std::string origin, async::Semaphore::Permit permit)
      : pool_(std::move(pool)), origin_(std::move(origin)), permit_(std::move(permit)) {}
  Lease(Lease&&) noexcept = default;
  Lease& operator=(Lease&&) = delete;
  ~Lease();

  /// Says that the connection may soon be free, so that a new call waits for it a moment.
  void begin_draining();
  /// Makes the destructor keep the connection for another call.
  void keep() noexcept { is_kept_ = true; }

  std::unique_ptr<Connection> connection;  ///< Null if the holder has to connect.

 private:
  friend Pool;
  std::shared_ptr<Pool> pool_;
  std::string origin_;
  async::Semaphore::Permit permit_;
  bool is_draining_ = false;
  bool is_kept_ = false;
};

/// Sends requests in HTTP/1.1, and keeps the idle connections. Thread-safe. Nothing waits on an
/// idle connection, so it never keeps `io_context::run()` from returning.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  /// `connector` must outlive the calls. Idle connections stay on its context, whichever context
  /// used them.
  Pool(Connector& connector, const Settings& settings)
      : connector_(&connector),
        home_(connector.executor()),
        max_header_bytes_(settings.max_header_bytes),
        idle_(settings.pool) {}

  /// As those of `HttpClient`.
  asio::awaitable<std::unique_ptr<transport::Response>> send(const Target& target,
                                                             std::string_view body,
                                                             Progress& progress,
                                                             Admission& admission);
  asio::awaitable<std::shared_ptr<void>> reserve(const Target& target, Admission& admission);

 private:
  friend Lease;
  using DrainQueue = async::WaitQueue<std::monostate>;

  /// Takes over what `admission` has. If that is no connection, it looks for an idle one.
  asio::awaitable<Lease> acquire(const Target& target, Admission& admission);
  std::unique_ptr<Connection> take_idle(const Target& target);
  void release(Lease& lease) noexcept;

  Connector* connector_;
  const asio::any_io_executor home_;
  const std::size_t max_header_bytes_;
  std::mutex mutex_;
  std::atomic<std::size_t> draining_ = 0;  // It changes under the mutex.
  IdleList<std::unique_ptr<Connection>> idle_;
  DrainQueue waiting_for_drain_;
};

}  // namespace cochat::transport::http1
