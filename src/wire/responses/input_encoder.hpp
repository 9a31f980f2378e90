#pragma once

#include <cochat/message.hpp>
#include <span>
#include <vector>

#include "wire/request/borrowed_json.hpp"
#include "wire/request/translation.hpp"

namespace cochat::wire::responses {

/// The items of `input`, which point into `messages`.
std::vector<BorrowedJson> encode_input(std::span<const Message> messages, const RequestStyle& style,
                                       const Unsupported& unsupported);

}  // namespace cochat::wire::responses
