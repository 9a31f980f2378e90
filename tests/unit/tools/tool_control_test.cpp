#include <cochat/json.hpp>
#include <stop_token>

#include "tool_fixture.hpp"

namespace cochat::test::tool_control_test {

using testing::_;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

using ToolControl = ToolLoop;

TEST_F(ToolControl, AHookChangesTheChatAndTheToolsBeforeEachRound) {
  script({DryRunReply().tool_call("add", R"({"a":1,"b":2})"), DryRunReply().tool_call("new", "{}"),
          DryRunReply("Done.")});
  chat->tool_choice = ToolChoice::required;
  options.before_round = [](int round, ChatRequest& next,
                            std::vector<Tool>& offered) -> asio::awaitable<void> {
    co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
    next.model = "m" + std::to_string(round);
    next.messages.resize(round == 2 ? 1 : next.messages.size());
    if (round == 2) offered.assign(1, Tool("new", "", [] { return "fresh"; }));
    if (round == 3) next.tool_choice = ToolChoice::none;
  };
  run(io, to_vector(loop()));
  EXPECT_THAT(transcript(), ElementsAre("assistant: new{}", "tool: fresh", "assistant: Done."));
  const std::vector<DryRunCall> calls = backend->calls();
  EXPECT_EQ(calls.at(0).request.model, "m1");
  EXPECT_EQ(calls.at(1).request.tools.at(0).name, "new");
  EXPECT_EQ(calls.at(1).request.tool_choice, std::nullopt);
  EXPECT_EQ(calls.at(2).request.tool_choice, ToolChoice(ToolChoice::none));
}

TEST_F(ToolControl, AHookMayBringTheFirstChoiceBack) {
  const DryRunReply call = DryRunReply().tool_call("add", R"({"a":1,"b":2})");
  script({call, call, DryRunReply("Done.")});
  chat->tool_choice = ToolChoice::required;
  options.before_round = [](int round, ChatRequest& next,
                            std::vector<Tool>&) -> asio::awaitable<void> {
    if (round == 2) next.tool_choice.reset();
    if (round == 3) next.tool_choice = ToolChoice::required;
    co_return;
  };
  run(io, to_vector(loop()));
  EXPECT_EQ(backend->calls().at(2).request.tool_choice, ToolChoice(ToolChoice::required));
}

TEST_F(ToolControl, TwoTextsInOneChunkAreNoChangeToTheChat) {
  ChoiceDelta more;
  more.set_content("lo");
  ChatChunk chunk("Hel");
  chunk.add_choice(more);
  script({DryRunReply().chunk(chunk)});
  run(io, to_vector(loop()));
  EXPECT_THAT(transcript(), ElementsAre("assistant: Hello"));
}

TEST_F(ToolControl, WhatTheHookLeavesIsChecked) {
  options.before_round = [](int, ChatRequest&, std::vector<Tool>& all) -> asio::awaitable<void> {
    all.push_back(all.front());
    co_return;
  };
  EXPECT_THAT(error_of(io, to_vector(loop())).what(), HasSubstr("two tools are named"));
}

TEST_F(ToolControl, AChangeAtAnyEventIsAnErrorAndStartsNothing) {
  const std::vector<std::function<void()>> changes{
      [&] { chat->messages.erase(chat->messages.begin()); }, [&] { chat->messages.clear(); },
      [&] { chat->messages.push_back(Message::user("And")); },
      [&] { chat->messages[0].content = "Ho"; }};
  const auto start = [&] {
    script({DryRunReply("Let me see.").tool_call("add", R"({"a":1,"b":2})"), DryRunReply("It is")});
    *chat = asking("Hi");
    return loop();
  };
  const std::size_t count = run(io, to_vector(start())).size() - 1;  // Less the end.
  for (std::size_t trial = 0; trial < count * changes.size(); ++trial) {
    async_generator<ToolEvent> events = start();
    for (std::size_t seen = 0; seen <= trial % count; ++seen) run(io, events.next());
    changes[trial / count]();
    log.clear();
    const std::size_t requests = backend->call_count();
    const Error error = error_of(io, to_vector(std::move(events)));
    ASSERT_EQ(error.kind(), ErrorKind::invalid_request) << trial;
    ASSERT_THAT(error.what(), HasSubstr("before_round"));
    ASSERT_THAT(log, IsEmpty()) << trial;
    ASSERT_EQ(backend->call_count(), requests) << trial;
  }
}

TEST_F(ToolControl, AChangeWhileACallRunsLosesNoResult) {
  tools.emplace_back("shift", "",
                     [&] { chat->messages.insert(chat->messages.begin(), Message::system("")); });
  add_slow_tool("read");
  script_calls({"shift", "read"});
  EXPECT_EQ(Consumer(io, loop()).failure, ErrorKind::invalid_request);
  EXPECT_THAT(transcript(), ElementsAre("user: Hi", _, "tool: done", HasSubstr("did not run")));
}

TEST_F(ToolControl, AStopFromAHandlerStartsNoCallBesideIt) {
  std::stop_source stop;
  options.call.stop_token = stop.get_token();
  tools.emplace_back("quit", "", [&] { stop.request_stop(); });
  add_slow_tool("read");
  script_calls({"quit", "read"});
  EXPECT_EQ(Consumer(io, loop()).failure, ErrorKind::cancelled);
  EXPECT_THAT(log, IsEmpty());
}

TEST_F(ToolControl, AHandlerMayTakeItsCall) {
  tools.emplace_back("both", "", [](Sum sum, const ToolCall& call) -> asio::awaitable<std::string> {
    co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
    co_return call.id + " " + std::to_string(sum.b);
  });
  tools.emplace_back(ToolDefinition("raw", "", {}),
                     [](ToolCall call) { return std::move(call.arguments); });
  script({DryRunReply().tool_call("both", R"({"a":1,"b":2})").tool_call("raw", R"({"x":1})")});
  run(io, to_vector(loop()));
  EXPECT_THAT(transcript(), ElementsAre(_, "tool: call_1_0 2", R"(tool: {"x":1})", _));
}

TEST_F(ToolControl, ATimeoutEndsOnlyItsOwnCall) {
  add_slow_tool("read").set_timeout(std::chrono::hours(1));
  add_slow_tool("look").set_timeout(std::chrono::milliseconds(1));
  add_slow_tool("write").set_exclusive().set_timeout(std::chrono::milliseconds(2));
  script_calls({"read", "look", "write"});
  Consumer consumer(io, loop());
  while (log.back() != "cancel look") io.run_one();
  let_end("read");
  io.run();
  EXPECT_THAT(transcript(),
              ElementsAre(_, "tool: read is done",
                          "tool: Error: this call timed out after 1 ms; it may have taken effect.",
                          HasSubstr("timed out after 2 ms"), "assistant: Done."));
}

TEST_F(ToolControl, TheUserWordsAHandlersExceptionButNotTheModelsMistakes) {
  tools.emplace_back("fail", "", [] { throw OutputError(OutputError::mismatch, "secret"); });
  options.describe_error = [&](const ToolCall& call, const std::exception_ptr& thrown) {
    log.emplace_back(Error::from(thrown).what());
    return call.name + " is down";
  };
  script_calls({"fail", "add"});
  run(io, to_vector(loop()));
  EXPECT_THAT(log, ElementsAre("secret"));
  EXPECT_THAT(transcript(), ElementsAre(_, "tool: fail is down", HasSubstr("$.a"), _));
  EXPECT_TRUE(chat->messages[2].is_error);

  options.describe_error = [](const ToolCall&, const std::exception_ptr& thrown) -> std::string {
    std::rethrow_exception(thrown);
  };
  script_calls({"fail"});
  EXPECT_STREQ(error_of(io, to_vector(loop())).what(), "secret");
  EXPECT_EQ(transcript().back(), "tool: Error: the tool failed.");
}

TEST_F(ToolControl, CitationsPointIntoTheJoinedText) {
  const auto cite = [](const std::string& text, const std::string& citation) {
    return chunk_from_json(
        parse_json(R"({"citations": ["u"], "choices": [{"delta": {"content": ")" + text +
                   R"(", "annotations": [)" + citation + "]}}]}"));
  };
  const std::string nested = R"({"url_citation":{"start_index":0,"end_index":4}})";
  const std::string in_document = R"({"type":"char_location","start_char_index":1})";
  script({DryRunReply("Café").chunk(cite("", nested)).tool_call("add", "{}"),
          DryRunReply().tool_call("add", "{}"),
          DryRunReply()
              .chunk(cite("", in_document))
              .chunk(cite("Open", nested))
              .chunk(cite("", R"({"start_index":1,"end_index":2})"))
              .chunk(cite("", R"({"type":"file_citation","index":4})"))});
  const ChatCompletion answer = merged(run(io, to_vector(to_chunks(loop()))));
  EXPECT_EQ(answer.text(), "Café\n\nOpen");
  EXPECT_EQ(answer.choices.at(0).message.extra.at("annotations"),
            parse_json("[" + nested + "," + in_document + R"(,
              {"url_citation": {"start_index": 6, "end_index": 10}},
              {"start_index": 7, "end_index": 8}, {"type": "file_citation", "index": 10}])"));
  EXPECT_EQ(to_json(answer.extra.at("citations")), R"(["u"])");
}

TEST_F(ToolLoop, TheProgramAndNotTheModelGetsTheTextOfAnException) {
  tools.emplace_back("query", "", [] { throw std::runtime_error("password=hunter2"); });
  tools.emplace_back("call", "", [] { throw Error(ErrorKind::server, "password=hunter2"); });
  script_calls({"query", "call"});
  for (const ToolEvent& event : run(io, to_vector(loop()))) {
    if (event.result() == nullptr) continue;
    log.emplace_back(Error::from(event.result()->exception).what());
    EXPECT_EQ(event.result()->content, "Error: the tool failed.");
  }
  EXPECT_THAT(log, testing::ElementsAre("password=hunter2", "password=hunter2"));
  EXPECT_EQ(to_json(backend->calls().at(1).request).find("hunter2"), std::string::npos);
}

}  // namespace cochat::test::tool_control_test
