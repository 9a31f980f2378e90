#include "events.hpp"
#include "protocol/event_pattern.hpp"
#include "random_values.hpp"

namespace cochat::test::properties {

/// The events of `answer` with its first choice's text in many, as a server would send them.
std::string stream_of(ChatCompletion answer, RandomValues& random, std::string& text) {
  std::string body;
  const auto line_end = random.one_of<std::string>({"\n", "\r\n", "\r"});
  const auto add = [&](const ChatChunk& chunk) {
    if (random.below(5) == 0) body += ": ping" + line_end;
    body.append("data: " + to_json(chunk)).append(line_end).append(line_end);
  };
  for (int left = random.below(6); left > 0; --left) {
    const ChatChunk piece(random.text());
    text += piece.text();
    add(piece);
  }
  text += answer.text();
  for (const ChatChunk& chunk : answer.to_chunks()) add(chunk);
  return body;
}

TEST(Property, AnySplitOfTheBytesGivesTheSameChunks) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    RandomValues random(seed);
    std::string text;
    const std::string body = stream_of(random.completion(), random, text);
    const Decoded whole = decode(body);
    ASSERT_EQ(whole.message, "") << seed;
    ASSERT_EQ(whole.answer().text(), text) << seed;
    for (const std::size_t most : {1, 7, 300}) {
      Delivery pieces;
      pieces.piece_size = [&] { return 1 + random.below(most); };
      ASSERT_EQ(decode(body, pieces), whole) << seed;
    }
  }
}

TEST(Property, EveryPrefixGivesAPrefixOfTheAnswerAndAnErrorUnlessItIsComplete) {
  for (unsigned seed = 0; seed < 6; ++seed) {
    RandomValues random(seed);
    const ChatCompletion answer = random.completion();
    std::string text;
    const std::string body = stream_of(answer, random, text) + done_event;
    Delivery delivery;
    delivery.choices = answer.choices.size();
    const Decoded whole = decode(body, delivery);
    for (std::size_t size = 0; size <= body.size(); ++size) {
      const Decoded part = decode(body.substr(0, size), delivery);
      ASSERT_LE(part.chunks.size(), whole.chunks.size());
      ASSERT_TRUE(std::equal(part.chunks.begin(), part.chunks.end(), whole.chunks.begin())) << seed;
      if (part.error) {
        ASSERT_EQ(part.error, ErrorKind::truncated) << seed << ' ' << size;
      } else {
        ASSERT_EQ(part.answer().choices, whole.answer().choices) << seed << ' ' << size;
      }
    }
  }
}

TEST(Property, EncodingThenDecodingGivesTheSameValue) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    RandomValues random(seed);
    const ChatRequest request = random.request();
    ASSERT_EQ(request_from_json(parse_json(to_json(request))), request) << seed;
    const ChatCompletion answer = random.completion();
    ASSERT_EQ(completion_from_json(parse_json(to_json(answer))), answer) << seed;
    Accumulator merged;
    for (const ChatChunk& chunk : answer.to_chunks()) {
      ASSERT_EQ(chunk_from_json(parse_json(to_json(chunk))), chunk) << seed;
      merged.add(chunk);
    }
    ASSERT_EQ(merged.completion(), answer) << seed;
  }
}

/// Events with @ where a text varies. Some are traps, in which no hole or another one is right.
const std::vector<std::string> shapes{
    R"({"id":"c","choices":[{"index":0,"delta":{"content":"@"}}],"obfuscation":"@"})",
    R"({"obfuscation" : "@", "choices": [{"delta": {"role":"assistant","content": "@"}}]})",
    R"({"choices":[{"delta":{"reasoning_content":"@","reasoning":"@","content":null}}]})",
    R"({"choices":[{"delta":{"reasoning":"@","content":"@"}}]})",
    R"({"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"@"}}]}}]})",
    R"({"choices":[{"delta":{"tool_calls":[{"function":{"arguments":"@"}}]}}]})",
    R"({"choices":[{"delta":{"tool_calls":[{"id":"@","function":{"arguments":"@"}}]}}]})",
    R"({"choices":[{"delta":{"tool_calls":[{"function":{"name":"f","arguments":"@"}}]}}]})",
    R"({"content":"@","choices":[{"delta":{"content":"x"}}]})",
    R"({"choices":[{"delta":{"content":"@","content":"x"}}]})",
    R"({"choices":[{"delta":{"content":"@","c\u006fntent":"x"}}]})",
    R"({"choices":[{"delta":{"content":"x","obfuscation":"@"}}]})",
    R"({"choices":[{"delta":{"content":[{"type":"text","text":"@"}]}}]})",
    R"({"choices":[{"text":"@","content":"@"}]})",
    R"({"choices":[{"message":{"content":"@"}}]})",
    R"({"choices":[{"delta":{"content":"@"},"finish_reason":"stop"}],"usage":{"prompt_tokens":1}})",
};

