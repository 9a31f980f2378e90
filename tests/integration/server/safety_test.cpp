#include <boost/asio/thread_pool.hpp>
#include <future>

#include "served.hpp"
#include "support/script_server.hpp"

namespace cochat::test::server_safety {

using Relayed = Served;

TEST_F(Relayed, AHangUpEndsTheWaitForTheModels) {
  const ScriptServer upstream([](Exchange& exchange) { exchange.wait_for_close(); });
  start(Client(io.get_executor(), upstream.config()));
  RawCaller caller = call(get("/v1/models"));
  upstream.wait_for_requests(1);
  caller.close();
  upstream.wait_for_closed(1);
  EXPECT_EQ(next_call().end.outcome, Outcome::cancelled);
}

TEST_F(Relayed, ACallerIsNotToldTheTextOfTheProgramsOwnException) {
  ClientConfig upstream;
  upstream.base_url = "http://127.0.0.1:1";
  upstream.api_key_provider = []() -> asio::awaitable<std::string> {
    throw std::runtime_error("vault password=hunter2");
  };
  start(Client(io.get_executor(), upstream));
  for (const std::string& request : {std::string(stream_request), get("/v1/models")}) {
    EXPECT_THAT(ask(request).body, testing::HasSubstr("an error of its own"));
    EXPECT_THAT(next_call().end.error.value().what(), testing::HasSubstr("hunter2"));
  }
}

TEST(ServerDestructor, MayGoWithItsContextWhileACallerWaitsForAWholeResult) {
  const ScriptServer upstream([](Exchange& exchange) { exchange.wait_for_close(); });
  std::size_t sent = 0;
  for (const char* path : {"/v1/embeddings", "/v1/responses"}) {
    asio::io_context io;
    const Server server(io.get_executor(), Client(io.get_executor(), upstream.config()));
    const RawCaller caller(server.port(), post_to(path, R"({"input":"a"})"));
    for (++sent; upstream.requests().size() < sent;) io.poll();
  }
  upstream.wait_for_closed(sent);
  EXPECT_EQ(upstream.connections(), 2U);
}

TEST(ServerDestructor, WaitsForAnOnCallThatAWorkerIsIn) {
  asio::thread_pool pool(2);
  std::promise<void> has_entered;
  std::promise<void> may_leave;
  std::atomic<bool> has_left = false;
  ServerConfig config;
  config.on_call = [&](const ServedCall&) {
    has_entered.set_value();
    may_leave.get_future().wait();
    has_left = true;
  };
  std::optional<Server> server(std::in_place, pool.get_executor(),
                               Client(std::make_shared<DryRunBackend>()), config);
  const unsigned short port = server->port();
  const RawCaller caller(port, stream_request);
  has_entered.get_future().wait();
  // The port closes as the destructor begins.
  const std::jthread releaser([&] {
    EXPECT_ANY_THROW(while (true) RawCaller(port).close());
    may_leave.set_value();
  });
  server.reset();
  EXPECT_TRUE(has_left);
  pool.join();
}

}  // namespace cochat::test::server_safety
