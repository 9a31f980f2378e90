// Requests that callers send in one dialect, on their way to a server of the same or another.

#include <gmock/gmock.h>

#include "server/dialects/wrapper.hpp"
#include "support/errors.hpp"
#include "support/serving.hpp"
#include "turn_events.hpp"
#include "wire/request/request_field.hpp"

namespace cochat::test::served_request_tests {

using testing::HasSubstr;

json::value relayed(std::string_view from, std::string_view to, std::string_view body,
                    std::vector<std::string> dropped = {}) {
  wire::RequestStyle style;
  style.asks_for_usage = false;
  style.drop_unsupported = std::move(dropped);
  json::value sent = sent_in(to, received_in(from, parse_json(body)), style);
  sent.as_object().erase("stream");
  return sent;
}

Error refusal_of(std::string_view from, std::string_view to, std::string_view body,
                 const std::vector<std::string>& dropped = {}) {
  return error_of([&] { relayed(from, to, body, dropped); });
}

constexpr std::string_view rich_messages = R"({"model":"m","max_tokens":9,"top_k":5,
  "metadata":{"user_id":"u"},"thinking":{"type":"enabled","budget_tokens":2000},
  "stop_sequences":["END"],"tool_choice":{"type":"any","disable_parallel_tool_use":true},
  "system":[{"type":"text","text":"x-anthropic-billing-header: cc"},
            {"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral"}}],
  "tools":[{"type":"web_search_20250305","name":"web_search"},
           {"name":"f","input_schema":{"type":"object"},"cache_control":{"type":"ephemeral"}}],
  "messages":[
    {"role":"user","content":[{"type":"text","text":"Look"},{"type":"hologram","size":3},
      {"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"},
       "cache_control":{"type":"ephemeral"}},
      {"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"BBBB"}}]},
    {"role":"assistant","content":[{"type":"thinking","thinking":"Hm","signature":"signed"},
      {"type":"text","text":"One"},{"type":"server_tool_use","id":"s","name":"web_search","input":{}},
      {"type":"text","text":"Two"},{"type":"tool_use","id":"c","name":"f","input":{"a":1}}]},
    {"role":"user","content":[
      {"type":"tool_result","tool_use_id":"c","is_error":true,"cache_control":{"type":"ephemeral"},
       "content":[{"type":"text","text":"No"},{"type":"image","source":{"type":"url","url":"https://a/b"}}]},
      {"type":"text","text":"Go on"}]}]})";

constexpr std::string_view rich_responses = R"({"model":"m","store":false,"max_output_tokens":99,
  "include":["reasoning.encrypted_content"],"prompt_cache_key":"k","max_tool_calls":2,
  "reasoning":{"effort":"low"},"tool_choice":{"type":"function","name":"f"},
  "text":{"verbosity":"low","format":{"type":"json_schema","name":"n","schema":{"type":"object"}}},
  "tools":[{"type":"web_search"},{"type":"function","name":"f","parameters":{"type":"object"}}],
  "input":[
    {"type":"message","role":"developer","content":[{"type":"input_text","text":"Be brief.","new":1}]},
    {"type":"message","role":"user","content":[{"type":"input_text","text":"Look"},
      {"type":"input_image","image_url":"https://a/b","detail":"low"},
      {"type":"input_file","filename":"a.pdf","file_data":"data:application/pdf;base64,BBBB"}]},
    {"type":"reasoning","id":"rs_1","summary":[{"type":"summary_text","text":"Hm"}],"encrypted_content":"signed"},
    {"type":"web_search_call","id":"ws_1"},
    {"type":"message","role":"assistant","id":"msg_1","status":"completed","phase":"commentary",
     "content":[{"type":"output_text","text":"One","annotations":[]}]},
    {"type":"function_call","id":"fc_1","call_id":"c","name":"f","arguments":"{}"},
    {"type":"function_call_output","call_id":"c","output":"No"}]})";

TEST(ServedRequest, GoesOnAsItCameWithinItsDialect) {
  EXPECT_EQ(relayed("messages", "messages", rich_messages), parse_json(rich_messages));
  EXPECT_EQ(relayed("responses", "responses", rich_responses), parse_json(rich_responses));
}

