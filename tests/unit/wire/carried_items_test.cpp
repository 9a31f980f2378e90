#include "crossing.hpp"

namespace cochat::test::carried_items {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

/// What a caller who did not say `store: false` gets of Claude's thought, text and call.
std::string served(bool is_streamed) {
  std::string stream;
  int index = 0;
  for (const char* block : {R"({"type":"thinking","thinking":"Hm","signature":"sig"})",
                            R"({"type":"text","text":"Look"})",
                            R"({"type":"tool_use","id":"c","name":"f","input":{}})"}) {
    const std::string at = R"("index":)" + std::to_string(index++);
    stream += typed_event("content_block_start", at + R"(,"content_block":)" + block) +
              typed_event("content_block_stop", at);
  }
  stream += typed_event("message_delta", R"("delta":{"stop_reason":"tool_use"})") +
            typed_event("message_stop");
  const wire::ServedDialect& dialect = *served_named("responses");
  const auto encoder =
      dialect.make_encoder(dialect.decode_answer_form(json::object{{"stream", is_streamed}}));
  std::string body;
  for (ChatChunk& chunk : decode(stream, in_dialect("messages")).chunks) encoder->add(chunk, body);
  encoder->finish(std::nullopt, body);
  return body;
}

/// The member `name` of each event of this type.
json::array of_events(std::string_view stream, std::string_view type, std::string_view name) {
  json::array found;
  for (std::size_t at = 0; (at = stream.find("data: ", at)) != stream.npos;) {
    at += 6;
    const json::value event = parse_json(stream.substr(at, stream.find('\n', at) - at));
    if (text_of(member(&event, "type")) == type) found.push_back(event.at(name));
  }
  return found;
}

/// The next request, in which all but a function's call may be only a reference.
std::string next_input(json::array items, bool uses_references) {
  for (json::value& item : items) {
    if (uses_references && item.at("type") != "function_call")
      item = json::object{{"type", "item_reference"}, {"id", item.at("id")}};
  }
  items.insert(items.begin(), json::object{{"role", "user"}, {"content", "Hi"}});
  items.push_back(
      json::object{{"type", "function_call_output"}, {"call_id", "c"}, {"output", "1"}});
  return R"("input":)" + to_json(json::value(items));
}

void expect_whole_turn(const json::array& items) {
  for (const bool uses_references : {true, false}) {
    const std::string input = next_input(items, uses_references);
    EXPECT_EQ(
        Crossing("responses", "messages", input).sent.at_pointer("/messages/1/content"),
        parse_json(
            R"([{"type":"thinking","thinking":"Hm","signature":"sig"},{"type":"text","text":"Look"},
                {"type":"tool_use","id":"c","name":"f","input":{}}])"));
    for (const char* other : {"chat", "responses", "gemini"}) {
      EXPECT_THAT(Crossing("responses", other, input).encoded.body,
                  testing::AllOf(HasSubstr("Look"), Not(HasSubstr("cochat1:")),
                                 Not(HasSubstr("item_ref"))));
    }
  }
}

TEST(CarriedItems, TheIdsOfAWholeAnswerCarryTheirItems) {
  const json::array output = parse_json(served(false)).at("output").as_array();
  ASSERT_EQ(output.size(), 3U);
  EXPECT_THAT(text_of(member(&output[1], "id")), StartsWith("cochat1:"));
  EXPECT_THAT(text_of(member(&output[2], "id")), StartsWith("fc_"));
  expect_whole_turn(output);
}

TEST(CarriedItems, AStreamEndsWithAnItemThatCarriesTheOthersAndIsNoOutput) {
  const std::string stream = served(true);
  const json::array done = of_events(stream, "response.output_item.done", "item");
  ASSERT_EQ(done.size(), 4U);
  EXPECT_EQ(of_events(stream, "response.output_item.added", "output_index"),
            (json::array{0, 1, 2, 3}));
  EXPECT_EQ(done[3].at("summary"), json::array());
  EXPECT_EQ(of_events(stream, "response.completed", "response")[0].at("output"),
            json::array(done.begin(), done.end() - 1));
  expect_whole_turn(done);
}

TEST(CarriedItems, AMessageThatComesBackInFullKeepsItsEdits) {
  json::array output = parse_json(served(false)).at("output").as_array();
  output[1].at_pointer("/content/0/text") = "Edited";
  EXPECT_EQ(Crossing("responses", "chat", next_input(output, false)).at("/messages/1/content"),
            "Edited");
}

TEST(CarriedItems, AReferenceThatNothingExplainsIsRefused) {
  const json::array done = of_events(served(true), "response.output_item.done", "item");
  EXPECT_EQ(refused("responses", "chat", next_input({done[0], done[1], done[2]}, true)),
            "item_reference");
  EXPECT_EQ(refused("responses", "chat", next_input({done[1], done[1], done[3]}, true)),
            "item_reference");
}

TEST(CarriedItems, NothingIsCarriedForACallerWhoStoresNothing) {
  EXPECT_FALSE(served_named("responses")
                   ->decode_answer_form(parse_json(R"({"store":false})"))
                   .has_items_in_ids);
}

// Callers store ids, so these two forms must always open.
TEST(CarriedItems, StoredIdsOpen) {
  const Crossing call("responses", "chat", R"("input":[
    {"id":"cochat1:eyJpdGVtIjp7InJvbGUiOiJhc3Npc3RhbnQiLCJjb250ZW50IjoiQSJ9fQ=="},
    {"role":"user","content":"And?"},{"id":"m"},
    {"id":"cochat1:eyJpdGVtcyI6W3siaWQiOiJtIiwicm9sZSI6ImFzc2lzdGFudCIsImNvbnRlbnQiOiJCIn1dfQ=="}])");
  EXPECT_EQ(call.at("/messages/0/content"), "A");
  EXPECT_EQ(call.at("/messages/2/content"), "B");
  EXPECT_EQ(call.at("/messages/3"), "");
}

}  // namespace cochat::test::carried_items
