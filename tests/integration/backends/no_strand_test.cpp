// A call is one chain of coroutines, so it needs no strand, whatever else cochat runs for it.

#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>

#include "support/calls.hpp"
#include "support/system.hpp"
#include "support/versions.hpp"

namespace cochat::test::no_strand {

class NoStrand : public testing::Test {
 protected:
  template <class T>
  std::future<T> start(asio::awaitable<T> work) {
    return asio::co_spawn(pool, std::move(work), asio::use_future);
  }

  Client client_of(const ScriptServer& server) { return {pool.get_executor(), server.config()}; }

  ~NoStrand() override { pool.join(); }

  asio::thread_pool pool{4};
};

class NoStrandCalls : public NoStrand, public testing::WithParamInterface<HttpVersion> {};
INSTANTIATE_TEST_SUITE_P(, NoStrandCalls, testing::ValuesIn(http_versions), name_of_version);

void never_end(Exchange& exchange) {
  exchange.begin();
  while (true) exchange.chunk(text_event("a"));
}

TEST_P(NoStrandCalls, TimeoutsAndStopsMeetReadsAndPulls) {
  const ScriptServer server(never_end, tls_for(GetParam()));
  const Client client = client_of(server);
  for (int round = 0; round < 20; ++round) {
    std::stop_source stop;
    CallOptions stoppable;
    stoppable.stop_token = stop.get_token();
    auto stopped =
        start(collect(timed(client.stream(question(), stoppable), [](const Timing&) {})));
    CallOptions hasty;
    hasty.timeouts.total = 1ms * (1 + round);
    std::array late{start(collect(client.stream(question(), hasty))),
                    start(client.complete(question(), hasty))};
    for (auto& call : late)
      EXPECT_EQ(error_of([&] { (void)call.get(); }).kind(), ErrorKind::timeout);
    stop.request_stop();
    EXPECT_EQ(error_of([&] { (void)stopped.get(); }).kind(), ErrorKind::cancelled);
  }
}

TEST_P(NoStrandCalls, BatchesProfilesAndWarmUpsRunTheirCallsSideBySide) {
  const ScriptServer server(answer_with("hi"), tls_for(GetParam()));
  RateLimitConfig limit;
  limit.requests_per_minute = 1e6;
  limit.burst = 0s;
  const Client client = with_rate_limit(client_of(server), limit);
  start(client.warm_up(8)).get();
  ProfileOptions load;
  load.concurrency = 8;
  auto report = start(profile(client, {question()}, load));
  const std::vector<BatchResult> results =
      start(to_vector(batch(client, std::vector(100, question())))).get();
  ASSERT_EQ(results.size(), 100U);
  for (const BatchResult& result : results) EXPECT_EQ(result.completion().text(), "hi");
  EXPECT_EQ(report.get().latency.samples().size(), 100U);
}

TEST_F(NoStrand, TheToolsOfOneTurnNeverRunAtOnce) {
  DryRunConfig config;
  config.script.resize(2);
  for (int i = 0; i < 50; ++i) config.script[0].tool_call("count", "{}");
  int count = 0;
  const Tool tool("count", "", [&count]() -> asio::awaitable<int> {
    co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
    co_return ++count;
  });
  const Client client(std::make_shared<DryRunBackend>(config));
  (void)start(to_vector(run_tools(client, std::make_shared<ChatRequest>(question()), {tool})))
      .get();
  EXPECT_EQ(count, 50);
}

TEST_F(NoStrand, AServerServesOnAPool) {
  Server server(pool.get_executor(), Client(std::make_shared<DryRunBackend>()));
  ClientConfig config;
  config.base_url = server.url();
  const Client client(pool.get_executor(), config);
  std::vector<std::future<ChatCompletion>> answers(40);
  for (auto& answer : answers) answer = start(collect(client.stream(question())));
  for (auto& answer : answers) EXPECT_THAT(answer.get().text(), HasSubstr("Hello"));
}

TEST(AnotherContext, RunsACallAndLeavesItsConnectionToTheClient) {
  const ScriptServer server([](Exchange& exchange) {
    (exchange.number == 4 ? stall_after("") : answer_with("hi"))(exchange);
  });
  ClientConfig config = server.config();
  config.base_url.replace(config.base_url.find("127.0.0.1"), 9, "a.test");
  config.resolver = resolving_to({"127.0.0.1"});
  asio::io_context home;
  const Client client(home.get_executor(), config);
  for (int i = 0; i < 2; ++i) {
    asio::io_context other;
    EXPECT_EQ(ask(other, client), "hi");
    other.run();
  }
  EXPECT_EQ(ask(home, client), "hi");
  home.run();
  EXPECT_EQ(server.connections(), is_under_wine() ? 3U : 1U);  // Wine cannot move a socket.

  asio::io_context other;
  CallOptions hasty;
  hasty.timeouts.total = 10ms;
  EXPECT_EQ(error_of([&] { ask(other, client, hasty); }).kind(), ErrorKind::timeout);
}

}  // namespace cochat::test::no_strand
