#include <sstream>

#include "base/time.hpp"
#include "events.hpp"
#include "wire/errors/errors.hpp"
#include "wire/reply/response_info.hpp"

namespace cochat::test::errors {

using namespace std::chrono_literals;
using enum ErrorKind;
using wire::decode_http_error;
using wire::decode_stream_error;

TEST(ErrorKinds, FollowTheStatusAndWhatTheServerSays) {
  struct Case {
    int status;
    const char* error;
    ErrorKind kind;
    bool is_retryable;
  };
  for (const Case& each : std::initializer_list<Case>{
           {400, "{}", invalid_request, false},
           {401, "{}", authentication, false},
           {402, "{}", quota, false},
           {403, "{}", permission, false},
           {404, "{}", not_found, false},
           {408, "{}", invalid_request, true},
           {409, "{}", invalid_request, true},
           {429, R"({"message":"context length per minute"})", rate_limit, true},
           {429, R"({"code":"insufficient_quota"})", quota, false},
           {503, "{}", server, true},
           {500, R"({"message":"The maximum context length is 8"})", context_length, false},
           {500, R"({"message":"Cannot allocate this context size"})", server, true},
           {500, R"({"code":"DataInspectionFailed"})", content_filter, false},
           {503, R"({"message":"The content filter is unavailable"})", server, true},
           {400, R"({"message":"Names are case-sensitive"})", invalid_request, false},
           {404, R"({"message":"API key not found"})", authentication, false},
           {401, R"({"message":"Insufficient balance"})", quota, false},
           {429, R"({"message":"You exceeded your current quota"})", rate_limit, true},
           {429, R"({"code":"insufficient_quota","message":"Tokens per minute"})", rate_limit,
            true},
           {400, R"({"code":"context_length_exceeded"})", context_length, false},
           {400, R"({"message":"The prompt is too long"})", context_length, false},
           {400, R"({"code":"cyber_policy"})", content_filter, false},
           {403, R"({"type":"content_policy_violation"})", content_filter, false},
           {429, R"({"details":{"error_code":"contract_spend_limit_reached"}})", quota, false},
           {429, R"({"details":{"error_code":"ramp_limit_exceeded"}})", rate_limit, true},
           {400, R"({"message":"You have reached your specified API usage limits"})", quota, false},
           {429, R"({"code":"organization_usage_limit_exceeded"})", quota, false},
           {429, R"({"code":"credit_balance_exhausted"})", quota, false},
           {500, R"({"message":"audio input is not supported - hint"})", invalid_request, false},
           {500, R"({"message":"input is too large to process"})", invalid_request, false},
           {400, R"({"message":"The model `x` does not exist"})", not_found, false},
           {400, R"({"message":"Unknown model: x"})", not_found, false},
           {400, R"({"message":"Unknown model parameter: x"})", invalid_request, false},
           {400, R"({"message":"For this model, tool x was not found"})", invalid_request, false},
       }) {
    const Error error =
        decode_http_error(each.status, std::string("{\"error\":") + each.error + '}');
    EXPECT_EQ(error.kind(), each.kind) << each.status << each.error;
    EXPECT_EQ(error.retryable(), each.is_retryable) << each.status << each.error;
    EXPECT_EQ(error.status(), each.status);
    EXPECT_EQ(error.code(), each.kind);
  }
}

TEST(ErrorKinds, InAStreamANumberIsAStatusAndOtherwiseTheTypeDecides) {
  const auto kind = [](const std::string& members) {
    return decode_stream_error(R"({"error":{"message":"x",)" + members + "}}").kind();
  };
  EXPECT_EQ(kind(R"("code":429)"), rate_limit);
  EXPECT_EQ(kind(R"("status":401,"type":"invalid_request_error")"), authentication);
  EXPECT_EQ(kind(R"("status_code":400)"), invalid_request);
  EXPECT_EQ(kind(R"("code":1000,"type":"rate_limit_error")"), rate_limit);
  EXPECT_EQ(kind(R"("type":"odd")"), server);
  EXPECT_EQ(kind(R"("code":"image_too_large")"), invalid_request);
}

TEST(ErrorShapes, EachGivesItsMessage) {
  for (
      const char* body : {
          R"({"error":{"message":"no good"}})",
          R"({"error":"no good"})",
          R"("no good")",
          R"([{"error":{"message":"no good"}}])",
          R"({"object":"error","message":"no good"})",
          R"({"detail":"no good"})",
          R"({"detail":[{"loc":["body",0],"msg":"no good"}]})",
          R"({"error":{"message":"failed","metadata":{"raw":"{\"error\":{\"message\":\"no good\"}}"}}})",
          "data: {\"error\":\"no good\"}\n\n",
          "no\r\ngood\n",
          "<html><head><TITLE>no good</TITLE></head>",
      }) {
    EXPECT_THAT(decode_http_error(500, body).what(), testing::EndsWith("no good")) << body;
  }
  const ErrorDetails details =
      decode_http_error(400, R"({"error":{"type":"t","code":7,"param":"p"}})").details();
  EXPECT_EQ(details.provider_type + details.provider_code + details.param, "t7p");
}

