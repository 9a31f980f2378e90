#include <zlib.h>

#include <atomic>
#include <thread>

#include "support/calls.hpp"
#include "support/versions.hpp"

namespace cochat::test::streaming {

TEST(Stream, SendsNothingBeforeTheFirstPull) {
  const ScriptServer server(answer_with("hi"));
  asio::io_context io;
  auto stream = Client(io.get_executor(), server.config()).stream(question());
  io.run();
  EXPECT_EQ(server.connections(), 0U);
  // It has kept its client and its request.
  EXPECT_EQ(run(io, stream.next())->text(), "hi");
  EXPECT_THAT(server.requests().at(0).body, HasSubstr("Hello"));
}

TEST(Stream, GivesEachEventAsSoonAsItsLastByteArrives) {
  const Certificates certificates;
  for (const ServerTls& tls : {ServerTls(), certificates.server()}) {
    // The event's HTTP chunk has not even been closed.
    const ScriptServer server(
        [](Exchange& exchange) {
          exchange.begin();
          exchange.send("fff\r\n" + text_event("alone"));
          exchange.wait_for_close();
        },
        tls);
    ClientConfig config = server.config();
    config.tls.ca_file = certificates.ca_file();
    asio::io_context io;
    auto stream = Client(io.get_executor(), config).stream(question());
    const auto before = ChatChunk::Clock::now();
    const ChatChunk chunk = run(io, stream.next()).value();
    EXPECT_EQ(chunk.text(), "alone");
    EXPECT_GT(chunk.received_at(), before);
    EXPECT_LE(chunk.received_at(), ChatChunk::Clock::now());
  }
}

COCHAT_FOR_EACH_HTTP_VERSION(AnyStream);

TEST_P(AnyStream, ReadsOnlyWhenPulledAndDoesNotHoldRunWhileParked) {
  std::atomic<bool> has_sent_all = false;
  const ScriptServer server(
      [&](Exchange& exchange) {
        exchange.begin();
        const std::string piece = text_event(std::string(1 << 16, 'x'));
        for (int i = 0; i < 4096; ++i) exchange.chunk(piece);  // Far more than TCP buffers.
        has_sent_all = true;
      },
      tls());
  asio::io_context io;
  {
    auto stream = Client(io.get_executor(), server.config()).stream(question());
    run(io, stream.next());
    io.restart();
    io.run();
  }
  server.wait_for_ended(1);
  EXPECT_FALSE(has_sent_all);
}

TEST_P(AnyStream, ACutIsAStickyErrorAfterWhatArrived) {
  for (const bool is_reset : {false, true}) {
    std::promise<void> was_read;
    const ScriptServer server(
        [&](Exchange& exchange) {
          exchange.begin();
          exchange.chunk(text_event("half"));
          was_read.get_future().wait();
          if (is_reset) exchange.reset();
        },
        tls());
    ClientConfig config = server.config();
    config.max_retries = 2;
    asio::io_context io;
    auto stream = Client(io.get_executor(), config).stream(question());
    EXPECT_EQ(run(io, stream.next())->text(), "half");
    was_read.set_value();
    for (int i = 0; i < 2; ++i) EXPECT_EQ(error_of(io, stream.next()).kind(), ErrorKind::truncated);
    EXPECT_EQ(server.requests().size(), 1U);
  }
}

TEST(Stream, IsCutIfARequestedChoiceNeverComesWhereverNIsSet) {
  const ScriptServer server(
      [](Exchange& exchange) { exchange.respond(200, text_event("a", "stop")); });
  ClientConfig config = server.config();
  EXPECT_EQ(ask(config), "a");
  config.extra_body["n"] = 2;
  EXPECT_EQ(failure_of(config).kind(), ErrorKind::truncated);
}

TEST(StreamThreads, ChunksOutliveTheStreamAndGoToOtherThreads) {
  const ScriptServer server([](Exchange& exchange) {
    exchange.respond(200,
                     text_event("a") + text_event("b") + text_event(std::string(99, 'c'), "stop"));
  });
  std::vector<ChatChunk> chunks;
  {
    asio::io_context io;
    chunks = run(io, to_vector(Client(io.get_executor(), server.config()).stream(question())));
  }
  ASSERT_EQ(chunks.size(), 3U);
  const std::jthread other(
      [chunk = chunks[0]]() mutable { EXPECT_EQ(chunk.set_id("mine").text(), "a"); });
  EXPECT_EQ(chunks[1].id(), "c1");
  EXPECT_EQ(chunks[1].id().data(), chunks[2].id().data());
  EXPECT_EQ(chunks[2].text().size(), 99U);
}

TEST(Stream, ReadsEveryFramingOfHttp) {
  const std::string body = text_event("hi", "stop");
  std::ostringstream size;
  size << std::hex << body.size();
  const std::string chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n" + size.str() +
                              ";a=b\r\n" + body + "\r\n0\r\nTrailer: t\r\n\r\n";
  for (const std::string& reply : {"HTTP/1.0 200 OK\r\n\r\n" + body,
                                   "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\nLink: "
                                   "x\r\n\r\nHTTP/1.1 200 OK\r\n\r\n" +
                                       body,
                                   chunked}) {
    const ScriptServer server([&](Exchange& exchange) {
      for (const char byte : reply) exchange.send({&byte, 1});
    });
    EXPECT_EQ(ask(server.config()), "hi") << reply;
  }
}

TEST(Stream, NamesAReplyThatIsNotHttpOrHasTooManyHeaders) {
  const std::string chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
  for (const auto& [reply, kind] : std::vector<std::pair<std::string, ErrorKind>>{
           {"SSH-2.0\r\n", ErrorKind::malformed},
           {"HTTP/1.1 200 OK\nA: b\n\n", ErrorKind::malformed},
           {chunked + "zz\r\n", ErrorKind::malformed},
           {"HTTP/1.1 200 OK\r\nContent-Encoding: br\r\n\r\n", ErrorKind::malformed},
           {"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\nplain text", ErrorKind::malformed},
           {"HTTP/1.1 200 OK\r\nA: " + std::string(70000, 'a'), ErrorKind::limit},
           {chunked + "1;" + std::string(70000, 'a'), ErrorKind::malformed}}) {
    const ScriptServer server([bytes = reply](Exchange& exchange) {
      exchange.send(bytes);
      exchange.wait_for_close();
    });
    EXPECT_EQ(failure_of(server.config()).kind(), kind) << reply.substr(0, 60);
  }
}

/// One gzip member, or the start of one that can be decoded as far as it goes.
std::string gzip(std::string text, int flush) {
  z_stream packer{};
  deflateInit2(&packer, 6, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&packer, static_cast<uLong>(text.size())) + 16, '\0');
  packer.next_in = reinterpret_cast<Bytef*>(text.data());
  packer.avail_in = static_cast<uInt>(text.size());
  packer.next_out = reinterpret_cast<Bytef*>(packed.data());
  packer.avail_out = static_cast<uInt>(packed.size());
  deflate(&packer, flush);
  packed.resize(packer.total_out);
  deflateEnd(&packer);
  return packed;
}

