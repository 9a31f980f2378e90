#include "crossing.hpp"

namespace cochat::test::claude_rules {

/// A chat in which each answer has one thought, "t" and its number, and is stored as JSON.
class ThinkingChat {
 public:
  /// Returns the thoughts that were sent.
  std::string say(const std::string& text) {
    request.messages.push_back(Message::user(text));
    const wire::EncodedRequest sent =
        dialect_named("messages").encode(request, style, wire::Operation::stream);
    const std::string thought = 't' + std::to_string(++count_);
    const Decoded answer =
        decode(R"({"stop_reason":"end_turn","content":[{"type":"thinking","thinking":")" + thought +
                   R"(","signature":"s"},{"type":"text","text":"Yes"}]})",
               in_dialect("messages", sent.expected));
    request.messages.push_back(
        message_from_json(parse_json(to_json(answer.answer().to_message()))));
    std::string thoughts;
    const json::value body = parse_json(sent.body);
    for (const json::value& message : body.at("messages").as_array())
      thoughts += text_of(member(&message.at_pointer("/content/0"), "thinking"));
    return thoughts;
  }

  ChatRequest request{{Message::system("Be kind.")}};
  wire::RequestStyle style;

 private:
  int count_ = 0;
};

TEST(BoundThinking, IsLeftOutFromAChangeUpToWhatCameAfterIt) {
  using Change = std::function<void(ChatRequest&)>;
  for (const auto& [change, left] : std::initializer_list<std::pair<Change, std::string>>{
           {[](ChatRequest& chat) { chat.messages[0].content = "Be brief."; }, ""},
           {[](ChatRequest& chat) { chat.tools.emplace_back().name = "f"; }, ""},
           {[](ChatRequest& chat) {
              chat.messages.erase(chat.messages.begin() + 1, chat.messages.begin() + 3);
            },
            ""},
           {[](ChatRequest& chat) { chat.messages[3].content = "Edited"; }, "t1"},
           {[](ChatRequest& chat) { chat.messages[2].content = "Nay"; }, "t1"},
           {[](ChatRequest& chat) { chat.messages[2].turn = Turn(); }, "t2"},
           {[](ChatRequest& chat) {
              chat.messages[1] = Message::user({ContentPart::text("One").cached()});
            },
            "t1t2"},
           {[](ChatRequest& chat) { chat.reasoning_effort = "low"; }, "t1t2"}}) {
    ThinkingChat chat;
    chat.say("One");
    EXPECT_EQ(chat.say("Two"), "t1");
    change(chat.request);
    EXPECT_EQ(chat.say("Three"), left);
    EXPECT_EQ(chat.say("Four"), left + "t3");
  }
}

TEST(BoundThinking, IsAlwaysAnUnbrokenRunAndIsNeverPutBack) {
  ThinkingChat chat;
  for (const char* text : {"One", "Two", "Three"}) chat.say(text);
  chat.request.messages[4].turn = Turn();
  EXPECT_EQ(chat.say("Four"), "t3");
  chat.style.changes.omits_thinking = true;
  EXPECT_EQ(chat.say("Five"), "");
  chat.style = {};
  EXPECT_EQ(chat.say("Six"), "t5");
}

TEST(BoundThinking, GoesAsItIsWithoutABindingOrToAServerThatWantsAll) {
  ThinkingChat chat;
  for (const char* text : {"One", "Two"}) chat.say(text);
  chat.request.messages[0].content = "Changed";
  chat.request.messages[2].turn.items[0].binding.clear();
  EXPECT_EQ(ThinkingChat(chat).say("Three"), "t1");
  chat.style.changes.reasoning = wire::ReasoningDemand::every_turn;
  EXPECT_EQ(chat.say("Three"), "t1t2");
}

TEST(BoundThinking, HasHashesThatSavedChatsCanRelyOn) {
  ThinkingChat chat;
  for (const char* text : {"One", "Two"}) chat.say(text);
  EXPECT_EQ(chat.request.messages[4].turn.items.at(0).binding, "13947713933037522875/836431");
}

TEST(ThinkingBudget, LeavesRoomForTheAnswerOrGivesWay) {
  wire::RequestStyle style;
  style.uses_thinking_budget = true;
  const auto budget = [&](const std::string& members) {
    return Crossing("chat", "messages", R"("reasoning_effort":"high",)" + members, style)
        .at("/thinking/budget_tokens");
  };
  EXPECT_EQ(budget(R"("max_tokens":6000)"), "4500");
  EXPECT_EQ(budget(R"("max_tokens":1025)"), "1024");
  EXPECT_EQ(budget(R"("max_tokens":1024)"), "");
  EXPECT_EQ(budget(R"("tools":[{"function":{"name":"f"}}],"tool_choice":"required")"), "");
  style.changes.most_tokens = 8192;
  EXPECT_EQ(budget(R"("top_p":1)"), "6144");
}

