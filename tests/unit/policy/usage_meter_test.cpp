#include "policy/usage_meter.hpp"

#include <gtest/gtest.h>

#include "support/echo.hpp"
#include "values/token_estimate.hpp"

namespace cochat::test::metering {

/// 100 tokens of input, of which 4 are for the message itself, and a limit of 1,000.
policy::UsageMeter new_meter() {
  ChatRequest request({Message::user(std::string(288, 'x'))});
  request.max_tokens = 1000;
  return {values::estimate_tokens(request), request};
}

TEST(UsageMeter, ACallThatDidNotRunTakesNoTokens) {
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
    policy::UsageMeter meter = new_meter();
    meter.fail(error);
    EXPECT_EQ(meter.was_sent(), was_sent) << error;
    EXPECT_EQ(meter.tokens(), tokens) << error;
  }
}

TEST(UsageMeter, OneThatEndsEarlyTakesItsInputAndWhatArrived) {
  policy::UsageMeter meter = new_meter();
  EXPECT_EQ(meter.estimate(), 1100);
  meter.see(ChatChunk(std::string(30, 'x')));
  EXPECT_EQ(meter.tokens(), 110);
  meter.see(ChatChunk().set_usage(Usage(200, 1)));
  meter.fail(with_status(ErrorKind::server, 500));
  EXPECT_EQ(meter.tokens(), 210);
}

TEST(UsageMeter, OneThatFinishesTakesItsUsageOrElseAtLeastTheEstimate) {
  policy::UsageMeter meter = new_meter();
  meter.finish();
  EXPECT_EQ(meter.tokens(), 1100);
  meter.see(ChatChunk(std::string(6000, 'x')));
  EXPECT_EQ(meter.tokens(), 2100);
  meter.see(ChatChunk().set_usage(Usage(7, 3)));
  EXPECT_EQ(meter.tokens(), 10);
}

}  // namespace cochat::test::metering