constexpr std::string_view noted_messages = R"({"model":"m","max_tokens":9,"messages":[
  {"role":"user","new":1,"content":[{"type":"text","text":"Look"}]},
  {"role":"assistant","content":[{"type":"tool_use","id":"c","name":"f","input":{}},
                                 {"type":"tool_use","id":"d","name":"f","input":{}}]},
  {"role":"user","content":[
    {"type":"tool_result","tool_use_id":"c","status":"failed","toolset_name":"t","content":"No"},
    {"type":"tool_result","tool_use_id":"d","status":"running","content":"Wait"}]},
  {"role":"system","content":[{"type":"text","text":"Always"}]},
  {"role":"system","clear_at":"next_user_message","content":[{"type":"text","text":"Once"}]},
  {"role":"system","output_config":{"effort":"low"}}]})";

constexpr std::string_view noted_responses = R"({"model":"m","store":false,
  "include":["reasoning.encrypted_content"],"input":[
  {"type":"message","role":"user","id":"msg_1","new":1,"content":[{"type":"input_text","text":"a"}]},
  {"type":"function_call","call_id":"c","name":"f","arguments":"{}"},
  {"type":"function_call_output","call_id":"c","status":"incomplete","output":"No"}]})";

TEST(ServedRequest, KeepsTheMembersOfMessagesAndResultsWithinItsDialect) {
  EXPECT_EQ(relayed("messages", "messages", noted_messages), parse_json(noted_messages));
  EXPECT_EQ(relayed("responses", "responses", noted_responses), parse_json(noted_responses));
}

TEST(ServedRequest, SendsNoSuchMemberInAnotherDialect) {
  const json::value from_messages =
      relayed("messages", "chat", noted_messages, {"message.new", "tool_result.status"});
  EXPECT_EQ(from_messages.at_pointer("/messages/2"),
            parse_json(R"({"role":"tool","tool_call_id":"c","content":"The tool failed: No"})"));
  EXPECT_EQ(from_messages.at("messages").as_array().back(),
            parse_json(R"({"role":"user","content":"Once"})"));
  EXPECT_EQ(relayed("responses", "messages", noted_responses, {"cache_control"})
                .at_pointer("/messages/2/content/0"),
            parse_json(R"({"type":"tool_result","tool_use_id":"c","content":"No"})"));
}

TEST(ServedRequest, LosesNothingToDropWithinItsDialect) {
  EXPECT_EQ(relayed("messages", "messages", rich_messages, {"top_k", "web_search", "hologram"}),
            parse_json(rich_messages));
  EXPECT_EQ(relayed("responses", "responses", rich_responses, {"max_tool_calls"}),
            parse_json(rich_responses));
}

TEST(ServedRequest, KeepsTheItemsBeforeARefusal) {
  constexpr std::string_view body = R"({"store":false,"input":[
    {"type":"compaction","id":"cmp_1","encrypted_content":"all so far"},
    {"type":"custom_tool_call","call_id":"c","name":"f","input":"x"},
    {"type":"custom_tool_call_output","call_id":"c","output":"y"},
    {"type":"message","role":"assistant","content":[{"type":"refusal","refusal":"No"}]}]})";
  EXPECT_EQ(relayed("responses", "responses", body), parse_json(body));
}

TEST(RequestField, NamesItsPlaceWhetherOrNotAnythingIsThere) {
  const json::value tree = parse_json(R"({"a":[{"b":1},{"b":1,"c":null}],"d":{"b":1}})");
  const auto place_of = [](const wire::RequestField& field) {
    return error_of([&] { field.required_text(); }).details().param;
  };
  const wire::RequestField root(&tree);
  EXPECT_EQ(place_of(root), "");
  EXPECT_EQ(place_of(root["d"]["b"]), "d.b");
  EXPECT_EQ(place_of(root["x"]["y"]), "x.y");
  EXPECT_EQ(place_of(wire::RequestField(&tree, "tree")["d"]["x"]), "tree.d.x");
  EXPECT_EQ(place_of(wire::RequestField(nullptr, "nothing")), "nothing");
  std::vector<std::string> places;
  root["a"].each([&](const wire::RequestField& item) {
    places.insert(places.end(), {place_of(item["b"]), place_of(item["c"]["e"])});
  });
  EXPECT_THAT(places, testing::ElementsAre("a[0].b", "a[0].c.e", "a[1].b", "a[1].c.e"));
}

