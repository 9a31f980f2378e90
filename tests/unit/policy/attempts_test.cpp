#include "policy/attempts.hpp"

#include <gtest/gtest.h>

#include <cochat/options.hpp>

#include "support/echo.hpp"

namespace cochat::test::attempting {

using namespace std::chrono_literals;
using policy::Attempts;

const Error failing(ErrorKind::server, "x");

Error asking_for(std::chrono::milliseconds delay) {
  ErrorDetails details;
  details.retry_after = delay;
  return {ErrorKind::rate_limit, "x", details};
}

TEST(Attempts, BackOffWithJitterUpToEightSecondsAndThenEnd) {
  Attempts attempts(6);
  EXPECT_EQ(attempts.plan_retry(failing, Timeouts::never, 0).value().delay, 500ms);
  EXPECT_EQ(attempts.plan_retry(failing, Timeouts::never, 1).value().delay, 750ms);
  for (const auto delay : {2s, 4s, 8s}) {
    EXPECT_EQ(attempts.plan_retry(failing, Timeouts::never, 0).value().delay, delay);
  }
  const RetryInfo last = attempts.plan_retry(failing, Timeouts::never, 0).value();
  EXPECT_EQ(last.delay, 8s);
  EXPECT_EQ(last.number, 6);
  EXPECT_FALSE(attempts.plan_retry(failing, Timeouts::never, 0));
}

TEST(Attempts, TheServersDelayCountsIfThereIsTimeForIt) {
  Attempts attempts(1);
  EXPECT_FALSE(attempts.plan_retry(asking_for(121s), Timeouts::never, 0));
  EXPECT_FALSE(attempts.plan_retry(asking_for(3s), 3s, 0));
  EXPECT_EQ(attempts.plan_retry(asking_for(3s), 4s, 1).value().delay, 3s);
}

TEST(Attempts, AnyPartOfAnAnswerCommitsButARoleDoesNot) {
  const auto is_retried_after = [](const ChoiceDelta& delta) {
    Attempts attempts(1);
    attempts.hand_over(ChatChunk(delta));
    attempts.hand_over(ChatChunk());
    return attempts.plan_retry(failing, Timeouts::never, 0).has_value();
  };
  EXPECT_TRUE(is_retried_after(ChoiceDelta().set_role(Role::assistant)));
  EXPECT_FALSE(is_retried_after(ChoiceDelta().set_reasoning("a")));
  EXPECT_FALSE(is_retried_after(ChoiceDelta().set_finish_reason(FinishReason::stop)));
  EXPECT_FALSE(is_retried_after(ChoiceDelta().set_message_extra({{"audio", {{"data", "AA"}}}})));
}

TEST(Fault, FollowsTheKindAndStatusUnlessItIsSet) {
  using enum ErrorKind;
  for (const auto& [fault, kinds] : std::initializer_list<std::pair<Fault, std::vector<ErrorKind>>>{
           {Fault::process, {cancelled}},
           {Fault::request,
            {permission, not_found, context_length, content_filter, invalid_request, limit}},
           {Fault::account, {authentication, quota, rate_limit}},
           {Fault::upstream, {connection, tls}},
           {Fault::uncertain, {server, timeout, truncated, malformed}}}) {
    for (const ErrorKind kind : kinds) {
      EXPECT_EQ(Error(kind, "x").fault(), fault) << kind;
      const bool may_pass =
          kind == rate_limit || kind == connection || kind == server || kind == timeout;
      EXPECT_EQ(Attempts(1).would_retry(Error(kind, "x")), may_pass) << kind;
    }
  }
  for (const int status : {500, 501, 502, 503, 504, 505, 529}) {
    const bool is_gateways = status >= 502 && status <= 504;
    EXPECT_EQ(to_string(with_status(server, status).fault()),
              is_gateways ? "upstream" : "uncertain");
  }
  ErrorDetails details;
  details.fault = Fault::request;
  EXPECT_EQ(Error(server, "x", details).fault(), Fault::request);
  EXPECT_EQ(Error::from(std::make_exception_ptr(std::bad_alloc())).fault(), Fault::process);
}

}  // namespace cochat::test::attempting
