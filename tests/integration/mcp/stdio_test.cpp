#include <boost/asio/detached.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>
#include <future>

#include "async/wait_for.hpp"
#include "support/mcp.hpp"

namespace cochat::test::mcp_stdio_test {

namespace json = boost::json;
using namespace std::chrono_literals;
using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class McpStdio : public McpTest {
 protected:
  json::value about() { return parse_json(call("about")); }
  /// Has the server write `text`, with the call's id for "ID".
  std::string say(const std::string& text) {
    return call("say", to_json(json::object{{"text", text}}));
  }
  std::string failure_to_start(const mcp::ServerConfig& server) {
    return error_of([&] { connect({server}); }).what();
  }
};

const std::string fine =
    R"({"jsonrpc": "2.0", "id": ID, "result": {"content": [{"type": "text", "text": "fine"}]}})";

TEST_F(McpStdio, FindsTheEraByProbing) {
  const std::string handshake =
      R"("initialize","notifications/initialized","tools/list","tools/call"])";
  for (const auto& [traits, heard] : std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{}, R"(["server/discover",)" + handshake},
           {{"exits_at_probe"}, '[' + handshake},
           {{"modern"}, R"(["server/discover","tools/list","tools/call"])"}}) {
    connect({test_server(traits)});
    EXPECT_EQ(call("heard"), heard);
  }
}

TEST_F(McpStdio, AfterASilentProbeTheHandshakeDecides) {
  options.probe_timeout = 1ms;
  connect({test_server({"ignores_probe"})});
  EXPECT_THAT(call("heard"),
              StartsWith(R"(["server/discover","initialize","notifications/initialized")"));
  connect({test_server({"modern", "slow"})});
  EXPECT_THAT(call("heard"),
              StartsWith(R"(["server/discover","initialize","server/discover","tools/list")"));
}

TEST_F(McpStdio, SaysWhyAServerCannotStart) {
  EXPECT_THAT(failure_to_start(test_server({"ancient"})), HasSubstr("1999-01-01"));
  mcp::ServerConfig server("notes");
  server.command = "npx -y notes";
  EXPECT_EQ(
      failure_to_start(server),
      R"(MCP server "notes": cannot run "npx -y notes": it is not in PATH; there is no shell, so put arguments in args)");
  server = test_server({"fails"}, "notes");
  EXPECT_EQ(failure_to_start(server),
            R"(MCP server "notes": it exited with status 78; its standard error ends: No token)");
  server.args = {"closes_output"};
  if (!is_under_wine()) {  // There the child's console holds a copy.
    EXPECT_THAT(failure_to_start(server), HasSubstr("it closed its output"));
  }
  server.args = {"mute"};
  options.start_timeout = 20ms;
  EXPECT_THAT(failure_to_start(server), HasSubstr("did not answer in time"));
  server.cwd = "/no/such/folder";
  EXPECT_THAT(failure_to_start(server), HasSubstr("its cwd /no/such/folder is no folder"));
}

TEST_F(McpStdio, GoesOnWithoutAnOptionalServer) {
  mcp::ServerConfig missing("missing");
  missing.command = "./nothing";
  missing.is_optional = true;
  connect({missing, test_server()});
  EXPECT_THAT(current_names(), Contains("s__echo"));
  EXPECT_THAT(warnings, ElementsAre(AllOf(HasSubstr("\"missing\""), HasSubstr("no such file"))));
}

TEST_F(McpStdio, ArgumentsGoAsWrittenOnOneLine) {
  connect({test_server()});
  EXPECT_THAT(call("echo", "{\r\n\"n\": 123456789012345678901234567890.10,\n\"t\": \"a\\nb\"}"),
              HasSubstr(R"({  "n": 123456789012345678901234567890.10, "t": "a\nb"})"));
  EXPECT_THAT(call("echo", " "), HasSubstr(R"("arguments":{})"));
  const std::string large = R"({"t": ")" + std::string(1 << 20, 'x') + "\"}";
  EXPECT_NE(call("echo", large).find(large), std::string::npos);
}

TEST_F(McpStdio, StrayOutputGoesToTheLog) {
  connect({test_server()});
  EXPECT_EQ(say("Ready\r\n\n{\"id\": ID, \"error\": \"a log\"}\n[" + fine + "]\r"), "fine");
  EXPECT_THAT(log, ElementsAre("Ready", HasSubstr("a log")));
}

