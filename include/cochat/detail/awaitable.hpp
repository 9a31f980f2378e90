#pragma once

// clang-format off
#include <utility>  // Boost 1.81's awaitable.hpp uses std::exchange without including this.
#include <boost/asio/awaitable.hpp>
// clang-format on
