#include "policy/health.hpp"

#include <gtest/gtest.h>

#include "base/errors.hpp"
#include "support/echo.hpp"

namespace cochat::test::health_test {

using namespace std::chrono_literals;
using Standing = policy::Health::Standing;

const Error unreachable(ErrorKind::connection, "x");
const Error unavailable = with_status(ErrorKind::server, 503);
const Error doubtful = with_status(ErrorKind::server, 500);

/// Its circuit opens after three failures, for ten seconds.
class Health : public testing::Test {
 protected:
  void fail(const Error& error, int calls = 1) {
    while (calls-- > 0) {
      policy::Health::Ticket ticket = health.admit(caller, now);
      health.note_failure(ticket, error, now);
      health.leave(ticket);
    }
  }
  void succeed() {
    policy::Health::Ticket ticket = health.admit(caller, now);
    health.note_success(ticket);
  }
  Standing standing() const { return health.standing(caller, now); }

  policy::Health health{3, 10s};
  policy::Health::Caller caller;
  Clock::time_point now{1h};
};

TEST_F(Health, OnlyAWholeAnswerEndsARunOfFailures) {
  fail(unreachable, 2);
  succeed();
  fail(unreachable, 2);
  policy::Health::Ticket ticket = health.admit(caller, now);
  health.note_output(ticket);
  fail(Error(ErrorKind::context_length, "x"), 5);
  fail(as_local(unreachable), 5);
  EXPECT_EQ(standing(), Standing::good);
  health.note_failure(ticket, unreachable, now);
  EXPECT_EQ(standing(), Standing::out);
  EXPECT_FALSE(health.is_ready(now));
  EXPECT_EQ(health.open_circuit(now + 4s).value().details().retry_after, 6s);
}

TEST_F(Health, ACallOrALostConnectionCountsOnce) {
  policy::Health::Ticket ticket = health.admit(caller, now);
  for (int i = 0; i < 5; ++i) health.note_failure(ticket, unreachable, now);
  fail(as_one_incident(unreachable), 20);
  EXPECT_EQ(standing(), Standing::good);
  fail(as_one_incident(unreachable));
  EXPECT_EQ(standing(), Standing::out);
}

TEST_F(Health, UncertainFailuresOpenTheCircuitButTakeNothingOutOfService) {
  fail(with_detail(doubtful, &ErrorDetails::retry_after, 1h), 20);
  fail(unavailable, 2);
  EXPECT_EQ(standing(), Standing::suspect);
  EXPECT_TRUE(health.is_ready(now));
  fail(unavailable);
  EXPECT_EQ(standing(), Standing::out);
  now += 10s;
  fail(doubtful);  // A bad request as the trial must not keep it out.
  EXPECT_EQ(standing(), Standing::suspect);
  succeed();
  EXPECT_EQ(health.state(), CircuitState::closed);
}

TEST_F(Health, OneCallAtATimeTriesAndEarlierCallsAreIgnored) {
  policy::Health::Ticket early = health.admit(caller, now);
  fail(unreachable, 3);
  now += 10s;
  policy::Health::Ticket slow = health.admit(caller, now);
  health.note_success(early);
  EXPECT_EQ(standing(), Standing::out);
  now += 1s;
  EXPECT_EQ(standing(), Standing::suspect);  // One caller's slow request locks nobody out.
  EXPECT_TRUE(health.is_ready(now));
  now += 29s;
  EXPECT_EQ(standing(), Standing::good);
  policy::Health::Ticket trial = health.admit(caller, now);
  health.leave(slow);
  EXPECT_EQ(standing(), Standing::out);
  health.note_failure(trial, unreachable, now);
  health.leave(trial);
  EXPECT_EQ(health.open_circuit(now).value().details().retry_after, 10s);
}

TEST_F(Health, AModelThatACallerChoseTakesOnlyItselfOut) {
  caller.model = 2;
  succeed();
  caller.model = 1;
  fail(with_detail(Error(ErrorKind::rate_limit, "x"), &ErrorDetails::retry_after, 5s));
  EXPECT_EQ(standing(), Standing::out);
  EXPECT_EQ(health.standing({2}, now), Standing::good);
  EXPECT_TRUE(health.is_ready(now));
  now += 5s;
  fail(unavailable, 3);
  EXPECT_EQ(standing(), Standing::out);
  EXPECT_EQ(health.standing({2}, now), Standing::suspect);
  fail(unreachable);
  EXPECT_EQ(health.standing({2}, now), Standing::out);
}

TEST_F(Health, ABadKeyCoolsDownEveryModelButNoOtherAccount) {
  caller = {1, true};
  fail(Error(ErrorKind::authentication, "x"));
  EXPECT_TRUE(health.is_ready(now));
  caller = {1, false};
  fail(Error(ErrorKind::authentication, "x"));
  EXPECT_EQ(health.cooldown({2}, now).value().details().retry_after, 10s);
  EXPECT_EQ(health.standing({1, true}, now), Standing::good);
  EXPECT_FALSE(health.is_ready(now));
}

}  // namespace cochat::test::health_test
