#include "turn_events.hpp"

namespace cochat::test::messages_reply {

std::string start(const std::string& block) {
  return typed_event("content_block_start", R"("index":0,"content_block":)" + block);
}

std::string delta(const std::string& type, const std::string& members) {
  return typed_event("content_block_delta",
                     R"("index":0,"delta":{"type":")" + type + "_delta\"," + members + "}");
}

std::string ending(const std::string& reason = "end_turn", const std::string& beside = "") {
  return typed_event("message_delta", R"("delta":{"stop_reason":")" + reason + "\"}" + beside) +
         typed_event("message_stop");
}

Decoded read(const std::string& body) {
  return decode(body, in_dialect("messages", {.host = "here"}));
}

ChatCompletion answer_of(const std::string& body) {
  const Decoded decoded = read(body);
  EXPECT_EQ(decoded.message, "");
  return decoded.answer();
}

const std::string hello =
    start(R"({"type":"text","text":"Hel"})") + delta("text", R"("text":"lo")");

TEST(MessagesReply, APlainAnswerCarriesNothing) {
  const ChatCompletion answer = answer_of(
      hello + start(R"({"type":"tool_use","id":"c","name":"f","caller":{"type":"direct"}})") +
      ending());
  Message expected = Message::assistant("Hello");
  expected.tool_calls = {{"c", "f", "{}"}};
  EXPECT_EQ(answer.to_message(), expected);
}

TEST(MessagesReply, WithNoStopReasonNeedsOutputAndNoOpenCall) {
  const std::string begun = typed_event("message_start", R"("message":{})");
  const std::string stop = typed_event("message_stop");
  EXPECT_EQ(read(begun + stop).error, ErrorKind::truncated);
  EXPECT_EQ(read(start(R"({"type":"tool_use","id":"c","name":"f"})") + stop).error,
            ErrorKind::truncated);
  EXPECT_EQ(answer_of(hello + stop).text(), "Hello");
}

TEST(MessagesReply, IsMalformedToAClientOfChatCompletions) {
  EXPECT_EQ(decode(hello + ending(), Delivery()).error, ErrorKind::malformed);
}

TEST(MessagesReply, CarriesEarlierBlocksOnceOneNeedsIt) {
  const Message message = answer_of(hello + start(R"({"type":"thinking","signature":""})") +
                                    delta("signature", R"("signature":"s")") + ending())
                              .to_message();
  EXPECT_EQ(parse_json(to_json(message)).at("reasoning_details"), parse_json(R"([
      {"type":"cochat.item","format":"messages","host":"here","index":0,"item":{"type":"text","range":[0,5]}},
      {"type":"cochat.item","format":"messages","host":"here","index":1,
       "item":{"type":"thinking","thinking":"","signature":"s"}}])"));
}

TEST(MessagesReply, CarriesUnknownBlocksWithTheirDeltasApplied) {
  const ChatCompletion answer = answer_of(
      start(R"({"type":"compaction","content":null})") + delta("compaction", R"("content":"a")") +
      delta("compaction", R"("content":"b","encrypted_content":"e")") +
      start(R"({"type":"novel"})") + delta("text", R"("text":"x")") +
      start(R"({"type":"server_tool_use","input":{}})") +
      delta("input_json", R"("partial_json":"{\"q\":")") +
      delta("input_json", R"("partial_json":"1}")") +
      start(R"({"type":"server_tool_use","input":{}})") +
      delta("input_json", R"("partial_json":"{\"cut")") + ending("max_tokens"));
  EXPECT_EQ(answer.text(), "");
  EXPECT_TRUE(answer.tool_calls().empty());
  EXPECT_EQ(native_items(answer.to_message()), parse_json(R"([
      {"type":"compaction","content":"ab","encrypted_content":"e"}, {"type":"novel","text":"x"},
      {"type":"server_tool_use","input":{"q":1}}])"));
}

TEST(MessagesReply, GivesCitationsRefusalsAndTheStopSequence) {
  const ChatCompletion answer = answer_of(
      hello + delta("citations", R"("citation":{"url":"u"})") +
      typed_event(
          "message_delta",
          R"("delta":{"stop_reason":"refusal","stop_sequence":"x","stop_details":{"explanation":"No"}})"));
  EXPECT_EQ(answer.choices.at(0).message.extra.at("annotations"), parse_json(R"([{"url":"u"}])"));
  EXPECT_EQ(answer.refusal(), "No");
  EXPECT_EQ(answer.finish_reason(), FinishReason::content_filter);
  EXPECT_EQ(answer.extra.at("stop_sequence"), "x");
}

TEST(MessagesReply, NamesWhyTheAnswerEnded) {
  for (const auto& [sent, name] : {std::pair{"stop_sequence", "stop"},
                                   {"tool_use", "tool_calls"},
                                   {"max_tokens", "length"},
                                   {"model_context_window_exceeded", "length"},
                                   {"stop", "stop"},
                                   {"server_timeout", "server_timeout"},
                                   {"compaction", "compaction"},
                                   {"schema_enforcement_failed", "schema_enforcement_failed"},
                                   {"novel", "incomplete"}}) {
    EXPECT_EQ(answer_of(hello + ending(sent)).finish_reason().name(), name);
  }
}

TEST(MessagesReply, ALaterCountReplacesTheEarlier) {
  const std::string first = typed_event("message_start", R"("message":{"usage":{"input_tokens":100,
      "cache_read_input_tokens":20,"cache_creation_input_tokens":3,"output_tokens":1}})");
  EXPECT_EQ(read(first + hello).chunks.at(0).usage().value().prompt_tokens, 123);
  Usage expected(73, 9);
  expected.cached_tokens = 20;
  expected.cache_write_tokens = 3;
  expected.reasoning_tokens = 4;
  expected.extra["iterations"] = json::array(1, 7);
  EXPECT_EQ(answer_of(first + ending("end_turn", R"(,"usage":{"input_tokens":50,"output_tokens":9,
      "output_tokens_details":{"thinking_tokens":4},"iterations":[7]})"))
                .usage,
            expected);
}

