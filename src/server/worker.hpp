#pragma once

#include <algorithm>
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <cochat/client.hpp>
#include <exception>
#include <list>
#include <memory>
#include <optional>
#include <utility>

#include "async/serial.hpp"
#include "base/time.hpp"
#include "server/exchange.hpp"

namespace cochat::server {

/// The connections that one executor serves. Its functions may be called from any thread.
class Worker : public std::enable_shared_from_this<Worker> {
 public:
  Worker(const asio::any_io_executor& executor, Offer offer, std::shared_ptr<Service> service)
      : context_(async::with_new_lock(executor)),
        offer_(std::make_shared<Offer>(std::move(offer))),
        service_(std::move(service)) {}

  /// It runs one handler at a time.
  const asio::any_io_executor& executor() const noexcept { return context_.executor; }

  /// Returns once the handler that is running, if any, has.
  void wait_for_handler() const { const std::lock_guard lock(*context_.lock); }
  /// It holds for every request that is read after this has returned.
  void replace(Offer offer) {
    const std::lock_guard lock(*context_.lock);
    offer_ = std::make_shared<Offer>(std::move(offer));
  }
  /// Serves `socket`, which belongs to `executor()`.
  void add(asio::ip::tcp::socket socket) {
    asio::post(executor(), [self = shared_from_this(), socket = std::move(socket)]() mutable {
      self->start(std::move(socket));
    });
  }

  /// `Connection::stop()` for each that was added.
  void stop(Clock::time_point deadline) {
    asio::post(executor(), [self = shared_from_this(), deadline] {
      self->deadline_ = std::min(deadline, self->deadline_.value_or(deadline));
      for (const std::weak_ptr<Connection>& each : self->connections_) {
        if (const auto connection = each.lock()) connection->stop(deadline);
      }
    });
  }

 private:
  void start(asio::ip::tcp::socket socket) {
    constexpr std::size_t max_being_refused = 128;  // The rest are closed without a word.
    const std::size_t limit = service_->config.limits.connections;
    const std::size_t others = service_->connections++;
    const bool is_over_limit = others >= limit;
    if (is_over_limit && others - limit >= max_being_refused) {
      --service_->connections;
      return;
    }
    const auto connection = std::make_shared<Connection>(std::move(socket));
    const auto place = connections_.emplace(connections_.end(), connection);
    // What the coroutine throws is the failure of its socket, or its cancellation.
    auto forget = [self = shared_from_this(), connection, place](const std::exception_ptr&) {
      self->connections_.erase(place);
      --self->service_->connections;
    };
    asio::co_spawn(executor(), serve(*connection, offer_, *service_, is_over_limit),
                   asio::bind_cancellation_slot(connection->slot(), std::move(forget)));
    // On several threads, the stop may have overtaken the socket.
    if (deadline_) stop(*deadline_);
  }

  async::SerialContext context_;
  std::shared_ptr<const Offer> offer_;
  std::shared_ptr<Service> service_;
  std::list<std::weak_ptr<Connection>> connections_;  // Each is owned by its coroutine.
  std::optional<Clock::time_point> deadline_;         // The earliest of any stop.
};

}  // namespace cochat::server
