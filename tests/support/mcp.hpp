#pragma once

#include <cochat/json.hpp>
#include <cochat/mcp.hpp>
#include <optional>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/scripted.hpp"
#include "support/system.hpp"

namespace cochat::test {

/// tests/support/programs/mcp_server.cpp with these traits.
inline mcp::ServerConfig test_server(std::vector<std::string> traits = {}, std::string name = "s") {
  mcp::ServerConfig server(std::move(name));
  server.command = program_path("mcp_server");
  server.args = std::move(traits);
  return server;
}

/// Writes an `mcpServers` file with that server as "s", and returns its path.
inline std::string write_mcp_file(const TempDir& folder, const boost::json::array& traits = {}) {
  boost::json::object file;
  file["mcpServers"].emplace_object()["s"] = {{"command", program_path("mcp_server")},
                                              {"args", traits}};
  return folder.write("mcp.json", to_json(file));
}

/// MCP servers whose tools are called directly, or by a scripted model.
class McpTest : public Scripted {
 protected:
  McpTest() {
    options.probe_timeout = options.start_timeout;
    options.on_warning = [this](std::string_view text) { warnings.emplace_back(text); };
    options.on_log = [this](std::string_view, std::string_view line) { log.emplace_back(line); };
  }
  ~McpTest() override {
    if (servers) run(io, servers->close());
  }

  void connect(std::vector<mcp::ServerConfig> configs) {
    tools = run(io, servers.emplace(io.get_executor(), std::move(configs), options).tools());
  }

  std::vector<std::string> current_names() {
    std::vector<std::string> names;
    for (const Tool& each : tools = run(io, servers->tools()))
      names.push_back(each.definition().name);
    return names;
  }

  /// A tool of the server "s".
  Tool& tool(const std::string& name) {
    const auto found = std::ranges::find_if(
        tools, [&](const Tool& each) { return each.definition().name == "s__" + name; });
    return tools.at(found - tools.begin());
  }

  /// What a model would hear.
  std::string call(const std::string& name, const std::string& arguments = "{}") try {
    return run(io, tool(name).call(arguments));
  } catch (const ToolError& error) {
    return std::string("Error: ") + error.what();
  }

  /// A loop whose model makes these calls at once, and then answers.
  async_generator<ToolEvent> loop(const std::vector<std::pair<std::string, std::string>>& calls) {
    DryRunReply reply;
    for (const auto& [name, arguments] : calls) reply.tool_call("s__" + name, arguments);
    script({reply, DryRunReply("Done.")});
    ToolLoopOptions settings;
    settings.before_round = servers->updater();
    return run_tools(client, chat, tools, settings);
  }

  /// Pulls `events` up to the next progress, and gives its text.
  std::string next_progress(async_generator<ToolEvent>& events) {
    while (true) {
      const std::optional<ToolEvent> event = run<std::optional<ToolEvent>>(io, events.next());
      if (event.value().progress() != nullptr) return event->progress()->text;
    }
  }

  template <class Condition>
  void run_until(Condition is_met) {
    io.restart();
    while (!is_met()) ASSERT_EQ(io.run_one(), 1U);
  }

  mcp::Options options;
  std::vector<std::string> warnings;
  std::vector<std::string> log;
  std::optional<mcp::Servers> servers;
  std::vector<Tool> tools;
  std::shared_ptr<ChatRequest> chat = std::make_shared<ChatRequest>(asking("Hi"));
};

}  // namespace cochat::test
