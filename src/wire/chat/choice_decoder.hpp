#pragma once

#include <cochat/chunk.hpp>
#include <cochat/limits.hpp>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/json_node.hpp"

namespace cochat::wire::chat {

/// A piece of a tool call, with the index that the server gave it.
struct WireToolCall {
  std::optional<std::int64_t> index;
  ToolCallDelta piece;
};

/// Reads all of an element of `choices` but its index and tool calls. `message` is its `delta` or
/// `message`, or null. Throws an `Error` of kind `malformed` for a member of the wrong type.
ChoiceDelta decode_choice(const JsonNode& choice, const JsonNode* message);
/// Reads the tool calls of a `delta` or `message`. Throws likewise, or of kind `limit`.
std::vector<WireToolCall> decode_tool_calls(const JsonNode& message, const Limits& limits);

/// Throws the `Error` for a member `name` that is not what it should be.
[[noreturn]] void throw_wrong_type(std::string_view name, std::string_view expected);

}  // namespace cochat::wire::chat
