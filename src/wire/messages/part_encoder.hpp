#pragma once

#include <cochat/message.hpp>
#include <string_view>
#include <vector>

#include "wire/request/borrowed_json.hpp"
#include "wire/request/translation.hpp"

namespace cochat::wire::messages {

/// Appends a text block with these other members, unless it is blank, which Anthropic refuses.
void add_text_block(std::vector<BorrowedJson>& blocks, std::string_view text,
                    boost::json::object members = {});

/// Appends the block for `part`, which points into it, if it has one.
void add_part_block(std::vector<BorrowedJson>& blocks, const ContentPart& part,
                    const Unsupported& unsupported);

}  // namespace cochat::wire::messages
