#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cochat/trim.hpp>
#include <random>
#include <set>
#include <string>

#include "values/token_estimate.hpp"

namespace cochat::test::trim_test {

/// A message for each letter: system, user, answer, a call of the tool, and its result. Each is
/// named by its letter and its place.
ChatRequest chat_of(std::string_view letters) {
  ChatRequest chat;
  std::size_t caller = 0;
  for (const char letter : letters) {
    const std::string name = letter + std::to_string(chat.messages.size());
    if (letter == 'c') caller = chat.messages.size();
    Message message = letter == 's' ? Message::system("text") : Message::assistant("text");
    if (letter == 'u') message = Message::user("text");
    if (letter == 'r') {
      message = Message::tool(name, "text");
      chat.messages[caller].tool_calls.emplace_back(name, "tool", "");
    }
    chat.messages.emplace_back(message).name = name;
  }
  return chat;
}

std::string names_in(const ChatRequest& chat) {
  std::string names;
  for (const Message& message : chat.messages) names += message.name;
  return names;
}

TEST(Trim, GoesByTheEstimateOfCountTokens) {
  ChatRequest chat = chat_of("ucra");
  for (Message& message : chat.messages) message.reasoning.assign(30, 'x');
  chat.tools.emplace_back().description.assign(300, 'x');
  chat.max_tokens = 7;
  // Four messages, their texts, names, reasoning and one call, the tool, and the limit.
  constexpr int tokens = 4 * 4 + (16 + 8 + 120 + 8 + 1) / 3 + 100 + 7;
  EXPECT_EQ(values::estimate_tokens(chat), tokens);
  EXPECT_TRUE(trim_chat(chat, tokens));
  EXPECT_EQ(names_in(chat), "u0c1r2a3");
  EXPECT_TRUE(trim_chat(chat, tokens - 1));
  EXPECT_EQ(names_in(chat), "u0a3");
}

TEST(Trim, DropsOldTurnsAndThenOldRounds) {
  const auto trimmed = [](std::int64_t tokens, std::optional<int> limit = std::nullopt) {
    ChatRequest chat = chat_of("suasuucrrcr");
    chat.max_tokens = limit;
    const auto one_each = [](const ChatRequest& request) {
      return std::ssize(request.messages) + values::token_limit_of(request);
    };
    const bool fits = trim_chat(chat, tokens, one_each);
    return names_in(chat) + (fits ? "" : " is too long");
  };
  EXPECT_EQ(trimmed(11), "s0u1a2s3u4u5c6r7r8c9r10");
  EXPECT_EQ(trimmed(10), "s0s3u4u5c6r7r8c9r10");
  EXPECT_EQ(trimmed(8), "s0s3u4u5c9r10");
  EXPECT_EQ(trimmed(106, 100), "s0s3u4u5c9r10");
  EXPECT_EQ(trimmed(4), "s0s3u4u5c9r10 is too long");
  ChatRequest empty;
  EXPECT_FALSE(trim_chat(empty, -1));
}

std::string trimmed_to(std::int64_t count, ChatRequest chat) {
  const bool fits =
      trim_chat(chat, count, [](const ChatRequest& sent) { return std::ssize(sent.messages); });
  return names_in(chat) + (fits ? "" : " is too long");
}

TEST(Trim, KeepsTheTaskOfTheRoundsThatStay) {
  EXPECT_EQ(trimmed_to(4, chat_of("ucrcrcru")), "u0c5r6u7");
  EXPECT_EQ(trimmed_to(5, chat_of("ucrcrcrau")), "u0c5r6a7u8");
  EXPECT_EQ(trimmed_to(5, chat_of("ucrucrucr")), "u0u3u6c7r8");
  EXPECT_EQ(trimmed_to(4, chat_of("ucrucrucr")), "u0u6c7r8");
  EXPECT_EQ(trimmed_to(1, chat_of("ucrau")), "u4");
  EXPECT_EQ(trimmed_to(2, chat_of("uuuu")), "u2u3");
}

TEST(Trim, MeasuresTheViewAndKeepsItsSummary) {
  ChatRequest chat = chat_of("sucrucrcr");
  chat.messages[4].is_summary = true;
  EXPECT_EQ(trimmed_to(6, chat), names_in(chat));
  EXPECT_EQ(trimmed_to(4, chat), "s0u1u4c7r8");
}

void expect_sendable(const ChatRequest& whole, const ChatRequest& kept) {
  std::set<std::string> calls;
  std::set<std::string> results;
  auto next = kept.messages.begin();
  for (const Message& message : whole.messages) {
    if (next == kept.messages.end() || *next != message) {
      EXPECT_NE(message.role, Role::system);
      continue;
    }
    ++next;
    for (const ToolCall& call : message.tool_calls) calls.insert(call.id);
    if (message.role == Role::tool) results.insert(message.tool_call_id);
  }
  EXPECT_EQ(next, kept.messages.end());
  EXPECT_EQ(calls, results);
}

TEST(Trim, KeepsAnyChatSendableAndDropsNoMoreThanItMust) {
  std::mt19937 random(16);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const std::vector<std::string> pieces{"s", "u", "u", "a", "cr", "crr", "csr", "crur"};
  for (int trial = 0; trial < 60 && !HasFailure(); ++trial) {
    std::string letters = "u";
    while (random() % 10 != 0) letters += pieces[random() % pieces.size()];
    SCOPED_TRACE(letters);
    ChatRequest whole = chat_of(letters);
    for (Message& message : whole.messages) message.content.resize(random() % 12, 'x');
    ChatRequest before = whole;
    for (std::int64_t tokens = values::estimate_tokens(whole); tokens >= 0; --tokens) {
      ChatRequest kept = whole;
      const bool fits = trim_chat(kept, tokens);
      EXPECT_EQ(fits, values::estimate_tokens(kept) <= tokens);
      EXPECT_TRUE(kept == before || values::estimate_tokens(before) > tokens);
      EXPECT_THAT(kept.messages, testing::Contains(whole.messages[letters.rfind('u')]));
      EXPECT_EQ(names_in(kept)[names_in(kept).find_first_of("uacr")], 'u');
      expect_sendable(whole, kept);
      before = kept;
    }
  }
}

}  // namespace cochat::test::trim_test