TEST_P(AnyStream, DecodesGzipAsItArrivesAndWithinTheLimit) {
  const std::string large(100'000, 'x');
  const ScriptServer server(
      [&](Exchange& exchange) {
        exchange.begin(200, {{"Content-Encoding", "gzip"}});
        exchange.chunk(gzip(text_event("a"), Z_FINISH) + gzip(text_event(large), Z_SYNC_FLUSH));
        exchange.wait_for_close();
      },
      tls());
  asio::io_context io;
  ClientConfig config = server.config();
  auto stream = Client(io.get_executor(), config).stream(question());
  EXPECT_EQ(run(io, stream.next())->text(), "a");
  EXPECT_EQ(run(io, stream.next())->text(), large);
  EXPECT_EQ(server.requests()[0].headers.at("accept-encoding"), "identity");
  config.limits.event_bytes = 50'000;
  EXPECT_EQ(failure_of(config).kind(), ErrorKind::limit);
}

TEST(Complete, AsksForOneBodyAndTakesEitherForm) {
  const ScriptServer server([](Exchange& exchange) {
    if (exchange.number > 1) return answer_with(std::string(5000, 'x'))(exchange);
    exchange.respond(200,
                     R"({"choices":[{"message":{"content":"whole"}}],"usage":{"total_tokens":3}})");
  });
  asio::io_context io;
  ClientConfig config = server.config();
  const Client client(io.get_executor(), config);
  const ChatCompletion answer = run(io, client.complete(question()));
  EXPECT_EQ(answer.text(), "whole");
  EXPECT_EQ(answer.usage.value().total_tokens, 3);
  EXPECT_THAT(server.requests()[0].body, HasSubstr(R"("stream":false)"));
  EXPECT_EQ(run(io, client.complete(question())).text().size(), 5000U);
  config.limits.answer_bytes = 4000;
  EXPECT_EQ(error_of(io, Client(io.get_executor(), config).complete(question())).kind(),
            ErrorKind::limit);
}

TEST_P(AnyStream, ModelsAreListedWithRetries) {
  const ScriptServer server(
      [](Exchange& exchange) {
        if (exchange.number == 1) return exchange.respond(503, "", {{"retry-after-ms", "0"}});
        exchange.respond(
            200, exchange.number == 2 ? R"({"data":[{"id":"a","owned_by":"me"}]})" : "<html>");
      },
      tls());
  asio::io_context io;
  ClientConfig config = server.config();
  config.max_retries = 1;
  const Client client(io.get_executor(), config);
  const std::vector<ModelInfo> models = run(io, client.list_models());
  ASSERT_EQ(models.size(), 1U);
  EXPECT_EQ(models[0].id + models[0].owned_by, "ame");
  EXPECT_EQ(server.requests()[0].method + server.requests()[0].target, "GET/v1/models");
  EXPECT_EQ(error_of(io, client.list_models()).kind(), ErrorKind::malformed);
}

}  // namespace cochat::test::streaming