TEST(ServedRequest, KnowsAFailedResultByItsStatus) {
  const ChatRequest request = received_in("messages", parse_json(noted_messages));
  EXPECT_TRUE(request.messages.at(2).is_error);
  EXPECT_FALSE(request.messages.at(3).is_error);
}

TEST(ServedRequest, OfMessagesBecomesPlainChat) {
  EXPECT_EQ(relayed("messages", "chat", rich_messages, {"top_k", "hologram"}),
            parse_json(R"({"model":"m","max_tokens":9,"stop":["END"],"reasoning_effort":"low",
    "tools":[{"type":"function","function":{"name":"f","parameters":{"type":"object","properties":{}}}}],
    "tool_choice":"required","parallel_tool_calls":false,
    "messages":[{"role":"system","content":"Be brief."},
      {"role":"user","content":[{"type":"text","text":"Look"},
        {"type":"image_url","image_url":{"url":"data:image/png;base64,AAAA"}},
        {"type":"file","file":{"filename":"document.pdf","file_data":"data:application/pdf;base64,BBBB"}}]},
      {"role":"assistant","content":"OneTwo",
       "tool_calls":[{"id":"c","type":"function","function":{"name":"f","arguments":"{\"a\":1}"}}]},
      {"role":"tool","tool_call_id":"c",
       "content":[{"type":"text","text":"The tool failed."},{"type":"text","text":"No"}]},
      {"role":"user","content":[{"type":"text","text":"From the result of tool call c:"},
        {"type":"image_url","image_url":{"url":"https://a/b"}}]},
      {"role":"user","content":"Go on"}]})"));
}

TEST(ServedRequest, OfResponsesBecomesMessages) {
  EXPECT_EQ(
      relayed("responses", "messages", rich_responses, {"cache_control"}),
      parse_json(R"({"model":"m","max_tokens":99,"system":[{"type":"text","text":"Be brief."}],
    "tools":[{"name":"f","input_schema":{"type":"object","properties":{}}}],"tool_choice":{"type":"tool","name":"f"},
    "thinking":{"type":"adaptive","display":"summarized"},
    "output_config":{"effort":"low","format":{"type":"json_schema","schema":{"type":"object"}}},
    "messages":[{"role":"user","content":[{"type":"text","text":"Look"},
        {"type":"image","source":{"type":"url","url":"https://a/b"}},
        {"type":"document","title":"a.pdf","source":{"type":"base64","media_type":"application/pdf","data":"BBBB"}}]},
      {"role":"assistant","content":[{"type":"text","text":"One"},{"type":"tool_use","id":"c","name":"f","input":{}}]},
      {"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":"No"}]}]})"));
}

TEST(ServedRequest, IsRefusedByNameForEachThingThatAnotherDialectLacks) {
  for (const auto& [from, body, names] :
       {std::tuple{"messages", rich_messages, std::vector<std::string>{"hologram", "top_k"}},
        {"messages", noted_messages, {"message.new", "tool_result.status"}}}) {
    std::vector<std::string> dropped;
    for (const std::string& name : names) {
      EXPECT_EQ(refusal_of(from, "chat", body, dropped).details().param, name);
      dropped.push_back(name);
    }
  }
}

TEST(ServedRequest, IsRefusedInItsCallersSpelling) {
  const std::string start = R"({"messages":[{"role":"user","content":"a"}],)";
  const std::string too_long = "[\"" + std::string(5000, 'x') + "\"]}";
  const std::string body = start + R"("stop_sequences":)" + too_long;
  EXPECT_EQ(refusal_of("messages", "responses", body).details().param, "stop_sequences");
  EXPECT_EQ(refusal_of("chat", "responses", start + R"("stop":)" + too_long).details().param,
            "stop");
  EXPECT_EQ(relayed("messages", "responses", body, {"stop_sequences"}),
            relayed("messages", "responses", start + R"("stop_sequences":[]})"));
}

