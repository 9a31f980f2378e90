#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/ssl/ssl_stream.hpp>
#include <cochat/beast.hpp>
#include <cochat/client.hpp>
#include <cochat/dry_run.hpp>
#include <string>
#include <thread>

#include "dialects.hpp"
#include "raw_caller.hpp"
#include "support/async.hpp"
#include "support/certificates.hpp"
#include "support/listening.hpp"

namespace cochat::test::beast_tests {

namespace beast = boost::beast;
using asio::ip::tcp;
using testing::ElementsAre;
using testing::HasSubstr;

class WriteAnswer : public testing::Test {
 protected:
  WriteAnswer() {
    options.observer.on_end = [this](const CallEnd& end) { ends.push_back(end.outcome); };
  }

  async_generator<ChatChunk> play(DryRunReply reply) {
    DryRunConfig offline;
    offline.script = {std::move(reply)};
    backend = std::make_shared<DryRunBackend>(offline);
    return Client(backend).stream(ChatRequest("m", {Message::user("Hi")}));
  }

  /// Answers one call of cochat's own client over TLS, and lets `consume` read it.
  template <class Consume>
  AnswerResult over_tls(DryRunReply reply, Consume consume) {
    const Certificates certificates;
    const ServerTls files = certificates.server();
    asio::ssl::context tls(asio::ssl::context::tls_server);
    tls.use_certificate_chain_file(files.certificate_file);
    tls.use_private_key_file(files.key_file, asio::ssl::context::pem);
    ClientConfig config;
    config.base_url = "https://127.0.0.1:" + std::to_string(port()) + "/v1";
    config.tls.ca_file = certificates.ca_file();
    const std::jthread caller([&] {
      asio::io_context own;
      const Client client(own.get_executor(), config);
      run(own, consume(client.stream(ChatRequest("m", {Message::user("Hi")}))));
    });
    beast::ssl_stream<beast::tcp_stream> stream(acceptor.accept(), tls);
    stream.handshake(asio::ssl::stream_base::server);
    std::string received;
    asio::read_until(stream, asio::dynamic_buffer(received), "\"Hi\"");
    return run(io, write_answer(stream, request, play(std::move(reply)), options));
  }

  unsigned short port() const { return acceptor.local_endpoint().port(); }

