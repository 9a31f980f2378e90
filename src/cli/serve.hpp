#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <cochat/client.hpp>
#include <cochat/cost.hpp>
#include <cochat/server.hpp>
#include <functional>

#include "server_flags.hpp"

namespace cochat::cli {

using MakeClient = std::function<Client(const boost::asio::any_io_executor&)>;

/// Serves until SIGTERM or Ctrl-C, and then until the running answers have ended; a second signal
/// ends the program. Each thread has its own context and client. Returns the exit status.
int serve(const ServerFlags& flags, ServerConfig config, const MakeClient& make_client,
          PriceTable prices);

}  // namespace cochat::cli
