#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <cochat/client.hpp>
#include <list>
#include <memory>
#include <utility>

#include "server/connection.hpp"
#include "server/deadline.hpp"
#include "server/service.hpp"

namespace cochat::server {

/// The connections that one executor serves. Its functions may be called from any thread.
class Worker : public std::enable_shared_from_this<Worker> {
 public:
  Worker(boost::asio::any_io_executor executor, Client client, std::shared_ptr<Service> service)
      : executor_(std::move(executor)), client_(std::move(client)), service_(std::move(service)) {}

  const boost::asio::any_io_executor& executor() const noexcept { return executor_; }
  /// Serves `socket`, which belongs to `executor()`.
  void adopt(boost::asio::ip::tcp::socket socket);
  /// `Connection::stop()` for each that was adopted.
  void stop(Clock::time_point deadline);

 private:
  void start(boost::asio::ip::tcp::socket socket);

  boost::asio::any_io_executor executor_;
  Client client_;
  std::shared_ptr<Service> service_;
  std::list<std::weak_ptr<Connection>> connections_;  // Each is owned by its coroutine.
};

}  // namespace cochat::server
