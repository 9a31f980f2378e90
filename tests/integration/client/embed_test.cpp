#include <array>
#include <mutex>
#include <set>

#include "support/calls.hpp"
#include "support/latch.hpp"

namespace cochat::test::embedding {

namespace json = boost::json;
using Vectors = std::vector<std::vector<float>>;

/// Gives each text the vector of its length, last text first.
void embed_lengths(Exchange& exchange) {
  const json::array texts = json::parse(exchange.request.body).at("input").as_array();
  json::array data;
  for (std::size_t i = texts.size(); i-- > 0;) {
    data.push_back({{"index", i}, {"embedding", json::array{texts[i].as_string().size(), 0.5}}});
  }
  const json::object usage{{"prompt_tokens", texts.size()}};
  exchange.respond(200, serialize(json::object{{"model", "e"}, {"data", data}, {"usage", usage}}));
}

EmbedRequest in_pairs(std::vector<std::string> texts) {
  EmbedRequest request("e", std::move(texts));
  request.batch_size = 2;
  return request;
}

class Embed : public testing::Test {
 protected:
  Embeddings embed(const ClientConfig& config, const EmbedRequest& request) {
    return run(io, Client(io.get_executor(), config).embed(request));
  }
  Error failure(const ClientConfig& config, const EmbedRequest& request) {
    return error_of([&] { embed(config, request); });
  }

