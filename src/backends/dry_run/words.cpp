#include "backends/dry_run/words.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>
#include <string>

#include "base/hash.hpp"
#include "base/text.hpp"

namespace cochat::dry_run {
namespace {

std::set<std::string_view> distinct_words(std::string_view text) {
  const auto is_in_word = [](char c) { return is_letter_or_digit(c) || (c & 0x80) != 0; };
  std::set<std::string_view> words;
  while (!text.empty()) {
    const std::size_t size = std::ranges::find_if_not(text, is_in_word) - text.begin();
    if (size > 0) words.insert(text.substr(0, size));
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  if (words.empty()) words.emplace();
  return words;
}

}  // namespace

std::int64_t count_tokens(std::string_view text) {
  std::int64_t tokens = 0;
  for (; !text.empty(); ++tokens) take_token(text);
  return tokens;
}

std::int64_t prompt_tokens(const ChatRequest& request) {
  std::int64_t tokens = 0;
  for (const Message& message : request.messages) {
    tokens += count_tokens(message.content);
    for (const ContentPart& part : message.parts) tokens += count_tokens(part.data());
    for (const ToolCall& call : message.tool_calls) tokens += count_tokens(call.arguments);
  }
  return tokens;
}

Logprobs certainty_of(const std::string& token) {
  Logprobs logprobs;
  logprobs.content.emplace_back(token, 0.0).bytes.assign(token.begin(), token.end());
  return logprobs;
}

PhraseOffsets find_phrases(std::string_view text, std::vector<std::string_view> phrases,
                           Match match) {
  constexpr std::size_t max_size = 256;
  const auto is_edge = [&](std::size_t at) {
    return match == Match::anywhere || at >= text.size() ||
           !(is_letter_or_digit(text[at]) || text[at] == '_');
  };
  std::ranges::sort(phrases);
  PhraseOffsets offsets;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!is_edge(at - 1)) continue;
    // A phrase that starts `ahead` also starts the last phrase that does not sort after `ahead`.
    for (std::string_view ahead = text.substr(at, max_size); !ahead.empty();) {
      const auto after = std::upper_bound(phrases.begin(), phrases.end(), ahead);
      if (after == phrases.begin() || after[-1].empty()) break;
      const std::string_view phrase = after[-1];
      const std::size_t same = std::ranges::mismatch(ahead, phrase).in1 - ahead.begin();
      if (same == phrase.size() && is_edge(at + same)) offsets.try_emplace(phrase, at);
      ahead = ahead.substr(0, std::min(same, phrase.size() - 1));
    }
  }
  return offsets;
}

// Each word has a random direction, and those of different words are nearly at right angles.
std::vector<float> vector_of(std::string_view text, std::size_t dimensions) {
  const std::string lower = lower_case(text);
  std::vector<double> sum(dimensions);
  for (const std::string_view word : distinct_words(lower)) {
    std::mt19937_64 random(stable_hash(word));  // Unlike a distribution, the same everywhere.
    for (double& number : sum) number += static_cast<double>(random() >> 11) * 0x1p-52 - 1;
  }
  const double length = std::sqrt(std::inner_product(sum.begin(), sum.end(), sum.begin(), 0.0));
  std::vector<float> vector(dimensions);
  std::ranges::transform(sum, vector.begin(),
                         [length](double number) { return static_cast<float>(number / length); });
  return vector;
}

}  // namespace cochat::dry_run
