#pragma once

#include <cstddef>
#include <cstdio>
#include <optional>
#include <span>
#include <string_view>
#include <system_error>

#include "platform/file.hpp"

// The command's standard streams. They carry UTF-8 on a terminal, and bytes as they are elsewhere.
namespace cochat::platform {

/// Call it first.
void prepare_standard_streams();

bool is_terminal(std::FILE* stream) noexcept;
std::optional<std::size_t> terminal_columns(std::FILE* stream) noexcept;

/// Waits for some bytes, even on a pipe that is set not to block, and gives 0 at the end. After a
/// failure, `last_error()` has the cause.
std::optional<std::size_t> read_some(FileHandle file, std::span<char> room);
/// Whether standard input is a pipe or a file with bytes left to read.
bool has_unread_input();
/// Whether standard input is a pipe that is empty for now, but still open. It does not wait.
bool may_get_more_input();

/// Waits for a full pipe, even one that is set not to block. Once `gives_up` returns true, a second
/// without progress ends it with `errc::interrupted`.
std::error_code write_all(std::FILE* stream, std::string_view text, bool (*gives_up)());

}  // namespace cochat::platform
