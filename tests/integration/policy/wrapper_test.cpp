#include "policy/wrapper.hpp"

#include "policy/token_bucket.hpp"
#include "support/calls.hpp"

namespace cochat::test::wrapping {

std::shared_ptr<DryRunBackend> scripted(std::vector<DryRunReply> script) {
  DryRunConfig config;
  config.script = std::move(script);
  return std::make_shared<DryRunBackend>(config);
}

TEST(RateLimit, ABucketRefillsEvenlyUpToItsBurstAndCanOweTokens) {
  const Clock::time_point start;
  policy::TokenBucket bucket(600, 2s, start);
  EXPECT_EQ(bucket.ready_at(1000, start), start);
  bucket.take(30, start);
  EXPECT_EQ(bucket.ready_at(10, start), start + 2s);
  bucket.take(20, start + 1h);
  EXPECT_EQ(bucket.ready_at(5, start + 1h), start + 1h + 500ms);
}

/// A hundred tokens, which hardly refill. A call is charged its `max_tokens`.
Client with_hundred_tokens(std::shared_ptr<Backend> backend) {
  RateLimitConfig limit;
  limit.tokens_per_minute = 0.1;
  limit.burst = 1000min;
  limit.estimate_tokens = [](const ChatRequest& request) { return request.max_tokens.value(); };
  return with_rate_limit(Client(std::move(backend)), limit);
}

ChatRequest costing(int tokens) {
  ChatRequest request = question();
  request.max_tokens = tokens;
  return request;
}

TEST(RateLimit, ServesInOrderAndUsageGivesBackWhatWasNotSpent) {
  const DryRunGate gate;
  const auto backend = scripted({DryRunReply().hold(gate).text("cheap")});
  const Client client = with_hundred_tokens(backend);
  std::array<Background, 3> calls;
  asio::io_context io;
  calls[0].start(io, collect(client.stream(costing(90))));
  calls[1].start(io, client.complete(costing(50)));
  calls[2].start(io, collect(client.stream(costing(5))));  // It would fit, but it came later.
  EXPECT_EQ(backend->call_count(), 1U);
  gate.release();
  for (const Background& call : calls) call.wait(io);
  EXPECT_EQ(backend->calls().at(1).request.max_tokens, 50);
  EXPECT_EQ(backend->calls().at(2).request.max_tokens, 5);
}

TEST(RateLimit, ACancelledOrLateWaiterMakesWayAndIsNotCharged) {
  const auto backend = scripted({DryRunReply().hold(DryRunGate())});
  const Client client = with_hundred_tokens(backend);
  std::array<Background, 3> calls;
  asio::io_context io;
  calls[0].start(io, client.complete(costing(90)));
  CallOptions impatient;
  impatient.timeouts.total = 10ms;
  EXPECT_EQ(error_of(io, client.complete(costing(50), impatient)).kind(), ErrorKind::timeout);
  calls[1].start(io, collect(client.stream(costing(50))));
  calls[2].start(io, client.complete(costing(5)));
  calls[1].cancel();
  calls[2].wait(io);
  EXPECT_EQ(calls[1].error.value().kind(), ErrorKind::cancelled);
  EXPECT_EQ(backend->call_count(), 2U);
}

TEST(RateLimit, SpacesRequestsAndRefusesABadRate) {
  RateLimitConfig limit;
  limit.requests_per_minute = 6000;
  limit.burst = 0s;
  const Client client = with_rate_limit(Client(scripted({})), limit);
  asio::io_context io;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < 4; ++i) ask(io, client);
  EXPECT_GE(std::chrono::steady_clock::now() - start, 29ms);
  EXPECT_EQ(run(io, client.list_models()).size(), 1U);
  limit.requests_per_minute = 0;
  EXPECT_EQ(error_of([&] { with_rate_limit(client, limit); }).kind(), ErrorKind::invalid_request);
}

