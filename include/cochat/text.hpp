#pragma once

#include <string>
#include <string_view>

namespace cochat {

/// `text` as it may be shown on a terminal: valid UTF-8 in which every control character but
/// newline and tab is a visible symbol. Carriage returns are dropped.
std::string printable(std::string_view text);

}  // namespace cochat
