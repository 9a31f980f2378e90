#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <chrono>
#include <cochat/client.hpp>
#include <cochat/cost.hpp>
#include <cochat/server.hpp>
#include <functional>
#include <set>
#include <string>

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

/// What a command serves.
struct Service {
  /// It is called for each thread, before any call is served.
  std::function<Client(const boost::asio::any_io_executor&)> make_client;
  /// Names that callers are known to ask for, besides those of the model map.
  std::set<std::string> models;
  PriceTable prices;
};

/// Serves until SIGTERM or Ctrl-C, and then until the running answers have ended; a second signal
/// ends the program. Each thread has its own context and client. Returns the exit status.
int serve(const ServerFlags& flags, ServerConfig config, Service service);

}  // namespace cochat::cli
