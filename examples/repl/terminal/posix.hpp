#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

// What both editors share.
namespace repl::terminal {

/// A terminal sends a paste between these.
inline constexpr std::string_view paste_start = "\x1b[200~";
inline constexpr std::string_view paste_end = "\x1b[201~";

/// The next byte that was typed. None at the end of input, or with `errno` set after a signal.
std::optional<unsigned char> next_byte();
/// The text from after the start of a paste to its end, with LF for every line end. None if
/// `next_key` gives a negative number before that.
std::optional<std::string> read_paste(const std::function<int()>& next_key);

}  // namespace repl::terminal