TEST(MessagesReply, NamesEachFailure) {
  using enum ErrorKind;
  const auto error = [](const std::string& type) {
    return typed_event("error", R"("error":{"message":"x","type":")" + type + "\"}");
  };
  for (const auto& [body, kind] : std::vector<std::pair<std::string, ErrorKind>>{
           {hello + done_event, truncated},
           {typed_event("message_stop"), truncated},
           {hello + typed_event("message_start", R"("message":{})"), malformed},
           {delta("input_json", R"("partial_json":"{")") + ending(), malformed},
           {ending("model_context_window_exceeded"), context_length},
           {error("overloaded_error"), server},
           {error("timeout_error"), server},
           {error("billing_error"), quota},
           {error("request_too_large"), invalid_request},
           {text_event("chat"), malformed},
           {typed_event("response.created"), malformed},
           {R"({"object":"response","output":[]})", malformed}}) {
    EXPECT_EQ(read(body).error, kind) << body;
  }
}

TEST(MessagesReply, ABrokenConnectionAfterTheStopReasonIsACut) {
  Delivery broken = in_dialect("messages");
  broken.failure = Error(ErrorKind::connection, "reset");
  EXPECT_EQ(
      decode(hello + typed_event("message_delta", R"("delta":{"stop_reason":"end_turn"})"), broken)
          .error,
      ErrorKind::truncated);
}

TEST(MessagesReply, JoinsASurrogatePairInThinkingAndInWhatItCarries) {
  const Message message = answer_of(delta("thinking", R"("thinking":"\ud83d")") +
                                    delta("thinking", R"("thinking":"\ude00")") + ending())
                              .to_message();
  EXPECT_EQ(message.reasoning, "😀");
  EXPECT_EQ(native_items(message).at(0).at("thinking"), "😀");
}

TEST(MessagesReply, BoundsWhatItHoldsButNotText) {
  Delivery small = in_dialect("messages");
  small.limits.event_bytes = 4000;
  const auto error_after = [&](std::string body, const std::string& event) {
    for (int i = 0; i < 1000; ++i) body += event;
    return decode(body + ending(), small).error;
  };
  const std::string thinking = delta("thinking", R"("thinking":"12345")");
  EXPECT_EQ(error_after("", delta("text", R"("text":"12345")")), std::nullopt);
  EXPECT_EQ(error_after("", start(R"({"type":"thinking"})") + thinking), std::nullopt);
  EXPECT_EQ(error_after("", thinking), ErrorKind::limit);
  EXPECT_EQ(error_after("", hello), ErrorKind::limit);
  EXPECT_EQ(error_after(hello, delta("citations", R"("citation":{})")), ErrorKind::limit);
  EXPECT_EQ(error_after(start(R"({"type":"mcp_tool_use"})"),
                        delta("input_json", R"("partial_json":"12345")")),
            ErrorKind::limit);
}

TEST(MessagesReply, BoundsTheChunksThatOneEventBecomes) {
  Delivery small = in_dialect("messages");
  small.limits.event_bytes = 100'000;
  const auto error_with = [&](std::size_t blocks) {
    return decode(to_json(json::object{{"content", json::array(blocks, json::object())}}), small)
        .error;
  };
  EXPECT_EQ(error_with(1000), std::nullopt);
  EXPECT_EQ(error_with(2000), ErrorKind::limit);
}

}  // namespace cochat::test::messages_reply
