#pragma once

#include <cochat/request.hpp>
#include <cstddef>
#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "platform/random.hpp"

namespace cochat::profiling {

/// Gives the requests in turn and over again. One source serves a warm-up and every step of a
/// sweep, so that none of them begins with prompts that the server has just seen.
class RequestSource {
 public:
  /// If `prompt_tokens` is not 0, a made-up prompt replaces each request's messages.
  RequestSource(std::vector<ChatRequest> requests, std::size_t prompt_tokens)
      : requests_(std::move(requests)), prompt_tokens_(prompt_tokens) {
    random_.seed(platform::random_bits());
    serial_ = random_();
  }

  const std::vector<ChatRequest>& all() const { return requests_; }
  /// `all()` must not be empty.
  ChatRequest next() {
    ChatRequest request = requests_[given_++ % requests_.size()];
    if (prompt_tokens_ > 0) request.messages = {Message::user(made_up_prompt())};
    return request;
  }
  /// Whether a prompt has been given twice.
  bool has_repeated() const { return prompt_tokens_ == 0 && given_ > requests_.size(); }

 private:
  /// Each is one token to the usual tokenizers.
  static constexpr auto filler_words = std::to_array<std::string_view>(
      {"air", "and", "art", "bed", "big", "box", "boy", "but", "can", "car", "cut", "day", "dog",
       "end", "eye", "far", "few", "for", "get", "hot", "ice", "job", "key", "law", "let", "low",
       "man", "map", "may", "new", "not", "now", "oil", "old", "one", "out", "own", "pay", "put",
       "red", "run", "say", "sea", "see", "set", "six", "sky", "son", "sun", "ten", "the", "top",
       "try", "two", "use", "was", "way", "who", "why", "win", "yes", "yet", "you", "all"});

  std::string made_up_prompt() {
    // The first word spells a number that counts up from a random start, lowest digit first.
    std::string prompt;
    for (std::uint64_t rest = serial_++; prompt.size() < 9; rest /= 26) {
      prompt += static_cast<char>('a' + rest % 26);
    }
    for (std::size_t words = 1; words < prompt_tokens_; ++words) {
      prompt.append(1, ' ').append(filler_words[random_() % filler_words.size()]);
    }
    return prompt;
  }

  std::vector<ChatRequest> requests_;
  std::size_t prompt_tokens_;
  std::size_t given_ = 0;
  std::mt19937_64 random_;
  std::uint64_t serial_ = 0;
};

}  // namespace cochat::profiling
