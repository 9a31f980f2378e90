#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <chrono>
#include <cochat/client.hpp>
#include <cochat/cost.hpp>
#include <cochat/server.hpp>
#include <functional>
#include <optional>
#include <set>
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
  /// Ends before the 30 s after which Kubernetes kills a process.
  std::chrono::milliseconds grace = std::chrono::seconds(25);
  ServerConfig given;  ///< What the other flags set.
};

/// What a command serves, until a reload.
struct Setup {
  std::vector<Client> clients;  ///< One for each thread.
  std::vector<ServerCaller> callers = {};
  std::vector<std::string> warnings = {};
  /// Names that callers are known to ask for, besides those of the model map.
  std::set<std::string> models = {};
  std::function<bool()> is_ready = {};
};

/// A command that serves.
struct Service {
  /// It is given the executor of each thread. Throws a `UsageError`.
  std::function<Setup(const std::vector<boost::asio::any_io_executor>&)> make_setup;
  /// The file that `make_setup` reads. If there is one, SIGHUP calls that again.
  std::optional<std::string> config_path;
  PriceTable prices;
};

/// Serves until SIGTERM or Ctrl-C, and then until the running answers have ended; a second signal
/// ends the program, and SIGHUP never does. Each thread has its own context and client. Returns the
/// exit status.
int serve(const ServerFlags& flags, ServerConfig config, const Service& service);

}  // namespace cochat::cli
