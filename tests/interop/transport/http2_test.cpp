#include <csignal>
#include <mutex>
#include <set>
#include <thread>

#include "support/calls.hpp"
#include "support/latch.hpp"
#include "support/peers.hpp"
#include "transport/http_client.hpp"

namespace cochat::test::http2_tests {

/// nginx speaks HTTP/2 in front of a scripted server, and closes its connection to that when a
/// stream is reset.
class Http2 : public testing::Test {
 protected:
  void SetUp() override { COCHAT_NEEDS(nginx); }

  void serve(ScriptServer::Script script, const std::string& directives = "",
             bool has_master = false) {
    upstream.emplace(std::move(script));
    nginx.emplace(
        "add_header X-Way '$server_protocol $connection' always; client_max_body_size 4m;" +
            directives + Nginx::proxy_to(upstream->port()),
        certificates.http2_server(), "", has_master);
    config = upstream->config();
    config.base_url = nginx->url();
    config.tls.ca_file = certificates.ca_file();
    config.observer.on_response = [this](const ResponseInfo& response) {
      const std::lock_guard lock(mutex);
      ways.emplace(response.header("X-Way").value_or(""));
    };
  }

  /// Makes these calls at once, and expects "hi" of each.
  void ask_together(const Client& client, std::size_t calls, std::size_t at_once) {
    BatchOptions options;
    options.concurrency = at_once;
    options.outage.failures_to_pause = 0;
    for (const BatchResult& result :
         run(io, to_vector(batch(client, std::vector(calls, question()), options)))) {
      ASSERT_EQ(result.completion().text(), "hi");
    }
  }

  void expect_connections(std::size_t count) const {
    EXPECT_EQ(ways.size(), count);
    EXPECT_THAT(ways, testing::Each(testing::StartsWith("HTTP/2.0 ")));
  }

  Certificates certificates;
  std::optional<ScriptServer> upstream;
  std::optional<Nginx> nginx;
  ClientConfig config;
  std::mutex mutex;
  std::set<std::string> ways;  // The version and the connection of each response.
  asio::io_context io;
};

TEST_F(Http2, IsChosenUnlessTurnedOff) {
  serve(answer_with("hi"));
  config.headers = {{"Connection", "keep-alive"}, {"X-Mine", "a"}};
  const Client client(io.get_executor(), config);
  for (int i = 0; i < 3; ++i) EXPECT_EQ(ask(io, client), "hi");
  expect_connections(1);
  EXPECT_EQ(upstream->requests().at(0).headers.at("x-mine"), "a");

  ways.clear();
  config.http2 = false;
  EXPECT_EQ(ask(config), "hi");
  EXPECT_THAT(ways, ElementsAre(testing::StartsWith("HTTP/1.1 ")));
}

TEST_F(Http2, TheCommandHasAFlagToTurnItOff) {
  serve(answer_with("hi"), "proxy_set_header X-Version $server_protocol;");
  std::vector<std::string> command{"ask",        "hi",        "--base-url",
                                   nginx->url(), "--ca-file", certificates.ca_file()};
  EXPECT_EQ(run_cochat(command).status, 0);
  command.emplace_back("--http1");
  EXPECT_EQ(run_cochat(command).status, 0);
  EXPECT_EQ(upstream->requests().at(0).headers.at("x-version"), "HTTP/2.0");
  EXPECT_EQ(upstream->requests().at(1).headers.at("x-version"), "HTTP/1.1");
}

TEST_F(Http2, WorksThroughAProxysTunnel) {
  COCHAT_NEEDS(tinyproxy);
  serve(answer_with("hi"));
  const Tinyproxy proxy;
  config.proxy.url = proxy.url();
  EXPECT_EQ(ask(config), "hi");
  expect_connections(1);
  EXPECT_THAT(proxy.log(), HasSubstr("CONNECT"));
}

TEST_F(Http2, OpensOnlyAsManyConnectionsAsTheStreamLimitNeeds) {
  Latch all_are_open(35);
  serve(
      [&](Exchange& exchange) {
        all_are_open.arrive_and_wait();
        answer_with("hi")(exchange);
      },
      "http2_max_concurrent_streams 10;");
  ask_together(Client(io.get_executor(), config), 35, 35);
  expect_connections(4);
}

TEST_F(Http2, ACancelReachesTheServerBehindIt) {
  serve(stall_after(text_event("a")));
  const Client client(io.get_executor(), config);
  std::array streams{client.stream(question()), client.stream(question())};
  for (auto& stream : streams) run(io, stream.next());
  streams[0].cancel();
  upstream->wait_for_closed(1);
  expect_connections(1);
}

TEST_F(Http2, SendsALargeRequestAndReadsAnEarlyRefusalOfALargerOne) {
  serve(answer_with("hi"));
  const Client client(io.get_executor(), config);
  EXPECT_EQ(error_of(io, client.complete(question(std::string(20 << 20, 'x')))).status(), 413);
  EXPECT_EQ(run(io, client.complete(question(std::string(3 << 20, 'x')))).text(), "hi");
  EXPECT_GT(upstream->requests().at(0).body.size(), 3U << 20);
}

TEST_F(Http2, AGoawayLosesNoCallAndRunsNoneTwice) {
  serve(answer_with("hi"), "keepalive_requests 25;");
  ask_together(Client(io.get_executor(), config), 300, 20);
  EXPECT_EQ(upstream->requests().size(), 300U);
  EXPECT_GE(ways.size(), 12U);
}

TEST_F(Http2, NorDoesAReloadUnderLoad) {
  serve(
      [&](Exchange& exchange) {
        if (exchange.number == 50) nginx->signal(SIGHUP);
        answer_with("hi")(exchange);
      },
      "keepalive_requests 1000000;", true);
  const Client client(io.get_executor(), config);
  std::size_t calls = 0;
  for (; ways.size() < 2; calls += 100) ask_together(client, 100, 20);
  EXPECT_EQ(upstream->requests().size(), calls);
}

struct NoDeadlines final : transport::Progress {
  Clock::time_point begin_connecting() override {
    is_connecting = true;
    return end_of_time;
  }
  void begin_request() override { is_connecting = false; }

  bool is_connecting = false;
};

TEST_F(Http2, APingFindsADeadConnectionAndSparesOneThatIsOnlySilent) {
  serve([](Exchange& exchange) {
    if (exchange.number == 1) std::this_thread::sleep_for(1200ms);  // Longer than two silences.
    exchange.respond(200, "");
  });
  transport::Settings settings{config.tls, {}, {}, 1000};
  settings.ping_after = 500ms;
  const transport::Target target(transport::parse_url(nginx->url(), ""), {}, std::nullopt);
  const transport::ProxyRules proxies{ProxyConfig()};
  transport::HttpClient http(io.get_executor(), settings, proxies, target.url);
  NoDeadlines progress;
  EXPECT_EQ(run(io, http.send(target, "body", progress))->status(), 200);

  nginx->signal(SIGSTOP);
  EXPECT_THAT(error_of(io, http.send(target, "body", progress)).what(), HasSubstr("ping"));
  nginx->signal(SIGCONT);
  EXPECT_EQ(run(io, http.send(target, "body", progress))->status(), 200);

  // Calls that each give up before a ping is due find it out between them.
  nginx->signal(SIGSTOP);
  for (Background call; !progress.is_connecting; call.wait(io)) {
    call.start(io, http.send(target, "body", progress));
    io.run_for(200ms);
    call.cancel();
  }
  nginx->signal(SIGCONT);
  EXPECT_EQ(run(io, http.send(target, "body", progress))->status(), 200);
}

}  // namespace cochat::test::http2_tests