  asio::io_context io;
};

TEST_F(Embed, AsksForBase64AndReadsIt) {
  const ScriptServer server([](Exchange& exchange) {
    exchange.respond(200, R"({"data":[{"embedding":"AACAPwAAIMA="}]})");
  });
  ClientConfig config = server.config();
  config.model = "of-client";
  config.extra_body = {{"temperature", 0}};
  EmbedRequest request(std::vector<std::string>{"é\n"});
  request.dimensions = 2;
  request.extra = {{"input_type", "query"}};
  const Embeddings result = embed(config, request);
  EXPECT_EQ(result.vectors, (Vectors{{1, -2.5}}));
  EXPECT_FALSE(result.usage);
  EXPECT_EQ(server.requests().at(0).target, "/v1/embeddings");
  EXPECT_EQ(server.requests().at(0).body,
            R"({"model":"of-client","input":["é\n"],"dimensions":2,"encoding_format":"base64",)"
            R"("input_type":"query"})");
}

TEST_F(Embed, SplitsALongListAndRetriesEachPart) {
  std::mutex mutex;
  std::set<std::string> refused;
  const ScriptServer server([&](Exchange& exchange) {
    if (const std::lock_guard lock(mutex); refused.insert(exchange.request.body).second) {
      return exchange.respond(429, "", {{"retry-after-ms", "0"}});
    }
    embed_lengths(exchange);
  });
  ClientConfig config = server.config();
  config.max_retries = 1;
  std::vector<CallEnd> ends;
  config.observer.on_start = [](CallStart& start) { EXPECT_EQ(start.operation, "embeddings"); };
  config.observer.on_end = [&ends](const CallEnd& end) { ends.push_back(end); };
  const Embeddings result =
      embed(config, in_pairs({"a", "bb", "ccc", std::string(300'000, 'd'), "eeeee"}));
  EXPECT_EQ(result.vectors, (Vectors{{1, 0.5}, {2, 0.5}, {3, 0.5}, {300'000, 0.5}, {5, 0.5}}));
  EXPECT_EQ(result.usage.value().prompt_tokens, 5);
  ASSERT_EQ(ends.size(), 1U);
  EXPECT_EQ(ends[0].attempts, 8);
  EXPECT_EQ(ends[0].usage, result.usage);
  EXPECT_EQ(ends[0].model, "e");
}

TEST_F(Embed, HasOneTotalTimeoutForAllParts) {
  const ScriptServer server(embed_lengths);
  ClientConfig config = server.config();
  config.timeouts.total = 100ms;
  RateLimitConfig limit;  // Each part waits for far less than that.
  limit.requests_per_minute = 6000;
  limit.burst = 10ms;
  const Client client = with_rate_limit(Client(io.get_executor(), config), limit);
  const Error error = error_of(io, client.embed(in_pairs(std::vector<std::string>(200, "a"))));
  EXPECT_EQ(error.details().timeout, TimeoutKind::total);
}

TEST_F(Embed, HandsOverThePartsInFlightWhenOneFails) {
  Latch all_came(4);
  Latch has_failed(1);
  const ScriptServer server([&](Exchange& exchange) {
    if (exchange.number > 1) all_came.arrive_and_wait();
    if (exchange.request.body.find("bad") != std::string::npos) return exchange.respond(400, "");
    if (exchange.number > 1) has_failed.wait();
    embed_lengths(exchange);
  });
  ClientConfig upstream = server.config();
  upstream.observer.on_end = [&](const CallEnd& end) {
    if (end.error) has_failed.count_down();
  };
  RouterConfig config;
  config.upstreams = {{"only", Client(io.get_executor(), upstream)}};
  CallEnd end;
  CallOptions options;
  options.observer.on_end = [&](const CallEnd& heard) { end = heard; };
  EmbedRequest request("e", {"", "a", "bb", "bad", "dddd", "never", "sent"});
  request.batch_size = 1;
  auto parts = Client(std::make_shared<Router>(config)).embed_parts(request, options);
  std::set<std::size_t> places;
  for (int i = 0; i < 4; ++i) {
    const Embeddings part = run(io, parts.next()).value();
    EXPECT_EQ(part.vectors.at(0).at(0), static_cast<float>(part.first));
    places.insert(part.first);
  }
  EXPECT_THAT(places, ElementsAre(0, 1, 2, 4));
  EXPECT_EQ(error_of(io, to_vector(std::move(parts))).status(), 400);
  EXPECT_EQ(server.requests().size(), 5U);
  EXPECT_EQ(end.usage.value().prompt_tokens, 4);
}

TEST_F(Embed, MovesOnlyTheUnfinishedPartsBehindARouter) {
  const ScriptServer first([](Exchange& exchange) {
    exchange.number <= 3 ? embed_lengths(exchange) : exchange.respond(503, "");
  });
  const ScriptServer second(embed_lengths);
  RouterConfig config;
  config.upstreams = {{"a", Client(io.get_executor(), first.config())},
                      {"b", Client(io.get_executor(), second.config())}};
  config.models["e"] = {{"a"}, {"b", "", 1}};
  const Client client(std::make_shared<Router>(config));
  EXPECT_EQ(run(io, client.embed(in_pairs(std::vector<std::string>(10, "a")))).vectors,
            Vectors(10, {1, 0.5}));
  EXPECT_EQ(second.requests().size(), 2U);
}

TEST_F(Embed, NamesWhatIsWrongWithAReply) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {R"({"error":{"message":"busy"}})", "server: busy"},
      {R"({"choices":[]})", "malformed: the reply has no embeddings"},
      {R"({"data":[{"embedding":[1]}]})", "malformed: the reply has 1 embeddings for 2 texts"},
      {R"({"data":[{"embedding":[1]},{"embedding":[1],"index":0}]})", "1 has a wrong index"},
      {R"({"data":[{"embedding":[1],"index":-1},{}]})", "0 has a wrong index"},
      {R"({"data":[{"embedding":[1]},{"embedding":[1,2]}]})", "differ in length: 1 and 2"},
      {R"({"data":[{"embedding":[null]},{}]})", "0 is not a vector"},
      {R"({"data":[{"embedding":[1e99]},{}]})", "0 is not a vector"},
      {R"({"data":[{"embedding":"AADAfw=="},{}]})", "0 is not a vector"},
      {R"({"data":[{"embedding":"AACAPwA="},{}]})", "0 is not a vector"},
      {R"({"data":[{"embedding":"????"},{}]})", "malformed: embedding 0 is not a vector"},
      {R"({"data":[{"embedding":[1]},)", "truncated"}};
  const ScriptServer server(
      [&](Exchange& exchange) { exchange.respond(200, cases.at(exchange.number - 1).first); });
  for (const auto& [body, words] : cases) {
    EXPECT_THAT(testing::PrintToString(failure(server.config(), in_pairs({"a", "b"}))),
                HasSubstr(words));
  }
}

TEST_F(Embed, StopsAtTheFirstPartOfAnAnswerThatWouldPassTheLimit) {
  const ScriptServer server(embed_lengths);
  ClientConfig config = server.config();
  config.limits.answer_bytes = 32;
  EXPECT_EQ(failure(config, in_pairs({"a", "b", "c", "d", "e"})).kind(), ErrorKind::limit);
  EXPECT_EQ(server.requests().size(), 1U);
  EXPECT_EQ(embed(config, in_pairs({"a", "b", "c", "d"})).vectors.size(), 4U);
}

TEST_F(Embed, SendsNothingForNoTextsOrABadRequest) {
  const ScriptServer server(embed_lengths);
  ClientConfig config = server.config();
  EXPECT_EQ(embed(config, in_pairs({})), Embeddings());
  EmbedRequest request = in_pairs({"a"});
  request.extra["input"] = "b";
  EXPECT_THAT(failure(config, request).what(), HasSubstr("goes in texts"));
  request.dimensions = 0;
  EXPECT_STREQ(failure(config, request).what(), "dimensions must be at least 1");
  request.batch_size = 0;
  EXPECT_STREQ(failure(config, request).what(), "batch_size must be at least 1");
  config.api = Api::messages;
  EXPECT_THAT(failure(config, in_pairs({"a"})).what(),
              HasSubstr("the dialect \"messages\" has no embeddings"));
  EXPECT_THAT(error_of(io, Client(std::make_shared<LocalBackend>()).embed(request)).what(),
              HasSubstr("no embeddings"));
  EXPECT_EQ(server.connections(), 0U);
}

TEST_F(Embed, FindsItsPathOnAzureAndUnderAnyBaseUrl) {
  const ScriptServer server(embed_lengths);
  const std::string origin = "http://127.0.0.1:" + std::to_string(server.port());
  const std::string deployed = "/openai/deployments/e/embeddings?api-version=2024-10-21";
  const std::vector<std::array<std::string, 3>> cases{
      {"/v1/chat/completions", "", "/v1/embeddings"},
      {"/v1/embeddings", "", "/v1/embeddings"},
      {"", "2024-10-21", deployed},
      {deployed, "2024-10-21", deployed},
      {"", "v1", "/openai/v1/embeddings"}};
  for (const auto& [path, version, target] : cases) {
    ClientConfig config = server.config();
    config.base_url = origin + path;
    config.azure_api_version = version;
    embed(config, in_pairs({"a"}));
    EXPECT_EQ(server.requests().back().target, target);
  }
}

TEST_F(Embed, CancellingHangsUp) {
  const ScriptServer server(stall_after(""));
  Background call;
  call.start(io, Client(io.get_executor(), server.config()).embed(in_pairs({"a"})));
  while (server.requests().empty()) io.run_one_for(1ms);
  call.cancel();
  call.wait(io);
  EXPECT_EQ(call.error.value().kind(), ErrorKind::cancelled);
  server.wait_for_closed(1);
}

TEST_F(Embed, TripsTheBreaker) {
  const ScriptServer server([](Exchange& exchange) { exchange.respond(500, ""); });
  CircuitBreakerConfig breaker;
  breaker.failure_threshold = 1;
  const Client client = with_circuit_breaker(Client(io.get_executor(), server.config()), breaker);
  EXPECT_EQ(error_of(io, client.embed(in_pairs({"a"}))).status(), 500);
  EXPECT_EQ(error_of(io, client.embed(in_pairs({"a"}))).details().provider_code, "circuit_open");
}

TEST_F(Embed, IsChargedARequestForEachPartAndItsTokens) {
  for (const auto rate :
       {&RateLimitConfig::requests_per_minute, &RateLimitConfig::tokens_per_minute}) {
    RateLimitConfig limit;  // Three, which hardly refill.
    limit.*rate = 0.003;
    limit.burst = 1001min;
    const Client client = with_rate_limit(Client(std::make_shared<DryRunBackend>()), limit);
    CallOptions at_once;
    at_once.timeouts.total = 0ms;
    EmbedRequest request = in_pairs({"a", "b"});
    request.batch_size = 1;
    run(io, client.embed(request));
    run(io, client.embed(in_pairs({"c"}), at_once));
    EXPECT_EQ(error_of(io, client.embed(in_pairs({"d"}), at_once)).kind(), ErrorKind::timeout);
  }
}

}  // namespace cochat::test::embedding