TEST(ServedRequest, DoesNotDemandAToolThatWasDropped) {
  const std::string search = R"({"messages":[{"role":"user","content":"a"}],
      "tools":[{"type":"web_search_20250305","name":"web_search"})";
  const std::string by_name = R"(],"tool_choice":{"type":"tool","name":"web_search"}})";
  const std::string and_function = search + R"(,{"name":"f","input_schema":{}})";
  for (const auto& [from, body] :
       {std::pair{"messages", search + by_name},
        {"messages", and_function + by_name},
        {"messages", search + R"(],"tool_choice":{"type":"any"}})"},
        {"responses",
         R"({"input":"a","tools":[{"type":"web_search"}],"tool_choice":"required"})"}}) {
    EXPECT_EQ(refusal_of(from, "chat", body, {"web_search"}).details().param, "tool_choice");
    const json::value sent = relayed(from, "chat", body, {"web_search", "tool_choice"});
    EXPECT_FALSE(sent.as_object().contains("tool_choice")) << body;
  }
}

TEST(ServedRequest, OfChatLosesOnlyWhatIsHarmlessInAnotherDialect) {
  const std::string start =
      R"({"messages":[{"role":"user","content":"a"}],"user":"u","store":true)";
  EXPECT_EQ(relayed("chat", "chat", start + R"(,"min_p":1})"),
            parse_json(start + R"(,"min_p":1})"));
  EXPECT_EQ(relayed("chat", "messages", start + "}").as_object().size(), 2U);
  EXPECT_EQ(refusal_of("chat", "messages", start + R"(,"min_p":1})").details().param, "min_p");
}

TEST(ServedRequest, KeepsWhatAServiceAddsToIt) {
  ChatRequest request = received_in("messages", parse_json(R"({"messages":[],"metadata":{},
    "tools":[{"name":"theirs","input_schema":{}}]})"));
  request.tools.emplace_back("ours", "", json::object());
  request.extra["min_p"] = 1;
  for (const char* target : {"chat", "responses", "messages"}) {
    const json::value sent = sent_in(target, request);
    EXPECT_EQ(sent.at("tools").as_array().size(), 2U) << target;
    EXPECT_EQ(sent.at("min_p"), 1) << target;
  }
}

TEST(ServedRequest, CanStillMoveToResponses) {
  for (const auto& [from, body] :
       {std::pair{"chat", R"({"messages":[{"role":"user","content":"a"}]})"},
        {"messages", R"({"messages":[{"role":"user","content":"a"}],"metadata":{}})"}}) {
    wire::RequestStyle style;
    const ChatRequest moved =
        wire::chat::dialect.successor.hand_over(received_in(from, parse_json(body)), style);
    EXPECT_EQ(sent_in("responses", moved).at_pointer("/input/0/content/0/text"), "a") << from;
  }
}

TEST(ServedRequest, OfResponsesMayBeWrittenTheShortWay) {
  EXPECT_EQ(
      relayed("responses", "chat", R"({"instructions":"Be brief.","input":"Hi",
                      "tools":[],"tool_choice":"auto","parallel_tool_calls":false})"),
      parse_json(
          R"({"messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Hi"}]})"));
  EXPECT_EQ(received_in("responses", parse_json(R"({"input":[{"role":"user","content":"a"},
              {"role":"assistant","content":"b"},{"role":"assistant","content":"c"}]})"))
                .messages,
            (std::vector{Message::user("a"), Message::assistant("b\n\nc")}));
}

TEST(ServedRequest, TakesTheNearestEffortForABudget) {
  for (const auto& [members, effort] : std::vector<std::pair<std::string, std::string>>{
           {R"("thinking":{"type":"enabled","budget_tokens":2500})", "low"},
           {R"("thinking":{"type":"enabled","budget_tokens":10000})", "medium"},
           {R"("thinking":{"type":"enabled","budget_tokens":31999})", "high"},
           {R"("thinking":{"type":"adaptive"})", "high"},
           {R"("thinking":{"type":"adaptive"},"output_config":{"effort":"low"})", "low"},
           {R"("thinking":{"type":"disabled"})", "none"}}) {
    const json::value body = parse_json(R"({"messages":[],)" + members + "}");
    EXPECT_EQ(received_in("messages", body).reasoning_effort, effort) << members;
  }
}

