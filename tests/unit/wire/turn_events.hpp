#pragma once

#include "base/json_access.hpp"
#include "events.hpp"
#include "support/dialects.hpp"

namespace cochat::test {

/// An event of this type, with these other members.
inline std::string typed_event(const std::string& type, std::string members = "") {
  std::erase(members, '\n');
  return "event: " + type + '\n' +
         event(R"({"type":")" + type + (members.empty() ? "\"" : "\",") + members + "}");
}

/// What the provider wants back of each item of `message`.
inline json::value native_items(const Message& message) {
  json::array items;
  for (const TurnItem& item : message.turn.items) items.push_back(item.native);
  return items;
}

inline ChatRequest chat_of(std::string_view messages) {
  return request_from_json(json::object{{"messages", parse_json(messages)}});
}

}  // namespace cochat::test
