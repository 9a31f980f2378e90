#include "crossing.hpp"

namespace cochat::test::translating {

using testing::IsEmpty;
using testing::UnorderedElementsAre;

const std::string a_function = R"({"type":"function","name":"f"})";

TEST(Translation, NamesWhatItLeavesOutUnlessThatIsOff) {
  const Crossing call(
      "chat", "messages",
      R"("provider":{"sort":"price"},"keep_alive":5,"user":"u","novel":false,"newer":[],
    "modalities":["text"],"top_k":3,"n_predict":77)");
  EXPECT_THAT(call.encoded.dropped, UnorderedElementsAre("provider", "keep_alive", "user"));
  EXPECT_EQ(call.at("/top_k"), "3");
  EXPECT_EQ(call.at("/max_tokens"), "77");
  EXPECT_THAT(
      Crossing("chat", "responses", R"("reasoning":{"effort":"low","mode":"pro"})").encoded.dropped,
      ElementsAre("reasoning.mode"));
  EXPECT_THAT(Crossing("chat", "chat", R"("keep_alive":5)").encoded.dropped, IsEmpty());
}

TEST(Translation, RefusesWhatWouldChangeTheAnswer) {
  for (const auto& [name, value] : {std::pair{"novel", "0"},
                                    {"web_search_options", "{}"},
                                    {"random_seed", "1"},
                                    {"logprobs", "3"},
                                    {"moderation", R"({"model":"m"})"},
                                    {"json_schema", R"({"type":"string"})"},
                                    {"provider", R"({"data_collection":"deny"})"}}) {
    EXPECT_EQ(refused("chat", "messages", '"' + std::string(name) + "\":" + value), name);
  }
  EXPECT_EQ(refused("chat", "responses", R"("chat_template_kwargs":{"tone":"dry"})"),
            "chat_template_kwargs.tone");
  EXPECT_EQ(refused("chat", "messages", R"("messages":[{"role":"user","content":[
    {"type":"image_url","image_url":{"url":"data:video/mp4;base64,AAAA"}}]}])"),
            "video");
  EXPECT_EQ(
      refused("responses", "messages",
              R"("input":[{"role":"user","content":[{"type":"input_file","file_id":"file-1"}]}])"),
      "file_id");
}

TEST(Translation, KeepsOpenAisMembersBetweenItsDialects) {
  const std::string members =
      R"("prompt_cache_options":{"mode":"explicit"},"moderation":{"model":"m"})";
  for (const auto& [from, to] : {std::pair{"chat", "responses"}, {"responses", "chat"}}) {
    EXPECT_EQ(Crossing(from, to, members).at("/prompt_cache_options/mode"), "explicit");
    EXPECT_EQ(Crossing(from, to, members).at("/moderation/model"), "m");
  }
  const std::string marked =
      R"("messages":[{"role":"user","content":[{"type":"text","text":"a","prompt_cache_breakpoint":{"mode":"explicit"}}]}])";
  EXPECT_EQ(
      Crossing("chat", "responses", marked).at("/input/0/content/0/prompt_cache_breakpoint/mode"),
      "explicit");
  EXPECT_THAT(Crossing("chat", "messages", marked).encoded.dropped,
              ElementsAre("prompt_cache_breakpoint"));
  EXPECT_EQ(Crossing("chat", "responses", R"("logprobs":3)").at("/top_logprobs"), "3");
}

TEST(Translation, MakesAnEffortOfEachSwitchForThinking) {
  for (const auto& [members, effort] :
       {std::pair{R"("thinking":{"type":"enabled"})", "medium"},
        {R"("thinking":{"type":"enabled","budget_tokens":20000})", "high"},
        {R"("enable_thinking":true,"thinking_budget":900)", "low"},
        {R"("chat_template_args":{"thinking":false})", "none"},
        {R"("reasoning":{"enabled":false})", "none"},
        {R"("reasoning":{"max_tokens":4000})", "medium"},
        {R"("reasoning":{"exclude":true})", ""},
        {R"("thinking_budget":8000,"enable_thinking":false)", "none"},
        {R"("enable_thinking":false,"reasoning_effort":"high")", "high"}}) {
    EXPECT_EQ(Crossing("chat", "responses", members).at("/reasoning/effort"), effort) << members;
  }
}

