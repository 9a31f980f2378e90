#pragma once

#include <boost/asio/awaitable.hpp>
#include <cstdint>

#include "base/namespaces.hpp"
#include "tools/compaction_plan.hpp"
#include "tools/loop.hpp"

namespace cochat::tools {

/// Has the model write the summary that `plan` asks for, in requests of about `capacity` estimated
/// tokens at most, and as many as that takes. It reads the chat only before its first wait.
asio::awaitable<std::string> write_summary(const Loop& loop, const CompactionPlan& plan,
                                           std::int64_t capacity);

/// What stands in the chat for that text.
Message summary_message(const std::string& text);

}  // namespace cochat::tools
