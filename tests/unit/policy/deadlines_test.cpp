#include "policy/deadlines.hpp"

#include <gmock/gmock.h>

#include <map>

namespace cochat::test::deadlines {

using namespace std::chrono_literals;
using testing::HasSubstr;

class Deadlines : public testing::Test {
 protected:
  static Timeouts timeouts() {
    Timeouts all;
    all.connect = 1s;
    all.first_token = 20s;
    all.idle = 5s;
    all.total = 100s;
    return all;
  }

  /// Gives `chunk` to a consumer that takes `pause` for it.
  void give(const ChatChunk& chunk, Clock::duration pause = 0s) {
    if (deadlines.hand_over(chunk)) deadlines.excuse(pause);
  }

  void expect_due(Clock::duration time, const std::string& name) {
    EXPECT_EQ(deadlines.nearest() - start, time);
    const std::map<std::string, TimeoutKind> kinds{{"connect", TimeoutKind::connect},
                                                   {"first-token", TimeoutKind::first_token},
                                                   {"idle", TimeoutKind::idle},
                                                   {"total", TimeoutKind::total}};
    const Error error = deadlines.error(upstream);
    EXPECT_THAT(error.what(), HasSubstr(name + " timeout"));
    EXPECT_EQ(error.details().timeout, kinds.at(name));
  }

  const Clock::time_point start = Clock::time_point(1h);
  const ChatChunk role{ChoiceDelta().set_role(Role::assistant)};
  const ChatChunk text{"a"};
  detail::UpstreamClock upstream{start};
  policy::Deadlines deadlines{Timeouts(), timeouts(), start};
};

TEST_F(Deadlines, EachPhaseHasItsOwnAndOnlyTheTotalSpansAttempts) {
  deadlines.begin_connecting(start);
  expect_due(1s, "connect");
  deadlines.begin_request(start + 1s);
  deadlines.begin_wait(start + 2s);
  expect_due(21s, "first-token");
  give(text);
  deadlines.begin_wait(start + 19s);
  expect_due(24s, "idle");
  deadlines.end_attempt();
  expect_due(100s, "total");
  deadlines.begin_request(start + 90s);
  expect_due(100s, "total");
  EXPECT_EQ(deadlines.time_left(start + 90s), 10s);
}

TEST_F(Deadlines, ARoleIsDataButNoOutput) {
  deadlines.begin_request(start);
  give(role);
  deadlines.begin_wait(start + 1s);
  expect_due(6s, "idle");
  give(role);
  deadlines.begin_wait(start + 18s);
  expect_due(20s, "first-token");
}

TEST_F(Deadlines, OnlyDataStartsIdleAgain) {
  deadlines.begin_request(start);
  give(text);
  deadlines.begin_wait(start);
  give(ChatChunk());
  deadlines.begin_wait(start + 4s);
  expect_due(5s, "idle");
  give(ChatChunk().set_usage(Usage(1, 1)));
  deadlines.begin_wait(start + 4s);
  expect_due(9s, "idle");
}

TEST_F(Deadlines, TheConsumersTimeCountsOnlyTowardTheTotal) {
  deadlines.begin_request(start);
  give(ChatChunk(), 30s);
  expect_due(50s, "first-token");
  give(text, 30s);
  deadlines.begin_wait(start + 60s);
  give(ChatChunk(), 10s);
  expect_due(75s, "idle");
  give(ChatChunk(), 30s);
  expect_due(100s, "total");
}

TEST_F(Deadlines, AFloodOfEmptyChunksEarnsNoTime) {
  deadlines.begin_request(start);
  for (int i = 0; i < 10'000; ++i) give(role, 100us);
  expect_due(20s, "first-token");
}

TEST_F(Deadlines, ACallsOwnBeatTheClientsAndUnsetOnesDoNotApply) {
  Timeouts own;
  own.total = Timeouts::never;
  deadlines = policy::Deadlines(own, timeouts(), start);
  EXPECT_EQ(deadlines.time_left(start), Timeouts::never);
  deadlines.begin_connecting(start);
  expect_due(1s, "connect");
  deadlines = policy::Deadlines(Timeouts(), Timeouts(), start);
  deadlines.begin_request(start);
  EXPECT_EQ(deadlines.nearest(), end_of_time);
}

TEST_F(Deadlines, OneThatTheCallShortenedIsItsOwnFault) {
  for (const int percent : {50, 100, 200}) {
    Timeouts own;
    own.connect = 10ms * percent;
    own.first_token = 200ms * percent;
    own.idle = 50ms * percent;
    deadlines = policy::Deadlines(own, timeouts(), start);
    const auto expect_fault = [&](Fault fault) {
      EXPECT_EQ(deadlines.error(upstream).fault(), percent < 100 ? Fault::request : fault);
    };
    deadlines.begin_connecting(start);
    expect_fault(Fault::upstream);
    deadlines.begin_request(start);
    expect_fault(Fault::uncertain);
    give(text);
    deadlines.begin_wait(start);
    expect_fault(Fault::uncertain);
    deadlines.end_attempt();
    EXPECT_EQ(deadlines.error(upstream).fault(), Fault::request);  // The answer was too long.
  }
}

TEST_F(Deadlines, OneThatWasMostlySpentInThisProcessIsItsFault) {
  deadlines.begin_connecting(start);
  upstream.stop();
  EXPECT_EQ(deadlines.error(upstream).fault(), Fault::process);
  upstream.restart(start + 900ms);
  EXPECT_EQ(deadlines.error(upstream).fault(), Fault::process);
  upstream.restart(start + 100ms);
  EXPECT_EQ(deadlines.error(upstream).fault(), Fault::upstream);
}

}  // namespace cochat::test::deadlines
