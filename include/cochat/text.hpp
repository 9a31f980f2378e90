#pragma once

#include <string>
#include <string_view>

namespace cochat {

/// `text` as it may be shown on a terminal: valid UTF-8 in which every control character but
/// newline and tab is a visible symbol. Carriage returns are dropped.
std::string printable(std::string_view text);

/// The text of a file as editors save it: a byte-order mark is dropped, and UTF-16 that has one
/// becomes UTF-8. Other bytes stay as they are.
std::string decode_text(std::string_view bytes);

}  // namespace cochat
