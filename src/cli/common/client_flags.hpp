#pragma once

#include <cochat/client.hpp>
#include <cochat/config.hpp>
#include <optional>
#include <string>
#include <vector>

#include "cli/common/command.hpp"

namespace cochat::cli {

/// The flags of every command that calls a server.
struct ClientFlags {
  /// `this` must not move afterwards.
  void add_to(CLI::App& command);
  /// The environment's settings with the flags' over them. Throws a `UsageError`.
  ClientConfig config() const;
  /// A client with `settings`, or the offline one for `--dry-run`. Throws a `UsageError`.
  Client client(const boost::asio::any_io_executor& executor, ClientConfig settings) const;

  std::optional<Api> api;
  std::optional<std::string> base_url;
  std::optional<std::string> model;
  std::optional<int> max_retries;
  Timeouts timeouts;
  std::optional<std::string> ca_file;
  std::optional<std::string> proxy;
  std::vector<std::string> headers;
  std::optional<std::string> extra_body;
  bool no_adapt = false;
  bool http1 = false;
  std::vector<std::string> dropped;
  bool thinking_budget = false;
  bool verbose = false;
  bool dry_run = false;
};

}  // namespace cochat::cli
