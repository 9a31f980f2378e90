#include <algorithm>
#include <map>

#include "base/hash.hpp"
#include "wire/request/passthrough.hpp"
#include "wire/request/settings.hpp"

namespace cochat::wire {
namespace {

/// An id for the call that is the `repeat`th to have `id`: a clean prefix and a hash.
std::string substitute_call_id(std::string_view id, std::size_t max_size, std::size_t repeat) {
  constexpr std::size_t room_for_hash = 21;
  id = id.empty() ? "call" : id;
  std::string prefix(id.begin(), std::ranges::find_if_not(id, is_name_letter));
  prefix.resize(std::min(prefix.size(), max_size - room_for_hash));
  return prefix + '_' + std::to_string(stable_hash(id, stable_hash(std::to_string(repeat) + ' ')));
}

/// The same for Mistral.
std::string nine_character_id(std::string_view id, std::size_t repeat) {
  constexpr std::string_view digits =
      "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  if (repeat == 0 && id.size() == 9 && std::ranges::all_of(id, is_letter_or_digit))
    return std::string(id);
  std::string made;
  for (std::uint64_t hash = ContentHash().add_text(id).add_number(repeat).value(); made.size() < 9;
       hash /= digits.size())
    made += digits[hash % digits.size()];
  return made;
}

bool has_form(std::string_view id, CallIdForm form) {
  return !id.empty() && id.size() <= form.max_size &&
         (!form.is_clean || std::ranges::all_of(id, is_name_letter));
}

bool have_form(std::span<const Message> messages, CallIdForm form) {
  std::vector<std::string_view> ids;
  for (const Message& message : messages) {
    if (message.role == Role::tool && !has_form(message.tool_call_id, form)) return false;
    for (const ToolCall& call : message.tool_calls) {
      if (!has_form(call.id, form)) return false;
      if (form.is_unique) ids.push_back(call.id);
    }
  }
  std::ranges::sort(ids);
  return std::ranges::adjacent_find(ids) == ids.end();
}

/// The calls that had one id.
struct IdUses {
  std::vector<std::string> sent;
  std::size_t message = 0;  ///< That of the last one.
  std::size_t answered = 0;
};

}  // namespace

void fit_call_ids(std::span<Message> messages, Api api, const RequestStyle& style,
                  CallIdForm form) {
  const CallIdDemand demand = style.changes.call_ids;
  const bool takes_any = form.max_size == std::string::npos && !form.is_clean;
  if (demand != CallIdDemand::nine_characters && (takes_any || have_form(messages, form))) return;
  std::map<std::string, IdUses> all;
  const detail::Source* as_it_came = nullptr;
  const auto fitted = [&](const std::string& id, std::size_t repeat) {
    if (demand == CallIdDemand::nine_characters) return nine_character_id(id, repeat);
    const bool is_taken = has_form(id, form) && (repeat == 0 || !form.is_unique);
    return is_taken || as_it_came != nullptr ? id : substitute_call_id(id, form.max_size, repeat);
  };
  for (std::size_t i = 0; i < messages.size(); ++i) {
    Message& message = messages[i];
    if (demand == CallIdDemand::unknown && message.source.get() != as_it_came) {
      as_it_came = unchanged_source(messages, i, api);
    }
    auto item = message.turn.items.begin();
    for (ToolCall& call : message.tool_calls) {
      IdUses& uses = all[call.id];
      // Calls of earlier turns that got no result never will.
      if (std::exchange(uses.message, i) != i) uses.answered = uses.sent.size();
      const std::string& id = uses.sent.emplace_back(fitted(call.id, uses.sent.size()));
      item =
          std::ranges::find(item, message.turn.items.end(), TurnItem::Kind::call, &TurnItem::kind);
      if (item != message.turn.items.end() && item->id == call.id) (item++)->id = id;
      call.id = id;
    }
    if (message.role != Role::tool) continue;
    IdUses& uses = all[message.tool_call_id];
    message.tool_call_id = uses.sent.empty()
                               ? fitted(message.tool_call_id, 0)
                               : uses.sent[std::min(uses.answered++, uses.sent.size() - 1)];
  }
}

}  // namespace cochat::wire
