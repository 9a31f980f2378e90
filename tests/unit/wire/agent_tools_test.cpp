#include <random>

#include "crossing.hpp"
#include "support/patterns.hpp"

namespace cochat::test::agent_tools {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const std::string patch_tool = R"({"type":"custom","name":"patch","description":"Edits.",
  "format":{"type":"grammar","syntax":"lark","definition":"start: HUNK+"}})";
const std::string grouped_tools = R"("tools":[{"type":"function","name":"now"},
  {"type":"namespace","name":"clock","description":"Time.","tools":[
    {"type":"function","name":"now"},{"type":"function","name":"sleep"},)" +
                                  patch_tool + "]}]";

std::vector<std::string> tool_names_in(const Crossing& call) {
  std::vector<std::string> names;
  for (const json::value& tool : call.sent.at("tools").as_array())
    names.emplace_back(tool.at("function").at("name").as_string());
  return names;
}

/// A stream of chat completions with one call, whose name and arguments come in these pieces.
std::string calling(const std::vector<std::pair<std::string, std::string>>& pieces,
                    const std::string& reason = "tool_calls") {
  std::string stream = delta_event(R"("tool_calls":[{"index":0,"id":"c"}])");
  for (const auto& [name, arguments] : pieces) {
    const json::value function{{"name", name}, {"arguments", arguments}};
    stream += delta_event(R"("tool_calls":[{"index":0,"function":)" + to_json(function) + "}]");
  }
  return stream + event(R"({"choices":[{"delta":{},"finish_reason":")" + reason + "\"}]}") +
         event("[DONE]");
}

/// The item that a caller of Responses gets for such a stream.
json::value served_call(const Crossing& call, const std::string& stream) {
  const Decoded answer = call.answered(stream);
  EXPECT_EQ(answer.message, "");
  return parse_json(served_in("responses", answer.chunks, false)).at_pointer("/output/0");
}

TEST(AgentTools, ACustomToolIsAFunctionOfOneTextInEveryDialect) {
  const std::string tools = R"("tools":[)" + patch_tool + ']';
  for (const auto& [to, tool, schema] :
       {std::tuple{"chat", "/tools/0/function", "/parameters"},
        {"messages", "/tools/0", "/input_schema"},
        {"gemini", "/tools/0/functionDeclarations/0", "/parametersJsonSchema"}}) {
    const Crossing call("responses", to, tools);
    const std::string at = tool;
    EXPECT_EQ(call.at(at + "/name"), "patch");
    EXPECT_THAT(call.at(at + "/description"),
                AllOf(HasSubstr("Edits."), HasSubstr("start: HUNK+")));
    EXPECT_EQ(call.at(at + schema + "/properties"), R"({"input":{"type":"string"}})");
    EXPECT_THAT(call.encoded.dropped, testing::IsEmpty());
  }
  EXPECT_EQ(Crossing("responses", "responses", tools).at("/tools/0/type"), "custom");
}

TEST(AgentTools, ACustomToolOfChatCompletionsCrossesToo) {
  const std::string members = R"("tools":[{"type":"custom","custom":{"name":"sql",
    "format":{"type":"grammar","grammar":{"syntax":"regex","definition":"SELECT.*"}}}}],
    "tool_choice":{"type":"custom","custom":{"name":"sql"}})";
  const Crossing call("chat", "messages", members);
  EXPECT_THAT(call.at("/tools/0/description"), HasSubstr("regex grammar:\nSELECT.*"));
  EXPECT_EQ(call.at("/tool_choice"), R"({"type":"tool","name":"sql"})");
  const Decoded answer = call.answered(
      typed_event(
          "content_block_start",
          R"("index":0,"content_block":{"type":"tool_use","id":"c","name":"sql","input":{"input":"SELECT 1"}})") +
      typed_event("content_block_stop", R"("index":0)") +
      typed_event("message_delta", R"("delta":{"stop_reason":"tool_use"})") +
      typed_event("message_stop"));
  EXPECT_EQ(parse_json(served_in("chat", answer.chunks, false))
                .at_pointer("/choices/0/message/tool_calls/0"),
            parse_json(R"({"id":"c","type":"custom","custom":{"name":"sql","input":"SELECT 1"}})"));
  EXPECT_EQ(Crossing("chat", "responses", members).at("/tool_choice"),
            R"({"type":"custom","name":"sql"})");
}

