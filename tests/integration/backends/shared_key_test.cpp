#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>
#include <cochat/shared_key.hpp>

#include "async/wait_queue.hpp"
#include "support/calls.hpp"
#include "support/system.hpp"

namespace cochat::test::shared_keys {

/// Gives "token1", "token2" and so on, once its gate is open.
struct Issuer {
  asio::awaitable<std::string> fetch() {
    const int number = ++fetches;
    co_await gate.wait();
    if (fails) throw std::runtime_error("no login");
    co_return " token" + std::to_string(number) + '\n';
  }
  SharedKey key(std::chrono::milliseconds lifetime = 1h) {
    return SharedKey([this] { return fetch(); }, lifetime);
  }

  async::Latch gate;
  std::atomic<int> fetches = 0;
  bool fails = false;
};

/// It takes only `token`.
ScriptServer::Script taking(const std::string& token) {
  return [token](Exchange& exchange) {
    const std::string sent = exchange.request.headers.at("authorization");
    sent == "Bearer " + token ? answer_with("hi")(exchange)
                              : exchange.respond(401, "bad " + sent.substr(7));
  };
}

TEST(SharedKey, ThoseWhoWaitShareOneFetchAndItsFailure) {
  for (const bool fails : {false, true}) {
    asio::io_context io;
    Issuer issuer;
    issuer.fails = fails;
    const SharedKey key = issuer.key();
    std::array<Background, 3> calls;
    for (Background& call : calls) call.start(io, key());
    issuer.gate.open();
    for (const Background& call : calls) call.wait(io);
    EXPECT_EQ(issuer.fetches, 1);
    for (const Background& call : calls) EXPECT_EQ(call.error.has_value(), fails);
    issuer.fails = false;
    EXPECT_EQ(run(io, key()), fails ? "token2" : "token1");
  }
}

TEST(SharedKey, ACancelledFetchPassesToTheNextCaller) {
  asio::io_context io;
  Issuer issuer;
  const SharedKey key = issuer.key();
  std::array<Background, 2> calls;
  for (Background& call : calls) call.start(io, key());
  calls[0].cancel();
  calls[0].wait(io);
  issuer.gate.open();
  calls[1].wait(io);
  EXPECT_FALSE(calls[1].error);
  EXPECT_EQ(run(io, key()), "token2");
}

TEST(SharedKey, IsFetchedAgainOnlyOnceItIsOldOrForgotten) {
  asio::io_context io;
  Issuer issuer;
  issuer.gate.open();
  const SharedKey key = issuer.key();
  EXPECT_EQ(run(io, key()), "token1");
  key.forget("token0");
  EXPECT_EQ(run(io, key()), "token1");
  key.forget("token1");
  EXPECT_EQ(run(io, key()), "token2");
  const SharedKey brief = issuer.key(0ms);
  EXPECT_NE(run(io, brief()), run(io, brief()));
}

TEST(SharedKey, A401RenewsItOnceForAllThreadsAndUsesNoRetry) {
  const ScriptServer server(taking("token2"));
  Issuer issuer;
  issuer.gate.open();
  ClientConfig config = server.config();
  config.api_key_provider = issuer.key();
  asio::thread_pool threads(4);
  const Client client(threads.get_executor(), config);
  std::vector<std::future<ChatCompletion>> calls(12);
  for (auto& call : calls)
    call = asio::co_spawn(threads, collect(client.stream(question())), asio::use_future);
  for (auto& call : calls) EXPECT_EQ(call.get().text(), "hi");
  EXPECT_EQ(issuer.fetches, 2);
  threads.join();
}

TEST(SharedKey, ASecond401EndsTheCallAndATenantsOwnRenewsNothing) {
  const ScriptServer server(taking("another"));
  Issuer issuer;
  issuer.gate.open();
  ClientConfig config = server.config();
  config.api_key_provider = issuer.key();
  EXPECT_THAT(failure_of(config).what(), HasSubstr("bad [REDACTED]"));
  CallOptions tenant;
  tenant.api_key = "token2";
  failure_of(config, tenant);
  EXPECT_EQ(server.requests().size(), 3U);
  EXPECT_EQ(issuer.fetches, 2);
}

const std::string sleep_long = is_windows ? "ping -n 600 127.0.0.1" : "sleep 600";

TEST(KeyCommand, GivesItsOutputThoughWhatItLeavesRunningKeepsItsPipes) {
  const ScriptServer server(taking("token"));
  ClientConfig config = server.config();
  config.api_key_provider = key_from_command(
      is_windows ? "start /b " + sleep_long + " >&2& echo token& echo Warning>&2"
                 : R"(cat; sleep 600 & printf '\357\273\277token\r\n'; echo Warning >&2)");
  EXPECT_EQ(ask(config), "hi");
}

TEST(KeyCommand, ThatFailsSaysWhyAndNothingIsSent) {
  const ScriptServer server(answer_with("hi"));
  ClientConfig config = server.config();
  config.max_retries = 2;
  // Each for sh and for cmd.exe.
  for (const auto& [posix, windows, cause] : std::vector<std::array<std::string, 3>>{
           {"echo s3cr3t-t0ken; echo log in: s3cr3t-t0ken >&2; exit 3",
            "echo s3cr3t-t0ken& echo log in: s3cr3t-t0ken>&2& exit 3",
            "exited with status 3: log in: [REDACTED]"},
           {"no-such-program", "no-such-program", is_windows ? "no-such-program" : "not found"},
           {"true", "rem", "printed nothing"},
           {"echo Updated.; echo s3cr3t-t0ken", "echo Updated.& echo s3cr3t-t0ken",
            "more than a token"},
           {R"(echo '{"token":"s3cr3t-t0ken"}')", R"(echo {"token":"s3cr3t-t0ken"})",
            "more than a token"},
           {"yes", "for /l %i in (1,1,99) do @echo " + std::string(1000, 'y'), "over 64 KiB"}}) {
    config.api_key_provider = key_from_command(is_windows ? windows : posix);
    const Error error = failure_of(config);
    EXPECT_EQ(error.kind(), ErrorKind::authentication);
    EXPECT_THAT(error.what(), testing::AllOf(HasSubstr(cause), testing::Not(HasSubstr("s3cr3t"))));
  }
  EXPECT_EQ(server.connections(), 0U);
}

TEST(KeyCommand, ThatHangsBlocksNoThreadAndEndsWithItsCall) {
  const ScriptServer server(answer_with("hi"));
  ClientConfig config = server.config();
  config.api_key_provider = key_from_command(sleep_long);
  config.timeouts.connect = 50ms;
  config.max_retries = 1000;
  const Error error = failure_of(config);
  EXPECT_EQ(error.kind(), ErrorKind::authentication);
  EXPECT_THAT(error.what(), HasSubstr("no token within the connect timeout"));
  EXPECT_EQ(server.connections(), 0U);
}

}  // namespace cochat::test::shared_keys
