#include <set>

#include "support/patterns.hpp"
#include "turn_events.hpp"

namespace cochat::test::turn_tests {

Message turn_in(const char* dialect, const std::string& body) {
  return decode(body, in_dialect(dialect, {.host = "here"})).answer().to_message();
}

Message claude_turn() {
  return turn_in("messages", R"({"content":[{"type":"text","text":"é"},
      {"type":"thinking","thinking":"Hm","signature":"s"},{"type":"server_tool_use","id":"w"},
      {"type":"tool_use","id":"c","name":"f","input":{}},{"type":"text","text":"b"}]})");
}

Message gpt_turn(const std::string& sealed = "e") {
  return turn_in("responses", R"({"output":[
      {"type":"reasoning","id":"rs","summary":[{"text":"Hm"}],"encrypted_content":")" +
                                  sealed + R"("},
      {"type":"message","id":"msg","phase":"commentary","content":[{"text":"a"}]},
      {"type":"function_call","id":"fc","call_id":"c","name":"f","arguments":"{}"}]})");
}

wire::RequestStyle at_host(const char* host = "here") {
  wire::RequestStyle style;
  style.host = host;
  return style;
}

/// The type of each item or block that `turn` is sent as, with its id.
std::string outline_of(const std::string& dialect, const Message& turn,
                       const wire::RequestStyle& style = at_host()) {
  const json::value body = sent_in(dialect, ChatRequest({turn}), style);
  std::string text;
  for (const json::value& item :
       body.at_pointer(dialect == "messages" ? "/messages/0/content" : "/input").as_array()) {
    text.append(text.empty() ? "" : " ").append(text_of(member(&item, "type")));
    if (const json::value* id = member(&item, "id")) text.append(":").append(text_of(id));
  }
  return text;
}

using enum TurnItem::Kind;
using testing::ElementsAre;
using testing::FieldsAre;

auto kinds_in(const Message& message) {
  std::vector<TurnItem::Kind> kinds;
  kinds.reserve(message.turn.items.size());
  for (const TurnItem& item : message.turn.items) kinds.push_back(item.kind);
  return kinds;
}

TEST(Turn, HasItsItemsInOrderAndNothingInExtra) {
  const Message claude = claude_turn();
  EXPECT_THAT(kinds_in(claude), ElementsAre(text, reasoning, server_call, call, text));
  EXPECT_EQ(claude.turn.api, Api::messages);
  EXPECT_EQ(claude.turn.host, "here");
  EXPECT_EQ(claude.content.substr(claude.turn.items.back().begin), "b");
  EXPECT_EQ(claude.turn.items.at(3).id, "c");
  EXPECT_THAT(kinds_in(gpt_turn()), ElementsAre(reasoning, text, call));
  for (const Message& message : {claude, gpt_turn()}) {
    EXPECT_TRUE(message.extra.empty());
    EXPECT_EQ(message_from_json(parse_json(to_json(message))), message);
  }
}

TEST(Turn, KnowsWhichToolsOfResponsesTheProviderRuns) {
  const Message message = turn_in("responses", R"({"output":[{"type":"web_search_call"},
      {"type":"mcp_call","name":"roll"},{"type":"custom_tool_call"},{"type":"computer_call"},
      {"type":"shell_call"},{"type":"shell_call","environment":{"type":"container_reference"}},
      {"type":"tool_search_call","execution":"client"},{"type":"tool_search_output"},
      {"type":"compaction"}]})");
  EXPECT_THAT(kinds_in(message), ElementsAre(server_call, server_call, call, other, other,
                                             server_call, other, server_result, summary));
  EXPECT_EQ(message.turn.items.at(0).name, "web_search");
  EXPECT_EQ(message.turn.items.at(1).name, "roll");
}

