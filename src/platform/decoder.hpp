#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace cochat::platform {

/// Where decoding has stopped, if not at the end: inside a character, or at bytes that are none.
enum class Decoded { well, cut, bad };

/// Moves whole characters from the front of `bytes` to the end of `text`, as UTF-8.
using Decoder = std::function<Decoded(std::string_view& bytes, std::string& text)>;

/// Empty if the system does not know that encoding.
Decoder decoder_for(const std::string& encoding);

/// Tells a user where to find the names of encodings.
extern const char* const encodings_hint;

}  // namespace cochat::platform
