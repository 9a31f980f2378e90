#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <cochat/router.hpp>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "cli/common/client_flags.hpp"

namespace cochat::cli {

/// Where a relay sends its calls.
struct Upstreams {
  RouterConfig routing;  ///< With no upstreams.
  std::vector<std::string> names;
  /// Makes a client for each name. Throws a `UsageError`.
  std::function<std::vector<Client>(const boost::asio::any_io_executor&)> make_clients;
  std::set<std::string> models;  ///< The names that callers may ask for.
};

/// Reads the file of `relay --config`. Each upstream starts from `common`, the settings of `flags`,
/// less whatever of it belongs to one provider. Throws a `UsageError` that gives the place of a
/// mistake, and never quotes a key.
Upstreams read_upstreams(const std::string& path, const ClientFlags& flags, ClientConfig common);

}  // namespace cochat::cli
