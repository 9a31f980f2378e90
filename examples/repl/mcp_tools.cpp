#include "mcp_tools.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/use_future.hpp>
#include <cochat/text.hpp>
#include <csignal>
#include <iostream>
#include <map>

#include "form.hpp"

namespace repl {
namespace {

namespace asio = boost::asio;
namespace mcp = cochat::mcp;

mcp::Servers make_servers(const asio::any_io_executor& executor, const Flags& flags,
                          const cochat::ClientConfig& config, LineReader& input) {
  std::vector<mcp::ServerConfig> servers = mcp::load_config(*flags.mcp);
  for (mcp::ServerConfig& server : servers) server.is_optional = true;
  mcp::Options options;
  options.idle_timeout = flags.tool_timeout.value_or(options.idle_timeout);
  options.call_timeout = std::max(options.call_timeout, options.idle_timeout);
  options.start_timeout = std::max(options.start_timeout, options.idle_timeout);
  options.tls = config.tls;
  options.proxy = config.proxy;
  options.on_warning = [](std::string_view text) {
    std::cerr << "warning: " + cochat::printable_line(text) + '\n';
  };
  if (input.is_terminal()) {
    options.on_form = [&input](const mcp::Form& form) -> asio::awaitable<mcp::FormAnswer> {
      co_return fill_in(form, input);
    };
  }
  return {executor, servers, options};
}

}  // namespace

McpTools::McpTools(const Flags& flags, const cochat::ClientConfig& config, LineReader& input)
    : input_(input),
      allowed_(flags.allowed_tools),
      endings_(thread_, SIGTERM),
      servers_(make_servers(thread_.get_executor(), flags, config, input)) {
  if (!input.is_terminal()) terminal::keep_from_this_thread(SIGTERM);
  // They go on starting if Ctrl-C ends the wait for them.
  asio::co_spawn(thread_, servers_.list(), asio::detached);
  endings_.async_wait([this](const boost::system::error_code& error, int number) {
    if (error) return;
    std::signal(number, SIG_DFL);
    asio::co_spawn(thread_, servers_.close(), [number](const std::exception_ptr&) {
      terminal::restore();
      std::raise(number);
    });
  });
}

McpTools::~McpTools() {
  asio::co_spawn(thread_, servers_.close(), asio::use_future).wait();
  thread_.stop();
  thread_.join();
}

asio::awaitable<void> McpTools::start() {
  const std::vector<mcp::ToolInfo> tools = co_await servers_.list();
  std::map<std::string, int> counts;
  for (const mcp::ToolInfo& tool : tools) ++counts[tool.server];
  for (const auto& [server, count] : counts) {
    std::cerr << "The MCP server \"" << cochat::printable_line(server) << "\" has " << count
              << (count == 1 ? " tool.\n" : " tools.\n");
  }
  for (const std::string& pattern : allowed_.unmatched(tools))
    std::cerr << "warning: no tool matches --allow-tool " << cochat::printable_line(pattern)
              << '\n';
}

void McpTools::add_to(cochat::ToolLoopOptions& options) {
  options.before_round = servers_.updater();
  options.approve = [this](const cochat::ToolCall& call) { return approve(call); };
}

asio::awaitable<cochat::Approval> McpTools::approve(const cochat::ToolCall& call) {
  const auto tool = servers_.find(call.name);  // Null for the REPL's own.
  if (!tool || allowed_.allows(tool->server, tool->name) || always_allowed_.contains(call.name))
    co_return cochat::Approval::allow();
  if (!input_.is_terminal())
    co_return cochat::Approval::deny("No --allow-tool allows it, and there is nobody to ask.");
  input_.show("The model wants to call " +
              cochat::printable_line(tool->server + '/' + tool->name, 200) + " with " +
              cochat::printable_line(call.arguments));
  const std::string answer =
      input_.choose("Enter y to run it, or a to always run this tool [y/a/N]: ");
  if (answer == "a") always_allowed_.insert(call.name);
  co_return answer == "y" || answer == "a" ? cochat::Approval::allow()
                                           : cochat::Approval::deny("The person did not allow it.");
}

}  // namespace repl
