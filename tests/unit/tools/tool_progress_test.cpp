
#include "tool_fixture.hpp"

namespace cochat::test::tool_progress_test {

using testing::_;
using testing::ElementsAre;
using testing::HasSubstr;

/// An event as a few words, or nothing for those that no test here looks at.
std::string words_of(const ToolEvent& event) {
  if (const ToolProgress* news = event.progress()) {
    const std::string inner = news->event ? words_of(*news->event) : news->text;
    return inner.empty() ? "" : news->call.name + " > " + inner;
  }
  if (event.call() != nullptr) return "call " + event.call()->name;
  if (event.result() != nullptr) return event.result()->content;
  return event.end() != nullptr ? "end" : "";
}

std::vector<std::string> words_of(const std::vector<ToolEvent>& events) {
  std::vector<std::string> all;
  for (const ToolEvent& event : events) {
    if (std::string words = words_of(event); !words.empty()) all.push_back(std::move(words));
  }
  return all;
}

class RunningTools : public ToolLoop {
 protected:
  /// A tool that runs a sub-agent, whose model gives `replies`.
  Tool delegate(const std::string& name, std::vector<DryRunReply> replies,
                std::vector<Tool> own = {}) {
    DryRunConfig config;
    config.script = std::move(replies);
    const Client helper(std::make_shared<DryRunBackend>(config));
    return {name, "", [helper, own](ToolContext call) -> asio::awaitable<std::string> {
              const auto task = std::make_shared<ChatRequest>(asking("Find out"));
              const LoopEnd end = co_await run_sub_agent(call, helper, task, own);
              co_return end.text();
            }};
  }

