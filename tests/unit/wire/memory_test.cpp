#include "events.hpp"

namespace cochat::test::memory_tests {

struct PeakAccount final : MemoryAccount {
  void take(std::size_t bytes) override { peak = std::max(peak, held += bytes); }
  void give_back(std::size_t bytes) noexcept override { held -= bytes; }

  std::size_t held = 0;
  std::size_t peak = 0;
};

std::string repeated(const std::string& item, std::size_t size) {
  std::string items = item;
  while (items.size() < size) items += ',' + item;
  return items;
}

class Charged : public testing::Test {
 protected:
  static Limits small_limits() {
    Limits limits;
    limits.event_bytes = 1 << 20;
    return limits;
  }

  void feed(std::string_view bytes) {
    while (!bytes.empty()) {
      std::string_view piece = bytes.substr(0, 16384);
      bytes.remove_prefix(piece.size());
      for (ChatChunk chunk; decoder.next(piece, chunk);) text += chunk.text();
    }
  }

  const Limits limits = small_limits();
  std::shared_ptr<PeakAccount> account = std::make_shared<PeakAccount>();
  wire::ReplyDecoder decoder{wire::chat::make_decoder(limits, wire::Expectation()), nullptr, limits,
                             account};
  std::string text;
};

TEST_F(Charged, AnEventIsChargedFromItsFirstByteUntilItIsGivenOut) {
  const std::string large = text_event(std::string(900'000, 'x'));
  feed(large.substr(0, 500'000));
  EXPECT_GE(account->held, 500'000U);
  feed(large.substr(500'000) + text_event("y"));
  EXPECT_EQ(text.size(), 900'001U);
  EXPECT_GE(account->peak, 3 * 900'000U);
  EXPECT_LT(account->held, 4096U);
}

TEST_F(Charged, AnEventOfTinyValuesIsRefusedBeforeItsChunkIsMade) {
  const std::string flood =
      delta_event("", R"(,"logprobs":{"content":[)" + repeated("{}", 900'000) + "]}");
  EXPECT_THAT(error_of([&] { feed(flood); }).what(), HasSubstr("16 times event_bytes"));
  EXPECT_LE(account->peak, 20 * limits.event_bytes);
}

TEST_F(Charged, WhatIsKeptFromOneEventToTheNextStaysCharged) {
  const std::string large(100'000, 'x');
  feed(event(R"({"x":")" + large + R"(","choices":[{"delta":{"tool_calls":[{"id":")" + large +
             R"(","function":{"name":"f"}}]}}]})") +
       ": more\n");
  EXPECT_THAT(account->held, testing::AllOf(testing::Gt(200'000U), testing::Lt(210'000U)));
}

TEST_F(Charged, AnEventFullOfRealLogprobsIsNot) {
  const std::string token =
      R"({"token":" word","logprob":-0.1234567,"bytes":[32,119,111,114,100],"top_logprobs":[]})";
  feed(delta_event(R"("content":"a")",
                   R"(,"logprobs":{"content":[)" + repeated(token, 900'000) + "]}"));
  EXPECT_EQ(text, "a");
}

}  // namespace cochat::test::memory_tests
