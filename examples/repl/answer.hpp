#pragma once

#include <cochat/tool_loop.hpp>
#include <cochat/usage.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace repl {

/// The tokens and dollars of some calls.
struct Spending {
  /// Adds a call to `model`.
  void add(std::string_view model, const cochat::Usage& usage);
  /// Such as "12 tokens in, 30 out, $0.000063".
  std::string text() const;

  cochat::Usage tokens;
  std::optional<double> dollars;
  bool has_unpriced = false;
};

/// Prints an answer of `model` as it comes, and then what it took, which is added to `total`.
boost::asio::awaitable<void> show_answer(cochat::async_generator<cochat::ToolEvent> events,
                                         std::string model, Spending& total);

}  // namespace repl
