#pragma once

#include <cochat/config.hpp>
#include <cochat/router.hpp>
#include <map>
#include <string>

namespace cochat::cli {

/// Where a relay sends its calls.
struct Upstreams {
  RouterConfig routing;                          ///< With no upstreams.
  std::map<std::string, ClientConfig> settings;  ///< Of each upstream, by its name.
};

/// Reads the file of `relay --config`. Each upstream starts from `common`, less whatever of it
/// belongs to one provider. Throws a `UsageError` that gives the place of a mistake, and never
/// quotes a key.
Upstreams read_upstreams(const std::string& path, ClientConfig common);

}  // namespace cochat::cli
