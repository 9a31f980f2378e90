#include "wire/request/message_forms.hpp"

#include <algorithm>
#include <map>

#include "base/json_access.hpp"
#include "values/roles.hpp"
#include "wire/turn/turn.hpp"

namespace cochat::wire {
namespace {

void append_said(Message& first, Message&& later) {
  if (first.parts.empty() && later.parts.empty())
    return add_paragraph(first.content, later.content);
  if (!later.content.empty()) first.parts.push_back(ContentPart::text(std::move(later.content)));
  std::ranges::move(later.parts, std::back_inserter(first.parts));
}

}  // namespace

void move_results_to_calls(std::vector<Message>& messages) {
  struct Call {
    std::size_t asker;
    bool is_alone;  // Or its message has another of the same id, whose result is its own.
    Message* result = nullptr;
  };
  // Where each message belongs, and where it is. Most results are of the message before them.
  std::vector<std::pair<std::size_t, std::size_t>> places;
  std::map<std::string_view, Call> calls;
  for (std::size_t index = 0; index < messages.size(); ++index) {
    Message& message = messages[index];
    for (const ToolCall& call : message.tool_calls) {
      const auto known = calls.find(call.id);
      calls[call.id] = {index, known == calls.end() || known->second.asker != index};
    }
    const auto found = message.role == Role::tool ? calls.find(message.tool_call_id) : calls.end();
    if (found == calls.end()) {
      places.emplace_back(index, index);
    } else if (Call& call = found->second; call.is_alone && call.result != nullptr) {
      append_said(*call.result, std::move(message));
    } else {
      call.result = &message;
      places.emplace_back(call.asker, index);
    }
  }
  if (places.size() == messages.size() && std::ranges::is_sorted(places)) return;
  std::ranges::sort(places);
  std::vector<Message> before = std::exchange(messages, {});
  for (const auto& [place, index] : places) messages.push_back(std::move(before[index]));
}

void keep_one_system_message(std::vector<Message>& messages) {
  const auto rest = std::ranges::find_if_not(messages, values::is_instruction);
  for (Message& message : std::span(rest, messages.end())) {
    if (values::is_instruction(message)) message.role = Role::user;
  }
  if (rest == messages.begin()) return;
  messages.front().role = Role::system;
  for (Message& message : std::span(messages.begin() + 1, rest))
    append_said(messages.front(), std::move(message));
  messages.erase(messages.begin() + 1, rest);
}

Treatment take_configuration(const json::value& item, Translation& translation) {
  translation.look_up(other_members(item.get_object(), {"type", "id", "status", "reasoning"}),
                      "configuration_update");
  translation.change_effort(text_of(member(member(&item, "reasoning"), "effort")));
  return Treatment::translated;
}

Treatment take_output_config(const json::value& config, Translation& translation) {
  if (!config.is_object()) return Treatment::refuse;
  translation.look_up(other_members(config.get_object(), {"effort"}), "output_config");
  // In Messages, an effort does not turn thinking on.
  if (translation.request().reasoning_effort != "none")
    translation.change_effort(text_of(member(&config, "effort")));
  // A user's message that has nothing else goes, as such a system message does.
  if (Message& message = translation.message(); message.content.empty() && message.parts.empty())
    message.role = Role::system;
  return Treatment::translated;
}

/// A reminder that the model sees only until the user's next message.
Treatment take_clear_at(const json::value& time, Translation& translation) {
  if (time != "next_user_message")
    return time == "never" ? Treatment::translated : Treatment::refuse;
  if (translation.has_later_input()) {
    translation.message().content.clear();
    translation.message().parts.clear();
  }
  return Treatment::translated;
}

/// What one of Codex's agents tells another. Codex takes a model's words for encrypted, which only
/// OpenAI's are: as Fernet tokens, which all start alike.
Treatment take_agent_message(const json::value& item, Translation& translation) {
  std::string text;
  for (const json::value& part : items_of(member(&item, "content"))) {
    const std::string_view words = text_of(member(&part, "encrypted_content"));
    if (words.starts_with("gAAAA")) return Treatment::refuse;
    text.append(text_of(member(&part, "text"))).append(words);
  }
  if (!text.empty()) translation.add_result(Message::user(std::move(text)));
  return Treatment::translated;
}

}  // namespace cochat::wire
