// A request that came as JSON goes on as it was written.

#include "events.hpp"
#include "random_values.hpp"
#include "support/serving.hpp"

namespace cochat::test::passthrough {

using Forms = std::vector<std::pair<const char*, std::vector<const char*>>>;

const Forms message_forms{
    {"content",
     {R"("a")", R"("")", "[]", R"([{"type":"text","text":""},{"type":"text"},{"type":"file"}])",
      R"([{"type":"image_url","image_url":{"url":""}},{"type":"thinking","signature":"s"}])"}},
    {"name", {R"("n")"}},
    {"tool_call_id", {R"("c")"}},
    {"refusal", {R"("no")"}},
    {"reasoning_content", {R"("hm")"}},
    {"reasoning", {R"("hm")"}},
    {"reasoning_details", {R"([{"text":"hm"}])"}},
    {"tool_calls",
     {R"([{"id":"c","type":"function","function":{"name":"f","arguments":"{}"}}])",
      R"([{"function":{"arguments":{"a":1}}},{"id":"d","index":0}])", R"([{"id":7}])",
      R"([{"id":"c","type":"custom","custom":{"name":"sql","input":"x"}}])"}}};

const Forms request_forms{
    {"model", {}},
    {"max_tokens", {"9", "9.0"}},
    {"max_completion_tokens", {"9", "4"}},
    {"temperature", {"1.0", "0.5"}},
    {"seed", {"18446744073709551615"}},
    {"n", {"2"}},
    {"stop", {R"("a")", R"(["a"])"}},
    {"logprobs", {"true"}},
    {"logit_bias", {R"({"07":1,"7":2})"}},
    {"reasoning_effort", {R"("low")"}},
    {"tool_choice", {R"("auto")", R"({"type":"function","function":{}})"}},
    {"tools",
     {R"([{"type":"function","function":{"name":"f","description":""}}])",
      R"([{"type":"function","function":{"strict":1}}])"}},
    {"response_format",
     {R"({"type":"json_schema","json_schema":{"schema":{}}})", R"({"type":"text"})"}}};

json::object random_object(const Forms& forms, RandomValues& random) {
  json::object object;
  for (const auto& [name, values] : forms) {
    if (random.chance()) continue;
    const bool is_odd = values.empty() || random.below(3) == 0;
    object[name] = json::parse(random.one_of(
        is_odd ? std::vector{"null", "1", "false", R"("")", "[]", "{}", "[1]"} : values));
  }
  return object;
}

json::value sent(const ChatRequest& request, const wire::RequestStyle& style = {}) {
  json::value body =
      json::parse(wire::chat::dialect.encode(request, style, wire::Operation::complete).body);
  body.as_object().erase("stream");
  return body;
}

TEST(Passthrough, DecodingAndEncodingAnyRequestChangesNothing) {
  wire::RequestStyle style;
  style.token_limit_member = "max_completion_tokens";
  style.sends_other_reasoning = false;
  for (unsigned seed = 0; seed < 1000; ++seed) {
    RandomValues random(seed);
    json::object body = random_object(request_forms, random);
    if (body.contains("model")) body["model"] = random.text();
    json::array& messages = body["messages"].emplace_array();
    for (const char* role : {"user", "assistant"}) {
      messages.emplace_back(random_object(message_forms, random)).as_object()["role"] = role;
    }
    const ChatRequest request = request_from_json(body);
    ASSERT_EQ(sent(request, style), body) << seed;
    ASSERT_EQ(json::parse(to_json(request)), body) << seed;
  }
}

TEST(Passthrough, AChangeWinsAndTheTokenLimitKeepsItsName) {
  ChatRequest request = request_from_json(json::parse(R"({"model":"","stop":"a","tools":[],
      "max_completion_tokens":9,"max_tokens":4,"messages":[{"role":"user","content":null},
      {"role":"user","content":null,"name":""}]})"));
  request.model = "m";
  request.stop = {"b"};
  request.max_tokens = 5;
  request.messages[0].content = "hi";
  EXPECT_EQ(sent(request), json::parse(R"({"model":"m","stop":["b"],"tools":[],
      "max_completion_tokens":5,"messages":[{"role":"user","content":"hi"},
      {"role":"user","content":null,"name":""}]})"));
  request.max_tokens.reset();
  EXPECT_THAT(to_json(request), testing::Not(HasSubstr("tokens")));
}

TEST(Passthrough, AnAddedToolJoinsThoseThatAreNotModelled) {
  const std::string odd = R"({"type":"function","function":{"name":"f"},"cache_control":{}})";
  ChatRequest request = request_from_json(json::parse(R"({"messages":[],"tools":[)" + odd + "]}"));
  request.tools.emplace_back().name = "g";
  EXPECT_EQ(json::parse(to_json(request)).at("tools"),
            json::parse(R"([{"type":"function","function":{"name":"g"}},)" + odd + ']'));
}

TEST(Passthrough, TheClientsOwnSettingsWin) {
  const ChatRequest request = request_from_json(json::parse(R"({"max_tokens":4,
      "stream_options":{"x":1},"messages":[{"role":"assistant","content":"a","reasoning":"hm"}]})"));
  wire::RequestStyle style;
  EXPECT_THAT(to_json(sent_in("chat", request, style)), HasSubstr(R"("stream_options":{"x":1})"));
  style.token_limit_member = "max_completion_tokens";
  style.insists_on_token_limit_member = true;
  style.sends_reasoning_with_calls = style.asks_for_usage = false;
  EXPECT_EQ(sent_in("chat", request, style),
            json::parse(R"({"max_completion_tokens":4,"stream":true,
                "messages":[{"role":"assistant","content":"a"}]})"));
}

/// What the conversations of the other two dialects may hold, in any order.
const std::vector<const char*> messages_items{
    R"({"role":"user","content":"a"})",
    R"({"role":"user","content":[]})",
    R"({"role":"user","new":null,"content":[{"type":"text","text":" "},{"type":"hologram"}]})",
    R"({"role":"user","content":[{"type":"text","text":"a"},{"type":"tool_result","tool_use_id":"f:0"},
        {"type":"tool_result","tool_use_id":"f:0","is_error":false,"content":[]}]})",
    R"({"role":"system","content":"a"})",
    R"({"role":"assistant","content":""})",
    R"({"role":"assistant","content":[]})",
    R"({"role":"assistant","content":[{"type":"thinking","thinking":"unsigned","signature":""}]})",
    R"({"role":"assistant","content":[{"type":"text","text":"a","citations":null},
        {"type":"tool_use","id":"f:0","name":"f","input":{"x":1.0}},{"type":"redacted_thinking"}]})"};