TEST(Turn, AServerToolIsOutputAsSoonAsItBegins) {
  for (const auto& [dialect, start] :
       {std::pair{"messages", typed_event("content_block_start", R"("index":0,"content_block":
                      {"type":"server_tool_use","id":"w","name":"web_search"})")},
        {"responses", typed_event("response.output_item.added", R"("output_index":0,"item":
                      {"type":"web_search_call","id":"w"})")}}) {
    const Decoded cut = decode(start, in_dialect(dialect));
    const ChatChunk& chunk = cut.chunks.at(0);
    EXPECT_TRUE(chunk.has_output());
    ASSERT_EQ(chunk.items().size(), 1U);
    const TurnItem& item = chunk.items().front();
    EXPECT_THAT(std::tie(item.kind, item.is_finished, item.id, item.name),
                FieldsAre(server_call, false, "w", "web_search"));
    EXPECT_EQ(chunk_from_json(parse_json(to_json(chunk))), chunk);
    EXPECT_THAT(cut.answer().to_message().turn.items, testing::IsEmpty());
    EXPECT_THAT(to_json(sent_in(dialect, ChatRequest({cut.answer().choices.at(0).message}))),
                testing::Not(HasSubstr("web_search")));
  }
}

TEST(Citations, HaveOneFormWhoeverSentThem) {
  for (const auto& [dialect, body] :
       {std::pair{"chat", R"({"choices":[{"message":{"content":"Ça?\n\nÀ six.","annotations":[
          {"type":"url_citation",
           "url_citation":{"url":"u","title":"T","start_index":5,"end_index":11}}]}}]})"},
        {"responses", R"({"output":[{"type":"message","content":[{"text":"Ça?"}]},
          {"type":"message","content":[{"text":"À six.","annotations":[
           {"type":"url_citation","url":"u","title":"T","start_index":0,"end_index":60}]}]}]})"},
        {"messages", R"({"content":[{"type":"text","text":"Ça?"},{"type":"text","text":"À six.",
          "citations":[{"type":"web_search_result_location","url":"u","title":"T"}]}]})"}}) {
    const ChatCompletion answer = decode(body, in_dialect(dialect)).answer();
    const std::vector<Citation> all = answer.citations();
    ASSERT_EQ(all.size(), 1U) << dialect;
    EXPECT_EQ(all[0].url + all[0].title, "uT");
    EXPECT_EQ(answer.text().substr(all[0].begin, all[0].end - all[0].begin), "À six.") << dialect;
  }
  const ChatCompletion listed =
      decode(R"({"citations":["u"],"choices":[{"message":{"content":"a"}}]})").answer();
  EXPECT_EQ(listed.citations().at(0).url, "u");
}

TEST(Citations, OfEveryPartOfAMessageKeepTheirText) {
  const ChatCompletion answer = decode(R"({"output":[{"type":"message","content":[
      {"text":"Ça? ","annotations":[{"url":"a","start_index":0,"end_index":3}]},
      {"text":"À six.","annotations":[{"url":"b","start_index":2,"end_index":5}]}]}]})",
                                       in_dialect("responses"))
                                    .answer();
  std::string cited;
  for (const Citation& each : answer.citations()) {
    cited += each.url + '=' + std::string(answer.text().substr(each.begin, each.end - each.begin));
  }
  EXPECT_EQ(cited, "a=Ça?b=six");
  EXPECT_EQ(answer.to_message().citations(), answer.citations());
}

TEST(SentTurn, GoesBackInItsOrderAlsoFromJson) {
  EXPECT_EQ(outline_of("messages", message_from_json(parse_json(to_json(claude_turn())))),
            "text thinking server_tool_use:w tool_use:c text");
  EXPECT_EQ(outline_of("responses", gpt_turn()), "reasoning:rs message:msg function_call:fc");
}

TEST(SentTurn, AnEditedOneIsReasoningThenTextThenCalls) {
  for (const char* content : {"é", "ébc", "aé"}) {
    Message turn = claude_turn();
    turn.content = content;
    EXPECT_EQ(outline_of("messages", turn), "thinking text tool_use:c") << content;
  }
  Message turn = gpt_turn();
  turn.tool_calls.clear();
  EXPECT_EQ(outline_of("responses", turn), "reasoning message");
}

TEST(SentTurn, NoItemKeepsItsIdIfOneIsLeftOut) {
  EXPECT_EQ(outline_of("responses", gpt_turn("")), "message function_call");
  Message turn = gpt_turn();
  turn.turn.items.erase(turn.turn.items.begin());
  EXPECT_EQ(outline_of("responses", turn), "message function_call");
  EXPECT_EQ(
      outline_of("responses",
                 turn_in("responses",
                         R"({"output":[{"type":"reasoning","id":"rs","encrypted_content":"e"}]})")),
      "reasoning");
}

