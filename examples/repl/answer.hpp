#pragma once

#include <cochat/observer.hpp>
#include <cochat/tool_loop.hpp>
#include <cochat/usage.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace repl {

/// The tokens and dollars of some calls.
struct Spending {
  /// Adds a call that asked for `model`, however it ended.
  void add(const cochat::CallEnd& call, const std::string& model);
  /// Such as "12 tokens in, 30 out, $0.000063".
  std::string text() const;

  cochat::Usage tokens;
  std::optional<double> dollars;
  bool has_unpriced = false;
};

/// Prints an answer as it comes, and then what it has `spent`.
boost::asio::awaitable<void> show_answer(cochat::async_generator<cochat::ToolEvent> events,
                                         const Spending& spent);

}  // namespace repl
