#include "events.hpp"
#include "wire/chat/dialect.hpp"

namespace cochat::test::requests {

std::string body_of(const ChatRequest& request, const wire::RequestStyle& style, bool is_streamed) {
  using enum wire::Operation;
  return wire::chat::dialect.encode(request, style, is_streamed ? stream : complete).body;
}

json::value sent(const ChatRequest& request, const wire::RequestStyle& style = {},
                 bool is_streamed = true) {
  return json::parse(body_of(request, style, is_streamed));
}

TEST(Request, LeavesOutWhatIsUnset) {
  ChatRequest request("m", {Message::user("a\xFF\"\n\x01")});
  request.temperature = 0.7;
  EXPECT_EQ(to_json(request), R"({"model":"m","messages":[{"role":"user","content":"a)" +
                                  replacement + R"(\"\n\u0001"}],"temperature":0.7})");
}

TEST(Request, WritesEveryKindOfPart) {
  const Message message = Message::user(
      {ContentPart::text("see"), ContentPart::image("abcd", "image/png", "low"),
       ContentPart::audio("ab", "wav"), ContentPart::file("abc", "application/pdf", "a.pdf"),
       ContentPart::file_id("f1")});
  EXPECT_EQ(json::parse(to_json(message)).at("content"), json::parse(R"([
      {"type":"text","text":"see"},
      {"type":"image_url","image_url":{"url":"data:image/png;base64,YWJjZA==","detail":"low"}},
      {"type":"input_audio","input_audio":{"data":"YWI=","format":"wav"}},
      {"type":"file","file":{"file_data":"data:application/pdf;base64,YWJj","filename":"a.pdf"}},
      {"type":"file","file":{"file_id":"f1"}}])"));
}

TEST(Request, AsksForUsageOnlyInAStreamAndUnlessToldNotTo) {
  const ChatRequest request("m", {});
  wire::RequestStyle style;
  EXPECT_EQ(sent(request).at_pointer("/stream_options/include_usage"), true);
  EXPECT_EQ(sent(request, style, false),
            json::parse(R"({"model":"m","messages":[],"stream":false})"));
  style.asks_for_usage = false;
  EXPECT_EQ(sent(request, style), json::parse(R"({"model":"m","messages":[],"stream":true})"));
}

TEST(Request, KeepsStreamOptionsOfItsOwnButNotItsOwnStream) {
  ChatRequest request("m", {});
  request.extra = {{"stream", false}, {"stream_options", json::object{{"padding", false}}}};
  EXPECT_EQ(body_of(request, {}, true),
            R"({"model":"m","messages":[],"stream_options":{"padding":false,"include_usage":true},)"
            R"("stream":true})");
  EXPECT_FALSE(sent(request, {}, false).as_object().contains("stream_options"));
}

TEST(Request, ItsOwnMembersBeatTheClientsAndItsExtraBeatsBoth) {
  ChatRequest request("m", {});
  request.seed = 1;
  request.top_p = 0.5;
  request.max_tokens = 9;
  request.extra["top_p"] = 1;
  wire::RequestStyle style;
  style.token_limit_member = "max_completion_tokens";
  style.extra_body = {{"seed", 2}, {"top_k", 3}, {"max_tokens", 4}, {"stream", true}};
  EXPECT_EQ(sent(request, style, false),
            json::parse(R"({"model":"m","messages":[],"seed":1,"top_p":1,
      "max_completion_tokens":9,"top_k":3,"stream":false})"));
}

TEST(Request, ReasoningGoesBackByTheSettingAndUnderItsName) {
  Message plain = Message::assistant("a");
  plain.reasoning = "why";
  Message calling = plain;
  calling.reasoning_member = "reasoning";
  calling.tool_calls = {ToolCall("c", "f", "{}")};
  wire::RequestStyle style;
  style.sends_other_reasoning = false;
  const json::value body = sent(ChatRequest("m", {plain, calling}), style);
  EXPECT_EQ(body.at_pointer("/messages/0"), json::parse(R"({"role":"assistant","content":"a"})"));
  EXPECT_EQ(body.at_pointer("/messages/1/reasoning"), "why");

  plain.reasoning_member = "thinking";
  EXPECT_EQ(sent(ChatRequest("m", {plain})).at_pointer("/messages/0/content/0/thinking/0/text"),
            "why");
}

TEST(Request, FormsThatAreNotModelledPassThrough) {
  const json::value wire = json::parse(R"({"model":"m","top_k":4,"logit_bias":[["a",1]],
      "messages":[{"role":"user","cache":1,"content":[{"type":"video","url":"u"},{"type":"image_url","image_url":"u"}]}],
      "tools":[{"type":"web_search"}],"tool_choice":"any","response_format":{"type":"regex","pattern":"a"}})");
  EXPECT_EQ(json::parse(to_json(request_from_json(wire))), wire);
}

TEST(Request, ABadMemberIsNamed) {
  for (const auto& [text, name] : std::vector<std::pair<const char*, const char*>>{
           {"[]", "must be an object"},
           {"{}", "\"messages\""},
           {R"({"messages":[{"content":"a"}]})", "messages[0].role"},
           {R"({"messages":[{"role":"user"},5]})", "messages[1]"},
           {R"({"messages":[],"model":1})", "model"}}) {
    const json::value wire = json::parse(text);
    const Error error = error_of([&] { request_from_json(wire); });
    EXPECT_EQ(error.kind(), ErrorKind::invalid_request);
    EXPECT_THAT(error.what(), HasSubstr(name));
  }
  EXPECT_THAT(error_of([] { message_from_json({{"role", "user"}, {"content", 5}}); }).what(),
              HasSubstr("content"));
}

TEST(ParseJson, ReadsFilesAsPeopleSaveThem) {
  using namespace std::string_literals;
  const json::value expected = json::array{"é😀"};
  EXPECT_EQ(parse_json("\xEF\xBB\xBF\r\n[\"é😀\"]\r\n\r\n"), expected);
  EXPECT_EQ(parse_json("\xFF\xFE[\0\"\0\xE9\0\x3D\xD8\0\xDE\"\0]\0"s), expected);
  EXPECT_EQ(parse_json("\xFE\xFF\0[\0\"\0\xE9\xD8\x3D\xDE\0\0\"\0]"s), expected);
  EXPECT_THAT(error_of([] { parse_json("{\n  \"é\": ?\n}"); }).what(),
              HasSubstr("line 2, column 8"));
  EXPECT_THAT(error_of([] { parse_json("[\"caf\xE9\", 1, 2]"); }).what(), HasSubstr("not UTF-8"));
  EXPECT_THAT(error_of([] { parse_json(" "); }).what(), HasSubstr("empty"));
}

}  // namespace cochat::test::requests