TEST(RateLimit, AHugeTokenLimitOwesAtMostWhatTheBudgetHolds) {
  const auto backend = scripted({DryRunReply().hold(DryRunGate())});
  RateLimitConfig limit;
  limit.tokens_per_minute = 60'000;
  limit.burst = 1min;
  const Client client = with_rate_limit(Client(backend), limit);
  Background greedy;
  asio::io_context io;
  greedy.start(io, client.complete(costing(2'000'000'000)));
  EXPECT_NE(ask(io, client), "");
}

DryRunReply failing(ErrorKind kind) { return DryRunReply().fail(Error(kind, "x")); }

TEST(CircuitBreaker, IsTrippedByTheServersFaultsAlone) {
  const auto backend =
      scripted({failing(ErrorKind::invalid_request), failing(ErrorKind::authentication),
                DryRunReply().hold(DryRunGate()), failing(ErrorKind::timeout)});
  CircuitBreakerConfig breaker;
  breaker.failure_threshold = 1;
  const Client client = with_circuit_breaker(Client(backend), breaker);
  Background cancelled;
  asio::io_context io;
  for (int i = 0; i < 2; ++i) error_of(io, collect(client.stream(question())));
  cancelled.start(io, client.complete(question()));
  cancelled.cancel();
  cancelled.wait(io);
  EXPECT_EQ(error_of(io, client.complete(question())).kind(), ErrorKind::timeout);
  const Error refusal = error_of(io, collect(client.stream(question())));
  EXPECT_EQ(refusal.details().provider_code, "circuit_open");
  EXPECT_GT(refusal.details().retry_after, 0s);
  EXPECT_EQ(backend->call_count(), 4U);
}

TEST(CircuitBreaker, ACancelledTrialMakesRoomForAnotherWhoseOutputClosesIt) {
  const auto backend = scripted({failing(ErrorKind::server), DryRunReply().hold(DryRunGate())});
  std::vector<CircuitState> states;
  CircuitBreakerConfig breaker;
  breaker.failure_threshold = 1;
  breaker.cooldown = 0s;
  breaker.on_change = [&](CircuitState state) { states.push_back(state); };
  const Client client = with_circuit_breaker(Client(backend), breaker);
  Background trial;
  asio::io_context io;
  error_of(io, client.complete(question()));
  trial.start(io, collect(client.stream(question())));
  EXPECT_EQ(error_of(io, client.complete(question())).details().provider_code, "circuit_open");
  trial.cancel();
  trial.wait(io);
  ask(io, client);
  EXPECT_THAT(states,
              ElementsAre(CircuitState::open, CircuitState::half_open, CircuitState::closed));
}

TEST(CircuitBreaker, IsNotTrippedByThisProgramsOwnExceptionsNorIsAnythingSentAgain) {
  const ScriptServer server([](Exchange& exchange) {
    exchange.respond(200, text_event("hi", "stop"), {{"x-should-retry", "true"}});
  });
  ClientConfig config = server.config();
  config.max_retries = 2;
  CircuitBreakerConfig breaker;
  breaker.failure_threshold = 1;
  asio::io_context io;
  const Client client = with_circuit_breaker(Client(io.get_executor(), config), breaker);
  std::array<CallOptions, 2> throwing;
  throwing[0].observer.on_response = [](const ResponseInfo&) { throw std::bad_alloc(); };
  throwing[1].on_buffer = [](std::size_t) { throw Error(ErrorKind::server, "mine"); };
  for (const CallOptions& options : throwing) {
    EXPECT_FALSE(
        error_of(io, client.complete(question(std::string(50'000, 'x')), options)).retryable());
  }
  EXPECT_EQ(ask(io, client), "hi");
  EXPECT_EQ(server.requests().size(), 2U);
}

TEST(Wrappers, TheConfigsTotalTimeoutAndObserverCoverWhatTheyDo) {
  const ScriptServer server(stall_after(""));
  ClientConfig config = server.config();
  config.timeouts.total = 20ms;
  std::vector<std::string> heard;
  config.observer.on_end = [&](const CallEnd& end) {
    heard.emplace_back(end.error.value().what());
  };
  CircuitBreakerConfig breaker;
  breaker.failure_threshold = 1;
  RateLimitConfig limit;
  limit.requests_per_minute = 0.001;
  asio::io_context io;
  const Client guarded = with_circuit_breaker(Client(io.get_executor(), config), breaker);
  const Client limited = with_rate_limit(guarded, limit);
  error_of(io, collect(limited.stream(question())));
  error_of(io, limited.complete(question()));
  error_of(io, guarded.complete(question()));
  EXPECT_THAT(heard, ElementsAre(HasSubstr("total timeout (0.02 s)"),
                                 HasSubstr("the rate limit held"), HasSubstr("circuit is open")));
}

TEST(Wrappers, OnlyARealWaitShortensTheTotalTimeout) {
  CallOptions options;
  options.timeouts.total = 1h;
  const policy::Deadlines deadlines(options.timeouts, Timeouts(), Clock::now() - 10min);
  policy::end_local_wait(options, deadlines, false);
  EXPECT_EQ(options.timeouts.total, 1h);
  policy::end_local_wait(options, deadlines, true);
  EXPECT_THAT(options.timeouts.total,
              testing::Optional(testing::AllOf(testing::Gt(40min), testing::Lt(51min))));
}

TEST(Wrappers, ACallToAnOpenCircuitTakesNothingOfTheRateLimit) {
  CircuitBreakerConfig breaker;
  breaker.failure_threshold = 1;
  const Client guarded =
      with_circuit_breaker(Client(scripted({failing(ErrorKind::server)})), breaker);
  RateLimitConfig limit;
  limit.requests_per_minute = limit.tokens_per_minute = 0.001;
  const Client limited = with_rate_limit(guarded, limit);
  asio::io_context io;
  error_of(io, guarded.complete(question()));
  CallOptions options;
  options.timeouts.total = 10s;
  for (int i = 0; i < 3; ++i) {
    EXPECT_EQ(error_of(io, limited.complete(question(), options)).details().provider_code,
              "circuit_open");
  }
}

TEST(Wrappers, KeepTheirClientsTotalTimeoutBehindARouter) {
  const ScriptServer server([](Exchange& exchange) { exchange.respond(400, ""); });
  ClientConfig config = server.config();
  config.timeouts.total = 10ms;
  RateLimitConfig limit;
  limit.requests_per_minute = 0.001;
  asio::io_context io;
  const Client limited = with_rate_limit(Client(io.get_executor(), config), limit);
  CallOptions patient;
  patient.timeouts.total = Timeouts::never;
  EXPECT_EQ(error_of(io, limited.complete(question(), patient)).status(), 400);

  RouterConfig routing;
  routing.upstreams.emplace_back("only", limited);
  routing.max_retries = 0;
  const Error error = error_of(io, Client(std::make_shared<Router>(routing)).complete(question()));
  ASSERT_EQ(error.details().routes.size(), 1U);
  EXPECT_EQ(error.details().routes[0].error.details().timeout, TimeoutKind::total);
  EXPECT_EQ(error.fault(), Fault::process);
}

}  // namespace cochat::test::wrapping
