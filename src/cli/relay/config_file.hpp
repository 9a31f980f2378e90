#pragma once

#include <cochat/config.hpp>
#include <cochat/router.hpp>
#include <cochat/server.hpp>
#include <map>
#include <string>
#include <vector>

namespace cochat::cli {

/// Where a relay sends its calls, and whose it takes.
struct RelayConfig {
  RouterConfig routing;                           ///< With no upstreams.
  std::map<std::string, ClientConfig> upstreams;  ///< By their names.
  std::vector<ServerCaller> callers;
  std::vector<std::string> warnings;
};

/// Reads the file of `relay --config`. Each upstream starts from `common`, less whatever of it
/// belongs to one provider. `aliases` are those of `--map-model`. Throws a `UsageError` that gives
/// the place of a mistake, and never quotes a key.
RelayConfig read_config(const std::string& path, ClientConfig common,
                        const std::map<std::string, std::string>& aliases);

}  // namespace cochat::cli
