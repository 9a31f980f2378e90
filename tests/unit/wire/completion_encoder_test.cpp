#include <gtest/gtest.h>

#include "server/dialects/chat/served.hpp"

namespace cochat::test::completion_encoding {

TEST(CompletionEncoder, CountsAnAnswerAsItsBodyWillHaveIt) {
  const auto encoder = wire::chat::make_completion_encoder({});
  std::string body;
  ChatChunk chunk(std::string(10'000, '\1'));
  encoder->add(chunk, body);
  const std::size_t held = encoder->held_bytes();
  encoder->finish(std::nullopt, body);
  EXPECT_GE(held + 1000, body.size());
}

}  // namespace cochat::test::completion_encoding
