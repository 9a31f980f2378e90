#pragma once

#include <boost/asio/signal_set.hpp>
#include <boost/asio/thread_pool.hpp>
#include <cochat/config.hpp>
#include <cochat/mcp.hpp>
#include <set>
#include <string>

#include "flags.hpp"
#include "line_reader.hpp"

namespace repl {

/// The servers of `--mcp`, and the person's say over their calls. The servers have a thread of
/// their own, since they also speak while the REPL waits for a line.
class McpTools {
 public:
  /// Reads the file, and starts its servers.
  McpTools(const Flags& flags, const cochat::ClientConfig& config, LineReader& input);
  ~McpTools();

  /// Starts the servers, and says how many tools each has.
  boost::asio::awaitable<void> start();
  /// Gives a loop their tools.
  void add_to(cochat::ToolLoopOptions& options);

 private:
  boost::asio::awaitable<cochat::Approval> approve(const cochat::ToolCall& call);

  LineReader& input_;
  cochat::mcp::AllowList allowed_;
  std::set<std::string> always_allowed_;
  boost::asio::thread_pool thread_{1};
  boost::asio::signal_set endings_;
  cochat::mcp::Servers servers_;
};

}  // namespace repl
