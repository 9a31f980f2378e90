#include <cochat/profile.hpp>

#include "backends/http/adaptations.hpp"
#include "support/calls.hpp"
#include "support/patterns.hpp"

namespace cochat::test::adapting {

using testing::Not;

/// Refuses, with `error` as its error's members, each request whose body has `text`.
ScriptServer::Script refusing(std::string text, std::string error, int status = 400) {
  return [=](Exchange& exchange) {
    if (exchange.request.body.find(text) == std::string::npos) return answer_with("hi")(exchange);
    exchange.respond(status, R"({"error":{)" + error + "}}");
  };
}

ChatRequest second_turn(std::string model = "m") {
  Message calling = Message::assistant("");
  calling.reasoning = "hm";
  calling.tool_calls = {ToolCall("c", "f", "{}")};
  ChatRequest request(std::move(model), {Message::assistant("a"), calling});
  request.max_tokens = 9;
  return request;
}

struct Refusal {
  const char* refused;
  const char* error;
  const char* sent;
};

TEST(Adapting, EachRefusalOfSpellingChangesTheRequestOnceForEachModel) {
  for (const Refusal& each : std::initializer_list<Refusal>{
           {"max_tokens", R"("message":"Use max_completion_tokens: max_tokens is not supported")",
            R"("max_completion_tokens":9)"},
           {"stream_options", R"("detail":[{"loc":["stream_options"],"msg":"Not permitted"}])",
            R"("stream":true})"},
           {R"("stream":true)",
            R"("message":"Verify first","param":"stream","code":"unsupported_value")",
            R"("stream":false})"},
           {"reasoning", R"("message":"property 'reasoning_content' is unsupported")",
            "tool_calls"},
           {R"("content":"a"})", R"("message":"The reasoning_content must be passed back")",
            R"("content":"a","reasoning_content":"")"}}) {
    SCOPED_TRACE(each.error);
    const ScriptServer server(refusing(each.refused, each.error));
    ClientConfig config = server.config();
    std::vector<int> heard;
    config.observer.on_adapt = [&](const AdaptInfo& info) { heard.push_back(info.error.status()); };
    config.observer.on_retry = [](const RetryInfo&) { ADD_FAILURE(); };
    asio::io_context io;
    const Client client(io.get_executor(), config);
    for (const char* model : {"m", "m", "other"}) {
      EXPECT_EQ(run(io, collect(client.stream(second_turn(model)))).text(), "hi");
    }
    EXPECT_THAT(heard, ElementsAre(400, 400));
    ASSERT_EQ(server.requests().size(), 5U);
    EXPECT_THAT(server.requests()[2].body, HasSubstr(each.sent));
  }
}

Error failure_with(const ClientConfig& config, ChatRequest request = second_turn()) {
  asio::io_context io;
  return error_of([&] { run(io, collect(Client(io.get_executor(), config).stream(request))); });
}

TEST(Adapting, StreamingThatOneMemberRulesOutStaysForOtherRequests) {
  const ScriptServer server([](Exchange& exchange) {
    if (exchange.number > 1) return answer_with("hi")(exchange);
    exchange.respond(400, R"({"error":{"message":"logprobs are not supported with streaming"}})");
  });
  asio::io_context io;
  const Client client(io.get_executor(), server.config());
  for (int i = 0; i < 2; ++i) run(io, collect(client.stream(question())));
  EXPECT_THAT(server.requests().at(1).body, HasSubstr(R"("stream":false)"));
  EXPECT_THAT(server.requests().at(2).body, HasSubstr(R"("stream":true)"));
}

TEST(Adapting, AProfileWarnsOfIt) {
  const ScriptServer server(refusing(R"("stream":true)", R"("message":"stream is not supported")"));
  asio::io_context io;
  ProfileOptions options;
  options.requests = 1;
  const ProfileReport report =
      run(io, profile(Client(io.get_executor(), server.config()), {question()}, options));
  EXPECT_THAT(report.warnings, testing::Contains(HasSubstr("sent without streaming")));
}

TEST(Adapting, AnUnknownModelIsNotFoundEvenWithA400) {
  const ScriptServer server(refusing("", R"("message":"Model Not Exist")"));
  EXPECT_EQ(failure_with(server.config()).kind(), ErrorKind::not_found);
}

TEST(Adapting, ARefusalOfWhatTheRequestMeansStands) {
  for (const std::string message :
       {"Unsupported value: 'temperature' does not support 0.2", "seed is not supported",
        "max_tokens above 8 is not supported", "Unknown parameter: 'reasoning'",
        "reasoning_effort is not supported", "max_completion_tokens is not supported",
        "unknown upstream"}) {
    const ScriptServer server(refusing("", R"("message":")" + message + '"'));
    EXPECT_EQ(failure_with(server.config()).what(), "HTTP 400: " + message);
    EXPECT_EQ(server.requests().size(), 1U) << message;
  }
}

TEST(Adapting, NeedsTheSettingAndTheStatusOfABadRequest) {
  for (const int status : {400, 403}) {
    const ScriptServer server(refusing("", R"("message":"max_tokens is not supported")", status));
    ClientConfig config = server.config();
    config.adapt = status != 400;
    EXPECT_EQ(failure_with(config).status(), status);
    EXPECT_EQ(server.requests().size(), 1U);
  }
}

TEST(Adapting, AChangeThatIsRefusedTooNamesBothAndIsForgotten) {
  const ScriptServer server([](Exchange& exchange) {
    const bool is_old = exchange.request.body.find("max_tokens") != std::string::npos;
    exchange.respond(422, is_old ? "unknown field max_tokens" : "unknown max_completion_tokens");
  });
  asio::io_context io;
  const Client client(io.get_executor(), server.config());
  const ChatRequest written =
      request_from_json(parse_json(R"({"messages":[],"max_completion_tokens":9})"));
  for (int i = 0; i < 2; ++i) {
    EXPECT_THAT(error_of([&] { run(io, client.complete(written)); }).what(),
                ContainsPattern("unknown field max_tokens.*unknown max_completion_tokens"));
  }
  ASSERT_EQ(server.requests().size(), 4U);
  EXPECT_THAT(server.requests()[2].body, Not(HasSubstr("max_tokens")));
}

TEST(Adapting, OnlyTheLatestModelsAreRemembered) {
  backends::AdaptationMemory memory;
  backends::Adaptations changes;
  changes.asks_for_whole = true;
  for (int i = 0; i < 1100; ++i) memory.remember(0, std::to_string(i), changes);
  EXPECT_FALSE(memory.recall(0, "0").asks_for_whole);
  EXPECT_TRUE(memory.recall(0, "1099").asks_for_whole);
}

TEST(Adapting, WhatIsRefusedToOneKeyIsRememberedForThatKeyAlone) {
  const ScriptServer server([](Exchange& exchange) {
    if (!exchange.request.headers.contains("authorization")) return answer_with("hi")(exchange);
    refusing(R"("stream":true)", R"("message":"Streaming is not allowed")")(exchange);
  });
  asio::io_context io;
  const Client client(io.get_executor(), server.config());
  CallOptions tenant;
  tenant.api_key = "unverified";
  for (const CallOptions& options : {tenant, tenant, CallOptions()}) ask(io, client, options);
  ASSERT_EQ(server.requests().size(), 4U);
  EXPECT_THAT(server.requests().back().body, HasSubstr(R"("stream":true)"));
}

TEST(Adapting, AQuotedPromptAsksForNothing) {
  const ScriptServer server(refusing("Please", R"("message":"Bad: 'Please use /v1/responses'")"));
  asio::io_context io;
  error_of(
      io,
      Client(io.get_executor(), server.config()).complete(question("Please use /v1/responses")));
  EXPECT_EQ(server.requests().size(), 1U);
}

TEST(Adapting, CacheMarksAreLeftOutForAServerThatRefusesThem) {
  ChatRequest marked({Message::system("Be brief.").cached(),
                      Message::user({ContentPart::text("Hi").cached("1h")})});
  // Only a refusal that names them for certain is remembered.
  for (const auto& [error, requests] :
       {std::pair{R"("message":"property 'cache_control' is unsupported")", 3U},
        {R"("message":"Additional properties are not allowed")", 4U}}) {
    const ScriptServer server(refusing("cache_control", error));
    asio::io_context io;
    const Client client(io.get_executor(), server.config());
    for (int i = 0; i < 2; ++i) EXPECT_EQ(run(io, client.complete(marked)).text(), "hi");
    EXPECT_EQ(server.requests().size(), requests);
  }
}

}  // namespace cochat::test::adapting