TEST(Translation, ReadsAnAnswersFormInAnySpelling) {
  for (const char* form :
       {R"({"type":"json_schema","schema":{"type":"string"}})",
        R"({"type":"json_object","schema":{"type":"string"}})",
        R"({"type":"json_schema","json_schema":{"schema":{"type":"string"}}})"}) {
    const Crossing call("chat", "responses", std::string(R"("response_format":)") + form);
    EXPECT_EQ(call.at("/text/format/schema/type"), "string") << form;
    EXPECT_EQ(call.at("/text/format/name"), "response");
  }
}

TEST(Translation, LeavesOutAProvidersToolOnlyBesideTheCallersOwn) {
  const std::string search = R"("tools":[{"type":"web_search"})";
  EXPECT_THAT(Crossing("responses", "chat", search + ',' + a_function + ']').encoded.dropped,
              ElementsAre("web_search"));
  EXPECT_EQ(refused("responses", "chat", search + ']'), "web_search");
  EXPECT_EQ(refused("responses", "chat",
                    search + ',' + a_function + R"(],"tool_choice":{"type":"web_search"})"),
            "tool_choice");
  EXPECT_EQ(
      refused(
          "messages", "chat",
          R"("tools":[{"name":"f","input_schema":{}},{"type":"memory_20250818","name":"memory"}])"),
      "memory");
}

TEST(Translation, OffersOnlyTheAllowedTools) {
  const Crossing call("chat", "responses",
                      R"("tool_choice":{"type":"allowed_tools","allowed_tools":{"mode":"required",
    "tools":[{"type":"function","function":{"name":"g"}}]}},"tools":[{"function":{"name":"f"}},{"function":{"name":"g"}}])");
  EXPECT_EQ(call.at("/tools/0/name"), "g");
  EXPECT_EQ(call.at("/tools/1"), "");
  EXPECT_EQ(call.at("/tool_choice"), "required");
}

TEST(Translation, MergesAUnionAtTheRootOfAToolsSchema) {
  const Crossing call("responses", "messages",
                      R"("tools":[{"type":"function","name":"f","parameters":{
    "$defs":{"b":{"properties":{"kind":{"const":"b"},"y":{}},"required":["kind","y"]}},
    "anyOf":[{"properties":{"kind":{"const":"a"},"x":{}},"required":["kind","x"]},{"$ref":"#/$defs/b"}]}}])");
  EXPECT_EQ(call.at("/tools/0/input_schema/type"), "object");
  EXPECT_EQ(call.at("/tools/0/input_schema/anyOf"), "");
  EXPECT_EQ(call.at("/tools/0/input_schema/required"), R"(["kind"])");
  EXPECT_EQ(call.at("/tools/0/input_schema/properties"),
            R"({"kind":{"anyOf":[{"const":"a"},{"const":"b"}]},"x":{},"y":{}})");
}

TEST(Translation, KeepsAllBranchesOfALargeUnionAndTheirFormsOfACommonProperty) {
  json::object schema{{"properties", {{"kind", {{"type", "string"}}}}}};
  for (int i = 0; i < 300; ++i) {
    const std::string name = 'p' + std::to_string(i);
    object_in(schema["$defs"])[name] = {
        {"properties", {{name, true}, {"kind", {{"const", name}}}}}};
    array_in(schema["oneOf"]).push_back(json::object{{"$ref", "#/$defs/" + name}});
  }
  const Crossing call(
      "chat", "messages",
      R"("tools":[{"function":{"name":"f","parameters":)" + to_json(json::value(schema)) + "}}]");
  EXPECT_EQ(call.at("/tools/0/input_schema/properties/p299"), "true");
  EXPECT_THAT(call.at("/tools/0/input_schema/properties/kind/description"), HasSubstr("p299"));
}

TEST(Translation, JoinsThePartsOfAnAnswersObjectBeforeClosingIt) {
  EXPECT_EQ(
      Crossing("chat", "messages", R"("response_format":{"schema":{"allOf":[
    {"properties":{"a":{}},"required":["a"]},{"properties":{"b":{}}}]}})")
          .sent.at_pointer("/output_config/format/schema"),
      parse_json(
          R"({"type":"object","properties":{"a":{},"b":{}},"required":["a"],"additionalProperties":false})"));
}

