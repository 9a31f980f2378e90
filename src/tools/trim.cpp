#include <algorithm>
#include <cochat/trim.hpp>
#include <cstddef>
#include <utility>
#include <vector>

#include "values/token_estimate.hpp"
#include "values/view.hpp"

namespace cochat {
namespace {

using values::Places;

/// What stays of `view` if it is cut at that index.
Places from_cut(const std::vector<Message>& messages, const Places& view, std::size_t cut) {
  const auto dropped = std::span(view).first(cut);
  Places kept = values::kept_of(messages, dropped);
  std::ranges::copy_if(dropped, std::back_inserter(kept),
                       [&](std::size_t place) { return messages[place].is_summary; });
  std::ranges::sort(kept);
  kept.insert(kept.end(), view.begin() + std::ssize(dropped), view.end());
  return kept;
}

/// The user's messages among `kept` that can go last of all: those before the latest, but for the
/// first of a task on which the model has worked.
Places last_to_go(const std::vector<Message>& messages, const Places& kept) {
  Places words;
  std::ranges::copy_if(kept, std::back_inserter(words), [&](std::size_t place) {
    return messages[place].role == Role::user && !messages[place].is_summary;
  });
  if (!words.empty()) words.pop_back();
  const auto is_work = [](const Message& each) {
    return each.role == Role::assistant || each.is_summary;
  };
  if (!words.empty() && std::ranges::any_of(std::span(messages).subspan(words.front()), is_work)) {
    words.erase(words.begin());
  }
  return words;
}

}  // namespace

bool trim_chat(ChatRequest& chat, std::int64_t tokens,
               const std::function<std::int64_t(const ChatRequest&)>& estimate_tokens) {
  ChatRequest trial = values::without_messages(chat);
  const auto fits = [&](const Places& places) {
    trial.messages = values::sent_messages(chat.messages, places);
    return (estimate_tokens ? estimate_tokens(trial) : values::estimate_tokens(trial)) <= tokens;
  };
  const Places view = values::view_places(chat.messages);
  if (fits(view)) return true;

  // A binary search, since a real tokeniser reads the whole chat for each estimate.
  const std::vector<std::size_t> cuts = values::cuts_in(chat.messages, view);
  const auto cut = std::ranges::partition_point(
      cuts, [&](std::size_t each) { return !fits(from_cut(chat.messages, view, each)); });
  bool is_within = cut != cuts.end();
  Places kept = cuts.empty() ? view : from_cut(chat.messages, view, is_within ? *cut : cuts.back());
  for (const std::size_t place : last_to_go(chat.messages, kept)) {
    if (is_within) break;
    std::erase(kept, place);
    is_within = fits(kept);
  }
  std::vector<Message> messages;
  messages.reserve(kept.size());
  for (const std::size_t place : kept) messages.push_back(std::move(chat.messages[place]));
  chat.messages = std::move(messages);
  return is_within;
}

}  // namespace cochat