const std::vector<const char*> responses_items{
    R"({"role":"user","content":"a"})",
    R"({"type":"message","role":"developer","status":null,"content":[]})",
    R"({"role":"user","content":[{"type":"input_image","image_url":"u"},{"type":"hologram"}]})",
    R"({"role":"assistant","content":""})",
    R"({"role":"assistant","id":"msg_1","content":[{"type":"output_text","text":"a"},
        {"type":"refusal","refusal":"b"},{"type":"output_text","text":"c","logprobs":[]}]})",
    R"({"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":null})",
    R"({"type":"function_call","id":"fc_1","call_id":"","name":"f","arguments":""})",
    R"({"type":"function_call_output","call_id":"","output":[{"type":"input_text","text":"a"}]})",
    R"({"type":"web_search_call","id":"ws_1"})"};

const Forms messages_forms{
    {"system", {R"("a")", R"("")", "[]", R"([{"type":"text","text":"a","new":1}])"}},
    {"thinking", {R"({"type":"enabled","budget_tokens":2000})", R"({"type":"adaptive"})"}},
    {"tools", {"[]", R"([{"name":"f","description":"","input_schema":{},"new":1},{"type":"t"}])"}},
    {"tool_choice", {R"({"type":"auto","disable_parallel_tool_use":false})", R"({"type":"new"})"}},
    {"temperature", {"1", "1.0", "null"}}};
