#include "crossing.hpp"
#include "support/gemini.hpp"
#include "support/patterns.hpp"

namespace cochat::test::gemini_requests {

Message answer_of(const std::string& parts, const std::string& host = "") {
  return decode(gemini_saying(parts), in_dialect("gemini", {.host = host})).answer().to_message();
}

/// The parts that `message` goes back as.
json::value sent_back(const Message& message, const wire::RequestStyle& style = {}) {
  return sent_in("gemini", ChatRequest({Message::user("Hi"), message}), style)
      .at_pointer("/contents/1/parts");
}

json::value list_of(const std::string& parts) { return parse_json('[' + parts + ']'); }

const std::string signed_calls =
    R"({"functionCall":{"id":"a","name":"f","args":{"x":1}},"thoughtSignature":"one"},{"functionCall":{"id":"b","name":"g","args":{}}})";
const std::string whole_turn =
    R"({"text":"Hm.","thought":true,"thoughtSignature":"thought"},{"text":"I look."},
       {"toolCall":{"id":"s"},"thoughtSignature":"search"},{"toolResponse":{"id":"s"}},
       {"inlineData":{"mimeType":"image/png","data":"AAAA"}},{"text":"So."},)" +
    signed_calls + R"(,{"text":"","thoughtSignature":"last"})";

TEST(GeminiTurn, GoesBackAsItCameAlsoFromItsStoredForm) {
  for (const std::string& parts :
       {whole_turn,
        std::string(R"({"text":"a"},{"text":"b","thoughtSignature":"s"},{"text":"c"})")}) {
    const Message message = answer_of(parts);
    EXPECT_EQ(sent_back(message), list_of(parts));
    const Message loaded = chat_of('[' + to_json(message) + ']').messages.at(0);
    EXPECT_EQ(loaded.turn, message.turn);
    EXPECT_EQ(sent_back(loaded), list_of(parts));
  }
  EXPECT_TRUE(
      answer_of(R"({"text":"Hm.","thought":true},{"text":"a"},{"functionCall":{"name":"f"}})")
          .turn.items.empty());
}

void expect_round_trips(const std::string& parts) {
  const Decoded decoded = decode(gemini_saying(parts), in_dialect("gemini"));
  for (const std::string caller : {"chat", "responses", "messages"}) {
    json::value answer = parse_json(served_in(caller, decoded.chunks, false));
    json::array said = list_of(R"({"role":"user","content":"Hi"})").as_array();
    if (caller == "chat") said.push_back(answer.at_pointer("/choices/0/message"));
    if (caller == "messages")
      said.push_back({{"role", "assistant"}, {"content", answer.at("content")}});
    if (caller == "responses")
      std::ranges::copy(answer.at("output").as_array(), std::back_inserter(said));
    const ChatRequest request =
        received_in(caller, json::object{{caller == "responses" ? "input" : "messages", said}});
    EXPECT_EQ(sent_in("gemini", request).at_pointer("/contents/1/parts"), list_of(parts)) << caller;
  }
}

const std::string picture = R"({"inlineData":{"mimeType":"image/png","data":"AAAA"}})";

TEST(GeminiTurn, GoesBackAsItCameThroughACallerOfAnyDialect) {
  expect_round_trips(whole_turn);
  expect_round_trips(R"({"text":"Here."},)" + picture);
}

TEST(GeminiTurn, APictureAloneIsOutputAndLeavesAMarkElsewhere) {
  EXPECT_TRUE(decode(gemini_saying(picture), in_dialect("gemini")).chunks.at(0).has_output());
  EXPECT_EQ(sent_in("chat", ChatRequest({answer_of(picture)})).at_pointer("/messages/0/content"),
            "[image/png]");
}

TEST(GeminiTurn, KeepsItsPictureWhenItsSignaturesAreRefused) {
  wire::RequestStyle style;
  style.changes.omits_thinking = true;
  const json::value parts = sent_back(answer_of(whole_turn), style);
  EXPECT_EQ(parts.as_array().size(), 5U);
  EXPECT_EQ(parts.at(1), parse_json(picture));
  EXPECT_EQ(parts.at(3).at("thoughtSignature"), "skip_thought_signature_validator");
}

TEST(GeminiTurn, ACallKeepsItsSignatureWhenTheTextChangesButNotOnAnotherHost) {
  Message message = answer_of(R"({"text":"Looking. "},)" + signed_calls, "here");
  wire::RequestStyle style;
  style.host = "here";
  message.content = "Looking.";
  EXPECT_EQ(sent_back(message, style), list_of(R"({"text":"Looking."},)" + signed_calls));
  const auto signature = [&] {
    return sent_back(message, style).at_pointer("/1/thoughtSignature");
  };
  style.host = "there";
  EXPECT_EQ(signature(), "skip_thought_signature_validator");
  style.host = "here";
  message.tool_calls.erase(message.tool_calls.begin());
  EXPECT_EQ(signature(), "skip_thought_signature_validator");
}

