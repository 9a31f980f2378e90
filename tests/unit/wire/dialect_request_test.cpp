#include "turn_events.hpp"

namespace cochat::test::dialect_request {

ChatRequest full_request() {
  ChatRequest request("m", {Message::system("Be brief."), Message::user("Hi")});
  request.temperature = 0.5;
  request.top_p = 0.25;
  request.max_tokens = 50;
  request.n = 1;
  request.presence_penalty = 0;
  request.tools.emplace_back().name = "clock";
  request.tools
      .emplace_back("add", "Adds",
                    json::object{{"type", "object"}, {"additionalProperties", false}})
      .strict = true;
  request.tool_choice = ToolChoice::function("add");
  request.parallel_tool_calls = false;
  request.response_format.emplace("sum", json::object{{"type", "object"}});
  request.reasoning_effort = "minimal";
  return request;
}

ChatRequest with_media() {
  return ChatRequest({Message::user(
      {ContentPart::image("png", "image/png", "low"), ContentPart::image_url("https://x/y"),
       ContentPart::file("pdf", "application/pdf", "a.pdf").cached("1h"),
       ContentPart::file("text", "text/csv", "a.csv"), ContentPart::file_id("f")})});
}

TEST(ResponsesRequest, TranslatesEveryMember) {
  ChatRequest request = full_request();
  request.logprobs = true;
  request.top_logprobs = 2;
  EXPECT_EQ(sent_in("responses", request), parse_json(R"({
    "model":"m","temperature":0.5,"top_p":0.25,"max_output_tokens":50,"top_logprobs":2,"store":false,"stream":true,
    "input":[{"type":"message","role":"system","content":[{"type":"input_text","text":"Be brief."}]},
             {"type":"message","role":"user","content":[{"type":"input_text","text":"Hi"}]}],
    "tools":[{"type":"function","name":"clock","strict":false,"parameters":{"type":"object","properties":{}}},
             {"type":"function","name":"add","description":"Adds","strict":true,
              "parameters":{"type":"object","properties":{},"additionalProperties":false}}],
    "tool_choice":{"type":"function","name":"add"},"parallel_tool_calls":false,
    "text":{"format":{"type":"json_schema","name":"sum","schema":{"type":"object"},"strict":true}},
    "reasoning":{"effort":"minimal","summary":"auto"},
    "include":["reasoning.encrypted_content","message.output_text.logprobs"]})"));
  const wire::Expectation expected =
      dialect_named("responses").encode(request, {}, wire::Operation::complete).expected;
  EXPECT_EQ(expected.max_tokens, 50);
  EXPECT_TRUE(expected.is_json);
}

TEST(DialectRequest, RefusesOrDropsTheExtrasOfChatCompletions) {
  const json::value extras = parse_json(
      R"({"audio":{"a":1},"modalities":["audio"],"response_format":{},"tools":[{"function":{}}]})");
  for (const char* dialect : {"responses", "messages"}) {
    for (const auto& each : extras.get_object()) {
      ChatRequest request({Message::user("Hi")});
      request.extra = {{each.key(), each.value()}, {"user", "u"}};
      EXPECT_THROW(sent_in(dialect, request), Error) << each.key();
      wire::RequestStyle style;
      style.drop_unsupported = {each.key(), "user"};
      EXPECT_EQ(sent_in(dialect, request, style), sent_in(dialect, ChatRequest(request.messages)));
    }
  }
}

TEST(MessagesRequest, TranslatesEveryMember) {
  ChatRequest request = full_request();
  request.stop = {"END"};
  EXPECT_EQ(sent_in("messages", request), parse_json(R"({
    "model":"m","temperature":0.5,"top_p":0.25,"max_tokens":50,"stop_sequences":["END"],"stream":true,
    "system":[{"type":"text","text":"Be brief."}],
    "messages":[{"role":"user","content":[{"type":"text","text":"Hi"}]}],
    "tools":[{"name":"clock","input_schema":{"type":"object","properties":{}}},
             {"name":"add","description":"Adds","strict":true,
              "input_schema":{"type":"object","properties":{},"additionalProperties":false}}],
    "tool_choice":{"type":"tool","name":"add","disable_parallel_tool_use":true},
    "output_config":{"effort":"low","format":{"type":"json_schema","schema":{"type":"object"}}},
    "thinking":{"type":"adaptive","display":"summarized"}})"));
  request.tool_choice = ToolChoice::none;
  EXPECT_EQ(sent_in("messages", request).at("tool_choice"), parse_json(R"({"type":"none"})"));
}

TEST(MessagesRequest, AToolIsStrictOnlyIfAnthropicTakesItsSchema) {
  const auto is_strict = [](const std::string& field) {
    const json::value schema = parse_json(
        R"({"type":"object","additionalProperties":false,"$defs":{"s":{"type":"string"}},)"
        R"("properties":{"minimum":)" +
        field + "}}");
    ChatRequest request({Message::user("Hi")});
    request.tools.emplace_back("f", "", schema.as_object()).strict = true;
    return sent_in("messages", request).at("tools").at(0).as_object().contains("strict");
  };
  for (const char* field : {R"({"minItems":1})", R"({"$ref":"#/$defs/s"})"}) {
    EXPECT_TRUE(is_strict(field)) << field;
  }
  for (const char* field : {R"({"minItems":2})", R"({"items":{"maximum":1}})", R"({"$ref":"#"})",
                            R"({"anyOf":[{"maxLength":1}]})", R"({"properties":{}})",
                            R"({"format":"regex"})", R"({"$ref":"#/$defs/none"})"}) {
    EXPECT_FALSE(is_strict(field)) << field;
  }
}

TEST(ResponsesRequest, SendsImagesAndFiles) {
  EXPECT_EQ(sent_in("responses", with_media()).at_pointer("/input/0/content"), parse_json(R"([
    {"type":"input_image","image_url":"data:image/png;base64,cG5n","detail":"low"},
    {"type":"input_image","image_url":"https://x/y","detail":"auto"},
    {"type":"input_file","file_data":"data:application/pdf;base64,cGRm","filename":"a.pdf"},
    {"type":"input_file","file_data":"data:text/csv;base64,dGV4dA==","filename":"a.csv"},
    {"type":"input_file","file_id":"f"}])"));
}

TEST(MessagesRequest, SendsImagesAndFiles) {
  EXPECT_EQ(sent_in("messages", with_media()).at_pointer("/messages/0/content"), parse_json(R"([
    {"type":"image","source":{"type":"base64","media_type":"image/png","data":"cG5n"}},
    {"type":"image","source":{"type":"url","url":"https://x/y"}},
    {"type":"document","title":"a.pdf","cache_control":{"type":"ephemeral","ttl":"1h"},
     "source":{"type":"base64","media_type":"application/pdf","data":"cGRm"}},
    {"type":"document","title":"a.csv","source":{"type":"text","media_type":"text/plain","data":"text"}},
    {"type":"document","source":{"type":"file","file_id":"f"}}])"));
  const ChatRequest bad({Message::user({ContentPart::image_url("data:image/svg+xml,<svg/>")})});
  EXPECT_THAT(error_of([&] { sent_in("messages", bad); }).what(), HasSubstr("base64"));
}

TEST(MessagesRequest, MergesNeighboursWithResultsFirst) {
  ChatRequest request =
      chat_of(R"([{"role":"user","content":"a","name":"Jo"},{"role":"assistant","content":" "},
    {"role":"system","content":"b"},
    {"role":"assistant","tool_calls":[{"id":"1","function":{"name":"f","arguments":""}},
                                      {"id":"2","function":{"name":"f","arguments":"[1"}}]},
    {"role":"tool","tool_call_id":"1","content":"x"},{"role":"user","content":"c"},
    {"role":"tool","tool_call_id":"2","content":"y"}])");
  request.messages[0] = request.messages[0].cached();
  request.messages.back().is_error = true;
  EXPECT_EQ(sent_in("messages", request),
            parse_json(R"({"max_tokens":64000,"stream":true,"messages":[
    {"role":"user","content":[{"type":"text","text":"a","cache_control":{"type":"ephemeral"}},{"type":"text","text":"b"}]},
    {"role":"assistant","content":[{"type":"tool_use","id":"1","name":"f","input":{}},
                                   {"type":"tool_use","id":"2","name":"f","input":{"invalid_json":"[1"}}]},
    {"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":"x"},
                              {"type":"tool_result","tool_use_id":"2","content":"y","is_error":true},
                              {"type":"text","text":"c"}]}]})"));
}

