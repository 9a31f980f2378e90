#pragma once

#include <cochat/completion.hpp>
#include <set>
#include <string>

namespace cochat::cli {

/// Why choices of `answer` ended early, each in words that can follow "was".
inline std::set<std::string> causes_of_early_end(const ChatCompletion& answer) {
  std::set<std::string> causes;
  for (const Choice& choice : answer.choices) {
    const FinishReason& reason = choice.finish_reason;
    if (reason == FinishReason::length) {
      causes.emplace("cut off by the token limit");
    } else if (reason == FinishReason::content_filter) {
      causes.emplace("ended by a content filter");
    } else if (ended_early(reason)) {
      causes.insert("left unfinished (" + std::string(reason.name()) + ')');
    }
  }
  return causes;
}

}  // namespace cochat::cli
