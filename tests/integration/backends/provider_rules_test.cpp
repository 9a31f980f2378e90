#include <cochat/answer.hpp>
#include <cochat/tool_loop.hpp>

#include "support/calls.hpp"

namespace cochat::test::provider_rules {

namespace json = boost::json;
using testing::Not;

/// One body that is an answer in any dialect.
const std::string any_hi = R"({"choices":[{"message":{"content":"hi"}}],"stop_reason":"end_turn",
  "content":[{"type":"text","text":"hi"}],"output":[{"type":"message","content":[{"text":"hi"}]}]})";

struct RuleCase {
  Api from;  ///< The caller's dialect.
  Api to;
  const char* members;
  int status;
  const char* refusal;
  const char* has;  ///< In the second request. If it is null, there is none.
  const char* lacks = "nothing";
};

/// The bodies that a server gets which refuses only the first.
std::vector<SeenRequest> seen_after(const RuleCase& each, int calls = 1) {
  const ScriptServer server([&](Exchange& exchange) {
    if (exchange.number > 1) return exchange.respond(200, any_hi);
    exchange.respond(each.status, to_json(json::value{{"error", {{"message", each.refusal}}}}));
  });
  ClientConfig config = server.config();
  config.api = each.to;
  json::object body = parse_json(std::string("{") + each.members + '}').as_object();
  body.emplace("messages", parse_json(R"([{"role":"user","content":"a"}])"));
  asio::io_context io;
  const Client client(io.get_executor(), config);
  const ChatRequest request = ServedRequest::from_json(each.from, body).chat;
  if (each.has == nullptr) {
    EXPECT_THAT(error_of(io, client.complete(request)).what(), HasSubstr("HTTP"));
  }
  for (int i = 0; i < calls && each.has != nullptr; ++i)
    EXPECT_EQ(run(io, client.complete(request)).text(), "hi");
  return server.requests();
}

void expect_rules(std::initializer_list<RuleCase> cases) {
  for (const RuleCase& each : cases) {
    SCOPED_TRACE(each.refusal);
    const std::vector<SeenRequest> seen = seen_after(each);
    ASSERT_EQ(seen.size(), each.has != nullptr ? 2U : 1U);
    if (each.has != nullptr) {
      EXPECT_THAT(seen[1].target + seen[1].body,
                  testing::AllOf(HasSubstr(each.has), Not(HasSubstr(each.lacks))));
    }
  }
}

constexpr Api chat = Api::chat_completions;
constexpr Api messages = Api::messages;
constexpr Api responses = Api::responses;

TEST(ProviderRules, LowerOnlyALimitThatCochatChoseOrTranslated) {
  const char* const too_high =
      "max_tokens: 64000 > 4096, which is the maximum for claude-3-haiku-20240307";
  const char* const crowded =
      "input length and `max_tokens` exceed context limit: 180000 + 64000 > 200000";
  expect_rules({
      {chat, messages, "", 400, too_high, R"("max_tokens":4096)"},
      {messages, messages, R"("max_tokens":64000)", 400, too_high, nullptr},
      {chat, messages, R"("max_tokens":64000)", 400, too_high, R"("max_tokens":4096)"},
      {chat, messages, "", 400,
       "The maximum tokens you requested exceeds the model limit of 32,000",
       R"("max_tokens":32000)"},
      {chat, messages, "", 400, "max_tokens is too large", R"("max_tokens":8192)"},
      {chat, messages, "", 400, crowded, R"("max_tokens":20000)"},
      {chat, messages, "", 400, "max tokens must be in [1,4096] (code 20015)",
       R"("max_tokens":4096)"},
      {chat, messages, "", 500,
       "max_tokens=64000 cannot be greater than max_model_len=max_total_tokens=4096",
       R"("max_tokens":2048)"},
      {chat, messages, "", 402,
       "Use fewer max_tokens. You requested up to 64000 tokens, but can only afford 3000",
       R"("max_tokens":3000)"},
      {chat, messages, "", 400, "prompt is too long: 210000 tokens > 200000 maximum", nullptr},
  });
  EXPECT_THAT(seen_after({chat, messages, "", 400, too_high, ""}, 2).at(2).body, HasSubstr("4096"));
  EXPECT_THAT(seen_after({chat, messages, "", 400, crowded, ""}, 2).at(2).body, HasSubstr("64000"));
}

