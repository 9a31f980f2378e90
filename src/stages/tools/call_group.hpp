#pragma once

#include <cochat/tool_loop.hpp>
#include <cstddef>
#include <span>
#include <vector>

#include "stages/tools/turn.hpp"

namespace cochat::tools {

/// Where the group of calls that starts at `first` ends: an exclusive tool's call is a group of
/// its own, and the calls between two such run together.
std::size_t end_of_group(const Turn& turn, std::span<const Tool> tools, std::size_t first);

/// Runs the calls from `first` to before `last` at once, and writes each result into `turn` as it
/// comes. No handler starts once `is_cancelled`. Even then, it ends only after all that run.
boost::asio::awaitable<std::vector<ToolResult>> run_group(Turn& turn, std::span<const Tool> tools,
                                                          std::size_t first, std::size_t last,
                                                          const bool& is_cancelled);

}  // namespace cochat::tools
