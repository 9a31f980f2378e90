#include "events.hpp"
#include "random_values.hpp"
#include "wire/chat/dialect.hpp"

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
    const ChatCompletion answer = random.completion();
    const std::string body = stream_of(answer, random, text);
    Delivery pieces;
    pieces.choices = answer.choices.size();
    const Decoded whole = decode(body, pieces);
    ASSERT_EQ(whole.message, "") << seed;
    ASSERT_EQ(whole.answer().text(), text) << seed;
    for (const std::size_t most : {1, 7, 300}) {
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
    ASSERT_EQ(request_from_json(wire::chat::request_members(request)), request) << seed;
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

}  // namespace cochat::test::properties