const Forms responses_forms{
    {"instructions", {R"("a")", R"("")", "null"}},
    {"reasoning", {R"({"effort":"low"})", R"({"summary":"auto"})", "{}"}},
    {"tools", {"[]", R"([{"type":"t"},{"type":"function","name":"f","strict":null}])"}},
    {"text", {R"({"format":{"type":"text"}})", R"({"format":{"type":"new"},"new":1})"}},
    {"top_logprobs", {"0", "2"}}};

json::value relayed(const std::string& dialect, const ChatRequest& request,
                    const wire::RequestStyle& style = {}) {
  json::value body = sent_in(dialect, request, style);
  body.as_object().erase("stream");
  return body;
}

TEST(Passthrough, AnyRequestOfTheOtherDialectsGoesOnAsItCame) {
  for (unsigned seed = 0; seed < 1000; ++seed) {
    RandomValues random(seed);
    const bool is_messages = seed % 2 == 0;
    json::object body{{"model", "m"}, {"max_tokens", 9}, {"store", true}};
    for (const auto& [name, values] : is_messages ? messages_forms : responses_forms) {
      if (random.chance()) body[name] = json::parse(random.one_of(values));
    }
    json::array& items = body[is_messages ? "messages" : "input"].emplace_array();
    items.push_back(json::parse(messages_items.front()));
    for (int left = random.below(8); left > 0; --left) {
      const auto place = items.begin() + random.below(static_cast<int>(items.size()) + 1);
      items.insert(place,
                   json::parse(random.one_of(is_messages ? messages_items : responses_items)));
    }
    if (!is_messages && random.below(8) == 0) body["input"] = "a";
    const std::string dialect = is_messages ? "messages" : "responses";
    ChatRequest request = received_in(dialect, body);
    ASSERT_EQ(relayed(dialect, request), body) << seed;

    // What a service changes takes nothing else with it.
    body["model"] = request.model = "other";
    body["top_p"] = request.top_p.emplace(0.5);
    ASSERT_EQ(relayed(dialect, request), body) << seed;
  }
}

TEST(Passthrough, OnlyAMessageThatIsChangedIsWrittenAnew) {
  ChatRequest request =
      received_in("messages", json::parse(R"({"max_tokens":9,"system":"a","messages":[
      {"role":"user","content":"my secret","new":1},{"role":"user","content":"b"},
      {"role":"user","content":[{"type":"tool_result","tool_use_id":"c"},{"type":"text","text":"d"}]}]})"));
  request.messages.at(1).content = "hidden";
  request.messages.pop_back();
  request.messages.insert(request.messages.begin() + 1, Message::system("ours"));
  EXPECT_EQ(relayed("messages", request), json::parse(R"({"max_tokens":9,
      "system":[{"type":"text","text":"a"},{"type":"text","text":"ours"}],"messages":[
      {"role":"user","new":1,"content":[{"type":"text","text":"hidden"}]},
      {"role":"user","content":"b"},
      {"role":"user","content":[{"type":"tool_result","tool_use_id":"c"}]}]})"));
}

TEST(Passthrough, AToolThatAServiceRemovesIsGoneAndTheOthersStayAsWritten) {
  ChatRequest request = received_in("messages", json::parse(R"({"max_tokens":9,"messages":[],
      "thinking":{"type":"enabled","budget_tokens":2000},"tools":[{"name":"shell","input_schema":{}},
      {"name":"f","input_schema":{},"new":1},{"type":"web_search_1","name":"web_search"}]})"));
  request.tools.erase(request.tools.begin());
  request.extra.erase("tools");
  request.reasoning_effort = "none";
  EXPECT_EQ(relayed("messages", request), json::parse(R"({"max_tokens":9,"messages":[],
      "thinking":{"type":"disabled"},"tools":[{"name":"f","input_schema":{},"new":1}]})"));
}