TEST(AgentTools, MembersOfANamespaceGetNamesOfTheirOwnAndComeBackInIt) {
  const Crossing call("responses", "chat", grouped_tools);
  EXPECT_THAT(tool_names_in(call),
              ElementsAre("now", "clock__now", "clock__sleep", "clock__patch"));
  EXPECT_THAT(call.at("/tools/1/function/description"), HasSubstr("Time."));

  const json::value plain = served_call(call, calling({{"now", "{}"}}));
  EXPECT_FALSE(plain.as_object().contains("namespace"));
  const json::value function = served_call(call, calling({{"clock_", ""}, {"_now", ""}}));
  EXPECT_EQ(
      other_members(function.as_object(), {"id", "status"}),
      parse_json(
          R"({"type":"function_call","call_id":"c","name":"now","namespace":"clock","arguments":"{}"})"));
  const json::value custom =
      served_call(call, calling({{"", R"({"input":"+)"}, {"clock__patch", R"(a"})"}}));
  EXPECT_EQ(
      other_members(custom.as_object(), {"id", "status"}),
      parse_json(
          R"({"type":"custom_tool_call","call_id":"c","name":"patch","namespace":"clock","input":"+a"})"));
}

TEST(AgentTools, NamesThatWouldMeetOrAreTooLongStayApartInAnyOrder) {
  const auto group = [](const std::string& space, const std::string& name) {
    return R"({"type":"namespace","name":")" + space + R"(","tools":[{"type":"function","name":")" +
           name + "\"}]}";
  };
  std::vector<std::string> tools{group("a", "b__c"),
                                 group("a__b", "c"),
                                 group("functions", "a__b__c"),
                                 group("mcp.x", "y"),
                                 group(std::string(70, 'n'), "z"),
                                 R"({"type":"function","name":"a__b__c"})"};
  const auto names_of = [&tools] {
    std::string list;
    for (const std::string& tool : tools) list += (list.empty() ? "" : ",") + tool;
    return tool_names_in(Crossing(
        "responses", "chat", R"("input":[{"type":"additional_tools","tools":[)" + list + "]}]"));
  };
  const std::vector<std::string> names = names_of();
  EXPECT_EQ(std::set(names.begin(), names.end()).size(), 6U);
  EXPECT_THAT(names, testing::Each(MatchesPattern("[A-Za-z0-9_-]{1,64}")));
  EXPECT_EQ(names.back(), "a__b__c");
  std::ranges::reverse(tools);
  EXPECT_THAT(names_of(), testing::ElementsAreArray(names.rbegin(), names.rend()));
}

TEST(AgentTools, EarlierCallsAreMappedAndTheirOutputsJoined) {
  const Crossing call("responses", "chat", grouped_tools + R"(,"input":[
    {"type":"custom_tool_call","call_id":"a","name":"patch","namespace":"clock","input":"+\"x\""},
    {"type":"function_call","call_id":"b","name":"now","namespace":"clock","arguments":"{}"},
    {"type":"custom_tool_call_output","call_id":"a","output":"Started"},
    {"type":"function_call_output","call_id":"b","output":"Noon"},
    {"type":"custom_tool_call_output","call_id":"a","output":[{"type":"input_text","text":"Done"}]}])");
  EXPECT_EQ(call.sent.at("messages"),
            parse_json(R"([{"role":"assistant","content":null,"tool_calls":[
    {"id":"a","type":"function","function":{"name":"clock__patch","arguments":"{\"input\":\"+\\\"x\\\"\"}"}},
    {"id":"b","type":"function","function":{"name":"clock__now","arguments":"{}"}}]},
    {"role":"tool","content":"Started\n\nDone","tool_call_id":"a"},
    {"role":"tool","content":"Noon","tool_call_id":"b"}])"));
}

TEST(AgentTools, ANamespaceLastsInATurnThatIsRewritten) {
  EXPECT_EQ(
      Crossing("responses", "responses", R"("input":[{"type":"function_call",
    "id":"fc_0123456789abcdef012345670","call_id":"b","name":"now","namespace":"clock","arguments":"{}"}])")
          .sent.at_pointer("/input/0"),
      parse_json(
          R"({"type":"function_call","call_id":"b","name":"now","namespace":"clock","arguments":"{}"})"));
}

