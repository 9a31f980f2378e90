#pragma once

#include <boost/asio/io_context.hpp>
#include <cochat/async_generator.hpp>

namespace cochat::cli {

/// Runs `work` on `io`, and cancels it on Ctrl-C or SIGTERM; a second signal ends the program.
/// Returns whether it was interrupted. Throws what `work` throws, but for that cancellation.
bool run_interruptibly(boost::asio::io_context& io, boost::asio::awaitable<void> work);

}  // namespace cochat::cli