TEST_F(McpStdio, ABrokenReplyFailsItsCallAtOnce) {
  connect({test_server()});
  EXPECT_THAT(say(R"({"jsonrpc": "2.0", "result": {"content": [,]}, "id": ID})"),
              AllOf(HasSubstr("bad JSON"), HasSubstr("may have taken effect")));
  EXPECT_EQ(
      say(R"({"jsonrpc": "2.0", "id": "ID", "error": {"code": -32602, "message": "No city"}})"),
      R"(Error: MCP server "s": No city)");
  EXPECT_THAT(say(R"({"jsonrpc": "2.0", "id": ID, "result": {"resultType": "task"}})"),
              HasSubstr("unknown type \"task\""));
}

TEST_F(McpStdio, AnswersPingAndNoOtherRequest) {
  connect({test_server()});
  say(R"({"jsonrpc": "2.0", "id": ID, "method": "ping"})"
      "\n"
      R"({"jsonrpc": "2.0", "id": "r", "method": "elicitation/create"})"
      "\n" +
      fine);
  EXPECT_THAT(call("heard"), AllOf(HasSubstr(R"(\"result\":{})"),
                                   HasSubstr(R"(\"id\":\"r\",\"error\":{\"code\":-32601)")));
}

TEST_F(McpStdio, AnswersEveryPingOfABurst) {
  connect({test_server()});
  std::string pings;
  for (int i = 0; i < 1200; ++i)
    pings += R"({"jsonrpc":"2.0","id":"p","method":"ping"})"
             "\n";
  say(pings + fine);
  EXPECT_EQ(std::ranges::count(call("heard"), '{'), 2 * 1200);
}

TEST_F(McpStdio, AMessageThatIsTooLargeFailsOnlyItsCall) {
  options.message_bytes = 100'000;
  connect({test_server()});
  const json::value process = about().at("pid");
  for (const char* arguments : {R"({"kib": 1000})", R"({"kib": 1000, "id_first": 1})"})
    EXPECT_THAT(call("flood", arguments), HasSubstr("message_bytes (100000)"));
  EXPECT_EQ(about().at("pid"), process);
  EXPECT_THAT(call("flood", R"({"kib": 1000000})"), HasSubstr("wrote a line with no end"));
  EXPECT_NE(about().at("pid"), process);
}

TEST_F(McpStdio, ACrashFailsTheCallsInFlightAndTheNextOneRestarts) {
  mcp::ServerConfig server = test_server();
  server.env["NOTES"] = "tok-4f9a-private";
  connect({server, test_server({}, "other")});
  for (const char* arguments : {"{}", R"({"leaves_child": 1})"}) {
    chat->messages.resize(1);
    run(io, collect(loop({{"hold", "{}"}, {"exit", arguments}})));
    for (const Message& result : std::span(chat->messages).subspan(2, 2)) {
      EXPECT_THAT(result.content,
                  AllOf(HasSubstr("status 9"), HasSubstr("Out of ink"),
                        HasSubstr("NOTES=[REDACTED]"), HasSubstr("may have taken effect")));
    }
    EXPECT_EQ(call("heard"), R"(["initialize","notifications/initialized","tools/call"])");
  }
  EXPECT_THAT(log, Not(Contains(HasSubstr("private"))));
}

TEST_F(McpStdio, ACallThatFailsJustBeforeAnExitIsNotSentAgain) {
  std::int64_t process = 0;
  std::string heard;
  const std::string reply =
      R"({"jsonrpc": "2.0", "id": ID, "error": {"code": -32603, "message": "Paid"}})";
  options.on_message = [&](std::string_view, bool is_sent, std::string_view text) {
    if (is_sent || text.find("Paid") == text.npos) return;
    heard += '!';
    kill_process(process);
    has_died(process);
  };
  connect({test_server()});
  process = about().at("pid").as_int64();
  EXPECT_EQ(say(reply), R"(Error: MCP server "s": Paid)");
  EXPECT_EQ(heard, "!");
}

