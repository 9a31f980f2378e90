#include <openssl/x509v3.h>

#include <atomic>
#include <future>
#include <thread>

#include "support/raw_listener.hpp"
#include "transport/http_client.hpp"
#include "transport/net/tls_context.hpp"

namespace cochat::test::sending {

/// A request that fills the buffers of a server which does not read it.
class LargeRequest : public testing::Test {
 protected:
  LargeRequest() {
    ClientConfig config;
    config.base_url = listener->url();
    config.max_retries = 0;
    call.start(io, Client(io.get_executor(), config).complete(question(std::string(size, 'x'))));
    listener->accept(io);
  }

  static constexpr std::size_t size = 12 << 20;
  static constexpr std::string_view refusal = "HTTP/1.1 413 Large\r\nContent-Length: 0\r\n\r\n";
  Background call;
  asio::io_context io;
  std::optional<RawListener> listener{std::in_place};
};

TEST_F(LargeRequest, ARefusalIsReadThoughTheServerNeitherReadsNorCloses) {
  listener->send("HTTP/1.1 100 Continue\r\n\r\n");
  listener->send(refusal);
  call.wait(io);
  EXPECT_EQ(call.error.value().status(), 413);
  EXPECT_LT(listener->wait_for_close(), size);
}

TEST_F(LargeRequest, ARefusalIsReadIfTheServerCloses) {
  listener->send(refusal);
  listener.reset();
  call.wait(io);
  EXPECT_EQ(call.error.value().status(), 413);
}

TEST_F(LargeRequest, GoesOnAfterAnEarlyAcceptance) {
  listener->send("HTTP/1.1 200 OK\r\n\r\n" + text_event("hi", "stop") + done_event);
  std::future<std::size_t> received = std::async([&] { return listener->wait_for_close(); });
  call.wait(io);
  EXPECT_FALSE(call.error);
  EXPECT_GT(received.get(), size);
}

/// A clock that moves by `step` whenever it is read.
struct SteppingProgress final : transport::Progress {
  Clock::time_point begin_connecting() override { return end_of_time; }
  void begin_request() override {}
  Clock::time_point now() const override { return time += step; }

  Clock::duration step{};
  mutable Clock::time_point time;
};

TEST(KeptConnection, IsReplacedForFreeOnlyIfItDiesWithinAMomentOfTheWrite) {
  const ScriptServer server([](Exchange& exchange) {
    if (exchange.number % 2 == 1) exchange.respond(200, "");
  });
  asio::io_context io;
  const transport::Target target(transport::parse_url(server.url(), ""), {}, std::nullopt);
  const transport::ProxyRules proxies{ProxyConfig()};
  transport::HttpClient http(io.get_executor(), {{}, {}, {}, 1000}, proxies, target.url);
  SteppingProgress progress;
  const auto send = [&] {
    return run(io, http.send(target, "body", progress))->next_piece().size();
  };
  send();
  progress.step = 400ms;
  send();
  EXPECT_EQ(server.requests().size(), 3U);
  progress.step = 600ms;
  EXPECT_THAT(error_of(send).what(), HasSubstr("hung up before it replied"));
  EXPECT_EQ(server.requests().size(), 4U);
}

TEST(TrustStore, IsSharedUntilItsFileChanges) {
  const Certificates first;
  const Certificates second;
  const TempDir folder;
  TlsConfig config;
  config.ca_file = folder.write("ca.pem", read_file(first.ca_file()));
  const auto store = transport::trust_store(config);
  EXPECT_EQ(transport::trust_store(config), store);
  EXPECT_EQ(transport::trust_store({}), transport::trust_store({}));
  folder.write("ca.pem", read_file(first.ca_file()) + read_file(second.ca_file()));
  EXPECT_NE(transport::trust_store(config), store);
}

// Each thread compares the CA's key id, as a handshake does. They take turns in a way that TSan
// does not count as an order, so it reports whatever the first one wrote.
TEST(TrustStore, IsNotWrittenToByItsFirstUse) {
  const Certificates certificates;
  TlsConfig config;
  config.ca_file = certificates.ca_file();
  const auto store = transport::trust_store(config);
  X509* ca = X509_OBJECT_get0_X509(sk_X509_OBJECT_value(X509_STORE_get0_objects(store.get()), 0));
  std::atomic<int> turn = 0;
  const auto look = [&](int place) {
    while (turn.load(std::memory_order_relaxed) != place) std::this_thread::yield();
    const ASN1_OCTET_STRING* key_id = X509_get0_subject_key_id(ca);
    EXPECT_EQ(ASN1_OCTET_STRING_cmp(key_id, key_id), 0);
    turn.fetch_add(1, std::memory_order_relaxed);
  };
  const std::jthread second(look, 1);
  look(0);
}

TEST(TrustStore, AFolderCountsBesideTheFile) {
  const Certificates used;
  const TempDir folder;
  folder.write(used.hashed_name(), read_file(used.ca_file()));
  const ScriptServer server(answer_with("hi"), used.server());
  ClientConfig config = server.config();
  config.tls.ca_file = used.client().certificate_file;
  EXPECT_EQ(failure_of(config).kind(), ErrorKind::tls);
  config.tls.ca_directory = folder.path();
  EXPECT_EQ(ask(config), "hi");
}

}  // namespace cochat::test::sending
