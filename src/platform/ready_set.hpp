#pragma once

#include <boost/asio/execution_context.hpp>
#include <boost/system/error_code.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "platform/socket.hpp"

namespace cochat::platform {

/// The system's set of sockets that reports each arrival once.
class ReadySet {
 public:
  struct Arrival {
    void* owner;
    bool is_last;  ///< The peer has closed or broken the socket, and nothing is reported again.
  };

  static constexpr std::size_t max_arrivals = 128;

  /// Whether this system has one. Only Linux does.
  static const bool exists;

  /// Null if there is none to be had.
  static std::unique_ptr<ReadySet> open(boost::asio::execution_context& context);
  virtual ~ReadySet() = default;

  /// What has already arrived is reported too.
  virtual boost::system::error_code add(SocketHandle socket, void* owner) noexcept = 0;
  virtual void remove(SocketHandle socket) noexcept = 0;
  /// Calls `then` on a thread of the context when there is something to take, or the wait is ended.
  virtual void async_wait(std::function<void()> then) = 0;
  virtual void cancel() noexcept = 0;
  /// It does not wait.
  virtual std::span<Arrival> take(std::span<Arrival, max_arrivals> room) noexcept = 0;

  /// Reads from a socket that Asio does not hold, with the errors that Asio would give.
  static std::size_t read(SocketHandle socket, std::span<char> room,
                          boost::system::error_code& error) noexcept;
};

}  // namespace cochat::platform
