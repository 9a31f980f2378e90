#pragma once

#include <cochat/cost.hpp>
#include <optional>
#include <string>

#include "cli/common/command.hpp"

namespace cochat::cli {

/// `--prices`, for every command that reports a cost.
struct PricesFlag {
  /// `this` must not move afterwards.
  void add_to(CLI::App& command);
  /// The built-in prices with the file's over them. Throws a `UsageError`.
  PriceTable table() const;

  std::optional<std::string> path;
  std::string provider;
};

}  // namespace cochat::cli
