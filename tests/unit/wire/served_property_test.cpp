// What holds for any answer that is served, in any dialect.

#include "random_turn.hpp"
#include "support/serving.hpp"

namespace cochat::test::served_property {

/// An answer that every dialect can express, in pieces, with its calls interleaved.
std::vector<ChatChunk> random_chunks(RandomValues& random) {
  std::vector<ChatChunk> chunks;
  for (int left = random.below(3); left > 0; --left)
    chunks.emplace_back(ChoiceDelta().set_reasoning(random.word()));
  for (int left = 1 + random.below(4); left > 0; --left) chunks.emplace_back(random.word());
  const int calls = random.below(4);
  for (int step = 0; step < 3; ++step) {
    for (int i = 0; i < calls; ++i) {
      const std::array<std::string, 3> pieces{"{\"a\":", to_json(json::value(random.text())), "}"};
      const ToolCallDelta piece(i, step == 0 ? "id" + std::to_string(i) : "",
                                step == 0 ? random.word() : "", pieces.at(step));
      chunks.emplace_back(ChoiceDelta().set_tool_calls({piece}));
    }
  }
  Usage usage(10 + random.below(100), 10 + random.below(100));
  usage.cached_tokens = random.below(5);
  usage.cache_write_tokens = random.below(5);
  usage.reasoning_tokens = random.below(5);
  const auto reason =
      random.one_of<FinishReason>({calls > 0 ? FinishReason::tool_calls : FinishReason::stop,
                                   FinishReason::length, FinishReason::content_filter});
  chunks.emplace_back(ChoiceDelta().set_finish_reason(reason)).set_usage(usage);
  return chunks;
}

/// All that the answer says.
auto said_by(const Decoded& decoded) {
  const ChatCompletion answer = decoded.answer();
  return std::tuple(decoded.message, std::string(answer.text()), std::string(answer.reasoning()),
                    answer.choices.at(0).message.tool_calls, answer.finish_reason(), answer.usage);
}

/// The request in which a caller sends back the turn that `chunks` gave it, as SDKs do.
json::value sent_back_by(const std::string& caller, const std::vector<ChatChunk>& chunks,
                         bool is_streamed) {
  const std::string body = served_in(caller, chunks, is_streamed);
  if (is_streamed) {
    ChatRequest next({decode(body, in_dialect(caller)).answer().to_message()});
    if (caller == "messages" && !next.messages[0].content.empty())
      next.messages.push_back(Message::user("Or it is a prefill."));
    return sent_in(caller, next);
  }
  const json::value whole = parse_json(body);
  if (caller == "responses") return json::object{{"input", whole.at("output")}};
  return json::object{
      {"messages",
       json::array(1, caller == "chat" ? whole.at_pointer("/choices/0/message") : whole)}};
}

/// Texts may be joined on the way, and ids of items may be left out.
json::array without_texts_or_ids(json::array items, bool has_ids) {
  json::array rest;
  for (json::value& item : items) {
    if (has_ids) item.as_object().erase("id");
    if (item.at("type") != "text" && item.at("type") != "message") rest.push_back(item);
  }
  return rest;
}

class AnyCaller : public testing::TestWithParam<std::string> {};

TEST_P(AnyCaller, DecodesTheAnswerThatWasEncoded) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    RandomValues random(seed);
    const Decoded answer{random_chunks(random), std::nullopt, ""};
    for (const bool is_streamed : {true, false}) {
      const std::string body = served_in(GetParam(), answer.chunks, is_streamed);
      ASSERT_EQ(said_by(decode(body, in_dialect(GetParam()))), said_by(answer)) << body;
    }
  }
}

TEST_P(AnyCaller, NeverTakesAnAnswerThatFailedForAFinishedOne) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    RandomValues random(seed);
    for (std::vector<ChatChunk> chunks = random_chunks(random); !chunks.empty();
         chunks.pop_back()) {
      const std::string body =
          served_in(GetParam(), chunks, true, Error(ErrorKind::truncated, "cut"));
      ASSERT_TRUE(decode(body, in_dialect(GetParam())).error) << body;
    }
  }
}

TEST_P(AnyCaller, GivesAProviderItsSignedTurnBackInOrder) {
  for (unsigned seed = 0; seed < 160; ++seed) {
    const std::string provider = seed % 2 == 0 ? "responses" : "messages";
    const RandomTurn turn(provider, seed);
    const Decoded answer = decode(turn.stream, in_dialect(provider));
    const json::value request = sent_back_by(GetParam(), answer.chunks, seed % 4 < 2);
    SCOPED_TRACE(turn.stream + to_json(request));
    const ChatRequest received = received_in(GetParam(), request);
    wire::RequestStyle unmarked;
    unmarked.drop_unsupported = {"cache_control"};
    const json::value sent = sent_in(provider, received, unmarked);
    const bool has_ids = provider == "responses";
    ASSERT_EQ(without_texts_or_ids(
                  sent.at_pointer(has_ids ? "/input" : "/messages/0/content").as_array(), has_ids),
              without_texts_or_ids(turn.items, has_ids));
    if (GetParam() != provider && GetParam() != "chat") continue;
    ASSERT_EQ(received.messages.at(0).content, answer.answer().text());
  }
}

TEST_P(AnyCaller, GivesAProviderOfChatItsSignaturesAndReasoningBack) {
  const Decoded answer = decode(
      event(
          R"({"choices":[{"delta":{"reasoning_content":"Hm","reasoning_details":[{"type":"reasoning.text","index":0,"text":"Hm"}]}}]})") +
      event(
          R"({"choices":[{"delta":{"reasoning_details":[{"type":"reasoning.text","index":0,"signature":"s"}]}}]})") +
      event(
          R"({"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"f","arguments":"{}"},)"
          R"("extra_content":{"google":{"thought_signature":"t"}}}]},"finish_reason":"tool_calls"}]})"));
  const json::value direct = sent_in("chat", ChatRequest({answer.answer().to_message()}));
  ASSERT_EQ(direct.at_pointer("/messages/0/reasoning_details/0/signature"), "s");
  for (const bool is_streamed : {true, false}) {
    const json::value request = sent_back_by(GetParam(), answer.chunks, is_streamed);
    EXPECT_EQ(sent_in("chat", received_in(GetParam(), request)).at("messages"),
              direct.at("messages"));
  }
}

TEST_P(AnyCaller, GivesASignatureBackThroughTwoRelays) {
  const std::string& middle = GetParam();
  const RandomTurn turn("responses", 1);
  const std::string inner = served_in(middle, decode(turn.stream, in_dialect("responses")).chunks);
  const json::value request = sent_back_by(middle, decode(inner, in_dialect(middle)).chunks, true);
  const json::value sent =
      sent_in("responses", received_in(middle, sent_in(middle, received_in(middle, request))));
  EXPECT_EQ(without_texts_or_ids(sent.at("input").as_array(), true),
            without_texts_or_ids(turn.items, true));
}

INSTANTIATE_TEST_SUITE_P(Dialects, AnyCaller, testing::Values("chat", "responses", "messages"));

TEST(ServedTurnOfMessages, IsTheProvidersOwnForACallerOfMessages) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    RandomTurn turn("messages", seed);
    const json::value whole = parse_json(
        served_in("messages", decode(turn.stream, in_dialect("messages")).chunks, false));
    for (json::value& block : turn.items) block.as_object().erase("citations");  // Made up here.
    ASSERT_EQ(whole.at("content"), turn.items);
  }
}

}  // namespace cochat::test::served_property
