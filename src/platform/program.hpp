#pragma once

#include <boost/asio/io_context.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>

// What the command does to its whole process. The library does none of it.
namespace cochat::platform {

/// Lets the process open as many files, and so connections, as the system allows. Returns how many.
std::size_t raise_file_limit();
/// Makes a write whose reader has gone fail, instead of ending the process.
void survive_broken_pipes();
/// Makes freed memory go back to the system, so that a server stays within its bound.
void tune_allocator();

/// The signal that has asked the program to stop, or 0. Unlike Asio's `signal_set`, it can tell a
/// thread that waits for a full pipe and so cannot run its context. On Windows, Ctrl-Break and the
/// closing of the console count as SIGTERM.
int interrupt_signal() noexcept;

/// Catches the first Ctrl-C or SIGTERM from now on; a second signal ends the program. Calls `then`
/// on `io` after the first, unless the result is destroyed before.
[[nodiscard]] std::shared_ptr<void> on_interrupt(boost::asio::io_context& io,
                                                 std::function<void()> then);

/// The signal that asks a server to read its config again. Windows has none.
extern const std::optional<int> reload_signal;

/// With the letters of every script in lower case, whatever the user's language is.
std::wstring to_lower_case(std::wstring letters);

}  // namespace cochat::platform
