#include <cochat/answer.hpp>
#include <cochat/router.hpp>

#include "support/calls.hpp"

namespace cochat::test::dialects {

namespace json = boost::json;
using testing::Not;

const std::string claude_says_hi =
    R"({"content":[{"type":"text","text":"hi"}],"stop_reason":"end_turn"})";
const std::string gpt_says_hi = R"({"output":[{"type":"message","content":[{"text":"hi"}]}]})";

ScriptServer::Script replying(std::vector<std::string> bodies, Headers headers = {}) {
  return [bodies = std::move(bodies), headers = std::move(headers)](Exchange& exchange) {
    exchange.respond(200, bodies.at(exchange.number - 1), headers);
  };
}

ClientConfig config_for(const ScriptServer& server, Api api) {
  ClientConfig config = server.config();
  config.api = api;
  config.api_key = "my-own-secret";
  return config;
}

TEST(Dialects, EachHasItsPathAndItsHeaderForTheKey) {
  const ScriptServer server(replying({gpt_says_hi, claude_says_hi, claude_says_hi}));
  EXPECT_EQ(ask(config_for(server, Api::responses)), "hi");
  ClientConfig config = config_for(server, Api::messages);
  config.base_url += "/messages";
  EXPECT_EQ(ask(config), "hi");
  config.api_key_provider = []() -> asio::awaitable<std::string> { co_return "token"; };
  ask(config);

  const std::vector<SeenRequest> seen = server.requests();
  EXPECT_EQ(seen.at(0).target, "/v1/responses");
  EXPECT_EQ(seen[0].headers.at("authorization"), "Bearer my-own-secret");
  EXPECT_EQ(seen.at(1).target, "/v1/messages");
  EXPECT_EQ(seen[1].headers.at("x-api-key"), "my-own-secret");
  EXPECT_EQ(seen[1].headers.at("anthropic-version"), "2023-06-01");
  EXPECT_EQ(seen.at(2).headers.at("authorization"), "Bearer token");
  EXPECT_FALSE(seen[1].headers.contains("authorization") || seen[2].headers.contains("x-api-key"));
}

TEST(Dialects, ARefusedKeyIsNotShownButItsVariableIs) {
  const ScriptServer server([](Exchange& exchange) {
    exchange.respond(401, "no my-own-secret", {{"request-id", "req_1"}});
  });
  const Error error = failure_of(config_for(server, Api::messages));
  EXPECT_THAT(error.what(), testing::AllOf(Not(HasSubstr("my-own")),
                                           HasSubstr("check the key in ANTHROPIC_API_KEY")));
  EXPECT_EQ(error.details().request_id, "req_1");
}

TEST(Dialects, NoClientForMessagesIsMadeWithTheDefaultUrlOfOpenAi) {
  ClientConfig config;
  config.api = Api::messages;
  asio::io_context io;
  EXPECT_THAT(error_of([&] { return Client(io.get_executor(), config); }).what(),
              HasSubstr("base URL"));
}

TEST(Dialects, WhatIsRefusedIsNeverSent) {
  const ScriptServer server(replying({claude_says_hi}));
  ClientConfig config = config_for(server, Api::messages);
  ChatRequest request = question();
  request.seed = 1;
  asio::io_context io;
  EXPECT_EQ(error_of(io, Client(io.get_executor(), config).complete(request)).details().param,
            "seed");
  EXPECT_EQ(server.connections(), 0U);
  config.drop_unsupported = {"seed"};
  EXPECT_EQ(run(io, Client(io.get_executor(), config).complete(request)).text(), "hi");
}

TEST(Dialects, AnErrorInAStreamIsRetriedOnlyBeforeTextOrACarriedItem) {
  const std::string start =
      event(R"({"type":"message_start","message":{"id":"lost","usage":{"input_tokens":9}}})");
  const std::string overloaded = event(R"({"type":"error","error":{"type":"overloaded_error"}})");
  const ScriptServer server(
      replying({start + overloaded, claude_says_hi}, {{"retry-after-ms", "1"}}));
  ClientConfig config = config_for(server, Api::messages);
  config.max_retries = 1;
  asio::io_context io;
  const ChatCompletion answer =
      run(io, collect(Client(io.get_executor(), config).stream(question())));
  EXPECT_EQ(answer.text(), "hi");
  EXPECT_EQ(answer.id, "");
  EXPECT_FALSE(answer.usage);

  const std::string sealed =
      event(R"({"type":"message_start","message":{"content":[{"type":"redacted_thinking"}]}})");
  const ScriptServer later(
      replying({sealed + overloaded, claude_says_hi}, {{"retry-after-ms", "1"}}));
  config.base_url = later.url();
  EXPECT_EQ(failure_of(config).kind(), ErrorKind::server);
  EXPECT_EQ(later.requests().size(), 1U);
}

TEST(Dialects, ReadsAnthropicsRateLimitsAndModels) {
  const ScriptServer server(replying(
      {R"({"data":[{"id":"claude","created_at":"1970-01-02T00:00:00Z"}]})", claude_says_hi},
      {{"date", "Fri, 25 Dec 2026 10:00:00 GMT"},
       {"anthropic-ratelimit-requests-limit", "50"},
       {"anthropic-ratelimit-tokens-remaining", "7"},
       {"anthropic-ratelimit-tokens-reset", "2026-12-25T10:00:30Z"}}));
  ResponseInfo head;
  CallOptions options;
  options.observer.on_response = [&](const ResponseInfo& info) { head = info; };
  asio::io_context io;
  const Client client(io.get_executor(), config_for(server, Api::messages));
  EXPECT_EQ(run(io, client.list_models()).at(0).created, 86400);
  EXPECT_EQ(server.requests().at(0).target, "/v1/models?limit=1000");
  ask(io, client, options);
  EXPECT_EQ(head.requests.limit, 50);
  EXPECT_EQ(head.tokens.remaining, 7);
  EXPECT_EQ(head.tokens.reset, 30s);
}

TEST(Dialects, TheToolLoopResumesAPausedTurnAndSendsItBackWhole) {
  const std::string paused =
      R"({"type":"thinking","thinking":"","signature":"s"},{"type":"server_tool_use","id":"w"})";
  const std::string resumed =
      R"({"type":"web_search_tool_result"},{"type":"tool_use","id":"c","name":"fail","input":{}})";
  const ScriptServer server(
      replying({R"({"stop_reason":"pause_turn","content":[)" + paused + "]}",
                R"({"stop_reason":"tool_use","content":[)" + resumed + "]}", claude_says_hi}));
  asio::io_context io;
  const Client client(io.get_executor(), config_for(server, Api::messages));
  const Tool tool("fail", "", []() -> int { throw std::runtime_error("no"); });
  EXPECT_EQ(
      run(io,
          collect(to_chunks(run_tools(client, std::make_shared<ChatRequest>(question()), {tool}))))
          .text(),
      "hi");

  const json::value sent = parse_json(server.requests().at(2).body).at("messages");
  EXPECT_EQ(sent.at(1).at("content"), parse_json('[' + paused + ',' + resumed + ']'));
  EXPECT_EQ(sent.at_pointer("/2/content/0/is_error"), true);
}

TEST(Dialects, AnAnswerThatFailsAfterAServerToolBeganIsNotAskedAgain) {
  const std::string overloaded = R"(data: {"type":"error","error":{"type":"overloaded_error"}})";
  for (const auto& [api, body] : std::vector<std::pair<Api, std::string>>{
           {Api::messages, R"(data: {"type":"content_block_start","content_block":)"
                           R"({"type":"server_tool_use","name":"web_search"}})"
                           "\n\n" +
                               overloaded + "\n\n"},
           {Api::responses, R"(data: {"type":"response.output_item.added","item":)"
                            R"({"type":"web_search_call"}})"
                            "\n\n" +
                                overloaded + "\n\n"},
           {Api::responses, R"({"status":"failed","output":[{"type":"reasoning"},)"
                            R"({"type":"web_search_call"}]})"}}) {
    const ScriptServer server(replying({body, body, body}, {{"retry-after-ms", "0"}}));
    ClientConfig config = config_for(server, api);
    config.max_retries = 2;
    EXPECT_EQ(failure_of(config).kind(), ErrorKind::server);
    EXPECT_EQ(server.requests().size(), 1U) << body;

    asio::io_context io;
    RouterConfig routes;
    for (const char* name : {"a", "b"}) {
      routes.upstreams.emplace_back(name, Client(io.get_executor(), config));
    }
    const Client routed(std::make_shared<Router>(routes));
    EXPECT_EQ(error_of(io, collect(routed.stream(question()))).kind(), ErrorKind::server);
    EXPECT_TRUE(error_of(io, routed.complete(question())).details().follows_server_tool);
    EXPECT_EQ(server.requests().size(), 3U) << body;
  }
}

TEST(Dialects, ACallersIdsAreReplacedOnlyOnceTheServerRefusesThem) {
  const ScriptServer server([](Exchange& exchange) {
    if (exchange.request.body.find("f:0") == std::string::npos) {
      return exchange.respond(200, claude_says_hi);
    }
    exchange.respond(400, "messages.0.content.0.tool_use.id: String should match pattern");
  });
  const ServedRequest served = ServedRequest::from_json(Api::messages, parse_json(R"({"messages":[
      {"role":"assistant","content":[{"type":"tool_use","id":"f:0","name":"f","input":{}}]},
      {"role":"user","content":[{"type":"tool_result","tool_use_id":"f:0"}]}]})"));
  asio::io_context io;
  const Client client(io.get_executor(), config_for(server, Api::messages));
  EXPECT_EQ(run(io, client.complete(served.chat)).text(), "hi");
  EXPECT_EQ(server.requests().size(), 2U);
}

