#include <map>

#include "support/calls.hpp"
#include "support/versions.hpp"

namespace cochat::test::buffering {

COCHAT_FOR_EACH_HTTP_VERSION(Buffers);

constexpr std::size_t flood_events = 2000;

/// Sends 2 MB as fast as it can.
void flood(Exchange& exchange) {
  std::string events;
  for (std::size_t i = 0; i < flood_events; ++i) events += text_event(std::string(1000, 'x'));
  exchange.respond(200, events + done_event);
}

TEST_P(Buffers, OfAFastStreamAreChargedAndOfASlowOneAreNot) {
  const ScriptServer server(
      [](Exchange& exchange) {
        exchange.number == 1 ? answer_with("hi")(exchange) : flood(exchange);
      },
      tls());
  std::size_t most = 0;
  CallOptions options;
  options.on_buffer = [&](std::size_t bytes) { most = std::max(most, bytes); };
  ask(server.config(), options);
  EXPECT_EQ(most, 0U);
  ask(server.config(), options);
  EXPECT_GE(most, 65536U);
}

TEST_P(Buffers, StaySmallIfTheBudgetRefusesAndTheCallGoesOn) {
  const Certificates certificates;
  ServerTls encrypted = certificates.http2_server();
  encrypted.offers_http2 = is_http2();
  const ScriptServer server(flood, encrypted);
  int refusals = 0;
  CallOptions options;
  options.on_buffer = [&](std::size_t) {
    ++refusals;
    throw std::bad_alloc();
  };
  asio::io_context io;
  const Client client(io.get_executor(), server.config());
  std::map<ChatChunk::Clock::time_point, int> chunks_by_read;
  for (const ChatChunk& chunk : run(io, to_vector(client.stream(question(), options)))) {
    ++chunks_by_read[chunk.received_at()];
  }
  EXPECT_EQ(refusals, 1);
  int total = 0;
  for (const auto& [time, chunks] : chunks_by_read) {
    EXPECT_LE(chunks, is_http2() ? 32 : 8);
    total += chunks;
  }
  EXPECT_EQ(total, flood_events);
}

}  // namespace cochat::test::buffering
