#include "wire/chat/surrogate_joiner.hpp"

#include <span>
#include <string>

#include "base/json_access.hpp"
#include "base/text.hpp"
#include "wire/chat/members.hpp"

namespace cochat::wire::chat {
namespace {

json::value* edit_member(json::value* value, std::string_view name) {
  return value != nullptr && value->is_object() ? value->get_object().if_contains(name) : nullptr;
}

std::span<json::value> edit_items(json::value* value) {
  if (value == nullptr || !value->is_array()) return {};
  return {value->get_array().data(), value->get_array().size()};
}

}  // namespace

void SurrogateJoiner::join(json::value& event, bool is_single_choice) {
  std::int64_t position = 0;
  for (json::value& choice : edit_items(edit_member(&event, "choices"))) {
    const std::int64_t index = integer_of(member(&choice, "index")).value_or(position);
    join_delta(is_single_choice ? 0 : index, edit_member(&choice, "delta"));
    ++position;
  }
}

void SurrogateJoiner::join_delta(std::int64_t choice, json::value* delta) {
  for (const std::string_view name : {"content", "refusal"}) {
    join_text({choice, name, {}}, edit_member(delta, name));
  }
  for (const std::string_view name : reasoning_members) {
    join_text({choice, name, {}}, edit_member(delta, name));
  }
  for (json::value& part : edit_items(edit_member(delta, "content"))) {
    join_text({choice, "content", {}}, edit_member(&part, "text"));
  }
  for (json::value& detail : edit_items(edit_member(delta, reasoning_details))) {
    join_text({choice, reasoning_details, {}}, edit_member(&detail, "text"));
  }
  for (json::value& call : edit_items(edit_member(delta, "tool_calls"))) {
    join_text({choice, "arguments", integer_of(member(&call, "index"))},
              edit_member(edit_member(&call, "function"), "arguments"));
  }
}

void SurrogateJoiner::join_text(const Place& place, json::value* value) {
  std::string_view text = text_of(value);
  if (text.empty()) return;
  constexpr std::size_t max_held = 1024;  // The server chooses the indexes.
  std::string buffer;
  const auto joiner = held_.try_emplace(place).first;
  text = joiner->second.join(text, buffer);
  if (text.data() == buffer.data()) {
    value->get_string() = held_.size() > max_held ? buffer.append(joiner->second.flush()) : buffer;
  }
  if (!joiner->second.is_holding()) held_.erase(joiner);
}

json::value SurrogateJoiner::flush() {
  std::map<std::int64_t, json::object> deltas;
  for (const auto& [place, half] : std::exchange(held_, {})) {
    const auto& [choice, name, call] = place;
    json::object& delta = deltas[choice];
    if (name == "arguments") {
      json::object piece;
      if (call) piece["index"] = *call;
      piece["function"].emplace_object()[name] = replacement_character;
      array_in(delta["tool_calls"]).push_back(std::move(piece));
    } else {
      delta[name == reasoning_details ? reasoning_members.back() : name] = replacement_character;
    }
  }
  json::object event;
  for (auto& [index, delta] : deltas) {
    array_in(event["choices"]).push_back(json::object{{"index", index}, {"delta", delta}});
  }
  return event;
}

}  // namespace cochat::wire::chat
