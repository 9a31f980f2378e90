#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <cochat/error.hpp>
#include <cochat/server.hpp>
#include <functional>
#include <mutex>
#include <sstream>
#include <utility>
#include <vector>

#include "async/serial.hpp"
#include "base/errors.hpp"
#include "platform/socket.hpp"
#include "server/access.hpp"
#include "server/worker.hpp"

namespace cochat {
namespace server {
namespace {

void check_setting(bool holds, const std::string& message) {
  if (!holds) throw request_error(message);
}

ServerConfig checked(ServerConfig config) {
  for (std::string& origin : config.cors_origins) origin = checked_origin(origin);
  check_setting(config.limits.connections > 0, "the limit on connections must be at least 1");
  for (const auto& [name, time] : {std::pair{"to send a request", config.limits.request_time},
                                   {"between keep-alive comments", config.times.keep_alive},
                                   {"that a reader may stall", config.times.stall}}) {
    check_setting(time.count() > 0, std::string("the time ") + name + " must be over 0");
  }
  return config;
}

asio::ip::tcp::endpoint endpoint_of(const ServerConfig& config) {
  boost::system::error_code error;
  const auto address =
      asio::ip::make_address(config.address == "localhost" ? "127.0.0.1" : config.address, error);
  check_setting(!error, "cannot listen on \"" + config.address + "\": it is not an IP address");
  if (config.key.empty() && config.callers.empty() && !is_loopback(address)) {
    throw param_error("key",
                      "cannot listen on " + config.address + " without a key: it is not loopback");
  }
  return {address, config.port};
}

std::string text_of(const asio::ip::tcp::endpoint& endpoint) {
  std::ostringstream text;
  text << endpoint;
  return text.str();
}

platform::Listener listen_on(const asio::any_io_executor& executor,
                             const asio::ip::tcp::endpoint& endpoint) try {
  return {executor, endpoint};
} catch (const boost::system::system_error& failure) {
  ErrorDetails details;
  details.cause = failure.code();
  throw Error(ErrorKind::connection,
              "cannot listen on " + text_of(endpoint) + ": " + details.cause.message(), details);
}

}  // namespace
}  // namespace server

/// The listener, which deals connections out to the workers in turn.
class Server::Impl : public std::enable_shared_from_this<Impl> {
 public:
  Impl(const asio::any_io_executor& executor, ServerConfig config)
      : service_(std::make_shared<server::Service>(server::checked(std::move(config)))),
        callers_(std::make_shared<server::Callers>(service_->config.key, service_->config.callers,
                                                   nullptr)),
        context_(async::with_new_lock(executor)),
        listener_(server::listen_on(context_.executor, server::endpoint_of(service_->config))),
        pause_(context_.executor) {
    port = listener_.acceptor.local_endpoint().port();
    url = "http://" + server::text_of(listener_.acceptor.local_endpoint()) + "/v1";
  }
  /// For the destructor of the `Server`, which a running handler may make this outlive.
  void shut_down() {
    service_->is_destroyed = true;
    close(std::chrono::milliseconds::zero());
    for (const auto& worker : workers_) worker->wait_for_handler();  // It may be in `on_call`.
  }

  void add_worker(const asio::any_io_executor& executor, Client client) {
    const std::lock_guard lock(*context_.lock);
    workers_.push_back(std::make_shared<server::Worker>(
        executor, server::Offer{std::move(client), callers_}, service_));
  }

  void reload(const std::vector<Client>& clients, std::vector<ServerCaller> callers) {
    const std::lock_guard in_turn(reloading_);
    std::unique_lock lock(*context_.lock);
    server::check_setting(clients.size() == workers_.size(), "each worker needs one client");
    callers_ =
        std::make_shared<server::Callers>(service_->config.key, std::move(callers), callers_.get());
    const auto workers = workers_;
    lock.unlock();  // A worker's handler may wait for it, to stop the server.
    for (std::size_t i = 0; i < workers.size(); ++i) workers[i]->replace({clients[i], callers_});
  }

  void wait_for_callers() {
    const std::lock_guard lock(*context_.lock);
    listener_.async_wait(on_ready());
  }

  void stop(std::chrono::milliseconds grace) {
    const std::lock_guard lock(*context_.lock);
    if (listener_.acceptor.is_open()) accept_waiting();  // Closing would reset these.
    close(grace);
  }

  std::string url;
  std::uint16_t port = 0;

 private:
  std::function<void(boost::system::error_code)> on_ready() {
    return [weak = weak_from_this()](boost::system::error_code) {
      const auto self = weak.lock();
      if (!self || !self->listener_.acceptor.is_open()) return;
      if (self->accept_waiting()) return self->wait_for_callers();
      self->pause_.expires_after(std::chrono::milliseconds(50));
      self->pause_.async_wait(self->on_ready());
    };
  }

  /// False if the process has run out of something, such as descriptors.
  bool accept_waiting() {
    constexpr int max_in_a_row = 4096;  // The longest that the kernel's queue usually is.
    for (int i = 0; i < max_in_a_row; ++i) {
      server::Worker& worker = *workers_[accepted_ % workers_.size()];
      asio::ip::tcp::socket socket(worker.executor());
      boost::system::error_code error;
      listener_.acceptor.accept(socket, error);  // NOLINT(*-unused-return-value)
      if (error == asio::error::connection_aborted) continue;
      if (error) return error == asio::error::would_block;
      ++accepted_;
      worker.add(std::move(socket));
    }
    return true;
  }

  void close(std::chrono::milliseconds grace) {
    const std::lock_guard lock(*context_.lock);
    listener_.close();
    const Clock::time_point deadline = after(Clock::now(), grace);
    for (const auto& worker : workers_) worker->stop(deadline);
  }

  std::shared_ptr<server::Service> service_;
  std::shared_ptr<const server::Callers> callers_;
  std::mutex reloading_;
  std::vector<std::shared_ptr<server::Worker>> workers_;
  std::size_t accepted_ = 0;
  async::SerialContext context_;
  platform::Listener listener_;
  asio::steady_timer pause_;
};

Server::Server(const asio::any_io_executor& executor, Client client, ServerConfig config)
    : impl_(std::make_shared<Impl>(executor, std::move(config))) {
  impl_->add_worker(executor, std::move(client));
  impl_->wait_for_callers();
}

Server::Server(Server&&) noexcept = default;

Server& Server::operator=(Server&& other) noexcept {
  Server old(std::move(other));
  impl_.swap(old.impl_);
  return *this;
}

Server::~Server() {
  if (impl_) impl_->shut_down();
}

void Server::add_worker(const asio::any_io_executor& executor, Client client) {
  impl_->add_worker(executor, std::move(client));
}

void Server::reload(const std::vector<Client>& clients, std::vector<ServerCaller> callers) {
  impl_->reload(clients, std::move(callers));
}

const std::string& Server::url() const noexcept { return impl_->url; }
std::uint16_t Server::port() const noexcept { return impl_->port; }
void Server::stop(std::chrono::milliseconds grace) { impl_->stop(grace); }

}  // namespace cochat
