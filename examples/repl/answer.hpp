#pragma once

#include <cochat/cost.hpp>
#include <cochat/tool_loop.hpp>

namespace repl {

/// Prints an answer as it comes, and then what it cost. `session` is what all calls have cost so
/// far.
boost::asio::awaitable<void> show_answer(cochat::async_generator<cochat::ToolEvent> events,
                                         const cochat::Spending& session);

}  // namespace repl