TEST(GeminiTurn, IsLeftOutOfOtherDialectsByName) {
  for (const char* other : {"chat", "responses", "messages"}) {
    const wire::EncodedRequest sent = dialect_named(other).encode(
        ChatRequest({Message::user("Hi"), answer_of(whole_turn)}), {}, wire::Operation::stream);
    EXPECT_THAT(sent.body, testing::AllOf(HasSubstr("I look.So."),
                                          testing::Not(ContainsPattern("Signature|Hm|search"))));
    EXPECT_THAT(sent.dropped, ElementsAre("reasoning", "server_tool", "media"));
  }
}

TEST(GeminiRequest, AStepsResultsComeAloneInTheOrderOfItsCalls) {
  const Crossing crossing("chat", "gemini", R"("messages":[{"role":"user","content":"Hi"},
    {"role":"assistant","tool_calls":[{"id":"call_cochat_1","function":{"name":"f","arguments":"{oops"}},{"id":"b","function":{"name":"2fa","arguments":""}}]},
    {"role":"tool","tool_call_id":"b","content":[{"type":"text","text":"See"},{"type":"image_url","image_url":{"url":"gs://b/a.JPG"}}]},
    {"role":"user","content":"And?"},
    {"role":"tool","tool_call_id":"call_cochat_1","content":"{\"$ref\":1}","is_error":true}])");
  EXPECT_EQ(crossing.at("/contents/1/parts/0/functionCall"),
            R"({"name":"f","args":{"invalid_json":"{oops"}})");
  EXPECT_EQ(crossing.at("/contents/2/parts/0/functionResponse"),
            R"({"name":"f","response":{"error":"{\"$ref\":1}"}})");
  const std::string name = crossing.at("/contents/2/parts/1/functionResponse/name");
  EXPECT_THAT(name, testing::StartsWith("_2fa"));
  EXPECT_EQ(crossing.at("/contents/3/parts/1/fileData"),
            R"({"mimeType":"image/jpeg","fileUri":"gs://b/a.JPG"})");
  EXPECT_EQ(crossing.at("/contents/3/parts/2/text"), "And?");
  EXPECT_EQ(crossing.answered(gemini_saying(R"({"functionCall":{"name":")" + name + "\"}}"))
                .answer()
                .tool_calls()[0]
                .name,
            "2fa");
  EXPECT_THAT(error_of([] { sent_in("gemini", ChatRequest({Message::tool("lost", "")})); }).what(),
              HasSubstr("\"lost\""));
}

TEST(GeminiRequest, InstructionsThatStandAloneAreTheUsers) {
  EXPECT_EQ(sent_in("gemini", ChatRequest({Message::system("Sing."), Message::user("")})),
            parse_json(R"({"contents":[{"role":"user","parts":[{"text":"Sing."}]}]})"));
}