TEST(ServedRequest, ThatNeedsStateIsToldWhatToDoInstead) {
  for (const auto& [name, body] :
       {std::pair{"previous_response_id", R"({"input":"a","previous_response_id":"r"})"},
        {"conversation", R"({"input":"a","conversation":{"id":"c"}})"},
        {"prompt", R"({"prompt":{"id":"p"}})"},
        {"background", R"({"input":"a","background":true})"},
        {"item_reference", R"({"input":[{"type":"item_reference","id":"i"}]})"},
        {"item_reference", R"({"input":[{"id":"i"}]})"}}) {
    const Error error = refusal_of("responses", "responses", body);
    EXPECT_EQ(error.details().param, name);
    EXPECT_THAT(error.what(), HasSubstr("store: false"));
  }
  EXPECT_NO_THROW(
      relayed("responses", "chat", R"({"input":"a","background":false,"prompt":null})"));
}

TEST(ServedRequest, ThatIsWrongNamesThePlace) {
  for (const auto& [from, body, place] :
       {std::tuple{"responses", R"({})", "input"},
        {"responses", R"({"input":[{"role":"robot","content":"a"}]})", "input[0].role"},
        {"responses", R"({"input":[{"type":"function_call","name":"f"}]})", "input[0].call_id"},
        {"responses", R"({"input":"a","max_output_tokens":1.5})", "max_output_tokens"},
        {"messages", R"({})", "messages"},
        {"messages", R"({"messages":[{"role":"user"}]})", "messages[0].content"},
        {"messages", R"({"messages":[{"role":"user","content":[{"type":"image"}]}]})",
         "messages[0].content[0].source.type"},
        {"messages", R"({"messages":[],"tools":[{"name":"f"}]})", "tools[0].input_schema"}}) {
    EXPECT_EQ(refusal_of(from, "chat", body).details().param, place);
  }
}

json::value with_thinking(std::string_view signature) {
  json::value body = parse_json(R"({"messages":[{"role":"assistant","content":[
    {"type":"thinking","thinking":"Hm"},{"type":"tool_use","id":"c","name":"f","input":{}}]}]})");
  body.at_pointer("/messages/0/content/0").as_object()["signature"] = signature;
  return body;
}

// Callers store these.
TEST(Wrapper, OfTheFirstFormStillOpens) {
  const Message message =
      received_in("messages",
                  with_thinking("cochat1:"
                                "eyJleHRyYSI6eyJyZWFzb25pbmdfb3BhcXVlIjoibyJ9LCJjYWxscyI6eyJjIjp7In"
                                "Rob3VnaHRfc2lnbmF0dXJlIjoicyJ9fSwibWVtYmVyIjoicmVhc29uaW5nIn0="))
          .messages.at(0);
  EXPECT_EQ(message.reasoning, "Hm");
  EXPECT_EQ(message.reasoning_member, "reasoning");
  EXPECT_EQ(message.extra, parse_json(R"({"reasoning_opaque":"o"})"));
  EXPECT_EQ(message.tool_calls.at(0).extra, parse_json(R"({"thought_signature":"s"})"));
}

TEST(Wrapper, ThatWasCutIsRefused) {
  for (const char* signature : {"cochat1:", "cochat1:eyJleHRy", "cochat1:!!", "cochat1:W10="}) {
    EXPECT_THAT(error_of([&] { received_in("messages", with_thinking(signature)); }).what(),
                HasSubstr("has been cut or changed"));
  }
}

TEST(Wrapper, IsChargedAtItsSizeInMemory) {
  const std::string token = wire::wrap({{"extra", {{"zeros", json::array(1000, 0)}}}});
  Reservation memory;
  served_named("messages")->decode_request(with_thinking(token), memory);
  EXPECT_GT(memory.size(), 1000 * sizeof(json::value));
}

}  // namespace cochat::test::served_request_tests
