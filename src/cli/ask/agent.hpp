#pragma once

#include <boost/asio/io_context.hpp>
#include <chrono>
#include <cochat/client.hpp>
#include <cochat/cost.hpp>
#include <cochat/mcp.hpp>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/ask/answer_printer.hpp"
#include "cli/common/command.hpp"

namespace cochat::cli {

/// `--mcp` and the flags that go with it.
struct AgentFlags {
  /// `this` must not move afterwards.
  void add_to(CLI::App& command);

  std::optional<std::string> file;
  std::vector<std::string> patterns;
  int max_rounds = 100;
  std::chrono::milliseconds tool_timeout = mcp::Options().idle_timeout;
  std::optional<std::int64_t> compact_at = 100'000;
};

/// Answers with the tools of MCP servers. Its destructor waits until those have ended.
class Agent {
 public:
  /// Reads the file, and starts nothing. Throws a `UsageError`.
  Agent(boost::asio::io_context& io, const AgentFlags& flags, const ClientConfig& config);
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  ~Agent();

  /// Throws a `UsageError` that lists the tools if none is allowed.
  boost::asio::awaitable<void> answer(Client client, ChatRequest request, bool is_streamed,
                                      AnswerPrinter& printer, CallOptions options);
  /// Whether its servers have started, so that a failure since is the model's.
  bool has_tools() const { return has_tools_; }

 private:
  boost::asio::awaitable<void> check_patterns();

  boost::asio::io_context& io_;
  const AgentFlags& flags_;
  mcp::Servers servers_;
  bool has_tools_ = false;
};

}  // namespace cochat::cli
