#pragma once

#include <cochat/error.hpp>
#include <cstdio>
#include <string_view>

namespace cochat::cli {

bool is_terminal(std::FILE* stream);
/// Whether `stream` is a terminal, and `NO_COLOR` allows colour.
bool has_colour(std::FILE* stream);
/// Writes and flushes. Throws if that fails, as on a full disk.
void write_now(std::FILE* stream, std::string_view text);
/// Writes "cochat: ..." as one line of standard error that is safe for a terminal.
void print_error(std::string_view message);
void print_error(const Error& error);

}  // namespace cochat::cli
