#include <boost/algorithm/string/replace.hpp>

#include "support/variations.hpp"
#include "turn_events.hpp"

namespace cochat::test::shortcuts {

/// Events of one dialect. In the usual ones, @ is a text that varies, # a count and % a number.
struct Shapes {
  std::string dialect;
  std::string opening;
  std::vector<std::string> usual;
  std::vector<std::string> traps;  ///< Here no hole is right, or another one.
};

const Shapes chat{
    "chat",
    delta_event(R"("tool_calls":[{"index":0,"id":"c","function":{"name":"f","arguments":"["}}])"),
    {
        R"({"id":"@","created":#,"model":"@","service_tier":"flex","system_fingerprint":"@","choices":[{"index":0,"delta":{"content":"@"}}],"obfuscation":"@"})",
        R"({"p" : "@", "choices": [{"delta": {"role":"assistant","content": "@"}}], "n": [#, #] })",
        R"({"choices":[{"delta":{"reasoning_content":"@","reasoning":"@","content":null}}]})",
        R"({"choices":[{"delta":{"reasoning":"@","content":"@"},"filter":{"hate":"@"}}]})",
        R"({"choices":[{"delta":{"content":"","reasoning":"@","reasoning_details":[{"type":"reasoning.text","text":"@","index":0}]}}]})",
        R"({"choices":[{"delta":{"reasoning_details":[{"summary":"@"}]}}]})",
        R"({"choices":[{"delta":{"content":[{"type":"thinking","thinking":[{"type":"text","text":"@"}]}]}}]})",
        R"({"choices":[{"text":"@","token_ids":[#],"delta":{"token_id":#,"content":"@"}}]})",
        R"({"choices":[{"delta":{"tool_calls":[{"index":0,"type":"function","function":{"arguments":"@"}}]}}]})",
        R"({"choices":[{"delta":{"tool_calls":[{"id":"@","function":{"name":"","arguments":"@"}}]}}]})",
        R"({"choices":[{"delta":{"content":"@"}}],"usage":{"prompt_tokens":#,"completion_tokens":#,"queue_time":%,"completion_tokens_details":{"reasoning_tokens":#,"other":#}}})",
        R"({"choices":[{"delta":{"content":"@"},"logprobs":{"content":[{"id":#,"token":"@","logprob":%,"bytes":[#,#],"top_logprobs":[{"token":"@","logprob":%,"bytes":[#]}]}]}}]})",
        R"({"choices":[{"delta":{"content":"@"}}],"timings":{"n":#,"ms":%,"rate":115.06155793349441},"p":"@"})",
        R"({"id":"@","choices":[{"delta":{},"finish_reason":"stop"}]})",
        R"({"id":"@","choices":[],"usage":{"total_tokens":#}})",
    },
    {
        R"({"choices":[{"delta":{"tool_calls":[{"function":{"name":"f","arguments":"a"}}]}}]})",
        R"({"choices":[{"delta":{"tool_calls":[{"id":7,"type":"x","function":{"arguments":"a"}}]}}]})",
        R"({"content":"a","choices":[{"delta":{"content":"a","content":"b","c\u006fntent":"c"}}]})",
        R"({"choices":[{"delta":{"content":[{"typ\u0065":"x","text":"a"},{"type":"y","text":"b"}]}}]})",
        R"({"choices":[{"delta":{"content":[{"text":"a"},{"text":"b"}],"refusal":"c"}}]})",
        R"({"choices":[{"text":"a"}]})",
        R"({"choices":[{"message":{"content":"a"}}]})",
        R"({"choices":[{"delta":{"reasoning_content":1,"reasoning":"a","content":2}}]})",
        R"({"choices":[{"delta":{"role":"x","reasoning_content":"a","content":"b"}}]})",
        R"({"choices":[{"delta":{"reasoning_content":"","content":""}}],"error":""})",
        R"({"choices":[{"delta":{"content":"a"},"finish_reason":"x","native_finish_reason":"y"}]})",
        R"({"choices":[{"index":1,"delta":{"content":"a"}},{"index":0,"delta":{"content":"b"}}]})",
        R"({"choices":[{"delta":{},"usage":{"prompt_tokens":1}}],"service_tier":"a","x_groq":{"usage":{"total_tokens":2}}})",
        R"({"choices":[],"usage":{"cost":-1.5,"cached_tokens":-2,"prompt_cache_hit_tokens":3,"service_tier":"a"}})",
        R"({"choices":[],"usage":{"cost":0.12345678901234567},"p":"a"})",
        R"({"id":1,"created":1.5,"choices":[],"base_resp":{"status_code":0}})",
        R"({"type":"ping","object":"x","message":""})",
        R"({"choi\u0063es":[{"delta":{"content":"a"}}]})",
    }};

const Shapes responses{
    "responses",
    typed_event(
        "response.output_item.added",
        R"("output_index":1,"item":{"type":"function_call","id":"f","call_id":"c","name":"n"})"),
    {
        R"({"type":"response.output_text.delta","sequence_number":#,"item_id":"@","output_index":0,"content_index":0,"delta":"@","logprobs":[],"obfuscation":"@"})",
        R"({"type":"response.output_text.delta","delta":"@","logprobs":[{"bytes":[#],"logprob":%,"token":"@"}]})",
        R"({"delta":"@","item_id":"r","summary_index":#,"type":"response.reasoning_summary_text.delta"})",
        R"({"type":"response.reasoning_text.delta","content_index":0,"delta":"@"})",
        R"({"type":"response.function_call_arguments.delta","item_id":"f","output_index":1,"delta":"@"})",
        R"({"type":"response.refusal.delta","delta":"@"})",
    },
    {
        R"({"type":"response.function_call_arguments.delta","call_id":"","name":"","output_index":2,"delta":"a"})",
        R"({"type":"response.output_text.done","item_id":"a","content_index":0,"text":"a"})",
        R"({"type":"response.output_item.done","output_index":0,"item":{"type":"message","id":"a"}})",
        R"({"type":"response.mcp_call_arguments.delta","delta":"a"})",
        R"({"type":"response.content_part.delta","part":{"type":"refusal"},"delta":"a"})",
        R"({"type":"response.output_text.delta","output_index":0.5,"delta":1,"logprobs":[1]})",
    }};

const Shapes messages{
    "messages",
    typed_event("content_block_start",
                R"("index":2,"content_block":{"type":"tool_use","id":"c","name":"n"})") +
        typed_event("content_block_start", R"("index":3,"content_block":{"type":"compaction"})"),
    {
        R"({"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"@"}  })",
        R"({"delta":{"thinking":"@","type":"thinking_delta"},"index":1,"type":"content_block_delta","p":"@"})",
        R"({"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"@"}})",
        R"({"type":"content_block_delta","index":3,"delta":{"type":"compaction_delta","content":"@"}})",
    },
    {
        R"({"type":"content_block_delta","delta":{"type":"text_delta","text":"a","citation":"b"}})",
        R"({"type":"content_block_delta","index":1,"delta":{"type":"signature_delta","signature":"a"}})",
        R"({"type":"content_block_start","index":0,"content_block":{"type":"text","text":"a"}})",
        R"({"type":"content_block_stop","index":1})",
        R"({"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":1}})",
    }};

