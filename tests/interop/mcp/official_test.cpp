#include <filesystem>

#include "support/listening.hpp"
#include "support/mcp.hpp"
#include "support/patterns.hpp"
#include "support/peers.hpp"

namespace cochat::test::mcp_official_test {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

std::string package(const std::string& name) {
  return peer_path("mcp/node_modules/@modelcontextprotocol/" + name + "/dist/index.js");
}

/// Node, held to loopback. One tool of server-everything would download from anywhere.
std::vector<std::string> on_node(std::vector<std::string> words) {
  words.insert(words.begin(),
               {"env", "GZIP_ALLOWED_DOMAINS=none.invalid", peer_path("mcp/bin/node"), "--require",
                peer_path("mcp/loopback.cjs")});
  return words;
}

mcp::ServerConfig on_stdio(const std::vector<std::string>& words) {
  mcp::ServerConfig server("s");
  server.command = "env";
  server.args = on_node(words);
  return server;
}

class NodeServer : public PeerServer {
 public:
  explicit NodeServer(const std::string& script) : script_(script) { restart(); }

  void restart() {
    if (std::exchange(has_started_, true)) stop();
    std::vector<std::string> command = on_node({script_, "streamableHttp"});
    command.insert(command.begin() + 1, "PORT=" + std::to_string(port()));
    start(command);
  }

 private:
  std::string script_;
  bool has_started_ = false;
};

/// The parameter is the transport.
class McpOfficial : public McpTest, public testing::WithParamInterface<std::string> {
 protected:
  ~McpOfficial() override {
    if (servers) run(io, servers->close());
  }
  void SetUp() override { COCHAT_NEEDS(mcp); }

  void start(const std::string& script) {
    options.on_form = [](const mcp::Form&) -> asio::awaitable<mcp::FormAnswer> {
      boost::json::object values;
      for (const char* field : {"name", "street"}) values[field] = "Elm";
      co_return mcp::FormAnswer::accept(values);
    };
    options.on_message = [this](std::string_view, bool, std::string_view text) {
      changes += int{text.find("tools/list_changed") != text.npos};
    };
    if (GetParam() == "Stdio") return connect({on_stdio({script})});
    mcp::ServerConfig server("s");
    server.url = "http://127.0.0.1:" + std::to_string(web.emplace(script).port()) + "/mcp";
    connect({server});
  }

  /// Over HTTP, the news of a change and the result that caused it come on two connections.
  void await_tool(const std::string& name) {
    for (int seen = changes; std::ranges::count(current_names(), "s__" + name) == 0; seen = changes)
      run_until([&] { return changes > seen; });
  }

