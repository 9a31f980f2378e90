#pragma once

#include <array>
#include <cochat/request.hpp>
#include <optional>

#include "base/text.hpp"
#include "wire/dialect.hpp"

// What the dialects do alike to write the members of a body.

namespace cochat::wire {

// OpenAI's words, by `ToolChoice::Mode` and `ResponseFormat::Type`.
inline constexpr std::array<std::string_view, 3> tool_choice_modes{"auto", "none", "required"};
inline constexpr std::array<std::string_view, 3> response_format_types{"text", "json_object",
                                                                       "json_schema"};

template <class T>
void set_if(json::object& members, std::string_view name, const std::optional<T>& value) {
  if (value) members[name] = *value;
}

inline void set_if(json::object& members, std::string_view name, std::string_view text) {
  if (!text.empty()) members[name] = text;
}

/// Sets a member that is absent or null.
inline void set_default(json::object& members, std::string_view name, const json::value& value) {
  if (json::value& held = members[name]; held.is_null()) held = value;
}

inline bool is_web_url(std::string_view data) noexcept {
  return data.starts_with("https://") || data.starts_with("http://");
}

/// Whether `value` is false or empty.
inline bool is_off(const json::value& value) noexcept {
  return value == false || value == "" || value == json::array() || value == json::object();
}

/// The thinking budget that stands for a `reasoning_effort`.
struct BudgetStep {
  std::string_view effort;
  int tokens;
};
inline constexpr std::array<BudgetStep, 3> budget_steps{
    {{"low", 1024}, {"medium", 4096}, {"high", 16384}}};

std::string_view nearest_effort(std::int64_t budget) noexcept;

/// Takes the schema of the arguments out of `tool`. One that has none takes no arguments.
json::object take_schema(ToolDefinition& tool);

/// A call's `arguments` as the text of a valid JSON object, if they are one or are blank. Others go
/// as a string, in an object with the one member `invalid_arguments`.
std::optional<std::string_view> arguments_as_object(std::string_view arguments);
inline constexpr std::string_view invalid_arguments = "invalid_json";

// In these two, the objects and arrays that are named in `merged` are merged with those of `body`,
// at any depth.

/// Lays a request's `extra` over `body`.
void add_extra(json::object& body, json::object&& extra, Names merged = {});
/// Lays the style's `extra_body` under it.
void add_defaults(json::object& body, const Dialect& dialect, const RequestStyle& style,
                  Names merged = {});

/// The ids of calls that a service takes.
struct CallIdForm {
  std::size_t max_size = std::string::npos;
  bool is_unique = false;
  bool is_clean = false;  ///< Of letters, digits, `_` and `-`.
};

/// Gives the calls and results of `messages` such ids. An id depends only on the messages before
/// it, so it is the same on every turn. A message that `api` sends as it came keeps its own.
void fit_call_ids(std::span<Message> messages, Api api, const RequestStyle& style, CallIdForm form);

}  // namespace cochat::wire
