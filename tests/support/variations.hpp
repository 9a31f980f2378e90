#pragma once

#include <boost/json/parse.hpp>
#include <random>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "wire/shortcut/scalar.hpp"

namespace cochat::test {

/// Spellings for a scalar of this type: first usual ones, then those that mean something to a
/// decoder, and last some that are not valid.
inline std::span<const std::string_view> spellings_of(wire::Scalar::Type type) {
  static constexpr std::string_view strings[]{
      "a",
      " the",
      "é😀",
      R"(\n\"\\\/)",
      R"(\u00e9\ud83d\ude00)",
      "longer than any text that a chunk holds without memory of its own",
      "",
      "{",
      "}",
      "{}",
      " ",
      "stop",
      "length",
      "error",
      "tool_calls",
      "function",
      "text",
      "thinking",
      "ping",
      "model_context_window_exceeded",
      "assistant",
      R"(\u0000)",
      "\x7F",
      R"(\ud83d)",
      R"(\ude00)",
      "\xC3",
      "\xED\xA0\x80",
      "\t",
      R"(\x)",
      R"(\u12)",
      R"(\u+123)",
      "\\",
      "\"",
      R"(","refusal":"r)"};
  static constexpr std::string_view numbers[]{"0",
                                              "1",
                                              "2",
                                              "3",
                                              "17",
                                              "1756315657",
                                              "-0.25",
                                              "0.5",
                                              "1.0",
                                              "-1",
                                              "-0",
                                              "1e3",
                                              "1E-7",
                                              "1e999",
                                              "500",
                                              "0.12345678901234567",
                                              "121.12892154883515",
                                              "99999999999901",
                                              "281474976710657",
                                              "18446744073709551615",
                                              "null",
                                              "01",
                                              "1.",
                                              "-",
                                              "1e",
                                              "NaN",
                                              ""};
  static constexpr std::string_view lists[]{"1",  "32,116",   "1, 2, 3", "240,159", "0",
                                            "7",  "256,1000", "",        "-1",      "1.5",
                                            "1,", " 1",       "null"};
  static constexpr std::string_view spaces[]{"",          " ",  "  ", "   ", "     ",
                                             "         ", "\t", ",",  "}"};
  using Type = wire::Scalar::Type;
  if (type == Type::string) return strings;
  if (type == Type::counts) return lists;
  return type == Type::space ? std::span<const std::string_view>(spaces) : numbers;
}

/// `count` events like the JSON object `data`, in which the same few scalars vary, as the shortcut
/// needs it to learn. `before` comes before each.
inline std::string variations(std::string_view data, int count, std::minstd_rand& random,
                              std::string_view before = "") {
  boost::system::error_code error;
  if (!boost::json::parse(data, error).is_object()) return "";
  std::vector<wire::Scalar> scalars = wire::find_scalars(data);
  const std::size_t rarity = 1 + random() % scalars.size();
  std::erase_if(scalars, [&](const wire::Scalar&) { return random() % rarity > 0; });
  constexpr std::size_t usual = 6;
  std::string body;
  for (int i = 0; i < count; ++i) {
    std::string event(data);
    for (auto scalar = scalars.rbegin(); scalar != scalars.rend(); ++scalar) {
      const auto spellings = spellings_of(scalar->type);
      const bool is_odd = random() % (3 * scalars.size()) == 0;
      if (!is_odd && random() % 3 == 0) continue;
      event.replace(scalar->begin, scalar->end - scalar->begin,
                    spellings[random() % (is_odd ? spellings.size() : usual)]);
    }
    body.append(before).append("data: ").append(event).append("\n\n");
  }
  return body;
}

}  // namespace cochat::test
