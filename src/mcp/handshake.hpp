#pragma once

#include <boost/asio/awaitable.hpp>

#include "mcp/session.hpp"

namespace cochat::mcp {

/// Finds the era that the server speaks, and makes `session` ready. With `probes` it tries the
/// modern era first, and otherwise last.
asio::awaitable<void> shake_hands(Session& session, const Options& options, bool probes,
                                  Clock::time_point deadline);

}  // namespace cochat::mcp
