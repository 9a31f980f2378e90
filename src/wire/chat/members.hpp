#pragma once

#include <array>
#include <cochat/chunk.hpp>
#include <cochat/json.hpp>
#include <cochat/message.hpp>
#include <cochat/usage.hpp>
#include <string>
#include <string_view>

#include "base/json_access.hpp"
#include "base/json_writer.hpp"
#include "wire/dialect.hpp"

namespace cochat::wire::chat {

inline constexpr std::string_view old_limit_name = "max_tokens";
inline constexpr std::string_view new_limit_name = "max_completion_tokens";

/// The members that hold reasoning as a string, in order of preference: DeepSeek's, OpenRouter's
/// and GitHub Copilot's. Some servers mirror one text in several.
inline constexpr std::array<std::string_view, 3> reasoning_members{"reasoning_content", "reasoning",
                                                                   "reasoning_text"};
/// OpenRouter's array of signed pieces of reasoning.
inline constexpr std::string_view reasoning_details = "reasoning_details";
/// The type of the content part in which Mistral sends reasoning.
inline constexpr std::string_view thinking_part = "thinking";

/// The other member of a message in which cochat keeps that part's `signature`.
inline constexpr std::string_view thinking_signature = "thinking_signature";

struct Reasoning {
  std::string text;
  std::string_view member = reasoning_members[0];
};

/// The reasoning in a message or a delta.
Reasoning find_reasoning(const auto& message) {
  for (const std::string_view name : reasoning_members) {
    const auto* value = member(message, name);
    if (value == nullptr || value->is_array() || (value->is_object() && name == "reasoning"))
      continue;
    if (std::string text = as_text(value); !text.empty()) return {std::move(text), name};
  }
  Reasoning found;
  for (const auto& detail : items_of(member(message, reasoning_details))) {
    const std::string_view text = text_of(member(&detail, "text"));
    found.text += text.empty() ? text_of(member(&detail, "summary")) : text;
  }
  if (!found.text.empty()) found.member = reasoning_details;
  return found;
}

/// Makes `messages` what the server takes.
void fit_messages(std::vector<Message>& messages, const RequestStyle& style);

// The pieces of `to_json()`.

void append_messages(std::string& out, std::span<const Message> messages);
void add_tool_calls(JsonWriter& message, std::span<const ToolCall> calls);
void append_usage(std::string& out, const Usage& usage);
/// An element of a chunk's `choices`.
void append_choice_delta(std::string& out, const ChoiceDelta& choice);

}  // namespace cochat::wire::chat
