#include <gmock/gmock.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <cochat/json.hpp>
#include <random>

#include "base/json_arena.hpp"
#include "base/json_equality.hpp"
#include "base/json_parser.hpp"
#include "base/json_string.hpp"
#include "base/memory.hpp"

namespace cochat::test::json_values {

/// Each text has characters of every size, and all that need an escape.
std::string random_text(std::minstd_rand& dice, std::size_t most_pieces) {
  const std::vector<std::string_view> pieces{"a",  "bcd", "and so on, ", "\n",   "\"",
                                             "\\", "/",   "\x01",        "\x1F", "\x7F",
                                             "!#", "é",   "日本",        "🙂"};
  std::string text;
  for (std::size_t left = dice() % most_pieces; left > 0; --left)
    text += pieces[dice() % pieces.size()];
  return text;
}

/// With few `choices`, two of them are often equal.
json::value random_tree(std::minstd_rand& dice, int depth, std::size_t choices) {
  const std::size_t kind = dice() % (depth > 0 ? 4 : 2);
  if (kind == 0) return dice() % 2 == 0 ? json::value(dice() % choices) : json::value();
  if (kind == 1) return json::value(random_text(dice, choices));
  json::array items;
  json::object members;
  for (std::size_t left = dice() % 4; left > 0; --left) {
    items.push_back(random_tree(dice, depth - 1, choices));
    members[std::string(dice() % choices, 'k')] = items.back();
  }
  return kind == 2 ? json::value(items) : json::value(members);
}

TEST(JsonWriter, WritesWhatBoostDoes) {
  std::minstd_rand dice(1);
  for (int round = 0; round < 400; ++round) {
    const json::value tree = random_tree(dice, 4, round % 10 == 0 ? 3000 : 12);
    const std::string text = to_json(tree);
    ASSERT_EQ(text, json::serialize(tree)) << round;
    ASSERT_EQ(parse_leniently(text, 8).value, tree) << round;
  }
}

TEST(JsonString, TakesJustTheCharactersThatAreValid) {
  for (int bytes = 0x8000; bytes <= 0xFFFF; ++bytes) {
    const char third = bytes % 5 == 0 ? 'a' : '\xBF';
    const std::vector<char> text{static_cast<char>(bytes >> 8), static_cast<char>(bytes), third,
                                 'a'};
    if ((text[1] & 0x80) == 0 && !is_plain(text[1])) continue;
    const char* const end = text.data() + text.size();
    const std::string valid = valid_utf8({text.data(), end});
    std::array<char, 4 * unicode_escape_size> room{};
    char* out = room.data();
    ASSERT_EQ(escape_json(text.data(), end, end, out), end);
    ASSERT_EQ(std::string_view(room.data(), out), valid);
    out = room.data();
    ASSERT_EQ(unescape_json(text.data(), end, out) == end, std::ranges::equal(valid, text))
        << bytes;
  }
}

TEST(JsonString, ReadsAnEscapeOfFourHexDigitsInEitherCase) {
  EXPECT_EQ(unicode_escape("\\u09aF"), U'\u09AF');
  EXPECT_EQ(unicode_escape("\\uffFF!"), char32_t{0xFFFF});
  for (const char* text : {"\\u123", "\\U1234", "\\ug234", "\\u1 34", "\\u12:4", "\\u123\xC3"})
    EXPECT_EQ(unicode_escape(text), std::nullopt) << text;
}

TEST(JsonEquality, SaysWhatBoostsDoes) {
  std::minstd_rand dice(1);
  for (int round = 0; round < 5000; ++round) {
    const json::value a = random_tree(dice, 2, 2);
    const json::value b = random_tree(dice, 2, 2);
    ASSERT_EQ(are_equal(a, b), a == b) << to_json(a) << to_json(b);
    ASSERT_TRUE(are_equal(a, json::value(a)));
  }
  EXPECT_TRUE(are_equal(json::parse(R"([{"a":1,"b":{"c":2,"d":3}}])"),
                        json::parse(R"([{"b":{"d":3,"c":2},"a":1}])")));
  EXPECT_FALSE(are_equal(json::parse(R"({"a":1,"b":2})"), json::parse(R"({"b":1,"a":2})")));
}

struct CountingAccount final : MemoryAccount {
  void take(std::size_t bytes) override { used += bytes; }
  void give_back(std::size_t bytes) noexcept override { used -= bytes; }
  std::size_t used = 0;
};

TEST(JsonArena, HoldsTreesInAboutTheirWeightAndGivesAllBack) {
  std::minstd_rand dice(1);
  CountingAccount account;
  ChargedResource charged(account);
  for (int round = 0; round < 100; ++round) {
    const json::value tree = random_tree(dice, 6, 1 + round * 10);
    std::optional<JsonArena> arena(&charged);
    {
      const json::value held(tree, &*arena);
      const std::size_t size = arena->size();
      EXPECT_LE(size, account.used);
      EXPECT_LE(size, 2048 + weight_of(tree) * 3 / 2);
      arena->share();
      EXPECT_TRUE(are_equal(json::value(held), tree));
      EXPECT_TRUE(are_equal(held, tree));
      EXPECT_EQ(arena->size(), size);
    }
    arena.reset();
    ASSERT_EQ(account.used, 0U);
  }
}

}  // namespace cochat::test::json_values
