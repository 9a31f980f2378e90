#include "dialects.hpp"

#include <atomic>
#include <list>
#include <tuple>

#include "served.hpp"
#include "support/patterns.hpp"
#include "support/script_server.hpp"
#include "support/system.hpp"

namespace cochat::test::served_dialect_tests {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// What must hold for a caller of any dialect.
class AnyCaller : public Served, public testing::WithParamInterface<WireDialect> {
 protected:
  const WireDialect& dialect = GetParam();
};
INSTANTIATE_TEST_SUITE_P(, AnyCaller, testing::ValuesIn(wire_dialects),
                         testing::PrintToStringParamName());

auto is_failed_stream(const WireDialect& dialect, const std::string& cause) {
  return AllOf(HasSubstr(dialect.failure), HasSubstr(cause), Not(HasSubstr(dialect.end)));
}

TEST_P(AnyCaller, GetsEachFrameBeforeTheNextExistsOrElseOneBody) {
  config.model_map = {{"m", "large"}};
  start({DryRunReply("first").hold(gate).text(" second"), DryRunReply("one two")});
  RawCaller caller = call(post_to(dialect.path + "?beta=true", dialect.body(R"(,"stream":true)")));
  caller.wait_for("first");
  gate.release();
  EXPECT_THAT(caller.take_response().body, AllOf(HasSubstr(" second"), HasSubstr(dialect.end)));
  const ServedCall served = next_call();
  EXPECT_EQ(served.route, dialect.path);
  EXPECT_EQ(served.path, dialect.path);
  EXPECT_EQ(served.sent_model, "large");
  EXPECT_EQ(served.end.upstream, "dry-run");
  EXPECT_EQ(served.chunks, 2U);
  EXPECT_EQ(served.end.outcome, Outcome::finished);

  const RawResponse whole = caller.ask(dialect.whole());
  EXPECT_EQ(whole.json(dialect.text_pointer), "one two");
  EXPECT_EQ(whole.json("/model"), "m");
}

TEST_P(AnyCaller, IsRefusedInItsOwnDialect) {
  config.limits.body_bytes = 1000;
  start({DryRunReply().fail(Error(ErrorKind::rate_limit, "slow down"))});
  const Api api = dialect.api;
  expect_refusal(ask(dialect.stream()), api, 429, "slow down");
  expect_refusal(ask(post_to(dialect.path, "{oops")), api, 400, "not JSON");
  expect_refusal(ask(dialect.whole("Host: a.test\r\n")), api, 403, "Host");
  expect_refusal(ask(get(dialect.path + "/")), api, 404, "POST " + dialect.path);
  expect_refusal(ask(get(dialect.path)), api, 405, "POST");
  expect_refusal(ask(post_to(dialect.path, std::string(1001, ' '))), api, 413, "1000 bytes");
  expect_refusal(ask(dialect.whole("Content-Encoding: gzip\r\n")), api, 415, "compressed");
}

TEST_P(AnyCaller, NeedsTheKeyInEitherHeader) {
  config.key = "secret";
  start();
  expect_refusal(ask(dialect.whole()), dialect.api, 401, "x-api-key");
  expect_refusal(ask(dialect.whole("x-api-key: secre\r\n")), dialect.api, 401, "not this server's");
  EXPECT_EQ(backend->call_count(), 0U);
  EXPECT_EQ(ask(dialect.whole("X-Api-Key: secret\r\n")).status(), 200);
  EXPECT_EQ(ask(dialect.whole("Authorization: Bearer secret\r\n")).status(), 200);
}

TEST_P(AnyCaller, CancelsASilentBackendByHangingUp) {
  config.times.keep_alive = config.times.hold_head = Timeouts::never;
  start(std::vector(4, DryRunReply("one").hold(gate)));
  for (const std::string& request : {dialect.stream(), dialect.whole()}) {
    for (const char* unread : {"", "GET /health"}) {
      if (is_under_wine() && *unread != 0) continue;  // It reports no end behind unread bytes.
      const std::size_t before = backend->call_count();
      RawCaller caller = call(request);
      while (backend->call_count() == before) std::this_thread::yield();
      caller.send(unread);
      caller.close();
      EXPECT_EQ(next_call().end.outcome, Outcome::cancelled);
      EXPECT_EQ(backend->cancelled_count(), before + 1);
    }
  }
}

/// Gives chunks of 1 KiB for as long as it is pulled.
class Flood : public Backend {
 public:
  async_generator<ChatChunk> stream(ChatRequest, CallOptions) override {
    for (;; ++pulled) co_yield ChatChunk(std::string(1024, 'x'));
  }