TEST(Passthrough, ASourceCanBeSeenAndCleared) {
  ChatRequest request = received_in(
      "responses", json::parse(R"({"tools":[],"input":[{"role":"user","content":"a"}]})"));
  EXPECT_EQ(request.source.api(), Api::responses);
  EXPECT_EQ(request.source.json(), R"({"tools":[]})");
  EXPECT_EQ(request.messages.at(0).source.json(), R"([{"role":"user","content":"a"}])");
  request.source = request.messages[0].source = {};
  EXPECT_EQ(request.source.api(), std::nullopt);
  EXPECT_EQ(relayed("responses", request), relayed("responses", ChatRequest({Message::user("a")})));
}

TEST(Passthrough, NoProviderSeesTheIdsThatCochatMadeUp) {
  std::vector<ChatChunk> chunks{ChatChunk("a")};
  chunks.emplace_back(ChoiceDelta().set_tool_calls({ToolCallDelta(0, "c", "f", "{}")}));
  const json::value output = json::parse(served_in("responses", chunks, false)).at("output");
  const json::value sent = relayed("responses", received_in("responses", {{"input", output}}));
  ASSERT_EQ(sent.at("input").as_array().size(), 2U);
  for (const json::value& item : sent.at("input").as_array()) {
    EXPECT_FALSE(item.as_object().contains("id")) << item;
  }
}

TEST(Passthrough, AResultFollowsTheIdOfACallThatIsWrittenAnew) {
  const json::value sent = relayed("messages", received_in("messages", json::parse(R"({"messages":[
      {"role":"assistant","content":[{"type":"thinking","thinking":"Hm","signature":"cochat1:e30="},
                                     {"type":"tool_use","id":"f:0","name":"f","input":{}}]},
      {"role":"user","content":[{"type":"tool_result","tool_use_id":"f:0"}]}]})")));
  EXPECT_NE(sent.at_pointer("/messages/0/content/0/id"), "f:0");
  EXPECT_EQ(sent.at_pointer("/messages/0/content/0/id"),
            sent.at_pointer("/messages/1/content/0/tool_use_id"));
}

json::value sent_back(std::initializer_list<std::string> deltas) {
  return sent(ChatRequest({decode_deltas(deltas).answer().to_message()})).at_pointer("/messages/0");
}

TEST(NextTurn, ReasoningThatCameEmptyGoesBackEmpty) {
  const std::string blank = R"("role":"assistant","reasoning_content":"")";
  EXPECT_EQ(sent_back({blank, R"("content":"a")"}).at("reasoning_content"), "");
  EXPECT_EQ(sent_back({blank, R"("reasoning_content":"hm")", blank}).at("reasoning_content"), "hm");
}

TEST(NextTurn, ThinkingBlocksAreMergedUpToTheirSignature) {
  const auto block = [](const std::string& members) {
    return R"("content":"x","thinking_blocks":[{"type":"thinking",)" + members + "}]";
  };
  EXPECT_EQ(sent_back({block(R"("thinking":"a","signature":"")"), block(R"("thinking":"b")"),
                       block(R"("thinking":"","signature":"s")"), block(R"("thinking":"c")")})
                .at("thinking_blocks"),
            json::parse(R"([{"type":"thinking","thinking":"ab","signature":"s"},
                            {"type":"thinking","thinking":"c"}])"));
}

TEST(NextTurn, AThinkingPartKeepsItsSignature) {
  EXPECT_EQ(sent_back({R"("content":[{"type":"thinking","thinking":"hm"}])",
                       R"("content":[{"type":"thinking","thinking":[],"signature":"s"}])"}),
            json::parse(R"({"role":"assistant","content":[{"type":"thinking",
                "thinking":[{"type":"text","text":"hm"}],"signature":"s"}]})"));
}

}  // namespace cochat::test::passthrough