TEST(ProviderRules, ChangeTheFormOfThinkingButNeverTurnItOn) {
  const char* const high = R"("reasoning_effort":"high")";
  const char* const off = R"("thinking":{"type":"disabled"})";
  expect_rules({
      {chat, messages, high, 400, "adaptive thinking is not supported on this model",
       "budget_tokens", "effort"},
      {chat, messages, high, 400, "This model does not support the effort parameter.",
       "budget_tokens"},
      {chat, messages, high, 400, "This model does not support effort level 'high'.", nullptr},
      {chat, messages, off, 400,
       R"("thinking.type.disabled" is not supported. Use "thinking.type.adaptive".)", nullptr},
      {messages, messages, R"("thinking":{"type":"adaptive"})", 400,
       "adaptive thinking is not supported on this model", nullptr},
      {messages, responses, off, 400,
       "Unsupported parameter: 'reasoning.effort' is not supported with this model.", "input",
       "reasoning"},
      {messages, chat, off, 400, "reasoning_effort 'none' is not supported", nullptr},
      {chat, chat, high, 400, "Unrecognized request argument supplied: reasoning_effort", nullptr},
  });
}

TEST(ProviderRules, LetAConversationMoveBetweenProviders) {
  const char* const round = R"("messages":[{"role":"assistant","tool_calls":[
    {"id":"call_of_another","function":{"name":"f","arguments":"{}"}},
    {"id":"abcdefgh1","function":{"name":"f","arguments":"{}"},"extra_content":{"google":{}}}]},
    {"role":"tool","tool_call_id":"call_of_another","content":"a"}])";
  const char* const thought = R"("messages":[{"role":"assistant","content":"a","reasoning_details":[
    {"type":"cochat.item","format":"messages","item":{"type":"thinking","thinking":"Hm","signature":"s"}}]}])";
  expect_rules({
      {chat, chat, round, 400,
       "Function call is missing a thought_signature in functionCall parts.",
       "skip_thought_signature_validator"},
      {chat, chat, round, 422,
       "Extra inputs are not permitted, field: 'messages[0].tool_calls[1].extra_content'",
       "tool_calls", "extra_content"},
      {chat, chat, round, 400,
       "Tool call id was call_of_another but must be a-z, A-Z, 0-9, with a length of 9.",
       "abcdefgh1", "call_of_another"},
      {chat, messages, thought, 400,
       "Invalid `signature` in `thinking` block. The block is bound to a different conversation.",
       "assistant", "thinking"},
      {chat, messages, round, 400,
       "messages.1.content.0.cache_control: Extra inputs are not permitted", "tool_use",
       "cache_control"},
      {chat, messages, R"("tools":[{"function":{"name":"f","strict":true}}])", 400,
       "The compiled grammar is too large", "input_schema", "strict"},
      {messages, responses, R"("system":"Be brief.")", 400, "System messages are not allowed",
       R"("instructions":"Be brief.")", "system"},
  });
}

TEST(ProviderRules, MoveToResponsesOnlyWhenSentThere) {
  expect_rules({
      {chat, chat, "", 404,
       "This model is only supported in v1/responses and not in v1/chat/completions.",
       "/responses"},
      {chat, chat, "", 400, "Please use /v1/responses instead.", "/responses"},
      {chat, chat, "", 400, "model \"m\" is not accessible via the /chat/completions endpoint",
       "/responses"},
      {messages, chat, R"("max_tokens":99)", 400, "Use the Responses API.",
       R"("max_output_tokens":99)"},
      {chat, chat, "", 400, "model m does not support Responses API.", nullptr},
      {chat, chat, "", 400, "Error while using /v1/responses upstream", nullptr},
      {chat, chat, "", 400, "Parameter 'truncation' is only available on /v1/responses", nullptr},
      {chat, chat, "", 400, "Do not use /v1/responses with this model.", nullptr},
      {chat, chat, "", 400, "Invalid name: 'GET /surveys/responses'", nullptr},
  });
}

TEST(ProviderRules, HalveABatchOfEmbeddingsUntilItFits) {
  const ScriptServer server([](Exchange& exchange) {
    const json::array texts = parse_json(exchange.request.body).at("input").as_array();
    if (texts.size() > 2 || texts[0] == "huge")
      return exchange.respond(400,
                              R"({"message":"Too many tokens overall, split into more batches."})");
    json::array data;
    for (const json::value& text : texts)
      data.push_back(json::object{{"embedding", json::array(1, text.as_string().size())}});
    exchange.respond(200, to_json(json::value{{"data", data}}));
  });
  asio::io_context io;
  const Client client(io.get_executor(), server.config());
  EmbedRequest request;
  std::vector<std::vector<float>> expected;
  for (std::size_t size = 1; size <= 11; ++size) {
    request.texts.emplace_back(size, 'a');
    expected.emplace_back(1, static_cast<float>(size));
  }
  request.batch_size = 8;
  EXPECT_EQ(run(io, client.embed(request)).vectors, expected);
  EXPECT_EQ(server.requests().size(), 3U + 6U);
  request.texts = {"huge", "b"};
  EXPECT_EQ(error_of(io, client.embed(request)).kind(), ErrorKind::invalid_request);
}

