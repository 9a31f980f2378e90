// The snippets of docs/mcp.md.

#include "support/mcp.hpp"

namespace cochat::test::mcp_manual_test {

asio::awaitable<boost::json::object> show_form(std::string server, std::string /*message*/,
                                               boost::json::object /*schema*/) {
  boost::json::object values;
  values["name"] = server;
  co_return values;
}

cochat::ToolLoopOptions careful_loop(const cochat::mcp::Servers& servers) {
  cochat::ToolLoopOptions loop;
  loop.before_round = servers.updater();
  const cochat::mcp::AllowList safe({"files/read_*"});
  loop.approve = [servers,
                  safe](const cochat::ToolCall& call) -> asio::awaitable<cochat::Approval> {
    const auto tool = servers.find(call.name);  // Null for a tool of your own.
    if (!tool || safe.allows(tool->server, tool->name)) co_return cochat::Approval::allow();
    co_return cochat::Approval::postpone();
  };
  return loop;
}

using McpManual = McpTest;

TEST_F(McpManual, ApprovesByTheServersOwnNames) {
  connect({test_server({}, "files")});
  run(io, tools.at(8).call(R"({"names": ["read_it", "wipe"]})"));
  script({DryRunReply().tool_call("files__read_it", "{}").tool_call("files__wipe", "{}")});
  EXPECT_EQ(run(io, collect(run_tools(client, chat, {}, careful_loop(*servers)))).reason,
            LoopEnd::pending);
  EXPECT_EQ(chat->messages.at(2).content, "ran read_it");
  EXPECT_EQ(pending_calls(*chat).at(0).name, "files__wipe");
}

TEST_F(McpManual, AnswersAForm) {
  options.on_form = [](const cochat::mcp::Form& form) -> asio::awaitable<cochat::mcp::FormAnswer> {
    const boost::json::object values = co_await show_form(form.server, form.message, form.schema);
    co_return cochat::mcp::FormAnswer::accept(values);  // Or decline(), or cancel().
  };
  connect({test_server()});
  EXPECT_EQ(call("ask"), R"({"action":"accept","content":{"name":"s"}})");
}

}  // namespace cochat::test::mcp_manual_test
