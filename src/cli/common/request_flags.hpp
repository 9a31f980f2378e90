#pragma once

#include <cochat/request.hpp>
#include <cstdint>
#include <optional>
#include <string>

#include "cli/common/command.hpp"

namespace cochat::cli {

/// The flags with which `ask` and `batch` make a request of the user's text.
struct RequestFlags {
  /// `this` must not move afterwards.
  void add_to(CLI::App& command);
  /// Sets all but the messages. Throws a `UsageError`.
  void apply_to(ChatRequest& request) const;

  std::optional<std::string> system;
  std::optional<int> max_tokens;
  std::optional<double> temperature;
  std::optional<std::int64_t> seed;
  std::optional<std::string> reasoning_effort;
  std::optional<std::string> schema_file;
  std::string encoding;
};

}  // namespace cochat::cli
