#pragma once

#include <array>
#include <boost/json/value.hpp>
#include <cochat/message.hpp>
#include <span>
#include <string_view>
#include <vector>

#include "wire/request/borrowed_json.hpp"
#include "wire/request/settings.hpp"

namespace cochat::wire::messages {

/// By `ToolChoice::Mode`.
inline constexpr std::array<std::string_view, 4> tool_choice_types{"auto", "none", "any", "tool"};

/// The names of what a request goes without.
using Dropped = std::vector<std::string>;

/// The body of `members`, `system` and `messages`. It points into the messages.
BorrowedJson with_conversation(json::object members, std::span<const Message> messages,
                               const RequestStyle& style, Dropped& dropped);

/// The block `call` with `arguments` as its input, which must be an object. It points into them.
BorrowedJson with_input(json::object call, std::string_view arguments);

/// Appends a text block with these other members, unless it is blank, which Anthropic refuses.
void add_text_block(std::vector<BorrowedJson>& blocks, std::string_view text,
                    json::object members = {});

/// Appends the block for `part`, which points into it, unless it is blank.
void add_part_block(std::vector<BorrowedJson>& blocks, const ContentPart& part);

/// Leaves `strict` only to the tools that Anthropic can enforce beside the answer's schema. Returns
/// whether that is all that had it.
bool fit_strict_tools(ChatRequest& request, bool allows_any);

/// Moves what Anthropic's strict mode refuses in an answer's schema to its descriptions, and closes
/// its objects. Returns whether it then allows more than it did.
bool fit_to_strict_mode(json::object& schema);

/// Thinking is valid only after the tools and messages that it followed, and only as an unbroken
/// run. This leaves out of `request` what no longer is, and returns the binding of the next answer.
std::string bind_thinking(ChatRequest& request, const RequestStyle& style, Dropped& dropped);

/// How much of a prompt cochat asks to be cached.
enum class Caching { none, instructions, all };

/// Adds those cache marks to `body` that its own leave room for, and keeps its own to what
/// Anthropic takes.
void place_cache_marks(BorrowedJson& body, Caching caching, Dropped& dropped);

}  // namespace cochat::wire::messages