TEST(MessagesRequest, SendsABudgetUnlessATurnOfCallsBeganWithoutThinking) {
  wire::RequestStyle style;
  style.uses_thinking_budget = true;
  ChatRequest request({Message::user("Hi")});
  for (const auto& [effort, budget] :
       {std::pair{"low", 1024}, {"medium", 4096}, {"xhigh", 16384}}) {
    request.reasoning_effort = effort;
    const json::value body = sent_in("messages", request, style);
    EXPECT_EQ(body.at("thinking"), json::value({{"type", "enabled"}, {"budget_tokens", budget}}));
    EXPECT_EQ(body.at("max_tokens"), 64000);
  }
  request.messages.push_back(Message::assistant(""));
  request.messages.back().tool_calls = {{"1", "f", "{}"}};
  request.messages.push_back(Message::tool("1", "x"));
  EXPECT_FALSE(sent_in("messages", request, style).as_object().contains("thinking"));
  request.messages[1].turn =
      message_from_json(parse_json(R"({"role":"assistant","reasoning_details":
      [{"type":"cochat.item","format":"messages","item":{"type":"redacted_thinking"}}]})"))
          .turn;
  EXPECT_TRUE(sent_in("messages", request, style).as_object().contains("thinking"));
  request.reasoning_effort = "none";
  EXPECT_EQ(sent_in("messages", request).at_pointer("/thinking/type"), "disabled");
}