const Shapes gemini{
    "gemini",
    event(
        R"({"candidates":[{"content":{"parts":[{"functionCall":{"name":"f","willContinue":true}}]}}]})"),
    {
        R"({"candidates": [{"content": {"parts": [{"text": "@"}],"role": "model"},"index": 0}],"usageMetadata": {"promptTokenCount": #,"candidatesTokenCount": #,"totalTokenCount": #,"promptTokensDetails": [{"modality": "AUDIO","tokenCount": #}],"toolUsePromptTokenCount": #,"serviceTier": "standard"},"modelVersion": "@","responseId": "@"})",
        R"({"candidates":[{"content":{"parts":[{"text":"@","thought":true}]},"groundingMetadata":{}}],"usageMetadata":{"trafficType":"ON_DEMAND"},"createTime":"@"})",
        R"({"candidates":[{"content":{"parts":[{"text":"@"}]},"finishReason":"STOP"}],"usageMetadata":{"totalTokenCount":#,"other":#}})",
        R"({"candidates":[{"content":{"parts":[{"functionCall":{"partialArgs":[{"jsonPath":"$.a","stringValue":"@","willContinue":true}],"willContinue":true}}]}}]})",
    },
    {
        R"({"candidates":[{"content":{"parts":[{"text":"a","thoughtSignature":"s"}]},"index":1}]})",
        R"({"candidates":[{"content":{"parts":[{"text":"a"},{"text":"b","thought":true}]}}]})",
        R"({"candidates":[{"content":{"parts":[{"text":"a"}]},"finishReason":"x"}],"promptFeedback":{"blockReason":""}})",
        R"({"candidates":[{"content":{"parts":[{"text":"a"}]}}],"usageMetadata":{"totalTokenCount":1,"trafficType":"a","promptTokensDetails":[{"modality":"x","tokenCount":2}]},"error":""})",
        R"({"candidates":[{"content":{"parts":[{"functionCall":{"partialArgs":[{"jsonPath":"$.b[0]","stringValue":"a","numberValue":1,"willContinue":true}],"willContinue":true}}]}}]})",
        R"({"candidates":[{"content":{"parts":[{"functionCall":{"name":"g","partialArgs":[{"jsonPath":"$.a","stringValue":"a","willContinue":true}]}}]}}]})",
        R"({"candidates":[{"content":{"parts":[{"functionCall":{}}]},"finishReason":"STOP"}]})",
    }};

