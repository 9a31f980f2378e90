#pragma once

#include <boost/asio/awaitable.hpp>
#include <cochat/tool_context.hpp>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "async/wait_queue.hpp"
#include "mcp/protocol/tool_list.hpp"
#include "mcp/session.hpp"

namespace cochat::mcp {

/// One server over the life of the program, through all its sessions. Thread-safe. Its errors name
/// it.
class Server {
 public:
  /// Starts nothing. Throws an `Error` of kind `invalid_request` for a bad setting.
  explicit Server(std::shared_ptr<const Context> context);

  const std::string& name() const noexcept { return context_->config.name; }

  /// Its tools, which it reads again only if they may have changed. Only the first list can fail.
  asio::awaitable<ListedTools> list();
  /// Throws a `ToolError` for the model.
  asio::awaitable<Message> call(const ListedTool& tool, const json::object& arguments,
                                const ToolContext& call);

  /// Begins the end of its process or session.
  void close();
  asio::awaitable<void> wait_until_closed() { return closed_->wait(); }

 private:
  std::shared_ptr<Session> open_session();
  std::shared_ptr<Session> make_session();
  asio::awaitable<std::shared_ptr<Session>> start(Clock::time_point deadline);
  asio::awaitable<Incoming> ask(const Request& request, Clock::time_point deadline,
                                const ToolContext* call);
  bool is_list_due();
  asio::awaitable<void> read_list();
  asio::awaitable<json::object> input_for(json::object result, const ToolContext& call);

  std::shared_ptr<const Context> context_;
  OpenChannel open_channel_;
  std::shared_ptr<async::Latch> closed_ = std::make_shared<async::Latch>();
  std::shared_ptr<void> receipt_;  // Its last copy opens that. Null once it is closed.

  std::shared_ptr<async::Semaphore> starting_ = std::make_shared<async::Semaphore>(1);
  std::shared_ptr<Session> session_;
  std::vector<std::weak_ptr<Session>> sessions_;  // With those that start or still have calls.
  bool probes_ = true;
  std::optional<Error> failed_start_;
  Clock::time_point failed_at_;

  // The permit guards the rest.
  std::shared_ptr<async::Semaphore> listing_ = std::make_shared<async::Semaphore>(1);
  std::optional<ListedTools> tools_;
  std::set<std::string> warnings_;
  Clock::time_point stale_at_ = end_of_time;
  Clock::time_point expires_at_ = end_of_time;
};

}  // namespace cochat::mcp