std::string string_inside(RandomValues& random) {
  static const std::vector<std::string> good{"a",
                                             " b",
                                             "{",
                                             "}",
                                             R"(\")",
                                             R"(\\)",
                                             R"(\n)",
                                             R"(\/)",
                                             "é",
                                             "😀",
                                             R"(\u00e9)",
                                             R"(\u0000)",
                                             R"(\ud83d\ude00)",
                                             "\x7F",
                                             std::string(70, 'x')};
  static const std::vector<std::string> doubtful{
      R"(\ud83d)", R"(\ude00)", "\xC3", "\xED\xA0\x80",     "\t", R"(\x)", R"(\u12)",
      R"(\u+123)", "\\",        "\"",   R"(","refusal":"r)"};
  std::string text;
  for (int left = random.below(4); left > 0; --left) {
    text += random.one_of(random.below(25) == 0 ? doubtful : good);
  }
  return text;
}

std::string filled_event(const std::string& shape, RandomValues& random) {
  std::string text;
  for (const char c : shape) text += c == '@' ? string_inside(random) : std::string(1, c);
  return event(text);
}

TEST(Property, TheShortcutAlwaysEqualsTheFullDecoder) {
  Delivery full;
  full.patterns = nullptr;
  const Delivery quick;  // Each answer meets the patterns that those before it left.
  for (unsigned seed = 0; seed < 1500; ++seed) {
    RandomValues random(seed);
    std::string body;
    std::string shape;
    for (int i = 0; i < 12; ++i) {
      if (i == 0 || random.below(5) == 0) shape = random.one_of(shapes);
      body += filled_event(shape, random);
    }
    ASSERT_EQ(decode(body + done_event, quick), decode(body + done_event, full)) << body;
  }
}

TEST(Property, ATailFromAnotherAnswerGivesWhatTheFullDecoderGives) {
  const std::vector<std::string> heads{"{",
                                       R"({"id":"a",)",
                                       R"({"id":"bb","tier":[{"x":"}"}],)",
                                       R"({"usage":{"prompt_tokens":1},)",
                                       R"({"obfuscation":"o",)",
                                       R"({"x":{"choices":1},)",
                                       R"({"error":"e",)"};
  const std::vector<std::string> choices{
      R"("delta":{"role":"assistant"})",
      R"("delta":{"content":"@"})",
      R"("index":1,"delta":{"reasoning":"@"})",
      R"("delta":{},"finish_reason":"stop")",
      R"("delta":{},"finish_reason":"tool_calls")",
      R"("message":{"content":"m"})",
      R"("delta":{"tool_calls":[{"index":3,"function":{"arguments":"@"}}]})"};
  const std::vector<std::string> ends{"}", R"(,"usage":null,"obfuscation":"@"})", R"(,"id":"z"})",
                                      R"(,"error":null})"};
  Delivery full;
  full.patterns = nullptr;
  const Delivery quick;
  for (unsigned seed = 0; seed < 3000; ++seed) {
    RandomValues random(seed);
    const std::string head = random.one_of(heads);
    std::string body;
    for (int left = 1 + random.below(5); left > 0; --left) {
      const std::string& end = ends[random.below(4) == 0 ? random.below(4) : seed / 50 % 4];
      body += filled_event(
          (head + R"("choices":[{)").append(random.one_of(choices)).append("}]" + end), random);
    }
    ASSERT_EQ(decode(body, quick), decode(body, full)) << body;
  }
}

TEST(Shortcut, TakesTheTailOfAnotherAnswer) {
  const auto pattern_of = [](const std::string& text) {
    protocol::EventPattern pattern;
    pattern.learn(text, json::parse(text), chunk_from_json(json::parse(text)));
    return pattern;
  };
  protocol::PatternCache cache;
  cache.add(pattern_of(R"({"id":"old","choices":[{"delta":{"content":"a"}}]})"));
  protocol::EventPattern own =
      pattern_of(R"({"id":"newer","choices":[{"delta":{"role":"assistant"}}]})");
  const std::string next = R"({"id":"newer","choices":[{"delta":{"content":"bc"}}]})";
  ChatChunk chunk;
  ASSERT_TRUE(own.shares_head_with(next) && cache.match(own, next, chunk));
  EXPECT_EQ(chunk, chunk_from_json(json::parse(next)));
  EXPECT_TRUE(own.match(next, chunk));
}

TEST(Shortcut, IsTakenForTheUsualShapes) {
  const auto with = [](std::string shape, const std::string& text) {
    while (shape.find('@') != std::string::npos) shape.replace(shape.find('@'), 1, text);
    return shape;
  };
  for (const std::string& shape : std::span(shapes).first(6)) {
    const std::string first = with(shape, "a");
    protocol::EventPattern pattern;
    pattern.learn(first, json::parse(first), chunk_from_json(json::parse(first)));
    const std::string second = with(shape, shape == shapes[3] ? "a" : R"(é\n\ud83d\ude00)");
    ChatChunk chunk;
    ASSERT_TRUE(pattern.match(second, chunk)) << shape;
    EXPECT_EQ(chunk, chunk_from_json(json::parse(second)));
  }
}

}  // namespace cochat::test::properties