TEST_F(McpStdio, ASlowStartIsToldAndCanBeCancelled) {
  options.exit_timeout = 1h;
  options.probe_timeout = 1ms;
  const mcp::ServerConfig mute = test_server({"mute"}, "mute");
  asio::cancellation_signal cancel;
  std::exception_ptr failure;
  asio::co_spawn(io, mcp::Servers(io.get_executor(), {mute}, options).tools(),
                 asio::bind_cancellation_slot(
                     cancel.slot(), [&](std::exception_ptr thrown, auto) { failure = thrown; }));
  run_until([&] { return !warnings.empty(); });
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("has not answered yet, and has 60 s to start")));
  cancel.emit(asio::cancellation_type::terminal);
  io.run();
  ASSERT_TRUE(failure);
  EXPECT_EQ(Error::from(failure).kind(), ErrorKind::cancelled);
  EXPECT_TRUE(has_no_child());
}

TEST_F(McpStdio, AServerThatDiedBetweenCallsCostsNoCall) {
  connect({test_server()});
  const std::int64_t process = about().at("pid").as_int64();
  kill_process(process);
  ASSERT_TRUE(has_died(process));
  EXPECT_NE(about().at("pid"), process);
}

TEST_F(McpStdio, AServerThatStopsReadingBlocksNothing) {
  options.exit_timeout = 1ms;
  connect({test_server()});
  call("deaf");
  tool("echo").set_idle_timeout(1ms);
  run(io, collect(loop({{"echo", R"({"t": ")" + std::string(1 << 20, 'x') + "\"}"}})));
  EXPECT_EQ(chat->messages.at(2).content,
            "Error: this call timed out after 1 ms of silence; it may have taken effect.");
}

TEST_F(McpStdio, ACancelReachesTheServerInBothEras) {
  for (const char* era : {"legacy", "modern"}) {
    connect({test_server({era})});
    async_generator<ToolEvent> events = loop({{"hold", "{}"}});
    EXPECT_EQ(next_progress(events), to_json(about().at("pid")));
    events.cancel();
    EXPECT_EQ(error_of(io, collect(std::move(events))).kind(), ErrorKind::cancelled);
    EXPECT_THAT(call("heard"), HasSubstr("notifications/cancelled"));
  }
}

TEST_F(McpStdio, AChangedListAppliesFromTheNextRound) {
  options.filter = [](const mcp::ToolInfo& each) { return each.name != "wipe"; };
  connect({test_server()});
  tools.insert(tools.begin(), Tool("own", "", [] {}));
  run(io, collect(loop({{"offer", R"({"names": ["new", "wipe", "offer", "echo"]})"}})));
  std::vector<std::string> offered;
  const ChatRequest second = backend->calls().at(1).request;
  offered.reserve(second.tools.size());
  for (const ToolDefinition& each : second.tools) offered.push_back(each.name);
  EXPECT_THAT(offered, ElementsAre("own", "s__echo", "s__offer", "s__new"));
  EXPECT_EQ(servers->find("s__hold")->name, "hold");
  EXPECT_EQ(servers->find("own"), nullptr);
  EXPECT_EQ(run(io, servers->list()).size(), 4U);

  call("offer", R"({"names": ["broken"]})");
  EXPECT_THAT(current_names(), ElementsAre("s__echo", "s__offer", "s__new"));
  current_names();
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("its tools stay as they were, since Refused")));
}

TEST_F(McpStdio, AListIsReadAgainOnlyIfItMayHaveChanged) {
  connect({test_server()});
  current_names();
  EXPECT_THAT(call("heard"), Not(HasSubstr(R"("tools/list","tools/list")")));
  connect({test_server({"modern"})});  // It has no subscription, and its list no time to live.
  current_names();
  EXPECT_THAT(call("heard"), HasSubstr(R"("tools/list","tools/list")"));
}

TEST_F(McpStdio, AFormIsAnsweredInBothEras) {
  options.on_form = [](const mcp::Form& form) -> asio::awaitable<mcp::FormAnswer> {
    json::object values;
    values["name"] = form.server + std::to_string(form.schema.at("properties").as_object().size());
    co_return mcp::FormAnswer::accept(values);
  };
  for (const char* era : {"legacy", "modern"}) {
    connect({test_server({era})});
    EXPECT_EQ(call("ask"), R"({"action":"accept","content":{"name":"s4"}})");
  }
  EXPECT_THAT(call("ask", R"({"again": 1})"), HasSubstr("max_input_rounds (10)"));
  options.on_form = nullptr;
  connect({test_server({"modern"})});
  EXPECT_EQ(
      call("ask"),
      R"(Error: MCP server "s": it needs input that nobody here can give (elicitation/create))");
}

