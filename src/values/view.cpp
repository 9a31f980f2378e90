#include "values/view.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "base/text.hpp"
#include "values/roles.hpp"
#include "values/token_estimate.hpp"

namespace cochat::values {
namespace {

/// For what the user says in mid-task. A reminder in each round must not fill the context.
constexpr std::int64_t tokens_for_later_words = 2'000;

/// An answer that the provider paused goes on in the assistant's next message.
bool ends_task(std::span<const Message> chat, std::size_t place) {
  const Message& message = chat[place];
  if (message.role != Role::assistant || !message.tool_calls.empty() || message.is_partial) {
    return false;
  }
  const auto rest = chat.subspan(place + 1);
  const auto next = std::ranges::find_if(
      rest, [](const Message& each) { return !is_instruction(each) && !each.is_summary; });
  return next == rest.end() || next->role != Role::assistant;
}

Places range_of(std::size_t first, std::size_t end) {
  Places places(end - first);
  std::iota(places.begin(), places.end(), first);
  return places;
}

void join(Message& first, Message second) {
  if (first.parts.empty()) {
    first.content +=
        (first.content.empty() || second.content.empty() ? "" : "\n\n") + second.content;
  } else if (!second.content.empty()) {
    first.parts.push_back(ContentPart::text(std::move(second.content)));
  }
  std::ranges::move(second.parts, std::back_inserter(first.parts));
}

}  // namespace

std::size_t summary_place(std::span<const Message> chat) noexcept {
  for (std::size_t place = chat.size(); place-- > 0;) {
    if (chat[place].is_summary) return place;
  }
  return 0;
}

Places kept_of(std::span<const Message> chat, std::span<const std::size_t> dropped) {
  Places kept;
  Places task;
  for (const std::size_t place : dropped) {
    if (is_instruction(chat[place])) kept.push_back(place);
    if (chat[place].role == Role::user && !chat[place].is_summary) task.push_back(place);
    if (ends_task(chat, place)) task.clear();
  }
  if (!task.empty()) kept.push_back(task.front());
  std::int64_t tokens = 0;
  for (std::size_t i = task.size(); i-- > 1;) {
    tokens += estimate_tokens_of(chat[task[i]]);
    if (tokens > tokens_for_later_words && i + 1 < task.size()) break;
    kept.push_back(task[i]);
  }
  std::ranges::sort(kept);
  return kept;
}

Places view_places(std::span<const Message> chat, const Places* kept) {
  const std::size_t summary = summary_place(chat);
  std::size_t end = chat.size();
  while (end > summary && chat[end - 1].is_partial) --end;
  Places view = kept != nullptr ? *kept : kept_of(chat, range_of(0, summary));
  std::ranges::copy(range_of(summary, end), std::back_inserter(view));
  return view;
}

std::vector<std::size_t> cuts_in(std::span<const Message> chat, const Places& view) {
  std::vector<std::size_t> cuts;
  bool has_open_result = false;
  for (std::size_t i = view.size(); i-- > 0;) {
    if (chat[view[i]].is_summary) break;
    const Role& role = chat[view[i]].role;
    has_open_result = role == Role::tool || (has_open_result && role != Role::assistant);
    const bool goes_on = i > 0 && chat[view[i - 1]].role == Role::assistant;
    if (role == Role::assistant ? !goes_on : role == Role::user && !has_open_result) {
      cuts.push_back(i);
    }
  }
  std::ranges::reverse(cuts);
  return cuts;
}

std::string text_of_message(const Message& message) {
  std::string text = message.content;
  for (const ContentPart& part : message.parts) {
    if (part.kind() != ContentPart::Kind::text) continue;
    text.append(text.empty() ? "" : "\n").append(part.data());
  }
  return text;
}

std::string cut_text(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  const std::size_t head = character_start(text, bytes - bytes / 3);
  const std::size_t tail = character_start(text, text.size() - bytes / 3);
  return std::string(text.substr(0, head)) + "\n[" + std::to_string(tail - head) +
         " bytes were cut here, since the whole is too large for the context.]\n" +
         std::string(text.substr(tail));
}

Message sent_form(const Message& message) {
  if (!has_marks(message)) return message;
  if (message.sent_bytes && estimate_tokens_of(message) > tokens_in(*message.sent_bytes)) {
    Message cut(message.role, cut_text(text_of_message(message), *message.sent_bytes));
    if (std::ranges::count(message.parts, ContentPart::Kind::text, &ContentPart::kind) <
        std::ssize(message.parts)) {
      cut.content += "\n[Its images and files were cut, since they are too large for the context.]";
    }
    cut.tool_call_id = message.tool_call_id;
    cut.is_error = message.is_error;
    cut.tool_calls = message.tool_calls;
    return cut;
  }
  Message sent = message;
  sent.is_partial = sent.is_summary = false;
  sent.sent_bytes.reset();
  return sent;
}

std::vector<Message> sent_messages(std::span<const Message> chat, const Places& view) {
  const auto summary = std::ranges::find_if(view, [&](auto each) { return chat[each].is_summary; });
  std::vector<Message> sent;
  sent.reserve(view.size());
  for (const std::size_t place : view) {
    // Some chat templates refuse two messages of the user's in a row.
    const bool joins = summary != view.end() && place <= *summary + 1 && !sent.empty() &&
                       sent.back().role == Role::user && chat[place].role == Role::user;
    joins ? join(sent.back(), sent_form(chat[place])) : sent.push_back(sent_form(chat[place]));
  }
  return sent;
}

void reduce_to_view(ChatRequest& request) {
  if (std::ranges::none_of(request.messages, has_marks)) return;
  request.messages = sent_messages(request.messages, view_places(request.messages));
}

ChatRequest without_messages(ChatRequest& chat) {
  std::vector<Message> messages = std::exchange(chat.messages, {});
  const auto put_back = [&](ChatRequest* into) { into->messages.swap(messages); };
  const std::unique_ptr<ChatRequest, decltype(put_back)> lent(&chat, put_back);
  return chat;
}

}  // namespace cochat::values
