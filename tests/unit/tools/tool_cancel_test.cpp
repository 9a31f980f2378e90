#include <cochat/adaptors.hpp>
#include <stop_token>

#include "tool_fixture.hpp"

namespace cochat::test::tool_cancel_test {

using testing::ElementsAre;
using testing::HasSubstr;

class ToolCancel : public ToolLoop {
 protected:
  ToolCancel() {
    add_slow_tool("read");
    add_slow_tool("look");
    add_slow_tool("write").set_exclusive();
  }
};

TEST_F(ToolCancel, KeepsPartialTextAndDropsAHalfReceivedCall) {
  script({DryRunReply("Let me").tool_call("add", "{\"a\":").hold(DryRunGate())});
  Consumer consumer(io, loop());
  consumer.cancel();
  EXPECT_EQ(consumer.failure, ErrorKind::cancelled);
  EXPECT_EQ(backend->cancelled_count(), 1U);
  EXPECT_THAT(transcript(), ElementsAre("assistant: Let me"));
}

TEST_F(ToolCancel, ReachesRunningHandlersAndLeavesAResultForEveryCall) {
  script_calls({"read", "look", "write"});
  Consumer consumer(io, loop());
  let_end("look");
  consumer.advance();
  consumer.cancel();
  EXPECT_EQ(consumer.failure, ErrorKind::cancelled);
  EXPECT_THAT(log, ElementsAre("start read", "start look", "end look", "cancel read"));
  EXPECT_THAT(transcript(), ElementsAre(testing::_, HasSubstr("may have taken effect"),
                                        "tool: look is done", HasSubstr("did not run")));
  run(io, to_vector(loop()));
  EXPECT_EQ(transcript().back(), "assistant: Done.");
}

TEST_F(ToolCancel, WaitsForAnExclusiveToolAndKeepsItsResult) {
  script_calls({"write", "read"});
  Consumer consumer(io, loop());
  consumer.cancel();
  EXPECT_FALSE(consumer.has_ended);
  let_end("write");
  consumer.advance();
  EXPECT_EQ(consumer.failure, ErrorKind::cancelled);
  EXPECT_THAT(log, ElementsAre("start write", "end write"));
  EXPECT_THAT(transcript(), ElementsAre(testing::_, "tool: write is done", HasSubstr("not run")));
}

TEST_F(ToolCancel, ComesFromTheStopTokenToo) {
  script_calls({"read"});
  std::stop_source stop;
  options.call.stop_token = stop.get_token();
  Consumer consumer(io, to_chunks(loop()));
  stop.request_stop();
  consumer.advance();
  EXPECT_EQ(consumer.failure, ErrorKind::cancelled);
  EXPECT_THAT(log, ElementsAre("start read", "cancel read"));
}

asio::awaitable<void> pull_to_first_call(async_generator<ToolEvent>& events) {
  COCHAT_FOR_CO_AWAIT(const ToolEvent& event, events) {
    if (event.call() != nullptr) break;
  }
}

TEST_F(ToolCancel, ABreakAtACallKeepsItFromRunning) {
  script_calls({"write"});
  {
    async_generator<ToolEvent> events = loop();
    run(io, pull_to_first_call(events));
  }
  io.poll();
  EXPECT_THAT(log, testing::IsEmpty());
  EXPECT_THAT(transcript(), ElementsAre("assistant: write{}", HasSubstr("did not run")));
}

TEST_F(ToolCancel, AnExclusiveToolOutlivesItsLoopAndAClearedTranscript) {
  script_calls({"write"});
  std::optional<async_generator<ToolEvent>> events = loop();
  run(io, pull_to_first_call(*events));
  events->async_next(io.get_executor(), [](const std::exception_ptr& failure, const auto&) {
    EXPECT_EQ(Error::from(failure).kind(), ErrorKind::cancelled);
  });
  io.restart();
  io.poll();
  events.reset();
  chat->messages.resize(1);
  let_end("write");
  io.run();
  EXPECT_THAT(log, ElementsAre("start write", "end write"));
  EXPECT_THAT(transcript(), testing::IsEmpty());
}

TEST_F(ToolCancel, FromAHandlerStartsNoLaterCall) {
  std::optional<async_generator<ToolEvent>> events;
  tools.emplace_back("quit", "", [&] { events->cancel(); });
  script_calls({"quit", "read"});
  events = loop();
  run(io, pull_to_first_call(*events));
  run(io, pull_to_first_call(*events));
  EXPECT_EQ(error_of(io, pull_to_first_call(*events)).kind(), ErrorKind::cancelled);
  EXPECT_THAT(transcript(), ElementsAre(testing::_, "tool: done", HasSubstr("did not run")));
}

TEST_F(ToolCancel, AfterAnyNumberOfStepsLeavesAWholeTranscript) {
  tools.emplace_back("hop", "", []() -> asio::awaitable<void> {
    co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
  });
  for (int steps = 1; steps < 30; ++steps) {
    script_calls({"hop", "nope", "hop", "read"});
    chat->messages.resize(1);
    std::stop_source stop;
    options.call.stop_token = stop.get_token();
    std::exception_ptr failure;
    asio::co_spawn(io, to_vector(loop()),
                   [&](std::exception_ptr thrown, const auto&) { failure = std::move(thrown); });
    io.restart();
    for (int step = 0; step < steps; ++step) io.poll_one();
    stop.request_stop();
    io.run();
    ASSERT_EQ(Error::from(failure).kind(), ErrorKind::cancelled) << steps;
    ASSERT_THAT(chat->messages.size(), testing::AnyOf(1U, 6U)) << steps;
  }
}

TEST_F(ToolCancel, AContextDestroyedWhileHandlersRunLeavesNothingBehind) {
  tools.emplace_back("sleep", "", []() -> asio::awaitable<void> {
    asio::steady_timer timer(co_await asio::this_coro::executor, std::chrono::hours(1));
    co_await timer.async_wait(asio::use_awaitable);
  });
  script_calls({"sleep", "sleep"});
  {
    asio::io_context doomed;
    asio::co_spawn(doomed, to_vector(loop()), [](const std::exception_ptr&, const auto&) {});
    doomed.poll();
    EXPECT_EQ(chat->messages.size(), 4U);
  }
  EXPECT_EQ(chat.use_count(), 1);
}

TEST_F(ToolCancel, AMergeThrowsOnlyOnceItsLoopsHandlersHaveEnded) {
  script_calls({"write"});
  const DryRunGate gate;
  DryRunConfig failing;
  failing.script = {DryRunReply().hold(gate).fail(Error(ErrorKind::quota, "broke"))};
  const Client other(std::make_shared<DryRunBackend>(failing));
  Consumer consumer(io, merge(loop(), run_tools(other, std::make_shared<ChatRequest>(*chat), {})));
  gate.release();
  consumer.advance();
  EXPECT_FALSE(consumer.has_ended);
  let_end("write");
  consumer.advance();
  EXPECT_EQ(consumer.failure, ErrorKind::quota);
  EXPECT_THAT(transcript(), ElementsAre(testing::_, "tool: write is done"));
}

}  // namespace cochat::test::tool_cancel_test