  void pull_until(async_generator<ToolEvent>& events, const std::string& words) {
    while (words_of(run(io, events.next()).value()) != words) {
    }
  }
  void poll() {
    io.restart();
    io.poll();
  }
};

TEST_F(RunningTools, GiveEachResultWhenItsCallEnds) {
  add_slow_tool("a");
  add_slow_tool("b");
  script_calls({"a", "b"});
  Consumer consumer(io, loop());
  let_end("b");
  consumer.advance();
  EXPECT_THAT(words_of(consumer.items), ElementsAre("call a", "call b", "b is done"));
  let_end("a");
  consumer.advance();
  EXPECT_THAT(transcript(), ElementsAre(_, "tool: a is done", "tool: b is done", _));
}

TEST_F(RunningTools, LeaveTheMessagesAloneBetweenPullsAndLoseNoResultAtABreak) {
  tools.emplace_back("quick", "", [] { return "fast"; });
  add_slow_tool("a");
  add_slow_tool("b");
  script_calls({"a", "quick", "b"});
  async_generator<ToolEvent> events = loop();
  pull_until(events, "fast");
  const std::vector<Message> before = chat->messages;
  let_end("a");
  poll();
  EXPECT_EQ(chat->messages, before);
  events.cancel();
  run(io, events.ready());
  EXPECT_THAT(log, ElementsAre("start a", "start b", "end a", "cancel b"));
  EXPECT_THAT(transcript(), ElementsAre(_, "tool: a is done", "tool: fast", HasSubstr("may have")));
}

TEST_F(RunningTools, GoOneAtATimeIfCallsMayNotBeParallel) {
  chat->parallel_tool_calls = false;
  add_slow_tool("a");
  add_slow_tool("b");
  script_calls({"a", "b"});
  Consumer consumer(io, loop());
  let_end("a");
  consumer.advance();
  consumer.cancel();
  EXPECT_THAT(log, ElementsAre("start a", "end a", "start b", "cancel b"));
}

TEST_F(RunningTools, SkipTheExclusiveOnesBehindOneThatFailedEvenAfterAPostponement) {
  tools.emplace_back("edit", "", [] { throw ToolError("no such line"); }).set_exclusive();
  tools.emplace_back("commit", "", [this] { log.emplace_back("commit"); }).set_exclusive();
  tools.emplace_back("look", "", [this] { log.emplace_back("look"); });
  bool may_look = false;
  options.approve = [&](const ToolCall& call) -> asio::awaitable<Approval> {
    co_return call.name != "look" || may_look ? Approval::allow() : Approval::postpone();
  };
  script_calls({"commit", "edit", "look", "commit"});
  EXPECT_EQ(run_to_end().reason, LoopEnd::pending);
  may_look = true;
  run_to_end();
  EXPECT_THAT(log, ElementsAre("commit", "look"));
  EXPECT_EQ(transcript().at(4),
            "tool: Error: this call did not run, since the call of edit before it failed.");
}

TEST_F(RunningTools, ReportProgressWithinABound) {
  std::optional<ToolContext> kept;
  tools.emplace_back("count", "", [&](const ToolContext& call) {
    for (int i = 1; i <= 1000; ++i) call.report(std::to_string(i));
    kept = call;
  });
  script_calls({"count"});
  const std::vector<std::string> words = words_of(run(io, to_vector(loop())));
  ASSERT_EQ(words.size(), 1U + 64U + 2U);
  EXPECT_THAT(std::span(words).last(4), ElementsAre("count > 63", "count > 1000", "done", "end"));
  kept->report("too late");
  EXPECT_EQ(run(io, tools.back().call("{}")), "done");
}

TEST_F(RunningTools, PassOnTheEventsAndUsageOfSubAgentsAtAnyDepth) {
  const ChatChunk usage = ChatChunk().set_usage(Usage(1000, 0));
  const Tool inner = delegate("inner", {DryRunReply("Deep.").chunk(usage)});
  tools.push_back(delegate(
      "outer",
      {DryRunReply().tool_call("inner", "{}").chunk(usage), DryRunReply("Found.").chunk(usage)},
      {inner}));
  script({DryRunReply().tool_call("outer", "{}").chunk(usage), DryRunReply("Done.").chunk(usage)});
  const std::vector<ToolEvent> events = run(io, to_vector(loop()));
  EXPECT_THAT(words_of(events),
              ElementsAre("call outer", "outer > call inner", "outer > inner > end",
                          "outer > Deep.", "outer > end", "Found.", "end"));
  EXPECT_EQ(std::ranges::count_if(events, &ToolEvent::spent), 5);
  const ChatCompletion joined = run(io, collect(to_chunks(from_vector(events))));
  EXPECT_EQ(joined.text(), "Done.");
  EXPECT_EQ(joined.usage, Usage(5000, 0));
}

TEST_F(RunningTools, CountASubAgentThatTimesOut) {
  tools.push_back(delegate("slow", {DryRunReply(std::string(3000, 'x')).hold(DryRunGate())}));
  tools.back().set_timeout(std::chrono::milliseconds(200));
  script_calls({"slow"});
  EXPECT_GE(run_to_end().spent.usage.completion_tokens, 1000);
  EXPECT_THAT(transcript().at(1), HasSubstr("timed out"));
}

TEST_F(RunningTools, EndTheLoopAndCancelTheOthersAfterAFatalError) {
  add_slow_tool("read");
  for (const ErrorKind kind : {ErrorKind::quota, ErrorKind::budget, ErrorKind::cancelled}) {
    tools.push_back(delegate("ask", {DryRunReply().fail(Error(kind, "no more"))}));
    script_calls({"read", "ask"});
    EXPECT_EQ(Consumer(io, loop()).failure, kind);
    EXPECT_THAT(std::exchange(log, {}), ElementsAre("start read", "cancel read"));
    EXPECT_EQ(backend->call_count(), 1U);
    tools.pop_back();
  }
  tools.push_back(delegate("ask", {DryRunReply("Half").finish(FinishReason::length)}));
  tools.emplace_back("timer", "",
                     [] { throw boost::system::system_error(asio::error::operation_aborted); });
  script_calls({"ask", "timer"});
  EXPECT_EQ(run_to_end().text(), "Done.");
  EXPECT_EQ(transcript().end()[-3], "tool: Error: the tool failed.");
}

TEST_F(RunningTools, StopASubAgentsCallAtABreakUnlessTheOuterCallIsExclusive) {
  for (const bool is_exclusive : {false, true}) {
    tools.push_back(delegate("ask",
                             {DryRunReply().tool_call("add", R"({"a":1,"b":2})"), DryRunReply("3")},
                             {tools[0]})
                        .set_exclusive(is_exclusive));
    script_calls({"ask"});
    async_generator<ToolEvent> events = loop();
    pull_until(events, "ask > call add");
    poll();
    EXPECT_TRUE(log.empty());
    events.cancel();
    run(io, events.ready());
    EXPECT_EQ(log.size(), is_exclusive ? 1U : 0U);
    EXPECT_THAT(transcript().back(), HasSubstr(is_exclusive ? "tool: 3" : "may have taken effect"));
    tools.pop_back();
  }
}

TEST_F(RunningTools, LeaveNothingBehindInAContextThatIsDestroyed) {
  tools.push_back(tools[0]);
  for (int steps = 0; steps < 60; ++steps) {
    script_calls({"ask", "add"});
    tools.back() = delegate("ask", {DryRunReply("Hm").delay(std::chrono::hours(1))});
    {
      asio::io_context doomed;
      asio::co_spawn(doomed, to_vector(loop()), [](const std::exception_ptr&, const auto&) {});
      for (int step = 0; step < steps; ++step) doomed.poll_one();
    }
    ASSERT_EQ(chat.use_count(), 1) << steps;
  }
}

TEST_F(RunningTools, SkipTheExclusiveOnesBehindABadCallThatAnEarlierLoopLeft) {
  tools.emplace_back("edit", "", [this] { log.emplace_back("edit"); }).set_exclusive();
  Approval verdict;
  options.approve = [&](const ToolCall&) -> asio::awaitable<Approval> { co_return verdict; };
  script({DryRunReply().tool_call("edit", "{}").tool_call("edit", "{'a").tool_call("edit", "{}")});
  EXPECT_EQ(run_to_end().reason, LoopEnd::pending);
  verdict = Approval::allow();
  run_to_end();
  EXPECT_THAT(log, ElementsAre("edit"));
  EXPECT_THAT(transcript().at(3), HasSubstr("before it failed"));
}

TEST_F(RunningTools, LetASubAgentOutliveItsHandler) {
  const Client helper = client;
  std::string said;
  tools.emplace_back("start", "", [&](const ToolContext& call) {
    asio::co_spawn(io, run_sub_agent(call, helper, std::make_shared<ChatRequest>(asking("Go")), {}),
                   [&](const std::exception_ptr&, const LoopEnd& end) { said = end.last.text(); });
  });
  script_calls({"start"});
  run_to_end();
  poll();
  EXPECT_THAT(said, testing::EndsWith("You said: Go"));
}

}  // namespace cochat::test::tool_progress_test
