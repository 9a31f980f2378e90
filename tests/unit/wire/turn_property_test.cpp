// What holds for any turn in Responses and Messages.

#include "random_turn.hpp"

namespace cochat::test::turn_property {

class AnyTurn : public testing::TestWithParam<std::string> {};

TEST_P(AnyTurn, IsTheSameStreamedAndWholeAndGoesBackAsItCame) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    const RandomTurn turn(GetParam(), seed);
    SCOPED_TRACE(turn.stream);
    const Decoded streamed = decode(turn.stream, in_dialect(GetParam()));
    ASSERT_EQ(streamed.message, "");
    ASSERT_EQ(streamed.answer(), decode(turn.whole, in_dialect(GetParam())).answer());
    const Message saved = message_from_json(parse_json(to_json(streamed.answer().to_message())));
    ChatRequest request({saved});
    if (GetParam() == "messages") request.messages.push_back(Message::user("Or it is a prefill."));
    ASSERT_EQ(sent_in(GetParam(), request)
                  .at_pointer(GetParam() == "messages" ? "/messages/0/content" : "/input"),
              turn.items);
  }
}

TEST_P(AnyTurn, GivesTheSameChunksHoweverItsBytesAreSplit) {
  for (unsigned seed = 0; seed < 50; ++seed) {
    const RandomTurn turn(GetParam(), seed);
    RandomValues random(seed);
    Delivery pieces = in_dialect(GetParam());
    pieces.piece_size = [&] { return 1 + random.below(1 + seed * 3); };
    for (const std::string& body : {turn.stream, turn.whole}) {
      ASSERT_EQ(decode(body, pieces), decode(body, in_dialect(GetParam()))) << body;
    }
  }
}

TEST_P(AnyTurn, CutAnywhereGivesAPrefixAndAnErrorUnlessThatIsComplete) {
  for (unsigned seed = 0; seed < 1; ++seed) {
    const RandomTurn turn(GetParam(), seed);
    for (const std::string_view body : {turn.stream, turn.whole}) {
      const std::vector<ChatChunk> all = decode(body, in_dialect(GetParam())).chunks;
      for (std::size_t size = 0; size < body.size(); ++size) {
        const Decoded cut = decode(body.substr(0, size), in_dialect(GetParam()));
        ASSERT_LE(cut.chunks.size(), all.size());
        ASSERT_TRUE(std::equal(cut.chunks.begin(), cut.chunks.end(), all.begin()))
            << body.substr(0, size);
        ASSERT_EQ(cut.error.has_value(), cut.chunks.size() < all.size()) << body.substr(0, size);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Dialects, AnyTurn, testing::Values("responses", "messages"));

}  // namespace cochat::test::turn_property