  int changes = 0;
  std::optional<NodeServer> web;
};
INSTANTIATE_TEST_SUITE_P(, McpOfficial, testing::Values("Stdio", "Http"),
                         [](const auto& each) { return each.param; });

TEST_P(McpOfficial, EverythingAnswersInTheLoop) {
  start(package("server-everything"));
  async_generator<ToolEvent> events =
      loop({{"echo", R"({"message": "héllo"})"},
            {"get-sum", R"({"a": "two"})"},
            {"get-tiny-image", "{}"},
            {"get-resource-links", R"({"count": 1})"},
            {"trigger-long-running-operation", R"({"duration": 0.1, "steps": 2})"}});
  EXPECT_EQ(next_progress(events), "1 of 2");
  run(io, collect(std::move(events)));
  const std::span<const Message> results = std::span(chat->messages).subspan(2, 5);
  EXPECT_EQ(results[0].content, "Echo: héllo");
  EXPECT_THAT(results[1].content,
              AllOf(testing::StartsWith("Error: "), HasSubstr("expected number")));
  EXPECT_THAT(std::string(results[2].parts.at(1).data()),
              testing::StartsWith("data:image/png;base64,iVBOR"));
  EXPECT_THAT(results[3].content, HasSubstr("demo://"));
  EXPECT_THAT(results[4].content, HasSubstr("completed"));

  await_tool("trigger-elicitation-request");
  EXPECT_THAT(call("trigger-elicitation-request"), HasSubstr("Name: Elm"));
  EXPECT_THAT(current_names(), Not(Contains("s__trigger-sampling-request")));
  if (!web) return;
  web->restart();
  call("get-env");  // It may still find the old connection.
  EXPECT_EQ(call("echo", R"({"message": "again"})"), "Echo: again");
}

TEST_P(McpOfficial, AModernServerAsksForInputAndChangesItsTools) {
  start(peer_path("mcp/modern.mjs"));
  EXPECT_EQ(call("ship", R"({"town": "Zürich"})"), "Parcel 7 goes to Elm, Zürich");
  EXPECT_EQ(call("sign_in"), "welcome");
  await_tool("orders");
  EXPECT_EQ(call("orders"), "2 orders");
}

TEST_F(McpTest, LlamaCallsAToolOfTheOfficialServer) {
  COCHAT_NEEDS(mcp);
  COCHAT_NEEDS(llama);
  const LlamaServer llama;
  // The weights are random, and this tool's schema allows only arguments that end.
  options.filter = [](const mcp::ToolInfo& each) { return each.name == "get-structured-content"; };
  connect({on_stdio({package("server-everything")})});
  chat->model = "";
  chat->seed = 1;
  chat->max_tokens = 400;
  chat->tool_choice = ToolChoice::required;
  chat->logit_bias = {{264, 40}, {266, 50}};
  ToolLoopOptions settings;
  settings.before_round = [](int round, ChatRequest& next,
                             std::vector<Tool>&) -> asio::awaitable<void> {
    if (round == 1) co_return;
    next.logit_bias = {{264, -100}, {266, -100}};
    next.max_tokens = 5;
  };
  const LoopEnd end =
      run(io, collect(run_tools(Client(io.get_executor(), llama.config()), chat, tools, settings)));
  EXPECT_EQ(chat->messages.at(1).tool_calls.at(0).name, "s__get-structured-content");
  EXPECT_THAT(chat->messages.at(2).content, HasSubstr("\"humidity\""));
  EXPECT_EQ(end.last.usage.value().output_tokens(), 5);
}

TEST(McpExample, GivesAModelAFolderToRead) {
  COCHAT_NEEDS(mcp);
  const TempDir folder;
  const std::string note = folder.write("note.txt", "Buy oats");
  // This npx starts the copy that is installed, and so needs no network.
  const std::string npx =
      folder.write("npx", "#!/bin/sh\nexec '" + peer_path("mcp/bin/node") + "' '" +
                              package("server-filesystem") + "' \"$3\"\n");
  std::filesystem::permissions(npx, std::filesystem::perms::owner_all);
  const Listening model = Listening::cochat({"mock"});
  const auto ask = [&](const std::string& tool) {
    return run_program({program_path("mcp_folder"), folder.path(),
                        tool + R"( {"content": "", "path": ")" + note + "\"}"},
                       {{"PATH", folder.path()}, {"OPENAI_BASE_URL", model.url()}});
  };
  EXPECT_EQ(ask("files__write_file").status, 0);
  EXPECT_THAT(ask("files__read_text_file").out, HasSubstr("Buy oats"));
}

/// The parameter is the version of the protocol, and the scenario.
using McpConformance = testing::TestWithParam<std::pair<std::string, std::string>>;

TEST_P(McpConformance, Passes) {
  COCHAT_NEEDS(mcp);
  const Finished suite = run_program(
      on_node({package("conformance"), "client", "--command", program_path("mcp_driver"),
               "--spec-version", GetParam().first, "--scenario", GetParam().second}));
  EXPECT_EQ(suite.status, 0) << suite.err;
  EXPECT_THAT(suite.out + suite.err, ContainsPattern("Passed: [1-9][0-9/]*, 0 failed, 0 warnings"));
}

std::vector<McpConformance::ParamType> scenarios() {
  std::vector<McpConformance::ParamType> all;
  for (const char* name :
       {"initialize", "tools_call", "sse-retry", "elicitation-sep1034-client-defaults",
        "json-schema-2020-12-preservation"})
    all.emplace_back("2025-11-25", name);
  for (const char* name :
       {"tools_call", "request-metadata", "sep-2322-client-request-state", "http-standard-headers",
        "http-custom-headers", "http-invalid-tool-headers", "json-schema-ref-no-deref",
        "json-schema-2020-12-preservation"})
    all.emplace_back("2026-07-28", name);
  return all;
}

INSTANTIATE_TEST_SUITE_P(, McpConformance, testing::ValuesIn(scenarios()), [](const auto& each) {
  std::string name = each.param.second + '_' + each.param.first;
  std::ranges::replace(name, '-', '_');
  return name;
});

}  // namespace cochat::test::mcp_official_test