TEST_F(McpStdio, ACancelEndsAFormAndTellsTheServer) {
  bool is_asked = false;
  options.on_form = [&](const mcp::Form&) -> asio::awaitable<mcp::FormAnswer> {
    is_asked = true;
    co_await async::wait_for(1h);
    co_return mcp::FormAnswer::decline();
  };
  connect({test_server()});
  Consumer consumer(io, loop({{"ask", "{}"}}));
  run_until([&] { return is_asked; });
  consumer.cancel();
  EXPECT_EQ(consumer.failure, ErrorKind::cancelled);
  EXPECT_THAT(call("heard"),
              AllOf(HasSubstr(R"(\"action\":\"cancel\")"), HasSubstr("notifications/cancelled")));
}

TEST_F(McpStdio, ClosingGivesTheEndOfInputFirst) {
  options.exit_timeout = 1h;
  connect({test_server()});
  async_generator<ToolEvent> events = loop({{"hold", "{}"}});
  next_progress(events);
  run(io, servers->close());
  EXPECT_TRUE(has_no_child());
  EXPECT_THAT(log, ElementsAre("End of input, after \"notifications/cancelled\""));
  run(io, collect(std::move(events)));
  EXPECT_THAT(chat->messages.at(2).content, HasSubstr("closed (the call may have taken effect)"));
  EXPECT_EQ(call("echo"), R"(Error: MCP server "s": it has been closed)");
}

TEST_F(McpStdio, TheLastHandleEndsEvenAStubbornGrandchild) {
  options.exit_timeout = 10ms;
  connect({test_server({"stubborn"})});
  const std::int64_t process = about().at("pid").as_int64();
  servers.reset();
  EXPECT_EQ(about().at("pid"), process);  // Its tools keep it.
  tools.clear();
  io.run();
  EXPECT_TRUE(has_no_child());
  EXPECT_TRUE(has_died(process));
}

asio::awaitable<void> call_forever(mcp::Servers servers, std::int64_t& process) {
  const std::vector<Tool> tools = co_await servers.tools();
  const std::string about = co_await tools.at(1).call("");
  process = parse_json(about).at("pid").as_int64();
  co_await tools.at(4).call("");
}

TEST(McpLifetime, DestroyingTheContextInACallLeavesNoProcess) {
  std::int64_t process = 0;
  {
    asio::io_context io;
    asio::co_spawn(
        io, call_forever(mcp::Servers(io.get_executor(), {test_server({"stubborn"})}), process),
        asio::detached);
    while (process == 0) ASSERT_EQ(io.run_one(), 1U);
  }
  EXPECT_TRUE(has_no_child());
  EXPECT_TRUE(has_died(process));
}

asio::awaitable<int> call_often(mcp::Servers servers, int caller) {
  int answers = 0;
  for (int i = 0; i < 50; ++i) {
    const std::vector<Tool> tools = co_await servers.tools();
    const std::string arguments = R"({"mark":")" + std::to_string(caller * 100 + i) + "\"}";
    try {
      const std::string reply =
          co_await tools.at(caller == 0 && i % 10 == 5 ? 5 : 0).call(arguments);
      EXPECT_THAT(reply, HasSubstr(arguments));
      ++answers;
    } catch (const ToolError& error) {
      EXPECT_THAT(error.what(), HasSubstr("status 9"));
    }
  }
  co_return answers;
}

TEST(McpThreads, ManyThreadsShareAServerThatCrashesNowAndThen) {
  asio::thread_pool home(2);
  asio::thread_pool away(2);
  {
    const mcp::Servers servers(home.get_executor(), {test_server()});
    std::vector<std::future<int>> callers;
    callers.reserve(6);
    for (int i = 0; i < 6; ++i)
      callers.push_back(
          asio::co_spawn(i % 2 == 0 ? home : away, call_often(servers, i), asio::use_future));
    for (std::future<int>& caller : callers) EXPECT_GE(caller.get(), 45);
  }
  away.join();
  home.join();
  EXPECT_TRUE(has_no_child());
}

}  // namespace cochat::test::mcp_stdio_test
