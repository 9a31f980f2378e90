#include <gmock/gmock.h>

#include <csignal>
#include <future>
#include <string>

#include "raw_caller.hpp"
#include "support/listening.hpp"
#include "support/patterns.hpp"
#include "support/script_server.hpp"

namespace cochat::test::relay_command_tests {

using testing::HasSubstr;
using testing::Not;

Listening relay_to(const ScriptServer& upstream, std::vector<std::string> flags = {},
                   const Environment& environment = {}) {
  flags.insert(flags.begin(), {"relay", "--base-url", upstream.url(), "--max-retries", "0"});
  return Listening::cochat(flags, environment);
}

Finished terminate(Process& process) {
  process.signal(SIGTERM);
  return process.finish();
}

TEST(MockCommand, AnswersAskOnEveryThreadAndEndsOnSigterm) {
  Listening mock = Listening::cochat({"mock", "--token-delay", "0.001", "--threads", "2"});
  for (int i = 0; i < 2; ++i) {
    const Finished asked = run_cochat({"ask", "--base-url", mock.url(), "-m", "m", "Hello there"});
    EXPECT_THAT(asked.out, HasSubstr("Hello there"));
  }
  const Finished ended = terminate(mock);
  EXPECT_EQ(ended.status, 0);
  EXPECT_THAT(ended.out, MatchesPattern("listening on http://127.0.0.1:[0-9]+/v1\n"));
}

TEST(RelayCommand, WrongUsageSaysWhatToFix) {
  const auto expect = [](std::vector<std::string> flags, const std::string& advice) {
    flags.insert(flags.begin(), {"relay", "--dry-run"});
    const Finished finished = run_cochat(flags);
    EXPECT_EQ(finished.status, 2) << advice;
    EXPECT_THAT(finished.err, HasSubstr(advice));
  };
  expect({"--listen", "0.0.0.0:0"}, "COCHAT_RELAY_KEY");
  expect({"--listen", "127.0.0.1:70000"}, "HOST:PORT");
  expect({"--listen", "::1"}, "HOST:PORT");
  expect({"--map-model", "fast"}, "ASKED=SENT");
  expect({"--max-body", "lots"}, "--max-body");
  expect({"--listen", "0", "--keep-alive", "0"}, "keep-alive");
}

TEST(RelayCommand, SendsItsOwnKeyAndNothingOfTheCallersHead) {
  const ScriptServer upstream(answer_with("Hi"));
  const Listening relay =
      relay_to(upstream, {"--map-model", "m=large"},
               {{"OPENAI_API_KEY", "upstream-key"}, {"COCHAT_RELAY_KEY", "own"}});
  const std::string head = "Authorization: Bearer own\r\nCookie: a=b\r\nApi-Key: theirs\r\n";
  RawCaller caller(relay.port());
  EXPECT_EQ(caller.ask(post(chat(R"(,"top_k":5)"), head)).json("/model"), "m");
  EXPECT_EQ(caller.ask(post(chat())).status(), 401);

  ASSERT_EQ(upstream.requests().size(), 1U);
  const SeenRequest seen = upstream.requests()[0];
  EXPECT_EQ(seen.headers.at("authorization"), "Bearer upstream-key");
  EXPECT_FALSE(seen.headers.contains("cookie") || seen.headers.contains("api-key"));
  EXPECT_EQ(parse_json(seen.body).at("model"), "large");
  EXPECT_EQ(parse_json(seen.body).at("top_k"), 5);
}

TEST(RelayCommand, LogsTimingTokensAndCostButNoPromptOrSecret) {
  const ScriptServer upstream([](Exchange& exchange) {
    if (exchange.number == 2) {
      return exchange.respond(400, R"({"error":{"message":"bad: my prompt, upstream-key"}})");
    }
    exchange.respond(200, R"({"choices":[{"index":0,"message":{"content":"a"}},)"
                          R"({"index":1,"message":{"content":"b"}}],)"
                          R"("usage":{"prompt_tokens":4,"completion_tokens":2}})");
  });
  const TempDir folder;
  const std::string prices = folder.write(
      "prices.json", R"({"m":{"mode":"chat","input_cost_per_token":1,"output_cost_per_token":2}})");
  Listening relay = relay_to(upstream, {"--prices", prices}, {{"OPENAI_API_KEY", "upstream-key"}});
  EXPECT_EQ(RawCaller(relay.port()).ask(stream_request).frames().text(), "ab");
  EXPECT_THAT(RawCaller(relay.port()).ask(stream_request).body, Not(HasSubstr("upstream-key")));

  const std::string log = terminate(relay).err;
  EXPECT_THAT(log, Not(testing::AnyOf(HasSubstr("my prompt"), HasSubstr("upstream-key"))));
  const boost::json::value first = parse_json(log.substr(0, log.find('\n')));
  EXPECT_EQ(first.at("outcome"), "finished");
  EXPECT_EQ(first.at("output_tokens"), 2);
  EXPECT_DOUBLE_EQ(first.at("cost_usd").as_double(), 8);
  EXPECT_LE(first.at("ttft_ms").as_double(), first.at("duration_ms").as_double());
  EXPECT_EQ(parse_json(log.substr(log.find('\n'))).at("error"), "invalid_request");
}

TEST(RelayCommand, LogsWhatWasLeftOutAndEstimatesABrokenAnswerOfAnAlias) {
  const ScriptServer upstream([](Exchange& exchange) {
    exchange.respond(
        200, event(R"({"model":"gpt-4o-2024-08-06","choices":[{"delta":{"content":"abcdef"}}]})"));
  });
  Listening relay = relay_to(upstream);
  RawCaller(relay.port())
      .ask(post_to("/v1/responses", R"({"model":"alias","input":"Hi","truncation":"auto"})"));
  const boost::json::value line = parse_json(terminate(relay).err);
  EXPECT_EQ(line.at("dropped"), boost::json::array(1, "truncation"));
  EXPECT_EQ(line.at("estimated"), true);
  EXPECT_DOUBLE_EQ(line.at("cost_usd").as_double(), 5 * 2.5e-6 + 2 * 10e-6);
}

TEST(RelayCommand, ALogThatNobodyReadsHoldsNothingUp) {
  const Listening mock = Listening::cochat({"mock"});
  RawCaller caller(mock.port());
  for (int i = 0; i < 1000; ++i) ASSERT_EQ(caller.ask(get("/v1/models")).status(), 200);
}

TEST(RelayCommand, AHangUpClosesASilentUpstream) {
  const ScriptServer upstream([](Exchange& exchange) { exchange.wait_for_close(); });
  Listening relay = relay_to(upstream);
  RawCaller caller(relay.port(), stream_request);
  upstream.wait_for_requests(1);
  caller.close();
  upstream.wait_for_closed(1);
  EXPECT_THAT(terminate(relay).err, HasSubstr(R"("outcome":"cancelled")"));
}

TEST(RelayCommand, EachLateFailureOfTheProviderIsOneFrameWithItsCode) {
  const std::vector<std::pair<std::string, std::string>> failures{
      {"", "truncated"},
      {event("{oops") + done_event, "malformed"},
      {event(std::string(200, '[')), "limit"},
      {event(R"({"error":{"message":"no","code":"cyber_policy"}})") + done_event, "cyber_policy"},
      {event(R"({"error":"upstream-key broke"})"), "server_error"}};
  const ScriptServer upstream([&](Exchange& exchange) {
    exchange.respond(200, text_event("one") + failures.at(exchange.number - 1).first);
  });
  const Listening relay = relay_to(upstream, {}, {{"OPENAI_API_KEY", "upstream-key"}});
  RawCaller caller(relay.port());
  for (const auto& [rest, code] : failures) {
    const RawResponse response = caller.ask(stream_request);
    EXPECT_EQ(response.frames().text(), "one");
    EXPECT_THAT(response.frames().all("/error/code"), testing::ElementsAre(code));
    EXPECT_THAT(response.body, Not(testing::AnyOf(HasSubstr("[DONE]"), HasSubstr("upstream-key"))));
  }
}

TEST(RelayCommand, AnEventThatIsStillArrivingCountsAgainstTheBudget) {
  const ScriptServer upstream([](Exchange& exchange) {
    exchange.begin();
    exchange.chunk(text_event("one"));
    if (exchange.number == 1) {
      exchange.chunk("data: " + std::string(600 << 10, 'x'));
      return exchange.wait_for_close();
    }
    for (int i = 0; i < 10; ++i) exchange.chunk(text_event(std::string(100 << 10, 'x')));
    exchange.chunk(done_event);
    exchange.end();
  });
  const Listening relay = relay_to(upstream, {"--max-memory", "1MiB"});
  RawCaller caller(relay.port());
  EXPECT_THAT(caller.ask(stream_request).frames().all("/error/message"),
              testing::ElementsAre(HasSubstr("memory budget")));
  upstream.wait_for_closed(1);
  EXPECT_TRUE(caller.ask(stream_request).frames().is_done);
}

TEST(RelayCommand, AnUpstreamThatIsDownIsABadGateway) {
  const Listening relay =
      Listening::cochat({"relay", "--base-url", "http://127.0.0.1:1/v1", "--max-retries", "0"});
  for (const std::string& request : {stream_request, get("/v1/models")}) {
    const RawResponse response = RawCaller(relay.port()).ask(request);
    EXPECT_EQ(response.status(), 502);
    EXPECT_EQ(response.json("/error/code"), "connection");
  }
}

TEST(RelayCommand, SigtermLetsAnswersFinishForTheGraceOnly) {
  std::promise<void> go_on;
  const ScriptServer upstream([&](Exchange& exchange) {
    exchange.begin();
    exchange.chunk(text_event("one"));
    if (exchange.number == 2) return exchange.wait_for_close();
    go_on.get_future().wait();
    exchange.chunk(text_event(" two", "stop"));
    exchange.end();
  });
  for (const bool has_time : {true, false}) {
    Listening relay = relay_to(upstream, {"--grace", has_time ? "200" : "0.01"});
    RawCaller idle(relay.port());
    RawCaller caller(relay.port(), stream_request);
    caller.wait_for("one");
    relay.signal(SIGTERM);
    idle.take_until_closed();
    if (has_time) go_on.set_value();
    const Frames frames = caller.take_response().frames();
    EXPECT_EQ(frames.text(), has_time ? "one two" : "one");
    EXPECT_EQ(frames.is_done, has_time);
    EXPECT_EQ(relay.finish().status, 0);
  }
}

}  // namespace cochat::test::relay_command_tests
