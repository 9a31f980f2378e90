#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/json/value.hpp>
#include <chrono>
#include <cochat/limits.hpp>
#include <cochat/mcp_config.hpp>
#include <cochat/mcp_tools.hpp>
#include <cochat/network.hpp>
#include <cochat/tool_loop.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cochat::mcp {

/// A form that a server wants a person to fill in during a call. MCP calls that elicitation.
struct Form {
  Form() = default;

  std::string server;          ///< The server's name.
  std::string message;         ///< Why it asks.
  boost::json::object schema;  ///< A JSON Schema whose `properties` are the fields.
};

/// What became of a `Form`.
class FormAnswer {
 public:
  /// The same as `cancel()`.
  FormAnswer() = default;
  /// The person filled it in with `values`.
  static FormAnswer accept(boost::json::object values);
  /// The person said no.
  static FormAnswer decline();
  /// The person made no choice.
  static FormAnswer cancel() { return {}; }

  /// What the server is sent.
  boost::json::object to_json() const;

 private:
  std::string_view action_ = "cancel";
  boost::json::object values_;
};

/// How `Servers` are used.
struct Options {
  Options() = default;

  /// If set, only the tools for which it returns true are offered.
  std::function<bool(const ToolInfo&)> filter;
  /// Answers a form, on the executor of the call and with its cancellation. The call's timeouts
  /// wait for it. If it is not set, servers are told that there is nobody to ask.
  std::function<boost::asio::awaitable<FormAnswer>(const Form&)> on_form;

  /// Hears of trouble that fails no call, such as a malformed tool. This and the next two may run
  /// on any thread, one at a time for each server. They must not block, and what they throw is
  /// ignored. Their text comes from a server: see `printable()`.
  std::function<void(std::string_view text)> on_warning;
  /// Hears each line of a child's standard error or stray output, and each log message.
  std::function<void(std::string_view server, std::string_view line)> on_log;
  /// Hears the JSON of each message, and whether it was sent or received.
  std::function<void(std::string_view server, bool is_sent, std::string_view json)> on_message;

  /// How long a server may take to start and list its tools.
  std::chrono::milliseconds start_timeout = std::chrono::seconds(60);
  /// The silence after which a server that is starting is taken to speak the older protocol.
  std::chrono::milliseconds probe_timeout = std::chrono::seconds(3);
  /// The `Tool::idle_timeout()` of each tool, which progress starts again. A changed list of tools
  /// has this time too.
  std::chrono::milliseconds idle_timeout = std::chrono::seconds(60);
  /// The `Tool::timeout()` of each tool.
  std::chrono::milliseconds call_timeout = std::chrono::hours(1);
  /// The time that a child has before SIGTERM and again before SIGKILL, and that a server has at
  /// closing to take a notification or end a session.
  std::chrono::milliseconds exit_timeout = std::chrono::seconds(2);

  /// The size of one message, and of all the pages of a list. A larger one fails its call.
  std::size_t message_bytes = Limits().event_bytes;
  std::size_t max_pages = 1000;  ///< The pages of a list of tools.
  int max_input_rounds = 10;     ///< How often one call may be sent back for more input.

  TlsConfig tls;      ///< Which certificates to trust and to present, as in `ClientConfig`.
  ProxyConfig proxy;  ///< Which proxies to use.
  bool http2 = true;  ///< Whether to offer HTTP/2 to an `https` server.
};

/// A handle to some MCP servers, whose tools it gives as ordinary `Tool`s. It is cheap to copy, and
/// any thread and executor may use it. Its tools keep it alive. When the last copy is gone, the
/// servers end as in `close()`, so that `io_context::run()` returns. It must be gone before the
/// context of its executor is.
class Servers {
 public:
  /// Starts nothing yet. The servers' pipes and sockets use `executor`, which must be running
  /// during a call. Throws an `Error` of kind `invalid_request` for a bad setting.
  Servers(const boost::asio::any_io_executor& executor, std::vector<ServerConfig> servers,
          Options options = Options());

  /// The tools that pass `Options::filter`. The first time, it starts all servers at once, and
  /// throws an `Error` that names one that cannot start. Later, it reads only the lists that have
  /// changed. The model knows a tool as `SERVER__TOOL`, made to fit what providers take.
  /// @runs_when_awaited
  boost::asio::awaitable<std::vector<Tool>> tools() const;
  /// The same without the filter, as the servers list them.
  /// @runs_when_awaited
  boost::asio::awaitable<std::vector<ToolInfo>> list() const;
  /// A function for `ToolLoopOptions::before_round`, which puts the current `tools()` in place of
  /// the earlier ones. A tool that stays keeps its timeouts and whether it is exclusive.
  decltype(ToolLoopOptions::before_round) updater() const;

  /// The tool that the model knows by `name`, or null. A name never passes to another tool. Of
  /// one that has gone, only the names may be left.
  std::shared_ptr<const ToolInfo> find(std::string_view name) const;

  /// Fails the calls that are running and all later ones, ends each session and child, and waits
  /// until that is done.
  /// @executor It runs on the executor of the coroutine that awaits it.
  /// @cancellation It also works in a coroutine that has been cancelled, if that has turned
  /// `throw_if_cancelled` off. A cancellation ends only the wait.
  boost::asio::awaitable<void> close() const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace cochat::mcp
