#include <array>
#include <map>
#include <semaphore>
#include <tuple>

#include "support/calls.hpp"

namespace cochat::test::tracing {

const std::string key = "tenant-4f9Qx7Lm2Zr8Vw";

CallOptions keyed(std::string with = key) {
  CallOptions options;
  options.api_key = std::move(with);
  return options;
}

CallOptions tapped(std::string& log) {
  CallOptions options = keyed();
  options.observer.on_wire = [&log](const WireText& wire) {
    log.append(wire.direction == WireText::sent ? ">" : "").append(wire.text);
  };
  return options;
}

TEST(Tracing, OneObserverKeepsASpanForEachOfConcurrentCalls) {
  const ScriptServer server([](Exchange& exchange) {
    if (exchange.number == 1) return exchange.respond(503, "", {{"retry-after-ms", "0"}});
    exchange.respond(200,
                     event(R"({"id":"answer","model":"m-2026","choices":[{"index":0,)"
                           R"("delta":{"content":"a"},"finish_reason":"length"}]})"),
                     {{"x-request-id", exchange.request.headers.at("traceparent")}});
  });
  std::map<std::string, CallEnd> spans;
  ClientConfig config = server.config();
  config.model = "m";
  config.max_retries = 1;
  config.observer.on_start = [&spans](CallStart& start) {
    EXPECT_EQ(start.operation, "chat");
    EXPECT_EQ(start.model, "m");
    EXPECT_EQ(*start.request, question());
    const std::string span = start.is_streamed ? "streamed" : "whole";
    start.headers.emplace_back("traceparent", span);
    start.observer.on_end = [&spans, span, id = start.id,
                             at = start.started_at](const CallEnd& end) {
      EXPECT_EQ(end.id, id);
      EXPECT_EQ(end.started_at, at);
      spans[span] = end;
    };
  };
  std::array<Background, 2> calls;
  asio::io_context io;
  const Client client = with_circuit_breaker(Client(io.get_executor(), config));
  calls[0].start(io, collect(client.stream(question())));
  calls[1].start(io, client.complete(question()));
  for (const Background& call : calls) call.wait(io);

  ASSERT_EQ(spans.size(), 2U);
  for (const auto& [span, end] : spans) {
    EXPECT_EQ(end.request_id, span);
    EXPECT_EQ(end.model, "m-2026");
    EXPECT_EQ(end.answer_id, "answer");
    EXPECT_EQ(end.upstream, "127.0.0.1:" + std::to_string(server.port()));
    EXPECT_EQ(end.finish_reason, FinishReason::length);
    EXPECT_EQ(end.first_token.has_value(), span == "streamed");
    EXPECT_GT(end.duration, end.first_token.value_or(0s));
  }
  EXPECT_NE(spans["whole"].id, spans["streamed"].id);
  EXPECT_EQ(spans["whole"].attempts + spans["streamed"].attempts, 3);
}

TEST(Tracing, AStartComesWithEveryEndAndNotBeforeTheFirstPull) {
  std::string log;
  Observer observer;
  observer.on_start = [&log](CallStart&) { log += "start, "; };
  observer.on_end = [&log](const CallEnd& end) {
    log += std::string(to_string(end.outcome)) + ' ' + std::to_string(end.attempts);
  };
  asio::io_context io;
  const std::stop_source stop;
  CallOptions options;
  options.stop_token = stop.get_token();
  auto stream = Client(std::make_shared<DryRunBackend>(), observer).stream(question(), options);
  std::stop_source(stop).request_stop();
  EXPECT_EQ(log, "");
  EXPECT_EQ(error_of(io, stream.next()).kind(), ErrorKind::cancelled);
  EXPECT_EQ(log, "start, cancelled 0");
}

TEST(Tracing, TheEndNamesTheWinnerOfABackendsRace) {
  struct Racer : Backend {
    async_generator<ChatChunk> stream(ChatRequest, CallOptions options) override {
      AttemptInfo first("first");
      options.observer.on_attempt(first);
      options.observer.on_attempt(AttemptInfo("second"));
      first.is_new = false;
      first.request_id = "r1";
      options.observer.on_attempt(first);
      co_yield ChatChunk("a");
    }
  };
  CallEnd last;
  Observer observer;
  observer.on_end = [&last](const CallEnd& end) { last = end; };
  asio::io_context io;
  ask(io, Client(std::make_shared<Racer>(), observer));
  EXPECT_EQ(std::tie(last.upstream, last.attempts, last.request_id), std::tuple("first", 2, "r1"));
}

TEST(Wire, ShowsBothWaysWithoutSecrets) {
  const ScriptServer server([](Exchange& exchange) {
    exchange.respond(200, exchange.request.body.empty() ? "[]" : text_event("a", "stop"),
                     {{"Set-Cookie", "s=1"}, {"x-ratelimit-remaining-tokens", "7"}});
  });
  ClientConfig config = server.config();
  config.base_url += "?sig=of-the-query";
  std::string log;
  asio::io_context io;
  const Client client(io.get_executor(), config);
  EXPECT_EQ(ask(io, client, tapped(log)), "a");
  run(io, client.list_models(tapped(log)));
  for (const std::string& part :
       {">POST " + server.url() + "/chat/completions?sig=[REDACTED]\n",
        "Authorization: Bearer [REDACTED]\n\n" + server.requests().at(0).body + "HTTP 200\n",
        std::string("Set-Cookie: [REDACTED]\nx-ratelimit-remaining-tokens: 7\n"),
        "\n\n" + text_event("a", "stop") + ">GET " + server.url() + "/models"}) {
    EXPECT_THAT(log, HasSubstr(part));
  }
  EXPECT_THAT(log, testing::EndsWith("\n\n[]"));
}

TEST(Wire, HidesASecretHoweverReadsSplitItAndTheErrorKeepsTheBody) {
  const std::string body = "{\"error\": \"no\",\n\"got\": \"" + key + "\"}";
  const std::string shown = "{\"error\": \"no\",\n\"got\": \"[REDACTED]\"}";
  // Each piece is sent once the client has shown the line that ends the one before.
  std::counting_semaphore<> lines_shown(0);
  const ScriptServer server([&](Exchange& exchange) {
    const std::size_t cut = body.find(key) + exchange.number;
    exchange.begin(400);
    exchange.chunk(body.substr(0, cut));
    lines_shown.acquire();
    exchange.chunk(body.substr(cut));
    exchange.end();
  });
  asio::io_context io;
  const Client client(io.get_executor(), server.config());
  for (std::size_t cut = 1; cut <= key.size(); ++cut) {
    std::string log;
    CallOptions options = keyed();
    options.observer.on_wire = [&](const WireText& wire) {
      log += wire.text;
      if (wire.text.ends_with("\"no\",\n")) lines_shown.release();
    };
    EXPECT_EQ(error_of(io, client.complete(question(), options)).details().body, shown);
    EXPECT_THAT(log, testing::EndsWith(shown));
  }
}

TEST(Wire, HidesTheStartOfASecretThatIsCutOff) {
  for (const std::size_t limit : {1000, 10}) {
    const ScriptServer server([](Exchange& exchange) {
      exchange.begin();
      exchange.chunk("data: key " + key.substr(0, 5));
    });
    ClientConfig config = server.config();
    config.limits.event_bytes = limit;
    std::string log;
    failure_of(config, tapped(log));
    EXPECT_THAT(log, testing::EndsWith("data: key [REDACTED][...]"));
  }
}

TEST(ErrorBody, IsTheEventOfAnErrorInAStreamAndIsBounded) {
  const std::string report = R"({"error":{"message":"no","hint":"later"}})";
  const ScriptServer server([&](Exchange& exchange) {
    if (exchange.number == 1) return exchange.respond(200, text_event("a") + event(report));
    exchange.respond(500, std::string(20000, 'z'));
  });
  EXPECT_EQ(failure_of(server.config()).details().body, report);
  EXPECT_EQ(failure_of(server.config()).details().body, std::string(16384, 'z') + "[...]");
}

/// The credentials of a request, as "header=value ".
std::string credentials_in(const SeenRequest& request) {
  std::string all;
  for (const std::string name : {"authorization", "api-key", "x-api-key"}) {
    if (request.headers.contains(name)) all += name + '=' + request.headers.at(name) + ' ';
  }
  return all;
}

TEST(CallKey, ReplacesTheClientsInEachDialectsHeader) {
  const std::vector<std::tuple<Api, std::string, std::string>> cases{
      {Api::chat_completions, "", "authorization=Bearer "},
      {Api::responses, "", "authorization=Bearer "},
      {Api::messages, "", "x-api-key="},
      {Api::chat_completions, "2024-10-21", "api-key="}};
  for (const auto& [api, azure_version, header] : cases) {
    const ScriptServer server([](Exchange& exchange) { exchange.respond(401, "bad: " + key); });
    ClientConfig config = server.config();
    config.api = api;
    config.azure_api_version = azure_version;
    config.api_key = "of-the-client";
    asio::io_context io;
    const Client client(io.get_executor(), config);
    EXPECT_STREQ(error_of(io, client.complete(question(), keyed(' ' + key + '\n'))).what(),
                 "HTTP 401: bad: [REDACTED] (check the key in CallOptions::api_key)");
    error_of(io, client.complete(question(), keyed("")));
    error_of(io, client.complete(question()));
    EXPECT_THAT(error_of(io, client.complete(question(), keyed("a\nb"))).what(),
                HasSubstr("the API key has a line break"));
    const std::vector<SeenRequest> seen = server.requests();
    ASSERT_EQ(seen.size(), 3U);
    EXPECT_EQ(credentials_in(seen[0]), header + key + ' ');
    EXPECT_EQ(credentials_in(seen[1]), "");
    EXPECT_EQ(credentials_in(seen[2]), header + "of-the-client ");
  }
}

TEST(CallKey, ReplacesAProviderSharesThePoolAndStaysAtItsOrigin) {
  const ScriptServer other(answer_with("moved"));
  const ScriptServer home([&](Exchange& exchange) {
    if (exchange.number < 3) return answer_with("a")(exchange);
    exchange.respond(307, "", {{"Location", other.url() + "/chat/completions"}});
  });
  ClientConfig config = home.config();
  config.api_key_provider = []() -> asio::awaitable<std::string> { co_return "provided"; };
  config.pool.max_connections = 1;
  asio::io_context io;
  const Client client(io.get_executor(), config);
  ask(io, client);
  ask(io, client, keyed());
  EXPECT_EQ(home.connections(), 1U);
  EXPECT_EQ(credentials_in(home.requests().at(1)), "authorization=Bearer " + key + ' ');
  EXPECT_EQ(ask(io, client, keyed()), "moved");
  EXPECT_EQ(credentials_in(other.requests().at(0)), "");
}

}  // namespace cochat::test::tracing
