// The events and bodies that callers of Responses and Messages get.

#include <gmock/gmock.h>

#include "support/serving.hpp"
#include "turn_events.hpp"

namespace cochat::test::served_answer_tests {

using testing::ElementsAre;

/// The data of each event, whose name must be its type.
json::array events_in(std::string_view stream) {
  json::array events;
  while (!stream.empty()) {
    const std::size_t data = stream.find("\ndata: ");
    const std::size_t end = stream.find("\n\n");
    const json::value& event =
        events.emplace_back(parse_json(stream.substr(data + 7, end - data - 7)));
    EXPECT_EQ(stream.substr(0, data), "event: " + std::string(event.at("type").as_string()));
    stream.remove_prefix(end + 2);
  }
  return events;
}

/// The types, without "response.", each with its item's index.
std::string outline_of(const json::array& events) {
  std::string outline;
  for (const json::value& event : events) {
    const std::string_view type = text_of(member(&event, "type"));
    outline.append(outline.empty() ? "" : " ").append(type.substr(type.find('.') + 1));
    for (const char* name : {"index", "output_index"}) {
      if (const json::value* index = member(&event, name)) outline += ':' + to_json(*index);
    }
  }
  return outline;
}

/// The chunks of a provider of chat completions, from the members of each one's choice.
std::vector<ChatChunk> chunks_of(const std::vector<std::string>& choices,
                                 const std::string& reason) {
  std::string stream;
  for (const std::string& delta : choices)
    stream += event(R"({"choices":[{"delta":)" + delta + "}]}");
  stream += event(R"({"choices":[{"delta":{},"finish_reason":")" + reason +
                  R"("}],"usage":{"prompt_tokens":10,"completion_tokens":4,)"
                  R"("prompt_tokens_details":{"cached_tokens":6}}})");
  return decode(stream + event("[DONE]")).chunks;
}

std::vector<ChatChunk> interleaved_calls() {
  return chunks_of(
      {R"({"reasoning_content":"Hm"})", R"({"content":"Hi"})",
       R"({"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{\"x\""}}]})",
       R"({"tool_calls":[{"index":1,"id":"b","function":{"name":"g"}}]})",
       R"({"tool_calls":[{"index":0,"function":{"arguments":":1}"}}]})"},
      "tool_calls");
}

json::value whole_in(std::string_view name, std::vector<ChatChunk> chunks) {
  return parse_json(served_in(name, std::move(chunks), false));
}

TEST(ServedMessages, HasBlocksThatNeverOverlap) {
  const json::array events = events_in(served_in("messages", interleaved_calls()));
  EXPECT_EQ(
      outline_of(events),
      "message_start "
      "content_block_start:0 content_block_delta:0 content_block_delta:0 content_block_stop:0 "
      "content_block_start:1 content_block_delta:1 content_block_stop:1 "
      "content_block_start:2 content_block_delta:2 content_block_delta:2 content_block_stop:2 "
      "content_block_start:3 content_block_delta:3 content_block_stop:3 "
      "message_delta message_stop");
  EXPECT_EQ(events[0].at_pointer("/message/content"), json::array());
  EXPECT_EQ(events[0].at_pointer("/message/model"), "asked");
  EXPECT_EQ(events[0].at_pointer("/message/usage/input_tokens"), 0);
  EXPECT_EQ(events[3].at("delta"),
            parse_json(R"({"type":"signature_delta","signature":"cochat1:e30="})"));
  EXPECT_EQ(events[8].at("content_block"),
            parse_json(R"({"type":"tool_use","id":"a","name":"f","input":{}})"));
  EXPECT_EQ(events[15], parse_json(R"({"type":"message_delta",
    "delta":{"stop_reason":"tool_use","stop_sequence":null},
    "usage":{"input_tokens":4,"cache_read_input_tokens":6,"cache_creation_input_tokens":0,"output_tokens":4}})"));
}

TEST(ServedResponses, HasItemsThatNeverOverlapAndEndsWithTheSameOnes) {
  const json::array events = events_in(served_in("responses", interleaved_calls()));
  EXPECT_EQ(outline_of(events),
            "created in_progress output_item.added:0 reasoning_summary_part.added:0 "
            "reasoning_summary_text.delta:0 reasoning_summary_text.done:0 "
            "reasoning_summary_part.done:0 output_item.done:0 "
            "output_item.added:1 content_part.added:1 output_text.delta:1 output_text.done:1 "
            "content_part.done:1 output_item.done:1 "
            "output_item.added:2 function_call_arguments.delta:2 function_call_arguments.delta:2 "
            "function_call_arguments.done:2 output_item.done:2 "
            "output_item.added:3 function_call_arguments.delta:3 function_call_arguments.done:3 "
            "output_item.done:3 completed");
  const json::value& output = events.back().at_pointer("/response/output");
  for (std::size_t i = 0; i < events.size(); ++i) {
    const json::value& event = events[i];
    EXPECT_EQ(event.at("sequence_number"), i);
    if (member(&event, "output_index") == nullptr) continue;
    const json::value& item = output.at(event.at("output_index").as_int64());
    EXPECT_EQ(member(&event, "item") != nullptr ? event.at("item").at("id") : event.at("item_id"),
              item.at("id"));
    if (event.at("type") != "response.output_item.done") continue;
    EXPECT_EQ(event.at("item"), item);
  }
  EXPECT_EQ(events[8].at_pointer("/item/content"), json::array());
  EXPECT_EQ(events.back().at_pointer("/response/usage"),
            parse_json(R"({"input_tokens":10,"input_tokens_details":{"cached_tokens":6},
    "output_tokens":4,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":14})"));
}