/// `shape` as the `number`th event of its kind.
std::string filled(std::string_view shape, int number) {
  std::string text;
  for (const char c : shape) {
    const std::string count = std::to_string(number);
    text += c == '@'   ? R"(é\n)" + count
            : c == '#' ? count
            : c == '%' ? count + ".5"
                       : std::string(1, c);
  }
  return text;
}

Delivery delivery_of(const Shapes& shapes) {
  return shapes.dialect == "chat" ? Delivery() : in_dialect(shapes.dialect);
}

class AnyShape : public testing::TestWithParam<const Shapes*> {};

TEST_P(AnyShape, GivesWithTheShortcutWhatTheFullDecoderGives) {
  const Shapes& shapes = *GetParam();
  std::vector<std::string> all = shapes.traps;
  for (const std::string& shape : shapes.usual) all.push_back(filled(shape, 1));
  const std::vector<std::string> befores{"", "", "event: other\n", ": ping\n\n", "[\n", "data:\n"};
  Delivery quick = delivery_of(shapes);
  Delivery full = quick;
  full.patterns = nullptr;
  for (unsigned seed = 1; seed <= 20 * all.size(); ++seed) {
    std::minstd_rand random(seed);
    // Several answers share their patterns, and then a new cache has credit for learning again.
    if (seed % 4 == 0) quick.patterns = std::make_shared<wire::PatternCache>();
    full.choices = quick.choices = 1 + random() % 2;
    const std::string& main = all[seed / 4 % all.size()];
    std::string body = shapes.opening + variations(main, 8, random);
    body += variations(all[random() % all.size()], 3, random);
    body += variations(main, 4, random, befores[random() % befores.size()]) + done_event;
    if (random() % 4 == 0) boost::replace_all(body, "\n", "\r\n");
    quick.piece_size = [&, most = seed % 2 == 0 ? 300 : 30000] { return 1 + random() % most; };
    ASSERT_EQ(decode(body, quick), decode(body, full)) << body;
  }
}

TEST_P(AnyShape, FitsAPatternAfterTwoEventsOfAnyAnswers) {
  const Shapes& shapes = *GetParam();
  for (const std::string& shape : shapes.usual) {
    const Delivery delivery = delivery_of(shapes);
    for (const int number : {1, 2}) decode(shapes.opening + event(filled(shape, number)), delivery);
    const std::string third = filled(shape, 345);
    wire::EventTemplate::Values values;
    EXPECT_TRUE(delivery.patterns->find({"", third, ""}, values, nullptr)) << shape;
  }
}

INSTANTIATE_TEST_SUITE_P(Dialects, AnyShape, testing::Values(&chat, &responses, &messages, &gemini),
                         [](const auto& info) { return info.param->dialect; });

