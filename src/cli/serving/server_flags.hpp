#pragma once

#include <chrono>
#include <cochat/server.hpp>
#include <optional>
#include <string>
#include <vector>

#include "cli/common/command.hpp"

namespace cochat::cli {

/// The flags of every command that listens.
struct ServerFlags {
  /// `this` must not move afterwards.
  void add_to(CLI::App& command);
  /// The flags' settings, with the key from the environment. Throws a `UsageError`.
  ServerConfig config() const;

  std::string listen = "127.0.0.1:8080";
  unsigned threads = 1;
  bool quiet = false;
  std::vector<std::string> cors_origins;
  ServerLimits limits;
  std::optional<std::chrono::milliseconds> request_time;
  std::optional<std::chrono::milliseconds> stall;
  std::optional<std::chrono::milliseconds> keep_alive;
  std::optional<std::chrono::milliseconds> grace;
};

}  // namespace cochat::cli
