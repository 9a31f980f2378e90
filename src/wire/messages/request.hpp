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

/// The thinking budget that stands for a `reasoning_effort`.
struct BudgetStep {
  std::string_view effort;
  int tokens;
};

inline constexpr std::array<BudgetStep, 3> budget_steps{
    {{"low", 1024}, {"medium", 4096}, {"high", 16384}}};

/// The body of `members`, `system` and `messages`. It points into the messages.
BorrowedJson with_conversation(json::object members, std::span<const Message> messages,
                               const RequestStyle& style);

/// The block `call` with `arguments` as its input, which must be an object. It points into them.
BorrowedJson with_input(json::object call, std::string_view arguments);

/// Appends a text block with these other members, unless it is blank, which Anthropic refuses.
void add_text_block(std::vector<BorrowedJson>& blocks, std::string_view text,
                    json::object members = {});

/// Appends the block for `part`, which points into it, unless it is blank.
void add_part_block(std::vector<BorrowedJson>& blocks, const ContentPart& part);

/// False if `schema` is recursive, or has a keyword that Anthropic's strict mode refuses.
bool fits_strict_mode(const json::value& schema);

}  // namespace cochat::wire::messages