TEST(ServedTurn, StartsACallOnlyWhenItHasItsName) {
  std::vector<ChatChunk> chunks;
  for (const ToolCallDelta& piece :
       {ToolCallDelta(0, "a", "", "{"), ToolCallDelta(0, "", "f", "}")}) {
    chunks.emplace_back(ChoiceDelta().set_tool_calls({piece}));
  }
  EXPECT_EQ(events_in(served_in("messages", chunks)).at(1).at_pointer("/content_block/name"), "f");
  EXPECT_EQ(events_in(served_in("responses", chunks)).at(2).at_pointer("/item/name"), "f");
}

TEST(ServedTurn, SaysThatItWasCutEvenInACall) {
  const auto cut = chunks_of(
      {R"({"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{\"x"}}]})"},
      "length");
  const json::value message = whole_in("messages", cut);
  EXPECT_EQ(message.at("stop_reason"), "max_tokens");
  EXPECT_EQ(message.at_pointer("/content/0/input/invalid_json"), "{\"x");
  const json::value response = whole_in("responses", cut);
  EXPECT_EQ(response.at("status"), "incomplete");
  EXPECT_EQ(response.at_pointer("/incomplete_details/reason"), "max_output_tokens");
  EXPECT_EQ(response.at_pointer("/output/0/status"), "incomplete");
}

TEST(ServedResponses, CallsNoCallOfACutAnswerCompleted) {
  const auto cut = chunks_of(
      {R"({"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{\"x"}}]})",
       R"({"reasoning_details":[{"type":"reasoning.encrypted","data":"s"}]})"},
      "length");
  const json::value output = whole_in("responses", cut).at("output");
  ASSERT_EQ(output.as_array().size(), 2U);
  EXPECT_EQ(output.at(0).at("status"), "incomplete");
}

/// What a caller gets of a provider of its own dialect, which answers with `body`.
json::value passed_on(std::string_view name, const std::string& body) {
  return whole_in(name, decode(body, in_dialect(name)).chunks);
}

TEST(ServedMessages, KeepsACitationWithItsOwnTextAndTheDetailsOfTheStop) {
  const std::string content = R"([{"type":"text","text":"I guess. "},
    {"type":"text","text":"I know.","citations":[{"type":"char_location","cited_text":"It is."}]}])";
  const json::value message = passed_on(
      "messages",
      R"({"stop_reason":"refusal","stop_details":{"category":"c"},"content":)" + content + '}');
  EXPECT_EQ(message.at("content"), parse_json(content));
  EXPECT_EQ(message.at_pointer("/stop_details/category"), "c");
}

TEST(ServedResponses, KeepsAnAnnotationWithItsOwnText) {
  const json::value output = passed_on("responses", R"({"status":"completed","output":[
    {"type":"message","content":[{"type":"output_text","text":"Let me look."}]},
    {"type":"message","content":[{"type":"output_text","text":"Paris",
      "annotations":[{"type":"url_citation","start_index":0,"end_index":5}]}]}]})")
                                 .at("output");
  EXPECT_EQ(output.at_pointer("/0/content/0/text"), "Let me look.");
  EXPECT_EQ(output.at_pointer("/1/content/0/text"), "Paris");
  EXPECT_EQ(output.at_pointer("/1/content/0/annotations/0/end_index"), 5);
}

TEST(ServedResponses, GoesBackWithTheIdsThatAnApprovalNeeds) {
  const json::value output = passed_on("responses", R"({"status":"completed","output":[
    {"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"a"},
    {"type":"message","id":"msg_1","content":[{"type":"output_text","text":"May I?"}]},
    {"type":"reasoning","id":"rs_2","summary":[],"encrypted_content":"b"},
    {"type":"mcp_approval_request","id":"mcpr_1"}]})")
                                 .at("output");
  const json::value sent =
      sent_in("responses", received_in("responses", json::object{{"input", output}}));
  std::vector<std::string> ids;
  for (const json::value& item : sent.at("input").as_array()) {
    ids.emplace_back(text_of(member(&item, "id")));
  }
  EXPECT_THAT(ids, ElementsAre("", "", "rs_2", "mcpr_1"));
}

TEST(ServedMessages, SaysToolUseOnlyWithACallAndServesARefusalAsText) {
  const json::value message =
      whole_in("messages", chunks_of({R"({"refusal":"No"})"}, "tool_calls"));
  EXPECT_EQ(message.at("stop_reason"), "end_turn");
  EXPECT_EQ(message.at("content"), parse_json(R"([{"type":"text","text":"No"}])"));
}

