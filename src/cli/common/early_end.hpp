#pragma once

#include <algorithm>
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

/// Whether `answer` has a picture or sound, which its text does not show.
inline bool has_media(const ChatCompletion& answer) {
  return std::ranges::any_of(answer.choices, [](const Choice& choice) {
    return std::ranges::count(choice.message.turn.items, TurnItem::Kind::media, &TurnItem::kind) >
           0;
  });
}

}  // namespace cochat::cli
