#pragma once

#include <memory>

#include "tools/loop.hpp"
#include "tools/round_writer.hpp"

namespace cochat::tools {

/// Runs the calls of `writer`, and writes their results. It ends early, and sets `is_postponed`, if
/// one is left pending.
async_generator<ToolEvent> run_calls(std::shared_ptr<const Loop> loop,
                                     std::shared_ptr<RoundWriter> writer, int round,
                                     bool& is_postponed);

}  // namespace cochat::tools