  asio::io_context io;
  tcp::acceptor acceptor{io, tcp::endpoint(asio::ip::address_v4::loopback(), 0)};
  beast::http::request<beast::http::empty_body> request{beast::http::verb::post, "/", 11};
  AnswerOptions options;
  std::shared_ptr<DryRunBackend> backend;
  std::vector<Outcome> ends;
};

TEST_F(WriteAnswer, OutlastsTheTimeoutOfATcpStreamAndAddsHeaders) {
  RawCaller caller(port());
  beast::tcp_stream stream(acceptor.accept());
  stream.expires_after(std::chrono::milliseconds(1));
  options.headers = {{"Access-Control-Allow-Origin", "*"}, {"cache-control", "no-store"}};
  auto chunks = play(DryRunReply("one").delay(std::chrono::milliseconds(20)).text(" two"));
  const AnswerResult result = run(io, write_answer(stream, request, std::move(chunks), options));
  EXPECT_EQ(result.status, 200);
  EXPECT_TRUE(result.keep_alive);
  EXPECT_THAT(ends, ElementsAre(Outcome::finished));
  const RawResponse response = caller.take_response();
  EXPECT_EQ(response.header("Access-Control-Allow-Origin"), "*");
  EXPECT_EQ(response.header("Cache-Control"), "");
  EXPECT_EQ(response.frames().text(), "one two");
}

TEST_F(WriteAnswer, AnswersAndRefusesInTheDialectOfTheRequest) {
  RawCaller caller(port());
  tcp::socket socket = acceptor.accept();
  const auto answer = [&](Api api, const std::string& body) {
    const ServedRequest served = ServedRequest::from_json(api, boost::json::parse(body));
    EXPECT_EQ(served.chat.messages.at(0).role, Role::user);
    options = served.answer;
    EXPECT_EQ(run(io, write_answer(socket, request, play(DryRunReply("one two")), options)).chunks,
              2U);
    return caller.take_response();
  };
  for (const WireDialect& dialect : wire_dialects) {
    EXPECT_THAT(answer(dialect.api, dialect.body(R"(,"stream":true)")).body,
                HasSubstr(dialect.end));
    EXPECT_EQ(answer(dialect.api, dialect.body()).json(dialect.text_pointer), "one two");
    run(io, write_error(socket, request, Error(ErrorKind::rate_limit, "slow down"), options));
    expect_refusal(caller.take_response(), dialect.api, 429, "slow down");
  }
}

TEST_F(WriteAnswer, RefusesAHeaderThatWouldBreakTheResponse) {
  const RawCaller caller(port());
  tcp::socket socket = acceptor.accept();
  for (const Headers& headers : {Headers{{"A", "b\r\nC: d"}}, Headers{{"A: b", "c"}},
                                 Headers{{"", "a"}}, Headers{{"content-length", "1"}}}) {
    options.headers = headers;
    const Error error = error_of(io, write_answer(socket, request, play({}), options));
    EXPECT_EQ(error.kind(), ErrorKind::invalid_request);
  }
}

TEST_F(WriteAnswer, CancellationTellsTheCallerAndEndsTheSource) {
  RawCaller caller(port());
  tcp::socket socket = acceptor.accept();
  asio::cancellation_signal cancel;
  options.observer.on_first_output = [&](const ChatChunk&) {
    cancel.emit(asio::cancellation_type::terminal);
  };
  asio::co_spawn(
      io, write_answer(socket, request, play(DryRunReply("one").hold({})), options),
      asio::bind_cancellation_slot(cancel.slot(), [&](auto failure, AnswerResult result) {
        EXPECT_FALSE(failure || result.keep_alive);
        EXPECT_EQ(backend->cancelled_count(), 1U);
      }));
  io.run();
  EXPECT_THAT(ends, ElementsAre(Outcome::cancelled));
  EXPECT_THAT(caller.take_response().frames().all("/error/code"), ElementsAre("cancelled"));
}

TEST_F(WriteAnswer, WritesThroughTls) {
  const std::string large(100'000, 'y');
  const auto check = [&](async_generator<ChatChunk> chunks) -> asio::awaitable<void> {
    const ChatCompletion answer = co_await collect(std::move(chunks));
    EXPECT_TRUE(answer.text() == "one" + large);
  };
  const AnswerResult result = over_tls(DryRunReply("one").chunk(ChatChunk(large)), check);
  EXPECT_EQ(result.end.outcome, Outcome::finished);
}

TEST_F(WriteAnswer, NoticesAHangUpThroughTls) {
  skip_under_wine("Wine reports no end of a connection behind unread bytes.");
  options.times.keep_alive = Timeouts::never;
  const auto leave = [](async_generator<ChatChunk> chunks) -> asio::awaitable<void> {
    co_await chunks.next();
  };
  EXPECT_EQ(over_tls(DryRunReply("one").hold({}), leave).end.outcome, Outcome::cancelled);
  EXPECT_EQ(backend->cancelled_count(), 1U);
}

TEST(BeastServiceExample, StreamsAnAnswerAndRefusesAnEmptyQuestion) {
  const Listening service({program_path("beast_service"), "0"}, {{"OPENAI_BASE_URL", ""}});
  RawCaller caller(service.port());
  EXPECT_EQ(caller.ask(post("")).status(), 400);
  const Frames frames = caller.ask(post("What is a coroutine?")).frames();
  EXPECT_THAT(frames.text(), HasSubstr("What is a coroutine?"));
  EXPECT_THAT(frames.all("/model"), testing::Each("helpdesk"));
  EXPECT_TRUE(frames.is_done);
}

}  // namespace cochat::test::beast_tests