TEST(StrictTools, StayWithinAnthropicsTotalsWithTheAnswersSchema) {
  const auto count_strict = [](const char* property, bool is_required, bool has_format = false) {
    json::object schema{{"type", "object"},
                        {"properties", {{"p", parse_json(property)}}},
                        {"additionalProperties", false}};
    if (is_required) schema["required"] = json::array(1, "p");
    ChatRequest request({Message::user("Hi")});
    for (int i = 0; i < 30; ++i)
      request.tools.emplace_back('f' + std::to_string(i), "", schema).strict = true;
    if (has_format) request.response_format.emplace("n", schema);
    const json::array tools = sent_in("messages", request).at("tools").as_array();
    EXPECT_EQ(tools.size(), 30U);
    return std::ranges::count_if(
        tools, [](const json::value& tool) { return member(&tool, "strict") != nullptr; });
  };
  EXPECT_EQ(count_strict("{}", true), 20);
  EXPECT_EQ(count_strict(R"({"type":["string","null"]})", true), 16);
  EXPECT_EQ(count_strict(R"({"anyOf":[{}]})", true, true), 15);
  EXPECT_EQ(count_strict(R"({"properties":{"q":{}},"additionalProperties":false})", false), 12);
}

/// For each message's one block: "-" with no mark, "m" for minutes, and "h" for an hour.
std::string marks_for(std::string_view own, bool is_loop, wire::RequestStyle style = {}) {
  ChatRequest request;
  for (const char mark : own) {
    const std::size_t count = request.messages.size();
    const Message message(
        count == 0 ? Role::system : std::array{Role::assistant, Role::user}[count % 2], "a");
    request.messages.push_back(mark == '-' ? message : message.cached(mark == 'h' ? "1h" : ""));
  }
  style.caches_prompt = is_loop;
  const json::value body = sent_in("messages", request, style);
  std::string marks;
  const auto add = [&](const json::value& block) {
    const json::value* mark = member(&block, "cache_control");
    marks += mark == nullptr ? '-' : "mh"[text_of(member(mark, "ttl")) == "1h" ? 1 : 0];
  };
  add(body.at_pointer("/system/0"));
  for (const json::value& message : body.at("messages").as_array())
    add(message.at_pointer("/content/0"));
  return marks;
}

TEST(CacheMarks, AreAddedForALoopWhereItsOwnLeaveRoom) {
  EXPECT_EQ(marks_for("----", false), "----");
  EXPECT_EQ(marks_for("----", true), "m--m");
  EXPECT_EQ(marks_for("-h--", true), "-h-m");
  EXPECT_EQ(marks_for("mmmm--", true), "mmmm--");
  wire::RequestStyle off;
  off.drop_unsupported = {"cache_control"};
  EXPECT_EQ(marks_for("----", true, off), "----");
}

TEST(CacheMarks, AreAtMostFourAndNeverShorterBeforeLonger) {
  EXPECT_EQ(marks_for("mmmmmm", false), "m--mmm");
  EXPECT_EQ(marks_for("m-hm", false), "h-hm");
}

TEST(CacheMarks, AreAddedToWhatTheRelayTranslatesAndToNothingElse) {
  const auto count = [](const char* from, const std::string& members) {
    const std::string body = Crossing(from, "messages", members).encoded.body;
    return static_cast<int>(body.find("ephemeral") != body.npos) +
           static_cast<int>(body.find("ephemeral") != body.rfind("ephemeral"));
  };
  EXPECT_EQ(count("responses", R"("instructions":"a")"), 1);
  EXPECT_EQ(count("responses", R"("instructions":"a","tools":[{"type":"function","name":"f"}])"),
            2);
  EXPECT_EQ(count("messages", R"("system":"a","tools":[{"name":"f","input_schema":{}}])"), 0);
}

TEST(ClaudesConversation, HasAMessageAndNoSpaceAfterAPrefill) {
  EXPECT_EQ(Crossing("chat", "messages",
                     R"("messages":[{"role":"system","content":"a"},{"role":"user","content":""}])")
                .at("/messages/0/role"),
            "user");
  const std::string begun = R"("messages":[{"role":"assistant","content":"It is\u3000 "}])";
  EXPECT_EQ(Crossing("chat", "messages", begun).at("/messages/0/content/0/text"), "It is");
  EXPECT_EQ(Crossing("messages", "messages", begun).at("/messages/0/content"), "It is\u3000 ");
}

}  // namespace cochat::test::claude_rules
