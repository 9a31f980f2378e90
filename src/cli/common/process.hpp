#pragma once

#include <boost/asio/io_context.hpp>
#include <cochat/async_generator.hpp>
#include <cstddef>

namespace cochat::cli {

/// Lets the process open as many files, and so connections, as the system allows, and go on if the
/// reader of its messages goes away. Returns how many files.
std::size_t prepare_for_many_calls();

/// Runs `work` on `io`, and cancels it on an interrupt. Returns whether there was one. Throws what
/// `work` throws, but for that cancellation.
bool run_interruptibly(boost::asio::io_context& io, boost::asio::awaitable<void> work);

}  // namespace cochat::cli