TEST(DialectRequest, SendsExtraAsGivenAndAppendsItsTools) {
  ChatRequest request = full_request();
  request.extra =
      parse_json(R"({"tools":[{"type":"web_search"}],"top_p":1,"text":{"verbosity":"low"}})")
          .as_object();
  wire::RequestStyle style;
  style.extra_body =
      parse_json(R"({"temperature":2,"store":true,"reasoning":{"effort":"high","summary":null}})")
          .as_object();
  for (const char* dialect : {"responses", "messages"}) {
    const json::value body = sent_in(dialect, request, style);
    EXPECT_EQ(body.at_pointer("/tools/2/type"), "web_search");
    EXPECT_EQ(body.at("top_p"), 1);
    EXPECT_EQ(body.at("temperature"), 0.5);
    EXPECT_EQ(body.at("store"), true);
  }
  const json::value body = sent_in("responses", request, style);
  EXPECT_EQ(body.at("text").as_object().size(), 2U);
  EXPECT_EQ(body.at("reasoning"), parse_json(R"({"effort":"minimal","summary":null})"));
}

void expect_refusal(const char* dialect, const std::string& name, const std::string& members) {
  SCOPED_TRACE(members);
  json::object body = parse_json('{' + members + '}').as_object();
  body.emplace("messages", json::array());
  const ChatRequest request = request_from_json(body);
  const Error error = error_of([&] { sent_in(dialect, request); });
  EXPECT_EQ(error.kind(), ErrorKind::invalid_request);
  EXPECT_EQ(error.details().param, name);
  const std::string own_name = name.substr(name.find('.') + 1);
  for (const std::string& dropped : {name, own_name}) {
    wire::RequestStyle style;
    style.drop_unsupported = {dropped};
    EXPECT_THAT(to_json(sent_in(dialect, request, style)),
                testing::Not(HasSubstr('"' + own_name + '"')));
  }
}

TEST(DialectRequest, RefusesByNameWhatItCannotExpressUnlessToldToDropIt) {
  for (const char* dialect : {"responses", "messages"}) {
    expect_refusal(dialect, "n", R"("n":2)");
    expect_refusal(dialect, "seed", R"("seed":0)");
    expect_refusal(dialect, "presence_penalty", R"("presence_penalty":1)");
    expect_refusal(dialect, "frequency_penalty", R"("frequency_penalty":1)");
    expect_refusal(dialect, "logit_bias", R"("logit_bias":{"1":1})");
    expect_refusal(dialect, "input_audio",
                   R"("messages":[{"role":"user","content":[{"type":"input_audio"}]}])");
    expect_refusal(dialect, "video_url",
                   R"("messages":[{"role":"user","content":[{"type":"video_url"}]}])");
    expect_refusal(dialect, "assistant.audio",
                   R"("messages":[{"role":"assistant","audio":{"id":"a"}}])");
    expect_refusal(dialect, "message.novel",
                   R"("messages":[{"role":"user","content":"a","novel":1}])");
  }

  expect_refusal("messages", "logprobs", R"("logprobs":true)");
  expect_refusal("messages", "top_logprobs", R"("top_logprobs":1)");
}

}  // namespace cochat::test::dialect_request
