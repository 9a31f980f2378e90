#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <chrono>
#include <future>
#include <string>

#include "served.hpp"

namespace cochat::test::server_tests {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

TEST_F(Served, OneConnectionTakesPipelinedRequestsOfEveryKind) {
  config.model_map = {{"fast", "dry-run"}};
  start({DryRunReply("one"), DryRunReply("two")});
  RawCaller caller = call(stream_request + post(chat()) + get("/v1/models?x=1") + get("/health"));
  EXPECT_EQ(caller.take_response().frames().text(), "one");
  EXPECT_EQ(caller.take_response().json("/choices/0/message/content"), "two");
  const RawResponse models = caller.take_response();
  EXPECT_EQ(models.json("/data/0/id"), "dry-run");
  EXPECT_EQ(models.json("/data/1/id"), "fast");
  EXPECT_EQ(caller.take_response().json("/status"), "ok");
  caller.send("HEAD /health HTTP/1.1\r\nConnection: close\r\n\r\n");
  EXPECT_THAT(caller.take_until_closed(), EndsWith("close\r\n\r\n"));
}

TEST_F(Served, TheBackendGetsTheMappedModelAndUnknownMembers) {
  config.model_map = {{"m", "large"}};
  start();
  EXPECT_EQ(ask(post(chat(R"(,"top_k":5)"))).json("/model"), "m");
  const ChatRequest sent = backend->calls().at(0).request;
  EXPECT_EQ(sent.model, "large");
  EXPECT_EQ(sent.extra.at("top_k"), 5);
  EXPECT_EQ(next_call().sent_model, "large");
}

TEST_F(Served, ABadRequestGetsAnErrorThatNamesTheCause) {
  config.limits.json_depth = 8;
  config.limits.header_bytes = 1000;
  start();
  const auto expect = [this](const std::string& request, int status, const std::string& cause) {
    const RawResponse response = ask(request);
    EXPECT_EQ(response.status(), status) << cause;
    EXPECT_THAT(response.json("/error/message").as_string().c_str(), HasSubstr(cause));
    EXPECT_EQ(next_call().status, status);
  };
  expect(post("{oops"), 400, "not JSON");
  expect(post(""), 400, "not JSON");
  expect(post("[]"), 400, "object");
  expect(post("{}"), 400, "messages");
  expect(post(chat(R"(,"stream":"yes")")), 400, "stream");
  expect(post(chat(R"(,"x":[[[[[[[[]]]]]]]])")), 400, "more than 8 deep");
  expect(get("/chat/completions"), 404, "/v1/chat/completions");
  expect(get("/v1/chat/completions"), 405, "POST");
  expect(get('/' + std::string(1000, 'a')), 431, "1000 bytes");
  EXPECT_EQ(ask(get('/' + std::string(1000, 'a'))).header("Connection"), "close");
  next_call();
  expect("\x16\x03\x01 hello", 400, "not HTTP");
  expect(post(chat(), "Host: a.test\r\n"), 403, "Host");
  expect(post(chat(), "Host: localhost\r\nOrigin: https://a.test\r\n"), 403, "Origin");
  EXPECT_EQ(backend->call_count(), 0U);
}

TEST_F(Served, ACallerThatSendsAllOfAnOversizedBodyStillReadsTheRefusal) {
  config.limits.body_bytes = 1000;
  start();
  const RawResponse response = ask(post(std::string(8 << 20, ' ')));
  EXPECT_EQ(response.status(), 413);
  EXPECT_EQ(response.header("Connection"), "close");
}

TEST_F(Served, WithAKeyAnyHostIsServedButOnlyHealthIsOpen) {
  config.key = "secret\n";
  start();
  EXPECT_EQ(ask(post(chat(), "Host: a.test\r\nAuthorization: Bearer secret\r\n")).status(), 200);
  EXPECT_EQ(ask(post(chat(), "Authorization: Bearer wrong\r\n")).status(), 401);
  EXPECT_EQ(ask(get("/v1/models")).status(), 401);
  EXPECT_EQ(ask(get("/health")).status(), 200);
}

TEST_F(Served, TellsACallerThatExpectsItToContinue) {
  start();
  const std::string request = post(chat(), "Expect: 100-continue\r\n");
  RawCaller caller = call(request.substr(0, request.find('{')));
  EXPECT_EQ(caller.take_head(), "HTTP/1.1 100 Continue\r\n\r\n");
  EXPECT_EQ(caller.ask(chat()).status(), 200);
}

/// Holds the server's thread until the result is set, so that what callers send before that is
/// there in time, however short the limit.
std::promise<void> hold_up(asio::io_context& io) {
  std::promise<void> go_on;
  asio::post(io, [signal = go_on.get_future()] { signal.wait(); });
  return go_on;
}

TEST_F(Served, SlowAndSilentCallersAreDropped) {
  config.limits.request_time = 1ms;
  std::promise<void> go_on = hold_up(io);
  start();
  RawCaller silent = call();
  RawCaller in_head = call("POST /v1/ch");
  RawCaller in_body = call(stream_request.substr(0, stream_request.size() - 1));
  go_on.set_value();
  EXPECT_EQ(in_head.take_response().status(), 408);
  EXPECT_EQ(in_body.take_response().status(), 408);
  EXPECT_EQ(silent.take_until_closed(), "");
}

TEST_F(Served, AnAnswerMayOutlastTheTimeForItsRequestButAnIdleConnectionEnds) {
  config.limits.request_time = 1ms;
  config.limits.idle_time = 1ms;
  std::promise<void> go_on = hold_up(io);
  start({DryRunReply("one").hold(gate).text(" two")});
  RawCaller caller = call(stream_request);
  go_on.set_value();
  caller.wait_for("one");
  EXPECT_EQ(call().take_until_closed(), "");  // Even a later caller's time has run out.
  gate.release();
  EXPECT_EQ(caller.take_response().frames().text(), "one two");
  EXPECT_EQ(caller.take_until_closed(), "");
}

TEST_F(Served, AConnectionOverTheLimitIsRefusedUntilAnotherCloses) {
  config.limits.connections = 1;
  start();
  RawCaller first = call();
  EXPECT_EQ(first.ask(get("/health")).status(), 200);
  const RawResponse refused = ask(get("/health"));
  EXPECT_EQ(refused.status(), 503);
  EXPECT_EQ(refused.header("Retry-After"), "1");
  first.close();
  while (ask(get("/health")).status() != 200) std::this_thread::yield();
}

TEST_F(Served, StopLetsARunningAnswerFinishAndClosesTheRest) {
  start({DryRunReply("one").hold(gate).text(" two")});
  RawCaller idle = call();
  idle.ask(get("/health"));
  RawCaller running = call(stream_request);
  running.wait_for("one");
  stop(Timeouts::never);
  EXPECT_EQ(idle.take_until_closed(), "");
  gate.release();
  EXPECT_EQ(running.take_response().frames().text(), "one two");
  join();
}

TEST_F(Served, AnAnswerThatOutlastsTheGraceEndsWithAnError) {
  start({DryRunReply("one").hold(gate), DryRunReply().hold(gate)});
  RawCaller streaming = call(stream_request);
  streaming.wait_for("one");
  RawCaller waiting = call(stream_request);
  while (backend->call_count() < 2) std::this_thread::yield();
  stop(5ms);
  const Frames frames = streaming.take_response().frames();
  EXPECT_THAT(frames.all("/error/code"), ElementsAre("cancelled"));
  EXPECT_FALSE(frames.is_done);
  EXPECT_EQ(waiting.take_response().status(), 503);
  join();
  EXPECT_EQ(backend->cancelled_count(), 2U);
}

TEST(Server, SharesAContextWithItsOwnClient) {
  asio::io_context io;
  Server server(io.get_executor(), Client(std::make_shared<DryRunBackend>()));
  ClientConfig config;
  config.base_url = server.url();  // By default it listens on a free port of 127.0.0.1.
  const Client client(io.get_executor(), config);

  const ChatRequest request("m", {Message::user("Hello there")});
  EXPECT_THAT(run(io, collect(client.stream(request))).text(), HasSubstr("Hello there"));
  EXPECT_THAT(run(io, client.complete(request)).text(), HasSubstr("Hello there"));
  EXPECT_EQ(run(io, client.list_models()).at(0).id, "dry-run");
  server.stop();
  io.run();
  EXPECT_EQ(error_of(io, client.list_models()).kind(), ErrorKind::connection);
}

TEST(Server, DealsConnectionsToItsWorkers) {
  asio::thread_pool pool(3);
  const std::array backends{std::make_shared<DryRunBackend>(), std::make_shared<DryRunBackend>()};
  const auto home = asio::make_strand(pool);
  Server server(home, Client(backends[0]));
  asio::post(home, [&] { server.add_worker(asio::make_strand(pool), Client(backends[1])); });
  for (int i = 0; i < 6; ++i) {
    EXPECT_TRUE(RawCaller(server.port(), stream_request).take_response().frames().is_done);
  }
  asio::post(home, [&] { server.stop(); });
  pool.join();
  EXPECT_EQ(backends[0]->call_count(), 3U);
  EXPECT_EQ(backends[1]->call_count(), 3U);
}

TEST(Server, MayBeDestroyedWithItsContextAtAnyMoment) {
  for (int steps = 0; steps < 16; ++steps) {
    DryRunConfig offline;
    offline.script = {DryRunReply("one").delay(1h)};
    const auto backend = std::make_shared<DryRunBackend>(offline);
    std::optional<RawCaller> caller;
    {
      asio::io_context io;
      ServerConfig config;
      config.on_call = [](const ServedCall&) { ADD_FAILURE() << "reported after destruction"; };
      std::optional<Server> server(std::in_place, io.get_executor(), Client(backend), config);
      caller.emplace(server->port(), stream_request);
      for (int i = 0; i < steps; ++i) io.poll_one();
      server.reset();
      if (steps % 2 == 0) io.run();
    }
    EXPECT_EQ(backend->cancelled_count(), backend->call_count());
    EXPECT_EQ(backend.use_count(), 1);
  }
}

TEST(Server, RefusesSettingsThatItCannotServeSafely) {
  asio::io_context io;
  const Client client(std::make_shared<DryRunBackend>());
  const Server first(io.get_executor(), client);
  const auto refusal = [&](const std::string& address, std::uint16_t port, const std::string& key) {
    ServerConfig config;
    config.address = address;
    config.port = port;
    config.key = key;
    return std::string(error_of([&] { Server(io.get_executor(), client, config).stop(); }).what());
  };
  EXPECT_THAT(refusal("0.0.0.0", 0, ""), HasSubstr("without a key"));
  EXPECT_THAT(refusal("127.0.0.1", 0, " "), HasSubstr("blank"));
  EXPECT_THAT(refusal("a.test", 0, ""), HasSubstr("not an IP address"));
  EXPECT_THAT(refusal("localhost", first.port(), ""),
              HasSubstr(make_error_code(asio::error::address_in_use).message()));
}

}  // namespace cochat::test::server_tests
