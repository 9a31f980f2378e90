#pragma once

#include <cochat/headers.hpp>
#include <cochat/request.hpp>
#include <memory>
#include <string_view>
#include <vector>

#include "base/json_arena.hpp"

/// What a `JsonSource` holds. Messages that came in the same JSON share one.
struct cochat::detail::Source {
  Api api = Api::chat_completions;
  /// Whether a server read it from a caller. Then what cochat does not model is in the terms of
  /// `api`. In a program's own request, it is in those of the dialect that sends it.
  bool is_served = false;
  std::string_view member;  ///< That of the body which held the messages. Empty for a request.
  /// What holds `json` and the schemas of `tools`, for all sources of a server's request. A copy
  /// of those must name its own storage.
  std::shared_ptr<const JsonArena> arena;
  /// The items that the messages came in, or the one object of a request. With none, the messages
  /// must be written anew.
  std::vector<boost::json::value> json;
  /// What `json` was read as: those messages, or a request without messages and tools.
  ChatRequest as_read;
  std::vector<ToolDefinition> tools;  ///< Those of that request.
  Headers headers;                    ///< The caller's, for a server of the same dialect.
  std::size_t bytes = 0;  ///< Its weight but for the arena. Each layer of a call asks for it.

  /// The object of a request, or null.
  const boost::json::value* body() const { return member.empty() ? &json.front() : nullptr; }
};

namespace cochat::values {

/// A copy of `tools` whose schemas are in `storage`.
std::vector<ToolDefinition> copy_of(const std::vector<ToolDefinition>& tools,
                                    const json::storage_ptr& storage = {});
/// A copy of `request` without its messages and tools. It is as it was afterwards.
ChatRequest bare_settings_of(ChatRequest& request);

}  // namespace cochat::values
