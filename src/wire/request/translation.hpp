#pragma once

#include <array>
#include <boost/json/value.hpp>
#include <cochat/request.hpp>
#include <optional>
#include <string_view>

#include "base/text.hpp"
#include "wire/dialect.hpp"

// What the dialects do alike to a request, whose own form is that of chat completions.

namespace cochat::wire {

// OpenAI's words, by `ToolChoice::Mode` and `ResponseFormat::Type`.
inline constexpr std::array<std::string_view, 3> tool_choice_modes{"auto", "none", "required"};
inline constexpr std::array<std::string_view, 3> response_format_types{"text", "json_object",
                                                                       "json_schema"};

/// Refuses what one dialect cannot express, with an `Error` of kind `invalid_request` that names
/// it, unless the style says to drop it.
class Unsupported {
 public:
  /// `written_in` is the dialect of a served request's caller. The arguments must outlive it.
  Unsupported(std::string_view format, const RequestStyle& style, std::string_view written_in = "")
      : format_(format), dropped_(&style.drop_unsupported), written_in_(written_in) {}

  /// Whether a caller wrote the request in this dialect, so that its unknown parts go on as they
  /// are.
  bool is_native() const noexcept { return written_in_ == format_; }

  /// `members`, and in a native request those that came with `message`, which is no assistant's.
  boost::json::object with_own_members(const Message& message, boost::json::object members) const;

  /// If it returns, the caller leaves `name` out. The error spells it as the request did, and
  /// either spelling drops it.
  void refuse(std::string_view name, bool is_set = true) const;

  /// Checks the request and its messages, but not their parts, for what only chat completions has.
  void check(const ChatRequest& request) const;
  /// The same for one member of `extra`, which a caller of chat completions may have written.
  void check_extra(std::string_view name, const boost::json::value& value) const;
  bool is_dropped(std::string_view name) const;

 private:
  void check(const Message& message) const;

  std::string_view format_;
  const std::vector<std::string>* dropped_;
  std::string_view written_in_;
};

/// Whether `part` is reasoning that came in chat completions, which no other dialect is sent.
bool is_foreign_reasoning(const ContentPart& part);

inline bool is_web_url(std::string_view data) noexcept {
  return data.starts_with("https://") || data.starts_with("http://");
}

/// Takes the schema of the arguments out of `tool`. One that has none takes no arguments.
boost::json::object take_schema(ToolDefinition& tool);

/// Lays a request's `extra` over the `members` of its body, and the style's `extra_body` under
/// them. The objects and arrays that are named in `merged` are merged; other members replace.
void add_extras(boost::json::object& members, const boost::json::object& extra,
                const RequestStyle& style, const Unsupported& unsupported, Names merged);

template <class T>
void set_if(boost::json::object& members, std::string_view name, const std::optional<T>& value) {
  if (value) members[name] = *value;
}

inline void set_if(boost::json::object& members, std::string_view name, std::string_view text) {
  if (!text.empty()) members[name] = text;
}

}  // namespace cochat::wire