  std::atomic<int> pulled = 0;
};

TEST_P(AnyCaller, StopsThePullingByStallingAndIsDropped) {
  config.times.stall = 200ms;
  const auto flood = std::make_shared<Flood>();
  start(Client(flood));
  RawCaller caller = call(dialect.stream());
  const ServedCall served = next_call();
  EXPECT_EQ(served.end.outcome, Outcome::cancelled);
  EXPECT_NE(served.end.id, 0U);  // The backend's call has ended before the report.
  EXPECT_LT(flood->pulled, 2000);
  EXPECT_THROW(caller.take_response(), boost::system::system_error);
}

TEST_P(AnyCaller, FailsAloneIfItWouldPassTheBudget) {
  config.limits.memory_bytes = 1 << 20;
  const DryRunReply large = DryRunReply("a").chunk(ChatChunk(std::string(600 << 10, 'y')));
  start({DryRunReply("first").hold(gate).text(" second"), large, large});
  RawCaller bystander = call(dialect.stream());
  bystander.wait_for("first");

  const std::string frames = ask(dialect.stream()).body;
  ASSERT_LT(frames.size(), 10'000U);
  EXPECT_THAT(frames, is_failed_stream(dialect, "memory budget"));
  expect_refusal(ask(dialect.whole()), dialect.api, 503, "memory budget");
  expect_refusal(ask(post_to(dialect.path, dialect.body("", std::string(2 << 20, 'z')))),
                 dialect.api, 503, "memory budget");

  gate.release();
  EXPECT_THAT(bystander.take_response().body, HasSubstr(dialect.end));
  for (int i = 0; i < 20; ++i) ASSERT_EQ(ask(dialect.whole()).status(), 200);
}

TEST_P(AnyCaller, CannotGatherAnEndlessAnswer) {
  config.limits.memory_bytes = 1 << 20;
  const auto flood = std::make_shared<Flood>();
  start(Client(flood));
  expect_refusal(ask(dialect.whole()), dialect.api, 503, "memory budget");
  EXPECT_LT(flood->pulled, 1024);
  if (dialect.api != Api::responses) return;  // Only its stream ends with all of the text again.
  const std::string frames = ask(dialect.stream()).body;
  EXPECT_TRUE(testing::Value(frames, is_failed_stream(dialect, "memory budget")));
}

TEST_P(AnyCaller, GetsAFailureIfItsAnswerOutlastsTheGrace) {
  start({DryRunReply("first").hold(gate)});
  RawCaller caller = call(dialect.stream());
  caller.wait_for("first");
  stop(0ms);
  EXPECT_THAT(caller.take_response().body, is_failed_stream(dialect, "the server stopped"));
}

/// What must hold between a caller and an upstream of any dialects.
class AnyPair : public Served,
                public testing::WithParamInterface<std::tuple<WireDialect, WireDialect>> {
 protected:
  void relay_to(const ScriptServer& upstream) {
    ClientConfig settings = upstream.config();
    settings.api = theirs.api;
    settings.api_key = "sk-upstream-0123456789";
    start(Client(io.get_executor(), settings));
  }

  const WireDialect& ours = std::get<0>(GetParam());
  const WireDialect& theirs = std::get<1>(GetParam());
  const ScriptServer::Script begin_and_wait = [this](Exchange& exchange) {
    exchange.begin();
    exchange.chunk(theirs.first_events);
    exchange.wait_for_close();
  };
};
INSTANTIATE_TEST_SUITE_P(
    , AnyPair, testing::Combine(testing::ValuesIn(wire_dialects), testing::ValuesIn(wire_dialects)),
    [](const auto& pair) {
      return std::get<0>(pair.param).name + "_to_" + std::get<1>(pair.param).name;
    });

TEST_P(AnyPair, ACutOffUpstreamIsNeverAFinish) {
  const ScriptServer upstream([this](Exchange& exchange) {
    exchange.begin();
    exchange.chunk(theirs.first_events);
    exchange.number % 2 == 0 ? exchange.end() : exchange.close();
  });
  relay_to(upstream);
  for (int i = 0; i < 2; ++i) {
    const std::string frames = ask(ours.stream()).body;
    EXPECT_THAT(frames, is_failed_stream(ours, "partial"));
    EXPECT_THAT(frames, Not(ContainsPattern(R"((finish|stop)_reason":"|response.incomplete)")));
    EXPECT_EQ(next_call().end.error.value().kind(), ErrorKind::truncated);
  }
  for (int i = 0; i < 2; ++i) expect_refusal(ask(ours.whole()), ours.api, 502, "");
}

TEST_P(AnyPair, AHangUpClosesTheUpstreamsConnection) {
  const ScriptServer upstream(begin_and_wait);
  relay_to(upstream);
  RawCaller caller = call(ours.stream());
  caller.wait_for("partial");
  caller.close();
  upstream.wait_for_closed(1);
  const ServedCall served = next_call();
  EXPECT_EQ(served.end.outcome, Outcome::cancelled);
  EXPECT_EQ(served.chunks, 1U);
  EXPECT_EQ(served.end.upstream, "127.0.0.1:" + std::to_string(upstream.port()));
}

TEST_P(AnyPair, TheUpstreamsKeyIsRedactedFromItsErrors) {
  const std::string error = R"({"type":"error","error":{"message":"bad sk-upstream-0123456789"}})";
  const ScriptServer upstream([&](Exchange& exchange) {
    if (exchange.number == 1) return exchange.respond(401, error);
    exchange.begin();
    exchange.chunk(theirs.first_events + event(error));
    exchange.end();
  });
  relay_to(upstream);
  const RawResponse refused = ask(ours.stream());
  expect_refusal(refused, ours.api, 401, "bad [REDACTED]");
  const std::string frames = ask(ours.stream()).body;
  EXPECT_THAT(frames, is_failed_stream(ours, "bad [REDACTED]"));
  EXPECT_THAT(refused.head + refused.body + frames, Not(HasSubstr("0123456789")));
}

TEST_P(AnyPair, OnlyABetaHeaderGoesOnAndOnlyWithinMessages) {
  const ScriptServer upstream(begin_and_wait);
  config.key = "mine-0";
  relay_to(upstream);
  call(ours.stream("x-api-key: mine-0\r\nAuthorization: Bearer mine-1\r\nCookie: mine-2\r\n"
                   "X-Request-Id: mine-3\r\nanthropic-version: mine-4\r\n"
                   "anthropic-beta: a\r\nAnthropic-Beta: b\r\n"))
      .wait_for("partial");
  SeenRequest seen = upstream.requests().at(0);
  EXPECT_THAT(seen.headers, testing::Each(testing::Pair(testing::_, Not(HasSubstr("mine")))));
  const bool is_within = ours.api == Api::messages && theirs.api == Api::messages;
  EXPECT_EQ(seen.headers["anthropic-beta"], is_within ? "a,b" : "");
}

TEST_P(AnyPair, ARequestIsChargedOnlyUntilItsAnswerBegins) {
  const ScriptServer upstream(begin_and_wait);
  config.limits.memory_bytes = 2 << 20;
  relay_to(upstream);
  const std::string request =
      post_to(ours.path, ours.body(R"(,"stream":true)", std::string(200'000, 'z')));
  std::list<RawCaller> callers;
  for (int i = 0; i < 12; ++i) {
    EXPECT_THAT(callers.emplace_back(server->port(), request).take_head(), HasSubstr(" 200 "));
  }
}

}  // namespace cochat::test::served_dialect_tests