ClientConfig config_in(Api api, const ScriptServer& server) {
  ClientConfig config = server.config();
  config.api = api;
  return config;
}

TEST(AFailedResponse, WaitsOnlyBrieflyForItsCause) {
  const ScriptServer server(stall_after(event(R"({"type":"response.failed","response":{}})")));
  const Error error = failure_of(config_in(responses, server));
  EXPECT_EQ(error.kind(), ErrorKind::server);
  EXPECT_THAT(error.what(), HasSubstr("failed"));
}

TEST(AStopTextThatCochatApplies, StopsTheServer) {
  const ScriptServer server(
      stall_after(event(R"({"type":"response.output_text.delta","delta":"one END two"})")));
  asio::io_context io;
  const Client client(io.get_executor(), config_in(responses, server));
  ChatRequest request = question();
  request.stop = {"END"};
  EXPECT_EQ(run(io, collect(client.stream(request))).text(), "one ");
  server.wait_for_ended(1);
}

/// How a call ends whose server sends `body`, and then hangs up.
CallEnd end_of(Api api, int status, const std::string& body,
               ChatRequest request = question(std::string(288, 'a'))) {
  const ScriptServer server([&](Exchange& exchange) { exchange.respond(status, body); });
  CallEnd end;
  CallOptions options;
  options.observer.on_end = [&](const CallEnd& heard) { end = heard; };
  asio::io_context io;
  error_of(
      io,
      collect(
          Client(io.get_executor(), config_in(api, server)).stream(std::move(request), options)));
  return end;
}

TEST(ABrokenStream, HasAnEstimateOfWhatWasNotReported) {
  Usage expected(100, 10);
  expected.is_estimated = true;
  EXPECT_EQ(end_of(chat, 200, text_event(std::string(30, 'b'))).usage, expected);

  const std::string piece =
      event(R"({"type":"content_block_delta","delta":{"type":"text_delta","text":"abcdef"}})");
  const std::string start = event(
      R"({"type":"message_start","message":{"usage":{"input_tokens":7,"cache_read_input_tokens":90,"output_tokens":1}}})");
  const Usage usage = end_of(messages, 200, start + piece + piece).usage.value_or(Usage());
  EXPECT_TRUE(usage.is_estimated);
  EXPECT_EQ(usage.cached_tokens, 90);
  EXPECT_EQ(usage.total_tokens, 97 + 3);
}

TEST(ARefusedCall, HasNoEstimateAndNamesWhatWasLeftOut) {
  EXPECT_EQ(end_of(chat, 200, event(R"({"error":{"message":"overloaded"}})")).usage, std::nullopt);
  ChatRequest request = question();
  request.messages[0].name = "Jo";
  const CallEnd end = end_of(messages, 500, "", request);
  EXPECT_EQ(end.usage, std::nullopt);
  EXPECT_THAT(end.dropped, ElementsAre("message.name"));
}

TEST(AToolLoopOnClaude, IsCachedGoesOnAfterACompactionAndKeepsNoWithdrawnText) {
  const ScriptServer server([](Exchange& exchange) {
    if (exchange.number == 1)
      return exchange.respond(
          200,
          R"({"content":[{"type":"compaction","content":"So far"}],"stop_reason":"compaction"})");
    const auto text = [](const std::string& said) {
      return event(R"({"type":"content_block_start","content_block":{"type":"text","text":")" +
                   said + "\"}}");
    };
    exchange.respond(200,
                     text("No") + event(R"({"type":"content_block_stop","incomplete":true})") +
                         text("Yes") +
                         event(R"({"type":"message_delta","delta":{"stop_reason":"end_turn"}})"));
  });
  asio::io_context io;
  const auto talk = std::make_shared<ChatRequest>(question());
  run(io, to_vector(run_tools(Client(io.get_executor(), config_in(messages, server)), talk, {})));
  ASSERT_EQ(talk->messages.size(), 3U);
  EXPECT_EQ(talk->messages[2].content, "Yes");
  EXPECT_THAT(server.requests().at(1).body,
              testing::AllOf(HasSubstr("So far"), HasSubstr("cache_control")));
  EXPECT_THAT(to_json(*talk), Not(HasSubstr("cache_control")));
}

}  // namespace cochat::test::provider_rules
