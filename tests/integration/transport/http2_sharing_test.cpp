#include <array>
#include <atomic>
#include <list>
#include <vector>

#include "support/calls.hpp"
#include "support/latch.hpp"
#include "support/script_http2.hpp"
#include "support/versions.hpp"
#include "transport/http2/response.hpp"
#include "transport/net/connector.hpp"

namespace cochat::test::sharing {

class Http2Sharing : public testing::Test {
 protected:
  void serve(ScriptServer::Script script) {
    server.emplace(std::move(script), tls);
    config = server->config();
  }

  Client new_client() { return {io.get_executor(), config}; }

  /// Starts them all at once, and waits for their ends.
  std::vector<Background> call_together(const Client& client, std::size_t count) {
    std::vector<Background> calls(count);
    for (Background& call : calls) call.start(io, client.complete(question()));
    for (const Background& call : calls) call.wait(io);
    return calls;
  }

  ServerTls tls = tls_for(HttpVersion::http2);
  std::optional<ScriptServer> server;
  ClientConfig config;
  asio::io_context io;
};

constexpr int four_connections = 3 * script_stream_limit + 1;

TEST_F(Http2Sharing, OpensOnlyAsManyConnectionsAsTheStreamLimitNeeds) {
  Latch all_are_open(four_connections);
  serve([&](Exchange& exchange) {
    all_are_open.arrive_and_wait();
    answer_with("hi")(exchange);
  });
  for (const Background& call : call_together(new_client(), four_connections))
    EXPECT_FALSE(call.error);
  EXPECT_EQ(server->connections(), 4U);
  server.reset();
}

TEST_F(Http2Sharing, WarmsUpAsManyAsMayBeKept) {
  serve(answer_with("hi"));
  config.pool.max_idle = 5;
  const Client client = new_client();
  run(io, client.warm_up(four_connections));
  EXPECT_EQ(server->connections(), 4U);
  call_together(client, four_connections);
  EXPECT_EQ(server->connections(), 4U);
  run(io, client.warm_up(1'000'000));
  EXPECT_EQ(server->connections(), 5U);
}

TEST_F(Http2Sharing, AServerWithoutItGetsAConnectionForEachCallAndNoMore) {
  Latch all_are_open(5);
  tls.offers_http2 = false;
  const ScriptServer old(
      [&](Exchange& exchange) {
        all_are_open.arrive_and_wait();
        answer_with("hi")(exchange);
      },
      tls);
  config = old.config();
  for (const Background& call : call_together(new_client(), 5)) EXPECT_FALSE(call.error);
  EXPECT_EQ(old.connections(), 5U);
}

TEST_F(Http2Sharing, EachCallThatWaitsForAConnectionLearnsWhyThereIsNone) {
  serve(answer_with("hi"));
  const Certificates strangers;
  config.tls.ca_file = strangers.ca_file();
  for (const Background& call : call_together(new_client(), 10))
    EXPECT_EQ(call.error.value().kind(), ErrorKind::tls);
}

using transport::http2::SessionPool;

asio::awaitable<void> take_lease(SessionPool& pool, std::list<SessionPool::Lease>& leases) {
  const std::string origin = "origin";
  SessionPool::Lease lease = co_await pool.acquire(origin);
  leases.push_back(std::move(lease));
}

asio::awaitable<void> await_settings(transport::Connector& connector, transport::Url url,
                                     SessionPool::Lease lease) {
  const std::optional<transport::Url> no_proxy;
  auto connection = co_await connector.connect(url, no_proxy, end_of_time, true);
  lease.start_session(connector.executor(), std::move(connection));
  transport::http2::Response response(std::move(lease));
  while (!response.knows_limit()) co_await response.async_wait();
}

TEST_F(Http2Sharing, AFailureJustAfterTheHandshakeLetsTwoMoreCallsTry) {
  ServerTls demanding = tls_for(HttpVersion::http2);
  demanding.client_ca_file = demanding.ca_file;
  server.emplace(answer_with("hi"), demanding);
  const transport::Settings settings{server->config().tls, {}, {}, 1000};
  transport::Connector connector(io.get_executor(), settings);
  const auto pool = std::make_shared<SessionPool>(settings);
  std::list<SessionPool::Lease> leases;
  std::array<Background, 3> calls;
  for (Background& call : calls) call.start(io, take_lease(*pool, leases));
  ASSERT_EQ(leases.size(), 1U);
  Background first;
  first.start(io, await_settings(connector, transport::parse_url(server->url(), ""),
                                 std::move(leases.front())));
  first.wait(io);
  io.poll();
  EXPECT_FALSE(first.error);
  EXPECT_EQ(leases.size(), 3U);
  for (Background& call : calls) call.cancel();
  for (const Background& call : calls) call.wait(io);
}

TEST_F(Http2Sharing, ACancelOfTheCallThatConnectsHandsThatJobOn) {
  serve(answer_with("hi"));
  const Client client = new_client();
  std::array<Background, 2> calls;
  for (Background& call : calls) call.start(io, client.complete(question()));
  calls[0].cancel();
  for (const Background& call : calls) call.wait(io);
  EXPECT_FALSE(calls[1].error);
}

TEST_F(Http2Sharing, AStalledConsumerDelaysNoOtherStreamAndLosesNothing) {
  std::atomic<int> sent_to_stalled = 0;
  serve([&, piece = text_event(std::string(1 << 14, 'x'))](Exchange& exchange) {
    exchange.begin();
    for (int i = 0; i < 256; ++i) {
      exchange.chunk(piece);
      if (exchange.number == 1) ++sent_to_stalled;
    }
    exchange.chunk(done_event);
    exchange.end();
  });
  const Client client = new_client();
  auto stalled = client.stream(question());
  run(io, stalled.next());
  // More than the connection's own window.
  for (int i = 0; i < 8; ++i) EXPECT_EQ(ask(io, client).size(), 256U << 14);
  EXPECT_LT(sent_to_stalled, 10);
  EXPECT_EQ(run(io, collect(std::move(stalled))).text().size(), 255U << 14);
  EXPECT_EQ(server->connections(), 1U);
  server.reset();
}

TEST_F(Http2Sharing, WhatAnotherCallHasReadIsStampedAnew) {
  Latch has_first(1);
  Latch has_sent_second(1);
  serve([&](Exchange& exchange) {
    if (exchange.number == 2) return answer_with("hi")(exchange);
    exchange.begin();
    exchange.chunk(text_event("a"));
    has_first.wait();
    exchange.chunk(text_event("b"));
    has_sent_second.count_down();
  });
  const Client client = new_client();
  auto slow = client.stream(question());
  const auto first = run(io, slow.next()).value().received_at();
  has_first.count_down();
  has_sent_second.wait();
  ask(io, client);
  // The wait that stamps a chunk is also where the timeouts are checked.
  EXPECT_GT(run(io, slow.next()).value().received_at(), first);
  server->wait_for_ended(2);
}

TEST_F(Http2Sharing, ARetryAfterATimeoutLeavesAConnectionOnlyIfItIsDead) {
  for (const bool is_dead : {true, false}) {
    serve([is_dead](Exchange& exchange) {
      if (exchange.number > 1) return answer_with("hi")(exchange);
      if (is_dead) exchange.go_silent();
      exchange.wait_for_close();
    });
    config.max_retries = 1;
    config.timeouts.first_token = 500ms;
    CallOptions options;
    options.observer.on_retry = [&](const RetryInfo&) { server->wait_for_ended(1); };
    EXPECT_EQ(ask(io, new_client(), options), "hi");
    EXPECT_EQ(server->connections(), is_dead ? 2U : 1U);
  }
}

TEST_F(Http2Sharing, AServerThatRequiresHttp1IsAskedOnlyOnce) {
  serve([](Exchange& exchange) {
    exchange.is_http2() ? exchange.refuse(true) : answer_with("one")(exchange);
  });
  const Client client = new_client();
  for (int i = 0; i < 2; ++i) EXPECT_EQ(ask(io, client), "one");
  EXPECT_EQ(server->requests().size(), 3U);
}

TEST_F(Http2Sharing, ARefusedStreamCostsNoRetryAndInTheEndGoesByHttp1) {
  serve([](Exchange& exchange) {
    if (exchange.is_http2() && exchange.number != 2) return exchange.refuse();
    answer_with(exchange.is_http2() ? "two" : "one")(exchange);
  });
  const Client client = new_client();
  EXPECT_EQ(ask(io, client), "two");
  EXPECT_EQ(ask(io, client), "one");
}

TEST_F(Http2Sharing, AnIdleConnectionThatProvesDeadIsReplacedAtNoCostInRetries) {
  // The first is closed while it is idle, and the second only when the next request comes.
  serve([](Exchange& exchange) {
    if (exchange.number != 3) answer_with("hi")(exchange);
    if (exchange.number % 2 == 1) exchange.close();
  });
  const Client client = new_client();
  ask(io, client);
  server->wait_for_closed(1);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(ask(io, client), "hi");
  EXPECT_EQ(server->connections(), 3U);
}

TEST_F(Http2Sharing, SoIsOneThatWasOnlyWarmedUp) {
  serve([](Exchange& exchange) {
    exchange.number == 1 ? exchange.close() : answer_with("hi")(exchange);
  });
  const Client client = new_client();
  run(io, client.warm_up());
  EXPECT_EQ(ask(io, client), "hi");
}

TEST_F(Http2Sharing, ALostConnectionFailsEachOfItsStreamsAndRunsNoneTwice) {
  serve([](Exchange& exchange) {
    if (exchange.number == 2) return exchange.close();
    stall_after(text_event("a"))(exchange);
  });
  const Client client = new_client();
  auto parked = client.stream(question());
  run(io, parked.next());
  EXPECT_EQ(error_of([&] { ask(io, client); }).kind(), ErrorKind::connection);
  EXPECT_EQ(error_of(io, parked.next()).kind(), ErrorKind::truncated);
  EXPECT_EQ(server->requests().size(), 2U);
}

TEST_F(Http2Sharing, AStreamThatStaysOpenAfterDoneGivesWayToANewOne) {
  serve(stall_after(text_event("hi") + done_event));
  const Client client = new_client();
  for (int i = 0; i <= script_stream_limit; ++i) EXPECT_EQ(ask(io, client), "hi");
  server->wait_for_ended(1);
  EXPECT_EQ(server->connections(), 1U);
}

TEST_F(Http2Sharing, ACallOnAnotherContextNeedsNothingOfTheClients) {
  serve([](Exchange& exchange) { answer_with(exchange.is_http2() ? "two" : "one")(exchange); });
  const Client client = new_client();
  asio::io_context other;
  EXPECT_EQ(ask(io, client), "two");
  EXPECT_EQ(ask(other, client), "one");
  EXPECT_EQ(ask(io, client), "two");
}

TEST_F(Http2Sharing, AStuckHandshakeHoldsUpOnlyItsOwnCall) {
  tls.stuck_handshakes = 1;
  for (const bool offers_http2 : {true, false}) {
    tls.offers_http2 = offers_http2;
    serve(answer_with("hi"));
    config.timeouts.connect = Timeouts::never;
    const Client client = new_client();
    std::array<Background, 12> calls;
    for (Background& call : calls) call.start(io, client.complete(question()));
    for (const Background& call : std::span(calls).subspan(1)) {
      call.wait(io);
      EXPECT_FALSE(call.error);
    }
    calls[0].cancel();
    calls[0].wait(io);
  }
}

TEST_F(Http2Sharing, AServerThatTakesNoStreamIsCalledByHttp1) {
  tls.stream_limits = {0};
  serve([](Exchange& exchange) { answer_with(exchange.is_http2() ? "two" : "one")(exchange); });
  EXPECT_EQ(ask(io, new_client()), "one");
}

TEST_F(Http2Sharing, ALowerLimitOnALaterConnectionQueuesNoCall) {
  tls.stream_limits = {10, 2};
  Latch all_are_open(20);
  serve([&](Exchange& exchange) {
    all_are_open.arrive_and_wait();
    answer_with("hi")(exchange);
  });
  for (const Background& call : call_together(new_client(), 20)) EXPECT_FALSE(call.error);
  server.reset();
}

TEST_F(Http2Sharing, ALimitThatWasLoweredUnseenQueuesNoCall) {
  for (const int limit : {1, 0}) {
    Latch is_stalled(1);
    Latch is_lowered(1);
    serve([&](Exchange& exchange) {
      if (exchange.number > 1) return answer_with("hi")(exchange);
      exchange.begin();
      exchange.chunk(text_event("a"));
      is_stalled.wait();
      exchange.set_stream_limit(limit);
      is_lowered.count_down();
      exchange.wait_for_close();
    });
    const Client client = new_client();
    auto stalled = client.stream(question());
    run(io, stalled.next());
    is_stalled.count_down();
    is_lowered.wait();
    EXPECT_EQ(ask(io, client), "hi");
    EXPECT_EQ(server->connections(), 2U);
    server.reset();
  }
}

TEST_F(Http2Sharing, APauseLosesNoAnswerThatTheServerFinishedBeforeItClosed) {
  const std::size_t words = 105'000 / text_event("word ").size();
  Latch is_paused(1);
  serve([&](Exchange& exchange) {
    exchange.begin();
    exchange.chunk(text_event("a"));
    is_paused.wait();
    for (std::size_t i = 0; i < words; ++i) exchange.chunk(text_event("word "));
    exchange.chunk(done_event);
    exchange.end();
    exchange.close();
  });
  auto paused = new_client().stream(question());
  run(io, paused.next());
  is_paused.count_down();
  server->wait_for_closed(1);
  EXPECT_EQ(run(io, collect(std::move(paused))).text().size(), 5 * words);
}

TEST_F(Http2Sharing, ALostConnectionIsOneFailureHoweverManyCallsItCarried) {
  serve([](Exchange& exchange) {
    if (exchange.number > script_stream_limit) return answer_with("hi")(exchange);
    if (exchange.number == script_stream_limit) return exchange.close();
    exchange.number % 2 == 0 ? exchange.wait_for_close() : stall_after(text_event("a"))(exchange);
  });
  CircuitBreakerConfig breaker;
  breaker.failure_threshold = 2;
  const Client client = with_circuit_breaker(new_client(), breaker);
  for (const Background& call : call_together(client, script_stream_limit)) {
    EXPECT_EQ(call.error.value().fault(), Fault::uncertain) << *call.error;
  }
  EXPECT_EQ(ask(io, client), "hi");
}

}  // namespace cochat::test::sharing
