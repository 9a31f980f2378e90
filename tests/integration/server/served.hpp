#pragma once

#include <boost/asio/post.hpp>
#include <cochat/dry_run.hpp>
#include <cochat/server.hpp>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "raw_caller.hpp"
#include "support/async.hpp"

namespace cochat::test {

/// A `Server` on a thread of its own.
class Served : public testing::Test {
 protected:
  ~Served() override {
    if (!thread_.joinable()) return;
    stop(std::chrono::milliseconds::zero());
    join();
  }

  void start(const Client& client) {
    config.on_call = [this](const ServedCall& call) {
      const std::lock_guard lock(mutex_);
      calls_.push_back(call);
      changed_.notify_all();
    };
    server.emplace(io.get_executor(), client, config);
    thread_ = std::thread([this] { io.run(); });
  }
  /// Serves these replies, and then the dry run's own.
  void start(std::vector<DryRunReply> script = {}) {
    DryRunConfig offline;
    offline.script = std::move(script);
    backend = std::make_shared<DryRunBackend>(offline);
    start(Client(backend));
  }
  void stop(std::chrono::milliseconds grace) {
    asio::post(io, [this, grace] { server->stop(grace); });
  }
  /// Returns once the server has no work left.
  void join() { thread_.join(); }

  RawCaller call(std::string_view bytes = "") const { return RawCaller(server->port(), bytes); }
  RawResponse ask(std::string_view request) const { return call(request).take_response(); }
  /// Waits for the next call to end.
  ServedCall next_call() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !calls_.empty(); });
    ServedCall first = std::move(calls_.front());
    calls_.pop_front();
    return first;
  }

  asio::io_context io;
  ServerConfig config;
  DryRunGate gate;
  std::shared_ptr<DryRunBackend> backend;
  std::optional<Server> server;

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<ServedCall> calls_;
  std::thread thread_;
};

}  // namespace cochat::test