TEST(SentTurn, ThinkingThatNothingFollowsIsLeftOut) {
  const Message cut = turn_in("messages", R"({"content":[{"type":"thinking","thinking":"Hm"}]})");
  const json::value body =
      sent_in("messages", ChatRequest({Message::user("a"), cut, Message::user("b")}), at_host());
  EXPECT_EQ(
      body.at("messages"),
      parse_json(
          R"([{"role":"user","content":[{"type":"text","text":"a"},{"type":"text","text":"b"}]}])"));
}

TEST(SentTurn, OnlyTextAndCallsGoToAnotherHostOrDialect) {
  wire::RequestStyle never = at_host();
  never.sends_turns = false;
  EXPECT_EQ(outline_of("messages", claude_turn(), never), "text tool_use:c");
  EXPECT_EQ(outline_of("messages", claude_turn(), at_host("there")), "text tool_use:c");
  EXPECT_EQ(outline_of("messages", gpt_turn()), "text tool_use:c");
  EXPECT_EQ(outline_of("responses", claude_turn()), "message function_call");
  EXPECT_EQ(sent_in("chat", ChatRequest({claude_turn()}), at_host()).at_pointer("/messages/0"),
            parse_json(R"({"role":"assistant","content":"éb",
      "tool_calls":[{"id":"c","type":"function","function":{"name":"f","arguments":"{}"}}]})"));
}

TEST(SentTurn, TheReasoningOfChatCompletionsGoesNowhereElse) {
  const ChatRequest request =
      chat_of(R"([{"role":"assistant","reasoning_content":"secret","extra_content":"secret",
      "content":[{"type":"thinking","thinking":[{"type":"text","text":"secret"}]},{"type":"text","text":"said"}],
      "reasoning_details":[{"type":"reasoning.text","text":"secret"}]}])");
  for (const char* dialect : {"responses", "messages"}) {
    EXPECT_THAT(to_json(sent_in(dialect, request)),
                testing::AllOf(HasSubstr("said"), testing::Not(HasSubstr("secret"))));
  }
}

/// A turn of two calls and their results, for each id.
ChatRequest calls_with(const std::vector<std::string>& ids) {
  ChatRequest request;
  for (const std::string& id : ids) {
    request.messages.push_back(Message::assistant(""));
    request.messages.back().tool_calls = {{id, "f", "{}"}, {id, "g", "{}"}};
    request.messages.insert(request.messages.end(), 2, Message::tool(id, "x"));
  }
  return request;
}

TEST(CallIds, ThoseForMessagesAreCleanUniqueAndTheSameOnEveryTurn) {
  const json::array sent =
      sent_in("messages", calls_with({"ok", "f.g:0", "f.g:1", "", "ok"})).at("messages").as_array();
  std::set<std::string> ids;
  for (std::size_t i = 0; i < 10; ++i) {
    const std::string id(sent.at(i / 2 * 2).at("content").at(i % 2).at("id").as_string());
    EXPECT_THAT(id, MatchesPattern("[a-zA-Z0-9_-]+"));
    EXPECT_EQ(sent.at(i / 2 * 2 + 1).at("content").at(i % 2).at("tool_use_id").as_string(), id);
    ids.insert(id);
  }
  EXPECT_EQ(ids.size(), 10U);
  EXPECT_TRUE(ids.contains("ok"));
  EXPECT_EQ(sent_in("messages", calls_with({"ok", "f.g:0"})).at("messages").at(2), sent.at(2));
}

TEST(CallIds, LongOnesAreShortenedAlikeInCallAndResult) {
  const ChatRequest request = calls_with({std::string(65, 'a'), std::string(40, '.')});
  const json::value input = sent_in("responses", request).at("input");
  EXPECT_LE(input.at(0).at("call_id").as_string().size(), 64U);
  EXPECT_EQ(input.at(0).at("call_id"), input.at(2).at("call_id"));
  EXPECT_EQ(input.at(4).at("call_id").as_string(), std::string(40, '.'));

  wire::RequestStyle openai;
  openai.max_call_id_size = 40;
  const json::value chat = sent_in("chat", request, openai).at("messages");
  EXPECT_LE(chat.at(1).at("tool_call_id").as_string().size(), 40U);
  EXPECT_EQ(chat.at(1).at("tool_call_id"), chat.at_pointer("/0/tool_calls/0/id"));
  EXPECT_EQ(chat.at(4).at("tool_call_id").as_string(), std::string(40, '.'));
}

}  // namespace cochat::test::turn_tests