TEST(AgentTools, AChoiceMayNameSuchATool) {
  EXPECT_EQ(Crossing("responses", "chat",
                     grouped_tools + R"(,"tool_choice":{"type":"custom","name":"patch"})")
                .at("/tool_choice/function/name"),
            "clock__patch");
  EXPECT_EQ(Crossing("responses", "chat",
                     grouped_tools + R"(,"tool_choice":{"type":"function","name":"now"})")
                .at("/tool_choice/function/name"),
            "now");
  EXPECT_THAT(tool_names_in(Crossing("responses", "chat",
                                     grouped_tools + R"(,"tool_choice":{"type":"allowed_tools",
    "tools":[{"type":"function","name":"now","namespace":"clock"},{"type":"custom","name":"patch"}]})")),
              ElementsAre("clock__now", "clock__patch"));
}

TEST(AgentTools, NoDropRemovesAToolThatTheCallerRuns) {
  wire::RequestStyle style;
  style.drop_unsupported = {"custom", "namespace",   "additional_tools",
                            "tools",  "local_shell", "computer",
                            "bash",   "shell"};
  EXPECT_EQ(tool_names_in(Crossing("responses", "chat", grouped_tools, style)).size(), 4U);
  for (const auto& [from, tool, name] :
       {std::tuple{"responses", R"({"type":"local_shell"})", "local_shell"},
        {"responses", R"({"type":"shell","environment":{"type":"local"}})", "shell"},
        {"responses", R"({"type":"custom"})", "custom"},
        {"responses", R"({"type":"namespace","name":"n","tools":[{"type":"namespace"}]})",
         "namespace"},
        {"messages", R"({"type":"bash_20250124","name":"bash"})", "bash"}}) {
    const std::string tools = std::string(R"("tools":[)") + tool + ']';
    const Error error = error_of([&, from = from] { return Crossing(from, "chat", tools, style); });
    EXPECT_EQ(error.details().param, name);
    EXPECT_THAT(error.what(), Not(HasSubstr("--drop")));
  }
}

class CustomInput : public testing::Test {
 protected:
  Crossing call_{"responses", "chat", R"("tools":[)" + patch_tool + ']'};
};

TEST_F(CustomInput, IsTheSameHoweverItsArgumentsAreCut) {
  const std::string arguments = R"( { "input" : "a\n\"b\"\\ \u00e9\ud83d\ude00\/" , "x": 1} )";
  std::mt19937 random(7);
  for (int round = 0; round < 100; ++round) {
    std::vector<std::pair<std::string, std::string>> pieces{{"patch", ""}};
    for (std::size_t at = 0; at < arguments.size(); at += pieces.back().second.size())
      pieces.emplace_back("", arguments.substr(at, 1 + random() % 7));
    ASSERT_EQ(served_call(call_, calling(pieces)).at("input"), "a\n\"b\"\\ é😀/") << round;
  }
}

TEST_F(CustomInput, IsPassedOnAsItComes) {
  std::vector<std::string> pieces;
  for (const ChatChunk& chunk :
       call_.answered(calling({{"patch", R"({"input":"one)"}, {"", " two"}, {"", "\"}"}})).chunks) {
    for (const ToolCallDelta& piece : chunk.tool_calls()) {
      if (const json::value* custom = member(piece.extra, "custom"))
        pieces.emplace_back(text_of(member(custom, "input")));
    }
  }
  EXPECT_THAT(pieces, ElementsAre("one", " two"));
}

TEST_F(CustomInput, CountsAsOutput) {
  std::size_t bytes = 0;
  for (const ChatChunk& chunk : call_.answered(calling({{"patch", R"({"input":"12345"})"}})).chunks)
    bytes += values::output_bytes(chunk);
  EXPECT_EQ(bytes, 5U);
}

TEST_F(CustomInput, IsFoundInWhatSmallModelsWrite) {
  for (const auto& [arguments, input] : {std::pair{R"({"patch":"+a"})", "+a"},
                                         {R"({"why":"b","input":"+a"})", "+a"},
                                         {R"("+a")", "+a"},
                                         {"*** Begin", "*** Begin"},
                                         {R"({"a":1})", R"({"a":1})"},
                                         {"{\"input\":\"\\d\n+\"}", "\\d\n+"},
                                         {"", ""}}) {
    EXPECT_EQ(served_call(call_, calling({{"patch", arguments}})).at("input"), input) << arguments;
  }
}

