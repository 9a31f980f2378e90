#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <cochat/client.hpp>
#include <cochat/cost.hpp>
#include <cochat/server.hpp>
#include <functional>
#include <set>
#include <string>

#include "cli/serving/server_flags.hpp"

namespace cochat::cli {

/// What a command serves.
struct Offer {
  /// It is called for each thread, before any call is served.
  std::function<Client(const boost::asio::any_io_executor&)> make_client;
  /// Names that callers are known to ask for, besides those of the model map.
  std::set<std::string> models;
  PriceTable prices;
};

/// Serves until SIGTERM or Ctrl-C, and then until the running answers have ended; a second signal
/// ends the program. Each thread has its own context and client. The log and the metrics hear of a
/// call after `config.on_call`. Returns the exit status.
int serve(const ServerFlags& flags, ServerConfig config, Offer offer);

}  // namespace cochat::cli
