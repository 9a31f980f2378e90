#include "base/json_parser.hpp"

#include <gmock/gmock.h>

#include <bit>
#include <boost/json/parse.hpp>
#include <cmath>
#include <cochat/json.hpp>
#include <random>

#include "base/json_access.hpp"
#include "base/text.hpp"
#include "fuzz/json_parser_rule.hpp"

namespace cochat::test::json_parsing {

using json::error;

ParsedJson parsed(std::string_view text) { return parse_leniently(text, 8); }

TEST(JsonParser, NamesTheMistake) {
  const std::vector<std::pair<std::string_view, error>> cases{
      {"", error::incomplete},
      {" \n", error::incomplete},
      {"{} x", error::extra_data},
      {"01", error::extra_data},
      {"[01]", error::syntax},
      {"[1,]", error::syntax},
      {"[1.]", error::syntax},
      {"[1e+]", error::syntax},
      {"[+1]", error::syntax},
      {"[-NaN]", error::syntax},
      {"[1.Infinity]", error::syntax},
      {"[nul]", error::syntax},
      {R"({"a" 1})", error::syntax},
      {R"({"a":1,})", error::syntax},
      {"{a:1}", error::syntax},
      {"\"a\nb\"", error::syntax},
      {R"("\x")", error::syntax},
      {R"("\u12g4")", error::expected_hex_digit},
      {R"("\u+123")", error::expected_hex_digit},
      {"[[[[[[[[[]]]]]]]]]", error::too_deep}};
  for (const auto& [text, wanted] : cases) EXPECT_EQ(parsed(text).error, wanted) << text;
  EXPECT_FALSE(parsed("[[[[[[[[]]]]]]]]").error);
}

TEST(JsonParser, EveryStartOfAValueIsIncomplete) {
  const std::string_view text =
      R"({ "a\u00e9" : [true, false, null, -12.5e-3, NaN, -Infinity], "é🙂": "\ud83d\ude42\n" })";
  ASSERT_FALSE(parsed(text).error);
  for (std::size_t size = 0; size < text.size(); ++size) {
    const std::vector<char> exact(text.begin(), text.begin() + size);  // So that ASan sees its end.
    EXPECT_EQ(parsed({exact.data(), size}).error, error::incomplete) << text.substr(0, size);
  }
}

TEST(JsonParser, NumbersKeepTheirKindAndValue) {
  EXPECT_EQ(parsed("-9223372036854775808").value.as_int64(), INT64_MIN);
  EXPECT_EQ(parsed("9223372036854775807").value.as_int64(), INT64_MAX);
  EXPECT_EQ(parsed("18446744073709551615").value.as_uint64(), UINT64_MAX);
  EXPECT_EQ(parsed("18446744073709551616").value.as_double(), 0x1p64);
  EXPECT_EQ(parsed("-9223372036854775809").value.as_double(), -0x1p63);
  EXPECT_EQ(parsed("1E2").value.as_double(), 100);
  EXPECT_EQ(parsed("-1e999").value.as_double(), -INFINITY);
  EXPECT_EQ(parsed("1e-999").value.as_double(), 0);
  EXPECT_EQ(parsed("0e999").value.as_double(), 0);
  const std::string zeros(400, '0');
  EXPECT_EQ(parsed("0." + zeros + "1e+999").value.as_double(), INFINITY);
  EXPECT_EQ(parsed("0." + zeros + "1e5").value.as_double(), 0);
  EXPECT_EQ(parsed("1" + zeros + "e-5").value.as_double(), INFINITY);
  EXPECT_EQ(parsed("1e-9" + zeros).value.as_double(), 0);
}

TEST(JsonParser, EveryDoubleComesBackExactly) {
  std::mt19937_64 dice(1);
  for (int i = 0; i < 5000; ++i) {
    const auto number = std::bit_cast<double>(dice());
    if (std::isnan(number)) continue;
    ASSERT_EQ(parsed(to_json(json::value(number))).value.as_double(), number);
  }
}

TEST(JsonParser, RepairsWhatServersSend) {
  const std::string bad(replacement_character);
  ParsedJson result = parsed("{\"\\ud83dk\xFF\": [\"a\xE6\x97 \\ude42\\ud83d\", NaN, Infinity]}");
  EXPECT_TRUE(result.was_repaired);
  const json::array& items = result.value.at(bad + 'k' + bad).as_array();
  EXPECT_EQ(items, (json::array{"a" + bad + " \xED\xB9\x82\xED\xA0\xBD", nullptr, INFINITY}));
  replace_surrogates(result.value);
  EXPECT_EQ(std::string_view(items[0].as_string()), "a" + bad + ' ' + bad + bad);
}

TEST(JsonParser, ALongStringReadsAlikeWhereverItsEscapesFall) {
  for (const std::string_view odd :
       {"\\ud83d\\ude42", "🙂", "\\n", "\\u00e9", "\\ud83d", "\xF0\x9F"}) {
    const json::string alone = parsed('"' + std::string(odd) + '"').value.as_string();
    for (std::size_t size = 4080; size < 4100; ++size) {
      const std::string run(size, 'a');
      const std::string text =
          std::string("\"").append(run).append(odd).append(run).append(odd) + '"';
      ASSERT_EQ(fuzz::broken_json_rule(text), "");
      ASSERT_EQ(std::string_view(parsed(text).value.as_string()),
                std::string(run).append(alone).append(run).append(alone));
    }
  }
}

TEST(JsonTree, HoldsMoreThanItsFirstMemoryAndItsSource) {
  std::string text = "[";
  for (int i = 0; i < 3000; ++i) text += R"({"k\n":")" + std::string(i % 40, '\xFF') + "\"},";
  EXPECT_EQ(fuzz::broken_json_rule(text + "0]"), "");
}

