#pragma once

#include <algorithm>
#include <random>

#include "base/hash.hpp"
#include "require.hpp"
#include "support/decoding.hpp"
#include "support/variations.hpp"

namespace cochat::fuzz {

/// `body` with variations of one of its events after that event. Random changes to a stream seldom
/// leave several events almost alike, as the shortcut needs them.
inline std::string with_variations(std::string_view body) {
  std::minstd_rand random(static_cast<unsigned>(stable_hash(body)));
  constexpr std::string_view field = "data:";
  const std::size_t start = body.find(field, random() % (body.size() + 1));
  const std::size_t end = body.find("\n\n", start);
  if (end == std::string_view::npos) return "";
  const std::string_view data = body.substr(0, end).substr(start + field.size());
  return std::string(body).insert(end + 2, test::variations(data, 6, random));
}

/// Decodes `body` whole with no shortcut, and requires the same of the shortcut, fed in pieces. The
/// patterns in `delivery` stay for the next answer.
inline test::Decoded decode_both_ways(std::string_view body, test::Delivery delivery) {
  test::Delivery whole = delivery;
  whole.patterns = nullptr;
  delivery.piece_size = [size = 1 + body.size() % 97] { return size; };
  test::Decoded decoded = test::decode(body, whole);
  require(decoded == test::decode(body, delivery), "the shortcut and splits change nothing");
  return decoded;
}

}  // namespace cochat::fuzz
