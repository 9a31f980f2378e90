#pragma once

#include <cochat/chunk.hpp>
#include <cochat/request.hpp>
#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

namespace cochat::dry_run {

inline constexpr std::string_view spaces = " \t\r\n";

/// Removes the first token from `text`, and returns it: a word with the space before it.
inline std::string_view take_token(std::string_view& text) {
  const std::string_view token =
      text.substr(0, text.find_first_of(spaces, text.find_first_not_of(spaces)));
  text.remove_prefix(token.size());
  return token;
}

std::int64_t count_tokens(std::string_view text);
std::int64_t prompt_tokens(const ChatRequest& request);

/// The log probabilities of a token that had no alternative.
Logprobs certainty_of(const std::string& token);

/// Where each of some phrases first stands in a text.
using PhraseOffsets = std::map<std::string_view, std::size_t>;
enum class Match { anywhere, whole_words };

/// Finds all `phrases` in one pass over `text`. Empty ones, and those of over 256 bytes, are not
/// looked for.
PhraseOffsets find_phrases(std::string_view text, std::vector<std::string_view> phrases,
                           Match match);

/// A vector of length 1 that depends only on the words of `text`, in any order and ASCII case. The
/// more words two texts share, the closer their vectors are.
std::vector<float> vector_of(std::string_view text, std::size_t dimensions);

}  // namespace cochat::dry_run