void serve_only_responses(Exchange& exchange) {
  if (exchange.request.target.ends_with("/v1/responses")) return exchange.respond(200, gpt_says_hi);
  exchange.respond(400,
                   R"({"error":{"message":"Tools are not supported here; use /v1/responses."}})");
}

TEST(MovingToResponses, IsRememberedAndTranslatesTheExtras) {
  const ScriptServer server(serve_only_responses);
  ClientConfig config = server.config();
  config.extra_body = {{"reasoning_effort", "low"}, {"user", "u"}, {"max_completion_tokens", 1}};
  ChatRequest request = question();
  request.max_tokens = 99;
  request.extra["verbosity"] = "low";
  asio::io_context io;
  const Client client(io.get_executor(), config);
  EXPECT_EQ(run(io, collect(client.stream(request))).text(), "hi");
  EXPECT_EQ(run(io, client.complete(request)).text(), "hi");

  ASSERT_EQ(server.requests().size(), 3U);
  const json::value sent = parse_json(server.requests()[2].body);
  EXPECT_EQ(sent.at("max_output_tokens"), 99);
  EXPECT_EQ(sent.at("user"), "u");
  EXPECT_EQ(sent.at_pointer("/reasoning/effort"), "low");
  EXPECT_EQ(sent.at_pointer("/text/verbosity"), "low");
  EXPECT_EQ(sent.at_pointer("/input/0/content/0/text"), "Hello");
}

