#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace cochat {

/// `text` as it may be shown on a terminal: valid UTF-8 in which every control character but
/// newline and tab is a visible symbol. Carriage returns are dropped.
std::string printable(std::string_view text);

/// `printable()` of `text` as one line that cannot pose as several, or reorder itself. A text of
/// more than `max_bytes` is cut, and ends in "[...]".
std::string printable_line(std::string_view text, std::size_t max_bytes = std::string::npos);

/// The text of a file as editors save it: a byte-order mark is dropped, and UTF-16 that has one
/// becomes UTF-8. Other bytes stay as they are.
std::string decode_text(std::string_view bytes);

}  // namespace cochat
