#pragma once

#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>
#include <cochat/client.hpp>
#include <cochat/error.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "answer.hpp"
#include "flags.hpp"
#include "mcp_tools.hpp"

namespace repl {

/// One conversation, and the commands that act on it.
class Session {
 public:
  /// Starts the servers of `mcp`, which may be null.
  Session(boost::asio::io_context& io, cochat::Client client, std::string model, const Flags& flags,
          McpTools* mcp);

  /// Runs a command or sends a message. If that fails, it prints why.
  void handle(const std::string& entry);
  bool has_failed() const { return has_failed_; }
  bool has_quit() const { return has_quit_; }

 private:
  void command(const std::string& name, const std::string& argument);
  void set_system(const std::string& text);
  void load(const std::string& path);
  void say(const std::string& text);
  void retry();
  void answer(std::vector<cochat::Message> messages, std::optional<std::int64_t> compact_at);
  void run(boost::asio::awaitable<void> work);
  void charge(const cochat::CallEnd& call);
  void report(const cochat::Error& error);
  void watch_for_interrupt();

  boost::asio::io_context& io_;
  boost::asio::signal_set interrupts_;
  boost::asio::cancellation_signal* running_ = nullptr;
  cochat::Client client_;
  std::shared_ptr<cochat::ChatRequest> chat_ = std::make_shared<cochat::ChatRequest>();
  std::vector<cochat::Tool> tools_;
  McpTools* mcp_;
  int max_rounds_;
  std::string unanswered_;  // A message that got no reply, kept for /retry.
  std::optional<std::int64_t> compact_at_;
  std::int64_t cut_prompt_tokens_ = 0;  // Of the last answer, if the server's limit cut it off.
  cochat::Spending total_;
  bool has_failed_ = false;
  bool has_quit_ = false;
};

}  // namespace repl
