#pragma once

#include <cochat/error.hpp>
#include <cstdio>
#include <string_view>

#include "platform/console.hpp"

namespace cochat::cli {

using platform::is_terminal;

/// Whether `stream` is a terminal, and `NO_COLOR` allows colour.
bool has_colour(std::FILE* stream);

/// Writes to `stdout` or `stderr`, with no buffer. Throws if `stdout` fails, as on a full disk.
/// After an interrupt, a stream that nobody reads is given up.
void write_now(std::FILE* stream, std::string_view text);
/// Whether `stdout` was given up.
bool was_output_cut();
/// Writes "cochat: ..." as one line of standard error that is safe for a terminal.
void print_error(std::string_view message);
void print_error(const Error& error);

}  // namespace cochat::cli