TEST(MovingToResponses, ARequestThatWouldLoseSomethingStays) {
  const ScriptServer server(serve_only_responses);
  asio::io_context io;
  const Client client(io.get_executor(), server.config());
  for (const bool is_remembered : {false, true}) {
    if (is_remembered) ask(io, client);
    for (const char* name : {"seed", "min_p"}) {
      ChatRequest request = question();
      request.extra[name] = 1;
      const std::size_t before = server.requests().size();
      EXPECT_THAT(error_of(io, client.complete(request)).what(),
                  testing::AllOf(HasSubstr("use /v1/responses"), HasSubstr(name)));
      EXPECT_EQ(server.requests().size(), before + 1);
    }
  }
}

TEST(MovingToResponses, DoesWithoutASummaryThatIsRefused) {
  const ScriptServer server([](Exchange& exchange) {
    if (exchange.request.body.find("summary") == std::string::npos) {
      return serve_only_responses(exchange);
    }
    exchange.respond(400, R"({"error":{"message":"Verify first","param":"reasoning.summary"}})");
  });
  ClientConfig config = server.config();
  config.extra_body = {{"reasoning_effort", "low"}};
  EXPECT_EQ(ask(config), "hi");
  EXPECT_EQ(server.requests().size(), 3U);
}

TEST(MovingToResponses, AtAzureLeavesTheDeploymentsPath) {
  const ScriptServer server(serve_only_responses);
  ClientConfig config = server.config();
  config.base_url = "http://127.0.0.1:" + std::to_string(server.port());
  config.azure_api_version = "2024-10-21";
  EXPECT_EQ(ask(config), "hi");
  config.api = Api::responses;
  EXPECT_EQ(ask(config), "hi");
  EXPECT_EQ(server.requests().at(1).target, "/openai/v1/responses");
  EXPECT_EQ(server.requests().at(2).target, "/openai/v1/responses");
}

}  // namespace cochat::test::dialects
