#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <cochat/async_generator.hpp>
#include <cstddef>
#include <functional>

namespace cochat::cli {

/// Lets the process open as many files, and so connections, as the system allows, and go on if the
/// reader of its messages goes away. Returns how many files.
std::size_t prepare_for_many_calls();

/// The signal that has asked the program to stop, or 0. Unlike Asio's `signal_set`, it can tell a
/// thread that waits for a full pipe and so cannot run its context.
int interrupt_signal() noexcept;

/// Catches the first Ctrl-C or SIGTERM from now on; a second signal ends the program. Calls `then`
/// on `io` after the first, unless the result is destroyed before.
[[nodiscard]] boost::asio::posix::stream_descriptor on_interrupt(boost::asio::io_context& io,
                                                                 std::function<void()> then);

/// Runs `work` on `io`, and cancels it on an interrupt. Returns whether there was one. Throws what
/// `work` throws, but for that cancellation.
bool run_interruptibly(boost::asio::io_context& io, boost::asio::awaitable<void> work);

}  // namespace cochat::cli
