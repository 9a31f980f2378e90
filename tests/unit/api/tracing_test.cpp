// The names for tracing, keys, embeddings and error codes, and the snippets of docs/production.md
// and docs/requests.md. A release may add to this, and change nothing.

#include <boost/asio/detached.hpp>
#include <cochat/cochat.hpp>
#include <map>
#include <numeric>

#include "support/async.hpp"

namespace api::tracing_test {

namespace asio = boost::asio;
using cochat::test::run;

class ApiTracing : public testing::Test {
 protected:
  asio::io_context io;
  std::shared_ptr<cochat::Backend> backend = std::make_shared<cochat::DryRunBackend>();
  cochat::ChatRequest request{"m", {cochat::Message::user("Hello")}};
};

struct Span {
  std::string name;
  std::map<std::string, std::string> attributes;
  std::string traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
};

TEST_F(ApiTracing, KeepsASpan) {
  std::vector<Span> exported;
  cochat::ClientConfig config;
  config.observer.on_start = [&exported](cochat::CallStart& start) {
    auto span = std::make_shared<Span>();
    span->name = std::string(start.operation) + ' ' + start.model;
    start.headers.emplace_back("traceparent", span->traceparent);
    start.observer.on_end = [&exported, span](const cochat::CallEnd& end) {
      span->attributes["gen_ai.response.model"] = end.model;
      if (end.error) span->attributes["error.type"] = to_string(end.error->kind());
      exported.push_back(*span);
    };
  };
  const cochat::Client client(backend, config.observer);
  run(io, client.complete(request));
  run(io, client.embed(cochat::EmbedRequest(std::vector<std::string>{"a"})));
  ASSERT_EQ(exported.size(), 2U);
  EXPECT_EQ(exported[0].name, "chat m");
  EXPECT_EQ(exported[1].attributes.at("gen_ai.response.model"), "dry-run");
}

TEST_F(ApiTracing, NamesOfTracing) {
  cochat::CallStart start;
  cochat::CallEnd end;
  cochat::AttemptInfo attempt("none");
  cochat::CallOptions options;
  options.api_key = "k";
  options.observer.on_start = [&start](cochat::CallStart& seen) { start = seen; };
  options.observer.on_attempt = [&attempt](const cochat::AttemptInfo& seen) { attempt = seen; };
  options.observer.on_wire = [](const cochat::WireText& wire) { FAIL() << wire.text; };
  options.observer.on_end = [&end](const cochat::CallEnd& seen) { end = seen; };
  run(io, collect(cochat::Client(backend).stream(request, options)));
  EXPECT_TRUE(start.is_streamed && start.request != nullptr && attempt.is_new);
  EXPECT_EQ(std::tie(end.id, end.started_at, end.upstream, end.request_id),
            std::tie(start.id, start.started_at, attempt.upstream, attempt.request_id));
  EXPECT_EQ(std::tie(end.upstream, end.attempts, end.answer_id, end.finish_reason),
            std::tuple("dry-run", 1, "chatcmpl-dry-run", cochat::FinishReason::stop));
  EXPECT_LE(end.first_token.value(), end.duration);
  EXPECT_TRUE(end.outcome == cochat::Outcome::finished && !end.error && end.usage);

  const cochat::WireText::Direction direction = cochat::WireText::sent;
  EXPECT_NE(cochat::WireText(cochat::WireText::received, "").direction, direction);
  EXPECT_EQ(cochat::WireText(direction, "").call_id, 0U);
  EXPECT_EQ(cochat::ErrorDetails().body, "");
}

asio::awaitable<std::string> nearest(cochat::Client client, std::vector<std::string> texts,
                                     std::string question) {
  cochat::EmbedRequest request("text-embedding-3-small", texts);
  request.texts.push_back(question);
  const cochat::Embeddings result = co_await client.embed(request);

  const std::vector<float>& asked = result.vectors.back();
  std::map<float, std::string> by_closeness;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const float dot =
        std::inner_product(asked.begin(), asked.end(), result.vectors[i].begin(), 0.F);
    by_closeness[dot] = texts[i];
  }
  co_return by_closeness.rbegin()->second;
}

TEST_F(ApiTracing, RetrievesOffline) {
  const std::vector<std::string> texts{"Refunds take five days.", "Shipping to Norway is free.",
                                       "We are closed on Sunday."};
  const cochat::Client client(backend);
  EXPECT_EQ(run(io, nearest(client, texts, "How long do refunds take?")), texts[0]);
  EXPECT_EQ(run(io, nearest(client, texts, "What does SHIPPING cost?")), texts[1]);
}

TEST_F(ApiTracing, NamesOfEmbeddingsAndCodes) {
  cochat::EmbedRequest texts("e", {"a b"});
  texts.dimensions = 3;
  texts.batch_size = 1;
  texts.extra["user"] = "u";
  EXPECT_NE(texts, cochat::EmbedRequest());
  const cochat::Embeddings result = run(io, backend->embed(texts, cochat::CallOptions()));
  EXPECT_EQ(result.model, "e");
  EXPECT_EQ(result.usage.value().prompt_tokens, 2);

  cochat::DryRunConfig config;
  config.strict = true;
  const cochat::Client client(std::make_shared<cochat::DryRunBackend>(config));
  std::optional<cochat::Error> error;
  cochat::Embeddings again;
  client.async_complete(io.get_executor(), request, {}, error, asio::detached);
  client.async_embed(
      io.get_executor(), texts, {},
      [&again](boost::system::error_code, cochat::Embeddings seen) { again = std::move(seen); });
  io.restart();
  io.run();
  EXPECT_EQ(error.value().kind(), cochat::ErrorKind::invalid_request);
  EXPECT_EQ(again, result);
}

}  // namespace api::tracing_test