TEST(Translation, KeepsWhatIsSaidAboutADocument) {
  const auto content = [](const char* to, const std::string& block) {
    return Crossing("messages", to, R"("messages":[{"role":"user","content":[)" + block + "]}]");
  };
  const std::string start =
      R"({"type":"document","title":"T","context":"C","citations":{"enabled":true},"source":)";
  const Crossing text = content("chat", start + R"({"type":"text","data":"D"}})");
  EXPECT_EQ(text.at("/messages/0/content"), "Title: T\nContext: C\n\nD");
  EXPECT_THAT(text.encoded.dropped, ElementsAre("citations"));
  const Crossing linked = content("responses", start + R"({"type":"url","url":"https://a/b"}})");
  EXPECT_EQ(linked.at("/input/0/content/0/text"), "Title: T\nContext: C");
  EXPECT_EQ(linked.sent.at_pointer("/input/0/content/1"),
            parse_json(R"({"type":"input_file","file_url":"https://a/b"})"));
}

TEST(Translation, MakesTextOfACompactionsSummary) {
  EXPECT_EQ(
      Crossing(
          "messages", "chat",
          R"("messages":[{"role":"assistant","content":[{"type":"compaction","content":"So far"},
    {"type":"text","text":"Next"}]}])")
          .at("/messages/0/content"),
      "So far\n\nNext");
}

TEST(Translation, TellsOfAFailedResultInJsonOrInItsText) {
  ChatRequest request({Message::tool("c", "No such file."), Message::tool("d", "Error: no")});
  for (Message& result : request.messages) result.is_error = true;
  const ChatRequest stored = request_from_json(parse_json(to_json(request)));
  EXPECT_EQ(stored, request);
  EXPECT_EQ(sent_in("chat", stored).at("messages"), parse_json(R"([
    {"role":"tool","tool_call_id":"c","content":"The tool failed: No such file."},
    {"role":"tool","tool_call_id":"d","content":"Error: no"}])"));
  EXPECT_EQ(
      Crossing("chat", "chat", R"("messages":[{"role":"tool","content":"a","is_error":true}])")
          .at("/messages/0/is_error"),
      "true");
}

TEST(Mending, AppliesStopTextsHoweverTheAnswerIsSplit) {
  const Crossing call("chat", "messages", R"("stop":["\n\n","é!é","END"])");
  EXPECT_EQ(call.at("/stop_sequences"), R"(["é!é","END"])");
  const std::string text = "a\nb EN E\n\nEND";
  for (std::size_t size = 1; size <= text.size(); ++size) {
    std::vector<std::string> pieces;
    for (std::size_t at = 0; at < text.size(); at += size) pieces.push_back(text.substr(at, size));
    const ChatCompletion answer = call.answered(claude_saying(pieces)).answer();
    EXPECT_EQ(answer.text(), "a\nb EN E") << size;
    EXPECT_EQ(answer.finish_reason(), FinishReason::stop);
    EXPECT_EQ(answer.extra.at("stop_sequence"), "\n\n");
    EXPECT_TRUE(answer.usage.value_or(Usage()).is_estimated);
  }
  EXPECT_EQ(call.answered(claude_saying({"a EN"})).answer().text(), "a EN");
}

TEST(Mending, GivesHeldTextBeforeAFailureAndTheTrueUsageOfAWholeAnswer) {
  const Crossing call("messages", "chat", R"("stop_sequences":["1","2","3","4","56"])");
  EXPECT_EQ(call.at("/stop"), R"(["1","2","3","4"])");
  const Decoded broken = call.answered(text_event("a5"));
  EXPECT_EQ(broken.error, ErrorKind::truncated);
  EXPECT_EQ(broken.answer().text(), "a5");
  const ChatCompletion whole = Crossing("chat", "responses", R"("stop":"b")")
                                   .answered(R"({"usage":{"input_tokens":7,"output_tokens":9},
    "output":[{"type":"message","content":[{"text":"abc"}]}]})")
                                   .answer();
  EXPECT_EQ(whole.text(), "a");
  EXPECT_EQ(whole.usage, Usage(7, 9));
}