TEST(Shortcut, LeavesAChunkThatIsKeptAsItWas) {
  const std::string& shape = chat.usual[10];
  std::string body;
  for (int number = 1; number <= 5; ++number) body += event(filled(shape, number));
  const Decoded decoded = decode(body + done_event);
  ASSERT_EQ(decoded.chunks.size(), 5U);
  for (int i = 0; i < 5; ++i) {
    EXPECT_EQ(decoded.chunks[i], chunk_from_json(parse_json(filled(shape, i + 1))));
  }
}

TEST(Shortcut, StillSeesAFailureWhereOtherAnswersOnlyEnded) {
  const Delivery delivery;
  const auto ended_by = [&](const std::string& reason, const std::string& native) {
    const std::string beside =
        R"(,"finish_reason":")" + reason + R"(","native_finish_reason":")" + native + '"';
    return decode(delta_event("", beside) + done_event, delivery).error;
  };
  EXPECT_EQ(ended_by("stop", "STOP"), std::nullopt);
  EXPECT_EQ(ended_by("content_filter", "SAFETY"), std::nullopt);
  EXPECT_EQ(ended_by("error", "SAFETY"), ErrorKind::server);
}

TEST(Shortcut, EndsACallWithoutArgumentsUnderTheLatestId) {
  std::string body = delta_event(R"("tool_calls":[{"index":0,"id":"c","function":{"name":"f"}}])");
  for (const std::string id : {"a", "b", "c", "d", "e"}) {
    body += R"(data: {"id":")" + id + R"(","choices":[{"delta":{"content":"x"}}]})" + "\n\n";
  }
  const ChatChunk last = decode(body + "data: [DONE]\n\n").chunks.back();
  EXPECT_EQ(last.finish_reason(), FinishReason::tool_calls);
  EXPECT_EQ(last.id(), "e");
}

TEST(Shortcut, ChunksThatShareAllButTheirTextAddUpAsAnyOthers) {
  ChatChunk chunk = chunk_from_json(parse_json(R"({"x":1,"choices":[{"y":2,"delta":{}}]})"));
  Accumulator answer(2000);
  const auto add = [&](int index, std::string_view content, std::string_view reasoning) {
    ChatChunk next = chunk;
    next.edit_choices().front().set_index(index).set_content(content).set_reasoning(reasoning);
    answer.add(next);
  };
  add(0, "a", "");
  add(0, "b", "");
  add(0, "", "c");
  add(0, "", "d");
  add(0, "", "");
  add(0, "e", "");
  EXPECT_THROW(add(0, std::string(2000, 'x'), ""), Error);
  add(1, "f", "");
  EXPECT_EQ(answer.completion().text(), "abe");
  EXPECT_EQ(answer.completion().reasoning(), "cd");
  EXPECT_EQ(answer.completion().choices.at(1).message.content, "f");

  Accumulator in_parts;
  chunk.edit_choices().front().set_content("g");
  in_parts.add(chunk);
  const ChatCompletion first = std::move(in_parts).completion();
  in_parts.add(chunk);  // NOLINT(bugprone-use-after-move): only the completion was moved.
  EXPECT_EQ(in_parts.completion(), first);
}

/// Unlike `decode()`, it leaves each chunk just as the decoder made it.
std::vector<ChatChunk> kept_chunks(std::string_view body) {
  wire::PatternCache patterns;
  wire::ReplyDecoder decoder(wire::chat::make_decoder(Limits(), {}), &patterns, Limits());
  std::vector<ChatChunk> chunks;
  for (ChatChunk chunk; decoder.next(body, chunk);) chunks.push_back(chunk);
  return chunks;
}

