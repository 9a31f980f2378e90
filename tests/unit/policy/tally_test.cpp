#include "policy/tally.hpp"

#include <gtest/gtest.h>

#include "support/echo.hpp"

namespace cochat::test::tallying {

/// 100 tokens of input, and a limit of 1,000.
policy::Tally new_tally() {
  ChatRequest request({Message::user(std::string(400, 'x'))});
  request.max_tokens = 1000;
  return {policy::estimate_tokens(request), request};
}

TEST(Tally, ACallThatDidNotRunTakesNoTokens) {
  ErrorDetails hung_up;
  hung_up.was_sent = true;
  ErrorDetails unsent;
  unsent.was_sent = false;
  for (const auto& [error, was_sent, tokens] :
       {std::tuple{Error(ErrorKind::connection, "refused"), false, 0},
        {Error(ErrorKind::invalid_request, "a bad header"), false, 0},
        {Error(ErrorKind::timeout, "no connection", unsent), false, 0},
        {Error::from(std::make_exception_ptr(std::bad_alloc())), false, 0},
        {with_status(ErrorKind::rate_limit, 429), true, 0},
        {with_status(ErrorKind::server, 503), true, 0},
        {Error(ErrorKind::connection, "hung up", hung_up), true, 100},
        {Error(ErrorKind::timeout, "no output"), true, 100}}) {
    policy::Tally tally = new_tally();
    tally.fail(error);
    EXPECT_EQ(tally.was_sent(), was_sent) << error;
    EXPECT_EQ(tally.tokens(), tokens) << error;
  }
}

TEST(Tally, OneThatEndsEarlyTakesItsInputAndWhatArrived) {
  policy::Tally tally = new_tally();
  EXPECT_EQ(tally.estimate(), 1100);
  tally.see(ChatChunk(std::string(40, 'x')));
  EXPECT_EQ(tally.tokens(), 110);
  tally.see(ChatChunk().set_usage(Usage(200, 1)));
  tally.fail(with_status(ErrorKind::server, 500));
  EXPECT_EQ(tally.tokens(), 210);
}

TEST(Tally, OneThatFinishesTakesItsUsageOrElseAtLeastTheEstimate) {
  policy::Tally tally = new_tally();
  tally.finish();
  EXPECT_EQ(tally.tokens(), 1100);
  tally.see(ChatChunk(std::string(8000, 'x')));
  EXPECT_EQ(tally.tokens(), 2100);
  tally.see(ChatChunk().set_usage(Usage(7, 3)));
  EXPECT_EQ(tally.tokens(), 10);
}

}  // namespace cochat::test::tallying
