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
#include "transport/net/connection.hpp"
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

/// Keeps idle connections. Thread-safe. Nothing waits on an idle
/// connection, so it never keeps `io_context::run()` from returning.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  /// Idle connections stay on the context of `home`, whichever context used them.
  Pool(boost::asio::any_io_executor home, const PoolConfig& config)
      : home_(std::move(home)), idle_(config) {}

  /// Takes over what `admission` has. If that is no connection, it looks for an idle one.
  boost::asio::awaitable<Lease> acquire(std::string origin, Admission& admission);

 private:
  friend Lease;
  using DrainQueue = async::WaitQueue<std::monostate>;

  std::unique_ptr<Connection> take_idle(const std::string& origin);
  void release(Lease& lease) noexcept;

  const boost::asio::any_io_executor home_;
  std::mutex mutex_;
  std::atomic<std::size_t> draining_ = 0;  // It changes under the mutex.
  IdleList<std::unique_ptr<Connection>> idle_;
  DrainQueue waiting_for_drain_;
};

}  // namespace cochat::transport::http1