TEST(Shortcut, MirroredReasoningAddsUpAsItDoesWithoutTheShortcut) {
  const std::vector<std::string> deltas{
      R"("reasoning":"@","reasoning_details":[{"type":"t","text":"@","format":null,"index":0}])",
      R"("reasoning":"@","reasoning_details":[{"type":"t","text":"@","signature":"","index":0}])",
      R"("reasoning":"@","reasoning_details":[{"type":"t","text":"@","index":#}])",
      R"("reasoning":"@","reasoning_details":[{"type":"t","id":"@","summary":"@","index":0}])",
      R"("reasoning":"@","reasoning_details":[{"type":"t","text":"@","summary":"s"}])",
      R"("reasoning":"@","reasoning_details":[{"type":"t","text":"@","more":[1]}])",
      R"("reasoning":"@","reasoning_details":[{"type":"e","data":"@","index":0}])",
      R"("reasoning":"@","thinking_blocks":[{"type":"t","thinking":"@"}])",
      R"("reasoning":"@","thinking_blocks":[{"type":"t","thinking":"@","signature":"s"}])",
      R"("content":"@","reasoning_details":[{"type":"t","text":"@","index":0}])",
      R"("content":"@","annotations":[{"type":"t","text":"@"}])",
      R"("reasoning":"@")"};
  Delivery full;
  full.patterns = nullptr;
  for (const std::string& first : deltas) {
    for (const std::string& second : deltas) {
      std::string body;
      for (int i = 0; i < 18; ++i) body += delta_event(filled(i / 6 == 1 ? second : first, i));
      body += done_event;
      Decoded quick;
      quick.chunks = kept_chunks(body);
      ASSERT_EQ(quick.answer(), decode(body, full).answer()) << body;
    }
  }
}

TEST(Shortcut, AMirrorCountsTowardTheLimitAndAnEditEndsItsSeries) {
  std::string body;
  for (int i = 0; i < 6; ++i)
    body += delta_event(filled(R"("reasoning":"#","reasoning_details":[{"text":"#"}])", i));
  std::vector<ChatChunk> chunks = kept_chunks(body);
  chunks[5].edit_choices().front().set_refusal("no");
  Accumulator answer;
  for (int i = 0; i < 4; ++i) answer.add(chunks[i]);
  const std::size_t before = answer.held_bytes();
  answer.add(chunks[4]);
  EXPECT_EQ(answer.held_bytes(), before + 2);
  answer.add(chunks[5]);
  const Message& message = answer.completion().choices.at(0).message;
  EXPECT_EQ(message.refusal, "no");
  EXPECT_EQ(message.extra.at("reasoning_details"), parse_json(R"([{"text":"012345"}])"));
}

TEST(Shortcut, LearnsAgainAfterManyEventsThatFitNothing) {
  std::string body;
  for (int i = 0; i < 500; ++i)
    body += event(filled(R"({"x#":1,"choices":[{"delta":{"content":"a"}}]})", i));
  const Delivery delivery;
  decode(body, delivery);
  for (int i = 0; i < 1500; ++i) body += delta_event(filled(R"("content":"@")", i));
  const Delivery later;
  decode(body, later);
  const std::string next = R"({"choices":[{"index":0,"delta":{"content":"new"}}]})";
  wire::EventTemplate::Values values;
  EXPECT_FALSE(delivery.patterns->find({"", next, ""}, values, nullptr));
  EXPECT_TRUE(later.patterns->find({"", next, ""}, values, nullptr));
}

/// Counts how often it is asked to decode an event alone, and never can.
class NeverAlone final : public wire::AnswerDecoder {
 public:
  std::optional<wire::DecodedEvent> decode_alone(std::string_view, const JsonNode&) const override {
    ++asked;
    return std::nullopt;
  }
  bool take(wire::DecodedEvent&, ChatChunk&, std::vector<ChatChunk>&) override { return false; }
  bool read_event(const wire::SseEvent&, std::vector<ChatChunk>&) override { return false; }
  void read_body(const JsonNode&, std::vector<ChatChunk>&) override {}
  void finish(wire::Ending, std::vector<ChatChunk>&) override {}

  mutable int asked = 0;
};

TEST(Shortcut, SeldomTriesToLearnFromEventsThatNeverFit) {
  wire::PatternCache cache;
  const NeverAlone decoder;
  const auto learn = [&](int events) {
    decoder.asked = 0;
    for (int i = 0; i < events; ++i) cache.learn({"", "{}", ""}, decoder, 8);
    return decoder.asked;
  };
  learn(1000);
  EXPECT_EQ(learn(3200), 100);
}

}  // namespace cochat::test::shortcuts