TEST(Mending, TakesTheFenceOffJsonThatWasOnlyAskedFor) {
  const Crossing call("chat", "messages", R"("response_format":{"type":"json_object"},
    "messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Hi"}])");
  EXPECT_THAT(call.at("/system/1/text"), HasSubstr("JSON object"));
  EXPECT_EQ(call.answered(claude_saying({" `", "``json\n{\"a\":\"`", "``\\\"\"}`", "``\n"}))
                .answer()
                .text(),
            R"({"a":"```\""})");
  EXPECT_EQ(call.answered(claude_saying({"`", "`"})).answer().text(), "``");
}

TEST(Mending, RestoresALongNameThatComesInPieces) {
  const std::string name(70, 'n');
  const Crossing call(
      "messages", "chat",
      R"("tools":[{"name":")" + name + R"(","input_schema":{}},{"name":"nn","input_schema":{}}])");
  const std::string sent = call.at("/tools/0/function/name");
  EXPECT_LE(sent.size(), 64U);
  const auto piece = [](int index, const std::string& part) {
    return delta_event(R"("tool_calls":[{"index":)" + std::to_string(index) +
                       R"(,"function":{"name":")" + part + "\"}}]");
  };
  const ChatCompletion answer =
      call.answered(piece(0, sent.substr(0, 9)) + piece(0, sent.substr(9)) + piece(1, "nn") +
                    done_event)
          .answer();
  ASSERT_EQ(answer.tool_calls().size(), 2U);
  EXPECT_EQ(answer.tool_calls()[0].name, name);
  EXPECT_EQ(answer.tool_calls()[1].name, "nn");
}

TEST(Mending, AnswersOldFunctionsInTheOldForm) {
  const Crossing call("chat", "responses",
                      R"("functions":[{"name":"f"}],"function_call":{"name":"f"},"messages":[
    {"role":"assistant","function_call":{"name":"f","arguments":"{}"}},{"role":"function","name":"f","content":"6"}])");
  EXPECT_EQ(call.at("/tool_choice/name"), "f");
  EXPECT_EQ(call.at("/parallel_tool_calls"), "false");
  EXPECT_EQ(call.at("/input/1/output"), "6");
  EXPECT_EQ(call.at("/input/0/call_id"), call.at("/input/1/call_id"));
  const Decoded answer = call.answered(
      R"({"output":[{"type":"function_call","call_id":"c","name":"f","arguments":"{}"}]})");
  EXPECT_EQ(parse_json(served_in("chat", answer.chunks, false)).at("choices"),
            parse_json(R"([{"index":0,"finish_reason":"function_call",
    "message":{"role":"assistant","content":"","function_call":{"name":"f","arguments":"{}"}}}])"));
}

TEST(Mending, MakesAFunctionOfASearchForToolsThatTheCallerRuns) {
  const Crossing call(
      "responses", "chat",
      R"("tools":[{"type":"tool_search","execution":"client","parameters":{"type":"object"}}],
    "input":[{"type":"tool_search_call","execution":"client","call_id":"s","arguments":{"q":1}},
             {"type":"tool_search_output","execution":"client","call_id":"s","tools":[)" +
          a_function + "]}]");
  EXPECT_EQ(call.at("/tools/0/function/name") + ' ' + call.at("/tools/1/function/name"),
            "f tool_search");
  EXPECT_EQ(call.at("/messages/0/tool_calls/0/function/arguments"), R"({"q":1})");
  EXPECT_EQ(call.at("/messages/1/tool_call_id"), "s");
  const Decoded answer = call.answered(
      delta_event(
          R"("tool_calls":[{"id":"t","function":{"name":"tool_search","arguments":"{\"q\":2}"}}])") +
      done_event);
  const json::value item =
      parse_json(served_in("responses", answer.chunks, false)).at_pointer("/output/0");
  EXPECT_EQ(item.at("type"), "tool_search_call");
  EXPECT_EQ(item.at_pointer("/arguments/q"), 2);
}

TEST(Mending, ChecksTheBoundsThatAnthropicCannotEnforce) {
  const Crossing call("chat", "messages",
                      R"("response_format":{"type":"json_schema","json_schema":{"name":"n","schema":
    {"type":"object","properties":{"ages":{"type":"array","items":{"oneOf":[{"type":"integer","maximum":130},{"type":"null"}]}}}}}})");
  const std::string schema = "/output_config/format/schema";
  EXPECT_EQ(call.at(schema + "/additionalProperties"), "false");
  EXPECT_EQ(call.at(schema + "/properties/ages/items/anyOf/0"),
            R"({"type":"integer","description":"It must also fit {\"maximum\":130}"})");
  EXPECT_EQ(call.answered(claude_saying({R"({"ages":[130,null]})"})).message, "");
  const Decoded wrong = call.answered(claude_saying({R"({"ages":[1,13)", "1]}"}));
  EXPECT_THAT(wrong.message, HasSubstr("$.ages[1]"));
  EXPECT_TRUE(ended_early(wrong.answer().finish_reason()));
}

}  // namespace cochat::test::translating