TEST(JsonTree, TheLastMemberOfANameCountsAndANullOneIsAbsent) {
  JsonTree tree;
  const JsonNode& object =
      *parse_leniently(R"({"a":1,"b":1,"c":null,"":4,"a":2,"b":null,"\u0064":[3]})", 8, tree).value;
  EXPECT_EQ(integer_of(member(object, "a")), 2);
  EXPECT_EQ(integer_of(member(object, "")), 4);
  for (const char* name : {"b", "c", "e"}) EXPECT_EQ(member(object, name), nullptr) << name;
  EXPECT_NE(object.find("c"), nullptr);
  EXPECT_EQ(member(member(object, "d"), ""), nullptr);
  EXPECT_EQ(other_members(object, {""}), (json::object{{"a", 2}, {"d", json::array{3}}}));
}

TEST(IsSameName, SeesADifferenceInAnyByte) {
  for (std::size_t size = 0; size < 30; ++size) {
    const std::string name(size, 'a');
    EXPECT_TRUE(is_same_name(name, std::string(name)));
    EXPECT_FALSE(is_same_name(name, name + 'a'));
    for (std::size_t at = 0; at < size; ++at)
      EXPECT_FALSE(is_same_name(name, std::string(name).replace(at, 1, "b"))) << size << ' ' << at;
  }
}

TEST(JsonParser, AgreesWithBoostOnDamagedText) {
  const std::string whole =
      R"({"a": [1, -20, 0.5, 1e3, true, false, null, {}, []], "b\té": {"c": "x\"\\\/\u20ac\ud83d\ude42 日本",)"
      R"( "d": 12345678901234567890, "c": "again"}})";
  const std::string_view bytes = "{}[]\",:\\ue0-.+ \n\x01\x7F\x80\xC3\xED\xA0tfnNI";
  std::mt19937 dice(1);
  for (int i = 0; i < 20000; ++i) {
    std::string text = whole;
    for (int edits = i % 4; edits > 0; --edits)
      text.replace(dice() % text.size(), dice() % 3, dice() % 2, bytes[dice() % bytes.size()]);
    ASSERT_EQ(fuzz::broken_json_rule(text), "") << text;
  }
}

}  // namespace cochat::test::json_parsing