TEST_F(CustomInput, ThatMayBeCutIsNeverGivenAsWhole) {
  for (const char* arguments :
       {R"({"input":"rm "old" logs"})", R"({"input":"rm -r /tmp)", R"({"cmd":"rm -r /tmp)"}) {
    for (const char* reason : {"tool_calls", ""}) {
      const Decoded answer = call_.answered(calling({{"patch", arguments}}, reason));
      EXPECT_THAT(answer.message,
                  testing::AnyOf(HasSubstr("do not run it"), HasSubstr("ended before")));
      EXPECT_EQ(answer.answer().finish_reason(), FinishReason::none);
    }
  }
  EXPECT_EQ(served_call(call_, calling({{"patch", R"({"input":"rm)"}}, "length")).at("status"),
            "incomplete");
}

TEST(AgentSettings, TheLastEffortIsTheRequests) {
  const std::string update = R"({"type":"configuration_update","reasoning":{"effort":")";
  const Crossing codex("responses", "chat",
                       R"("reasoning":{"effort":"none"},"input":[)" + update +
                           R"(low"}},{"role":"user","content":"Hi"},)" + update + R"(high"}}])");
  EXPECT_EQ(codex.at("/reasoning_effort"), "high");
  EXPECT_EQ(codex.at("/messages"), R"([{"role":"user","content":"Hi"}])");
  const std::string messages = R"("messages":[{"role":"user","content":"Hi"},
    {"role":"user","content":[],"output_config":{"effort":"max"}},{"role":"system","output_config":{"effort":"low"}}])";
  const Crossing claude("messages", "chat", R"("output_config":{"effort":"high"},)" + messages);
  EXPECT_EQ(claude.at("/reasoning_effort"), "low");
  EXPECT_EQ(claude.at("/messages"), R"([{"role":"user","content":"Hi"}])");
  EXPECT_EQ(Crossing("messages", "chat", R"("thinking":{"type":"disabled"},)" + messages)
                .at("/reasoning_effort"),
            "none");
  EXPECT_EQ(refused("responses", "chat", R"("input":[{"type":"configuration_update","novel":1}])"),
            "configuration_update.novel");
}

TEST(AgentSettings, ChatGetsOneSystemMessageAndLaterOnesAsTheUsers) {
  EXPECT_EQ(
      Crossing("responses", "chat",
               R"("instructions":"A","input":[{"role":"developer","content":"B"},
    {"role":"user","content":"C"},{"role":"developer","content":"D"}])")
          .sent.at("messages"),
      parse_json(
          R"([{"role":"system","content":"A\n\nB"},{"role":"user","content":"C"},{"role":"user","content":"D"}])"));
  const std::string own = R"([{"role":"user","content":"C"},{"role":"system","content":"D"}])";
  EXPECT_EQ(Crossing("chat", "chat", R"("messages":)" + own).at("/messages"), own);
}

TEST(AgentSettings, AReminderGoesOnceTheUserHasSpokenAgain) {
  EXPECT_EQ(Crossing("messages", "chat", R"("messages":[{"role":"user","content":"A"},
    {"role":"system","content":"Old","clear_at":"next_user_message"},{"role":"system","content":"B","clear_at":"never"},
    {"role":"user","content":"C"},{"role":"system","content":"D","clear_at":"next_user_message"}])")
                .sent.at("messages"),
            parse_json(R"([{"role":"user","content":"A"},{"role":"user","content":"B"},
              {"role":"user","content":"C"},{"role":"user","content":"D"}])"));
}

TEST(AgentSettings, ToolsMayComeAndGoInsideAConversation) {
  const Crossing call("messages", "chat",
                      R"("messages":[{"role":"user","content":"A"},{"role":"system","content":[
    {"type":"tool_addition","tool":{"type":"tool_definition","definition":{"type":"custom","name":"f","input_schema":{"type":"object"}}}},
    {"type":"tool_removal","tool":{"type":"tool_reference","name":"g"}}]}])");
  EXPECT_EQ(call.at("/tools/0/function"),
            R"({"name":"f","parameters":{"type":"object","properties":{}}})");
  EXPECT_EQ(call.at("/messages/1/content"),
            "The tool \"f\" is available.\n\nThe tool \"g\" is no longer available.");
}

TEST(AgentSettings, WhatAnotherAgentSaysIsTheUsersText) {
  const auto saying = [](const std::string& words) {
    return R"("input":[{"type":"agent_message","author":"/root","recipient":"/root/a","content":[
      {"type":"input_text","text":"Task:\n"},{"type":"encrypted_content","encrypted_content":")" +
           words + "\"}]}]";
  };
  EXPECT_EQ(Crossing("responses", "chat", saying("Count")).at("/messages"),
            R"([{"role":"user","content":"Task:\nCount"}])");
  EXPECT_EQ(refused("responses", "chat", saying("gAAAAABp")), "agent_message");
}

}  // namespace cochat::test::agent_tools