Error with_headers(Headers headers, ErrorKind kind = server) {
  const auto now = std::chrono::sys_days(std::chrono::year(2026) / 10 / 21) + 7h;
  return wire::with_response(Error(kind, "x"), wire::describe_response(500, std::move(headers)),
                             now);
}

TEST(Retry, TheServersDelayComesInEveryForm) {
  const auto delay = [](Headers headers) {
    return with_headers(std::move(headers)).details().retry_after;
  };
  EXPECT_EQ(delay({{"Retry-After", "9"}, {"retry-after-ms", "250"}}), 250ms);
  EXPECT_EQ(delay({{"Retry-After", "1.5"}}), 1500ms);
  EXPECT_EQ(delay({{"Retry-After", "Wed, 21 Oct 2026 07:00:30 GMT"}}), 30s);
  EXPECT_EQ(delay({{"Retry-After", "Wed, 21 Oct 2015 07:00:30 GMT"}}), 0s);
  for (const char* junk : {"soon", "-1", "nan", ""})
    EXPECT_EQ(delay({{"Retry-After", junk}}), std::nullopt);
}

TEST(Retry, GeminisDelayInTheBodyCountsUnlessAHeaderGivesOne) {
  const Error error =
      decode_http_error(429, R"([{"error":{"details":[{},{"retryDelay":"2.5s"}]}}])");
  const auto delay = [&](Headers headers) {
    return wire::with_response(error, wire::describe_response(429, std::move(headers)), {})
        .details()
        .retry_after;
  };
  EXPECT_EQ(delay({}), 2500ms);
  EXPECT_EQ(delay({{"Retry-After", "1"}}), 1s);
}

TEST(ErrorShapes, ARelayedOneSaysItsStatusOnce) {
  EXPECT_STREQ(decode_http_error(400, R"({"error":{"message":"HTTP 400: no"}})").what(),
               "HTTP 400: no");
}

TEST(Retry, TheServerHasTheLastWord) {
  EXPECT_FALSE(with_headers({{"x-should-retry", "false"}}).retryable());
  EXPECT_TRUE(with_headers({{"x-should-retry", "true"}}, invalid_request).retryable());
}

TEST(ResponseInfo, ReadsTheRequestIdAndRateLimits) {
  const ResponseInfo info = wire::describe_response(200, {{"X-Request-Id", "r1"},
                                                          {"x-ratelimit-limit-tokens", "900"},
                                                          {"x-ratelimit-remaining-requests", "0"},
                                                          {"x-ratelimit-reset-tokens", "6m0.5s"},
                                                          {"x-ratelimit-reset-requests", "20ms"}});
  EXPECT_EQ(info.request_id, "r1");
  EXPECT_EQ(info.tokens.limit, 900);
  EXPECT_EQ(info.tokens.remaining, std::nullopt);
  EXPECT_EQ(info.tokens.reset, 360500ms);
  EXPECT_EQ(info.requests.remaining, 0);
  EXPECT_EQ(info.requests.reset, 20ms);
}

TEST(Dates, HaveTheirOffsetsApplied) {
  const std::chrono::sys_seconds instant(1770163200s);
  for (const char* text :
       {"2026-02-04T00:00:00", "2026-02-04T00:00:00.5Z", "2026-02-04T02:00:00+02:00",
        "2026-02-03T18:30:00.25-05:30", "Wed, 04 Feb 2026 00:00:00 GMT",
        "Wed, 04 Feb 2026 01:30:00 +0130", "Wed Feb 04 00:00:00 2026"}) {
    EXPECT_EQ(parse_date(text), instant) << text;
  }
}

}  // namespace cochat::test::errors
