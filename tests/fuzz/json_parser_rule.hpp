#pragma once

#include <algorithm>
#include <boost/json/parse.hpp>
#include <cmath>
#include <cochat/json.hpp>
#include <string_view>

#include "base/json_parser.hpp"
#include "base/text.hpp"

namespace cochat::fuzz {

/// Whether both are the same, in order too, but for how Boost rounds a number.
inline bool is_alike(const json::value& ours, const json::value& boosts) {
  if (ours.kind() != boosts.kind()) return ours.is_number() && ours == 0 && boosts == 0.0;
  if (ours.is_array()) return std::ranges::equal(ours.get_array(), boosts.get_array(), is_alike);
  if (ours.is_object()) {
    return std::ranges::equal(ours.get_object(), boosts.get_object(),
                              [](const auto& a, const auto& b) {
                                return a.key() == b.key() && is_alike(a.value(), b.value());
                              });
  }
  if (!ours.is_double()) return ours == boosts;
  const double size = std::abs(boosts.get_double());
  // Boost reads 0e999 as NaN.
  return std::isnan(size) || size < 1e-200 || size > 1e200 ||
         std::abs(ours.get_double() - boosts.get_double()) < size * 1e-12;
}

/// cochat's parser takes unrepaired just what Boost's takes, and what it repairs becomes valid.
/// This gives the rule that `text` breaks, if any.
inline std::string_view broken_json_rule(std::string_view text) {
  boost::system::error_code error;
  const json::value boosts = json::parse(text, error);
  ParsedJson ours = parse_leniently(text, json::parse_options().max_depth);
  JsonTree tree;
  const ParsedNode node = parse_leniently(text, json::parse_options().max_depth, tree);
  if (node.error != ours.error || node.was_repaired != ours.was_repaired ||
      (!node.error &&
       (node.value->copy() != ours.value || !is_copy(JsonTree().add(ours.value), ours.value))))
    return "a tree has what a value has";
  if (error == json::error::exponent_overflow) return "";
  if (!error != (!ours.error && !ours.was_repaired)) return "both take the same texts";
  if (!error) return is_alike(ours.value, boosts) ? "" : "both give the same value";
  replace_surrogates(ours.value);
  return parse_leniently(to_json(ours.value), text.size()).value == ours.value
             ? ""
             : "a repaired value can be written";
}

}  // namespace cochat::fuzz