TEST(ServedTurn, ThatFailsEndsInItsErrorAndFinishesNothing) {
  std::vector<ChatChunk> chunks = chunks_of({R"({"content":"Hi"})"}, "stop");
  const Error cut(ErrorKind::truncated, "cut");
  const json::array messages = events_in(served_in("messages", chunks, true, cut));
  EXPECT_EQ(outline_of(messages),
            "message_start content_block_start:0 content_block_delta:0 error");
  EXPECT_EQ(messages.back().at_pointer("/error/type"), "api_error");
  EXPECT_EQ(outline_of(events_in(served_in("responses", chunks, true, cut))),
            "created in_progress output_item.added:0 content_part.added:0 output_text.delta:0 "
            "error failed");
}

TEST(ServedResponses, FailsWithTheCodesThatCodexActsOn) {
  for (const auto& [kind, code] : {std::pair{ErrorKind::context_length, "context_length_exceeded"},
                                   {ErrorKind::quota, "insufficient_quota"},
                                   {ErrorKind::rate_limit, "rate_limit_exceeded"},
                                   {ErrorKind::invalid_request, "invalid_prompt"},
                                   {ErrorKind::content_filter, "invalid_prompt"}}) {
    const std::string stream = served_in("responses", {}, true, Error(kind, "why"));
    const json::array events = events_in(stream);
    EXPECT_EQ(events.back().at_pointer("/response/error/code"), code);
    EXPECT_EQ(events.at(2).at("message"), "why");
    EXPECT_EQ(events.at(2).at_pointer("/error/message"), "why");
    EXPECT_EQ(decode(stream, in_dialect("responses")).error, kind);
  }
}

TEST(ServedMessages, SaysThatThePromptIsTooLongInAnthropicsWords) {
  ErrorDetails details;
  details.status = 413;
  const auto* dialect = served_named("messages");
  const Error other = dialect->restate(Error(ErrorKind::context_length, "too big", details));
  EXPECT_EQ(other.status(), 400);
  EXPECT_STREQ(other.what(), "prompt is too long: too big");
  EXPECT_STREQ(
      dialect->restate(Error(ErrorKind::context_length, "HTTP 400: prompt is too long: 9 > 8"))
          .what(),
      "prompt is too long: 9 > 8");
}

TEST(ServedTurn, HasNoWrapperAfterItsFinalTextUnlessItHasCalls) {
  const std::string signature =
      R"({"reasoning_details":[{"type":"reasoning.encrypted","data":"s"}]})";
  const auto types_of = [](const json::value& message) {
    std::vector<std::string> types;
    for (const json::value& block : message.at("content").as_array())
      types.emplace_back(block.at("type").as_string());
    return types;
  };
  EXPECT_THAT(types_of(whole_in("messages", chunks_of({R"({"content":"Hi"})", signature}, "stop"))),
              ElementsAre("text"));
  const std::string call =
      R"({"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{}"}}]})";
  EXPECT_THAT(types_of(whole_in("messages", chunks_of({call, signature}, "tool_calls"))),
              ElementsAre("tool_use", "thinking"));
}

TEST(ServedResponses, HasAnnotationsAndLogprobsInItsOwnForm) {
  const std::string stream = event(
      R"({"choices":[{"delta":{"content":"Hi","annotations":[{"type":"url_citation","url_citation":{"url":"u"}},)"
      R"({"type":"char_location"}]},"logprobs":{"content":[{"token":"Hi","logprob":-1,"bytes":[72]}]},"finish_reason":"stop"}]})");
  EXPECT_EQ(
      whole_in("responses", decode(stream).chunks).at_pointer("/output/0/content"),
      parse_json(
          R"([{"type":"output_text","text":"Hi","annotations":[{"type":"url_citation","url":"u"}],
              "logprobs":[{"token":"Hi","logprob":-1,"bytes":[72],"top_logprobs":[]}]}])"));
}

TEST(ServedTurn, CountsMirroredReasoningByItsTextAndNotByItsPieces) {
  const std::string piece =
      R"({"reasoning":"four","reasoning_details":[{"type":"reasoning.text","format":"f","index":0,"text":"four"}]})";
  const auto encoder = served_named("responses")->make_encoder({});
  std::string out;
  for (ChatChunk& chunk : chunks_of(std::vector(2000, piece), "stop")) encoder->add(chunk, out);
  EXPECT_GT(encoder->held_bytes(), 2 * 8000U);
  EXPECT_LT(encoder->held_bytes(), 12 * 8000U);
}

TEST(ServedMessages, HoldsNothingOfTheTextThatItHasSent) {
  const auto encoder = served_named("messages")->make_encoder({});
  std::string out;
  for (int i = 0; i < 1000; ++i) {
    ChatChunk chunk(std::string(100, 'a'));
    encoder->add(chunk, out);
  }
  EXPECT_LT(encoder->held_bytes(), 2000U);
  out.clear();
  encoder->keep_alive(out);
  EXPECT_EQ(outline_of(events_in(out)), "ping");
}

}  // namespace cochat::test::served_answer_tests