TEST(GeminiRequest, TakesVideoAndItsOwnFilesButNoOtherProviders) {
  const auto saying = [](const std::string& part) {
    return R"("messages":[{"role":"user","content":[)" + part + "]}]";
  };
  for (
      const auto& [part, sent] : std::vector<std::pair<std::string, std::string>>{
          {R"({"type":"video_url","video_url":{"url":"https://a.test/watch?v=1.png"}})",
           R"({"fileData":{"mimeType":"video/mp4","fileUri":"https://a.test/watch?v=1.png"}})"},
          {R"({"type":"image_url","image_url":{"url":"https://a.test/photo"}})",
           R"({"fileData":{"mimeType":"image/jpeg","fileUri":"https://a.test/photo"}})"},
          {R"({"type":"file","file":{"file_data":"data:video/mp4;base64,AAAA"},"videoMetadata":{"fps":2}})",
           R"({"inlineData":{"mimeType":"video/mp4","data":"AAAA"},"videoMetadata":{"fps":2}})"},
          {R"({"type":"file","file":{"file_id":"files/a","filename":"a.pdf"}})",
           R"({"fileData":{"mimeType":"application/pdf","fileUri":"files/a"}})"}}) {
    EXPECT_EQ(Crossing("chat", "gemini", saying(part)).at("/contents/0/parts/0"), sent);
  }
  EXPECT_EQ(refused("chat", "gemini", saying(R"({"type":"file","file":{"file_id":"file-a"}})")),
            "file_id");
  EXPECT_EQ(
      Crossing(
          "messages", "gemini",
          saying(R"({"type":"document","source":{"type":"url","url":"https://a.test/paper"}})"))
          .at("/contents/0/parts/0/fileData/mimeType"),
      "application/pdf");
}

TEST(GeminiRequest, OnlyTheKeywordConstBecomesAnEnum) {
  const auto schema = [](const std::string& one) {
    return R"({"properties":{"const":{"items":)" + one + R"(,"default":{"const":1}}},"anyOf":[)" +
           one + "]}";
  };
  const Crossing crossing("chat", "gemini",
                          R"("response_format":{"type":"json_schema","json_schema":{"schema":)" +
                              schema(R"({"const":{"const":2}})") + "}}");
  EXPECT_EQ(crossing.at("/generationConfig/responseJsonSchema"),
            schema(R"({"enum":[{"const":2}]})"));
}

TEST(GeminiRequest, ExtraOutranksTheRequestWhichOutranksTheDefaults) {
  ChatRequest request({Message::user("Hi")});
  request.reasoning_effort = "max";
  request.tools.emplace_back("f", "", json::object());
  request.tool_choice = ToolChoice::required;
  wire::RequestStyle style;
  const json::object budget =
      parse_json(R"({"generationConfig":{"thinkingConfig":{"thinkingBudget":9}},
      "toolConfig":{"functionCallingConfig":{"streamFunctionCallArguments":true}}})")
          .as_object();
  style.extra_body = budget;
  json::value sent = sent_in("gemini", request, style);
  EXPECT_EQ(to_json(sent.at("generationConfig")),
            R"({"thinkingConfig":{"includeThoughts":true,"thinkingLevel":"high"}})");
  EXPECT_EQ(to_json(sent.at("toolConfig")),
            R"({"functionCallingConfig":{"mode":"ANY","streamFunctionCallArguments":true}})");
  request.extra = budget;
  EXPECT_EQ(to_json(sent_in("gemini", request).at("generationConfig")),
            R"({"thinkingConfig":{"includeThoughts":true,"thinkingBudget":9}})");
}

TEST(GeminiRequest, AModeFitsTheToolsThatThereAre) {
  ChatRequest request({Message::user("Hi")});
  request.extra = parse_json(R"({"tools":[{"googleSearch":{}}]})").as_object();
  const auto settings = [&](ToolChoice choice) {
    request.tool_choice = std::move(choice);
    return to_json(
        json::value(other_members(sent_in("gemini", request).as_object(), {"contents"})));
  };
  EXPECT_EQ(settings(ToolChoice::automatic), R"({"tools":[{"googleSearch":{}}]})");
  EXPECT_EQ(settings(ToolChoice::none), "{}");
  request.tools.emplace_back("f", "", json::object());
  EXPECT_THAT(settings(ToolChoice::automatic),
              HasSubstr(R"({"mode":"VALIDATED"},"includeServerSideToolInvocations":true)"));
}

TEST(GeminiRequest, NamesInSnakeCaseMergeWithTheRest) {
  ChatRequest request({Message::user("Hi")});
  request.reasoning_effort = "low";
  request.extra =
      parse_json(
          R"({"generation_config":{"thinking_config":{"thinking_budget":9},"response_json_schema":{"a_b":1}}})")
          .as_object();
  wire::RequestStyle style;
  style.extra_body = parse_json(R"({"generation_config":{"candidate_count":2}})").as_object();
  const wire::EncodedRequest sent =
      dialect_named("gemini").encode(request, style, wire::Operation::stream);
  EXPECT_EQ(sent.expected.choices, 2U);
  EXPECT_EQ(
      parse_json(sent.body).at("generationConfig"),
      parse_json(
          R"({"thinkingConfig":{"includeThoughts":true,"thinkingBudget":9},"responseJsonSchema":{"a_b":1},"candidateCount":2})"));
}

TEST(GeminiRequest, EmbeddingsTakeOnlyGeminisSettingsAndNoLongOnes) {
  const auto sent = [](const char* name, const std::string& value) {
    EmbedRequest request("m", {"a"});
    request.extra[name] = value;
    return dialect_named("gemini").encode_embed(request, request.texts);
  };
  EXPECT_THAT(sent("user", "someone"), testing::Not(HasSubstr("someone")));
  EXPECT_THAT(sent("task_type", "T"), HasSubstr(R"("taskType":"T")"));
  EXPECT_EQ(error_of([&] { sent("input_type", "query"); }).details().param, "input_type");
  EXPECT_THAT(error_of([&] { sent("title", std::string(9000, 't')); }).what(), HasSubstr("8 KiB"));
}

TEST(GeminiRequest, ACallersSettingsAreTranslatedLeftOutOrRefused) {
  const Crossing crossing("chat", "gemini",
                          R"("top_k":4,"n":1,"presence_penalty":0,"logprobs":false,
      "parallel_tool_calls":false,"tools":[{"type":"function","function":{"name":"f"}}],"stop":["1","2","3","4","5","6"])");
  EXPECT_EQ(crossing.at("/generationConfig"),
            R"({"stopSequences":["1","2","3","4","5"],"topK":4})");
  EXPECT_THAT(crossing.encoded.dropped, ElementsAre("parallel_tool_calls"));
  EXPECT_EQ(crossing.answered(gemini_saying(R"({"text":"a6b"})")).answer().text(), "a");
  EXPECT_EQ(refused("chat", "gemini", R"("n":2,"stop":["1","2","3","4","5","6"])"), "n");
  EXPECT_EQ(refused("chat", "gemini", R"("logit_bias":{"1":1})"), "logit_bias");
  EXPECT_EQ(refused("chat", "gemini", R"("cachedContent":"of another tenant")"), "cachedContent");
  EXPECT_EQ(refused("responses", "gemini", R"("seed":1)"), "seed");
}

}  // namespace cochat::test::gemini_requests
