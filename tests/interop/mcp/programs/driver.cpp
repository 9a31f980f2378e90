// The client that MCP's official conformance suite tests, on the public API. The suite names its
// scenario in the environment, and appends its server's URL to the command.

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <cochat/json.hpp>
#include <cochat/mcp.hpp>
#include <cstdlib>
#include <iostream>

namespace {

namespace asio = boost::asio;
namespace json = boost::json;
namespace mcp = cochat::mcp;

using Calls = std::vector<std::pair<std::string, json::value>>;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

asio::awaitable<mcp::FormAnswer> take_defaults(const mcp::Form& form) {
  json::object values;
  for (const auto& [name, field] : form.schema.at("properties").as_object()) {
    const json::value* fallback = field.as_object().if_contains("default");
    values[name] = fallback != nullptr ? *fallback : json::value(true);
  }
  co_return mcp::FormAnswer::accept(values);
}

Calls calls_for(const std::string& scenario, const std::vector<mcp::ToolInfo>& tools) {
  Calls calls;
  if (scenario == "http-custom-headers") {
    const json::value context = cochat::parse_json(variable("MCP_CONFORMANCE_CONTEXT"));
    for (const json::value& call : context.at("toolCalls").as_array())
      calls.emplace_back(call.at("name").as_string(), call.at("arguments"));
    return calls;
  }
  for (const mcp::ToolInfo& tool : tools) {
    json::object arguments;
    if (scenario == "tools_call") arguments = {{"a", 2}, {"b", 3}};
    if (scenario == "http-invalid-tool-headers") arguments["region"] = "north";
    if (tool.name == "json_schema_2020_12_tool") {
      arguments["schema"] = tool.json.at("inputSchema");
      calls.emplace_back("json_schema_echo", arguments);
    } else if (!scenario.starts_with("json-schema")) {
      calls.emplace_back(tool.name, arguments);
    }
  }
  return calls;
}

asio::awaitable<void> drive(std::string url) {
  mcp::ServerConfig server("suite");
  server.url = std::move(url);
  mcp::Options options;
  options.on_form = take_defaults;
  const auto executor = co_await asio::this_coro::executor;
  const mcp::Servers servers(executor, {server}, options);
  const std::vector<mcp::ToolInfo> listed = co_await servers.list();
  const std::vector<cochat::Tool> tools = co_await servers.tools();
  for (const auto& [name, arguments] : calls_for(variable("MCP_CONFORMANCE_SCENARIO"), listed)) {
    for (const cochat::Tool& tool : tools) {
      if (servers.find(tool.definition().name)->name != name) continue;
      const std::string result = co_await tool.call(cochat::to_json(arguments));
      std::cout << name << ": " << result << '\n';
    }
  }
  co_await servers.close();
}

}  // namespace

int main(int argc, char** argv) try {
  asio::io_context io;
  asio::co_spawn(io, drive(argv[argc - 1]), [](const std::exception_ptr& failure) {
    if (failure) std::rethrow_exception(failure);
  });
  io.run();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
