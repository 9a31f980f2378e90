#pragma once

#include <cochat/client.hpp>
#include <cochat/config.hpp>
#include <functional>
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
  /// `recorded()` of `upstream()`.
  Client client(const boost::asio::any_io_executor& executor, ClientConfig settings) const;
  /// A client with `settings`, or the offline one for `--dry-run`. Throws a `UsageError`.
  Client upstream(const boost::asio::any_io_executor& executor, ClientConfig settings) const;
  /// What `make` gives, which `--record` wraps and `--replay` replaces. Throws a `UsageError`.
  Client recorded(const std::function<Client()>& make, const Observer& observer) const;

  /// Throws a `UsageError` if writing to `output` would overwrite the recording, once that exists.
  void protect_recording(const std::optional<std::string>& output) const;

  std::optional<Api> api;
  std::optional<Cloud> cloud;
  std::optional<std::string> key_command;
  std::optional<std::string> base_url;
  std::optional<std::string> model;
  std::optional<int> max_retries;
  std::size_t max_tool_calls = Limits().tool_calls;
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
  std::optional<std::string> record_file;
  std::optional<std::string> replay_file;
  mutable std::optional<Client> player;  ///< For all threads, so that each answer is used once.
};

}  // namespace cochat::cli
