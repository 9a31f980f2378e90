#include "tools/call_deadline.hpp"

#include "async/wait_for.hpp"
#include "tool_fixture.hpp"

namespace cochat::test::call_deadline_test {

using namespace std::chrono_literals;

TEST(CallDeadline, ProgressRestartsOnlyTheIdleTimeout) {
  const Clock::time_point start;
  tools::CallDeadline deadline;
  deadline.start(10s, 3s, start);
  EXPECT_EQ(deadline.due(start), start + 3s);
  deadline.note_progress(start + 2s);
  EXPECT_EQ(deadline.due(start + 3s), start + 5s);
  EXPECT_THAT(deadline.describe(), testing::HasSubstr("after 3000 ms of silence;"));
  deadline.note_progress(start + 9s);
  EXPECT_EQ(deadline.due(start + 9s), start + 10s);
  EXPECT_THAT(deadline.describe(), testing::HasSubstr("after 10000 ms;"));
}

TEST(CallDeadline, PausesMayOverlapAndCountTowardNeither) {
  const Clock::time_point start;
  tools::CallDeadline deadline;
  deadline.start(10s, 8s, start);
  deadline.pause(start + 4s);
  deadline.pause(start + 5s);
  deadline.resume(start + 6s);
  EXPECT_EQ(deadline.due(start + 100s), start + 106s);
  deadline.resume(start + 104s);
  EXPECT_EQ(deadline.due(start + 104s), start + 110s);
}

TEST_F(ToolLoop, AnIdleTimeoutWaitsForAPause) {
  add_slow_tool("read").set_idle_timeout(1ms);
  tools
      .emplace_back("ask", "",
                    [](ToolContext call) -> asio::awaitable<std::string> {
                      const std::shared_ptr<void> pause = call.pause_timeouts();
                      co_await async::wait_for(150ms);
                      co_return "yes";
                    })
      .set_idle_timeout(100ms);
  script_calls({"read", "ask"});
  run_to_end();
  EXPECT_THAT(transcript(),
              testing::ElementsAre(testing::_, testing::HasSubstr("after 1 ms of silence"),
                                   "tool: yes", "assistant: Done."));
}

TEST_F(ToolLoop, AnIdleTimeoutAlsoEndsADirectCall) {
  EXPECT_THROW(run(io, add_slow_tool("read").set_idle_timeout(1ms).call("")), ToolError);
  EXPECT_THAT(log, testing::ElementsAre("start read", "cancel read"));
  EXPECT_EQ(run(io, tools[0].set_idle_timeout(1h).call(R"({"a": 1, "b": 2})")), "3");
  io.run();  // No timer is left.
}

}  // namespace cochat::test::call_deadline_test
